"""Gamma laws: of a delay, a prevention window, or the gaps of a regular background."""

import math
from typing import Any

from causaltime.model import defaults
from causaltime.model.errors import Path
from causaltime.model.parameters import LEAST_DISPERSION, GammaLaw
from schemas import limits
from schemas.fields import Record
from schemas.priors import Parameter, support, value_json
from schemas.problems import invalid

SPREADS = ("sd", "shape", "dispersion")
_ROUNDING = 1 + 1e-12


class LawSchema(Record):
    """A gamma law, by its mean and at most one of `sd`, `shape` and `dispersion`. Each is a number or a prior."""

    mean = Parameter("Left out, uniform from 0 to the length of the longest timeline.", example=1.5)
    sd = Parameter("The standard deviation.", example=0.5)
    shape = Parameter("mean² / variance.")
    dispersion = Parameter("variance / mean². With no spread given, a delay's or a window's is uniform on [1e-4, 1].")


def build_law(fields: dict[str, Any], duration: float, where: Path, needs_mode: str | None) -> GammaLaw:
    """`needs_mode` names the use, if any, that needs a density with a finite peak."""
    mean = fields["mean"] if "mean" in fields else defaults.mean(duration)
    spreads: list[Any] = [key for key in SPREADS if key in fields]
    if not spreads:
        return GammaLaw(mean, defaults.DISPERSION, "dispersion")
    if len(spreads) > 1:
        raise invalid(where, f"Give one measure of spread, not both `{spreads[0]}` and `{spreads[1]}`.")
    law = GammaLaw(mean, fields[spreads[0]], spreads[0])
    least, most = _shapes(law)
    where = (*where, law.spread_is)
    if most * _ROUNDING < limits.LEAST_SHAPE or least > limits.MOST_SHAPE * _ROUNDING:
        raise invalid(
            where,
            f"This makes the shape (mean² / variance) {least:.3g}. "
            f"Keep it from {limits.LEAST_SHAPE:g} to {limits.MOST_SHAPE:g}.",
        )
    if not isinstance(law.spread, float) and least * LEAST_DISPERSION >= 1:
        raise invalid(
            where,
            f"A prior on the spread is cut off at a dispersion of {LEAST_DISPERSION:g} (a shape of "
            f"{1 / LEAST_DISPERSION:g}), which leaves nothing of this one. Widen it, or give a plain number.",
        )
    if needs_mode and least * _ROUNDING < 1:
        raise invalid(
            where,
            f"This allows a shape (mean² / variance) of {least:.3g}, but {needs_mode} needs at least 1. "
            "Keep `sd` at most the least `mean`, `shape` at least 1, or `dispersion` at most 1.",
        )
    return law


def _shapes(law: GammaLaw) -> tuple[float, float]:
    """The least and the greatest shape that the law's priors allow."""
    low, high = support(law.spread)
    if law.spread_is == "shape":
        return low, high
    if law.spread_is == "dispersion":
        return 1 / high, 1 / low if low else math.inf
    shortest, longest = support(law.mean)
    return (shortest / high) ** 2, (longest / low) ** 2 if low >= limits.SMALLEST else math.inf


def law_json(law: GammaLaw) -> dict[str, Any]:
    return {"mean": value_json(law.mean), law.spread_is: value_json(law.spread)}
