"""Log-likelihoods that cannot be read without how far they can be trusted."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from causaltime.model.arrays import Floats
from causaltime.model.errors import Refusal

TOO_TANGLED = (
    "Too many causes could explain each event for the event scheme to finish. Give a narrower delay, lower "
    '`max_parents`, or use "scheme": "rate", whose cost is linear in the events.'
)


class Reading(NamedTuple):
    log_likelihood: Floats
    """-inf if impossible."""
    error: Floats
    """The whole standard error: 0 where exact, and infinite where the number is only an upper bound."""
    bias: Floats
    """The part of that which averaging over draws does not lessen."""


class Scores:
    """Each score is exact, or estimated with an error, or not computed.

    One that was not computed has an infinite bias and holds an upper bound, which may show that it cannot matter. If
    even that could not be had, the bound is infinite.
    """

    def __init__(self, log_likelihood: Floats, noise: Floats, bias: Floats) -> None:
        self._parts = log_likelihood, noise, bias

    @classmethod
    def exact(cls, log_likelihood: Floats) -> Self:
        return cls(log_likelihood, np.zeros_like(log_likelihood), np.zeros_like(log_likelihood))

    @classmethod
    def unknown(cls, *shape: int) -> Self:
        return cls(np.full(shape, math.inf), np.zeros(shape), np.full(shape, math.inf))

    def __getitem__(self, index: Any) -> "Scores":
        return Scores(*(part[index] for part in self._parts))

    def __setitem__(self, index: Any, scores: "Scores") -> None:
        for part, new in zip(self._parts, scores._parts, strict=True):
            part[index] = new

    @property
    def error(self) -> Floats:
        return np.asarray(np.hypot(self._parts[1], self._parts[2]))

    @property
    def noise(self) -> Floats:
        """The part of the error that is due to sampling."""
        return self._parts[1]

    @property
    def variance(self) -> Floats:
        """The square of the error. An estimate of zero says little, since every draw may have met a dead end."""
        error = self.error
        return np.asarray(error**2 + ((self._parts[0] == -math.inf) & (error > 0)))

    def totals(self, starts: list[int]) -> "Scores":
        """The sums of runs along the last axis, of scores whose noise is independent."""
        log_likelihood, variance, bias = (
            np.add.reduceat(part, starts, axis=-1) for part in (self._parts[0], self._parts[1] ** 2, self._parts[2])
        )
        return Scores(log_likelihood, np.sqrt(variance), bias)

    def bounded(self) -> Reading:
        """For a caller that checks whether the upper bounds among them matter. Refuses if some have none."""
        log_likelihood, _, bias = self._parts
        if not log_likelihood.max(initial=0.0) < math.inf:
            raise Refusal(("timelines",), TOO_TANGLED)
        return Reading(log_likelihood, self.error, bias)

    def computed(self) -> Reading:
        """Refuses unless all are exact or estimated."""
        if not self._parts[2].max(initial=0.0) < math.inf:
            raise Refusal(("timelines",), TOO_TANGLED)
        return self.bounded()
