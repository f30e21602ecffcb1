"""The sum over assignments when many causes are live at once.

That is where the sweep is slowest, and where belief propagation is nearly exact. What it misses is a series over the
loops of the graph of pairs (Chertkov and Chernyak 2006). The cycles that never turn back sum to a determinant, Ihara's
zeta function. What is left is smaller than that by about the chance that two draws give an event the same cause.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from causaltime.kernels.law_record import LAW
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats, Records
from causaltime.schemes.event.effort import MOST_CELLS
from causaltime.schemes.event.messages import Band, log_bound, pass_messages, reach_of, weigh_pairs

_DEPTH, _BOUND_DEPTH, _LOG_LEAST_PRICE = 25.0, 50.0, -25.0
"""Pairs this many nats below the top of their law are left out. A bound goes deeper, so that no price revives them."""
_BOUND_ROUNDS = 60
_MOST_PAIRS = 2 * MOST_CELLS
_LEAST_CHUNK = 128
_NO_DENORMALS = 1e-15
"""Added to every entry. Products of far ones would otherwise fade into numbers that are ten times as slow."""
_WORK_PER_CALL, _WORK_PER_PAIR, _WORK_PER_MESSAGE, _WORK_PER_FLOP = 500.0, 0.06, 0.003, 3e-5

_REMAINDER, _REMAINDER_SD = 0.35, 0.2
"""The cycles overshoot by this share of their size times that chance, give or take this share. Both are measured
against exact sums, by `benchmarks/errors.py`."""
_LEAST_PIVOT, _DOUBTFUL_PIVOT, _PIVOT_ERROR = 1 / (2 * math.pi), 0.55, 0.06
"""A pivot is about the variance of how many of a group of causes go unused. The determinant takes that count to be
normal, and so would give a certain count a chance above 1. A variance under about 1 is still a little off."""


class Sum(NamedTuple):
    log_sum: float
    error: float
    """Infinite if `log_sum` is only an upper bound."""
    chances: sparse.csr_array | None = None
    """[event, cause]"""


@np.errstate(all="ignore")
def estimate(causes: Records, events: Floats, rate: float, rounds: int, meter: Meter) -> Sum:
    """The sum, or an upper bound if the messages do not settle in so many rounds."""
    if (band := _band(causes, events, _DEPTH, meter)) is None:
        return Sum(math.inf, math.inf)
    odds = np.empty(len(band.weights))
    log_totals, rounds = pass_messages(band, rate, np.exp(causes["log_idle"]), rounds, odds)
    meter.spend(_WORK_PER_MESSAGE * rounds * len(odds))
    if math.isnan(log_totals):
        return bound(causes, events, rate, meter)
    columns = np.arange(len(odds)) + (band.first - band.starts[:-1]).repeat(np.diff(band.starts))
    chances = sparse.csr_array((odds / (1 + odds), columns, band.starts), (len(events), len(causes)))
    cycles, remainder, error = _cycles(band, odds, chances, meter)
    # The oldest pair of each event shows what the older ones that were left out could have been worth.
    cut = (band.first > 0) & (np.diff(band.starts) > 0)
    error += (
        float(chances.data[band.starts[:-1][cut]] @ np.diff(band.starts)[cut]) * causes["mean"].min() / _reach(causes)
    )
    log_sum = log_totals - np.log1p(odds).sum() + cycles - _REMAINDER * remainder
    if not math.isfinite(log_sum + error + remainder):
        return bound(causes, events, rate, meter)
    return Sum(log_sum, math.hypot(_REMAINDER_SD * remainder, error) + 1e-4, chances)


def bound(causes: Records, events: Floats, rate: float, meter: Meter) -> Sum:
    if (band := _band(causes, events, _BOUND_DEPTH, meter)) is None:
        return Sum(math.inf, math.inf)
    meter.spend(_WORK_PER_MESSAGE * _BOUND_ROUNDS * len(band.weights))
    left_out = (
        len(causes) * math.exp(-_BOUND_DEPTH - _LOG_LEAST_PRICE) / (causes["sd"] + causes["step"]).min(initial=1e99)
    )
    idle = np.exp(causes["log_idle"])
    return Sum(log_bound(band, rate + left_out, idle, math.exp(_LOG_LEAST_PRICE), _BOUND_ROUNDS), math.inf)


def _reach(causes: Records) -> float:
    return reach_of(causes, _DEPTH)


def _band(causes: Records, events: Floats, depth: float, meter: Meter) -> Band | None:
    """Each event with the causes in reach, and one beyond. None if that is too large."""
    first, last = (causes["time"].searchsorted(times) for times in (events - reach_of(causes, depth), events))
    first = np.maximum(first - 1, 0)
    starts = np.append(0, (last - first).cumsum())
    if starts[-1] > _MOST_PAIRS or meter.remaining < 0:
        return None
    meter.spend(_WORK_PER_CALL + _WORK_PER_PAIR * starts[-1])
    band = Band(first, starts, np.empty(starts[-1]))
    weigh_pairs(causes, events, band)
    return band


def _cycles(band: Band, odds: Floats, chances: sparse.csr_array, meter: Meter) -> tuple[float, float, float]:
    """What the cycles add to the log of the sum; that times the chance of a repeat; and any further error.

    By the Ihara-Bass formula the determinant is that of [[1 + D_events, A], [A', 1 + D_causes]], with A = z / (1 - z^2)
    for each pair's odds z, and D the sums of z A.
    """
    odds = np.minimum(odds, 1e100)
    room = 1 - odds**2
    room[np.abs(room) < 1e-6] = 1e-6  # The formula has no pole there, though its factors do.
    links = odds / room
    # A likely pair's z A is nearly -1, which would cancel the 1 and lose the rest.
    likely, returns = (
        sparse.csr_array((values, chances.indices, chances.indptr), chances.shape)
        for values in (1.0 * (odds > 1), np.minimum(odds, 1.0) ** 2 / room)
    )
    events, causes = (1 - likely.sum(axis=axis) + returns.sum(axis=axis) for axis in (1, 0))
    precision = np.float32 if odds.max(initial=0) < 0.5 else np.float64
    couplings = sparse.csr_array((links.astype(precision), chances.indices, chances.indptr), chances.shape)
    pivots, overlaps = _eliminate(band, couplings, events.astype(precision), causes.astype(precision), meter)
    variances = np.abs(pivots / events)
    loose = np.abs(events) < 2  # An event with one likely cause has a pivot of its own making.
    log_pivots = np.log(np.where(loose, np.maximum(variances, _LEAST_PIVOT), variances)).sum()
    cycles = -0.5 * float(log_pivots + sum(np.log(np.abs(part)).sum() for part in (events, causes, room)))
    repeats = chances.power(2).sum(axis=1) / np.maximum(chances.sum(axis=1), 1e-300)
    doubts = np.minimum(10 * variances[loose & (variances < _DOUBTFUL_PIVOT)], 1.0).sum()
    return cycles, abs(cycles) * float(overlaps @ repeats / max(overlaps.sum(), 1e-300)), _PIVOT_ERROR * doubts


def _eliminate(
    band: Band, couplings: sparse.csr_array, events: Floats, causes: Floats, meter: Meter
) -> tuple[Floats, Floats]:
    """Each event's pivot once the causes are eliminated, and about how much of the cycles passes through it.

    Events go in chunks so long that only neighbouring ones share causes.
    """
    last = band.first + np.diff(band.starts)
    pivots, overlaps, start = np.empty(len(events)), np.zeros(len(events)), 0
    earlier = None
    while start < len(events):
        stop = min(max(start + _LEAST_CHUNK, int(band.first.searchsorted(last[start]))), len(events))
        stop = stop if 4 * (len(events) - stop) > stop - start else len(events)
        low, high = band.first[start], last[stop - 1]
        rows = couplings[start:stop, low:high].toarray()
        scaled = rows / causes[low:high]
        block = scaled @ rows.T
        overlap = np.einsum("ij,ij->i", block, block) - block.diagonal() ** 2
        overlaps[start:stop] = np.clip(overlap / events[start:stop] ** 2, 0.0, 1.0)
        block = np.subtract(_NO_DENORMALS, block, out=block)
        block[np.diag_indices_from(block)] += events[start:stop]
        if earlier is not None:
            factors, before, offset = earlier
            shared = before[:, low - offset :]
            between = shared @ rows[:, : shared.shape[1]].T
            block -= between.T @ linalg.lu_solve(factors, between, check_finite=False)
        factors = linalg.lu_factor(block.T, overwrite_a=True, check_finite=False)
        meter.spend(_WORK_PER_FLOP * len(rows) ** 2 * (4 * (high - low) + 3 * len(rows)))
        pivots[start:stop], earlier, start = factors[0].diagonal(), (factors, scaled, low), stop
    return pivots, overlaps


def warm_up() -> None:
    """Few questions need a bound."""
    bound(np.zeros(0, LAW), np.ones(1), 1.0, Meter())
