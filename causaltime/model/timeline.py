"""What was seen in one episode."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from causaltime.model.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Timeline:
    """An episode watched over (start, end], on the caller's clock.

    Times are sorted and lie in [start, end]. Blocks are [k, 2] arrays of sorted, disjoint open intervals with no
    event inside. A node with nothing to show is absent from the mapping.
    """

    end: float
    start: float = 0.0
    events: Mapping[str, Floats] = field(default_factory=dict)
    interventions: Mapping[str, Floats] = field(default_factory=dict)
    blocks: Mapping[str, Floats] = field(default_factory=dict)
    counts: Mapping[str, Ints] = field(default_factory=dict)
    at_risk: int | None = None

    @property
    def length(self) -> float:
        return self.end - self.start

    def until(self, time: float) -> "Timeline":
        """The events, interventions and blocks as they had been seen by `time`, inclusive."""
        if time >= self.end:
            return self

        def seen(series: Mapping[str, Floats]) -> dict[str, Floats]:
            return {node: times[times <= time] for node, times in series.items() if times[0] <= time}

        blocks = {node: np.minimum(spans[spans[:, 0] < time], time) for node, spans in self.blocks.items()}
        begun = {node: spans for node, spans in blocks.items() if len(spans)}
        return Timeline(max(time, self.start), self.start, seen(self.events), seen(self.interventions), begun)
