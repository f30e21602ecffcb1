"""The share of a node's rate that its preventers remove: 1 less the product of 1 - strength * S(lag).

S is taken as a staircase with its own mean on each step. The share is then constant on intervals, called *shades*, over
which every term has an exact integral. A sampler would find and use the error of any quadrature.
"""

import math

from causaltime.kernels.compiling import loop
from causaltime.learning.forms import excess, quantile
from causaltime.learning.recording import HORIZON, Index
from causaltime.learning.state import Chain, Priors

START, END, REMOVED, LEVEL = range(4)
"""The columns of `Chain.shades`."""
STAIRS = 4
_STAIR_ENDS = (0.1, 0.45, 0.8, 1 - 1e-9)
"""As quantiles of the window's length."""
_DUE, _LAG, _CHANGE, _PLACE, _LAST = range(5)
"""The columns of `Chain.risers`: one for each preventer and edge of a stair, moving through its activations."""
RISER = 5
_LEAST_SHARE = 1e-9
_WORK_PER_RISER = 0.002


@loop
def _list_risers(index: Index, priors: Priors, chain: Chain, node: int) -> int:
    count = 0
    for member in range(priors.group_starts[node], priors.group_starts[node + 1]):
        slot, term = priors.slots[priors.groups[member]], chain.terms[0, priors.groups[member]]
        if not term.on or not slot.prevents:
            continue
        form, first, start, level = priors.forms[term.form], index.source_starts[slot.source], 0.0, 0.0
        for stair in range(STAIRS + 1):
            end = quantile(form, _STAIR_ENDS[min(stair, STAIRS - 1)])
            opened = (excess(form, start) - excess(form, end)) / (end - start) if end > start else 0.0
            riser, now = chain.risers[count], math.log(max(1.0 - term.weight * opened, _LEAST_SHARE))
            # Between two ticks of the clock, so that a stair covers whole steps.
            riser[_LAG] = min((math.floor(start * term.scale / index.step + 0.5) + 0.5) * index.step, HORIZON)
            riser[_CHANGE], riser[_PLACE], riser[_LAST] = now - level, first, index.source_starts[slot.source + 1] - 1
            riser[_DUE] = index.times[first] + riser[_LAG] if first < riser[_LAST] else math.inf
            count, start, level = count + 1, end, now
    return count


@loop
def list_shades(index: Index, priors: Priors, chain: Chain, node: int) -> int:
    """Fill `chain.shades` for the times at which the node was watched, and return their number."""
    count = _list_risers(index, priors, chain, node) if priors.prevents else 0
    risers, shades, filled, level, time, turns = chain.risers, chain.shades, 0, 0.0, -math.inf, 0
    first, last = index.probe_starts[len(chain.touched) + node], index.probe_starts[len(chain.touched) + node + 1]
    edge = first
    while count and edge < last:
        soonest = 0
        for riser in range(1, count):
            soonest = riser if risers[riser, _DUE] < risers[soonest, _DUE] else soonest
        riser, due = risers[soonest], min(risers[soonest, _DUE], index.probes[edge])
        if (edge - first) & 1 and level < -1e-6 and due > time:
            shades[filled, START], shades[filled, END] = time, due
            shades[filled, REMOVED], shades[filled, LEVEL] = 1.0 - math.exp(level), chain.levels[edge]
            filled += 1
        time, turns = due, turns + 1
        if due == index.probes[edge]:
            edge += 1
        else:
            level += riser[_CHANGE]
            riser[_PLACE] += 1.0
            riser[_DUE] = index.times[int(riser[_PLACE])] + riser[_LAG] if riser[_PLACE] < riser[_LAST] else math.inf
    chain.tally[0].work += _WORK_PER_RISER * turns * (count + 4)
    return filled


@loop
def open_share(chain: Chain, shades: int, time: float) -> float:
    low, high = 0, shades
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if chain.shades[middle, END] <= time else (low, middle)
    shaded = low < shades and chain.shades[low, START] <= time
    return max(1.0 - chain.shades[low, REMOVED], _LEAST_SHARE) if shaded else 1.0
