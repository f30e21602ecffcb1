"""Showing how a batch was read and what it would cost, without computing any of it."""

import math
from typing import Any

import orjson
from marshmallow import ValidationError

from schemas.batch import Batch
from workers import problems
from workers.batches import ITEM_WORK
from workers.operations import OPERATIONS, dumps

SHOWN = 3
LISTED = 20


def dry_run(given: Batch, most_checked: float = math.inf, show: int = SHOWN) -> dict[str, Any]:
    """Check every item, or if there are too many, so many spread evenly through the batch."""
    operation = OPERATIONS[given.batching.operation]
    checked = given.items[:: max(1, math.ceil(len(given.items) / most_checked))]
    work, invalid = 0.0, 0
    shown: list[dict[str, Any]] = []
    errors: list[dict[str, Any]] = []
    groups: dict[bytes, dict[str, Any]] = {}
    for item in checked:
        try:
            request = operation.load(given.request(item))
        except ValidationError as error:
            invalid += 1
            if len(errors) < LISTED:
                errors.append({"id": item.id, "error": orjson.loads(problems.invalid(error).body)})
            continue
        work += ITEM_WORK + operation.expected_work(request)
        settings = operation.resolved(request)
        if len(shown) < show:
            shown.append({"id": item.id, "columns": item.columns, "request": orjson.loads(dumps(settings))})
        settings.pop(given.batching.timelines, None)
        if (resolved := dumps(settings)) in groups:
            groups[resolved]["items"] += 1
        elif len(groups) < LISTED:
            groups[resolved] = {"first_id": item.id, "items": 1, "settings": orjson.loads(resolved)}
    return {
        "dry_run": True,
        "total": len(given.items),
        "checked": len(checked),
        "invalid": invalid,
        "expected_cpu_seconds": round(work / 1e6 * len(given.items) / len(checked), 3),
        "reading": given.reading,
        "settings": list(groups.values()),
        "first_items": shown,
        "errors": errors,
    }
