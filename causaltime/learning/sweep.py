"""One pass of the sampler over all the slots, and the kernel that runs many."""

import math

from causaltime.kernels.borrowing import borrow
from causaltime.kernels.compiling import kernel, loop
from causaltime.kernels.constants import NO, YES, ZERO
from causaltime.kernels.logs import log_add
from causaltime.learning.births import resolve
from causaltime.learning.changes import rematch, settle, toggle
from causaltime.learning.draws import first_above, logistic, uniform
from causaltime.learning.moves import PLACE, REWEIGH, SPREAD, WEIGHT, adopt, exchange, jump, nudge, nudge_common
from causaltime.learning.recording import Index
from causaltime.learning.state import (
    DELAY,
    EXCHANGE,
    QUANTILES,
    REFINEMENT,
    SHARED,
    STEADY,
    STRENGTH,
    VISIT,
    Chain,
    Priors,
)
from causaltime.model.arrays import Relations

_FEW_EVENTS = 100
"""Up to here, a node's steady background is often refitted with a change of its links, which is what lets one go."""
_REDRAWN, _REFITTED = 0.15, 0.3
_FIRST_REFINEMENTS, _REFINEMENTS, _SURE = 24, 4, 30.0
"""In the warm-up, a link with these log odds is fitted at once, so that no other lives on what it leaves."""
_NOBODY = ZERO - 1
_JUMPS = 4
_WORK_PER_SLOT = 0.03


@loop
def _decide(index: Index, priors: Priors, chain: Chain, score: float) -> bool:
    """By Metropolis's rule."""
    keep = score > -math.inf and score + rematch(index, priors, chain) > math.log(uniform(chain.tally[0]))
    settle(index, priors, chain, keep)
    return keep


@loop
def _steady_to_refit(index: Index, priors: Priors, chain: Chain, node: int) -> int:
    number = priors.groups[priors.group_starts[node]]
    few = index.probe_starts[node + 1] - index.probe_starts[node] <= _FEW_EVENTS
    return number if few and priors.slots[number].kind == STEADY and uniform(chain.tally[0]) < 0.5 else -1


@loop
def _visit(index: Index, priors: Priors, chain: Chain, number: int, rival: int) -> None:
    """Draw a slot's state given the rest (Barker's rule), and add its chances to the evidence for its link.

    With a rival, other than -1, the choice is which of the two is on.
    """
    slot, was_on, score = priors.slots[number], chain.terms[0, number].on, -math.inf
    if rival < 0 or chain.terms[0, rival].on != was_on:
        old, new = (number, rival) if was_on else (rival, number)
        score = exchange(index, priors, chain, old, new, _steady_to_refit(index, priors, chain, slot.effect))
    if score > -math.inf:
        score += rematch(index, priors, chain)
    settle(index, priors, chain, logistic(chain.tally[0]) < score)
    if slot.pair < 0:
        return
    odds = -score if was_on else score
    row, absent, present = chain.evidence[slot.pair], -log_add(0.0, odds), -log_add(0.0, -odds)
    chain.odds[number] = odds if rival < 0 else chain.odds[number]
    row[0] += 1.0
    if chain.graph[slot.cause, slot.effect] > chain.terms[0, number].on:
        # Another slot holds the link, whatever this one does.
        relation = slot.kind if slot.twin >= 0 and chain.terms[0, slot.twin].on else 1 - slot.kind
        row[2 + relation] = log_add(row[2 + relation], 0.0)
    else:
        row[1], row[2 + slot.kind] = log_add(row[1], absent), log_add(row[2 + slot.kind], present)


@loop
def _refine(index: Index, priors: Priors, chain: Chain, number: int) -> None:
    slot, term, tally = priors.slots[number], chain.terms[0, number], chain.tally[0]
    quantiles = priors.weights[slot.weight_prior]
    if not term.follows[STRENGTH] and quantiles[0] < quantiles[QUANTILES]:
        way = WEIGHT if uniform(tally) < (0.5 if priors.one_effect or priors.prevents else 0.1) else REWEIGH
        _decide(index, priors, chain, nudge(index, priors, chain, number, way, way == REWEIGH))
    if not term.follows[DELAY] and slot.kind != STEADY:
        refit = not (priors.one_effect or priors.prevents) and uniform(tally) < 0.5
        way = SPREAD if not slot.summed and uniform(tally) < 0.5 else PLACE
        way = SPREAD if slot.kind == SHARED and uniform(tally) < 0.3 else way
        _decide(index, priors, chain, nudge(index, priors, chain, number, way, refit))
    if slot.pair >= 0:
        settle(index, priors, chain, adopt(priors, chain, number, int(2 * uniform(tally))) > math.log(uniform(tally)))


