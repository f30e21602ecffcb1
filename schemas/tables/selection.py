"""Which rows of a table are read."""

from collections.abc import Collection, Sequence

from schemas.problems import invalid, listing, shown
from schemas.tables.doubts import Key, check_summaries, settle_unfinished
from schemas.tables.labels import BLANK, among, fold
from schemas.tables.layout import Layout
from schemas.tables.sheet import FILE, Sheet


def key_columns(layout: Layout, part: str) -> list[str]:
    """A list of timelines names each one's file in a column of its own."""
    return ["file" if column == FILE and part == "timelines" else column for column in layout.timeline]


def keys_of(sheet: Sheet, layout: Layout) -> list[Key]:
    return list(zip(*map(sheet.labels, key_columns(layout, sheet.part)), strict=True))


def folded(key: Key) -> Key:
    return tuple(map(fold, key))


def apply_where(sheets: Sequence[Sheet], layout: Layout) -> None:
    """A filter that leaves nothing is a slip, and with a list of timelines would read as nothing having happened."""
    for column, values in layout.where.items():
        seen: dict[str, None] = {}
        for sheet in sheets:
            if sheet.has(column):
                cells = sheet.column(column)
                seen |= (distinct := dict.fromkeys(cells))
                sheet.keep(list(map(among(distinct, values).__contains__, cells)), f"by `where` on {shown(column)}")
        if seen and not any(sheet.rows for sheet in sheets):
            raise invalid(
                ("table", "where", column),
                f"This leaves no rows in `{sheets[0].part}`: {shown(column)} holds {listing(seen)} there, and never "
                f"{' or '.join(map(shown, values[:16]))}.",
            )


def check_where_spares(logs: Sequence[Sheet], layout: Layout, roster: Sheet, listed: Collection[Key]) -> None:
    """A filter on what describes whole timelines, such as a session, would empty those that the list still has."""
    of_rows = {fold(name or "") for name in (layout.node, layout.kind)}
    for column, values in layout.where.items():
        if roster.has(column) or fold(column) in of_rows:
            continue
        pairs = {pair for sheet in logs for pair in zip(keys_of(sheet, layout), sheet.column(column), strict=True)}
        passing = among({cell for _, cell in pairs}, values)
        kept, lost = ({key for key, cell in pairs if (cell in passing) == passes} for passes in (True, False))
        if kept and kept.isdisjoint(lost) and (emptied := [key for key in listed if key in lost]):
            raise invalid(
                ("table", "where", column),
                f"This leaves out every row of {listing(['/'.join(key) for key in emptied], 4)}, which would be scored "
                f"as if nothing had happened. Add {shown(column)} to {roster.name}, to say which timelines to keep.",
            )


def select_trials(sheet: Sheet, layout: Layout, left_out: Collection[Key]) -> None:
    """Leave out the rows that belong to no timeline, or to one of these."""
    if left_out:
        sheet.keep([key not in left_out for key in keys_of(sheet, layout)], "of a timeline that `where` leaves out")
    if layout.series:
        # PsychoPy writes rows for instruction screens, in which the trial's columns are blank.
        lists = zip(*(sheet.column(series.column) for series in layout.series), strict=True)
        trials = [
            BLANK.isdisjoint(map(str.lower, key)) or not BLANK.issuperset(map(str.lower, cells))
            for key, cells in zip(keys_of(sheet, layout), lists, strict=True)
        ]
        sheet.keep(trials, "with no trial and no times")
    check_summaries(sheet, layout)
    if layout.series:
        settle_unfinished(sheet, layout, keys_of(sheet, layout))
