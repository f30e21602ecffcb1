"""The cues that followed each observed intervention, as log factors for each type of link."""

import math

from causaltime.kernels.compiling import kernel, loop
from causaltime.kernels.constants import ZERO
from causaltime.kernels.search import seek
from causaltime.model.arrays import Flags, Floats, Ints
from causaltime.schemes.evidence import Evidence
from causaltime.schemes.summary.tables import REACH, Table

CUES = ("count", "delay")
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

    `factors` is [2, time, effect, cause, cue, type]: first windows that closed by that time and not before, and then
    windows still open at it.
    """
    windows = 0
    for place in range(len(places)):
        effect, timeline = places[place, 0], places[place, 1]
        row, end = effect * len(origins) + timeline, evidence.lengths[timeline]
        events, tie = evidence.events[evidence.event_starts[row] : evidence.event_starts[row + 1]], _TIE * end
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
                    _read_window(table, events, time, now if cut_short else close, cut_short, tie, into)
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
    table: Table, events: Floats, time: float, close: float, cut_short: bool, tie: float, factors: Floats
) -> None:
    first = seek(events, ZERO, len(events), ZERO, time + tie)
    count = seek(events, first, len(events), first, close - tie) - first
    for kind in range(3):
        factors[_COUNT, kind] += table.counts[kind, int(cut_short), min(count, table.counts.shape[2] - 1)]
        factors[_DELAY, kind] += _log_delay(table, kind, (events[first] if count else close) - time, count > 0)


@loop
def _log_delay(table: Table, kind: int, lag: float, arrived: bool) -> float:
    """The kernel density at the lag if an event arrived, else its survival; floored at half an observation."""
    first, last, bandwidth = table.starts[kind], table.starts[kind + 1], table.bandwidths[kind]
    index, total = seek(table.centres, first, last, first, lag - REACH * bandwidth), 0.0
    while table.centres[index] < lag + REACH * bandwidth:
        z = (lag - table.centres[index]) / (bandwidth * math.sqrt(2.0))
        total += table.sizes[index] * (math.exp(-z * z) if arrived else 0.5 * math.erfc(z))
        index += 1
    share = max(total if arrived else total + table.beyond[index], 0.5) / max(table.beyond[first], 1.0)
    return math.log(share / (bandwidth * math.sqrt(2.0 * math.pi)) if arrived else share)
