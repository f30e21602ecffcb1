"""The laws of a delay, a prevention window or a background's gaps. Any of their numbers may be a prior."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from causaltime.model import checks, limits
from causaltime.model.arrays import Floats
from causaltime.model.errors import Refusal
from causaltime.model.priors import Prior, UniformPrior, Value, as_chance, as_value, support

Number = Floats | float
Bounds = tuple[Number | None, Number | None]

LEAST_DISPERSION = 1e-4
"""Recorded delays often tie exactly, and an integral over narrower laws than this would diverge."""
_LEAST_WIDTH = math.sqrt(12 * LEAST_DISPERSION)
"""Of a uniform law with that dispersion, as a share of its mean."""
_ROUNDING = 1 + 1e-12


@dataclass(frozen=True)
class Law:
    """A law's fields are its parameters. `kind` names the kernels that serve it, which take its two `numbers`."""

    name: ClassVar[str]
    kind: ClassVar[str]
    may_be_zero: ClassVar[tuple[str, ...]] = ()

    def __post_init__(self) -> None:
        for field, value in self.stated().items():
            self.__dict__[field] = as_value(value, field, 0.0 if field in self.may_be_zero else limits.SMALLEST)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{field}={value!r}' for field, value in self.stated().items())})"

    def stated(self) -> dict[str, Value]:
        """The parameters that were given. One whose `bounds` depend on another comes after it."""
        return {field: value for field, value in self.__dict__.items() if value is not None}

    def completed(self, duration: float) -> Self:
        """With the thesis's priors for what was left out. `duration` is the length of the longest timeline."""
        first = next(iter(self.__dict__))
        return replace(self, **{first: UniformPrior(0.0, duration)}) if self.__dict__[first] is None else self

    def bounds(self, field: str, earlier: Mapping[str, Number]) -> Bounds:
        """Where the prior of a field is cut off, given the values of the earlier ones."""
        return None, None

    def numbers(self, values: Mapping[str, Number]) -> tuple[Number, Number]:
        """What the kernels take, from a value for each stated parameter."""
        raise NotImplementedError

    def check_peak(self, use: str) -> None:
        """Refuse unless the density has a finite greatest value, as this use needs."""


@dataclass(frozen=True, repr=False)
class Gamma(Law):
    """By its `mean` and at most one of `sd`, `shape` (mean^2 / variance) and `dispersion` (1 / shape)."""

    name, kind = "gamma", "gamma"

    mean: Value | None = None
    sd: Value | None = None
    shape: Value | None = None
    dispersion: Value | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(spreads := self._spreads()) > 1:
            raise Refusal((), f"Give one measure of spread, not both `{spreads[0]}` and `{spreads[1]}`.")
        if not spreads or (self.mean is None and self.sd is not None):
            return
        least, most = self._shapes()
        if most * _ROUNDING < limits.LEAST_SHAPE or least > limits.MOST_SHAPE * _ROUNDING:
            raise Refusal(
                (spreads[0],),
                f"This makes the shape (mean² / variance) {least:.3g}. "
                f"Keep it from {limits.LEAST_SHAPE:g} to {limits.MOST_SHAPE:g}.",
            )
        if isinstance(self.__dict__[spreads[0]], Prior) and least * LEAST_DISPERSION >= 1:
            raise Refusal(
                (spreads[0],),
                f"A prior on the spread is cut off at a dispersion of {LEAST_DISPERSION:g} (a shape of "
                f"{1 / LEAST_DISPERSION:g}), which leaves nothing of this one. Widen it, or give a plain number.",
            )

    def _spreads(self) -> list[str]:
        return [field for field in self.stated() if field != "mean"]

    def _shapes(self) -> tuple[float, float]:
        """The least and the greatest shape that the priors allow."""
        stated = self.stated()
        low, high = support(stated[self._spreads()[0]])
        if self.shape is not None:
            return low, high
        if self.dispersion is not None:
            return 1 / high, 1 / low if low else math.inf
        shortest, longest = support(stated["mean"])
        return (shortest / high) ** 2, (longest / low) ** 2 if low >= limits.SMALLEST else math.inf

    def completed(self, duration: float) -> Self:
        law = super().completed(duration)
        return law if self._spreads() else replace(law, dispersion=UniformPrior(LEAST_DISPERSION, 1.0))

    def bounds(self, field: str, earlier: Mapping[str, Number]) -> Bounds:
        if field == "sd":
            return earlier["mean"] * LEAST_DISPERSION**0.5, None
        return LEAST_DISPERSION if field == "dispersion" else None, 1 / LEAST_DISPERSION if field == "shape" else None

    def numbers(self, values: Mapping[str, Number]) -> tuple[Number, Number]:
        shape: Any = values.get("shape")
        if shape is None:
            shape = (values["mean"] / values["sd"]) ** 2 if "sd" in values else 1 / values["dispersion"]
        drawn = isinstance(shape, np.ndarray)
        return values["mean"], np.clip(shape, limits.LEAST_SHAPE, limits.MOST_SHAPE) if drawn else shape

    def check_peak(self, use: str) -> None:
        if self.kind == "gamma" and (least := self._shapes()[0]) * _ROUNDING < 1:
            raise Refusal(
                (self._spreads()[0],),
                f"This allows a shape (mean² / variance) of {least:.3g}, but {use} needs at least 1. "
                "Keep `sd` at most the least `mean`, `shape` at least 1, or `dispersion` at most 1.",
            )


