"""One table as columns of text, whatever format it was saved in."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress, islice
from typing import NamedTuple

from marshmallow import ValidationError

from schemas import limits
from schemas.problems import invalid, listing, shown, suggestion
from schemas.tables.labels import BLANK, fold, whole

FILE, SHEET, ROW = "$file", "$sheet", "$row"
PLACES = frozenset({FILE, SHEET, ROW})
UNCALCULATED = "#UNCALCULATED!"
"""Stands for a workbook's formula whose stored value cannot be trusted."""


class Stored(str):
    """The text of a number that a workbook or JSON stored as a number, so that no decimal mark applies to it."""

    __slots__ = ()


def stored(number: float) -> Stored:
    return Stored(repr(number).removesuffix(".0"))


class Wanted(NamedTuple):
    """The columns to read from a file."""

    part: str
    """The field that it was sent in: `events` or `timelines`."""
    needed: Collection[str]
    """These mark the header."""
    optional: Collection[str] = ()
    usual: Collection[str] = ()
    """If one of these is absent, every column is kept, to see whether it is there by another name."""
    every: bool = False

    def missing(self, header: Iterable[str]) -> list[str]:
        titles = set(map(fold, header))
        return sorted(name for name in {*self.needed} - PLACES if fold(name) not in titles)

    def named(self) -> set[str]:
        return set(map(fold, [*self.needed, *self.optional, *self.usual]))

    def kept(self, header: Sequence[str]) -> list[int]:
        """Positions in the header. The first is always kept, as that is where a Total row says so."""
        titles, named = list(map(fold, header)), self.named()
        every = self.every or not set(titles).issuperset(self.usual)
        return [place for place, title in enumerate(titles) if not place or (title and (every or title in named))]

    def lacking(self, name: str, header: Sequence[str]) -> ValidationError:
        """The error for a file whose nearest thing to a header is this."""
        missing, titles = self.missing(header), [title for title in header if title]
        if not titles:
            return invalid((self.part,), f"{name} is empty. It needs a header with the columns {listing(missing)}.")
        return invalid(
            (self.part,),
            f"{name} has no column {listing(missing)}; its header seems to be {listing(titles)}."
            f"{suggestion(missing[0], titles)} Rename its columns, or say which to use in `table` "
            "(on the command line, with options such as --time and --node).",
        )


@dataclass(eq=False)
class Sheet:
    part: str
    file: str
    format: str
    worksheet: str = ""
    encoding: str | None = None
    separator: str | None = None
    header_row: int = 0
    header: list[str] = field(default_factory=list)
    rows: list[int] = field(default_factory=list)
    """The number of each row of data, as a spreadsheet would show it."""
    cells: dict[int, list[str]] = field(default_factory=dict)
    """By position in the header: the columns that were kept."""
    joins: list[int] = field(default_factory=list)
    """The numbers of the rows at which another file's header begins."""
    unended: int = 0
    """The number of the last row, if the file stops in it with no line end."""
    left_out: Counter[str] = field(default_factory=Counter)
    """How many rows, by reason."""
    times_left_out: Counter[str] = field(default_factory=Counter)
    ignored: int = 0
    """How many of `rows` are of a kind to ignore. They still say that their timeline was watched."""
    used: set[int] = field(default_factory=set)
    """The positions of the columns that have been read."""

    @property
    def name(self) -> str:
        return f"{self.file}, sheet {shown(self.worksheet)}" if self.worksheet else self.file

    @cached_property
    def _positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, title in enumerate(self.header):
            positions.setdefault(fold(title), []).append(position)
        return positions

    def position(self, column: str) -> int | None:
        alike = self._positions.get(fold(column), [])
        found = [position for position in alike if self.header[position] == column] or alike
        if len(found) > 1:
            raise self.fault(None, f"{len(found)} columns are named {shown(column)}. Rename all but one.")
        return found[0] if found else None

    def has(self, column: str) -> bool:
        return column in PLACES or self.position(column) is not None

    def column(self, column: str) -> list[str]:
        if (position := self.position(column)) is not None:
            if self.worksheet and UNCALCULATED in self.cells[position]:
                raise self.fault(
                    self.cells[position].index(UNCALCULATED),
                    f"{shown(column)} holds a formula that seems never to have been calculated, so the 0 or blank "
                    "stored for it may not be its value. Recalculate the workbook in a spreadsheet (Ctrl+Shift+F9 in "
                    "LibreOffice) and save it, or write values in place of formulas.",
                )
            self.used.add(position)
            return self.cells[position]
        if column == ROW:
            return list(map(str, self.rows))
        return [{FILE: self.file, SHEET: self.worksheet}[column]] * len(self.rows)

    def labels(self, column: str) -> list[str]:
        """A column of names. If they are all whole numbers, `1.0` becomes `1`."""
        cells = self.column(column)
        if ".0" not in (text := "".join(cells)) and ",0" not in text:
            return cells
        names = {}
        for cell in set(cells):
            if (name := whole(cell)) is None and cell.lower() not in BLANK:
                return cells
            names[cell] = name or cell
        return list(map(names.__getitem__, cells))

    def keep(self, wanted: Sequence[bool], reason: str) -> None:
        """Leave out the other rows, and note why."""
        if dropped := len(wanted) - sum(wanted):
            self.left_out[reason] += dropped
            self.rows = list(compress(self.rows, wanted))
            self.cells = {position: list(compress(cells, wanted)) for position, cells in self.cells.items()}

    def place(self, index: int | None) -> str:
        return self._place(self._number(index))

    def fault(self, index: int | None, detail: str) -> ValidationError:
        """An error at the row of data with this index, or at the header."""
        return self.faults([(index, detail)])

    def faults(self, found: Iterable[tuple[int | None, str]]) -> ValidationError:
        details = []
        for index, detail in islice(found, limits.ERRORS):
            cut = " The file stops in this row, and may be cut off." if 0 < self.unended == self._number(index) else ""
            details.append(f"{self.place(index)}: {detail}{cut}")
        return invalid((self.part,), details)

    def fault_at(self, number: int, detail: str) -> ValidationError:
        """An error at the row of the file with this number."""
        return invalid((self.part,), f"{self._place(number)}: {detail}")

    def _number(self, index: int | None) -> int:
        return self.header_row if index is None else self.rows[index]

    def _place(self, number: int) -> str:
        return f"{self.name}, {'record' if self.format == 'json' else 'row'} {number}" if number else self.name
