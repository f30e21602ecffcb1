"""Keeping a lease while its job runs."""

import faulthandler
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from causaltime.kernels.work import Meter
from workers.records import Job
from workers.settings import Settings
from workers.stores.interface import Store, Unavailable


@dataclass
class Lease:
    job: Job
    deadline: float
    lost: bool = False
    cpu_deadline: float = math.inf
    _meter: Meter = field(default_factory=Meter)

    def meter(self, allowance: float = math.inf) -> Meter:
        """A meter that stops the computation if the lease is lost, as when its batch is cancelled."""
        self._meter = Meter(-1 if self.lost else allowance)
        return self._meter

    def lose(self) -> None:
        self.lost = True
        self._meter.allowance = -1


class LeaseKeeper:
    """A thread that renews the lease of its process's job. It runs during kernels, as they release the GIL."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        on_overtime: Callable[[Job], None],
        on_live_overtime: Callable[[Job], None],
    ) -> None:
        self._store = store
        self._settings = settings
        self._on_overtime = on_overtime
        self._on_live_overtime = on_live_overtime
        self._lease: Lease | None = None
        threading.Thread(target=self._watch, name="lease keeper", daemon=True).start()

    @contextmanager
    def keeping(self, job: Job) -> Iterator[Lease]:
        self._lease = Lease(job, time.monotonic() + self._settings.time_limit_seconds)
        if job.queue.lane == "live":
            self._lease.cpu_deadline = time.process_time() + self._settings.live_seconds
        try:
            yield self._lease
        finally:
            self._lease = None

    def _watch(self) -> None:
        # Should a job keep the GIL, this thread stops, and faulthandler's own thread ends the process.
        patience = self._settings.time_limit_seconds + self._settings.lease_seconds
        while True:
            faulthandler.dump_traceback_later(patience, exit=True, file=sys.__stderr__ or sys.stderr)
            time.sleep(self._settings.tick_seconds)
            if lease := self._lease:
                with suppress(Unavailable):
                    if time.monotonic() > lease.deadline:
                        self._on_overtime(lease.job)
                    elif time.process_time() > lease.cpu_deadline:
                        self._on_live_overtime(lease.job)
                    elif not self._store.renew(lease.job):
                        lease.lose()
