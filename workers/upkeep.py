"""The chores that every runner does once a tick. Between them they recover from any death or lost message."""

import logging
import threading
import time
from collections.abc import Callable, Mapping

from workers import problems
from workers.intake import Intake
from workers.monitoring.tally import TALLY
from workers.records import Lane, Queue
from workers.runners import MOST_CALLS
from workers.stores.interface import Unavailable
from workers.worker import fail

ABANDONED_LEASES = 3
"""Another version's jobs fail once none of its workers has been seen for this many lease times."""

log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, intake: Intake, name: str, warm_lanes: Callable[[], Mapping[Lane, bool]]) -> None:
        """`warm_lanes` gives the lanes that this runner serves, and whether it is ready to work in each."""
        self._intake = intake
        self._name = name
        self._warm_lanes = warm_lanes
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._repeat, name="upkeep", daemon=True)

    def start(self) -> None:
        TALLY.report_to(self._intake.store)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def beat(self) -> None:
        for lane, warm in self._warm_lanes().items():
            self._intake.store.beat(self._name, Queue(self._intake.version, lane), warm)

    def _repeat(self) -> None:
        settings = self._intake.settings
        settled_at = 0.0
        while True:
            try:
                self.beat()
                if time.monotonic() >= settled_at:
                    self._intake.store.tidy()
                self._look_over_queues(settled=time.monotonic() >= settled_at)
            except Unavailable as error:
                if time.monotonic() >= settled_at:
                    log.warning("the store is unavailable: %s", error)
                # After an outage, others get a moment to renew their leases and heartbeats.
                settled_at = time.monotonic() + 4 * settings.tick_seconds
            except Exception:
                log.exception("upkeep failed")
            if self._stopping.wait(settings.tick_seconds):
                return

    def _look_over_queues(self, settled: bool) -> None:
        intake = self._intake
        for queue, state in intake.store.queues().items():
            if not state.waiting:
                continue
            if queue.version == intake.version:
                if self._warm_lanes().get(queue.lane):
                    intake.runner.call(
                        queue.lane, min(state.waiting, MOST_CALLS) - intake.runner.unanswered(queue.lane)
                    )
            elif settled and state.unattended_seconds > ABANDONED_LEASES * intake.settings.lease_seconds:
                self._fail_abandoned(queue)

    def _fail_abandoned(self, queue: Queue) -> None:
        deadline = time.monotonic() + self._intake.settings.tick_seconds
        while time.monotonic() < deadline and (claimed := self._intake.store.claim(queue, self._name)):
            fail(self._intake.store, claimed[0], problems.SUPERSEDED)
