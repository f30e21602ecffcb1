"""The model: its fields, its defaults, and the values that each scheme can take."""

import math
from typing import Any

from marshmallow import ValidationError

from induction import defaults
from induction.errors import Path
from induction.model import LEAST_DISPERSION, Background, GammaLaw, GammaPrior, Model, Poisson, Prevention, Value
from induction.question import Scheme
from schemas import limits
from schemas.fields import Choice, Flag, Part, Record
from schemas.priors import Parameter, support, value_json
from schemas.problems import invalid, shown
from schemas.values import lone

_SPREADS = ("sd", "shape", "dispersion")
_ROUNDING = 1 + 1e-12


class LawSchema(Record):
    """A gamma law, by its mean and at most one of `sd`, `shape` and `dispersion`. Each is a number or a prior."""

    mean = Parameter("Left out, uniform from 0 to the length of the longest timeline.", example=1.5)
    sd = Parameter("The standard deviation.", example=0.5)
    shape = Parameter("mean² / variance.")
    dispersion = Parameter("variance / mean². With no spread given, a delay's or a window's is uniform on [1e-4, 1].")


class PreventionSchema(LawSchema):
    """The gamma law of how long a preventative cause holds off its effect."""

    strength = Parameter("The chance that a preventative link works; 1 if left out.", 0)
    profile = Choice(
        "A `window` that blocks; or, in the rate scheme, a `pulse` that rises and fades.", ["window", "pulse"]
    )


class BackgroundSchema(LawSchema):
    """Poisson events, by `rate` or by `mean` gap alone; or regular ones, by a `mean` gap with a spread."""

    rate = Parameter("Events per unit time.", 0)


class BackgroundField(Part):
    def _deserialize(self, value: Any, *place: Any, **options: Any) -> Any:
        if not isinstance(value := lone(value), dict | list):
            if value == "none":
                return None
            raise ValidationError(f'Give "none", or an object such as {{"rate": 0.1}}, not {shown(value)}.')
        return super()._deserialize(value, *place, **options)


class ModelSchema(Record):
    """How causes act. Any number may be a prior instead, and what is left out is integrated over a default prior."""

    delay = Part(LawSchema, "The law of the delay from a cause to its effect.")
    strength = Parameter(
        "The chance that a link works; in the rate scheme, the expected effects of one cause. Left out, U(0, 1).",
        0,
        example=0.9,
    )
    peak = Parameter("Rate scheme, in place of `strength`: the greatest rate that one cause adds.", 0)
    background = BackgroundField(
        BackgroundSchema, 'What nodes do by themselves, or "none". Left out, Poisson at an unknown rate for each node.'
    )
    prevention = Part(PreventionSchema, "How preventative links act.")
    sharing = Choice("Whether links share each unknown parameter or have their own.", ["shared", "per_link"])
    once = Flag("Each node fires at most once, and its watch ends when it does.")


def build_model(fields: dict[str, Any], duration: float, scheme: Scheme = "event") -> Model:
    """Fill in and check what `ModelSchema` loaded at /model. Default priors reach to `duration`."""
    by_peak = "peak" in fields
    if by_peak and "strength" in fields:
        raise invalid(("model", "peak"), "Give `peak` or `strength`, not both.")
    if by_peak and scheme != "rate":
        raise invalid(("model", "peak"), "Only the rate scheme has a `peak`. Give `strength`, or change `scheme`.")
    strength = fields.get("peak" if by_peak else "strength", defaults.STRENGTH)
    if scheme != "rate":
        _check_chance(strength, ("model", "strength"))
    return Model(
        delay=_law(fields.get("delay", {}), duration, ("model", "delay"), "`peak`" if by_peak else None),
        strength=strength,
        background=_background(fields.get("background", {}), duration),
        prevention=_prevention(fields.get("prevention", {}), duration, scheme),
        strength_is="peak" if by_peak else "strength",
        **{key: fields[key] for key in ("sharing", "once") if key in fields},
    )


def model_json(model: Model) -> dict[str, Any]:
    background: Any = "none"
    if isinstance(model.background, Poisson):
        background = {model.background.value_is: value_json(model.background.value)}
    elif model.background is not None:
        background = _law_json(model.background)
    prevention = model.prevention
    return {
        "delay": _law_json(model.delay),
        model.strength_is: value_json(model.strength),
        "background": background,
        "prevention": {
            **_law_json(prevention.window),
            "strength": value_json(prevention.strength),
            "profile": prevention.profile,
        },
        "sharing": model.sharing,
        "once": model.once,
    }


def _law_json(law: GammaLaw) -> dict[str, Any]:
    return {"mean": value_json(law.mean), law.spread_is: value_json(law.spread)}


def _prevention(fields: dict[str, Any], duration: float, scheme: Scheme) -> Prevention:
    where = ("model", "prevention")
    pulse = fields.get("profile") == "pulse"
    if pulse and scheme != "rate":
        raise invalid((*where, "profile"), "Only the rate scheme has a `pulse`. Give `window`, or change `scheme`.")
    window = _law(fields, duration, where, "a `pulse`" if pulse else None)
    prevention = Prevention(window, **{key: fields[key] for key in ("strength", "profile") if key in fields})
    _check_chance(prevention.strength, (*where, "strength"))
    return prevention


def _background(fields: dict[str, Any] | None, duration: float) -> Background:
    where = ("model", "background")
    if fields is None or fields == {"rate": 0}:
        return None
    if "rate" in fields:
        if len(fields) > 1:
            raise invalid(where, "Give `rate` alone, or in its place a `mean` gap with or without a spread.")
        if support(fields["rate"])[1] < limits.SMALLEST:
            raise invalid((*where, "rate"), f"Give 0, or a rate of at least {limits.SMALLEST:g}.")
        return Poisson(fields["rate"], "rate")
    if fields.keys().isdisjoint(_SPREADS):
        return Poisson(fields["mean"], "mean") if fields else defaults.background(duration)
    return _law(fields, duration, where, "a regular background")


def _law(fields: dict[str, Any], duration: float, where: Path, needs_mode: str | None) -> GammaLaw:
    """`needs_mode` names the use, if any, that needs a density with a finite peak."""
    mean = fields["mean"] if "mean" in fields else defaults.mean(duration)
    spreads: list[Any] = [key for key in _SPREADS if key in fields]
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


def _check_chance(value: Value, where: Path) -> None:
    largest = value.mean if isinstance(value, GammaPrior) else support(value)[1]
    if largest > 1:
        raise invalid(where, f"This is a chance, so keep it from 0 to 1, not {shown(largest)}.")
