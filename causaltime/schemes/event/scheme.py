"""The event scheme as a `Likelihood`."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from causaltime.kernels.work import Meter
from causaltime.model.answer import Attribution
from causaltime.model.arrays import Floats, Ints
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.schemes.event.attribution import attribute, tie_shares
from causaltime.schemes.event.effort import first_look, one_estimate
from causaltime.schemes.event.families import STRETCH
from causaltime.schemes.event.lateness import unlikely_delays
from causaltime.schemes.event.refinement import refine
from causaltime.schemes.event.scorer import Scorer
from causaltime.schemes.likelihood import Families, Findings, Likelihood, Values, pick
from causaltime.schemes.scores import Scores

_FIRST_LOOK_ERROR = 0.3
"""A first look has too few replicates to measure its own noise, so it never claims less than this."""
_TOP_LEVEL = 6
_LEAST_DRAWS, _REPEATS, _LEADING = 64, 6, 20.0
"""After this many draws, noise is measured by repeats, for families within this many nats of their effect's best."""


class EventScheme(Likelihood):
    def __init__(self, question: Question, meter: Meter) -> None:
        self._question, self._meter = question, meter
        self.scorer = Scorer(question, question.timelines, meter)
        self._levels: dict[bytes, int] = {}

    def score(self, families: Families, values: Values, tolerance: float, rng: np.random.Generator) -> Scores:
        if len(values.links) > 1:
            return self._score_draws(families, values, tolerance, rng)
        if tolerance < math.inf:
            minor = tolerance > self._question.options.tolerance
            return refine(self.scorer, families, values, tolerance, minor, rng)
        return _doubted(self.scorer.run(families, values, first_look(len(families.effect)), rng)[0])

    def glance_at_each(self, families: Families, values: Values, rng: np.random.Generator) -> Scores:
        count, stretches = len(families.effect), np.zeros(len(families.effect) * len(self._question.timelines), STRETCH)
        owners, stretches["timeline"] = np.divmod(np.arange(len(stretches)), len(self._question.timelines))
        stretches["until"] = math.inf
        scores, _ = self.scorer.run(*pick(families, values, owners), first_look(count), rng, stretches=stretches)
        return _doubted(scores)[0, np.arange(len(stretches)).reshape(count, -1)]

    def _score_draws(self, families: Families, values: Values, tolerance: float, rng: np.random.Generator) -> Scores:
        keys = _keys(families)
        levels, scores = (
            np.array([self._levels.get(key, 0) for key in keys]),
            Scores.unknown(len(values.links), len(keys)),
        )
        for level in np.unique(levels).tolist():
            chosen = np.flatnonzero(levels == level)
            scores[:, chosen], _ = self.scorer.run(*pick(families, values, chosen), one_estimate(level), rng)
        if len(values.links) < _LEAST_DRAWS:
            return scores
        # Measure the noise at each leading family's best draw. It sets the effort for later calls, so adds no bias.
        log_likelihood = scores.bounded().log_likelihood
        best, peaks = log_likelihood.argmax(axis=0), log_likelihood.max(axis=0)
        for family in np.flatnonzero(scores.noise[best, np.arange(len(keys))]):
            if peaks[family] > peaks[families.effect == families.effect[family]].max() - _LEADING:
                again = pick(families, values.draws([best[family]] * _REPEATS), np.array([family]))
                repeats, _, _ = self.scorer.run(*again, one_estimate(levels[family].item()), rng)[0].bounded()
                noise = repeats.std(ddof=1) if np.isfinite(repeats).all() else 0.0
                if noise > tolerance:
                    self._levels[keys[family]] = min(levels[family] + (1 if noise < 2 * tolerance else 2), _TOP_LEVEL)
        return scores

    def history(self, families: Families, values: Values, times: Floats, rng: np.random.Generator) -> Scores:
        from causaltime.schemes.event.history import history

        def scheme_for(timelines: Sequence[Timeline]) -> EventScheme:
            whole = timelines is self._question.timelines
            return self if whole else EventScheme(replace(self._question, timelines=tuple(timelines)), self._meter)

        return history(scheme_for, self._question, families, values, times, self._meter, rng)

    def attributions(
        self, families: Families, values: Values, weights: Floats, rng: np.random.Generator
    ) -> tuple[Attribution, ...]:
        return attribute(self.scorer, self._question, families, values, weights, rng)

    def tie_shares(self, families: Families, values: Values, ticks: Ints, rng: np.random.Generator) -> Floats:
        return tie_shares(self.scorer, families, values, ticks, rng)

    def findings(self, best: Families, values: Values | None) -> Findings:
        return Findings(() if values is None else unlikely_delays(self.scorer, self._question, best, values))

    def first_unexplained(self, families: Families, values: Values) -> tuple[int, str, float] | None:
        values, rng = values.draws([0]), np.random.default_rng(0)

        def unexplained(timelines: Sequence[Timeline]) -> Ints:
            scores, _ = Scorer(self._question, timelines, self._meter).run(families, values, one_estimate(0), rng)
            return np.setdiff1d(families.effect, families.effect[scores[0].bounded().log_likelihood != -math.inf])

        timelines = self._question.timelines
        index = bisect_left(range(len(timelines)), True, key=lambda last: len(unexplained(timelines[: last + 1])) > 0)
        if index == len(timelines):
            return None
        timeline = timelines[index]
        times = np.unique(np.concatenate([*timeline.events.values(), [timeline.end]])).tolist()
        place = bisect_left(
            times, True, key=lambda time: len(unexplained([*timelines[:index], timeline.until(time)])) > 0
        )
        if place == len(times):
            return None
        node = unexplained([*timelines[:index], timeline.until(times[place])])[0]
        return index, self._question.hypotheses.nodes[node], times[place]


def _doubted(first_looks: Scores) -> Scores:
    np.maximum(first_looks.noise, _FIRST_LOOK_ERROR, out=first_looks.noise, where=first_looks.noise > 0)
    return first_looks


def _keys(families: Families) -> list[bytes]:
    return [row.tobytes() for row in np.column_stack((families.effect.astype(np.int8), families.relations))]
