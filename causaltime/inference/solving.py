"""The posterior under a scheme that has a likelihood."""

import math
from dataclasses import replace
from functools import cache
from pkgutil import resolve_name
from typing import Protocol

import numpy as np

from causaltime.inference.checking import stated_fits
from causaltime.inference.known import Known
from causaltime.inference.precision import judge
from causaltime.inference.reporting import report
from causaltime.inference.spaces.mixture import NOTABLE, Coupler, Mixture, WeightedDraws
from causaltime.inference.spaces.space import Space
from causaltime.inference.unknowns.layout import layout_of
from causaltime.kernels.work import Meter
from causaltime.model import limits
from causaltime.model.answer import Belief, Caveat, Estimate, Posterior
from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Graphs, Relation, has_cycle
from causaltime.model.question import Question
from causaltime.schemes.likelihood import Families, Likelihood, Values, pick
from causaltime.schemes.table import SCHEMES

_ATTRIBUTED_DRAWS = 256
_LEAST_COUPLING = 0.05
"""In nats. Beyond this, attributions that take no account of cycles of ties would show them."""

named = cache(resolve_name)


class Solution(Protocol):
    """A family table with its errors, at known parameters or over unknown ones."""

    mixture: Mixture
    exact: bool

    def links(self) -> Floats: ...

    def log_sides(self) -> Floats: ...

    @property
    def values(self) -> Values | None:
        """The parameters, if they are known."""

    @property
    def advice(self) -> str:
        """How to make the question easier."""

    def structure_errors(self, members: Ints) -> Floats: ...

    def evidence_error(self) -> float: ...

    def estimates(self) -> tuple[Estimate, ...]: ...

    def caveats(self, answer: Posterior) -> tuple[Caveat, ...]: ...

    def draws(self, count: int) -> WeightedDraws:
        """The posterior as `count` draws of the parameters with a family table for each; one if they are known."""

    def beliefs(self, final: Posterior) -> tuple[tuple[Belief, ...], tuple[Caveat, ...]]:
        """At the times of `options.at`."""


def likelihood(question: Question, meter: Meter) -> Likelihood:
    """The question's scheme, bound to its evidence. Each scheme's kernels are loaded only when asked for."""
    scheme: Likelihood = named(SCHEMES[question.scheme].likelihood)(question, meter)
    return scheme


def may_tie_in_cycles(question: Question) -> bool:
    """Whether tied events could explain each other under some structure. In bins they may, as in the thesis."""
    space, options = question.hypotheses, question.options
    if not options.resolution or options.bin_width or (isinstance(space, Graphs) and space.acyclic):
        return False
    return has_cycle(
        link[:2] for link in space.allowed_links if link.relation == Relation.GENERATIVE and link.cause != link.effect
    )


def coupler_of(question: Question, scheme: Likelihood) -> Coupler | None:
    """What the scheme itself adds to the scores of whole structures, if anything."""
    return named(name)(scheme) if (name := SCHEMES[question.scheme].coupler) else None


def solve(question: Question, space: Space, scheme: Likelihood, meter: Meter, rng: np.random.Generator) -> Solution:
    def over(space: Space, coupler: Coupler | None = None) -> Solution:
        kind = named("causaltime.inference.unknowns.solving:Integrated") if layout_of(question).unknowns else Known
        solution: Solution = kind(question, space, scheme, meter, rng, coupler)
        return solution

    if coupler := coupler_of(question, scheme):
        return over(listed(space), coupler)
    if not may_tie_in_cycles(question):
        return over(space)
    from causaltime.inference.ties import without_cycles

    return without_cycles(question, space, scheme, meter, rng, over)


def listed(space: Space) -> Space:
    """For what is no product over families."""
    if space.listed is None and space.count > limits.STRUCTURES:
        raise Refusal(
            ("hypotheses",),
            f"This takes each structure on its own. Here are {space.count:.3g}, and the limit is "
            f"{limits.STRUCTURES:,}. Set `max_parents`, or list the `structures` that matter.",
        )
    return space if space.listed is not None else space.listing(space.everything)


