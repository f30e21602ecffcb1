"""Each family's likelihood as it stood at given times."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from causaltime.kernels.work import Meter
from causaltime.model.arrays import Flags, Floats
from causaltime.model.hypotheses import LinkSpace
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.schemes.event.forward import Care, follow, new_beliefs
from causaltime.schemes.event.forward_inputs import can_follow, stream, subject
from causaltime.schemes.event.scorer import pick
from causaltime.schemes.likelihood import Families, Likelihood, Scores, Values

_OUT_OF_THE_RUNNING = 25.0
"""Nats behind the best family of the same effect."""
_MOST_STATES = 2048


def history(
    scheme_for: Callable[[Sequence[Timeline]], Likelihood],
    question: Question,
    families: Families,
    values: Values,
    times: Floats,
    meter: Meter,
    rng: np.random.Generator,
) -> Floats:
    """[time, draw, family]: from one pass where that can be trusted, and otherwise scored afresh for each time."""
    free = isinstance(question.hypotheses, LinkSpace) and not question.hypotheses.acyclic

    def settled(scheme: Likelihood, part: Families, at: Values) -> Scores:
        if len(at.links) > 1:
            return scheme.score(part, at, 0.5, rng)
        scores = scheme.score(part, at, math.inf, rng)
        noisy = scores.standard_error[0] > 0
        hopes = scores.log_likelihood[0] + 4 * scores.standard_error[0]
        if len(chosen := np.flatnonzero(noisy & (_in_the_running(part, hopes, scores.log_likelihood[0]) | (not free)))):
            better = scheme.score(*pick(part, at, chosen), question.options.tolerance, rng)
            scores.log_likelihood[:, chosen], scores.standard_error[:, chosen] = better
        return scores

    table = np.empty((len(times), len(values.links), len(families.effect)))
    doubtful = np.ones(len(families.effect), np.bool_)
    if len(values.links) == 1 and can_follow(families, values):
        followed = _followed(question, families, values, np.append(times, math.inf), meter, rng)
        (final,), (errors,) = settled(scheme_for(question.timelines), families, values)
        slack = np.where(errors > 0, 4 * errors + 2 * question.options.tolerance, 1e-8 * (1 + np.abs(final)))
        table[:, 0], doubtful = followed[:-1], ~np.isclose(followed[-1], final, rtol=0, atol=np.nan_to_num(slack))
        if free:
            # The follower loses only what the data surprise. That matters only if they surprise a leading family too.
            surprised = doubtful & _in_the_running(families, final, final) | np.isnan(followed[-1])
            doubtful &= np.isin(families.effect, families.effect[surprised])
    if len(chosen := np.flatnonzero(doubtful)):
        for index, time in enumerate(times.tolist()):
            scheme = scheme_for([timeline.until(time) for timeline in question.timelines])
            table[index][:, chosen] = settled(scheme, *pick(families, values, chosen)).log_likelihood
    return table


def _in_the_running(families: Families, hopes: Floats, scores: Floats) -> Flags:
    best = np.full(families.effect.max() + 1, -math.inf)
    np.maximum.at(best, families.effect, scores)
    return hopes >= best[families.effect] - _OUT_OF_THE_RUNNING


def _followed(
    question: Question, families: Families, values: Values, times: Floats, meter: Meter, rng: np.random.Generator
) -> Floats:
    nodes, table = question.hypotheses.nodes, np.zeros((len(times), len(families.effect)))
    groups = families.by_effect()
    for timeline in question.timelines:
        activations = stream(timeline, nodes)
        moments = np.minimum(times, timeline.end) - timeline.start
        for own in groups:
            states = int(np.clip(2**14 // len(own), 32, _MOST_STATES))
            node = subject(families, values, own, 0, timeline, nodes, question.model.once)
            care, seed = Care(states, 1e-14, math.inf), int(rng.random() * 2**32)
            start, beliefs = new_beliefs(len(own), 0), new_beliefs(len(own), states)
            scores, work = follow(
                start, node, activations, moments, np.zeros(len(own)), care, seed, meter.headroom, beliefs
            )
            meter.spend(work)
            table[:, own] += scores[0]
    return table
