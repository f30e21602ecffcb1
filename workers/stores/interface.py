"""What every store promises. Each method is atomic, and may raise `Unavailable`."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from workers.records import Batch, Job, JobState, Outcome, Page, Queue, QueueState, Usage

FORMAT = 1
"""The layout of what is stored. It is part of every name, so that no release reads another's layout."""

GRACE_SECONDS = 60
"""A job's outcome is not dropped to make room until its caller has had this long to fetch it."""

CACHE_SHARE = 1 / 16
"""When fresh outcomes take twice the cache's room, an owner who has more than this share of it must wait."""

HEARTBEAT_TICKS = 5


class Unavailable(Exception):
    """The store cannot be reached or written just now."""


class Full(Exception):
    """There is no room for more work. `own` is true if the caller's quota ran out, rather than the service's room."""

    def __init__(self, what: str, own: bool) -> None:
        super().__init__(what, own)
        self.what = what
        self.own = own


class Store(Protocol):
    def accept(self, job: Job) -> int:
        """Queue a job, and return how many now wait in its queue; or 0 if it is under way or has a reusable outcome.

        Raises `Full`.
        """

    def report(self, owner: str, job_id: str) -> JobState | None: ...

    def outcomes(self, owner: str, job_ids: Sequence[str]) -> list[Outcome | None]: ...

    def wait(self, work_id: str, seconds: float) -> None:
        """Return when a job or batch ends. It may return sooner, so look again."""

    def claim(self, queue: Queue, holder: str) -> tuple[Job, int] | None:
        """Lease the next job, and say how many still wait.

        Owners take turns. So do an owner's batches, with the owner's single jobs counted as one more. One that has
        spent more of the workers' time is passed over until the others catch up. A newcomer starts with the least.
        """

    def renew(self, job: Job) -> bool:
        """Extend a lease. False if it has been lost, in which case every write for this claim is ignored.

        A renewal in the bulk lane counts as one tick spent, by the job's owner and by its batch.
        """

    def finish(self, job: Job, outcome: Outcome) -> None: ...

    def move(self, job: Job, queue: Queue) -> int:
        """Hand a claimed job to another queue, and return how many now wait there."""

    def release(self, holder: str, crashed: bool) -> None:
        """Queue again what a process held. The attempt counts only if it crashed."""

    def accept_batch(self, batch: Batch, header: bytes, chunks: Sequence[Job]) -> int:
        """Queue a batch's chunks, and return how many jobs now wait in their queue. Raises `Full`."""

    def batch(self, owner: str, batch_id: str) -> Batch | None: ...

    def batch_header(self, batch_id: str) -> bytes | None:
        """What the batch's items have in common: their defaults, and the names of their columns."""

    def advance(self, chunk: Job, page: Page | None, rest: Sequence[Job], spare: Mapping[str, Outcome]) -> int:
        """Replace a chunk by a page of results and chunks for the rest, and return how many jobs now wait.

        The `spare` outcomes are cached by job id, and are the first to go when room is short.
        """

    def page_starts(self, batch_id: str) -> list[int]:
        """In order."""

    def page(self, batch_id: str, start: int) -> bytes | None: ...

    def cancel(self, owner: str, batch_id: str) -> None:
        """Drop the chunks of a batch that has not ended, and keep its pages."""

    def erase(self, owner: str, batch_id: str) -> None: ...

    def usage(self, owner: str | None = None) -> Usage:
        """What one owner, or everyone, has taken up."""

    def beat(self, worker: str, queue: Queue, warm: bool) -> None:
        """Show that a worker is alive, for the next `HEARTBEAT_TICKS` ticks."""

    def queues(self) -> dict[Queue, QueueState]: ...

    def add_counts(self, reporter: str, serial: int, counts: Mapping[str, float]) -> None:
        """Add to the running totals of the metrics. A reporter's report counts once, however often it is sent."""

    def counts(self) -> dict[str, float]: ...

    def tidy(self) -> None:
        """Queue again the jobs whose leases have lapsed, and drop what has expired."""
