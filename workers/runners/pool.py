"""A runner's workers, in either mode. Each has a slot: a thread that keeps one child process, and wakes it."""

import logging
import os
import signal
import tempfile
import threading
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import NamedTuple, Self

from causaltime.kernels import cache
from workers.intake import Intake
from workers.records import Lane
from workers.runners import children
from workers.runners.compiling import Compilers
from workers.runners.processes import Launcher, SourceChanged, can_fork
from workers.stores.interface import Unavailable
from workers.upkeep import Upkeep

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
    early: bool
    """Whether it only stands in while the kernels are compiled."""


class Pool:
    """A context manager. `prepare` is the first thing that a new process runs.

    When `serving`, children load every kernel before they take work, and the bulk lane has a standby worker. If the
    kernels must first be compiled, `report` is told of the progress, and one early worker answers what it can.
    """

    def __init__(
        self,
        intake: Intake,
        name: str,
        processes: Mapping[Lane, int],
        prepare: Callable[[], None],
        serving: bool,
        report: Callable[[str], None] = log.info,
    ) -> None:
        self.ready = threading.Event()
        """Set once the first child has every kernel. The others start then."""
        self.answering = threading.Event()
        """Set once any child can work."""
        self._intake, self._start, self._serving, self._report = intake, children.Start(prepare), serving, report
        work = partial(children.work, intake.settings, intake.version, serving)
        self._launcher, self._early_launcher = Launcher(work, serving and can_fork()), Launcher(work, forks=False)
        self._compilers: Compilers | None = None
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
        self._cleanup = ExitStack()
        self._upkeep = Upkeep(intake, name, self._warm_lanes, self.call)

    def __enter__(self) -> Self:
        self._upkeep.start()
        for slot in list(self._slots):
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
            self.answering.set()
            for child in self._children.values():
                with suppress(OSError):
                    if at_once:
                        os.kill(child.pid, signal.SIGTERM)
                    else:
                        child.pipe.send(False)
            for changed in self._changed.values():
                changed.notify_all()
        if self._compilers:
            self._compilers.stop()
        if at_once or not self._children:
            self._early_launcher.close()
            self._launcher.close()

    def join(self) -> None:
        for slot in self._slots:  # The first may add the early worker's before it ends.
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
            warm = {child.role for child in self._children.values() if not (child.early or self._stopping.is_set())}
        return {role.lane: role in warm for role in self._changed if not role.standby}

    def _keep_slot(self, role: Role, waits_for_first: bool) -> None:
        if waits_for_first:
            self.ready.wait()
        # The first child is started in the hope that every kernel has been compiled.
        pause, hopeful = 0, self._serving and not waits_for_first
        while not self._stopping.wait(pause * self._intake.settings.tick_seconds):
            try:
                usual = self._start.with_kernels if self._serving else self._start.bare
                with self._launcher.start(self._start.with_cached_kernels if hopeful else usual) as pipe:
                    was_ready = self._keep_child(role, pipe)
                if not self._stopping.is_set():
                    if hopeful and not was_ready:
                        self._compile()
                    else:
                        fate = "ended" if was_ready else "could not get ready"
                        log.warning("a %s worker %s; starting another", role.lane, fate)
                pause = 0 if was_ready or hopeful else min(2 * pause + 1, LONGEST_PAUSE_TICKS)
                hopeful = False
            except SourceChanged:
                log.error(
                    "no %s worker was started, as the engine's files have changed: restart the service", role.lane
                )
                pause = LONGEST_PAUSE_TICKS
            except OSError as error:  # The machine is short of memory, processes or files, perhaps not for long.
                log.warning("a %s worker could not be started: %s", role.lane, error.strerror)
                pause = 1

    def _compile(self) -> None:
        """What fails here fails again in the worker that is started next, which is where it is dealt with."""
        self._report("Compiling the kernels, for this first start only. Plain requests are answered soonest.")
        with self._lock:
            if self._stopping.is_set():
                return
            if not (self._start.kernel_cache or cache.is_writable()):
                folder = tempfile.TemporaryDirectory(prefix="causaltime-kernels-", ignore_cleanup_errors=True)
                self._start = self._start._replace(kernel_cache=self._cleanup.enter_context(folder))
                log.error("compiling the kernels afresh, as %s is full or cannot be written to", cache.folder())
            self._compilers = Compilers(self._start.at_low_priority, self._report)
            if live := Role("live") in self._changed:
                self._slots.append(threading.Thread(target=self._keep_early_worker, daemon=True))
                self._slots[-1].start()
        self._compilers.run(first=int(live))

    def _keep_early_worker(self) -> None:
        with suppress(OSError, SourceChanged):
            while not self.ready.is_set():
                with self._early_launcher.start(self._start.with_first_kernels_only) as pipe:
                    if not self._keep_child(Role("live"), pipe, early=True):
                        break
        self._early_launcher.close()

    def _keep_child(self, role: Role, pipe: Connection, early: bool = False) -> bool:
        """Until it ends. Returns whether it ever got ready."""
        name = uuid.uuid4().hex
        with suppress(EOFError, OSError):
            pipe.send((role, name))
            child = Child(role, pipe.recv(), pipe, early)
            with self._lock:
                self._children[name] = child
            with suppress(Unavailable):
                self._upkeep.beat()
            self.answering.set()
            if not early:
                self.ready.set()
            while self._await_call(child):
                self._relay_turn(pipe)
        with self._lock:
            was_ready, crashed = self._children.pop(name, None) is not None, not self._stopping.is_set()
        if was_ready:
            with suppress(Unavailable):
                self._intake.store.release(name, crashed)
            self._intake.runner.call(role.lane)
        return was_ready

    def _await_call(self, child: Child) -> bool:
        """False if the child has died meanwhile, or is to stop or be relieved."""
        role, changed = child.role, self._changed[child.role]
        with self._lock:
            self._idle[role] += 1
            changed.notify_all()
            try:
                while role not in self._called and not self._stopping.is_set():
                    if not changed.wait(self._intake.settings.tick_seconds) and child.pipe.poll():
                        return False
                    if child.early and self.ready.is_set():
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
