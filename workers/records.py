"""What the stores keep."""

import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

Lane = Literal["live", "bulk"]
LANES: tuple[Lane, ...] = ("live", "bulk")

PLACE_BYTES = 128 * 1024

REQUEST_FORMAT = 2
"""What a stored request's fields, and the lack of them, mean. `migrations` brings earlier ones up to this."""

FIRST_TICKET = ""
"""That of whoever first asked for a job, unless with a public key. It is what a job's plain URL stands for."""

CANCELLED_STATUS = 409

_CLOSING_VERSION = re.compile(rb'"version":"([^"]*)"}$')


class Caller(NamedTuple):
    name: str
    """The name of the caller's key, which owns the work."""
    request_id: str = ""
    live_only: bool = False
    """Whether work too large for the live lane is refused."""


class Queue(NamedTuple):
    """Each version of the engine has its own lanes, so that old and new workers can run side by side."""

    version: str
    lane: Lane

    def __str__(self) -> str:
        return f"{self.version}.{self.lane}"

    @classmethod
    def named(cls, name: str) -> "Queue":
        version, _, lane = name.rpartition(".")
        return cls(version, "live" if lane == "live" else "bulk")


@dataclass(frozen=True)
class Job:
    """One request, or one chunk of a batch."""

    id: str
    caller: Caller
    queue: Queue
    operation: str
    payload: bytes
    batch: str = ""
    attempts: int = 0
    """How many times it has been started, not counting starts that were ended on purpose."""
    holder: str = ""
    """The process that holds its lease."""
    format: int = REQUEST_FORMAT

    @property
    def places(self) -> int:
        """The room that it takes in the queue. A chunk takes none: its batch pays for it."""
        return 0 if self.batch else 1 + len(self.payload) // PLACE_BYTES


class Outcome(NamedTuple):
    """How a job ended: a result if the status is 200, and otherwise a problem."""

    status: int
    body: bytes

    def reusable_by(self, version: str) -> bool:
        """Whether asking that version again would end the same way.

        A fault in the input would; a crash might not; nor might a job that another version took over and answered.
        """
        computed_by = _CLOSING_VERSION.search(self.body[-100:])
        return self.status < 500 and not self.cancelled and (not computed_by or computed_by[1] == version.encode())

    @property
    def cancelled(self) -> bool:
        return self.status == CANCELLED_STATUS


class UnderWay(NamedTuple):
    status: Literal["queued", "running"]
    progress: float = 0.0
    """The share of a running job that is done, as of its lease's last renewal."""


JobState = Outcome | UnderWay


class Line(NamedTuple):
    """One batch's jobs in a queue, or one owner's single jobs."""

    owner: str
    batch: str
    running: int
    set_aside: bool
    """Whether the next of them has been set aside before."""


@dataclass(frozen=True)
class Batch:
    id: str
    owner: str
    total: int
    charge: int
    """The bytes counted against the storage quota: an estimate until the batch ends, and then `stored`."""
    expires_at: float
    status: Literal["queued", "running", "done", "cancelled"] = "queued"
    done: int = 0
    failed: int = 0
    stored: int = 0

    @property
    def ended(self) -> bool:
        return self.status in ("done", "cancelled")


class Page(NamedTuple):
    """The results of consecutive items of a batch."""

    start: int
    done: int
    failed: int
    content: bytes


class Usage(NamedTuple):
    places: int
    storage: int


class QueueState(NamedTuple):
    waiting: int = 0
    running: int = 0
    workers: int = 0
    warm_workers: int = 0
    unattended_seconds: float = 0.0
    """The time since a worker was last seen, or else since the queue got its first job."""
