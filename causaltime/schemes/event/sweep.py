"""The sum over assignments, event by event, merging states that agree on everything that could still matter."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.chance import Stream
from causaltime.kernels.compiling import loop, subroutine
from causaltime.kernels.constants import NO, ZERO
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


class _Pass(NamedTuple):
    """How far one sum over a stretch has come."""

    wanted: int
    """The moves that the next step needs room for; 0 at the end."""
    step: int
    states: int
    anchor: int
    kept: int
    """How many states it has, the one that is never dropped, and the moves kept for the trace."""
    log_sum: float
    work: float
    shortfall: float
    surprise: float
    thinned: bool


@loop
def _stretch_from(steps: Records, first: int) -> tuple[int, int, int]:
    """Where it ends, how many gaps with windows it has, and the most options of any of its steps."""
    end, branches, widest = first, 0, 0
    while end == first or not steps[end - 1].closes:
        branches, widest = branches + (steps[end].kind == BRANCH), max(widest, steps[end].last - steps[end].first)
        end += 1
    return end, branches, widest


@loop
def _handicap(plan: Plan, steps: Records) -> float:
    """How far a scenario may trail by its weight alone, before what its long windows explain has been counted."""
    handicap = 0.0
    for number in range(len(steps)):
        least, most = math.inf, -math.inf
        for scenario in range(plan.branch_weights.shape[1] if steps[number].kind == BRANCH else 0):
            weight = plan.branch_weights[steps[number].row, scenario]
            least, most = min(least, weight), max(most, weight)
        handicap = max(handicap, most - least)
    return handicap


@subroutine
def _enlarged(room: _Room, now: _Pass, budget: int) -> _Room:
    """With what the pass wants for its next step, and all that it has so far."""
    words, size = room.states.shape[1] - 1, 2 * now.wanted
    most = max(min(size, budget + 3), now.states)
    moves, states, log_weights = (
        np.empty(2 * now.kept + size, MOVE),
        np.empty((most, words + 1), np.int64),
        np.empty(most),
    )
    for place in range(now.kept):
        moves[place] = room.moves[place]
    for state in range(now.states):
        log_weights[state] = room.log_weights[state]
        for word in range(words + 1):
            states[state, word] = room.states[state, word]
    return _Room(moves, new_children(size, words), states, log_weights, room.ends)


@loop
def _begin(room: _Room) -> _Pass:
    for word in range(room.states.shape[1]):
        room.states[0, word] = 0
    room.log_weights[0] = 0.0
    return _Pass(ZERO, ZERO, ZERO + 1, ZERO, ZERO, 0.0, 0.0, 0.0, 0.0, NO)


@loop
def _advance(
    plan: Plan, steps: Records, ticks: Ticks, rules: _Rules, most_work: float, stream: Stream, room: _Room, now: _Pass
) -> _Pass:
    """Go on to the end of the stretch, or until more room is wanted. The sum is NaN if it was given up."""
    moves, children, states, log_weights, ends = room
    _, first, count, anchor, kept, log_sum, work, shortfall, surprise, thinned = now
    for number in range(first, len(steps)):
        step = steps[number]
        wanted = most_moves(step, rules.scenarios, states[:count])
        if wanted > min(len(moves) - kept, len(children.weights)) or min(wanted, rules.budget + 3) > len(states):
            return _Pass(wanted, number, count, anchor, kept, log_sum, work, shortfall, surprise, thinned)
        listed, anchor = list_moves(
            plan, step, ticks, rules.first_scenario, rules.scenarios, states, log_weights[:count], anchor, moves[kept:]
        )
        these, work = moves[kept : kept + listed], work + 0.1 + listed * (0.03 + 0.005 * plan.words)
        if listed == 0:
            log_sum, surprise = -math.inf, math.inf
            break
        size, log_unit = merge(these, plan.options, step, states, rules.margin, anchor, children)
        if work > most_work or (size > rules.budget and rules.exact):
            log_sum = math.nan
            break
        thinned, log_sum = thinned or size > rules.budget, log_sum + log_unit
        shortfall = max(shortfall - log_unit - _USUAL_SHORTFALL, 0.0)
        surprise, anchor = max(surprise, shortfall), these[anchor].child if anchor >= 0 else -1
        count, anchor = survivors(children, size, rules.budget, anchor, stream, states, log_weights)
        kept += keep_moves(these, children) if rules.traced else 0
        ends[number + 1] = kept
    log_sum += log_mean_of(log_weights[:count]) + math.log(count)
    return _Pass(ZERO, len(steps), count, anchor, kept, log_sum, work, shortfall, surprise, thinned)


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
    room = _Room(np.empty(32, MOVE), new_children(ZERO + 32, words), states, np.empty(32), ends)
    log_sum, variance, work, first, surprise, doubtful = plan.log_constant, 0.0, 0.0, ZERO, 0.0, False
    while first < len(plan.steps):
        end, branches, widest = _stretch_from(plan.steps, first)
        steps, first, drawn = plan.steps[first:end], end, branches > 0
        leeway = margin + _handicap(plan, steps)
        most_states = max(4, _MOST_MOVES // ((widest + 1) * (len(steps) if traced else words)))
        exact, done, least_surprise, thinned = effort.exact_states > 0 and not drawn, 0, math.inf, False
        while done < (effort.replicates if drawn or thinned else 1):
            budget = effort.exact_states if exact else max(effort.states, _STATES_PER_SCENARIO * scenarios * drawn)
            rules = _Rules(min(budget, most_states), exact, done * scenarios * drawn, scenarios, leeway, traced)
            passed = _begin(room)
            while True:
                passed = _advance(plan, steps, ticks, rules, most_work - work, stream, room, passed)
                if passed.wanted == 0:
                    break
                room = _enlarged(room, passed, rules.budget)
            work, exact, count = work + passed.work, False, passed.states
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
