"""What would be believed at each step of each future, by the likelihood of past and future together."""

import math
from collections.abc import Mapping
from itertools import groupby, product

import numpy as np

from causaltime.inference.spaces.mixture import WeightedDraws
from causaltime.kernels.chance import new_stream
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Flags, Floats
from causaltime.model.errors import Refusal
from causaltime.model.timeline import Timeline
from causaltime.planning.decision import Decision
from causaltime.planning.futures import Blocks
from causaltime.schemes.event.effort import for_futures
from causaltime.schemes.event.families import STRETCH
from causaltime.schemes.event.forward import Beliefs, Care, follow, new_beliefs
from causaltime.schemes.event.forward_crowd import carry_on
from causaltime.schemes.event.forward_inputs import can_follow, feed, subject, tabulated
from causaltime.schemes.event.live_causes import Feed, Subject
from causaltime.schemes.event.scorer import Scorer
from causaltime.schemes.likelihood import pick
from causaltime.schemes.scores import TOO_TANGLED

_PAST = Care(256, 1e-12, math.inf)
_STATES, _NEGLIGIBLE, _LEAD = 12, 1e-5, 9.0
"""Futures come from the posterior, so what has a chance of 1e-5 now is revived in no more than that share of them."""
_DISAGREEMENT, _MOST_LOST = 1.0, (1e-3, 0.2)
"""The posterior that may lie on scores this many nats from the sweep's: at known parameters, and at noisy draws."""
_CALL_WORK = 50.0


