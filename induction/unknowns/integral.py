"""Integration over unknown parameters: rounds that fit the proposals, then fresh draws that give the answer."""

import math
import os
from typing import NamedTuple

import numpy as np

from induction.arrays import Floats, Ints
from induction.question import Options
from induction.spaces.mixture import NOTABLE, Mixture, log_sum
from induction.unknowns.sampler import Draws, Sampler, joined
from induction.unknowns.sobol import Replicates
from induction.unknowns.targets import Targets, refit, structure_terms, targets_of, unevenness

RUNS = 12
"""Independent replicates of the final draws, whose spread gives the standard errors."""
ROUGH = 0.3
"""Past this standard error a few draws carry an estimate, and it is more likely low than high."""

_FIRST_ROUND, _LATER_ROUND = 512, 256
_NEGLIGIBLE = 1e-8
_MOST_CELLS = 2e7
DEBUG = os.environ.get("DEBUG")


class Integral(NamedTuple):
    sampler: Sampler
    draws: Draws
    mixture: Mixture

    def structure_errors(self, members: Ints) -> Floats:
        return _log_errors(self.mixture.run_sums(members, RUNS))

    def evidence_error(self) -> float:
        return float(_log_errors(log_sum(self.mixture.joint.reshape(1, RUNS, -1), axis=2))[0])


