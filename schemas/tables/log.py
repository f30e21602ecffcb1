"""What happened, whether a table has a row for each event or a row for each trial."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import orjson

from schemas.problems import listing, shown
from schemas.tables.cells import MISSING, listed_names, listed_numbers, numbers
from schemas.tables.layout import IGNORE, KINDS, Layout, Series
from schemas.tables.sheet import Sheet, fold


class Log(NamedTuple):
    """Parallel lists, with an entry for each thing that happened."""

    at: list[int]
    """The index of its row."""
    nodes: list[str]
    kinds: list[str]
    times: list[float]


def needed_columns(layout: Layout) -> list[str]:
    if layout.series:
        columns = [name for series in layout.series for name in (series.column, series.node_column)]
    else:
        columns = [layout.node, layout.time, layout.kind, layout.duration]
    return [*layout.timeline, *filter(None, columns)]


def read_log(sheet: Sheet, layout: Layout, known_nodes: Collection[str]) -> Log:
    """Labels are matched to `known_nodes` whatever their letter case."""
    parts = [_from_lists(sheet, layout, series) for series in layout.series] or [_from_rows(sheet, layout)]
    at, labels, kinds, times = ([entry for part in columns for entry in part] for columns in zip(*parts, strict=True))
    if "" in labels:
        raise sheet.fault(at[labels.index("")], "no node is named. Name one, or leave the row out.")
    spellings = Spellings({**{node: node for node in known_nodes}, **layout.nodes})
    nodes = {label: spellings.get(label) or label for label in set(labels)}
    return Log(at, [nodes[label] for label in labels], kinds, times)


class Spellings:
    """Looks a label up as it is written, or else in any letter case if only one key fits."""

    def __init__(self, meanings: dict[str, Any]) -> None:
        self.meanings = meanings
        self.folded: dict[str, list[str]] = {}
        for key in meanings:
            self.folded.setdefault(fold(key), []).append(key)

    def get(self, label: str) -> Any:
        keys = [label] if label in self.meanings else self.folded.get(fold(label), [])
        return self.meanings[keys[0]] if len(keys) == 1 else None


def _from_rows(sheet: Sheet, layout: Layout) -> Log:
    kinds = sheet.column(layout.kind) if layout.kind else ["event"] * len(sheet.rows)
    log = _log(
        sheet, layout, layout.time, list(range(len(kinds))), sheet.column(layout.node), kinds, sheet.column(layout.time)
    )
    if layout.duration:
        cells = sheet.column(layout.duration)
        timed = [
            (index, node, time)
            for index, node, kind, time in zip(*log, strict=True)
            if kind == "block" and cells[index].lower() not in MISSING
        ]
        at = [index for index, _, _ in timed]
        lengths = numbers(sheet, layout.duration, [cells[index] for index in at], at, layout.decimal)
        for (index, node, time), length in zip(timed, lengths, strict=True):
            for column, entry in zip(log, (index, node, "unblock", time + length), strict=True):
                column.append(entry)  # type: ignore[attr-defined]
    return log


def _from_lists(sheet: Sheet, layout: Layout, series: Series) -> Log:
    entries: list[tuple[Any, ...]] = []
    names = sheet.column(series.node_column) if series.node_column else None
    for index, cell in enumerate(sheet.column(series.column)):
        if series.node is None and names is None:
            entries += _from_json(sheet, layout, series, index, cell)
            continue
        times = listed_numbers(sheet, series.column, index, cell, layout.decimal)
        nodes = listed_names(names[index]) if names else [str(series.node)] * len(times)
        if len(nodes) != len(times):
            raise sheet.fault(
                index,
                f"{shown(series.column)} lists {len(times)} times, but {shown(series.node_column)} lists "
                f"{len(nodes)} nodes. Give a node for each time.",
            )
        entries += [(index, node, series.kind or "event", time) for node, time in zip(nodes, times, strict=True)]
    at, nodes, kinds, times = ([entry[column] for entry in entries] for column in range(4))
    return _log(sheet, layout, series.column, at, nodes, kinds, times)


def _from_json(
    sheet: Sheet, layout: Layout, series: Series, index: int, cell: str
) -> Iterator[tuple[int, str, str, str]]:
    """A cell holds {node: times}, or a list of records with the fields that a row of a long table would have."""
    if cell.lower() in MISSING:
        return
    try:
        held = orjson.loads(cell)
        if isinstance(held, dict):
            for node, times in held.items():
                for time in times if isinstance(times, list) else [times]:
                    yield index, node, series.kind or "event", str(time)
            return
        for record in held:
            kind = series.kind or (record[layout.kind] if layout.kind else "event")
            yield index, str(record[layout.node]), str(kind), str(record[layout.time])
    except KeyError as error:
        detail = f"a record in {shown(series.column)} has no {error}. Say in `table` which of its fields to use."
        raise sheet.fault(index, detail) from None
    except (orjson.JSONDecodeError, TypeError):
        detail = f"{shown(series.column)} holds {shown(cell)}, not JSON that names nodes. Give this series a `node`."
        raise sheet.fault(index, detail) from None


def _log(
    sheet: Sheet, layout: Layout, column: str, at: list[int], nodes: list[str], labels: list[str], times: list[str]
) -> Log:
    """Read the kinds, then the times of the entries that are not to be ignored."""
    spellings = Spellings({**{kind: kind for kind in KINDS}, **layout.kinds})
    kinds = {label: spellings.get(label) for label in dict.fromkeys(labels)}
    for label, kind in kinds.items():
        if kind is None:
            raise sheet.fault(
                at[labels.index(label)],
                f"the kind is {shown(label) if label else 'blank'}, not one of {listing(spellings.meanings)}. "
                f'Correct it, or map it in `table.kinds` to one of those or to "{IGNORE}".',
            )
    if IGNORE in kinds.values():
        kept = [position for position, label in enumerate(labels) if kinds[label] != IGNORE]
        at = [at[position] for position in kept]
        nodes, labels, times = ([entries[position] for position in kept] for entries in (nodes, labels, times))
    return Log(at, list(nodes), [kinds[label] for label in labels], numbers(sheet, column, times, at, layout.decimal))
