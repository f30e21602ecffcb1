"""A batch's results as one flat table, for R, pandas and spreadsheets."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

_LINK = ("cause", "effect", "generative", "preventative", "none", "log_odds")
_STRUCTURE = ("name", "probability", "log_likelihood", "log_likelihood_se", "probability_se")
TABLES = {
    "link": ("links", (*_LINK, "probability_se")),
    "structure": ("structures", _STRUCTURE),
    "named": ("named", _STRUCTURE),
    "pair": ("pairs", ("first", "second", "none", "forward", "backward", "both")),
    "parameter": ("parameters", ("parameter", "cause", "effect", "mean", "low", "high")),
    "attribution": ("attributions", ("timeline", "node", "time", "cause_node", "cause_time", "probability")),
    "habit": ("habits", ("node", "bursts", "drifts", "shares")),
    "fit": ("fits", ("node", "events", "expected", "distance", "p_value", "fits")),
    "time": ("trajectory", ("time", "entropy_bits_then", *_LINK)),
}
"""For each kind of row: the list in a result that it comes from, and its columns."""

_WHOLE = ("log_evidence", "log_evidence_se", "entropy_bits", "exact")
_CHUNK = 1 << 16
_FORMULA = re.compile(r"(?![-+](\d*[.,])?\d+([eE][-+]?\d+)?\Z)([\t\r\n]|\s*[-+=@\uff0b\uff0d\uff1d\uff20])")


def csv_chunks(lines: Iterable[dict[str, Any]], by: str = "link", columns: Sequence[str] = ()) -> Iterator[bytes]:
    """Stream the table. A line is {id, columns, result} or {id, columns, error}, and gives at least one row."""
    buffer = io.StringIO()
    writer = csv.writer(buffer)
    writer.writerow(map(_cell, header(by, columns)))
    for line in lines:
        writer.writerows(_rows(line, by, columns))
        if buffer.tell() >= _CHUNK:
            yield buffer.getvalue().encode()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue().encode()


def header(by: str, columns: Sequence[str]) -> list[str]:
    """The caller's columns follow `id`. One that shares a name with ours gains the prefix `input_`."""
    ours = [*TABLES[by][1], *_WHOLE, "warnings", "error"]
    taken = {"id", *ours, *columns}
    theirs = []
    for name in columns:
        if name == "id" or name in ours:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        theirs.append(name)
    return ["id", *theirs, *ours]


def _rows(line: dict[str, Any], by: str, columns: Sequence[str]) -> list[list[Any]]:
    source, keys = TABLES[by]
    passed = line.get("columns") or {}
    front = [_cell(line["id"]), *(_cell(passed.get(name)) for name in columns)]
    result = line.get("result")
    if result is None:
        return [[*front, *[None] * (len(keys) + len(_WHOLE) + 1), _cell(_complaint(line["error"]))]]
    warnings = " | ".join(f"{warning['code']}: {warning['detail']}" for warning in result["warnings"])
    back = [*(_cell(result[key]) for key in _WHOLE), _cell(warnings), None]
    records = result.get(source, [])
    if by == "time":
        records = [
            {"time": belief["time"], "entropy_bits_then": belief["entropy_bits"], **link}
            for belief in records
            for link in belief["links"]
        ]
    return [[*front, *[_cell(record.get(key)) for key in keys], *back] for record in records or [{}]]


def _complaint(problem: dict[str, Any]) -> str:
    faults = [f"{error['pointer']}: {error['detail']}".removeprefix(": ") for error in problem.get("errors", ())]
    return " | ".join(faults) or problem.get("detail") or problem.get("title") or "Failed."


def _cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula. Signed numbers need none."""
    if type(value) is str:
        return f"'{value}" if _FORMULA.match(value) else value
    return str(value).upper() if type(value) is bool else value
