"""The event scheme's limit of one effect for each activation, as a filter through one node's events.

Each activation carries the chance that it is still unspent, and these are taken to be independent. The filter is exact
wherever one activation at a time is in doubt, and it is a proper likelihood everywhere. Each row of `Chain.pending`
gives the chance of what has been seen since the last event as SPENT + UNSPENT * (the chance of no effect yet).
"""

import math

from causaltime.kernels.compiling import loop
from causaltime.kernels.search import seek
from causaltime.learning.forms import Form, density, quantile, survival, tie_chance
from causaltime.learning.prevention import list_shades, open_share
from causaltime.learning.recording import HORIZON, Index
from causaltime.learning.state import GENERATIVE, Chain, Priors

SPENT, UNSPENT, CHANCE, HAZARD, SILENCE, EDGE = range(6)
"""CHANCE is that of working and not being prevented. EDGE is the first edge of the watch after the activation."""
PENDING = 6
QUIET, TOTAL = range(2)
"""The rows of `Chain.filtered`: the log chance of no effect in the gap before an event, and the rate at it."""
_SLOT, _OLDEST, _NEXT, _ROWS = range(4)
_LEAST_SILENCE = 1e-9
_PREVENTED_POINTS = 4
_WORK_PER_ACTIVATION, _WORK_PER_PAIR = 0.02, 0.012


@loop
def _seen(index: Index, form: Form, scale: float, start: float, edge: int, edges: tuple[int, int], lag: float) -> float:
    """The delay's mass up to this lag that falls where the node is watched."""
    watched, above, mass = (edge - edges[0]) & 1, 1.0, 0.0
    while True:
        reached = min(index.probes[edge] - start, lag) if edge < edges[1] else lag
        below = survival(form, reached / scale)
        mass += watched * (above - below)
        if reached >= lag or below == 0.0:
            return mass
        watched, above, edge = 1 - watched, below, edge + 1


@loop
def _advance(
    index: Index, priors: Priors, chain: Chain, link: int, shades: int, time: float
) -> tuple[float, float, float]:
    """Bring one link's activations up to a time. Returns the log chance of the silence until then, the hazard, and the
    rate that the link would add without the limit."""
    cursor, slot = chain.active[link], priors.slots[chain.active[link, _SLOT]]
    term, nodes = chain.terms[0, cursor[_SLOT]], len(chain.touched)
    form, step = priors.forms[term.form], index.step / term.scale
    edges = index.probe_starts[nodes + slot.effect], index.probe_starts[nodes + slot.effect + 1]
    reach, tie = min(form.high * term.scale + index.step, HORIZON), tie_chance(form, step)
    log_quiet, quiet, hazard, rate, edge = 0.0, 1.0, 0.0, 0.0, edges[0]
    place, first = cursor[_OLDEST], cursor[_OLDEST]
    while place < index.source_starts[slot.source + 1] - 1 and time - index.times[place] >= 0.0:
        lag = time - index.times[place]
        row, start = chain.pending[cursor[_ROWS] + place], index.times[place]
        if lag == 0.0 and not index.given[place]:
            break
        if place == cursor[_NEXT]:
            edge = seek(index.probes, edges[0], edges[1], edge, start + 1e-3 * index.step)
            row[SPENT], row[UNSPENT], row[CHANCE], row[EDGE] = 0.0, 1.0, 0.0 if shades else term.weight, edge
            for point in range(_PREVENTED_POINTS if shades else 0):
                due = start + term.scale * quantile(form, (point + 0.5) / _PREVENTED_POINTS)
                row[CHANCE] += term.weight * open_share(chain, shades, due) / _PREVENTED_POINTS
            cursor[_NEXT] += 1
        seen = _seen(index, form, term.scale, start, int(row[EDGE]), edges, min(lag - index.step, reach))
        if not index.given[place]:
            seen = max(seen - tie, 0.0)
        row[SILENCE] = max(1.0 - row[CHANCE] * seen, _LEAST_SILENCE)
        chance = row[SPENT] + row[UNSPENT] * row[SILENCE]
        quiet *= chance
        if quiet < 1e-200:
            log_quiet, quiet = log_quiet + math.log(quiet), 1.0
        if lag > reach:
            cursor[_OLDEST] = place + 1
        else:
            added = term.weight * (density(form, lag / term.scale, step) / term.scale if lag else tie / index.step)
            row[UNSPENT] /= chance
            row[HAZARD] = row[UNSPENT] * added
            hazard, rate = hazard + row[HAZARD], rate + added
        place += 1
    chain.tally[0].work += _WORK_PER_ACTIVATION + _WORK_PER_PAIR * (place - first)
    return log_quiet + math.log(quiet) if quiet < 1.0 else log_quiet, hazard, rate


@loop
def matching_score(index: Index, priors: Priors, chain: Chain, node: int) -> float:
    """What the limit adds to the node's log-likelihood."""
    links, rows, silences = 0, 0, 0.0
    for place in range(priors.group_starts[node], priors.group_starts[node + 1]):
        number = priors.groups[place]
        slot = priors.slots[number]
        if chain.terms[0, number].on and slot.kind == GENERATIVE and slot.effect == node:
            cursor, first = chain.active[links], index.source_starts[slot.source]
            cursor[_SLOT], cursor[_OLDEST], cursor[_NEXT], cursor[_ROWS] = number, first, first, rows - first
            links, rows = links + 1, rows + index.source_starts[slot.source + 1] - first
    shades, score, last = list_shades(index, priors, chain, node) if links else 0, 0.0, index.probe_starts[node + 1]
    for probe in range(index.probe_starts[node], last + 1):
        time, quiet, hazard, rate = index.probes[probe] if probe < last else 1e300, 0.0, 0.0, 0.0
        for link in range(links):
            more = _advance(index, priors, chain, link, shades, time)
            quiet, hazard, rate = quiet + more[0], hazard + more[1], rate + more[2]
        score, silences = score + quiet, silences + quiet
        if probe == last:
            break
        total = max(chain.rates[0, probe] - rate, priors.floor) + hazard
        chain.filtered[QUIET, probe], chain.filtered[TOTAL, probe] = quiet, total
        score += math.log(total / chain.rates[0, probe]) if rate else 0.0
        for link in range(links):
            cursor = chain.active[link]
            for place in range(cursor[_ROWS] + cursor[_OLDEST], cursor[_ROWS] + cursor[_NEXT]):
                row = chain.pending[place]
                row[UNSPENT] *= max(1.0 - row[HAZARD] / total, 0.0)
                row[SPENT] = max(1.0 - row[UNSPENT] * row[SILENCE], 0.0)
    chain.matching[2, node] = silences
    return score
