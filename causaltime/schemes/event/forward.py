"""The forward filter: following one node's families in time, for their likelihoods at many moments in a single pass.

The sweep prunes by what comes later, which an earlier moment must not use, and a simulated future does not have yet.
So here a state is the set of live causes still waiting, and is dropped only when it is already negligible. A later
surprise can revive such a state: callers with real data check the result against the sweep's.

It serves generative links with laws common to the families, on an exact clock, with a Poisson background or none.
"""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.chance import Stream
from causaltime.kernels.compiling import inlined, kernel
from causaltime.kernels.constants import ZERO
from causaltime.kernels.laws import log_density
from causaltime.kernels.thinning import thin
from causaltime.kernels.vectors import lowest_bit
from causaltime.model.arrays import Floats, Ints, Records
from causaltime.schemes.event.live_causes import LIVE, Feed, Subject, age, laws_of, unblocked

SLOTS = 63
_MOST_EVICTED = 1e-4
"""The oldest cause gives up its slot only if its chance of still being pending is under this."""
_LEAST_TOTAL = 1e-8
"""Weights are rescaled only when their total strays this far from 1, since that takes a logarithm."""


class Beliefs(NamedTuple):
    """Where each family stands."""

    clock: Floats
    """[1]; infinity once the node's watch has ended."""
    occupied: Ints
    """[1]: a bit for each slot of `live` in use."""
    live: Records
    counts: Ints
    """[family]: its states; 0 once it is ruled out."""
    waiting: Ints
    """[family, state]: a bit for each slot."""
    weights: Floats
    """[family, state], in units of exp(log_unit)."""
    log_unit: Floats


class Care(NamedTuple):
    states: int
    negligible: float
    """The share below which a state, or a cause's chance of still being pending, is dropped."""
    lead: float
    """A family is given up when it trails by this many nats; and the node, when only one family is left."""


def new_beliefs(families: int, states: int) -> Beliefs:
    waiting, weights = np.zeros((families, states + 2), np.int64), np.ones((families, states + 2))
    start, occupied, live = np.zeros(1), np.zeros(1, np.int64), np.zeros(SLOTS, LIVE)
    return Beliefs(start, occupied, live, np.ones(families, np.int64), waiting, weights, np.zeros(families))


@inlined
def _wait(beliefs: Beliefs, subject: Subject, laws: Records, time: float, negligible: float) -> None:
    """Move the clock on with nothing seen. Causes that can no longer act are retired."""
    before, live = beliefs.clock[0], beliefs.live
    exposed, bits, changed = unblocked(subject.blocks, before, time), beliefs.occupied[0], 0
    while bits:
        slot = lowest_bit(bits)
        bits &= bits - 1
        cause, idle = live[slot], live[slot].idle
        pending = age(cause, subject, laws, before, time, exposed < time - before)
        cause.factor = cause.idle / idle
        if pending < negligible * cause.failed or cause.idle < 1e-100:
            beliefs.occupied[0] ^= 1 << slot
        changed |= (cause.factor != 1.0) << slot
    beliefs.clock[0] = time
    for family in range(len(beliefs.counts)):
        beliefs.log_unit[family] -= subject.rates[family] * exposed
        for state in range(beliefs.counts[family]):
            bits = beliefs.waiting[family, state] & changed
            while bits:
                beliefs.weights[family, state] *= live[lowest_bit(bits)].factor
                bits &= bits - 1
            beliefs.waiting[family, state] &= beliefs.occupied[0]


