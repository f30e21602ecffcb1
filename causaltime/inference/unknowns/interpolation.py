"""Scores that are too dear to compute at every draw, taken from a few that were.

With its laws known, a family's log-likelihood is a smooth function of its strengths and its background's rate, with
one peak. So it is computed wherever a draw that matters lies too far from those computed already. How well each new
point had been foreseen gives the error near it.
"""

import math
from typing import Any

import numpy as np

from causaltime.kernels.law_kinds import STRENGTH
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats
from causaltime.model.hypotheses import Relation
from causaltime.schemes.likelihood import BACKGROUND_RATE, DELAY, DRAW_NOISE, WINDOW, Families, Likelihood, Values, pick
from causaltime.schemes.scores import Scores

_DEAR = 1000.0
"""The work of one score above which interpolation pays."""
_MOST_DIMENSIONS, _MOST_POINTS = 3, 150
_LOOSE, _BULK = 10, 64
"""In tolerances: the error allowed in the bulk of at least so many draws, if that is far from the family's peak."""
_FLATTENING = 5000.0
"""Scores further than this many nats below the best are drawn in, so that they do not bend the fit near the peak."""


class Interpolated:
    """A `Scorer`. `chances` says whether strengths are probabilities."""

    def __init__(
        self, scheme: Likelihood, chances: bool, tolerance: float, meter: Meter, rng: np.random.Generator
    ) -> None:
        self._scheme, self._chances, self._tolerance, self._meter, self._rng = scheme, chances, tolerance, meter, rng
        self._surfaces: dict[bytes, _Surface | None] = {}
        self.invested = 0.0
        """The work that has gone into surfaces, and so says nothing of what more draws will cost."""

    def __call__(self, families: Families, values: Values) -> Scores:
        scores, direct, before = Scores.unknown(len(values.links), len(families.effect)), [], self._meter.spent
        for index in range(len(families.effect)):
            family, own = pick(families, values, np.array([index]))
            key, points = family.effect.tobytes() + family.relations.tobytes(), self._coordinates(family, own)
            if key not in self._surfaces:
                self._surfaces[key] = self._begun(family, own, points)
            if (surface := self._surfaces[key]) is None:
                direct.append(index)
                continue
            while (draw := surface.most_wanted(points, self._tolerance)) is not None and self._meter.remaining > 0:
                surface.add(points[draw], self._computed(family, own.draws([draw])))
            scores[:, index] = surface.scores(points)
        self.invested += self._meter.spent - before
        if direct:
            scores[:, direct] = self._scheme.score(*pick(families, values, np.array(direct)), DRAW_NOISE, self._rng)
        return scores

    def _begun(self, family: Families, values: Values, points: Floats) -> "_Surface | None":
        """None for a family that is better scored at every draw."""
        before, middle = self._meter.spent, int(np.abs(points - np.median(points, axis=0)).sum(axis=1).argmin())
        first = self._scheme.score(family, values.draws([middle]), math.inf, self._rng)
        _, columns = np.unique(points, axis=1, return_index=True)
        columns = columns[np.ptp(points[:, columns], axis=0) > 0]
        dear = self._meter.spent - before > _DEAR and np.isfinite(first.bounded().log_likelihood).all()
        if not (dear and 0 < len(columns) <= _MOST_DIMENSIONS):
            return None
        surface = _Surface(columns)
        surface.add(points[middle], self._refined(family, values.draws([middle]), first))
        return surface

    def _computed(self, family: Families, values: Values) -> Scores:
        return self._refined(family, values, self._scheme.score(family, values, math.inf, self._rng))

    def _refined(self, family: Families, values: Values, first: Scores) -> Scores:
        good = first.error.item() <= self._tolerance
        return first if good else self._scheme.score(family, values, self._tolerance, self._rng)

    def _coordinates(self, family: Families, values: Values) -> Floats:
        """[draw, coordinate]: on scales along which the log-likelihood is nearly a parabola."""
        links = values.links[:, 0, min(family.effect[0], values.links.shape[2] - 1)]
        parents = np.flatnonzero(family.relations[0])
        generative = family.relations[0, parents] == Relation.GENERATIVE
        strengths = links[:, np.minimum(parents, links.shape[1] - 1), np.where(generative, DELAY, WINDOW) + STRENGTH]
        rests = np.where(~generative | self._chances, 1 - strengths, 1.0)
        odds = np.column_stack((strengths / np.maximum(rests, 1e-12), values.background[:, 0, BACKGROUND_RATE]))
        return np.asarray(np.log(np.maximum(odds, 1e-100)))


