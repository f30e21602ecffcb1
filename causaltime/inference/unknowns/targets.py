"""What the proposals are aimed at: the posterior of the unknowns under each structure that has to be scored."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from causaltime.inference.spaces.mixture import NOTABLE, Mixture
from causaltime.inference.unknowns.sampler import Draws, Sampler
from causaltime.model.arrays import Floats, Ints
from causaltime.model.hypotheses import Structure

_MOST_TARGETS, _ELITE = 96, 20
_LIGHT_SHARE = 0.25
"""What is spent on improbable structures and on rare families, beside 1 for the notable ones."""


class Targets(NamedTuple):
    members: Ints
    notable: np.ndarray
    """[structure]"""


def targets_of(mixture: Mixture, top: int, named: Sequence[Structure]) -> Targets:
    """The structures that would be reported; of very many, the best and an even spread of the rest."""
    members = mixture.leaders(top, quickly=True) if top else np.empty((0, len(mixture.space.scored)), np.int64)
    members = members[(-mixture.log_posterior(members)).argsort(kind="stable")]
    members = members[: None if mixture.space.as_given else top]
    if named:
        members = np.concatenate((members, mixture.space.members(named)))
    if len(members) > _MOST_TARGETS:
        half = _MOST_TARGETS // 2
        members = members[np.r_[:half, np.linspace(half, len(members) - 1, half).astype(np.int64)]]
    log_likelihood = mixture.log_likelihood(members)
    members = members[log_likelihood > -math.inf]
    return Targets(members, mixture.log_posterior(members) > math.log(NOTABLE / 2))


def normalised(log_weights: Floats, elite: int = 1) -> Floats:
    """Each row scaled to sum to 1, with its `elite` greatest weights levelled, so that a fit never rests on a few."""
    elite = min(elite, log_weights.shape[1])
    best = np.partition(log_weights, -elite, axis=1)[:, -elite:]
    level = np.where(best > -math.inf, best, 1e300).min(axis=1, keepdims=True)
    weights = np.exp(np.minimum(log_weights - level, 0.0))
    return np.asarray(weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300))


def structure_terms(mixture: Mixture, members: Ints) -> Floats:
    """[structure, row]: the log of each row's term in the structure's likelihood."""
    terms = np.tile(mixture.log_weights, (len(members), 1))
    for families in mixture.columns_of(members).T:
        terms += mixture.columns[families]
    return terms


def unevenness(log_weights: Floats) -> Floats:
    """How many draws do the work of one from the posterior itself, for each row of weights."""
    return np.asarray(np.maximum((normalised(log_weights) ** 2).sum(axis=1) * log_weights.shape[1], 1.0))


def refit(
    sampler: Sampler, pool: Draws, mixture: Mixture, targets: Targets, need: Floats, settled: bool, exploring: float,
    rng: np.random.Generator,
) -> None:  # fmt: skip
    """Aim every proposal afresh. `need` says how far each target is from being well covered."""
    elite = int(min(1.2 * math.sqrt(len(pool.table)), _ELITE))
    own = np.ascontiguousarray(pool.table.T)
    if not sampler.shared:
        sampler.refit_local(pool, normalised(own, elite), exploring / 2, rng)
        return
    by_structure = normalised(structure_terms(mixture, targets.members), elite)
    with np.errstate(divide="ignore"):
        by_family = normalised(np.log(mixture.rows.chances.T) + mixture.joint, elite)
    shares = np.sqrt(need)
    for group in (targets.notable, ~targets.notable):
        shares[group] /= shares[group].sum()
    overall = normalised(mixture.joint[np.newaxis], elite)[0]
    # The summed variance of several estimates is least under the root of their summed squared posteriors.
    heavy = np.sqrt((shares * targets.notable) @ by_structure**2 + 0.25 * overall**2)
    light = np.sqrt((shares * ~targets.notable) @ by_structure**2 + (by_family**2).mean(axis=0))
    weights = np.hypot(heavy / heavy.sum(), _LIGHT_SHARE * light / light.sum())
    shares[~targets.notable] *= _LIGHT_SHARE**2
    sampler.shared.refit(pool.shared, weights, exploring, rng)
    if not sampler.local_size:
        return
    flows = np.zeros_like(by_family)
    for families, share, row in zip(targets.members, shares, by_structure, strict=True):
        flows[families] += share * row
    flows /= np.maximum(flows.sum(axis=1, keepdims=True), 1e-300)
    flows += 0.5 * by_family
    if not settled:
        # A family's own weights are free of the other effects' noise, though they favour shared values that suit it.
        now = sampler.shared.log_ratio(pool.shared)
        flows += normalised(own + (pool.log_weights - np.where(now > -math.inf, now, math.inf)), elite)
    flows[sampler.apart] = normalised(own[sampler.apart], elite)
    sampler.refit_local(pool, flows, exploring / 1.5, rng)
