"""How many draws the work and the memory allow, and how they are best spent."""

import numpy as np

from causaltime.inference.unknowns.sampler import Draws, Sampler
from causaltime.model.arrays import Floats

WORK_TO_START_ALONE = 10_000
"""The work of refitting the proposals to one structure."""

_MOST_CELLS = 3e7
_SPREAD_ALONE = 0.8
"""The variance of a log-likelihood times the draws, under proposals fitted to that structure alone."""


class Budget:
    def __init__(self, sampler: Sampler, work: float) -> None:
        self._sampler = sampler
        self._stop = sampler.meter.spent + work
        self._work_per_draw = 1e-9

    def draw(self, uniforms: Floats) -> Draws:
        before = self._sampler.recurring_work
        draws = self._sampler.draw(uniforms)
        self._work_per_draw = (self._sampler.recurring_work - before) / len(uniforms)
        return draws

    @property
    def work(self) -> float:
        """What remains."""
        return self._stop - self._sampler.meter.spent

    @property
    def affordable(self) -> float:
        """How many more draws the work allows."""
        return self.work / self._work_per_draw

    @property
    def room(self) -> float:
        """How many draws memory allows."""
        coupled = 3 * self._sampler.space.count if self._sampler.coupler else 0
        return _MOST_CELLS / (self._sampler.space.size * (5 + 2 * self._sampler.local_size) + 100 + coupled)

    def cheapest(self, least: float, needs: Floats, tolerance: float) -> float:
        """How many common draws to take, if each structure that needs more than that is then integrated alone."""
        space = self._sampler.space
        alone = (
            WORK_TO_START_ALONE / self._work_per_draw + len(space.scored) / space.size * _SPREAD_ALONE / tolerance**2
        )
        counts = np.append(least, np.sort(needs[needs > least]))
        return float(counts[(counts + alone * np.arange(len(counts))[::-1]).argmin()])
