"""The gamma law inside kernels, in logs: real trials hold delays whose density and tail underflow a double."""

import math

from causaltime.kernels.compiling import kernel

_ROUNDING = 1e-15
_HUGE_SHAPE = 1e5
"""Above this the series takes thousands of terms near the mean, and the asymptotic form is good to 1e-8."""


@kernel
def log_add(a: float, b: float) -> float:
    """log(exp(a) + exp(b))"""
    high, low = (a, b) if a > b else (b, a)
    return high if low == -math.inf or low - high < -40.0 else high + math.log1p(math.exp(low - high))


@kernel
def log_complement(log_chance: float) -> float:
    """log(1 - exp(log_chance))"""
    if log_chance >= 0.0:
        return -math.inf
    return math.log(-math.expm1(log_chance)) if log_chance > -0.7 else math.log1p(-math.exp(log_chance))


@kernel
def log_scale(shape: float, rate: float) -> float:
    """The log of the density's constant factor."""
    return shape * math.log(rate) - math.lgamma(shape)


@kernel
def log_density(lag: float, shape: float, rate: float, scale: float) -> float:
    """`scale` is `log_scale(shape, rate)`, which loops work out once. Zero density at lags <= 0."""
    return scale + (shape - 1.0) * math.log(lag) - rate * lag if lag > 0.0 else -math.inf


@kernel
def _log_near_tail_of_huge_shape(excess: float, shape: float, upper: bool) -> float:
    """Temme's expansion (DLMF 8.12.4) at a lag of (1 + excess) times the mean."""
    side = 1.0 if upper else -1.0
    half_square = 0.0
    for power in range(18, 1, -1):
        half_square = 1.0 / power - excess * half_square
    eta = excess * math.sqrt(2.0 * half_square)
    correction = -1.0 / 3.0 + eta * (1.0 / 12.0 - eta * (2.0 / 135.0 - eta / 864.0)) - 1.0 / (540.0 * shape)
    z = side * eta * math.sqrt(shape / 2.0)
    if z < 25.0:
        scaled_tail = math.exp(z * z) * math.erfc(z)
    else:
        scaled_tail = (1.0 - (0.5 - (0.75 - 1.875 / z**2) / z**2) / z**2) / (z * math.sqrt(math.pi))
    return math.log(scaled_tail / 2.0 + side * correction / math.sqrt(2.0 * math.pi * shape)) - z * z


@kernel
def _log_near_tail(lag: float, shape: float, rate: float, scale: float) -> float:
    """log F by its series below shape + 1, else log S by Lentz's continued fraction (DLMF 8.7.1, 8.9.2)."""
    x = rate * lag
    if shape > _HUGE_SHAPE and abs(x / shape - 1.0) < 0.1:
        return _log_near_tail_of_huge_shape((x - shape) / shape, shape, x >= shape + 1.0)
    front = scale + shape * math.log(lag) - x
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


@kernel
def log_distribution(lag: float, shape: float, rate: float, scale: float) -> float:
    """log F(lag)"""
    if lag <= 0.0:
        return -math.inf
    if rate * lag == math.inf:
        return 0.0
    tail = _log_near_tail(lag, shape, rate, scale)
    return tail if rate * lag < shape + 1.0 else log_complement(tail)


@kernel
def log_survival(lag: float, shape: float, rate: float, scale: float) -> float:
    """log S(lag)"""
    if lag <= 0.0:
        return 0.0
    if rate * lag == math.inf:
        return -math.inf
    tail = _log_near_tail(lag, shape, rate, scale)
    return log_complement(tail) if rate * lag < shape + 1.0 else tail


@kernel
def log_mass(low: float, high: float, shape: float, rate: float, scale: float) -> float:
    """log P(low < delay < high), from whichever tail keeps its precision."""
    if high <= max(low, 0.0):
        return -math.inf
    if rate * low > shape:
        outer, inner = log_survival(low, shape, rate, scale), log_survival(high, shape, rate, scale)
    else:
        outer, inner = log_distribution(high, shape, rate, scale), log_distribution(low, shape, rate, scale)
    return outer + log_complement(inner - outer) if outer > -math.inf else outer


@kernel
def quantile(log_tail: float, upper: bool, shape: float, rate: float, scale: float) -> float:
    """The lag at which log S (if `upper`) or log F equals `log_tail`."""
    if log_tail > -0.69:
        log_tail, upper = log_complement(log_tail), not upper
    if log_tail == -math.inf:
        return math.inf if upper else 0.0
    # Start from Wilson and Hilferty's cube of a normal quantile, or from the power law near zero.
    root = math.sqrt(-2.0 * log_tail)
    normal = root - (2.30753 + 0.27061 * root) / (1.0 + root * (0.99229 + 0.04481 * root))
    cube_root = 1.0 - 1.0 / (9.0 * shape) + (normal if upper else -normal) / (3.0 * math.sqrt(shape))
    if cube_root > 0.3:
        log_lag = math.log(shape / rate) + 3.0 * math.log(cube_root)
    else:
        log_lag = ((log_complement(log_tail) if upper else log_tail) + math.log(shape) - scale) / shape
    # Both log tails are concave in log lag, so Newton's method cannot cycle.
    for _ in range(100):
        lag = math.exp(log_lag)
        if lag == 0.0:
            break
        tail = log_survival(lag, shape, rate, scale) if upper else log_distribution(lag, shape, rate, scale)
        step = (log_tail - tail) / math.exp(scale + shape * log_lag - rate * lag - tail)
        log_lag += min(-step if upper else step, 2.0)
        if abs(step) < 1e-7:
            break
    return math.exp(log_lag)
