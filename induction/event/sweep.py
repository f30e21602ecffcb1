"""The sum over assignments, event by event, merging states that agree on everything that could still matter."""

import math
from typing import Any, NamedTuple

import numpy as np

from induction.arrays import Floats, Ints
from induction.event.causes import Records
from induction.event.effort import Effort
from induction.event.hidden import log_mean_of
from induction.event.plan import BRANCH, LOSS, Plan
from induction.event.states import LANE_SHIFT, MOVE, NO_OPTION, merge, thin
from induction.event.trace import add_chances, draw_paths
from induction.jit import loop, subroutine

_SKIPPED = (1 << LANE_SHIFT) - 1
_MOST_MOVES = 4_000_000


class Ticks(NamedTuple):
    """The background as the sweep sees it. The tables are empty for a Poisson one."""

    log_rate: float
    table: Floats
    """[lane, target, skipped]"""
    future: Floats
    """[target, skipped]: a guess at the log weight of what is to come, which ranks states and then cancels."""


@loop
def _offer(moves: Records, count: int, parent: int, option: int, memory: int, log_weight: float) -> int:
    move = moves[count]
    move.parent, move.option, move.memory, move.weight = parent, option, memory, log_weight
    return count + (log_weight > -math.inf)


@loop
def _list_moves(
    plan: Plan,
    step: Any,
    ticks: Ticks,
    first_lane: int,
    lanes: int,
    states: Ints,
    log_weights: Floats,
    anchor: int,
    moves: Records,
) -> tuple[int, int]:
    """Every way on from each state. Returns how many, and which follows the best assignment from the anchor."""
    options, count, anchor_move = plan.options, 0, -1
    for state in range(len(log_weights)):
        memory, log_weight = states[state, plan.words], log_weights[state]
        lane, skipped = (memory >> LANE_SHIFT) - 1, memory & _SKIPPED
        if state == anchor:
            anchor_move = count
        if step.kind == BRANCH:
            if lane < 0:
                log_weight -= math.log(lanes)
            for drawn in range(first_lane if lane < 0 else lane, first_lane + lanes if lane < 0 else lane + 1):
                drawn_weight = log_weight + plan.branch_weights[step.row, drawn]
                count = _offer(moves, count, state, NO_OPTION, (drawn + 1) << LANE_SHIFT | skipped, drawn_weight)
            continue
        for place in range(step.first, step.last):
            if not states[state, options[place].slot >> 6] >> (options[place].slot & 63) & 1:
                log_weight += options[place].log_keep
        if step.kind == LOSS:
            count = _offer(moves, count, state, NO_OPTION, memory, log_weight)
            log_weight += plan.loss_weights[step.row, lane]
        elif len(ticks.table) == 0:
            count, memory = _offer(moves, count, state, NO_OPTION, 0, log_weight + ticks.log_rate), 0
        else:
            log_weight -= ticks.future[step.target, skipped]
            tick = ticks.table[max(lane, first_lane), step.target, skipped] + ticks.future[step.target + 1, 0]
            count = _offer(moves, count, state, NO_OPTION, 0, log_weight + tick)
            memory, log_weight = memory + 1, log_weight + ticks.future[step.target + 1, skipped + 1]
        for place in range(step.first, step.last):
            if not states[state, options[place].slot >> 6] >> (options[place].slot & 63) & 1:
                if state == anchor and options[place].best:
                    anchor_move = count
                count = _offer(moves, count, state, place, memory, log_weight + options[place].log_take)
    return count, anchor_move if anchor_move < count else -1


