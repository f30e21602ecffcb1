"""JSON values, read strictly as to type, and leniently as to what R and MATLAB cannot tell apart.

Those languages write a scalar and a list of one alike, and so too `{}` and `[]`.
"""

import re
from typing import Any

from marshmallow import ValidationError

from schemas import limits
from schemas.problems import shown

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def lone(value: Any) -> Any:
    """The value, out of its list of one if it came in one."""
    return value[0] if type(value) is list and len(value) == 1 else value


def as_list(value: Any) -> list[Any]:
    if type(value) is list:
        return value
    return [] if type(value) is dict and not value else [value]


def as_object(value: Any) -> dict[str, Any]:
    value = lone(value)
    if isinstance(value, dict):
        return value
    if type(value) is list and not value:
        return {}
    raise ValidationError(f"Give an object, not {shown(value)}.")


def as_number(value: Any, low: float = -limits.LARGEST, high: float = limits.LARGEST) -> float:
    value = lone(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise ValidationError(f"Give a number, not {shown(value)}.")
    if not low <= value <= high:
        wanted = "above 0" if value <= 0 < low == limits.SMALLEST else f"from {low:g} to {high:g}"
        raise ValidationError(f"Give a number {wanted}, not {shown(value)}.")
    return value + 0.0


def as_whole(value: Any, low: int, high: int) -> int:
    value = lone(value)
    if type(value) not in (int, float) or not low <= value <= high or value % 1:
        raise ValidationError(f"Give a whole number from {low:,} to {high:,}, not {shown(value)}.")
    return int(value)


def as_name(value: Any) -> str:
    value = lone(value)
    if not isinstance(value, str):
        raise ValidationError(f"Give a name in quotes, not {shown(value)}.")
    if not value.strip() or len(value) > limits.NAME_LENGTH:
        raise ValidationError(f"Give a name that is not blank and has at most {limits.NAME_LENGTH} characters.")
    if not value.isprintable() and _UNPRINTABLE.search(value):
        raise ValidationError(f"Take the control characters or broken Unicode out of {shown(value)}.")
    return value


def as_label(value: Any) -> str | int:
    """A name, or a whole number in its place: data frames number their trials and participants."""
    value = lone(value)
    return as_whole(value, -limits.SEED, limits.SEED) if type(value) in (int, float) else as_name(value)