@inlined
def _activate(beliefs: Beliefs, subject: Subject, laws: Records, node: int, time: float) -> bool:
    """Returns whether there was room for it."""
    wanted = False
    for family in range(len(beliefs.counts)):
        wanted = wanted or (beliefs.counts[family] > 0 and subject.parents[family, node])
    if not wanted:
        return True
    slot = lowest_bit(~beliefs.occupied[0])
    if slot == SLOTS:
        slot = 0
        for other in range(SLOTS):
            slot = other if beliefs.live[other].time < beliefs.live[slot].time else slot
        if beliefs.live[slot].failed < (1.0 - _MOST_EVICTED) * beliefs.live[slot].idle:
            return False
    beliefs.occupied[0] |= 1 << slot
    cause = beliefs.live[slot]
    cause.time, cause.node, cause.idle, cause.failed = time, node, 1.0, 1.0 - laws[min(node, len(laws) - 1)].strength
    for family in range(len(beliefs.counts)):
        for state in range(beliefs.counts[family]):
            others = beliefs.waiting[family, state] & ~(1 << slot)
            beliefs.waiting[family, state] = others | subject.parents[family, node] << slot
    return True


class _Children(NamedTuple):
    waiting: Ints
    weights: Floats
    by_hash: Ints
    luck: Stream


@inlined
def _explain(beliefs: Beliefs, family: int, rate: float, offered: int, care: Care, children: _Children) -> int:
    """Give an event to the background or to a waiting cause, whose odds are in its `factor`. Returns the moves made."""
    moves, total = 0, 0.0
    for state in range(beliefs.counts[family]):
        waiting, weight = beliefs.waiting[family, state], beliefs.weights[family, state]
        bits = waiting & offered
        if rate > 0.0:
            children.waiting[moves], children.weights[moves], moves = waiting, weight * rate, moves + 1
        while bits:
            children.waiting[moves] = waiting ^ (bits & -bits)
            children.weights[moves], moves = weight * beliefs.live[lowest_bit(bits)].factor, moves + 1
            bits &= bits - 1
    for move in range(moves):
        total += children.weights[move]
    size, count = 4, 0
    while size < 2 * moves:
        size *= 2
    for place in range(size):
        children.by_hash[place] = -1
    for move in range(moves):
        waiting, weight = children.waiting[move], children.weights[move]
        if weight > care.negligible * total:
            place = (waiting ^ waiting >> 31) * -0x61C8864680B583EB >> 40 & (size - 1)
            while children.by_hash[place] >= 0 and children.waiting[children.by_hash[place]] != waiting:
                place = (place + 1) & (size - 1)
            if children.by_hash[place] < 0:
                children.by_hash[place], children.waiting[count], children.weights[count] = count, waiting, weight
                count += 1
            else:
                children.weights[children.by_hash[place]] += weight
    if count > care.states:
        thin(children.weights[:count], care.states, ZERO - 1, children.luck)
    kept, unit = 0, 1.0 if _LEAST_TOTAL < total < 1.0 / _LEAST_TOTAL else total
    for child in range(count):
        weight = children.weights[child] / unit
        if weight > 0.0:
            beliefs.waiting[family, kept], beliefs.weights[family, kept], kept = (
                children.waiting[child],
                weight,
                kept + 1,
            )
    beliefs.counts[family] = kept
    if unit != 1.0:
        beliefs.log_unit[family] += math.log(unit)
    return moves


@inlined
def _observe(beliefs: Beliefs, subject: Subject, laws: Records, time: float, care: Care, children: _Children) -> int:
    bits, offered, moves = beliefs.occupied[0], 0, 0
    while bits:
        slot = lowest_bit(bits)
        bits &= bits - 1
        cause = beliefs.live[slot]
        law = laws[min(cause.node, len(laws) - 1)]
        cause.factor = law.strength * math.exp(log_density(law, time - cause.time)) / cause.idle
        offered, moves = offered | (cause.factor > 0.0) << slot, moves + 2
    for family in range(len(beliefs.counts)):
        if beliefs.counts[family]:
            moves += 4 + _explain(beliefs, family, subject.rates[family], offered, care, children)
    return moves


