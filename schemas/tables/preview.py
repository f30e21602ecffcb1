"""A look at a file whose columns are not yet known, so that its owner can say which hold what."""

from collections import Counter
from itertools import islice, zip_longest
from typing import Any

from schemas.problems import invalid
from schemas.tables.formats import Files, Upload
from schemas.tables.formats.grid import PREAMBLE, Row

CELLS_SEEN, ROWS_SHOWN = 500_000, 8
MOST_COLUMNS, MOST_VALUES, LONGEST_CELL = 1_000, 64, 200


def preview(upload: Upload, encoding: str) -> dict[str, Any]:
    """It checks no row, since a file that will be refused needs looking at most of all."""
    glimpsed = (row[: MOST_COLUMNS + 1] for row in Files(encoding).glimpse(upload) if "".join(row).strip())
    rows = list(islice(glimpsed, PREAMBLE))
    if not rows:
        raise invalid(("events",), f"{upload.name} is empty.")
    top = _header_place(rows)
    titles = [title.strip() for title in rows[top][:MOST_COLUMNS]]
    rows += islice(glimpsed, CELLS_SEEN // len(titles))
    body = [row for row in rows[top + 1 :] if row != rows[top]]
    if body and all(len(row) == len(titles) + 1 and row[-1] for row in body):
        body = [row[1:] for row in body]  # R's row names have no title.
    cells = zip_longest(titles, *body, fillvalue="")
    return {"columns": [_column(title, column) for title, *column in islice(cells, len(titles)) if title]}


def _header_place(rows: list[Row]) -> int:
    """The first row that is about as full as rows usually are. Notes above a header are shorter."""
    sizes = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = max(Counter(sizes).items(), key=lambda each: each[::-1])[0]
    return next(place for place, size in enumerate(sizes) if size >= max(usual - 1, min(usual, 2)))


def _column(title: str, cells: list[str]) -> dict[str, Any]:
    values = [value for value in dict.fromkeys(map(str.strip, cells)) if value]
    few = len(values) <= MOST_VALUES and all(len(value) <= LONGEST_CELL for value in values)
    first = [cell[:LONGEST_CELL] for cell in cells[:ROWS_SHOWN]]
    return {"name": title, "first": first, "values": values if few else None}
