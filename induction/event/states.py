"""The states of a sweep: merging equal ones, and thinning them without bias.

A state is a row of words: a bit for each spent cause that could still matter, then its memory. The memory holds the
lane whose windows it depends on, and how many events have passed since a regular background's last tick.
"""

import math

import numpy as np

from induction.arrays import Floats, Ints
from induction.event.causes import Records
from induction.jit import loop

NO_OPTION = -1
LANE_SHIFT = 32
"""memory = (lane + 1) << LANE_SHIFT | skipped; the lane is -1 in a state that depends on none."""

MOVE = np.dtype([(name, np.int64) for name in ("parent", "option", "memory", "child")] + [("weight", np.float64)])
"""One way on from a state. `merge` takes its weight out of logs, and gives it a child, or -1 if it is dropped."""

_MIXER = -0x61C8864680B583EB


@loop
def merge(
    moves: Records,
    options: Records,
    parents: Ints,
    staying: Ints,
    log_unit: float,
    margin: float,
    anchor: int,
    children: Ints,
    weights: Floats,
    index: Ints,
) -> int:
    """Add up the moves that lead to the same state, in units of exp(log_unit); return how many states there are.

    Moves more than `margin` below the unit are dropped, but for the `anchor`. `staying` masks the live causes.
    """
    words, bits = len(staying), 3
    while 1 << bits < 2 * len(moves):
        bits += 1
    for place in range(1 << bits):
        index[place] = -1
    count = 0
    for number in range(len(moves)):
        move = moves[number]
        if move.weight < log_unit - margin and number != anchor:
            move.child = -1
            continue
        slot = options[move.option].slot if move.option != NO_OPTION else -1
        code = children[count, words] = move.memory
        for word in range(words):
            spent = (parents[move.parent, word] | (1 << (slot & 63) if slot >> 6 == word else 0)) & staying[word]
            children[count, word] = spent
            code = (code * _MIXER ^ spent ^ (spent >> 29)) * _MIXER
        place = (code >> (64 - bits)) & ((1 << bits) - 1)
        while index[place] >= 0:
            word = 0
            while word <= words and children[index[place], word] == children[count, word]:
                word += 1
            if word > words:
                break
            place = (place + 1) & ((1 << bits) - 1)
        if index[place] < 0:
            index[place], weights[count] = count, 0.0
            count += 1
        move.child, move.weight = index[place], math.exp(max(move.weight - log_unit, -700.0))
        weights[move.child] += move.weight
    return count


@loop
def resampling_threshold(weights: Floats, budget: int) -> float:
    """The weight c at which the sum of min(1, weight / c) is the budget; 0 if all fit."""
    if len(weights) <= budget:
        return 0.0
    threshold, large = math.inf, -1
    while True:
        above, below = 0, 0.0
        for weight in weights:
            if weight >= threshold:
                above += 1
            else:
                below += weight
        if above <= large or above >= budget:
            return threshold
        threshold, large = below / (budget - above), above


@loop
def thin(
    children: Ints, weights: Floats, budget: int, anchor: int, states: Ints, log_weights: Floats, kept_as: Ints
) -> int:
    """Keep about `budget` children as the new states, by Fearnhead and Clifford's optimal resampling.

    The `anchor` is always kept, so that a possible family is never estimated as impossible.
    """
    threshold = resampling_threshold(weights, budget)
    until_next = np.random.random() * threshold if threshold > 0.0 else 0.0
    count = 0
    for child in range(len(weights)):
        weight, kept_as[child] = weights[child], -1
        if weight < threshold and child != anchor:
            until_next -= weight
            if until_next >= 0.0:
                continue
            until_next, weight = until_next + threshold, threshold
        for word in range(states.shape[1]):
            states[count, word] = children[child, word]
        log_weights[count], kept_as[child] = math.log(weight), count
        count += 1
    return count
