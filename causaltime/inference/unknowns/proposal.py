"""An importance-sampling proposal for a few unknowns: components fitted to the posterior, and some that explore."""

import copy
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from causaltime.inference.spaces.weights import resample
from causaltime.inference.unknowns.components import draw, fit
from causaltime.model.arrays import Floats

_POINTS_PER_COMPONENT = 96
_EM_STEPS = 10
_WIDE_SHARE, _WIDENING = 0.14, 2.1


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
        close = _fitted(points, weights, spread, count, self.given, rng)
        # A fit cannot learn of a tail that it never draws from, so a coarser and wider one is mixed in.
        wide = close if count == 1 else _fitted(points, weights, spread, 1 + count // 5, self.given, rng)
        wide_share = _WIDE_SHARE if not self.given else _WIDE_SHARE / 2
        parts = (
            close._replace(shares=close.shares * (1 - exploring) * (1 - wide_share)),
            Components(wide.shares * (1 - exploring) * wide_share, wide.centres, wide.roots * _WIDENING),
            self._explorer._replace(shares=self._explorer.shares * exploring),
        )
        self._components = Components(*map(np.concatenate, zip(*parts, strict=True)))
        self._fitted = len(close.shares) + len(wide.shares)


class SharedProposal:
    """For the shared unknowns: those of generative links and those of preventative ones are drawn independently.

    Many structures use one kind alone, and a joint fit would spend its points on the other's prior.
    """

    def __init__(self, size: int, parts: list[tuple[slice, Proposal]]) -> None:
        self._size, self._parts = size, parts

    def only(self, used: Collection[int]) -> "SharedProposal":
        """A copy that draws just the parts with these scores, and leaves the others at 0."""
        return SharedProposal(self._size, [(own, copy.copy(part)) for own, part in self._parts if own.start in used])

    def adopt(self, other: "SharedProposal") -> None:
        theirs = {own.start: part for own, part in other._parts}
        self._parts = [(own, theirs.get(own.start, part)) for own, part in self._parts]

    def draw(self, uniforms: Floats) -> tuple[Floats, Floats]:
        scores, log_ratio = np.zeros((len(uniforms), self._size)), np.zeros(len(uniforms))
        for own, part in self._parts:
            scores[:, own], own_ratio = part.draw(scores[:, :0], uniforms[:, own])
            log_ratio += own_ratio
        return scores, log_ratio

    def log_ratio(self, scores: Floats) -> Floats:
        return sum((part.log_ratio(scores[:, :0], scores[:, own]) for own, part in self._parts), np.zeros(len(scores)))

    def refit(self, scores: Floats, weights: Floats, exploring: float, rng: np.random.Generator) -> None:
        for own, part in self._parts:
            part.refit(scores[:, :0], scores[:, own], weights, exploring, rng)


def _fitted(
    points: Floats, weights: Floats, spread: Floats, count: int, first: int, rng: np.random.Generator
) -> Components:
    shares, centres, roots = fit(points, weights, spread, rng.random(count), _EM_STEPS if count > 1 else 0)
    # Neighbours along the first drawn score take neighbouring uniforms, which keeps quasi-random points even.
    order = np.flatnonzero(shares)
    order = order[centres[order, first].argsort()]
    return Components(shares[order] / shares.sum(), centres[order], roots[order])
