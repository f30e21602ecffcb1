"""Signs that a table does not hold what was observed. Each refuses it, unless `table` says what to do."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from causaltime.model.arrays import Floats, Ints
from schemas.problems import listing, shown
from schemas.tables.labels import BLANK, fold
from schemas.tables.layout import Layout
from schemas.tables.log import needed_columns
from schemas.tables.sheet import FILE, Sheet
from schemas.tables.times import Written

Key = tuple[str, ...]
Mask = NDArray[np.bool_]
SUMMARY = re.compile(r"((.* |sub)?(?P<total>totals?)|sum|mean|average|median):?", re.IGNORECASE)
_ENDING = re.compile(r"(?<![a-z])(stop(ped)?|end(ed)?|finished|completed|elapsed)(?![a-z])")
_LIKE_TIMELINE = re.compile(
    r"(time ?lines?|trials?|episode|session|run|block|case|recording|subj(ect)?|participant|user|patient|animal|file)"
    r"([\W_]*(id|n|no|nr|num|number|index|name|thisn|concept:name))?"
)
_LIKE_KIND = re.compile(r"(event[\W_]*)?(kinds?|type)|action")
_LIKE_COUNT = re.compile(
    r"((event|spike|response)[\W_]*)?counts?|(n|num|number([\W_]*of)?)[\W_]*(events|spikes|responses)"
)
_NEARLY_ALL = 0.9
_FEWEST_IN_FILE, _FEWEST_IN_TIMELINE = 2, 8
"""Distinct activations. Among thousands of timelines, a short one may be all ties by chance."""
_DAY = 86_400
_FOOT = 5
"""Rows at the end of a table in which a summary may stand, even with no cell blank."""


def check_summaries(sheet: Sheet, layout: Layout) -> None:
    """A row whose first cell says Total, or says Mean below numbers or beside blanks."""
    first = sheet.cells[0]
    counts = Counter(first)
    words = {label: word for label in counts if not label[-1:].isdigit() and (word := SUMMARY.fullmatch(label))}
    if not words:
        return
    numbered = len(words) < len(counts) and all(label in words or label[:1].isdigit() for label in counts)
    long = sheet.part == "events" and not layout.series
    needed = [sheet.column(name) for name in needed_columns(layout) if long and name != layout.duration]
    for row, label in enumerate(first):
        if label not in words:
            continue
        at_foot = row >= len(first) - _FOOT and counts[label] == 1 and (words[label]["total"] or numbered)
        if at_foot or not all(column[row] for column in needed):
            raise sheet.fault(row, summary_fault(label))


def summary_fault(label: str) -> str:
    return f"{shown(label)} looks like a summary of the other rows. Remove it, or rename it."


def check_unnamed(sheet: Sheet, layout: Layout, lacking: Sequence[str]) -> None:
    """A file may do without `timeline` and `kind`, unless it seems to have them under other names."""
    read = set(map(fold, [*needed_columns(layout), *layout.where]))
    for position, cells in sheet.cells.items():
        if (title := fold(sheet.header[position])) in read:
            continue
        values = set(cells) - {""}
        if "timeline" in lacking and len(values) > 1 and _LIKE_TIMELINE.fullmatch(title):
            field, instead = "timeline", f'"{FILE}" (--timeline none) if the file is one recording'
        elif "kind" in lacking and (
            (len(values) > 1 and _LIKE_KIND.fullmatch(title)) or "intervention" in map(str.lower, values)
        ):
            field, instead = "kind", "null (--kind none) if every row is an event"
        else:
            continue
        raise sheet.fault(
            None,
            f"there is no column {field!r}, but {shown(sheet.header[position])} may be it. Name the column in "
            f"`table.{field}` (--{field}), or give {instead}.",
        )


def check_tallies(sheet: Sheet, layout: Layout) -> None:
    """A column of counts by bin, unless it only numbers the rows."""
    if layout.tallies or layout.series:
        return
    read = set(map(fold, [*needed_columns(layout), *layout.where, *layout.vary, *layout.pool_by, *(layout.keep or ())]))
    for position, cells in sheet.cells.items():
        if (title := fold(sheet.header[position])) in read or not _LIKE_COUNT.fullmatch(title):
            continue
        counts = np.array([float(cell) for cell in cells if cell.replace(".", "", 1).isdecimal()])
        if len(set(counts)) < 2 or (np.diff(counts) == 1).all():
            continue
        raise sheet.fault(
            None,
            f"{shown(sheet.header[position])} seems to count the events in a bin, but each row is read as one event. "
            "Give a row for each event, or send the bins as `counts` in JSON. If each row is one event, set "
            '`table.tallies` to "keep".',
        )


def settle_unfinished(sheet: Sheet, layout: Layout, keys: Sequence[Key]) -> None:
    """A trial that was abandoned is the last of its file or its participant, and lacks what the others all have."""
    if layout.unfinished == "keep" or not keys:
        return
    parts = np.searchsorted(sheet.joins, sheet.rows, "right").tolist()
    groups = [(part, key[:-1]) for part, key in zip(parts, keys, strict=True)]
    final = [row + 1 == len(keys) or groups[row + 1] != group for row, group in enumerate(groups)]
    lists = [[cell.lower() in BLANK for cell in sheet.column(series.column)] for series in layout.series]
    blanks = list(zip(*lists, strict=True))
    others = [row for row, last in enumerate(final) if not last] or [
        row for row, at in enumerate(blanks) if not any(at)
    ]
    usual = _always_filled(sheet, layout, others)
    endings = [name for name in usual if name == layout.end or _ENDING.search(fold(name))]
    unfinished = {}
    for row, blank in enumerate(blanks):
        if not final[row] or (row and keys[row] == keys[row - 1]):
            continue
        lost = [name for name in endings or (usual if others else ()) if usual[name][row].lower() in BLANK]
        # Blank lists alone may be a trial in which nothing happened. A column for when it stopped settles the matter.
        if lost and (all(blank) or (endings and others and (any(blank) or lost == endings))):
            unfinished[row] = lost
    if unfinished and not layout.unfinished:
        advice = 'Set `table.unfinished` to "drop" to leave such trials out, or to "keep" if they ran to the end.'
        raise sheet.faults(
            (row, f"this trial seems abandoned or cut off: it comes last, and has no {listing(lost)}. {advice}")
            for row, lost in unfinished.items()
        )
    sheet.keep([row not in unfinished for row in range(len(keys))], "with an unfinished trial")


def _always_filled(sheet: Sheet, layout: Layout, rows: list[int]) -> dict[str, list[str]]:
    """The columns that these rows all fill, less those that go with a series, as key.duration does with key.rt."""
    names = [fold(name) for series in layout.series for name in (series.column, series.node_column) if name]
    components = {name.partition(".")[0] for name in names} - {"trial"}
    return {
        title: cells
        for position, cells in sheet.cells.items()
        if ((title := sheet.header[position]) == layout.end or fold(title).partition(".")[0] not in components)
        and not any(cells[row].lower() in BLANK for row in rows)
    }


def unpadded(sheet: Sheet, layout: Layout, at: Ints, series: Ints, times: Floats) -> Mask:
    """Which times are not zeros that pad a list. They are sorted by series, then as they were written."""
    kept = np.ones(len(times), bool)
    if layout.zeros == "keep" or times.all():
        return kept
    edges = np.flatnonzero(np.diff(series, prepend=-1, append=-1))
    for run in np.unique(np.searchsorted(edges, np.flatnonzero(times == 0), "right")):
        first, stop = edges[run - 1], edges[run]
        own = times[first:stop]
        zero = own == 0
        trails = zero[-1] and len(own) > 1 and own[-2] > 0 and (np.diff(own[:-1]) >= 0).all()
        if trails or zero.sum() > 1:
            if not layout.zeros:
                raise sheet.fault(
                    int(at[first:stop][zero][-1]),
                    'these times seem to be padded with zeros. Pad them with NaN, or set `table.zeros` to "drop", or '
                    'to "keep" if these things happened at time 0.',
                )
            kept[first:stop] = ~zero
            kept[first] |= bool(zero[-1] and not zero.all())  # Padded at its end, so a first zero is a time.
    return kept


def unrepeated(sheet: Sheet, layout: Layout, at: Ints, owners: Ints, series: Ints, times: Floats) -> Mask:
    """Which activations are not copies. They are sorted by series, then by time.

    Ties happen, and counts by the day are nearly all ties. The sign of copying is that nearly every activation of a
    file, or of one timeline, is there the same number of times or a multiple of it.
    """
    fresh = np.ones(len(times), bool)
    fresh[1:] = (series[1:] != series[:-1]) | (times[1:] != times[:-1])
    if layout.repeats == "keep" or fresh.all():
        return np.ones(len(times), bool)
    firsts = np.flatnonzero(fresh)
    counts = np.diff(firsts, append=len(times))
    copies = int(np.bincount(counts[counts > 1]).argmax())
    copied = counts % copies == 0
    distinct, repeated = np.bincount(owners[firsts]), np.bincount(owners[firsts], copied)
    suspect = (distinct >= _FEWEST_IN_TIMELINE) & (repeated >= _NEARLY_ALL * distinct)
    if len(firsts) >= _FEWEST_IN_FILE and copied.mean() >= _NEARLY_ALL:
        suspect[:] = True
    copied &= suspect[owners[firsts]]
    if copied.any() and not layout.repeats:
        raise sheet.fault(
            int(at[(firsts + counts // copies)[copied]].min()),
            f"this repeats an earlier entry, and nearly all of {'the file' if suspect.all() else 'its timeline'} is "
            f'written {"twice" if copies == 2 else f"{copies} times"}. Set `table.repeats` to "drop" to leave the '
            'duplicates out, or to "keep" if each really happened.',
        )
    return np.arange(len(times)) < np.repeat(firsts + np.where(copied, counts // copies, counts), counts)


def check_restarts(sheet: Sheet, at: Ints, series: Ints, times: Floats) -> None:
    """Joined files that use one name for two timelines. These are sorted by series, then by row."""
    parts = np.searchsorted(sheet.joins, np.array(sheet.rows)[at], "right")
    same, joined, back = np.diff(series) == 0, np.diff(parts) != 0, np.diff(times) < 0
    if (restarts := same & joined & back).any() and not (same & ~joined & back).any():
        raise sheet.fault(
            int(at[1:][restarts].min()),
            "the clock of this timeline starts again in a file that was joined on. Send the files apart, or add to "
            "`table.timeline` a column that tells them apart. If it is one timeline, remove the repeated header.",
        )


def check_midnight(written: Written, owners: Ints, times: Floats) -> None:
    """Times of day that begin late and finish early, with over half a day of silence between the two."""
    if not len(times) or ":" not in str(written.texts[0]) or times.max() >= _DAY or np.ptp(times) <= _DAY / 2:
        return
    order = np.argsort(owners, kind="stable")
    for own in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
        if times[own[0]] - times[own[-1]] > _DAY / 2 and np.diff(np.sort(times[own])).max() > _DAY / 2:
            raise written.fault(
                int(own[np.diff(times[own]).argmin() + 1]),
                "so the recording seems to pass midnight. Give dates, or go on counting the hours, as in 24:00:05. "
                "If it is all one day, put the rows in order of time.",
            )
