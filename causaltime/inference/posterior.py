"""From a question to its posterior, under any scheme."""

from dataclasses import replace

import numpy as np

from causaltime.inference.slips import check_slips
from causaltime.inference.slips.rounding import check_rounding
from causaltime.inference.slips.start import check_start
from causaltime.inference.solving import named
from causaltime.inference.spaces.space import space_of
from causaltime.kernels.work import Meter
from causaltime.model.answer import Posterior
from causaltime.model.question import Question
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
