"""Each action's expected information, cost, utility and chance of being chosen."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.inference.posterior import as_stated
from causaltime.inference.slips import check_slips
from causaltime.inference.slips.delays import sampled
from causaltime.inference.slips.start import check_start
from causaltime.inference.solving import Solution, likelihood, may_tie_in_cycles, solve
from causaltime.inference.spaces.mixture import Mixture, WeightedDraws
from causaltime.inference.spaces.space import space_of
from causaltime.inference.unknowns.layout import layout_of
from causaltime.kernels.work import Meter
from causaltime.model.answer import Caveat
from causaltime.model.arrays import Floats
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Graphs, Relation
from causaltime.model.laws import Gamma
from causaltime.model.parameters import Model
from causaltime.model.question import Options, Question
from causaltime.model.timeline import Timeline
from causaltime.planning.costs import Costs
from causaltime.planning.decision import FIRST_DRAWS, Advice, Decision, Prospect, Turn, pose
from causaltime.planning.entropy import QUARTERS, entropy_after
from causaltime.planning.future_scores import FutureScores
from causaltime.planning.futures import RUNAWAY, Worlds, blocks_ahead
from causaltime.planning.plan import Plan
from causaltime.schemes.likelihood import pick

_LEAST_CHANCE = 1e-5
"""Families that together have less posterior than this are left out; so they are in that share of futures at most."""
_MOST_CELLS = 2_000_000
"""Futures are scored in parts of about this many log-likelihoods, which bounds memory."""
_GROUPS = 8
"""Futures are simulated from this many separate sets of draws, whose spread gives the standard errors."""
_MORE_DRAWS, _MOST_DRAWS, _WORK_FOR_DRAWS = 4, 4096, 2e7
_SHRINKING = (0.5, 0.8)
"""The least and the most of the excess of information that is taken to remain when the draws are doubled."""
_SLIGHT_EXCESS = 0.01
"""In bits."""
_RARE_TIES = 0.01


class _Worth(NamedTuple):
    information: Floats
    """[level, action, future]"""
    cost: Floats
    """[action, independent sample]"""
    named_costs: Floats
    """[action, name]"""
    runaways: int


def advise(decision: Decision, meter: Meter) -> Advice:
    """Every action's prospect: now, or at each time of a replay at which there was more to do than wait."""
    question, turns, runaways = decision.question, [], 0
    caveats = check_slips(question, decision.trial_end - question.timelines[-1].start)
    check_start(question, lambda other: as_stated(other, meter))
    _check_ties(question)
    if decision.plan.at is None:
        turn, runaways = _weigh(decision, meter)
        turns.append(turn)
    for done, window in enumerate(decision.windows):
        if len((then := decision.at(window.time)).actions) > 1:
            turn, more = _weigh(then, meter)
            turns.append(turn._replace(taken=window.taken if window.taken in then.actions else None))
            runaways, meter.done = runaways + more, (done + 1) / len(decision.windows)
    detail = (
        f"{runaways:,} futures were cut short, at {RUNAWAY:,} activations or with too many causes live at once, so "
        "their information and cost may be too low. "
        "Shorten `plan.horizon`, or weaken the cycles."
    )
    return Advice(turns, caveats + ((Caveat("runaway", detail),) if runaways else ()))


def _weigh(decision: Decision, meter: Meter) -> tuple[Turn, int]:
    """The decision's turn, and how many of its futures ran away."""
    question, plan, actions = decision.question, decision.plan, decision.actions
    rng = np.random.default_rng(question.options.seed)
    solution = solve(question, space_of(question.hypotheses), likelihood(question, meter), meter, rng)
    if solution.values is None:
        information, worth = _over_unknowns(decision, solution, meter, rng)
    else:
        worth = _worth(decision, solution.draws(1), plan.futures, meter, rng)
        information = _mean_and_error(worth.information[0])
    cost = _mean_and_error(worth.cost)
    utility = information[0] - plan.cost.weight * cost[0]
    appeal = utility + plan.wait_bias * (np.arange(len(actions)) == 0)
    odds = np.exp((appeal - appeal.max()) / plan.temperature)
    rows = np.column_stack((*information, *cost, utility, odds / odds.sum())).tolist()
    named = worth.named_costs.tolist()
    prospects = [Prospect._make((action, *row, costs)) for action, row, costs in zip(actions, rows, named, strict=True)]
    prospects.sort(key=lambda prospect: -prospect.utility)
    return Turn(question.timelines[-1].end, prospects, solution.mixture.entropy_bits(1, rng)), worth.runaways


def _check_ties(question: Question) -> None:
    for mechanism in layout_of(question).used if may_tie_in_cycles(question) else ():
        ties = (
            np.maximum(1 - sampled(mechanism) / (question.options.resolution or 1), 0).mean()
            if mechanism.relation
            else 0
        )
        if mechanism.relation is Relation.GENERATIVE and ties > _RARE_TIES:
            raise Refusal(
                ("options", "resolution"),
                "On this clock effects often tie with their causes, and futures in which ties go round a cycle are not "
                "scored. Set `hypotheses.acyclic`, or leave `resolution` out if the experiment's own clock is finer.",
            )


