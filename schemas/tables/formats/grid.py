"""From rows of cells to a sheet: where the header is, and where the header of a file joined on begins."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from schemas.problems import listing
from schemas.tables.labels import fold
from schemas.tables.sheet import PLACES, Sheet, Wanted

Row = list[str]
PREAMBLE = 100
"""The header is among so many rows."""
_BLOCK = 256
"""Rows handled at a time: so few that they are freed before the garbage collector looks at them."""
DATUM = re.compile(r"\W*\d")
"""The start of a number, a time or a list of them."""


class Header(NamedTuple):
    found: int
    """How many of the needed columns it has."""
    size: int
    number: int
    titles: Row
    above: int = 0
    """How many rows above it are not blank."""


def best_header(rows: Iterable[Row], wanted: Wanted) -> Header:
    """The first row with all the needed columns, or else the one that comes nearest."""
    needed = set(map(fold, {*wanted.needed} - PLACES))
    best, above = Header(0, 0, 0, []), 0
    for number, row in enumerate(islice(rows, PREAMBLE), 1):
        titles = set(map(fold, set(row))) - {""}
        header = Header(len(needed & titles), len(titles), number, row, above)
        above += bool(titles)
        if titles and needed <= titles:
            return header
        best = max(best, header, key=lambda each: each[:2])
    return best


class Grid:
    """Fills a sheet with the rows below its header. These rows all have one width."""

    def __init__(self, sheet: Sheet, wanted: Wanted, header: Header) -> None:
        self.sheet, self.wanted = sheet, wanted
        self.needed = set(map(fold, {*wanted.needed} - PLACES))
        self.named = wanted.named()
        self.titles: Row = []
        self.places: dict[int, int] = {}
        """For each column of the sheet, its position under the latest header."""
        sheet.header_row, sheet.header = header.number, [title.strip() for title in header.titles]
        sheet.left_out["above the header"] += header.above
        sheet.cells = {position: [] for position in wanted.kept(sheet.header)}
        self.begin(sheet.header, {position: position for position in sheet.cells})

    def fill(self, rows: Iterator[Row]) -> Sheet:
        number = self.sheet.header_row + 1
        while block := list(islice(rows, _BLOCK)):
            numbers = range(number, number + len(block))
            lines = list(map("".join, block))
            if all(map(str.strip, lines)) and self.is_plain(block, "".join(lines)):
                self.add(numbers, block)
            else:
                self._sift(numbers, block)
            number += len(block)
        self.finish(last=True)
        return self.sheet

    def is_plain(self, block: list[Row], text: str) -> bool:
        """Whether a glance shows that every row is data, as it does for nearly every block."""
        return not self._has_titles(text)

    def is_data(self, number: int, row: Row) -> bool:
        return True

    def begin(self, titles: Row, places: dict[int, int]) -> None:
        self.titles, self.places = titles, places

    def add(self, numbers: Sequence[int], block: list[Row]) -> None:
        self.sheet.rows += numbers
        columns = list(zip(*block, strict=False))
        for position, cells in self.sheet.cells.items():
            cells += self.cleaned(columns[self.places[position]]) if position in self.places else [""] * len(block)

    def cleaned(self, cells: Sequence[str]) -> Iterable[str]:
        return cells

    def finish(self, last: bool) -> None:
        """The rows under one header have ended."""

    def _sift(self, numbers: Sequence[int], block: list[Row]) -> None:
        kept: dict[int, Row] = {}
        for number, row in zip(numbers, block, strict=True):
            if not (line := "".join(row)).strip():
                continue
            if self._has_titles(line) and self._is_header(number, row):
                self._flush(kept)
                self.finish(last=False)
                self._join(number, [title.strip() for title in row])
            elif self.is_data(number, row):
                kept[number] = row
        self._flush(kept)

    def _flush(self, kept: dict[int, Row]) -> None:
        if kept:
            self.add(list(kept), list(kept.values()))
            kept.clear()

    def _has_titles(self, text: str) -> bool:
        text = text.casefold() if text.isascii() else fold(text)
        return sum(name in text for name in self.needed) >= max(1, min(2, len(self.needed) - 1))

    def _is_header(self, number: int, row: Row) -> bool:
        """It has nothing like a time, and has the needed titles or most of the others."""
        titles, known = set(map(fold, row)) - {""}, set(map(fold, self.titles)) - {""}
        if any(DATUM.match(title) for title in titles - known):
            if len(row) > len(self.titles) and len(known - titles) <= 1:
                detail = "this row runs on into another header. End each file with a line break before joining them."
                raise self.sheet.fault_at(number, detail)
            return False
        return 2 * len(titles & known) > len(known) or (self.needed <= titles and all(row[1:-1]))

    def _join(self, number: int, titles: Row) -> None:
        sheet, named = self.sheet, self.named
        ours, theirs = list(map(fold, sheet.header)), list(map(fold, titles))
        if differing := sorted((set(ours) ^ set(theirs)) & named):
            detail = f"another header begins here, and only one of the two has {listing(differing)}. Add it to both."
            raise sheet.fault_at(number, detail)
        if theirs == ours:
            places = {position: position for position in sheet.cells}
        elif repeated := sorted(name for name, count in Counter(theirs).items() if count > 1 and name in named):
            raise sheet.fault_at(number, f"several columns are named {listing(repeated)}. Rename all but one.")
        else:
            moved = {title: position for position, title in enumerate(theirs) if title}
            places = {position: moved[ours[position]] for position in sheet.cells if ours[position] in moved}
        sheet.joins.append(number)
        sheet.left_out["with a repeated header"] += 1
        self.begin(titles, places)
