"""POST /v1/posterior: timelines and hypotheses in, a posterior over structures out."""

from typing import Any, get_args

from marshmallow import Schema, fields, post_load

from causaltime.inference import admission
from causaltime.model.answer import Posterior
from causaltime.model.errors import Refusal
from causaltime.model.question import Question, Scheme
from schemas import limits, results
from schemas.answers import answer_json
from schemas.fields import Choice, Part, Record, Rows
from schemas.hypotheses import HypothesesSchema, hypotheses_json
from schemas.model import ModelSchema, build_model, model_json
from schemas.options import OptionsSchema, build_options, options_json
from schemas.problems import invalid, shown
from schemas.results import flag, number, records
from schemas.sizes import WORK_PER_BYTE, check_result, result_bytes
from schemas.timelines import Rules, TimelineSchema, build_timelines, timeline_json


class QuestionSchema(Record):
    """The fields of a posterior request, for the operations that build on it."""

    scheme = Choice("How the evidence is weighed.", get_args(Scheme), load_default="event")
    timelines = Rows(
        TimelineSchema,
        "Independent episodes that share one structure and one set of parameters.",
        limits.TIMELINES,
        1,
        required=True,
        example=[{"end": 12, "interventions": {"A": [1, 6]}, "events": {"E": [2.4, 7.7]}}],
    )
    hypotheses = Part(HypothesesSchema, required=True, example={"nodes": ["A", "E"]})
    model = Part(
        ModelSchema, example={"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.9, "background": {"rate": 0.05}}
    )
    options = Part(OptionsSchema, example={"top": 5})


class RequestSchema(QuestionSchema):
    """A request for the posterior over causal structures."""

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Question:
        return build_question(given)


class ResultSchema(Schema):
    structures = records(results.ScoredStructureSchema, "The best structures, best first.")
    links = records(results.LinkChancesSchema, "Every link that the space allows.")
    log_evidence = number("The log-likelihood averaged over structures. Null by the summary scheme.", True)
    log_evidence_se = number("The standard error of that; 0 if exact.", True)
    entropy_bits = number("The entropy of the posterior over structures.")
    exact = flag("Whether nothing had to be estimated.")
    parameters = records(results.EstimateSchema, "The posterior of each unknown parameter.")
    warnings = records(results.WarningSchema, "Reasons to doubt the answer.")
    named = records(results.ScoredStructureSchema, "The structures of `options.named`.", False)
    pairs = records(results.PairChancesSchema, "With `options.pairs`.", False)
    trajectory = records(results.BeliefSchema, "With `options.at`.", False)
    attributions = records(results.AttributionSchema, "With `options.attribution`.", False)
    baselines = records(results.BaselineSchema, "Time-blind measures, for counts of treated and control groups.", False)
    settings = fields.Dict(
        required=True, metadata={"description": "The request less its timelines, defaults filled in."}
    )
    version = results.text("The version of the engine that answered.")


def build_question(given: dict[str, Any], trial_end: float | None = None) -> Question:
    """Build and check what `QuestionSchema` loaded. With `trial_end`, the last timeline is running until then."""
    scheme, hypotheses = given["scheme"], given["hypotheses"]
    model, options = given.get("model", {}), given.get("options", {})
    nodes, ignore = set(hypotheses.nodes), set(options.get("ignore", ()))
    if both := nodes & ignore:
        raise invalid(
            ("options", "ignore"), f"{shown(min(both))} is in the hypotheses. Take it out of one or the other."
        )
    rules = Rules(nodes, model.get("once", False), options.get("clip", False), ignore)
    timelines = build_timelines(given["timelines"], rules, running=trial_end is not None)
    duration = max(timeline.length for timeline in timelines)
    if trial_end is not None:
        duration = max(duration, trial_end - timelines[-1].start)
    question = Question(
        timelines,
        hypotheses,
        build_model(model, duration, scheme),
        build_options(options, scheme, timelines, hypotheses),
        scheme,
    )
    try:
        admission.check(question)
        check_result(question)
    except Refusal as refusal:
        raise invalid(refusal.where, refusal.detail) from None
    return question


def cost(question: Question) -> float:
    """The work of finding the answer, and of writing it out."""
    return admission.cost(question) + WORK_PER_BYTE * sum(result_bytes(question).values())


def settings(question: Question) -> dict[str, Any]:
    return {
        "scheme": question.scheme,
        "hypotheses": hypotheses_json(question.hypotheses),
        "model": model_json(question.model),
        "options": options_json(question.options, question.scheme),
    }


def resolved(question: Question) -> dict[str, Any]:
    """The one spelling of this request: what is hashed and stored."""
    return {**settings(question), "timelines": [timeline_json(timeline) for timeline in question.timelines]}


def result(question: Question, answer: Posterior) -> dict[str, Any]:
    if answer.attributions:
        check_result(question, len(answer.attributions))
    return {**answer_json(question, answer), "settings": settings(question)}