def _over_unknowns(
    decision: Decision, solution: Solution, meter: Meter, rng: np.random.Generator
) -> tuple[tuple[Floats, Floats], _Worth]:
    """Information with its error, and the rest of the worth.

    A future is simulated from one of the draws that it is scored at, and so tells more than it would among all values.
    That excess shrinks as the draws double. So it is measured by halving them, and what is left of it is taken off.
    """
    futures, draws = decision.plan.futures, FIRST_DRAWS
    sizes = [len(part) for part in np.array_split(np.arange(futures), min(_GROUPS, futures))]
    while True:
        before, groups = meter.spent, [_worth(decision, solution.draws(draws), size, meter, rng) for size in sizes]
        whole, half, quarter = np.stack([group.information.mean(axis=2) for group in groups], axis=2)
        shrinking = np.clip((half - whole).sum() / ((quarter - half).sum() or 1.0), *_SHRINKING)
        excess = (half - whole) * shrinking / (1 - shrinking)
        (information, error), size = _mean_and_error(whole - excess), np.abs(excess.mean(axis=1))
        affordable = _MORE_DRAWS * (meter.spent - before) < min(_WORK_FOR_DRAWS, meter.remaining / 2)
        if (size <= np.maximum(2 * error, _SLIGHT_EXCESS)).all() or not affordable or draws >= _MOST_DRAWS:
            cost = np.stack([group.cost.mean(axis=1) for group in groups], axis=1)
            named = np.mean([group.named_costs for group in groups], axis=0)
            rest = _Worth(whole, cost, named, sum(group.runaways for group in groups))
            return (information, np.hypot(error, size / 2)), rest
        draws *= _MORE_DRAWS


def _worth(decision: Decision, draws: WeightedDraws, count: int, meter: Meter, rng: np.random.Generator) -> _Worth:
    """Of each action, in so many futures."""
    moments, costs, draws = decision.moments, Costs(decision), _plausible(draws)
    worlds, scores = Worlds(decision, draws, count, meter, rng), FutureScores(decision, draws, meter, rng)
    entropy, table = entropy_after(draws.mixture, meter), draws.mixture.table
    by_quarter = entropy(np.zeros((QUARTERS, *table.shape)), np.arange(QUARTERS) * len(table) // QUARTERS)
    present = by_quarter[:, worlds.rows * QUARTERS // len(table)]
    size, remaining = max(_MOST_CELLS // (len(moments) * table.size), 1), decision.share_left(moments)
    information, cost, runaways = [], [], 0
    for action in decision.actions:
        blocks, entropies = blocks_ahead(decision, action), np.empty((len(present), count, len(moments)))
        futures, stopped = worlds.play(action, blocks)
        for first in range(0, count, size):
            gains = scores.gains(futures._replace(starts=futures.starts[first : first + size + 1]), blocks)
            rows = worlds.rows[first : first + size].repeat(len(moments))
            entropies[:, first : first + size] = entropy(gains.reshape(-1, *table.shape), rows).reshape(
                -1, *gains.shape[:2]
            )
        entropies[:, moments > stopped[:, np.newaxis]] = math.nan
        information.append(_drops(present, entropies) @ remaining)
        cost.append(costs.of(action, futures))
        runaways += int(np.count_nonzero((stopped < math.inf) | np.concatenate(scores.unfinished)))
        scores.unfinished.clear()
    own, named = map(np.stack, zip(*cost, strict=True))
    return _Worth(np.stack(information, axis=1), own, named, runaways)


def _plausible(draws: WeightedDraws) -> WeightedDraws:
    mixture = draws.mixture
    order = mixture.chances.argsort()
    kept = np.sort(order[mixture.chances[order].cumsum() > _LEAST_CHANCE])
    _, values = pick(mixture.space.families, draws.values, kept)
    table = np.ascontiguousarray(mixture.table[:, kept])
    return WeightedDraws(values, Mixture(mixture.space.restricted(kept), table, mixture.log_weights))


def _drops(present: Floats, entropies: Floats) -> Floats:
    """Each step's fall in entropy. Where a future could not be followed further, nothing more is learned."""
    entropies = np.concatenate([present[..., np.newaxis], entropies], axis=-1)
    known = np.maximum.accumulate(np.where(np.isnan(entropies), 0, np.arange(entropies.shape[-1])), axis=-1)
    return np.asarray(-np.diff(np.take_along_axis(entropies, known, axis=-1)))


def _mean_and_error(samples: Floats) -> tuple[Floats, Floats]:
    """For each row of independent samples. Their spread is itself a guess, so the variance is that of Student's t."""
    count = samples.shape[1]
    return samples.mean(axis=1), samples.std(axis=1) / math.sqrt(max(count - 3, 1))


def warm_up() -> None:
    """Load or compile the kernels."""
    timeline, model = Timeline(1.0, interventions={"A": [0.5]}), Model(Gamma(1.5, 0.5), 0.9, "none")
    advise(pose([timeline], Graphs(["A", "B"]), model, Options(), Plan(10.0, 2.0, 1.0, futures=4)), Meter())
    space = space_of(Graphs(["A", "B"]))
    table = np.zeros((QUARTERS, space.size))
    entropy_after(Mixture(space, table, np.zeros(QUARTERS)), Meter())(table[np.newaxis], np.zeros(1, np.int64))
