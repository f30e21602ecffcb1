"""POST /v1/interventions: a running trial in, the worth of each possible action out."""

from typing import Any, ClassVar

from marshmallow import Schema, ValidationError, fields, post_load

from causaltime.display.records import advice_records
from causaltime.display.settings import plan_fields
from causaltime.planning.decision import Decision, pose
from causaltime.planning.plan import ACTIONS, MOST_BASE, MOST_EXPONENT, Cost, Every, Plan
from schemas import limits, posterior, results
from schemas.batching import Batching
from schemas.fields import Choice, Described, Flag, Keyed, Many, Number, Part, Record, Whole
from schemas.problems import invalid
from schemas.results import flag, number, records, text
from schemas.series import unwrapped
from schemas.tidy import Json, Table
from schemas.values import as_object, checked

result = advice_records


class CostSchema(Record):
    weight = Number("Bits of information that one unit of cost is worth. 0 if left out.", 0)
    exponent = Number("A step with n activations costs n to this power. 1 if left out.", limits.SMALLEST, MOST_EXPONENT)
    base = Number("In place of `exponent`: a step costs this to the power n.", 1, MOST_BASE)
    window = Number("How far back n counts. Left out: from the start.", limits.SMALLEST, allow_none=True)
    retrospective = Flag("Look at no future: pay once, for activating a node, on the activations so far.")

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Cost:
        return checked(Cost, **given)


class EverySchema(Record):
    every = Number("The time between decisions.", limits.SMALLEST, required=True)


class Times(Described):
    shape: ClassVar = {
        "oneOf": [
            {"type": "array", "items": {"type": "number"}},
            {"type": "object", "properties": {"every": {"type": "number"}}, "required": ["every"]},
        ]
    }

    def read(self, value: Any) -> Any:
        return Every(**EverySchema().load(value)) if isinstance(value, dict) else unwrapped(value)


class PlanSchema(Record):
    trial_end = Number("When the running trial will end, on its own clock. With `at`, its `end` if left out.")
    horizon = Number("How far ahead to look.", limits.SMALLEST, required=True)
    step = Number("How often the belief is updated within the horizon.", limits.SMALLEST, required=True)
    act_after = Number("How long from now the action is taken. 0 if left out.", 0)
    futures = Whole("How many futures to simulate. 512 if left out.", 2, limits.FUTURES)
    actions = Many(Choice("", ACTIONS), 'What may be done besides waiting. ["activate"] if left out.', 2, 1)
    cost = Part(CostSchema)
    temperature = Number("Of the softmax over utilities. 1 if left out.", limits.SMALLEST)
    wait_bias = Number("Added to the utility of waiting, in the softmax only. 0 if left out.")
    costs = Keyed(Part(CostSchema), "Further cost functions, by name, to be read off the same futures.")
    most_activations = Whole("How many interventions the trial allows. No limit if left out.", 0, limits.ACTIVATIONS)
    at = Times('Replay a finished trial: decide at each of these times, or at {"every": interval} from its start.')

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Plan:
        return checked(Plan, **{"trial_end": None} | given)


class RequestSchema(posterior.QuestionSchema):
    """A posterior request whose last timeline is still running: its `end` is now. With `plan.at` it is over."""

    plan = Part(PlanSchema, required=True, example={"trial_end": 45, "horizon": 6, "step": 1})

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Decision:
        if given["scheme"] != "event":
            raise invalid(("scheme",), 'Interventions are weighed by the "event" scheme only.')
        return checked(pose, *posterior.parts(given), given["plan"])


class ProspectSchema(Schema):
    action = text("`wait`, `activate`, `block` or `unblock`.")
    node = text("Null for waiting.", True)
    information_bits = number("The expected fall in entropy, each step's weighted by the share of the trial left.")
    information_se = number("The standard error of that.")
    cost = number("The expected cost, weighted likewise.")
    cost_se = number("The standard error of that.")
    utility = number("Information less the weighted cost.")
    probability = number("The chance that a softmax learner takes this action.")
    costs = fields.Dict(metadata={"description": "Each of `plan.costs`, by name. Null if too large a number."})


class DecisionSchema(ProspectSchema):
    time = number("When the decision came.")
    taken = flag("Whether the person did this. Null if they did several things, or none on offer.", True)
    entropy_bits = number("The entropy over structures at that time.")


class ResultSchema(Schema):
    actions = records(ProspectSchema, "Without `plan.at`: highest utility first.", required=False)
    entropy_bits = number("Without `plan.at`: the entropy over structures now.", required=False)
    decisions = records(DecisionSchema, "With `plan.at`: by time, then highest utility first.", required=False)
    warnings = records(results.WarningSchema, "Reasons to doubt the answer.")
    settings = fields.Dict(required=True, metadata={"description": "The request less its timelines, in full."})
    version = text("The version of the engine that answered.")


def resolved(decision: Decision) -> dict[str, Any]:
    """The one spelling of this request: what is hashed and stored."""
    return {**posterior.resolved(decision.question), "plan": plan_fields(decision.plan)}


def _stored_bytes(decision: Decision) -> float:
    offered = 1 + len(decision.question.hypotheses.nodes) * len(decision.plan.actions)
    return 500 + (len(decision.windows) or 1) * offered * (70 + 12 * len(decision.plan.costs))


def _prospects(result: Json) -> list[Json]:
    if "decisions" in result:
        return list(result["decisions"])
    return [action | {"entropy_bits": result["entropy_bits"]} for action in result["actions"]]


def _cost_names(request: Json) -> list[str]:
    try:
        return list(as_object(as_object(request.get("plan")).get("costs")))
    except ValidationError:
        return []


_ACTION = (
    "time",
    "action",
    "node",
    "taken",
    "information_bits",
    "information_se",
    "cost",
    "cost_se",
    "utility",
    "probability",
    "entropy_bits",
)

BATCH = Batching(
    "interventions",
    RequestSchema,
    {"action": Table(_prospects, _ACTION, spread="costs", names=_cost_names)},
    _stored_bytes,
    merged=("model", "options", "plan"),
    incomplete=("plan",),
)
