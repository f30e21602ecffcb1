"""One model's softmax response: the log-likelihood of judgments at given precisions (1 / temperature)."""

import numpy as np

from causaltime.fits.study import Study
from causaltime.model.arrays import Floats, Ints

_BLOCK = 1 << 15
"""Choices weighed at once: few enough to stay in the processor's cache."""


class Softmax:
    """Holds each choice's *lag*: its probability less the greatest on its menu, so that no exponential overflows."""

    def __init__(self, study: Study, probabilities: Floats) -> None:
        starts, sizes = study.menu_starts[:-1], np.diff(study.menu_starts)
        # Rounding makes ties exact, and folds the thousands of hopeless structures on a menu into one.
        lags = (probabilities - np.maximum.reduceat(probabilities, starts).repeat(sizes)).round(12)
        distinct, counts = np.unique(np.arange(len(sizes)).repeat(sizes) + 1j * lags, return_counts=True)
        menus = distinct.real.astype(np.int64)
        widths = np.bincount(menus)
        ranks = np.arange(len(menus)) - (widths.cumsum() - widths)[menus]
        self.lags = np.zeros((widths.max(), len(widths)))
        self.counts = np.zeros_like(self.lags)
        self.lags[ranks, menus], self.counts[ranks, menus] = distinct.imag, counts
        self.menus, self.widths = study.menus, widths[study.menus]
        self.chosen_lags = lags[study.choices]
        self.first_slopes = self.chosen_lags - (np.add.reduceat(lags, starts) / sizes)[study.menus]
        """[judgment]: the slope of the log-likelihood at a precision of 0."""

    def terms(self, judgments: Ints, precisions: Floats) -> Floats:
        """[3, judgment]: each log-likelihood, and its first and minus its second derivative by the precision."""
        terms = np.empty((3, len(judgments)))
        step = max(16, _BLOCK // len(self.lags))
        for first in range(0, len(judgments), step):
            block = slice(first, first + step)
            some, precision = judgments[block], precisions[block]
            menus, width = self.menus[some], self.widths[some].max()
            lags = self.lags[:width].take(menus, axis=1)
            # Exponentials that underflow are many times slower, and count for nothing beside the best choice's 1.
            weights = np.exp(np.maximum(lags * precision, -200.0))
            weights *= self.counts[:width].take(menus, axis=1)
            total = weights.sum(axis=0)
            weights *= lags
            mean = weights.sum(axis=0) / total
            chosen = self.chosen_lags[some]
            terms[0, block] = precision * chosen - np.log(total)
            terms[1, block] = chosen - mean
            terms[2, block] = np.einsum("cj,cj->j", weights, lags) / total - mean**2
        return terms
