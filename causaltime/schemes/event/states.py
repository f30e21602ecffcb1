"""The states of a sweep: merging equal ones, and thinning them without bias.

A state is a row of words: a bit for each spent cause that could still matter, then its memory. The memory holds the
scenario whose windows it depends on, and how many events have passed since a regular background's last tick.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from causaltime.kernels.chance import Stream
from causaltime.kernels.compiling import loop, subroutine
from causaltime.kernels.logs import log_add
from causaltime.kernels.thinning import DROPPED, thin
from causaltime.model.arrays import Floats, Ints, Records

NO_OPTION = -1
SCENARIO_SHIFT = 32
"""memory = (scenario + 1) << SCENARIO_SHIFT | skipped; the scenario is -1 in a state that depends on none."""

MOVE = np.dtype([(name, np.int64) for name in ("parent", "option", "memory", "child")] + [("weight", np.float64)])
"""One way on from a state. Its weight is a log. `merge` gives it a child, or -1 if it is dropped."""

_LOG_FAINT = -600.0
_MIXER = -0x61C8864680B583EB


class Children(NamedTuple):
    """Room for the states that one step leads to."""

    states: Ints
    weights: Floats
    log_weights: Floats
    """Kept only for those too light for `weights`."""
    thinned: Floats
    kept_as: Ints
    """Each one's place among the new states, or -1."""
    by_hash: Ints
    staying: Ints
    """[word]: a mask of the causes that do not retire."""


@subroutine
def new_children(room: int, words: int) -> Children:
    states, by_hash = np.empty((room, words + 1), np.int64), np.empty(4 * room, np.int64)
    return Children(
        states,
        np.empty(room),
        np.empty(room),
        np.empty(room),
        np.empty(room, np.int64),
        by_hash,
        np.empty(words, np.int64),
    )


@loop
def _mark_staying(options: Records, step: Any, staying: Ints) -> None:
    for word in range(len(staying)):
        staying[word] = -1
    for place in range(step.first, step.last):
        if options[place].retires:
            staying[options[place].slot >> 6] &= ~(1 << (options[place].slot & 63))


@loop
def merge(
    moves: Records, options: Records, step: Any, parents: Ints, margin: float, anchor: int, room: Children
) -> tuple[int, float]:
    """Add up the moves that lead to the same state. Returns how many states there are, and the log of their unit.

    Moves more than `margin` below the heaviest are dropped, but for the `anchor`.
    """
    children, weights, faint, _, _, index, staying = room
    _mark_staying(options, step, staying)
    log_unit = -math.inf
    for number in range(len(moves)):
        log_unit = max(log_unit, moves[number].weight)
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
            index[place], weights[count], faint[count] = count, 0.0, -math.inf
            count += 1
        move.child, move.weight = index[place], move.weight - log_unit
        if move.weight > _LOG_FAINT:
            weights[move.child] += math.exp(move.weight)
        else:
            faint[move.child] = log_add(faint[move.child], move.weight)
    return count, log_unit


@loop
def log_weight_of(weight: float, log_faint: float) -> float:
    return log_add(math.log(weight), log_faint)


@loop
def survivors(
    room: Children, size: int, budget: int, anchor: int, stream: Stream, states: Ints, log_weights: Floats
) -> tuple[int, int]:
    """Keep about `budget` children as the new states. Returns how many are kept, and the anchor's place among them.

    The `anchor` is always kept, so that a possible family is never estimated as impossible.
    """
    weights, kept_as, count = room.thinned[:size], room.kept_as, 0
    for child in range(size):
        weights[child] = room.weights[child]
    thin(weights, budget, anchor, stream)
    for child in range(size):
        kept_as[child] = -1
        if weights[child] != DROPPED:
            for word in range(states.shape[1]):
                states[count, word] = room.states[child, word]
            log_weights[count], kept_as[child] = log_weight_of(weights[child], room.log_weights[child]), count
            count += 1
    return count, kept_as[anchor] if anchor >= 0 else -1
