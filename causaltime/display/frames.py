"""Timelines as a table with a row for each activation or block, and back."""

from collections.abc import Sequence
from typing import Any

from causaltime.model import checks
from causaltime.model.errors import Refusal, inside
from causaltime.model.timeline import Timeline
from causaltime.model.wording import listing, shown

_KINDS = {"event": "events", "intervention": "interventions", "block": "blocks"}


def rows_of(timelines: Sequence[Timeline]) -> list[dict[str, Any]]:
    """In time order within each timeline. One in which nothing happened has a row with no node."""
    rows: list[dict[str, Any]] = []
    for index, timeline in enumerate(timelines):
        marks: list[tuple[Any, ...]] = [
            (times[0], node, kind, times[1] - times[0]) if kind == "block" else (times, node, kind, None)
            for kind, field in _KINDS.items()
            for node, series in getattr(timeline, field).items()
            for times in series.tolist()
        ]
        rows += [
            {
                "timeline": index,
                "node": node,
                "time": time,
                "kind": kind,
                "duration": duration,
                "start": timeline.start,
                "end": timeline.end,
            }
            for time, node, kind, duration in sorted(marks) or [(None,) * 4]
        ]
    return rows


def timelines_of(frame: Any, clip: bool) -> list[Timeline]:
    """From a pandas data frame with the columns `node`, `time` and `end`, and any of `timeline`, `kind`, `duration`
    (of a block) and `start`. Timelines come in the order in which they first appear."""
    for column in ("node", "time", "end"):
        if column not in frame.columns:
            hint = " It is when the watch ended, as in `events.assign(end=45)`." if column == "end" else ""
            raise Refusal(
                ("timelines",), f"The data frame has no `{column}` among {listing(list(frame.columns))}.{hint}"
            )
    if "timeline" in frame.columns and frame["timeline"].isna().any():
        raise Refusal(("timelines", "timeline"), "Some rows do not say which timeline they are in.")
    groups = frame.groupby("timeline", sort=False, observed=True) if "timeline" in frame.columns else [(0, frame)]
    timelines: list[Timeline] = []
    for _, rows in groups:
        with inside("timelines", len(timelines)):
            timelines.append(Timeline(**_span(rows), **_series(rows), clip=clip))
    return timelines


def _span(rows: Any) -> dict[str, Any]:
    span = {column: rows[column].unique().tolist() for column in ("start", "end") if column in rows.columns}
    for column, values in span.items():
        if len(values) != 1:
            raise Refusal(
                (column,),
                f"One timeline has one `{column}`, not {listing(values, 3) or 'none'}. Add a `timeline` column.",
            )
    return {column: values[0] for column, values in span.items()}


def _series(rows: Any) -> dict[str, Any]:
    series: dict[str, Any] = {field: {} for field in _KINDS.values()}
    rows = rows[rows["node"].notna() | rows["time"].notna()]
    rows = rows if "kind" in rows.columns else rows.assign(kind="event")
    for (kind, node), own in rows.groupby(["kind", "node"], dropna=False, observed=True):
        field, times = _KINDS[checks.choice(kind, list(_KINDS), ("kind",))], own["time"].to_numpy()
        if kind == "block" and "duration" not in own.columns:
            raise Refusal(("duration",), f"{shown(node)} is blocked, so add a `duration` column to say for how long.")
        values = list(zip(times, times + own["duration"].to_numpy(), strict=True)) if kind == "block" else times
        series[field][str(checks.label(node, ("node",)))] = values
    return series
