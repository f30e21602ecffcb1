"""Timelines."""

from collections.abc import Collection, Sequence
from typing import Any

from marshmallow import ValidationError

from causaltime.model.timeline import SERIES, Timeline
from schemas import limits
from schemas.fields import Record, Whole
from schemas.series import ByNode, Time
from schemas.values import checked

_TIME = {"type": "number"}


class TimelineSchema(Record):
    """One episode, watched from `start` to `end`. Times carry no unit: use one unit throughout the request."""

    end = Time("When the watch ended.", required=True, example=20)
    start = Time("When the watch began; 0 if left out. An event at this very time is given, not explained.")
    events = ByNode(_TIME, "When each node fired by itself, in any order.", example={"E": [3.4, 9.2]})
    interventions = ByNode(_TIME, "When each node was made to fire.", example={"A": [2.0, 7.6]})
    blocks = ByNode(
        {"type": "array", "items": _TIME, "minItems": 2, "maxItems": 2},
        "[from, to] spans in which whatever reached the node was lost. Overlaps merge.",
    )
    counts = ByNode(
        {"type": "integer", "minimum": 0},
        "Rate scheme, in place of `events`: counts in equal bins that span the timeline.",
    )
    at_risk = Whole("With `counts`: how many individuals could show the event.", 0, limits.COUNT, allow_none=True)


def build_timelines(given: Sequence[dict[str, Any]], clip: bool, ignore: Collection[str]) -> list[Timeline]:
    """A request's `timelines`, from what `TimelineSchema` loaded. The faults of several are listed together."""
    timelines, errors = [], {}
    for index, fields in enumerate(given):
        # What is ignored need not lie within the watch.
        kept = {
            kind: {node: each for node, each in fields[kind].items() if node not in ignore}
            for kind in SERIES
            if ignore and kind in fields
        }
        try:
            timelines.append(checked(Timeline, **(fields | kept), clip=clip))
        except ValidationError as error:
            errors[index] = error.messages
            if len(errors) == limits.ERRORS:
                break
    if errors:
        raise ValidationError({"timelines": errors})
    return timelines
