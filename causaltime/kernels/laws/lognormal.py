"""The lognormal law, from the mean and shape (mean^2 / variance) of the delay itself.

The record holds the mean and standard deviation of the delay's log.
"""

import math

from causaltime.kernels.chance import Key, normal, rough_normal_quantile
from causaltime.kernels.compiling import loop
from causaltime.kernels.law_record import Law, Outline
from causaltime.kernels.logs import log_subtract, scaled_erfc

_LOG_ROOT_TAU = 0.5 * math.log(2.0 * math.pi)


@loop
def prepare(law: Law, mean: float, shape: float) -> None:
    variance = math.log1p(1.0 / shape)
    law.first, law.second = math.log(mean) - variance / 2.0, math.sqrt(variance)
    law.constant = -math.log(law.second) - _LOG_ROOT_TAU
    law.mean, law.sd, law.mode = mean, mean / math.sqrt(shape), math.exp(law.first - variance)


@loop
def log_density(law: Law, lag: float) -> float:
    log_lag = math.log(lag)
    return law.constant - log_lag - 0.5 * ((log_lag - law.first) / law.second) ** 2


@loop
def _log_normal_survival(z: float) -> float:
    x = z / math.sqrt(2.0)
    return math.log(scaled_erfc(x) / 2.0) - x * x if z > 0.0 else math.log1p(-math.erfc(-x) / 2.0)


@loop
def log_tail(law: Law, lag: float, upper: bool) -> float:
    z = (math.log(lag) - law.first) / law.second
    return _log_normal_survival(z if upper else -z)


@loop
def log_excess(law: Law, lag: float, upper: bool) -> float:
    """Weighted by its own size, the delay is lognormal again."""
    z, side = (math.log(lag) - law.first) / law.second, 1.0 if upper else -1.0
    delays = math.log(law.mean) + _log_normal_survival(side * (z - law.second))
    lags = math.log(lag) + _log_normal_survival(side * z)
    return log_subtract(delays, lags) if upper else log_subtract(lags, delays)


@loop
def quantile(law: Law, log_chance: float, upper: bool) -> float:
    z = rough_normal_quantile(log_chance)
    for _ in range(3):  # Newton's method, which doubles three right digits each time.
        tail = _log_normal_survival(z)
        z += (tail - log_chance) * math.exp(tail + z * z / 2.0 + _LOG_ROOT_TAU)
    return math.exp(law.first + law.second * (z if upper else -z))


@loop
def outline(law: Law, depth: float) -> Outline:
    reach, widening = math.exp(law.second * math.sqrt(2.0 * depth)), min(law.second, 1.0)
    return Outline(law.mode / reach, math.exp(law.first) * reach, False, widening * law.mode, widening, math.inf)


@loop
def draw(law: Law, key: Key) -> float:
    variance = math.log(1.0 + (law.sd / law.mean) ** 2)
    return law.mean * math.exp(math.sqrt(variance) * normal(key) - variance / 2.0)
