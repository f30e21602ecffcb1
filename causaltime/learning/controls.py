"""Control comparisons for the links that the chains believe in.

The chains take a dependence for a link whenever no term of the background has just its shape. So each link is set
against copies of its cause that lack only what a real link would follow, and is held to the evidence that remains.

- Two timed jobs follow each other closely. But only a real effect follows the turns that its cause skips, its jitter
  and its extra events, which a copy from another turn lacks: the shift predictor of spike trains.
- A preventer can trim a term that overshoots. But only after a real one is a node quieter than just before and later.
- A node that pauses after firing seems to be prevented by its own effects. But they say no more than its events do.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from causaltime.learning.chain import Draws
from causaltime.learning.contrast import let_through, log_factor, raised
from causaltime.learning.copies import shifted, swapped, turned
from causaltime.learning.forms import CELLS
from causaltime.learning.priors import Blueprint
from causaltime.learning.recording import HORIZON, Recording
from causaltime.learning.state import GENERATIVE, PREVENTATIVE
from causaltime.model.arrays import Flags, Floats, Ints

_WORTH_TESTING = 0.1
_EDGES = np.linspace(2, CELLS - 2, 9).astype(int)
"""The quantiles that stand for a delay."""
_MOST_DELAYS, _SLIGHT = 3, 0.15
"""That are tested for one link; and the share of its weight, over all draws, that may go untested."""
_WINDOW_WIDTH, _LEAST_WIDTH = 0.25, 0.6
"""Of a window's length, and of a step of the clock."""
_SETTLED = 30.0
"""In nats. A cause that beats two copies by so much needs no more."""
_SEARCH_COST = 4.0
"""In nats, for a delay that was picked to suit the data."""
_FLANKS = np.array([1.5, 2.5, 3.5, 4.5])
"""In windows: how far a preventer's copies are moved."""
_CROWDED = 3.0
"""In standard errors."""


