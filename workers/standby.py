"""What the standby worker works on.

An ordinary worker sees each job through, so one key's long jobs can hold them all. Each bulk runner therefore has one
more process, for the lines that have nothing running. It sets its job aside when another line has a better claim. That
job starts again later, and is sure to finish, since its turn at an ordinary worker will come.
"""

from collections import Counter
from collections.abc import Sequence

from workers.records import Job, Line


def neediest(lines: Sequence[Line]) -> Line | None:
    """First a line whose key has no worker at all; then one whose job has yet to prove long; then in turn."""
    workers = _workers_by_owner(lines)
    unserved = [line for line in lines if not line.running]
    return min(unserved, key=lambda line: (workers[line.owner] > 0, line.set_aside), default=None)


def must_give_way(job: Job, lines: Sequence[Line]) -> bool:
    """Between equals, a job that has been set aside displaces no other, or two long ones would swap for ever."""
    if not (rival := neediest(lines)):
        return False
    others = _workers_by_owner(lines) - Counter([job.caller.name])
    return (others[rival.owner] > 0, rival.set_aside) < (others[job.caller.name] > 0, True)


def _workers_by_owner(lines: Sequence[Line]) -> Counter[str]:
    return Counter(line.owner for line in lines for _ in range(line.running))
