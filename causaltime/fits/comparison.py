"""Compares models with each other and with chance, for everyone together and for each participant."""

import numpy as np

from causaltime.fits.search import Best, Search, Sets
from causaltime.fits.softmax import Softmax
from causaltime.fits.study import CHANCE, Fit, Fits, Study, cost, sittings
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats, Ints

_PAIRS = 1 << 18
"""How many judgments, summed over refits, are held at once."""


def fit(study: Study, meter: Meter) -> Fits:
    """Chance and each model, fitted to everyone and to each participant."""
    meter.spend(cost(study))
    # Densities are scaled to a mean of 1, so that the search does not depend on the unit of time.
    scale, densities = 1.0, None
    if study.response == "density" and study.densities is not None:
        scale = float(study.densities.mean()) or 1.0
        densities = study.densities / scale
    everyone = _Grouping(np.zeros_like(study.participants), study.folds)
    each = _Grouping(study.participants, sittings(study))
    guesses = -np.log(np.diff(study.menu_starts))[study.menus]
    overall, by_participant = [everyone.chance(guesses)], [each.chance(guesses)]
    for model, probabilities in zip(study.models, study.probabilities, strict=True):
        search = Search(Softmax(study, probabilities), densities)
        overall.append(everyone.fitted(model, search, scale))
        by_participant.append(each.fitted(model, search, scale))
    return Fits(next(zip(*overall, strict=True)), tuple(zip(*by_participant, strict=True)))


class _Grouping:
    """Judgments in groups that are fitted apart. Each group is cross-validated over its own folds."""

    def __init__(self, groups: Ints, folds: Ints | None) -> None:
        self.groups = groups
        self.sizes = np.bincount(groups)
        self.whole = Sets(groups, np.arange(len(groups)), len(self.sizes))
        self.folds = np.zeros_like(groups) if folds is None else folds
        self.fold_groups = groups[np.unique(self.folds, return_index=True)[1]]
        self.validated = np.bincount(self.fold_groups) > 1

    def chance(self, log_likelihoods: Floats) -> list[Fit]:
        totals = self.whole.sum(log_likelihoods).tolist()
        return [
            Fit(CHANCE, None, None, total, -2 * total, total if validated else None)
            for total, validated in zip(totals, self.validated, strict=True)
        ]

    def fitted(self, model: str, search: Search, scale: float) -> list[Fit]:
        best = search.best(self.whole, np.ones(len(self.sizes)))
        by_density = search.excess is not None
        bic = -2 * best.log_likelihood + (1 + by_density) * np.log(self.sizes)
        held_out = self.whole.sum(self._held_out(search, best))
        return [
            Fit(
                model,
                round(1 - share, 8) / precision if precision else None,
                share / precision / scale if precision and by_density else None,
                log_likelihood,
                criterion,
                cv if validated else None,
            )
            for precision, share, log_likelihood, criterion, cv, validated in zip(
                *(column.tolist() for column in (*best, bic, held_out, self.validated)), strict=True
            )
        ]

    def _held_out(self, search: Search, whole: Best) -> Floats:
        """[judgment]: its log-likelihood under a fit to the other folds of its group."""
        members = self.groups.argsort(kind="stable")
        firsts = self.sizes.cumsum() - self.sizes
        loads = self.sizes[self.fold_groups].cumsum() // _PAIRS
        refits = []
        for folds in np.split(np.arange(len(loads)), np.flatnonzero(np.diff(loads)) + 1):
            groups = self.fold_groups[folds]
            sizes = self.sizes[groups]
            owners = np.arange(len(folds)).repeat(sizes)
            judgments = members[np.arange(len(owners)) + (firsts[groups] - sizes.cumsum() + sizes)[owners]]
            kept = np.flatnonzero(self.folds[judgments] != folds[owners])
            # Menus of one size are weighed together.
            kept = kept[search.softmax.widths[judgments[kept]].argsort(kind="stable")]
            sets = Sets(owners[kept], judgments[kept], len(folds))
            best = search.best(sets, whole.precision[groups])
            refits.append((best.precision, best.share, search.surest(sets, best)))
        return search.predicted(self.whole.judgments, *np.concatenate(refits, axis=1)[:, self.folds])
