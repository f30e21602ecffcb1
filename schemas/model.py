"""The model: its fields, its defaults, and the values that each scheme can take."""

from typing import Any

from marshmallow import ValidationError

from causaltime.model import defaults
from causaltime.model.errors import Path
from causaltime.model.parameters import Background, GammaPrior, Model, Poisson, Prevention, Value
from causaltime.model.question import Scheme
from schemas import limits
from schemas.fields import Choice, Flag, Part, Record
from schemas.laws import SPREADS, LawSchema, build_law, law_json
from schemas.priors import Parameter, support, value_json
from schemas.problems import invalid, shown
from schemas.values import lone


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
    background = _background(fields.get("background", {}), duration)
    _check_busyness(background, duration)
    return Model(
        delay=build_law(fields.get("delay", {}), duration, ("model", "delay"), "`peak`" if by_peak else None),
        strength=strength,
        background=background,
        prevention=_prevention(fields.get("prevention", {}), duration, scheme),
        strength_is="peak" if by_peak else "strength",
        **{key: fields[key] for key in ("sharing", "once") if key in fields},
    )


def model_json(model: Model) -> dict[str, Any]:
    background: Any = "none"
    if isinstance(model.background, Poisson):
        background = {model.background.value_is: value_json(model.background.value)}
    elif model.background is not None:
        background = law_json(model.background)
    prevention = model.prevention
    return {
        "delay": law_json(model.delay),
        model.strength_is: value_json(model.strength),
        "background": background,
        "prevention": {
            **law_json(prevention.window),
            "strength": value_json(prevention.strength),
            "profile": prevention.profile,
        },
        "sharing": model.sharing,
        "once": model.once,
    }


def _prevention(fields: dict[str, Any], duration: float, scheme: Scheme) -> Prevention:
    where = ("model", "prevention")
    pulse = fields.get("profile") == "pulse"
    if pulse and scheme != "rate":
        raise invalid((*where, "profile"), "Only the rate scheme has a `pulse`. Give `window`, or change `scheme`.")
    window = build_law(fields, duration, where, "a `pulse`" if pulse else None)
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
    if fields.keys().isdisjoint(SPREADS):
        return Poisson(fields["mean"], "mean") if fields else defaults.background(duration)
    return build_law(fields, duration, where, "a regular background")


def _check_busyness(background: Background, duration: float) -> None:
    if background is None:
        return
    least, most = support(background.value if isinstance(background, Poisson) else background.mean)
    by_rate = isinstance(background, Poisson) and background.value_is == "rate"
    fewest = duration * least if by_rate else duration / max(most, limits.SMALLEST)
    if fewest > limits.BACKGROUND_EVENTS:
        raise invalid(
            ("model", "background"),
            f"This expects {fewest:.3g} events in one timeline, and the limit is {limits.BACKGROUND_EVENTS:g}. "
            "Check that it is in the timelines' unit of time, and that `start` is given.",
        )


def _check_chance(value: Value, where: Path) -> None:
    largest = value.mean if isinstance(value, GammaPrior) else support(value)[1]
    if largest > 1:
        raise invalid(where, f"This is a chance, so keep it from 0 to 1, not {shown(largest)}.")
