"""The embedded runner: a slot for each worker, which is a thread that owns one child process."""

import logging
import multiprocessing
import signal
import threading
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from queue import Empty, SimpleQueue

from workers import operations
from workers.intake import Intake
from workers.records import LANES, Lane, Queue
from workers.runners.resources import cap_memory, lower_priority
from workers.settings import Settings
from workers.stores.interface import Unavailable
from workers.stores.sqlite import SqliteStore
from workers.upkeep import Upkeep
from workers.version import source_has_changed
from workers.worker import Worker

log = logging.getLogger(__name__)
_SPAWN = multiprocessing.get_context("spawn")


class LocalRunner:
    """A context manager. `prepare` is the first thing that each child runs.

    With a live lane, children load every kernel before they take work, and the bulk ones give way to it.
    """

    def __init__(
        self, settings: Settings, version: str, processes: Mapping[Lane, int], prepare: Callable[[], None]
    ) -> None:
        self.store = SqliteStore(settings)
        self.intake = Intake(settings, self.store, self, version)
        self.ready = threading.Event()
        """Set once the first child can work. The others start then, so that the kernels are compiled only once."""
        self._prepare, self._serving = prepare, "live" in processes
        self._calls: dict[Lane, SimpleQueue[None]] = {lane: SimpleQueue() for lane in LANES}
        self._children: dict[str, multiprocessing.process.BaseProcess] = {}
        self._warm: dict[str, Lane] = {}
        self._spawning = threading.Lock()
        self._stopping = threading.Event()
        self._upkeep = Upkeep(
            self.intake, "embedded", lambda: {lane: lane in self._warm.values() for lane in processes}
        )
        lanes = [lane for lane, count in processes.items() for _ in range(count)]
        self._slots = [
            threading.Thread(target=self._keep_slot, args=(lane, self._serving and index > 0), daemon=True)
            for index, lane in enumerate(lanes)
        ]

    def __enter__(self) -> "LocalRunner":
        self._upkeep.start()
        for slot in self._slots:
            slot.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Stop at once. Jobs under way go back in the queue, for the next start."""
        with self._spawning:
            self._stopping.set()
            for child in list(self._children.values()):
                child.kill()
        self.ready.set()
        for lane in LANES:
            self.call(lane, len(self._slots))
        for slot in self._slots:
            slot.join()
        self._upkeep.stop()

    def call(self, lane: Lane, workers: int) -> bool:
        for _ in range(workers):
            self._calls[lane].put(None)
        return True

    def unanswered(self, lane: Lane) -> int:
        return self._calls[lane].qsize()

    def _keep_slot(self, lane: Lane, waits_for_first: bool) -> None:
        if hasattr(signal, "pthread_sigmask"):
            # Children inherit this, and so are deaf to Ctrl-C even while starting. The tracker's start would undo it.
            resource_tracker.ensure_running()
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        if waits_for_first:
            self.ready.wait()
        while not self._stopping.is_set():
            try:
                if source_has_changed():
                    log.error("no %s worker was started, as the engine's files have changed: restart the service", lane)
                    self._stopping.wait(10 * self.intake.settings.tick_seconds)
                else:
                    self._run_child(lane)
            except OSError as error:  # The machine is short of memory, processes or files, perhaps not for long.
                log.warning("a %s worker could not be started: %s", lane, error.strerror)
                self._stopping.wait(self.intake.settings.tick_seconds)

    def _run_child(self, lane: Lane) -> None:
        name = uuid.uuid4().hex
        pipe, child_pipe = _SPAWN.Pipe()
        arguments = (child_pipe, self.intake.settings, Queue(self.intake.version, lane), name)
        child = _SPAWN.Process(target=_work, args=(*arguments, self._prepare, self._serving), daemon=True)
        with pipe:
            with self._spawning, child_pipe:
                if self._stopping.is_set():
                    return
                child.start()
                self._children[name] = child
            with suppress(EOFError, OSError):
                self._relay(pipe, lane, name)
        self._clean_up_after(name, lane)

    def _relay(self, pipe: Connection, lane: Lane, name: str) -> None:
        """Pass calls to a child and from it, until it dies."""
        pipe.recv()
        self._warm[name] = lane
        with suppress(Unavailable):
            self._upkeep.beat()
        self.ready.set()
        while not self._stopping.is_set() and self._children[name].is_alive():
            try:
                self._calls[lane].get(timeout=self.intake.settings.tick_seconds)
            except Empty:
                continue
            pipe.send(None)
            while call := pipe.recv():
                self.call(*call)
            self.store.notify()

    def _clean_up_after(self, name: str, lane: Lane) -> None:
        child = self._children.pop(name)
        child.join()
        crashed = not self._stopping.is_set()
        was_warm = self._warm.pop(name, None)
        with suppress(Unavailable):
            self.store.release(name, crashed)
        self.store.notify()
        if crashed:
            log.warning("a %s worker ended with status %s; starting another", lane, child.exitcode)
            if not was_warm:
                time.sleep(self.intake.settings.tick_seconds)


def _work(
    pipe: Connection, settings: Settings, queue: Queue, name: str, prepare: Callable[[], None], serving: bool
) -> None:
    def call(lane: Lane, workers: int) -> bool:
        with suppress(OSError):
            pipe.send((lane, workers))
        return True

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    prepare()
    if serving:
        operations.warm_up()
        lower_priority(queue.lane)
        cap_memory(settings)
    worker = Worker(settings, SqliteStore(settings), queue, name, call)
    with suppress(EOFError, OSError):
        while True:
            pipe.send(None)
            pipe.recv()
            worker.take_turn()
