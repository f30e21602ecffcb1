"""Times as they are written: numbers with either decimal mark, hh:mm:ss, and ISO 8601 dates."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np
from marshmallow import ValidationError

from causaltime.model.arrays import Floats
from schemas.problems import invalid, shown
from schemas.tables.labels import MISSING
from schemas.tables.sheet import Sheet

GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '\u2019\u00a0\u202f]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '\u2019\u00a0\u202f]\d{3})+(,\d*)?"),
}
"""By decimal mark: a number with its thousands set apart."""
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_NUMERAL = re.compile(r"[-+\u2212]?[\d.,'\u2019\s]+([eE][-+]?\d+)?")
_CLOCK = re.compile(r"(-)?(?:(\d{1,9}) days?,? )?(?:(\d{1,9}):(?=[0-5]?\d:))?(\d{1,9}):([0-5]\d)([.,]\d+)?")
_DATE = re.compile(r"\d{4}([-/]\d\d[-/]|\d{4}T)")
_EPOCH = datetime(1970, 1, 1)
_OTHER_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}(\s|T|$)|\d\d?[ -][A-Za-z]{3,9}[ -]\d|[A-Za-z]{3,9} \d\d?,? \d")
_DURATION = re.compile(r"P(?=.*\d)(?:(\d+)D)?T?(?:(\d+)H)?(?:(?<=[TH])(\d+)M)?(?:(\d+(?:\.\d+)?)S)?")
_TIME_OF_DAY = re.compile(r"T?(\d\d:\d\d:[\d.,]+(Z|[-+][\d:]+))")
_TWELVE_HOUR = re.compile(r"(?<![\d:])(0?[1-9]|1[0-2]):(\d\d)(:\d\d(?:[.,]\d+)?)?\s*([ap])\.?m\b\.?", re.IGNORECASE)
_NAMED_DATE = re.compile(r"(?<![a-z])(date|serial)", re.IGNORECASE)
_SERIALS, _SERIAL_OF_EPOCH, _DAY = (29_221, 62_093), 25_569, 86_400
"""A spreadsheet's count of days in 1980 and 2070, and in 1970; and the seconds in one."""
_NUMBER, _UNIX, _OF_DAY = "no date", "a Unix time", "a time of day with a UTC offset"
_LOCAL, _ZONED = "a date with no UTC offset", "a date with a UTC offset"
_ONE_CLOCK = ({_NUMBER, _UNIX}, {_ZONED, _UNIX}, {_LOCAL}, {_OF_DAY})
"""The forms of time that may be mixed."""
_UNIX_TIMES = (1e8, 1e10)
_SET_MARK = '`table.decimal` to "," or ".".'


class Written(NamedTuple):
    """Times from one column, not yet read. A float among them was stored as a number."""

    sheet: Sheet
    column: str
    texts: Sequence[str | float]
    at: Sequence[int]
    """The index of each one's row."""

    def holds(self, position: int) -> str:
        return f"{shown(self.column)} holds {shown(self.texts[position])}"

    def fault(self, position: int, detail: str) -> ValidationError:
        return self.sheet.fault(self.at[position], f"{self.holds(position)}, {detail}")


