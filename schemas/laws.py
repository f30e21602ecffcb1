"""Laws: of a delay, a prevention window, or a background's gaps."""

from dataclasses import fields as dataclass_fields
from typing import Any

from marshmallow import ValidationError, post_load

from causaltime.model.laws import LAWS, Bernoulli, Gamma, Law, Poisson
from causaltime.model.parameters import Prevention
from schemas.fields import Choice, Part, Record
from schemas.priors import Parameter
from schemas.problems import invalid, shown
from schemas.values import checked, lone

_BACKGROUNDS: dict[str, type[Law]] = LAWS | {Poisson.name: Poisson, Bernoulli.name: Bernoulli}


class _LawFields(Record):
    law = Choice("`gamma` if left out.", list(LAWS))
    mean = Parameter("Gamma, exponential and lognormal. Left out, it is learned.", example=1.5)
    sd = Parameter("Gamma and lognormal: the standard deviation.", example=0.5)
    shape = Parameter("In place of `sd`: mean² / variance.")
    dispersion = Parameter("In place of `sd`: variance / mean². With no spread given, it is uniform on [1e-4, 1].")
    low = Parameter("Uniform: the least.")
    high = Parameter("Uniform: the greatest.")
    value = Parameter("Fixed: its one value.")


def _law(given: dict[str, Any], usual: type[Law]) -> Law:
    kind = _BACKGROUNDS[given.pop("law", usual.name)]
    own = [field.name for field in dataclass_fields(kind)]
    for stray in given.keys() - own:
        raise invalid((stray,), f"The {kind.name} law takes {', '.join(own)}. Remove `{stray}`, or name another `law`.")
    return checked(kind, **given)


class LawSchema(_LawFields):
    """A law of delays. Each of its parameters is a number or a prior."""

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Law | None:
        return _law(given, Gamma) if given else None


class PreventionSchema(_LawFields):
    """The law of how long a preventative cause holds off its effect."""

    strength = Parameter("The chance that a preventative link works; 1 if left out.")
    profile = Choice(
        "A `window` that blocks; or, in the rate scheme, a `pulse` that rises and fades.", ["window", "pulse"]
    )

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Prevention:
        strength, profile = given.pop("strength", None), given.pop("profile", None)
        return checked(Prevention, _law(given, Gamma) if given else None, strength, profile)


class BackgroundSchema(_LawFields):
    """Poisson events, by `rate` or by `mean` gap alone; or regular ones, by a `mean` gap with a spread."""

    law = Choice("`poisson`, or `gamma` for regular ticks. Left out, a spread makes it `gamma`.", list(_BACKGROUNDS))
    rate = Parameter("Events per unit time.")
    chance = Parameter("Contingency scheme: the chance of firing unprompted in one timeline (the `bernoulli` law).")

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Law | None:
        if "rate" in given and given.keys() - {"rate", "law"}:
            raise ValidationError("Give `rate` alone, or in its place a `mean` gap with or without a spread.")
        usual = Bernoulli if "chance" in given else Poisson if given.keys() <= {"mean", "rate"} else Gamma
        return _law(given, usual) if given else None


class BackgroundField(Part):
    def _deserialize(self, value: Any, *place: Any, **options: Any) -> Any:
        if not isinstance(value := lone(value), dict | list):
            if value == "none":
                return value
            raise ValidationError(f'Give "none", or an object such as {{"rate": 0.1}}, not {shown(value)}.')
        return super()._deserialize(value, *place, **options)
