"""A runner's workers, in either mode. Each has a slot: a thread that keeps one child process, and wakes it."""

import logging
import os
import signal
import sys
import tempfile
import threading
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import NamedTuple, Self

from workers import operations
from workers.intake import Intake
from workers.monitoring.tally import TALLY
from workers.records import Lane, Queue
from workers.runners.processes import Launcher, SourceChanged, can_fork
from workers.runners.resources import cap_memory, lower_priority
from workers.settings import Settings
from workers.stores import open_store
from workers.stores.interface import Unavailable
from workers.upkeep import Upkeep
from workers.worker import Worker

LONGEST_PAUSE_TICKS = 60
"""Between tries at starting a worker that keeps failing to."""

log = logging.getLogger(__name__)


class Role(NamedTuple):
    lane: Lane
    standby: bool = False


STANDBY = Role("bulk", standby=True)


class Child(NamedTuple):
    role: Role
    pid: int
    pipe: Connection


class Pool:
    """A context manager. `prepare` is the first thing that a new process runs.

    When `serving`, children load every kernel before they take work, and the bulk lane has a standby worker.
    """

    def __init__(
        self, intake: Intake, name: str, processes: Mapping[Lane, int], prepare: Callable[[], None], serving: bool
    ) -> None:
        self.ready = threading.Event()
        """Set once the first child can work. The others start then, so that the kernels are compiled only once."""
        self._intake, self._prepare, self._serving = intake, prepare, serving
        self._launcher = Launcher(partial(_work, intake.settings, intake.version, serving), serving and can_fork())
        roles = [Role(lane) for lane, count in processes.items() for _ in range(count)]
        roles += [STANDBY] * (serving and "bulk" in processes)
        self._slots = [
            threading.Thread(target=self._keep_slot, args=(role, serving and index > 0), daemon=True)
            for index, role in enumerate(roles)
        ]
        self._lock = threading.RLock()
        self._changed = {role: threading.Condition(self._lock) for role in roles}
        self._called: set[Role] = set()
        self._idle = dict.fromkeys(roles, 0)
        self._children: dict[str, Child] = {}
        self._stopping = threading.Event()
        self._cleanup, self._kernel_cache = ExitStack(), ""
        self._upkeep = Upkeep(intake, name, self._warm_lanes, self.call)

    def __enter__(self) -> Self:
        self._upkeep.start()
        for slot in self._slots:
            slot.start()
        return self

    def __exit__(self, *_: object) -> None:
        """Stop at once. Jobs under way go back in the queue."""
        self.wind_down(at_once=True)
        self.join()
        self._upkeep.stop()
        self._cleanup.close()

    def wind_down(self, at_once: bool) -> None:
        """Have the workers take no more jobs. Unless `at_once`, they finish those that they have."""
        with self._lock:
            self._stopping.set()
            self.ready.set()
            for child in self._children.values():
                with suppress(OSError):
                    if at_once:
                        os.kill(child.pid, signal.SIGTERM)
                    else:
                        child.pipe.send(False)
            for changed in self._changed.values():
                changed.notify_all()
        if at_once or not self._children:
            self._launcher.close()

    def join(self) -> None:
        for slot in self._slots:
            slot.join()

    def call(self, lane: Lane) -> bool:
        """Wake a worker, or else the next that is free. Returns whether one is free now."""
        with self._lock:
            free = self._idle.get(Role(lane), 0) > 0
            for role in {Role(lane), Role(lane, standby=not free)} & self._changed.keys():
                self._called.add(role)
                self._changed[role].notify_all()
            return free

    def wait_until_free(self, lane: Lane) -> None:
        """Until a worker of the lane has nothing to do."""
        role = Role(lane)
        with self._lock:
            self._changed[role].wait_for(
                lambda: self._stopping.is_set() or (self._idle[role] and role not in self._called)
            )

    def _warm_lanes(self) -> dict[Lane, bool]:
        with self._lock:
            warm = set() if self._stopping.is_set() else {child.role for child in self._children.values()}
        return {role.lane: role in warm for role in self._changed if not role.standby}

    def _keep_slot(self, role: Role, waits_for_first: bool) -> None:
        if waits_for_first:
            self.ready.wait()
        pause = 0
        while not self._stopping.wait(pause * self._intake.settings.tick_seconds):
            try:
                with self._launcher.start(partial(_warm_up, self._prepare, self._serving, self._kernel_cache)) as pipe:
                    was_ready = self._keep_child(role, pipe)
                if not was_ready and self._serving and (pause or not self.ready.is_set()):
                    self._leave_kernel_cache()
                pause = 0 if was_ready else min(2 * pause + 1, LONGEST_PAUSE_TICKS)
            except SourceChanged:
                log.error(
                    "no %s worker was started, as the engine's files have changed: restart the service", role.lane
                )
                pause = LONGEST_PAUSE_TICKS
            except OSError as error:  # The machine is short of memory, processes or files, perhaps not for long.
                log.warning("a %s worker could not be started: %s", role.lane, error.strerror)
                pause = 1

    def _keep_child(self, role: Role, pipe: Connection) -> bool:
        """Until it ends. Returns whether it ever got ready."""
        name = uuid.uuid4().hex
        with suppress(EOFError, OSError):
            pipe.send((role, name))
            child = Child(role, pipe.recv(), pipe)
            with self._lock:
                self._children[name] = child
            with suppress(Unavailable):
                self._upkeep.beat()
            self.ready.set()
            while self._await_call(child):
                self._relay_turn(pipe)
        with self._lock:
            was_ready, crashed = self._children.pop(name, None) is not None, not self._stopping.is_set()
        if was_ready:
            with suppress(Unavailable):
                self._intake.store.release(name, crashed)
            self._intake.runner.call(role.lane)
        if crashed:
            log.warning("a %s worker %s; starting another", role.lane, "ended" if was_ready else "could not get ready")
        return was_ready

    def _await_call(self, child: Child) -> bool:
        """False if the child has died meanwhile, or is to stop."""
        role, changed = child.role, self._changed[child.role]
        with self._lock:
            self._idle[role] += 1
            changed.notify_all()
            try:
                while role not in self._called and not self._stopping.is_set():
                    if not changed.wait(self._intake.settings.tick_seconds) and child.pipe.poll():
                        return False
            finally:
                self._idle[role] -= 1
            self._called.discard(role)
            changed.notify_all()
            return not self._stopping.is_set()

    def _relay_turn(self, pipe: Connection) -> None:
        """Wake a child, and pass on what it says until it has no more to do."""
        pipe.send(True)
        while message := pipe.recv():
            kind, subject = message
            if kind == "call":
                self._intake.runner.call(subject)
            else:
                self._intake.store.endings.announce(subject)

    def _leave_kernel_cache(self) -> None:
        """The usual reason for failing at the start, or twice running, is a cache that is damaged or read-only."""
        with self._lock:
            if not (self._kernel_cache or self._stopping.is_set()):
                folder = tempfile.TemporaryDirectory(prefix="causaltime-kernels-", ignore_cleanup_errors=True)
                self._kernel_cache = self._cleanup.enter_context(folder)
                log.error("compiling the kernels afresh: to avoid this, empty their cache and make it writable")


def _warm_up(prepare: Callable[[], None], serving: bool, kernel_cache: str) -> None:
    prepare()
    if kernel_cache:
        os.environ["NUMBA_CACHE_DIR"] = kernel_cache
    if serving:
        # Where it cannot write, Numba would turn to folders of its own choice, in which stale kernels pass for new.
        os.environ["NUMBA_CACHE_LOCATOR_CLASSES"] = "UserProvidedCacheLocator"
        if not operations.warm_up():
            sys.exit(1)


def _work(settings: Settings, version: str, serving: bool, pipe: Connection) -> None:
    def tell(kind: str, subject: str) -> None:
        with suppress(OSError):
            pipe.send((kind, subject))

    with suppress(EOFError, OSError):
        role, name = pipe.recv()
        if serving:
            lower_priority(role.lane)
            cap_memory(settings)
        store = open_store(settings, on_ending=partial(tell, "ended"))
        worker = Worker(settings, store, Queue(version, role.lane), name, partial(tell, "call"), role.standby)
        pipe.send(os.getpid())
        while pipe.recv():
            worker.take_turn(until=pipe.poll)
            pipe.send(None)
    TALLY.report()
