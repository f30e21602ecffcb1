"""Fitting each window's tilt to what earlier draws found.

A longer window that still closes in time can only raise the likelihood. So a depth's posterior is its law with some
mass moved outwards, and it is fitted as a mixture of that law and of gamma laws of rising shape.
"""

import numpy as np

from causaltime.model.arrays import Floats, Ints
from causaltime.schemes.event.tilts import DRAWS, KNOTS, PROMISE, Tilts

CELLS_PER_ACTIVATION = 3 * len(KNOTS)
_ROUNDS = 6
"""Of EM. More would fit the noise."""
_PRIOR_DRAWS, _KEPT = 0.5, 0.5
"""The law itself counts as so many draws, and earlier rounds keep this much of their weight."""
_DEFENCE = 0.004
"""The share that goes further out than any draw asked for."""
_UNSEEN_DEPTH, _EXPLORING = 3.0, 0.4
"""Where the pilot shows promise beyond this depth, the next round adds this share to look for it."""
_MEANS = 1 + np.append(0.0, KNOTS[2:])
"""[component]"""
_LEAST_UNEVENNESS = 1.25
"""The likelihood's mean square over its squared mean. Under this, a tilt's kinks do a lattice more harm than good."""


def _components() -> tuple[Floats, Floats]:
    """[component, knot]: their densities and their masses. Far ones are widened to span the knots about them."""
    spans = np.gradient(KNOTS)
    means = _MEANS[:, np.newaxis]
    scales = np.maximum(np.append(0.0, spans[2:])[:, np.newaxis] ** 2 / (2 * means), 1.0)
    logs = (means / scales - 1) * np.log(KNOTS + 1e-300) - KNOTS / scales
    densities = np.exp(logs - logs.max(axis=1, keepdims=True)) + 1e-30
    masses = densities * np.append(spans[0] / 2, spans[1:])
    return densities / masses.sum(axis=1, keepdims=True), masses / masses.sum(axis=1, keepdims=True)


def _masses_of_the_law() -> Floats:
    """[knot]: what `tally_depths` would find if the likelihood were flat."""
    beyond = np.exp(-KNOTS[:-1]) * -np.expm1(-np.diff(KNOTS)) / np.diff(KNOTS)
    return np.maximum(-np.diff(beyond, prepend=1.0, append=0.0), 1e-100)


_DENSITIES, _MASSES = _components()
_RARITIES = 1 / _masses_of_the_law()
_VAGUE = 0.3 * 0.7 ** np.arange(len(_MASSES))
"""Shares of the components, to start from and to defend with."""


class Proposals:
    """The tilts of some families' windows."""

    def __init__(self, families: int, activations: int) -> None:
        self._activations, rows = activations, families * activations
        self._densities, self._seen = np.zeros((2, rows, len(KNOTS)))
        self._found = np.zeros((rows, PROMISE + 1))
        self._explored = False

    def tilts(self, families: Ints) -> Tilts:
        return Tilts(families * self._activations, self._densities, self._found)

    def learn(self) -> None:
        """From what has been found since the last time."""
        rows = self._found[:, DRAWS].nonzero()[0]
        found, self._found[rows, DRAWS], self._densities[rows, 0] = self._found[rows], 0.0, 0.0
        seen = self._seen[rows] = _KEPT * self._seen[rows] + found[:, :DRAWS] * found[:, DRAWS, np.newaxis]
        promise, self._explored = found[:, PROMISE] * (not self._explored), True
        uneven = (seen**2 @ _RARITIES > _LEAST_UNEVENNESS * seen.sum(axis=1) ** 2) | (promise > _UNSEEN_DEPTH)
        if uneven.any():
            self._densities[rows[uneven]] = _fitted(seen[uneven], promise[uneven, np.newaxis])


def _fitted(seen: Floats, promise: Floats) -> Floats:
    shares = _VAGUE
    for _ in range(_ROUNDS):
        shares = shares * ((seen / (shares @ _MASSES)) @ _MASSES.T)
        shares[:, 0] += _PRIOR_DRAWS
    hopes = (promise > _UNSEEN_DEPTH) & (_MEANS > _UNSEEN_DEPTH) & (1.25 * promise + 2 > _MEANS)
    hopes = _EXPLORING * hopes / np.maximum(hopes.sum(axis=1, keepdims=True), 1)
    return (shares / shares.sum(axis=1, keepdims=True) + hopes + _DEFENCE * _VAGUE) @ _DENSITIES
