"""Running a chunk: some consecutive items of a batch."""

import time
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import orjson
from marshmallow import ValidationError

from causaltime.model.errors import OverBudget
from schemas.batch import Item
from workers import problems
from workers.lease import Lease
from workers.migrations import migrated
from workers.monitoring import metrics
from workers.monitoring.jobs import count_answers
from workers.operations import OPERATIONS, batching_of, dumps
from workers.records import Job, Outcome, Page
from workers.settings import MEGABYTE, Settings
from workers.stores.interface import Store

CHUNK_SECONDS = 0.1
"""What a chunk is meant to take. Where chunks are cut has no bearing on any answer, so a clock may decide it."""

PATIENCE_SECONDS = 3 * CHUNK_SECONDS
"""After this long, what is left of a chunk is cut smaller and handed back for other workers to share."""


class ChunkResult(NamedTuple):
    """The arguments of `Store.advance`, and the status of each item on the page."""

    page: Page | None
    rest: list[Job]
    spare: dict[str, Outcome]
    statuses: Sequence[int] = ()


def pack(document: Any) -> bytes:
    return zlib.compress(dumps(document), 1)


def unpack(packed: bytes) -> Any:
    return orjson.loads(zlib.decompress(packed))


def cut(template: Job, items: Sequence[Item], start: int, length: int) -> list[Job]:
    """Chunks of `length` items, the first of which has the place `start` in its batch."""
    return [
        replace(
            template,
            id=f"{template.batch}.{start + offset}.{length}",
            payload=pack([start + offset, [tuple(item) for item in items[offset : offset + length]]]),
        )
        for offset in range(0, len(items), length)
    ]


def size(chunk: Job) -> int:
    return len(_contents(chunk)[1])


def failed(chunk: Job, outcome: Outcome) -> ChunkResult:
    start, items = _contents(chunk)
    return ChunkResult(_page(start, items, [outcome] * len(items)), [], {}, [outcome.status] * len(items))


def run(lease: Lease, store: Store) -> ChunkResult | None:
    """None if the batch has been cancelled."""
    chunk = lease.job
    start, items = _contents(chunk)
    if chunk.attempts > 1 and len(items) > 1:
        # One of these may be what killed the last worker, and it must fail alone.
        return ChunkResult(None, cut(chunk, items, start, 1), {})
    if (header := store.batch_header(chunk.batch)) is None:
        return None
    began = time.process_time()
    try:
        outcomes, computed = _answer(lease, store, unpack(header)["defaults"], items)
    except OverBudget:
        return None
    count = len(outcomes)
    page = _page(start, items[:count], outcomes)
    length = max(1, int(count * CHUNK_SECONDS / max(time.process_time() - began, CHUNK_SECONDS)))
    spare = {job_id: outcome for job_id, outcome in computed.items() if outcome.reusable_by(chunk.queue.version)}
    return ChunkResult(
        page, cut(chunk, items[count:], start + count, length), spare, [outcome.status for outcome in outcomes]
    )


def record(store: Store, settings: Settings, chunk: Job, result: ChunkResult) -> None:
    """Store what became of a chunk."""
    if result.page and not _has_room(store, settings, chunk, len(result.page.content)):
        result = failed(chunk, problems.NO_ROOM)
    advance(store, chunk, result)


def advance(store: Store, chunk: Job, result: ChunkResult) -> None:
    store.advance(chunk, result.page, result.rest, result.spare)
    count_answers(chunk, result.statuses)


def _answer(
    lease: Lease, store: Store, defaults: dict[str, Any], items: list[Item]
) -> tuple[list[Outcome], dict[str, Outcome]]:
    """The outcomes of the first items, as many as there is time for, and by job id those that were computed."""
    operation, version, owner = OPERATIONS[lease.job.operation], lease.job.queue.version, lease.job.caller.name
    deadline = time.process_time() + PATIENCE_SECONDS
    batching = batching_of(operation.name)
    checked: list[str | Outcome] = []
    requests = {}
    for item in items:
        try:
            request, payload = operation.check(migrated(batching.whole(defaults, item.fields), lease.job))
            checked.append(job_id := operation.job_id(payload, version, owner))
            requests[job_id] = request
        except ValidationError as error:
            checked.append(problems.invalid(error, version=version))
        if time.process_time() > deadline:
            break
    found = zip(requests, store.outcomes(owner, list(requests)), strict=True)
    known = {job_id: outcome for job_id, outcome in found if outcome and outcome.reusable_by(version)}
    deadline = time.process_time() + PATIENCE_SECONDS
    outcomes, computed = [], {}
    for entry in checked:
        if isinstance(entry, str):
            metrics.CACHE_LOOKUPS.add("batch", "hit" if entry in known else "miss")
        if isinstance(entry, str) and entry not in known:
            known[entry] = computed[entry] = operation.answer(requests[entry], lease.meter(), version)
        outcomes.append(known[entry] if isinstance(entry, str) else entry)
        if time.process_time() > deadline:
            break
    return outcomes, computed


def _has_room(store: Store, settings: Settings, chunk: Job, wanted: int) -> bool:
    """A batch was given room by an estimate. It may grow past that only while the quotas allow."""
    batch = store.batch(chunk.caller.name, chunk.batch)
    if batch is None or (extra := batch.stored + wanted - batch.charge) <= 0:
        return True
    return (
        store.usage(batch.owner).storage + extra <= settings.key_storage_mb * MEGABYTE
        and store.usage().storage + extra <= settings.storage_mb * MEGABYTE
    )


def _contents(chunk: Job) -> tuple[int, list[Item]]:
    start, items = unpack(chunk.payload)
    return start, [Item(*item) for item in items]


def _page(start: int, items: Sequence[Item], outcomes: Sequence[Outcome]) -> Page:
    lines = []
    for item, outcome in zip(items, outcomes, strict=True):
        line: dict[str, Any] = {"id": item.id, "columns": item.columns} if item.columns else {"id": item.id}
        line["result" if outcome.status == 200 else "error"] = orjson.Fragment(outcome.body)
        lines.append(orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE))
    done = sum(outcome.status == 200 for outcome in outcomes)
    return Page(start, done, len(outcomes) - done, zlib.compress(b"".join(lines), 1))
