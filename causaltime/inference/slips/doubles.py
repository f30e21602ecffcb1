"""Experiment code often logs a click and the activation that it is, and the second then needs a cause."""

import math

import numpy as np

from causaltime.inference.slips.clock import clock_step
from causaltime.model.errors import Refusal
from causaltime.model.question import Question
from causaltime.model.wording import shown

_NEARLY_ALL, _BUSY, _UNLIKELY = 0.9, 0.3, 1e-3
"""On a coarse clock an event can meet an intervention by chance. That does not explain nearly all of a node's being
met, unless its events fill this share of the ticks; nor all of one timeline's, if that is this unlikely."""
_MOST, _ECHO, _SURPRISING = 0.75, 0.002, 14.0
"""A second entry may come late by this share of the gap between interventions, or be missing. So this share of them
with an event that soon is refused too, if it is this surprising in nats."""


def check_doubles(question: Question) -> None:
    _check_exact(question)
    both = {node for timeline in question.timelines for node in timeline.interventions.keys() & timeline.events.keys()}
    for node in () if question.hypotheses.self_links else sorted(both):
        _check_echoes(question, node)


def _check_echoes(question: Question, node: str) -> None:
    lines = [(index, each) for index, each in enumerate(question.timelines) if node in each.interventions]
    if (count := sum(len(timeline.interventions[node]) for _, timeline in lines)) < 3:
        return
    met, expected, first = 0, 1e-9, 0
    for index, timeline in reversed([each for each in lines if node in each[1].events]):
        given, events = timeline.interventions[node], timeline.events[node]
        soon = _ECHO * timeline.length / len(given)
        if hits := np.count_nonzero(events.searchsorted(given + soon, "right") > events.searchsorted(given)):
            met, first = met + int(hits), index
        expected += len(given) * len(events) * soon / (timeline.length or 1)
    if met >= _MOST * count:
        # On a coarse clock, chance has a whole step to work with.
        step = question.options.resolution or clock_step(question.timelines)
        expected *= max(step * count / (_ECHO * sum(timeline.length for _, timeline in lines) or 1), 1.0)
        if met > expected and met * math.log(met / expected) - met + expected > _SURPRISING:
            raise _refusal(first, node, f"{met:,} of the {count:,} interventions on {shown(node)} are")


def _refusal(index: int, node: str, subject: str) -> Refusal:
    return Refusal(
        ("timelines", index, "events", node),
        f"{subject} also among its events, so each would count as two activations, one of which needs a cause. "
        "List them only under `interventions`.",
    )


def _check_exact(question: Question) -> None:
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
                raise _refusal(index, node, f"Every intervention on {shown(node)} is")
