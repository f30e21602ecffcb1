"""All the timelines on one axis, indexed so that a narrow delay visits only the events that it can explain.

The unit of time is the longest timeline. A *source* is a series that a term of a rate can follow: a node's
activations or its events alone, everybody's events, or the ticks of a clock. A *probe* is where a node's rate is read:
at one of its events, or at an edge of a span in which it was watched.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import kernel, loop
from causaltime.learning.clock import clock_step, rhythms
from causaltime.learning.drift import drifts
from causaltime.model.arrays import Flags, Floats, Ints
from causaltime.model.timeline import Timeline

HORIZON = 1.5
"""No lag within a timeline is longer, and none between two is as short."""
_SPACING = 2.25
"""Between timelines: the horizon, and room for a rhythm's ticks before the start."""
DEPTH = 32
"""A learned delay may span this many of its cause's activations. Beyond, only an exponential one is looked for."""
_MOST_RUNGS = 24
_FEWEST_REPEATS = 4
"""With fewer timelines, what is locked to their starts is just drift."""
_NO_TIMES = np.empty(0)


class Index(NamedTuple):
    """What kernels read."""

    times: Floats
    """The sources, one after another, each behind a time of -inf."""
    given: Flags
    """[activation]: whether it is an intervention, an opening event or a tick, and so comes first in a tie."""
    source_starts: Ints
    crowd: int
    crowd_owners: Ints
    """The source that holds everybody's events, and the node of each."""
    probes: Floats
    """Every node's events, then every node's edges, as pairs that open and close a span."""
    probe_starts: Ints
    """[2 * nodes + 1]"""
    near: np.ndarray
    """[entry, 2]: a probe, and the source's last activation before it. By source, node, and octave of that lag."""
    near_starts: Ints
    """[source, node, octave + 1]"""
    watched: Floats
    """[source, node, 2]: how many of its activations, and of its events, came while the node was watched."""
    rungs: Floats
    """The means of the exponential delays that can be summed in one step."""
    carried: np.ndarray
    """[rung, activation]: the sum over this and earlier activations of their decay."""
    drifts: Floats
    knots: Floats
    knot_starts: Ints
    """As `drifts` gives them."""
    step: float


