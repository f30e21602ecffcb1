"""Each family's likelihood as it stood at given times."""

import math
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from causaltime.kernels.chance import new_stream
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Flags, Floats
from causaltime.model.hypotheses import Graphs
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.schemes.event.forward import Care, follow, new_beliefs
from causaltime.schemes.event.forward_inputs import can_follow, feed, subject
from causaltime.schemes.likelihood import DRAW_NOISE, Families, Likelihood, Values, pick
from causaltime.schemes.scores import Scores

_OUT_OF_THE_RUNNING = 25.0
"""Nats behind the best family of the same effect."""
_LEAST_STATES, _MOST_STATES, _STATES_FOR_AN_EFFECT = 32, 2048, 2**14
_NEGLIGIBLE = 1e-14
_MOST_AT_ONCE = 50_000
"""Scores and events, over the times that are scored afresh in one call."""
_PATIENCE, _WORK_TO_START = 0.1, 30.0
"""Following an effect may cost this share of a full score at each time. Until one effect has to be scored afresh, it
may also cost this much for each time and timeline, which is what starting on that takes."""
_DOUBT, _MOST_SLACK = 4.0, 2.0
"""The filter may differ from an estimate by this many of its standard errors, up to this many nats."""


class Glancing(Likelihood, Protocol):
    def glance_at_each(self, families: Families, values: Values, rng: np.random.Generator) -> Scores:
        """[family, timeline]: a first look, at one draw."""


def history(
    scheme_for: Callable[[Sequence[Timeline]], Glancing],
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

    def settled(scheme: Likelihood, part: Families, at: Values, scores: Scores) -> Scores:
        log_likelihood, errors, _ = scores[0].bounded()
        hopes = log_likelihood + _DOUBT * np.where(errors < math.inf, errors, 0.0)
        running = _in_the_running(part, hopes, np.where(errors < math.inf, log_likelihood, -math.inf))
        if len(chosen := np.flatnonzero((errors > tolerance) & (running | (not free)))):
            scores[:, chosen] = scheme.score(*pick(part, at, chosen), tolerance, rng)
        return scores

    table = Scores.unknown(len(times), len(values.links), len(families.effect))
    doubtful = np.ones(len(families.effect), np.bool_)
    if len(values.links) == 1 and can_follow(question, families, values):
        began, scheme = meter.spent, scheme_for(question.timelines)
        final, errors, _ = settled(scheme, families, values, scheme.score(families, values, math.inf, rng))[0].bounded()
        patience = _PATIENCE * len(times) * (meter.spent - began)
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
    if not len(chosen := np.flatnonzero(doubtful)):
        return table
    part, at = pick(families, values, chosen)
    count = len(question.timelines)
    size = sum(len(chosen) + sum(map(len, each.events.values())) for each in question.timelines)
    step = max(_MOST_AT_ONCE // size, 1) if len(at.links) == 1 else 1
    for start in range(0, len(times), step):
        seen = [each.until(time) for time in times[start : start + step].tolist() for each in question.timelines]
        if len(at.links) > 1:
            table[start][:, chosen] = scheme_for(seen).score(part, at, DRAW_NOISE, rng)
            continue
        looks = scheme_for(seen).glance_at_each(part, at, rng).totals(list(range(0, len(seen), count)))
        for index, rough in enumerate(looks.error.max(axis=0) > tolerance):
            scores = looks[np.newaxis, :, index]
            table[start + index][:, chosen] = (
                settled(scheme_for(seen[index * count : (index + 1) * count]), part, at, scores) if rough else scores
            )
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
    feeds, spare = [feed(timeline, nodes) for timeline in question.timelines], _WORK_TO_START * len(times)
    for own in families.by_effect():
        states = min(max(_STATES_FOR_AN_EFFECT // len(own), _LEAST_STATES), _MOST_STATES)
        care, left = Care(states, _NEGLIGIBLE, math.inf), patience + spare * len(feeds)
        start, beliefs = new_beliefs(len(own), 0), new_beliefs(len(own), states)
        for timeline, activations in zip(question.timelines, feeds, strict=True):
            node = subject(families, values, own, 0, timeline, nodes, question.model.once)
            moments, most = np.minimum(times, timeline.end) - timeline.start, min(left, meter.headroom)
            scores, work = follow(
                start, node, activations, moments, np.zeros(len(own)), care, new_stream(rng), most, beliefs
            )
            meter.spend(work)
            table[:, own] += scores[0]
            left -= work
        spare *= left > 0
    return table
