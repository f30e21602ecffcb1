"""Times as they are written: numbers with either decimal mark, hh:mm:ss, and ISO 8601 dates."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np
from marshmallow import ValidationError

from causaltime.model.arrays import Floats
from schemas.problems import shown
from schemas.tables.sheet import Sheet

GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '\u2019\u00a0\u202f]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '\u2019\u00a0\u202f]\d{3})+(,\d*)?"),
}
"""By decimal mark: a number with its thousands set apart."""
_CLOCK = re.compile(r"(-)?(?:(\d{1,9}) days?,? )?(?:(\d{1,9}):(?=[0-5]?\d:))?(\d{1,9}):([0-5]\d)([.,]\d+)?")
_DATE = re.compile(r"\d{4}([-/]\d\d[-/]|\d{4}T)")
_EPOCH = datetime(1970, 1, 1)
_DURATION = re.compile(r"P(?=.*\d)(?:(\d+)D)?T?(?:(\d+)H)?(?:(?<=[TH])(\d+)M)?(?:(\d+(?:\.\d+)?)S)?")
_TIME_OF_DAY = re.compile(r"T?(\d\d:\d\d:[\d.,]+(Z|[-+][\d:]+))")
_TWELVE_HOUR = re.compile(r"(?<![\d:])(0?[1-9]|1[0-2]):(\d\d)(:\d\d(?:[.,]\d+)?)?\s*([ap])\.?m\b\.?", re.IGNORECASE)
NUMBER, OF_DAY = "no date", "a time of day with a UTC offset"
LOCAL, ZONED = "a date with no UTC offset", "a date with a UTC offset"
"""The forms of time, as a message names them."""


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


def is_time(text: str) -> bool:
    """Whether this is a clock time or a date, and so no column's name."""
    return (":" in text or "-" in text[1:]) and math.isfinite(read_time(text, ".")[0])


def read_times(texts: Sequence[str | float], mark: str) -> tuple[Floats, dict[str, int]]:
    """The times, with NaN for what is none; and the position of the first of each form."""
    whole = joined(texts)
    # Python would take 2_5 for 25.
    if "_" not in whole and (mark == "." or "." not in whole):
        with suppress(ValueError, OverflowError):
            plain = texts if mark == "." else (text.replace(",", ".") if type(text) is str else text for text in texts)
            return np.fromiter(map(float, plain), np.float64, len(texts)), {NUMBER: 0} if texts else {}
    forms: dict[str, int] = {}
    times = []
    for position, text in enumerate(texts):
        time, form = read_time(text, mark)
        times.append(time)
        if form not in forms:
            forms[form] = position
    return np.array(times), forms


def read_time(text: str | float, mark: str) -> tuple[float, str]:
    try:
        if type(text) is not str:
            return float(text), NUMBER
        if "m" in text or "M" in text:
            text = _TWELVE_HOUR.sub(_on_24_hours, text)
        if _DATE.match(text):
            moment = _date(text)
            return (moment.timestamp(), ZONED) if moment.tzinfo else ((moment - _EPOCH).total_seconds(), LOCAL)
        if text.startswith("P") and (length := _DURATION.fullmatch(text)):
            parts = zip((86400, 3600, 60, 1), length.groups("0"), strict=True)
            return sum(unit * float(count) for unit, count in parts), NUMBER
        if ":" in text and (of_day := _TIME_OF_DAY.fullmatch(text)):
            return _date(f"1970-01-01T{of_day[1]}").timestamp(), OF_DAY
        return (_clock_time(text) if ":" in text else _number(text, mark)), NUMBER
    except (ValueError, OverflowError):
        return math.nan, NUMBER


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


def joined(texts: Sequence[str | float]) -> str:
    try:
        return "".join(texts)  # type: ignore[arg-type]
    except TypeError:
        return "".join(text for text in texts if isinstance(text, str))
