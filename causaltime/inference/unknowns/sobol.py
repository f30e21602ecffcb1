"""Quasi-random uniforms."""

import numpy as np
from scipy.stats import qmc

from causaltime.model.arrays import Floats

_BITS = 30


class Replicates:
    """Independent runs of one scrambled Sobol sequence, each under its own random digital shift."""

    def __init__(self, dimensions: int, runs: int, rng: np.random.Generator) -> None:
        self._sequence = qmc.Sobol(dimensions, bits=_BITS, rng=rng)
        self._shifts = rng.integers(2**_BITS, size=(runs, 1, dimensions))

    def next(self, count: int) -> Floats:
        """[run * count, dimension]: the next points of each run in turn, strictly between 0 and 1."""
        digits = (self._sequence.random(count) * 2**_BITS).astype(np.int64) ^ self._shifts
        return np.asarray((digits.reshape(-1, digits.shape[2]) + 0.5) / 2**_BITS)
