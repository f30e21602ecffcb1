"""An importance-sampling proposal for a few unknowns: components fitted to the posterior, and some that explore."""

from typing import NamedTuple

import numpy as np

from induction.arrays import Floats
from induction.spaces.weights import resample
from induction.unknowns.components import draw, fit

_POINTS_PER_COMPONENT = 96
_EM_STEPS = 10


class Components(NamedTuple):
    shares: Floats
    centres: Floats
    """[component, score]"""
    roots: Floats
    """[component, score, score]"""


class Proposal:
    """Draws `size` normal scores, conditional on `given` others."""

    def __init__(self, explorer: Components, given: int, most_components: int) -> None:
        count, self.size = explorer.centres.shape
        self.given, self._most = given, most_components
        roots = np.zeros((count, given + self.size, given + self.size))
        roots[:, range(given), range(given)] = 1.0
        roots[:, given:, given:] = explorer.roots
        centres = np.concatenate((np.zeros((count, given)), explorer.centres), axis=1)
        self._explorer = self._components = Components(explorer.shares, centres, roots)
        self._fitted = 0

    def draw(self, given: Floats, uniforms: Floats) -> tuple[Floats, Floats]:
        """The scores, and the log of their prior density over the proposal's."""
        own = np.zeros((len(given), self.size))
        given, uniforms = np.ascontiguousarray(given), np.ascontiguousarray(uniforms)
        return own, draw(*self._components, self._fitted, given, uniforms, own)

    def log_ratio(self, given: Floats, own: Floats) -> Floats:
        given, own = np.ascontiguousarray(given), np.ascontiguousarray(own)
        return draw(*self._components, self._fitted, given, np.empty((0, 0)), own)

    def refit(self, given: Floats, own: Floats, weights: Floats, exploring: float, rng: np.random.Generator) -> None:
        """Fit to weighted draws, and keep the share `exploring` for what they may have missed."""
        if not weights.any():
            return
        counts = np.bincount(resample(weights, _POINTS_PER_COMPONENT * (self._most + 1), rng))
        rows = np.flatnonzero(counts)
        points, weights = np.concatenate((given[rows], own[rows]), axis=1), counts[rows] / counts.sum()
        effective = 1 / (weights @ weights)
        spread = weights @ (points - weights @ points) ** 2 + (0.1 if effective < 4 else 1e-14)
        count = int(min(max(effective / (4 * points.shape[1] + 4), 1), self._most))
        shares, centres, roots = fit(points, weights, spread, rng.random(count), _EM_STEPS if count > 1 else 0)
        # Neighbours in this order take neighbouring uniforms, which keeps quasi-random points even.
        order = np.flatnonzero(shares)
        order = order[centres[order, self.given].argsort()]
        fitted = Components(shares[order] / shares.sum() * (1 - exploring), centres[order], roots[order])
        explorer = self._explorer._replace(shares=self._explorer.shares * exploring)
        self._components = Components(*map(np.concatenate, zip(fitted, explorer, strict=True)))
        self._fitted = len(order)
