"""The belief as it stood at given times."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from causaltime.inference.spaces.mixture import NOTABLE
from causaltime.inference.spaces.space import Space
from causaltime.model.answer import Belief
from causaltime.model.arrays import Floats
from causaltime.model.errors import Refusal
from causaltime.schemes.likelihood import Likelihood, Values
from causaltime.schemes.scores import TOO_TANGLED

_MOST_CELLS = 4_000_000
_RANGE = 500.0
"""In nats: well within a double's."""


def known_beliefs(
    space: Space, scheme: Likelihood, values: Values, at: Sequence[float], rng: np.random.Generator
) -> tuple[Belief, ...]:
    beliefs: list[Belief] = []
    step = max(_MOST_CELLS // space.size, 1)
    for start in range(0, len(at), step):
        times = at[start : start + step]
        table, errors, _ = scheme.history(space.families, values, np.array(times), rng)[:, 0].bounded()
        log_evidence, entropy, chances = space.weigh(table)
        if log_evidence.min() == -math.inf:
            raise nothing_yet(times[int(log_evidence.argmin())])
        if chances[errors == math.inf].max(initial=0.0) > NOTABLE:
            raise Refusal(("options", "at"), TOO_TANGLED)
        links = space.links(chances)
        log_odds = space.log_odds(links, partial(_log_sides, space, table, links))
        beliefs += map(Belief, times, links, entropy.tolist(), log_odds)
    return tuple(beliefs)


def _log_sides(space: Space, table: Floats, links: Floats) -> Floats:
    """[absent or present, time, cause, effect]. Where no product of scores can underflow, a chance of 0 is true."""
    sides, terms = np.log((links[..., 0], links[..., 1] + links[..., 2])), np.append(space.circuit.bias, 0.0)
    spreads = table.max(axis=1) - table.min(axis=1, where=table > -math.inf, initial=math.inf)
    for row in np.flatnonzero((spreads + np.ptp(terms[terms > -math.inf])) * (len(space.scored) + 1) > _RANGE).tolist():
        sides[:, row] = space.log_sides(table[row, np.newaxis], np.zeros(1))
    return sides


def nothing_yet(time: float) -> Refusal:
    return Refusal(
        ("options", "at"),
        f"No structure explains what had been seen by {time:.10g}, since only a later cause in the same bin can. "
        "Ask at the edges of bins, or give `model.background` a rate.",
    )
