"""The deployed store. Whatever must be atomic is a function in the Lua files beside this one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import redis

from workers.records import Batch, Caller, Job, JobState, Outcome, Page, Queue, QueueState, Usage
from workers.settings import MEGABYTE, Settings
from workers.stores.interface import CACHE_SHARE, FORMAT, GRACE_SECONDS, HEARTBEAT_TICKS, Full, Unavailable
from workers.stores.redis_client import TIMEOUT_SECONDS, connect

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

    def _call(self, function: str, *arguments: Any) -> Any:
        return _ask(self._script(function), args=arguments)

    def hazards(self) -> list[str]:
        """The ways in which this Redis is set up to lose accepted work."""
        info = _ask(self._redis.info)
        hazards = [] if info.get("aof_enabled") else ["loses jobs if it crashes; set `appendonly yes`"]
        if info.get("maxmemory") and info.get("maxmemory_policy") != "noeviction":
            hazards.append("drops jobs when it is full; set `maxmemory-policy noeviction`")
        return hazards

    def accept(self, job: Job) -> int:
        owner, request_id, live_only = job.caller
        details = (owner, request_id, int(live_only), str(job.queue), job.operation, job.batch, job.places)
        return _admitted(self._call("accept", job.id, job.payload, *details))

    def report(self, owner: str, job_id: str) -> JobState | None:
        found = self._call("report", owner, job_id)
        return found.decode() if found in (b"queued", b"running") else _unpack(found)

    def outcomes(self, owner: str, job_ids: Sequence[str]) -> list[Outcome | None]:
        keys = [f"{PREFIX}outcome:{owner}:{job_id}" for job_id in job_ids]
        return [_unpack(found) for found in _ask(self._redis.mget, keys)] if keys else []

    def wait(self, work_id: str, seconds: float) -> None:
        milliseconds = 1 + int(1000 * min(seconds, TIMEOUT_SECONDS / 2))
        _ask(self._redis.xread, {f"{PREFIX}ended:{work_id}": 0}, block=milliseconds)

    def claim(self, queue: Queue, holder: str) -> tuple[Job, int] | None:
        if not (found := self._call("claim", str(queue), holder)):
            return None
        job_id, owner, batch, attempts, waiting, request_id, live_only, operation, payload = found
        caller = Caller(owner.decode(), request_id.decode(), live_only == b"1")
        return Job(
            job_id.decode(), caller, queue, operation.decode(), payload, batch.decode(), attempts, holder
        ), waiting

    def renew(self, job: Job) -> bool:
        return bool(self._call("renew", job.id, job.holder, int(job.queue.lane == "bulk")))

    def finish(self, job: Job, outcome: Outcome) -> None:
        self._call("finish", job.id, job.holder, _pack(outcome))

    def move(self, job: Job, queue: Queue) -> int:
        return self._call("move", job.id, job.holder, str(queue))

    def release(self, holder: str, crashed: bool) -> None:
        self._call("release", holder, int(crashed))

    def accept_batch(self, batch: Batch, header: bytes, chunks: Sequence[Job]) -> int:
        record = (batch.id, batch.owner, batch.total, batch.charge, batch.stored, batch.expires_at, header)
        shared = (chunks[0].caller.request_id, str(chunks[0].queue), chunks[0].operation)
        return _admitted(self._call("accept_batch", *record, *shared, *_flatten(chunks)))

    def batch(self, owner: str, batch_id: str) -> Batch | None:
        names = ("owner", "status", "expires_at", "total", "charge", "done", "failed", "stored")
        found_owner, status, expires_at, *counts = _ask(self._redis.hmget, f"{PREFIX}batch:{batch_id}", names)
        if found_owner != owner.encode():
            return None
        total, charge, done, failed, stored = map(int, counts)
        return Batch(batch_id, owner, total, charge, float(expires_at), status.decode(), done, failed, stored)

    def batch_header(self, batch_id: str) -> bytes | None:
        return _ask(self._redis.hget, f"{PREFIX}batch:{batch_id}", "brief")

    def advance(self, chunk: Job, page: Page | None, rest: Sequence[Job], spare: Mapping[str, Outcome]) -> int:
        outcomes = [part for job_id, outcome in spare.items() for part in (job_id, _pack(outcome))]
        page = page or Page(0, 0, 0, b"")
        return self._call("advance", chunk.id, chunk.holder, *page, len(rest), *_flatten(rest), *outcomes)

    def page_starts(self, batch_id: str) -> list[int]:
        return sorted(map(int, _ask(self._redis.hkeys, f"{PREFIX}pages:{batch_id}")))

    def page(self, batch_id: str, start: int) -> bytes | None:
        return _ask(self._redis.hget, f"{PREFIX}pages:{batch_id}", start)

    def cancel(self, owner: str, batch_id: str) -> None:
        self._call("cancel", owner, batch_id)

    def erase(self, owner: str, batch_id: str) -> None:
        self._call("erase", owner, batch_id)

    def usage(self, owner: str | None = None) -> Usage:
        names = [what if owner is None else f"{what}:{owner}" for what in Usage._fields]
        return Usage(*(int(amount or 0) for amount in _ask(self._redis.hmget, f"{PREFIX}usage", names)))

    def beat(self, worker: str, queue: Queue, warm: bool) -> None:
        self._call("beat", worker, str(queue), int(warm), HEARTBEAT_TICKS * self.settings.tick_seconds)

    def queues(self) -> dict[Queue, QueueState]:
        rows = self._call("queues")
        return {Queue.named(name.decode()): QueueState._make([*counts, float(idle)]) for name, *counts, idle in rows}

    def add_counts(self, reporter: str, serial: int, counts: Mapping[str, float]) -> None:
        self._call("add_counts", reporter, serial, *(part for count in counts.items() for part in count))

    def counts(self) -> dict[str, float]:
        return {series.decode(): float(total) for series, total in _ask(self._redis.hgetall, f"{PREFIX}counts").items()}

    def tidy(self) -> None:
        self._call("tidy")


def _source(settings: Settings) -> str:
    values = {
        "lease_seconds": settings.lease_seconds,
        "result_seconds": settings.result_seconds,
        "batch_seconds": settings.batch_seconds,
        "queue_places": settings.queue_places,
        "key_queue_places": settings.key_queue_places,
        "cache": settings.cache_mb * MEGABYTE,
        "key_cache": CACHE_SHARE * settings.cache_mb * MEGABYTE,
        "storage": settings.storage_mb * MEGABYTE,
        "key_storage": settings.key_storage_mb * MEGABYTE,
    }
    table = ", ".join(f"{name} = {value}" for name, value in values.items())
    files = [Path(__file__).with_name(f"{name}.lua").read_text("utf-8") for name in _SCRIPTS]
    header = f"local prefix, grace, settings = '{PREFIX}', {GRACE_SECONDS}, {{{table}}}\n"
    return header + "".join(files)


def _ask(command: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    try:
        return command(*arguments, **options)
    except redis.RedisError as error:
        raise Unavailable(f"Redis: {type(error).__name__}") from error


def _admitted(reply: int | list[Any]) -> int:
    if isinstance(reply, list):
        raise Full(reply[0].decode(), own=bool(reply[1]))
    return reply


def _flatten(chunks: Iterable[Job]) -> list[str | bytes]:
    return [part for chunk in chunks for part in (chunk.id, chunk.payload)]


def _pack(outcome: Outcome) -> bytes:
    return b"%d%b" % outcome


def _unpack(packed: bytes | None) -> Outcome | None:
    return Outcome(int(packed[:3]), packed[3:]) if packed else None
