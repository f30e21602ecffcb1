"""Fields that are strict about types, and lenient about what R and MATLAB cannot tell apart.

Those languages write a scalar and a list of one alike, and so too `{}` and `[]`. Every field takes its description
first and an `example` last, for the OpenAPI document.
"""

import re
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar

from marshmallow import Schema, ValidationError, fields

from schemas import limits
from schemas.problems import listing, shown, suggestion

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


class Record(Schema):
    """A JSON object whose unknown fields are refused by name."""

    def load(self, data: Any, **options: Any) -> Any:
        data = as_object(data)
        known = self.load_fields
        if not data.keys() <= known.keys():
            unknown = islice((key for key in data if key not in known), limits.ERRORS)
            advice = f" The fields here are {listing(known, 30)}."
            raise ValidationError({key: [f"Unknown field.{suggestion(key, known) or advice}"] for key in unknown})
        return super().load(data, **options)


class Described(fields.Field[Any]):
    """A field with a description. Subclasses say how to `read` it and give its JSON Schema as `shape`."""

    shape: ClassVar[Mapping[str, Any]] = {}
    default_error_messages: ClassVar[dict[str, str]] = {  # type: ignore[misc]
        "required": "This field is required.",
        "null": "Give a value, not null, or leave it out.",
    }

    def __init__(self, description: str = "", *, example: Any = None, **options: Any) -> None:
        super().__init__(metadata={**self.shape, **_notes(description, example)}, **options)

    def read(self, value: Any) -> Any:
        raise NotImplementedError

    def _deserialize(self, value: Any, attr: str | None, data: Any, **options: Any) -> Any:
        # R writes NULL as {} and MATLAB as [].
        if self.allow_none and type(value) in (list, dict) and not value:
            return None
        return self.read(value)


class Number(Described):
    def __init__(
        self, description: str = "", low: float = -limits.LARGEST, high: float = limits.LARGEST, **options: Any
    ) -> None:
        super().__init__(description, **options)
        self.low, self.high = low, high
        self.metadata = {"type": "number", "minimum": low, "maximum": high, **self.metadata}

    def read(self, value: Any) -> float:
        return as_number(value, self.low, self.high)


class Whole(Described):
    def __init__(self, description: str, low: int, high: int, **options: Any) -> None:
        super().__init__(description, **options)
        self.low, self.high = low, high
        self.metadata = {"type": "integer", "minimum": low, "maximum": high, **self.metadata}

    def read(self, value: Any) -> int:
        return as_whole(value, self.low, self.high)


class Flag(Described):
    shape: ClassVar = {"type": "boolean"}

    def read(self, value: Any) -> bool:
        if not isinstance(value := lone(value), bool):
            raise ValidationError(f"Give true or false, not {shown(value)}.")
        return value


class Name(Described):
    shape: ClassVar = {"type": "string", "minLength": 1, "maxLength": limits.NAME_LENGTH}

    def read(self, value: Any) -> str:
        return as_name(value)


class Label(Described):
    shape: ClassVar = {"type": ["string", "integer"]}

    def read(self, value: Any) -> str | int:
        return as_label(value)


class Choice(Described):
    def __init__(self, description: str, choices: Sequence[str], **options: Any) -> None:
        super().__init__(description, **options)
        self.choices = choices
        self.metadata = {"type": "string", "enum": list(choices), **self.metadata}

    def read(self, value: Any) -> str:
        if not isinstance(value := lone(value), str) or value not in self.choices:
            raise ValidationError(f"Give one of {listing(self.choices)}, not {shown(value)}.")
        return value


class Part(fields.Nested):
    """An object with a schema of its own."""

    default_error_messages = Described.default_error_messages

    def __init__(self, schema: Any, description: str = "", *, example: Any = None, **options: Any) -> None:
        super().__init__(schema, metadata=_notes(description, example), **options)


class Many(fields.List[Any]):
    """A list of `least` to `most` values, or one value alone."""

    default_error_messages = Described.default_error_messages

    def __init__(
        self, inner: Any, description: str, most: int, least: int = 0, *, example: Any = None, **options: Any
    ) -> None:
        super().__init__(
            inner, metadata={"minItems": least, "maxItems": most, **_notes(description, example)}, **options
        )
        self.least, self.most = least, most

    def _deserialize(self, value: Any, attr: str | None, data: Any, **options: Any) -> list[Any]:
        values = as_list(value)
        if not self.least <= len(values) <= self.most:
            raise ValidationError(f"Give from {self.least} to {self.most:,} of these, not {len(values):,}.")
        loaded, errors = [], {}
        for index, each in enumerate(values):
            try:
                loaded.append(self.read_one(each))
            except ValidationError as error:
                errors[index] = error.messages
                if len(errors) == limits.ERRORS:
                    break
        if errors:
            raise ValidationError(errors)
        return loaded

    def read_one(self, value: Any) -> Any:
        return self.inner.deserialize(value)


class Rows(Many):
    """Many flat records of a schema with no hooks or defaults. Well-formed ones skip marshmallow's overhead."""

    def __init__(self, schema: type[Record], description: str, most: int, least: int = 0, **options: Any) -> None:
        super().__init__(Part(schema), description, most, least, **options)
        declared: dict[str, Any] = schema().load_fields
        self.readers = {key: field.read for key, field in declared.items()}
        self.needed = {key for key, field in declared.items() if field.required}

    def read_one(self, value: Any) -> Any:
        if type(value) is dict and value.keys() >= self.needed:
            try:
                return {key: self.readers[key](cell) for key, cell in value.items()}
            except (KeyError, ValidationError):
                pass  # The schema names every fault.
        return super().read_one(value)


class Keyed(Described):
    """An object with keys of the caller's choosing, and values of one kind."""

    shape: ClassVar = {"type": "object"}

    def __init__(self, values: fields.Field[Any], description: str = "", **options: Any) -> None:
        super().__init__(description, **options)
        self.values = values

    def read(self, value: Any) -> dict[str, Any]:
        loaded = {}
        for key, each in as_object(value).items():
            try:
                loaded[key] = self.values.deserialize(each)
            except ValidationError as error:
                raise ValidationError({key: error.messages}) from None
        return loaded


def _notes(description: str, example: Any) -> dict[str, Any]:
    notes: dict[str, Any] = {"description": description} if description else {}
    return notes if example is None else {**notes, "examples": [example]}
