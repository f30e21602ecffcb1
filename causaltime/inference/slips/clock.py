"""A clock so coarse that causes tie with their effects, with no `resolution` to say so."""

import numpy as np

from causaltime.inference.slips.delays import activations, sampled, stated_links
from causaltime.model.arrays import Floats
from causaltime.model.errors import Refusal
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.model.wording import shown

_MOST_TIES = 0.25
"""The chance of a tie under the stated law, above which giving ties no weight is wrong."""
_ENOUGH_TIMES, _MOST_TIMES = 4, 2000
"""Fewer times than the first may share a large factor by design, and more than the second say nothing new."""
_ROUNDING = 1e-3
"""Of a step."""


def check_ties(question: Question) -> None:
    if question.options.resolution or question.options.bin_width:
        return
    tied = [(index, timeline) for index, timeline in enumerate(question.timelines) if _has_ties(timeline)]
    if not tied or not (step := clock_step(question.timelines)):
        return
    for mechanism, links in stated_links(question).items():
        if (chance := float(np.maximum(1 - sampled(mechanism) / step, 0.0).mean())) <= _MOST_TIES:
            continue
        for index, timeline in tied:
            for cause, effect, _ in (link for link in links if link.cause != link.effect):
                both = np.intersect1d(activations(timeline, cause), timeline.events.get(effect, ()))
                if len(both := both[both > timeline.start]):
                    raise Refusal(
                        ("options", "resolution"),
                        f"In timeline {index}, {shown(effect)} fires at {shown(both[0])}, as {shown(cause)} does. The "
                        f"times lie on a grid of {step:.4g}, on which {chance:.0%} of these delays would tie with "
                        f'their cause, and a tie counts for nothing on an exact clock. Give "resolution": {step:.4g} '
                        "in `options`, or whatever the step of the clock was.",
                    )


def _has_ties(timeline: Timeline) -> bool:
    series = (*timeline.events.values(), *timeline.interventions.values())
    times = [time for each in series for time in each[:_MOST_TIMES].tolist()]
    return len(set(times)) < len(times)


def clock_step(timelines: tuple[Timeline, ...]) -> float:
    """The longest step that the gaps between times are all whole numbers of; 0 if there is none."""
    gaps: list[float] = []
    for timeline in timelines:
        series = (*timeline.events.values(), *timeline.interventions.values())
        times = np.unique(np.concatenate([np.empty(0), *(each[:_MOST_TIMES] for each in series)]))
        gaps += np.diff(times).tolist() or (times - timeline.start)[times > timeline.start].tolist()
        if len(gaps) > _MOST_TIMES:
            break
    ordered = np.unique(gaps)
    step = _common_step(ordered) if len(ordered) else 0.0
    return step if len(gaps) >= _ENOUGH_TIMES - 1 else min(step, 1.0)


def _common_step(gaps: Floats) -> float:
    """The least gap, or a small whole part of it."""
    for parts in range(1, 101):
        steps = gaps[:64] * parts / gaps[0]
        if (np.abs(steps - np.rint(steps)) < _ROUNDING).all():
            return float(gaps[0] / parts)
    return 0.0
