"""What was seen in one episode."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from induction.arrays import Floats, Ints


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