class Delay(NamedTuple):
    lags: Floats
    width: float
    """Times closer than this are alike to it."""

    @property
    def middle(self) -> float:
        return float(self.lags[len(self.lags) // 2])


def shares_of(draws: list[Draws]) -> Floats:
    """[pair, relation - 1]: of the sweeps that had the link."""
    graphs = np.concatenate([each.graphs for each in draws])
    return np.column_stack([(graphs == 1 + kind).mean(axis=0) for kind in (GENERATIVE, PREVENTATIVE)])


class Controls:
    """What the controls leave of each link. Its arrays are [pair, relation - 1]."""

    def __init__(
        self, recording: Recording, blueprint: Blueprint, draws: list[Draws], rng: np.random.Generator
    ) -> None:
        self._recording, self._blueprint, self._rng = recording, blueprint, rng
        moments = [moment for each in draws for moment in each.terms]
        self._moments = np.arange(len(moments)).repeat([len(on) for on, _ in moments])
        self._slots = blueprint.priors.slots[np.concatenate([on for on, _ in moments])]
        self._terms = np.concatenate([terms for _, terms in moments])
        self.visited = shares_of(draws)
        self._parents: Flags = blueprint.square(self.visited[:, GENERATIVE] > 0.5)
        first, against, _, log_odds = blueprint.priors.odds[GENERATIVE]
        self.prior_odds = log_odds + math.log(first / against)
        self.ceilings = np.zeros(self.visited.shape)
        """The log of the greatest chance that the link can have."""
        self.scheduled = np.zeros(self.visited.shape, np.bool_)
        """Whether a schedule set that."""
        for pair, kind in np.argwhere(self.visited > _WORTH_TESTING).tolist():
            cause, effect = blueprint.pairs[pair].tolist()
            # Interventions need no control: nothing follows their schedule but through them, and no background does.
            observed = 2 * len(recording.events[cause]) > len(recording.sources[cause][0])
            if observed and cause != effect and effect in blueprint.learned and len(recording.events[effect]):
                self.ceilings[pair, kind], self.scheduled[pair, kind] = self._ceiling(cause, effect, kind)

    def _ceiling(self, cause: int, effect: int, kind: int) -> tuple[float, bool]:
        """A link may have two delays, of which one is real. So each draw counts by the best that it had."""
        delays, rows, nearest = self._delays(cause, effect, kind)
        if not delays:
            return 0.0, False
        factors = np.array([self._factors(cause, effect, kind, delay) for delay in delays])
        least, scheduled = factors.min(axis=1), bool(factors[0, 0] < factors[0, 1])
        if scheduled and kind == GENERATIVE and least.max() < _SEARCH_COST:
            # While it stood in for the schedule, the link was not free to take a delay of its own.
            for delay in self._overlooked(cause, effect, delays):
                if any(self._of_schedules(cause, effect, delay)):
                    least = np.maximum(least, self._factors(cause, effect, kind, delay)[0] - _SEARCH_COST)
        firsts = np.flatnonzero(np.diff(self._moments[rows], prepend=-1))
        chances = -np.logaddexp(0, -(np.maximum.reduceat(least[nearest], firsts) + self.prior_odds))
        return float(np.logaddexp.reduce(chances) - math.log(len(chances))) if chances.any() else 0.0, scheduled

    def _delays(self, cause: int, effect: int, kind: int) -> tuple[list[Delay], Ints, Ints]:
        """The link's distinct delays, the weightiest first; its terms; and the delay that stands for each of those."""
        slots, forms, delays = self._slots, self._blueprint.priors.forms, list[Delay]()
        rows = np.flatnonzero((slots["cause"] == cause) & (slots["effect"] == effect) & (slots["kind"] == kind))
        terms, nearest = self._terms[rows], np.zeros(len(rows), np.int64)
        spreads = terms["scale"] * (_WINDOW_WIDTH if kind == PREVENTATIVE else forms["variation"][terms["form"]])
        widths, left = np.maximum(spreads, _LEAST_WIDTH * self._recording.step), terms["weight"] + 1e-9
        alike = np.abs(terms["scale"] - terms["scale"][:, np.newaxis]) < 3 * np.minimum(widths, widths[:, np.newaxis])
        while len(delays) < _MOST_DELAYS and left.sum() > _SLIGHT * terms["weight"].sum() and left.any():
            group = np.flatnonzero(alike[(alike @ left).argmax()] & (left > 0))
            typical = group[widths[group].argsort()[len(group) // 2]]
            nearest[group], left[group] = len(delays), 0.0
            delays.append(
                Delay(terms["scale"][typical] * forms["quantile"][terms["form"][typical], _EDGES], widths[typical])
            )
        return delays, rows, nearest

    def _overlooked(self, cause: int, effect: int, known: list[Delay]) -> Iterator[Delay]:
        """Where the lags from the cause's last activation crowd most, away from the delays that are known."""
        times, events = self._recording.sources[cause][0], self._recording.events[effect]
        lags = np.sort(events - np.append(-math.inf, times)[times.searchsorted(events, "right")])
        for delay in known:
            lags = lags[
                (lags < HORIZON) & ((lags < delay.lags[0] - delay.width) | (lags > delay.lags[-1] + delay.width))
            ]
        for count in (count for count in (len(lags) // 2, len(lags) // 6) if count >= len(_EDGES)):
            first = int((lags[count:] - lags[:-count]).argmin())
            low, high = lags[first], lags[first + count]
            width = max(high - low, _LEAST_WIDTH * self._recording.step)
            yield Delay(np.linspace(max(low - width / 2, 0.0), high + width / 2, len(_EDGES)), width)

    def _factors(self, cause: int, effect: int, kind: int, delay: Delay) -> tuple[float, float]:
        """The least by any schedule, and by any other control."""
        recording, respond = self._recording, let_through if kind == PREVENTATIVE else raised
        times, events = recording.sources[cause][0], recording.events[effect]

        def factor(copies: list[Floats]) -> float:
            edges, step = recording.edges[effect], recording.step
            series = [respond(each, events, edges, delay.lags, step) for each in (times, *copies)]
            return log_factor(series, recording.exposures[effect])

        def least(controls: Iterator[list[Floats]]) -> float:
            unsettled = (copies for copies in controls if copies and factor(copies[:2]) < _SETTLED)
            return min(map(factor, unsettled), default=math.inf)

        others = self._of_preventer(cause, effect, delay) if kind == PREVENTATIVE else iter(())
        return least(self._of_schedules(cause, effect, delay)), least(others)

    def _of_schedules(self, cause: int, effect: int, delay: Delay) -> Iterator[list[Floats]]:
        recording, times = self._recording, self._recording.sources[cause][0]
        for keeper in (times, recording.events[effect]):
            yield turned(recording, times, keeper, delay.width)
        if any(period == 1 for _, period in recording.clocks):
            yield swapped(recording, times, delay.width)

    def _of_preventer(self, cause: int, effect: int, window: Delay) -> Iterator[list[Floats]]:
        recording, times = self._recording, self._recording.sources[cause][0]
        if self._parents[effect, cause]:
            own = recording.sources[effect][0]
            for delay in self._delays(effect, cause, GENERATIVE)[0][:1]:
                shares = self._rng.uniform(0, len(_EDGES) - 1, (len(_FLANKS), len(own)))
                yield list(np.sort(own + np.interp(shares, range(len(_EDGES)), delay.lags), axis=1))
        flanks = [[shifted(recording, times, way * each * window.middle) for each in _FLANKS] for way in (1, -1)]
        if not self._meets_a_cause(cause, effect, window, flanks[0] + flanks[1]):
            yield from flanks

    def _meets_a_cause(self, cause: int, effect: int, window: Delay, flanks: list[Floats]) -> bool:
        """Whether the windows tend to fall where other causes' effects are due. A preventer need then leave no dip."""
        recording, below = self._recording, self._parents[effect]
        for _ in recording.nodes:
            below = below | self._parents[below].any(axis=0)
        for parent in () if below[cause] else np.flatnonzero(self._parents[:, effect]).tolist():
            for delay in self._delays(parent, effect, GENERATIVE)[0][:1]:
                due, edges = recording.sources[parent][0] + delay.middle, recording.edges[effect]
                real, *others = (
                    len(due) - let_through(each, due, edges, window.lags, recording.step)[0].sum()
                    for each in (recording.sources[cause][0], *flanks)
                )
                if real > np.mean(others) + _CROWDED * math.sqrt(1 + np.mean(others)):
                    return True
        return False
