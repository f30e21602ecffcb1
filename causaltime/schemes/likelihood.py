"""The one signature behind which a scheme scores families.

A family is a scored node with its incoming links. Given the parameters, a structure's likelihood is the product of
its families' likelihoods.
"""

from typing import NamedTuple, Protocol

import numpy as np

from causaltime.model.arrays import Floats, Ints, Relations

# Columns of `Values.links`.
DELAY_MEAN, DELAY_SHAPE, STRENGTH, WINDOW_MEAN, WINDOW_SHAPE, WINDOW_STRENGTH = range(6)
# Columns of `Values.background`. The rate is 1 / mean gap, or 0 for none; a Poisson background has shape 1.
BACKGROUND_RATE, BACKGROUND_SHAPE = range(2)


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
    """Draws of the parameters, in C order. A family or cause axis has length 1 where one value serves all."""

    links: Floats
    """[draw, family or 1, cause or 1, 6]"""
    background: Floats
    """[draw, family or 1, 2]"""

    def at(self, draw: Ints, family: Ints) -> "Values":
        """The values at these pairs of indices, which broadcast to the new [draw, family]."""
        return Values(*(part[draw, np.minimum(family, part.shape[1] - 1)] for part in self))


class Scores(NamedTuple):
    log_likelihood: Floats
    """[draw, family]: exact, or the log of an unbiased estimate; -inf if impossible."""
    standard_error: Floats
    """[draw, family]: 0 where exact."""


class Likelihood(Protocol):
    """A scheme bound to one question's evidence. It is built as `Scheme(question, meter)` and charges the meter."""

    def score(self, families: Families, values: Values, tolerance: float, rng: np.random.Generator) -> Scores:
        """Score every family at every draw.

        With one draw, an estimate is refined until its standard error is within `tolerance` or the work runs out;
        `math.inf` asks for a first look. With many, each gets one cheap estimate with noise of about `tolerance`,
        and the standard error only tells estimated (above 0) from exact.
        """

    def history(self, families: Families, values: Values, times: Floats, rng: np.random.Generator) -> Floats:
        """[time, draw, family]: the log-likelihood of what had been seen by each of the sorted times."""

    def first_unexplained(self, families: Families, values: Values) -> tuple[int, str, float] | None:
        """The timeline, node and time of the first event that none of its node's families can explain."""
