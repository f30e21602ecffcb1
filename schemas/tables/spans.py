"""When each timeline began and ended. Neither is inferred, unless `table` asks for its first or last time."""

from collections.abc import Iterator, Sequence
from itertools import islice

from schemas import limits
from schemas.problems import invalid, shown
from schemas.tables.clock import Clock
from schemas.tables.doubts import SUMMARY, summary_fault
from schemas.tables.episode import Episode
from schemas.tables.episodes import Rows, disagrees
from schemas.tables.layout import FIRST, LAST, Layout
from schemas.tables.times import Written

BOUNDS = ("start", "end")
_ADVICE = {
    "start": "Give `table.start` (--start): a column, one time for all, or its first time, `$first` (--start first).",
    "end": "Give `table.end` (--end): a column, one time for all, or its last time, `$last` (--end last).",
}


def add_bounds(rows: Rows, bound: str, written: Written, clock: Clock) -> None:
    for row, time in zip(written.at, clock.read(written).tolist(), strict=True):
        if (earlier := rows.episode(row).bounds.setdefault(bound, time)) != time:
            raise rows.sheet.fault(row, disagrees(written.column, time, earlier))


def settle_spans(episodes: Sequence[Episode], layout: Layout, clock: Clock) -> None:
    for bound in BOUNDS:
        if (given := getattr(layout, bound)) in (FIRST, LAST):
            for episode in episodes:
                if times := episode.extremes():
                    episode.bounds[bound] = min(times) if given == FIRST else max(times)
        elif given is not None and not layout.bound_column(bound):
            time = clock.given(bound, given)
            for episode in episodes:
                episode.bounds[bound] = time
    needed = BOUNDS if clock.dated or layout.start is not None else ("end",)
    if faults := list(islice(_faults(episodes, needed), limits.ERRORS)):
        raise invalid((faults[0][0].sheet.part,), [f"{each.sheet.place(each.row)}: {text}" for each, text in faults])
    if clock.dated:
        for episode in episodes:
            episode.count_from_start()


def _faults(episodes: Sequence[Episode], needed: Sequence[str]) -> Iterator[tuple[Episode, str]]:
    for episode in episodes:
        if episode.log is None and SUMMARY.fullmatch(episode.name):
            yield episode, summary_fault(episode.name)
            continue
        for bound in needed:
            if bound in episode.bounds:
                continue
            lack = f"{shown(episode.name)} has no `{bound}`, and that is never inferred."
            if any(bound in other.bounds for other in episodes):
                yield episode, f"{lack} Fill it in. If this is no trial, or was cut off, leave it out."
            else:
                yield episode, f"{lack} {_ADVICE[bound]}"
                return
