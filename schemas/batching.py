"""What an operation says about batches of its requests. Its module in `schemas` has one of these, as `BATCH`."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from marshmallow import ValidationError

from schemas.fields import Record
from schemas.problems import invalid, shown
from schemas.tidy import Json, Table
from schemas.values import as_object


def _as_evidence(timelines: list[Json], _item: str, _request: Json) -> Json:
    return {"timelines": timelines}


@dataclass(frozen=True)
class Batching:
    operation: str
    request: type[Record]
    tables: Mapping[str, Table]
    """By what a row stands for. The first is the usual one."""
    result_bytes: Callable[[Any], float]
    """From a loaded request: roughly what its result takes, once compressed."""
    merged: Collection[str] = ("model", "options")
    """The parts that an item changes key by key. It replaces the others."""
    incomplete: Collection[str] = ()
    """Those of them that the defaults may leave for the items to complete."""
    usual: Json = field(default_factory=dict)
    """Defaults that differ from those of a single request."""
    timelines: str = "timelines"
    """The field that uploaded tables give."""
    from_tables: Callable[[list[Json], str, Json], Json] = _as_evidence
    """(an item's timelines, its id, the rest of its request) -> its fields."""

    def whole(self, defaults: Json, fields: Json) -> Json:
        """An item's whole request, not yet checked."""
        return self.overlaid(self.overlaid(self.usual, defaults), fields)

    def overlaid(self, under: Json, over: Json) -> Json:
        request = {**under, **over}
        for key in self.merged:
            if key in under and key in over:
                try:
                    request[key] = {**as_object(under[key]), **as_object(over[key])}
                except ValidationError:
                    continue  # The item's own value stands, and loading it names the fault.
        return request

    def check_some(self, fields: Json, *where: str) -> None:
        """Check the form of whichever fields of a request these are."""
        try:
            _check_each(self._schema, fields, self.incomplete)
        except ValidationError as error:
            raise invalid(where, error.messages) from None

    def kind_of_row(self, by: str | None) -> str:
        if by is not None and by not in self.tables:
            raise ValidationError(f"For {self.operation}, `by` is one of {', '.join(self.tables)}; not {shown(by)}.")
        return by or next(iter(self.tables))

    def takes(self, name: str) -> bool:
        return name in self._schema.fields

    def open_columns(self, defaults: Json, items: Iterable[Json]) -> dict[str, list[str]]:
        """For each table that has columns of the requests' own naming: all that these items name."""
        found: dict[str, dict[str, None]] = {by: {} for by, table in self.tables.items() if table.spread}
        for fields in items if found else ():
            for by, names in found.items():
                names |= dict.fromkeys(self.tables[by].names(self.whole(defaults, fields)))
        return {by: list(names) for by, names in found.items()}

    @cached_property
    def _schema(self) -> Record:
        return self.request()


def _check_each(schema: Any, given: Any, incomplete: Collection[str] = ()) -> None:
    """Field by field, since the schema as a whole would ask for those that are left out."""
    fields, errors = as_object(given), {}
    if not fields.keys() <= schema.fields.keys():
        schema.load(fields)  # It names the unknown ones.
    for key, value in fields.items():
        try:
            if key in incomplete:
                _check_each(schema.fields[key].schema, value)
            else:
                schema.fields[key].deserialize(value)
        except ValidationError as error:
            errors[key] = error.messages
    if errors:
        raise ValidationError(errors)
