"""A request for stimuli, and the reply. Nothing here loads the kernels."""

from dataclasses import dataclass
from typing import NamedTuple

from induction.answer import Caveat
from induction.hypotheses import Structure
from induction.model import Model
from induction.simulation.volume import background_events
from induction.timeline import Timeline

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
    activations = unprompted(order.model, order.template, len(order.effects), order.placement)
    return 500.0 + order.count * (WORK_PER_TIMELINE + WORK_PER_ACTIVATION * activations * len(order.nodes))
