"""What one term adds to the rates at the events, and to the number of events expected."""

import math

from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import YES
from causaltime.kernels.search import seek
from causaltime.learning.forms import Form, density, survival, tie_chance
from causaltime.learning.prevention import END, LEVEL, REMOVED, START, list_shades, open_share
from causaltime.learning.recording import HORIZON, Index, octave
from causaltime.learning.state import CROWD, DRIFT, GENERATIVE, STEADY, Chain, Priors, Slot, Term
from causaltime.model.arrays import Floats

Route = tuple[int, int]
"""A source, and the node that it acts on."""
_WORK_PER_ENTRY, _WORK_PER_PAIR, _WORK_PER_SHADE = 0.006, 0.004, 0.02


@loop
def _walk(index: Index, form: Form, scale: float, rung: int, time: float, place: int, edge: bool) -> tuple[float, int]:
    """The density at an event, or the survival at an edge, summed back from an activation; and how many that took."""
    times, shrink, total, first = index.times, 1.0 / scale, 0.0, place
    step, reach = index.step * shrink, min(form.high * scale + index.step, HORIZON)
    while time - times[place] <= reach:
        lag = (time - times[place]) * shrink
        value = survival(form, lag) if edge else density(form, lag, step) * shrink
        if rung >= 0:
            return value * index.carried[rung, place], 1
        total += value
        place -= 1
    return total, first - place


@loop
def _precedes(chain: Chain, first: int, second: int) -> bool:
    return chain.leads[first, second] and not chain.leads[second, first]


@loop
def _respond(index: Index, chain: Chain, form: Form, term: Term, route: Route, lagged: float, tied: float) -> float:
    """List a source's effects on a node, with these weights for later and for tied events. Returns the later's mass."""
    (source, node), tally, scale, rung = route, chain.tally[0], term.scale, term.rung
    tie = tie_chance(form, index.step / scale)
    reach, at_tie = min(form.high * scale + index.step, HORIZON) if lagged else 0.0, tie / index.step
    first, last = index.near_starts[source, node, 0], index.near_starts[source, node, octave(reach, index.step) + 1]
    mass = index.watched[source, node, 0] - tie * index.watched[source, node, 1]
    times, near, probes, entries, responses = index.times, index.near, index.probes, chain.entries, chain.responses
    events, count, pairs = chain.rates.shape[1], tally.entries, 0
    for entry in range(first, last):
        probe, place = near[entry, 0], near[entry, 1]
        time, ties = probes[probe], 0.0
        while times[place] >= time:
            if source != index.crowd:
                ties += lagged if index.given[place] else tied
            elif _precedes(chain, index.crowd_owners[place - index.source_starts[source]], node):
                ties += tied
            place -= 1
        total, walked = _walk(index, form, scale, rung, time, place, probe >= events)
        pairs += walked
        if probe >= events:
            mass += -total if (probe - events) & 1 else total
        else:
            total = lagged * total + ties * at_tie
            entries[count], responses[count] = probe, total
            count += total > 0.0
    tally.entries = count
    tally.work += _WORK_PER_ENTRY * (last - first) + _WORK_PER_PAIR * pairs
    return lagged * max(mass, 0.0)


@loop
def _drifted(index: Index, rung: int, time: float) -> float:
    """The integral of a drift up to a time."""
    times, totals, first, last = index.knots[0], index.knots[1], index.knot_starts[rung], index.knot_starts[rung + 1]
    place = seek(times, first + 1, last - 1, first + 1, time)
    share = (time - times[place - 1]) / max(times[place] - times[place - 1], 1e-300)
    return totals[place - 1] + share * (totals[place] - totals[place - 1])


@loop
def _cover(index: Index, chain: Chain, slot: Slot, term: Term) -> float:
    """List a steady or drifting term, which reaches every event. Returns its mass."""
    tally, first, steady = chain.tally[0], index.probe_starts[slot.effect], slot.kind == STEADY
    tally.entries = index.probe_starts[slot.effect + 1] - first
    entries, responses, unit = chain.entries, chain.responses, slot.unit
    profile = chain.levels[first:] if steady else index.drifts[term.rung, first:]
    for entry in range(tally.entries):
        entries[entry], responses[entry] = first + entry, unit * profile[entry]
    mass, edges = 0.0, index.probe_starts[len(chain.touched) + slot.effect :]
    for edge in range(edges[0], edges[1], 2):
        start, end = index.probes[edge], index.probes[edge + 1]
        if steady:
            mass += chain.levels[edge] * (end - start)
        else:
            mass += _drifted(index, term.rung, end) - _drifted(index, term.rung, start)
    tally.work += _WORK_PER_SHADE * (edges[1] - edges[0]) * (0.1 if steady else 1.0)
    return unit * mass


