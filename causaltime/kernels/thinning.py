"""Keeping a few of many weighted things without bias: Fearnhead and Clifford's optimal resampling (2003)."""

import math

from causaltime.kernels.chance import Stream, next_uniform
from causaltime.kernels.compiling import kernel, loop
from causaltime.model.arrays import Floats

DROPPED = -1.0


@loop
def _threshold(weights: Floats, budget: int) -> float:
    """The weight c at which the sum of min(1, weight / c) is the budget."""
    threshold, large = math.inf, -1
    while True:
        above, below = 0, 0.0
        for weight in weights:
            # Arithmetic, since the processor could not predict a branch.
            above, below = above + (weight >= threshold), below + weight * (weight < threshold)
        if above <= large or above >= budget:
            return threshold
        threshold, large = below / (budget - above), above


@kernel
def thin(weights: Floats, budget: int, spared: int, stream: Stream) -> None:
    """Mark all but about `budget` weights as DROPPED, and raise light survivors to keep each one's expectation.

    The one at the index `spared` is left as it is.
    """
    if len(weights) <= budget:
        return
    threshold = _threshold(weights, budget)
    until_next = next_uniform(stream) * threshold
    for index in range(len(weights)):
        if weights[index] <= threshold and index != spared:
            until_next -= weights[index]
            weights[index] = threshold if until_next < 0.0 else DROPPED
            until_next += threshold if until_next < 0.0 else 0.0
