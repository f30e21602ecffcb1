"""Arithmetic in logs: real trials hold delays whose density and tail underflow a double."""

import math

from causaltime.kernels.compiling import loop
from causaltime.model.arrays import Floats

_LOST_IN_ROUNDING = -40.0


@loop
def log_add(a: float, b: float) -> float:
    """log(exp(a) + exp(b))"""
    high, low = (a, b) if a > b else (b, a)
    return high if low == -math.inf or low - high < _LOST_IN_ROUNDING else high + math.log1p(math.exp(low - high))


@loop
def log_complement(log_chance: float) -> float:
    """log(1 - exp(log_chance))"""
    if log_chance >= 0.0:
        return -math.inf
    return math.log(-math.expm1(log_chance)) if log_chance > -0.7 else math.log1p(-math.exp(log_chance))


@loop
def log_subtract(a: float, b: float) -> float:
    """log(exp(a) - exp(b)), or -inf if that is not positive."""
    return a + log_complement(b - a) if a > -math.inf else a


@loop
def log_mean_of(logs: Floats) -> float:
    """log(mean(exp(logs)))"""
    largest, total = -math.inf, 0.0
    for value in logs:
        largest = max(largest, value)
    if largest == -math.inf:
        return largest
    for value in logs:
        total += math.exp(value - largest)
    return largest + math.log(total / len(logs))


@loop
def scaled_erfc(x: float) -> float:
    """exp(x^2) erfc(x), by its asymptotic series where the factors leave a double's range (DLMF 7.12.1)."""
    if x < 25.0:
        return math.exp(x * x) * math.erfc(x)
    return (1.0 - (0.5 - (0.75 - 1.875 / x**2) / x**2) / x**2) / (x * math.sqrt(math.pi))
