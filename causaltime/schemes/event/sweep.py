"""The sum over assignments, event by event, merging states that agree on everything that could still matter."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.chance import Stream
from causaltime.kernels.compiling import loop, subroutine
from causaltime.kernels.constants import ZERO
from causaltime.kernels.logs import log_mean_of
from causaltime.kernels.replicates import log_mean_variance
from causaltime.model.arrays import Floats, Ints, Records
from causaltime.schemes.event.effort import Effort
from causaltime.schemes.event.moves import Ticks, list_moves, most_moves
from causaltime.schemes.event.plan import BRANCH, Plan
from causaltime.schemes.event.states import MOVE, Children, merge, new_children, survivors
from causaltime.schemes.event.trace import add_chances, draw_paths, keep_moves

_MOST_MOVES = 4_000_000
_SURPRISE = 25.0
"""Under a regular background, states that fall this many nats short of the guide's forecast show that it misled."""
_USUAL_SHORTFALL = 3.0
"""What a step may fall short of the forecast by without adding to a surprise."""
_STATES_PER_SCENARIO = 16
_UNSEEN = 0.3
"""A rare window that no scenario drew may be worth about this share of one, though the replicates all agree."""
ESTIMATED = 1e-18
"""The least variance of an estimate. Zero would mean exact."""


class Swept(NamedTuple):
    log_sum: float
    """NaN if the work ran out."""
    variance: float
    work: float
    surprise: float
    """The largest shortfall. What was pruned by no more than that may have mattered."""
    thinned: bool
    """Whether states were resampled where there was a surprise."""


class _Room(NamedTuple):
    """It grows as a pass needs."""

    moves: Records
    children: Children
    states: Ints
    log_weights: Floats
    ends: Ints
    """Step s has left `moves[ends[s]:ends[s + 1]]`, if the pass is traced."""


class _Rules(NamedTuple):
    """For one pass over a stretch."""

    budget: int
    exact: bool
    """Whether to give up rather than resample."""
    first_scenario: int
    scenarios: int
    margin: float
    traced: bool


@loop
def _stretch_from(steps: Records, first: int) -> tuple[int, int, int]:
    """Where it ends, how many gaps with windows it has, and the most options of any of its steps."""
    end, branches, widest = first, 0, 0
    while end == first or not steps[end - 1].closes:
        branches, widest = branches + (steps[end].kind == BRANCH), max(widest, steps[end].last - steps[end].first)
        end += 1
    return end, branches, widest


@subroutine
def _enlarged(moves: Records, kept: int, size: int) -> Records:
    larger = np.empty(2 * size + 30, MOVE)
    for place in range(kept):
        larger[place] = moves[place]
    return larger


@subroutine
def _pass(
    plan: Plan, steps: Records, ticks: Ticks, rules: _Rules, most_work: float, stream: Stream, room: _Room
) -> tuple[Swept, int, _Room]:
    """One sum over a stretch, NaN if it was given up; how many states it ends with; and the room."""
    (moves, children, states, log_weights, ends), words = room, plan.words
    for word in range(words + 1):
        states[0, word] = 0
    log_weights[0], log_total, count, anchor, kept = 0.0, 0.0, 1, ZERO, ZERO
    shortfall, surprise, thinned, work = 0.0, 0.0, False, 0.0
    for number in range(len(steps)):
        step = steps[number]
        wanted = kept + most_moves(step, rules.scenarios, states[:count])
        if wanted > len(moves):
            moves = _enlarged(moves, kept, wanted)
        listed, anchor = list_moves(
            plan, step, ticks, rules.first_scenario, rules.scenarios, states, log_weights[:count], anchor, moves[kept:]
        )
        these, work = moves[kept : kept + listed], work + 0.1 + listed * (0.03 + 0.005 * words)
        if listed == 0:
            log_total, surprise = -math.inf, math.inf
            break
        if listed > len(children.weights):
            children = new_children(2 * listed, words)
        size, log_unit = merge(these, plan.options, step, states, rules.margin, anchor, children)
        if work > most_work or (size > rules.budget and rules.exact):
            log_total = math.nan
            break
        thinned, log_total = thinned or size > rules.budget, log_total + log_unit
        shortfall = max(shortfall - log_unit - _USUAL_SHORTFALL, 0.0)
        surprise, anchor = max(surprise, shortfall), these[anchor].child if anchor >= 0 else -1
        if min(size, rules.budget + 3) > len(log_weights):
            states, log_weights = np.empty((2 * size, words + 1), np.int64), np.empty(2 * size)
        count, anchor = survivors(children, size, rules.budget, anchor, stream, states, log_weights)
        kept += keep_moves(these, children) if rules.traced else 0
        ends[number + 1] = kept
    log_total += log_mean_of(log_weights[:count]) + math.log(count)
    return Swept(log_total, 0.0, work, surprise, thinned), count, _Room(moves, children, states, log_weights, ends)