@inlined
def _read(beliefs: Beliefs, log_prior: Floats, lead: float, scores: Floats) -> int:
    """Write each family's log-likelihood so far, and give up those far behind. Returns how many are left."""
    best, left = -math.inf, 0
    for family in range(len(scores)):
        total = 0.0
        for state in range(beliefs.counts[family]):
            total += beliefs.weights[family, state]
        scores[family] = beliefs.log_unit[family] + math.log(total) if total > 0.0 else -math.inf
        best = max(best, scores[family] + log_prior[family])
    for family in range(len(scores)):
        if scores[family] + log_prior[family] < best - lead:
            beliefs.counts[family] = 0
        left += beliefs.counts[family] > 0
    return left


@inlined
def _copy(source: Beliefs, copy: Beliefs) -> None:
    copy.clock[0], copy.occupied[0] = source.clock[0], source.occupied[0]
    bits = source.occupied[0]
    while bits:
        copy.live[lowest_bit(bits)] = source.live[lowest_bit(bits)]
        bits &= bits - 1
    for family in range(len(source.counts)):
        copy.counts[family], copy.log_unit[family] = source.counts[family], source.log_unit[family]
        for state in range(source.counts[family]):
            copy.waiting[family, state] = source.waiting[family, state]
            copy.weights[family, state] = source.weights[family, state]


@inlined
def _meet(
    beliefs: Beliefs, subject: Subject, laws: Records, feed: Feed, index: int, care: Care, children: _Children
) -> int:
    """Take in one activation. Returns the moves made, or -1 if too many causes are live."""
    time, node, moves = feed.times[index], feed.nodes[index], 0
    if beliefs.clock[0] == math.inf:
        return 0
    own = node == subject.node and (subject.once or not feed.given[index])
    # Among many activations between two of the node's events, the old must make room for the new.
    if own or beliefs.occupied[0] >> (SLOTS // 2):
        _wait(beliefs, subject, laws, time, care.negligible)
    if own and not feed.given[index]:
        moves = _observe(beliefs, subject, laws, time, care, children)
    beliefs.clock[0] = math.inf if own and subject.once else beliefs.clock[0]
    return moves if _activate(beliefs, subject, laws, node, time) else -1


@kernel
def follow(
    start: Beliefs,
    subject: Subject,
    feed: Feed,
    moments: Floats,
    log_prior: Floats,
    care: Care,
    luck: Stream,
    most_work: float,
    beliefs: Beliefs,
) -> tuple[Floats, float]:
    """Follow each episode on from `start`: log-likelihoods [episode, moment, family], and the work done.

    `beliefs` is left as it stood at the last episode's last moment. Scores are NaN where the work or the
    slots ran out, unless the family had been given up.
    """
    laws, room = laws_of(subject), beliefs.weights.shape[1] * (SLOTS + 1)
    children = _Children(np.empty(room, np.int64), np.empty(room), np.empty(4 * room, np.int64), luck)
    scores, work = np.full((len(feed.starts) - 1, len(moments), len(log_prior)), math.nan), 0.0
    for episode in range(len(scores)):
        _copy(start, beliefs)
        index, settled, lost = feed.starts[episode], False, False
        for moment in range(len(moments)):
            if moments[moment] > feed.until[episode]:
                break
            if settled:
                for family in range(len(log_prior)):
                    scores[episode, moment, family] = scores[episode, moment - 1, family]
                continue
            while index < feed.starts[episode + 1] and feed.times[index] <= moments[moment] and work <= most_work:
                moves = _meet(beliefs, subject, laws, feed, index, care, children)
                index, work, lost = (
                    index + 1,
                    work + 0.2 + 0.005 * len(log_prior) + 0.02 * max(moves, 0),
                    lost or moves < 0,
                )
            if work > most_work or lost:
                for family in range(len(log_prior)):
                    for later in range(moment, len(moments)):
                        scores[episode, later, family] = math.nan if beliefs.counts[family] else -math.inf
                break
            if beliefs.clock[0] < moments[moment]:
                _wait(beliefs, subject, laws, moments[moment], care.negligible)
            settled = _read(beliefs, log_prior, care.lead, scores[episode, moment]) <= 1 and care.lead < math.inf
            work += 0.2 + 0.02 * len(log_prior)
    return scores, work
