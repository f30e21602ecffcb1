"""Lists and records as Python, NumPy, R, MATLAB and JavaScript write them in a cell."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import orjson

from schemas.tables.labels import MISSING
from schemas.tables.sheet import Stored
from schemas.tables.times import GROUPED

_EMPTY = re.compile(r"(numeric|integer|double|character|logical)\(0\)|zeros\([01], ?[01]\)")
_OPENS = re.compile(r"[\[{]|[\w.]*\(")
_DRESSING = re.compile(r",\s*dtype=[\w.'<]+|\b[\w.]{1,40} = |\b[A-Za-z][\w.]{0,40}\(|(?<=\d)L\b|[][(){}'\"]")
_DATE_GAP = re.compile(r"(?<=\d{4}-\d\d-\d\d) (?=\d\d:)")
_ONE_COMMA = re.compile(r"[-+]?\d+,\d+([eE][-+]?\d+)?")
_RANGE = re.compile(r"(0|[1-9]\d{0,8}):([1-9]\d{0,8})")
_NAMES = re.compile(r"(?:\[|(?:c|list)?\()(.*)[])]", re.DOTALL)
_NAME = re.compile(r"""\s*(?:'([^']*)'|"([^"]*)"|([^,;|'"]+))""")
_NUMPY_SCALAR = re.compile(r"\b(?:np\.\w+|array)\(([^()]*)\)")
_NUMBERS = {int, float}
_LONGEST_RANGE = 100
_LONGEST_LITERAL = 2**20
"""Python's parser takes a few hundred bytes for each one that it reads."""


class Unclear(Exception):
    """What is wrong with a cell, in words that follow its text."""


def listed_times(cell: str, decimal: str | None, semicolons: bool, from_r: bool) -> list[Any]:
    """Split `[1.5, 2]`, `c(1.5, 2)`, `1.5 2` or `1,5; 2` into numbers or their texts, less any padding."""
    if type(cell) is Stored:
        return _unpadded([cell])
    if cell.startswith("["):
        with suppress(orjson.JSONDecodeError):
            if _NUMBERS.issuperset(map(type, times := _unpadded(orjson.loads(cell.replace("NaN", "null"))))):
                return times
    if cell.lower() in MISSING or _EMPTY.fullmatch(cell):
        return []
    # R writes c(1, 2, 3) as 1:3. Elsewhere, 1:30 is more likely a clock time.
    if (run := _RANGE.fullmatch(cell)) and (from_r or len(run[2]) != 2):
        steps = range(int(run[1]), int(run[2]) + 1)
        return list(steps) if 1 < len(steps) <= _LONGEST_RANGE else [cell]
    if sum(map(cell.count, "[({")) != sum(map(cell.count, "])}")):
        raise Unclear("whose brackets do not close. If it was cut off, leave the row out.")
    return _unpadded(_words(cell, decimal, semicolons))


def _words(cell: str, decimal: str | None, semicolons: bool) -> list[str]:
    bracketed = _OPENS.match(cell)
    mark = decimal or ("," if semicolons else None)
    if (
        not bracketed
        and any(grouped.fullmatch(cell) for grouped in GROUPED.values())
        and re.search(r"[^-+\d., ]", cell)
    ):
        return [cell]  # Only thousands are set apart by an apostrophe or a no-break space.
    inside = _DATE_GAP.sub("T", _DRESSING.sub("", cell))
    words = re.sub(r",\s|[;|]", " ", inside).split()
    if len(words) == 1 and bracketed:
        return words[0].rstrip(",").split(",")
    if len(words) == 1 and mark is None and _may_be_one(words[0], ".,"):
        raise Unclear('which may be one time, or two. Put lists in brackets, or set `table.decimal` to "," or ".".')
    if mark == "," and not bracketed and " " in cell and "," in cell and GROUPED[","].fullmatch(cell):
        raise Unclear("which may be one time, or two. Put lists in brackets, and no spaces in numbers.")
    marks = "" if decimal == "." else ","
    return [time for word in words for time in ([word] if _may_be_one(word, marks) else word.rstrip(",").split(","))]


def _may_be_one(word: str, marks: str) -> bool:
    """Whether a word with one comma is a single number, under one of these decimal marks."""
    if word.count(",") != 1 or not marks:
        return False
    return bool(_ONE_COMMA.fullmatch(word) or any(GROUPED[mark].fullmatch(word) for mark in marks))


def _unpadded(entries: list[Any]) -> list[Any]:
    """Gaps at the end pad the list. An earlier one is a time that was lost, and stays to be refused."""
    length = len(entries)
    while length and str(entries[length - 1]).lower() in MISSING:
        length -= 1
    return entries[:length]


def as_times(value: Any) -> list[Any]:
    """The times that a record lists for one node."""
    times = list(value) if isinstance(value, list | tuple) else [value]
    return [time if type(time) in _NUMBERS else str(time) for time in _unpadded(times)]


def listed_names(cell: str, count: int) -> list[str]:
    """Split a cell such as `['left', 'right']`. Padding is dropped if there are more than `count`."""
    if cell.lower() in MISSING or _EMPTY.fullmatch(cell):
        return []
    if bracketed := _NAMES.fullmatch(_NUMPY_SCALAR.sub(r"\1", cell)):
        names = [name for match in _NAME.finditer(bracketed[1]) if (name := match[match.lastindex or 0].strip())]
    else:
        names = [name.strip().strip("'\"") for name in re.split("[,;|]", cell)] if len(cell) > 1 else [cell]
    return _unpadded(names) if len(names) > count else names


def is_single(cell: str) -> bool:
    """Whether a cell is written as one value, and not as a list that may have one."""
    return not _OPENS.match(cell)


def holds_records(cell: str) -> bool:
    return cell.lstrip("[( \n").startswith("{") and (":" in cell or not cell.strip("[]{} "))


def parsed(cell: str) -> Any:
    """JSON, or Python's own spelling of it, which is what PsychoPy saves."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    if len(cell) <= _LONGEST_LITERAL:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return ast.literal_eval(re.sub(r"(?<=[\[ ])nan(?=[,\]}])", "None", _NUMPY_SCALAR.sub(r"\1", cell)))
    raise Unclear("which is not JSON. If it was cut off, leave the row out.")
