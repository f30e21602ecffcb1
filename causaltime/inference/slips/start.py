"""Browser clocks run from page load, and idle minutes counted as evidence change the answer."""

import copy
import math
from collections.abc import Callable
from dataclasses import replace

from causaltime.model import checks
from causaltime.model.answer import Posterior
from causaltime.model.arrays import Floats
from causaltime.model.errors import Refusal
from causaltime.model.laws import Gamma
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.schemes.table import SCHEMES

_IMPROBABLE = 5.0
"""In nats, beyond the two for each wait that honest timelines seldom pass."""
MATTERS = 0.2
"""A change in the chance of some link."""
_NEARLY_ALL = 0.9


def check_start(question: Question, solve: Callable[[Question], Posterior], answer: Posterior | None = None) -> None:
    """Ask for `start` where it was left out, the silence after 0 is improbable, and the answer depends on it."""
    waits = {index: each for index, each in enumerate(question.timelines) if each.doubtful_start}
    if not (waits and SCHEMES[question.scheme].timed):
        return
    model, nodes = question.model, question.hypotheses.scored_nodes
    backgrounds = [model.background_of(node) for node in nodes]
    rate = sum(
        model.background_rate(node)
        for node, each in zip(nodes, backgrounds, strict=True)
        if not each.unknowns(own=True)
    )
    unknown = any(each.unknowns(own=True) for each in backgrounds)
    longest = max(waits, key=lambda index: _gaps_waited(waits[index]))
    for index, timeline in waits.items():
        first, _ = timeline.onset()
        if first > _NEARLY_ALL * timeline.end and rate * first > 2 * _IMPROBABLE + math.log(len(question.timelines)):
            raise _refusal(index, timeline)
    # A known Poisson background on every node gives a silence the same chance under every structure.
    telling = unknown or any(isinstance(each.law, Gamma) for each in backgrounds) or model.background_on == "roots"
    least = _IMPROBABLE + 2 * len(waits)
    if not telling or sum(map(_gaps_waited, waits.values())) < least + 2 * len(waits):
        return
    timelines = tuple(_from_onset(each) if each.doubtful_start else each for each in question.timelines)
    options = question.options.bare()
    answer = answer or solve(replace(question, options=options))
    other = solve(replace(question, timelines=timelines, options=options))
    # The two differ by the chance of the silence, given all that came after it.
    surprise = (
        math.inf
        if answer.log_evidence is None or other.log_evidence is None
        else other.log_evidence - answer.log_evidence
    )
    noise: Floats | float = 0.0
    if answer.links_se is not None and other.links_se is not None:
        noise = 3 * (answer.links_se + other.links_se)
    if surprise > least and (abs(answer.links - other.links) - noise).max() > MATTERS:
        raise _refusal(longest, waits[longest])


def _gaps_waited(timeline: Timeline) -> float:
    """The wait for the first activation, in mean gaps between the rest."""
    first, count = timeline.onset()
    return count * first / max(timeline.end - first, 1e-9 * first)


def _from_onset(timeline: Timeline) -> Timeline:
    """As if the watch had begun one mean gap before anything happened."""
    (first, count), later = timeline.onset(), copy.copy(timeline)
    checks.settle(later, start=first - max((timeline.end - first) / count, 1e-6 * first), doubtful_start=False)
    return later


def _refusal(index: int, timeline: Timeline) -> Refusal:
    first, _ = timeline.onset()
    return Refusal(
        ("timelines", index, "start"),
        f"Nothing happens until {first:.6g}, in a timeline that ends at {timeline.end:.6g}, as when a clock runs from "
        "page load. So long a silence is improbable, and would count as evidence. Give `start`: the time at which "
        "the trial began, or 0 if the long wait was really watched.",
    )
