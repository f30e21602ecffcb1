"""Kernels for belief propagation between the events and the causes of one episode.

Each event's pairs are a run of causes. With G a pair's weight, b the background's rate and u a cause's idle chance,
the messages mu = 1 / (b + the event's other G nu) and nu = 1 / (u + the cause's other G mu) are iterated.
"""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import kernel, loop
from causaltime.kernels.laws import outline
from causaltime.model.arrays import Floats, Ints, Records
from causaltime.schemes.event.causes import log_effect

_TINY = 1e-150
"""Keeps a message finite where an event has one explanation, or a cause one fate."""
_SETTLED = 1e-5
"""The change in any cause's total in a round. The sum is stationary in the messages, so it is off by far less."""


class Band(NamedTuple):
    """Event e is paired with the causes from `first[e]` on, at `starts[e]:starts[e + 1]`."""

    first: Ints
    starts: Ints
    weights: Floats
    """G"""


@kernel
def reach_of(causes: Records, depth: float) -> float:
    """The lag beyond which every cause's density is `depth` nats below its top."""
    reach = 0.0
    for index in range(len(causes)):
        reach = max(reach, outline(causes[index], depth).high * (1.0 + 1e-8) + 2.0 * causes[index].step)
    return reach


@kernel
def weigh_pairs(causes: Records, events: Floats, band: Band) -> None:
    for event in range(len(events)):
        for pair in range(band.starts[event], band.starts[event + 1]):
            cause = causes[band.first[event] + pair - band.starts[event]]
            band.weights[pair] = math.exp(log_effect(cause, events[event]))


@loop
def _visit(weights: Floats, rate: float, idle: Floats, behind: Floats, ahead: Floats, odds: Floats) -> float:
    """Update one event's messages, and write its pairs' `odds`. Returns its total.

    A cause's other G mu are those `behind` in this round and those `ahead` in the last, which went the other way. So
    nothing is subtracted from its total, however much one event outweighs the rest.
    """
    total = rate
    for pair in range(len(weights)):
        odds[pair] = weights[pair] / (idle[pair] + behind[pair] + ahead[pair] + _TINY)
        ahead[pair] = behind[pair]
    leader, others = -1, rate + _TINY
    for pair in range(len(weights)):
        total += odds[pair]
    for pair in range(len(weights)):
        leader = pair if 2.0 * odds[pair] > total else leader
    for pair in range(len(weights) if leader >= 0 else 0):
        others += odds[pair] if pair != leader else 0.0
    for pair in range(len(weights)):
        message = 1.0 / (others if pair == leader else total - odds[pair] + _TINY)
        behind[pair] += weights[pair] * message
        odds[pair] *= message
    return total


@loop
def _go_round(band: Band, rate: float, idle: Floats, behind: Floats, ahead: Floats, odds: Floats, back: bool) -> float:
    """Visit each event. Returns the sum of the logs of their totals."""
    log_totals, events = 0.0, len(band.first)
    for turn in range(events):
        event = events - 1 - turn if back else turn
        low, high, first = band.starts[event], band.starts[event + 1], band.first[event]
        total = _visit(band.weights[low:high], rate, idle[first:], behind[first:], ahead[low:high], odds[low:high])
        log_totals += math.log(total)
    return log_totals


@kernel
def pass_messages(band: Band, rate: float, idle: Floats, most_rounds: int, odds: Floats) -> tuple[float, int]:
    """Write each pair's odds of being matched, G mu nu.

    Returns the sum of the logs of the events' and the causes' totals, NaN if they did not settle; and the rounds taken.
    """
    ahead, behind, totals = np.ones(len(odds)), np.zeros(len(idle)), np.ones(len(idle))
    for rounds in range(1, most_rounds + 1):
        log_totals, change = _go_round(band, rate, idle, behind, ahead, odds, rounds % 2 == 0), 0.0
        for cause in range(len(idle)):
            total, behind[cause] = idle[cause] + behind[cause] + _TINY, 0.0
            change, totals[cause] = max(change, abs(total / totals[cause] - 1.0)), total
        if change < _SETTLED or not abs(log_totals) < math.inf:
            for total in totals:
                log_totals += math.log(total)
            return log_totals if change < _SETTLED else math.nan, rounds
    return math.nan, most_rounds


@kernel
def log_bound(band: Band, rate: float, idle: Floats, least_price: float, rounds: int) -> float:
    """An upper bound on the log of the sum over assignments.

    At any prices y >= u, the sum is at most the product of the y and of each event's b + sum(G / y), which lets a cause
    act twice but makes it pay each time. Sinkhorn's scaling lowers the prices of causes that few events want.
    """
    prices, demand, best = np.ones(len(idle)), np.zeros(len(idle)), math.inf
    for _ in range(rounds):
        bound = 0.0
        for event in range(len(band.first)):
            low, offset, total = band.starts[event], band.first[event] - band.starts[event], rate
            for pair in range(low, band.starts[event + 1]):
                total += band.weights[pair] / prices[pair + offset]
            for pair in range(low, band.starts[event + 1]):
                demand[pair + offset] += band.weights[pair] / total
            bound += math.log(total)
        for cause in range(len(idle)):
            bound += math.log(prices[cause])
            prices[cause], demand[cause] = max(demand[cause], idle[cause], least_price), 0.0
        best = min(best, bound)
    return best
