"""Faults in the input, each with a JSON Pointer to its place."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from marshmallow import ValidationError
from marshmallow.exceptions import SCHEMA

from causaltime.model.errors import Path, Refusal
from causaltime.model.wording import listing, shown, suggestion
from schemas import limits

__all__ = ["faults", "field_errors", "invalid", "listing", "pointer", "shown", "suggestion"]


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
