"""What a worker process does when it is woken, in either mode: claim a job, compute it, store the outcome."""

import logging
import math
import os
import time
from collections.abc import Callable
from typing import TypeVar

import orjson

from causaltime.model.errors import OverBudget
from workers import chunks, problems
from workers.lease import Lease, LeaseKeeper
from workers.monitoring import metrics
from workers.monitoring.jobs import count_answers, watching
from workers.monitoring.tally import TALLY
from workers.operations import OPERATIONS
from workers.records import Job, Lane, Outcome, Queue
from workers.runners import MOST_CALLS, calls_for
from workers.settings import Settings
from workers.stores.interface import Store, Unavailable

LIVE_ALLOWANCE = 500_000
"""A live job that needs more work than this starts again in the bulk lane."""

PUBLIC_RESULT_BYTES = 512 * 1024
"""So that strangers cannot fill the cache with a few calls."""

MOST_ATTEMPTS = 3

log = logging.getLogger(__name__)
Written = TypeVar("Written")


def fail(store: Store, job: Job, outcome: Outcome) -> None:
    """End a claimed job, or every item of a claimed chunk, with a problem."""
    log.warning("gave up a job", extra={"job": job.id, "request_id": job.caller.request_id, "status": outcome.status})
    if job.batch:
        chunks.advance(store, job, chunks.failed(job, outcome))
    else:
        store.finish(job, outcome)
        count_answers(job, [outcome.status])


class Worker:
    def __init__(
        self, settings: Settings, store: Store, queue: Queue, name: str, call: Callable[[Lane, int], bool]
    ) -> None:
        self._settings = settings
        self._store = store
        self._queue = queue
        self._name = name
        self._call = call
        self._keeper = LeaseKeeper(store, settings, self._stop_overtime, self._stop_live_overtime)
        TALLY.report_to(store)

    def take_turn(self) -> None:
        """Run the next job. If no other worker can be called to the jobs behind it, run those too."""
        try:
            while claimed := self._store.claim(self._queue, self._name):
                job, waiting = claimed
                handed_on = waiting < MOST_CALLS or self._call(self._queue.lane, 1)
                with self._keeper.keeping(job) as lease, watching(job):
                    self._run(lease)
                if handed_on:
                    return
        except Unavailable as error:
            log.warning("the store is unavailable: %s", error)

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
        else:
            fail(self._store, job, outcome)

    def _run_request(self, lease: Lease) -> None:
        job = lease.job
        operation = OPERATIONS[job.operation]
        meter = lease.meter(LIVE_ALLOWANCE if job.queue.lane == "live" else math.inf)
        try:
            outcome = operation.answer(operation.load(orjson.loads(job.payload)), meter, job.queue.version)
        except OverBudget:
            metrics.OVERRUNS.add(amount=not lease.lost)
            if not job.caller.live_only:
                waiting = self._write(lease, lambda: self._store.move(job, Queue(job.queue.version, "bulk")))
                self._call("bulk", calls_for(1, waiting))
                return
            outcome = problems.NOT_LIVE
        if job.caller.live_only and len(outcome.body) > PUBLIC_RESULT_BYTES:
            outcome = problems.NOT_LIVE
        self._write(lease, lambda: self._store.finish(job, outcome))
        count_answers(job, [outcome.status])

    def _run_chunk(self, lease: Lease) -> None:
        if result := chunks.run(lease, self._store):
            waiting = self._write(lease, lambda: chunks.record(self._store, self._settings, lease.job, result))
            self._call("bulk", calls_for(len(result.rest), waiting))

    def _write(self, lease: Lease, write: Callable[[], Written]) -> Written:
        """Keep trying, so that work finished while the store is down is not thrown away."""
        lease.deadline = lease.cpu_deadline = math.inf
        deadline = time.monotonic() + self._settings.time_limit_seconds
        while True:
            try:
                return write()
            except Unavailable:
                if time.monotonic() > deadline:
                    raise
                time.sleep(self._settings.tick_seconds)

    def _stop_live_overtime(self, job: Job) -> None:
        """Some work has escaped the meter, and other live calls are waiting. The answer will be the same in bulk."""
        try:
            log.warning(
                "stopped a job that held the live lane", extra={"job": job.id, "request_id": job.caller.request_id}
            )
            metrics.OVERRUNS.add()
            if job.caller.live_only:
                fail(self._store, job, problems.NOT_LIVE)
            else:
                self._store.move(job, Queue(job.queue.version, "bulk"))  # Upkeep calls a worker to it.
            TALLY.report()
        finally:
            os._exit(1)

    def _stop_overtime(self, job: Job) -> None:
        """Nothing can interrupt a kernel, so the process ends, and its runner starts another."""
        try:
            self._fail_alone(job, problems.TIMED_OUT)
            TALLY.report()
        finally:
            os._exit(1)
