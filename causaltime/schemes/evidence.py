"""Timelines packed into flat arrays for kernels, each on a clock that starts at zero."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causaltime.model.arrays import Flags, Floats, Ints
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline

_HAIR, _ROUNDING = 1e-7, 1e-14
"""Ties are parted by this share of a step, or of the longest timeline if a double cannot tell less."""
_FAR_ORIGIN = 1e3
_NO_TIMES = np.empty(0)
_NO_BLOCKS = np.empty((0, 2))


class Evidence(NamedTuple):
    """Rows are keyed by `node * timelines + timeline`: row r holds `times[starts[r]:starts[r + 1]]`, sorted."""

    activations: Floats
    """Events and interventions alike."""
    activation_starts: Ints
    events: Floats
    """The events to be explained: all but opening ones."""
    event_starts: Ints
    blocks: Floats
    """[block, 2], cut to the node's watch."""
    block_starts: Ints
    watched: Floats
    """[row]: when the node's watch ends. Under `once` that is at its activation."""
    opened: Flags
    """[row]: whether the node has an opening event."""
    lengths: Floats
    """[timeline]"""
    step: float
    """Of the clock; 0 if times are exact."""
    lead: float
    """How far activations have been moved back, so that they come before the events that they tie with."""
    itself: float
    """A shorter lag from a node's activation to its event is from that very event."""


def evidence_of(question: Question, timelines: Sequence[Timeline] | None = None) -> Evidence:
    """The question's timelines, or these in their place, on its clock."""
    nodes, step = question.hypotheses.nodes, question.options.resolution
    evidence = pack(question.timelines if timelines is None else timelines, nodes, question.model.once)
    return _untied(evidence, step, question.hypotheses.self_links) if step else evidence


def _untied(evidence: Evidence, step: float, self_links: bool) -> Evidence:
    """On a coarse clock a tied cause counts. Parting ties by a hair spares every kernel a rule of its own for them."""
    hair = max(_HAIR * step, _ROUNDING * float(evidence.lengths.max()))
    events, activations, lead = evidence.events, evidence.activations, hair
    if self_links:
        # A node's own tied events are put in order, so that none explains itself or one that explains it.
        behind = _ties_to_come(activations, evidence.activation_starts)
        events = events - hair * _ties_to_come(events, evidence.event_starts)
        activations, lead = activations - hair * behind, hair * (1.0 + behind.max(initial=0))
    activations = np.maximum(activations - lead, 0.0)
    return evidence._replace(events=events, activations=activations, step=step, lead=lead, itself=lead + hair / 2)


def _ties_to_come(times: Floats, starts: Ints) -> Ints:
    """How many later entries of its row have the same time."""
    last = np.append(times[1:] != times[:-1], True)[: len(times)]
    last[starts[starts > 0] - 1] = True
    lasts = np.flatnonzero(last)
    return lasts.repeat(np.diff(lasts, prepend=-1)) - np.arange(len(times))


def pack(timelines: Sequence[Timeline], nodes: Sequence[str], once: bool) -> Evidence:
    """The timelines with their times taken as exact."""
    activations, events, blocks, watched, opened = [], [], [], [], []
    for node in nodes:
        for timeline in timelines:
            seen = timeline.events.get(node, _NO_TIMES)
            active = seen
            if node in timeline.interventions:
                given = timeline.interventions[node]
                active = np.sort(np.concatenate((seen, given))) if len(seen) else given
            opens = len(seen) > 0 and seen[0] == timeline.start
            end = active[0] if once and len(active) else timeline.end
            spans = timeline.blocks.get(node, _NO_BLOCKS)
            activations.append(active)
            events.append(seen[seen > timeline.start] if opens else seen)
            blocks.append(np.minimum(spans[spans[:, 0] < end], end) if len(spans) else spans)
            watched.append(end - timeline.start)
            opened.append(opens)
    origins = np.array([timeline.start for timeline in timelines] * len(nodes), dtype=np.float64)
    evidence = Evidence(
        *_flatten(activations, origins),
        *_flatten(events, origins),
        *_flatten(blocks, origins[:, np.newaxis]),
        np.array(watched, dtype=np.float64),
        np.array(opened, dtype=np.bool_),
        np.array([timeline.length for timeline in timelines], dtype=np.float64),
        *(0.0, 0.0, 0.0),
    )
    far = max(abs(timeline.start) for timeline in timelines)
    if far <= _FAR_ORIGIN * max(timeline.length for timeline in timelines):
        return evidence
    # The last digits of a time since 1970 are noise, which would carry a lag over the edge of a sharp law.
    digits, times = (
        math.floor(-math.log10(4 * math.ulp(far))),
        ("activations", "events", "blocks", "watched", "lengths"),
    )
    return evidence._replace(**{name: getattr(evidence, name).round(digits) for name in times})


def _flatten(rows: list[Floats], origins: Floats) -> tuple[Floats, Ints]:
    sizes = np.array([0, *map(len, rows)], dtype=np.int64)
    return np.concatenate(rows) - origins.repeat(sizes[1:], axis=0), sizes.cumsum()
