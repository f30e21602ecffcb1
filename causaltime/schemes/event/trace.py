"""Going back over a sweep's moves, to learn which options were taken."""

import math

import numpy as np

from causaltime.kernels.chance import Stream, next_uniform
from causaltime.kernels.compiling import loop, subroutine
from causaltime.kernels.logs import log_mean_of
from causaltime.model.arrays import Floats, Ints, Records
from causaltime.schemes.event.plan import BRANCH
from causaltime.schemes.event.states import NO_OPTION, SCENARIO_SHIFT, Children, log_weight_of


@loop
def keep_moves(moves: Records, children: Children) -> int:
    """Keep, at the front, the moves whose child survived, each weighted as its part of that child. Returns how many."""
    kept = 0
    for place in range(len(moves)):
        move = moves[place]
        if move.child >= 0 and children.kept_as[move.child] >= 0:
            log_whole = log_weight_of(children.weights[move.child], children.log_weights[move.child])
            move.weight, move.child = math.exp(move.weight - log_whole), children.kept_as[move.child]
            moves[kept], kept = move, kept + 1
    return kept


@subroutine
def add_chances(moves: Records, ends: Ints, log_weights: Floats, scale: float, chances: Floats) -> None:
    """Add each option's chance, times `scale`. Step s has `moves[ends[s]:ends[s + 1]]`; `log_weights` are the last."""
    after, log_total = np.empty(len(log_weights)), log_mean_of(log_weights) + math.log(len(log_weights))
    for state in range(len(log_weights)):
        after[state] = scale * math.exp(log_weights[state] - log_total)
    for step in range(len(ends) - 2, -1, -1):
        before = np.zeros(moves[ends[step + 1] - 1].parent + 1)
        for number in range(ends[step], ends[step + 1]):
            move = moves[number]
            chance = after[move.child] * move.weight if move.child < len(after) else 0.0
            before[move.parent] += chance
            if move.option != NO_OPTION:
                chances[move.option] += chance
        after = before


@subroutine
def draw_paths(steps: Records, moves: Records, ends: Ints, log_weights: Floats, paths: Floats, stream: Stream) -> None:
    """In each row of `paths`, mark the options of one random path. The last column gets its latest scenario."""
    log_total = log_mean_of(log_weights) + math.log(len(log_weights))
    for path in range(len(paths)):
        state, left, branched = 0, next_uniform(stream), False
        while state + 1 < len(log_weights) and left > math.exp(log_weights[state] - log_total):
            state, left = state + 1, left - math.exp(log_weights[state] - log_total)
        for step in range(len(steps) - 1, -1, -1):
            left, chosen = next_uniform(stream), 0
            for number in range(ends[step], ends[step + 1]):
                if moves[number].child == state and left >= 0.0:
                    left, chosen = left - moves[number].weight, number
            state = moves[chosen].parent
            if moves[chosen].option != NO_OPTION:
                paths[path, moves[chosen].option] = 1.0
            if steps[step].kind == BRANCH and not branched:
                paths[path, -1], branched = (moves[chosen].memory >> SCENARIO_SHIFT) - 1, True
