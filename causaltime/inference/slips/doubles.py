"""Experiment code often logs a click and the activation that it is, and the second then needs a cause."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.inference.slips.clock import clock_step
from causaltime.inference.surprise import surprise
from causaltime.model.errors import Refusal
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.model.wording import shown

_MOST, _LATE, _ENOUGH = 0.75, 0.002, 3
"""The share of interventions that must be met by an event, since a second entry may be missing. It may also be late
by this share of the gap between interventions, if there are enough of them to show a pattern."""
_SUSPECT, _SURPRISING = 1.0, 7.0
"""In nats: how far beyond chance it must be that all of a node's interventions are met exactly; or that most are."""


class _Meetings(NamedTuple):
    """Of one node's interventions with its events, in one timeline or in all."""

    timeline: int
    given: int
    met: int
    late: int
    """How many of those met were not met exactly."""
    others: int
    """The events that meet none."""
    length: float


def check_doubles(question: Question) -> None:
    both = {node for timeline in question.timelines for node in timeline.interventions.keys() & timeline.events.keys()}
    found = {node: _meetings(question, node) for node in sorted(both)}
    doubled = {node: each for node, each in found.items() if any(part.met >= _MOST * part.given for part in each)}
    step = (question.options.resolution or clock_step(question.timelines)) if doubled else 0.0
    for node, parts in doubled.items():
        whole = _Meetings(
            next(part.timeline for part in parts if part.met), *map(sum, list(zip(*parts, strict=True))[1:])
        )
        for part in (whole, *parts):
            # Among thousands of trials one lone intervention is met by chance, and the other nodes' show that it was.
            lone = whole.met == 1 and len(question.timelines[part.timeline].interventions) > len(doubled)
            if lone or part.met < _MOST * part.given:
                continue
            # Under a suspicion that all are doubles, only the other events say how often chance would meet one.
            perfect = part is whole and whole.met - whole.late == whole.given
            rate = max((each.others + (0 if perfect else each.met)) / each.length for each in (part, whole))
            expected = rate * max(step * part.given, _LATE * part.length * (part.late > 0))
            least = _SUSPECT if perfect else _SURPRISING + math.log(len(parts))
            if surprise(part.met, -part.given * math.expm1(-expected / part.given)) > least:
                raise _refusal(node, part)


def _meetings(question: Question, node: str) -> list[_Meetings]:
    """In each timeline with an intervention on the node."""
    lines = [(index, each) for index, each in enumerate(question.timelines) if node in each.interventions]
    # A node that may cause itself may do so at once.
    patient = not question.hypotheses.self_links and sum(len(each.interventions[node]) for _, each in lines) >= _ENOUGH
    return [_meet(index, timeline, node, _LATE * patient) for index, timeline in lines]


def _meet(index: int, timeline: Timeline, node: str, lateness: float) -> _Meetings:
    given, events = timeline.interventions[node], timeline.events.get(node, np.empty(0))
    following = events.searchsorted(given)
    met = late = int(
        np.count_nonzero(events.searchsorted(given + lateness * timeline.length / len(given), "right") > following)
    )
    if met:
        late -= int(np.count_nonzero(events.searchsorted(given, "right") > following))
    return _Meetings(index, len(given), met, late, max(len(events) - met, 0), timeline.length or 1.0)


def _refusal(node: str, meetings: _Meetings) -> Refusal:
    subject = f"{meetings.met:,} of the {meetings.given:,} interventions on {shown(node)} are"
    return Refusal(
        ("timelines", meetings.timeline, "events", node),
        f"{subject if meetings.met < meetings.given else f'Every intervention on {shown(node)} is'} also among its "
        "events, so each would count as two activations, one of which needs a cause. List them only under "
        "`interventions`.",
    )
