"""From a question to its posterior, under any scheme."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from causaltime.inference.known import known_table
from causaltime.inference.precision import check_scale, judge
from causaltime.inference.spaces.mixture import NOTABLE, Mixture, WeightedDraws
from causaltime.inference.spaces.space import Space, space_of
from causaltime.inference.trajectory import known_beliefs
from causaltime.inference.unknowns.layout import known_values, unknown_names
from causaltime.kernels.work import Meter
from causaltime.model.answer import Attribution, Belief, Posterior
from causaltime.model.arrays import Floats, Ints
from causaltime.model.hypotheses import LinkSpace, Relation
from causaltime.model.parameters import GammaLaw, Model, Poisson, Prevention, Uniform
from causaltime.model.question import Options, Question
from causaltime.model.timeline import Timeline
from causaltime.schemes.likelihood import Families, Likelihood, Values

if TYPE_CHECKING:
    from causaltime.schemes.event.scheme import EventScheme

_ATTRIBUTED_DRAWS = 256
_KNOWN_ADVICE = 'Give a narrower delay, set `max_parents`, or use "scheme": "rate", which is exact.'


def posterior(question: Question, meter: Meter) -> Posterior:
    space, rng = space_of(question.hypotheses), np.random.default_rng(question.options.seed)
    if question.scheme == "summary":
        return _by_cues(question, space, meter, rng)
    solve = _integrated if unknown_names(question) else _at_known_values
    answer = solve(question, space, meter, rng)
    if question.scheme == "rate" and any(timeline.counts for timeline in question.timelines):
        from causaltime.schemes.rate.baselines import contingencies

        return replace(answer, contingencies=contingencies(question))
    return answer


def likelihood(question: Question, meter: Meter) -> Likelihood:
    """The question's scheme, bound to its evidence. Each scheme's kernels are loaded only when asked for."""
    if question.scheme == "rate":
        from causaltime.schemes.rate.scheme import RateScheme

        return RateScheme(question, meter)
    from causaltime.schemes.event.scheme import EventScheme

    return EventScheme(question, meter)


def _at_known_values(question: Question, space: Space, meter: Meter, rng: np.random.Generator) -> Posterior:
    options, scheme, values = question.options, likelihood(question, meter), known_values(question.model)
    known = known_table(question, space, scheme, rng)
    mixture = known.mixture
    answer = _report(mixture, options, rng, known.structure_errors, known.evidence_error(), not known.errors.any())
    if not answer.exact:
        answer = replace(answer, caveats=judge(_worst_error(answer), options.tolerance, _KNOWN_ADVICE))
    if question.scheme == "event":
        best = Families(space.scored, np.ascontiguousarray(answer.structures.relations[0].T[space.scored]))
        answer = replace(answer, caveats=answer.caveats + cast("EventScheme", scheme).caveats(best, values))
    if options.at:
        answer = replace(answer, trajectory=known_beliefs(space, scheme, values, options.at, rng))
    if options.attribution:
        answer = replace(answer, attributions=_attributions(scheme, mixture, values, rng))
    return answer


def _integrated(question: Question, space: Space, meter: Meter, rng: np.random.Generator) -> Posterior:
    from causaltime.inference.unknowns import estimates, solving

    options, scheme = question.options, likelihood(question, meter)
    integral = solving.integrate(question, space, scheme, meter, rng)
    answer = _report(integral.mixture, options, rng, integral.structure_errors, integral.evidence_error())
    caveats = judge(_worst_error(answer), options.tolerance, solving.advice(question)) + solving.rough(answer)
    answer = replace(answer, links=integral.links(), caveats=caveats, parameters=estimates.estimates(integral, rng))
    if options.attribution:
        values, _, mixture = estimates.thinned(integral, _ATTRIBUTED_DRAWS, rng)
        answer = replace(answer, attributions=_attributions(scheme, mixture, values, rng))
    if options.at:
        trajectory, more = solving.beliefs(question, space, scheme, meter, rng, answer)
        answer = replace(answer, trajectory=trajectory, caveats=caveats + more)
    return answer


def _attributions(scheme: Any, mixture: Mixture, values: Values, rng: np.random.Generator) -> tuple[Attribution, ...]:
    weights = mixture.weights[:, np.newaxis] * mixture.rows.chances
    return tuple(scheme.attributions(mixture.space.families, values, weights, rng))


def posterior_draws(question: Question, meter: Meter, rng: np.random.Generator, count: int) -> WeightedDraws:
    """The posterior as `count` draws of the parameters with a family table for each; one draw if they are known."""
    space, scheme = space_of(question.hypotheses), likelihood(question, meter)
    if unknown_names(question):
        from causaltime.inference.unknowns import estimates, solving

        return estimates.thinned(solving.integrate(question, space, scheme, meter, rng), count, rng)
    values = known_values(question.model)
    return WeightedDraws(values, np.zeros((1, space.size)), known_table(question, space, scheme, rng).mixture)


def _by_cues(question: Question, space: Space, meter: Meter, rng: np.random.Generator) -> Posterior:
    """Each cue gives its own posterior, and the answer is their mean."""
    from causaltime.schemes.summary.scheme import cue_history, cue_tables

    def averaged(table: Floats) -> Mixture:
        return Mixture(space, table, -space.weigh(table, chances=False).log_evidence)

    options = question.options
    answer = _report(averaged(cue_tables(question, space.families, meter)), options, rng)
    if not options.at:
        return answer
    mixtures = zip(options.at, map(averaged, cue_history(question, space.families, options.at, meter)), strict=True)
    beliefs = (Belief(time, each.links(), each.entropy_bits(options.top, rng)) for time, each in mixtures)
    return replace(answer, trajectory=tuple(beliefs))


def _report(
    mixture: Mixture,
    options: Options,
    rng: np.random.Generator,
    errors: Callable[[Ints], Floats | None] = lambda _: None,
    evidence_error: float | None = None,
    exact: bool = False,
) -> Posterior:
    """Without errors, the mixture's scores are not a likelihood of the data."""
    check_scale(mixture.log_evidence)
    space, named = mixture.space, None
    members, log_likelihood = mixture.ranked(options.top)
    position = None if space.listed is None else space.positions(members)
    if options.named:
        chosen = space.members(options.named)
        named = mixture.structures(chosen, mixture.log_likelihood(chosen), errors(chosen), np.arange(len(chosen)))
    return Posterior(
        structures=mixture.structures(members, log_likelihood, errors(members), position),
        links=mixture.links(),
        entropy_bits=mixture.entropy_bits(options.top, rng),
        log_evidence=None if evidence_error is None else mixture.log_evidence,
        log_evidence_se=evidence_error,
        exact=exact,
        named=named,
        pairs=mixture.pairs() if options.pairs else None,
    )


