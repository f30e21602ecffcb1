"""A clock so coarse that causes tie with their effects, with no `resolution` to say so."""

import math
from collections.abc import Iterator

import numpy as np

from causaltime.inference.slips.delays import activations, sampled, stated_links
from causaltime.inference.surprise import surprise
from causaltime.model.arrays import Floats
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Link, Relation
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.model.wording import shown

_MOST_TIES = 0.25
"""The chance of a tie under the stated law, above which giving ties no weight is wrong."""
_SURPRISING = 7.0
"""In nats: ties beyond chance that show a delay to be shorter than the clock's step."""
_WIDE_BIN = 4
"""In steps. In a wider bin, most causes have time left to explain the events that they tie with."""
_ENOUGH_TIMES, _MOST_TIMES = 4, 2000
"""Fewer times than the first may share a large factor by design, and more than the second say nothing new."""
_ROUNDING = 1e-3
"""Of a step."""
_PARTS = np.arange(1, 101)[:, np.newaxis]


def check_ties(question: Question) -> None:
    resolution, width = question.options.resolution, question.options.bin_width
    if question.learned or (resolution and not width):
        return
    tied = [(index, timeline) for index, timeline in enumerate(question.timelines) if _has_ties(timeline)]
    if not tied:
        return
    gaps = _gaps(question.timelines)
    step = resolution or _step_of(gaps)
    if width and width > _WIDE_BIN * step:
        return
    for link, reason in _links_that_tie(question, step, gaps):
        for index, timeline in tied if link.cause != link.effect else ():
            if len(both := _ties(timeline, link)):
                given = (
                    f'"resolution": {step:.4g} in `options`, or whatever' if step else "as `options.resolution` what"
                )
                raise Refusal(
                    ("options", "bin_width" if width else "resolution"),
                    f"In timeline {index}, {shown(link.effect)} fires at {shown(both[0])}, as {shown(link.cause)} "
                    f"does. {reason}, and a tie counts for nothing "
                    f"{'at the end of a bin. Leave out `bin_width`' if width else 'on an exact clock'}. "
                    f"Give {given} the step of the clock was.",
                )


def _links_that_tie(question: Question, step: float, gaps: Floats) -> Iterator[tuple[Link, str]]:
    """Those whose stated delay often would; and those that did, unless their delay is long enough to be seen."""
    stated = stated_links(question)
    for mechanism, links in stated.items() if step else ():
        if (chance := float(np.maximum(1 - sampled(mechanism) / step, 0.0).mean())) > _MOST_TIES:
            reason = f"The times lie on a grid of {step:.4g}, on which {chance:.0%} of these delays would tie"
            yield from ((link, reason) for link in links)
    brief = np.quantile(gaps, 0.1) / 2 if len(gaps) else math.inf
    known = {link for mechanism, links in stated.items() if np.median(sampled(mechanism)) > brief for link in links}
    others = [link for link in question.hypotheses.allowed_links if link.relation is Relation.GENERATIVE]
    for link in (link for link in others if link not in known and link.cause != link.effect):
        ties, expected, causes, events = 0, 1e-9, 0, 0
        for timeline in question.timelines[:_MOST_TIMES]:
            fired, followed = len(activations(timeline, link.cause)), len(timeline.events.get(link.effect, ()))
            ties, causes, events = ties + len(_ties(timeline, link)), causes + fired, events + followed
            expected += followed * min(fired * step / (timeline.length or 1), 1.0)
        many = ties > expected + max(1, _MOST_TIES * min(causes, events))
        if many and surprise(ties, expected) > _SURPRISING + math.log(len(others)):
            yield link, f"They tie {ties:,} times, which is far more than chance"


def _ties(timeline: Timeline, link: Link) -> Floats:
    both = np.intersect1d(activations(timeline, link.cause), timeline.events.get(link.effect, ()))
    return both[both > timeline.start]


def _has_ties(timeline: Timeline) -> bool:
    series = (*timeline.events.values(), *timeline.interventions.values())
    times = [time for each in series for time in each[:_MOST_TIMES].tolist()]
    return len(set(times)) < len(times)


def _gaps(timelines: tuple[Timeline, ...]) -> Floats:
    """Between distinct times."""
    found, count = [np.empty(0)], 0
    for timeline in timelines:
        series = (*timeline.events.values(), *timeline.interventions.values())
        times = np.concatenate([found[0], *(each[:_MOST_TIMES] for each in series)])
        times.sort()
        gaps = times[1:] - times[:-1] if len(times) and times[-1] > times[0] else times[:1] - timeline.start
        found.append(gaps[gaps > 0])
        if (count := count + len(found[-1])) > _MOST_TIMES:
            break
    return np.concatenate(found)


def clock_step(timelines: tuple[Timeline, ...], least: float = 0.0) -> float:
    """The longest step that the gaps between times are all whole numbers of; 0 if there is none above `least`."""
    gaps = _gaps(timelines)
    return step if gaps.min(initial=math.inf) > least and (step := _step_of(gaps)) > least else 0.0


def _step_of(gaps: Floats) -> float:
    step = _common_step(np.unique(gaps)) if len(gaps) else 0.0
    return step if len(gaps) >= _ENOUGH_TIMES - 1 else min(step, 1.0)


def _common_step(gaps: Floats) -> float:
    """The least gap, or a small whole part of it."""
    steps = gaps[:64] * (_PARTS / gaps[0])
    fits = (np.abs(steps - np.rint(steps)) < _ROUNDING).all(axis=1)
    return float(gaps[0] / (1 + fits.argmax())) if fits.any() else 0.0
