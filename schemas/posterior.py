"""POST /v1/posterior: timelines and hypotheses in, a posterior over structures out."""

from collections.abc import Iterator
from typing import Any

from marshmallow import Schema, fields, post_load

from causaltime.display.records import posterior_records
from causaltime.display.settings import question_settings as settings
from causaltime.display.settings import timeline_fields
from causaltime.inference import admission
from causaltime.model.answer import Posterior
from causaltime.model.hypotheses import DIRECTIONS, Graphs, Hypotheses
from causaltime.model.parameters import Model
from causaltime.model.question import Options, Question
from causaltime.model.timeline import Timeline
from causaltime.schemes.table import SCHEMES
from schemas import limits, results
from schemas.batching import Batching
from schemas.fields import Choice, Part, Record, Rows
from schemas.hypotheses import HypothesesSchema
from schemas.model import ModelSchema
from schemas.options import OptionsSchema
from schemas.results import flag, number, records
from schemas.sizes import WORK_PER_BYTE, check_result, result_bytes
from schemas.tidy import Json, Table
from schemas.timelines import TimelineSchema, build_timelines
from schemas.values import checked

_NO_MODEL, _NO_OPTIONS = Model(), Options()


class QuestionSchema(Record):
    """The fields of a posterior request, for the operations that build on it."""

    scheme = Choice("How the evidence is weighed.", list(SCHEMES), load_default="event")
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
        question = checked(admission.ask, *parts(given), given["scheme"])
        checked(check_result, question)
        return question


class ResultSchema(Schema):
    structures = records(results.ScoredStructureSchema, "The best structures, best first.")
    links = records(results.LinkChancesSchema, "Every link that the space allows.")
    log_evidence = number(
        "The log-likelihood averaged over structures. Null by the summary scheme, or with a learned model.", True
    )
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
    fits = records(results.NodeFitSchema, "With `options.check`.", False)
    habits = records(results.HabitsSchema, "With a learned model.", False)
    resolution = number("With a learned model: the step of the clock, given or found.", required=False)
    settings = fields.Dict(
        required=True, metadata={"description": "The request less its timelines, filled in but for what was learned."}
    )
    version = results.text("The version of the engine that answered.")


def parts(given: dict[str, Any]) -> tuple[list[Timeline], Hypotheses, Model, Options]:
    """Of a question, from what `QuestionSchema` loaded."""
    options = given.get("options", _NO_OPTIONS)
    timelines = build_timelines(given["timelines"], options.clip, options.ignore)
    return timelines, given["hypotheses"], given.get("model", _NO_MODEL), options


def cost(question: Question) -> float:
    """The work of finding the answer, and of writing it out."""
    return admission.cost(question) + WORK_PER_BYTE * sum(result_bytes(question).values())


def resolved(question: Question) -> dict[str, Any]:
    """The one spelling of this request: what is hashed and stored."""
    return {**settings(question), "timelines": [timeline_fields(timeline) for timeline in question.timelines]}


def result(question: Question, answer: Posterior) -> dict[str, Any]:
    if answer.attributions:
        check_result(question, len(answer.attributions))
    return posterior_records(question, answer)


def _stored_bytes(question: Question) -> float:
    space, options = question.hypotheses, question.options
    links = len(space.allowed_links)
    structures = min(options.top, 2**links) if isinstance(space, Graphs) else len(space.structures)
    size = 100 + 30 * links * (1 + len(options.at)) + (40 + 3 * links) * (structures + len(options.named))
    if options.attribution:
        size += 80 * sum(len(times) for timeline in question.timelines for times in timeline.events.values())
    return size


def _links_by_time(result: Json) -> Iterator[Json]:
    for belief in result.get("trajectory", ()):
        for link in belief["links"]:
            yield {"time": belief["time"], "entropy_bits_then": belief["entropy_bits"], **link}


_LINK = ("cause", "effect", "generative", "preventative", "none", "log_odds")
_STRUCTURE = ("name", "probability", "log_likelihood", "log_likelihood_se", "probability_se")
_WHOLE = ("log_evidence", "log_evidence_se", "entropy_bits", "exact")

BATCH = Batching(
    "posterior",
    RequestSchema,
    {
        "link": Table("links", (*_LINK, "probability_se"), _WHOLE),
        "structure": Table("structures", _STRUCTURE, _WHOLE),
        "named": Table("named", _STRUCTURE, _WHOLE),
        "pair": Table("pairs", ("first", "second", *DIRECTIONS), _WHOLE),
        "parameter": Table("parameters", ("parameter", "cause", "effect", "mean", "low", "high"), _WHOLE),
        "attribution": Table(
            "attributions", ("timeline", "node", "time", "cause_node", "cause_time", "probability"), _WHOLE
        ),
        "habit": Table("habits", ("node", "bursts", "drifts", "shares"), _WHOLE),
        "fit": Table("fits", ("node", "events", "expected", "distance", "p_value", "fits"), _WHOLE),
        "time": Table(_links_by_time, ("time", "entropy_bits_then", *_LINK), _WHOLE),
    },
    _stored_bytes,
    usual={"options": {"top": 5}},
)
