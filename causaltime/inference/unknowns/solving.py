"""A question with unknown parameters, put to the integrator: as it stands, and as it stood at earlier times."""

import math
from functools import partial

import numpy as np

from causaltime.inference.admission import cheaper_ways
from causaltime.inference.precision import judge
from causaltime.inference.spaces.mixture import Coupler, WeightedDraws
from causaltime.inference.spaces.space import Space
from causaltime.inference.trajectory import nothing_yet
from causaltime.inference.unexplained import unexplained
from causaltime.inference.unknowns.aims import Aims
from causaltime.inference.unknowns.estimates import estimates, thinned
from causaltime.inference.unknowns.integral import ROUGH, Integral
from causaltime.inference.unknowns.interpolation import Interpolated
from causaltime.inference.unknowns.layout import layout_of
from causaltime.inference.unknowns.reintegration import integral_of
from causaltime.inference.unknowns.rounds import TooCostly
from causaltime.inference.unknowns.sampler import Sampler, Scorer
from causaltime.inference.unknowns.targets import unevenness
from causaltime.kernels.work import Meter
from causaltime.model.answer import Belief, Caveat, Estimate, Posterior
from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal
from causaltime.model.laws import Gamma
from causaltime.model.question import Question
from causaltime.schemes.likelihood import DRAW_NOISE, Families, Likelihood, Values
from causaltime.schemes.scores import Scores
from causaltime.schemes.table import SCHEMES

_SMOOTH = {"strength", "peak", "prevention.strength", "background.rate", "background.mean"}
"""Unknowns in which the likelihood has one peak, given a Poisson background."""
_WORTH_A_LOOK = 1000.0
"""The work of one draw above which some family may be worth interpolating."""
_SURVEY = 256
_CANDIDATES_PER_DRAW, _MOST_CANDIDATES = 4, 1e7
"""Effective draws to resample each one from, so that few come twice; and the most cells of their table."""