class Recording:
    def __init__(self, timelines: Sequence[Timeline], nodes: Sequence[str], once: bool, resolution: float | None):
        self.nodes, self.unit = nodes, max(timeline.length for timeline in timelines) or 1.0
        self.lengths = np.array([timeline.length for timeline in timelines]) / self.unit
        self.origins = np.concatenate(([0.0], (self.lengths + _SPACING).cumsum()[:-1]))
        self._starts = np.array([timeline.start for timeline in timelines])
        self.sources: list[tuple[Floats, Flags]] = []
        self.events: list[Floats] = []
        self.edges: list[Floats] = []
        for node in nodes:
            self._add_node(timelines, node, once)
        self.sizes = np.array([len(times) for times in self.events])
        self.owners = np.arange(len(nodes)).repeat(self.sizes)
        """[event]"""
        self.exposures = np.array([(edges[1::2] - edges[::2]).sum() for edges in self.edges])
        gaps = np.diff(np.sort(np.concatenate([times for times, _ in self.sources])))
        gaps = gaps[gaps < HORIZON]
        found = clock_step(gaps, self.lengths) if resolution is None else resolution / self.unit
        self.step = max(found, 1e-13 * (self.origins[-1] + 1))
        self.shortest = self.step / 16 if (gaps == 0).any() else self.step / 2
        """The least mean of a learned delay."""
        self.own = [self._add(times) if self.sources[node][1].any() else node for node, times in enumerate(self.events)]
        """[node]: the source that holds its events alone."""
        order = np.concatenate(self.events).argsort(kind="stable")
        self.crowd, self._crowd_owners = self._add(np.concatenate(self.events)[order]), self.owners[order]
        self.clocks = self._add_clocks()
        """The source and period of each rhythm. The timelines' starts count as one."""
        self.reach = np.array([_reach(times) for times, _ in self.sources])
        self.index = self._index()

    def timeline_of(self, times: Floats) -> Ints:
        return self.origins.searchsorted(times, "right") - 1

    def given_times(self, timelines: Sequence[Timeline]) -> dict[float, float]:
        """The caller's own number for each time on the axis, which scaling may have rounded."""
        series = [
            np.concatenate([_NO_TIMES, *each.events.values(), *each.interventions.values()]) for each in timelines
        ]
        return dict(zip(self._placed(series).tolist(), np.concatenate(series).tolist(), strict=True))

    def _placed(self, series: list[Floats]) -> Floats:
        sizes = [len(times) for times in series]
        return np.asarray(
            (np.concatenate(series) - self._starts.repeat(sizes)) / self.unit + self.origins.repeat(sizes)
        )

    def _add_node(self, timelines: Sequence[Timeline], node: str, once: bool) -> None:
        seen = self._placed([timeline.events.get(node, _NO_TIMES) for timeline in timelines])
        made = self._placed([timeline.interventions.get(node, _NO_TIMES) for timeline in timelines])
        opening = seen == self.origins[self.timeline_of(seen)]
        times = np.concatenate((made, seen[opening], seen[~opening]))
        order = times.argsort(kind="stable")
        self.sources.append((times[order], order < len(made) + opening.sum()))
        self.events.append(seen[~opening])
        ends = self.origins + self.lengths
        if once:
            np.minimum.at(ends, self.timeline_of(times), times)
        blocks = self._placed([timeline.blocks.get(node, _NO_TIMES).ravel() for timeline in timelines])
        blocks = np.minimum(blocks, ends[self.timeline_of(blocks)])
        self.edges.append(np.sort(np.concatenate((self.origins, blocks, ends))))

    def _add(self, times: Floats, given: bool = False) -> int:
        self.sources.append((times, np.full(len(times), given)))
        return len(self.sources) - 1

    def _add_clocks(self) -> list[tuple[int, float]]:
        def since_start(times: Floats) -> Floats:
            return np.asarray(times - self.origins[self.timeline_of(times)])

        made = since_start(np.concatenate([times[given] for times, given in self.sources]))
        clocks = []
        # Where an intervention comes at one time in most timelines, what is locked to their starts is its effect.
        alike = np.unique(np.rint(made / self.step), return_counts=True)[1].max(initial=0)
        if len(self.origins) >= max(2 * alike, _FEWEST_REPEATS):
            clocks.append((self._add(self.origins, given=True), 1.0))
        for period in rhythms([since_start(times) for times in self.events], made, self.step):
            counts = (self.lengths / period).astype(np.int64) + 3
            turns = np.arange(counts.sum()) - (counts.cumsum() - counts).repeat(counts) - 2
            clocks.append((self._add(self.origins.repeat(counts) + period * turns, given=True), period))
        return clocks

    def _index(self) -> Index:
        times = np.concatenate([part for times, _ in self.sources for part in ([-np.inf], times)])
        given = np.concatenate([part for _, given in self.sources for part in ([True], given)])
        starts = np.cumsum([1] + [len(times) + 1 for times, _ in self.sources])
        probes, sizes = np.concatenate(self.events + self.edges), [len(part) for part in self.events + self.edges]
        octaves = int(math.log2(HORIZON / self.step)) + 2
        owners = (np.tile(np.arange(len(self.nodes)), 2) * octaves).repeat(sizes)
        probe_starts = np.cumsum([0, *sizes])
        near = np.empty((len(self.sources) * len(probes), 2), np.int32)
        counts = np.zeros((len(self.sources), len(self.nodes) * octaves), np.int64)
        filled = 0
        for source in range(len(self.sources)):
            last = self._predecessors(source, probes, probe_starts) + starts[source]
            filled = _list_near(times, probes, last, owners, self.step, counts[source], near, filled)
        ends = np.concatenate(([0], counts.cumsum()))
        places = np.arange(0, counts.size, octaves)[:, np.newaxis] + np.arange(octaves + 1)
        count = int(np.clip(math.log2(1 / self.step), 2, _MOST_RUNGS))
        rungs = np.append(self.step / 64, np.geomspace(self.step / 2, 0.5, count))
        carried = np.empty((len(rungs), len(times)), np.float32)
        _carry(times, rungs, carried)
        near_starts = ends[places].reshape(len(self.sources), len(self.nodes), octaves + 1)
        watched = self._watched()
        self.timelines = self.timeline_of(probes)
        """[probe]"""
        slow = drifts(probes[: self.sizes.sum()], self.timelines[: self.sizes.sum()], self.origins, self.lengths)
        return Index(
            times,
            given,
            starts,
            self.crowd,
            self._crowd_owners,
            probes,
            probe_starts,
            near[:filled],
            near_starts,
            watched,
            rungs,
            carried,
            *slow,
            self.step,
        )

    def _predecessors(self, source: int, probes: Floats, probe_starts: Ints) -> Ints:
        """[probe]: the last activation that can act on it. A node's tied events follow one another."""
        times, given = self.sources[source]
        last = times.searchsorted(probes, "right") - 1
        for node, own in enumerate(self.own):
            if source in (node, own):
                last[probe_starts[node] : probe_starts[node + 1]] = np.flatnonzero(~given) - 1
        return last

    def _watched(self) -> Floats:
        edges, watched = np.concatenate(self.edges), np.zeros((len(self.sources), len(self.nodes), 2))
        owners = np.arange(len(self.nodes)).repeat([len(each) // 2 for each in self.edges])
        for source, (times, given) in enumerate(self.sources):
            for column, series in enumerate((times, times[~given])):
                before = series.searchsorted(edges)
                watched[source, :, column] = np.bincount(owners, before[1::2] - before[::2], len(self.nodes))
        return watched


def _reach(times: Floats) -> float:
    return float(np.median(times[DEPTH:] - times[:-DEPTH])) if len(times) > 2 * DEPTH else math.inf


@loop
def octave(lag: float, step: float) -> int:
    """0 for lags under a step, 1 for those under two, 2 for those under four, and so on."""
    return max(int(np.float64(lag / step).view(np.int64) >> 52) - 1022, 0)


@kernel
def _list_near(
    times: Floats, probes: Floats, last: Ints, owners: Ints, step: float, counts: Ints, near: np.ndarray, filled: int
) -> int:
    """Sort one source's entries into `near`, by counting. Returns how far that is now filled."""
    for probe in range(len(probes)):
        lag = probes[probe] - times[last[probe]]
        if lag <= HORIZON:
            counts[owners[probe] + octave(lag, step)] += 1
    places = np.empty(len(counts), np.int64)
    for key in range(len(counts)):
        places[key] = filled
        filled += counts[key]
    for probe in range(len(probes)):
        lag = probes[probe] - times[last[probe]]
        if lag <= HORIZON:
            key = owners[probe] + octave(lag, step)
            near[places[key], 0], near[places[key], 1] = probe, last[probe]
            places[key] += 1
    return filled


@kernel
def _carry(times: Floats, rungs: Floats, carried: np.ndarray) -> None:
    for rung in range(len(rungs)):
        total, reach = 0.0, min(HORIZON, 16.0 * rungs[rung])
        for place in range(1, len(times)):
            gap = times[place] - times[place - 1]
            total = 1.0 + total * math.exp(-gap / rungs[rung]) if 0.0 <= gap <= reach else 1.0
            carried[rung, place] = total
