"""The one signature behind which a scheme scores families.

A family is a scored node with its incoming links. Given the parameters, a structure's likelihood is the product of
its families' likelihoods.
"""

from typing import NamedTuple, Protocol

import numpy as np

from causaltime.model.answer import Attribution, Caveat, Contingency
from causaltime.model.arrays import Floats, Ints, Relations
from causaltime.schemes.scores import Scores

DELAY, WINDOW = 0, 4
"""Where each of a link's two laws starts among its eight numbers; `law_kinds` names the columns from there."""
BACKGROUND_RATE, BACKGROUND_SHAPE = range(2)
"""The rate is 1 / mean gap, or 0 for none. A Poisson background has shape 1."""
DRAW_NOISE = 0.5
"""How noisy the score of one of many draws may be. Their average absorbs it, and their spread shows it."""


class Families(NamedTuple):
    """Families, with those of one effect next to each other."""

    effect: Ints
    """[family]"""
    relations: Relations
    """[family, cause]: a `Relation`."""

    def by_effect(self) -> list[Ints]:
        """The indices of each effect's families."""
        return np.split(np.arange(len(self.effect)), np.flatnonzero(np.diff(self.effect)) + 1)


class Values(NamedTuple):
    """Draws of the parameters, in C order. An axis has length 1 where one value serves all."""

    links: Floats
    """[draw, family, effect, cause, 8]"""
    background: Floats
    """[draw, family, 2]"""

    def at(self, draw: Ints, family: Ints) -> "Values":
        """The values at these pairs of indices, which broadcast to the new [draw, family]."""
        return Values(*(part[draw, np.minimum(family, part.shape[1] - 1)] for part in self))

    def draws(self, chosen: Ints | list[int]) -> "Values":
        """These draws alone."""
        return Values(self.links[chosen], self.background[chosen])


def pick(families: Families, values: Values, chosen: Ints) -> tuple[Families, Values]:
    """These families alone, with their values."""
    picked = (part.take(chosen, axis=1) if part.shape[1] > 1 else part for part in values)
    return Families(families.effect[chosen], families.relations[chosen]), Values(*picked)


class Findings(NamedTuple):
    """What a scheme has to say besides its scores."""

    caveats: tuple[Caveat, ...] = ()
    contingencies: tuple[Contingency, ...] = ()


class Likelihood(Protocol):
    """A scheme bound to one question's evidence. It is built as `Scheme(question, meter)` and charges the meter."""

    def score(self, families: Families, values: Values, tolerance: float, rng: np.random.Generator) -> Scores:
        """[draw, family]

        With one draw, an estimate is refined until its standard error is within `tolerance` or the work runs out;
        `math.inf` asks for a first look. With many, each gets one cheap estimate with noise of about `tolerance`,
        which only their spread can measure.
        """

    def history(self, families: Families, values: Values, times: Floats, rng: np.random.Generator) -> Scores:
        """[time, draw, family]: the log-likelihood of what had been seen by each of the sorted times."""

    def first_unexplained(self, families: Families, values: Values) -> tuple[int, str, float] | None:
        """The timeline, node and time of the first event that none of its node's families can explain."""

    def tie_shares(self, families: Families, values: Values, ticks: Ints, rng: np.random.Generator) -> Floats:
        """[draw, family, tick, cause]: how many of the effect's events at a tick each node's tied activations explain.

        `ticks` gives each of `Evidence.events` its tick, or -1 if that is of no interest.
        """

    def attributions(
        self, families: Families, values: Values, weights: Floats, rng: np.random.Generator
    ) -> tuple[Attribution, ...]:
        """Who caused what, given the posterior of each [draw, family]. Asked only of a scheme with that option."""
        return ()

    def findings(self, best: Families, values: Values | None) -> Findings:
        """Given the best structure's families, and their values if those are known."""
        return Findings()
