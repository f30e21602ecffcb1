"""The entropy over structures of many posteriors at once."""

import math
from collections.abc import Callable

import numpy as np

from causaltime.inference.spaces.mixture import Mixture
from causaltime.inference.spaces.sizes import WORK_PER_GATE
from causaltime.kernels.compiling import kernel, loop
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal

_MOST_STRUCTURES = 4096
_LEAST_COVERED = 0.995


QUARTERS = 4
"""A mixture's draws are also taken by halves and by quarters, which shows how the entropy depends on their number."""

Entropy = Callable[[Floats, Ints], Floats]
"""From gains in log-likelihood [posterior, draw, family], and the draw that each came from, to entropies in bits.

They are [level, posterior]: under all draws; and, if there are several, under that draw's half and its quarter. They
are NaN where nothing explains the gains."""


def entropy_after(mixture: Mixture, meter: Meter) -> Entropy:
    space = mixture.space
    if len(mixture.table) == 1:

        def entropy(gains: Floats, rows: Ints) -> Floats:
            meter.spend(WORK_PER_GATE * len(space.circuit.gates) * len(gains))
            weighed = space.weigh(mixture.table + gains[:, 0], chances=False)
            known = (weighed.log_evidence > -math.inf) & ~np.isnan(gains[:, 0]).any(axis=1)
            return np.where(known, weighed.entropy_bits, math.nan)[np.newaxis]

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

    def mixed_entropy(gains: Floats, rows: Ints) -> Floats:
        meter.spend(len(gains) * len(mixture.table) * (0.01 * space.size + 0.0005 * members.size))
        return _mixed_entropy(mixture.table + gains, mixture.log_weights, space.slot, members, prior, rows)

    return mixed_entropy


@loop
def _scale(table: Floats, log_weights: Floats, slot: Ints, peaks: Floats, scaled: Floats, weights: Floats) -> None:
    """Write each family's likelihood [family, draw] against its effect's best, and each draw's weight given those."""
    heaviest = -math.inf
    for draw in range(len(table)):
        for place in range(len(peaks)):
            peaks[place] = -1e300
        for family in range(len(slot)):
            peaks[slot[family]] = max(peaks[slot[family]], table[draw, family])
        for family in range(len(slot)):
            scaled[family, draw] = math.exp(table[draw, family] - peaks[slot[family]])
        weights[draw] = log_weights[draw]
        for peak in peaks:
            weights[draw] += peak
        heaviest = max(heaviest, weights[draw])
    for draw in range(len(table)):
        weights[draw] = math.exp(weights[draw] - heaviest)


@kernel
def _mixed_entropy(tables: Floats, log_weights: Floats, slot: Ints, members: Ints, prior: Floats, rows: Ints) -> Floats:
    count, draws, families = tables.shape
    entropy, scaled, terms = np.empty((3, count)), np.empty((families, draws)), np.empty(draws)
    peaks, weights, masses = np.empty(members.shape[1]), np.empty(draws), np.empty(QUARTERS)
    for posterior in range(count):
        _scale(tables[posterior], log_weights, slot, peaks, scaled, weights)
        own, sums = rows[posterior] * QUARTERS // draws, np.zeros((3, 2))
        for structure in range(len(members)):
            for draw in range(draws):
                terms[draw] = weights[draw]
            for family in members[structure]:
                for draw in range(draws):
                    terms[draw] *= scaled[family, draw]
            for quarter in range(QUARTERS):
                masses[quarter] = (
                    prior[structure] * terms[quarter * draws // QUARTERS : (quarter + 1) * draws // QUARTERS].sum()
                )
            for level, mass in enumerate((masses.sum(), masses[own] + masses[own ^ 1], masses[own])):
                sums[level, 0], sums[level, 1] = (
                    sums[level, 0] + mass,
                    sums[level, 1] + (mass * math.log(mass) if mass else 0.0),
                )
        for level in range(3):
            entropy[level, posterior] = (math.log(sums[level, 0]) - sums[level, 1] / sums[level, 0]) / math.log(2.0)
    return entropy
