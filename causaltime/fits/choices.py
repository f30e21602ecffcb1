"""The responses for choices. Each is a conditional logit: on probabilities, on their logarithms, or on any features."""

from collections.abc import Callable
from functools import partial

import numpy as np

from causaltime.fits.response import Quantity, Response, Sets, parameter
from causaltime.fits.search import Peaks, Terms
from causaltime.fits.study import LAPSES, SHARES, SHARPENINGS, SIGNS, Candidate, Study
from causaltime.fits.terms import choice_terms
from causaltime.model.arrays import Floats, Ints

MOST_PRECISION = 1e6
"""One over the least temperature. Someone who always takes a model's best choice is given it."""

_LAPSE_RANGE = (1e-12, 1.0)
"""Above 0, so that a choice which the power rule cannot make has a likelihood."""


class Logit(Response):
    """Eq. 6.10. Holds each feature in units of its widest range on a menu, so that their scales do not matter."""

    def __init__(self, study: Study, candidate: Candidate) -> None:
        super().__init__(study, candidate)
        firsts, sizes = study.menu_starts[:-1], np.diff(study.menu_starts)
        menus = np.arange(len(sizes)).repeat(sizes)
        table, possible = np.empty((len(menus), self.width)), np.ones(len(menus), dtype=bool)
        for column, feature in enumerate(candidate.features):
            values = study.features[feature]
            if candidate.response == "power":
                possible = values > 0
                values = np.log(np.where(possible, values, values[possible].min()))
            table[:, column] = values
        self.units = (np.maximum.reduceat(table, firsts) - np.minimum.reduceat(table, firsts)).max(axis=0)
        self.units[self.units == 0] = 1
        self.table = table = self._scaled(table, menus)
        rows, menus, copies = table[possible], menus[possible], np.ones(possible.sum())
        if self.width < 2:
            # The thousands of hopeless structures on a menu are folded into one.
            distinct, counts = np.unique(menus + 1j * rows.sum(axis=1), return_counts=True)
            rows, menus, copies = distinct.imag[:, None][:, : self.width].copy(), distinct.real, counts.astype(float)
        self.offers = (rows, copies, menus.searchsorted(np.arange(len(sizes) + 1)), sizes)
        # Densities are scaled to a mean of 1, so that the search does not depend on the unit of time.
        self.mean_density, excess = 1.0, np.zeros(len(study.menus))
        if candidate.response == "density" and study.densities is not None:
            self.mean_density = float(np.average(study.densities, weights=study.weights))
            excess = study.densities / self.mean_density - 1
        self.judged = (study.menus, table[study.choices], possible[study.choices].astype(float), excess, study.weights)
        self.starts = {}
        bounds = [*(SIGNS[sign] for sign in candidate.signs), (0.0, 0.0), (0.0, 0.0)]
        if candidate.response == "density":
            bounds[-2], self.starts[self.width] = (0.0, SHARES[-1]), SHARES
        if candidate.lapse:
            bounds[-1], self.starts[self.width + 1] = _LAPSE_RANGE, LAPSES
        self.low, self.high = np.array(bounds).T
        self.origin = np.zeros(len(bounds))

    def _scaled(self, table: Floats, menus: Ints) -> Floats:
        return table / self.units

    def add_terms(self, sets: Sets, points: Floats, terms: Terms) -> None:
        choice_terms(self.offers, self.judged, sets.folds, sets.spans, points, terms)

    def fit(self, sets: Sets, guesses: Floats) -> Peaks:
        best = self.highest(sets, guesses, self.low, self.high)
        points = best.points.copy()
        # Where guessing fits best there is nothing to multiply, but the signs say which way to go.
        points[~points[:, :-2].any(axis=1), :-2] = np.sign(np.sign(self.low[:-2]) + np.sign(self.high[:-2]))
        points[:, -1] = LAPSES[-1]
        for factor in SHARPENINGS * self.candidate.lapse:
            best.improve(self.climbed(sets, points * [*[factor] * self.width, 1, 1], self.low, self.high))
        return best

    def cautious(self, sets: Sets, peaks: Peaks) -> Floats:
        """A fit that rules a choice out lapses as if its judgments had held half a random choice.

        That is the least that so many judgments cannot rule out, as in Jeffreys's rule.
        """
        points, least = peaks.points.copy(), 0.5 / np.maximum(sets.sum(self.study.weights), 1)
        points[:, -1] = np.maximum(points[:, -1], least * (peaks.endless | self.candidate.lapse))
        return points[sets.folds]

    def quantities(self) -> list[Quantity]:
        names = [feature.name for feature in self.candidate.features]
        weights = [parameter(index, 1 / unit) for index, unit in enumerate(self.units)]
        if self.candidate.response == "power":
            return [Quantity("exponent", None, weights[0], SIGNS["+"]), *self._lapse()]
        bounds = [SIGNS[sign] for sign in self.candidate.signs]
        found = [Quantity("coefficient", *each) for each in zip(names, weights, bounds, strict=True)]
        found += [Quantity("temperature", None, weight, SIGNS["+"], reciprocal=True) for weight in weights[:1]]
        for name, weight, its in zip(names[1:], weights[1:], bounds[1:], strict=True):
            ratio = partial(_ratio, weight, weights[0])
            found.append(Quantity("ratio", name, ratio, its if self.candidate.signs[0] == "+" else SIGNS["any"]))
        return found + self._lapse()

    def _lapse(self) -> list[Quantity]:
        return [Quantity("lapse", None, lambda points: points[:, -1].round(11), (0.0, 1.0))] * self.candidate.lapse


