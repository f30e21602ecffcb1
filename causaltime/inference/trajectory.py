"""The belief as it stood at given times."""

import math
from collections.abc import Sequence

import numpy as np

from causaltime.inference.spaces.space import Space
from causaltime.model.answer import Belief
from causaltime.model.errors import Refusal
from causaltime.schemes.likelihood import Likelihood, Values

_MOST_CELLS = 4_000_000


def known_beliefs(
    space: Space, scheme: Likelihood, values: Values, at: Sequence[float], rng: np.random.Generator
) -> tuple[Belief, ...]:
    beliefs: list[Belief] = []
    step = max(_MOST_CELLS // space.size, 1)
    for start in range(0, len(at), step):
        times = at[start : start + step]
        log_evidence, entropy, chances = space.weigh(scheme.history(space.families, values, np.array(times), rng)[:, 0])
        if log_evidence.min() == -math.inf:
            raise nothing_yet(times[int(log_evidence.argmin())])
        beliefs += map(Belief, times, space.links(chances), entropy.tolist())
    return tuple(beliefs)


def nothing_yet(time: float) -> Refusal:
    return Refusal(
        ("options", "at"),
        f"No structure explains what had been seen by {time:.10g}, since only a later cause in the same bin can. "
        "Ask at the edges of bins, or give `model.background` a rate.",
    )
