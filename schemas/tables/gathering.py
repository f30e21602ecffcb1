"""Reads every table of an upload into episodes."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from schemas.problems import invalid, listing, shown, suggestion
from schemas.tables.activations import Nodes, add_activations
from schemas.tables.clock import Clock
from schemas.tables.doubts import check_tallies, check_unnamed
from schemas.tables.episode import Episode
from schemas.tables.episodes import Episodes, Rows
from schemas.tables.formats import Files, Upload
from schemas.tables.labels import fold
from schemas.tables.layout import Layout
from schemas.tables.log import needed_columns, read_log
from schemas.tables.selection import apply_where, check_where_spares, key_columns
from schemas.tables.sheet import FILE, Sheet, Wanted
from schemas.tables.spans import BOUNDS, add_bounds, settle_spans
from schemas.tables.times import Written


class Gathered(NamedTuple):
    episodes: list[Episode]
    sheets: list[Sheet]
    columns: list[str]
    """Those that pass through to the results."""
    nodes: list[str]


def gather(
    layout: Layout, events: Sequence[Upload], timelines: Upload | None, known_nodes: Collection[str] | None
) -> Gathered:
    files, roster = Files(layout.encoding), None
    named = _named_columns(layout)
    if timelines is not None:
        layout = replace(layout, usual=tuple(name for name in layout.usual if name != "timeline"))
        keys = key_columns(layout, "timelines")
        (roster,) = files.read([timelines], Wanted("timelines", keys, [*named, *BOUNDS], every=True))
    layout, logs = _read_logs(files, events, layout, roster)
    episodes = Episodes(layout)
    passed = _passed(layout, roster)
    texts = list(dict.fromkeys([*passed, *layout.vary, *filter(None, [layout.judgments])]))
    tables = []
    if roster is not None:
        tables.append(episodes.add_roster(roster))
        tables[0].describe(filter(roster.has, texts), layout)
        texts = [name for name in texts if not roster.has(name)]
        check_where_spares(logs, layout, roster, episodes.by_key)
    apply_where(logs, layout)
    for sheet in logs:
        tables.append(episodes.add_log(sheet))
        tables[-1].describe(texts, layout)
    found = list(episodes.by_key.values())
    if not found:
        raise invalid(("events",), "The tables hold no timelines. Add rows below the header.")
    _check_all_sent(found, logs, layout)
    nodes = Nodes(layout, known_nodes)
    settle_spans(found, layout, _add_times(tables, layout, roster, nodes))
    nodes.check_interventions()
    return Gathered(found, [rows.sheet for rows in tables], passed, list(nodes.numbers))


def _named_columns(layout: Layout) -> dict[str, str]:
    """The columns that may be in either table, each with the field of `table` that names it."""
    named = {name: key for key in ("where", "vary", "pool_by", "keep") for name in getattr(layout, key) or ()}
    named |= {layout.judgments: "judgments"} if layout.judgments else {}
    return named | {column: bound for bound in BOUNDS if (column := layout.bound_column(bound))}


def _read_logs(
    files: Files, events: Sequence[Upload], layout: Layout, roster: Sheet | None
) -> tuple[Layout, list[Sheet]]:
    """Also gives their layout: with no `timeline` column each file is one, and with no `kind` all rows are events."""

    def without(names: Collection[str]) -> Layout:
        timeline = [FILE] if "timeline" in names else layout.timeline
        return replace(layout, timeline=timeline, kind=None if "kind" in names else layout.kind)

    named = _named_columns(layout)
    optional = [*named, *(() if roster else BOUNDS)]
    wanted = Wanted("events", needed_columns(without(layout.usual)), optional, layout.usual, bool(layout.series))
    logs = files.read(events, wanted)
    lacking = [name for name in layout.usual if not any(sheet.has(name) for sheet in logs)]
    layout = without(lacking)
    for sheet in logs:
        if (whole := Wanted("events", needed_columns(layout))).missing(sheet.header):
            raise whole.lacking(sheet.name, sheet.header)
        for name, key in named.items():
            if not sheet.has(name) and not (roster and roster.has(name)):
                hint = suggestion(name, sheet.header) or f" Its columns are {listing(sheet.header)}."
                raise invalid(("table", key), f"{sheet.name} has no column {shown(name)}.{hint}")
        check_tallies(sheet, layout)
        if lacking:
            check_unnamed(sheet, layout, lacking)
    return layout, logs


def _passed(layout: Layout, roster: Sheet | None) -> list[str]:
    passed = [*(layout.timeline if len(layout.timeline) > 1 else []), *layout.pool_by, *(layout.keep or [])]
    if roster is not None and layout.keep is None:
        bounds = _bound_columns(roster, layout, roster).values()
        used = set(map(fold, [*key_columns(layout, roster.part), *bounds, *passed]))
        passed += [name for name in roster.header if name and fold(name) not in used]
    return list(dict.fromkeys(passed))


def _bound_columns(sheet: Sheet, layout: Layout, roster: Sheet | None) -> dict[str, str]:
    """The columns of this sheet that hold `start` and `end`. A list of timelines has the first say."""
    columns = {}
    for bound in BOUNDS:
        usual = getattr(layout, bound) is None
        column = bound if usual else layout.bound_column(bound)
        if column and sheet.has(column) and (roster is None or roster is sheet or not (usual or roster.has(column))):
            columns[bound] = column
    return columns


def _check_all_sent(episodes: list[Episode], logs: list[Sheet], layout: Layout) -> None:
    """A listed file that is not there was not recorded, which is not to say that nothing happened in it."""
    if FILE in layout.timeline:
        place, sent = layout.timeline.index(FILE), {fold(sheet.file) for sheet in logs}
        if unsent := [episode for episode in episodes if fold(episode.key[place]) not in sent]:
            advice = "is not among the files of events. Send it, or remove this row."
            raise unsent[0].sheet.faults((each.row, f"{shown(each.key[place])} {advice}") for each in unsent)


def _add_times(tables: list[Rows], layout: Layout, roster: Sheet | None, nodes: Nodes) -> Clock:
    """All the times are collected before any is read, since one number can show how the others are written."""
    logs = [(rows, read_log(rows.sheet, layout)) for rows in tables if rows.sheet is not roster]
    bounds: list[tuple[Rows, str, Written]] = [
        (rows, bound, rows.bounds(column))
        for rows in tables
        for bound, column in _bound_columns(rows.sheet, layout, roster).items()
    ]
    bounds += [(rows, bound, written) for rows, log in logs for bound, written in log.bounds]
    times = [entries.times for _, log in logs for entries in log.entries]
    if not any(written.texts for written in times) and any(rows.sheet.ignored for rows in tables):
        raise invalid(("table", "kinds"), "This ignores every row, so nothing would have happened. Map a kind to keep.")
    times += [written for *_, written in bounds] + [log.durations for _, log in logs if log.durations]
    clock = Clock(
        layout.decimal, times, [written for _, bound, written in bounds if bound == "end"], layout.end, layout.serials
    )
    for rows, log in logs:
        add_activations(rows, log, layout, clock, nodes)
    for rows, bound, written in bounds:
        add_bounds(rows, bound, written, clock)
    return clock
