"""What was read and what was left out, so that a wrong filter, mapping or unit is seen at once."""

from collections import Counter
from typing import Any

from schemas import limits
from schemas.tables.episode import Episode
from schemas.tables.sheet import Sheet

_COUNTED = ("events", "interventions", "blocks")


def reading(sheets: list[Sheet], episodes: list[Episode], items: int) -> dict[str, Any]:
    counts: dict[str, Counter[str]] = {kind: Counter() for kind in _COUNTED}
    for episode in episodes:
        for kind, by_node in episode.times.items():
            for node, times in by_node.items():
                counts[kind][node] += len(times)
        for node, switches in episode.switches.items():
            counts["blocks"][node] += sum(switch.blocks for switch in switches)
    lengths = [episode.bounds["end"] - episode.bounds.get("start", 0.0) for episode in episodes]
    empty = sum(not (episode.times or episode.switches) for episode in episodes)
    return {
        "summary": _summary(sheets, len(episodes), empty, counts),
        "tables": list(map(_note, sheets)),
        "items": items,
        "timelines": len(episodes),
        "timelines_with_nothing": empty,
        "shortest": min(lengths),
        "longest": max(lengths),
        "nodes": [
            {"node": node, **{kind: counts[kind][node] for kind in _COUNTED}}
            for node in sorted(set().union(*counts.values()))[: 4 * limits.NODES]
        ],
    }


def _left_out(sheet: Sheet) -> Counter[str]:
    return sheet.left_out + Counter({"of a kind to ignore": sheet.ignored})


def _note(sheet: Sheet) -> dict[str, Any]:
    return {
        "table": sheet.part,
        "file": sheet.file,
        "format": sheet.format,
        "sheet": sheet.worksheet or None,
        "encoding": sheet.encoding,
        "separator": sheet.separator,
        "header_row": sheet.header_row or None,
        "rows": len(sheet.rows) - sheet.ignored,
        "rows_left_out": _left_out(sheet).total(),
        "reasons": dict(_left_out(sheet)),
        "times_left_out": dict(+sheet.times_left_out),
        "columns_read": [name for place, name in enumerate(sheet.header) if place in sheet.used],
        "columns_unused": [name for place, name in enumerate(sheet.header) if name and place not in sheet.used],
    }


def _summary(sheets: list[Sheet], timelines: int, empty: int, counts: dict[str, Counter[str]]) -> str:
    files = len({(sheet.part, sheet.file) for sheet in sheets})
    found = [_counted(timelines, "timelines") + (f" ({empty:,} with nothing)" if empty else "")]
    found += [_counted(by_node.total(), kind) for kind, by_node in counts.items() if by_node or kind != "blocks"]
    used = _counted(sum(len(sheet.rows) - sheet.ignored for sheet in sheets), "rows")
    rows: Counter[str] = sum(map(_left_out, sheets), Counter())
    times: Counter[str] = sum((sheet.times_left_out for sheet in sheets), Counter())
    dropped = [
        f"{_counted(reasons.total(), unit)} ({', '.join(f'{count:,} {why}' for why, count in reasons.items())})"
        for reasons, unit in ((rows, "rows"), (times, "times"))
        if reasons
    ]
    return (
        f"Read {_counted(files, 'files')}: {', '.join(found)}. Used {used}; left out {' and '.join(dropped) or 'none'}."
    )


def _counted(count: int, plural: str) -> str:
    return f"{count:,} {plural[:-1] if count == 1 else plural}"