class _Surface:
    """One family's log-likelihood over the coordinates that vary."""

    def __init__(self, columns: np.ndarray) -> None:
        self._columns = columns
        self._points = np.empty((0, len(columns)))
        self._heights, self._errors, self._bends = np.empty((3, 0))
        """For each point: its score, that score's error, and its surprise over its remoteness from the others."""

    def add(self, point: Floats, score: Scores) -> None:
        (height,), (error,), _ = score[0].bounded()
        bend: Any = math.inf
        if self._is_spanned():
            (foreseen,), (remoteness,), (nearest,) = self._foresee(point[np.newaxis])
            bend = max(abs(height - foreseen) - 2 * math.hypot(error, self._errors[nearest]), 0.0) / remoteness
            # One lucky guess does not make a neighbourhood smooth.
            earlier = self._bends[nearest]
            self._bends[nearest] = bend = max(bend, earlier / 4 if earlier < math.inf else 0.0)
        self._points = np.vstack((self._points, point[self._columns]))
        self._heights, self._errors = np.append(self._heights, max(height, -1e12)), np.append(self._errors, error)
        self._bends = np.append(self._bends, bend)

    def most_wanted(self, points: Floats, tolerance: float) -> int | None:
        """The draw that most needs computing, if any does."""
        distances = self._distances(points).min(axis=1)
        if not self._is_spanned():
            return int(np.argsort(distances)[len(distances) * 9 // 10]) if distances.max() > 0 else None
        heights, errors = self._interpolated(points)
        # Draws near the peak matter; and so does the bulk of them, which lies where the other families want it.
        best = max(self._heights.max(), heights.max())
        wants = errors * np.exp(np.minimum(heights + errors - best, 0.0) / 2)
        if wants.max() <= tolerance and len(points) >= _BULK and np.median(errors) > _LOOSE * tolerance:
            wants = np.where(errors == np.sort(errors)[len(errors) * 2 // 3], math.inf, 0.0)
        return int(wants.argmax()) if wants.max() > tolerance and len(self._points) < _MOST_POINTS else None

    def scores(self, points: Floats) -> Scores:
        heights, errors = self._interpolated(points)
        own = self._errors[self._distances(points).argmin(axis=1)]
        return Scores(heights, np.zeros(len(points)), np.hypot(errors, own))

    def _is_spanned(self) -> bool:
        """Whether there are points enough for a parabola."""
        return len(self._points) >= math.comb(len(self._columns) + 2, 2)

    def _distances(self, points: Floats) -> Floats:
        return np.asarray(np.linalg.norm(points[:, np.newaxis, self._columns] - self._points, axis=2))

    def _interpolated(self, points: Floats) -> tuple[Floats, Floats]:
        heights, remoteness, nearest = self._foresee(points)
        errors = np.minimum(self._bends[nearest], 1e12) * remoteness
        # No doubt about a score is worth more than its distance below the best, as there is one peak.
        return heights, np.minimum(errors, 1 + np.abs(self._heights.max() - heights) / 2)

    def _foresee(self, points: Floats) -> tuple[Floats, Floats, np.ndarray]:
        """The heights at these points; their remoteness; and the nearest computed point to each.

        A parabola's error grows with the product of the distances to the three nearest points, which is the remoteness.
        """
        from scipy.interpolate import RBFInterpolator  # Slow to import, and seldom needed.

        best, distances = self._heights.max(), self._distances(points)
        depths = _FLATTENING * np.log1p((best - self._heights) / _FLATTENING)
        fitted = RBFInterpolator(self._points, depths, kernel="quintic", smoothing=1e-12)(points[:, self._columns])
        heights = best - _FLATTENING * np.expm1(np.minimum(fitted / _FLATTENING, 30.0))
        return heights, np.sort(distances, axis=1)[:, :3].prod(axis=1), distances.argmin(axis=1)
