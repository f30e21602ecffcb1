"""Putting a caller's own values into a message."""

import difflib
import reprlib
from collections.abc import Collection
from itertools import islice

_BRIEF = reprlib.Repr()
_BRIEF.maxstring, _BRIEF.maxlevel = 60, 2


def shown(value: object) -> str:
    """A caller's value, cut short enough to quote in a message."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, int | float):
        return f"{value:.15g}" if not abs(value) > 1e308 else "a number that large"
    return _BRIEF.repr(value)


def listing(names: Collection[str], most: int = 16) -> str:
    return ", ".join(map(shown, islice(names, most))) + (", ..." if len(names) > most else "")


def suggestion(name: object, known: Collection[str]) -> str:
    """A question to append to a message if `name` looks like a slip for a known one."""
    folded = {other.casefold(): other for other in known}
    close = difflib.get_close_matches(str(name)[:100].strip().casefold(), folded, n=1, cutoff=0.7)
    return f" Did you mean {shown(folded[close[0]])}?" if close else ""
