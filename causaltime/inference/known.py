"""The posterior at known parameters: a first look at every family, then effort where the posterior lies."""

import math
from functools import lru_cache

import numpy as np

from causaltime.inference.admission import cheaper_ways
from causaltime.inference.spaces.mixture import NOTABLE, Coupler, Mixture, WeightedDraws
from causaltime.inference.spaces.space import Space
from causaltime.inference.trajectory import known_beliefs
from causaltime.inference.unexplained import unexplained
from causaltime.inference.unknowns.layout import Layout, layout_of
from causaltime.kernels.work import Meter
from causaltime.model.answer import Belief, Caveat, Estimate, Posterior
from causaltime.model.arrays import Floats, Ints
from causaltime.model.question import Options, Question
from causaltime.schemes.likelihood import Likelihood, Values, pick

_LOOSE = 0.25
"""The standard error for a family that is reported, or might have mattered, but carries no posterior."""
_DOUBT = 4.0
"""How many standard errors too low a score may be."""
_WILD = 100.0
"""A margin of doubt, in nats, that is worth lessening wherever the family stands."""
_CONTENDER = 1e-3
"""A family that could have this much posterior, were its loose estimate too low, is held to the tolerance."""


class Known:
    """A `Solution` with no unknown parameter."""

    def __init__(
        self,
        question: Question,
        space: Space,
        scheme: Likelihood,
        meter: Meter,
        rng: np.random.Generator,
        coupler: Coupler | None = None,
    ) -> None:
        self._question, self._space, self._scheme, self._rng = question, space, scheme, rng
        self.values = values = (_few_values if space.size < 10_000 else _values)(layout_of(question), space)
        scores, asked = scheme.score(space.families, values, math.inf, rng), np.full(space.size, math.inf)
        couplings = coupler(space, values) if coupler else None
        while True:
            table, (errors,), _ = scores.bounded()
            mixture = Mixture(space, table, None, couplings)
            wanted = _wanted(mixture, errors, question.options) if errors.any() else asked
            if not (pending := (errors > wanted) & (wanted < asked)).any():
                break
            # Loose first: it may show that a tight estimate is not needed.
            tolerance = wanted[pending].max()
            chosen = np.flatnonzero(pending & (wanted == tolerance))
            better, asked[chosen] = (
                scheme.score(*pick(space.families, values, chosen), float(tolerance), rng),
                tolerance,
            )
            # A first look's noise is only a guess, so any later estimate is better.
            improved = (better.error[0] <= errors[chosen]) | (
                (better.error[0] < math.inf) & (scores.noise[0, chosen] > 0)
            )
            scores[0, chosen[improved]] = better[0, improved]
        if mixture.log_evidence == -math.inf:
            raise unexplained(question, space, scheme, values, table[0] > -math.inf)
        self.mixture = mixture
        self.exact, self._errors = not errors.any(), np.where(table[0] > -math.inf, errors, 0.0)

    @property
    def advice(self) -> str:
        return f"{'; or '.join(['Give a narrower delay', *cheaper_ways(self._question)])}."

    def links(self) -> Floats:
        return self.mixture.links()

    def log_sides(self) -> Floats:
        return self.mixture.log_sides()

    def structure_errors(self, members: Ints) -> Floats:
        return np.asarray(np.sqrt((self._errors**2)[members].sum(axis=1)))

    def evidence_error(self) -> float:
        if self.exact:
            return 0.0
        # The families of one effect may share random numbers, so their errors are added in full.
        mixture, errors = self.mixture, self._errors
        by_effect = np.add.reduceat(
            mixture.chances * np.where(errors < math.inf, errors, 1 / NOTABLE**0.5), self._space.starts
        )
        error, rough = math.sqrt(by_effect @ by_effect), (errors > _LOOSE) & (errors < math.inf)
        if not rough.any():
            return error
        # A rough estimate has little posterior by its own account, but may be far too low.
        return max(
            error,
            (mixture.rescored(mixture.table + 3 * np.where(rough, errors, 0.0)).log_evidence - mixture.log_evidence)
            / 3,
        )

    def estimates(self) -> tuple[Estimate, ...]:
        return ()

    def caveats(self, answer: Posterior) -> tuple[Caveat, ...]:
        return ()

    def draws(self, count: int) -> WeightedDraws:
        return WeightedDraws(self.values, self.mixture)

    def beliefs(self, final: Posterior) -> tuple[tuple[Belief, ...], tuple[Caveat, ...]]:
        return known_beliefs(self._space, self._scheme, self.values, self._question.options.at, self._rng), ()


def _values(layout: Layout, space: Space) -> Values:
    return layout.values(space.families, np.empty((1, 0)), np.empty((1, space.size, 0)))


_few_values = lru_cache(maxsize=64)(_values)


def _wanted(mixture: Mixture, errors: Floats, options: Options) -> Floats:
    """[family]: the standard error that each needs, as the table stands."""
    space, scores, loose = mixture.space, mixture.table[0], max(_LOOSE, options.tolerance)
    # An estimate of zero says little, since every sampled assignment may have met a dead end.
    wanted = np.where(scores == -math.inf, loose, math.inf)
    if mixture.log_evidence == -math.inf:
        return wanted
    # An upper bound may be any amount too high, but is never too low.
    fall = _DOUBT * np.minimum(errors, 1e6)
    rise = np.where(errors < math.inf, fall, 0.0)
    least = mixture.rescored((scores - fall)[np.newaxis]).chances
    rivals = np.add.reduceat(mixture.chances * fall, space.starts)[space.slot]
    with np.errstate(divide="ignore"):
        hope = np.maximum(np.log(least) + fall + rise, np.log(mixture.chances) + rise + rivals)
    wanted[(hope > math.log(NOTABLE)) | (rise > _WILD)] = loose
    wanted[mixture.ranked(options.top)[0]] = loose
    if options.named:
        wanted[space.members(options.named)] = loose
    notable = mixture.chances > NOTABLE / 2
    estimated = len(np.unique(space.slot[notable & (errors > 0)]))
    if (rise > _DOUBT * loose).any():
        contenders = mixture.rescored((scores + rise)[np.newaxis]).chances > _CONTENDER
        wanted[contenders & (errors > 2 * loose)] = options.tolerance
    wanted[notable] = options.tolerance / math.sqrt(max(estimated, 1))
    return wanted
