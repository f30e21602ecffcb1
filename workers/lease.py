"""Keeping a lease while its job runs."""

import faulthandler
import logging
import math
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import NoReturn

from causaltime.kernels.work import Meter
from workers.monitoring.tally import TALLY
from workers.records import Job
from workers.settings import Settings
from workers.stores.interface import Store, Unavailable

RENEWALS_PER_TICK = 4
"""One finds that a job was cancelled, and the next ends the process if it runs on: half a second in all."""

log = logging.getLogger(__name__)


@dataclass
class Lease:
    job: Job
    began: float = field(default_factory=time.monotonic)
    cpu_began: float = field(default_factory=time.process_time)
    lost: bool = False
    computing: bool = True
    """Once this is false, only the outcome is left to store, and no time limit applies."""
    _meter: Meter = field(default_factory=Meter)

    @property
    def progress(self) -> float:
        return float(self._meter.done)

    def meter(self, allowance: float = math.inf) -> Meter:
        """A meter that stops the computation if the lease is lost, as when its job is cancelled."""
        self._meter = Meter(-1 if self.lost else allowance)
        return self._meter

    def lose(self) -> None:
        self.lost = True
        self._meter.allowance = -1


class LeaseKeeper:
    """A thread that renews the lease of its process's job. It runs during kernels, as they release the GIL.

    Before each renewal it calls `review`, which may end or hand back the job, and so lose the lease.
    """

    def __init__(self, store: Store, settings: Settings, review: Callable[[Lease], None]) -> None:
        self._store = store
        self._settings = settings
        self._review = review
        self._lease: Lease | None = None
        self._letting_go = threading.Lock()
        threading.Thread(target=self._watch, name="lease keeper", daemon=True).start()

    @contextmanager
    def keeping(self, job: Job) -> Iterator[Lease]:
        self._lease = Lease(job)
        try:
            yield self._lease
        finally:
            with self._letting_go:
                self._lease = None

    def _watch(self) -> None:
        # Should a job keep the GIL, this thread stops, and faulthandler's own thread ends the process.
        patience = self._settings.time_limit_seconds + self._settings.lease_seconds
        while True:
            faulthandler.dump_traceback_later(patience, exit=True, file=sys.__stderr__ or sys.stderr)
            time.sleep(self._settings.tick_seconds / RENEWALS_PER_TICK)
            with self._letting_go:
                if (lease := self._lease) and lease.lost and lease.computing:
                    _end_process(lease.job)
            if lease:
                with suppress(Unavailable):
                    if lease.computing:
                        self._review(lease)
                    if not self._store.renew(lease.job, lease.progress):
                        lease.lose()


def _end_process(job: Job) -> NoReturn:
    """Nothing else can interrupt a kernel. The runner starts another process."""
    try:
        log.info("ending a worker to stop its job", extra={"job": job.id, "request_id": job.caller.request_id})
        TALLY.report()
    finally:
        os._exit(1)
