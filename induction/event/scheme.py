"""The event scheme as a `Likelihood`: how hard to work on each family."""

import math
from dataclasses import replace

import numpy as np

from induction.answer import Attribution
from induction.arrays import Floats, Ints
from induction.errors import Refusal
from induction.event import effort as efforts
from induction.event.attribution import attribute
from induction.event.causes import in_time_order
from induction.event.effort import Effort
from induction.event.families import score_families
from induction.event.subsets import workspace
from induction.evidence import pack
from induction.likelihood import Families, Scores, Values
from induction.question import Question
from induction.work import Meter

_TOP_LEVEL = 14
_FIRST_LOOK_ERROR = 0.3
"""A first look has too few replicates to measure its own error, so it never claims less than this."""


class EventScheme:
    def __init__(self, question: Question, meter: Meter) -> None:
        self.question, self.meter = question, meter
        self.evidence = pack(question.timelines, question.hypotheses.nodes, question.model.once)
        self._activations = in_time_order(self.evidence)
        self._workspace = workspace()
        self._levels: dict[bytes, int] = {}

    def score(self, families: Families, values: Values, tolerance: float, rng: np.random.Generator) -> Scores:
        if len(values.links) > 1:
            return self._score_draws(families, values, tolerance, rng)
        if tolerance == math.inf:
            scores = _finished(self.run(families, values, efforts.first_look(len(families.effect)), rng))
            errors = scores.standard_error
            errors[errors > 0] = np.maximum(errors[errors > 0], _FIRST_LOOK_ERROR)
            return scores
        return self._refine(families, values, tolerance, rng)

    def _refine(self, families: Families, values: Values, tolerance: float, rng: np.random.Generator) -> Scores:
        count = len(families.effect)
        scores = Scores(np.full((1, count), math.nan), np.full((1, count), math.inf))
        levels, pending = np.zeros(count, np.int64), np.arange(count)
        while len(pending):
            level = int(levels[pending].min())
            chosen = pending[levels[pending] == level]
            before = self.meter.spent
            (log_likelihood,), (error,) = self.run(*_pick(families, values, chosen), efforts.refined(level), rng)
            done, stalled = ~np.isnan(log_likelihood), error == scores.standard_error[0, chosen]
            scores.log_likelihood[0, chosen[done]] = log_likelihood[done]
            scores.standard_error[0, chosen[done]] = error[done]
            # Noise falls at least as the square root of the effort, and often faster: so rise by less than that asks.
            rise = np.clip(np.ceil(1.5 * np.log2(np.maximum(error / tolerance, 1.0))), 1, 3).astype(np.int64)
            levels[chosen] += rise
            affordable = (self.meter.spent - before) * 2.0**rise < self.meter.remaining / 2
            settled = (error <= tolerance) | ~done | stalled | ~affordable | (levels[chosen] > _TOP_LEVEL)
            pending = np.setdiff1d(pending, chosen[settled], assume_unique=True)
        return _finished(scores)

    def _score_draws(self, families: Families, values: Values, tolerance: float, rng: np.random.Generator) -> Scores:
        keys = [effect.tobytes() + relations.tobytes() for effect, relations in zip(*families, strict=True)]
        levels = np.array([self._levels.get(key, 0) for key in keys])
        scores = Scores(*np.empty((2, len(values.links), len(keys))))
        for level in np.unique(levels):
            chosen = np.flatnonzero(levels == level)
            part = _finished(self.run(*_pick(families, values, chosen), efforts.one_estimate(int(level)), rng))
            scores.log_likelihood[:, chosen], scores.standard_error[:, chosen] = part
        # Measure the noise at each family's best draw. It sets the effort for later calls only, so it adds no bias.
        best = scores.log_likelihood.argmax(axis=0)
        peaks = scores.log_likelihood[best, np.arange(len(keys))]
        for family in np.flatnonzero(scores.standard_error[best, np.arange(len(keys))]):
            if len(values.links) >= 64 and peaks[family] > peaks[families.effect == families.effect[family]].max() - 20:
                again = np.full(6, best[family])
                one, draws = _pick(families, Values(values.links[again], values.background[again]), family[None])
                repeats = self.run(one, draws, efforts.one_estimate(int(levels[family])), rng).log_likelihood
                noise = np.std(np.maximum(repeats, -1e300), ddof=1) if np.isfinite(repeats).all() else 0.0
                if noise > tolerance:
                    self._levels[keys[family]] = min(levels[family] + (1 if noise < 2 * tolerance else 2), 6)
        return scores

    def run(self, families: Families, values: Values, effort: Effort, rng: np.random.Generator) -> Scores:
        return self._call_kernel(families, values, effort, rng, attribute=False)[0]

    def _call_kernel(
        self, families: Families, values: Values, effort: Effort, rng: np.random.Generator, attribute: bool
    ) -> tuple[Scores, list[tuple[int, int, int, Floats]]]:
        log_likelihood, variance, work, attributions = score_families(
            self.evidence,
            self._activations,
            families,
            values,
            self.question.options.prevention == "factorised",
            effort,
            int(rng.random() * 2**32),
            self.meter.headroom,
            attribute,
            *self._workspace,
        )
        self.meter.spend(work)
        return Scores(log_likelihood, np.sqrt(variance)), attributions

    def history(self, families: Families, values: Values, times: Floats, rng: np.random.Generator) -> Floats:
        tolerance = self.question.options.tolerance if len(values.links) == 1 else 0.5
        return np.stack([self._until(time).score(families, values, tolerance, rng).log_likelihood for time in times])

    def _until(self, time: float) -> "EventScheme":
        timelines = tuple(timeline.until(time) for timeline in self.question.timelines)
        return EventScheme(replace(self.question, timelines=timelines), self.meter)

    def first_unexplained(self, families: Families, values: Values) -> tuple[int, str, float] | None:
        values, rng = Values(values.links[:1], values.background[:1]), np.random.default_rng(0)
        nodes = self.question.hypotheses.nodes

        def unexplained(timelines: tuple) -> Ints:
            scheme = EventScheme(replace(self.question, timelines=timelines), self.meter)
            possible = scheme.score(families, values, math.inf, rng).log_likelihood[0] > -math.inf
            return np.setdiff1d(families.effect, families.effect[possible])

        from bisect import bisect_left

        timelines = self.question.timelines
        index = bisect_left(range(len(timelines)), True, key=lambda i: len(unexplained(timelines[: i + 1])) > 0)
        if index == len(timelines):
            return None
        earlier, timeline = timelines[:index], timelines[index]
        times = np.unique(np.concatenate(list(timeline.events.values())))
        time = times[bisect_left(times, True, key=lambda t: len(unexplained((*earlier, timeline.until(t)))) > 0)]
        return index, nodes[unexplained((*earlier, timeline.until(time)))[0]], float(time)

    def attributions(
        self, families: Families, values: Values, weights: Floats, rng: np.random.Generator
    ) -> tuple[Attribution, ...]:
        return attribute(self, families, values, weights, rng)


def _pick(families: Families, values: Values, chosen: Ints) -> tuple[Families, Values]:
    picked = (part.take(chosen, axis=1) if part.shape[1] > 1 else part for part in values)
    return Families(families.effect[chosen], families.relations[chosen]), Values(*picked)


def _finished(scores: Scores) -> Scores:
    if np.isnan(scores.log_likelihood).any():
        raise Refusal(
            ("timelines",),
            "Too many causes could explain each event for the event scheme to finish. Give a narrower delay, set "
            'max_parents, or use "scheme": "rate", whose cost is linear in the events.',
        )
    return scores
