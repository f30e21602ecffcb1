"""JSON values, read strictly as to type, and leniently as to what R and MATLAB cannot tell apart.

Those languages write a scalar and a list of one alike, and so too `{}` and `[]`.
"""

from collections.abc import Callable
from typing import Any, TypeVar

from marshmallow import ValidationError

from causaltime.model import checks
from causaltime.model.errors import Refusal
from schemas import limits
from schemas.problems import invalid, shown

Checked = TypeVar("Checked")


def checked(check: Callable[..., Checked], /, *values: Any, **fields: Any) -> Checked:
    """Call one of the library's checks or types. Its refusal is an error of the field or schema being loaded."""
    try:
        return check(*values, **fields)
    except Refusal as refusal:
        raise invalid(refusal.where, refusal.detail) from None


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
    return checked(checks.number, lone(value), low, high)


def as_whole(value: Any, low: int, high: int) -> int:
    return checked(checks.whole, lone(value), low, high)


def as_name(value: Any) -> str:
    return checked(checks.name, lone(value))


def as_label(value: Any) -> str | int:
    return checked(checks.label, lone(value))