class FutureScores:
    """Gives the log-likelihood that a future adds to each [draw, family] of the present table."""

    def __init__(self, decision: Decision, draws: WeightedDraws, meter: Meter, rng: np.random.Generator) -> None:
        self._decision, self._meter, self._rng = decision, meter, rng
        self._question, self._timeline = decision.question, decision.question.timelines[-1]
        self._mixture, self._families, self._values = draws.mixture, draws.mixture.space.families, draws.values
        self._luck, self._past = new_stream(rng), feed(self._timeline, draws.mixture.space.nodes)
        self._groups = [slice(own[0], own[-1] + 1) for own in self._families.by_effect()]
        self._so_far = self._afresh([self._timeline], 2)[:, 0]
        self._followed = self._follow_the_past() if can_follow(self._question, self._families, self._values) else {}
        if np.isnan(self._so_far).any():
            raise Refusal(("timelines",), TOO_TANGLED)
        self.quick = bool(self._followed) and len(self._so_far) == 1
        """Whether a future takes one pass of the filter. If not, it is scored afresh at each step, or at many draws."""

    def gains(self, futures: Feed, blocks: list[Blocks]) -> Floats:
        """[future, moment, draw, family], for as many futures under each of these blocks.

        They are NaN after a future's `until`, and once it has grown too tangled to score.
        """
        moments, count = self._decision.moments, len(futures.until)
        scores, wanted = np.empty((count, len(moments), *self._so_far.shape)), moments <= futures.until[:, np.newaxis]
        if self._followed:
            self._filter(futures, blocks, scores)
        elif wanted.any():
            wholes = (self._joined(futures, each, blocks[each * len(blocks) // count]) for each in range(count))
            timelines = [whole.until(time) for whole, own in zip(wholes, wanted, strict=True) for time in moments[own]]
            scores[wanted] = self._afresh(timelines, 0).transpose(1, 0, 2)
        scores[~wanted] = math.nan
        scores -= np.where(self._so_far > -math.inf, self._so_far, 0.0)
        return scores

    def _filter(self, futures: Feed, blocks: list[Blocks], scores: Floats) -> None:
        space, each = self._mixture.space, len(futures.until) // len(blocks)
        # Families of one effect compete only with each other if the space is a product, and the parameters known.
        apart = space.listed is None and not space.acyclic and len(self._so_far) == 1
        care = Care(_STATES, _NEGLIGIBLE, _LEAD if apart else math.inf)
        for (draw, group), (node, start) in self._followed.items():
            own, first = self._groups[group], 0
            so_far, chances = self._so_far[draw, own], self._mixture.chances[own]
            if apart and len(so_far) == 1:
                scores[:, :, draw, own] = so_far
                continue
            for span, alike in groupby(ahead.get(space.nodes[node.node], ()) for ahead in blocks):
                last = first + each * len(list(alike))
                part = futures._replace(starts=futures.starts[first : last + 1], until=futures.until[first:last])
                blocked = node._replace(blocks=np.append(node.blocks, span).reshape(-1, 2))
                scores[first:last, :, draw, own] = self._followed_on(start, blocked, part, so_far, chances, care)
                first = last

    def _followed_on(
        self, start: Beliefs | None, node: Subject, futures: Feed, so_far: Floats, chances: Floats, care: Care
    ) -> Floats:
        """[future, moment, family]"""
        moments = self._decision.moments
        if start is None:
            scores = np.full((len(futures.until), len(moments), len(so_far)), math.nan)
        else:
            scores, _ = self._follow(start, node, futures, moments, np.log(np.maximum(chances, 1e-300)) - so_far, care)
        last = moments.searchsorted(futures.until, "right") - 1
        if not np.isnan(scores[np.arange(len(last)), last][last >= 0]).any():
            return scores
        scores, times = np.insert(scores, 0, so_far, axis=1), np.append(self._timeline.length, moments)
        self._spend(carry_on(node, self._past, futures, times, self._luck, scores))
        return scores[:, 1:]

    def _follow_the_past(self) -> dict[tuple[int, int], tuple[Subject, Beliefs | None]]:
        """Where the filter stands, or None in a crowd. Empty if it has lost a family that matters."""
        nodes, once, now = self._mixture.space.nodes, self._question.model.once, np.array([self._timeline.length])
        so_far, crowded, followed = np.empty_like(self._so_far), np.empty(self._so_far.shape, np.bool_), {}
        for draw, (group, own) in product(range(len(so_far)), enumerate(self._groups)):
            node = subject(self._families, self._values, np.r_[own], draw, self._timeline, nodes, once)
            node, flat = tabulated(node) if len(so_far) == 1 else node, np.zeros(len(node.rates))
            scores, beliefs = self._follow(new_beliefs(len(flat), 0), node, self._past, now, flat, _PAST)
            so_far[draw, own], crowded[draw, own] = scores[0, 0], np.isnan(scores).any()
            followed[draw, group] = node, None if crowded[draw, own.start] else beliefs
        weights = self._mixture.weights[:, np.newaxis] * self._mixture.rows.chances
        lost = ~np.isclose(so_far, self._so_far, rtol=0, atol=_DISAGREEMENT) & ~crowded & ~np.isnan(self._so_far)
        if weights[lost].sum() > _MOST_LOST[len(so_far) > 1]:
            return {}
        self._so_far = np.where(crowded, 0.0, so_far)
        return followed

    def _follow(
        self, start: Beliefs, node: Subject, episodes: Feed, moments: Floats, log_prior: Floats, care: Care
    ) -> tuple[Floats, Beliefs]:
        beliefs = new_beliefs(len(log_prior), _PAST.states)
        log_prior = np.where(log_prior < math.inf, log_prior, -math.inf)
        scores, work = follow(
            start, node, episodes, moments, log_prior, care, self._luck, self._meter.headroom, beliefs
        )
        self._spend(work)
        return scores, beliefs

    def _spend(self, work: float) -> None:
        self._meter.spend(work + _CALL_WORK)
        if self._meter.remaining < 0:
            raise Refusal(("timelines",), TOO_TANGLED)

    def _afresh(self, timelines: list[Timeline], level: int) -> Floats:
        """[draw, timeline, family], by the general scorer; NaN where not computed."""
        count = len(self._families.effect)
        stretches = np.zeros((count, len(timelines)), STRETCH)
        stretches["timeline"], stretches["until"] = np.arange(len(timelines)), math.inf
        families, values = pick(self._families, self._values, np.arange(count).repeat(len(timelines)))
        scorer = Scorer(self._question, timelines, self._meter)
        scores, _ = scorer.run(families, values, for_futures(level), self._rng, stretches=stretches.ravel())
        log_likelihood, errors, _ = scores.bounded()
        return (
            np.where(errors < math.inf, log_likelihood, math.nan).reshape(-1, count, len(timelines)).transpose(0, 2, 1)
        )

    def _joined(self, futures: Feed, future: int, ahead: Blocks) -> Timeline:
        """A future after the past, as one timeline on a clock that starts at zero."""
        nodes, timeline, end = self._mixture.space.nodes, self._timeline, float(self._decision.moments[-1])
        blocks = {node: spans - timeline.start for node, spans in timeline.blocks.items()}
        for node, span in ahead.items():
            blocks[node] = np.append(blocks.get(node, ()), np.minimum(span, end)).reshape(-1, 2)
        own = slice(*futures.starts[future : future + 2])
        times, which, given = futures.times[own], futures.nodes[own], futures.given[own]

        def extended(past: Mapping[str, Floats], kind: Flags) -> dict[str, Floats]:
            series = (
                (node, np.append(past.get(node, times[:0]) - timeline.start, times[kind & (which == index)]))
                for index, node in enumerate(nodes)
            )
            return {node: whole for node, whole in series if len(whole)}

        events, interventions = extended(timeline.events, ~given), extended(timeline.interventions, given)
        return Timeline.unchecked(end, 0.0, events=events, interventions=interventions, blocks=blocks)