@loop
def _compete(index: Index, priors: Priors, chain: Chain, group: int) -> None:
    """Offer a term that is on: a new delay; its place to another of the group; or a refit, while another is flipped."""
    tally, members = chain.tally[0], priors.groups[priors.group_starts[group] : priors.group_starts[group + 1]]
    for _ in range(len(members)):
        old = members[int(uniform(tally) * len(members))]
        if not chain.terms[0, old].on:
            continue
        new, way = members[int(uniform(tally) * len(members))], uniform(tally)
        first, second, refit, chance = old, new, _NOBODY, chain.efforts[new, EXCHANGE]
        if way < _REDRAWN:
            second, chance = old, chain.efforts[old, REFINEMENT] * (priors.slots[old].kind != STEADY)
        elif way < _REDRAWN + _REFITTED:
            first, refit, chance = _NOBODY, old, chance * chain.efforts[old, REFINEMENT] * (new != old)
            chance *= priors.slots[old].kind == STEADY or not (priors.slots[old].prevents or priors.slots[new].prevents)
        else:
            chance = min(chance, chain.efforts[old, EXCHANGE]) * (1 - chain.terms[0, new].on)
            if priors.slots[old].effect == priors.slots[new].effect:
                refit = _steady_to_refit(index, priors, chain, priors.slots[new].effect)
        if uniform(tally) < chance:
            _decide(index, priors, chain, exchange(index, priors, chain, first, second, refit))


@loop
def _tend(index: Index, priors: Priors, chain: Chain, number: int) -> None:
    tally, term, rivals = chain.tally[0], chain.terms[0, number], priors.slots[number].rivals
    began, turn, was_on = tally.work, uniform(tally), term.on
    while chain.efforts[number, VISIT] > 1.0:
        chain.efforts[number, VISIT] -= 1.0
        if not term.on:
            _visit(index, priors, chain, number, _NOBODY)
    for visit in range(1 + (rivals[0] < rivals[1]) if turn < chain.efforts[number, VISIT] else 0):
        _visit(index, priors, chain, number, rivals[0] + int(uniform(tally) * (rivals[1] - rivals[0])) if visit else -1)
    if term.on and turn < chain.efforts[number, REFINEMENT]:
        rushed = tally.warming and chain.odds[number] > _SURE
        for _ in range((_REFINEMENTS if was_on else _FIRST_REFINEMENTS) if rushed else 1):
            _refine(index, priors, chain, number)
    chain.costs[number, 0] += tally.work - began
    chain.costs[number, 1] += tally.work > began


@loop
def _sweep(index: Index, priors: Priors, chain: Chain) -> None:
    tally = chain.tally[0]
    for number in chain.order:
        _tend(index, priors, chain, number)
    for group in range(len(priors.group_starts) - 1):
        _compete(index, priors, chain, group)
    for relation in range(1 + priors.prevents):
        for way in range(WEIGHT + 1):
            _decide(index, priors, chain, nudge_common(index, priors, chain, relation, way))
    for _ in range(_JUMPS if len(priors.listed) else 0):
        target = first_above(chain.jumps, uniform(tally))
        if _decide(index, priors, chain, jump(index, priors, chain, target)):
            tally.listed = target
    tally.work += _WORK_PER_SLOT * len(priors.slots)


@kernel
def run(index: Index, priors: Priors, chain: Chain, graphs: Relations, work: float, rebuild: bool) -> int:
    """Sweep until `graphs` [sweep, pair] is full, or the chain's work passes this. Returns the number of sweeps.

    To `rebuild` is first to turn the last accepted terms on, in a chain where all is off.
    """
    return _run(borrow(index), borrow(priors), borrow(chain), graphs, work, rebuild)


@loop
def _run(index: Index, priors: Priors, chain: Chain, graphs: Relations, work: float, rebuild: bool) -> int:
    for number in range(len(priors.slots) - 2 if rebuild else 0):
        if chain.terms[1, number].on:
            resolve(index, priors, chain, number)
            toggle(index, priors, chain, number, NO)
    rematch(index, priors, chain)
    settle(index, priors, chain, YES)
    for sweep in range(len(graphs)):
        _sweep(index, priors, chain)
        for number in range(len(priors.slots) - 2):
            if priors.slots[number].pair >= 0 and chain.terms[0, number].on:
                graphs[sweep, priors.slots[number].pair] = 1 + priors.slots[number].kind
        if chain.tally[0].work >= work:
            return sweep + 1
    return len(graphs)
