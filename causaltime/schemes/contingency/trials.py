"""Timelines as the trials of a contingency experiment."""

import math
from collections.abc import Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from causaltime.model.arrays import Flags, Floats, Ints
from causaltime.model.laws import NO_BACKGROUND, Poisson
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline


class Trials(NamedTuple):
    """[timeline, node], but for the lengths."""

    fired: Flags
    hits: Floats
    misses: Floats
    """How often the node was left to itself and fired, and did not: 0 or 1, or individuals among those at risk."""
    lengths: Floats

    @property
    def given(self) -> Flags:
        return np.asarray(self.hits + self.misses == 0)


class Firsts:
    """When each node of each timeline first fired, and when it stopped being left to itself."""

    def __init__(self, timelines: Sequence[Timeline], nodes: Sequence[str]) -> None:
        place = {node: index for index, node in enumerate(nodes)}
        self._fired, self._given = np.full((2, len(timelines), len(nodes)), math.inf)
        self._starts, self._ends = np.array([(each.start, each.end) for each in timelines]).T
        self._groups: list[tuple[int, int, int, int]] = []
        for index, timeline in enumerate(timelines):
            fired, given = self._fired[index], self._given[index]
            for node, spans in timeline.blocks.items():
                given[place[node]] = spans[0, 0]
            for node, times in timeline.events.items():
                fired[place[node]] = times[0]
                if times[0] == timeline.start:
                    given[place[node]] = times[0]
            for node, times in timeline.interventions.items():
                for firsts in (fired, given):
                    firsts[place[node]] = min(firsts[place[node]], times[0])
            for node, counts in timeline.counts.items():
                if counts.any():
                    fired[place[node]] = timeline.end
                if timeline.at_risk is not None:
                    self._groups.append((index, place[node], int(counts.sum()), timeline.at_risk))

    def trials(self, time: float = math.inf) -> Trials:
        """As they stood at this time. One that had not begun says nothing."""
        fired = self._fired <= np.minimum(self._ends, time)[:, np.newaxis]
        free = (self._given > np.minimum(self._ends, time)[:, np.newaxis]) & (self._starts < time)[:, np.newaxis]
        hits, misses = (fired & free).astype(np.float64), (~fired & free).astype(np.float64)
        for index, node, cases, at_risk in self._groups:
            hits[index, node], misses[index, node] = free[index, node] * np.array([cases, at_risk - cases])
        return Trials(fired, hits, misses, np.clip(time, self._starts, self._ends) - self._starts)


_READ: WeakKeyDictionary[Question, Firsts] = WeakKeyDictionary()


def firsts_of(question: Question) -> Firsts:
    """Checking, costing and scoring all read them, so they are kept for as long as the question is."""
    if question not in _READ:
        _READ[question] = Firsts(question.timelines, question.hypotheses.nodes)
    return _READ[question]


def kinds_of(flags: Flags, lengths: Floats) -> tuple[Ints, Ints]:
    """Rows that are alike in both: one of each kind, the shortest first, and the kind of every row."""
    keys = np.column_stack(
        (
            np.unique(lengths, return_inverse=True)[1].astype(">u4")[:, np.newaxis].view(np.uint8),
            np.packbits(flags, axis=1),
        )
    )
    _, examples, kinds = np.unique(np.ascontiguousarray(keys).view(f"V{keys.shape[1]}").ravel(), True, True)
    return examples, kinds


def telling_lengths(question: Question, trials: Trials, nodes: Sequence[str]) -> Floats:
    """A timeline's length matters only to a background with a rate."""
    return trials.lengths * any(by_rate(question, node) for node in nodes)


def by_rate(question: Question, node: str) -> bool:
    law = question.model.background_of(node).law
    return isinstance(law, Poisson) and law != NO_BACKGROUND
