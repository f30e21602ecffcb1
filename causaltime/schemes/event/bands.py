"""The sum over assignments when few events lie within one delay of each other, however many causes there are.

The causes are taken in time order, with a dense table over the subsets of the events in reach. There are two ways to
know the reach. A pair's share of the sum is at most its odds against a Poisson background and an idle cause, since
undoing it leaves another assignment: that needs no guide, and an activation's odds serve all the families of an effect.
Where those odds are too high to be of use, the guide's shares tell.
"""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import loop, subroutine
from causaltime.kernels.constants import GENERATIVE, ZERO
from causaltime.kernels.law_record import Law
from causaltime.kernels.laws import log_recorded
from causaltime.kernels.search import seek
from causaltime.kernels.vectors import LANES, filled, first_of, store
from causaltime.model.arrays import Floats, Ints, Records, Relations
from causaltime.schemes.event.causes import NEVER_IDLE, Activations, Episode, log_unseen, possible
from causaltime.schemes.event.shares import Pairs
from causaltime.schemes.event.subsets import FLOPS_PER_WORK, add_row, subset_flops

UNKNOWN = -1
_WIDEST = 2 * LANES
_LOG_NEGLIGIBLE, _LOG_HIGHEST = math.log(1e-12), math.log(1e15)
"""Of a pair's odds. A table of higher ones could leave a double's range."""
_FLOPS_PER_CAUSE, _FLOPS_PER_PAIR = 5000.0, 200.0
"""About what the sweep spends on a cause, and what it takes to weigh a pair."""


class Bands(NamedTuple):
    """For each activation, under the laws in hand, the run of events that it could explain."""

    first: Ints
    width: Ints
    """UNKNOWN until it is needed."""
    log_unit: Floats
    idle: Floats
    weights: Floats
    """[activation, event]. Like the weight of staying `idle`, they are in the activation's own unit."""
    chosen: Ints
    """One family's activations."""


@subroutine
def new_bands(activations: int) -> Bands:
    counts, numbers = np.empty((3, activations), np.int64), np.empty((2, activations))
    return Bands(counts[0], counts[1], numbers[0], numbers[1], np.empty((activations, _WIDEST)), counts[2])


@loop
def _clear(bands: Bands, index: int, first: int, log_unit: float, idle: float) -> None:
    bands.first[index], bands.width[index], bands.log_unit[index], bands.idle[index] = first, 0, log_unit, idle
    for column in range(0, _WIDEST, LANES):
        store(bands.weights, index * _WIDEST + column, filled(0.0))


@loop
def _retire(table: Floats, width: int, unexplained: float) -> float:
    """Close the oldest event's column. Returns the log of the factor taken out of the table to keep it in range."""
    half, total = 1 << (width - 1), 0.0
    for used in range(np.uint64(half)):
        table[used] = unexplained * table[used + used] + table[used + used + np.uint64(1)]
        total += table[used]
    for used in range(half, LANES):
        table[used] = 0.0
    if 1e-30 < total < 1e30:
        return 0.0
    for used in range(half):
        table[used] /= total
    return math.log(total)


@loop
def _flops(bands: Bands, causes: int, widest: int) -> float:
    """With no band wider than this."""
    flops, newest = 0.0, 0
    for index in bands.chosen[:causes]:
        newest = max(newest, bands.first[index] + min(bands.width[index], widest))
        flops += (newest - bands.first[index]) << (newest - bands.first[index])
    return flops


@loop
def _follow(bands: Bands, causes: int, widest: int, unexplained: Floats, table: Floats) -> float:
    """The log of the sum, given each event's weight when no cause explains it. NaN if it is out of range."""
    log_sum, oldest, width = 0.0, 0, ZERO
    store(table, ZERO, first_of(filled(1.0), ZERO + 1))
    for turn in range(causes + 1):
        index = bands.chosen[turn] if turn < causes else -1
        while oldest < (bands.first[index] if turn < causes else len(unexplained)):
            log_sum += _retire(table, max(width, 1), unexplained[oldest])
            oldest, width = oldest + 1, max(width - 1, 0)
        if turn < causes:
            count, log_sum = min(bands.width[index], widest), log_sum + bands.log_unit[index]
            for place in range(max(1 << width, LANES), 1 << count, LANES):
                store(table, place, filled(0.0))
            width = max(width, count)
            add_row(table, bands.weights, index, bands.idle[index], width)
    log_sum += math.log(table[0])
    return log_sum if abs(log_sum) < math.inf else math.nan


