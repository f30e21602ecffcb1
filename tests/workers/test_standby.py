"""Whose turn it is at the standby worker. tests/service/test_sharing.py has real processes."""

import pytest

from workers.records import Caller, Job, Line, Queue
from workers.standby import must_give_way, neediest

JOB = Job("id", Caller("ours"), Queue("v", "bulk"), "posterior", b"")
OURS_ALONE, OURS_WITH_OTHERS, GREEDY = (
    Line("ours", "", 1, False),
    Line("ours", "", 2, False),
    Line("greedy", "", 4, False),
)


def test_a_key_with_no_worker_comes_first_and_then_a_job_not_known_to_be_long():
    more, long, new = Line("greedy", "b", 0, False), Line("a", "", 0, True), Line("b", "", 0, False)
    assert [neediest([GREEDY, more, long, new][:count]) for count in (1, 2, 3, 4)] == [None, more, long, new]


@pytest.mark.parametrize(
    ("ours", "rival", "gives_way"),
    [
        (OURS_ALONE, Line("new", "", 0, False), True),
        (OURS_ALONE, Line("ours", "batch", 0, False), True),
        (OURS_ALONE, Line("new", "", 0, True), False),
        (OURS_ALONE, Line("greedy", "batch", 0, False), False),
        (OURS_WITH_OTHERS, Line("new", "", 0, True), True),
        (OURS_WITH_OTHERS, Line("greedy", "batch", 0, False), True),
        (OURS_WITH_OTHERS, Line("greedy", "batch", 0, True), False),
    ],
)
def test_a_job_gives_way_only_to_a_better_claim(ours, rival, gives_way):
    assert must_give_way(JOB, [GREEDY, ours, rival]) is gives_way
    assert not must_give_way(JOB, [GREEDY, ours])
