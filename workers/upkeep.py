"""The chores that every runner does once a tick. Between them they recover from any death, upgrade or lost call."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from workers.intake import Intake
from workers.monitoring.tally import TALLY
from workers.records import REQUEST_FORMAT, Lane, Queue
from workers.stores.interface import HEARTBEAT_TICKS, Unavailable

log = logging.getLogger(__name__)


class Upkeep:
    def __init__(
        self, intake: Intake, name: str, warm_lanes: Callable[[], Mapping[Lane, bool]], wake: Callable[[Lane], object]
    ) -> None:
        """`warm_lanes` gives the lanes that this runner serves, and whether it is ready to work in each."""
        self._intake = intake
        self._name = name
        self._warm_lanes = warm_lanes
        self._wake = wake
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._repeat, name="upkeep", daemon=True)

    def start(self) -> None:
        TALLY.report_to(self._intake.store)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        with suppress(Unavailable):
            self.beat()  # So that it does not pass for warm until its last beat lapses.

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
        intake, warm = self._intake, self._warm_lanes()
        for queue, state in intake.store.queues().items():
            if not (state.waiting and warm.get(queue.lane)):
                continue
            if queue.version == intake.version:
                self._wake(queue.lane)
            elif settled and state.unattended_seconds > HEARTBEAT_TICKS * intake.settings.tick_seconds:
                self._adopt(queue)

    def _adopt(self, orphaned: Queue) -> None:
        """Take over the jobs of a version that has no worker left. They keep their ids, and so their URLs."""
        intake = self._intake
        deadline = time.monotonic() + intake.settings.tick_seconds
        while time.monotonic() < deadline and (claimed := intake.store.claim(orphaned, self._name)):
            if claimed[0].format > REQUEST_FORMAT:  # This version would misread it.
                return intake.store.release(self._name, crashed=False)
            intake.store.move(claimed[0], Queue(intake.version, orphaned.lane))
            self._wake(orphaned.lane)