@loop
def lost(index: Index, priors: Priors, chain: Chain, number: int, node: int, shades: int, sums: Floats) -> float:
    """The events that a term would add to a node at a weight of 1, but for the shades that are listed.

    If `sums` has room, each shade's part is added there, at the term's own weight.
    """
    slot, term, removed = priors.slots[number], chain.terms[0, number], 0.0
    side, source = (0, slot.source) if slot.effect == node else (1, slot.back_source)
    form, first, last = priors.forms[term.form], index.source_starts[source], index.source_starts[source + 1] - 1
    place, time, total = first, -math.inf, 0.0
    for shade in range(shades if term.exposed[side] else 0):
        row, before = chain.shades[shade], total
        for end in range(START if row[START] > time else END, END + 1):
            time, before = row[end], total
            if slot.kind == STEADY:
                total = before + row[LEVEL] * (time - row[START])
            elif slot.kind == DRIFT:
                total = _drifted(index, term.rung, time)
            else:
                place = seek(index.times, first, last, place, time)
                total = place - _walk(index, form, term.scale, term.rung, time, place - 1, YES)[0]
        removed += row[REMOVED] * (total - before)
        if len(sums):
            sums[shade] += term.weight * term.exposed[side] * row[REMOVED] * (total - before)
    chain.tally[0].work += _WORK_PER_SHADE * shades
    return min(removed * term.exposed[side], term.mass[side])


@loop
def _count(index: Index, node: int) -> int:
    return index.probe_starts[node + 1] - index.probe_starts[node]


@loop
def _spread(index: Index, priors: Priors, chain: Chain, slot: Slot, term: Term) -> float:
    """List a term that follows a source. Returns the mass that the event scheme's filter answers for."""
    effect, cause, form = slot.effect, slot.cause, priors.forms[term.form]
    forward, back = slot.unit * term.skew, slot.back_unit / term.skew
    tied, back_tied = forward, back
    # Ties between two nodes' events are all booked on the later in the chain's order, whichever way the term runs.
    if cause >= 0 and not chain.leads[cause, effect]:
        tied, back_tied = 0.0, back + forward * _count(index, cause) / _count(index, effect)
    elif cause >= 0 and not chain.leads[effect, cause]:
        tied, back_tied = forward + back * _count(index, effect) / _count(index, cause), 0.0
    lagged = _respond(index, chain, form, term, (slot.source, effect), forward, tied)
    matched = priors.one_effect and slot.kind == GENERATIVE
    tie = tie_chance(form, index.step / term.scale)
    ties = tied * tie * index.watched[slot.source, effect, 1]
    if slot.kind == CROWD:
        earlier = 0
        for node in range(len(chain.touched)):
            earlier += _count(index, node) * _precedes(chain, node, effect)
        ties *= earlier / chain.rates.shape[1]
    term.mass[0], term.exposed[0] = (ties, 0.0) if matched else (ties + lagged, forward)
    if back + back_tied * tie > 0.0:
        term.exposed[1] = back
        term.mass[1] = _respond(index, chain, form, term, (slot.back_source, cause), back, back_tied)
        term.mass[1] += back_tied * tie * index.watched[slot.back_source, cause, 1]
    return lagged if matched else 0.0


@loop
def evaluate(index: Index, priors: Priors, chain: Chain, number: int) -> None:
    """Leave a term's responses and masses, at a weight of 1, in the chain."""
    slot, term, tally = priors.slots[number], chain.terms[0, number], chain.tally[0]
    tally.entries, tally.evaluated, term.mass[1], term.exposed[1], matched = 0, number, 0.0, 0.0, 0.0
    if slot.kind == STEADY or slot.kind == DRIFT:
        term.mass[0], term.exposed[0] = _cover(index, chain, slot, term), slot.unit
    else:
        matched = _spread(index, priors, chain, slot, term)
    tally.charged = term.mass[0] + term.mass[1]
    for side in range(2 if priors.prevents else 0):
        if term.exposed[side]:
            node = slot.cause if side else slot.effect
            tally.charged -= lost(
                index, priors, chain, number, node, list_shades(index, priors, chain, node), chain.odds[:0]
            )
    tally.mass = tally.charged + matched


@loop
def prevention_score(index: Index, priors: Priors, chain: Chain, node: int) -> float:
    """What the node's preventers add to its log-likelihood."""
    shades, score = list_shades(index, priors, chain, node), 0.0
    if not shades:
        return score
    for probe in range(index.probe_starts[node], index.probe_starts[node + 1]):
        share = open_share(chain, shades, index.probes[probe])
        score += math.log(share) if share < 1.0 else 0.0
    for member in range(priors.group_starts[node], priors.group_starts[node + 1]):
        term = chain.terms[0, priors.groups[member]]
        if term.on:
            score += term.weight * lost(index, priors, chain, priors.groups[member], node, shades, chain.odds[:0])
    chain.tally[0].work += _WORK_PER_SHADE * _count(index, node)
    return score
