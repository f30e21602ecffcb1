"""The gamma law, from its mean and shape. The record holds its shape, its rate and the log of its constant factor."""

import math

from causaltime.kernels.chance import Key, gamma, rough_normal_quantile
from causaltime.kernels.compiling import loop
from causaltime.kernels.law_record import Law, Outline
from causaltime.kernels.logs import log_add, log_complement, log_subtract, scaled_erfc

_ROUNDING = 1e-15
_HUGE_SHAPE = 1e5
"""Above this the series takes thousands of terms near the mean, and the asymptotic form is good to 1e-8."""
_SMOOTH_ONSET = 8.0
"""A higher power of the lag is as good as a polynomial to quadrature."""


@loop
def prepare(law: Law, mean: float, shape: float) -> None:
    law.first, law.second, law.constant = shape, shape / mean, shape * math.log(shape / mean) - math.lgamma(shape)
    law.mean, law.sd, law.mode = mean, mean / math.sqrt(shape), max(shape - 1.0, 0.0) * mean / shape


@loop
def log_density(law: Law, lag: float) -> float:
    return law.constant + (law.first - 1.0) * math.log(lag) - law.second * lag


@loop
def _log_near_tail_of_huge_shape(excess: float, shape: float, upper: bool) -> float:
    """Temme's expansion (DLMF 8.12.4) at a lag of (1 + excess) times the mean."""
    side = 1.0 if upper else -1.0
    half_square = 0.0
    for power in range(18, 1, -1):
        half_square = 1.0 / power - excess * half_square
    eta = excess * math.sqrt(2.0 * half_square)
    correction = -1.0 / 3.0 + eta * (1.0 / 12.0 - eta * (2.0 / 135.0 - eta / 864.0)) - 1.0 / (540.0 * shape)
    z = side * eta * math.sqrt(shape / 2.0)
    return math.log(scaled_erfc(z) / 2.0 + side * correction / math.sqrt(2.0 * math.pi * shape)) - z * z


@loop
def _log_near_tail(law: Law, lag: float) -> float:
    """log F by its series below shape + 1, else log S by Lentz's continued fraction (DLMF 8.7.1, 8.9.2)."""
    shape, x = law.first, law.second * lag
    if shape > _HUGE_SHAPE and abs(x / shape - 1.0) < 0.1:
        return _log_near_tail_of_huge_shape((x - shape) / shape, shape, x >= shape + 1.0)
    front = law.constant + shape * math.log(lag) - x
    if x < shape + 1.0:
        term = total = 1.0 / shape
        order = shape
        while term > total * _ROUNDING:
            order += 1.0
            term *= x / order
            total += term
        return front + math.log(total)
    denominator = x + 1.0 - shape
    upper, lower = 1e300, 1.0 / denominator
    total = lower
    for step in range(1, 100_000):
        numerator = step * (shape - step)
        denominator += 2.0
        lower = 1.0 / (numerator * lower + denominator)
        upper = denominator + numerator / upper
        total *= upper * lower
        if abs(upper * lower - 1.0) < _ROUNDING:
            break
    return front + math.log(total)


@loop
def log_tail(law: Law, lag: float, upper: bool) -> float:
    if law.second * lag == math.inf:
        return -math.inf if upper else 0.0
    near = _log_near_tail(law, lag)
    return near if upper == (law.second * lag >= law.first + 1.0) else log_complement(near)


@loop
def log_excess(law: Law, lag: float, upper: bool) -> float:
    """By parts: lag f / rate, with the tail times its distance from the mean."""
    edge = log_density(law, lag) + math.log(lag / law.second)
    rest = math.log(abs(lag - law.mean)) + log_tail(law, lag, upper)
    return log_subtract(edge, rest) if upper == (lag > law.mean) else log_add(edge, rest)


@loop
def quantile(law: Law, log_chance: float, upper: bool) -> float:
    shape, rate = law.first, law.second
    # Start from Wilson and Hilferty's cube of a normal quantile, or from the power law near zero.
    normal = rough_normal_quantile(log_chance)
    cube_root = 1.0 - 1.0 / (9.0 * shape) + (normal if upper else -normal) / (3.0 * math.sqrt(shape))
    if cube_root > 0.3:
        log_lag = math.log(law.mean) + 3.0 * math.log(cube_root)
    else:
        log_lag = ((log_complement(log_chance) if upper else log_chance) + math.log(shape) - law.constant) / shape
    # Both log tails are concave in log lag, so Newton's method cannot cycle.
    for _ in range(100):
        lag = math.exp(log_lag)
        if lag == 0.0:
            break
        tail = log_tail(law, lag, upper)
        step = (log_chance - tail) / math.exp(law.constant + shape * log_lag - rate * lag - tail)
        log_lag += min(-step if upper else step, 2.0)
        if abs(step) < 1e-7:
            break
    return math.exp(log_lag)


@loop
def outline(law: Law, depth: float) -> Outline:
    """By the sub-gamma tail bounds."""
    shape, rate = law.first, law.second
    power = max(shape - 1.0, 0.0)
    spread = math.sqrt(2.0 * power * depth)
    onset = math.inf if shape == math.floor(shape) or shape > _SMOOTH_ONSET else shape
    low, high = max(power - spread, 0.0) / rate, (max(power, 1.0) + spread + depth) / rate
    return Outline(low, high, False, 2.5 * math.sqrt(max(shape, 1.0)) / rate, 0.0, onset)


@loop
def draw(law: Law, key: Key) -> float:
    return gamma(key, law.mean, law.first)
