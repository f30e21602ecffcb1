"""Timelines: their fields, and the checks that need the rest of the request."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from causaltime.model.arrays import Floats
from causaltime.model.errors import Path
from causaltime.model.timeline import Timeline
from schemas import limits
from schemas.fields import Record, Whole
from schemas.problems import invalid, listing, shown, suggestion
from schemas.series import ByNode, Time, as_counts, as_spans, as_times

SERIES = ("events", "interventions", "blocks", "counts")
_TIME = {"type": "number"}
_NO_TIMES = np.empty(0)


class TimelineSchema(Record):
    """One episode, watched from `start` to `end`. Times carry no unit: use one unit throughout the request."""

    end = Time("When the watch ended.", required=True, example=20)
    start = Time("When the watch began; 0 if left out. An event at this very time is given, not explained.")
    events = ByNode(as_times, _TIME, "When each node fired by itself, in any order.", example={"E": [3.4, 9.2]})
    interventions = ByNode(as_times, _TIME, "When each node was made to fire.", example={"A": [2.0, 7.6]})
    blocks = ByNode(
        as_spans,
        {"type": "array", "items": _TIME, "minItems": 2, "maxItems": 2},
        "[from, to] spans in which whatever reached the node was lost. Overlaps merge.",
    )
    counts = ByNode(
        as_counts,
        {"type": "integer", "minimum": 0},
        "Rate scheme, in place of `events`: counts in equal bins that span the timeline.",
    )
    at_risk = Whole("With `counts`: how many individuals could show the event.", 0, limits.COUNT, allow_none=True)


class Rules(NamedTuple):
    """What the rest of a request asks of its timelines."""

    nodes: Collection[str]
    once: bool = False
    clip: bool = False
    ignore: Collection[str] = ()


def build_timelines(given: Sequence[dict[str, Any]], rules: Rules, running: bool = False) -> tuple[Timeline, ...]:
    """Build a request's `timelines`. If `running`, the last is still under way."""
    size = sum(len(series) for fields in given for kind in SERIES if kind in fields for series in fields[kind].values())
    if size > limits.ACTIVATIONS:
        raise invalid(("timelines",), f"These hold {size:,} times and counts. Send at most {limits.ACTIVATIONS:,}.")
    last = len(given) - 1
    return tuple(
        build_timeline(fields, ("timelines", index), rules, running and index == last)
        for index, fields in enumerate(given)
    )


def build_timeline(fields: dict[str, Any], where: Path, rules: Rules, running: bool = False) -> Timeline:
    """Check what `TimelineSchema` loaded at `where`. A running timeline may have only just begun."""
    start, end = fields.get("start", 0.0), fields["end"]
    if end - start < limits.SMALLEST and not (running and end == start):
        raise invalid((*where, "end"), f"Give an `end` later than `start`, which is {shown(start)}.")
    kept: dict[str, dict[str, Any]] = {kind: {} for kind in SERIES}
    for kind in SERIES:
        for node, series in fields.get(kind, {}).items():
            if node in rules.ignore:
                continue
            place = (*where, kind, node)
            if node not in rules.nodes:
                raise invalid(place, _stray(node, rules.nodes))
            if kind == "blocks":
                series = _merged(_within(series, start, end, rules.clip, place))
            elif kind != "counts" and (series[0] < start or series[-1] > end):
                series = _within(series, start, end, rules.clip, place)
            if len(series):
                kept[kind][node] = series
    timeline = Timeline(end, start, at_risk=fields.get("at_risk"), **kept)
    if "start" not in fields:
        _check_clock(timeline, where)
    if timeline.blocks:
        _check_blocks(timeline, where)
    if timeline.counts or timeline.at_risk is not None:
        _check_counts(timeline, where)
    if rules.once:
        _check_once(timeline, where)
    return timeline


def timeline_json(timeline: Timeline) -> dict[str, Any]:
    """The canonical form, with its series still as arrays."""
    fields: dict[str, Any] = {"start": timeline.start, "end": timeline.end}
    for kind in SERIES:
        if series := getattr(timeline, kind):
            fields[kind] = series
    if timeline.at_risk is not None:
        fields["at_risk"] = timeline.at_risk
    return fields


def _stray(node: str, nodes: Collection[str]) -> str:
    return (
        f"{shown(node)} is not among the nodes, which are {listing(sorted(nodes))}.{suggestion(node, nodes)} "
        "Correct it, add it to the nodes, or list it in `options.ignore`."
    )


def _within(series: Floats, start: float, end: float, clip: bool, where: Path) -> Floats:
    outside = (series < start) | (series > end)
    if not outside.any():
        return series
    if not clip:
        raise invalid(
            where,
            f"{shown(series[outside][0])} lies outside the timeline, which runs from {shown(start)} to {shown(end)}. "
            "Correct `start` or `end`, or set `options.clip` to drop what lies outside.",
        )
    return series[~outside] if series.ndim == 1 else series.clip(start, end)


def _merged(spans: Floats) -> Floats:
    """Blocks are open, so two that only touch stay apart: an event may fall between them."""
    merged: list[list[float]] = []
    for opens, closes in sorted(spans.tolist()):
        if merged and opens < merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], closes)
        elif opens < closes:
            merged.append([opens, closes])
    return np.array(merged).reshape(-1, 2)


def _check_clock(timeline: Timeline, where: Path) -> None:
    """Browser clocks run from page load, and idle minutes counted as evidence change the answer."""
    late, activations = 0.9 * timeline.end, 0
    for series in (*timeline.interventions.values(), *timeline.events.values()):
        if series[0] <= late:
            return
        activations += len(series)
    if activations >= 2:
        raise invalid(
            (*where, "start"),
            "Nothing happens in the first 90% of this timeline, as when a clock runs from page load. "
            "Give `start`: the time at which the trial began, or 0 if the long wait was really watched.",
        )


def _check_blocks(timeline: Timeline, where: Path) -> None:
    for node, spans in timeline.blocks.items():
        events = timeline.events.get(node, _NO_TIMES)
        first_inside = events.searchsorted(spans[:, 0], "right")
        held = first_inside < events.searchsorted(spans[:, 1], "left")
        if held.any():
            block = held.argmax()
            raise invalid(
                (*where, "events", node),
                f"The event at {shown(events[first_inside[block]])} falls while {shown(node)} is blocked, from "
                f"{shown(spans[block, 0])} to {shown(spans[block, 1])}. Correct the block, or list the event under "
                "`interventions` if the node was made to fire.",
            )


def _check_counts(timeline: Timeline, where: Path) -> None:
    if not timeline.counts:
        raise invalid((*where, "at_risk"), "`at_risk` goes with `counts`. Give counts, or leave it out.")
    for node, counts in timeline.counts.items():
        if node in timeline.events:
            raise invalid((*where, "counts", node), f"Give {shown(node)} either `counts` or `events`, not both.")
        if timeline.at_risk is not None and counts.sum() > timeline.at_risk:
            raise invalid(
                (*where, "counts", node),
                f"These counts total {counts.sum()}, but `at_risk` is {timeline.at_risk}. Raise it, or give each "
                "bin's new cases in place of a running total.",
            )


def _check_once(timeline: Timeline, where: Path) -> None:
    for kind in ("events", "interventions", "counts"):
        for node in getattr(timeline, kind):
            fired = len(timeline.events.get(node, ())) + len(timeline.interventions.get(node, ()))
            if node in timeline.counts:
                fired += timeline.counts[node].sum()
            if fired > 1:
                raise invalid(
                    (*where, kind, node),
                    f"{shown(node)} fires {fired} times, but `model.once` allows one. Keep the first, or turn it off.",
                )
