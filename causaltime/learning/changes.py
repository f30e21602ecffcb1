"""Adding and removing terms, and keeping or undoing that. A score is the log of a Metropolis-Hastings ratio."""

import math

from causaltime.kernels.compiling import loop
from causaltime.learning.draws import prior_weight, uniform, weight_density
from causaltime.learning.matching import matching_score
from causaltime.learning.recording import Index
from causaltime.learning.response import evaluate, prevention_score
from causaltime.learning.state import (
    EITHER,
    FOLLOWING,
    QUANTILES,
    STRENGTH,
    Chain,
    Priors,
    Slot,
    Term,
)

_NEWTON_STEPS = 6
_FROM_PRIOR, _FROM_PRIOR_MATCHED = 0.1, 0.4
"""How often a weight is proposed from its prior: more under the event scheme, whose peak the fit only comes near."""
_WORK_PER_CHANGE, _WORK_PER_PASS, _WORK_PER_COPY = 0.15, 0.0015, 0.0001


@loop
def _add(chain: Chain, term: Term, weight: float, floor: float) -> float:
    """Add the last evaluation to the rates. Returns the change in the sum of their logs."""
    tally, rates, entries, responses = chain.tally[0], chain.rates[0], chain.entries, chain.responses
    total, product, heard = 0.0, 1.0, 0.0
    for entry in range(tally.entries):
        before = rates[entries[entry]]
        after = rates[entries[entry]] = max(before + weight * responses[entry], floor)
        product, heard = product * (after / before), heard + responses[entry]
        if not 1e-150 < product < 1e150:
            total, product = total + math.log(product), 1.0
    term.heard = heard
    tally.work += _WORK_PER_CHANGE + _WORK_PER_PASS * tally.entries
    return total + math.log(product) - weight * tally.charged


@loop
def _fit(chain: Chain, most: float) -> tuple[float, float]:
    """The centre and width of a logistic law near the last evaluation's likelihood, by Newton's method."""
    tally, rates, weight, width = chain.tally[0], chain.rates[0], 0.0, most
    for _ in range(_NEWTON_STEPS):
        slope, curvature = 0.0, 0.0
        for entry in range(tally.entries):
            share = chain.responses[entry] / (rates[chain.entries[entry]] + weight * chain.responses[entry])
            slope, curvature = slope + share, curvature + share * share
        tally.work += _WORK_PER_PASS * tally.entries
        width = 1.0 / (1.5 * math.sqrt(curvature) + max(tally.mass - slope, 0.0) + 1.0 / most)
        if slope <= tally.mass or weight >= most:
            break
        # On the slope's reciprocal, which is nearly straight.
        change = (slope / max(tally.mass, 1e-300) - 1.0) * slope / curvature
        weight = min(weight + change, most)
        if change < width:
            break
    return weight, width


@loop
def _propose_weight(priors: Priors, chain: Chain, slot: Slot, term: Term, draw: bool) -> float:
    """The log ratio of prior to proposal at the term's weight, which is first drawn if asked."""
    quantiles, tally = priors.weights[slot.weight_prior], chain.tally[0]
    least, most = quantiles[0], quantiles[QUANTILES]
    centre, width = _fit(chain, most)
    centre = max(centre, least)
    low, high = 1.0 / (1.0 + math.exp((centre - least) / width)), 1.0 / (1.0 + math.exp((centre - most) / width))
    blind = _FROM_PRIOR_MATCHED if priors.one_effect else _FROM_PRIOR
    if draw and uniform(tally) < blind:
        term.weight = prior_weight(quantiles, tally)
    elif draw:
        share = low + (high - low) * uniform(tally)
        term.weight = min(max(centre + width * math.log(share / (1.0 - share)), least), most)
    tail, prior = math.exp(-abs(term.weight - centre) / width), weight_density(quantiles, term.weight)
    return -math.log(blind + (1.0 - blind) * tail / ((1.0 + tail) ** 2 * width * (high - low) * prior))


