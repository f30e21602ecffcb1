"""The records of a posterior's result, described for the OpenAPI document."""

from typing import Any

from marshmallow import Schema, fields

from schemas.hypotheses import LinkSchema


def text(description: str, nullable: bool = False) -> fields.String:
    return fields.String(required=True, allow_none=nullable, metadata={"description": description})


def number(description: str, nullable: bool = False, required: bool = True) -> fields.Float:
    return fields.Float(required=required, allow_none=nullable, metadata={"description": description})


def whole(description: str) -> fields.Integer:
    return fields.Integer(required=True, metadata={"description": description})


def flag(description: str, nullable: bool = False) -> fields.Boolean:
    return fields.Boolean(required=True, allow_none=nullable, metadata={"description": description})


def records(schema: type[Schema], description: str, required: bool = True) -> fields.List[Any]:
    return fields.List(fields.Nested(schema), required=required, metadata={"description": description})


class WarningSchema(Schema):
    code = text("A stable name for this kind of warning.")
    detail = text("What looks wrong, and what to check.")


class ScoredStructureSchema(Schema):
    name = text("The caller's name for it, or its links, as in `A->E, B-|E`.")
    probability = number("Its posterior probability.")
    log_likelihood = number(
        "With unknown parameters integrated out. Null if impossible or not computed, as with a learned model.", True
    )
    log_likelihood_se = number("The standard error of that; 0 if exact.", True)
    probability_se = number("Summary scheme or learned model: its standard error.", required=False)
    links = records(LinkSchema, "Sorted by cause, then effect.")


class LinkChancesSchema(Schema):
    cause = text("The node that may act.")
    effect = text("The node that may be acted on.")
    generative = number("The chance of a generative link.")
    preventative = number("The chance of a preventative link.")
    none = number("The chance of no link.")
    log_odds = number("Of a link being present against absent. Null where one of them is impossible.", True)
    probability_se = number(
        "Summary scheme or learned model: the largest of the three's standard errors.", required=False
    )


class PairChancesSchema(Schema):
    first = text("The node that sorts first.")
    second = text("The other node.")
    none = number("The chance of no link either way.")
    forward = number("The chance of a link from first to second only.")
    backward = number("The chance of a link from second to first only.")
    both = number("The chance of links both ways.")


class EstimateSchema(Schema):
    parameter = text("Its place in the model, such as `delay.mean`.")
    cause = text("The cause of its link; null unless each link has its own.", True)
    effect = text("The node it belongs to; null if all share it.", True)
    mean = number("The posterior mean, given that the parameter plays a part.")
    low = number("The 5th percentile.")
    high = number("The 95th percentile.")


class HabitsSchema(Schema):
    node = text("A node whose background was learned.")
    bursts = number("The chance that its events come in quick runs.")
    drifts = number("The chance that its rate rises and falls slowly, or keeps a rhythm.")
    shares = number("The chance that it fires along with other nodes, as often before them as after.")


class NodeFitSchema(Schema):
    node = text("A scored node.")
    events = whole("How many of its events were checked.")
    expected = number("How many the best structure expects in the same time.")
    distance = number("Kolmogorov's distance from the rescaled gaps between them to an exponential law.")
    p_value = number("Of the count and the distance together.")
    fits = flag("Whether that is at least 0.01.")


class BeliefSchema(Schema):
    time = number("On the timeline's clock. What happened at this very time counts.")
    entropy_bits = number("The entropy over structures by then.")
    links = records(LinkChancesSchema, "The chance of each link by then.")


class AttributionSchema(Schema):
    timeline = whole("The timeline's index, from 0.")
    node = text("The node of the event.")
    time = number("The time of the event.")
    cause_node = text("The node of the cause; null for the background.", True)
    cause_time = number("The time of the cause; null for the background.", True)
    probability = number("The chance that this brought the event about, averaged over structures.")


class BaselineSchema(Schema):
    cause = text("The treatment.")
    effect = text("The outcome.")
    delta_p = number("The share of the treated with the outcome, less the share of the controls.")
    causal_power = number("Delta P as a share of the room that the controls leave; null if they leave none.", True)
