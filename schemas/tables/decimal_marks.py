"""Which files write a decimal point, and which a comma."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from schemas.tables.sheet import Sheet
from schemas.tables.times import GROUPED, Written, joined, read_times

_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMERAL = re.compile(r"[-+\u2212]?[\d.,'\u2019\s]+([eE][-+]?\d+)?")
_SET_MARK = '`table.decimal` to "," or ".".'

Example = tuple[Written, int]


def decimal_marks(times: Sequence[Written], ends: Sequence[Written], end: object) -> dict[Sheet, str]:
    """Any number in a file may show its mark. A file in doubt follows those that were saved in the same way."""
    columns: dict[Sheet, list[Written]] = {}
    commas = any("," in joined(written.texts) for written in times)
    for written in times:
        if commas or written.sheet.separator not in (",", " "):
            columns.setdefault(written.sheet, []).append(written)
    marks, doubts = {}, {}
    for sheet, own in columns.items():
        mark, doubt = _shown_mark(sheet, own)
        if mark:
            marks[sheet] = mark
        elif doubt:
            doubts[sheet] = doubt
    shown_by = {(sheet.format, sheet.separator, mark) for sheet, mark in marks.items()}
    for sheet, (written, position) in doubts.items():
        alike = [mark for *saved, mark in shown_by if saved == [sheet.format, sheet.separator]]
        comma = "," in str(written.texts[position])
        if alike == [","] or (alike == ["."] and not comma):
            marks[sheet] = alike[0]
        elif comma and sheet.separator == ";" and not alike:
            marks[sheet] = ","
        elif comma or any(mark == "," for *_, mark in shown_by) or _fit_as_thousands(columns[sheet], ends, end):
            detail = f"where the {'comma' if comma else 'point'} may mark decimals or thousands. Set {_SET_MARK}"
            raise written.fault(position, detail)
    return marks


def _shown_mark(sheet: Sheet, columns: list[Written]) -> tuple[str | None, Example | None]:
    """The mark that a file's numbers show; or else one of them, such as 1.250, that could have either."""
    both = all(any(mark in joined(written.texts) for written in columns) for mark in ".,")
    clear: dict[str, Example] = {}
    unclear: dict[str, Example] = {}
    for written, position, text in _marked(columns):
        last = max(".,", key=text.rfind)
        if _EITHER.fullmatch(text):
            unclear.setdefault(last, (written, position))
        elif text.count(last) == 1:
            clear.setdefault(last, (written, position))
        elif GROUPED[other := ".,".replace(last, "")].fullmatch(text):
            clear.setdefault(other, (written, position))
        if clear and not both:
            break
    # With commas between the cells, a point is far likelier to be a decimal mark than to part thousands.
    if sheet.separator == "," and "." in unclear and "," in clear:
        written, position = clear[","]
        if "." not in str(written.texts[position]):
            clear.setdefault(".", unclear["."])
    if len(clear) > 1 or (len(unclear) > 1 and not clear):
        written, position = (clear or unclear)[","]
        raise written.fault(position, f"while other numbers have a point. Write them all one way, or set {_SET_MARK}")
    return next(iter(clear), None), next(iter(unclear.values()), None)


def _marked(columns: list[Written]) -> Iterator[tuple[Written, int, str]]:
    for written in columns:
        if written.texts and ":" in str(written.texts[0]):
            continue  # Clock times and dates have no thousands.
        for position, text in enumerate(written.texts):
            if type(text) is str and ("." in text or "," in text) and _NUMERAL.fullmatch(text):
                yield written, position, text


def _fit_as_thousands(columns: list[Written], ends: Sequence[Written], end: object) -> bool:
    """Whether 2.400 could be 2400 and still precede the end. Three decimals throughout are usual without semicolons."""
    if columns[0].sheet.separator != ";" and any(_marked(list(ends))):
        return False

    def latest(some: Sequence[Written]) -> float:
        return max((np.nan_to_num(read_times(written.texts, ",")[0]).max(initial=0) for written in some), default=0)

    if end is not None and not ends and not isinstance(end, float):
        return columns[0].sheet.separator == ";"
    return latest(columns) <= max(latest(ends), end if isinstance(end, float) else 0)
