"""Each family's likelihood as it stood at given times."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from causaltime.kernels.chance import new_stream
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Flags, Floats
from causaltime.model.hypotheses import Graphs
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.schemes.event.forward import Care, follow, new_beliefs
from causaltime.schemes.event.forward_inputs import can_follow, stream, subject
from causaltime.schemes.likelihood import DRAW_NOISE, Families, Likelihood, Values, pick
from causaltime.schemes.scores import Scores

_OUT_OF_THE_RUNNING = 25.0
"""Nats behind the best family of the same effect."""
_LEAST_STATES, _MOST_STATES, _STATES_FOR_AN_EFFECT = 32, 2048, 2**14
_NEGLIGIBLE = 1e-14
_PATIENCE, _WORK_TO_START = 0.1, 100.0
"""Following an effect may cost this share of a full score at each time; and what it takes to start on a timeline."""
_DOUBT, _MOST_SLACK = 4.0, 2.0
"""The filter may differ from an estimate by this many of its standard errors, up to this many nats."""


def history(
    scheme_for: Callable[[Sequence[Timeline]], Likelihood],
    question: Question,
    families: Families,
    values: Values,
    times: Floats,
    meter: Meter,
    rng: np.random.Generator,
) -> Scores:
    """[time, draw, family]: from one pass where that can be trusted, and otherwise scored afresh for each time."""
    free = isinstance(question.hypotheses, Graphs) and not question.hypotheses.acyclic
    tolerance = question.options.tolerance

    def settled(scheme: Likelihood, part: Families, at: Values) -> Scores:
        if len(at.links) > 1:
            return scheme.score(part, at, DRAW_NOISE, rng)
        scores = scheme.score(part, at, math.inf, rng)
        log_likelihood, errors, _ = scores[0].bounded()
        hopes = log_likelihood + _DOUBT * np.where(errors < math.inf, errors, 0.0)
        running = _in_the_running(part, hopes, np.where(errors < math.inf, log_likelihood, -math.inf))
        if len(chosen := np.flatnonzero((errors > tolerance) & (running | (not free)))):
            scores[:, chosen] = scheme.score(*pick(part, at, chosen), tolerance, rng)
        return scores

    table = Scores.unknown(len(times), len(values.links), len(families.effect))
    doubtful = np.ones(len(families.effect), np.bool_)
    if len(values.links) == 1 and can_follow(question, families, values):
        began = meter.spent
        final, errors, _ = settled(scheme_for(question.timelines), families, values)[0].bounded()
        patience = _PATIENCE * len(times) * (meter.spent - began + _WORK_TO_START * len(question.timelines))
        followed = _followed(question, families, values, np.append(times, math.inf), patience, meter, rng)
        slack = np.where(
            errors > 0, np.minimum(_DOUBT * errors + 2 * tolerance, _MOST_SLACK), 1e-8 * (1 + np.abs(final))
        )
        table[:, 0] = Scores.exact(followed[:-1])
        doubtful = ~np.isclose(followed[-1], final, rtol=0, atol=np.nan_to_num(slack))
        if free:
            # The filter loses only what the data surprise. That matters only if they surprise a leading family too.
            surprised = doubtful & _in_the_running(families, final, final) | np.isnan(followed[-1])
            doubtful &= np.isin(families.effect, families.effect[surprised])
    if len(chosen := np.flatnonzero(doubtful)):
        for index, time in enumerate(times.tolist()):
            scheme = scheme_for([timeline.until(time) for timeline in question.timelines])
            table[index][:, chosen] = settled(scheme, *pick(families, values, chosen))
    return table


def _in_the_running(families: Families, hopes: Floats, scores: Floats) -> Flags:
    best = np.full(families.effect.max() + 1, -math.inf)
    np.maximum.at(best, families.effect, scores)
    return hopes >= best[families.effect] - _OUT_OF_THE_RUNNING


def _followed(
    question: Question,
    families: Families,
    values: Values,
    times: Floats,
    patience: float,
    meter: Meter,
    rng: np.random.Generator,
) -> Floats:
    """[time, family]: NaN for an effect that would take more work than the `patience`."""
    nodes, table = question.hypotheses.nodes, np.zeros((len(times), len(families.effect)))
    groups = families.by_effect()
    left = [patience] * len(groups)
    for timeline in question.timelines:
        activations = stream(timeline, nodes)
        moments = np.minimum(times, timeline.end) - timeline.start
        for effect, own in enumerate(groups):
            states = int(np.clip(_STATES_FOR_AN_EFFECT // len(own), _LEAST_STATES, _MOST_STATES))
            node = subject(families, values, own, 0, timeline, nodes, question.model.once)
            care, luck = Care(states, _NEGLIGIBLE, math.inf), new_stream(rng)
            start, beliefs = new_beliefs(len(own), 0), new_beliefs(len(own), states)
            scores, work = follow(
                start,
                node,
                activations,
                moments,
                np.zeros(len(own)),
                care,
                luck,
                min(left[effect], meter.headroom),
                beliefs,
            )
            meter.spend(work)
            left[effect] -= work
            table[:, own] += scores[0]
    return table