@subroutine
def sweep(
    plan: Plan,
    ticks: Ticks,
    effort: Effort,
    scenarios: int,
    margin: float,
    most_work: float,
    stream: Stream,
    taken: Floats,
) -> Swept:
    """The log of the sum, with its variance.

    Each stretch is summed exactly if its states fit, and otherwise averaged over replicates. If `taken` has rows, they
    receive the options of random paths, or else its one row receives each option's chance.
    """
    words, traced, estimates = plan.words, len(taken) > 0, np.empty(effort.replicates)
    states, ends = np.empty((32, words + 1), np.int64), np.zeros(len(plan.steps) + 1, np.int64)
    room = _Room(np.empty(0, MOVE), new_children(ZERO + 32, words), states, np.empty(32), ends)
    log_sum, variance, work, first, surprise, doubtful = plan.log_constant, 0.0, 0.0, ZERO, 0.0, False
    while first < len(plan.steps):
        end, branches, widest = _stretch_from(plan.steps, first)
        steps, first, drawn = plan.steps[first:end], end, branches > 0
        most_states = max(4, _MOST_MOVES // ((widest + 1) * (len(steps) if traced else words)))
        exact, done, least_surprise, thinned = effort.exact_states > 0 and not drawn, 0, math.inf, False
        while done < (effort.replicates if drawn or thinned else 1):
            budget = effort.exact_states if exact else max(effort.states, _STATES_PER_SCENARIO * scenarios * drawn)
            rules = _Rules(min(budget, most_states), exact, done * scenarios * drawn, scenarios, margin, traced)
            passed, count, room = _pass(plan, steps, ticks, rules, most_work - work, stream, room)
            work, exact = work + passed.work, False
            if work > most_work:
                return Swept(math.nan, 0.0, work, 0.0, False)
            if math.isnan(passed.log_sum):
                continue
            least_surprise, thinned = min(least_surprise, passed.surprise), thinned or passed.thinned
            if traced and passed.log_sum > -math.inf and effort.paths:
                draw_paths(steps, room.moves, ends[: len(steps) + 1], room.log_weights[:count], taken, stream)
            elif traced and passed.log_sum > -math.inf:
                share = 1.0 / effort.replicates if drawn or thinned else 1.0
                add_chances(room.moves, ends[: len(steps) + 1], room.log_weights[:count], share, taken[0])
            estimates[done], done = passed.log_sum, done + 1
        log_sum += log_mean_of(estimates[:done])
        variance += log_mean_variance(estimates[:done]) + ESTIMATED * (drawn or thinned)
        variance += branches * (_UNSEEN / (scenarios * done)) ** 2 if done > 1 else 0.0
        if len(ticks.table) and least_surprise > _SURPRISE:
            surprise, doubtful = max(surprise, least_surprise), doubtful or thinned
    return Swept(log_sum, variance, work, surprise, doubtful)
