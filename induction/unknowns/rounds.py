"""The rounds of drawing and refitting that shape the proposals, within a budget of work."""

import math
import os

import numpy as np

from induction.question import Options
from induction.spaces.mixture import Mixture
from induction.unknowns.sampler import Draws, Sampler, joined
from induction.unknowns.sobol import Replicates
from induction.unknowns.targets import Targets, refit, structure_terms, targets_of, unevenness

DEBUG = os.environ.get("DEBUG")
_FIRST_ROUND, _LATER_ROUND, _SMALLEST_ROUND = 512, 256, 32
_MOST_ROUNDS = 60
_SETTLED = 20
"""The effective draws in a round from which its weights can be trusted."""
_LEAST_EXPLORING = 0.06
_NEGLIGIBLE = 1e-8
_MOST_CELLS, _LARGEST_POOL = 3e7, 16_000


class Rounds:
    def __init__(self, sampler: Sampler, options: Options, budget: float, rng: np.random.Generator) -> None:
        self.sampler, self.options, self.rng = sampler, options, rng
        self.stop = sampler.meter.spent + budget
        self.work_per_draw = 1e-9
        self.pool: Draws | None = None
        """Recent draws, each weighted by the proposal that it came from. They serve for fitting, never for answers."""

    @property
    def affordable(self) -> float:
        """How many more draws the work allows."""
        return (self.stop - self.sampler.meter.spent) / self.work_per_draw

    @property
    def room(self) -> float:
        """How many draws memory allows."""
        return _MOST_CELLS / (self.sampler.space.size * (5 + 2 * self.sampler.local_size) + 100)

    def draw(self, replicates: Replicates, count: int) -> Draws:
        before = self.sampler.meter.spent
        draws = self.sampler.draw(replicates.next(count))
        self.work_per_draw = (self.sampler.meter.spent - before) / len(draws.table)
        return draws

    def _sized(self, count: int) -> int:
        return int(max(min(count, self.affordable / 16, self.room / 4), _SMALLEST_ROUND))

    def adapt(self) -> float:
        """Refit until more of that would cost more than it saves, and say how many final draws look needed."""
        meter, replicates = self.sampler.meter, Replicates(self.sampler.dimensions, 1, self.rng)
        halfway, drawn, fresh_start = (meter.spent + self.stop) / 2, 0, self.pool is None
        batch = self.draw(replicates, 8)
        batch = joined((batch, self.draw(replicates, self._sized(_FIRST_ROUND if fresh_start else _LATER_ROUND) - 8)))
        for done in range(1, _MOST_ROUNDS):
            drawn += len(batch.table)
            uneven = self.learn(batch, max(0.3 / done if fresh_start else 0.0, _LEAST_EXPLORING))
            # Quasi-random points do several times better than the independent ones that unevenness speaks of.
            wanted = uneven / 4 / self.options.tolerance**2
            settled = len(batch.table) / uneven >= min(_SETTLED, len(batch.table) / 4) and (done > 2 or not fresh_start)
            if DEBUG: print("round", done, len(batch.table), "fam", self.sampler.space.size, round(uneven, 1), int(meter.spent))
            if (settled and drawn > wanted / 4) or meter.spent > halfway:
                break
            batch = self.draw(replicates, self._sized(max(_LATER_ROUND, drawn // 5)))
        return wanted

    def learn(self, batch: Draws, exploring: float = _LEAST_EXPLORING) -> float:
        """Refit with one more batch, and say how uneven its weights were for the structures that matter."""
        sampler, fresh = self.sampler, len(batch.table)
        pool = batch if self.pool is None else joined((self.pool, batch))
        self.pool = pool = Draws(*(part[-int(np.clip(self.room / 2, 64, _LARGEST_POOL)) :] for part in pool))
        mixture = sampler.mixture(pool)
        if mixture.log_evidence == -math.inf:
            return float(fresh) if len(pool.table) < 2000 else 1.0
        targets = targets_of(mixture, self.options.top, self.options.named)
        if sampler.shared:
            need = unevenness(structure_terms(mixture, targets.members)[:, -fresh:])
            overall = unevenness(mixture.joint[np.newaxis, -fresh:])[0]
        else:
            by_family = unevenness(pool.table[-fresh:].T) - 1
            need, overall = 1 + by_family[targets.members].sum(axis=1), 1 + mixture.chances @ by_family
        refit(sampler, pool, mixture, targets, need, exploring, self.rng)
        if fresh / overall >= _SETTLED and len(pool.table) > 2 * fresh:
            self._drop(pool, mixture, targets)
        notable = need[targets.notable]
        return float(max(overall, np.quantile(notable, 0.75) if len(notable) else 1.0))

    def _drop(self, pool: Draws, mixture: Mixture, targets: Targets) -> None:
        """Leave out the families that neither carry posterior nor stand in a structure that may be reported."""
        space, keep = mixture.space, mixture.chances > _NEGLIGIBLE
        if space.listed is not None or keep.all():
            return
        keep[targets.members] = True
        keep[mixture.leaders(max(self.options.top, 1), quickly=True)] = True
        if self.options.named:
            keep[space.members(self.options.named)] = True
        if not keep.all():
            self.sampler.keep(np.flatnonzero(keep))
            self.pool = pool.of_families(np.flatnonzero(keep))
