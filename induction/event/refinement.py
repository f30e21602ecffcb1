"""Estimates brought within a tolerance, at one draw of the parameters.

Most of a long timeline's noise comes from a few awkward places. So it is cut wherever nothing carries over, and each
stretch gets the effort that it needs.
"""

import math

import numpy as np

from induction.arrays import Floats, Ints
from induction.event.effort import refined
from induction.event.families import CUTS, STRETCH
from induction.event.scorer import Scorer, finished, pick
from induction.likelihood import Families, Scores, Values

_TOP_LEVEL = 14
_OUT_OF_REACH = 300.0
"""An error this many times the tolerance, after a second try, will not come down to it."""


def refine(scorer: Scorer, families: Families, values: Values, tolerance: float, rng: np.random.Generator) -> Scores:
    scores, details = scorer.run(families, values, refined(0), rng, CUTS)
    (log_likelihood,), (errors,) = finished(scores)
    cuts = {(detail.family, detail.timeline): detail.cuts for detail in details}
    for family in np.flatnonzero((errors > tolerance) | ((errors > 0) & (log_likelihood == -math.inf))).tolist():
        edges = [[0.0, *cuts.get((family, line), ()), math.inf] for line in range(len(scorer.evidence.lengths))]
        spans = [(line, *span) for line, times in enumerate(edges) for span in zip(times, times[1:], strict=False)]
        parts = _Stretches(scorer, *pick(families, values, np.array([family])), spans, rng)
        if len(spans) == 1:
            parts.log_likelihood[0], parts.variance[0] = log_likelihood[family], errors[family] ** 2
        parts.settle(tolerance)
        if np.isfinite(parts.variance).all():
            log_likelihood[family], errors[family] = parts.log_likelihood.sum(), math.sqrt(parts.variance.sum())
    return scores


class _Stretches:
    def __init__(
        self,
        scorer: Scorer,
        family: Families,
        values: Values,
        spans: list[tuple[int, float, float]],
        rng: np.random.Generator,
    ) -> None:
        self._scorer, self._rng, self._spans = scorer, rng, np.array(spans, STRETCH)
        self._family, self._values = family, values
        self._levels = np.zeros(len(spans), np.int64)
        self.log_likelihood, self.variance = np.zeros(len(spans)), np.full(len(spans), math.inf)

    def settle(self, tolerance: float) -> None:
        meter = self._scorer.meter
        if len(self._spans) > 1:
            self._score(np.arange(len(self._spans)))
        redrawn, stuck = len(self._spans) == 1, np.zeros(len(self._spans), np.bool_)
        while True:
            chosen, rise = self._noisiest(tolerance)
            chosen, rise = chosen[~stuck[chosen]], rise[~stuck[chosen]]
            if len(chosen) == 0:
                if redrawn:
                    return
                # An estimate kept because it looked steady tends to be low, and over many stretches that adds up.
                redrawn = True
                self._score(np.flatnonzero(self.variance > 0))
                continue
            before, earlier = meter.spent, self.variance[chosen]
            self._levels[chosen] += rise
            self._score(chosen)
            stuck[chosen] = (self.variance[chosen] == earlier) | (self._levels[chosen] >= _TOP_LEVEL)
            stuck[chosen] |= self.variance[chosen] > (_OUT_OF_REACH * tolerance) ** 2
            if 8 * (meter.spent - before) > meter.remaining:
                return

    def _noisiest(self, tolerance: float) -> tuple[Ints, Ints]:
        """The stretches whose variance is worth the work to lower, and by how many levels to raise each."""
        variance: Floats = np.where((self.log_likelihood == -math.inf) & (self.variance > 0), 1.0, self.variance)
        if variance.sum() <= tolerance**2 or not np.isfinite(variance).all():
            return np.empty(0, np.int64), np.empty(0, np.int64)
        order = np.argsort(-variance / 2.0**self._levels, kind="stable")
        rest = variance.sum() - variance[order].cumsum()
        chosen = order[: np.argmax(rest <= tolerance**2 / 2) + 1]
        # Noise falls at least as the square root of the effort, and usually faster: so rise by less than that asks.
        excess = variance[chosen] * len(chosen) / tolerance**2
        return chosen, np.clip(np.ceil(np.log2(np.maximum(excess, 1.0)) / 2), 1, 3).astype(np.int64)

    def _score(self, chosen: Ints) -> None:
        for level in np.unique(self._levels[chosen]).tolist():
            part = chosen[self._levels[chosen] == level]
            family = Families(*(column.repeat(len(part), axis=0) for column in self._family))
            scores, _ = self._scorer.run(family, self._values, refined(level), self._rng, stretches=self._spans[part])
            (log_likelihood,), (errors,) = scores
            done = ~np.isnan(log_likelihood)
            self.log_likelihood[part[done]], self.variance[part[done]] = log_likelihood[done], errors[done] ** 2
