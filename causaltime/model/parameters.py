"""How causes bring about and prevent effects: each parameter is a number or a prior."""

from dataclasses import dataclass
from typing import Literal

LEAST_DISPERSION = 1e-4
"""Recorded delays often tie exactly, and an integral over narrower laws than this would diverge."""


@dataclass(frozen=True)
class Uniform:
    low: float
    high: float


@dataclass(frozen=True)
class LogUniform:
    low: float
    high: float


@dataclass(frozen=True)
class GammaPrior:
    mean: float
    sd: float


Prior = Uniform | LogUniform | GammaPrior
Value = float | Prior


@dataclass(frozen=True)
class GammaLaw:
    """A gamma law by its mean and one measure of spread. Dispersion is variance / mean^2, or 1 / shape."""

    mean: Value
    spread: Value
    spread_is: Literal["sd", "shape", "dispersion"]


@dataclass(frozen=True)
class Poisson:
    """A memoryless background, by its rate or by its mean gap."""

    value: Value
    value_is: Literal["rate", "mean"]


Background = Poisson | GammaLaw | None
"""What a node does by itself: Poisson events, the ticks of a regular gamma renewal, or nothing."""


@dataclass(frozen=True)
class Prevention:
    window: GammaLaw
    strength: Value = 1.0
    profile: Literal["window", "pulse"] = "window"


@dataclass(frozen=True)
class Model:
    """A model with every default filled in. With `strength_is="peak"`, `strength` is the greatest added rate."""

    delay: GammaLaw
    strength: Value
    background: Background
    prevention: Prevention
    strength_is: Literal["strength", "peak"] = "strength"
    sharing: Literal["shared", "per_link"] = "shared"
    once: bool = False
