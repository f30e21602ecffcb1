"""POST /v1/interventions: a running trial in, the worth of each possible action out."""

from dataclasses import asdict
from typing import Any

from marshmallow import Schema, fields, post_load

from causaltime.model.caveats import caveats
from causaltime.planning.decision import Advice, Cost, Decision, Plan
from schemas import limits, posterior, results
from schemas.fields import Choice, Many, Number, Part, Record, Whole
from schemas.problems import invalid
from schemas.results import number, records, text

_UNUSED_OPTIONS = ("at", "attribution", "named", "pairs")


class CostSchema(Record):
    weight = Number("Bits of information that one unit of cost is worth. 0 if left out.", 0)
    exponent = Number("A step with n activations costs n to this power. 1 if left out.", limits.SMALLEST, 100)
    base = Number("In place of `exponent`: a step costs this to the power n.", 1, 1000)
    window = Number("How far back n counts. Left out: from the start.", limits.SMALLEST, allow_none=True)

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Cost:
        if "exponent" in given and "base" in given:
            raise invalid(("base",), "Give `exponent` or `base`, not both.")
        growth_is: Any = "base" if "base" in given else "exponent"
        return Cost(given.get("weight", 0.0), given.get(growth_is, 1.0), growth_is, given.get("window"))


class PlanSchema(Record):
    trial_end = Number("When the running trial will end, on its own clock.", required=True)
    horizon = Number("How far ahead to look.", limits.SMALLEST, required=True)
    step = Number("How often the belief is updated within the horizon.", limits.SMALLEST, required=True)
    act_after = Number("How long from now the action is taken. 0 if left out.", 0)
    futures = Whole("How many futures to simulate. 512 if left out.", 2, limits.FUTURES)
    actions = Many(
        Choice("", ("activate", "block")), 'What may be done besides waiting. ["activate"] if left out.', 2, 1
    )
    cost = Part(CostSchema)
    temperature = Number("Of the softmax over utilities. 1 if left out.", limits.SMALLEST)
    wait_bias = Number("Added to the utility of waiting, in the softmax only. 0 if left out.")

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Plan:
        return Plan(**{**given, "actions": tuple(sorted(set(given.get("actions", ["activate"]))))})


class RequestSchema(posterior.QuestionSchema):
    """A posterior request whose last timeline is still running: its `end` is now."""

    plan = Part(PlanSchema, required=True, example={"trial_end": 45, "horizon": 6, "step": 1})

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Decision:
        plan = given["plan"]
        if given["scheme"] != "event":
            raise invalid(("scheme",), 'Interventions are weighed by the "event" scheme only.')
        question = posterior.build_question(given, plan.trial_end)
        for name in _UNUSED_OPTIONS:
            if getattr(question.options, name):
                raise invalid(("options", name), "This has no bearing on interventions. Ask /v1/posterior for it.")
        if question.options.prevention != "exact":
            raise invalid(("options", "prevention"), "Futures are scored by the exact likelihood. Leave this out.")
        now = question.timelines[-1].end
        ahead = min(plan.horizon, plan.trial_end - now)
        if ahead <= 0:
            raise invalid(("plan", "trial_end"), f"This must be later than now, the last timeline's end ({now:.15g}).")
        if plan.act_after >= ahead:
            raise invalid(("plan", "act_after"), f"The action must come within the time looked ahead ({ahead:g}).")
        if ahead / plan.step > limits.PLAN_STEPS:
            raise invalid(("plan", "step"), f"The horizon may have {limits.PLAN_STEPS:,} steps. Make this longer.")
        decision = Decision(question, plan)
        if len(decision.actions) * plan.futures * len(decision.moments) > limits.PLAN_BELIEFS:
            raise invalid(
                ("plan", "futures"),
                f"Actions times futures times steps may be {limits.PLAN_BELIEFS:,}. Ask for fewer futures or steps.",
            )
        return decision


class ProspectSchema(Schema):
    action = text("`wait`, `activate`, `block` or `unblock`.")
    node = text("Null for waiting.", True)
    information_bits = number("The expected fall in entropy, each step's weighted by the share of the trial left.")
    information_se = number("The standard error of that.")
    cost = number("The expected cost, weighted likewise.")
    cost_se = number("The standard error of that.")
    utility = number("Information less the weighted cost.")
    probability = number("The chance that a softmax learner takes this action.")


class ResultSchema(Schema):
    actions = records(ProspectSchema, "Highest utility first.")
    entropy_bits = number("The entropy over structures now.")
    warnings = records(results.WarningSchema, "Reasons to doubt the answer.")
    settings = fields.Dict(required=True, metadata={"description": "The request less its timelines, in full."})
    version = text("The version of the engine that answered.")


def _plan_json(plan: Plan) -> dict[str, Any]:
    cost = {"weight": plan.cost.weight, plan.cost.growth_is: plan.cost.growth, "window": plan.cost.window}
    return {**asdict(plan), "actions": list(plan.actions), "cost": cost}


def resolved(decision: Decision) -> dict[str, Any]:
    return {**posterior.resolved(decision.question), "plan": _plan_json(decision.plan)}


def result(decision: Decision, advice: Advice) -> dict[str, Any]:
    actions = [{**each._asdict(), "action": each.action.kind, "node": each.action.node} for each in advice.prospects]
    # A young trial is shorter than any delay, which is no sign of mixed units.
    doubts = caveats(decision.question, decision.plan.trial_end - decision.question.timelines[-1].start)
    return {
        "actions": actions,
        "entropy_bits": advice.entropy_bits,
        "warnings": [caveat._asdict() for caveat in (*doubts, *advice.caveats)],
        "settings": {**posterior.settings(decision.question), "plan": _plan_json(decision.plan)},
    }
