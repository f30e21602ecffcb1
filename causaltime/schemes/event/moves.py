"""The ways on from each of a sweep's states, at one step."""

import math
from typing import Any, NamedTuple

import numpy as np

from causaltime.kernels.compiling import loop
from causaltime.model.arrays import Floats, Ints, Records
from causaltime.schemes.event.plan import BRANCH, LOSS, Plan
from causaltime.schemes.event.states import NO_OPTION, SCENARIO_SHIFT

_SKIPPED = (1 << SCENARIO_SHIFT) - 1


class Ticks(NamedTuple):
    """The background as the sweep sees it. The tables are empty for a Poisson one."""

    log_rate: float
    table: Floats
    """[scenario, target, skipped]"""
    future: Floats
    """[target, skipped]: a guess at the log weight of what is to come, which ranks states and then cancels."""


@loop
def _offer(moves: Records, count: int, parent: int, option: int, memory: int, log_weight: float) -> int:
    move = moves[np.uint64(count)]
    move.parent, move.option, move.memory, move.weight = parent, option, memory, log_weight
    return count + (log_weight > -math.inf)


@loop
def _is_unspent(states: Ints, state: int, slot: int) -> int:
    """A number to multiply by: the processor could not predict a branch."""
    return int(~states[state, np.uint64(slot >> 6)] >> (slot & 63) & 1)


@loop
def list_moves(
    plan: Plan,
    step: Any,
    ticks: Ticks,
    first_scenario: int,
    scenarios: int,
    states: Ints,
    log_weights: Floats,
    anchor: int,
    moves: Records,
) -> tuple[int, int]:
    """Every way on from each state. Returns how many, and which follows the best assignment from the anchor."""
    options, count, anchor_move = plan.options, 0, -1
    for state in range(len(log_weights)):
        memory, log_weight = states[state, plan.words], log_weights[state]
        scenario, skipped = (memory >> SCENARIO_SHIFT) - 1, memory & _SKIPPED
        if state == anchor:
            anchor_move = count
        if step.kind == BRANCH:
            if scenario < 0:
                log_weight -= math.log(scenarios)
            for drawn in range(
                first_scenario if scenario < 0 else scenario,
                first_scenario + scenarios if scenario < 0 else scenario + 1,
            ):
                drawn_weight = log_weight + plan.branch_weights[step.row, drawn]
                count = _offer(moves, count, state, NO_OPTION, (drawn + 1) << SCENARIO_SHIFT | skipped, drawn_weight)
            continue
        for place in range(step.first, step.last):
            option = options[np.uint64(place)]
            log_weight += _is_unspent(states, state, option.slot) * option.log_keep
        if step.kind == LOSS:
            count = _offer(moves, count, state, NO_OPTION, memory, log_weight)
            log_weight += plan.loss_weights[step.row, scenario]
        elif len(ticks.table) == 0:
            count, memory = _offer(moves, count, state, NO_OPTION, 0, log_weight + ticks.log_rate), 0
        else:
            log_weight -= ticks.future[step.target, skipped]
            tick = ticks.table[max(scenario, first_scenario), step.target, skipped] + ticks.future[step.target + 1, 0]
            count = _offer(moves, count, state, NO_OPTION, 0, log_weight + tick)
            memory, log_weight = memory + 1, log_weight + ticks.future[step.target + 1, skipped + 1]
        for place in range(step.first, step.last):
            option = options[np.uint64(place)]
            unspent = _is_unspent(states, state, option.slot)
            if state == anchor and option.best and unspent:
                anchor_move = count
            count += unspent * (_offer(moves, count, state, place, memory, log_weight + option.log_take) - count)
    return count, anchor_move if anchor_move < count else -1


@loop
def most_moves(step: Any, scenarios: int, states: Ints) -> int:
    """The room that `list_moves` may need for these states."""
    most = len(states) * (step.last - step.first + 1) + 1
    for state in range(len(states) if step.kind == BRANCH else 0):
        most += scenarios if states[state, -1] >> SCENARIO_SHIFT == 0 else 0
    return int(most)
