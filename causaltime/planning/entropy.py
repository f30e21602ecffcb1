"""The entropy over structures of many posteriors at once."""

import math
from collections.abc import Callable

import numpy as np

from causaltime.inference.spaces.mixture import Mixture
from causaltime.inference.spaces.sizes import WORK_PER_GATE
from causaltime.kernels.compiling import kernel
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal

_MOST_STRUCTURES = 4096
_LEAST_COVERED = 0.995


def entropy_after(mixture: Mixture, meter: Meter) -> Callable[[Floats], Floats]:
    """A function from gains in log-likelihood [posterior, draw, family] to each posterior's entropy in bits.

    It is NaN where nothing explains the gains.
    """
    space = mixture.space
    if len(mixture.table) == 1:

        def entropy(gains: Floats) -> Floats:
            meter.spend(WORK_PER_GATE * len(space.circuit.gates) * len(gains))
            weighed = space.weigh(mixture.table + gains[:, 0], chances=False)
            return np.where(weighed.log_evidence > -math.inf, weighed.entropy_bits, math.nan)

        return entropy

    # Unknown parameters tie the nodes together, so the structures have to be listed.
    members, _ = mixture.ranked(_MOST_STRUCTURES)
    chances = np.exp(mixture.log_posterior(members))
    if chances.sum() < _LEAST_COVERED:
        raise Refusal(
            ("model",),
            f"With unknown parameters, interventions are weighed over at most {_MOST_STRUCTURES:,} structures, and "
            "more than that are still plausible. Give numbers for the parameters, or set `max_parents`.",
        )
    members = members[chances > 1e-4 / len(members)]
    log_prior = space.log_prior(members)
    prior = np.exp(log_prior - log_prior.max())

    def mixed_entropy(gains: Floats) -> Floats:
        meter.spend(len(gains) * len(mixture.table) * (0.01 * space.size + 0.0005 * members.size))
        return _mixed_entropy(mixture.table + gains, mixture.log_weights, space.slot, members, prior)

    return mixed_entropy


@kernel
def _mixed_entropy(tables: Floats, log_weights: Floats, slot: Ints, members: Ints, prior: Floats) -> Floats:
    count, draws, families = tables.shape
    entropy, scaled, terms = np.empty(count), np.empty((families, draws)), np.empty(draws)
    peaks, weights = np.empty(members.shape[1]), np.empty(draws)
    for posterior in range(count):
        heaviest = -math.inf
        for draw in range(draws):
            peaks[:] = -1e300
            for family in range(families):
                peaks[slot[family]] = max(peaks[slot[family]], tables[posterior, draw, family])
            for family in range(families):
                scaled[family, draw] = math.exp(tables[posterior, draw, family] - peaks[slot[family]])
            weights[draw] = log_weights[draw]
            for peak in peaks:
                weights[draw] += peak
            heaviest = max(heaviest, weights[draw])
        for draw in range(draws):
            weights[draw] = math.exp(weights[draw] - heaviest)
        total, weighted_logs = 0.0, 0.0
        for structure in range(len(members)):
            for draw in range(draws):
                terms[draw] = weights[draw]
            for family in members[structure]:
                for draw in range(draws):
                    terms[draw] *= scaled[family, draw]
            mass = 0.0
            for term in terms:
                mass += term
            if mass > 0.0:
                mass *= prior[structure]
                total, weighted_logs = total + mass, weighted_logs + mass * math.log(mass)
        entropy[posterior] = (math.log(total) - weighted_logs / total) / math.log(2.0)
    return entropy
