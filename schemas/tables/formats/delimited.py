"""CSV, TSV and their kin. The `csv` module splits them; here is what makes a row too long, too short or two rows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

from marshmallow import ValidationError

from schemas import table_limits
from schemas.problems import invalid, shown
from schemas.tables.formats.grid import DATUM, PREAMBLE, Grid, Header, Row, best_header
from schemas.tables.labels import fold
from schemas.tables.sheet import Sheet, Wanted

_SEPARATORS = ",;\t| "
_COMMENTS = ("#", "sep=", "```")
_HEAD_BYTES = 2**20
"""The header is sought in so much of a file."""
_LINE_END = re.compile(r"\r\n?|\n")
_CUT = "If the file was cut off, remove the unfinished timeline or end it earlier."

# One cell of a jsPsych export can hold a whole trial's log.
csv.field_size_limit(2**31 - 1)


def read_delimited(name: str, text: str, wanted: Wanted) -> Sheet:
    data = text.encode()
    if max(data.count(b"\n"), data.count(b"\r")) > table_limits.ROWS:
        raise invalid((wanted.part,), f"{name} is over the limit of {table_limits.ROWS:,} rows. Send it in parts.")
    try:
        return _read(name, data, wanted)
    except ValidationError:
        # OpenSesame and R's write.table put a backslash before a quote, where the standard doubles it.
        if b'\\"' in data:
            with suppress(ValidationError):
                return _read(name, data.replace(b'\\"', b'""'), wanted)
        raise


def glimpse_delimited(text: str) -> Iterator[Row]:
    """Split at whichever separator gives the first rows that are not comments the most titles."""
    data = text.encode()

    def rows(separator: str, part: bytes) -> Iterator[Row]:
        found = _until_error(_reader(part, separator, False))
        return (row for row in found if row and not row[0].startswith(_COMMENTS))

    def titles(separator: str) -> tuple[bool, bool, int]:
        head = list(islice(rows(separator, data[:_HEAD_BYTES]), PREAMBLE))
        most = max((sum(not DATUM.match(cell) for cell in row) for row in head), default=0)
        split = 2 * sum(len(row) > 1 for row in head) > len(head) and len(max(head, key=len)) <= 2 * most + 1
        return split, split and separator != " ", most * split

    return rows(max(_SEPARATORS, key=titles), data)


def _read(name: str, data: bytes, wanted: Wanted) -> Sheet:
    separator, header = _find_header(name, data[:_HEAD_BYTES], wanted)
    sheet = Sheet(wanted.part, name, "csv", separator=separator)
    lines = _Lines(sheet, wanted, header, quoted=data.startswith(b'"'), ended=data.endswith((b"\n", b"\r")))
    try:
        return lines.fill(islice(_reader(data, separator, True), header.number, None))
    except csv.Error as error:
        whole = sum(1 for _ in _until_error(_reader(data, separator, True)))
        advice = _CUT if "end of data" in str(error) else ""
        detail = f"a quote is not closed where its cell ends ({error}). Mend the quotes. {advice}"
        raise sheet.fault_at(whole + 1, detail.strip()) from None


def _reader(data: bytes, separator: str, strict: bool) -> Iterator[Row]:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", errors="ignore", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _until_error(rows: Iterator[Row]) -> Iterator[Row]:
    with suppress(csv.Error):
        yield from rows


def _find_header(name: str, head: bytes, wanted: Wanted) -> tuple[str, Header]:
    """The separator is whichever makes a row hold the needed columns."""
    near = []
    for separator in _SEPARATORS:
        header = best_header(_until_error(_reader(head, separator, False)), wanted)
        if header.size and not wanted.missing(header.titles):
            return separator, header
        near.append(header)
    # Any title splits at its spaces, so that reading is no hint of what was meant.
    raise wanted.lacking(name, [title.strip() for title in max(near[:-1], key=lambda each: each[:2]).titles])


class _Lines(Grid):
    def __init__(self, *given: Any, quoted: bool, ended: bool) -> None:
        super().__init__(*given)
        self.separator = str(self.sheet.separator)
        self.quoted, self.ended = quoted, ended

    def begin(self, titles: Row, places: dict[int, int]) -> None:
        super().begin(titles, places)
        self.width = max(place for place, title in enumerate(titles) if title) + 1
        self.row_names: bool | None = None
        self.shortest = (self.width, 0)
        """The fewest cells in a row, and the number of that row if no other has so few."""

    def is_plain(self, block: list[Row], text: str) -> bool:
        return "\n" not in text and "\r" not in text and min(map(len, block)) > 1 and super().is_plain(block, text)

    def is_data(self, number: int, row: Row) -> bool:
        if len(row) == 1 < self.width:
            if row[0].startswith(_COMMENTS):
                self.sheet.left_out["with a comment"] += 1
                return False
            if self.needed <= set(map(fold, re.split(f"[{_SEPARATORS[:-1]}]", row[0]))):
                detail = "another header begins here, with another separator. Send the files apart."
                raise self.sheet.fault_at(number, detail)
        for place, cell in enumerate(row):
            if ("\n" in cell or "\r" in cell) and self._swallowed(cell, place, len(row) - place - 1):
                detail = (
                    f"a quote opens at {shown(cell)} and closes in a later row, which it swallows. Mend the quotes."
                )
                raise self.sheet.fault_at(number, detail)
        return True

    def add(self, numbers: Sequence[int], block: list[Row]) -> None:
        if self.row_names is None:
            self.row_names = self._has_row_names(block)
        if self.row_names:
            block = [row[1:] for row in block]
        lengths = set(map(len, block))
        if min(lengths) < self.width or max(lengths) > len(self.titles):
            usual = min(lengths)
            block = [self._fitted(number, row, usual) for number, row in zip(numbers, block, strict=True)]
        super().add(numbers, block)

    def cleaned(self, cells: Sequence[str]) -> Iterable[str]:
        if 2 * len(set(cells[:16])) > len(cells[:16]):
            return map(str.strip, cells)
        # Names repeat down a column, and one copy of each will do.
        return map({cell: cell.strip() for cell in set(cells)}.__getitem__, cells)

    def finish(self, last: bool) -> None:
        """Some programs drop the blank cells that end a row, so only a row that is shorter than all others is cut."""
        sheet, named = self.sheet, self.named
        length, number = self.shortest
        unended = last and not self.ended
        if number and (named.intersection(map(fold, self.titles[length:])) or (unended and number == sheet.rows[-1])):
            detail = f"it has {length} of the header's {self.width} cells, fewer than any other row. {_CUT}"
            raise sheet.fault_at(number, f"{detail} If the rest are blank, add their separators.")
        title = self.titles[-1]
        if unended and self.wanted.every and fold(title) in named and len(sheet.rows) > 1:
            *others, final = sheet.column(title)
            if all(others) and not final:
                raise sheet.fault(-1, f"the file stops just before {shown(title)}. {_CUT} If not, end the line.")
        sheet.unended = sheet.rows[-1] if unended and sheet.rows else 0

    def _has_row_names(self, block: list[Row]) -> bool:
        """R's write.table begins each row with its name, and puts no title above them."""
        if any(len(row) != len(self.titles) + 1 for row in block) or not any(row[-1].strip() for row in block):
            return False
        if len({row[0] for row in block}) < len(block):
            return False
        if self.quoted or self.separator != ",":
            return True
        return all(row[0].isdigit() for row in block) and not all(map(_has_split_number, block))

    def _fitted(self, number: int, row: Row, usual: int) -> Row:
        if len(row) < self.width:
            if len(row) <= self.shortest[0]:
                self.shortest = (len(row), number if len(row) < self.shortest[0] else 0)
            return row + [""] * (self.width - len(row))
        if len(row) > len(self.titles):
            # A decimal comma pushes a blank last cell out of the table, and the row then only seems to end in a comma.
            pushed = len(row) > usual and self.separator == "," and row[self.width - 1] and _has_split_number(row)
            if pushed or "".join(row[self.width :]).strip():
                raise self.sheet.fault_at(
                    number,
                    f"it has {len(row)} cells, but the header has {len(self.titles)}. Put quotes around any cell "
                    f"that holds {shown(self.separator)}, such as a decimal comma, or give every column a title.",
                )
        return row

    def _swallowed(self, cell: str, before: int, after: int) -> bool:
        """Whether the lines of a cell, with the cells before and after it, would make whole rows without the quotes."""
        first, *middle, last = lines = [line.split(self.separator) for line in _LINE_END.split(cell)]
        if cell.startswith(("[", "{")) or not any(DATUM.match(piece) for line in lines for piece in line):
            return False
        whole = range(max(self.width, 2), len(self.titles) + 2 if self.row_names else len(self.titles) + 1)
        if before + len(first) in whole and len(last) + after in whole:
            return True
        return any(len(line) in whole and any(map(DATUM.match, line[1:])) for line in middle)


def _has_split_number(row: Row) -> bool:
    return any(left.lstrip("-").isdigit() and right.isdigit() for left, right in pairwise(row))
