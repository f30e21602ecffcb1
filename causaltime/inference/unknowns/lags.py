"""Lags that recur between two series. The likelihood may peak narrowly where the delay's mean meets one."""

from typing import NamedTuple

import numpy as np

from causaltime.inference.surprise import surprise
from causaltime.model.arrays import Floats, Ints
from causaltime.schemes.evidence import Evidence

_STEP = 0.015
"""The width of a bin, in log lag. No delay of unknown spread is narrower than 0.01."""
_BINS = 1024
_WIDTHS = (2, 6, 18)
_MOST_EVENTS, _MOST_CAUSES = 4096, 64


class Peak(NamedTuple):
    surprise: float
    """The log-likelihood ratio of its count of lags, against unrelated series."""
    low: float
    high: float


class Lags:
    def __init__(self, evidence: Evidence) -> None:
        self._evidence = evidence
        self.longest = max(float(evidence.lengths.max()), 1e-100)
        # On one clock, with the timelines so far apart that a lag between two of them is too long to count.
        self._origins = 3 * self.longest * np.arange(len(evidence.lengths))
        self._edges = self.longest * np.exp(_STEP * np.arange(-_BINS, 1))

    def _series(self, times: Floats, starts: Ints, node: int) -> tuple[Floats, Ints]:
        starts = starts[node * len(self._origins) : (node + 1) * len(self._origins) + 1]
        sizes = np.diff(starts)
        return times[starts[0] : starts[-1]] + self._origins.repeat(sizes), sizes

    def mean_gap(self, node: int) -> float:
        """Between the node's events."""
        _, sizes = self._series(self._evidence.events, self._evidence.event_starts, node)
        return max(float(self._evidence.lengths.sum() / (sizes.sum() + 1)), 1e-100)

    def peaks(self, cause: int, effect: int, count: int, tick: float = 0.0) -> list[Peak]:
        """Up to `count` at each of a few widths; and as many that are two ticks wide, as a fixed delay's are."""
        evidence = self._evidence
        causes, cause_sizes = self._series(evidence.activations, evidence.activation_starts, cause)
        events, event_sizes = self._series(evidence.events, evidence.event_starts, effect)
        if not len(causes) or not len(events):
            return []
        stride = 1 + len(events) // _MOST_EVENTS
        events = events[::stride, np.newaxis]
        earlier = causes.searchsorted(events) - 1 - np.arange(min(_MOST_CAUSES, cause_sizes.max()))
        lags = np.sort((events - causes[np.maximum(earlier, 0)])[earlier >= 0])
        below = lags.searchsorted(self._edges)
        by_chance = cause_sizes @ (event_sizes / np.maximum(evidence.lengths, 1e-100)) / stride
        peaks = _in_ticks(lags[lags < self.longest], tick, float(by_chance), count) if tick else []
        for width in _WIDTHS:
            seen = below[width:] - below[:-width]
            surprises = surprise(seen, by_chance * (self._edges[width:] - self._edges[:-width])) * (seen > 1)
            for _ in range(count):
                if surprises[first := int(surprises.argmax())] > 0:
                    peaks.append(Peak(surprises[first], self._edges[first], self._edges[first + width]))
                surprises[max(first - 2 * width, 0) : first + 2 * width] = 0.0
        return peaks


def _in_ticks(lags: Floats, tick: float, by_chance: float, count: int) -> list[Peak]:
    whole = np.rint(lags / tick)
    distinct, firsts = np.unique(whole, return_index=True)
    seen, expected = whole.searchsorted(distinct + 1, "right") - firsts, max(2 * tick * by_chance, 1e-12)
    return [
        Peak(seen[at] * np.log(seen[at] / expected), max(distinct[at] - 1, 0.01) * tick, (distinct[at] + 2) * tick)
        for at in np.argsort(-seen, kind="stable")[:count]
        if seen[at] > max(expected, 1)
    ]
