"""The family table at known parameters: a first look at every family, then effort where the posterior lies."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.inference.spaces.mixture import NOTABLE, Mixture
from causaltime.inference.spaces.space import Space
from causaltime.inference.unexplained import unexplained
from causaltime.inference.unknowns.layout import known_values
from causaltime.model.arrays import Floats, Ints
from causaltime.model.question import Options, Question
from causaltime.schemes.likelihood import Likelihood

_LOOSE = 0.25
"""The standard error for a family that is reported, or might have mattered, but carries no posterior."""
_DOUBT = 4.0
"""How many standard errors too low a score may be."""


class KnownTable(NamedTuple):
    mixture: Mixture
    errors: Floats
    """[family]"""

    def structure_errors(self, members: Ints) -> Floats:
        return np.asarray(np.sqrt((self.errors**2)[members].sum(axis=1)))

    def evidence_error(self) -> float:
        """The families of one effect may share random numbers, so their errors are added in full."""
        by_effect = np.add.reduceat(self.mixture.chances * self.errors, self.mixture.space.starts)
        return math.sqrt(by_effect @ by_effect)


def known_table(question: Question, space: Space, scheme: Likelihood, rng: np.random.Generator) -> KnownTable:
    options, values = question.options, known_values(question.model)
    table, (errors,) = scheme.score(space.families, values, math.inf, rng)
    mixture = Mixture(space, table)
    asked = np.full(space.size, math.inf)
    while errors.any():
        wanted = _wanted(mixture, errors, options)
        pending = (errors > wanted) & (wanted < asked)
        if not pending.any():
            break
        # Loose first: it may show that a tight estimate is not needed.
        tolerance = wanted[pending].max()
        chosen = np.flatnonzero(pending & (wanted == tolerance))
        (table[0, chosen],), (errors[chosen],) = scheme.score(space.subset(chosen), values, float(tolerance), rng)
        asked[chosen] = tolerance
        mixture = Mixture(space, table)
    if mixture.log_evidence == -math.inf:
        raise unexplained(question, space, scheme, values, table[0] > -math.inf)
    return KnownTable(mixture, np.where(table[0] > -math.inf, errors, 0.0))


def _wanted(mixture: Mixture, errors: Floats, options: Options) -> Floats:
    """[family]: the standard error that each needs, as the table stands."""
    space, scores = mixture.space, mixture.table[0]
    loose = max(_LOOSE, options.tolerance)
    # An estimate of zero says little, since every sampled assignment may have met a dead end.
    wanted = np.where(scores == -math.inf, loose, math.inf)
    if mixture.log_evidence == -math.inf:
        return wanted
    margin = _DOUBT * np.minimum(errors, 1e6)
    (chances,) = space.weigh((scores - margin)[np.newaxis]).chances
    rivals = np.add.reduceat(mixture.chances * margin, space.starts)[space.slot]
    with np.errstate(divide="ignore"):
        hope = np.maximum(np.log(chances) + 2 * margin, np.log(mixture.chances) + margin + rivals)
    wanted[(hope > math.log(NOTABLE)) | (margin > 100)] = loose
    wanted[mixture.leaders(options.top)] = loose
    if options.named:
        wanted[space.members(options.named)] = loose
    notable = mixture.chances > NOTABLE / 2
    estimated = len(np.unique(space.slot[notable & (errors > 0)]))
    wanted[notable] = options.tolerance / math.sqrt(max(estimated, 1))
    return wanted
