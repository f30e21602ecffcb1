"""Random numbers that belong to one chain, and the priors and proposals that are drawn from."""

import math
from typing import Any

from causaltime.kernels.chance import branch
from causaltime.kernels.chance import uniform as uniform_of
from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import ZERO
from causaltime.learning.state import QUANTILES
from causaltime.model.arrays import Floats

Tally = Any


@loop
def uniform(tally: Tally) -> float:
    """Strictly between 0 and 1."""
    tally.random = branch(tally.random, ZERO)
    return uniform_of(tally.random)


@loop
def logistic(tally: Tally) -> float:
    share = uniform(tally)
    return math.log(share / (1.0 - share))


@loop
def first_above(values: Floats, value: float) -> int:
    """In sorted values; the last place if there is none."""
    low, high = 0, len(values) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (low, middle) if values[middle] > value else (middle + 1, high)
    return low


@loop
def share_at(cumulative: Floats, place: int) -> float:
    return cumulative[place] - (cumulative[place - 1] if place else 0.0)


@loop
def prior_weight(quantiles: Floats, tally: Tally) -> float:
    place = uniform(tally) * QUANTILES
    cell = int(place)
    return quantiles[cell] + (place - cell) * (quantiles[cell + 1] - quantiles[cell])


@loop
def weight_density(quantiles: Floats, weight: float) -> float:
    """Of the prior. A stated number has a density of 1."""
    if not quantiles[0] <= weight <= quantiles[QUANTILES]:
        return 0.0
    above = first_above(quantiles, weight)
    width = quantiles[above] - quantiles[above - 1]
    return 1.0 / (QUANTILES * width) if width > 0.0 else 1.0
