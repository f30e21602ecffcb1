"""A parameter's value: a number, or a prior in its place."""

from typing import Any, ClassVar

from marshmallow import ValidationError, post_load

from causaltime.model.priors import GammaPrior, LogUniformPrior, Prior, UniformPrior
from schemas.fields import Described, Many, Number, Part, Record
from schemas.problems import invalid, shown
from schemas.values import checked, lone


class GammaPriorSchema(Record):
    mean = Number(required=True)
    sd = Number(required=True)


class PriorSchema(Record):
    uniform = Many(Number(high=1e300), "", 2, 2)
    log_uniform = Many(Number(), "", 2, 2)
    gamma = Part(GammaPriorSchema)

    @post_load
    def build(self, fields: dict[str, Any], **_: Any) -> Prior:
        if len(fields) != 1:
            raise ValidationError("Give a number, or one prior: `uniform`, `log_uniform` or `gamma`.")
        ((kind, given),) = fields.items()
        try:
            if kind == "gamma":
                return checked(GammaPrior, **given)
            return checked(UniformPrior, *given) if kind == "uniform" else checked(LogUniformPrior, *given)
        except ValidationError as error:
            raise invalid((kind,), error.messages) from None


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
    """A number, or a prior. The library checks the number."""

    shape: ClassVar = {
        "oneOf": [_NUMBER, _only("uniform", _BOUNDS), _only("log_uniform", _BOUNDS), _only("gamma", _MOMENTS)]
    }

    def read(self, value: Any) -> Any:
        if isinstance(lone(value), dict):
            return _PRIOR.load(value)
        if isinstance(lone(value), list):
            raise ValidationError(f'Give a number, or a prior such as {{"uniform": [1, 2]}}, not {shown(value)}.')
        if (number := lone(value)) is None:
            raise ValidationError("Give a value, not null, or leave it out.")
        return number
