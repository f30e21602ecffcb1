"""The marshmallow fields that requests are made of. Each takes a description, and may take an `example`."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, ClassVar

from marshmallow import Schema, ValidationError, fields

from causaltime.model import checks
from schemas import limits
from schemas.problems import listing, shown, suggestion
from schemas.values import as_label, as_list, as_name, as_number, as_object, as_whole, checked, lone

_MESSAGES: dict[str, Any] = {"required": "This field is required.", "null": "Give a value, not null, or leave it out."}


class Record(Schema):
    """A JSON object whose unknown fields are refused by name."""

    def load(self, data: Any, **options: Any) -> Any:
        known = self.load_fields
        try:
            data = as_object(data)
        except ValidationError:
            raise ValidationError(f"Give an object, not {shown(data)}. Its fields are {listing(known, 30)}.") from None
        if not data.keys() <= known.keys():
            unknown = islice((key for key in data if key not in known), limits.ERRORS)
            advice = f" The fields here are {listing(known, 30)}."
            raise ValidationError({key: [f"Unknown field.{suggestion(key, known) or advice}"] for key in unknown})
        return super().load(data, **options)


class Described(fields.Field[Any]):
    """A field with a description. Subclasses say how to `read` it and give its JSON Schema as `shape`."""

    shape: ClassVar[Mapping[str, Any]] = {}
    default_error_messages = _MESSAGES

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


class Whole(Number):
    shape: ClassVar = {"type": "integer"}

    def read(self, value: Any) -> int:
        return as_whole(value, int(self.low), int(self.high))


class Flag(Described):
    shape: ClassVar = {"type": "boolean"}

    def read(self, value: Any) -> bool:
        return checked(checks.flag, lone(value))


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
        return str(checked(checks.choice, lone(value), self.choices))


class Part(fields.Nested):
    """An object with a schema of its own."""

    default_error_messages = _MESSAGES

    def __init__(self, schema: Any, description: str = "", *, example: Any = None, **options: Any) -> None:
        super().__init__(schema, metadata=_notes(description, example), **options)


class Many(fields.List[Any]):
    """A list of `least` to `most` values, or one value alone."""

    default_error_messages = _MESSAGES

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
