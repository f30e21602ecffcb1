"""A batch: defaults, and items that say how they differ from them.

Only the envelope and the defaults are checked here. Items stay plain JSON until a worker loads them, so a bad one
fails alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from marshmallow import ValidationError, post_load

from schemas import limits
from schemas.batching import Batching
from schemas.fields import Described, Many, Name, Record
from schemas.problems import invalid, shown
from schemas.values import as_label, as_object, lone

USUAL_OPERATION = "posterior"
MOST_COLUMNS = 10_000


class Item(NamedTuple):
    id: str | int
    fields: dict[str, Any]
    """The fields of a request that differ from the defaults."""
    columns: dict[str, str]
    """Cells of the caller's table that pass through to the results."""


@dataclass(frozen=True)
class Batch:
    batching: Batching
    defaults: dict[str, Any]
    items: list[Item]
    columns: tuple[str, ...] = ()
    reading: dict[str, Any] | None = None
    """How the tables were read, if it came from tables."""

    def request(self, item: Item) -> dict[str, Any]:
        return self.batching.whole(self.defaults, item.fields)


class Settings(Described):
    """Any fields of a request: kept as JSON, for the batch's operation to check."""

    shape: ClassVar = {"type": "object"}

    def read(self, value: Any) -> dict[str, Any]:
        return as_object(value)


class ItemField(Described):
    shape: ClassVar = {
        "type": "object",
        "properties": {"id": {"type": ["string", "integer"]}, "columns": {"type": "object"}},
        "required": ["id"],
        "additionalProperties": True,
    }

    def read(self, value: Any) -> Item:
        fields = dict(as_object(value))
        columns = _cells(fields.pop("columns")) if "columns" in fields else {}
        try:
            return Item(as_label(fields.pop("id")), fields, columns)
        except KeyError:
            raise invalid(("id",), "Give each item an `id`, by which to find its result.") from None
        except ValidationError as error:
            raise ValidationError({"id": error.messages}) from None


def _cells(given: Any) -> dict[str, str]:
    """As text, which is what a table would have given."""
    try:
        cells = as_object(given)
        if all(type(cell) is str for cell in cells.values()):
            return cells
        return {name: _text(lone(cell)) for name, cell in cells.items()}
    except ValidationError as error:
        raise ValidationError({"columns": error.messages}) from None


def _text(cell: Any) -> str:
    if isinstance(cell, dict | list):
        raise ValidationError(f"Give text or a number for each column, not {shown(cell)}.")
    return "" if cell is None else str(cell)


class BatchSchema(Record):
    """Many requests for one operation, sent at once."""

    operation = Name(
        "What to do with each item, as the name of its route.", load_default=USUAL_OPERATION, example=USUAL_OPERATION
    )
    defaults = Settings(
        "The fields of a request that the items share.",
        load_default=dict,
        example={"hypotheses": {"nodes": ["A", "B"]}, "model": {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.9}},
    )
    items = Many(
        ItemField(),
        "Each is an `id` and the fields that differ from `defaults`. `model`, `options` and `plan` merge key by key, "
        "and the others replace. For posteriors, `options.top` defaults to 5. Any `columns` pass through to the "
        "results.",
        limits.BATCH_ITEMS,
        1,
        required=True,
        example=[{"id": "trial-1", "timelines": [{"end": 10, "interventions": {"A": [1]}, "events": {"B": [2.4]}}]}],
    )

    @post_load
    def check_ids(self, given: dict[str, Any], **_: Any) -> dict[str, Any]:
        seen: dict[str, int] = {}
        for index, item in enumerate(given["items"]):
            if (first := seen.setdefault(str(item.id), index)) != index:
                raise invalid(
                    ("items", index, "id"), f"Item {first} has the id {shown(item.id)} too. Give each its own."
                )
        return given


def load_batch(body: Any, batching_of: Callable[[str], Batching]) -> Batch:
    given = BatchSchema().load(body)
    batching = batching_of(given["operation"])
    batching.check_some(given["defaults"], "defaults")
    columns = tuple(dict.fromkeys(name for item in given["items"] for name in item.columns))
    if len(columns) > MOST_COLUMNS:
        raise invalid(("items",), f"These have {len(columns):,} `columns` between them. Use at most {MOST_COLUMNS:,}.")
    return Batch(batching, given["defaults"], given["items"], columns)
