"""A question with unknown parameters, put to the integrator: as it stands, and as it stood at earlier times."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from causaltime.inference.precision import judge
from causaltime.inference.spaces.space import Space
from causaltime.inference.trajectory import nothing_yet
from causaltime.inference.unexplained import unexplained
from causaltime.inference.unknowns.integral import ROUGH, Integral
from causaltime.inference.unknowns.layout import unknown_names
from causaltime.inference.unknowns.priors import as_values, realise
from causaltime.inference.unknowns.reintegration import integral_of
from causaltime.inference.unknowns.rounds import TooCostly
from causaltime.inference.unknowns.sampler import Sampler
from causaltime.kernels.work import Meter
from causaltime.model.answer import Belief, Caveat, Posterior
from causaltime.model.arrays import Floats
from causaltime.model.errors import Refusal
from causaltime.model.question import Question
from causaltime.schemes.likelihood import Families, Likelihood, Values

_NOISE = 0.5
"""How noisy one draw's score may be. The average over draws absorbs it, and the standard error shows it."""


def integrate(question: Question, space: Space, scheme: Likelihood, meter: Meter, rng: np.random.Generator) -> Integral:
    def scorer(families: Families, values: Values) -> Floats:
        return scheme.score(families, values, _NOISE, rng).log_likelihood

    options = question.options
    budget = meter.remaining * (0.3 if options.at else 0.7 if options.attribution else 0.9)
    integral = _within(budget, question, Sampler(question, space, scorer, meter), rng)
    if integral.mixture.log_evidence == -math.inf:
        medians = as_values(question.model, realise(question.model, lambda _: np.zeros((1, 1))), 1)
        raise unexplained(question, space, scheme, medians, integral.draws.table.max(axis=0) > -math.inf)
    return integral


def beliefs(
    question: Question, space: Space, scheme: Likelihood, meter: Meter, rng: np.random.Generator, final: Posterior
) -> tuple[tuple[Belief, ...], tuple[Caveat, ...]]:
    """Each time has an integral of its own, since draws that suit the final posterior are far too narrow early on."""

    def scorer(time: float, families: Families, values: Values) -> Floats:
        return np.asarray(scheme.history(families, values, np.array([time]), rng)[0])

    options, end = replace(question.options, top=0, named=()), max(timeline.end for timeline in question.timelines)
    trajectory, worst = [], 0.0
    for done, time in enumerate(options.at):
        if time >= end:
            trajectory.append(Belief(time, final.links, final.entropy_bits))
            continue
        sampler = Sampler(question, space, partial(scorer, time), meter)
        integral = _within(
            0.9 * meter.remaining / (len(options.at) - done), replace(question, options=options), sampler, rng
        )
        if integral.mixture.log_evidence == -math.inf:
            raise nothing_yet(time)
        worst = max(worst, integral.evidence_error())
        caveats = judge(worst, options.tolerance, advice(question))
        trajectory.append(Belief(time, integral.links(), integral.mixture.entropy_bits(1, rng)))
    return tuple(trajectory), caveats if worst else ()


def _within(work: float, question: Question, sampler: Sampler, rng: np.random.Generator) -> Integral:
    try:
        return integral_of(sampler, question.options, work, rng)
    except TooCostly:
        detail = (
            "Integrating over the unknown parameters would take too long with this much data and so many hypotheses."
        )
        raise Refusal(("model",), f"{detail} {advice(question)}") from None


def advice(question: Question) -> str:
    ways = [f"Give numbers or narrower priors for some of {', '.join(unknown_names(question))}", "set `max_parents`"]
    if question.model.sharing == "per_link":
        ways.append('use "sharing": "shared"')
    if question.scheme == "event":
        ways.append('use "scheme": "rate"')
    if question.options.at:
        ways.append("list fewer times in `options.at`")
    return f"{'; or '.join(ways)}."


def rough(answer: Posterior) -> tuple[Caveat, ...]:
    """Improbable structures are not held to the tolerance, but people publish their Bayes factors."""
    errors = [each.log_likelihood_se for each in (answer.structures, answer.named) if each is not None]
    if not (count := sum(int((each > ROUGH).sum()) for each in errors if each is not None)):
        return ()
    detail = (
        f"The log-likelihoods with a standard error above {ROUGH} ({count} of them) rest on a few draws, and are more "
        "likely too low than too high. For a Bayes factor, list just the structures to compare in `structures`."
    )
    return (Caveat("rough_likelihoods", detail),)