class Clock:
    """Reads all the times of an upload, so that they share a decimal mark and are all dates or none."""

    def __init__(
        self, decimal: str | None, times: Sequence[Written], ends: Sequence[Written], end: object, serials: str | None
    ) -> None:
        """`ends` are those of `times` that end a timeline, and `end` is the one for all, if there is one."""
        self.serials = serials
        self.examples: dict[str, str] = {}
        self.marks = {} if decimal else _decimal_marks(times, ends, end)
        self.decimal = decimal or "."

    @property
    def dated(self) -> bool:
        return _LOCAL in self.examples or _ZONED in self.examples

    def read(self, written: Written, lengths: bool = False) -> Floats:
        """Seconds, for clock times and dates. `lengths` of time are never dates, even where the others are."""
        times, forms = _read(written.texts, self.marks.get(written.sheet, self.decimal))
        if bad := np.flatnonzero(~np.isfinite(times)).tolist():
            raise written.sheet.faults((written.at[at], _complaint(written, at)) for at in bad)
        if forms.keys() == {_NUMBER} and not lengths:
            if self.serials == "dates":
                return self._as_dates(written, times)
            if not self.serials and _seem_serial(written.column, times):
                raise written.fault(
                    0,
                    'which may be a spreadsheet\'s date, in days since 1900. Set `table.serials` to "dates" to read '
                    'the times as such, in seconds; or to "numbers" to take them as they stand.',
                )
        for form, position in forms.items():
            if not lengths:
                self._note(
                    form, times[position], f"{written.holds(position)} ({written.sheet.place(written.at[position])})"
                )
            elif form != _NUMBER:
                raise written.fault(position, "which is a date and no length of time. Give seconds.")
        return times

    def given(self, field: str, time: str | float) -> float:
        """A time from the `table` part."""
        seconds, form = _time(time, ".")
        if self.serials == "dates" and _SERIALS[0] < seconds < _SERIALS[1] and form == _NUMBER:
            seconds, form = float(_from_serial(seconds)), _LOCAL
        self._note(form, seconds, f"`table.{field}` is {shown(time)}")
        return seconds

    def _as_dates(self, written: Written, days: Floats) -> Floats:
        if (strays := (days < _SERIALS[0]) | (days > _SERIALS[1])).any():
            raise written.fault(int(strays.argmax()), "which is no date from 1980 to 2070, as `table.serials` says.")
        self._note(_LOCAL, 0.0, f"{written.holds(0)} ({written.sheet.place(written.at[0])})")
        return _from_serial(days)

    def _note(self, form: str, time: float, example: str) -> None:
        if form == _NUMBER and _UNIX_TIMES[0] < time < _UNIX_TIMES[1]:
            form = _UNIX
        for other, earlier in self.examples.items():
            if not any({form, other} <= forms for forms in _ONE_CLOCK):
                both = f"{earlier}, which is {other}, but {example}, which is {form}"
                raise invalid(("events",), f"The times are on two clocks: {both}. Write them all one way.")
        self.examples.setdefault(form, example)


def _from_serial(days: Floats | float) -> Floats:
    """Spreadsheets keep time to the millisecond."""
    return np.asarray(np.round((days - _SERIAL_OF_EPOCH) * _DAY, 3))


def _seem_serial(column: str, times: Floats) -> bool:
    """Seconds since midnight are of this size too, but are not so close together, nor whole milliseconds as days."""
    if times.min() < _SERIALS[0] or times.max() > _SERIALS[1] or not (times % 1).any():
        return False
    gaps, thousandths = np.diff(np.unique(times)), times % 1 * _DAY * 1000
    on_the_clock = np.abs(thousandths - thousandths.round()).max() < 0.02 and (times.round(7) != times).any()
    return bool(on_the_clock or (len(gaps) > 1 and np.median(gaps) < 0.01) or _NAMED_DATE.search(column))


def is_time(text: str) -> bool:
    """Whether this is a clock time or a date, and so no column's name."""
    return (":" in text or "-" in text[1:]) and math.isfinite(_time(text, ".")[0])


def _read(texts: Sequence[str | float], mark: str) -> tuple[Floats, dict[str, int]]:
    """The times, with NaN for what is none; and the position of the first of each form."""
    joined = _joined(texts)
    # Python would take 2_5 for 25.
    if "_" not in joined and (mark == "." or "." not in joined):
        with suppress(ValueError, OverflowError):
            plain = texts if mark == "." else (text.replace(",", ".") if type(text) is str else text for text in texts)
            return np.fromiter(map(float, plain), np.float64, len(texts)), {_NUMBER: 0} if texts else {}
    forms: dict[str, int] = {}
    times = []
    for position, text in enumerate(texts):
        time, form = _time(text, mark)
        times.append(time)
        if form not in forms:
            forms[form] = position
    return np.array(times), forms


