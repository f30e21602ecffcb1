"""The rounds of drawing and refitting that shape the proposals, within a budget of work."""

import math

import numpy as np

from causaltime.inference.spaces.mixture import Mixture
from causaltime.inference.unknowns.aims import Aims
from causaltime.inference.unknowns.budget import Budget
from causaltime.inference.unknowns.sampler import Draws, Sampler, joined
from causaltime.inference.unknowns.sobol import Replicates
from causaltime.inference.unknowns.targets import Targets, refit, structure_terms, targets_of, unevenness

_FIRST_ROUND, _LATER_ROUND, _SMALLEST_ROUND = 512, 256, 32
_MOST_ROUNDS = 60
_SETTLED = 20
"""The effective draws in a round from which its weights can be trusted."""
_LEAST_EXPLORING = 0.06
_FEWEST_DRAWS_PER_EFFECT = 300
_LARGEST_POOL = 8_000
_EVENNESS = 3.0
"""How many times fewer quasi-random draws are needed than independent ones."""
_NEGLIGIBLE = 2e-3
"""The posterior that each effect's dropped families may hold between them, as a share of the tolerance."""


class TooCostly(Exception):
    """The work allows too few draws to find the posterior."""


class Rounds:
    def __init__(self, sampler: Sampler, aims: Aims, work: float, rng: np.random.Generator) -> None:
        self.sampler, self.aims, self.rng, self.budget = sampler, aims, rng, Budget(sampler, work)
        self.pool: Draws | None = None
        """Recent draws, each weighted by the proposal that it came from. They serve for fitting, never for answers."""

    def _sized(self, count: int) -> int:
        return int(max(min(count, self.budget.affordable / 16, self.budget.room / 4), _SMALLEST_ROUND))

    def adapt(self) -> float:
        """Refit until more of that would cost more than it saves, and say how many final draws look needed."""
        budget, points = self.budget, Replicates(self.sampler.dimensions, 1, self.rng)
        half, drawn, from_scratch, before = budget.work / 2, 0, self.pool is None, 0.0
        batch = budget.draw(points.next(4))
        if from_scratch and budget.affordable < _FEWEST_DRAWS_PER_EFFECT * (3 + len(self.sampler.space.scored)):
            raise TooCostly
        count = self._sized(_FIRST_ROUND if from_scratch else _LATER_ROUND)
        batch = joined((batch, budget.draw(points.next(count - 4))))
        for done in range(1, _MOST_ROUNDS):
            drawn += len(batch.table)
            settled, wanted = self.learn(batch, max(0.3 / done if from_scratch else 0.0, _LEAST_EXPLORING))
            enough = drawn > min(wanted / 4, _LARGEST_POOL) and (done > 2 or not from_scratch)
            improving = before > 2 * wanted > 16 * len(batch.table)
            if (settled and enough and not improving) or budget.work < half:
                break
            before = wanted
            batch = budget.draw(points.next(self._sized(max(_LATER_ROUND, drawn // (5 if settled else 12)))))
        return wanted

    def learn(self, batch: Draws, exploring: float = _LEAST_EXPLORING) -> tuple[bool, float]:
        """Refit with one more batch. Say whether its weights can be trusted, and how many draws they call for."""
        sampler, tolerance = self.sampler, self.aims.tolerance
        pool = batch if self.pool is None else joined((self.pool, batch))
        kept = int(max(min(self.budget.room / 2, _LARGEST_POOL), len(batch.table)))
        self.pool = pool = Draws(*(part[-kept:] for part in pool))
        mixture, fresh = sampler.mixture(pool), len(batch.table)
        if mixture.log_evidence == -math.inf:
            return len(pool.table) >= min(kept, 1000), 0.0
        targets = targets_of(mixture, self.aims.top, self.aims.named)
        if sampler.shared:
            need = unevenness(structure_terms(mixture, targets.members)[:, -fresh:])
            overall = unevenness(mixture.joint[np.newaxis, -fresh:])[0]
            settled = fresh / overall >= min(_SETTLED, fresh / 6)
        else:
            by_family = unevenness(batch.table.T) - 1
            need, overall = 1 + by_family[targets.members].sum(axis=1), 1 + mixture.chances @ by_family
            settled = fresh / overall * len(sampler.space.scored) >= min(_SETTLED, fresh / 6)
        refit(sampler, pool, mixture, targets, need, settled, exploring, self.rng)
        if settled and len(pool.table) > 2 * fresh:
            self._drop(pool, mixture, targets)
        draws = 1 / (_EVENNESS * tolerance**2)
        if sampler.separable:
            return settled, min(overall * draws, _LARGEST_POOL / 2)
        return settled, self.budget.cheapest(overall * draws, need[targets.notable] * draws, tolerance)

    def _drop(self, pool: Draws, mixture: Mixture, targets: Targets) -> None:
        """Leave out the families that neither carry posterior nor stand in a structure that may be reported."""
        space, chances = mixture.space, mixture.chances
        if pool.bias.any():
            chances = np.maximum.reduce([chances, *(each.chances for each in self.sampler.doubted(pool))])
        if space.listed is not None or space.count <= max(self.aims.top, 1):
            return
        keep = np.empty(space.size, np.bool_)
        allowed = min(_NEGLIGIBLE * self.aims.tolerance, 1e-4) - self.sampler.dropped_links[0].sum(axis=1)
        for effect, own in zip(space.scored, np.split(np.arange(space.size), space.starts[1:]), strict=True):
            order = own[chances[own].argsort()]
            keep[order] = chances[order].cumsum() > allowed[effect]
        keep[targets.members] = True
        keep[mixture.leaders(max(self.aims.top, 1), quickly=True)] = True
        if self.aims.named:
            keep[space.members(self.aims.named)] = True
        if not keep.all():
            self.sampler.keep(keep, mixture)
            self.pool = pool.of_families(np.flatnonzero(keep))
