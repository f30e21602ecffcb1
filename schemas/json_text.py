"""What to say of text that is not JSON."""

import re
from json import JSONDecodeError

_SLIPS = {
    r"[-+]?(NaN|nan|NA|Infinity|Inf|inf)\b": "JSON has no such number. Leave the value out, or give a finite one.",
    r"(None|True|False|NULL|TRUE|FALSE|undefined)\b": "JSON spells these null, true and false.",
    r"['\u2018\u2019\u201c\u201d]": 'JSON takes only straight double quotes (").',
    r"//|/\*|#|```": "JSON has no comments. Remove it.",
}


def json_fault(error: JSONDecodeError) -> str:
    """A sentence or two that name the place, and the cause where a parser's own words do not."""
    place = f"line {error.lineno}, column {error.colno}"
    for slip, advice in _SLIPS.items():
        if found := re.compile(slip).match(error.doc, error.pos):
            return f"it has {found[0]} at {place}. {advice}"
    if not error.doc.strip():
        return "it is empty."
    if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
        return f"it stops before it is complete, at {place}. It may have been cut off."
    if error.doc[error.pos] in "]}" and error.doc[: error.pos].rstrip().endswith(","):
        return f"it has a comma before the {error.doc[error.pos]} at {place}. Remove the comma."
    return f"{error.msg} at {place}."