def _worst_error(answer: Posterior) -> float:
    structures = answer.structures
    assert structures.log_likelihood_se is not None and answer.log_evidence_se is not None
    return float(structures.log_likelihood_se[structures.probability > NOTABLE].max(initial=answer.log_evidence_se))


def warm_up() -> None:
    """Load or compile every kernel, so that no caller waits for it."""
    times = {"A": np.array([1.0, 4.0, 7.0]), "B": np.array([2.0, 9.0])}
    timeline = Timeline(12.0, events={"E": np.array([0.0, 2.4, 5.6, 8.3])}, interventions=times)
    hypotheses = LinkSpace(("A", "B"), ("E",), (Relation.GENERATIVE, Relation.PREVENTATIVE))
    law = GammaLaw(1.5, 0.5, "sd")
    model = Model(law, 0.9, Poisson(0.1, "rate"), Prevention(law))
    for question in (
        Question((timeline,), hypotheses, model, Options(at=(5.0,), attribution=True)),
        Question((timeline,), hypotheses, model, Options(at=(5.0,)), "rate"),
        Question((timeline,), hypotheses, replace(model, strength=Uniform(0.0, 1.0)), Options(tolerance=1.0), "rate"),
        Question((timeline,), hypotheses, model, Options(simulations=100), "summary"),
    ):
        posterior(question, Meter())
    space = space_of(hypotheses)
    space.sample(np.zeros((1, space.size)), np.zeros(1, np.int64), np.random.default_rng(0))
    space.restricted(np.arange(space.size))
