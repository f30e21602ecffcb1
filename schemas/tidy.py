"""A batch's results as one flat table, for R, pandas and spreadsheets."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, NamedTuple

import orjson

Json = dict[str, Any]

_CHUNK = 1 << 16
_FORMULA = re.compile(r"(?![-+](\d*[.,])?\d+([eE][-+]?\d+)?\Z)([\t\r\n]|\s*[-+=@\uff0b\uff0d\uff1d\uff20])")


class Table(NamedTuple):
    """One kind of row."""

    records: str | Callable[[Json], Iterable[Json]]
    """The list in a result that has a record for each row, or how to make one from a result and its item's `id`."""
    columns: Sequence[str]
    whole: Sequence[str] = ()
    """Fields of the result itself, repeated on each of its rows."""
    spread: str = ""
    """A field of the records that holds numbers by name. Each gets a column, such as `costs.local`."""
    names: Callable[[Json], Iterable[str]] = lambda _: ()
    """Those names, from a request that has not been checked."""


def csv_chunks(
    lines: Iterable[Json], table: Table, columns: Sequence[str] = (), names: Sequence[str] = ()
) -> Iterator[bytes]:
    """Stream the table. A line is {id, columns, result} or {id, columns, error}, and gives at least one row."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_cell, _header(table, columns, names)))
    for line in lines:
        for row in _rows(line, table, columns, names):
            writer.writerow(row)
            if buffer.tell() >= _CHUNK:
                yield buffer.getvalue().encode()
                buffer.seek(0)
                buffer.truncate()
    yield buffer.getvalue().encode()


def unguarded(cell: str) -> str:
    """The text of a cell, less the apostrophe that one of these tables would have put before it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _header(table: Table, columns: Sequence[str], names: Sequence[str]) -> list[str]:
    """The caller's columns follow `id`. One that shares a name with ours gains the prefix `input_`."""
    ours = [*table.columns, *(f"{table.spread}.{name}" for name in names), *table.whole, "warnings", "error"]
    taken = {"id", *ours, *columns}
    theirs = []
    for name in columns:
        if name == "id" or name in ours:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        theirs.append(name)
    return ["id", *theirs, *ours]


def _rows(line: Json, table: Table, columns: Sequence[str], names: Sequence[str]) -> Iterator[list[Any]]:
    passed = line.get("columns") or {}
    front = [_cell(line["id"]), *(_cell(passed.get(name)) for name in columns)]
    if (result := line.get("result")) is None:
        blanks = len(table.columns) + len(names) + len(table.whole) + 1
        yield [*front, *[None] * blanks, _cell(_complaint(line["error"]))]
        return
    warnings = " | ".join(f"{warning['code']}: {warning['detail']}" for warning in result.get("warnings", ()))
    back = [*(_cell(result.get(key)) for key in table.whole), _cell(warnings), None]
    source = table.records
    records = iter(result.get(source, ()) if isinstance(source, str) else source(result | {"id": line["id"]}))
    for record in chain([next(records, {})], records):
        spread = _numbers(record.get(table.spread) or {}, names) if names else ()
        yield [*front, *[_cell(record.get(key)) for key in table.columns], *spread, *back]


def _numbers(given: Json, names: Sequence[str]) -> list[str]:
    """There may be tens of millions, and orjson writes them many times as fast as `repr`."""
    return orjson.dumps(list(map(given.get, names)))[1:-1].decode().replace("null", "").split(",")


def _complaint(problem: Json) -> str:
    faults = [f"{error['pointer']}: {error['detail']}".removeprefix(": ") for error in problem.get("errors", ())]
    return " | ".join(faults) or problem.get("detail") or problem.get("title") or "Failed."


def _cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula. Signed numbers need none."""
    if type(value) is str:
        return f"'{value}" if _FORMULA.match(value) else value
    return str(value).upper() if type(value) is bool else value
