"""Excel and OpenDocument workbooks. Each visible worksheet that has the needed columns is a table."""

import io
import marshal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from schemas import table_limits
from schemas.problems import invalid, listing
from schemas.tables.formats.grid import Grid, Row, best_header
from schemas.tables.labels import fold
from schemas.tables.sheet import UNCALCULATED, Sheet, Wanted, stored

Worksheets = dict[str, list[list[str | float]]]
Book = Worksheets | str
"""The rows of each worksheet by its name, or why they cannot be read."""

_ADVICE = "Clear any stray cell far from the table, or save it as CSV."
_READER = Path(__file__).with_name("workbook_reader.py")


def open_workbooks(files: list[bytes]) -> Iterator[Book]:
    """In a process of its own: a sheet is laid out whole, so one far-off cell can take gigabytes, or abort it."""
    given = marshal.dumps((files, table_limits.CELLS, table_limits.WORKBOOK_MEMORY_BYTES, UNCALCULATED))
    books = io.BytesIO(subprocess.run([sys.executable, "-P", _READER], input=given, capture_output=True).stdout)
    while size := int.from_bytes(books.read(8)):
        yield marshal.loads(books.read(size))
    yield (
        f"it is damaged, or over the limit of {table_limits.CELLS:,} cells or "
        f"{table_limits.WORKBOOK_MEMORY_BYTES >> 20:,} MB "
        "of memory"
    )


def read_workbook(name: str, book: Book, wanted: Wanted) -> list[Sheet]:
    book = _opened(name, book, wanted.part)
    headers = {title: best_header(_texts(rows), wanted) for title, rows in book.items()}
    tables = [title for title, header in headers.items() if header.size and not wanted.missing(header.titles)]
    if not tables:
        raise wanted.lacking(name, max(headers.values(), key=lambda each: each[:2]).titles if headers else [])
    if wanted.part == "timelines" and len(tables) > 1:
        if not (named := [title for title in tables if fold(title) == "timelines"]):
            detail = f"{name} has the sheets {listing(tables)}. Name the one that lists the timelines 'timelines'."
            raise invalid((wanted.part,), detail)
        tables = named[:1]
    sheets = []
    for title in tables:
        sheet, header = Sheet(wanted.part, name, "workbook", title), headers[title]
        sheets.append(Grid(sheet, wanted, header).fill(_texts(book[title][header.number :])))
    for title in book.keys() - tables:
        # A sheet with most of the columns may be one more table with a slip in its header, so the count is shown.
        if 2 * headers[title].found > len(wanted.needed):
            sheets[0].left_out["on a sheet that lacks a column"] += len(book[title]) - headers[title].number
    return sheets


def glimpse_workbook(name: str, book: Book) -> Iterator[Row]:
    """The longest worksheet."""
    return _texts(max(_opened(name, book, "events").values(), key=len, default=[]))


def _opened(name: str, book: Book, part: str) -> Worksheets:
    if isinstance(book, str):
        raise invalid((part,), f"{name} cannot be read as a workbook: {book}. {_ADVICE}")
    return book


def _texts(rows: list[list[str | float]]) -> Iterator[Row]:
    return ([cell if isinstance(cell, str) else stored(cell) for cell in row] for row in rows)