@dataclass(frozen=True, repr=False)
class Lognormal(Gamma):
    """By the `mean` and spread of the delay itself, as for `Gamma`, and not those of its log."""

    name, kind = "lognormal", "lognormal"


@dataclass(frozen=True, repr=False)
class Exponential(Law):
    """By its `mean`."""

    name, kind = "exponential", "gamma"

    mean: Value | None = None

    def numbers(self, values: Mapping[str, Number]) -> tuple[Number, Number]:
        return values["mean"], 1.0


@dataclass(frozen=True, repr=False)
class Uniform(Law):
    """Even from `low` to `high`. Where their priors overlap, that of `high` is cut off just above `low`."""

    name, kind, may_be_zero = "uniform", "uniform", ("low",)

    low: Value | None = None
    high: Value | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low is None or self.high is None:
            raise Refusal(("low" if self.low is None else "high",), "A uniform law needs both `low` and `high`.")
        drawn = isinstance(self.low, Prior) or isinstance(self.high, Prior)
        if support(self.low)[0] * (1 + (_LEAST_WIDTH if drawn else 1e-6)) >= support(self.high)[1]:
            raise Refusal(("high",), 'Give a `high` well above `low`. For one value alone, use "law": "fixed".')

    def bounds(self, field: str, earlier: Mapping[str, Number]) -> Bounds:
        if field == "high":
            return earlier["low"] * (1 + _LEAST_WIDTH), None
        most = support(self.stated()["high"])[1]
        return None, most / (1 + _LEAST_WIDTH) if most < math.inf else None

    def numbers(self, values: Mapping[str, Number]) -> tuple[Number, Number]:
        return values["low"], values["high"]


@dataclass(frozen=True, repr=False)
class Fixed(Law):
    """Always the same `value`, which may be 0. As a delay it needs the clock's `resolution`."""

    name, kind, may_be_zero = "fixed", "fixed", ("value",)

    value: Value | None = None

    def numbers(self, values: Mapping[str, Number]) -> tuple[Number, Number]:
        return values["value"], 0.0

    def check_peak(self, use: str) -> None:
        raise Refusal(("law",), f"A fixed law has no greatest density, which {use} needs. Give another law.")


@dataclass(frozen=True, repr=False, kw_only=True)
class Poisson(Law):
    """A memoryless background, by its `mean` gap or by its `rate`."""

    name, kind, may_be_zero = "poisson", "gamma", ("rate",)

    mean: Value | None = None
    rate: Value | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rate is not None and self.mean is not None:
            raise Refusal((), "Give `rate` alone, or in its place a `mean` gap with or without a spread.")
        if self.rate and support(self.rate)[1] < limits.SMALLEST:
            raise Refusal(("rate",), f"Give 0, or a rate of at least {limits.SMALLEST:g}.")

    def completed(self, duration: float) -> Self:
        return self if self.rate is not None else super().completed(duration)

    def numbers(self, values: Mapping[str, Number]) -> tuple[Number, Number]:
        if "mean" in values:
            return values["mean"], 1.0
        return math.inf if self.rate == 0 else 1 / values["rate"], 1.0


@dataclass(frozen=True, repr=False)
class Bernoulli(Law):
    """A background for the contingency scheme: the `chance` that a node fires by itself in one timeline."""

    name, kind, may_be_zero = "bernoulli", "gamma", ("chance",)

    chance: Value | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.chance is not None:
            checks.settle(self, chance=as_chance(self.chance, ("chance",)))

    def completed(self, duration: float) -> Self:
        return super().completed(1.0)

    def bounds(self, field: str, earlier: Mapping[str, Number]) -> Bounds:
        return None, 1.0

    def numbers(self, values: Mapping[str, Number]) -> tuple[Number, Number]:
        """The mean gap is counted in timelines."""
        return math.inf if self.chance == 0 else 1 / values["chance"], 1.0


LAWS: dict[str, type[Law]] = {law.name: law for law in (Gamma, Exponential, Lognormal, Uniform, Fixed)}
"""Those of a delay or a prevention window."""
NO_BACKGROUND = Poisson(rate=0.0)


def as_law(value: Any, field: str) -> Law | None:
    """A law of delays, or None if it was left out."""
    example = "a law, such as Gamma(mean=1.5, sd=0.5)"
    return None if value is None else checks.instance(value, tuple(LAWS.values()), example, (field,))


def as_background(value: Any) -> Law | None:
    """A `Poisson`, a `Gamma` for regular ticks, or a `Bernoulli`; "none" is a rate of 0. None if it was left out."""
    if value is None or type(value) in (Poisson, Gamma, Bernoulli):
        return value
    if isinstance(value, Exponential):
        return Poisson(mean=value.mean)
    if not isinstance(value, str) or value != "none":
        raise Refusal(("background",), 'A background is "none", Poisson, regular with gamma gaps, or a `chance`.')
    return NO_BACKGROUND
