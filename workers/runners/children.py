"""What a pool's children run: one of the ways to get ready, and then their work."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import NamedTuple

from causaltime.kernels import cache
from workers import operations
from workers.monitoring.tally import TALLY
from workers.records import Queue
from workers.runners.resources import cap_memory, lower_priority
from workers.settings import Settings
from workers.stores import open_store
from workers.worker import Worker


class Start(NamedTuple):
    """The ways for a new process to get ready. One that fails ends the process."""

    prepare: Callable[[], None]
    kernel_cache: str = ""
    """A folder to use in place of the usual one."""

    def bare(self) -> None:
        self.prepare()
        if self.kernel_cache:
            os.environ["NUMBA_CACHE_DIR"] = self.kernel_cache

    def at_low_priority(self) -> None:
        self.bare()
        lower_priority("bulk")

    def with_kernels(self, steps: int | None = None) -> None:
        self.bare()
        if not operations.warm_up(steps):
            sys.exit(1)

    def with_first_kernels_only(self) -> None:
        self.with_kernels(steps=1)
        cache.may_compile.set(False)

    def with_cached_kernels(self) -> None:
        """Fails if any would have to be compiled."""
        cache.may_compile.set(False)
        self.with_kernels()
        cache.may_compile.set(True)


def work(settings: Settings, version: str, serving: bool, pipe: Connection) -> None:
    """Learn a role and a name from the pipe, and then take a turn each time that the pool says so."""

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
