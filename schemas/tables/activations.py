"""Sorts what a table says happened into its episodes, a column at a time."""

from collections.abc import Collection
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from marshmallow import ValidationError

from causaltime.model.arrays import Floats, Ints
from schemas.problems import invalid, listing, shown, suggestion
from schemas.tables import doubts
from schemas.tables.cells import is_single
from schemas.tables.clock import Clock
from schemas.tables.episode import Switch
from schemas.tables.episodes import Rows, repeated
from schemas.tables.labels import Spellings, coded, encodable, fold
from schemas.tables.layout import KINDS, Layout
from schemas.tables.log import Entries, Log, kind_spellings
from schemas.tables.times import Written
from schemas.tidy import unguarded
from schemas.values import as_name

_EVENT, _INTERVENTION, _BLOCK, _UNBLOCK = range(len(KINDS))


class Nodes:
    """Numbers the nodes that labels stand for. With no `known` nodes, any label is one."""

    def __init__(self, layout: Layout, known: Collection[str] | None) -> None:
        self.spellings = Spellings({**{node: node for node in known or ()}, **layout.nodes})
        self.inferred = known is None
        self.numbers: dict[str, int] = {}
        self.alike: dict[str, str] = {}
        self.made_to_fire = Spellings({self._node(label): label for label in layout.interventions})

    def number(self, label: str, entries: Entries) -> int:
        node = self._node(label)
        if node not in self.numbers and self.inferred:
            node = self._admitted(node, label, entries)
        return self.numbers.setdefault(node, len(self.numbers))

    def check_interventions(self) -> None:
        nodes = {*self.numbers, *self.spellings.meanings.values()}
        met = set(map(self.made_to_fire.get, nodes))
        for label in self.made_to_fire.meanings.values():
            if label not in met:
                hint = suggestion(label, nodes) or f" The nodes are {listing(sorted(nodes))}."
                raise invalid(("table", "interventions"), f"There is no node {shown(label)}.{hint}")

    def _node(self, label: str) -> str:
        return encodable(str(self.spellings.get(label) or self.spellings.get(bare := unguarded(label)) or bare))

    def _admitted(self, node: str, label: str, entries: Entries) -> str:
        """With no hypotheses to hold the labels against, a slip would become a node."""
        twin = self.alike.setdefault(fold(node).rstrip("."), node)
        try:
            as_name(node)
            if node.lower() in ("n/a", "nan", "<na>") or node == "NA":
                raise ValidationError("It stands for a blank. Name the node, or leave the row out.")
            if normalize("NFKC", twin).split() != normalize("NFKC", node).split():
                raise ValidationError(f"It is nearly {shown(twin)}. Spell them alike.")
        except ValidationError as error:
            row = entries.times.at[entries.nodes.index(label)]
            detail = f"the node is {shown(node)}. {error.args[0]} Or list the nodes in the request's `hypotheses`."
            raise entries.times.sheet.fault(row, detail) from None
        return twin


class Activations(NamedTuple):
    """Parallel arrays."""

    at: Ints
    """The index of each one's row."""
    nodes: Ints
    kinds: Ints
    times: Floats

    def series(self, rows: Rows) -> Ints:
        """A number for each timeline, node and kind."""
        return (rows.owners[self.at] * (self.nodes.max(initial=0) + 1) + self.nodes) * len(KINDS) + self.kinds

    def only(self, wanted: Ints | doubts.Mask) -> "Activations":
        if wanted.dtype == bool and wanted.all():
            return self
        return Activations(self.at[wanted], self.nodes[wanted], self.kinds[wanted], self.times[wanted])


def add_activations(rows: Rows, log: Log, layout: Layout, clock: Clock, nodes: Nodes) -> None:
    columns = [_read(rows, entries, layout, clock, nodes) for entries in log.entries]
    found = Activations(*map(np.concatenate, zip(*columns, strict=True)))
    del columns
    names, switching = list(nodes.numbers), found.kinds >= _BLOCK
    _add_switches(rows, found.only(switching), names, _lengths(log.durations, clock))
    found = _observed(rows, found.only(~switching), layout)
    firsts = np.flatnonzero(np.diff(found.series(rows), prepend=-1))
    heads, times, edges = found.only(firsts), found.times.tolist(), [*firsts.tolist(), len(found.times)]
    owners, fields = rows.owners[heads.at].tolist(), ("events", "interventions")
    for owner, node, kind, first, stop in zip(
        owners, heads.nodes.tolist(), heads.kinds.tolist(), edges, edges[1:], strict=False
    ):
        rows.episodes[owner].times.setdefault(fields[kind], {})[names[node]] = times[first:stop]