class Integrated:
    """A `Solution` with unknown parameters."""

    exact, values = False, None

    def __init__(
        self,
        question: Question,
        space: Space,
        scheme: Likelihood,
        meter: Meter,
        rng: np.random.Generator,
        coupler: Coupler | None = None,
    ) -> None:
        self._question, self._space, self._scheme, self._meter, self._rng = question, space, scheme, meter, rng
        options, sampler = question.options, Sampler(question, space, self._scores, meter, coupler)
        self._choose_scorer(sampler)
        work = meter.remaining * (0.3 if options.at else 0.7 if options.attribution else 0.9)
        self.integral = self._integral(sampler, Aims(options.tolerance, options.top, options.named), work)
        self.mixture, self.links, self.log_sides = self.integral.mixture, self.integral.links, self.integral.log_sides
        if self.mixture.log_evidence == -math.inf:
            medians = sampler.layout.values(space.families, *_medians(sampler))
            raise unexplained(question, space, scheme, medians, self.integral.draws.table.max(axis=0) > -math.inf)

    @property
    def advice(self) -> str:
        question = self._question
        ways = [f"Give numbers or narrower priors for some of {', '.join(layout_of(question).unknowns)}"]
        ways += ['use "sharing": "shared"'] * (question.model.sharing == "per_link")
        ways += ["list fewer times in `options.at`"] * bool(question.options.at)
        return f"{'; or '.join(ways + cheaper_ways(question))}."

    def structure_errors(self, members: Ints) -> Floats:
        return self.integral.whole_errors(members)

    def evidence_error(self) -> float:
        return float(self.integral.whole_errors()[0])

    def estimates(self) -> tuple[Estimate, ...]:
        return estimates(self.integral, self._rng)

    def draws(self, count: int) -> WeightedDraws:
        sampler, draws, mixture = self.integral.sampler, self.integral.draws, self.mixture
        uneven = (
            unevenness(mixture.joint[np.newaxis])[0] if sampler.shared else mixture.chances @ unevenness(draws.table.T)
        )
        wanted = int(min(_CANDIDATES_PER_DRAW * count * uneven, _MOST_CANDIDATES / sampler.space.size))
        if wanted > len(draws.table):
            draws = sampler.draw(self._rng.random((wanted, sampler.dimensions)))
            mixture = sampler.mixture(draws)
        return thinned(sampler, draws, mixture, count, self._rng)

    def beliefs(self, final: Posterior) -> tuple[tuple[Belief, ...], tuple[Caveat, ...]]:
        """Each time has an integral of its own, since draws that suit the final posterior are too narrow early on."""

        def scorer(time: float, families: Families, values: Values) -> Scores:
            return self._scheme.history(families, values, np.array([time]), self._rng)[0]

        question, meter, trajectory, worst = self._question, self._meter, [], 0.0
        options, end = question.options, max(timeline.end for timeline in question.timelines)
        for done, time in enumerate(options.at):
            if time >= end:
                trajectory.append(Belief(time, final.links, final.entropy_bits, final.log_odds))
                continue
            sampler = Sampler(question, self._space, partial(scorer, time), meter)
            integral = self._integral(
                sampler, Aims(options.tolerance), 0.9 * meter.remaining / (len(options.at) - done)
            )
            if integral.mixture.log_evidence == -math.inf:
                raise nothing_yet(time)
            worst, links = max(worst, float(integral.whole_errors()[0])), integral.links()
            judge(worst, options.tolerance, self.advice)
            log_odds = self._space.log_odds(links, integral.log_sides)
            trajectory.append(Belief(time, links, integral.mixture.entropy_bits(1, self._rng), log_odds))
        return tuple(trajectory), judge(worst, options.tolerance, self.advice)

    def _scores(self, families: Families, values: Values) -> Scores:
        return self._scheme.score(families, values, DRAW_NOISE, self._rng)

    def _choose_scorer(self, sampler: Sampler) -> None:
        """Interpolate, if that is safe and scores are dear."""
        layout, question, before = sampler.layout, self._question, self._meter.spent
        regular = any(not each.relation and isinstance(each.law, Gamma) for each in layout.used)
        row = SCHEMES[question.scheme]
        if regular or not _SMOOTH.issuperset(layout.unknowns) or row.cost(question) < _WORTH_A_LOOK / 100:
            return
        if row.cost(question) < _WORTH_A_LOOK:
            families = sampler.space.families
            self._scheme.score(families, layout.values(families, *_medians(sampler)), math.inf, self._rng)
            if self._meter.spent - before < _WORTH_A_LOOK * len(families.effect) / 4:
                return
        scorer: Scorer = Interpolated(self._scheme, row.chances, question.options.tolerance / 2, self._meter, self._rng)
        sampler.scorer = scorer
        # A wide batch lets the first points be well spread.
        sampler.draw(self._rng.random((_SURVEY, sampler.dimensions)))

    def _integral(self, sampler: Sampler, aims: Aims, work: float) -> Integral:
        try:
            return integral_of(sampler, aims, work, self._rng)
        except TooCostly:
            detail = "Integrating the unknown parameters would take too long with this much data and these hypotheses."
            raise Refusal(("model",), f"{detail} {self.advice}") from None

    def caveats(self, answer: Posterior) -> tuple[Caveat, ...]:
        """Improbable structures are not held to the tolerance, but people publish their Bayes factors."""
        errors = [each.log_likelihood_se for each in (answer.structures, answer.named) if each is not None]
        if not (count := sum(int(((each > ROUGH) & (each < math.inf)).sum()) for each in errors if each is not None)):
            return ()
        detail = (
            f"The log-likelihoods with a standard error above {ROUGH} ({count} of them) rest on a few draws, and are "
            "more likely too low than too high. For a Bayes factor, list the structures to compare in `structures`."
        )
        return (Caveat("rough_likelihoods", detail),)


def _medians(sampler: Sampler) -> tuple[Floats, Floats]:
    """One draw of scores at the middle of every prior."""
    return np.zeros((1, len(sampler.layout.shared))), np.zeros((1, sampler.space.size, sampler.local_size))
