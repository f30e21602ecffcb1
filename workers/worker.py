"""What a worker process does when it is woken, in either mode: claim a job, compute it, store the outcome."""

import logging
import math
import time
from collections.abc import Callable

import orjson
from marshmallow import ValidationError

from causaltime.kernels.cache import Uncompiled
from causaltime.model.errors import OverBudget
from workers import chunks, problems, standby
from workers.lease import Lease, LeaseKeeper
from workers.migrations import migrated
from workers.monitoring import metrics
from workers.monitoring.jobs import count_answers, watching
from workers.monitoring.tally import TALLY
from workers.operations import OPERATIONS
from workers.records import Job, Lane, Outcome, Queue
from workers.settings import Settings
from workers.stores.interface import Store, Unavailable

LIVE_ALLOWANCE = 500_000
"""A live job that needs more work than this starts again in the bulk lane."""

PUBLIC_RESULT_BYTES = 512 * 1024
"""So that strangers cannot fill the cache with a few calls."""

MOST_ATTEMPTS = 3

log = logging.getLogger(__name__)


def fail(store: Store, job: Job, outcome: Outcome) -> None:
    """End a claimed job, or every item of a claimed chunk, with a problem."""
    log.warning("gave up a job", extra={"job": job.id, "request_id": job.caller.request_id, "status": outcome.status})
    if job.batch:
        chunks.advance(store, job, chunks.failed(job, outcome))
    else:
        store.finish(job, outcome)
        count_answers(job, [outcome.status])


def _must_be_quick(job: Job) -> bool:
    return job.queue.lane == "live" or job.caller.live_only


class Worker:
    def __init__(
        self, settings: Settings, store: Store, queue: Queue, name: str, call: Callable[[Lane], None], is_standby: bool
    ) -> None:
        self._settings = settings
        self._store = store
        self._queue = queue
        self._name = name
        self._call = call
        self._is_standby = is_standby
        self._keeper = LeaseKeeper(store, settings, self._review)
        TALLY.report_to(store)

    def take_turn(self, until: Callable[[], bool]) -> None:
        """Run jobs until none is left."""
        called_next = False
        try:
            while not until() and (claimed := self._claim()):
                job, waiting = claimed
                if waiting and not called_next:
                    self._call(self._queue.lane)
                called_next = True  # Any job that arrives from now on makes its own call.
                with self._keeper.keeping(job) as lease, watching(job):
                    self._run(lease)
        except Unavailable as error:
            log.warning("the store is unavailable: %s", error)

    def _claim(self) -> tuple[Job, int] | None:
        if not self._is_standby:
            return self._store.claim(self._queue, self._name)
        line = standby.neediest(self._store.lines(self._queue))
        return self._store.claim(self._queue, self._name, line) if line else None

    def _run(self, lease: Lease) -> None:
        job = lease.job
        try:
            if job.attempts > MOST_ATTEMPTS:
                self._write(lease, lambda: fail(self._store, job, problems.CRASHED))
            elif job.batch:
                self._run_chunk(lease)
            else:
                self._run_request(lease)
        except Unavailable:
            raise
        except MemoryError:
            self._write(lease, lambda: self._fail_alone(job, problems.OUT_OF_MEMORY))
        except Exception:
            log.exception("the job could not be run")
            self._write(lease, lambda: self._fail_alone(job, problems.BROKEN))

    def _fail_alone(self, job: Job, outcome: Outcome) -> None:
        """A chunk of several items goes back to be run singly, since the fault may be that of only one."""
        if job.batch and chunks.size(job) > 1:
            self._store.release(self._name, crashed=True)
            self._call("bulk")
        else:
            fail(self._store, job, outcome)

    def _run_request(self, lease: Lease) -> None:
        job = lease.job
        operation, version = OPERATIONS[job.operation], job.queue.version
        meter = lease.meter(LIVE_ALLOWANCE if _must_be_quick(job) else math.inf)
        try:
            outcome = operation.answer(operation.load(migrated(orjson.loads(job.payload), job)), meter, version)
        except ValidationError as error:  # Another version accepted it.
            outcome = problems.invalid(error, version=version)
        except Uncompiled:  # Bulk workers start once there is every kernel, and until then it holds up nobody.
            return self._write(lease, lambda: self._move_to_bulk(job))
        except OverBudget:
            if not lease.lost:
                self._write(lease, lambda: self._leave_live_lane(job))
            return
        if job.caller.live_only and len(outcome.body) > PUBLIC_RESULT_BYTES:
            outcome = problems.NOT_LIVE
        self._write(lease, lambda: self._store.finish(job, outcome))
        count_answers(job, [outcome.status])

    def _run_chunk(self, lease: Lease) -> None:
        if result := chunks.run(lease, self._store):
            self._write(lease, lambda: chunks.record(self._store, self._settings, lease.job, result))
            if result.rest:
                self._call("bulk")

    def _leave_live_lane(self, job: Job) -> None:
        if job.caller.live_only:
            self._store.finish(job, problems.NOT_LIVE)
            count_answers(job, [problems.NOT_LIVE.status])
        else:
            self._move_to_bulk(job)
        metrics.OVERRUNS.add()

    def _move_to_bulk(self, job: Job) -> None:
        self._store.move(job, Queue(job.queue.version, "bulk"))
        self._call("bulk")

    def _write(self, lease: Lease, write: Callable[[], None]) -> None:
        """Keep trying, so that work finished while the store is down is not thrown away."""
        lease.computing = False
        deadline = time.monotonic() + self._settings.time_limit_seconds
        while True:
            try:
                return write()
            except Unavailable:
                if time.monotonic() > deadline:
                    raise
                time.sleep(self._settings.tick_seconds / 4)

    def _review(self, lease: Lease) -> None:
        """Give up a running job that may not go on. This runs in the lease keeper's thread."""
        job, settings, seconds = lease.job, self._settings, time.monotonic() - lease.began
        about = {"job": job.id, "request_id": job.caller.request_id}
        if seconds > settings.time_limit_seconds:
            self._fail_alone(job, problems.TIMED_OUT)
        elif _must_be_quick(job) and time.process_time() - lease.cpu_began > settings.live_seconds:
            # Some work has escaped the meter, and other live calls are waiting. The answer will be the same in bulk.
            log.warning("stopped a job that held the live lane", extra=about)
            self._leave_live_lane(job)
        elif self._is_standby and seconds > settings.tick_seconds and self._must_give_way(job):
            log.info("set a job aside", extra=about)
            self._store.set_aside(job)

    def _must_give_way(self, job: Job) -> bool:
        return standby.must_give_way(job, self._store.lines(job.queue))
