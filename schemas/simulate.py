"""POST /v1/simulate: a structure and a model in, timelines out."""

import hashlib
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import orjson
from marshmallow import Schema, ValidationError, fields, post_load

from causaltime.display.records import stimuli_records
from causaltime.display.settings import order_settings
from causaltime.model.parameters import Model
from causaltime.model.timeline import Timeline
from causaltime.simulation.order import (
    CAP,
    HEADROOM,
    MOST_ACTIVATIONS,
    WORK_PER_ACTIVATION,
    Order,
    Placement,
    cost,
    place_order,
)
from schemas import limits, results
from schemas.batching import Batching
from schemas.fields import Keyed, Many, Name, Number, Part, Record, Whole
from schemas.hypotheses import GraphSchema
from schemas.model import ModelSchema
from schemas.problems import invalid
from schemas.results import number, records, text, whole
from schemas.series import Time
from schemas.tidy import Json, Table
from schemas.timelines import TimelineSchema
from schemas.values import as_object, as_whole, checked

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
    timeline = whole("Its index in `timelines`.")
    time = number("When it reached the cap. That is its `end`.")


class ResultSchema(Schema):
    timelines = records(TimelineSchema, "Ready to be scored.")
    seed = whole("Send it as `options.seed` to get these again.")
    parameters = records(DrawnSchema, "What was drawn from each prior. All the timelines share one draw.")
    runaways = records(RunawaySchema, "The timelines that were stopped at the cap.")
    warnings = records(results.WarningSchema, "Reasons to doubt the answer.")
    settings = fields.Dict(required=True, metadata={"description": "The request, defaults filled in."})
    version = text("The version of the engine that answered.")


def _stored_bytes(order: Order) -> float:
    """Ten bytes a time. The cost counts the times expected, and a little for each timeline."""
    return min(10 * cost(order) / WORK_PER_ACTIVATION, 12 * order.count * order.cap)


def _as_template(timelines: list[Json], item: str, request: Json) -> Json:
    """A table cannot give each item a seed, so one in the request seeds them all, each differently."""
    if len(timelines) > 1:
        raise invalid(("table", "pool_by"), "Each timeline is simulated by itself. Remove this.")
    given: Json = {"timeline": timelines[0]}
    if (seed := as_object(request.get("options", {})).get("seed")) is not None:
        digest = hashlib.sha256(f"{as_whole(seed, 0, limits.SEED)}/{item}".encode()).digest()
        given["options"] = {"seed": int.from_bytes(digest[:5], "big")}
    return given


def _log(result: Json) -> Iterator[Json]:
    """The plain form of a table of events. A timeline in which nothing happened has one row, of only its span."""
    for index, timeline in enumerate(result["timelines"]):
        rows = [
            {"node": node, "time": time, "kind": kind}
            for kind in ("intervention", "event")
            for node, times in timeline[f"{kind}s"].items()
            for time in times
        ]
        for node, spans in timeline.get("blocks", {}).items():
            for since, until in spans:
                rows += [
                    {"node": node, "time": since, "kind": "block"},
                    {"node": node, "time": until, "kind": "unblock"},
                ]
        span = {"timeline": f"{result['id']}/{index}", "start": timeline.get("start", 0.0), "end": timeline["end"]}
        yield from (span | row for row in sorted(rows, key=itemgetter("time")) or [{}])


BATCH = Batching(
    "simulate",
    RequestSchema,
    {
        "event": Table(_log, ("timeline", "node", "time", "kind", "start", "end"), ("seed",)),
        "parameter": Table("parameters", ("parameter", "cause", "effect", "value"), ("seed",)),
    },
    _stored_bytes,
    timelines="timeline",
    from_tables=_as_template,
)
