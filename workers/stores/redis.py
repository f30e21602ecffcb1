"""The deployed store. Whatever must be atomic is a function in the Lua files beside this one."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import redis

from workers.endings import Endings
from workers.records import (
    CANCELLED_STATUS,
    Batch,
    Caller,
    Job,
    JobState,
    Line,
    Outcome,
    Page,
    Queue,
    QueueState,
    UnderWay,
    Usage,
)
from workers.settings import MEGABYTE, Settings
from workers.stores.interface import (
    CACHE_SHARE,
    FORMAT,
    GRACE_SECONDS,
    HEARTBEAT_TICKS,
    MOST_TICKETS,
    Full,
    Unavailable,
    lines_of,
)
from workers.stores.redis_client import TIMEOUT_SECONDS, connect, reason

PREFIX = f"causaltime:{FORMAT}:"

_SCRIPTS = ("turns", "jobs", "batches", "upkeep")


class RedisStore:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._redis = connect(settings.redis_url)
        source = _source(settings)
        # Sixteen arguments cover every function's named ones.
        call = "return store.{}(unpack(ARGV, 1, 16))"
        self._script = cache(lambda name: self._redis.register_script(source + call.format(name)))
        self._frozen, self._trying = False, threading.Lock()
        self._versions_seen: set[str] | None = None

    def _ask(self, command: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        """While Redis is frozen, one thread at a time waits for it, or callers would queue for threads to wait in."""
        if (trying := self._frozen) and not self._trying.acquire(blocking=False):
            raise Unavailable(reason(redis.TimeoutError()))
        try:
            reply = command(*arguments, **options)
            self._frozen = False
            return reply
        except redis.RedisError as error:
            self._frozen = isinstance(error, redis.TimeoutError)
            raise Unavailable(reason(error)) from error
        finally:
            if trying:
                self._trying.release()

    def _call(self, function: str, *arguments: Any) -> Any:
        return self._ask(self._script(function), args=arguments)

    def hazards(self) -> list[str]:
        """The ways in which this Redis is set up to lose accepted work."""
        info = self._ask(self._redis.info)
        hazards = [] if info.get("aof_enabled") else ["loses jobs if it crashes; set `appendonly yes`"]
        if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
            hazards.append("drops jobs when it is full; set `maxmemory-policy noeviction`")
        return hazards

    @cached_property
    def endings(self) -> Endings:
        endings = Endings()
        threading.Thread(target=self._follow_endings, args=(endings,), name="endings", daemon=True).start()
        return endings

    def _follow_endings(self, endings: Endings) -> None:
        last = b"0"
        while True:
            try:
                streams: Any = self._redis.xread({f"{PREFIX}endings": last}, block=int(1000 * TIMEOUT_SECONDS / 2))
                for entry, fields in streams[0][1] if streams else ():
                    last = entry
                    endings.announce(fields[b"id"].decode())
            except redis.RedisError:
                last = b"0"  # The next Redis may have another clock.
                time.sleep(self.settings.tick_seconds / 4)

    def check(self) -> None:
        _admitted(self._call("check"))

    def accept(self, job: Job, ticket: str) -> bool:
        owner, request_id, live_only = job.caller
        details = (owner, request_id, int(live_only), str(job.queue), job.operation, job.format, job.places)
        return _admitted(self._call("accept", job.id, job.payload, *details, job.queue.version, ticket))

    def withdraw(self, owner: str, job_id: str, ticket: str | None, cancelled: Outcome) -> None:
        self._call("withdraw", owner, job_id, _pack(cancelled), *([] if ticket is None else [ticket]))

    def report(self, owner: str, job_id: str) -> JobState | None:
        found = self._call("report", owner, job_id)
        return UnderWay(found[0].decode(), float(found[1])) if isinstance(found, list) else _unpack(found)

    def outcomes(self, owner: str, job_ids: Sequence[str]) -> list[Outcome | None]:
        keys = [f"{PREFIX}outcome:{owner}:{job_id}" for job_id in job_ids]
        return [_unpack(found) for found in self._ask(self._redis.mget, keys)] if keys else []

    def claim(self, queue: Queue, holder: str, line: Line | None = None) -> tuple[Job, int] | None:
        if not (found := self._call("claim", str(queue), holder, *(line[:2] if line else ()))):
            return None
        attempts, waiting, request_format, live_only, payload, *names = found
        job_id, owner, batch, request_id, operation = map(bytes.decode, names)
        caller = Caller(owner, request_id, live_only == b"1")
        return Job(job_id, caller, queue, operation, payload, batch, attempts, holder, int(request_format)), waiting

    def lines(self, queue: Queue) -> list[Line]:
        waiting, held = self._call("lines", str(queue))
        in_turn = sorted(waiting, key=lambda row: row[3:])
        return lines_of(
            ((owner.decode(), batch.decode(), bool(set_aside)) for owner, batch, set_aside, *_ in in_turn),
            ((owner.decode(), batch.decode()) for owner, batch in held),
        )

    def renew(self, job: Job, progress: float) -> bool:
        return bool(self._call("renew", job.id, job.holder, int(job.queue.lane == "bulk"), progress))

    def finish(self, job: Job, outcome: Outcome) -> None:
        self._call("finish", job.id, job.holder, _pack(outcome))

    def move(self, job: Job, queue: Queue) -> None:
        self._call("move", job.id, job.holder, str(queue))

    def set_aside(self, job: Job) -> None:
        self._call("set_aside", job.id, job.holder)

    def release(self, holder: str, crashed: bool) -> None:
        self._call("release", holder, int(crashed))

    def accept_batch(self, batch: Batch, header: bytes, chunks: Sequence[Job]) -> None:
        record = (batch.id, batch.owner, batch.total, batch.charge, batch.stored, batch.expires_at, header)
        shared = (chunks[0].caller.request_id, str(chunks[0].queue), chunks[0].operation, chunks[0].format)
        _admitted(self._call("accept_batch", *record, *shared, *_flatten(chunks)))

    def batch(self, owner: str, batch_id: str) -> Batch | None:
        names = ("owner", "status", "expires_at", "total", "charge", "done", "failed", "stored")
        found_owner, status, expires_at, *counts = self._ask(self._redis.hmget, f"{PREFIX}batch:{batch_id}", names)
        if found_owner != owner.encode():
            return None
        total, charge, done, failed, stored = map(int, counts)
        return Batch(batch_id, owner, total, charge, float(expires_at), status.decode(), done, failed, stored)

    def batches(self, owner: str, before: int, count: int) -> list[tuple[int, Batch]]:
        found = [
            (int(serial), self.batch(owner, id_.decode()))
            for id_, serial in self._call("batches", owner, before, count)
        ]
        return [(serial, batch) for serial, batch in found if batch]

    def batch_header(self, batch_id: str) -> bytes | None:
        return self._ask(self._redis.hget, f"{PREFIX}batch:{batch_id}", "brief")

    def advance(self, chunk: Job, page: Page | None, rest: Sequence[Job], spare: Mapping[str, Outcome]) -> None:
        outcomes = [part for job_id, outcome in spare.items() for part in (job_id, _pack(outcome))]
        page = page or Page(0, 0, 0, b"")
        self._call("advance", chunk.id, chunk.holder, *page, len(rest), *_flatten(rest), *outcomes)

    def page_starts(self, batch_id: str) -> list[int]:
        return sorted(map(int, self._ask(self._redis.hkeys, f"{PREFIX}pages:{batch_id}")))

    def page(self, batch_id: str, start: int) -> bytes | None:
        return self._ask(self._redis.hget, f"{PREFIX}pages:{batch_id}", start)

    def cancel(self, owner: str, batch_id: str) -> None:
        self._call("cancel", owner, batch_id)

    def erase(self, owner: str, batch_id: str) -> None:
        self._call("erase", owner, batch_id)

    def usage(self, owner: str | None = None) -> Usage:
        names = [what if owner is None else f"{what}:{owner}" for what in Usage._fields]
        return Usage(*(int(amount or 0) for amount in self._ask(self._redis.hmget, f"{PREFIX}usage", names)))

    def beat(self, worker: str, queue: Queue, warm: bool) -> None:
        self._call("beat", worker, str(queue), int(warm), HEARTBEAT_TICKS * self.settings.tick_seconds)

    def queues(self) -> dict[Queue, QueueState]:
        rows = self._call("queues")
        return {Queue.named(name.decode()): QueueState._make([*counts, float(idle)]) for name, *counts, idle in rows}

    def add_counts(self, reporter: str, serial: int, counts: Mapping[str, float]) -> None:
        self._call("add_counts", reporter, serial, *(part for count in counts.items() for part in count))

    def counts(self) -> dict[str, float]:
        return {
            series.decode(): float(total) for series, total in self._ask(self._redis.hgetall, f"{PREFIX}counts").items()
        }

    def tidy(self) -> None:
        versions = {Queue.named(name.decode()).version for name in self._call("tidy")}
        if versions != self._versions_seen:
            self._list_unlisted_batches()
            self._versions_seen = versions

    def _list_unlisted_batches(self) -> None:
        """Version 0.1.0 kept no list of an owner's batches, so look for its whenever a version has come or gone."""
        cursor = None
        while cursor != 0:
            cursor, keys = self._ask(self._redis.scan, cursor or 0, f"{PREFIX}batch:*", 1000)
            if keys:
                self._call("list_batches", *(key.rpartition(b":")[2] for key in keys))


