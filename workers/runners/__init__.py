"""Runners wake workers. They carry no work: a woken worker asks the store for jobs until there are none."""

from typing import Protocol

from workers.records import Lane


class Runner(Protocol):
    def call(self, lane: Lane) -> None:
        """Wake a worker, unless a call is already out. One that finds more jobs than its own calls the next.

        A lost call only delays work, since `Upkeep` wakes its own runner's workers once a tick.
        """
