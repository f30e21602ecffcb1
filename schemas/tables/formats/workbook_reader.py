"""The process that opens workbooks, under a cap on memory. It imports nothing of ours, so that it starts at once."""

import datetime
import io
import marshal
import sys
from contextlib import suppress
from typing import Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum


def main() -> None:
    files, room, memory = marshal.loads(sys.stdin.buffer.read())
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # A lower cap is in force already.
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    for data in files:
        book: Any = {}
        try:
            workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
            for name in (each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible):
                sheet, merged = _opened(workbook, name)
                if (room := room - (sheet.total_height + 1) * (sheet.total_width + 1)) < 0:
                    return
                book[name] = _rows(sheet, merged)
        except CalamineError as error:
            book = str(error)[:200]
        packed = marshal.dumps(book)
        sys.stdout.buffer.writelines([len(packed).to_bytes(8), packed])
        sys.stdout.buffer.flush()


def _opened(workbook: CalamineWorkbook, name: str) -> tuple[CalamineSheet, list[Any]]:
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        return sheet, sheet.merged_cell_ranges
    except CalamineError:  # The library knows no merged cells in OpenDocument.
        return workbook.get_sheet_by_name(name, load_merged_cells=False), []


def _rows(sheet: CalamineSheet, merged: list[Any]) -> list[list[Any]]:
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    texts: dict[str, str] = {}
    for row in rows:
        for place, cell in enumerate(row):
            if type(cell) is str:
                row[place] = texts.setdefault(cell, cell.strip())
            elif type(cell) is not float:
                row[place] = _plain(cell)
    # A cell that is merged down a column speaks for each of those rows.
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _plain(cell: Any) -> str | float:
    if isinstance(cell, datetime.timedelta):
        return cell.total_seconds()
    if isinstance(cell, CellError):
        return cell.value
    return cell if type(cell) is int else str(cell)


if __name__ == "__main__":
    main()
