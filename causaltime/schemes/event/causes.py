"""A family's view of one timeline: the activations of its parents, each with the law of its link."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import GENERATIVE
from causaltime.kernels.gamma import log_add, log_density, log_scale, log_survival
from causaltime.model.arrays import Floats, Ints, Relations
from causaltime.schemes.evidence import Evidence
from causaltime.schemes.likelihood import DELAY_MEAN, DELAY_SHAPE, STRENGTH, WINDOW_MEAN, WINDOW_SHAPE, WINDOW_STRENGTH

Records = NDArray[Any]

CAUSE = np.dtype(
    [(name, np.float64) for name in ("shape", "rate", "scale", "strength", "log_strength", "time", "log_idle")]
    + [("node", np.int64)]
)
"""An activation of a parent: the gamma law of its delay or window, and the chance that it comes into play.
`log_idle` is log u, the chance that it left no visible effect."""

LAW = CAUSE
"""A law alone fills the first five fields. Sharing the type lets each kernel be compiled once for both."""


class Episode(NamedTuple):
    """What one node saw of one timeline, or of a stretch of it, over (since, watched]."""

    events: Floats
    blocks: Floats
    since: float
    watched: float
    opened: bool
    closed: bool
    """Whether a regular background is known to tick at `since`, and at `watched`."""


class Activations(NamedTuple):
    """All nodes' activations in time order: timeline i has `starts[i]:starts[i + 1]`."""

    time: Floats
    node: Ints
    starts: Ints


def in_time_order(evidence: Evidence) -> Activations:
    timelines = len(evidence.lengths)
    starts = evidence.activation_starts
    node, timeline = np.divmod(np.arange(len(starts) - 1).repeat(starts[1:] - starts[:-1]), timelines)
    order = np.lexsort((evidence.activations, timeline))
    return Activations(evidence.activations[order], node[order], timeline[order].searchsorted(np.arange(timelines + 1)))


@loop
def set_law(law: Any, mean: float, shape: float, strength: float) -> None:
    law.shape, law.rate, law.strength = shape, shape / mean, strength
    law.scale, law.log_strength = log_scale(shape, shape / mean), math.log(strength)


@loop
def set_laws(links: Floats, delays: Records, windows: Records) -> None:
    """Fill in the laws from [cause or 1, 6] parameter values."""
    for node in range(len(links)):
        set_law(delays[node], links[node, DELAY_MEAN], links[node, DELAY_SHAPE], links[node, STRENGTH])
        set_law(windows[node], links[node, WINDOW_MEAN], links[node, WINDOW_SHAPE], links[node, WINDOW_STRENGTH])


@loop
def log_effect(cause: Any, time: float) -> float:
    """log w f: the density that this cause brings about an event at that time."""
    return float(cause.log_strength + log_density(time - cause.time, cause.shape, cause.rate, cause.scale))


@loop
def log_unseen(law: Any, age: float) -> float:
    """log(1 - w + w S(age)): the link failed, or its effect is still on the way."""
    failure = math.log1p(-law.strength)
    # Past twice the mean the tail is under 2 f / rate, which is usually lost in the rounding of 1 - w.
    far = law.rate * age > 2.0 * law.shape
    if far and log_density(age, law.shape, law.rate, law.scale) - math.log(law.rate) < failure - 38.0:
        return failure
    return log_add(failure, law.log_strength + log_survival(age, law.shape, law.rate, law.scale))


@loop
def gather(
    activations: Activations,
    span: tuple[int, int, float, float],
    relations: Relations,
    relation: int,
    laws: Records,
    known_idle: Floats,
    found: Records,
) -> int:
    """Fill `found` with the activations of the parents in one relation; return how many.

    `span` is the range of activations to look at, the time to stop at, and the time when the node's watch ends.
    `known_idle` remembers each activation's idle chance (NaN if not yet known) for the node's other families.
    """
    count, (low, high, until, watched) = 0, span
    for index in range(low, high):
        time, node = activations.time[index], activations.node[index]
        if time >= until:
            break
        if relations[node] != relation:
            continue
        law, cause = laws[min(node, len(laws) - 1)], found[count]
        if law.strength == 0.0:
            continue
        cause.shape, cause.rate, cause.scale = law.shape, law.rate, law.scale
        cause.strength, cause.log_strength, cause.time, cause.node = law.strength, law.log_strength, time, node
        if relation == GENERATIVE:
            if math.isnan(known_idle[index]):
                known_idle[index] = log_unseen(law, watched - time)
            cause.log_idle = known_idle[index]
        count += 1
    return count


@loop
def first_orphan(causes: Records, events: Floats) -> int:
    """The first event that has no earlier cause left to it, or -1. With no background, that rules a family out."""
    for event in range(len(events)):
        if event >= len(causes) or causes[event].time >= events[event]:
            return event
    return -1
