"""Estimates brought within a tolerance, at one draw of the parameters.

Most of a long timeline's noise comes from a few awkward places. So it is cut wherever nothing carries over, and each
stretch gets the effort that it needs.
"""

import math
from itertools import pairwise

import numpy as np

from causaltime.kernels.law_kinds import STRENGTH
from causaltime.model.arrays import Flags, Floats, Ints
from causaltime.model.hypotheses import Relation
from causaltime.schemes.event.effort import Effort, first_look, refined
from causaltime.schemes.event.families import CUTS, STRETCH
from causaltime.schemes.event.scorer import Scorer
from causaltime.schemes.likelihood import DELAY, Families, Values, pick
from causaltime.schemes.scores import Scores

_TOP_LEVEL, _TOP_MINOR_LEVEL = 14, 2
_STEEP, _MISSED = 0.3, 1.5
"""Signs that the data need a window far out in its tail: so large an error, or a look there that scores this better."""
_OUT_OF_REACH = 300.0
"""An error this many times the tolerance, after a second try, will not come down to it."""
_SURE = 0.99
_NEXT_ROUND = 8
"""The most that a round can cost, in rounds like the last."""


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
    # What makes a family improbable may be an effect that had to come and did not, which a long window would excuse.
    far_tails = minor and bool(values.links[..., DELAY + STRENGTH].max() > _SURE)
    scores, details = scorer.run(families, values, refined(0, far_tails), rng, CUTS)
    cuts = {(detail.family, detail.timeline): detail.outcome.cuts for detail in details}
    # Without this, a long timeline would spend most of its work on families that are out of the question.
    pieces = np.ones(len(glimpsed))
    for (family, timeline), times in cuts.items():
        pieces[family] += len(times) + (timeline > 0)
    wanted = tolerance * (np.sqrt(pieces) if minor else np.ones(len(pieces)))
    doubtful = (_variances(scores[0]) > wanted**2) | _missed(scores[0], glimpsed)
    for family in np.flatnonzero(doubtful).tolist():
        edges = [[0.0, *cuts.get((family, line), ()), math.inf] for line in range(len(scorer.evidence.lengths))]
        spans = [(line, *span) for line, times in enumerate(edges) for span in pairwise(times)]
        parts = _Stretches(scorer, *pick(families, values, np.array([family])), spans, far_tails, rng)
        parts.begin(scores[0, [family]], glimpsed[[family]])
        parts.settle(wanted[family], _TOP_MINOR_LEVEL if minor else _TOP_LEVEL)
        if (whole := parts.scores.total()).error < math.inf:
            scores[0, family] = whole
    return scores


def _estimates(scores: Scores) -> Floats:
    """NaN where not computed."""
    estimates, computed = np.full(scores.error.shape, math.nan), scores.error < math.inf
    estimates[computed] = scores[computed].computed().log_likelihood
    return estimates


def _variances(scores: Scores) -> Floats:
    """An estimate of zero says little, since every sampled assignment may have met a dead end."""
    return np.where((_estimates(scores) == -math.inf) & (scores.error > 0), 1.0, scores.error**2)


def _missed(scores: Scores, glimpsed: Floats) -> Flags:
    return (glimpsed > _estimates(scores) + _MISSED) & (scores.noise > 0)


class _Stretches:
    """One family's score on each of the spans that make up the evidence."""

    def __init__(
        self,
        scorer: Scorer,
        family: Families,
        values: Values,
        spans: list[tuple[int, float, float]],
        far_tails: bool,
        rng: np.random.Generator,
    ) -> None:
        self._scorer, self._rng, self._spans = scorer, rng, np.array(spans, STRETCH)
        self._family, self._values = family, values
        self._levels, self._far_tails = np.zeros(len(spans), np.int64), np.full(len(spans), far_tails)
        self.scores = Scores.unknown(len(spans))

    def begin(self, whole: Scores, glimpsed: Floats) -> None:
        everything = np.arange(len(self._spans))
        if len(self._spans) == 1:
            self.scores[:] = whole
        else:
            self._score(everything)
            prevented = Relation.PREVENTATIVE in self._family.relations
            glimpsed = _estimates(self._run(everything, first_look(1)) if prevented else self.scores)
        missed = _missed(self.scores, glimpsed)
        self._far_tails |= missed
        self._score(np.flatnonzero(missed))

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
                self._score(np.flatnonzero((self.scores.noise > 0) & (self._levels < 2)))
                continue
            before, earlier = meter.spent, self.scores.error[chosen]
            self._far_tails[chosen] |= earlier > _STEEP
            self._levels[chosen] = np.minimum(self._levels[chosen] + rise, top_level)
            self._score(chosen)
            errors = self.scores.error[chosen]
            stuck[chosen] = (errors == earlier) | (self._levels[chosen] >= top_level)
            stuck[chosen] |= (errors > _OUT_OF_REACH * tolerance) & (
                (errors > earlier / 2) | (self._levels[chosen] > 8)
            )
            if _NEXT_ROUND * (meter.spent - before) > meter.remaining:
                return

    def _noisiest(self, tolerance: float) -> tuple[Ints, Ints]:
        """The stretches whose variance is worth the work to lower, and by how many levels to raise each."""
        variance = np.minimum(_variances(self.scores), 1e12)
        if variance.sum() <= tolerance**2:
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
            scores = self._run(part, refined(level, far))
            computed = scores.error < math.inf
            self.scores[part[computed]] = scores[computed]

    def _run(self, part: Ints, effort: Effort) -> Scores:
        family, values = pick(self._family, self._values, np.zeros(len(part), np.int64))
        return self._scorer.run(family, values, effort, self._rng, stretches=self._spans[part])[0][0]
