"""The birth and death of one term, with its prior and the proposal of its delay."""

import math

from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import YES
from causaltime.learning.changes import note, toggle
from causaltime.learning.draws import first_above, logistic, share_at, uniform
from causaltime.learning.forms import EXPONENTIAL
from causaltime.learning.recording import Index
from causaltime.learning.state import (
    BANDS,
    COLUMNS,
    COMMON,
    DELAY,
    DRIFT,
    EITHER,
    FOLLOWING,
    GENERATIVE,
    PREVENTATIVE,
    ROWS,
    SHARED,
    STRENGTH,
    Chain,
    Priors,
    Slot,
    Term,
)

SKEW = 0.12
"""The scale of the logistic prior on a shared term's log skew. Common drive seldom reaches two nodes quite alike, and
in a long recording the difference would pass for a link."""
SECOND_HUMP = 0.1
"""The prior odds that a link's delay has a second hump, which also mends a shape that is not gamma."""
_FOLLOWING_PRIOR = 0.5
"""Jeffreys's prior on the share of links that have the common value, which favours all or none."""


@loop
def resolve(index: Index, priors: Priors, chain: Chain, number: int) -> bool:
    """Set a term's delay from its point in the unit square. Returns whether the slot allows it."""
    slot, term = priors.slots[number], chain.terms[0, number]
    if chain.tally[0].evaluated == number:
        chain.tally[0].evaluated = -1
    if not (0.0 <= term.place < 1.0 and 0.0 <= term.spread < 1.0):
        return False
    if slot.kind == DRIFT:
        term.form, term.rung = EXPONENTIAL, int(term.place * len(index.drifts))
        term.scale = index.step * (1 + term.rung)
        return True
    if slot.summed:
        term.form, term.rung = EXPONENTIAL, int(term.place * len(index.rungs))
        term.scale = index.rungs[term.rung]
        return True
    row, column = int(term.spread * ROWS), int(term.place * COLUMNS)
    scales = priors.scales[slot.delay_prior, row]
    term.form, term.rung = priors.shapes[slot.delay_prior, row, column], -1
    term.scale = scales[column] + (term.place * COLUMNS - column) * (scales[column + 1] - scales[column])
    span = term.scale * priors.forms[term.form].high
    if term.form == EXPONENTIAL and slot.kind == GENERATIVE and not priors.one_effect and 2.0 * span > slot.reach:
        term.rung = first_above(index.rungs, term.scale * math.sqrt(index.rungs[1] / index.rungs[2]))
        term.scale = index.rungs[term.rung]
        return True
    return span <= slot.reach


@loop
def following_odds(chain: Chain, relation: int, aspect: int) -> float:
    """That one more link has the common value."""
    counts = chain.counts[0, FOLLOWING + 4 * relation + 2 * aspect :]
    return (counts[1] + _FOLLOWING_PRIOR) / (counts[0] + _FOLLOWING_PRIOR)


@loop
def _reaches(chain: Chain, start: int, goal: int) -> bool:
    """Whether a path of links leads from one node to another."""
    nodes, stack, depth = len(chain.touched), chain.active, 1
    for node in range(nodes):
        stack[node, 1] = node == start
    stack[0, 0] = start
    while depth:
        depth -= 1
        node = stack[depth, 0]
        for child in range(nodes):
            if chain.graph[node, child] and not stack[child, 1]:
                stack[depth, 0], stack[child, 1] = child, 1
                depth += 1
    return stack[goal, 1] > 0


@loop
def prior_odds(priors: Priors, chain: Chain, number: int) -> float:
    """The log odds that a slot is on, given all the others. It must be off at the time."""
    slot, counts = priors.slots[number], chain.counts[0]
    if slot.twin >= 0 and chain.terms[0, slot.twin].on:
        return math.log(2.0 * SECOND_HUMP)
    others, share = counts[slot.kind], 1.0
    if slot.pair >= 0:
        parents = 0
        for cause in range(len(chain.touched)):
            parents += chain.graph[cause, slot.effect] > 0
        if chain.graph[slot.cause, slot.effect] or parents >= priors.most_parents:
            return -math.inf
        if priors.acyclic and _reaches(chain, slot.effect, slot.cause):
            return -math.inf
        others, share = counts[GENERATIVE] + counts[PREVENTATIVE], 0.5 / (1.0 + SECOND_HUMP) if slot.twin >= 0 else 1.0
    odds = priors.odds[slot.kind]
    return odds[3] + math.log(share * (odds[0] + odds[2] * others) / (odds[1] - odds[2] * others))


@loop
def _proposal_ratio(chain: Chain, slot: Slot, term: Term) -> float:
    """The log ratio of prior to proposal at the term's delay."""
    if slot.proposal < 0 or term.follows[DELAY]:
        return 0.0
    cell = int(term.spread * BANDS) * COLUMNS + int(term.place * COLUMNS)
    return -math.log(BANDS * COLUMNS * share_at(chain.proposals[slot.proposal], cell))


@loop
def _draw(priors: Priors, chain: Chain, slot: Slot, term: Term) -> None:
    tally = chain.tally[0]
    for aspect in range(2):
        term.follows[aspect] = slot.sharing[aspect] == COMMON
        if slot.sharing[aspect] == EITHER:
            term.follows[aspect] = logistic(tally) < math.log(following_odds(chain, slot.kind, aspect))
    term.place, term.spread = uniform(tally), uniform(tally)
    term.skew = math.exp(SKEW * logistic(tally)) if slot.kind == SHARED else 1.0
    if term.follows[DELAY]:
        term.place, term.spread = chain.terms[0, slot.kind - 2].place, chain.terms[0, slot.kind - 2].spread
    elif slot.proposal >= 0:
        band, column = divmod(first_above(chain.proposals[slot.proposal], uniform(tally)), COLUMNS)
        term.place, term.spread = (column + term.place) / COLUMNS, (band + term.spread) / BANDS
    if term.follows[STRENGTH]:
        term.weight = chain.terms[0, slot.kind - 2].weight


@loop
def flip(index: Index, priors: Priors, chain: Chain, number: int) -> float:
    """Remove a term, or draw a new one and add it. Returns the score."""
    slot, term = priors.slots[number], chain.terms[0, number]
    dying, odds = term.on, 0.0
    if not dying:
        note(chain, number)
        _draw(priors, chain, slot, term)
        odds = prior_odds(priors, chain, number)
        if odds == -math.inf or not resolve(index, priors, chain, number):
            return -math.inf
    score = toggle(index, priors, chain, number, YES)
    if dying:
        return score - prior_odds(priors, chain, number) - _proposal_ratio(chain, slot, term)
    return score + odds + _proposal_ratio(chain, slot, term)
