"""Estimates brought within a tolerance, at one draw of the parameters.

Most of a long timeline's noise comes from a few awkward places. So it is cut wherever nothing carries over, and each
stretch gets the effort that it needs.
"""

import math
from itertools import pairwise

import numpy as np

from causaltime.model.arrays import Flags, Floats, Ints
from causaltime.model.hypotheses import Relation
from causaltime.schemes.event.effort import MOST_CELLS, Effort, pilot, refined
from causaltime.schemes.event.families import CUTS, STRETCH, Detail
from causaltime.schemes.event.proposals import CELLS_PER_ACTIVATION, Proposals
from causaltime.schemes.event.scorer import Scorer
from causaltime.schemes.likelihood import Families, Values, pick
from causaltime.schemes.scores import Scores

_TOP_LEVEL, _TOP_MINOR_LEVEL = 14, 2
_STEEP = 0.1
"""With a larger error the windows' tilts are still wrong, and another round does more good than a longer one."""
_OUT_OF_REACH = 300.0
"""An error this many times the tolerance, after a second try, will not come down to it."""
_WILD, _PATIENCE = 30.0, 20_000.0
"""After its batch has done this much work, a minor family's stretch is left with so large an error, or with a bias
beyond the tolerance. More effort seldom mends either."""
_NARROWING = 0.1
"""The share of the tolerance that narrow bands may take up."""
_NEXT_ROUND = 8
"""The most that a round can cost, in rounds like the last."""


def refine(
    scorer: Scorer, families: Families, values: Values, tolerance: float, minor: bool, rng: np.random.Generator
) -> Scores:
    """`minor` families carry no posterior, so little is spent on them."""
    scores, prevented = (
        Scores.unknown(1, len(families.effect)),
        (families.relations == Relation.PREVENTATIVE.value).any(axis=1),
    )
    windowed, most = prevented.nonzero()[0], 1 + MOST_CELLS // (CELLS_PER_ACTIVATION * len(scorer.activations.time) + 1)
    for chosen in ((~prevented).nonzero()[0], *(windowed[at : at + most] for at in range(0, len(windowed), most))):
        if len(chosen):
            scores[0, chosen] = _Batch(scorer, *pick(families, values, chosen), tolerance, minor, rng).settle()
    return scores


