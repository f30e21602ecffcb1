"""Which cause-event pairs matter, and about how much: Sinkhorn scaling, started from the best assignment's prices."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import subroutine
from causaltime.model.arrays import Floats, Ints, Records
from causaltime.schemes.event.assignment import Assignment, out_of_reach
from causaltime.schemes.event.causes import log_effect

_SETTLED, _MOST_ROUNDS = 0.04, 25
"""The shares only guide the sweep, so each cause's may miss a sum of one by this much."""


class Pairs(NamedTuple):
    """Event e's candidate causes are `starts[e]:starts[e + 1]`."""

    starts: Ints
    cause: Ints
    log_effect: Floats
    share: Floats
    """The rough chance that this cause explains this event."""
    log_event_scale: Floats
    """[event]: what turns a pair's odds into its share, relative to its cause's idle share."""
    log_idle_share: Floats
    """[cause]: the rough chance that it explains no event."""
    log_caused: Floats
    """[event]: the rough total weight of its causes, on the scale of the background's."""


@subroutine
def find_pairs(
    causes: Records, delays: Records, events: Floats, best: Assignment, margin: float, capacity: int
) -> tuple[Pairs, int]:
    """The pairs within `margin` nats of their event's profit, and how many; more than `capacity` if they do not fit."""
    pairs = Pairs(
        np.zeros(len(events) + 1, np.int64),
        np.empty(capacity, np.int64),
        np.empty(capacity),
        np.empty(capacity),
        np.empty(len(events)),
        np.empty(len(causes)),
        np.full(len(events), -math.inf),
    )
    count = 0
    for event in range(len(events)):
        least = best.profit[event] - margin
        for index in range(best.earlier[event] - 1, -1, -1):
            cause = causes[index]
            effect = log_effect(cause, events[event])
            worth = effect - cause.log_idle - best.price[index]
            pairs.log_caused[event] = max(pairs.log_caused[event], worth)
            if worth > least:
                if count == capacity:
                    return pairs, capacity + 1
                pairs.cause[count], pairs.log_effect[count] = index, effect
                pairs.share[count] = math.exp(min(worth - best.profit[event], 0.0))
                count += 1
            elif out_of_reach(delays, events[event] - cause.time, least - best.ceiling[index]):
                break
        pairs.starts[event + 1] = count
    return pairs, count


@subroutine
def scale_shares(pairs: Pairs, best: Assignment, log_background: Floats) -> int:
    """Scale the shares until each event's and each cause's sum to about one; return the rounds taken."""
    events, causes = len(best.profit), len(best.price)
    background, event_scale = np.empty(events), np.empty(events)
    idle, cause_scale, demand = np.empty(causes), np.full(causes, 1.0), np.empty(causes)
    for event in range(events):
        background[event] = math.exp(log_background[event] - best.profit[event])
    for cause in range(causes):
        idle[cause] = demand[cause] = math.exp(-best.price[cause])
    rounds, change = 0, math.inf
    while rounds < _MOST_ROUNDS and change > _SETTLED:
        for event in range(events):
            total = background[event]
            for pair in range(pairs.starts[event], pairs.starts[event + 1]):
                total += pairs.share[pair] * cause_scale[pairs.cause[pair]]
            event_scale[event] = 1.0 / total
            for pair in range(pairs.starts[event], pairs.starts[event + 1]):
                demand[pairs.cause[pair]] += pairs.share[pair] * event_scale[event]
        rounds, change = rounds + 1, 0.0
        for cause in range(causes):
            change = max(change, abs(cause_scale[cause] * demand[cause] - 1.0))
            cause_scale[cause], demand[cause] = 1.0 / demand[cause], idle[cause]
    for event in range(events):
        caused = 0.0
        for pair in range(pairs.starts[event], pairs.starts[event + 1]):
            caused += pairs.share[pair] * cause_scale[pairs.cause[pair]]
            pairs.share[pair] *= cause_scale[pairs.cause[pair]] * event_scale[event]
        pairs.log_event_scale[event] = math.log(event_scale[event]) - best.profit[event]
        if caused > 1e-280:
            pairs.log_caused[event] = math.log(caused) + best.profit[event]
    for cause in range(causes):
        pairs.log_idle_share[cause] = math.log(cause_scale[cause]) - best.price[cause]
    return rounds