@loop
def _find_band(bands: Bands, index: int, law: Law, time: float, episode: Episode, log_rate: float) -> None:
    events, log_idle = episode.events, log_unseen(law, episode.watched - time)
    first = seek(events, ZERO, len(events), ZERO - 1, time)
    _clear(bands, index, first, log_idle, 1.0)
    for column in range(len(events) - first):
        lag = events[first + column] - time
        log_odds = law.log_strength + log_recorded(law, lag) - log_idle - log_rate
        if lag > law.mode + law.step and not log_odds > _LOG_NEGLIGIBLE:
            return
        if column == _WIDEST or log_odds > _LOG_HIGHEST:
            bands.width[index] = _WIDEST + 1
            return
        bands.weights[index, column], bands.width[index] = math.exp(log_odds), column + 1


@loop
def sum_by_odds(
    activations: Activations,
    timeline: int,
    episode: Episode,
    relations: Relations,
    delays: Records,
    rates: tuple[float, float],
    most_flops: float,
    bands: Bands,
    unexplained: Floats,
    table: Floats,
) -> tuple[float, float]:
    """The log of the sum, and the work done. The sum is NaN if another way is needed, or would be quicker.

    `rates` are the background's, and the least of any family that shares the bands. `unexplained` is room.
    """
    (rate, least), chosen, causes, events = rates, bands.chosen, ZERO, len(episode.events)
    for index in range(activations.starts[timeline], activations.starts[timeline + 1]):
        chosen[causes] = index
        causes += (relations[activations.node[index]] == GENERATIVE) & (activations.time[index] < episode.watched)
    work, log_least = 0.012 * (causes + events), math.log(least)
    for index in chosen[:causes]:
        if bands.width[index] == UNKNOWN:
            law = delays[min(activations.node[index], len(delays) - 1)]
            _find_band(bands, index, law, activations.time[index], episode, log_least)
            work += 0.06 + 0.012 * bands.width[index]
        if bands.width[index] > _WIDEST or not bands.log_unit[index] > NEVER_IDLE / 2.0:
            return math.nan, work
    # The rival is the sum over all subsets of the smaller side, if that can be afforded.
    flops, rival = _flops(bands, causes, ZERO + _WIDEST), subset_flops(causes, events)
    if flops > (
        rival + _FLOPS_PER_PAIR * causes * events if rival < most_flops else most_flops + _FLOPS_PER_CAUSE * causes
    ):
        return math.nan, work
    for event in range(events):
        unexplained[event] = rate / least
    log_sum = _follow(bands, causes, ZERO + _WIDEST, unexplained[:events], table) + events * log_least
    return log_sum, work + flops / FLOPS_PER_WORK


@subroutine
def sum_by_shares(
    causes: Records,
    events: Floats,
    pairs: Pairs,
    least_share: float,
    rate: float,
    most_flops: float,
    most_error: float,
    table: Floats,
) -> tuple[float, float, float]:
    """The log of the sum, its error, and the work done. The sum is NaN if it cannot be had within `most_error`.

    Bands too wide to afford are narrowed, and the error is the sum of the shares left out. That overstates it,
    since the guide gives a far pair more than its due.
    """
    bands, unexplained, dropped = new_bands(len(causes)), np.empty(len(events)), np.zeros(_WIDEST + 1)
    log_sum, first, work = 0.0, 0, 0.5 + 0.015 * pairs.starts[-1]
    for cause in range(len(causes)):
        while first < len(events) and events[first] <= causes[cause].time:
            first += 1
        log_share, bands.chosen[cause] = pairs.log_idle_share[cause], cause
        _clear(bands, cause, ZERO + first, causes[cause].log_idle - log_share, math.exp(log_share))
    for event in range(len(events)):
        log_scale = pairs.log_event_scale[event]
        unexplained[event], log_sum = math.exp(math.log(rate) + log_scale), log_sum - log_scale
        for pair in range(pairs.starts[event], pairs.starts[event + 1]):
            cause = pairs.cause[pair]
            column, share = (
                event - bands.first[cause],
                math.exp(pairs.log_effect[pair] + log_scale - bands.log_unit[cause]),
            )
            if share >= least_share:
                dropped[min(column, _WIDEST)], bands.width[cause] = dropped[min(column, _WIDEST)] + share, column + 1
                bands.weights[cause, min(column, _WIDEST - 1)] += share if column < _WIDEST else 0.0
    widest, left_out = ZERO + _WIDEST, dropped[_WIDEST]
    while left_out <= most_error:
        flops = _flops(bands, len(causes), widest)
        if flops <= most_flops + _FLOPS_PER_CAUSE * len(causes):
            log_sum += _follow(bands, len(causes), widest, unexplained, table)
            return possible(log_sum + left_out / 2.0, causes), left_out, work + flops / FLOPS_PER_WORK
        widest, left_out = widest - 1, left_out + dropped[widest - 1]
    return math.nan, 0.0, work
