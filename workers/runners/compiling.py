"""Compiling the kernels on several cores, each in a process of its own."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from workers import operations
from workers.runners.processes import Launcher
from workers.settings import CORES

MOST_PROCESSES = 4
"""With more, the slowest kernel would still take as long."""


class Compilers:
    def __init__(self, prepare: Callable[[], None], report: Callable[[str], None]) -> None:
        """`prepare` is the first thing that a new process runs. `report` is told of progress."""
        self._prepare, self._report = prepare, report
        self._launcher = Launcher(_take_steps, forks=False)

    def run(self, first: int = 0) -> bool:
        """Take the steps of `operations.warm_ups` from this one on, and return whether all went well."""
        handed, done, sound = first, first, True
        with ExitStack() as stack:
            pipes = [
                stack.enter_context(self._launcher.start(self._prepare)) for _ in range(min(CORES, MOST_PROCESSES))
            ]
            while pipes:
                pipe: Any = wait(pipes)[0]
                try:
                    total, went_well = pipe.recv()
                    if went_well is not None:
                        done, sound = done + 1, sound and went_well
                        self._report(f"Compiling the kernels: {done} of {total} parts done.")
                    if handed < total:
                        pipe.send(handed)
                        handed += 1
                        continue
                except (EOFError, OSError):
                    sound = False
                pipes.remove(pipe)
                pipe.close()
        self.stop()
        return sound

    def stop(self) -> None:
        self._launcher.close()


def _take_steps(pipe: Connection) -> None:
    """Only these processes can count the steps, since listing them loads Numba."""
    steps, went_well = operations.warm_ups(), None
    with suppress(EOFError, OSError):
        while True:
            pipe.send((len(steps), went_well))
            went_well = operations.attempt(steps[pipe.recv()])
