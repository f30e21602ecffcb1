"""Lists of numbers, read straight into arrays: a field for each number would cost fifty times as much."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

import numpy as np
from marshmallow import ValidationError

from causaltime.model.arrays import Floats, Ints
from schemas import limits
from schemas.fields import Described
from schemas.problems import shown
from schemas.values import as_list, as_name, as_number, as_object, as_whole, lone

_NUMBERS = {int, float}


def as_time(value: Any) -> float:
    time = as_number(value)
    if 0 < abs(time) < limits.SMALLEST:
        raise ValidationError(f"Give 0, or a time at least {limits.SMALLEST:g} from 0, not {shown(time)}.")
    return time


def as_times(value: Any) -> Floats:
    """Times, sorted."""
    values = _listed(value)
    # NumPy would take true, "1.5" and null for numbers.
    if values and _NUMBERS.issuperset(map(type, values)):
        with suppress(OverflowError):
            times = np.array(values, np.float64)
            times.sort()
            if _in_range(times):
                return times
    return np.sort(np.array(_each(as_time, values), np.float64))


def as_counts(value: Any) -> Ints:
    return np.array(_each(partial(as_whole, low=0, high=limits.COUNT), _listed(value)), np.int64)


def as_spans(value: Any) -> Floats:
    """[from, to] pairs in the order given. One pair may stand alone."""
    values = _listed(value)
    if len(values) == 2 and all(type(lone(bound)) in _NUMBERS for bound in values):
        values = [values]
    return np.array(_each(_as_span, values), np.float64).reshape(-1, 2)


class Time(Described):
    shape: ClassVar = {"type": "number"}

    def read(self, value: Any) -> float:
        return as_time(value)


class ByNode(Described):
    """An object from node names to series. A node with an empty series is left out."""

    def __init__(self, series: Callable[[Any], Any], items: dict[str, Any], description: str, **options: Any) -> None:
        super().__init__(description, **options)
        self.series = series
        self.metadata = {"type": "object", "additionalProperties": {"type": "array", "items": items}, **self.metadata}

    def read(self, value: Any) -> dict[str, Any]:
        loaded = {}
        for node, values in as_object(value).items():
            try:
                as_name(node)
                if len(series := self.series(values)):
                    loaded[node] = series
            except ValidationError as error:
                raise ValidationError({node: error.messages}) from None
        return dict(sorted(loaded.items())) if len(loaded) > 1 else loaded


def _listed(value: Any) -> list[Any]:
    values = as_list(value.tolist() if isinstance(value, np.ndarray) else value)
    if len(values) > limits.ACTIVATIONS:
        raise ValidationError(f"Give at most {limits.ACTIVATIONS:,} of these, not {len(values):,}.")
    return values


def _in_range(times: Floats) -> bool:
    """Whether `as_time` would pass all of these sorted times. NaN sorts last, and fails."""
    if times[0] >= limits.SMALLEST:
        return bool(times[-1] <= limits.LARGEST)
    sizes = np.abs(times[times != 0])
    return not len(sizes) or bool(sizes.min() >= limits.SMALLEST and sizes.max() <= limits.LARGEST)


def _as_span(value: Any) -> tuple[float, float]:
    if type(value) is not list or len(value) != 2:
        raise ValidationError(f"Give a block as [from, to], not {shown(value)}.")
    opens, closes = _each(as_time, value)
    if closes < opens:
        raise ValidationError(f"This block ends at {shown(closes)}, before it begins. Give it as [from, to].")
    return opens, closes


def _each(read: Callable[[Any], Any], values: list[Any]) -> list[Any]:
    loaded: list[Any] = []
    try:
        for value in values:
            loaded.append(read(value))
    except ValidationError as error:
        raise ValidationError({len(loaded): error.messages}) from None
    return loaded
