"""Whether the best structure fits: on a clock that runs at a node's own rate, its events are Poisson with rate 1.

That is the time-rescaling theorem (Brown and others, 2002). Timelines are laid end to end on that clock.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from causaltime.model.answer import Fit
from causaltime.model.arrays import Floats, Ints
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.schemes.likelihood import Families, Likelihood, Values, pick

_LEAST_P = 0.01
_MOST_EVENTS, _MOST_TIMELINES = 1000, 500
"""A stated model is checked on this many of each node's first events, which tell it from all but near misses."""
_INSTANT = 1e-9
"""Of a timeline's length: how long before an event the likelihood is read, on an exact clock."""


def judge_fit(node: str, rescaled: Floats, expected: float) -> Fit:
    """From the events expected before each event, and in all. Two tests share the p-value: the gaps, and the count."""
    from scipy import special

    gaps, count = np.sort(-np.expm1(-np.diff(rescaled, prepend=0.0))), len(rescaled)
    ranks = np.arange(count + 1) / max(count, 1)
    distance = float(np.maximum(ranks[1:] - gaps, gaps - ranks[:-1]).max(initial=0.0))
    # Stephens's correction makes Kolmogorov's limit good from a few events up.
    root = max(count, 1) ** 0.5
    by_gaps = special.kolmogorov((root + 0.12 + 0.11 / root) * distance)
    by_count = 2 * min(special.pdtr(count, expected), special.pdtrc(count - 1, expected) if count else 1.0)
    p_value = min(2 * float(min(by_gaps, by_count)), 1.0)
    return Fit(node, count, expected, distance, p_value, p_value >= _LEAST_P)


def stated_fits(
    question: Question,
    bind: Callable[[Question], Likelihood],
    best: Families,
    values: Values,
    rng: np.random.Generator,
) -> tuple[Fit, ...]:
    """Between events a running log-likelihood falls by the events expected, whatever the scheme and the laws."""
    fits = []
    for family, effect in enumerate(best.effect.tolist()):
        node, rescaled, total, left = question.hypotheses.nodes[effect], [np.empty(0)], 0.0, _MOST_EVENTS
        for timeline in question.timelines[:_MOST_TIMELINES]:
            events = timeline.events.get(node, np.empty(0))
            events = events[events > timeline.start]
            seen = timeline.until(events[left - 1]) if len(events) > left else timeline
            times, ties = np.unique(events[events <= seen.end], return_counts=True)
            step = question.options.resolution or _INSTANT * max(seen.length, abs(seen.end) * 1e-5)
            scheme, own = bind(replace(question, timelines=(seen,))), pick(best, values, np.array([family]))
            expected = _expected(scheme, own, seen, times, ties, step, rng)
            rescaled.append(total + expected[:-1])
            total, left = total + expected[-1], left - len(events)
            if left <= 0:
                break
        fits.append(judge_fit(node, np.concatenate(rescaled), total))
    return tuple(fits)


def _expected(
    scheme: Likelihood,
    family: tuple[Families, Values],
    timeline: Timeline,
    times: Floats,
    ties: Ints,
    step: float,
    rng: np.random.Generator,
) -> Floats:
    """The events expected before each event, and by the end. An event falls anywhere in its step of the clock."""
    moments = np.append(np.column_stack((times - step * (1 - 1e-3), times)), timeline.end)
    moments, places = np.unique(np.maximum.accumulate(moments.clip(timeline.start)), return_inverse=True)
    running = scheme.history(*family, moments, rng).bounded()[0][places, 0, 0]
    changes = np.diff(np.maximum(running, -1e300), prepend=0.0)
    silences = np.maximum(-changes[::2], 0.0)
    chances = np.exp(np.minimum(changes[1::2] / ties + math.log(step), 0.0)).repeat(ties)
    gaps = np.append(-np.log1p(-rng.random(len(chances)) * chances), 0.0)
    gaps[np.append(0, ties.cumsum())] += silences
    return np.asarray(gaps.cumsum())
