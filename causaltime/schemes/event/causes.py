"""A family's view of one timeline: the activations of its parents, each with the law of its link."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import GENERATIVE, ZERO
from causaltime.kernels.law_record import Law
from causaltime.kernels.laws import (
    log_density,
    log_recorded,
    log_survival,
    set_law,
)
from causaltime.kernels.laws.gamma import prepare
from causaltime.kernels.logs import log_add
from causaltime.kernels.search import seek
from causaltime.model.arrays import Floats, Ints, Records, Relations
from causaltime.schemes.evidence import Evidence
from causaltime.schemes.likelihood import DELAY, WINDOW

NEVER_IDLE = -1e7
"""Stands in for the log of a zero chance of leaving no effect, so that odds stay finite. A sum that has had to take
it is zero: see `possible`."""
_LOST_IN_ROUNDING = 38.0
"""In nats."""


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
def set_laws(links: Floats, effect: int, evidence: Evidence, delays: Records, windows: Records) -> None:
    """Fill in the laws of the links into one effect, from [cause or 1, 8] numbers."""
    for node in range(len(delays)):
        numbers = links[min(node, len(links) - 1)]
        set_law(delays[node], numbers[DELAY:], evidence.step)
        set_law(windows[node], numbers[WINDOW:], 0.0)
        delays[node].itself = evidence.itself if node == effect and len(delays) > 1 else 0.0


@loop
def set_gaps(law: Law, mean: float, shape: float) -> None:
    """Make this the gamma law of a background's gaps. With an infinite mean there is no background."""
    law.kind, law.step, law.itself = 0, 0.0, 0.0
    prepare(law, mean, shape)


@loop
def log_effect(cause: Law, time: float) -> float:
    """log w f: the density that this cause brings about an event at that time."""
    return float(cause.log_strength + log_recorded(cause, time - cause.time))


@loop
def log_unseen(law: Law, age: float) -> float:
    """log(1 - w + w S(age)): the link failed, or its effect is still on the way."""
    failure = math.log1p(-law.strength)
    # Past twice the mean, no law's tail is far above the lag times the density. That is usually lost beside 1 - w.
    if age > 2.0 * law.mean + law.sd and log_density(law, age) + math.log(age) < failure - _LOST_IN_ROUNDING:
        return failure
    return max(log_add(failure, law.log_strength + log_survival(law, age)), NEVER_IDLE)


@loop
def possible(log_sum: float, causes: Records) -> float:
    """The log of a sum over assignments, or -inf if each of them leaves idle a cause that must have acted."""
    for index in range(len(causes) if log_sum < NEVER_IDLE / 2.0 else 0):
        if causes[index].log_idle < NEVER_IDLE / 2.0:
            return -math.inf
    return log_sum


@loop
def gather(
    activations: Activations,
    span: tuple[float, float, float, float],
    relations: Relations,
    relation: int,
    laws: Records,
    known_idle: Floats,
    found: Records,
    places: Ints,
) -> int:
    """Fill `found` with the activations of the parents in one relation, and `places` with their indices; count them.

    `span` is the times to start and stop at, when the node's watch ends, and what to add to each activation's time.
    `known_idle` remembers each activation's idle chance (NaN if not yet known) for the node's other families.
    """
    count, (since, until, watched, shift), times = 0, span, activations.time
    for index in range(seek(times, ZERO, len(times), ZERO, since - shift), len(times)):
        time, node = times[index] + shift, activations.node[index]
        if time >= until:
            break
        if relations[node] != relation or laws[min(node, len(laws) - 1)].strength == 0.0:
            continue
        found[count], places[count] = laws[min(node, len(laws) - 1)], index
        cause, count = found[count], count + 1
        cause.time, cause.node = time, node
        if relation == GENERATIVE:
            if math.isnan(known_idle[index]):
                known_idle[index] = log_unseen(cause, watched - time)
            cause.log_idle = known_idle[index]
    return count


@loop
def first_orphan(causes: Records, events: Floats) -> int:
    """The first event that has no earlier cause left to it, or -1. With no background, that rules a family out."""
    for event in range(len(events)):
        if event >= len(causes) or causes[event].time >= events[event]:
            return event
    return -1
