"""A delay that is always the same. It has a density only as a clock records it."""

import math

from causaltime.kernels.chance import Key
from causaltime.kernels.compiling import loop
from causaltime.kernels.law_record import Law, Outline

_ROUNDING = 1e-12
"""Of the delay. One that is due at the very end of a span has come by then."""


@loop
def prepare(law: Law, value: float, _: float) -> None:
    law.first, law.second, law.constant = value, 0.0, 0.0
    law.mean, law.sd, law.mode = value, 0.0, value


@loop
def log_density(law: Law, lag: float) -> float:
    return -math.inf


@loop
def log_tail(law: Law, lag: float, upper: bool) -> float:
    return 0.0 if upper == (lag < law.mean * (1.0 - _ROUNDING)) else -math.inf


@loop
def log_excess(law: Law, lag: float, upper: bool) -> float:
    excess = law.mean - lag if upper else lag - law.mean
    return math.log(excess) if excess > _ROUNDING * law.mean else -math.inf


@loop
def quantile(law: Law, log_chance: float, upper: bool) -> float:
    return law.mean


@loop
def outline(law: Law, depth: float) -> Outline:
    return Outline(law.mean, law.mean, True, math.inf, 0.0, math.inf)


@loop
def draw(law: Law, key: Key) -> float:
    return law.mean
