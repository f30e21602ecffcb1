"""The process that opens workbooks, under a cap on memory. It imports nothing of ours, so that it starts at once."""

import datetime
import io
import marshal
import posixpath
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetVisibleEnum

_FORMULA = re.compile(rb"<(\w+:)?f[ />]")
_ADDRESS = re.compile(r"[A-Z]+")


def main() -> None:
    files, room, memory, uncalculated = marshal.loads(sys.stdin.buffer.read())
    if sys.platform == "linux":
        import resource

        with suppress(ValueError):  # A lower cap is in force already.
            resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
    for data in files:
        book: Any = {}
        try:
            workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
            formulas = _Formulas(data)
            for name in (each.name for each in workbook.sheets_metadata if each.visible == SheetVisibleEnum.Visible):
                sheet, merged = _opened(workbook, name)
                replaced = dict.fromkeys(formulas.uncalculated(name), uncalculated)
                height = max(sheet.total_height, max(replaced, default=(0, 0))[0])
                if (room := room - (height + 1) * (sheet.total_width + 1)) < 0:
                    return
                book[name] = _rows(sheet, merged, replaced)
        except (CalamineError, ElementTree.ParseError, zipfile.BadZipFile) as error:
            book = str(error)[:200]
        packed = marshal.dumps(book)
        sys.stdout.buffer.writelines([len(packed).to_bytes(8), packed])
        sys.stdout.buffer.flush()


class _Formulas:
    """The library gives a formula's stored value, and no sign that it is one. So they are sought in an xlsx's XML."""

    def __init__(self, data: bytes) -> None:
        self._paths: dict[str, str] = {}
        if not data.startswith(b"PK"):
            return
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        if not {"xl/workbook.xml", "xl/_rels/workbook.xml.rels"} <= (parts := set(self._archive.namelist())):
            return
        book = ElementTree.fromstring(self._archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(self._archive.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", ""))[1:] for link in links}
        for sheet in book.iterfind(".//{*}sheet"):
            for key, value in sheet.items():
                if key.endswith("}id") and targets.get(value) in parts:
                    self._paths[sheet.get("name", "")] = targets[value]
        self._left_for_later = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
        self._by_excel = "xl/calcChain.xml" in parts

    def uncalculated(self, name: str) -> list[tuple[int, int]]:
        """Programs that cannot calculate store nothing or 0. Most say so; if not, all their formulas are 0."""
        if name not in self._paths or not _FORMULA.search(xml := self._archive.read(self._paths[name])):
            return []
        empty: list[tuple[int, int]] = []
        zeros: list[tuple[int, int]] = []
        calculated = self._by_excel
        for place, value, kind in _formula_cells(xml):
            if value not in ("", "0", "0.0"):
                calculated = True
            else:
                (zeros if value or kind == "str" else empty).append(place)
        return empty + zeros if self._left_for_later or not calculated else empty


def _formula_cells(xml: bytes) -> Iterator[tuple[tuple[int, int], str, str | None]]:
    """The place, stored value and type of each. A row or cell with no address follows the last."""
    number = 0
    for _, row in ElementTree.iterparse(io.BytesIO(xml)):
        if row.tag.endswith("}row"):
            number, column, space = int(row.get("r", number + 1)), 0, row.tag.removesuffix("row")
            for cell in row:
                letters = _ADDRESS.match(cell.get("r", ""))
                column = reduce(lambda n, c: 26 * n + ord(c) - 64, letters[0], 0) if letters else column + 1
                if cell.find(f"{space}f") is not None:
                    yield (number - 1, column - 1), cell.findtext(f"{space}v", ""), cell.get("t")
            row.clear()


def _opened(workbook: CalamineWorkbook, name: str) -> tuple[CalamineSheet, list[Any]]:
    try:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
        return sheet, sheet.merged_cell_ranges
    except CalamineError:  # The library knows no merged cells in OpenDocument.
        return workbook.get_sheet_by_name(name, load_merged_cells=False), []


def _rows(sheet: CalamineSheet, merged: list[Any], replaced: dict[tuple[int, int], str]) -> list[list[Any]]:
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    texts: dict[str, str] = {}
    for row in rows:
        for place, cell in enumerate(row):
            if type(cell) is str:
                row[place] = texts.setdefault(cell, cell.strip())
            elif type(cell) is not float:
                row[place] = _plain(cell)
    width = len(rows[0]) if rows else 0
    for (number, place), text in replaced.items():
        # A formula with no value at all may lie beyond the last cell that has one.
        if place < width:
            rows += ([""] * width for _ in range(number + 1 - len(rows)))
            rows[number][place] = text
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