def _ratio(above: Callable[[Floats], Floats], below: Callable[[Floats], Floats], points: Floats) -> Floats:
    return above(points) / below(points)


class Softmax(Logit):
    """Eq. A.7 and 6.1: one feature, at a temperature of (1 - share + share * density) / precision."""

    def __init__(self, study: Study, candidate: Candidate) -> None:
        super().__init__(study, candidate)
        self.high[0] = MOST_PRECISION * self.units[0]
        means = np.add.reduceat(self.table[:, 0], study.menu_starts[:-1]) / np.diff(study.menu_starts)
        self.chosen_lags = study.weights * self.table[study.choices, 0]
        self.random_lags = study.weights * means[study.menus]

    def _scaled(self, table: Floats, menus: Ints) -> Floats:
        """Each choice's *lag*: its number less the greatest on its menu. Rounding makes ties exact."""
        lags = table - np.maximum.reduceat(table, self.study.menu_starts[:-1])[menus]
        return lags.round(12 - max(0, int(np.log10(self.units[0])))) / self.units

    def fit(self, sets: Sets, guesses: Floats) -> Peaks:
        flawless = (sets.sum(np.sign(self.chosen_lags)) == 0) & (sets.sum(np.sign(self.random_lags)) < 0)
        guesses = guesses.copy()
        guesses[guesses[:, 0] == self.high[0], 0] = 0
        guesses[flawless, 0] = self.high[0]
        return super().fit(sets, guesses)

    def cautious(self, sets: Sets, peaks: Peaks) -> Floats:
        """With no lapse rate, half a random choice in the judgments sets the least temperature."""
        if self.candidate.lapse:
            return super().cautious(sets, peaks)
        chosen = sets.sum(self.chosen_lags)
        slip = sets.sum(self.random_lags) / np.maximum(sets.sum(self.study.weights), 1) / 2
        surest = np.full(len(slip), np.inf)
        if len(wanted := np.flatnonzero(((chosen > slip) | (peaks.points[:, 1] > 0)) & (slip < 0))):
            starts, high = np.zeros((len(wanted), 3)), self.high * [1, 0, 0]
            surest[wanted] = self.climbed(sets.some(wanted), starts, self.low, high, (slip - chosen)[wanted])[0][:, 0]
        points = peaks.points[sets.folds]
        points[:, 0] = np.minimum(points[:, 0], surest[sets.folds] * (1 + points[:, 1] * self.judged[3]))
        return points

    def quantities(self) -> list[Quantity]:
        precision = parameter(0, 1 / self.units[0])
        if self.candidate.response == "softmax":
            return [Quantity("temperature", None, precision, SIGNS["+"], reciprocal=True), *self._lapse()]
        return [
            Quantity("temperature", None, lambda at: (1 - at[:, 1]).round(8) / precision(at), SIGNS["+"]),
            Quantity("density_slope", None, lambda at: at[:, 1] / precision(at) / self.mean_density, SIGNS["+"]),
            *self._lapse(),
        ]
