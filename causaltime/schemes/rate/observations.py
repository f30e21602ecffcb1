"""The likelihood as a sum of like terms: count * log(mean) - log(count!), less the mean if the term is charged.

In continuous time an event is an uncharged term whose mean is the rate at that moment, and the whole watch is a charged
term with no count. Binned events are laid out in the same way, so empty bins take no room.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causaltime.kernels.compiling import kernel, loop
from causaltime.kernels.constants import ZERO
from causaltime.model.arrays import Floats, Ints, Records
from causaltime.model.question import Question
from causaltime.schemes.evidence import Evidence
from causaltime.schemes.rate.counts import extended

OBSERVATION = np.dtype(
    [
        *((name, "f8") for name in ("low", "high", "width", "slack", "count", "most", "log_factorial", "phase")),
        *((name, "i4") for name in ("timeline", "slot", "bins", "charged")),
    ]
)
"""The mean, capped at `most`, is the rate's integral over (low, high] if `bins` is 0. Otherwise it is `width` times the
rate, summed over that many points: the first is `phase` of the way from low to high, and the rest follow a width apart.
Times within `slack` of each other are the same time. The term is added to the total in `slot`."""

_AVERAGE = -1.0
_PHASES = {"average": _AVERAGE, "start": 0.0, "middle": 0.5, "end": 1.0}
_EDGE = 1e-9


class Observations(NamedTuple):
    """Node n has `records[starts[n]:starts[n + 1]]`.

    With k times, slot i < k holds what is seen by time i and not before, and slot k + i the bin still open at time i.
    """

    records: Records
    starts: Ints


class _Counts(NamedTuple):
    values: Ints
    starts: Ints
    """By row, as in `Evidence`."""
    seen: Ints
    """[row]: how many of its bins were not extrapolated."""
    at_risk: Floats
    """[timeline]"""


def observe(question: Question, evidence: Evidence, times: Floats) -> Observations:
    """What had been seen by each of the sorted times."""
    timelines, nodes, options = question.timelines, question.hypotheses.nodes, question.options
    scored = np.array([node in question.hypotheses.scored_nodes for node in nodes])
    clocks = np.array([(timeline.start, timeline.end) for timeline in timelines], dtype=np.float64)
    counts = _counts(question)
    room = len(evidence.events) + len(counts.values) + 2 * len(times) * len(timelines) * int(scored.sum())
    records, starts = np.empty(room + 1, OBSERVATION), np.zeros(len(nodes) + 1, np.int64)
    bins = float(options.bin_width or 0.0), _PHASES[options.lag]
    _lay_out(evidence, counts, scored, clocks, times, *bins, question.model.once, records, starts)
    return Observations(records, starts)


def _counts(question: Question) -> _Counts:
    timelines, nodes = question.timelines, question.hypotheses.nodes
    sizes, seen = np.zeros((2, len(nodes) * len(timelines) + 1), np.int64)
    at_risk, values = np.full(len(timelines), math.inf), [np.empty(0, np.int64)]
    counted = [(index, timeline) for index, timeline in enumerate(timelines) if timeline.counts]
    for position, node in enumerate(nodes if counted else ()):
        for index, timeline in counted:
            if node in timeline.counts:
                row = position * len(timelines) + index
                values.append(extended(timeline.counts[node], question.options.extrapolate, timeline.at_risk))
                sizes[row + 1], seen[row] = len(values[-1]), len(timeline.counts[node])
                at_risk[index] = math.inf if timeline.at_risk is None else timeline.at_risk
    return _Counts(np.concatenate(values), sizes.cumsum(), seen, at_risk)


@kernel
def _lay_out(
    evidence: Evidence,
    counts: _Counts,
    scored: NDArray[np.bool_],
    clocks: Floats,
    times: Floats,
    bin_width: float,
    phase: float,
    once: bool,
    records: Records,
    starts: Ints,
) -> None:
    used = ZERO
    for node in range(len(scored)):
        for timeline in range(len(clocks) if scored[node] else 0):
            row, first = node * len(clocks) + timeline, used
            start, end, watched = clocks[timeline, 0], clocks[timeline, 1], evidence.watched[row]
            width = (end - start) / counts.seen[row] if counts.seen[row] else bin_width
            # A clock far from zero cannot tell times apart as finely as the rule for edges asks.
            slack = max(_EDGE * width, 4e-16 * max(abs(start), abs(end))) if width else 0.0
            events = evidence.events[evidence.event_starts[row] : evidence.event_starts[row + 1]]
            if counts.seen[row]:
                series = counts.values[counts.starts[row] : counts.starts[row + 1]]
                limit = math.inf if watched == end - start else watched
                grid = (start, end, width, slack, phase)
                used = _counted(series, counts.at_risk[timeline], limit, once, times, grid, records, used)
            elif width:
                used = _binned(events, watched, times, (start, end, width, slack, phase), records, used)
            else:
                used = _continuous(events, watched, times, start, records, used)
            for index in range(first, used):
                records[index]["timeline"], records[index]["slack"] = timeline, slack
        starts[node + 1] = used


Grid = tuple[float, float, float, float, float]
"""A timeline's start and end, and its bins' width, slack and phase."""


@loop
def _term(term: np.void, low: float, high: float, count: float, charged: bool, slot: int, phase: float) -> None:
    """One bin, or one span."""
    term["low"], term["high"], term["width"], term["phase"], term["bins"] = low, high, high - low, phase, phase >= 0.0
    term["count"], term["charged"], term["slot"], term["most"] = count, charged, slot, math.inf
    term["log_factorial"] = math.lgamma(count + 1.0) if count > 1.0 else 0.0


@loop
def _continuous(events: Floats, watched: float, times: Floats, start: float, records: Records, used: int) -> int:
    event, done = 0, 0.0
    for slot in range(len(times)):
        until = min(times[slot] - start, watched)
        while event < len(events) and events[event] <= until:
            _term(records[used], events[event], events[event], 1.0, False, slot, 0.0)
            records[used]["width"] = 1.0
            event, used = event + 1, used + 1
        if until > done:
            _term(records[used], done, until, 0.0, True, slot, _AVERAGE)
            done, used = until, used + 1
    return used


@loop
def _binned(events: Floats, watched: float, times: Floats, grid: Grid, records: Records, used: int) -> int:
    start, _, width, slack, phase = grid
    event, done = 0, 0.0
    while event < len(events) and events[event] <= slack:
        event += 1
    for slot in range(len(times)):
        until = min(times[slot] - start, watched)
        whole = np.floor((until + slack) / width)
        while event < len(events) and np.ceil((events[event] - slack) / width) <= whole:
            first, edge = event, np.ceil((events[event] - slack) / width)
            while event < len(events) and np.ceil((events[event] - slack) / width) == edge:
                event += 1
            _term(records[used], (edge - 1.0) * width, edge * width, float(event - first), False, slot, phase)
            used += 1
        if whole > done:
            _term(records[used], done * width, (done + 1.0 if phase >= 0.0 else whole) * width, 0.0, True, slot, phase)
            if phase >= 0.0:
                records[used]["bins"], records[used]["width"] = whole - done, width
            done, used = whole, used + 1
        if until > done * width + slack:
            last = event
            while last < len(events) and events[last] <= until:
                last += 1
            home = slot if until == watched else len(times) + slot
            _term(records[used], done * width, until, float(last - event), True, home, phase)
            used += 1
        if until == watched:
            break
    return used


@loop
def _counted(
    counts: Ints, at_risk: float, watched: float, once: bool, times: Floats, grid: Grid, records: Records, used: int
) -> int:
    """A bin is seen when it closes, and extrapolated ones with the last."""
    start, end, width, slack, phase = grid
    slot = ZERO
    for index in range(len(counts)):
        low, high = index * width, min((index + 1) * width, watched)
        while slot < len(times) and times[slot] - start < min(high, end - start) - slack:
            slot += 1
        if slot == len(times) or high <= low + slack:
            break
        _term(records[used], low, high, float(counts[index]), True, slot, phase)
        records[used]["most"] = at_risk
        at_risk, used = at_risk - counts[index], used + 1
        if once and counts[index]:
            break
    return used
