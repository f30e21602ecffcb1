"""What to tell the caller when no structure can explain the data."""

import math

import numpy as np

from causaltime.inference.spaces.space import Space
from causaltime.model.arrays import Flags
from causaltime.model.errors import Refusal
from causaltime.model.question import Question
from causaltime.schemes.likelihood import Likelihood, Values, pick
from causaltime.schemes.table import SCHEMES

Event = tuple[int, float, str]
"""Its timeline, time and node, so that events sort in order."""

_MOST_TRIES, _MOST_GATES = 200, 10_000_000


def unexplained(question: Question, space: Space, scheme: Likelihood, values: Values, possible: Flags) -> Refusal:
    """`possible` marks the families that explain all of their node's events."""
    if found := scheme.first_unexplained(space.families, values):
        timeline, node, time = found
        reason = f"No structure can explain {_subject(question, node, time)}."
    elif event := _furthest(space, scheme, values, possible):
        timeline, time, node = event
        reason = (
            f"No one structure can explain everything up to {_subject(question, node, time)}: the links that it "
            "takes are ruled out together by the hypotheses."
        )
    else:
        return Refusal(("timelines",), f"No structure can explain these timelines. {_advice(question)}")
    series = "counts" if node in question.timelines[timeline].counts else "events"
    return Refusal(("timelines", timeline, series, node), f"{reason} {_advice(question)}")


def _subject(question: Question, node: str, time: float) -> str:
    return f"the event on {node} at {time:.10g}" if SCHEMES[question.scheme].timed else f"what {node} did here"


def _furthest(space: Space, scheme: Likelihood, values: Values, possible: Flags) -> Event | None:
    """The event at which the longest-lasting structure fails; in a very large space, the longest-lasting found."""
    failures: dict[int, Event] = {}
    furthest: Event | None = None
    scores = np.where(possible, 0.0, -1.0)
    for _ in range(min(_MOST_TRIES, 1 + _MOST_GATES // len(space.circuit.gates))):
        if space.weigh(scores[np.newaxis], chances=False).log_evidence[0] == -math.inf:
            break
        failing = [family for family in space.best(scores, 1)[0].tolist() if not possible[family]]
        for family in set(failing) - failures.keys():
            found = scheme.first_unexplained(*pick(space.families, values, np.array([family])))
            if found is None:
                return furthest
            failures[family] = (found[0], found[2], found[1])
        first = min(failures[family] for family in failing)
        furthest = max(first, furthest or first)
        scores[[family for family, event in failures.items() if event <= furthest]] = -math.inf
    return furthest


def _advice(question: Question) -> str:
    if question.options.lag != "average":
        return (
            "With this `lag` the rate is read at one point of each bin, which may come before the cause or fall in a "
            'block. Use "lag": "average" or narrower bins, or give `model.background` a rate.'
        )
    if not SCHEMES[question.scheme].timed:
        return (
            "With no background a node fires only when a cause does, and a chance of 1 allows no exception. Give "
            "strengths and backgrounds between 0 and 1, or widen the hypotheses."
        )
    model = question.model
    if model.background_on == "roots" or not all(map(model.background_rate, question.hypotheses.scored_nodes)):
        own = " of its own" if SCHEMES[question.scheme].chances else ""
        return (
            f"With no background, every event needs an earlier cause{own}. Give the node a background, list "
            "the event under `interventions` if it was brought about from outside, or widen the hypotheses."
        )
    return "Check the event's time, give the model's laws more spread, or widen the hypotheses."
