"""The one CSV and TSV reader: a file's bytes in, columns of text out."""

import csv
import io
import sys
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, islice
from typing import NamedTuple

import webencodings
from marshmallow import ValidationError

from schemas.problems import invalid, listing, shown

FILE, ROW = "$file", "$row"
_SEPARATORS = ",;\t|"
_PREAMBLE = 100
"""How many rows may stand above the header."""

# One cell of a jsPsych export can hold a whole trial's log.
csv.field_size_limit(2**31 - 1)


class Upload(NamedTuple):
    name: str
    data: bytes


def fold(text: str) -> str:
    """What is left of a label when letter case, spacing and the form of its characters are set aside."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


@dataclass(frozen=True)
class Sheet:
    part: str
    """The field that it was sent in: `events` or `timelines`."""
    name: str
    encoding: str
    separator: str
    header_row: int
    header: list[str]
    rows: list[int]
    """The number of each row of data, as a spreadsheet would show it."""
    cells: dict[int, list[str]]
    """By position in the header: the columns that were asked for."""

    @cached_property
    def positions(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for index, name in enumerate(self.header):
            positions.setdefault(fold(name), []).append(index)
        return positions

    def position(self, column: str) -> int | None:
        alike = self.positions.get(fold(column), [])
        found = [index for index in alike if self.header[index] == column] or alike
        if len(found) > 1:
            raise self.fault(None, f"{len(found)} columns are named {shown(column)}. Rename all but one.")
        return found[0] if found else None

    def has(self, column: str) -> bool:
        return column in (FILE, ROW) or self.position(column) is not None

    def column(self, column: str) -> list[str]:
        if (position := self.position(column)) is not None:
            return self.cells[position]
        return [self.name] * len(self.rows) if column == FILE else list(map(str, self.rows))

    def only(self, wanted: Sequence[bool]) -> "Sheet":
        if all(wanted):
            return self
        cells = {position: list(compress(column, wanted)) for position, column in self.cells.items()}
        return replace(self, rows=list(compress(self.rows, wanted)), cells=cells)

    def place(self, index: int | None) -> str:
        return f"{self.name}, row {self.header_row if index is None else self.rows[index]}"

    def fault(self, index: int | None, detail: str) -> ValidationError:
        """An error at the row of data with this index, or at the header."""
        return invalid((self.part,), f"{self.place(index)}: {detail}")


def read_sheet(
    upload: Upload, part: str, needed: Collection[str], others: Collection[str] | None, encoding: str
) -> Sheet:
    """Read the `needed` columns, which also mark the header, and any of `others` (all, if None) that are there."""
    name = upload.name or part
    try:
        text, codec = webencodings.decode(upload.data, encoding, errors="strict")
    except UnicodeError as error:
        line = upload.data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise invalid(
            (part,),
            f"{name}, line {line}: this is not {encoding} text. Save it as CSV in UTF-8, or give its encoding in "
            '`table.encoding` (Excel\'s plain CSV is "windows-1252" in western Europe and the Americas).',
        ) from None
    data = text.encode()
    separator, header_row, header = _find_header(data, {*needed} - {FILE, ROW}, part, name)
    wanted = None if others is None else set(map(fold, [*needed, *others]))
    cells: dict[int, list[str]] = {
        index: [] for index, title in enumerate(header) if title and (wanted is None or fold(title) in wanted)
    }
    sheet = Sheet(part, name, codec.name, separator, header_row, header, [], cells)
    for row in _data_rows(sheet, data):
        for position, column in cells.items():
            # Names repeat down a column, and one copy of each will do.
            column.append(sys.intern(row[position].strip()))
    return sheet


def _reader(data: bytes, separator: str, strict: bool) -> Iterator[list[str]]:
    lines = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _find_header(data: bytes, needed: set[str], part: str, name: str) -> tuple[str, int, list[str]]:
    """The header is the first row that holds the needed columns, under whichever separator makes it so."""
    nearest: tuple[int, int, list[str], set[str]] = (0, 0, [], needed)
    for separator in _SEPARATORS:
        with suppress(csv.Error):
            for number, row in enumerate(islice(_reader(data, separator, False), _PREAMBLE), 1):
                header = [title.strip() for title in row]
                titles = set(map(fold, header)) - {""}
                missing = {column for column in needed if fold(column) not in titles}
                if titles and not missing:
                    return separator, number, header
                if (len(needed) - len(missing), len(titles)) > nearest[:2]:
                    nearest = (len(needed) - len(missing), len(titles), header, missing)
    *_, header, missing = nearest
    if not header:
        raise invalid((part,), f"{name} is empty. It needs a header with the columns {listing(sorted(needed))}.")
    raise invalid(
        (part,),
        f"{name} has no column {listing(sorted(missing))}; its header seems to be {listing(header)}. "
        "Rename its columns, or say in `table` which to use.",
    )


def _data_rows(sheet: Sheet, data: bytes) -> Iterator[list[str]]:
    """Rows of full width, less blank ones and the headers of files joined end to end. Notes their numbers."""
    header, number = sheet.header, 0
    width = max(index for index, title in enumerate(header) if title) + 1
    try:
        for number, row in enumerate(_reader(data, sheet.separator, True), 1):
            if number <= sheet.header_row or not "".join(row).strip() or row == header:
                continue
            sheet.rows.append(number)
            if len(row) > width and "".join(row[len(header) :]).strip():
                raise sheet.fault(
                    -1,
                    f"it has {len(row)} cells, but the header has {len(header)}. "
                    f"Put quotes around any cell that holds {shown(sheet.separator)}, such as a decimal comma.",
                )
            yield row if len(row) >= width else row + [""] * (width - len(row))
    except csv.Error as error:
        detail = (
            f"{sheet.name}, row {number + 1}: a quote is not closed where its cell ends ({error}). Mend the quotes."
        )
        raise invalid((sheet.part,), detail) from None
