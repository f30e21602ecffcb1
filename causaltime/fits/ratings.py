"""The responses for ratings: normal errors about a linear map of features, or of their signed powers (Section 4.4)."""

import math
from functools import partial

import numpy as np

from causaltime.fits.response import Quantity, Response, Sets, parameter
from causaltime.fits.search import Peaks, Terms
from causaltime.fits.study import EXPONENTS, SIGNS, Candidate, Study
from causaltime.fits.terms import rating_terms
from causaltime.model.arrays import Floats, Ints

_EXPONENT_RANGE = (0.01, 5.0)
_LEAST_SD = 1e-6
"""Of the errors, as a share of the ratings' own. A fit that reaches it is exact."""


class Regression(Response):
    """Holds the ratings standardised, and each feature in units of its root mean square."""

    def __init__(self, study: Study, candidate: Candidate) -> None:
        super().__init__(study, candidate)
        assert study.ratings is not None
        self.mean, self.sd = float(study.ratings.mean()), float(study.ratings.std()) or 1.0
        features = np.empty((len(study.menus), self.width))
        for column, feature in enumerate(candidate.features):
            features[:, column] = study.features[feature][study.menus]
        bent = candidate.response == "signed_power"
        self.centres = np.zeros(self.width) if bent else features.mean(axis=0)
        features -= self.centres
        self.units = np.hypot.reduce(features, initial=0) / math.sqrt(len(features))  # Squares of chances underflow.
        self.units[self.units == 0] = 1
        features /= self.units
        logs = np.log(np.maximum(np.abs(features), 1e-300))
        self.judged = (features, logs, (study.ratings - self.mean) / self.sd, study.weights)
        self.starts = {self.width + 1: EXPONENTS} if bent else {}
        others = [SIGNS["any"], _EXPONENT_RANGE if bent else (1.0, 1.0), (_LEAST_SD, math.inf)]
        self.low, self.high = np.array([*(SIGNS[sign] for sign in candidate.signs), *others]).T
        self.origin = np.array([*[0.0] * self.width, 0.0, 1.0, 1.0])
        self.constant = math.log(self.sd * math.sqrt(2 * math.pi))

    def add_terms(self, sets: Sets, points: Floats, terms: Terms) -> None:
        rating_terms(self.judged, sets.folds, sets.spans, points, terms)

    def log_likelihoods(self, points: Floats) -> Floats:
        return super().log_likelihoods(points) - self.constant * self.study.weights

    def fit(self, sets: Sets, guesses: Floats) -> Peaks:
        """Least squares, which is the search with the SD held at 1."""
        points = self.highest(sets, guesses, np.append(self.low[:-1], 1), np.append(self.high[:-1], 1)).points
        squares, sizes = -2 * self.terms(sets, points)[0], np.maximum(sets.sum(self.study.weights), 1e-300)
        points[:, -1] = sd = np.maximum(np.sqrt(squares / sizes), _LEAST_SD)
        return Peaks(points, -squares / sd**2 / 2 - sizes * (np.log(sd) + self.constant), sd == _LEAST_SD)

    def cautious(self, sets: Sets, peaks: Peaks) -> Floats:
        """An exact fit errs as if its judgments had held half a random rating."""
        points, least = peaks.points.copy(), np.sqrt(0.5 / np.maximum(sets.sum(self.study.weights), 1))
        points[peaks.endless, -1] = least[peaks.endless]
        return points[sets.folds]

    def quantities(self) -> list[Quantity]:
        def slope(column: int, points: Floats) -> Floats:
            return self.sd * points[:, column] / self.units[column] ** points[:, -2]

        def intercept(points: Floats) -> Floats:
            return self.mean + self.sd * (points[:, -3] - points[:, :-3] @ (self.centres / self.units))

        named = enumerate(zip(self.candidate.features, self.candidate.signs, strict=True))
        return [
            Quantity("intercept", None, intercept),
            *(
                Quantity("coefficient", each.name, partial(slope, column), SIGNS[sign])
                for column, (each, sign) in named
            ),
            *[Quantity("exponent", None, parameter(-2), _EXPONENT_RANGE)] * bool(self.starts),
            Quantity("sd", None, parameter(-1, self.sd), SIGNS["+"]),
        ]

    def correlations(self, groups: Ints, points: Floats) -> tuple[Floats, Floats]:
        """[group]: Pearson's and Spearman's, of the mapped prediction with the mean rating of each question.

        One feature is taken without its coefficient, so that a model which has things backwards gets a negative sign.
        """
        study = self.study
        assert study.ratings is not None
        _, firsts, cells = np.unique(groups * len(study.menu_trials) + study.menus, True, True)
        # Equal means must tie, whatever the order in which they were summed.
        means = (np.bincount(cells, study.weights * self.judged[2]) / np.bincount(cells, study.weights)).round(12)
        features = np.array([study.features[each][study.menus[firsts]] for each in self.candidate.features]).T
        groups, points = groups[firsts], points[groups[firsts]]
        mapped = np.sign(features) * np.abs(features / self.units) ** points[:, -2:-1]
        if self.width > 1:
            mapped = features = (mapped * points[:, :-3]).sum(axis=1)
        ranks = _ranks(groups, features.ravel()), _ranks(groups, means)
        return _correlation(groups, mapped.ravel(), means), _correlation(groups, *ranks)


def _ranks(groups: Ints, values: Floats) -> Floats:
    """Within each group, up to a constant. Ties share the mean of their ranks."""
    _, places, counts = np.unique(groups + 1j * values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - counts / 2)[places]


def _correlation(groups: Ints, first: Floats, second: Floats) -> Floats:
    """NaN where either does not vary."""
    sizes = np.bincount(groups)
    leaders = (sizes.cumsum() - sizes)[groups]
    first, second = first - first[leaders], second - second[leaders]
    first, second = (each - (np.bincount(groups, each) / sizes)[groups] for each in (first, second))
    with np.errstate(invalid="ignore", divide="ignore"):
        spreads = np.sqrt(np.bincount(groups, first**2) * np.bincount(groups, second**2))
        return np.clip(np.bincount(groups, first * second) / spreads, -1, 1)
