"""The steps of a sweep, in time order, and the causes that each step may spend.

An EVENT step gives an event to the background or to a cause. Where windows were drawn, a gap begins with a BRANCH into
scenarios, followed by a LOSS step for each cause whose effect may have been hidden there. So each gap is averaged
over its own draws, and noise grows only with the square root of a timeline's length.

A state's weight includes a guess at what its unspent causes are worth to later steps, so that states can be ranked by
weight alone. The guesses cancel by the end.
"""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import loop, subroutine
from causaltime.kernels.constants import ZERO
from causaltime.kernels.logs import log_add
from causaltime.model.arrays import Floats, Ints, Records
from causaltime.schemes.event.assignment import Assignment
from causaltime.schemes.event.hidden import Hidden
from causaltime.schemes.event.masking import Masking
from causaltime.schemes.event.shares import Pairs

EVENT, BRANCH, LOSS = range(3)

STEP = np.dtype([(name, np.int64) for name in ("kind", "target", "first", "last", "row", "closes")])
"""`target` is the event (or the end) that the step is at or before; `first:last` are its options; `row` is its row of
scenario weights. A step `closes` a stretch if a single state is left after it, so that nothing carries over."""

OPTION = np.dtype(
    [(name, np.int64) for name in ("cause", "slot", "retires", "best")]
    + [(name, np.float64) for name in ("log_take", "log_keep")]
)
"""A state is weighted by `log_keep` for each option whose cause it has not spent, and by `log_take` too for the one
that it spends. A cause `retires` at its last option, and frees its `slot`, its bit in a state."""

_LOG_SMALL_LOSS = math.log(1e-6)
"""A loss with a smaller share in every scenario is taken at its mean."""


class Plan(NamedTuple):
    steps: Records
    options: Records
    words: int
    """The 64-bit words that hold a state's spent causes."""
    branch_weights: Floats
    """[row, scenario]"""
    loss_weights: Floats
    """[row, scenario]"""
    log_constant: float


@subroutine
def _fold_small_losses(causes: Records, masking: Masking, pairs: Pairs, pruned: bool) -> tuple[Floats, Ints, Ints]:
    """Each cause's log idle chance with its small losses in it; and the others, as a linked list for each gap."""
    losses, worth = masking.losses, np.empty(len(causes))
    first_loss, next_loss = np.full(len(pairs.starts), -1, np.int64), np.empty(masking.loss_count, np.int64)
    for cause in range(len(causes)):
        worth[cause] = masking.log_base_idle[cause]
    for loss in range(masking.loss_count):
        cause = losses.cause[loss]
        log_idle_share = pairs.log_idle_share[cause] if pruned else 0.0
        if log_idle_share + losses.log_most[loss] - causes[cause].log_idle < _LOG_SMALL_LOSS:
            worth[cause] = log_add(worth[cause], losses.log_mean[loss])
        else:
            next_loss[loss], first_loss[losses.gap[loss]] = first_loss[losses.gap[loss]], loss
    return worth, first_loss, next_loss


@loop
def _weigh_scenarios(hidden: Hidden, piece: int, poisson_rate: float, weights: Floats) -> int:
    """Write the log weights of the gap that begins with this piece. Returns the next gap's first piece."""
    gap = hidden.gap[piece]
    for scenario in range(len(weights)):
        weights[scenario] = hidden.log_weight[gap, scenario]
    while piece < len(hidden.start) and hidden.gap[piece] == gap:
        for scenario in range(len(weights)):
            weights[scenario] += poisson_rate * (hidden.end[piece, scenario] - hidden.start[piece])
        piece += 1
    return piece


@loop
def _look_ahead(
    steps: Records, options: Records, masking: Masking, pairs: Pairs, worth: Floats, oldest: Ints, met: Ints
) -> None:
    """Go backwards, to learn what each cause is still `worth`, when it retires, and the `oldest` after each step."""
    earliest = len(worth)
    for index in range(len(steps) - 1, -1, -1):
        step, oldest[index] = steps[index], earliest
        scale = masking.losses.log_mean[step.row] if step.kind == LOSS else 0.0
        if step.kind == EVENT and step.target < len(pairs.log_event_scale):
            scale = pairs.log_event_scale[step.target]
        for place in range(step.first, step.last):
            option = options[place]
            after = worth[option.cause]
            worth[option.cause] = log_add(after, option.log_take + scale)
            option.log_take, option.log_keep = option.log_take - after, after - worth[option.cause]
            option.retires, met[option.cause] = met[option.cause] == 0, 1
            earliest = min(earliest, option.cause)


