"""Where requests are taken in: looked up in the cache, or else queued."""

import secrets
from dataclasses import dataclass
from typing import Any, NamedTuple

from workers import problems
from workers.operations import Operation, Task
from workers.records import FIRST_TICKET, Caller, Job, JobState, Lane, Outcome, Queue, UnderWay
from workers.runners import Runner
from workers.settings import Settings
from workers.stores.interface import Store

LIVE_WORK = 250_000
"""A request expected to cost more goes to the bulk lane."""


def lane_for(operation: Operation, request: Any) -> Lane:
    return "live" if operation.expected_work(request) <= LIVE_WORK else "bulk"


class Receipt(NamedTuple):
    job_id: str
    state: JobState
    """An outcome at this point comes from the cache."""
    ticket: str = FIRST_TICKET
    """Tells this caller from others who sent the same request, so that none can cancel it for the rest."""


@dataclass(frozen=True)
class Intake:
    settings: Settings
    store: Store
    runner: Runner
    version: str

    def submit(self, operation: Operation, task: Task, caller: Caller) -> Receipt:
        job_id = operation.job_id(task.payload, self.version, caller.name)
        known = self.store.report(caller.name, job_id)
        if isinstance(known, Outcome) and known.reusable_by(self.version):
            return Receipt(job_id, known)
        lane = lane_for(operation, task.request)
        if lane == "bulk" and caller.live_only:
            return Receipt(job_id, problems.NOT_LIVE)
        job = Job(job_id, caller, Queue(self.version, lane), operation.name, task.payload)
        if self.store.accept(job, ticket := secrets.token_hex(8)):
            self.runner.call(lane)
            ticket = ticket if caller.live_only else FIRST_TICKET
        return Receipt(job_id, known if isinstance(known, UnderWay) else UnderWay("queued"), ticket)
