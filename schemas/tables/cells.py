"""Numbers and lists as they are written in cells."""

import math
import re
from collections.abc import Sequence

from schemas.problems import shown
from schemas.tables.sheet import Sheet

MISSING = frozenset({"", "na", "n/a", "nan", "none", "null", "undefined"})
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([, '\u2019\u00a0\u202f]\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([. '\u2019\u00a0\u202f]\d{3})+(,\d*)?"),
}
"""By decimal mark: a number with its thousands set apart."""
_BRACKETED = re.compile(r"\[(.*)\]|(?:c|array)?\(\[?(.*?)\]?\)", re.DOTALL)
_DRESSING = re.compile(r"np\.\w+\(|[)'\"]")
_ONE_COMMA = re.compile(r"[-+]?\d+,\d+")


def numbers(sheet: Sheet, column: str, texts: Sequence[str], at: Sequence[int], decimal: str | None) -> list[float]:
    """Read the numbers of one column. `at` gives the index of each one's row."""
    joined = "".join(texts)
    if decimal != "," and "_" not in joined:
        try:
            values = list(map(float, texts))
            if math.isfinite(sum(values)):
                return values
        except ValueError:
            pass
    mark = decimal or (_decimal_mark(sheet, column, texts, at) if "," in joined else ".")
    values = [_number(text, mark) for text in texts]
    for text, index, value in zip(texts, at, values, strict=True):
        if not math.isfinite(value):
            found = f"holds {shown(text)}, which is not a number" if text else "is blank"
            raise sheet.fault(index, f"{shown(column)} {found}. Correct it, or leave the row out.")
    return values


def listed_numbers(sheet: Sheet, column: str, index: int, cell: str, decimal: str | None) -> list[str]:
    """Split a cell such as `[1.5, 2]`, `c(1.5, 2)`, `1.5 2` or `1,5; 2` into the text of its numbers."""
    inside = _inside(cell)
    words = _DRESSING.sub("", inside).replace(", ", " ").replace(";", " ").split()
    if len(words) == 1 and inside != cell:
        return words[0].split(",")
    if len(words) == 1 and _ONE_COMMA.fullmatch(words[0]) and decimal is None and sheet.separator != ";":
        raise sheet.fault(
            index, f'{shown(column)} holds {shown(cell)}: one time, or two? Set `table.decimal` to "," or ".".'
        )
    return [
        number
        for word in words
        for number in ([word] if decimal != "." and _ONE_COMMA.fullmatch(word) else word.rstrip(",").split(","))
    ]


def listed_names(cell: str) -> list[str]:
    """Split a cell such as `['left', 'right']`."""
    inside = _inside(cell)
    return [name.strip().strip("'\"") for name in re.split("[,;]", inside)] if inside.strip() else []


def _inside(cell: str) -> str:
    if cell.lower() in MISSING:
        return ""
    bracketed = _BRACKETED.fullmatch(cell)
    return (bracketed[1] or bracketed[2] or "") if bracketed else cell


def _decimal_mark(sheet: Sheet, column: str, texts: Sequence[str], at: Sequence[int]) -> str:
    """A number with both marks settles it. Else a comma is decimal if there are no points and it is not thousands."""
    commas = [position for position, text in enumerate(texts) if "," in text]
    unclear = [position for position in commas if _GROUPED["."].fullmatch(texts[position])]
    if any("." in text for text in texts):
        if both := next((texts[position] for position in commas if "." in texts[position]), None):
            return max(".,", key=both.rindex)
        first, doubt = commas[0], "while other numbers there have a point. Write them all one way, or set"
    elif len(unclear) < len(commas) or sheet.separator == ";":
        return ","
    else:
        first, doubt = unclear[0], "where the comma may mark decimals or thousands. Set"
    raise sheet.fault(at[first], f'{shown(column)} holds {shown(texts[first])}, {doubt} `table.decimal` to "," or ".".')


def _number(text: str, mark: str) -> float:
    text = text.replace("\u2212", "-")
    if grouped := _GROUPED[mark].fullmatch(text):
        text = text.replace(grouped[1][0], "")
    if "_" in text or ("." if mark == "," else ",") in text:
        return math.nan
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return math.nan
