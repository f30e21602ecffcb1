"""From a study's tables to the items of a batch."""

import gc
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from causaltime.model.spelling import EMPTY_GRAPH
from schemas import limits, posterior
from schemas.batch import Batch, Item, Settings
from schemas.batching import Batching
from schemas.fields import Part, Record
from schemas.hypotheses import HypothesesSchema
from schemas.problems import invalid, listing, shown
from schemas.tables.episode import Episode
from schemas.tables.formats import Upload
from schemas.tables.gathering import gather
from schemas.tables.labels import MISSING, Spellings
from schemas.tables.layout import Layout, TableSchema
from schemas.tables.reading import reading
from schemas.values import as_list, as_name, as_object

_NO_JUDGMENT = {"", *MISSING} - {*EMPTY_GRAPH}


class FormSchema(Record):
    request = Settings(required=True)
    table = Part(TableSchema, required=True)


@contextmanager
def _uncollected() -> Iterator[None]:
    """The collector would walk columns of millions of cells again and again, and find no cycle."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


@_uncollected()
def read_batch(
    request: Any,
    table: Any,
    events: Sequence[Upload],
    timelines: Upload | None = None,
    batching: Batching = posterior.BATCH,
) -> Batch:
    """A fault in a table refuses the upload, by row. A timeline that the model cannot take fails later, alone."""
    weighs = batching.takes("hypotheses")
    request, restrictions = _without_open_hypotheses(request) if weighs else (request, {})
    form = FormSchema().load({"request": request, "table": {} if table is None else table})
    defaults, layout = form["request"], form["table"]
    _check_settings(batching, defaults, "request")
    for column, cases in layout.vary.items():
        for value, settings in cases.items():
            _check_settings(batching, settings, "table", "vary", column, value)
    if not events:
        raise invalid(("events",), "Send a table of events.")
    requests = [defaults, *(settings for cases in layout.vary.values() for settings in cases.values())]
    spaces = [HypothesesSchema().load(request["hypotheses"]) for request in requests if "hypotheses" in request]
    if spaces and restrictions:
        raise invalid(("request", "hypotheses"), "Give the nodes here too, or no hypotheses in `table.vary`.")
    options = [as_object(request.get("options", {})) for request in requests]
    ignored = {as_name(name) for each in options for name in as_list(each.get("ignore", []))}
    known = ignored.union(*(space.nodes for space in spaces)) if spaces else None
    episodes, sheets, columns, nodes = gather(layout, events, timelines, known)
    if weighs and not spaces:
        defaults = {**defaults, "hypotheses": restrictions | _any_graph(sorted(set(nodes) - ignored))}
        batching.check_some(defaults, "request")
    pools: dict[tuple[str, ...], list[Episode]] = {}
    for episode in episodes:
        key = tuple(_value(episode, column, "pool_by") for column in layout.pool_by) if layout.pool_by else episode.key
        pools.setdefault(key, []).append(episode)
    if len(pools) > limits.BATCH_ITEMS:
        raise invalid(("events",), f"This makes {len(pools):,} items. Send at most {limits.BATCH_ITEMS:,} at a time.")
    if layout.pool_by:
        columns = [name for name in columns if all(_agreed(pool, name) for pool in pools.values())]
    if layout.judgments:
        _check_judgments(episodes, layout.judgments, batching)
    items = _items(pools, layout, columns, batching, defaults)
    return Batch(batching, defaults, items, tuple(columns), reading(sheets, episodes, len(pools)))


def _check_settings(batching: Batching, settings: dict[str, Any], *where: str) -> None:
    if batching.timelines in settings:
        raise invalid((*where, batching.timelines), "The tables give the timelines. Remove these.")
    batching.check_some(settings, *where)


def _without_open_hypotheses(request: Any) -> tuple[Any, dict[str, Any]]:
    """Hypotheses that name no nodes, such as {"max_parents": 2}, wait for those of the tables."""
    given = request.get("hypotheses") if isinstance(request, dict) else None
    if isinstance(given, dict) and given.keys().isdisjoint(("nodes", "causes", "effects", "structures")):
        return {key: value for key, value in request.items() if key != "hypotheses"}, given
    return request, {}


def _any_graph(nodes: list[str]) -> dict[str, Any]:
    if not 2 <= len(nodes) <= limits.NODES:
        raise invalid(
            ("request", "hypotheses"),
            f"With no hypotheses, the nodes are those of the tables. A graph takes 2 to {limits.NODES}, and they have "
            f"{len(nodes):,}: {listing(nodes, 8) or 'nothing happens in them'}. Check which column names the nodes, or "
            "give the hypotheses.",
        )
    return {"nodes": nodes}


def _items(
    pools: dict[tuple[str, ...], list[Episode]],
    layout: Layout,
    columns: list[str],
    batching: Batching,
    defaults: dict[str, Any],
) -> list[Item]:
    cases = {column: Spellings(settings) for column, settings in layout.vary.items()}
    items: dict[str, Item] = {}
    for key, pool in pools.items():
        name, first = "/".join(key), pool[0]
        if name in items:
            raise first.fault(f"two items would be named {shown(name)}. Take the '/' out of one's cells.")
        fields: dict[str, Any] = {}
        for column, spellings in cases.items():
            fields = batching.overlaid(fields, _varied(pool, column, spellings))
        timelines = [episode.timeline(layout.duration) for episode in pool]
        fields = batching.overlaid(fields, batching.from_tables(timelines, name, batching.overlaid(defaults, fields)))
        if layout.judgments:
            cells = (episode.cells.get(layout.judgments, "") for episode in pool)
            fields["judgments"] = [None if cell.lower() in _NO_JUDGMENT else cell for cell in cells]
        items[name] = Item(name, fields, {column: first.cells.get(column, "") for column in columns})
    return list(items.values())


def _check_judgments(episodes: list[Episode], column: str, batching: Batching) -> None:
    if not batching.takes("judgments"):
        raise invalid(("table", "judgments"), 'Only the operation "learners" reads judgments. Name it, or remove this.')
    cells = [episode.cells.get(column, "").lower() for episode in episodes]
    if "" in cells and set(EMPTY_GRAPH).isdisjoint(cells):
        raise episodes[cells.index("")].fault(
            f"{shown(column)} is blank, which could mean a graph with no links, or no judgment. Write 'none' for the "
            "first, or 'NA' for the second."
        )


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
