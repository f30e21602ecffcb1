"""Lists of numbers, checked straight into arrays: a call for each number would cost fifty times as much."""

from contextlib import suppress
from typing import Any

import numpy as np

from causaltime.model import checks, limits
from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal
from causaltime.model.wording import shown

_NUMBERS = {int, float}


def times(values: Any) -> Floats:
    """A sorted copy."""
    if type(values) is not list and hasattr(values, "__array__"):
        values = np.atleast_1d(values)
        plain = values.ndim == 1 and values.dtype.kind in "fiu"
    else:
        # NumPy would take true, "1.5" and None for numbers.
        plain = type(values) is list and _NUMBERS.issuperset(map(type, values))
    if plain and 0 < len(values) <= limits.ACTIVATIONS:
        with suppress(OverflowError):
            array = np.array(values, np.float64)
            array.sort()
            if _in_range(array):
                return array
    return np.sort(np.array(checks.each(values, checks.time, 0, limits.ACTIVATIONS), np.float64))


def counts(values: Any) -> Ints:
    return np.array(
        checks.each(values, lambda count: checks.whole(count, 0, limits.COUNT), 0, limits.ACTIVATIONS), np.int64
    )


def spans(values: Any) -> Floats:
    """[from, to] pairs in the order given. One pair may stand alone."""
    pairs = checks.each(values, lambda pair: pair, 0, limits.ACTIVATIONS)
    alone = len(pairs) == 2 and all(isinstance(bound, int | float | np.number) for bound in pairs)
    return np.array(checks.each([pairs] if alone else pairs, _span, 0, limits.ACTIVATIONS), np.float64).reshape(-1, 2)


def _in_range(ordered: Floats) -> bool:
    """Whether `checks.time` would pass them all. NaN sorts last, and fails."""
    if ordered[0] >= limits.SMALLEST:
        return bool(ordered[-1] <= limits.LARGEST)
    sizes = np.abs(ordered[ordered != 0])
    return not len(sizes) or bool(sizes.min() >= limits.SMALLEST and sizes.max() <= limits.LARGEST)


def _span(value: Any) -> tuple[float, float]:
    if not isinstance(value, list | tuple | np.ndarray) or len(value) != 2:
        raise Refusal((), f"Give a block as [from, to], not {shown(value)}.")
    opens, closes = checks.each(value, checks.time, 2, 2)
    if closes < opens:
        raise Refusal((), f"This block ends at {shown(closes)}, before it begins. Give it as [from, to].")
    return opens, closes
