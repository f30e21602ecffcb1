"""The moves of the sampler. Each leaves its changes in the journal, and returns their score."""

import math

from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import NO, YES, ZERO
from causaltime.learning.births import SKEW, flip, following_odds, resolve
from causaltime.learning.changes import count, note, toggle
from causaltime.learning.draws import first_above, logistic, prior_weight, share_at, uniform, weight_density
from causaltime.learning.recording import Index
from causaltime.learning.state import (
    COLUMNS,
    DELAY,
    EITHER,
    FOLLOWING,
    ROWS,
    SHARED,
    STEADY,
    STRENGTH,
    Chain,
    Priors,
    Slot,
    Term,
)

PLACE, SPREAD, WEIGHT, REWEIGH = range(4)
"""The ways to nudge a term."""


@loop
def _stride(index: Index, priors: Priors, chain: Chain, slot: Slot, term: Term, way: int, events: float) -> float:
    """A random step, the smaller the more events there are to pin the term down. It is the same there and back."""
    tally = chain.tally[0]
    least = 0.25 / math.sqrt(1.0 + events)
    step = logistic(tally) * least * (max(20.0 * least, 0.7 * tally.warming) / least) ** uniform(tally)
    if way == WEIGHT:
        return step
    if slot.summed:
        return logistic(tally) * (1.0 / len(index.rungs) if way == PLACE else SKEW)
    if way == SPREAD:
        return 0.2 * step
    if uniform(tally) < 0.2:
        return 0.02 * logistic(tally)
    shapes = priors.shapes[slot.delay_prior, int(term.spread * priors.shapes.shape[1])]
    return 0.1 * step * priors.forms[shapes[len(shapes) // 2]].variation


@loop
def _respread(priors: Priors, slot: Slot, term: Term, spread: float) -> float:
    """Move to another row, at the same mean if the rows differ in that. Returns the log Jacobian."""
    if not 0.0 <= spread < 1.0:
        return -math.inf
    old, new = (
        priors.scales[slot.delay_prior, int(term.spread * ROWS)],
        priors.scales[slot.delay_prior, int(spread * ROWS)],
    )
    column, term.spread = int(term.place * COLUMNS), spread
    if not (old[0] < old[1] and new[0] < new[1]):
        return 0.0
    slope = old[column + 1] - old[column]
    scale = old[column] + (term.place * COLUMNS - column) * slope
    if not new[0] <= scale < new[COLUMNS]:
        return -math.inf
    column = first_above(new, scale) - 1
    term.place = (column + (scale - new[column]) / (new[column + 1] - new[column])) / COLUMNS
    return math.log(slope / (new[column + 1] - new[column]))


@loop
def _step(priors: Priors, slot: Slot, term: Term, way: int, stride: float) -> float:
    """Take the step. Returns the log ratio of the priors."""
    if way == PLACE:
        term.place += stride
    elif way == SPREAD and slot.kind == SHARED:
        before = abs(math.log(term.skew)) / SKEW
        term.skew *= math.exp(stride)
        after = abs(math.log(term.skew)) / SKEW
        return before - after + 2.0 * math.log((1.0 + math.exp(-before)) / (1.0 + math.exp(-after)))
    elif way == SPREAD:
        return _respread(priors, slot, term, term.spread + stride)
    elif way == WEIGHT:
        quantiles, before = priors.weights[slot.weight_prior], term.weight
        term.weight *= math.exp(stride)
        return stride + math.log(weight_density(quantiles, term.weight) / weight_density(quantiles, before))
    return 0.0


@loop
def nudge(index: Index, priors: Priors, chain: Chain, number: int, way: int, reweigh: bool) -> float:
    """Change one of a term's own values, and perhaps refit its weight to suit."""
    slot, term = priors.slots[number], chain.terms[0, number]
    events = term.weight * slot.unit * index.watched[slot.source, slot.effect, 0]
    if way == WEIGHT:
        events = 0.3 * (index.probe_starts[slot.effect + 1] - index.probe_starts[slot.effect])
    score = toggle(index, priors, chain, number, reweigh)
    score += _step(priors, slot, term, way, _stride(index, priors, chain, slot, term, way, events))
    if score == -math.inf or (way <= SPREAD and slot.kind != STEADY and not resolve(index, priors, chain, number)):
        return -math.inf
    return score + toggle(index, priors, chain, number, reweigh)


@loop
def _follows(priors: Priors, chain: Chain, number: int, relation: int, aspect: int) -> bool:
    term = chain.terms[0, number]
    return term.on > 0 and priors.slots[number].kind == relation and term.follows[aspect] > 0


@loop
def _copy(source: Term, target: Term, aspect: int) -> None:
    if aspect == DELAY:
        target.place, target.spread = source.place, source.spread
    else:
        target.weight = source.weight


@loop
def nudge_common(index: Index, priors: Priors, chain: Chain, relation: int, way: int) -> float:
    """Change a common value in every link that follows it. With no such link, draw it from its prior."""
    slot, common, tally = priors.slots[relation - 2], chain.terms[0, relation - 2], chain.tally[0]
    aspect, followers, events = STRENGTH if way == WEIGHT else DELAY, 0, 0.0
    for number in range(len(priors.slots) - 2):
        if _follows(priors, chain, number, relation, aspect):
            followers += 1
            events += 0.3 * index.watched[priors.slots[number].source, priors.slots[number].effect, 0]
    note(chain, len(priors.slots) + relation - 2)
    if not followers and aspect == DELAY:
        common.place, common.spread = uniform(tally), uniform(tally)
    elif not followers:
        common.weight = prior_weight(priors.weights[slot.weight_prior], tally)
    if not followers:
        return 0.0
    score = _step(priors, slot, common, way, _stride(index, priors, chain, slot, common, way, events))
    for number in range(len(priors.slots) - 2):
        if score > -math.inf and _follows(priors, chain, number, relation, aspect):
            score += toggle(index, priors, chain, number, NO)
            _copy(common, chain.terms[0, number], aspect)
            if not resolve(index, priors, chain, number):
                return -math.inf
            score += toggle(index, priors, chain, number, NO)
    return score


@loop
def adopt(priors: Priors, chain: Chain, number: int, aspect: int) -> float:
    """Make a link's own value the common one, if no link follows that yet; or the reverse."""
    slot, term = priors.slots[number], chain.terms[0, number]
    counts, common = chain.counts[0, FOLLOWING + 4 * slot.kind + 2 * aspect :], chain.terms[0, slot.kind - 2]
    if slot.sharing[aspect] != EITHER or counts[1] != term.follows[aspect]:
        return -math.inf
    note(chain, number)
    note(chain, len(priors.slots) + slot.kind - 2)
    counts[term.follows[aspect]] -= 1
    odds, quantiles = following_odds(chain, slot.kind, aspect), priors.weights[priors.slots[slot.kind - 2].weight_prior]
    if aspect == STRENGTH:
        odds *= weight_density(quantiles, term.weight) / weight_density(priors.weights[slot.weight_prior], term.weight)
    term.follows[aspect] = 1 - term.follows[aspect]
    counts[term.follows[aspect]] += 1
    if term.follows[aspect]:
        _copy(term, common, aspect)
        return math.log(odds)
    if aspect == DELAY:
        common.place, common.spread = uniform(chain.tally[0]), uniform(chain.tally[0])
    else:
        common.weight = prior_weight(quantiles, chain.tally[0])
    return -math.log(odds)


@loop
def exchange(index: Index, priors: Priors, chain: Chain, old: int, new: int, refit: int) -> float:
    """Remove one term and add another; either may be -1. A third, unless -1, has its weight refitted around them."""
    score = toggle(index, priors, chain, refit, YES) if refit >= 0 else 0.0
    # It is out of the rates for now, but the priors of the others still depend on it.
    counted = refit >= 0 and priors.slots[refit].kind != STEADY
    if counted:
        count(priors, chain, refit, ZERO + 1)
    for number in (old, new):
        if number >= 0:
            score += flip(index, priors, chain, number)
    if counted:
        count(priors, chain, refit, ZERO - 1)
    return score + toggle(index, priors, chain, refit, YES) if refit >= 0 and score > -math.inf else score


@loop
def jump(index: Index, priors: Priors, chain: Chain, target: int) -> float:
    """Move to another listed structure. Links die in the reverse of the order in which they are born."""
    here, pairs = chain.tally[0].listed, priors.listed.shape[1]
    score = priors.listed_priors[target] - priors.listed_priors[here]
    score += math.log(share_at(chain.jumps, here) / share_at(chain.jumps, target))
    for turn in range(-pairs, pairs):
        pair = -1 - turn if turn < 0 else turn
        relation = priors.listed[here if turn < 0 else target, pair]
        if relation and priors.listed[here, pair] != priors.listed[target, pair] and score > -math.inf:
            score += flip(index, priors, chain, priors.pair_slots[pair, relation - 1])
    return score
