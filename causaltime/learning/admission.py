"""Which questions are learned, and what they may cost. Nothing here loads a kernel."""

from collections.abc import Sequence

from causaltime.kernels.work import MOST_WORK
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Hypotheses, Link, Relation
from causaltime.model.laws import Gamma
from causaltime.model.parameters import LinkModel, Model
from causaltime.model.question import Options, Question
from causaltime.model.timeline import Timeline
from causaltime.schemes.table import SCHEMES

MOST_READINGS = 130_000_000
"""Events and edges of the watch, times the series that they are read against. Each takes 8 bytes."""
MOST_MATCHED = 1_000_000
"""Events times nodes, under the event scheme."""
BELIEF_SHARE = 0.25
"""Of the work for the final answer, that each earlier belief gets."""

_LEAST_WORK, _WORK_PER_READING = 70_000, 1.2
_MATCHED_WORK, _WORK_PER_MATCHED, _MOST_SMALL_MATCHED = 55_000, 150.0, 0.4e6
_MATCHED_SLOWER, _PREVENTION_SLOWER = 25.0, 5.0
_MOST_BUDGET = 27e6
"""Budgets, in units of work. They grow with the data, as a sweep's cost does, and are set by the targets for speed."""


def entries_for(stated: Model, link: Link) -> list[Model | LinkModel]:
    """The places where a link's parameters may be stated."""
    return [stated, *(entry for entry in stated.links if (entry.cause, entry.effect) == link[:2])]


def delay_is_learned(stated: Model, link: Link) -> bool:
    """Whether the caller left out the law of this link's delay, or of its window."""
    return all((each.delay, each.prevention.window)[link.relation - 1] is None for each in entries_for(stated, link))


def background_is_learned(stated: Model, node: str) -> bool:
    return stated.background is None and all(entry.node != node for entry in stated.nodes)


def learns(stated: Model, hypotheses: Hypotheses, timelines: Sequence[Timeline], options: Options) -> bool:
    """Whether a delay or a background is left out, in a design that the learner has terms for."""
    if stated.delay is not None and stated.background is not None:
        return False
    links = (link for link in hypotheses.allowed_links if link.relation is Relation.GENERATIVE)
    left_out = any(background_is_learned(stated, node) for node in hypotheses.scored_nodes)
    if not left_out and not any(delay_is_learned(stated, link) for link in links):
        return False
    regular = any(isinstance(law, Gamma) for law in (stated.background, *(each.background for each in stated.nodes)))
    binned = options.bin_width is not None or any(timeline.counts for timeline in timelines)
    thesis_only = stated.by_peak or stated.profile == "pulse" or options.prevention == "factorised"
    return not (regular or binned or thesis_only or stated.background_on == "roots")


def _readings(question: Question) -> int:
    series = (times for each in question.timelines for times in (*each.events.values(), *each.interventions.values()))
    return sum(map(len, series)) * len(question.hypotheses.nodes)


def budget(question: Question) -> float:
    """The work that the chains may spend on one answer. The error falls with its root, so `tolerance` scales it."""
    readings = _readings(question)
    work = _LEAST_WORK + _WORK_PER_READING * readings
    if SCHEMES[question.scheme].chances:
        small = min(_WORK_PER_MATCHED * readings, _MOST_SMALL_MATCHED)
        work = _MATCHED_WORK + max(small, _MATCHED_SLOWER * _WORK_PER_READING * readings)
    if any(link.relation is Relation.PREVENTATIVE for link in question.hypotheses.allowed_links):
        work *= _PREVENTION_SLOWER
    return min(min(work, _MOST_BUDGET) * effort(question), MOST_WORK / 2)


def effort(question: Question) -> float:
    return max((Options.tolerance / question.options.tolerance) ** 2, BELIEF_SHARE)


def cost(question: Question) -> float:
    return budget(question) * (1 + BELIEF_SHARE * len(question.options.at))


def check(question: Question) -> None:
    nodes, readings = len(question.hypotheses.nodes), _readings(question)
    edges = sum(2 * nodes + sum(spans.size for spans in each.blocks.values()) for each in question.timelines)
    if SCHEMES[question.scheme].chances and readings > MOST_MATCHED:
        raise Refusal(
            ("scheme",),
            f"To learn a model, the event scheme takes up to {MOST_MATCHED // nodes:,} events on {nodes} nodes, and "
            f'here are {readings // nodes:,}. Use "scheme": "rate", which suits a long recording.',
        )
    if readings + edges * nodes > MOST_READINGS:
        raise Refusal(
            ("timelines",),
            f"Learning a model on {nodes} nodes takes up to {MOST_READINGS // nodes:,} events, counting two for each "
            f"block and for each node in each timeline, and here are {readings // nodes + edges:,}. Send a part of "
            "the recording, or fewer nodes.",
        )
    if cost(question) > MOST_WORK:
        most = int((MOST_WORK / budget(question) - 1) / BELIEF_SHARE)
        raise Refusal(
            ("options", "at"), f"The model is learned afresh at each time. With this much data, list at most {most:,}."
        )
