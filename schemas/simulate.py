"""POST /v1/simulate: a structure and a model in, timelines out."""

import secrets
from typing import Any

import orjson
from marshmallow import Schema, ValidationError, fields, post_load

from causaltime.model.parameters import Model
from causaltime.model.timeline import Timeline
from causaltime.simulation.order import CAP, MOST_ACTIVATIONS, Order, Placement, Stimuli, unprompted
from schemas import limits, results
from schemas.fields import Keyed, Many, Name, Part, Record, Whole
from schemas.hypotheses import GraphSchema, graph_json
from schemas.model import ModelSchema, build_model, model_json
from schemas.problems import invalid, shown
from schemas.results import number, records, text
from schemas.series import Time
from schemas.timelines import Rules, TimelineSchema, build_timeline, timeline_json
from schemas.values import as_name

_FRESH_SEEDS = 2**40
"""Few enough to pass unharmed through clients that hold every number as a double, or print 15 digits."""
_HEADROOM = 10
"""The default cap leaves room for this many activations for each that is given or comes from the background."""


class PlacementSchema(Record):
    """Interventions at uniformly random times, drawn anew for each timeline."""

    counts = Keyed(Whole("", 0, MOST_ACTIVATIONS), "How many on each node.", required=True, example={"A": 3})
    earliest = Time("None comes before this; the timeline's `start` if left out.")
    latest = Time("None comes after this; the timeline's `end` if left out.")


class SimulationOptionsSchema(Record):
    """How to simulate."""

    seed = Whole("The same seed gives the same timelines. Left out, a fresh one is drawn.", 0, limits.SEED)
    cap = Whole(
        f"A timeline ends early at this many activations. Left out, {CAP:,} plus {_HEADROOM} for each intervention "
        "and expected background event.",
        1,
        MOST_ACTIVATIONS,
    )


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
        "The nodes that have the background. Left out, those with an incoming link or an opening event.",
        limits.NODES,
    )
    random_interventions = Part(PlacementSchema)
    count = Whole("How many timelines (1).", 1, limits.TIMELINES, load_default=1, example=2)
    options = Part(SimulationOptionsSchema, example={"seed": 1})

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Order:
        links, timeline, options = given["structure"].links, given["timeline"], given.get("options", {})
        placing = given.get("random_interventions", {"counts": {}})
        effects = set(given.get("effects", [*(link.effect for link in links), *timeline.get("events", ())]))
        nodes = effects.union(
            *(link[:2] for link in links),
            *(timeline.get(kind, ()) for kind in ("events", "interventions", "blocks")),
            (node for node, count in placing["counts"].items() if count),
        )
        if not 0 < len(nodes) <= limits.NODES:
            raise invalid(
                ("structure",), f"Name from 1 to {limits.NODES} nodes, in links or in `effects`, not {len(nodes)}."
            )
        template = _template(timeline, Rules(nodes, given.get("model", {}).get("once", False)))
        model = _model(given.get("model", {}), template)
        placement = _placement(placing, template, model)
        each = unprompted(model, template, len(effects), placement)
        _check_size(given["count"], each + sum(map(len, template.blocks.values())), nodes)
        cap = options.get("cap", min(CAP + round(_HEADROOM * each), MOST_ACTIVATIONS))
        seed = options["seed"] if "seed" in options else secrets.randbelow(_FRESH_SEEDS)
        names = tuple(sorted(nodes)), tuple(sorted(effects))
        return Order(given["structure"], model, template, *names, placement, given["count"], cap, seed)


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


def resolved(order: Order) -> dict[str, Any]:
    """The one spelling of this request, with its seed."""
    return {
        "structure": graph_json(order.structure),
        "model": model_json(order.model),
        "timeline": timeline_json(order.template),
        "effects": list(order.effects),
        "random_interventions": order.placement._asdict(),
        "count": order.count,
        "options": {"seed": order.seed, "cap": order.cap},
    }


def result(order: Order, answer: Stimuli) -> dict[str, Any]:
    return {
        # A client can count on finding both, even in a timeline where nothing happened.
        "timelines": [{"events": {}, "interventions": {}} | timeline_json(timeline) for timeline in answer.timelines],
        "seed": order.seed,
        "parameters": [drawn._asdict() for drawn in answer.parameters],
        "runaways": [{"timeline": index, "time": answer.timelines[index].end} for index in answer.runaways],
        "warnings": [caveat._asdict() for caveat in answer.caveats],
        "settings": resolved(order),
    }


def _check_size(count: int, each: float, nodes: set[str]) -> None:
    if each * count > MOST_ACTIVATIONS:
        raise invalid(
            ("count",),
            f"Interventions, blocks and the background alone would come to about {each * count:.3g}, and the limit is "
            f"{MOST_ACTIVATIONS:,}. Lower `count`, or check that the model is in the timeline's unit.",
        )
    # A timeline may name each node three times, and its times may take half of the result.
    if (most := limits.RESULT_BYTES // (6 * len(orjson.dumps([*nodes])))) < count:
        raise invalid(("count",), f"With these names, ask for at most {most:,} timelines, or shorten the names.")


def _template(given: dict[str, Any], rules: Rules) -> Timeline:
    if given.get("counts"):
        raise invalid(("timeline", "counts"), "Simulation makes events, not counts. Remove these.")
    template = build_timeline(given, ("timeline",), rules)
    for node, times in template.events.items():
        if times[-1] > template.start:
            raise invalid(
                ("timeline", "events", node),
                f"Events are what is simulated, so give only opening ones, at {shown(template.start)}. To make "
                f"{shown(node)} fire at {shown(times[-1])}, list that under `interventions`.",
            )
    return template


def _model(given: dict[str, Any], template: Timeline) -> Model:
    if "peak" in given:
        raise invalid(("model", "peak"), "Simulation is from the event model, which has no `peak`. Give `strength`.")
    if given.get("prevention", {}).get("profile") == "pulse":
        raise invalid(
            ("model", "prevention", "profile"), "Simulation is from the event model, which has only a `window`."
        )
    return build_model(given, template.length)


def _placement(given: dict[str, Any], template: Timeline, model: Model) -> Placement:
    where = ("random_interventions",)
    counts = {node: count for node, count in sorted(given["counts"].items()) if count}
    earliest, latest = given.get("earliest", template.start), given.get("latest", template.end)
    if not template.start <= earliest <= latest <= template.end:
        raise invalid(
            where,
            f"Give an `earliest` and a `latest` in that order, from {shown(template.start)} to {shown(template.end)}.",
        )
    for node, count in counts.items():
        if model.once and (count > 1 or node in template.events or node in template.interventions):
            raise invalid((*where, "counts", node), f"`model.once` lets {shown(node)} fire only once. Give it fewer.")
        try:
            as_name(node)
        except ValidationError as error:
            raise invalid((*where, "counts", node), str(error)) from None
    return Placement(counts, earliest, latest)
