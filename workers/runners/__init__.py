"""Runners wake workers. They carry no work: a woken worker asks the store whose turn it is."""

from typing import Protocol

from workers.records import Lane

MOST_CALLS = 8
"""A lane has one call out for each waiting job, up to this many. A worker that leaves more behind calls the next."""


class Runner(Protocol):
    def call(self, lane: Lane, workers: int) -> bool:
        """Wake so many workers, or return False. A lost call only delays work, since `Upkeep` repeats it."""

    def unanswered(self, lane: Lane) -> int: ...


def calls_for(added: int, waiting: int) -> int:
    """How many calls to make after adding jobs to a queue in which `waiting` now wait."""
    return max(0, min(waiting, MOST_CALLS) - (waiting - added)) if waiting else 0
