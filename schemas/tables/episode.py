"""What the tables say about one timeline."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from marshmallow import ValidationError

from schemas.problems import shown
from schemas.tables.sheet import Sheet, fold

Key = tuple[str, ...]
_SUMMARIES = ("total", "totals", "grand total", "sum", "mean", "average")


class Switch(NamedTuple):
    """A block or an unblock."""

    time: float
    blocks: bool
    row: int


@dataclass(eq=False, slots=True)
class Episode:
    key: Key
    sheet: Sheet
    row: int
    """With `sheet`, where it was first met."""
    log: Sheet | None = None
    cells: dict[str, str] = field(default_factory=dict)
    bounds: dict[str, float] = field(default_factory=dict)
    times: dict[tuple[str, str], list[float]] = field(default_factory=dict)
    """By kind and node."""
    switches: dict[str, list[Switch]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return "/".join(self.key)

    def fault(self, detail: str) -> ValidationError:
        return self.sheet.fault(self.row, detail)

    def timeline(self) -> dict[str, Any]:
        """The timeline as a request would give it."""
        if "end" not in self.bounds:
            raise self.fault(
                f"{shown(self.name)} has no `end`, and that is never inferred. Give it in a column, or one for all "
                "in `table.end`. If the row is not a trial, leave it out with `table.where`."
            )
        if self.log is None and fold(self.name) in _SUMMARIES:
            raise self.fault(f"{shown(self.name)} looks like a summary of the other rows. Remove it, or rename it.")
        fields: dict[str, Any] = dict(self.bounds)
        for (kind, node), times in self.times.items():
            fields.setdefault(f"{kind}s", {})[node] = times
        if self.switches:
            fields["blocks"] = {node: self._blocks(node) for node in self.switches}
        return fields

    def _blocks(self, node: str) -> list[list[float]]:
        spans: list[list[float]] = []
        blocked, unmatched = False, 0
        by_time = defaultdict(list)
        for switch in self.switches[node]:
            by_time[switch.time].append(switch)
        for time in sorted(by_time):
            # Rows may come in any order, so of those at one time, the one that changes the state goes first.
            for switch in sorted(by_time[time], key=lambda each: each.blocks == blocked):
                unmatched += 1 if switch.blocks else -1
                if unmatched < 0:
                    raise (self.log or self.sheet).fault(
                        switch.row, f"{shown(node)} is unblocked at {shown(time)}, but was not blocked. Add the block."
                    )
                if not switch.blocks:
                    spans[-1][1] = time
                elif not blocked:
                    spans.append([time, max(time, self.bounds["end"])])
                blocked = switch.blocks
        return spans
