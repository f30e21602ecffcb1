"""What every response does: it gives judgments a likelihood, and is fitted to many sets of them at once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from causaltime.fits.search import Peaks, Terms, climb
from causaltime.fits.study import SIGNS, Candidate, Study
from causaltime.model.arrays import Floats, Ints

_CELLS = 1 << 20
"""How many entries of information matrices are held at once."""


class Sets(NamedTuple):
    """Sets of judgments. Each is a row of `spans`: its first judgment, its last + 1, and a fold to leave out or -1."""

    spans: Ints
    folds: Ints
    """[judgment]"""

    def some(self, which: Ints | slice) -> "Sets":
        return Sets(self.spans[which], self.folds)

    def sum(self, values: Floats) -> Floats:
        """A fold that is left out must lie within its set."""
        runs, members = np.unique(self.spans[:, 0] + 1j * self.spans[:, 1], return_inverse=True)
        wholes = np.add.reduceat(np.append(values, 0), runs.view(np.float64).astype(np.int64))[::2]
        return wholes[members] - np.append(np.bincount(self.folds, values), 0)[self.spans[:, 2]]


class Quantity(NamedTuple):
    """Something that is reported of a fit."""

    parameter: str
    feature: str | None
    at: Callable[[Floats], Floats]
    """Its value at each point."""
    bounds: tuple[float, float] = SIGNS["any"]
    reciprocal: bool = False
    """Whether what is reported is one over that. Its interval is then the reciprocal of that one's."""


class Response(ABC):
    """A point starts with a coefficient for each feature. Parameters that the response lacks have equal bounds."""

    low: Floats
    high: Floats
    origin: Floats
    """Where a search starts if nothing is known."""
    starts: dict[int, tuple[float, ...]]
    """For each parameter that can make several peaks, the values to search from."""

    def __init__(self, study: Study, candidate: Candidate) -> None:
        self.study, self.candidate, self.width = study, candidate, len(candidate.features)

    @abstractmethod
    def add_terms(self, sets: Sets, points: Floats, terms: Terms) -> None:
        """Add to the terms, of whose matrices the lower triangles are enough."""

    @abstractmethod
    def fit(self, sets: Sets, guesses: Floats) -> Peaks:
        """Each set's greatest log-likelihood."""

    @abstractmethod
    def cautious(self, sets: Sets, peaks: Peaks) -> Floats:
        """[judgment, parameter]: the point that predicts it, from the fit to the set that leaves out its fold."""

    @abstractmethod
    def quantities(self) -> list[Quantity]: ...

    def terms(self, sets: Sets, points: Floats) -> Terms:
        count, size = points.shape
        values, scores, lower = np.zeros(count), np.zeros((count, size)), np.zeros((count, size, size))
        self.add_terms(sets, np.ascontiguousarray(points), (values, scores, lower))
        return values, scores, lower + np.tril(lower, -1).transpose(0, 2, 1)

    def log_likelihoods(self, points: Floats) -> Floats:
        """Of each judgment, at a point of its own."""
        numbers = np.arange(len(points))
        alone = Sets(np.column_stack([numbers, numbers + 1, np.full_like(numbers, -1)]), numbers)
        return np.concatenate([self.terms(alone.some(block), points[block])[0] for block in self._blocks(alone)])

    def highest(self, sets: Sets, guesses: Floats, low: Floats, high: Floats) -> Peaks:
        """The highest peak that any of the starts leads to."""
        held, best = list(self.starts), None
        for start in product(*self.starts.values()):
            points = guesses
            if held:
                bounds = np.array([low, high])
                bounds[:, held] = start
                points = self.climbed(sets, guesses, *bounds).points
            peaks = self.climbed(sets, points, low, high)
            best = best or peaks
            best.improve(peaks)
        assert best is not None
        return best

    def climbed(self, sets: Sets, starts: Floats, low: Floats, high: Floats, lean: Floats | None = None) -> Peaks:
        """`lean` times the first parameter is added to each set's log-likelihood."""

        def climb_block(block: slice) -> Peaks:
            def terms(which: Ints, points: Floats) -> Terms:
                values, scores, informations = self.terms(sets.some(block).some(which), points)
                if lean is not None:
                    values += lean[block][which] * points[:, 0]
                    scores[:, 0] += lean[block][which]
                return values, scores, informations

            return climb(terms, starts[block], low, high)

        return Peaks(*map(np.concatenate, zip(*map(climb_block, self._blocks(sets)), strict=True)))

    def _blocks(self, sets: Sets) -> Iterator[slice]:
        step = _CELLS // len(self.low) ** 2
        return (slice(first, first + step) for first in range(0, len(sets.spans), step))


def parameter(index: int, unit: float = 1.0) -> Callable[[Floats], Floats]:
    return lambda points: points[:, index] * unit
