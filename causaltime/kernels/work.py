"""Work is counted, never timed, so that a question gets the same answer on any machine.

A unit is about a microsecond on one core of a current server.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

from causaltime.model.errors import OverBudget

MOST_WORK = 120e6
"""What one question may cost. Estimates stop refining here, and a question that needs more is refused."""


@dataclass
class Meter:
    """Counts the work done on one question.

    The allowance only ever aborts. Decide how hard to work from `remaining`, so the answer does not depend on it.
    """

    allowance: float = math.inf
    spent: float = 0.0
    done: float = 0.0
    """The share of the whole that is done, where the work can tell."""
    watcher: "Callable[[Meter], None] | None" = None

    @property
    def remaining(self) -> float:
        return MOST_WORK - self.spent

    @property
    def headroom(self) -> float:
        """The work after which a kernel should return, since `spend` will then abort or nothing will remain."""
        return min(self.allowance, MOST_WORK) - self.spent

    def spend(self, work: float) -> None:
        self.spent += work
        if self.watcher:
            self.watcher(self)
        if self.spent > self.allowance:
            raise OverBudget

    def expect(self, work: float) -> None:
        """Spend at once what is sure not to fit, so that a live job leaves its lane before it takes the memory."""
        if work > self.headroom:
            self.spend(work)
