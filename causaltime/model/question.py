"""A request for a posterior."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

from causaltime.model import checks, limits, series
from causaltime.model.errors import Refusal, inside
from causaltime.model.hypotheses import Hypotheses, Structure, as_structure
from causaltime.model.parameters import Model
from causaltime.model.timeline import Timeline
from causaltime.model.wording import shown

LAGS, CUES, PREVENTIONS = ("average", "start", "middle", "end"), ("count", "delay"), ("exact", "factorised")
LONGEST_CHAIN = 10**9


@dataclass(frozen=True)
class Options:
    """What to report, and how to compute it."""

    top: int = 64
    """How many structures to list. A `StructureList` is always listed whole."""
    seed: int = 0
    tolerance: float = 0.02
    """The standard error aimed at in an estimated log-likelihood."""
    at: Sequence[float] = ()
    """Also give the belief as it stood at these times; or "events", for after every activation."""
    named: Sequence[Structure] = ()
    """Structures to score by name, however far down the space they lie."""
    pairs: bool = False
    check: bool = False
    """Also say whether the best structure fits each node's events."""
    clip: bool = False
    ignore: Sequence[str] = ()
    """Nodes in the timelines that the hypotheses leave out."""
    resolution: float | None = None
    """The step of the clock that recorded the times."""
    # The event scheme
    attribution: bool = False
    prevention: Literal["exact", "factorised"] = "exact"
    # The rate scheme
    bin_width: float | None = None
    lag: Literal["average", "start", "middle", "end"] = "average"
    extrapolate: int = 0
    # The summary scheme
    window: float | None = None
    cues: Sequence[Literal["count", "delay"]] = ("count", "delay")
    simulations: int = 90_000
    # The contingency scheme
    chain_length: int | None = None
    """Score by the mutation sampler, with so many states in its chain."""

    def __post_init__(self) -> None:
        for field, check in _CHECKS.items():
            if (value := self.__dict__[field]) is not Options.__dict__[field]:
                with inside(field):
                    self.__dict__[field] = check(value)

    def bare(self) -> "Options":
        """The same computation with no extras to report, for an answer that the engine asks of itself."""
        return replace(self, top=1, at=(), named=(), pairs=False, attribution=False, check=False)


def _moments(at: Any) -> Any:
    if isinstance(at, str) and at != "events":
        raise Refusal((), f'Give a list of times, or "events", not {shown(at)}.')
    return at if isinstance(at, str) else tuple(series.times(at).tolist())


def _set_of(check: Callable[[Any], Any], least: int, most: int) -> Callable[[Any], Any]:
    return lambda values: tuple(sorted(set(checks.each(values, check, least, most))))


_CHECKS: dict[str, Callable[[Any], Any]] = {
    "top": partial(checks.whole, low=1, high=limits.STRUCTURES),
    "seed": partial(checks.whole, low=0, high=limits.SEED),
    "tolerance": partial(checks.number, low=limits.LEAST_TOLERANCE),
    "at": _moments,
    "named": partial(checks.each, check=as_structure, least=0, most=limits.STRUCTURES),
    **dict.fromkeys(("pairs", "check", "clip", "attribution"), checks.flag),
    **dict.fromkeys(("resolution", "bin_width", "window"), checks.positive),
    "ignore": _set_of(checks.name, 0, limits.STRUCTURES),
    "prevention": partial(checks.choice, choices=PREVENTIONS),
    "lag": partial(checks.choice, choices=LAGS),
    "extrapolate": partial(checks.whole, low=0, high=limits.EXTRAPOLATED_BINS),
    "cues": _set_of(partial(checks.choice, choices=CUES), 1, 2),
    "simulations": partial(checks.whole, low=limits.LEAST_SIMULATIONS, high=limits.MOST_SIMULATIONS),
    "chain_length": partial(checks.whole, low=1, high=LONGEST_CHAIN),
}


@dataclass(frozen=True, eq=False)
class Question:
    """As `admission.ask` gives it: checked as a whole, and with every default filled in."""

    timelines: tuple[Timeline, ...]
    hypotheses: Hypotheses
    model: Model
    options: Options = Options()
    scheme: str = "event"
    stated: Model = Model()  # noqa: RUF009
    """The model as the caller gave it."""
    learned: bool = False
    """Whether what that leaves out is learned, form and all. If not, it has the thesis's priors, as in `model`."""
