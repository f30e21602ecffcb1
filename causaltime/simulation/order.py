"""A request for stimuli, and the reply. Nothing here loads the kernels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from causaltime.model.answer import Caveat
from causaltime.model.hypotheses import Relation, Structure
from causaltime.model.parameters import Model, Prior
from causaltime.model.timeline import Timeline
from causaltime.simulation.volume import background_events

MOST_ACTIVATIONS = 5_000_000
"""Over all of a request's timelines."""
CAP = 10_000
"""The activations after which an episode is stopped as a runaway, unless the caller says otherwise."""
WORK_PER_TIMELINE, WORK_PER_ACTIVATION = 20.0, 0.3


class Placement(NamedTuple):
    """Interventions at uniform times between `earliest` and `latest`, drawn anew for each timeline."""

    counts: dict[str, int]
    earliest: float
    latest: float


@dataclass(frozen=True, eq=False)
class Order:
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


def unprompted(model: Model, template: Timeline, effects: int, placement: Placement) -> float:
    """About how many of one timeline's activations have no cause among the nodes."""
    given = sum(len(times) for series in (template.events, template.interventions) for times in series.values())
    return given + sum(placement.counts.values()) + effects * background_events(model.background, template.length)


def cost(order: Order) -> float:
    activations = unprompted(order.model, order.template, len(order.effects), order.placement) * _offspring(order)
    blocks = sum(map(len, order.template.blocks.values()))
    return 500.0 + order.count * (WORK_PER_TIMELINE + WORK_PER_ACTIVATION * (min(activations, order.cap) + blocks))


def _offspring(order: Order) -> float:
    """The most activations that one is expected to lead to, itself included, given time enough; at most the cap."""
    strength, place = order.model.strength, order.nodes.index
    generation, total = np.zeros((len(order.nodes), len(order.nodes))), np.ones(len(order.nodes))
    for cause, effect, relation in order.structure.links:
        if relation is Relation.GENERATIVE:
            generation[place(cause), place(effect)] = 1.0 if isinstance(strength, Prior) else strength
    # Each round doubles the number of generations that have been summed.
    for _ in range(order.cap.bit_length()):
        total = np.minimum(total + generation @ total, order.cap)
        generation = np.minimum(generation @ generation, order.cap)
    return float(min(total.max(), len(order.nodes)) if order.model.once else total.max())