class _Batch:
    """Some families, all with windows or all without, and their scores on the stretches that make up the evidence."""

    def __init__(
        self,
        scorer: Scorer,
        families: Families,
        values: Values,
        tolerance: float,
        minor: bool,
        rng: np.random.Generator,
    ) -> None:
        self._scorer, self._families, self._values, self._rng = scorer, families, values, rng
        self._tolerance, self._minor, self._began = tolerance, minor, scorer.meter.spent
        self._prevented = Relation.PREVENTATIVE.value in families.relations[0].tolist()
        self._proposals = Proposals(len(families.effect), len(scorer.activations.time) * self._prevented)

    def settle(self) -> Scores:
        """[family]"""
        count, effort = len(self._families.effect), pilot() if self._prevented else self._effort(0)
        tilts, pieces = self._proposals.tilts(np.arange(count)), np.ones(count)
        scores, details = self._scorer.run(self._families, self._values, effort, self._rng, CUTS, tilts=tilts)
        # Without this, a long timeline would spend most of its work on families that are out of the question.
        for detail in details if self._minor else ():
            pieces[detail.family] += len(detail.outcome.cuts) + (detail.timeline > 0)
        whole, wanted = scores[0], self._tolerance * np.sqrt(pieces)
        doubtful = (whole.variance > (0.0 if self._prevented else wanted**2)).nonzero()[0]
        if not len(doubtful):
            return whole
        runs = self._cut(doubtful, details)
        fresh = np.bincount(self._owners)[self._owners] > (not self._prevented)
        self._scores[~fresh] = whole[self._owners[~fresh]]
        self._score(fresh)
        if self._prevented and self._minor and self._scorer.meter.spent - self._began < _PATIENCE:
            # A loose tolerance would accept a round whose tilts were still wrong, and whose error is then too small.
            self._score(self._scores.noise > _STEEP)
        self._raise_levels(runs, wanted[self._owners])
        totals = self._scores.totals([run.start for run in runs])
        computed = totals.error < math.inf
        whole[doubtful[computed]] = totals[computed]
        return whole

    def _effort(self, level: int) -> Effort:
        effort = refined(level)._replace(
            narrowing=_NARROWING * self._tolerance / (len(self._scorer.evidence.events) + 1)
        )
        # Belief propagation would only give the same answer again.
        return effort._replace(rounds=0) if level else effort

    def _cut(self, chosen: Ints, details: list[Detail]) -> list[slice]:
        """Lay out the stretches of these families. Returns where each one's lie."""
        cuts = {(each.family, each.timeline): each.outcome.cuts for each in details}
        spans, owners, runs = [], list[int](), []
        for family in chosen.tolist():
            for line in range(len(self._scorer.evidence.lengths)):
                spans += [(line, *span) for span in pairwise([0.0, *cuts.get((family, line), ()), math.inf])]
            runs.append(slice(len(owners), len(spans)))
            owners += [family] * (len(spans) - len(owners))
        self._spans, self._owners = np.array(spans, STRETCH), np.array(owners)
        self._levels, self._scores = np.zeros(len(spans), np.int64), Scores.unknown(len(spans))
        return runs

    def _raise_levels(self, runs: list[slice], tolerances: Floats) -> None:
        meter, top_level = self._scorer.meter, _TOP_MINOR_LEVEL if self._minor else _TOP_LEVEL
        stuck, unsettled = np.zeros(len(self._spans), np.bool_), [(run, run.stop - run.start == 1) for run in runs]
        while True:
            rises, again = np.zeros(len(stuck), np.int64), np.zeros(len(stuck), np.bool_)
            variances, looked, unsettled = np.minimum(self._scores.variance, 1e12), unsettled, []
            if self._minor and meter.spent - self._began > _PATIENCE:
                biased = variances - self._scores.noise**2 > tolerances**2
                stuck |= (biased | (variances > _WILD**2)) & (self._scores.error < math.inf)
            for run, redrawn in looked:
                if _rise(variances[run], self._levels[run], stuck[run], tolerances[run.start], rises[run]):
                    unsettled.append((run, redrawn))
                elif not redrawn and self._levels[run].any():
                    # An estimate kept because it looked steady tends to be low, and over many stretches that adds up.
                    again[run] = (self._scores.noise[run] > 0) & (self._levels[run] < 2) & ~stuck[run]
                    unsettled.append((run, True))
            if not unsettled:
                return
            before, earlier, raised = meter.spent, self._scores.error, rises > 0
            self._levels += np.where(self._prevented & (variances > _STEEP**2), raised, rises)
            np.minimum(self._levels, top_level, out=self._levels)
            self._score(again | raised)
            errors = self._scores.error
            hopeless = (errors > _OUT_OF_REACH * tolerances) & ((errors > earlier / 2) | (self._levels > 8))
            stuck |= raised & ((errors == earlier) | (self._levels == top_level) | hopeless)
            if _NEXT_ROUND * (meter.spent - before) > meter.remaining:
                return

    def _score(self, chosen: Flags) -> None:
        if self._prevented and chosen.any():
            self._proposals.learn()
        for level in sorted(set(self._levels[chosen].tolist())):
            part = (chosen & (self._levels == level)).nonzero()[0]
            owners = self._owners[part]
            scores = self._scorer.run(
                *pick(self._families, self._values, owners), self._effort(level), self._rng,
                stretches=self._spans[part], tilts=self._proposals.tilts(owners),
            )[0][0]  # fmt: skip
            computed = scores.error < math.inf
            self._scores[part[computed]] = scores[computed]


def _rise(variances: Floats, levels: Ints, stuck: Flags, tolerance: float, rises: Ints) -> bool:
    """Write by how many levels to raise those of a family's stretches whose variance is worth the work to lower."""
    if (total := variances.sum()) <= tolerance**2:
        return False
    order = np.argsort(-variances / 2.0**levels, kind="stable")
    chosen = order[: np.argmax(total - variances[order].cumsum() <= tolerance**2 / 2) + 1]
    # Noise falls at least as the square root of the effort, and usually faster: so rise by less than that asks.
    excess = variances[chosen] * len(chosen) / tolerance**2
    rises[chosen] = np.ceil(np.log2(np.maximum(excess, 1.0)) / 3).clip(1, 3) * ~stuck[chosen]
    return bool(rises.any())
