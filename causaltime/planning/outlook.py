"""What each action's futures hold, step by step from now: the fall in entropy, and the activations."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.inference.spaces.mixture import Mixture, WeightedDraws
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal
from causaltime.planning.decision import Decision
from causaltime.planning.entropy import QUARTERS, entropy_after
from causaltime.planning.future_scores import FutureScores
from causaltime.planning.futures import RUNAWAY, Worlds, seen_by
from causaltime.schemes.event.live_causes import Feed
from causaltime.schemes.likelihood import pick

LEAST_CHANCE = 1e-4
"""Families that together have less posterior than this are left out; so they are in that share of futures at most."""
_MOST_CELLS, _MOST_ACTIVATIONS = 2_000_000, 20_000_000
"""Futures are taken in parts of about this many log-likelihoods and activations, which bounds memory."""
_FIRST_FUTURES, _WORK_PER_FUTURE = 16, 60.0
"""The first futures show what each costs. If it is more than this, there are fewer of them in proportion."""
_FEW, _FADE, _LEAST_FOLLOWED = 16, 2.0, 1 / 64
_SLIGHT = 0.01
"""In bits: the entropy that futures too tangled to score may leave unexplored, on average, without a warning."""


class Outlook(NamedTuple):
    steps: Floats
    """When each ends, from now."""
    drops: Floats
    """[level, action, future, step]: unbiased estimates of the fall in entropy. The levels are `Entropy`'s."""
    unexplored: Floats
    """[action, step]: the mean entropy left in futures that could be followed no further than the step before."""
    edges: Floats
    """From now: the times at which some cost starts or stops counting."""
    seen: Ints
    """[edge, action, future]: the new activations by then."""
    runaways: int
    quiet: bool
    """Whether nothing was under way, so that it would look the same after more silence."""


def look_ahead(decision: Decision, draws: WeightedDraws, count: int, meter: Meter, rng: np.random.Generator) -> Outlook:
    """Over `count` futures for each action; or fewer, if they are crowded."""
    draws, moments, actions = _plausible(draws), decision.moments, len(decision.actions)
    worlds, scores = Worlds(decision, draws, count, meter, rng), FutureScores(decision, draws, meter, rng)
    entropy, table = entropy_after(draws.mixture, meter), draws.mixture.table
    by_quarter = entropy(np.zeros((QUARTERS, *table.shape)), np.arange(QUARTERS) * len(table) // QUARTERS)
    now, steps, luck = decision.question.timelines[-1].length, decision.steps, rng.random(count)
    edges = np.unique([steps - window for window in decision.plan.cost_windows])
    most = max(min(_MOST_CELLS // (len(moments) * table.size), _MOST_ACTIVATIONS // RUNAWAY) // actions, 1)
    drops, seen, stopped, tangled, unexplored = [], [], 0, 0, np.zeros((actions, len(steps)))
    done, wanted, before = 0, count, meter.spent
    while done < wanted:
        part = slice(done, min(done + most, wanted if done else min(_FIRST_FUTURES, wanted)))
        futures, rows = worlds.play(part), np.tile(worlds.rows[part], actions)
        counts = seen_by(futures, now + edges)
        weights, followed = _thinned(
            futures, counts[:, edges.searchsorted(steps)], np.tile(luck[part], actions), moments
        )
        gains = scores.gains(followed, worlds.blocks).reshape(-1, *table.shape)
        later = entropy(gains, rows.repeat(len(moments))).reshape(-1, *weights.shape)
        path = _carried_on(by_quarter[:, rows * QUARTERS // len(table)], later)
        drops.append((-np.diff(path) * weights).reshape(len(path), actions, -1, len(moments)))
        seen.append(counts.T.reshape(len(edges), actions, -1))
        lost = np.diff(np.isnan(later[0]), prepend=False) * np.isnan(later[0]) * weights
        unexplored += (lost * path[0, :, 1:]).reshape(actions, -1, len(steps)).sum(axis=1)
        stopped, tangled = stopped + (futures.until < math.inf).sum(), tangled + lost.any(axis=1).sum()
        done = part.stop
        each = (meter.spent - before) / done
        if scores.quick:
            wanted = int(min(max(_WORK_PER_FUTURE * actions * count / each, _FIRST_FUTURES), count))
        _check_work(each * (wanted - done), meter)
    runaways = int(max(stopped, tangled * (unexplored.sum(axis=1).max() > _SLIGHT * done)))
    falls, activations = np.concatenate(drops, axis=2), np.concatenate(seen, axis=2)
    return Outlook(steps, falls, unexplored / done, edges, activations, runaways, worlds.quiet)


def _check_work(work: float, meter: Meter) -> None:
    """Refuse, or leave the live lane, before the rest of the futures are played."""
    if work > max(meter.remaining, 0):
        detail = "These futures are too much work for one request. Ask for fewer, or shorten `plan.horizon`."
        raise Refusal(("plan", "futures"), detail)
    meter.expect(work)


def _plausible(draws: WeightedDraws) -> WeightedDraws:
    mixture = draws.mixture
    order = mixture.chances.argsort()
    kept = np.sort(order[mixture.chances[order].cumsum() > LEAST_CHANCE])
    _, values = pick(mixture.space.families, draws.values, kept)
    table = np.ascontiguousarray(mixture.table[:, kept])
    return WeightedDraws(values, Mixture(mixture.space.restricted(kept), table, mixture.log_weights))


def _thinned(futures: Feed, counts: Ints, luck: Floats, moments: Floats) -> tuple[Floats, Feed]:
    """Each step's weight [future, step], and the futures as far as they are to be scored.

    The few that explode would take nearly all the work, though little is left to learn by then. So a future that has
    grown past the median is followed further only by chance, and then counts for the others too (Horvitz and Thompson).
    """
    usual = max(_FEW, np.median(counts[:, -1]))
    chances = np.maximum((usual / np.maximum(counts, usual)) ** _FADE, _LEAST_FOLLOWED)
    kept = luck[:, np.newaxis] < chances
    until = np.append(-math.inf, moments)[kept.sum(axis=1)]
    return kept / chances, futures._replace(until=np.minimum(futures.until, until))


def _carried_on(present: Floats, later: Floats) -> Floats:
    """The entropy now and after each step. Where a future could not be followed further, nothing more is learned."""
    path = np.concatenate([present[..., np.newaxis], later], axis=-1)
    for step in range(1, path.shape[-1]):
        np.copyto(path[..., step], path[..., step - 1], where=np.isnan(path[..., step]))
    return path
