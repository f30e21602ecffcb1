"""Slips in the evidence that would give a confident wrong answer: each is refused, with its cause and its cure."""

from causaltime.inference.slips.clock import check_ties
from causaltime.inference.slips.doubles import check_doubles
from causaltime.inference.slips.rounding import check_first_tick, check_regular_ties
from causaltime.inference.slips.silence import silent_causes
from causaltime.inference.slips.units import check_units
from causaltime.model.answer import Caveat
from causaltime.model.question import Question
from causaltime.schemes.table import SCHEMES


def check_slips(question: Question, planned_length: float = 0.0) -> tuple[Caveat, ...]:
    """Returns the doubts that are too slight to refuse on. `planned_length` is that of a trial still running."""
    if not SCHEMES[question.scheme].timed:
        return silent_causes(question)
    check_doubles(question)
    check_ties(question)
    if question.options.resolution:
        check_first_tick(question)
        check_regular_ties(question)
    return check_units(question, planned_length) + (() if planned_length else silent_causes(question))