def by_likelihood(question: Question, space: Space, meter: Meter, rng: np.random.Generator) -> Posterior:
    options, scheme = question.options, likelihood(question, meter)
    solution = solve(question, space, scheme, meter, rng)
    mixture, values = solution.mixture, solution.values
    answer, (members, _) = report(
        mixture, solution.links(), solution.log_sides, options, rng, solution.structure_errors
    )
    evidence_error, caveats = solution.evidence_error(), tuple[Caveat, ...]()
    if not solution.exact:
        caveats = judge(_worst_error(answer, evidence_error), options.tolerance, solution.advice) + _not_computed(
            answer
        )
    approximate = _tied_cycles(question, mixture)
    best = pick(mixture.space.families, values or _NO_VALUES, members[0])
    findings = scheme.findings(best[0], values and best[1])
    answer = replace(
        answer,
        log_evidence=mixture.log_evidence,
        log_evidence_se=evidence_error,
        exact=solution.exact and not approximate,
        caveats=(*caveats, *approximate, *solution.caveats(answer), *findings.caveats),
        parameters=solution.estimates(),
        contingencies=findings.contingencies,
    )
    if options.check:
        answer = replace(
            answer,
            fits=stated_fits(question, lambda part: likelihood(part, meter), *_typical(solution, best[0], rng), rng),
        )
    if options.attribution:
        drawn, mixture = solution.draws(_ATTRIBUTED_DRAWS)
        _check_attribution(mixture)
        weights = mixture.weights[:, np.newaxis] * mixture.rows.chances
        answer = replace(answer, attributions=scheme.attributions(mixture.space.families, drawn, weights, rng))
    if options.at:
        coupled = may_tie_in_cycles(question) or mixture.couplings.size
        trajectory, more = _afresh(question, space, meter, rng) if coupled else solution.beliefs(answer)
        answer = replace(answer, trajectory=trajectory, caveats=answer.caveats + more)
    return answer


_NO_VALUES = Values(np.empty((1, 1, 1, 1, 0)), np.empty((1, 1, 0)))


def _typical(solution: Solution, best: Families, rng: np.random.Generator) -> tuple[Families, Values]:
    """The best structure's families, with values drawn from their posterior under it."""
    values, mixture = solution.draws(_ATTRIBUTED_DRAWS)
    effects, relations = mixture.space.families
    alike = (effects == best.effect[:, np.newaxis]) & (relations == best.relations[:, np.newaxis]).all(axis=2)
    members = alike.argmax(axis=1)
    draw = (mixture.log_weights + mixture.table[:, members].sum(axis=1) + rng.gumbel(size=len(mixture.table))).argmax()
    return pick(mixture.space.families, values.draws([int(draw)]), members)


def _afresh(
    question: Question, space: Space, meter: Meter, rng: np.random.Generator
) -> tuple[tuple[Belief, ...], tuple[Caveat, ...]]:
    """The beliefs, each as a question of its own: a scheme's running scores know nothing of couplings."""
    beliefs, options = [], question.options.bare()
    for time in question.options.at:
        seen = replace(
            question, timelines=tuple(timeline.until(time) for timeline in question.timelines), options=options
        )
        then = by_likelihood(seen, space, meter, rng)
        beliefs.append(Belief(time, then.links, then.entropy_bits, then.log_odds))
    return tuple(beliefs), ()


def _worst_error(answer: Posterior, evidence_error: float) -> float:
    structures = answer.structures
    assert structures.log_likelihood_se is not None
    return float(structures.log_likelihood_se[structures.probability > NOTABLE].max(initial=evidence_error))


def _not_computed(answer: Posterior) -> tuple[Caveat, ...]:
    errors = [each.log_likelihood_se for each in (answer.structures, answer.named) if each is not None]
    if not (count := sum(int((each == math.inf).sum()) for each in errors if each is not None)):
        return ()
    detail = (
        f"{count} of the structures listed were too tangled to score, so their log-likelihoods are null. A bound shows "
        f"each to have a probability under {NOTABLE:g}, and that bound is given as its probability."
    )
    return (Caveat("not_computed", detail),)


def _tied_cycles(question: Question, mixture: Mixture) -> tuple[Caveat, ...]:
    """Where a cause is spent by its effect, one tick's explanation bears on the next's, and `ties` neglects that."""
    if not (
        question.options.resolution
        and SCHEMES[question.scheme].chances
        and (mixture.couplings < -_LEAST_COUPLING).any()
    ):
        return ()
    from causaltime.inference.ties import ticks_interact

    detail = (
        "Events tie in steps of the clock that are within one delay of each other. The log-likelihood of a structure "
        "with a cycle through them is approximate, and can be low by about 1 for each such pair of steps, which no "
        'standard error shows. Structures with no cycle are unaffected, and so is "scheme": "rate".'
    )
    return (Caveat("tied_cycles", detail),) if ticks_interact(question) else ()


def _check_attribution(mixture: Mixture) -> None:
    if mixture.couplings.size and mixture.space.listed is not None:
        coupled = (mixture.couplings < -_LEAST_COUPLING).any(axis=0)
        if np.exp(mixture.log_posterior(mixture.space.listed))[coupled].sum() > _LEAST_COUPLING:
            raise Refusal(
                ("options", "attribution"),
                "The likely structures have cycles along which events tie, and who caused what within one step of the "
                "clock is not computed for those. Leave out `attribution`, or set `acyclic`.",
            )
