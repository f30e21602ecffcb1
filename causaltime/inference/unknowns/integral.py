"""Integration over unknown parameters: fresh draws from fitted proposals, until the tolerance is met."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from causaltime.inference.precision import MOST_EXCESS
from causaltime.inference.spaces.mixture import NOTABLE, Mixture
from causaltime.inference.spaces.weights import log_sum
from causaltime.inference.unknowns.aims import Aims
from causaltime.inference.unknowns.rounds import Rounds
from causaltime.inference.unknowns.sampler import Draws, Sampler, joined
from causaltime.inference.unknowns.sobol import Replicates
from causaltime.kernels.replicates import log_mean_errors
from causaltime.model.arrays import Floats, Ints

RUNS = 16
"""Independent replicates of the final draws, whose spread gives the standard errors."""
ROUGH = 0.3
"""Past this standard error a few draws carry an estimate, and it is more likely low than high."""

_MAJOR = 0.02
"""A structure with more posterior than this meets the tolerance in the common draws, on which the links rest."""
LOOSE = 0.15
"""The standard error aimed at for a structure that is reported but not notable."""
_MOST_REFITS, _PAST_REFITTING = 3, 20_000
_HOPELESS = 8 * MOST_EXCESS**2
"""An answer is out of reach when the tolerance calls for this many times the draws that can be had."""


@dataclass
class Integral:
    sampler: Sampler
    draws: Draws
    mixture: Mixture
    own_errors: dict[bytes, float] = field(default_factory=dict)
    """Of the structures that were integrated again, each alone."""
    missed: float = 0.0
    """How far they then raised the log evidence, if that was more than its error allows."""

    def structure_errors(self, members: Ints) -> Floats:
        if self.sampler.separable:
            return np.asarray(np.sqrt((log_errors(self.mixture.table.T) ** 2)[members].sum(axis=1)))
        errors = log_errors(self.mixture.run_sums(members, RUNS))
        return np.array(list(map(self.own_errors.get, map(bytes, members), errors))) if self.own_errors else errors

    def links(self) -> Floats:
        """[cause, effect, relation], with the little that dropped families held put back."""
        dropped = self.sampler.dropped_links
        return np.asarray(self.mixture.links() * (1 - dropped.sum(axis=2, keepdims=True)) + dropped)

    def log_sides(self) -> Floats:
        return np.logaddexp(self.mixture.log_sides(), self.sampler.dropped)

    def whole_errors(self, members: Ints | None = None) -> Floats:
        """Of these structures, or else of the evidence; with what more draws would not lessen."""
        noise = np.array([self.evidence_error()]) if members is None else self.structure_errors(members)
        if not self.draws.bias.any():
            return noise
        low, plain, high = (
            np.array([each.log_evidence]) if members is None else each.log_likelihood(members) for each in self._doubted
        )
        with np.errstate(invalid="ignore"):
            return np.hypot(noise, np.nan_to_num(np.maximum(plain - low, high - plain), nan=0.0, posinf=math.inf))

    @cached_property
    def _doubted(self) -> tuple[Mixture, Mixture, Mixture]:
        lower, upper = self.sampler.doubted(self.draws, RUNS)
        return lower, self.sampler.mixture(self.draws, RUNS), upper

    def evidence_error(self) -> float:
        return max(float(log_errors(log_sum(self.mixture.joint.reshape(1, RUNS, -1), axis=2))[0]), self.missed)


def log_errors(sums: Floats) -> Floats:
    """The standard error of the log of each row's total."""
    return log_mean_errors(np.ascontiguousarray(sums))


def converged(rounds: Rounds) -> Integral:
    budget, wanted = rounds.budget, rounds.adapt()
    for refits in range(_MOST_REFITS + 1):
        integral, wanted = _final(rounds, wanted, refits < _MOST_REFITS)
        count = len(integral.draws.table)
        if wanted <= count or refits == _MOST_REFITS or min(budget.affordable, budget.room) < 2 * count:
            break
        if wanted / _HOPELESS > min(budget.affordable, budget.room) and integral.evidence_error() < LOOSE / 5:
            break
        rounds.learn(integral.draws)
        wanted = min(wanted / 8, count)
    return integral


def _final(rounds: Rounds, wanted: float, may_refit: bool) -> tuple[Integral, float]:
    """Draw until the tolerance is met or a refit looks cheaper, and say how many draws in all look needed."""
    sampler, budget = rounds.sampler, rounds.budget
    points, most = Replicates(sampler.dimensions, RUNS, rounds.rng), min(budget.affordable * 0.7, budget.room)
    if wanted / _HOPELESS > most:
        wanted = min(most / 4, 4096)
    draws = budget.draw(points.next(2 ** int(math.log2(max(min(max(wanted * 1.2, 48 * RUNS), most) / RUNS, 2)))))
    while True:
        integral, count = Integral(sampler, draws, sampler.mixture(draws, RUNS)), len(draws.table)
        wanted, most = _wanted(rounds, integral), min(budget.affordable * 0.8, budget.room - count)
        if wanted <= count or most < count / 4 or wanted / _HOPELESS > most + count:
            return integral, wanted
        if may_refit and wanted > 5 * count and most > 4 * count and count < _PAST_REFITTING:
            return integral, wanted
        # Sobol points are evenest in runs of a power of two.
        step = 2 ** int(math.log2(count // RUNS)) // 2
        more = min(step * math.ceil(min(wanted * 1.1 - count, count) / RUNS / step), int(most / RUNS) + 1)
        draws = joined((draws, budget.draw(points.next(more))), RUNS)


def reported(integral: Integral, aims: Aims) -> tuple[Ints, Floats, Floats]:
    """The members, probabilities and errors of the possible structures that the answer will show."""
    mixture = integral.mixture
    members = mixture.ranked(aims.top)[0]
    if aims.named:
        members = np.unique(np.concatenate((mixture.space.members(aims.named), members)), axis=0)
    return members, np.exp(mixture.log_posterior(members)), integral.structure_errors(members)


def _wanted(rounds: Rounds, integral: Integral) -> float:
    """The draws that the errors call for, leaving out any structures that are more cheaply integrated alone."""
    aims = rounds.aims
    if integral.mixture.log_evidence == -math.inf or rounds.sampler.separable:
        return 0.0
    count, worst, notable = len(integral.draws.table), integral.evidence_error(), np.empty(0)
    if aims.top:
        _, probability, errors = reported(integral, aims)
        worst, notable = errors[probability > _MAJOR].max(initial=worst), errors[probability > NOTABLE]
    scale = count / aims.tolerance**2
    return rounds.budget.cheapest(max(count, scale * worst**2), scale * notable**2, aims.tolerance)
