"""When two labels mean the same thing."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, TypeVar

import numpy as np

from causaltime.model.arrays import Ints

BLANK = frozenset({"", "na", "n/a", "nan", "<na>", "nat"})
"""In lower case: how programs write a cell into which nothing was put."""
MISSING = BLANK | {"none", "null", "undefined"}

_WHOLE = re.compile(r"(-?\d+)(?:[.,]00?)?")
_NUMBER = re.compile(r"[-+]?\d{1,15}([.,]\d*)?(e[-+]?\d+)?")
Value = TypeVar("Value", bound=Hashable)


def fold(text: str) -> str:
    """What is left of a label when letter case, spacing and the form of its characters are set aside."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def encodable(text: str) -> str:
    """JSON can escape half of a character, as when a browser cuts an emoji in two, and UTF-8 cannot hold it."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def whole(label: str) -> str | None:
    """`1` for `1` or `1.0`, which is how a data frame writes whole numbers in a column with a gap."""
    return match[1] if (match := _WHOLE.fullmatch(label)) else None


def meaning(label: str) -> str | float:
    """The folded label, or its value if it is a number."""
    label = fold(label)
    return float(label.replace(",", ".")) if _NUMBER.fullmatch(label) else label


def among(labels: Iterable[str], values: Iterable[str | float]) -> set[str]:
    """The labels that spell one of the values. Text keeps its digits, as `1.10` may be no `1.1`."""
    wanted = {whole(value) or fold(value) if isinstance(value, str) else value for value in values}
    return {label for label in labels if (whole(label) or fold(label)) in wanted or meaning(label) in wanted}


def coded(values: Sequence[Value]) -> tuple[list[Value], Ints]:
    """The distinct values in the order first met, and for each value its place among them."""
    places: dict[Value, int] = defaultdict(count().__next__)
    codes = np.fromiter(map(places.__getitem__, values), np.int64, len(values))
    return list(places), codes


class Spellings:
    """Looks a label up as it is written, or else in any spelling if only one key fits."""

    def __init__(self, meanings: Mapping[str, Any]) -> None:
        self.meanings = meanings
        self.alike: dict[str | float, list[str]] = {}
        for key in meanings:
            self.alike.setdefault(meaning(key), []).append(key)

    def get(self, label: str) -> Any:
        keys = [label] if label in self.meanings else self.alike.get(meaning(label), [])
        return self.meanings[keys[0]] if len(keys) == 1 else None
