"""A request for stimuli, and the reply. Nothing here loads the kernels."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from causaltime.model import checks, limits
from causaltime.model.answer import Caveat
from causaltime.model.consistency import check_entries, check_resolution, check_timeline
from causaltime.model.errors import Refusal, inside
from causaltime.model.hypotheses import Relation, Structure
from causaltime.model.parameters import Model
from causaltime.model.priors import support
from causaltime.model.timeline import Timeline
from causaltime.model.wording import shown

MOST_ACTIVATIONS = 5_000_000
"""Over all of a request's timelines."""
CAP, HEADROOM = 10_000, 10
"""An episode is stopped as a runaway after this many activations, and this many for each that has no cause."""
WORK_PER_TIMELINE, WORK_PER_ACTIVATION = 20.0, 0.3
_FRESH_SEEDS = 2**40
"""Few enough to pass unharmed through clients that hold every number as a double, or print 15 digits."""


class Placement(NamedTuple):
    """So many interventions on each node, at uniform times between `earliest` and `latest`, anew for each timeline."""

    counts: Mapping[str, int] = {}
    earliest: float | None = None
    latest: float | None = None


@dataclass(frozen=True, eq=False)
class Order:
    """As `place_order` gives it."""

    structure: Structure
    model: Model
    template: Timeline
    nodes: tuple[str, ...]
    effects: tuple[str, ...]
    """The nodes that have a background."""
    placement: Placement
    count: int
    cap: int
    seed: int
    resolution: float | None


class Drawn(NamedTuple):
    """The value drawn for a parameter that had a prior. All the timelines share it."""

    parameter: str
    cause: str | None
    effect: str | None
    value: float


class Stimuli(NamedTuple):
    timelines: list[Timeline]
    parameters: list[Drawn]
    runaways: list[int]
    """The timelines that end early, at the cap."""
    caveats: list[Caveat]


def place_order(
    structure: Structure,
    model: Model,
    timeline: Timeline,
    count: int = 1,
    effects: Iterable[str] | None = None,
    random_interventions: Placement | None = None,
    seed: int | None = None,
    cap: int | None = None,
    resolution: float | None = None,
) -> Order:
    """The request, checked and with every default filled in."""
    checks.instance(model, Model, "a Model", ("model",))
    checks.instance(timeline, Timeline, "a Timeline", ("timeline",))
    with inside("random_interventions"):
        placement = _checked_placement(random_interventions or Placement(), timeline, model.once)
    named = () if effects is None else checks.each(effects, checks.name, 0, limits.NODES, ("effects",))
    shown_nodes = (*timeline.events, *timeline.interventions, *timeline.blocks, *placement.counts)
    nodes = {
        *named,
        *shown_nodes,
        *(node for link in structure.links for node in link[:2]),
        *(each.node for each in model.nodes),
    }
    if not 0 < len(nodes) <= limits.NODES:
        raise Refusal(
            ("structure",), f"Name from 1 to {limits.NODES} nodes, in links or in `effects`, not {len(nodes)}."
        )
    with inside("timeline"):
        _check_template(timeline, nodes, model.once)
    lively = set(named) if effects is not None else _with_background(structure, model, timeline, placement, nodes)
    with inside("model"):
        check_entries(model, None, nodes)
        model = replace(model.completed(timeline.length, chances=True), background_on="all")
    count = checks.whole(count, 1, limits.TIMELINES, ("count",))
    each = _unprompted(model, timeline, lively, placement)
    if (total := count * (each + sum(map(len, timeline.blocks.values())))) > MOST_ACTIVATIONS:
        raise Refusal(
            ("count",),
            f"Interventions, blocks and the background alone would come to about {total:.3g}, and the limit is "
            f"{MOST_ACTIVATIONS:,}. Lower `count`, or check that the model is in the timeline's unit.",
        )
    with inside("options"):
        cap = checks.whole(
            min(CAP + round(HEADROOM * each), MOST_ACTIVATIONS) if cap is None else cap, 1, MOST_ACTIVATIONS, ("cap",)
        )
        seed = checks.whole(secrets.randbelow(_FRESH_SEEDS) if seed is None else seed, 0, limits.SEED, ("seed",))
        resolution = None if resolution is None else checks.positive(resolution, ("resolution",))
    check_resolution(resolution, timeline.length)
    return Order(
        structure, model, timeline, tuple(sorted(nodes)), tuple(sorted(lively)), placement, count, cap, seed, resolution
    )


