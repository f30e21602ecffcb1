"""From a question to its posterior, under any scheme."""

from dataclasses import replace

import numpy as np

from causaltime.inference.admission import ask
from causaltime.inference.slips import check_slips
from causaltime.inference.slips.rounding import check_rounding
from causaltime.inference.slips.start import check_start
from causaltime.inference.solving import named
from causaltime.inference.spaces.space import space_of
from causaltime.kernels.work import Meter
from causaltime.model.answer import Posterior
from causaltime.model.hypotheses import Graphs
from causaltime.model.laws import Gamma, Poisson
from causaltime.model.parameters import Model, Prevention
from causaltime.model.priors import UniformPrior
from causaltime.model.question import Options, Question
from causaltime.model.timeline import Timeline
from causaltime.schemes.table import SCHEMES


def posterior(question: Question, meter: Meter) -> Posterior:
    """The posterior over the question's structures, unless its evidence shows a slip that would make that wrong."""
    caveats = check_slips(question)
    answer = as_stated(question, meter)
    for check in (check_start, check_rounding):
        check(question, lambda other: as_stated(other, meter), answer)
    return replace(answer, caveats=caveats + answer.caveats) if caveats else answer


def as_stated(question: Question, meter: Meter) -> Posterior:
    """The posterior, with the evidence taken at its word."""
    if question.learned:
        learned: Posterior = named("causaltime.learning.learner:learn")(question, meter)
        return learned
    space, rng = space_of(question.hypotheses), np.random.default_rng(question.options.seed)
    answer: Posterior = named(SCHEMES[question.scheme].solver)(question, space, meter, rng)
    return answer


def warm_up() -> None:
    """Load or compile every kernel, so that no caller waits for it."""
    law = Gamma(1.5, 0.5)
    model = Model(law, 0.9, Poisson(rate=0.1), Prevention(law))
    trial = Timeline(12, 0, {"E": [0, 2.4, 5.6, 8.3]}, {"A": [1, 4, 7], "B": [2, 9]})
    both = Graphs(causes=["A", "B"], effects=["E"], relations=["generative", "preventative"])
    tied = Timeline(12, 0, {"A": [1, 4], "E": [1, 5]})
    crowded = Timeline(40, 0, {"E": np.linspace(5, 35, 60)}, {"A": np.linspace(0, 30, 70)})
    for timeline, hypotheses, changes, options, scheme in (
        (trial, both, {}, Options(at=(5.0,), attribution=True), "event"),
        (crowded, Graphs(["A", "E"]), {"delay": Gamma(10, 8)}, Options(at=(1.0,)), "event"),
        (trial, both, {"background": "none"}, Options(at=(5.0,)), "rate"),
        (tied, Graphs(["A", "E"]), {"strength": UniformPrior(0, 1)}, Options(tolerance=1.0, resolution=1.0), "rate"),
        (trial, both, {"delay": None, "background": None}, Options(attribution=True, check=True), "event"),
        (trial, both, {}, Options(simulations=100), "summary"),
    ):
        posterior(ask([timeline], hypotheses, replace(model, **changes), options, scheme), Meter())
    space = space_of(both)
    space.sample(np.zeros((1, space.size)), np.zeros(1, np.int64), np.random.default_rng(0))
    space.restricted(np.arange(space.size))
    named("causaltime.schemes.event.crowds:warm_up")()
    named("causaltime.inference.slips.delays:sampled")(model.completed(12.0, True).mechanism(both.allowed_links[0]))
