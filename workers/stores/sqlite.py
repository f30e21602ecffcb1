"""The embedded store: one SQLite file, shared by the web process and its children."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import astuple

from workers.records import Batch, Job, Outcome, Page, Queue, QueueState
from workers.stores.interface import HEARTBEAT_TICKS
from workers.stores.sqlite_jobs import SqliteJobs

_UNDER_WAY = "status IN ('queued', 'running')"


class SqliteStore(SqliteJobs):
    def accept_batch(self, batch: Batch, header: bytes, chunks: Sequence[Job]) -> None:
        with self._transaction():
            self._admit(batch.owner, 1, batch.charge)
            self._run("INSERT INTO batches VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", *astuple(batch))
            self._run("INSERT INTO briefs VALUES (?, ?)", batch.id, header)
            self._add(chunks)

    def batch(self, owner: str, batch_id: str) -> Batch | None:
        rows = self._run("SELECT * FROM batches WHERE id = ? AND owner = ?", batch_id, owner)
        return Batch(*rows[0]) if rows else None

    def batches(self, owner: str, before: int, count: int) -> list[tuple[int, Batch]]:
        query = "SELECT rowid, * FROM batches WHERE owner = ? AND rowid < ? ORDER BY rowid DESC LIMIT ?"
        return [(serial, Batch(*row)) for serial, *row in self._run(query, owner, before, count)]

    def batch_header(self, batch_id: str) -> bytes | None:
        return self._value("SELECT content FROM briefs WHERE batch = ?", batch_id)

    def advance(self, chunk: Job, page: Page | None, rest: Sequence[Job], spare: Mapping[str, Outcome]) -> None:
        complete = False
        with self._transaction():
            if not self._drop(chunk):
                return
            for job_id, outcome in spare.items():
                self._keep(chunk.caller.name, job_id, outcome, spare=True)
            self._trim_cache()
            if page:
                self._run("INSERT INTO pages VALUES (?, ?, ?)", chunk.batch, page.start, page.content)
                complete = self._value(
                    """UPDATE batches SET done = done + ?, failed = failed + ?, stored = stored + ?,
                    charge = max(charge, stored + ?) WHERE id = ? RETURNING done + failed = total""",
                    *(page.done, page.failed, len(page.content), len(page.content), chunk.batch),
                )
                if complete:
                    self._end(chunk.caller.name, chunk.batch, "done")
            if rest:
                self._add(rest)
        if complete:
            self._announce(chunk.batch)

    def page_starts(self, batch_id: str) -> list[int]:
        return [start for (start,) in self._run("SELECT start FROM pages WHERE batch = ? ORDER BY start", batch_id)]

    def page(self, batch_id: str, start: int) -> bytes | None:
        return self._value("SELECT content FROM pages WHERE batch = ? AND start = ?", batch_id, start)

    def cancel(self, owner: str, batch_id: str) -> None:
        self._delete(lambda: self._cancel(owner, batch_id))
        self._announce(batch_id)

    def erase(self, owner: str, batch_id: str) -> None:
        def change() -> None:
            self._cancel(owner, batch_id)
            self._run("DELETE FROM batches WHERE id = ? AND owner = ?", batch_id, owner)

        self._delete(change)

    def _cancel(self, owner: str, batch_id: str) -> None:
        if self._end(owner, batch_id, "cancelled"):
            self._run("DELETE FROM jobs WHERE batch = ?", batch_id)
            self._run("DELETE FROM lines WHERE batch = ?", batch_id)

    def _end(self, owner: str, batch_id: str, status: str) -> bool:
        query = f"""UPDATE batches SET status = ?, charge = stored, expires_at = ?
            WHERE id = ? AND owner = ? AND {_UNDER_WAY} RETURNING 1"""
        return bool(self._run(query, status, time.time() + self.settings.batch_seconds, batch_id, owner))

    def beat(self, worker: str, queue: Queue, warm: bool) -> None:
        self._run("INSERT OR REPLACE INTO heartbeats VALUES (?, ?, ?, ?)", str(queue), worker, warm, time.time())

    def queues(self) -> dict[Queue, QueueState]:
        rows = self._run(
            """SELECT queue,
                (SELECT coalesce(sum(waiting), 0) FROM lines WHERE queue = heartbeats.queue),
                (SELECT count(*) FROM jobs WHERE holder > '' AND queue = heartbeats.queue),
                sum(worker > '' AND seen > :fresh), sum(warm AND seen > :fresh), :now - max(seen)
            FROM heartbeats GROUP BY queue""",
            now=time.time(),
            fresh=time.time() - HEARTBEAT_TICKS * self.settings.tick_seconds,
        )
        return {Queue.named(name): QueueState(*state) for name, *state in rows}

    def add_counts(self, reporter: str, serial: int, counts: Mapping[str, float]) -> None:
        """A transaction that fails here is known to have failed, so no report can come twice."""
        with self._transaction():
            for count in counts.items():
                self._run(
                    "INSERT INTO counts VALUES (?, ?) ON CONFLICT DO UPDATE SET total = total + excluded.total", *count
                )

    def counts(self) -> dict[str, float]:
        return dict(self._run("SELECT * FROM counts"))

    def tidy(self) -> None:
        now = time.time()
        with self._transaction():
            self._requeue("holder > '' AND lease_end < ?", now, forgiven=False)
            self._run("DELETE FROM outcomes WHERE spare IN (0, 1) AND made < ?", now - self.settings.result_seconds)
            self._trim_cache()
            self._run(f"DELETE FROM batches WHERE expires_at < ? AND NOT {_UNDER_WAY}", now)
            idle = "seen < ? AND queue NOT IN (SELECT queue FROM lines UNION SELECT queue FROM jobs WHERE holder > '')"
            self._run(f"DELETE FROM heartbeats WHERE {idle}", now - self.settings.lease_seconds)
        self._shrink()
        self._top_up_reserve()
