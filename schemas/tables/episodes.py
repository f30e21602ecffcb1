"""Gathers the rows of the tables into episodes: one for each timeline."""

from collections.abc import Collection, Iterable

from marshmallow import ValidationError

from schemas.problems import shown
from schemas.tables.cells import MISSING, numbers
from schemas.tables.episode import Episode, Key, Switch
from schemas.tables.layout import Layout
from schemas.tables.log import read_log
from schemas.tables.sheet import FILE, Sheet, fold
from schemas.values import as_name


class Episodes:
    """The episodes of one upload, in the order in which they are first met."""

    def __init__(self, layout: Layout, known_nodes: Collection[str]) -> None:
        self.layout = layout
        self.known_nodes = known_nodes
        self.by_key: dict[Key, Episode] = {}
        self.by_folded_key: dict[Key, Episode] = {}
        self.roster: Sheet | None = None
        self.left_out: set[Key] = set()

    def add_roster(self, sheet: Sheet, texts: Iterable[str], bounds: dict[str, str]) -> Sheet:
        """Add the `timelines` table, which then says which timelines there are. Gives the rows that were used."""
        every = set(self._keys(sheet))
        self.roster = sheet = self._selected(sheet)
        episodes = [self._new(key, sheet, row) for row, key in enumerate(self._keys(sheet))]
        self.left_out = every - self.by_key.keys()
        self._describe(sheet, episodes, texts, bounds)
        return sheet

    def add_log(self, sheet: Sheet, texts: Iterable[str], bounds: dict[str, str]) -> Sheet:
        """Add an `events` table. Gives the rows that were used."""
        sheet = self._selected(sheet)
        if self.left_out:
            sheet = sheet.only([key not in self.left_out for key in self._keys(sheet)])
        if self.layout.series:
            # PsychoPy writes rows for instruction screens, in which the trial's columns are blank.
            lists = zip(*(sheet.column(series.column) for series in self.layout.series), strict=True)
            sheet = sheet.only([all(key) or any(cells) for key, cells in zip(self._keys(sheet), lists, strict=True)])
        found: dict[Key, Episode] = {}
        episodes = []
        for row, key in enumerate(self._keys(sheet)):
            if self.layout.series or key not in found:
                found[key] = self._claim(key, sheet, row)
            episodes.append(found[key])
        self._describe(sheet, episodes, texts, bounds)
        for row, node, kind, time in zip(*read_log(sheet, self.layout, self.known_nodes), strict=True):
            if kind in ("block", "unblock"):
                episodes[row].switches.setdefault(node, []).append(Switch(time, kind == "block", row))
            else:
                episodes[row].times.setdefault((kind, node), []).append(time)
        return sheet

    def _keys(self, sheet: Sheet) -> Iterable[Key]:
        columns = self.layout.timeline
        if sheet.part == "timelines":
            # A list of timelines names each one's file in a column of its own.
            columns = ["file" if column == FILE else column for column in columns]
        return zip(*map(sheet.column, columns), strict=True)

    def _selected(self, sheet: Sheet) -> Sheet:
        for column, values in self.layout.where.items():
            if sheet.has(column):
                cells, wanted = sheet.column(column), {fold(str(value)) for value in values}
                passing = {cell for cell in set(cells) if fold(cell) in wanted}
                sheet = sheet.only([cell in passing for cell in cells])
        return sheet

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
            raise episode.fault(_repeated(first))
        self.by_folded_key.setdefault(tuple(map(fold, key)), episode)
        return episode

    def _claim(self, key: Key, sheet: Sheet, row: int) -> Episode:
        """The episode to which this key's rows belong."""
        episode = self.by_key.get(key) or self.by_folded_key.get(tuple(map(fold, key)))
        if episode is None and self.roster is not None:
            self._check_key(key, sheet, row)
            raise sheet.fault(row, f"{shown('/'.join(key))} is not in {self.roster.name}. Correct it, or add it there.")
        if episode is None:
            episode = self._new(key, sheet, row)
        elif episode.log is not None and (self.layout.series or episode.log is not sheet):
            raise sheet.fault(row, _repeated(episode))
        elif self.roster is None and "/".join(key).casefold() == episode.name.casefold():
            raise sheet.fault(
                row,
                f"{shown('/'.join(key))} differs from {shown(episode.name)} only in letter case. Spell them alike, "
                "or list both in a `timelines` table if they are two timelines.",
            )
        episode.log = sheet
        return episode

    def _describe(self, sheet: Sheet, episodes: list[Episode], texts: Iterable[str], bounds: dict[str, str]) -> None:
        """Note the columns that describe a timeline as a whole. Its rows must agree, but may leave them blank."""
        for column in texts:
            for row, cell in enumerate(sheet.column(column)):
                if cell and (first := episodes[row].cells.setdefault(column, cell)) != cell:
                    raise sheet.fault(row, _disagrees(column, cell, first))
        for bound, column in bounds.items():
            cells = sheet.column(column)
            rows = [row for row, cell in enumerate(cells) if cell.lower() not in MISSING]
            times = numbers(sheet, column, [cells[row] for row in rows], rows, self.layout.decimal)
            for row, time in zip(rows, times, strict=True):
                if (earlier := episodes[row].bounds.setdefault(bound, time)) != time:
                    raise sheet.fault(row, _disagrees(column, time, earlier))


def _repeated(first: Episode) -> str:
    return (
        f"the timeline {shown(first.name)} was met before ({first.sheet.place(first.row)}). "
        f'Remove the repeat, or add to `table.timeline` a column that tells them apart, such as "{FILE}".'
    )


def _disagrees(column: str, cell: object, first: object) -> str:
    return f"{shown(column)} is {shown(cell)}, but {shown(first)} earlier in this timeline. Give it one value."
