"""A parameter's value: a number, or a prior in its place."""

import math
from dataclasses import dataclass
from typing import Any

from causaltime.model import checks, limits
from causaltime.model.errors import Path, Refusal


@dataclass(frozen=True)
class UniformPrior:
    """Even from `low` to `high`."""

    low: float
    high: float

    def __post_init__(self) -> None:
        # A default prior reaches to the timeline's length, which may be twice the largest time.
        _settle_bounds(self, 0.0, 2 * limits.LARGEST)

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2


@dataclass(frozen=True)
class LogUniformPrior:
    """Even in the log, from `low` to `high`."""

    low: float
    high: float

    def __post_init__(self) -> None:
        _settle_bounds(self, limits.SMALLEST, limits.LARGEST)

    @property
    def middle(self) -> float:
        return math.sqrt(self.low * self.high)


@dataclass(frozen=True)
class GammaPrior:
    """A gamma law by its `mean` and `sd`. On a chance it is cut off at 1."""

    mean: float
    sd: float
    high: float = math.inf

    low = 0.0

    def __post_init__(self) -> None:
        checks.settle(self, mean=checks.positive(self.mean, ("mean",)), sd=checks.positive(self.sd, ("sd",)))
        least, most = (self.mean / math.sqrt(shape) for shape in (limits.MOST_SHAPE, limits.LEAST_SHAPE))
        if not least <= self.sd <= most:
            raise Refusal(("sd",), f"With this mean, give an `sd` from {least:.3g} to {most:.3g}.")

    @property
    def middle(self) -> float:
        return self.mean


Prior = UniformPrior | LogUniformPrior | GammaPrior
Value = float | Prior


def as_value(value: Any, field: str, low: float = limits.SMALLEST) -> Value:
    """A prior, or a number of at least `low`."""
    return value if isinstance(value, Prior) else checks.number(value, low, where=(field,))


def as_chance(value: Value, where: Path) -> Value:
    """The value as that of a probability."""
    if (largest := value.mean if isinstance(value, GammaPrior) else support(value)[1]) > 1:
        raise Refusal(where, f"This is a chance, so keep it from 0 to 1, not {largest:.15g}.")
    return GammaPrior(value.mean, value.sd, 1.0) if isinstance(value, GammaPrior) else value


def support(value: Value) -> tuple[float, float]:
    """The least and the greatest that a parameter may be."""
    return (value.low, value.high) if isinstance(value, Prior) else (value, value)


def middle(value: Value) -> float:
    """A typical value."""
    return value.middle if isinstance(value, Prior) else value


def _settle_bounds(prior: UniformPrior | LogUniformPrior, least: float, most: float) -> None:
    low, high = (checks.number(bound, least, most, (index,)) for index, bound in enumerate((prior.low, prior.high)))
    if high - low < max(1e-12 * high, limits.SMALLEST):
        raise Refusal((), "Give [low, high] with high above low, or a plain number for a known value.")
    checks.settle(prior, low=low, high=high)
