"""A learner followed through its lesson."""

from dataclasses import replace

import numpy as np

from causaltime.inference.posterior import posterior
from causaltime.kernels.work import Meter
from causaltime.model.answer import Caveat
from causaltime.process_models.lesson import Chances, Lesson, Strengths, memories, part_of
from causaltime.process_models.likelihoods import Likelihoods, catalogue_of
from causaltime.process_models.neurath import SIMULATED_LEARNERS, Ship
from causaltime.process_models.rescorla_wagner import associate
from causaltime.process_models.rules import NeurathsShip, RescorlaWagner
from causaltime.process_models.win_stay import stay_or_sample

_SIMULATED = Caveat(
    "simulated_learners",
    f"These are the shares of {SIMULATED_LEARNERS:,} simulated learners, with a standard error of at most "
    f"{0.5 / SIMULATED_LEARNERS**0.5:.2g}. Fewer structures, or the person's `judgments`, make them exact.",
)


def follow(lesson: Lesson, meter: Meter) -> Strengths | Chances:
    learner, question, count = lesson.learner, lesson.question, lesson.steps[-1]
    if isinstance(learner, RescorlaWagner):
        return associate(lesson, learner, meter)
    catalogue, rng = catalogue_of(question.hypotheses), np.random.default_rng(question.options.seed)
    initial = catalogue.number(lesson.initial, "initial")
    judgments = [catalogue.number(each, "judgments", index) for index, each in enumerate(lesson.judgments[:count])]
    # Slips in the evidence, and evidence that nothing explains, are refused as they would be for a posterior.
    caveats = posterior(replace(question, options=replace(question.options, top=1)), meter).caveats
    likelihoods, exact = Likelihoods(part_of(question, question.timelines[:count]), catalogue, meter, rng), True
    if isinstance(learner, NeurathsShip):
        ship = Ship(learner, catalogue, likelihoods, meter)
        exact = ship.can_be_exact(list(memories(lesson)), judgments)
        course = ship.exact(initial, judgments) if exact else ship.simulated(initial, judgments, rng)
    else:
        course = stay_or_sample(catalogue, likelihoods, initial, judgments)
    wanted = set(lesson.steps)
    held = np.array([chances for step, chances in enumerate(course, 1) if step in wanted])
    caveats += likelihoods.caveats() + (() if exact else (_SIMULATED,))
    return Chances(catalogue.relations, held, exact and likelihoods.exact, caveats)
