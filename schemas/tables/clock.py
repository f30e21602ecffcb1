"""Putting all the times of an upload on one clock, or saying why they cannot be."""

import re
from collections.abc import Sequence

import numpy as np

from causaltime.model.arrays import Floats
from schemas.problems import invalid, shown
from schemas.tables.decimal_marks import decimal_marks
from schemas.tables.labels import MISSING
from schemas.tables.times import LOCAL, NUMBER, OF_DAY, ZONED, Written, read_time, read_times

_OTHER_DATE = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}(\s|T|$)|\d\d?[ -][A-Za-z]{3,9}[ -]\d|[A-Za-z]{3,9} \d\d?,? \d")
_NAMED_DATE = re.compile(r"(?<![a-z])(date|serial)", re.IGNORECASE)
_SERIALS, _SERIAL_OF_EPOCH, _DAY = (29_221, 62_093), 25_569, 86_400
"""A spreadsheet's count of days in 1980 and 2070, and in 1970; and the seconds in one."""
_UNIX = "a Unix time"
_ONE_CLOCK = ({NUMBER, _UNIX}, {ZONED, _UNIX}, {LOCAL}, {OF_DAY})
"""The forms of time that may be mixed."""
_UNIX_TIMES = (1e8, 1e10)


class Clock:
    """Reads all the times of an upload, so that they share a decimal mark and are all dates or none."""

    def __init__(
        self, decimal: str | None, times: Sequence[Written], ends: Sequence[Written], end: object, serials: str | None
    ) -> None:
        """`ends` are those of `times` that end a timeline, and `end` is the one for all, if there is one."""
        self.serials = serials
        self.examples: dict[str, str] = {}
        self.marks = {} if decimal else decimal_marks(times, ends, end)
        self.decimal = decimal or "."

    @property
    def dated(self) -> bool:
        return LOCAL in self.examples or ZONED in self.examples

    def read(self, written: Written, lengths: bool = False) -> Floats:
        """Seconds, for clock times and dates. `lengths` of time are never dates, even where the others are."""
        times, forms = read_times(written.texts, self.marks.get(written.sheet, self.decimal))
        if bad := np.flatnonzero(~np.isfinite(times)).tolist():
            raise written.sheet.faults((written.at[at], _complaint(written, at)) for at in bad)
        if forms.keys() == {NUMBER} and not lengths:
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
            elif form != NUMBER:
                raise written.fault(position, "which is a date and no length of time. Give seconds.")
        return times

    def given(self, field: str, time: str | float) -> float:
        """A time from the `table` part."""
        seconds, form = read_time(time, ".")
        if self.serials == "dates" and _SERIALS[0] < seconds < _SERIALS[1] and form == NUMBER:
            seconds, form = float(_from_serial(seconds)), LOCAL
        self._note(form, seconds, f"`table.{field}` is {shown(time)}")
        return seconds

    def _as_dates(self, written: Written, days: Floats) -> Floats:
        if (strays := (days < _SERIALS[0]) | (days > _SERIALS[1])).any():
            raise written.fault(int(strays.argmax()), "which is no date from 1980 to 2070, as `table.serials` says.")
        self._note(LOCAL, 0.0, f"{written.holds(0)} ({written.sheet.place(written.at[0])})")
        return _from_serial(days)

    def _note(self, form: str, time: float, example: str) -> None:
        if form == NUMBER and _UNIX_TIMES[0] < time < _UNIX_TIMES[1]:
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
