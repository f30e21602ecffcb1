"""The embedded store's queues, leases and cache."""

import time
from collections.abc import Sequence
from typing import Any

from workers.records import Caller, Job, JobState, Outcome, Queue, Usage
from workers.settings import MEGABYTE
from workers.stores.interface import CACHE_SHARE, GRACE_SECONDS, Full
from workers.stores.sqlite_file import SqliteFile

_HELD = "id = ? AND holder = ?"
_LAST_TURN = "(SELECT coalesce(max(turn), 0) + 1 FROM lines WHERE queue = :queue)"


class SqliteJobs(SqliteFile):
    def accept(self, job: Job) -> int:
        with self._transaction():
            known = self.report(job.caller.name, job.id)
            if isinstance(known, str) or (known and known.reusable):
                return 0
            self._admit(job.caller.name, job.places, 0)
            self._run("DELETE FROM outcomes WHERE id = ?", job.id)
            return self._add([job])

    def report(self, owner: str, job_id: str) -> JobState | None:
        # In this order, since a job may end between the two reads.
        holder = self._value("SELECT holder FROM jobs WHERE id = ? AND owner = ? AND batch = ''", job_id, owner)
        if holder is None:
            return self.outcomes(owner, [job_id])[0]
        return "running" if holder else "queued"

    def outcomes(self, owner: str, job_ids: Sequence[str]) -> list[Outcome | None]:
        query = "SELECT status, body FROM outcomes WHERE id = ? AND owner = ? AND made > ?"
        oldest = time.time() - self.settings.result_seconds
        return [next(map(Outcome._make, self._run(query, job_id, owner, oldest)), None) for job_id in job_ids]

    def claim(self, queue: Queue, holder: str) -> tuple[Job, int] | None:
        with self._transaction():
            query = (
                "SELECT owner, batch FROM lines WHERE queue = ? ORDER BY owner_spent, owner_turn, spent, turn LIMIT 1"
            )
            if not (lines := self._run(query, str(queue))):
                return None
            line = {"queue": str(queue), "owner": lines[0][0], "batch": lines[0][1]}
            in_line = "queue = :queue AND owner = :owner AND batch = :batch"
            [(position, job_id, request_id, live_only, operation, attempts)] = self._run(
                f"""UPDATE jobs SET holder = :holder, lease_end = :lease_end, attempts = attempts + 1
                WHERE position = (SELECT min(position) FROM jobs WHERE holder = '' AND {in_line})
                RETURNING position, id, request_id, live_only, operation, attempts""",
                holder=holder,
                lease_end=time.time() + self.settings.lease_seconds,
                **line,
            )
            self._run(f"UPDATE lines SET owner_turn = {_LAST_TURN} WHERE queue = :queue AND owner = :owner", **line)
            self._run(f"UPDATE lines SET turn = owner_turn, waiting = waiting - 1 WHERE {in_line}", **line)
            self._run(f"DELETE FROM lines WHERE {in_line} AND waiting = 0", **line)
            self._run("UPDATE batches SET status = 'running' WHERE id = :batch AND status = 'queued'", **line)
            payload = self._value("SELECT content FROM payloads WHERE job = ?", position)
            caller = Caller(line["owner"], request_id, bool(live_only))
            job = Job(job_id, caller, queue, operation, payload, line["batch"], attempts, holder)
            return job, self._waiting(queue)

    def renew(self, job: Job) -> bool:
        lease_end = time.time() + self.settings.lease_seconds
        with self._transaction():
            held = self._run(f"UPDATE jobs SET lease_end = ? WHERE {_HELD} RETURNING 1", lease_end, job.id, job.holder)
            if held and job.queue.lane == "bulk":
                self._run(
                    """UPDATE lines SET owner_spent = owner_spent + 1, spent = spent + (batch = ?)
                    WHERE queue = ? AND owner = ?""",
                    *(job.batch, str(job.queue), job.caller.name),
                )
            return bool(held)

    def finish(self, job: Job, outcome: Outcome) -> None:
        with self._transaction():
            if self._drop(job):
                self._run("DELETE FROM outcomes WHERE id = ?", job.id)
                self._keep(job.caller.name, job.id, outcome, spare=False)
                self._trim_cache()

    def move(self, job: Job, queue: Queue) -> int:
        with self._transaction():
            self._run(f"UPDATE jobs SET queue = ? WHERE {_HELD}", str(queue), job.id, job.holder)
            self._requeue(_HELD, job.id, job.holder, forgiven=True)
            return self._waiting(queue)

    def release(self, holder: str, crashed: bool) -> None:
        with self._transaction():
            self._requeue("holder = ?", holder, forgiven=not crashed)

    def usage(self, owner: str | None = None) -> Usage:
        query = "SELECT total(places), total(storage) FROM usage WHERE owner = coalesce(?, owner)"
        return Usage(*map(int, self._run(query, owner)[0]))

    def _admit(self, owner: str, places: int, storage: int) -> None:
        self._run("INSERT OR IGNORE INTO usage (owner) VALUES (?)", owner)
        for usage, own, most_places, most_mb in (
            (self.usage(owner), True, self.settings.key_queue_places, self.settings.key_storage_mb),
            (self.usage(), False, self.settings.queue_places, self.settings.storage_mb),
        ):
            if usage.places + places > most_places:
                raise Full("queue", own)
            if storage and usage.storage + storage > most_mb * MEGABYTE:
                raise Full("storage", own)
        room = self.settings.cache_mb * MEGABYTE
        overfull = self._trim_cache() > 2 * room
        if overfull and self._value("SELECT cache FROM usage WHERE owner = ?", owner) > CACHE_SHARE * room:
            raise Full("cache", own=True)

    def _add(self, jobs: Sequence[Job]) -> int:
        """Queue jobs that share a line."""
        for job in jobs:
            position = self._value(
                """INSERT INTO jobs (id, owner, request_id, live_only, queue, operation, batch, places)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING position""",
                *(job.id, *job.caller, str(job.queue), job.operation, job.batch, job.places),
            )
            self._run("INSERT INTO payloads VALUES (?, ?)", position, job.payload)
        self._line_up(str(job.queue), job.caller.name, job.batch, len(jobs))
        return self._waiting(job.queue)

    def _line_up(self, queue: str, owner: str, batch: str, count: int) -> None:
        least_spent = "(SELECT min(owner_spent) FROM lines WHERE queue = :queue)"
        self._run(
            f"""INSERT INTO lines SELECT :queue, :owner, :batch, :count, coalesce(min(owner_spent), {least_spent}, 0),
                coalesce(min(owner_turn), {_LAST_TURN}), coalesce(min(spent), 0), {_LAST_TURN}
            FROM lines WHERE queue = :queue AND owner = :owner
            ON CONFLICT DO UPDATE SET waiting = waiting + :count""",
            queue=queue,
            owner=owner,
            batch=batch,
            count=count,
        )
        self._run("INSERT OR IGNORE INTO heartbeats VALUES (?, '', 0, ?)", queue, time.time())

    def _requeue(self, condition: str, *values: Any, forgiven: bool) -> None:
        query = f"UPDATE jobs SET holder = '', attempts = attempts - ? WHERE {condition} RETURNING queue, owner, batch"
        for queue, owner, batch in self._run(query, forgiven, *values):
            self._line_up(queue, owner, batch, 1)

    def _waiting(self, queue: Queue) -> int:
        return int(self._value("SELECT total(waiting) FROM lines WHERE queue = ?", str(queue)))

    def _drop(self, job: Job) -> bool:
        return bool(self._run(f"DELETE FROM jobs WHERE {_HELD} RETURNING 1", job.id, job.holder))

    def _keep(self, owner: str, job_id: str, outcome: Outcome, spare: bool) -> None:
        self._run(
            "INSERT OR IGNORE INTO outcomes VALUES (?, ?, ?, ?, ?, ?)", job_id, owner, spare, time.time(), *outcome
        )

    def _trim_cache(self) -> float:
        """Drop the oldest outcomes, spare ones first, until the cache fits. Returns its size."""
        size = self._value("SELECT total(cache) FROM usage")
        oldest = "SELECT rowid FROM outcomes WHERE spare = ? AND made <= ? ORDER BY made LIMIT 1"
        for spare, newest in ((True, time.time()), (False, time.time() - GRACE_SECONDS)):
            while size > self.settings.cache_mb * MEGABYTE and (
                freed := self._value(
                    f"DELETE FROM outcomes WHERE rowid = ({oldest}) RETURNING length(body)", spare, newest
                )
            ):
                size -= freed
        return size
