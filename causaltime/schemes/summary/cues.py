"""The cues that followed each observed intervention, as log factors for each type of link."""

import math

import numpy as np

from causaltime.kernels.compiling import kernel, loop
from causaltime.kernels.constants import ZERO
from causaltime.kernels.search import seek
from causaltime.model.arrays import Flags, Floats, Ints
from causaltime.schemes.evidence import Evidence
from causaltime.schemes.summary.tables import REACH, UNSEEN, Table

_COUNT, _DELAY = range(2)
_TIE = 1e-9


@kernel
def read_cues(
    evidence: Evidence,
    causes: Flags,
    places: Ints,
    table: Table,
    window: float,
    once: bool,
    origins: Floats,
    times: Floats,
    factors: Floats,
) -> int:
    """Add the factors of each (effect, timeline) in `places`. Returns how many windows were read.

    `factors` is [2, time, effect, cause, cue, type, replicate]: first windows that closed by that time and not
    before, and then windows still open at it.
    """
    windows, totals = 0, np.empty(factors.shape[-1])
    for place in range(len(places)):
        effect, timeline = places[place, 0], places[place, 1]
        row, end = effect * len(origins) + timeline, evidence.lengths[timeline]
        events, tie = (
            evidence.events[evidence.event_starts[row] : evidence.event_starts[row + 1]],
            evidence.lead / 2.0 if evidence.step else _TIE * end,
        )
        if once and not len(events):
            end = evidence.watched[row]
        for cause in range(len(causes)):
            own = cause * len(origins) + timeline
            for index in range(evidence.activation_starts[own], evidence.activation_starts[own + 1] * causes[cause]):
                time = evidence.activations[index]
                if time > end:
                    break
                close = time + window if window else _next_intervention(evidence, causes, timeline, time + tie)
                slot = seek(times, ZERO, len(times), ZERO, origins[timeline] + time - tie)
                for slot in range(slot, len(times)):  # noqa: B020
                    now = min(times[slot] - origins[timeline], end)
                    cut_short = close > now + tie
                    still_open = cut_short and now < end
                    into = factors[int(still_open), slot, effect, cause]
                    _read_window(table, events, time, now if cut_short else close, cut_short, tie, totals, into)
                    windows += 1
                    if not still_open:
                        break
    return windows


@loop
def _next_intervention(evidence: Evidence, causes: Flags, timeline: int, time: float) -> float:
    soonest = math.inf
    for cause in range(len(causes)):
        row = cause * len(evidence.lengths) + timeline
        first, last = evidence.activation_starts[row], evidence.activation_starts[row + 1]
        index = seek(evidence.activations, first, last, first, time)
        if causes[cause] and index < last:
            soonest = min(soonest, evidence.activations[index])
    return soonest


@loop
def _read_window(
    table: Table,
    events: Floats,
    time: float,
    close: float,
    cut_short: bool,
    tie: float,
    totals: Floats,
    factors: Floats,
) -> None:
    first = seek(events, ZERO, len(events), ZERO, time + tie)
    count = seek(events, first, len(events), first, close - tie) - first
    lag = (events[first] if count else close) - time
    for kind in range(3):
        unit, seen = _kernel_sums(table, kind, lag, count > 0, totals), table.beyond[table.starts[kind]]
        for replicate in range(len(totals)):
            factors[_COUNT, kind, replicate] += table.counts[
                kind, int(cut_short), min(count, table.counts.shape[2] - 1), replicate
            ]
            # Floored at half an observation.
            share = max(totals[replicate] + UNSEEN[kind, replicate], 0.5) / max(seen[replicate], 1.0)
            factors[_DELAY, kind, replicate] += math.log(share * unit)


@loop
def _kernel_sums(table: Table, kind: int, lag: float, arrived: bool, totals: Floats) -> float:
    """Write the density at the lag if an event arrived, else its survival, in observations; return their unit."""
    first, last, bandwidth = table.starts[kind], table.starts[kind + 1], table.bandwidths[kind]
    low = seek(table.centres, first, last, first, lag - REACH * bandwidth)
    high = seek(table.centres, low, last, low, lag + REACH * bandwidth)
    for replicate in range(len(totals)):
        totals[replicate] = 0.0 if arrived else table.beyond[high, replicate]
    for index in range(low, high):
        z = (lag - table.centres[index]) / (bandwidth * math.sqrt(2.0))
        weight = math.exp(-z * z) if arrived else 0.5 * math.erfc(z)
        for replicate in range(len(totals)):
            totals[replicate] += table.sizes[index, replicate] * weight
    return 1.0 / (bandwidth * math.sqrt(2.0 * math.pi)) if arrived else 1.0
