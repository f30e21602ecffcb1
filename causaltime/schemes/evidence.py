"""Timelines packed into flat arrays for kernels, each on a clock that starts at zero."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causaltime.model.arrays import Flags, Floats, Ints
from causaltime.model.timeline import Timeline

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


def pack(timelines: Sequence[Timeline], nodes: Sequence[str], once: bool) -> Evidence:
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
    return Evidence(
        *_flatten(activations, origins),
        *_flatten(events, origins),
        *_flatten(blocks, origins[:, np.newaxis]),
        np.array(watched, dtype=np.float64),
        np.array(opened, dtype=np.bool_),
        np.array([timeline.length for timeline in timelines], dtype=np.float64),
    )


def _flatten(rows: list[Floats], origins: Floats) -> tuple[Floats, Ints]:
    sizes = np.array([0, *map(len, rows)], dtype=np.int64)
    return np.concatenate(rows) - origins.repeat(sizes[1:], axis=0), sizes.cumsum()
