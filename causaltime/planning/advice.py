"""Each action's expected information, cost, utility and chance of being chosen."""

import math
from collections.abc import Callable

import numpy as np

from causaltime.inference.posterior import posterior_draws
from causaltime.inference.spaces.mixture import Mixture, WeightedDraws
from causaltime.kernels.work import Meter
from causaltime.model.answer import Caveat
from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import LinkSpace
from causaltime.model.parameters import GammaLaw, Model, Prevention
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.planning.decision import Advice, Decision, Plan, Prospect
from causaltime.planning.entropy import entropy_after
from causaltime.planning.future_scores import FutureScores
from causaltime.planning.futures import RUNAWAY, Worlds, blocks_ahead
from causaltime.schemes.event.forward import Stream
from causaltime.schemes.event.forward_inputs import stream
from causaltime.schemes.event.scorer import pick

_LEAST_CHANCE = 1e-5
"""Families that together have less posterior than this are left out; so they are in that share of futures at most."""
_MOST_CELLS = 2_000_000
"""Futures are scored in parts of about this many log-likelihoods, which bounds memory."""
_MOST_COST = 1e150


def advise(decision: Decision, meter: Meter) -> Advice:
    question, plan, moments, actions = decision.question, decision.plan, decision.moments, decision.actions
    rng = np.random.default_rng(question.options.seed)
    draws = _plausible(posterior_draws(question, meter, rng, decision.draws))
    worlds, future_scores = Worlds(decision, draws, meter, rng), FutureScores(decision, draws, meter, rng)
    entropy = entropy_after(draws.mixture, meter)
    present = float(entropy(np.zeros((1, *draws.mixture.table.shape)))[0])
    timeline = question.timelines[-1]
    past = stream(timeline, question.hypotheses.nodes).times
    remaining = np.maximum(1 - moments / (plan.trial_end - timeline.start), 0.0)

    information, cost = np.empty((2, len(actions), plan.futures))
    runaways = 0
    for index, action in enumerate(actions):
        blocks = blocks_ahead(decision, action)
        futures, stopped = worlds.play(action, blocks)
        entropies = _entropies(future_scores, entropy, futures, blocks, len(moments) * draws.mixture.table.size)
        entropies[moments > stopped[:, np.newaxis]] = math.nan
        information[index] = _drops(present, entropies) @ remaining
        cost[index] = _costs(plan, past, futures, moments) @ remaining
        runaways += int(np.count_nonzero(stopped < math.inf))

    utility = information.mean(axis=1) - plan.cost.weight * cost.mean(axis=1)
    appeal = utility + plan.wait_bias * (np.arange(len(actions)) == 0)
    odds = np.exp((appeal - appeal.max()) / plan.temperature)
    estimates = (*_mean_and_error(information, worlds.batches), *_mean_and_error(cost, worlds.batches))
    columns = (*estimates, utility, odds / odds.sum())
    prospects = [Prospect(action, *row) for action, row in zip(actions, np.column_stack(columns).tolist(), strict=True)]
    detail = (
        f"{runaways:,} futures were cut short at {RUNAWAY:,} activations, so their cost is too low. "
        "Shorten `plan.horizon`, or weaken the cycles."
    )
    caveats = (Caveat("runaway", detail),) if runaways else ()
    return Advice(sorted(prospects, key=lambda prospect: -prospect.utility), present, caveats)


def _plausible(draws: WeightedDraws) -> WeightedDraws:
    mixture = draws.mixture
    order = mixture.chances.argsort()
    kept = np.sort(order[mixture.chances[order].cumsum() > _LEAST_CHANCE])
    _, values = pick(mixture.space.families, draws.values, kept)
    table = np.ascontiguousarray(mixture.table[:, kept])
    return WeightedDraws(
        values, draws.offsets[:, kept], Mixture(mixture.space.restricted(kept), table, mixture.log_weights)
    )


def _entropies(
    future_scores: FutureScores,
    entropy: Callable[[Floats], Floats],
    futures: Stream,
    blocks: dict[str, Floats],
    cells: int,
) -> Floats:
    """[future, moment]"""
    parts, size = [], max(_MOST_CELLS // cells, 1)
    for first in range(0, len(futures.starts) - 1, size):
        gains = future_scores.gains(futures._replace(starts=futures.starts[first : first + size + 1]), blocks)
        parts.append(entropy(gains.reshape(-1, *gains.shape[2:])).reshape(gains.shape[:2]))
    return np.concatenate(parts)


def _drops(present: float, entropies: Floats) -> Floats:
    """Each step's fall in entropy. Where a future could not be followed further, nothing more is learned."""
    entropies = np.column_stack([np.full(len(entropies), present), entropies])
    known = np.maximum.accumulate(np.where(np.isnan(entropies), 0, np.arange(entropies.shape[1])), axis=1)
    return np.asarray(-np.diff(np.take_along_axis(entropies, known, axis=1)))


def _costs(plan: Plan, past: Floats, futures: Stream, moments: Floats) -> Floats:
    """[future, moment]"""
    count = len(futures.starts) - 1
    future = np.arange(count).repeat(np.diff(futures.starts))

    def seen_by(times: Floats) -> Floats:
        cell = future * (len(times) + 1) + times.searchsorted(futures.times)
        new = np.bincount(cell, minlength=count * (len(times) + 1)).reshape(count, -1).cumsum(axis=1)[:, :-1]
        return (new + past.searchsorted(times, "right")).astype(np.float64)

    watched = seen_by(moments) - (0.0 if plan.cost.window is None else seen_by(moments - plan.cost.window))
    with np.errstate(over="ignore"):
        costs = watched**plan.cost.growth if plan.cost.growth_is == "exponent" else plan.cost.growth**watched
    if costs.max() > _MOST_COST:
        raise Refusal(
            ("plan", "cost", plan.cost.growth_is),
            f"The cost of {watched.max():.0f} activations is too large a number. Lower this, or give a `window`.",
        )
    return np.asarray(costs)


def _mean_and_error(samples: Floats, batches: Ints) -> tuple[Floats, Floats]:
    """For each row of [action, future]. Only futures of different batches, which are sorted, count as independent."""
    mean, firsts = samples.mean(axis=1), np.flatnonzero(np.diff(batches, prepend=-1))
    excess = np.add.reduceat(samples - mean[:, np.newaxis], firsts, axis=1)
    return mean, excess.std(axis=1, ddof=1) * math.sqrt(len(firsts)) / samples.shape[1]


def warm_up() -> None:
    law = GammaLaw(1.5, 0.5, "sd")
    timeline = Timeline(1.0, interventions={"A": np.array([0.5])})
    question = Question((timeline,), LinkSpace(("A", "B"), ("A", "B")), Model(law, 0.9, None, Prevention(law)))
    advise(Decision(question, Plan(10.0, 2.0, 1.0, futures=4)), Meter())
    draws = posterior_draws(question, Meter(), np.random.default_rng(0), 1).mixture
    twice = Mixture(draws.space, draws.table.repeat(2, axis=0), np.zeros(2))
    entropy_after(twice, Meter())(np.zeros((1, *twice.table.shape)))