@subroutine
def sweep(
    plan: Plan, ticks: Ticks, effort: Effort, lanes: int, margin: float, most_work: float, taken: Floats
) -> tuple[float, float, float]:
    """The log of the sum, its variance, and the work done.

    Each stretch is summed exactly if its states fit, and otherwise averaged over replicates. If `taken` has rows, they
    receive the options of random paths, or else its one row receives each option's chance.
    """
    steps, words, tracing = plan.steps, plan.words, len(taken) > 0
    capacity = 0
    moves, kept_as, index = np.empty(0, MOVE), np.empty(0, np.int64), np.empty(0, np.int64)
    children, weights = np.empty((0, words + 1), np.int64), np.empty(0)
    states, log_weights = np.empty((1, words + 1), np.int64), np.empty(1)
    staying, ends, estimates = (
        np.empty(words, np.int64),
        np.zeros(len(steps) + 1, np.int64),
        np.empty(effort.replicates),
    )
    log_sum, variance, work, first = plan.log_constant, 0.0, 0.0, 0
    while first < len(steps):
        last, drawn, widest = first, steps[first].kind == BRANCH, steps[first].last - steps[first].first
        while not steps[last].closes:
            last += 1
            drawn, widest = drawn or steps[last].kind == BRANCH, max(widest, steps[last].last - steps[last].first)
        most_states = max(4, _MOST_MOVES // ((widest + 1) * (last - first + 1 if tracing else words)))
        sampled_states = min(max(effort.states, 16 * lanes if drawn else 0), most_states)
        # Replicate -1 is the attempt at an exact sum.
        replicate, resampled = 0 if drawn or effort.exact_states == 0 else -1, drawn
        while replicate < effort.replicates:
            budget = min(effort.exact_states, most_states) if replicate < 0 else sampled_states
            for word in range(words + 1):
                states[0, word] = 0
            log_weights[0], log_total, count, anchor, kept = 0.0, 0.0, np.int64(1), np.int64(0), 0
            for number in range(first, last + 1):
                step = steps[number]
                wanted = count * (step.last - step.first + 1) + 1
                if step.kind == BRANCH:
                    for state in range(count):
                        wanted += lanes if states[state, words] >> LANE_SHIFT == 0 else 0
                if kept + wanted > len(moves):
                    moves, earlier_moves = np.empty(2 * (kept + wanted) + 30, MOVE), moves
                    for place in range(kept):
                        moves[place] = earlier_moves[place]
                these = moves[kept:]
                listed, anchor_move = _list_moves(
                    plan, step, ticks, replicate * lanes if drawn else 0, lanes,
                    states, log_weights[:count], anchor, these,
                )  # fmt: skip
                work += 0.1 + listed * (0.03 + 0.005 * words)
                if listed == 0 or work > most_work:
                    log_total = -math.inf
                    break
                if listed >= capacity:
                    capacity = 2 * listed + 30
                    children, weights = np.empty((capacity, words + 1), np.int64), np.empty(capacity)
                    kept_as, index = np.empty(capacity, np.int64), np.empty(4 * capacity, np.int64)
                log_unit = -math.inf
                for place in range(listed):
                    log_unit = max(log_unit, these[place].weight)
                for word in range(words):
                    staying[word] = -1
                for place in range(step.first, step.last):
                    if plan.options[place].retires:
                        staying[plan.options[place].slot >> 6] &= ~(1 << (plan.options[place].slot & 63))
                count = merge(
                    these[:listed], plan.options, states, staying, log_unit, margin, anchor_move,
                    children, weights, index,
                )  # fmt: skip
                if count > budget and replicate < 0:
                    log_total = math.nan
                    break
                resampled = resampled or count > budget
                if min(count, budget + 3) > len(log_weights):
                    states, log_weights = np.empty((capacity, words + 1), np.int64), np.empty(capacity)
                anchor = these[anchor_move].child if anchor_move >= 0 else -1
                count = thin(children, weights[:count], budget, anchor, states, log_weights, kept_as)
                anchor, log_total = kept_as[anchor] if anchor >= 0 else -1, log_total + log_unit
                for place in range(listed if tracing else 0):
                    move = these[place]
                    if move.child >= 0 and kept_as[move.child] >= 0:
                        move.weight, move.child = move.weight / weights[move.child], kept_as[move.child]
                        moves[kept], kept = move, kept + 1
                ends[number - first + 1] = kept
            if work > most_work:
                return math.nan, 0.0, work
            if math.isnan(log_total):
                replicate = 0
                continue
            log_total += log_mean_of(log_weights[:count]) + math.log(count)
            if tracing and log_total > -math.inf:
                stretch_ends, final = ends[: last - first + 2], log_weights[:count]
                if effort.paths:
                    draw_paths(steps[first : last + 1], moves, stretch_ends, final, taken)
                else:
                    add_chances(moves, stretch_ends, final, 1.0 / effort.replicates if resampled else 1.0, taken[0])
            if not resampled:
                log_sum += log_total
                break
            estimates[replicate] = log_total
            replicate += 1
        if resampled:
            log_mean = log_mean_of(estimates)
            log_sum, variance = log_sum + log_mean, variance + _variance(estimates, log_mean)
        first = last + 1
    return log_sum, variance, work


@subroutine
def _variance(estimates: Floats, log_mean: float) -> float:
    """The mean squared error of the log of the estimates' mean; never zero, which would mean exact."""
    count, spread, shortfall = len(estimates), 0.0, 0.0
    if count == 1 or log_mean == -math.inf:
        return 1e-18
    for estimate in estimates:
        spread += math.expm1(estimate - log_mean) ** 2 / (count - 1)
        shortfall += min(log_mean - estimate, 1e3) / count
    # When estimates differ widely, their mean is one lucky draw, and their own spread does not show it.
    return spread / count + (shortfall / 2.0) ** 2 + 1e-18
