"""The sum over assignments, event by event, merging states that agree on everything that could still matter."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import loop, subroutine
from causaltime.model.arrays import Floats
from causaltime.schemes.event.causes import Records
from causaltime.schemes.event.effort import Effort
from causaltime.schemes.event.hidden import log_mean_of
from causaltime.schemes.event.moves import Ticks, list_moves, most_moves
from causaltime.schemes.event.plan import BRANCH, Plan
from causaltime.schemes.event.states import MOVE, merge, new_children, thin
from causaltime.schemes.event.trace import add_chances, draw_paths, keep_moves

_MOST_MOVES = 4_000_000
_EXACT = -1
"""The replicate that attempts the sum without resampling."""
_SURPRISE = 25.0
"""Under a regular background, states that fall this many nats short of the guide's forecast show that it misled."""


class Swept(NamedTuple):
    log_sum: float
    variance: float
    work: float
    surprise: float
    """The largest shortfall. What was pruned by no more than that may have mattered."""
    thinned: bool
    """Whether states were resampled where there was a surprise."""


@loop
def _stretch_from(steps: Records, first: int) -> tuple[int, bool, int]:
    """Where it ends, whether it has windows, and the most options of any of its steps."""
    end, drawn, widest = first, False, 0
    while end == first or not steps[end - 1].closes:
        drawn, widest = drawn or steps[end].kind == BRANCH, max(widest, steps[end].last - steps[end].first)
        end += 1
    return end, drawn, widest


@subroutine
def _enlarged(moves: Records, kept: int, size: int) -> Records:
    larger = np.empty(2 * size + 30, MOVE)
    for place in range(kept):
        larger[place] = moves[place]
    return larger


@subroutine
def sweep(
    plan: Plan, ticks: Ticks, effort: Effort, scenarios: int, margin: float, most_work: float, taken: Floats
) -> Swept:
    """The log of the sum, with its variance.

    Each stretch is summed exactly if its states fit, and otherwise averaged over replicates. If `taken` has rows, they
    receive the options of random paths, or else its one row receives each option's chance.
    """
    words, tracing = plan.words, len(taken) > 0
    moves, children = np.empty(0, MOVE), new_children(32, words)
    states, log_weights = np.empty((32, words + 1), np.int64), np.empty(32)
    ends, estimates = np.zeros(len(plan.steps) + 1, np.int64), np.empty(effort.replicates)
    log_sum, variance, work, first = plan.log_constant, 0.0, 0.0, 0
    surprise, doubtful = 0.0, False
    while first < len(plan.steps):
        end, drawn, widest = _stretch_from(plan.steps, first)
        steps, first = plan.steps[first:end], end
        most_states = max(4, _MOST_MOVES // ((widest + 1) * (len(steps) if tracing else words)))
        sampled_states = max(effort.states, 16 * scenarios if drawn else 0)
        replicate, resampled = 0 if drawn or effort.exact_states == 0 else _EXACT, drawn
        least_surprise, thinned = math.inf, False
        while replicate < effort.replicates:
            budget = min(effort.exact_states if replicate == _EXACT else sampled_states, most_states)
            first_scenario = replicate * scenarios if drawn else 0
            for word in range(words + 1):
                states[0, word] = 0
            log_weights[0], log_total, count, anchor, kept = 0.0, 0.0, 1, 0, 0
            shortfall, worst = 0.0, 0.0
            for number in range(len(steps)):
                step = steps[number]
                wanted = kept + most_moves(step, scenarios, states[:count])
                if wanted > len(moves):
                    moves = _enlarged(moves, kept, wanted)
                listed, anchor = list_moves(
                    plan, step, ticks, first_scenario, scenarios, states, log_weights[:count], anchor, moves[kept:]
                )
                these, work = moves[kept : kept + listed], work + 0.1 + listed * (0.03 + 0.005 * words)
                if work > most_work:
                    return Swept(math.nan, 0.0, work, 0.0, False)
                if listed == 0:
                    log_total, worst = -math.inf, math.inf
                    break
                if listed > len(children.weights):
                    children = new_children(2 * listed, words)
                count, log_unit = merge(these, plan.options, step, states, margin, anchor, children)
                if count > budget and replicate == _EXACT:
                    log_total = math.nan
                    break
                thinned, log_total = thinned or count > budget, log_total + log_unit
                shortfall = max(shortfall - log_unit - 3.0, 0.0)
                resampled, worst = resampled or thinned, max(worst, shortfall)
                if min(count, budget + 3) > len(log_weights):
                    states, log_weights = np.empty((2 * count, words + 1), np.int64), np.empty(2 * count)
                count, anchor = thin(
                    children, count, budget, these[anchor].child if anchor >= 0 else -1, states, log_weights
                )
                kept += keep_moves(these, children) if tracing else 0
                ends[number + 1] = kept
            if math.isnan(log_total):
                replicate = 0
                continue
            log_total += log_mean_of(log_weights[:count]) + math.log(count)
            least_surprise = min(least_surprise, worst)
            if tracing and log_total > -math.inf and effort.paths:
                draw_paths(steps, moves, ends[: len(steps) + 1], log_weights[:count], taken)
            elif tracing and log_total > -math.inf:
                share = 1.0 / effort.replicates if resampled else 1.0
                add_chances(moves, ends[: len(steps) + 1], log_weights[:count], share, taken[0])
            if not resampled:
                log_sum += log_total
                break
            estimates[replicate], replicate = log_total, replicate + 1
        if resampled:
            log_mean = log_mean_of(estimates)
            log_sum, variance = log_sum + log_mean, variance + _variance(estimates, log_mean)
        if len(ticks.table) and least_surprise > _SURPRISE:
            surprise, doubtful = max(surprise, least_surprise), doubtful or thinned
    return Swept(log_sum, variance, work, surprise, doubtful)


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