@loop
def note(chain: Chain, number: int) -> None:
    """Enter a slot in the journal, before it changes."""
    tally = chain.tally[0]
    chain.journal[tally.changed] = number
    tally.changed += 1


@loop
def count(priors: Priors, chain: Chain, number: int, sign: int) -> None:
    """Mark a slot as on or off, for the priors of the others."""
    slot, term = priors.slots[number], chain.terms[0, number]
    term.on = sign > 0
    if slot.twin < 0 or not chain.terms[0, slot.twin].on:
        chain.counts[0, slot.kind] += sign
    if slot.pair >= 0:
        chain.graph[slot.cause, slot.effect] += sign
        for aspect in range(2):
            if slot.sharing[aspect] == EITHER:
                chain.counts[0, FOLLOWING + 4 * slot.kind + 2 * aspect + term.follows[aspect]] += sign


@loop
def toggle(index: Index, priors: Priors, chain: Chain, number: int, reweigh: bool) -> float:
    """Turn a term on or off. With `reweigh`, its weight is proposed afresh, or scored as if it had been."""
    slot, term, tally = priors.slots[number], chain.terms[0, number], chain.tally[0]
    quantiles, sign = priors.weights[slot.weight_prior], -1 if term.on else 1
    reweigh = reweigh and not term.follows[STRENGTH]
    note(chain, number)
    chain.touched[slot.effect] = True
    if slot.prevents:
        if reweigh and sign > 0:
            term.weight = prior_weight(quantiles, tally)
        tally.evaluated = -1
        before = prevention_score(index, priors, chain, slot.effect)
        count(priors, chain, number, sign)
        return prevention_score(index, priors, chain, slot.effect) - before
    if tally.evaluated != number:
        evaluate(index, priors, chain, number)
    if term.mass[1] > 0.0:
        chain.touched[slot.cause] = True
    count(priors, chain, number, sign)
    score = _add(chain, term, -term.weight, priors.floor) if sign < 0 else 0.0
    if reweigh and quantiles[0] < quantiles[QUANTILES]:
        score += sign * _propose_weight(priors, chain, slot, term, sign > 0)
    elif reweigh:
        term.weight = quantiles[0]
    return score + _add(chain, term, term.weight, priors.floor) if sign > 0 else score


@loop
def rematch(index: Index, priors: Priors, chain: Chain) -> float:
    """The change in what the limit of one effect adds, over the nodes that were touched."""
    change = 0.0
    for node in range(len(chain.touched) if priors.one_effect else 0):
        if chain.touched[node]:
            chain.matching[0, node] = matching_score(index, priors, chain, node)
            change += chain.matching[0, node] - chain.matching[1, node]
    return change


@loop
def settle(index: Index, priors: Priors, chain: Chain, keep: bool) -> None:
    """Keep, or undo, all that is in the journal."""
    tally = chain.tally[0]
    old, new = (1, 0) if keep else (0, 1)
    for entry in range(tally.changed):
        number = chain.journal[entry]
        slot, before, after = priors.slots[number], chain.terms[old, number], chain.terms[new, number]
        if not keep and slot.pair >= 0:
            chain.graph[slot.cause, slot.effect] += after.on - before.on
        moved = before.scale != after.scale or before.form != after.form or before.skew != after.skew
        if not keep and ((moved and number == tally.evaluated) or slot.prevents):
            tally.evaluated = -1
        chain.terms[old, number] = after
    for kind in range(chain.counts.shape[1]):
        chain.counts[old, kind] = chain.counts[new, kind]
    for node in range(len(chain.touched)):
        if chain.touched[node]:
            first, last = index.probe_starts[node], index.probe_starts[node + 1]
            stale, fresh = chain.rates[old, first:last], chain.rates[new, first:last]
            for probe in range(last - first):
                stale[probe] = fresh[probe]
            chain.matching[old, node], chain.touched[node] = chain.matching[new, node], False
            tally.work += _WORK_PER_COPY * (last - first)
    tally.changed = 0
