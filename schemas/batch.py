"""A batch: defaults, and items that say how they differ from them.

Only the envelope and the defaults are checked here. Items stay plain JSON until a worker loads them, so a bad one
fails alone.
"""

from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from marshmallow import ValidationError, post_load

from schemas import limits
from schemas.fields import Described, Many, Record
from schemas.posterior import QuestionSchema
from schemas.problems import invalid, shown
from schemas.values import as_label, as_object

TOP = 5
_MERGED_BY_KEY = ("model", "options")
_QUESTION = QuestionSchema()


class Item(NamedTuple):
    id: str | int
    fields: dict[str, Any]
    """The fields of a posterior request that differ from the defaults."""
    columns: dict[str, str]
    """Cells of the caller's table that pass through to the results."""


@dataclass(frozen=True)
class Batch:
    defaults: dict[str, Any]
    items: list[Item]
    columns: tuple[str, ...] = ()
    reading: dict[str, Any] | None = None
    """How the tables were read, if it came from tables."""


class Settings(Described):
    """Any fields of a posterior request: checked for form, and kept as JSON."""

    shape: ClassVar = {"type": "object"}

    def read(self, value: Any) -> dict[str, Any]:
        fields = as_object(value)
        _QUESTION.load(fields, partial=("timelines", "hypotheses"))
        return fields


class ItemField(Described):
    shape: ClassVar = {
        "type": "object",
        "properties": {"id": {"type": ["string", "integer"]}},
        "required": ["id"],
        "additionalProperties": True,
    }

    def read(self, value: Any) -> Item:
        fields = dict(as_object(value))
        try:
            return Item(as_label(fields.pop("id")), fields, {})
        except KeyError:
            raise invalid(("id",), "Give each item an `id`, by which to find its result.") from None
        except ValidationError as error:
            raise ValidationError({"id": error.messages}) from None


class BatchSchema(Record):
    """Many posterior requests, sent at once."""

    defaults = Settings(
        "The fields of a posterior request that the items share.",
        load_default=dict,
        example={"hypotheses": {"nodes": ["A", "B"]}, "model": {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.9}},
    )
    items = Many(
        ItemField(),
        "Each is an `id` and the fields that differ from `defaults`. `model` and `options` merge key by key, and the "
        f"others replace. `options.top` defaults to {TOP}.",
        limits.BATCH_ITEMS,
        1,
        required=True,
        example=[{"id": "trial-1", "timelines": [{"end": 10, "interventions": {"A": [1]}, "events": {"B": [2.4]}}]}],
    )

    @post_load
    def build(self, given: dict[str, Any], **_: Any) -> Batch:
        seen: dict[str, int] = {}
        for index, item in enumerate(given["items"]):
            if (first := seen.setdefault(str(item.id), index)) != index:
                raise invalid(
                    ("items", index, "id"), f"Item {first} has the id {shown(item.id)} too. Give each its own."
                )
        return Batch(**given)


def merged(defaults: dict[str, Any], fields: dict[str, Any]) -> dict[str, Any]:
    """An item's whole posterior request, not yet checked."""
    return overlaid(overlaid({"options": {"top": TOP}}, defaults), fields)


def overlaid(under: dict[str, Any], over: dict[str, Any]) -> dict[str, Any]:
    request = {**under, **over}
    for key in _MERGED_BY_KEY:
        if key in under and key in over:
            try:
                request[key] = {**as_object(under[key]), **as_object(over[key])}
            except ValidationError:
                continue  # The item's own value stands, and loading it names the fault.
    return request
