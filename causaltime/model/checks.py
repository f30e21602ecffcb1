"""Checks of single values. Each returns the value in its one form, or raises a `Refusal` at `where`."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from causaltime.model import limits
from causaltime.model.errors import Path, Refusal, inside
from causaltime.model.wording import listing, shown, suggestion

Checked = TypeVar("Checked")

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def settle(frozen: object, **fields: Any) -> None:
    """Give the fields of a frozen dataclass their checked values."""
    frozen.__dict__.update(fields)


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) or (isinstance(value, Real) and not isinstance(value, bool | np.timedelta64))


def number(value: Any, low: float = -limits.LARGEST, high: float = limits.LARGEST, where: Path = ()) -> float:
    if not _is_number(value):
        raise Refusal(where, f"Give a number, not {shown(value)}.")
    if not low <= value <= high:
        wanted = "above 0" if value <= 0 < low == limits.SMALLEST else f"from {low:g} to {high:g}"
        raise Refusal(where, f"Give a number {wanted}, not {shown(value)}.")
    return float(value) + 0.0


def positive(value: Any, where: Path = ()) -> float:
    return number(value, limits.SMALLEST, where=where)


def whole(value: Any, low: int, high: int, where: Path = ()) -> int:
    if not _is_number(value) or not low <= value <= high or value % 1:
        raise Refusal(where, f"Give a whole number from {low:,} to {high:,}, not {shown(value)}.")
    return int(value)


def time(value: Any, where: Path = ()) -> float:
    checked = number(value, where=where)
    if 0 < abs(checked) < limits.SMALLEST:
        raise Refusal(where, f"Give 0, or a time at least {limits.SMALLEST:g} from 0, not {shown(checked)}.")
    return checked


def flag(value: Any, where: Path = ()) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise Refusal(where, f"Give true or false, not {shown(value)}.")
    return bool(value)


def name(value: Any, where: Path = ()) -> str:
    if not isinstance(value, str):
        raise Refusal(where, f"Give a name in quotes, not {shown(value)}.")
    if not value.strip() or len(value) > limits.NAME_LENGTH:
        raise Refusal(where, f"Give a name that is not blank and has at most {limits.NAME_LENGTH} characters.")
    if not value.isprintable() and _UNPRINTABLE.search(value):
        raise Refusal(where, f"Take the control characters or broken Unicode out of {shown(value)}.")
    return str(value)


def label(value: Any, where: Path = ()) -> str | int:
    """A name, or a whole number in its place: data frames number their trials and participants."""
    return whole(value, -limits.SEED, limits.SEED, where) if _is_number(value) else name(value, where)


def choice(value: Any, choices: Sequence[str], where: Path = ()) -> Any:
    if not isinstance(value, str) or value not in choices:
        raise Refusal(where, f"Give one of {listing(choices)}, not {shown(value)}.")
    return value


def instance(value: Any, kind: Any, example: str, where: Path = ()) -> Any:
    if not isinstance(value, kind):
        raise Refusal(where, f"Give {example}, not {shown(value)}.")
    return value


def known(keys: Iterable[str], fields: Sequence[str], where: Path = ()) -> None:
    """Refuse the first key that is not among the fields."""
    for key in keys:
        if key not in fields:
            advice = suggestion(key, fields) or f" The fields here are {listing(fields, 30)}."
            raise Refusal((*where, key), f"Unknown field.{advice}")


def each(values: Any, check: Callable[[Any], Checked], least: int, most: int, where: Path = ()) -> tuple[Checked, ...]:
    """From `least` to `most` values, or one alone."""
    values = [values] if isinstance(values, str | dict) or not isinstance(values, Iterable) else list(values)
    if not least <= len(values) <= most:
        raise Refusal(where, f"Give from {least} to {most:,} of these, not {len(values):,}.")
    checked: list[Checked] = []
    try:
        for value in values:
            checked.append(check(value))
    except Refusal:
        with inside(*where, len(checked)):
            raise
    return tuple(checked)


def distinct(values: Iterable[Hashable], fault: str, where: Path) -> None:
    seen: dict[Hashable, int] = {}
    for index, value in enumerate(values):
        if (first := seen.setdefault(value, index)) != index:
            raise Refusal((*where, index), f"This {fault} the one at index {first}. Change or remove one of them.")
