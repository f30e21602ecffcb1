"""Taking batches in, and reading their results out. The items are checked and computed by workers, in chunks."""

import math
import secrets
import threading
import time
import zlib
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import orjson
from marshmallow import ValidationError

from causaltime.model.errors import Refusal
from schemas import batch as batch_schemas
from schemas.batch import USUAL_OPERATION
from schemas.tidy import csv_chunks
from schemas.values import lone
from workers import chunks
from workers.intake import Intake
from workers.operations import OPERATIONS, batching_of
from workers.records import Batch, Caller, Job, Queue
from workers.stores.interface import Store

if TYPE_CHECKING:
    from schemas.tables import Upload

ITEM_WORK = 700
"""What it costs to check an item and write out its result."""

SAMPLE = 8
MOST_CHUNKS = 2000
"""At the outset. Workers cut a chunk smaller if it proves slow."""

RECORD_BYTES = 2048
MOST_OPEN_COLUMNS = 2000
"""Every row has them all, so items that each name their own would make a table of their number squared."""


class Erased(Exception):
    """The batch was erased, or expired, while its results were being read."""


class Forecast(NamedTuple):
    """For the mean item."""

    work: float
    result_bytes: float


def read_tables(
    operation: str | None, request: Any, table: Any, events: "Sequence[Upload]", timelines: "Upload | None"
) -> batch_schemas.Batch:
    """As `read_batch`, for the operation that is named, or else for the one that `request` names."""
    from schemas.tables import read_batch

    if isinstance(request, dict) and "operation" in request:
        request = dict(request)
        named = lone(request.pop("operation"))
        operation = operation or named
    return read_batch(request, table, events, timelines, batching_of(operation or USUAL_OPERATION))


def submit(intake: Intake, given: batch_schemas.Batch, caller: Caller) -> Batch:
    batch_id, total, operation = secrets.token_hex(16), len(given.items), given.batching.operation
    expected = forecast(given)
    length = max(int(chunks.CHUNK_SECONDS * 1e6 / expected.work), math.ceil(total / MOST_CHUNKS))
    template = Job("", caller, Queue(intake.version, "bulk"), operation, b"", batch_id)
    named = given.batching.open_columns(given.defaults, (item.fields for item in given.items))
    if (count := sum(map(len, named.values()))) > MOST_OPEN_COLUMNS:
        raise Refusal(("items",), f"These name {count:,} columns of results. Use at most {MOST_OPEN_COLUMNS:,} names.")
    try:
        jobs = chunks.cut(template, given.items, 0, length)
        header = chunks.pack(
            {"defaults": given.defaults, "columns": given.columns, "operation": operation, "named": named}
        )
    except orjson.JSONEncodeError:
        raise Refusal(("items",), "An item is nested hundreds of levels deep, as no request is.") from None
    stored = RECORD_BYTES + len(header)
    charge = stored + sum(len(job.payload) for job in jobs) + int(total * expected.result_bytes)
    batch = Batch(batch_id, caller.name, total, charge, time.time() + intake.settings.batch_seconds, stored=stored)
    intake.store.accept_batch(batch, header, jobs)
    intake.runner.call("bulk")
    return batch


def forecast(given: batch_schemas.Batch) -> Forecast:
    """From a few items spread through the batch."""
    operation = OPERATIONS[given.batching.operation]
    sample = []
    for item in given.items[:: math.ceil(len(given.items) / SAMPLE)]:
        try:
            request = operation.load(given.request(item))
            sample.append(Forecast(ITEM_WORK + operation.expected_work(request), given.batching.result_bytes(request)))
        except ValidationError:
            sample.append(Forecast(ITEM_WORK, 100))
    return Forecast(*(sum(values) / len(sample) for values in zip(*sample, strict=True)))


def wait(intake: Intake, owner: str, batch_id: str, seconds: float) -> Batch | None:
    """The batch, once it has ended or the time is up."""
    news = threading.Event()
    with intake.store.endings.watching(batch_id, news.set):
        news.wait(seconds)
    return intake.store.batch(owner, batch_id)


def json_lines(store: Store, batch: Batch) -> Iterator[bytes]:
    """The results of a batch that has ended, in input order. Only a page is in memory at a time."""
    starts = store.page_starts(batch.id)
    if not starts and batch.done + batch.failed:
        raise Erased
    for start in starts:
        if (page := store.page(batch.id, start)) is None:
            raise Erased
        yield zlib.decompress(page)


def lines(store: Store, batch: Batch) -> Iterator[dict[str, Any]]:
    for page in json_lines(store, batch):
        yield from map(orjson.loads, page.splitlines())


def csv_table(store: Store, batch: Batch, by: str | None) -> Iterator[bytes]:
    """Raises ValidationError at once if the batch's operation has no such table."""
    if (packed := store.batch_header(batch.id)) is None:
        raise Erased
    header = chunks.unpack(packed)
    batching = batching_of(header.get("operation", USUAL_OPERATION))
    by = batching.kind_of_row(by)
    return csv_chunks(lines(store, batch), batching.tables[by], header["columns"], header.get("named", {}).get(by, ()))
