"""What the tables say about one timeline."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from marshmallow import ValidationError

from schemas.problems import shown
from schemas.tables.doubts import Key
from schemas.tables.sheet import Sheet


class Switch(NamedTuple):
    """A block or an unblock."""

    time: float
    blocks: bool
    row: int
    length: float | None = None


@dataclass(eq=False, slots=True)
class Episode:
    key: Key
    sheet: Sheet
    row: int
    """With `sheet`, where it was first met."""
    log: Sheet | None = None
    cells: dict[str, str] = field(default_factory=dict)
    bounds: dict[str, float] = field(default_factory=dict)
    times: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    """`events` and `interventions`, by node, in order."""
    switches: dict[str, list[Switch]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return "/".join(self.key)

    def fault(self, detail: str) -> ValidationError:
        return self.sheet.fault(self.row, detail)

    def extremes(self) -> list[float]:
        """Times among which are its first and its last."""
        times = [times[end] for by_node in self.times.values() for times in by_node.values() for end in (0, -1)]
        switches = [switch for switches in self.switches.values() for switch in switches]
        return times + [each.time + length for each in switches for length in (0, each.length or 0)]

    def count_from_start(self) -> None:
        """Dates become seconds since the timeline began. They are exact to the microsecond, and floats of them less."""
        start = self.bounds["start"]
        self.bounds = {bound: round(time - start, 6) for bound, time in self.bounds.items()}
        for by_node in self.times.values():
            for times in by_node.values():
                times[:] = [round((time - start) * 1e6) / 1e6 for time in times]
        for switches in self.switches.values():
            switches[:] = [switch._replace(time=round(switch.time - start, 6)) for switch in switches]

    def timeline(self, duration: str | None) -> dict[str, Any]:
        """The timeline as a request would give it. `duration` is the column for the lengths of blocks."""
        fields: dict[str, Any] = {**self.bounds, **self.times}
        if self.switches:
            fields["blocks"] = {node: self._blocks(node, duration) for node in self.switches}
        return fields

    def _blocks(self, node: str, duration: str | None) -> list[list[float]]:
        """A span for each block. They may overlap, and the node is blocked while any of them lasts."""
        sheet, switches = self.log or self.sheet, self.switches[node]
        # Rounded, so that a block of 0.2 from 0.1 does not hold an event at 0.3.
        spans = [[time, round(time + length, 9)] for time, _, _, length in switches if length is not None]
        # Each unblock lifts the earliest block that is open, so two that only touch stay apart.
        opened = sorted(switch for switch in switches if switch.blocks and switch.length is None)
        lifts = sorted(switch for switch in switches if not switch.blocks)
        for place, lift in enumerate(lifts):
            if place == len(opened) or lift.time < opened[place].time:
                detail = f"{shown(node)} is unblocked at {shown(lift.time)}, but was not blocked. Add the block."
                raise sheet.fault(lift.row, detail)
            spans.append([opened[place].time, lift.time])
        for block in opened[len(lifts) :]:
            if duration:
                detail = f"this block has no duration in {shown(duration)}. Give one, even if it lasts to the end."
                raise sheet.fault(block.row, detail)
            spans.append([block.time, max(block.time, self.bounds["end"])])
        return sorted(spans)
