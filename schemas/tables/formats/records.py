"""JSON exports: arrays of records from jsPsych, one after another from JATOS, JSON Lines, and data frames."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any

from schemas import table_limits
from schemas.json_text import json_fault
from schemas.problems import invalid, listing, shown
from schemas.tables.labels import encodable, fold
from schemas.tables.sheet import PLACES, Sheet, Wanted, stored

Record = dict[str, Any]
_OPENING = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{\]])')
_BETWEEN = re.compile(r"[\s,]*")
_ENCODER = json.JSONEncoder(ensure_ascii=False)
_GLIMPSED, _GLIMPSED_FIELDS = 10_000, 500


def is_json(name: str, text: str) -> bool:
    suffix = name.lower().rpartition(".")[2]
    return suffix in ("json", "jsonl") or (suffix not in ("csv", "tsv") and bool(_OPENING.match(text)))


def read_records(name: str, text: str, wanted: Wanted) -> Sheet:
    sheet = Sheet(wanted.part, name, "json")
    needed = {*wanted.needed} - PLACES
    records: list[Record] = []
    with _as_table(name, text, wanted.part):
        for document in _documents(text):
            if records and type(document) is list:
                sheet.joins.append(len(records) + 1)
            records += _records(document, needed)
        _fill(sheet, records, wanted)
    return sheet


def glimpse_records(name: str, text: str) -> Iterator[list[str]]:
    """The names of the fields, and then the first records."""
    with _as_table(name, text, "events"):
        outer = (record for document in _documents(text) for record in _records(document, set()))
        records = list(islice(chain.from_iterable(map(_unwrapped, outer)), _GLIMPSED))
        keys = list(islice(dict.fromkeys(chain.from_iterable(records)), _GLIMPSED_FIELDS))
        yield list(map(_text, keys))
        for record in records:
            yield [_text(record.get(key)) for key in keys]


def _unwrapped(record: Record) -> Iterator[Record]:
    """A record's own fields, with those of each record that it lists."""
    lists = [key for key, inner in record.items() if type(inner) is list and set(map(type, inner)) == {dict}]
    if len(lists) != 1:
        yield record
        return
    for member in record[lists[0]]:
        yield from (record | {lists[0]: "[…]"} | inner for inner in _unwrapped(member))


@contextmanager
def _as_table(name: str, text: str, part: str) -> Iterator[None]:
    most = max(table_limits.CONTAINERS, len(text) // table_limits.BYTES_PER_CONTAINER)
    if text.count("{") + text.count("[") > most:
        raise invalid((part,), f"{name} is over the limit of {most:,} objects and lists. Send it in parts.")
    try:
        yield
    except json.JSONDecodeError as error:
        raise invalid((part,), f"{name} is not JSON: {json_fault(error)}") from None
    except RecursionError:
        raise invalid((part,), f"{name} is nested hundreds of levels deep, as no table is.") from None
    except ValueError as error:
        raise invalid((part,), f"{name} is not a table: {error}") from None


def _fill(sheet: Sheet, records: list[Record], wanted: Wanted) -> None:
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    sheet.header = [_text(key) for key in keys]
    if not keys or wanted.missing(sheet.header):
        raise wanted.lacking(sheet.name, sheet.header)
    kept = wanted.kept(sheet.header)
    if len(kept) * len(records) > table_limits.CELLS:
        raise ValueError(f"its records and their fields make more than the limit of {table_limits.CELLS:,} cells.")
    sheet.rows = list(range(1, len(records) + 1))
    sheet.cells = {position: _column(records, keys[position]) for position in kept}


def _documents(text: str) -> Iterator[Any]:
    decoder, end = json.JSONDecoder(), 0
    while (gap := _BETWEEN.match(text, end)) and gap.end() < len(text):
        document, end = decoder.raw_decode(text, gap.end())
        yield document


def _records(document: Any, needed: set[str]) -> Iterator[Record]:
    """The records in a document. One that wraps others, as in {"subject": 1, "trials": [...]}, lends them its cells."""
    if type(document) is list:
        for member in document:
            if type(member) is dict and member.keys() >= needed:
                yield member
            else:
                yield from _records(member, needed)
    elif type(document) is not dict:
        raise ValueError(f"it holds {shown(document)} where a record should be. Give an object for each row.")
    elif (frame := _frame(document)) is not None:
        yield from frame
    elif wrapped := [key for key, inner in document.items() if _supplies(inner, document, needed)]:
        if len(wrapped) > 1:
            raise ValueError(f"it has records under each of {listing(wrapped)}. Put them all in one list.")
        shared = {key: value for key, value in document.items() if type(value) not in (list, dict)}
        yield from (shared | record for record in _records([document[wrapped[0]]], needed))
    else:
        yield document


def _supplies(inner: Any, outer: Record, needed: set[str]) -> bool:
    """Whether `inner` holds records, at any depth, with a needed field that `outer` lacks."""
    if type(inner) not in (list, dict) or not (lacking := {*map(fold, needed)} - {*map(fold, outer)}):
        return False
    return any(
        not lacking.isdisjoint(map(fold, record)) or any(_supplies(each, record, lacking) for each in record.values())
        for record in (inner if type(inner) is list else [inner])
        if type(record) is dict
    )


def _frame(document: Record) -> list[Record] | None:
    """A data frame that was saved column by column, or as titles and rows."""
    titles, rows = document.get("columns"), document.get("data")
    if type(titles) is list and type(rows) is list and all(type(row) is list for row in rows):
        return [dict(zip(map(str, titles), row, strict=True)) for row in rows]
    columns = list(document.values())
    if len(columns) < 2:
        return None
    first = columns[0]
    if all(type(each) is dict and each.keys() == first.keys() for each in columns) and "".join(first).isdigit():
        columns = [[each[index] for index in first] for each in columns]
    if type(first) in (list, dict) and all(
        type(each) is list and len(each) == len(first) > 0 and type(each[0]) is not dict for each in columns
    ):
        return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]
    return None


def _column(records: list[Record], key: str) -> list[str]:
    values: list[Any] = [record.get(key) for record in records]
    if set(map(type, values)) == {str}:
        return list(map({text: _text(text) for text in set(values)}.__getitem__, values))
    return list(map(_text, values))


def _text(value: Any) -> str:
    if type(value) is str:
        return encodable(value.strip())
    if type(value) in (float, int):
        return stored(value)
    return "" if value is None else encodable(_ENCODER.encode(value))
