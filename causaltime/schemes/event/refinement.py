"""Estimates brought within a tolerance, at one draw of the parameters.

Most of a long timeline's noise comes from a few awkward places. So it is cut wherever nothing carries over, and each
stretch gets the effort that it needs.
"""

import math
from itertools import pairwise

import numpy as np

from causaltime.model.arrays import Floats, Ints
from causaltime.model.hypotheses import Relation
from causaltime.schemes.event.effort import Effort, first_look, refined
from causaltime.schemes.event.families import CUTS, STRETCH
from causaltime.schemes.event.scorer import Scorer, finished, pick
from causaltime.schemes.likelihood import Families, Scores, Values

_TOP_LEVEL, _TOP_MINOR_LEVEL = 14, 2
_STEEP, _MISSED = 0.3, 1.5
"""Signs that the data need a window far out in its tail: so large an error, or a look there that scores this better."""
_OUT_OF_REACH = 300.0
"""An error this many times the tolerance, after a second try, will not come down to it."""


def refine(
    scorer: Scorer,
    families: Families,
    values: Values,
    tolerance: float,
    minor: bool,
    glimpsed: Floats,
    rng: np.random.Generator,
) -> Scores:
    """`minor` families carry no posterior, so little is spent on them. `glimpsed` are scores from a first look."""
    scores, details = scorer.run(families, values, refined(0), rng, CUTS)
    (log_likelihood,), (errors,) = finished(scores)
    cuts = {(detail.family, detail.timeline): detail.cuts for detail in details}
    doubtful = (errors > 0) & ((log_likelihood == -math.inf) | (glimpsed > log_likelihood + _MISSED))
    # Without this, a long timeline would spend most of its work on families that are out of the question.
    pieces = np.ones(len(errors))
    for (family, timeline), times in cuts.items():
        pieces[family] += len(times) + (timeline > 0)
    wanted = tolerance * (np.sqrt(pieces) if minor else np.ones(len(errors)))
    for family in np.flatnonzero((errors > wanted) | doubtful).tolist():
        edges = [[0.0, *cuts.get((family, line), ()), math.inf] for line in range(len(scorer.evidence.lengths))]
        spans = [(line, *span) for line, times in enumerate(edges) for span in pairwise(times)]
        parts = _Stretches(scorer, *pick(families, values, np.array([family])), spans, rng)
        parts.begin(log_likelihood[family], errors[family], glimpsed[family])
        parts.settle(wanted[family], _TOP_MINOR_LEVEL if minor else _TOP_LEVEL)
        if np.isfinite(parts.variance).all():
            log_likelihood[family], errors[family] = parts.log_likelihood.sum(), math.sqrt(parts.variance.sum())
    return scores


class _Stretches:
    """One family's score on each of the spans that make up the evidence."""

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
        self._levels, self._far_tails = np.zeros(len(spans), np.int64), np.zeros(len(spans), np.bool_)
        self.log_likelihood, self.variance = np.zeros(len(spans)), np.full(len(spans), math.inf)

    def begin(self, whole: float, error: float, glimpsed: float) -> None:
        everything, glimpses = np.arange(len(self._spans)), np.array([glimpsed])
        if len(self._spans) == 1:
            self.log_likelihood[0], self.variance[0] = whole, error**2
        else:
            self._score(everything)
            prevented = Relation.PREVENTATIVE in self._family.relations
            glimpses = self._run(everything, first_look(1)).log_likelihood[0] if prevented else self.log_likelihood
        self._far_tails = (glimpses > self.log_likelihood + _MISSED) & (self.variance > 0)
        self._score(np.flatnonzero(self._far_tails))

    def settle(self, tolerance: float, top_level: int) -> None:
        meter = self._scorer.meter
        redrawn, stuck = len(self._spans) == 1, np.zeros(len(self._spans), np.bool_)
        while True:
            chosen, rise = self._noisiest(tolerance)
            chosen, rise = chosen[~stuck[chosen]], rise[~stuck[chosen]]
            if len(chosen) == 0:
                if redrawn:
                    return
                # An estimate kept because it looked steady tends to be low, and over many stretches that adds up.
                redrawn = True
                self._score(np.flatnonzero((self.variance > 0) & (self._levels < 2)))
                continue
            before, earlier = meter.spent, self.variance[chosen]
            self._far_tails[chosen] |= earlier > _STEEP**2
            self._levels[chosen] = np.minimum(self._levels[chosen] + rise, top_level)
            self._score(chosen)
            stuck[chosen] = (self.variance[chosen] == earlier) | (self._levels[chosen] >= top_level)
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
        return chosen, np.clip(np.ceil(np.log2(np.maximum(excess, 1.0)) / 3), 1, 3).astype(np.int64)

    def _score(self, chosen: Ints) -> None:
        for level, far in sorted(
            set(zip(self._levels[chosen].tolist(), self._far_tails[chosen].tolist(), strict=True))
        ):
            part = chosen[(self._levels[chosen] == level) & (self._far_tails[chosen] == far)]
            (log_likelihood,), (errors,) = self._run(part, refined(level, far))
            done = ~np.isnan(log_likelihood)
            self.log_likelihood[part[done]], self.variance[part[done]] = log_likelihood[done], errors[done] ** 2

    def _run(self, part: Ints, effort: Effort) -> Scores:
        family, values = pick(self._family, self._values, np.zeros(len(part), np.int64))
        return self._scorer.run(family, values, effort, self._rng, stretches=self._spans[part])[0]
