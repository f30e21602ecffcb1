"""The embedded store's queues, leases and cache."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from workers.endings import Endings
from workers.records import FIRST_TICKET, Caller, Job, JobState, Line, Outcome, Queue, UnderWay, Usage
from workers.settings import MEGABYTE, Settings
from workers.stores.interface import CACHE_SHARE, GRACE_SECONDS, MOST_TICKETS, Full, lines_of
from workers.stores.sqlite_file import SqliteFile

_HELD = "id = ? AND holder = ?"
_SINGLE = "id = ? AND owner = ? AND batch = ''"
_IN_LINE = "queue = :queue AND owner = :owner AND batch = :batch"
_IN_TURN = "ORDER BY owner_spent, owner_turn, spent, turn"
_LAST_TURN = "(SELECT coalesce(max(turn), 0) + 1 FROM lines WHERE queue = :queue)"


class SqliteJobs(SqliteFile):
    def __init__(self, settings: Settings, on_ending: Callable[[str], None] | None = None) -> None:
        super().__init__(settings)
        self.endings = Endings()
        self._announce = on_ending or self.endings.announce

    def accept(self, job: Job, ticket: str) -> bool:
        owner = job.caller.name
        with self._transaction():
            known = self.report(owner, job.id)
            if isinstance(known, UnderWay):
                self._record_first_ticket(job.id)
                self._add_ticket(job.id, ticket)
                return False
            if known and known.reusable_by(job.queue.version):
                self._announce(job.id)
                return False
            self._admit(owner, job.places, 0)
            self._run("DELETE FROM outcomes WHERE id = ?", job.id)
            self._add([job])
            if job.caller.live_only:
                self._add_ticket(job.id, ticket)
            return True

    def withdraw(self, owner: str, job_id: str, ticket: str | None, cancelled: Outcome) -> None:
        def change() -> None:
            if not (jobs := self._run(f"SELECT position, queue, holder FROM jobs WHERE {_SINGLE}", job_id, owner)):
                return
            [(position, queue, holder)] = jobs
            self._record_first_ticket(job_id)
            self._run("DELETE FROM tickets WHERE job = ? AND ticket = coalesce(?, ticket)", position, ticket)
            if not self._tickets(job_id):
                self._run("DELETE FROM jobs WHERE position = ?", position)
                if not holder:
                    self._leave_line(queue=queue, owner=owner, batch="")
                self._end_job(owner, job_id, cancelled)

        self._delete(change)
        self._announce(job_id)

    def report(self, owner: str, job_id: str) -> JobState | None:
        # In this order, since a job may end between the two reads.
        for holder, progress in self._run(f"SELECT holder, progress FROM jobs WHERE {_SINGLE}", job_id, owner):
            return UnderWay("running" if holder else "queued", progress)
        return self.outcomes(owner, [job_id])[0]

    def outcomes(self, owner: str, job_ids: Sequence[str]) -> list[Outcome | None]:
        query = "SELECT status, body FROM outcomes WHERE id = ? AND owner = ? AND made > ?"
        oldest = time.time() - self.settings.result_seconds
        return [next(map(Outcome._make, self._run(query, job_id, owner, oldest)), None) for job_id in job_ids]

    def claim(self, queue: Queue, holder: str, line: Line | None = None) -> tuple[Job, int] | None:
        with self._transaction():
            query = f"SELECT owner, batch FROM lines WHERE queue = ? {'AND owner = ? AND batch = ?' if line else ''}"
            if not (lines := self._run(f"{query} {_IN_TURN} LIMIT 1", str(queue), *(line[:2] if line else ()))):
                return None
            [(owner, batch)] = lines
            place = {"queue": str(queue), "owner": owner, "batch": batch}
            [(position, job_id, request_id, live_only, operation, attempts, request_format)] = self._run(
                f"""UPDATE jobs SET holder = :holder, lease_end = :lease_end, attempts = attempts + 1
                WHERE position = (SELECT min(position) FROM jobs WHERE holder = '' AND {_IN_LINE})
                RETURNING position, id, request_id, live_only, operation, attempts, format""",
                holder=holder,
                lease_end=time.time() + self.settings.lease_seconds,
                **place,
            )
            self._run(f"UPDATE lines SET owner_turn = {_LAST_TURN} WHERE queue = :queue AND owner = :owner", **place)
            self._run(f"UPDATE lines SET turn = owner_turn WHERE {_IN_LINE}", **place)
            self._leave_line(**place)
            self._run("UPDATE batches SET status = 'running' WHERE id = :batch AND status = 'queued'", **place)
            payload = self._value("SELECT content FROM payloads WHERE job = ?", position)
            caller = Caller(owner, request_id, bool(live_only))
            job = Job(job_id, caller, queue, operation, payload, batch, attempts, holder, request_format)
            return job, int(self._value("SELECT total(waiting) FROM lines WHERE queue = ?", str(queue)))

    def lines(self, queue: Queue) -> list[Line]:
        head = """SELECT set_aside FROM jobs WHERE holder = '' AND queue = lines.queue AND owner = lines.owner
            AND batch = lines.batch ORDER BY position LIMIT 1"""
        waiting = self._run(f"SELECT owner, batch, ({head}) FROM lines WHERE queue = ? {_IN_TURN}", str(queue))
        held = self._run("SELECT owner, batch FROM jobs WHERE holder > '' AND queue = ?", str(queue))
        return lines_of(((owner, batch, bool(set_aside)) for owner, batch, set_aside in waiting), held)

    def renew(self, job: Job, progress: float) -> bool:
        lease_end = time.time() + self.settings.lease_seconds
        with self._transaction():
            query = f"UPDATE jobs SET lease_end = ?, progress = ? WHERE {_HELD} RETURNING 1"
            held = self._run(query, lease_end, progress, job.id, job.holder)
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
                self._end_job(job.caller.name, job.id, outcome)
        self._announce(job.id)

    def move(self, job: Job, queue: Queue) -> None:
        with self._transaction():
            self._run(f"UPDATE jobs SET queue = ? WHERE {_HELD}", str(queue), job.id, job.holder)
            self._requeue(_HELD, job.id, job.holder, forgiven=True)

    def set_aside(self, job: Job) -> None:
        with self._transaction():
            self._run(f"UPDATE jobs SET set_aside = 1 WHERE {_HELD}", job.id, job.holder)
            self._requeue(_HELD, job.id, job.holder, forgiven=True)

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
            if usage.places and usage.places + places > most_places:
                raise Full("queue", own)
            if storage and usage.storage + storage > most_mb * MEGABYTE:
                raise Full("storage", own)
        room = self.settings.cache_mb * MEGABYTE
        overfull = self._trim_cache() > 2 * room
        if overfull and self._value("SELECT cache FROM usage WHERE owner = ?", owner) > CACHE_SHARE * room:
            raise Full("cache", own=True)

    def _add(self, jobs: Sequence[Job]) -> None:
        """Queue jobs that share a line."""
        for job in jobs:
            position = self._value(
                """INSERT INTO jobs (id, owner, request_id, live_only, queue, operation, batch, places, format)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING position""",
                *(job.id, *job.caller, str(job.queue), job.operation, job.batch, job.places, job.format),
            )
            self._run("INSERT INTO payloads VALUES (?, ?)", position, job.payload)
        self._line_up(str(job.queue), job.caller.name, job.batch, len(jobs))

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
        query = f"""UPDATE jobs SET holder = '', progress = 0, attempts = attempts - ? WHERE {condition}
            RETURNING queue, owner, batch"""
        for queue, owner, batch in self._run(query, forgiven, *values):
            self._line_up(queue, owner, batch, 1)

    def _leave_line(self, **place: str) -> None:
        self._run(f"UPDATE lines SET waiting = waiting - 1 WHERE {_IN_LINE}", **place)
        self._run(f"DELETE FROM lines WHERE {_IN_LINE} AND waiting = 0", **place)

    def _tickets(self, job_id: str) -> int:
        return self._value("SELECT count(*) FROM tickets JOIN jobs ON job = position WHERE id = ?", job_id)

    def _add_ticket(self, job_id: str, ticket: str) -> None:
        kept = ticket if self._tickets(job_id) < MOST_TICKETS else "*"
        self._run("INSERT OR IGNORE INTO tickets SELECT position, ? FROM jobs WHERE id = ?", kept, job_id)

    def _record_first_ticket(self, job_id: str) -> None:
        if not self._tickets(job_id):
            self._add_ticket(job_id, FIRST_TICKET)

    def _end_job(self, owner: str, job_id: str, outcome: Outcome) -> None:
        self._run("DELETE FROM outcomes WHERE id = ?", job_id)
        self._keep(owner, job_id, outcome, spare=False)
        self._trim_cache()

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
