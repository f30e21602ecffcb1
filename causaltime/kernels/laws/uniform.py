"""The uniform law, from its least and its greatest delay, both of which can occur."""

import math

from causaltime.kernels.chance import Key, uniform
from causaltime.kernels.compiling import loop
from causaltime.kernels.law_record import Law, Outline

_ROUNDING = 1e-9
"""Of the greatest delay. A lag is a difference of two times, so one meant to lie on an edge may just miss it."""


@loop
def prepare(law: Law, low: float, high: float) -> None:
    law.first, law.second, law.constant = low, high, -math.log(high - low)
    law.mean, law.sd, law.mode = (low + high) / 2.0, (high - low) / math.sqrt(12.0), (low + high) / 2.0


@loop
def log_density(law: Law, lag: float) -> float:
    slack = _ROUNDING * law.second
    return law.constant if law.first - slack <= lag <= law.second + slack else -math.inf


@loop
def _inside(law: Law, lag: float, upper: bool) -> float:
    """How far the lag lies within the upper or the lower edge."""
    distance = law.second - lag if upper else lag - law.first
    return distance if distance > _ROUNDING * (law.second if upper else law.first) else 0.0


@loop
def log_tail(law: Law, lag: float, upper: bool) -> float:
    return min(math.log(_inside(law, lag, upper)) + law.constant, 0.0)


@loop
def log_excess(law: Law, lag: float, upper: bool) -> float:
    inside, width = _inside(law, lag, upper), law.second - law.first
    return math.log(inside**2 / (2.0 * width) if inside < width else inside - width / 2.0)


@loop
def quantile(law: Law, log_chance: float, upper: bool) -> float:
    inside = math.exp(log_chance - law.constant)
    return law.second - inside if upper else law.first + inside


@loop
def outline(law: Law, depth: float) -> Outline:
    return Outline(law.first, law.second, True, math.inf, 0.0, math.inf)


@loop
def draw(law: Law, key: Key) -> float:
    return law.first + (law.second - law.first) * uniform(key)
