"""From a question to its posterior, under any scheme."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from induction.answer import Belief, Posterior
from induction.arrays import Floats, Ints
from induction.hypotheses import LinkSpace, Relation
from induction.known import known_table
from induction.likelihood import Likelihood
from induction.model import GammaLaw, Model, Poisson, Prevention, Uniform
from induction.precision import judge
from induction.question import Options, Question
from induction.spaces.mixture import NOTABLE, Mixture
from induction.spaces.space import Space, space_of
from induction.timeline import Timeline
from induction.trajectory import known_beliefs
from induction.unexplained import unexplained
from induction.unknowns.layout import known_values, unknown_names
from induction.work import Meter

_KNOWN_ADVICE = (
    'Raise `options.tolerance`, give a narrower delay, set `max_parents`, or use "scheme": "rate", which is exact.'
)


def posterior(question: Question, meter: Meter) -> Posterior:
    space, rng = space_of(question.hypotheses), np.random.default_rng(question.options.seed)
    if question.scheme == "summary":
        return _by_cues(question, space, meter, rng)
    solve = _integrated if unknown_names(question) else _at_known_values
    answer = solve(question, space, meter, rng)
    if question.scheme == "rate" and any(timeline.counts for timeline in question.timelines):
        from induction.rate.baselines import contingencies

        return replace(answer, contingencies=contingencies(question))
    return answer


def likelihood(question: Question, meter: Meter) -> Likelihood:
    """The question's scheme, bound to its evidence. Each scheme's kernels are loaded only when asked for."""
    if question.scheme == "rate":
        from induction.rate.scheme import RateScheme

        return RateScheme(question, meter)
    from induction.event.scheme import EventScheme

    return EventScheme(question, meter)


def _at_known_values(question: Question, space: Space, meter: Meter, rng: np.random.Generator) -> Posterior:
    options, scheme, values = question.options, likelihood(question, meter), known_values(question.model)
    known = known_table(space, scheme, values, options, rng)
    mixture = known.mixture
    if mixture.log_evidence == -math.inf:
        raise unexplained(question, space, scheme, values, mixture.table[0] > -math.inf)
    answer = _report(mixture, options, rng, known.structure_errors, known.evidence_error(), not known.errors.any())
    if not answer.exact:
        answer = replace(answer, caveats=judge(_worst_error(answer), options.tolerance, _KNOWN_ADVICE))
    if options.at:
        answer = replace(answer, trajectory=known_beliefs(space, scheme, values, options.at, rng))
    if options.attribution:
        attributions = scheme.attributions(space.families, values, mixture.rows.chances, rng)  # type: ignore[attr-defined]
        answer = replace(answer, attributions=attributions)
    return answer


def _integrated(question: Question, space: Space, meter: Meter, rng: np.random.Generator) -> Posterior:
    raise NotImplementedError


def _by_cues(question: Question, space: Space, meter: Meter, rng: np.random.Generator) -> Posterior:
    """Each cue gives its own posterior, and the answer is their mean."""
    from induction.summary.scheme import cue_tables

    def averaged(timelines: tuple[Timeline, ...]) -> Mixture:
        table = cue_tables(replace(question, timelines=timelines), space.families, meter)
        return Mixture(space, table, -space.weigh(table, chances=False).log_evidence)

    return _report(averaged(question.timelines), question.options, rng)


def _report(
    mixture: Mixture,
    options: Options,
    rng: np.random.Generator,
    errors: Callable[[Ints], Floats | None] = lambda _: None,
    evidence_error: float | None = None,
    exact: bool = False,
) -> Posterior:
    """Without errors, the mixture's scores are not a likelihood of the data."""
    space, named = mixture.space, None
    members, log_likelihood, entropy = mixture.ranked(options.top, rng)
    position = None if space.listed is None else space.positions(members)
    if options.named:
        chosen = space.members(options.named)
        named = mixture.structures(chosen, mixture.log_likelihood(chosen), errors(chosen), np.arange(len(chosen)))
    return Posterior(
        structures=mixture.structures(members, log_likelihood, errors(members), position),
        links=mixture.links(),
        entropy_bits=entropy,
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
