"""From a study's tables to the items of a batch."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from schemas import limits
from schemas.batch import Batch, Item, Settings, overlaid
from schemas.fields import Part, Record
from schemas.hypotheses import HypothesesSchema
from schemas.problems import invalid, listing, shown, suggestion
from schemas.tables.episode import Episode
from schemas.tables.episodes import Episodes
from schemas.tables.layout import Layout, TableSchema
from schemas.tables.log import Spellings, needed_columns
from schemas.tables.sheet import FILE, Sheet, Upload, fold, read_sheet
from schemas.values import as_list, as_name, as_object


class FormSchema(Record):
    request = Settings(required=True)
    table = Part(TableSchema, required=True)


def read_batch(request: Any, table: Any, events: Sequence[Upload], timelines: Upload | None = None) -> Batch:
    """A fault in a table refuses the upload, by row. A timeline that the model cannot take fails later, alone."""
    form = FormSchema().load({"request": request, "table": {} if table is None else table})
    defaults, layout = form["request"], form["table"]
    if "timelines" in defaults:
        raise invalid(("request", "timelines"), "The tables give the timelines. Remove these.")
    if not events:
        raise invalid(("events",), "Send a table of events.")
    episodes = Episodes(layout, _known_nodes(defaults, layout))
    sheets, columns = _gather(episodes, layout, events, timelines)
    pools: dict[tuple[str, ...], list[Episode]] = {}
    for episode in episodes.by_key.values():
        episode.bounds |= {key: time for key in ("start", "end") if isinstance(time := getattr(layout, key), float)}
        key = tuple(_value(episode, column, "pool_by") for column in layout.pool_by) or episode.key
        pools.setdefault(key, []).append(episode)
    if not pools:
        advice = "Check the values in `table.where`." if layout.where else "Add rows below the header."
        raise invalid(("events",), f"The tables hold no timelines. {advice}")
    if len(pools) > limits.BATCH_ITEMS:
        raise invalid(("events",), f"This makes {len(pools):,} items. Send at most {limits.BATCH_ITEMS:,} at a time.")
    if layout.pool_by:
        columns = [name for name in columns if all(_agreed(pool, name) for pool in pools.values())]
    items = _items(pools, layout, columns)
    return Batch(defaults, items, tuple(columns), _reading(sheets, list(episodes.by_key.values()), items))


def _known_nodes(defaults: dict[str, Any], layout: Layout) -> set[str]:
    requests = [defaults, *(settings for cases in layout.vary.values() for settings in cases.values())]
    spaces = [HypothesesSchema().load(request["hypotheses"]) for request in requests if "hypotheses" in request]
    if not spaces:
        raise invalid(("request", "hypotheses"), "Give the hypotheses. The nodes are never inferred from a table.")
    ignored = (name for each in requests for name in as_list(as_object(each.get("options", {})).get("ignore", [])))
    return {*(node for space in spaces for node in space.nodes), *map(as_name, ignored)}


def _gather(
    episodes: Episodes, layout: Layout, events: Sequence[Upload], timelines: Upload | None
) -> tuple[list[dict[str, Any]], list[str]]:
    """Read every table into `episodes`. Gives a note on each table, and the columns that pass through."""
    named = {key: column for key in ("start", "end") if isinstance(column := getattr(layout, key), str)}
    usual = {key: key for key in ("start", "end") if getattr(layout, key) is None}
    passed = [*(layout.timeline if len(layout.timeline) > 1 else []), *layout.pool_by, *(layout.keep or [])]
    asked = {name: key for key in ("where", "vary", "pool_by", "keep") for name in getattr(layout, key) or ()}
    asked |= {column: key for key, column in named.items()}
    texts, notes = list(dict.fromkeys([*passed, *layout.vary])), []
    if timelines is not None:
        keys = ["file" if column == FILE else column for column in layout.timeline]
        roster = read_sheet(timelines, "timelines", keys, None, layout.encoding)
        bounds = {key: column for key, column in (usual | named).items() if roster.has(column)}
        if layout.keep is None:
            used = set(map(fold, [*keys, *bounds.values(), *passed]))
            passed += [name for name in roster.header if name and fold(name) not in used]
        own = [name for name in dict.fromkeys([*passed, *texts]) if roster.has(name)]
        notes.append(_note(roster, episodes.add_roster(roster, own, bounds), [*keys, *own, *bounds.values()]))
        texts = [name for name in texts if name not in own]
        named, usual = {key: column for key, column in named.items() if key not in bounds}, {}
        asked = {name: key for name, key in asked.items() if not roster.has(name)}
    needed = needed_columns(layout)
    for upload in events:
        sheet = read_sheet(upload, "events", needed, [*asked, *usual, *layout.where], layout.encoding)
        for name, key in asked.items():
            if not sheet.has(name):
                hint = suggestion(name, sheet.header) or f" Its columns are {listing(sheet.header)}."
                raise invalid(("table", key), f"{sheet.name} has no column {shown(name)}.{hint}")
        bounds = {key: column for key, column in (usual | named).items() if sheet.has(column)}
        notes.append(_note(sheet, episodes.add_log(sheet, texts, bounds), [*needed, *texts, *bounds.values()]))
    return notes, list(dict.fromkeys(passed))


def _items(pools: dict[tuple[str, ...], list[Episode]], layout: Layout, columns: list[str]) -> list[Item]:
    cases = {column: Spellings(settings) for column, settings in layout.vary.items()}
    items: dict[str, Item] = {}
    for key, pool in pools.items():
        name, first = "/".join(key), pool[0]
        if name in items:
            raise first.fault(f"two items would be named {shown(name)}. Take the '/' out of one's cells.")
        fields: dict[str, Any] = {}
        for column, spellings in cases.items():
            fields = overlaid(fields, _varied(pool, column, spellings))
        fields["timelines"] = [episode.timeline() for episode in pool]
        items[name] = Item(name, fields, {column: first.cells.get(column, "") for column in columns})
    return list(items.values())


def _varied(pool: list[Episode], column: str, cases: Spellings) -> dict[str, Any]:
    value = _value(pool[0], column, "vary")
    if not _agreed(pool, column):
        raise pool[0].fault(f"this is pooled with timelines that differ in {shown(column)}. Add it to `table.pool_by`.")
    settings: dict[str, Any] | None = cases.get(value)
    if settings is None:
        raise pool[0].fault(
            f"{shown(column)} is {shown(value)}, but `table.vary` has only {listing(cases.meanings)}. "
            "Add it there, with {} if it changes nothing."
        )
    return settings


def _agreed(pool: list[Episode], column: str) -> bool:
    return len({episode.cells.get(column) for episode in pool}) == 1


def _value(episode: Episode, column: str, use: str) -> str:
    if column not in episode.cells:
        raise episode.fault(f"{shown(column)} is blank, but `table.{use}` needs it. Fill it in.")
    return episode.cells[column]


def _note(whole: Sheet, used: Sheet, columns: list[str]) -> dict[str, Any]:
    read = set(map(fold, columns))
    return {
        "table": whole.part,
        "file": whole.name,
        "encoding": whole.encoding,
        "separator": whole.separator,
        "header_row": whole.header_row,
        "rows": len(used.rows),
        "rows_left_out": len(whole.rows) - len(used.rows),
        "columns_read": [name for name in whole.header if fold(name) in read],
        "columns_unused": [name for name in whole.header if name and fold(name) not in read],
    }


def _reading(notes: list[dict[str, Any]], episodes: list[Episode], items: list[Item]) -> dict[str, Any]:
    """What a dry run shows, so that a wrong mapping or unit is seen before any work is done."""
    counts: Counter[tuple[str, str]] = Counter()
    for episode in episodes:
        for (kind, node), times in episode.times.items():
            counts[node, kind] += len(times)
        for node, switches in episode.switches.items():
            counts[node, "block"] += sum(switch.blocks for switch in switches)
    lengths = [episode.bounds["end"] - episode.bounds.get("start", 0.0) for episode in episodes]
    return {
        "tables": notes,
        "items": len(items),
        "timelines": len(episodes),
        "timelines_with_nothing": sum(not (episode.times or episode.switches) for episode in episodes),
        "shortest": min(lengths),
        "longest": max(lengths),
        "nodes": [
            {"node": node, **{f"{kind}s": counts[node, kind] for kind in ("event", "intervention", "block")}}
            for node in sorted({node for node, _ in counts})[: 4 * limits.NODES]
        ],
    }
