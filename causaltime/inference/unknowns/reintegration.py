"""Common draws serve most structures. One that they serve badly is integrated again, with proposals of its own.

That takes a few families where the common draws take all, and it can follow a structure far from the posterior.
"""

import math

import numpy as np

from causaltime.inference.spaces.mixture import NOTABLE, Mixture
from causaltime.inference.unknowns.aims import Aims
from causaltime.inference.unknowns.budget import WORK_TO_START_ALONE
from causaltime.inference.unknowns.integral import LOOSE, ROUGH, Integral, converged, log_errors, reported
from causaltime.inference.unknowns.rounds import Rounds
from causaltime.inference.unknowns.sampler import Sampler, joined
from causaltime.model.arrays import Ints

_LEAST_WORK_FOR_IMPROBABLE = 1e6
_SURPRISE = 4
_PASSES = 3
"""Better estimates can change which structures are reported."""


def integral_of(sampler: Sampler, aims: Aims, work: float, rng: np.random.Generator) -> Integral:
    rounds = Rounds(sampler, aims, work, rng)
    for _ in range(_PASSES):
        integral = converged(rounds)
        if integral.mixture.log_evidence == -math.inf:
            break
        if sampler.separable:
            _improve_families(rounds, integral)
            break
        if not aims.top or integral.evidence_error() > ROUGH:
            break
        before = integral.mixture.log_evidence
        leader = _improve_structures(rounds, integral, max(work - rounds.budget.work, _LEAST_WORK_FOR_IMPROBABLE))
        if leader is None or (rise := integral.mixture.log_evidence - before) < _SURPRISE * aims.tolerance:
            break
        # A structure alone has found a peak that the common draws missed, and other structures will have it too.
        integral.missed = rise
        if sampler.shared and leader.shared:
            sampler.shared.adopt(leader.shared)
    return integral


def _improve_structures(rounds: Rounds, integral: Integral, spare: float) -> Sampler | None:
    """`spare` is the work to spend on improbable structures. Gives the sampler of the one that gained most."""
    aims, budget, mixture = rounds.aims, rounds.budget, integral.mixture
    named = set(map(bytes, mixture.space.members(aims.named))) if aims.named else set()
    tried: set[bytes] = set()
    leader, greatest = None, -math.inf
    for _ in range(_PASSES):
        members, probability, errors = reported(integral, aims)
        keys, notable = list(map(bytes, members)), probability > NOTABLE / 2
        tolerances = np.where(notable, aims.tolerance, max(aims.tolerance, LOOSE))
        found: dict[int, float] = {}
        for place in np.lexsort((-probability, np.array([key not in named for key in keys]), ~notable)).tolist():
            if errors[place] <= tolerances[place] or keys[place] in tried:
                continue
            work, before = min(budget.work / 2, math.inf if notable[place] else spare), budget.work
            if work < WORK_TO_START_ALONE:
                break
            alone = _alone(rounds, integral, members[place], tolerances[place], work)
            tried.add(keys[place])
            spare -= 0 if notable[place] else before - budget.work
            if alone.mixture.log_evidence > -math.inf and alone.evidence_error() < errors[place]:
                found[place], integral.own_errors[keys[place]] = alone.mixture.log_evidence, alone.evidence_error()
                log_mass = found[place] + mixture.space.log_prior(members[[place]])[0]
                if log_mass > greatest and found[place] > mixture.log_likelihood(members[[place]])[0] + 0.1:
                    leader, greatest = alone.sampler, log_mass
        if not found:
            break
        mixture.amend(members[list(found)], np.array(list(found.values())))
    return leader


def _improve_families(rounds: Rounds, integral: Integral) -> None:
    """With nothing shared, a family's better estimate serves every structure that has it."""
    aims, space, table = rounds.aims, integral.mixture.space, integral.mixture.table
    for _ in range(2 * _PASSES):
        errors, chances = log_errors(table.T), integral.mixture.chances
        # The error that each family may have, as a multiple of the tolerance, if all effects' errors are alike.
        allowed = 1 / np.sqrt(np.maximum(chances, 1e-12) * len(space.scored))
        short = (errors > aims.tolerance * allowed) & (integral.evidence_error() > aims.tolerance)
        if aims.top:
            members, probability, totals = reported(integral, aims)
            wanted = np.where(probability > NOTABLE / 2, 1.0, max(1.0, LOOSE / aims.tolerance))
            for families, total, multiple in zip(members, totals, wanted, strict=True):
                if total > multiple * aims.tolerance:
                    allowed[families] = np.minimum(allowed[families], multiple / math.sqrt(len(families)))
                    short[families] = True
        tolerances = aims.tolerance * allowed
        queue = [family for family in (-chances).argsort() if short[family] and errors[family] > tolerances[family]]
        if not queue and integral.evidence_error() > aims.tolerance:
            # Errors that are each within their share can still add up to more than the whole.
            queue = [(chances * errors).argmax()]
            tolerances = np.minimum(tolerances, errors / 2)
        for done, family in enumerate(queue):
            work = rounds.budget.work * min(3 / (len(queue) - done), 0.5)
            if work > WORK_TO_START_ALONE:
                alone = _alone(rounds, integral, np.array([family]), tolerances[family], work)
                if alone.mixture.log_evidence > -math.inf and alone.evidence_error() < errors[family]:
                    table[:, family] = alone.mixture.table[:, 0]
        if not queue:
            break
        integral.mixture = Mixture(space, table, integral.mixture.log_weights)


def _alone(common: Rounds, integral: Integral, members: Ints, tolerance: float, work: float) -> Integral:
    rounds = Rounds(common.sampler.alone(members), Aims(tolerance), work, common.rng)
    assert common.pool is not None
    place = common.sampler.space.positions(members[np.newaxis]) if common.sampler.coupler else None
    rounds.learn(joined([each.of_families(members, place) for each in (common.pool, integral.draws)]))
    common.sampler.meter.spend(WORK_TO_START_ALONE)
    return converged(rounds)
