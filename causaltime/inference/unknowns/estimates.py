"""What the final draws say of the unknowns themselves."""

import numpy as np

from causaltime.inference.spaces.mixture import Mixture, WeightedDraws
from causaltime.inference.spaces.weights import log_sum, resample
from causaltime.inference.unknowns.integral import Integral
from causaltime.inference.unknowns.sampler import Draws, Sampler
from causaltime.model.answer import Estimate
from causaltime.model.arrays import Flags, Floats
from causaltime.model.laws import Number

_POINTS = 8192
_RARE = 1e-4


def thinned(sampler: Sampler, draws: Draws, mixture: Mixture, count: int, rng: np.random.Generator) -> WeightedDraws:
    """Resample the draws to `count` of equal posterior weight, in random order."""
    rows = rng.permutation(resample(mixture.weights, count, rng))
    cells = np.repeat((rows if sampler.shared else 0 * rows)[:, np.newaxis], sampler.space.size, axis=1)
    for family in np.flatnonzero(sampler.apart & (draws.table.max(axis=0) > -np.inf)):
        column = draws.table[:, family]
        cells[:, family] = rng.permutation(resample(np.exp(column - column.max()), count, rng))
    local = draws.local[cells, np.arange(sampler.space.size)]
    values = sampler.layout.values(sampler.space.families, draws.shared[rows], local)
    log_weights = mixture.log_evidence - mixture.rows.log_evidence[rows] - np.log(count)
    return WeightedDraws(values, Mixture(sampler.space, mixture.table[rows], log_weights, mixture.couplings[rows]))


def estimates(integral: Integral, rng: np.random.Generator) -> tuple[Estimate, ...]:
    """The shared unknowns, and then each effect's: its background's and its links'."""
    sampler, draws, mixture = integral.sampler, integral.draws, integral.mixture
    layout, space, shared, own = sampler.layout, sampler.space, [], []
    for usual in layout.usual.values():
        columns = [column for column, name in enumerate(layout.shared) if name in usual.stated()]
        if columns and (weights := _with_any(mixture, sampler.takes[:, columns].sum(axis=1) > 0)).any():
            numbers = layout.numbers(usual, draws.shared[resample(weights, _POINTS, rng)])
            shared += _described(numbers, [layout.shared[column] for column in columns], None, None)
    cells = _cell_weights(integral)
    for places in layout.places(space.families):
        names, effects = places.mechanism.unknowns(own=True), space.families.effect[places.family]
        for cause, effect in {*zip(places.cause.tolist(), effects.tolist(), strict=True)} if names else ():
            here = np.flatnonzero((places.cause == cause) & (effects == effect))
            if (weights := cells[:, places.family[here]].ravel()).any():
                draw, place = np.divmod(resample(weights, _POINTS, rng), len(here))
                own_columns = places.column[here[place], np.newaxis] + np.arange(len(names))
                scores = draws.local[draw[:, np.newaxis], places.family[here[place], np.newaxis], own_columns]
                numbers = layout.numbers(places.mechanism, draws.shared[draw], scores[:, np.newaxis])
                own += _described(numbers, names, None if cause < 0 else space.nodes[cause], space.nodes[effect])
    return (*shared, *sorted(own, key=lambda estimate: (estimate.effect, estimate.cause or "")))


def _described(numbers: dict[str, Number], names: list[str], cause: str | None, effect: str | None) -> list[Estimate]:
    ordered = {name: np.sort(numbers[name], axis=None) for name in names}
    return [
        Estimate(name, cause, effect, float(values.mean()), *values[[_POINTS // 20, -_POINTS // 20]].tolist())
        for name, values in ordered.items()
    ]


def _with_any(mixture: Mixture, marked: Flags) -> Floats:
    """[row]: the posterior of that row together with a structure that has one of the marked families."""
    expected = mixture.rows.chances @ marked
    without = mixture.rescored(np.where(marked, -np.inf, mixture.table)).rows.log_evidence
    chance = -np.expm1(np.minimum(without - np.maximum(mixture.rows.log_evidence, -1e300), 0.0))
    # A rare family hardly ever comes with another, and the difference above would be all rounding.
    return np.asarray(mixture.weights * np.where(expected < _RARE, expected, chance))


def _cell_weights(integral: Integral) -> Floats:
    """[draw, family]: the posterior of each family with that draw of its local unknowns."""
    sampler, draws, mixture = integral.sampler, integral.draws, integral.mixture
    apart = draws.table[:, sampler.apart]
    weights = mixture.weights[:, np.newaxis] * mixture.rows.chances if sampler.shared else np.empty_like(draws.table)
    weights[:, sampler.apart] = np.exp(apart - np.maximum(log_sum(apart), -1e300)) * mixture.chances[sampler.apart]
    return weights
