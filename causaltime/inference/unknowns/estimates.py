"""What the final draws say of the unknowns themselves."""

import numpy as np

from causaltime.inference.spaces.mixture import Mixture, WeightedDraws
from causaltime.inference.spaces.weights import log_sum, resample
from causaltime.inference.unknowns.integral import Integral
from causaltime.inference.unknowns.priors import realise
from causaltime.model.answer import Estimate
from causaltime.model.arrays import Flags, Floats
from causaltime.model.hypotheses import Relation

_POINTS = 8192


def thinned(integral: Integral, count: int, rng: np.random.Generator) -> WeightedDraws:
    """Resample the final draws to `count` of equal posterior weight."""
    sampler, draws, mixture = integral.sampler, integral.draws, integral.mixture
    rows = resample(mixture.weights, count, rng)
    cells = np.repeat((rows if sampler.shared else 0 * rows)[:, np.newaxis], sampler.space.size, axis=1)
    table = mixture.table[rows]
    for family in np.flatnonzero(sampler.apart & (draws.table.max(axis=0) > -np.inf)):
        column = draws.table[:, family]
        cells[:, family] = rng.permutation(resample(np.exp(column - column.max()), count, rng))
    families = np.arange(sampler.space.size)
    scores = draws.table[cells, families] - draws.offsets[cells, families]
    offsets = np.subtract(table, scores, out=np.zeros_like(table), where=scores > -np.inf)
    values = sampler.layout.values(sampler.space.families.relations, draws.shared[rows], draws.local[cells, families])
    log_weights = mixture.log_evidence - mixture.rows.log_evidence[rows] - np.log(count)
    return WeightedDraws(values, offsets, Mixture(sampler.space, table, log_weights))


def estimates(integral: Integral, rng: np.random.Generator) -> tuple[Estimate, ...]:
    sampler, draws, mixture = integral.sampler, integral.draws, integral.mixture
    layout, space = sampler.layout, sampler.space
    effects, relations = space.families
    found: list[Estimate] = []

    def describe(names: list[str], scores: Floats, weights: Floats, cause: str | None, effect: str | None) -> None:
        if names and weights.any():
            chosen = scores[resample(weights, _POINTS, rng)]
            numbers = realise(layout.model, lambda name: chosen[:, names.index(name)] if name in names else np.zeros(1))
            for name in names:
                ordered = np.sort(numbers[name])
                low, high = ordered[[_POINTS // 20, -_POINTS // 20]].tolist()
                found.append(Estimate(name, cause, effect, float(ordered.mean()), low, high))

    for relation in (Relation.GENERATIVE, Relation.PREVENTATIVE) if layout.shared else ():
        scores = draws.shared[:, [layout.shared.index(name) for name in layout.of[relation]]]
        describe(layout.of[relation], scores, _with_any(mixture, (relations == relation).any(axis=1)), None, None)
    if not sampler.local_size:
        return tuple(found)
    cells, columns = _cell_weights(integral), layout.link_columns(relations)
    for effect in space.scored:
        own = np.flatnonzero(effects == effect)
        scores = draws.local[:, own].reshape(-1, sampler.local_size)
        describe(layout.background, scores, cells[:, own].ravel(), None, space.nodes[effect])
        for cause, relation in np.ndindex(len(space.nodes) if layout.width else 0, 3):
            if relation and len(linked := own[relations[own, cause] == relation]):
                wanted = columns[linked, cause, np.newaxis] + np.arange(layout.width)
                scores = draws.local[:, linked[:, np.newaxis], wanted].reshape(-1, layout.width)
                names = layout.of[Relation(relation)]
                describe(names, scores, cells[:, linked].ravel(), space.nodes[cause], space.nodes[effect])
    return tuple(found)


def _with_any(mixture: Mixture, marked: Flags) -> Floats:
    """[row]: the posterior of that row together with a structure that has one of the marked families."""
    expected = mixture.rows.chances @ marked
    without = mixture.space.weigh(np.where(marked, -np.inf, mixture.table), chances=False).log_evidence
    chance = -np.expm1(np.minimum(without - np.maximum(mixture.rows.log_evidence, -1e300), 0.0))
    # A rare family hardly ever comes with another, and the difference above would be all rounding.
    return np.asarray(mixture.weights * np.where(expected < 1e-4, expected, chance))


def _cell_weights(integral: Integral) -> Floats:
    """[draw, family]: the posterior of each family with that draw of its local unknowns."""
    sampler, draws, mixture = integral.sampler, integral.draws, integral.mixture
    apart = draws.table[:, sampler.apart]
    weights = mixture.weights[:, np.newaxis] * mixture.rows.chances if sampler.shared else np.empty_like(draws.table)
    weights[:, sampler.apart] = np.exp(apart - np.maximum(log_sum(apart), -1e300)) * mixture.chances[sampler.apart]
    return weights