@loop
def _share_slots(steps: Records, options: Records, causes: Records, times: Floats, oldest: Ints, regular: bool) -> int:
    """Give each option its cause's bit, and mark the steps that close a stretch. Returns the words in a state."""
    span, newest, earliest = 1, -1, len(causes)
    for place in range(len(options)):
        earliest = min(earliest, options[place].cause)
    for index in range(len(steps)):
        step = steps[index]
        for place in range(step.first, step.last):
            newest = max(newest, options[place].cause)
        span, earliest = max(span, newest - earliest + 1), oldest[index]
        renews = step.kind == EVENT and (not regular or step.first == step.last)
        step.closes = index == len(steps) - 1 or (
            renews and (earliest == len(causes) or causes[earliest].time >= times[step.target])
        )
    words = (span + 63) // 64
    for place in range(len(options)):
        options[place].slot = options[place].cause % (64 * words)
    return words


@subroutine
def make_plan(
    causes: Records,
    times: Floats,
    masking: Masking,
    pairs: Pairs,
    best: Assignment,
    least_share: float,
    poisson_rate: float,
    regular: bool,
) -> Plan:
    """Pairs with less than the `least_share` are left out, unless the best assignment has them."""
    hidden, losses, events = masking.hidden, masking.losses, len(times)
    pieces = len(hidden.start) if hidden.end.shape[1] > 1 else 0
    worth, first_loss, next_loss = _fold_small_losses(causes, masking, pairs, least_share > 0.0)
    steps = np.empty(events + 1 + pieces + masking.loss_count, STEP)
    options = np.empty(pairs.starts[events] + masking.loss_count, OPTION)
    branch_weights = np.empty((pieces, hidden.end.shape[1]))
    count, offered, piece = 0, 0, ZERO
    for target in range(events + 1):
        if piece < pieces and hidden.gap[piece] == target:
            step, count = steps[count], count + 1
            step.kind, step.target, step.first, step.last, step.row = BRANCH, target, offered, offered, piece
            piece = _weigh_scenarios(hidden, piece, poisson_rate, branch_weights[piece])
        loss = first_loss[target]
        while loss >= 0:
            step, option, count = steps[count], options[offered], count + 1
            step.kind, step.target, step.first, step.last, step.row = LOSS, target, offered, offered + 1, loss
            option.cause, option.log_take, option.best = losses.cause[loss], 0.0, False
            offered, loss = offered + 1, next_loss[loss]
        if target < events or regular:
            step, count = steps[count], count + 1
            step.kind, step.target, step.first = EVENT, target, offered
            for pair in range(pairs.starts[target], pairs.starts[min(target + 1, events)]):
                is_best = pairs.cause[pair] == best.cause[target]
                if is_best or pairs.share[pair] >= least_share:
                    option, offered = options[offered], offered + 1
                    option.cause, option.log_take, option.best = pairs.cause[pair], pairs.log_effect[pair], is_best
            step.last = offered
    steps, options, oldest = steps[:count], options[:offered], np.empty(count, np.int64)
    _look_ahead(steps, options, masking, pairs, worth, oldest, np.zeros(len(causes), np.int64))
    words, log_constant = _share_slots(steps, options, causes, times, oldest, regular), 0.0
    for value in worth:
        log_constant += value
    return Plan(steps, options, words, branch_weights, losses.log_chance, log_constant)


@subroutine
def cut_times(plan: Plan, causes: Records, events: Floats, masking: Masking) -> Floats:
    """Where the episode can be cut into stretches that are scored apart; a few events long at least, to be worth it."""
    cuts, count, last = np.empty(len(events)), 0, 0
    losses, loss, tied_until = masking.losses, 0, 0
    for number in range(len(plan.steps)):
        step = plan.steps[number]
        if not (step.closes and last + 4 <= step.target < len(events) - 1):
            continue
        # A folded loss has no step, but still ties its cause to a block that may lie beyond the cut.
        while loss < masking.folded_count and causes[losses.cause[loss]].time < events[step.target]:
            if losses.log_mean[loss] - causes[losses.cause[loss]].log_idle > _LOG_SMALL_LOSS:
                tied_until = max(tied_until, losses.gap[loss])
            loss += 1
        if tied_until <= step.target and events[step.target] < events[step.target + 1]:
            cuts[count], count, last = events[step.target], count + 1, step.target
    return cuts[:count]


@subroutine
def taken_pairs(plan: Plan, causes: Records, taken: Floats) -> Floats:
    """The chance that each option was taken, as rows of event, cause's node, cause's time and chance."""
    pairs, count = np.empty((len(plan.options), 4)), 0
    for number in range(len(plan.steps)):
        step = plan.steps[number]
        for place in range(step.first, step.last if step.kind == EVENT else step.first):
            cause = causes[plan.options[place].cause]
            pairs[count, 0], pairs[count, 1] = step.target, cause.node
            pairs[count, 2], pairs[count, 3] = cause.time, taken[place]
            count += 1
    return pairs[:count]
