"""Where requests are taken in: look up, queue, wait."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from workers import problems
from workers.operations import Operation, Task
from workers.records import Caller, Job, JobState, Lane, Outcome, Queue
from workers.runners import Runner, calls_for
from workers.settings import Settings
from workers.stores.interface import Store

LIVE_WORK = 250_000
"""A request expected to cost more goes to the bulk lane."""

State = TypeVar("State")


def lane_for(operation: Operation, request: Any) -> Lane:
    return "live" if operation.expected_work(request) <= LIVE_WORK else "bulk"


@dataclass(frozen=True)
class Intake:
    settings: Settings
    store: Store
    runner: Runner
    version: str

    def submit(self, operation: Operation, task: Task, caller: Caller) -> tuple[str, JobState]:
        """The job's id, and its state. An outcome at this point comes from the cache."""
        job_id = operation.job_id(task.payload, self.version, caller.name)
        known = self.store.report(caller.name, job_id)
        if isinstance(known, str) or (known and known.reusable):
            return job_id, known
        lane = lane_for(operation, task.request)
        if lane == "bulk" and caller.live_only:
            return job_id, problems.NOT_LIVE
        waiting = self.store.accept(Job(job_id, caller, Queue(self.version, lane), operation.name, task.payload))
        self.runner.call(lane, calls_for(1, waiting))
        return job_id, "queued"

    def wait_for_job(self, owner: str, job_id: str, seconds: float) -> JobState | None:
        def look() -> JobState | None:
            return self.store.report(owner, job_id)

        return self.wait(job_id, seconds, look, lambda report: report is None or isinstance(report, Outcome))

    def wait(self, work_id: str, seconds: float, look: Callable[[], State], ended: Callable[[State], bool]) -> State:
        """The state of a job or batch, once it has ended or the time is up."""
        deadline = time.monotonic() + seconds
        while not ended(state := look()) and (left := deadline - time.monotonic()) > 0:
            self.store.wait(work_id, left)
        return state
