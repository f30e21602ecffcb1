"""The learners and their parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from causaltime.model import checks
from causaltime.model.errors import inside

MOST_SEARCH, MOST_GREED = 1000.0, 1e6


@dataclass(frozen=True)
class RescorlaWagner:
    """Each cue that is present gains its salience * beta * (the outcome, 1 or 0, less all such cues' strengths).

    `alpha` is the salience of any cue that `saliences` leaves out, and `context` that of the one which is always
    present. `beta_absent` stands for `beta` when the effect does not come. Left out, those two are `alpha` and `beta`.
    """

    rule: ClassVar[str] = "rescorla_wagner"

    alpha: float = 0.1
    beta: float = 1.0
    context: float | None = None
    beta_absent: float | None = None
    saliences: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, usual in (("alpha", None), ("beta", None), ("context", self.alpha), ("beta_absent", self.beta)):
            value = getattr(self, name)
            checks.settle(self, **{name: checks.number(usual if value is None else value, 0, 1, (name,))})
        with inside("saliences"):
            given = checks.instance(self.saliences, Mapping, "a mapping from nodes to numbers")
            own = {checks.name(node): checks.number(value, 0, 1, (node,)) for node, value in given.items()}
        checks.settle(self, saliences=own)


@dataclass(frozen=True)
class WinStayLoseSample:
    """Keeps its structure as often as that explains the last timeline, and otherwise draws from the posterior."""

    rule: ClassVar[str] = "win_stay_lose_sample"


@dataclass(frozen=True)
class NeurathsShip:
    """Mends its structure a pair of nodes at a time, by the timelines since it last changed its mind.

    It makes a Poisson number of tries, with the mean `search` (lambda). Each redraws one pair's links in proportion to
    (prior * likelihood) ** `greed` (omega).
    """

    rule: ClassVar[str] = "neuraths_ship"

    search: float = 1.5
    greed: float = 1.0

    def __post_init__(self) -> None:
        checks.settle(
            self,
            search=checks.number(self.search, 0, MOST_SEARCH, ("search",)),
            greed=checks.number(self.greed, 0, MOST_GREED, ("greed",)),
        )


Learner = RescorlaWagner | WinStayLoseSample | NeurathsShip
RULES: dict[str, type[Learner]] = {kind.rule: kind for kind in (RescorlaWagner, WinStayLoseSample, NeurathsShip)}
