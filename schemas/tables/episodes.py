"""Gathers the rows of the tables into episodes: one for each timeline."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from marshmallow import ValidationError

from causaltime.model.arrays import Ints
from schemas.problems import shown
from schemas.tables.doubts import Key, check_summaries
from schemas.tables.episode import Episode
from schemas.tables.labels import MISSING, coded
from schemas.tables.layout import Layout
from schemas.tables.selection import apply_where, folded, key_columns, keys_of, select_trials
from schemas.tables.sheet import FILE, SHEET, Sheet
from schemas.tables.times import Written
from schemas.values import as_name


class Rows(NamedTuple):
    """A sheet, and the episode to which each of its rows belongs."""

    sheet: Sheet
    episodes: list[Episode]
    owners: Ints
    """For each row, a place in `episodes`."""

    def episode(self, row: int) -> Episode:
        return self.episodes[self.owners[row]]

    def describe(self, columns: Iterable[str], layout: Layout) -> None:
        """Note the columns that describe a timeline as a whole. Its rows must agree, but may leave them blank."""
        for column in columns:
            naming = column in layout.timeline or column in layout.pool_by
            cells = self.sheet.labels(column) if naming else self.sheet.column(column)
            for row in self._changes(cells):
                if (cell := cells[row]) and (first := self.episode(row).cells.setdefault(column, str(cell))) != cell:
                    raise self.sheet.fault(row, disagrees(column, cell, first))

    def bounds(self, column: str) -> Written:
        cells = self.sheet.column(column)
        at = [row for row in self._changes(cells) if cells[row].lower() not in MISSING]
        return Written(self.sheet, column, [cells[row] for row in at], at)

    def _changes(self, cells: Sequence[str]) -> list[int]:
        """The rows in which a timeline first shows each of its values."""
        distinct, codes = coded(cells)
        rows: list[int] = np.sort(np.unique(self.owners * len(distinct) + codes, return_index=True)[1]).tolist()
        return rows


class Episodes:
    """The episodes of one upload, in the order in which they are first met."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.by_key: dict[Key, Episode] = {}
        self.by_folded_key: dict[Key, Episode] = {}
        self.roster: Sheet | None = None
        self.left_out: set[Key] = set()

    def add_roster(self, sheet: Sheet) -> Rows:
        """Add the `timelines` table, which then says which timelines there are."""
        every = keys_of(sheet, self.layout)
        apply_where([sheet], self.layout)
        check_summaries(sheet, self.layout)
        self.roster = sheet
        episodes = [self._new(key, sheet, row) for row, key in enumerate(keys_of(sheet, self.layout))]
        self.left_out = set(every) - self.by_key.keys()
        return Rows(sheet, episodes, np.arange(len(episodes)))

    def add_log(self, sheet: Sheet) -> Rows:
        select_trials(sheet, self.layout, self.left_out)
        columns = [sheet.labels(column) for column in key_columns(self.layout, sheet.part)]
        if len(columns) == 1:
            names, owners = coded(columns[0])
            keys: list[Key] = [(str(name),) for name in names]
        else:
            keys, owners = coded(list(zip(*columns, strict=True)))
        firsts = np.unique(owners, return_index=True)[1].tolist()
        claimed = [self._claim(key, sheet, row) for key, row in zip(keys, firsts, strict=True)]
        episodes, places = coded(claimed)  # Two spellings may name one timeline.
        return Rows(sheet, episodes, places[owners])

    def _check_key(self, key: Key, sheet: Sheet, row: int) -> None:
        for column, cell in zip(self.layout.timeline, key, strict=True):
            try:
                as_name(cell)
            except ValidationError as error:
                advice = error.args[0] if cell else "It is blank here: fill it in, or leave the row out."
                raise sheet.fault(row, f"{shown(column)} names the timeline. {advice}") from None

    def _new(self, key: Key, sheet: Sheet, row: int) -> Episode:
        self._check_key(key, sheet, row)
        episode = Episode(key, sheet, row)
        if (first := self.by_key.setdefault(key, episode)) is not episode:
            raise episode.fault(repeated(first, first.sheet.place(first.row)))
        self.by_folded_key.setdefault(folded(key), episode)
        return episode

    def _claim(self, key: Key, sheet: Sheet, row: int) -> Episode:
        """The episode to which this key's rows belong."""
        episode = self.by_key.get(key) or self.by_folded_key.get(folded(key))
        if episode is None and self.roster is not None:
            self._check_key(key, sheet, row)
            raise sheet.fault(row, f"{shown('/'.join(key))} is not in {self.roster.name}. Correct it, or add it there.")
        if episode is None:
            episode = self._new(key, sheet, row)
        elif episode.log not in (None, sheet):
            raise sheet.fault(row, repeated(episode, episode.log.name if episode.log else ""))
        elif self.roster is None and "/".join(key).casefold() == episode.name.casefold():
            raise sheet.fault(
                row,
                f"{shown('/'.join(key))} differs from {shown(episode.name)} only in letter case. Spell them alike, "
                "or list both in a `timelines` table if they are two timelines.",
            )
        episode.log = sheet
        return episode


def repeated(first: Episode, place: str) -> str:
    example = SHEET if first.sheet.worksheet else FILE
    return (
        f"the timeline {shown(first.name)} was met before ({place}). "
        f'Remove the repeat, or add to `table.timeline` a column that tells them apart, such as "{example}".'
    )


def disagrees(column: str, cell: object, first: object) -> str:
    return f"{shown(column)} is {shown(cell)}, but {shown(first)} earlier in this timeline. Give it one value."
