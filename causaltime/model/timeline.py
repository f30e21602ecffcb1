"""What was seen in one episode."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from causaltime.model import checks, limits, series
from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal, inside
from causaltime.model.wording import shown

SERIES = ("events", "interventions", "blocks", "counts")
ByNode = Mapping[str, ArrayLike] | None

_READERS = series.times, series.times, series.spans, series.counts
_NO_TIMES = np.empty(0)
_LONG_WAIT = 3.0
"""In mean gaps between activations. One in twenty timelines of steady activity begins with so long a wait."""


@dataclass(frozen=True, eq=False, init=False)
class Timeline:
    """An episode watched over (start, end], on the caller's clock. Times carry no unit.

    `events` and `interventions` say when each node fired by itself and when it was made to, in any order. `blocks` are
    [from, to] spans in which whatever reached a node was lost. `counts` stand for a node's events in equal bins, among
    `at_risk` individuals. With `clip`, what lies outside the watch is dropped and not refused.

    Once built, times are sorted, blocks are disjoint, and a node with nothing to show is absent.
    """

    end: float
    start: float
    events: Mapping[str, Floats]
    interventions: Mapping[str, Floats]
    blocks: Mapping[str, Floats]
    counts: Mapping[str, Ints]
    at_risk: int | None
    doubtful_start = False
    """Whether `start` was left out, and nothing happens for a long while after 0."""

    def __init__(
        self,
        end: float,
        start: float | None = None,
        events: ByNode = None,
        interventions: ByNode = None,
        blocks: ByNode = None,
        counts: ByNode = None,
        at_risk: int | None = None,
        *,
        clip: bool = False,
    ) -> None:
        since, until = 0.0 if start is None else checks.time(start, ("start",)), checks.time(end, ("end",))
        if until < since:
            raise too_short(since)
        for kind, given, read in zip(SERIES, (events, interventions, blocks, counts), _READERS, strict=True):
            try:
                self.__dict__[kind] = {} if given is None else _by_node(kind, given, read, since, until, clip)
            except Refusal as refusal:
                raise (too_short(since) if until == since else refusal) from None
        at_risk = None if at_risk is None else checks.whole(at_risk, 0, limits.COUNT, ("at_risk",))
        checks.settle(self, end=until, start=since, at_risk=at_risk, doubtful_start=False)
        if self.blocks:
            _check_blocks(self)
        if self.counts or at_risk is not None:
            _check_counts(self)
        elif start is None:
            first, count = self.onset()
            checks.settle(self, doubtful_start=count > 1 and count * first > _LONG_WAIT * (until - first))

    @classmethod
    def unchecked(cls, end: float, start: float, **by_node: Mapping[str, Any]) -> Self:
        """For series that the library made itself, and so are in the form that the constructor gives them."""
        timeline = object.__new__(cls)
        fields: dict[str, Any] = {kind: by_node.get(kind, {}) for kind in SERIES}
        checks.settle(timeline, end=end, start=start, at_risk=None, doubtful_start=False, **fields)
        return timeline

    @property
    def length(self) -> float:
        return self.end - self.start

    def onset(self) -> tuple[float, int]:
        """When the first activation or block came, and how many activations there are."""
        first, count = self.end, 0
        for times in (*self.events.values(), *self.interventions.values()):
            first, count = min(first, times[0]), count + len(times)
        for spans in self.blocks.values():
            first = min(first, spans[0, 0])
        return float(first), count

    def until(self, time: float) -> "Timeline":
        """The events, interventions and blocks as they had been seen by `time`, inclusive."""
        if time >= self.end:
            return self

        def seen(by_node: Mapping[str, Floats]) -> dict[str, Floats]:
            return {node: times[times <= time] for node, times in by_node.items() if times[0] <= time}

        blocks = {node: np.minimum(spans[spans[:, 0] < time], time) for node, spans in self.blocks.items()}
        begun = {node: spans for node, spans in blocks.items() if len(spans)}
        parts = {"events": seen(self.events), "interventions": seen(self.interventions), "blocks": begun}
        return Timeline.unchecked(max(time, self.start), self.start, **parts)


def too_short(start: float) -> Refusal:
    """Only a running trial may end where it starts, and then holds nothing later."""
    return Refusal(("end",), f"Give an `end` later than `start`, which is {shown(start)}.")


def _by_node(kind: str, given: Any, read: Any, start: float, end: float, clip: bool) -> dict[str, Any]:
    kept = {}
    for node, values in checks.instance(given, (dict, Mapping), "a mapping from nodes to lists", (kind,)).items():
        try:
            node, values = checks.name(node), read(values)
            if kind == "blocks":
                values = _merged(_within(values, start, end, clip))
            elif kind != "counts" and len(values) and (values[0] < start or values[-1] > end):
                values = _within(values, start, end, clip)
        except Refusal:
            with inside(kind, node):
                raise
        if len(values):
            kept[node] = values
    return dict(sorted(kept.items())) if len(kept) > 1 else kept


def _within(times: Floats, start: float, end: float, clip: bool) -> Floats:
    outside = (times < start) | (times > end)
    if not outside.any():
        return times
    watch = f"the timeline, which runs from {shown(start)} to {shown(end)}"
    # Times that would all fit the watch, if only they were not so far from it, were read off another clock.
    if times.ndim == 1 and times[-1] - times[0] <= end - start:
        distance = max(start - times[-1], times[0] - end)
        since_its_start = times[0] >= 0 and times[-1] <= end - start < start
        if distance > (end - start) or (distance > 0 and len(times) > 2) or since_its_start:
            detail = f"All of these times, from {shown(times[0])} on, lie outside {watch}. Put them on its clock."
            raise Refusal((), detail)
    if not clip:
        raise Refusal(
            (),
            f"{shown(times[outside][0])} lies outside {watch}. Correct `start` or `end`, or set `options.clip` to drop "
            "what lies outside (in Python, `clip=True`).",
        )
    return times[~outside] if times.ndim == 1 else times.clip(start, end)


def _merged(spans: Floats) -> Floats:
    """Blocks are open, so two that only touch stay apart: an event may fall between them."""
    merged: list[list[float]] = []
    for opens, closes in sorted(spans.tolist()):
        if merged and opens < merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], closes)
        elif opens < closes:
            merged.append([opens, closes])
    return np.array(merged).reshape(-1, 2)


def _check_blocks(timeline: Timeline) -> None:
    for node, spans in timeline.blocks.items():
        events = timeline.events.get(node, _NO_TIMES)
        first_inside = events.searchsorted(spans[:, 0], "right")
        held = first_inside < events.searchsorted(spans[:, 1], "left")
        if held.any():
            block = held.argmax()
            raise Refusal(
                ("events", node),
                f"The event at {shown(events[first_inside[block]])} falls while {shown(node)} is blocked, from "
                f"{shown(spans[block, 0])} to {shown(spans[block, 1])}. Correct the block, or list the event under "
                "`interventions` if the node was made to fire.",
            )


def _check_counts(timeline: Timeline) -> None:
    if not timeline.counts:
        raise Refusal(("at_risk",), "`at_risk` goes with `counts`. Give counts, or leave it out.")
    for node, counts in timeline.counts.items():
        if node in timeline.events:
            raise Refusal(("counts", node), f"Give {shown(node)} either `counts` or `events`, not both.")
        if timeline.at_risk is not None and counts.sum() > timeline.at_risk:
            raise Refusal(
                ("counts", node),
                f"These counts total {counts.sum()}, but `at_risk` is {timeline.at_risk}. Raise it, or give each "
                "bin's new cases in place of a running total.",
            )
