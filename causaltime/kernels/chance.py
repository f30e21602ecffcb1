"""Random numbers as functions of a key, so that an activation meets the same luck whatever else happens.

Keys are mixed by SplitMix64's finaliser (Steele, Lea and Flood 2014).
"""

import math

import numpy as np
from numpy.typing import NDArray

from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import ZERO

Key = np.uint64
Stream = NDArray[np.uint64]
"""One key, which moves on with each draw."""

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_FIRST, _SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


@loop
def branch(key: Key, label: int) -> Key:
    """A key independent of this one, and of its branches with other labels."""
    mixed = key + (np.uint64(label) + np.uint64(1)) * _GOLDEN
    mixed = (mixed ^ (mixed >> np.uint64(30))) * _FIRST
    mixed = (mixed ^ (mixed >> np.uint64(27))) * _SECOND
    return mixed ^ (mixed >> np.uint64(31))


@loop
def uniform(key: Key) -> float:
    """Strictly between 0 and 1."""
    return (float(np.int64(key >> np.uint64(12))) + 0.5) * 2.0**-52


def new_stream(rng: np.random.Generator) -> Stream:
    """A stream for a kernel to draw from. Numba's own generator belongs to the program that calls us."""
    return np.array([int(rng.random() * 2**53)], np.uint64)


@loop
def next_key(stream: Stream) -> Key:
    stream[0] += _GOLDEN
    return branch(stream[0], ZERO)


@loop
def next_uniform(stream: Stream) -> float:
    return uniform(next_key(stream))


@loop
def _try_normal(key: Key) -> float:
    """Leva's ratio of uniforms (1992). NaN if it rejects."""
    u, v = uniform(branch(key, ZERO + 1)), 1.7156 * (uniform(branch(key, ZERO + 2)) - 0.5)
    x, y = u - 0.449871, abs(v) + 0.386595
    distance = x * x + y * (0.196 * y - 0.25472 * x)
    return v / u if distance <= 0.27597 or (distance <= 0.27846 and v * v <= -4.0 * u * u * math.log(u)) else math.nan


@loop
def normal(key: Key) -> float:
    while True:
        noise, key = _try_normal(key), branch(key, ZERO + 3)
        if not math.isnan(noise):
            return noise


@loop
def gamma(key: Key, mean: float, shape: float) -> float:
    """Marsaglia and Tsang's method (2000). Labs keep seeds in place of stimuli, so its draws must never change."""
    if shape == 1.0:
        return -mean * math.log(uniform(key))
    centre = (shape if shape > 1.0 else shape + 1.0) - 1.0 / 3.0
    spread = 1.0 / math.sqrt(9.0 * centre)
    scale = centre * mean / shape
    if shape < 1.0:
        scale *= uniform(key) ** (1.0 / shape)
    while True:
        key = branch(key, ZERO)
        noise = _try_normal(key)
        cube, square, luck = (1.0 + spread * noise) ** 3, noise * noise, uniform(key)
        if cube > 0.0 and (
            luck < 1.0 - 0.0331 * square * square
            or math.log(luck) < 0.5 * square + centre * (1.0 - cube + math.log(cube))
        ):
            return scale * cube


@loop
def rough_normal_quantile(log_chance: float) -> float:
    """The score above which a normal law has that chance, to 0.003 (Abramowitz and Stegun 26.2.22)."""
    root = math.sqrt(-2.0 * log_chance)
    return root - (2.30753 + 0.27061 * root) / (1.0 + root * (0.99229 + 0.04481 * root))
