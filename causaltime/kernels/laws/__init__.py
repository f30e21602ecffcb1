"""A law of delays inside kernels, whichever kind it is.

Each kind is a module here, with these functions of a `LAW` record:

    prepare(law, first, second)     fills in its own fields, and `mean`, `sd` and `mode`
    log_density(law, lag)           for a lag above 0
    log_tail(law, lag, upper)       log S if `upper`, or else log F; for a finite lag above 0
    log_excess(law, lag, upper)     log E[max(X - lag, 0)] if `upper`, or else log E[max(lag - X, 0)]; likewise
    quantile(law, log_tail, upper)  the inverse of `log_tail`, for a tail above 0 and under a half
    outline(law, depth)             an `Outline`, in which `depth` nats below the top is negligible
    draw(law, key)                  a delay, by a method that shares no formula with the above
"""

import math
from collections.abc import Callable
from importlib import import_module
from typing import Any

from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import NO, YES
from causaltime.kernels.law_kinds import FIRST, KIND, KINDS, SECOND, STRENGTH
from causaltime.kernels.law_record import Law
from causaltime.kernels.logs import log_add, log_complement, log_subtract
from causaltime.model.arrays import Floats

_ON_THE_GRID = 2e-3
"""In steps of the clock. Lags this near a whole number of steps differ from it by rounding alone."""
_GENTLE = 0.03
"""Where the log density changes by less than this in a step, three points give its blur to 1e-8."""


def _by_kind(name: str) -> Callable[..., Any]:
    """The kinds' functions of this name as one, which branches on the law. The first kind costs one comparison."""

    def either(kind: int, own: Callable[..., Any], others: Callable[..., Any]) -> Callable[..., Any]:
        def of_two(law: Law, a: Any) -> Any:
            return own(law, a) if law.kind == kind else others(law, a)

        def of_three(law: Law, a: Any, b: Any) -> Any:
            return own(law, a, b) if law.kind == kind else others(law, a, b)

        function: Any = of_two if own.__code__.co_argcount == 2 else of_three
        function.__qualname__ = f"{name}_from_kind_{kind}"
        return loop(function)

    *functions, chain = (getattr(import_module(f"{__name__}.{kind}"), name) for kind in KINDS)
    for kind in reversed(range(len(functions))):
        chain = either(kind, functions[kind], chain)
    return chain


_prepare, _log_density, _log_tail, _log_excess, _quantile, outline, draw = map(
    _by_kind, ("prepare", "log_density", "log_tail", "log_excess", "quantile", "outline", "draw")
)


@loop
def set_law(law: Law, numbers: Floats, step: float) -> None:
    """Fill in a record from a row of numbers, for a clock of this step."""
    law.kind, law.step, law.itself = int(numbers[KIND]), step, 0.0
    law.strength, law.log_strength = numbers[STRENGTH], math.log(numbers[STRENGTH])
    _prepare(law, numbers[FIRST], numbers[SECOND])


@loop
def log_density(law: Law, lag: float) -> float:
    """log f(lag); -inf at lags up to 0."""
    return _log_density(law, lag) if lag > 0.0 else -math.inf


@loop
def log_tail(law: Law, lag: float, upper: bool) -> float:
    """log S(lag) if `upper`, or else log F(lag)."""
    if 0.0 < lag < math.inf:
        return _log_tail(law, lag, upper)
    return 0.0 if upper == (lag <= 0.0) else -math.inf


@loop
def log_distribution(law: Law, lag: float) -> float:
    """log F(lag)"""
    return log_tail(law, lag, NO)


@loop
def log_survival(law: Law, lag: float) -> float:
    """log S(lag)"""
    return log_tail(law, lag, YES)


@loop
def log_mass(law: Law, low: float, high: float) -> float:
    """log P(low < delay <= high), from whichever tail keeps its precision."""
    if high <= max(low, 0.0):
        return -math.inf
    upper = low > law.mean
    return log_subtract(log_tail(law, low if upper else high, upper), log_tail(law, high if upper else low, upper))


@loop
def quantile(law: Law, log_chance: float, upper: bool) -> float:
    """The lag at which log S (if `upper`) or log F equals `log_chance`."""
    if log_chance > -0.69:
        log_chance, upper = log_complement(log_chance), not upper
    if log_chance == -math.inf:
        return math.inf if upper else 0.0
    return _quantile(law, log_chance, upper)


@loop
def log_excess(law: Law, lag: float, upper: bool) -> float:
    """The log of the integral of S beyond the lag if `upper`, or else of F up to it."""
    if lag > 0.0:
        return _log_excess(law, lag, upper)
    return math.log(law.mean - lag) if upper else -math.inf


@loop
def _log_blurred(law: Law, lag: float) -> float:
    """The density blurred by a triangle one step wide each way, as both ends of a lag are rounded."""
    step = law.step
    whole = math.floor(lag / step + 0.5)
    lag = whole * step if abs(lag / step - whole) < _ON_THE_GRID else lag
    middle = log_density(law, lag)
    before, after = log_density(law, lag - step) - middle, log_density(law, lag + step) - middle
    if abs(before) < _GENTLE and abs(after) < _GENTLE:
        return middle + math.log((math.exp(before) + 10.0 + math.exp(after)) / 12.0)
    # The triangle is the second difference of a ramp.
    upper = lag > law.mean
    sides = log_add(log_excess(law, lag - step, upper), log_excess(law, lag + step, upper))
    blurred = log_subtract(sides, math.log(2.0) + log_excess(law, lag, upper)) - 2.0 * math.log(step)
    # Tied events on one node are put in order, and each pair is then met one way round only.
    return blurred + math.log(2.0) if law.itself and lag == 0.0 else blurred


@loop
def log_recorded(law: Law, lag: float) -> float:
    """The log density of a lag as the clock records it."""
    if lag <= law.itself:
        return -math.inf
    return _log_blurred(law, lag) if law.step else _log_density(law, lag)