def _source(settings: Settings) -> str:
    values = {
        "lease_seconds": settings.lease_seconds,
        "result_seconds": settings.result_seconds,
        "batch_seconds": settings.batch_seconds,
        "queue_places": settings.queue_places,
        "key_queue_places": settings.key_queue_places,
        "most_tickets": MOST_TICKETS,
        "cancelled": CANCELLED_STATUS,
        "cache": settings.cache_mb * MEGABYTE,
        "key_cache": CACHE_SHARE * settings.cache_mb * MEGABYTE,
        "storage": settings.storage_mb * MEGABYTE,
        "key_storage": settings.key_storage_mb * MEGABYTE,
    }
    table = ", ".join(f"{name} = {value}" for name, value in values.items())
    files = [Path(__file__).with_name(f"{name}.lua").read_text("utf-8") for name in _SCRIPTS]
    header = f"local prefix, grace, settings = '{PREFIX}', {GRACE_SECONDS}, {{{table}}}\n"
    return header + "".join(files)


def _admitted(reply: int | list[Any] | None) -> bool:
    if isinstance(reply, list):
        raise Full(reply[0].decode(), own=bool(reply[1]))
    return bool(reply)


def _flatten(chunks: Iterable[Job]) -> list[str | bytes]:
    return [part for chunk in chunks for part in (chunk.id, chunk.payload)]


def _pack(outcome: Outcome) -> bytes:
    return b"%d%b" % outcome


def _unpack(packed: bytes | None) -> Outcome | None:
    return Outcome(int(packed[:3]), packed[3:]) if packed else None
