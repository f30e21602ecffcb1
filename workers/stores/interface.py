"""What every store promises. Each method is atomic, and may raise `Unavailable`."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

from workers.endings import Endings
from workers.records import Batch, Job, JobState, Line, Outcome, Page, Queue, QueueState, Usage

FORMAT = 1
"""The layout of what is stored. It is part of every name.

It may only be added to, since a later version must finish an earlier one's work, and may run beside it meanwhile.
"""

GRACE_SECONDS = 60
"""A job's outcome is not dropped to make room until its caller has had this long to fetch it."""

CACHE_SHARE = 1 / 16
"""When fresh outcomes take twice the cache's room, an owner who has more than this share of it must wait."""

HEARTBEAT_TICKS = 5

MOST_TICKETS = 1000
"""For one job. Callers beyond these cannot withdraw, so the job runs to its end."""


class Unavailable(Exception):
    """The store cannot be reached or written just now."""


class Full(Exception):
    """There is no room for more work. `own` is true if the caller's quota ran out, rather than the service's room."""

    def __init__(self, what: str, own: bool) -> None:
        super().__init__(what, own)
        self.what = what
        self.own = own


def lines_of(waiting: Iterable[tuple[str, str, bool]], held: Iterable[tuple[str, str]]) -> list[Line]:
    """From each line that waits, with whether its head was set aside; and from the line of each running job."""
    running = Counter(held)
    lines = [Line(owner, batch, running.pop((owner, batch), 0), set_aside) for owner, batch, set_aside in waiting]
    return lines + [Line(owner, batch, count, False) for (owner, batch), count in running.items()]


class Store(Protocol):
    @property
    def endings(self) -> Endings:
        """News of the jobs and batches that end, in whichever process."""

    def check(self) -> None:
        """Raises `Unavailable` or `Full` if no new work could be stored."""

    def accept(self, job: Job, ticket: str) -> bool:
        """Queue a job, unless it is under way or has a reusable outcome, and return whether it was. Raises `Full`.

        The caller holds `ticket` for it; or `FIRST_TICKET`, if it is queued now and the key is not public.
        """

    def withdraw(self, owner: str, job_id: str, ticket: str | None, cancelled: Outcome) -> None:
        """Give up a ticket, or with None all of them. A job with no ticket left ends as `cancelled`."""

    def report(self, owner: str, job_id: str) -> JobState | None: ...

    def outcomes(self, owner: str, job_ids: Sequence[str]) -> list[Outcome | None]: ...

    def claim(self, queue: Queue, holder: str, line: Line | None = None) -> tuple[Job, int] | None:
        """Lease the next job, of any line or of the one given, and say how many still wait.

        Owners take turns. So do an owner's batches, with the owner's single jobs counted as one more. One that has
        spent more of the workers' time is passed over until the others catch up. A newcomer starts with the least.
        """

    def lines(self, queue: Queue) -> list[Line]:
        """Those with jobs waiting, in the order of their turns; and then those with only jobs running."""

    def renew(self, job: Job, progress: float) -> bool:
        """Extend a lease. False if it has been lost, in which case every write for this claim is ignored.

        A renewal in the bulk lane counts as time spent, by the job's owner and by its batch.
        """

    def finish(self, job: Job, outcome: Outcome) -> None: ...

    def move(self, job: Job, queue: Queue) -> None:
        """Hand a claimed job to another queue."""

    def set_aside(self, job: Job) -> None:
        """Put a claimed job back at the head of its line, marked as such."""

    def release(self, holder: str, crashed: bool) -> None:
        """Queue again what a process held. The attempt counts only if it crashed."""

    def accept_batch(self, batch: Batch, header: bytes, chunks: Sequence[Job]) -> None:
        """Queue a batch's chunks. Raises `Full`."""

    def batch(self, owner: str, batch_id: str) -> Batch | None: ...

    def batches(self, owner: str, before: int, count: int) -> list[tuple[int, Batch]]:
        """The owner's newest batches whose serials are below `before`, newest first, each with its serial."""

    def batch_header(self, batch_id: str) -> bytes | None:
        """What the batch's items have in common: their defaults, and the names of their columns."""

    def advance(self, chunk: Job, page: Page | None, rest: Sequence[Job], spare: Mapping[str, Outcome]) -> None:
        """Replace a chunk by a page of results and chunks for the rest.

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
