"""What would be believed at each step of each future, by the likelihood of past and future together."""

import math
from collections.abc import Mapping
from itertools import groupby

import numpy as np

from causaltime.inference.spaces.mixture import WeightedDraws
from causaltime.kernels.chance import new_stream
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Flags, Floats
from causaltime.model.errors import Refusal
from causaltime.model.timeline import Timeline
from causaltime.planning.decision import Decision
from causaltime.planning.futures import Blocks, seen_by
from causaltime.schemes.event.effort import for_futures
from causaltime.schemes.event.families import STRETCH
from causaltime.schemes.event.forward import Beliefs, Care, Stream, Subject, follow, new_beliefs
from causaltime.schemes.event.forward_inputs import can_follow, stream, subject, tabulated
from causaltime.schemes.event.scorer import Scorer
from causaltime.schemes.likelihood import pick
from causaltime.schemes.scores import TOO_TANGLED

_PAST = Care(256, 1e-12, math.inf)
_STATES, _NEGLIGIBLE, _LEAD = 32, 1e-5, 9.0
"""Futures come from the posterior, so what has a chance of 1e-5 now is revived in no more than that share of them."""
_DISAGREEMENT, _MOST_LOST = 1.0, (1e-3, 0.2)
"""The posterior that may lie on scores this many nats from the sweep's: at known parameters, and at noisy draws."""
_CALL_WORK = 50.0
_MOST_AFRESH = 200
"""A future that outgrows the filter and has more activations than this is a runaway."""


class FutureScores:
    """Gives the log-likelihood that a future adds to each [draw, family] of the present table."""

    def __init__(self, decision: Decision, draws: WeightedDraws, meter: Meter, rng: np.random.Generator) -> None:
        self._decision, self._meter, self._rng = decision, meter, rng
        self._question, self._timeline = decision.question, decision.question.timelines[-1]
        self._mixture, self._families, self._values = draws.mixture, draws.mixture.space.families, draws.values
        self._luck = new_stream(rng)
        self._groups = self._families.by_effect()
        self._so_far = self._afresh([self._timeline], 2)[:, 0]
        if np.isnan(self._so_far).any():
            raise Refusal(("timelines",), TOO_TANGLED)
        self._followed = self._follow_the_past() if can_follow(self._question, self._families, self._values) else None

    @property
    def filtered(self) -> bool:
        """Whether a future takes one pass of the filter. If not, it is scored afresh at each step, or at many draws."""
        return self._followed is not None and len(self._so_far) == 1

    def gains(self, futures: Stream, blocks: list[Blocks]) -> Floats:
        """[future, moment, draw, family], for as many futures under each of these blocks.

        They are NaN after a future's `until`, and once it has grown too tangled to score.
        """
        moments, count = self._decision.moments, len(futures.until)
        scores = np.empty((count, len(moments), *self._so_far.shape))
        if self._followed is None:
            scores[:] = math.nan
        else:
            self._filter(futures, blocks, scores)
        wanted = moments <= futures.until[:, np.newaxis]
        missing = wanted & np.isnan(scores.reshape(*wanted.shape, -1) @ np.ones(self._so_far.size))
        if self._followed is not None and missing.any():
            # The filter gives up on a future in which too many causes are live.
            missing &= seen_by(futures, moments) < _MOST_AFRESH
        if missing.any():
            timelines = []
            for future in np.flatnonzero(missing.any(axis=1)).tolist():
                whole = self._joined(futures, future, blocks[future * len(blocks) // count])
                timelines += [whole.until(time) for time in moments[missing[future]].tolist()]
            scores[missing] = self._afresh(timelines, 0).transpose(1, 0, 2)
        scores[~wanted] = math.nan
        scores -= np.where(self._so_far > -math.inf, self._so_far, 0.0)
        return scores

    def _filter(self, futures: Stream, blocks: list[Blocks], scores: Floats) -> None:
        space, each = self._mixture.space, len(futures.until) // len(blocks)
        # Families of one effect compete only with each other if the space is a product, and the parameters known.
        apart = space.listed is None and not space.acyclic and len(self._so_far) == 1
        care, moments = Care(_STATES, _NEGLIGIBLE, _LEAD if apart else math.inf), self._decision.moments
        for (draw, group), (node, start) in (self._followed or {}).items():
            own, first = slice(self._groups[group][0], self._groups[group][-1] + 1), 0
            if apart and own.stop - own.start == 1:
                scores[:, :, draw, own] = self._so_far[draw, own]
                continue
            log_prior = np.log(np.maximum(self._mixture.chances[own], 1e-300)) - self._so_far[draw, own]
            for span, alike in groupby(ahead.get(space.nodes[node.node]) for ahead in blocks):
                last = first + each * len(list(alike))
                part = futures._replace(starts=futures.starts[first : last + 1], until=futures.until[first:last])
                blocked = node._replace(blocks=np.array(span or ()).reshape(-1, 2))
                scores[first:last, :, draw, own] = self._follow(start, blocked, part, moments, log_prior, care)[0]
                first = last

    def _follow_the_past(self) -> dict[tuple[int, int], tuple[Subject, Beliefs]] | None:
        """Where the forward filter stands; None if it has lost a family that matters, as after a throttled timer."""
        nodes, once, now = self._mixture.space.nodes, self._question.model.once, np.array([self._timeline.length])
        past, so_far, followed = stream(self._timeline, nodes), np.empty_like(self._so_far), {}
        for draw in range(len(so_far)):
            for group, own in enumerate(self._groups):
                node = subject(self._families, self._values, own, draw, self._timeline, nodes, once)
                node = tabulated(node) if len(so_far) == 1 else node
                scores, beliefs = self._follow(new_beliefs(len(own), 0), node, past, now, np.zeros(len(own)), _PAST)
                so_far[draw, own], followed[draw, group] = scores[0, 0], (node, beliefs)
        weights = self._mixture.weights[:, np.newaxis] * self._mixture.rows.chances
        lost = ~np.isclose(so_far, self._so_far, rtol=0, atol=_DISAGREEMENT)
        if np.isnan(so_far).any() or weights[lost].sum() > _MOST_LOST[len(so_far) > 1]:
            return None
        self._so_far = so_far
        return followed

    def _follow(
        self, start: Beliefs, node: Subject, episodes: Stream, moments: Floats, log_prior: Floats, care: Care
    ) -> tuple[Floats, Beliefs]:
        beliefs = new_beliefs(len(log_prior), _PAST.states)
        log_prior = np.where(log_prior < math.inf, log_prior, -math.inf)
        scores, work = follow(
            start, node, episodes, moments, log_prior, care, self._luck, self._meter.headroom, beliefs
        )
        self._meter.spend(work + _CALL_WORK)
        if self._meter.remaining < 0:
            raise Refusal(("timelines",), TOO_TANGLED)
        return scores, beliefs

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

    def _joined(self, futures: Stream, future: int, ahead: Blocks) -> Timeline:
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
