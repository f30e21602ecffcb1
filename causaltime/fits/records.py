"""The fields of a prediction, of a judgment and of a model."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np

from causaltime.fits.study import RESPONSES, SIGNS
from causaltime.model import checks, limits
from causaltime.model.errors import Refusal, inside

Reader = Callable[[Any], Any]

ROUNDING = 1e-3
"""How far from 1 a trial's probabilities may sum. R writes four decimals unless told otherwise."""
MOST_MODELS, MOST_CANDIDATES, MOST_FEATURES = 200, 10_000, 30
MOST_NUMBERS = 32_000_000
"""Choices times features, over all the models of a request."""
_LARGEST_FEATURE = 1e100
"""Exponential costs are vast."""
_LONG = 50
"""A list of this length is checked faster as a whole."""


def choice(value: Any) -> str:
    """Unlike a name, a choice may be blank or long: it can be a list of links."""
    if type(value) is str and value.isprintable():
        return value
    if isinstance(value, dict | list):
        raise Refusal((), "Give the choice's name. Only a batch's predictions can be matched by their links.")
    return str(checks.label(value))


def _numbers(values: Any, low: float, high: float) -> Any:
    if type(values) in (float, int):
        return (checks.number(values, low, high),)
    if type(values) is list and len(values) >= _LONG and set(map(type, values)) <= {float}:
        values = np.array(values)
    plain = isinstance(values, np.ndarray) and values.dtype == float and values.ndim == 1 and len(values)
    if plain and low <= values.min() and values.max() <= high:
        return values
    return checks.each(values, lambda value: checks.number(value, low, high), 1, limits.PREDICTIONS)


def _labels(values: Any, check: Reader) -> Any:
    if type(values) in (str, int):
        return (check(values),)
    if type(values) is list and _LONG <= len(values) <= limits.PREDICTIONS and set(map(type, values)) <= {int, str}:
        try:
            return list(map({value: check(value) for value in set(values)}.__getitem__, values))
        except Refusal:
            pass  # One by one, the fault is given its place.
    return checks.each(values, check, 1, limits.PREDICTIONS)


_values = partial(_numbers, low=-_LARGEST_FEATURE, high=_LARGEST_FEATURE)


def _features(given: Any) -> dict[str, Any]:
    features = {}
    for name, values in checks.instance(given, Mapping, "each feature's name with its number").items():
        with inside(str(name)):
            features[checks.name(name)] = _values(values)
    return features


PREDICTION: dict[str, Reader] = {
    "model": checks.name,
    "grid": checks.number,
    "trial": partial(_labels, check=checks.label),
    "part": partial(_labels, check=checks.label),
    "time": _values,
    "choice": partial(_labels, check=choice),
    "probability": partial(_numbers, low=0, high=1 + ROUNDING),
    "value": _values,
    "features": _features,
}
JUDGMENT: dict[str, Reader] = {
    "participant": checks.label,
    "trial": checks.label,
    "part": checks.label,
    "time": checks.number,
    "choice": choice,
    "rating": checks.number,
    "weight": partial(checks.number, low=0, high=limits.COUNT),
    "fold": checks.label,
    "density": partial(checks.number, low=0),
}
MODEL: dict[str, Reader] = {
    "model": checks.name,
    "grid": checks.number,
    "response": partial(checks.choice, choices=RESPONSES),
    "lapse": checks.flag,
    "features": partial(checks.each, check=checks.name, least=1, most=MOST_FEATURES),
    "signs": partial(checks.each, check=partial(checks.choice, choices=list(SIGNS)), least=1, most=MOST_FEATURES),
}


def _record(readers: dict[str, Reader], needed: str, given: Any) -> dict[str, Any]:
    checks.known(checks.instance(given, Mapping, "a record, such as a dict"), list(readers))
    record = {field: value for field, value in given.items() if value is not None}
    if needed not in record:
        raise Refusal((needed,), "This field is required.")
    for field, value in record.items():
        with inside(field):
            record[field] = readers[field](value)
    return record


def read(predictions: Any, judgments: Any, models: Any) -> tuple[list[Any], list[Any], list[Any]]:
    """The library's three tables, checked. Each is a data frame or a list of dicts."""
    listed = _table("models", () if models is None else _rows(models), MODEL, "model", 0, MOST_CANDIDATES)
    if hasattr(predictions, "groupby"):
        wanted = dict.fromkeys(name for model in listed for name in model.get("features", ()))
        if columns := [name for name in wanted if name in predictions and name not in PREDICTION]:
            features = predictions[columns].to_dict("records")
            predictions = predictions.drop(columns=columns).assign(features=features)
    return (
        _table("predictions", _rows(predictions), PREDICTION, "trial", 1, limits.PREDICTIONS),
        _table("judgments", _rows(judgments), JUDGMENT, "trial", 1, limits.JUDGMENTS),
        listed,
    )


def _rows(table: Any) -> Iterable[Any]:
    """A frame's empty cells are fields left out."""
    return table.astype(object).where(table.notna(), None).to_dict("records") if hasattr(table, "groupby") else table


def _table(name: str, rows: Any, readers: dict[str, Reader], needed: str, least: int, most: int) -> list[Any]:
    return list(checks.each(rows, partial(_record, readers, needed), least, most, (name,)))
