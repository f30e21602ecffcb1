"""Taking batches in, and reading their results out. The items are checked and computed by workers, in chunks."""

import math
import secrets
import threading
import time
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import orjson
from marshmallow import ValidationError

from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Graphs
from causaltime.model.question import Question
from schemas import batch as batch_schemas
from schemas.tidy import csv_chunks
from workers import chunks
from workers.intake import Intake
from workers.operations import OPERATIONS
from workers.records import Batch, Caller, Job, Queue
from workers.stores.interface import Store

ITEM_WORK = 700
"""What it costs to check an item and write out its result."""

SAMPLE = 8
MOST_CHUNKS = 2000
"""At the outset. Workers cut a chunk smaller if it proves slow."""

RECORD_BYTES = 2048


class Erased(Exception):
    """The batch was erased, or expired, while its results were being read."""


class Forecast(NamedTuple):
    """For the mean item."""

    work: float
    result_bytes: float


def submit(intake: Intake, given: batch_schemas.Batch, caller: Caller) -> Batch:
    batch_id, total = secrets.token_hex(16), len(given.items)
    expected = forecast(given)
    length = max(int(chunks.CHUNK_SECONDS * 1e6 / expected.work), math.ceil(total / MOST_CHUNKS))
    template = Job("", caller, Queue(intake.version, "bulk"), "posterior", b"", batch_id)
    try:
        jobs = chunks.cut(template, given.items, 0, length)
        header = chunks.pack({"defaults": given.defaults, "columns": given.columns})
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
    operation = OPERATIONS["posterior"]
    sample = []
    for item in given.items[:: math.ceil(len(given.items) / SAMPLE)]:
        try:
            question = operation.load(batch_schemas.merged(given.defaults, item.fields))
            sample.append(Forecast(ITEM_WORK + operation.expected_work(question), _result_bytes(question)))
        except ValidationError:
            sample.append(Forecast(ITEM_WORK, 100))
    return Forecast(*(sum(values) / len(sample) for values in zip(*sample, strict=True)))


def _result_bytes(question: Question) -> float:
    """Roughly, once compressed."""
    space, options = question.hypotheses, question.options
    links = len(space.allowed_links)
    structures = min(options.top, 2**links) if isinstance(space, Graphs) else len(space.structures)
    size = 100 + 30 * links * (1 + len(options.at)) + (40 + 3 * links) * (structures + len(options.named))
    if options.attribution:
        size += 80 * sum(len(times) for timeline in question.timelines for times in timeline.events.values())
    return size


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


def csv_table(store: Store, batch: Batch, by: str) -> Iterator[bytes]:
    if (header := store.batch_header(batch.id)) is None:
        raise Erased
    yield from csv_chunks(lines(store, batch), by, tuple(chunks.unpack(header)["columns"]))