def _time(text: str | float, mark: str) -> tuple[float, str]:
    try:
        if type(text) is not str:
            return float(text), _NUMBER
        if "m" in text or "M" in text:
            text = _TWELVE_HOUR.sub(_on_24_hours, text)
        if _DATE.match(text):
            moment = _date(text)
            return (moment.timestamp(), _ZONED) if moment.tzinfo else ((moment - _EPOCH).total_seconds(), _LOCAL)
        if text.startswith("P") and (length := _DURATION.fullmatch(text)):
            parts = zip((86400, 3600, 60, 1), length.groups("0"), strict=True)
            return sum(unit * float(count) for unit, count in parts), _NUMBER
        if ":" in text and (of_day := _TIME_OF_DAY.fullmatch(text)):
            return _date(f"1970-01-01T{of_day[1]}").timestamp(), _OF_DAY
        return (_clock_time(text) if ":" in text else _number(text, mark)), _NUMBER
    except (ValueError, OverflowError):
        return math.nan, _NUMBER


def _on_24_hours(time: re.Match[str]) -> str:
    hours, minutes, seconds, half = time.groups(":00")
    return f"{int(hours) % 12 + 12 * (half in 'pP'):02}:{minutes}{seconds}"


def _date(text: str) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:  # As R and databases print it.
        return datetime.fromisoformat(
            re.sub(r" (?=[-+]\d)", "", re.sub(r" ?(UTC|GMT|z)$", "Z", text.replace("/", "-")))
        )


def _clock_time(text: str) -> float:
    """hh:mm:ss, or mm:ss with a fraction. Without one, 12:30 might be either hours or minutes."""
    if not (clock := _CLOCK.fullmatch(text)):
        return math.nan
    sign, days, hours, minutes, seconds, fraction = clock.groups("")
    if not (hours or fraction) or (sign and days):
        return math.nan
    whole = ((int(days or 0) * 24 + int(hours or 0)) * 60 + int(minutes)) * 60 + int(seconds)
    return float(f"{sign}{whole}.{fraction[1:]}")


def _number(text: str, mark: str) -> float:
    text = text.replace("\u2212", "-")
    if grouped := GROUPED[mark].fullmatch(text):
        text = text.replace(grouped[1][0], "")
    return math.nan if "_" in text or ("." if mark == "," else ",") in text else float(text.replace(",", "."))


def _complaint(written: Written, position: int) -> str:
    text = str(written.texts[position])
    if not text:
        return f"{shown(written.column)} is blank. Fill it in, or leave the row out."
    if _OTHER_DATE.match(text):
        detail = "which is not an ISO 8601 date. Write the year first, as in 2024-03-31 14:05:09.5."
    elif re.fullmatch(r"\d+:\d\d", text):
        detail = "which may be hours and minutes, or minutes and seconds. Write it as hh:mm:ss."
    elif text.lower() in MISSING:
        detail = "so a time was not recorded. Fill it in, or leave the row out."
    elif text == "...":
        detail = "where NumPy has left out the middle of a long array. Save the whole of it, with tolist()."
    else:
        detail = "which is not a number or a time. Correct it, or leave the row out."
    return f"{written.holds(position)}, {detail}"


def _joined(texts: Sequence[str | float]) -> str:
    try:
        return "".join(texts)  # type: ignore[arg-type]
    except TypeError:
        return "".join(text for text in texts if isinstance(text, str))


Example = tuple[Written, int]


def _decimal_marks(times: Sequence[Written], ends: Sequence[Written], end: object) -> dict[Sheet, str]:
    """Any number in a file may show its mark. A file in doubt follows those that were saved in the same way."""
    columns: dict[Sheet, list[Written]] = {}
    commas = any("," in _joined(written.texts) for written in times)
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
    both = all(any(mark in _joined(written.texts) for written in columns) for mark in ".,")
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
        return max((np.nan_to_num(_read(written.texts, ",")[0]).max(initial=0) for written in some), default=0)

    if end is not None and not ends and not isinstance(end, float):
        return columns[0].sheet.separator == ";"
    return latest(columns) <= max(latest(ends), end if isinstance(end, float) else 0)