def _observed(rows: Rows, found: Activations, layout: Layout) -> Activations:
    """Less the padding and the copies, and sorted by series, then by time."""
    sheet = rows.sheet
    if layout.series or sheet.joins:
        found = found.only(np.argsort(found.series(rows), kind="stable"))
    if layout.series:
        kept = doubts.unpadded(sheet, layout, found.at, found.series(rows), found.times)
        sheet.times_left_out["as zeros that pad a list"] += int((~kept).sum())
        found = found.only(kept)
    series = found.series(rows)
    order = np.lexsort((found.times, series))
    at = found.at[order]
    order = order[doubts.unrepeated(sheet, layout, at, rows.owners[at], series[order], found.times[order])]
    sheet.times_left_out["as repeats"] += len(at) - len(order)
    if sheet.joins:
        written = np.sort(order)
        doubts.check_restarts(sheet, found.at[written], series[written], found.times[written])
    return found.only(order)


def _read(rows: Rows, entries: Entries, layout: Layout, clock: Clock, nodes: Nodes) -> Activations:
    (labels, by_label), (kinds, by_kind), spellings = coded(entries.nodes), coded(entries.kinds), kind_spellings(layout)
    found = Activations(
        np.arange(len(at)) if isinstance(at := entries.times.at, range) else np.array(at, np.int64),
        np.array([nodes.number(label, entries) for label in labels], np.int64)[by_label],
        np.array([KINDS.index(spellings.get(kind)) for kind in kinds], np.int64)[by_kind],
        clock.read(entries.times),
    )
    doubts.check_midnight(entries.times, rows.owners[found.at], found.times)
    if layout.interventions:
        made = np.array([nodes.made_to_fire.get(node) is not None for node in nodes.numbers], bool)
        found.kinds[made[found.nodes] & (found.kinds == _EVENT)] = _INTERVENTION
    if layout.series:
        _check_one_trial_a_row(rows, entries.times.column, found.only(found.times != 0))
    return found


def _check_one_trial_a_row(rows: Rows, column: str, found: Activations) -> None:
    """A timeline may have several rows only as a column for each node does, with times that run down the rows."""
    sheet, owners = rows.sheet, rows.owners
    if len(rows.episodes) == len(owners):
        return
    firsts = np.unique(owners, return_index=True)[1]
    later = np.arange(len(owners)) != firsts[owners]
    lists = ~np.fromiter(map(is_single, sheet.column(column)), bool, len(owners))
    lists |= np.bincount(found.at, minlength=len(owners)) > 1
    wrong = (np.diff(owners, prepend=-1) != 0) | np.isin(owners, owners[lists])
    if any(title and place not in sheet.used for place, title in enumerate(sheet.header)):
        # One of the other columns may number trials, each with its own clock.
        wrong[found.at[1:][(np.diff(owners[found.at]) == 0) & (np.diff(found.times) < 0)]] = True
    if (wrong := wrong & later).any():
        row = int(wrong.argmax())
        raise sheet.fault(row, repeated(rows.episode(row), sheet.place(firsts[owners[row]])))


def _lengths(durations: Written | None, clock: Clock) -> dict[int, float]:
    """By row."""
    if durations is None:
        return {}
    lengths = clock.read(durations, lengths=True)
    if (lengths < 0).any():
        raise durations.fault(int(lengths.argmin()), "but a duration cannot be negative. Correct it.")
    return dict(zip(durations.at, lengths.tolist(), strict=True))


def _add_switches(rows: Rows, found: Activations, names: list[str], lengths: dict[int, float]) -> None:
    for row, node, kind, time in zip(*(column.tolist() for column in found), strict=True):
        rows.episode(row).switches.setdefault(names[node], []).append(
            Switch(time, kind == _BLOCK, row, lengths.get(row))
        )
