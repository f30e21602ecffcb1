"""The fields of a prediction and of a judgment."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from causaltime.model import checks, limits
from causaltime.model.errors import Refusal, inside

ROUNDING = 1e-3
"""How far from 1 a trial's probabilities may sum. R writes four decimals unless told otherwise."""


def choice(value: Any) -> str:
    """Unlike a name, a choice may be blank or long: it can be a list of links."""
    if type(value) is str and value.isprintable():
        return value
    if isinstance(value, dict | list):
        raise Refusal((), "Give the choice's name. Only a batch's predictions can be matched by their links.")
    return str(checks.label(value))


def chance(value: Any) -> float:
    return checks.number(value, 0, 1 + ROUNDING)


def _record(readers: dict[str, Callable[[Any], Any]], needed: tuple[str, ...], given: Any) -> dict[str, Any]:
    checks.known(checks.instance(given, Mapping, "a record, such as a dict"), list(readers))
    record = {field: value for field, value in given.items() if value is not None}
    for field in (*needed, *record):
        with inside(field):
            if field not in record:
                raise Refusal((), "This field is required.")
            record[field] = readers[field](record[field])
    return record


def _listed(check: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda values: checks.each(values, check, 1, limits.PREDICTIONS)


_PLACE: dict[str, Callable[[Any], Any]] = {"trial": checks.label, "part": checks.label}
prediction = partial(
    _record, {"model": checks.name, **_PLACE, "choice": _listed(choice), "probability": _listed(chance)}, ("model",)
)
judgment = partial(
    _record,
    {
        "participant": checks.label,
        **_PLACE,
        "choice": choice,
        "fold": checks.label,
        "density": partial(checks.number, low=0),
    },
    ("participant", "trial", "choice"),
)
