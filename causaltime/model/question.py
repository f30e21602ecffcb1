"""A request for a posterior, checked and with every default resolved."""

from dataclasses import dataclass
from typing import Literal

from causaltime.model.hypotheses import Hypotheses, Structure
from causaltime.model.parameters import Model
from causaltime.model.timeline import Timeline

Scheme = Literal["event", "rate", "summary"]


@dataclass(frozen=True)
class Options:
    top: int = 64
    seed: int = 0
    tolerance: float = 0.02
    at: tuple[float, ...] = ()
    named: tuple[Structure, ...] = ()
    """Structures to score by name, however far down the space they lie."""
    pairs: bool = False
    clip: bool = False
    ignore: tuple[str, ...] = ()
    """`clip` and `ignore` have been applied to the timelines already, and are kept for the record."""
    # The event scheme
    attribution: bool = False
    prevention: Literal["exact", "factorised"] = "exact"
    # The rate scheme
    bin_width: float | None = None
    lag: Literal["average", "start", "middle", "end"] = "average"
    extrapolate: int = 0
    # The summary scheme
    window: float | None = None
    cues: tuple[Literal["count", "delay"], ...] = ("count", "delay")
    simulations: int = 90_000


@dataclass(frozen=True, eq=False)
class Question:
    timelines: tuple[Timeline, ...]
    hypotheses: Hypotheses
    model: Model
    options: Options = Options()
    scheme: Scheme = "event"