def _log_errors(sums: Floats) -> Floats:
    """The standard error of the log of each row's total."""
    relative = np.exp(sums - np.maximum(log_sum(sums, axis=1), -1e300)[:, np.newaxis])
    errors = relative.std(axis=1, ddof=1) * math.sqrt(RUNS)
    # That cannot pass 1, however wrong the total. The gap from the best run to the middle one can.
    ordered = np.sort(np.maximum(sums, -1e300), axis=1)
    gaps = np.minimum(ordered[:, -1] - ordered[:, RUNS // 2], 1e3)
    return np.where(errors > ROUGH, np.maximum(errors, gaps / 2), errors)


class Integrator:
    def __init__(self, sampler: Sampler, options: Options, budget: float, rng: np.random.Generator) -> None:
        self.sampler, self.options, self.rng = sampler, options, rng
        self._stop = sampler.meter.spent + budget
        self._work_per_draw = 0.0
        self._pool: Draws

    def _affordable(self) -> float:
        """How many more draws the work allows."""
        return (self._stop - self.sampler.meter.spent) / self._work_per_draw

    def _room(self) -> float:
        """How many draws memory allows."""
        return _MOST_CELLS / (self.sampler.space.size * (5 + self.sampler.local_size) + 100)

    def _draw(self, replicates: Replicates, count: int) -> Draws:
        before = self.sampler.meter.spent
        draws = self.sampler.draw(replicates.next(count))
        self._work_per_draw = (self.sampler.meter.spent - before) / len(draws.table)
        return draws

    def run(self) -> Integral:
        wanted = self._adapt()
        while True:
            integral, excess = self._final(wanted)
            count = len(integral.draws.table)
            if excess <= 1 or min(self._affordable(), self._room()) < 2 * count:
                return integral
            self._learn(integral.draws, 0.06)
            wanted = 2 * count

    def _adapt(self) -> float:
        """Refit until more of that would cost more than it saves, and say how many final draws look needed."""
        replicates = Replicates(self.sampler.dimensions, 1, self.rng)
        batch = self._draw(replicates, 16)
        count = int(np.clip(min(self._affordable() / 12, self._room() / 4), 32, _FIRST_ROUND))
        batch = joined((batch, self._draw(replicates, count - 16)))
        self._pool, drawn, start = Draws(*(part[:0] for part in batch)), 0, self.sampler.meter.spent
        for round_ in range(60):
            drawn += len(batch.table)
            notable, light = self._learn(batch, max(0.3 / (1 + round_), 0.06))
            wanted = notable / self.options.tolerance**2
            found = round_ >= 2 and len(batch.table) / notable >= 20
            covered = len(batch.table) / light >= 6 or drawn > 4000
            if DEBUG:
                print(
                    "round",
                    round_,
                    len(batch.table),
                    "fam",
                    self.sampler.space.size,
                    round(notable, 1),
                    round(light, 1),
                    int(self.sampler.meter.spent),
                )
            if (found and covered and drawn > wanted / 8) or self.sampler.meter.spent > (start + self._stop) / 2:
                break
            count = max(_LATER_ROUND, drawn // 4)
            batch = self._draw(replicates, int(max(min(count, self._affordable() / 12, self._room() / 4), 32)))
        return wanted / 4

    def _learn(self, batch: Draws, exploring: float) -> tuple[float, float]:
        """Refit with one more batch, and say how uneven its weights were at worst: for notable targets, and others."""
        sampler, fresh = self.sampler, len(batch.table)
        pool = joined((self._pool, batch))
        pool = Draws(*(part[-int(max(min(self._room() / 2, 30_000), 64)) :] for part in pool))
        mixture = sampler.mixture(pool)
        if mixture.log_evidence == -math.inf:
            self._pool = pool
            return float(fresh), 1.0
        targets = targets_of(mixture, self.options.top, self.options.named)
        if sampler.shared:
            need = unevenness(structure_terms(mixture, targets.members)[:, -fresh:])
            overall = unevenness(mixture.joint[np.newaxis, -fresh:])[0]
        else:
            by_family = unevenness(pool.table[-fresh:].T) - 1
            need, overall = 1 + by_family[targets.members].sum(axis=1), 1 + mixture.chances @ by_family
        refit(sampler, pool, mixture, targets, need, exploring, self.rng)
        self._pool = pool
        if fresh / overall >= 20 and len(pool.table) > 2 * fresh:
            self._drop(mixture, targets)
        return need[targets.notable].max(initial=overall), need[~targets.notable].max(initial=1.0)

    def _drop(self, mixture: Mixture, targets: Targets) -> None:
        """Leave out the families that neither carry posterior nor stand in a structure that may be reported."""
        space, keep = mixture.space, mixture.chances > _NEGLIGIBLE
        if space.listed is not None or not self.options.top:
            return
        keep[targets.members] = True
        keep[mixture.leaders(self.options.top, quickly=True)] = True
        if self.options.named:
            keep[space.members(self.options.named)] = True
        if not keep.all():
            self.sampler.keep(np.flatnonzero(keep))
            self._pool = self._pool.of_families(np.flatnonzero(keep))

    def _final(self, wanted: float) -> tuple[Integral, float]:
        """Draw until the tolerance is met or a refit looks cheaper, and say how far over it the worst error is."""
        replicates = Replicates(self.sampler.dimensions, RUNS, self.rng)
        most = min(self._affordable() * 0.8, self._room()) / RUNS
        each = 2 ** int(math.log2(max(min(max(wanted / RUNS * 1.4, 64), most), 2)))
        draws, first = self._draw(replicates, each), each
        while True:
            integral = Integral(self.sampler, draws, self.sampler.mixture(draws, RUNS))
            excess = self._excess(integral)
            each = len(draws.table) // RUNS
            if DEBUG:
                print("final", len(draws.table), round(excess, 2), int(self.sampler.meter.spent))
            most = min(self._affordable() * 0.8 / RUNS, self._room() / RUNS - each)
            if excess <= 1 or most < each / 4 or (excess > 2.5 and most > 4 * each):
                return integral, excess
            more = int(min(each // 2 if excess < 1.2 and each == first else each, most))
            draws = joined((draws, self._draw(replicates, more)), RUNS)

    def _excess(self, integral: Integral) -> float:
        mixture = integral.mixture
        if mixture.log_evidence == -math.inf:
            return 0.0
        members = np.empty((0, len(mixture.space.scored)), np.int64)
        if self.options.top:
            members = mixture.ranked(self.options.top)[0]
        if self.options.named:
            members = np.concatenate((members, mixture.space.members(self.options.named)))
        errors = integral.structure_errors(members[mixture.log_posterior(members) > math.log(NOTABLE)])
        return float(errors.max(initial=integral.evidence_error()) / self.options.tolerance)
