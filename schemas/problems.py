"""Faults in the input, each with a JSON Pointer to its place."""

import difflib
import reprlib
from collections.abc import Collection, Iterator
from itertools import islice
from typing import Any

from marshmallow import ValidationError
from marshmallow.exceptions import SCHEMA

from causaltime.model.errors import Path, Refusal
from schemas import limits

_BRIEF = reprlib.Repr()
_BRIEF.maxstring, _BRIEF.maxlevel = 60, 2


def field_errors(error: ValidationError | Refusal) -> list[dict[str, str]]:
    """The `errors` of a problem document."""
    found = [(error.where, error.detail)] if isinstance(error, Refusal) else faults(error)
    return [{"pointer": pointer(where), "detail": _encodable(detail)} for where, detail in found]


def faults(error: ValidationError) -> list[tuple[Path, str]]:
    return list(islice(_walk(error.normalized_messages(), ()), limits.ERRORS))


def pointer(where: Path) -> str:
    steps = (str(step)[: limits.NAME_LENGTH].replace("~", "~0").replace("/", "~1") for step in where)
    return _encodable("".join(f"/{step}" for step in steps))


def invalid(where: Path, detail: str | list[Any] | dict[Any, Any]) -> ValidationError:
    """An error at `where`, counted from the field or schema that raises it."""
    messages: Any = [detail] if isinstance(detail, str) else detail
    for step in reversed(where):
        messages = {step: messages}
    return ValidationError(messages)


def shown(value: object) -> str:
    """A caller's value, cut short enough to quote in a message."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, int | float):
        return f"{value:.15g}" if not abs(value) > 1e308 else "a number that large"
    return _BRIEF.repr(value)


def listing(names: Collection[str], most: int = 16) -> str:
    return ", ".join(map(shown, islice(names, most))) + (", ..." if len(names) > most else "")


def suggestion(name: object, known: Collection[str]) -> str:
    """A question to append to a message if `name` looks like a slip for a known one."""
    folded = {other.casefold(): other for other in known}
    close = difflib.get_close_matches(str(name)[:100].strip().casefold(), folded, n=1, cutoff=0.7)
    return f" Did you mean {shown(folded[close[0]])}?" if close else ""


def _walk(messages: Any, where: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(messages, dict):
        for key, inner in messages.items():
            yield from _walk(inner, where if key == SCHEMA else (*where, key))
    elif isinstance(messages, list):
        for inner in messages:
            yield from _walk(inner, where)
    else:
        yield where, str(messages)


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()