def _with_background(
    structure: Structure, model: Model, timeline: Timeline, placement: Placement, nodes: set[str]
) -> set[str]:
    roots = nodes - {link.effect for link in structure.links if link.relation is Relation.GENERATIVE}
    if model.background_on:
        return nodes if model.background_on == "all" else roots
    # A root that nothing is done to could otherwise never fire.
    untouched = roots.difference(timeline.interventions, placement.counts)
    return untouched.union(
        (link.effect for link in structure.links), timeline.events, (each.node for each in model.nodes)
    )


def _check_template(timeline: Timeline, nodes: set[str], once: bool) -> None:
    if timeline.counts:
        raise Refusal(("counts",), "Simulation makes events, not counts. Remove these.")
    check_timeline(timeline, nodes, once)
    for node, times in timeline.events.items():
        if times[-1] > timeline.start:
            raise Refusal(
                ("events", node),
                f"Events are what is simulated, so give only opening ones, at {shown(timeline.start)}. To make "
                f"{shown(node)} fire at {shown(times[-1])}, list that under `interventions`.",
            )


def _checked_placement(given: Placement, timeline: Timeline, once: bool) -> Placement:
    checks.instance(given, Placement, 'a Placement, such as Placement({"A": 3})')
    earliest = timeline.start if given.earliest is None else checks.time(given.earliest, ("earliest",))
    latest = timeline.end if given.latest is None else checks.time(given.latest, ("latest",))
    if not timeline.start <= earliest <= latest <= timeline.end:
        detail = (
            f"Give an `earliest` and a `latest` in that order, from {shown(timeline.start)} to {shown(timeline.end)}."
        )
        raise Refusal((), detail)
    counts = {}
    for node, count in checks.instance(given.counts, Mapping, "a mapping from nodes to counts", ("counts",)).items():
        if checks.whole(count, 0, MOST_ACTIVATIONS, ("counts", node)):
            counts[checks.name(node, ("counts", node))] = int(count)
        if once and count and (count > 1 or node in timeline.events or node in timeline.interventions):
            raise Refusal(("counts", node), f"`model.once` lets {shown(node)} fire only once. Give it fewer.")
    return Placement(dict(sorted(counts.items())), earliest, latest)


def _unprompted(model: Model, template: Timeline, effects: Iterable[str], placement: Placement) -> float:
    """About how many of one timeline's activations have no cause among the nodes."""
    return (
        template.onset()[1]
        + sum(placement.counts.values())
        + template.length * sum(map(model.background_rate, effects))
    )


def cost(order: Order) -> float:
    """In units of work; it only picks a lane."""
    activations = _unprompted(order.model, order.template, order.effects, order.placement) * _offspring(order)
    blocks = sum(map(len, order.template.blocks.values()))
    return 500.0 + order.count * (WORK_PER_TIMELINE + WORK_PER_ACTIVATION * (min(activations, order.cap) + blocks))


def _offspring(order: Order) -> float:
    """The most activations that one is expected to lead to, itself included, given time enough; at most the cap."""
    place = order.nodes.index
    generation, total = np.zeros((len(order.nodes), len(order.nodes))), np.ones(len(order.nodes))
    for link in order.structure.links:
        if link.relation is Relation.GENERATIVE:
            generation[place(link.cause), place(link.effect)] = support(order.model.mechanism(link).strength)[1]
    # Each round doubles the number of generations that have been summed.
    for _ in range(order.cap.bit_length()):
        total = np.minimum(total + generation @ total, order.cap)
        generation = np.minimum(generation @ generation, order.cap)
    return float(min(total.max(), len(order.nodes)) if order.model.once else total.max())
