"""A parameter's value: a number, or a prior in its place."""

import math
from typing import Any, ClassVar

from marshmallow import ValidationError, post_load

from causaltime.model.parameters import GammaPrior, LogUniform, Prior, Uniform, Value
from schemas import limits
from schemas.fields import Described, Many, Number, Part, Record
from schemas.problems import invalid, shown
from schemas.values import as_number, lone


class GammaPriorSchema(Record):
    mean = Number("", limits.SMALLEST, required=True)
    sd = Number("", limits.SMALLEST, required=True)

    @post_load
    def build(self, fields: dict[str, float], **_: Any) -> GammaPrior:
        least, most = (fields["mean"] / math.sqrt(shape) for shape in (limits.MOST_SHAPE, limits.LEAST_SHAPE))
        if not least <= fields["sd"] <= most:
            raise invalid(("sd",), f"With this mean, give an `sd` from {least:.3g} to {most:.3g}.")
        return GammaPrior(**fields)


class PriorSchema(Record):
    # A default prior reaches to the timeline's length, which may be twice the largest time.
    uniform = Many(Number("", 0, 2 * limits.LARGEST), "", 2, 2)
    log_uniform = Many(Number("", limits.SMALLEST), "", 2, 2)
    gamma = Part(GammaPriorSchema)

    @post_load
    def build(self, fields: dict[str, Any], **_: Any) -> Prior:
        if len(fields) != 1:
            raise ValidationError("Give a number, or one prior: `uniform`, `log_uniform` or `gamma`.")
        ((kind, given),) = fields.items()
        if isinstance(given, GammaPrior):
            return given
        low, high = given
        if high - low < max(1e-12 * high, limits.SMALLEST):
            raise invalid((kind,), "Give [low, high] with high above low, or a plain number for a known value.")
        return Uniform(low, high) if kind == "uniform" else LogUniform(low, high)


def _only(key: str, shape: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "title": key,
        "properties": {key: shape},
        "required": [key],
        "additionalProperties": False,
    }


_NUMBER = {"type": "number"}
_BOUNDS = {"type": "array", "items": _NUMBER, "minItems": 2, "maxItems": 2, "description": "[low, high]"}
_MOMENTS = {"type": "object", "properties": {"mean": _NUMBER, "sd": _NUMBER}, "required": ["mean", "sd"]}
_PRIOR = PriorSchema()


class Parameter(Described):
    """A number from `low` to `high`, or a prior. A prior with no upper end is cut to fit by the engine."""

    shape: ClassVar = {
        "oneOf": [_NUMBER, _only("uniform", _BOUNDS), _only("log_uniform", _BOUNDS), _only("gamma", _MOMENTS)]
    }

    def __init__(
        self, description: str, low: float = limits.SMALLEST, high: float = limits.LARGEST, **options: Any
    ) -> None:
        super().__init__(description, **options)
        self.low, self.high = low, high

    def read(self, value: Any) -> Value:
        if isinstance(lone(value), dict):
            return _PRIOR.load(value)
        if isinstance(lone(value), list):
            raise ValidationError(f'Give a number, or a prior such as {{"uniform": [1, 2]}}, not {shown(value)}.')
        return as_number(value, self.low, self.high)


def support(value: Value) -> tuple[float, float]:
    """The least and the greatest that a parameter may be."""
    if isinstance(value, Uniform | LogUniform):
        return value.low, value.high
    return (0.0, math.inf) if isinstance(value, GammaPrior) else (value, value)


def value_json(value: Value) -> Any:
    if isinstance(value, Uniform | LogUniform):
        return {"uniform" if isinstance(value, Uniform) else "log_uniform": [value.low, value.high]}
    return {"gamma": {"mean": value.mean, "sd": value.sd}} if isinstance(value, GammaPrior) else value
