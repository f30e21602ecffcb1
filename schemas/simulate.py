"""POST /v1/simulate: a structure and a model in, timelines out."""

from typing import Any

import orjson
from marshmallow import Schema, ValidationError, fields, post_load

from causaltime.display.records import stimuli_records
from causaltime.display.settings import order_settings
from causaltime.model.parameters import Model
from causaltime.model.timeline import Timeline
from causaltime.simulation.order import CAP, HEADROOM, MOST_ACTIVATIONS, Order, Placement, place_order
from schemas import limits, results
from schemas.fields import Keyed, Many, Name, Number, Part, Record, Whole
from schemas.hypotheses import GraphSchema
from schemas.model import ModelSchema
from schemas.problems import invalid
from schemas.results import number, records, text
from schemas.series import Time
from schemas.timelines import TimelineSchema
from schemas.values import checked

resolved, result = order_settings, stimuli_records


class PlacementSchema(Record):
    """Interventions at uniformly random times, drawn anew for each timeline."""

    counts = Keyed(Whole("", 0, MOST_ACTIVATIONS), "How many on each node.", required=True, example={"A": 3})
    earliest = Time("None comes before this; the timeline's `start` if left out.")
    latest = Time("None comes after this; the timeline's `end` if left out.")


class SimulationOptionsSchema(Record):
    """How to simulate."""

    seed = Whole("The same seed gives the same timelines. Left out, a fresh one is drawn.", 0, limits.SEED)
    cap = Whole(
        f"A timeline ends early at this many activations. Left out, {CAP:,} plus {HEADROOM} for each intervention "
        "and expected background event.",
        1,
        MOST_ACTIVATIONS,
    )
    resolution = Number("Round the times down to a clock with this step.", limits.SMALLEST, allow_none=True)


class RequestSchema(Record):
    """A request for timelines simulated from the event model."""

    structure = Part(GraphSchema, required=True, example={"links": [{"cause": "A", "effect": "E"}]})
    model = Part(ModelSchema, example={"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.9, "background": {"rate": 0.1}})
    timeline = Part(
        TimelineSchema,
        "What every timeline shares: its span, interventions, blocks and opening events.",
        required=True,
        example={"end": 20, "interventions": {"A": [2, 9]}},
    )
    effects = Many(
        Name(),
        "The nodes that have the background. Left out, `model.background_on` decides; or else they are those with "
        "an incoming link, an opening event or an entry in `model.nodes`, and those that nothing else could make fire.",
        limits.NODES,
    )
    random_interventions = Part(PlacementSchema)
    count = Whole("How many timelines (1).", 1, limits.TIMELINES, load_default=1, example=2)
    options = Part(SimulationOptionsSchema, example={"seed": 1})

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Order:
        try:
            timeline = checked(Timeline, **given["timeline"])
        except ValidationError as error:
            raise invalid(("timeline",), error.messages) from None
        placement = Placement(**given.get("random_interventions", {}))
        parts = (
            given["structure"],
            given.get("model", Model()),
            timeline,
            given["count"],
            given.get("effects"),
            placement,
        )
        order = checked(place_order, *parts, **given.get("options", {}))
        # A timeline may name each node three times, and its times may take half of the result.
        if (most := limits.RESULT_BYTES // (6 * len(orjson.dumps(order.nodes)))) < order.count:
            raise invalid(("count",), f"With these names, ask for at most {most:,} timelines, or shorten the names.")
        return order


class DrawnSchema(Schema):
    parameter = text("Its place in the model, such as `delay.mean`.")
    cause = text("The cause of its link; null unless each link has its own.", True)
    effect = text("The node it belongs to; null if all share it.", True)
    value = number("What was drawn.")


class RunawaySchema(Schema):
    timeline = fields.Integer(required=True, metadata={"description": "Its index in `timelines`."})
    time = number("When it reached the cap. That is its `end`.")


class ResultSchema(Schema):
    timelines = records(TimelineSchema, "Ready to be scored.")
    seed = fields.Integer(required=True, metadata={"description": "Send it as `options.seed` to get these again."})
    parameters = records(DrawnSchema, "What was drawn from each prior. All the timelines share one draw.")
    runaways = records(RunawaySchema, "The timelines that were stopped at the cap.")
    warnings = records(results.WarningSchema, "Reasons to doubt the answer.")
    settings = fields.Dict(required=True, metadata={"description": "The request, defaults filled in."})
    version = text("The version of the engine that answered.")
