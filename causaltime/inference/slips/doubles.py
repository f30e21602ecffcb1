"""Experiment code often logs a click and the activation that it is, and the second then needs a cause."""

import math

from causaltime.inference.slips.clock import clock_step
from causaltime.model.errors import Refusal
from causaltime.model.question import Question
from causaltime.model.wording import shown

_NEARLY_ALL, _BUSY, _UNLIKELY = 0.9, 0.3, 1e-3
"""On a coarse clock an event can meet an intervention by chance. That does not explain nearly all of a node's being
met, unless its events fill this share of the ticks; nor all of one timeline's, if that is this unlikely."""


def check_doubles(question: Question) -> None:
    doubled: dict[str, list[int]] = {}
    for index, timeline in enumerate(question.timelines):
        for node, given in timeline.interventions.items():
            if node in timeline.events and set(given.tolist()).issubset(timeline.events[node].tolist()):
                doubled.setdefault(node, []).append(index)
    step = (question.options.resolution or clock_step(question.timelines)) if doubled else 0.0
    for node, indices in doubled.items():
        lines = [timeline for timeline in question.timelines if node in timeline.interventions]
        met = sum(len(question.timelines[index].interventions[node]) for index in indices)
        nearly_all = met >= _NEARLY_ALL * sum(len(timeline.interventions[node]) for timeline in lines)
        for index in indices:
            timeline = question.timelines[index]
            count = len(timeline.interventions[node])
            # Among thousands of trials one lone intervention is met by chance, and the other nodes' show that it was.
            if met == 1 and len(timeline.interventions) > len(doubled):
                continue
            filled = -math.expm1(
                -(len(timeline.events[node]) - count * nearly_all) * step / (timeline.length or step or 1)
            )
            if (nearly_all and filled < _BUSY) or len(lines) * filled**count < _UNLIKELY:
                raise Refusal(
                    ("timelines", index, "events", node),
                    f"Every intervention on {shown(node)} is also among its events, so each would count as two "
                    "activations, one of which needs a cause. List them only under `interventions`.",
                )
