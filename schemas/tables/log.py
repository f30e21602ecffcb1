"""What a table says happened, whether it has a row for each event or lists of times in its cells."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from schemas import table_limits
from schemas.problems import listing, shown
from schemas.tables import cells
from schemas.tables.labels import BLANK, MISSING, Spellings
from schemas.tables.layout import IGNORE, KINDS, Layout, Series
from schemas.tables.sheet import Sheet
from schemas.tables.times import Written

_BOUNDS = ("start", "end")
_KIND_OF = {"events": "event", "interventions": "intervention", "blocks": "block"}
Entry = tuple[str, str, Any]
"""A node's label, a kind's label and a time."""


class Entries(NamedTuple):
    """Parallel lists, with an entry for each thing that happened."""

    times: Written
    nodes: Sequence[str]
    kinds: Sequence[str]


@dataclass
class Log:
    entries: list[Entries] = field(default_factory=list)
    """One for each column of times."""
    bounds: list[tuple[str, Written]] = field(default_factory=list)
    """The starts and ends that came in cells which hold a whole timeline."""
    durations: Written | None = None


def needed_columns(layout: Layout) -> list[str]:
    if layout.series:
        columns = [name for series in layout.series for name in (series.column, series.node_column)]
    else:
        columns = [layout.node, layout.time, layout.kind, layout.duration]
    return [*layout.timeline, *filter(None, columns)]


def kind_spellings(layout: Layout) -> Spellings:
    return Spellings({**{kind: kind for kind in KINDS}, **layout.kinds})


def read_log(sheet: Sheet, layout: Layout) -> Log:
    log = Log()
    for series in layout.series:
        _add_series(log, sheet, layout, series)
    if not layout.series:
        _add_rows(log, sheet, layout)
    spellings = kind_spellings(layout)
    for times, nodes, kinds in log.entries:
        unknown = [label for label in dict.fromkeys(kinds) if spellings.get(label) is None]
        if unknown:
            advice = f'Correct it, or map it in `table.kinds` to one of those or to "{IGNORE}".'
            raise sheet.faults(
                (
                    times.at[kinds.index(label)],
                    f"the kind is {shown(label) if label else 'blank'}, not one of {listing(spellings.meanings)}. "
                    + advice,
                )
                for label in unknown
            )
        if "" in nodes:
            blank = (row for row, node in zip(times.at, nodes, strict=True) if not node)
            raise sheet.faults((row, "no node is named. Name one, or leave the row out.") for row in blank)
    return log


def _add_rows(log: Log, sheet: Sheet, layout: Layout) -> None:
    rows: Sequence[int] = range(len(sheet.rows))
    labels = kinds = sheet.column(layout.kind) if layout.kind else ["event"] * len(rows)
    nodes, times, spellings = sheet.labels(layout.node), sheet.column(layout.time), kind_spellings(layout)
    meanings = {label: spellings.get(label) for label in set(labels)}
    quiet = _quiet_rows(sheet, layout) if BLANK.intersection(map(str.lower, meanings)) else set()
    if quiet or IGNORE in meanings.values():
        rows = [row for row in rows if meanings[labels[row]] != IGNORE and row not in quiet]
        nodes, kinds, times = ([column[row] for row in rows] for column in (nodes, kinds, times))
        sheet.ignored = sum(meanings[label] == IGNORE for label in labels)
    log.entries.append(Entries(Written(sheet, layout.time, times, rows), nodes, kinds))
    if layout.duration:
        lengths = sheet.column(layout.duration)
        at = [row for row in rows if meanings[labels[row]] == "block" and lengths[row].lower() not in MISSING]
        log.durations = Written(sheet, layout.duration, [lengths[row] for row in at], at)


def _quiet_rows(sheet: Sheet, layout: Layout) -> set[int]:
    """Those with no node, time or kind that are all of their timeline, and so say that nothing happened in it."""
    keys = list(zip(*map(sheet.labels, layout.timeline), strict=True))
    sizes, said = Counter(keys), (sheet.column(name) for name in (layout.node, layout.time, layout.kind) if name)
    rows = enumerate(zip(keys, *said, strict=True))
    return {row for row, (key, *cells) in rows if sizes[key] == 1 and BLANK.issuperset(map(str.lower, cells))}


def _add_series(log: Log, sheet: Sheet, layout: Layout, series: Series) -> None:
    column, kind, spellings = sheet.column(series.column), series.kind or "event", kind_spellings(layout)
    names = sheet.column(series.node_column) if series.node_column else None
    style = (layout.decimal, sheet.separator == ";", any(cell.startswith("c(") or "(0)" in cell for cell in column))
    at: list[int] = []
    nodes: list[str] = []
    kinds: list[str] = []
    texts: list[Any] = []
    bounds: dict[str, dict[int, Any]] = {bound: {} for bound in _BOUNDS}
    for row, cell in enumerate(column):
        try:
            if series.node is None and names is None and cells.holds_records(cell):
                held = cells.parsed(cell)
                for bound in _BOUNDS if _is_timeline(held) else ():
                    if given := cells.as_times(held.get(bound)):
                        bounds[bound][row] = given[0]
                found = [entry for entry in _recorded(held, layout, series) if spellings.get(entry[1]) != IGNORE]
                for entries, place in ((nodes, 0), (kinds, 1), (texts, 2)):
                    entries += [entry[place] for entry in found]
            else:
                texts += (times := cells.listed_times(cell, *style))
                nodes += (
                    _nodes(series, names[row], len(times)) if names else [series.node or series.column] * len(times)
                )
                kinds += [kind] * len(times)
        except cells.Unclear as unclear:
            raise sheet.fault(row, f"{shown(series.column)} holds {shown(cell)}, {unclear}") from None
        at += [row] * (len(texts) - len(at))
        if len(at) > table_limits.ROWS:
            raise sheet.fault(row, f"{shown(series.column)} is over the limit of {table_limits.ROWS:,} times.")
    log.entries.append(Entries(Written(sheet, series.column, texts, at), nodes, kinds))
    log.bounds += [(key, Written(sheet, series.column, [*by.values()], [*by])) for key, by in bounds.items() if by]


def _nodes(series: Series, cell: str, count: int) -> list[str]:
    if len(nodes := cells.listed_names(cell, count)) != count:
        raise cells.Unclear(
            f"which lists {count} times, but {shown(series.node_column)} lists {len(nodes)} nodes. "
            "Give a node for each time."
        )
    return nodes


def _is_timeline(held: Any) -> bool:
    """Whether a cell holds a timeline as a request would give it, and not the times of nodes with those names."""
    if not isinstance(held, dict):
        return False
    return any(isinstance(held.get(key), dict) for key in (*_KIND_OF, "counts")) or held.keys() == {*_BOUNDS}


def _recorded(held: Any, layout: Layout, series: Series) -> Iterator[Entry]:
    """A cell holds a timeline, {node: times}, or records with the fields that a row of a long table would have."""
    if _is_timeline(held):
        yield from _from_timeline(held)
    elif isinstance(held, dict):
        for node, times in held.items():
            yield from ((str(node), series.kind or "event", time) for time in cells.as_times(times))
    else:
        try:
            for record in held:
                kind = series.kind or (record[layout.kind] if layout.kind else "event")
                (time,) = cells.as_times(record[layout.time]) or [""]
                yield "" if record[layout.node] is None else str(record[layout.node]), str(kind), time
        except KeyError as error:
            raise cells.Unclear(f"where a record has no {error}. Say in `table` which of its fields to use.") from None
        except (TypeError, ValueError):
            raise cells.Unclear("which is not a list of records, each with a node and a time.") from None


def _from_timeline(timeline: dict[str, Any]) -> Iterator[Entry]:
    if timeline.get("counts"):
        raise cells.Unclear("which has counts. A table holds times, so send these timelines as a JSON batch.")
    for key, by_node in timeline.items():
        if not by_node or (key not in _KIND_OF and not isinstance(by_node, dict)):
            continue
        if key not in _KIND_OF or not isinstance(by_node, dict):
            raise cells.Unclear(f"where {shown(key)} is not one of {listing(_KIND_OF)} with the times of each node.")
        for node, times in by_node.items():
            if key != "blocks":
                yield from ((str(node), _KIND_OF[key], time) for time in cells.as_times(times))
            elif times:
                yield from _from_spans(str(node), times)


def _from_spans(node: str, spans: Any) -> Iterator[Entry]:
    for span in spans if isinstance(spans, list) and isinstance(spans[0], list | tuple) else [spans]:
        if len(times := cells.as_times(span)) != 2:
            raise cells.Unclear(f"where a block of {shown(node)} is not [from, to].")
        yield from zip((node, node), ("block", "unblock"), times, strict=True)
