"""Sums over every structure of a space, as a circuit of sums and products over its families.

A wire is `ZERO`, `ONE`, a leaf or a gate, numbered in that order. The first leaves are the families. Gate (a, b, c)
is worth a * b + c, and reads earlier wires only; the last is worth the whole space. Each structure is one way down
from there, taking either a and b, or c. Nothing is ever subtracted.
"""

import heapq
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causaltime.kernels.chance import Stream, next_uniform
from causaltime.kernels.compiling import kernel, loop
from causaltime.kernels.logs import log_add
from causaltime.model.arrays import Floats, Ints

ZERO, ONE, FIRST_LEAF = 0, 1, 2
Gates = NDArray[np.int32]

# A wire is worth exp(PEAK) * MASS, where PEAK is the score of its best structure. SHORTFALL sums the same terms as
# MASS, each times its distance below the peak, and gives the entropy. SHARE is the part of MASS that a * b brings.
_PEAK, _MASS, _SHORTFALL, _SHARE = range(4)


class Circuit(NamedTuple):
    gates: Gates
    """[gate, 3]"""
    bias: Floats
    """[leaf]: a log prior weight, to which a family's score is added."""


@loop
def _evaluate(gates: Gates, bias: Floats, scores: Floats, least: float, wires: Floats) -> None:
    """Fill in every wire, with no leaf below `least`."""
    first = FIRST_LEAF + len(bias)
    for wire in range(first):
        leaf = wire - FIRST_LEAF
        if leaf < 0:
            wires[wire, _PEAK] = -math.inf if wire == ZERO else 0.0
        else:
            wires[wire, _PEAK] = max(bias[leaf] + (scores[leaf] if leaf < len(scores) else 0.0), least)
        wires[wire, _MASS], wires[wire, _SHORTFALL] = 1.0, 0.0
    for gate in range(len(gates)):
        a, b, c = gates[gate, 0], gates[gate, 1], gates[gate, 2]
        peak, mass = wires[a, _PEAK] + wires[b, _PEAK], wires[a, _MASS] * wires[b, _MASS]
        shortfall = wires[a, _SHORTFALL] * wires[b, _MASS] + wires[a, _MASS] * wires[b, _SHORTFALL]
        other_peak, other_mass, other_shortfall = wires[c, _PEAK], wires[c, _MASS], wires[c, _SHORTFALL]
        leads = peak >= other_peak
        if not leads:
            peak, mass, shortfall, other_peak, other_mass, other_shortfall = (
                other_peak, other_mass, other_shortfall, peak, mass, shortfall,
            )  # fmt: skip
        gap, minor = peak - other_peak, 0.0
        if gap < 745.0:
            scale = math.exp(-gap)
            minor = scale * other_mass
            shortfall += scale * other_shortfall + gap * minor
        wire = first + gate
        wires[wire, _PEAK], wires[wire, _MASS], wires[wire, _SHORTFALL] = peak, mass + minor, shortfall
        wires[wire, _SHARE] = (mass if leads else minor) / (mass + minor)


@kernel
def weigh(gates: Gates, bias: Floats, table: Floats, totals: Floats, chances: Floats) -> None:
    """Write each row's log sum and entropy in nats to `totals`, and its families' chances if `chances` has rows."""
    first = FIRST_LEAF + len(bias)
    wires, flow = np.empty((first + len(gates), 4)), np.empty(first + len(gates))
    for row in range(len(table)):
        _evaluate(gates, bias, table[row], -math.inf, wires)
        possible, log_mass = wires[-1, _PEAK] > -math.inf, math.log(wires[-1, _MASS])
        totals[0, row] = wires[-1, _PEAK] + log_mass
        totals[1, row] = log_mass + wires[-1, _SHORTFALL] / wires[-1, _MASS] if possible else 0.0
        if len(chances) == 0:
            continue
        for wire in range(len(flow)):
            flow[wire] = 0.0
        flow[-1] = 1.0 if possible else 0.0
        for gate in range(len(gates) - 1, -1, -1):
            wire = first + gate
            if flow[wire] > 0.0:
                a, b, c = gates[gate, 0], gates[gate, 1], gates[gate, 2]
                share = wires[wire, _SHARE]
                flow[a] += flow[wire] * share
                flow[b] += flow[wire] * share
                # One less a share near 1 would lose a small chance to rounding.
                rest = 1.0 - share
                if rest < 1e-3:
                    rest = math.exp(wires[c, _PEAK] - wires[wire, _PEAK]) * wires[c, _MASS] / wires[wire, _MASS]
                flow[c] += flow[wire] * rest
        for family in range(table.shape[1]):
            chances[row, family] = min(flow[FIRST_LEAF + family], 1.0)


@kernel
def weigh_in_logs(gates: Gates, bias: Floats, table: Floats, log_weights: Floats, log_chances: Floats) -> None:
    """Add to `log_chances` each family's chance in each row, times the row's weight. Slow, but nothing underflows."""
    first = FIRST_LEAF + len(bias)
    wires, flow, worth = np.empty((first + len(gates), 4)), np.empty(first + len(gates)), np.empty(first + len(gates))
    for row in range(len(table)):
        _evaluate(gates, bias, table[row], -math.inf, wires)
        for wire in range(len(flow)):
            flow[wire], worth[wire] = -math.inf, wires[wire, _PEAK] + math.log(wires[wire, _MASS])
        flow[-1] = log_weights[row] if worth[-1] > -math.inf else -math.inf
        for gate in range(len(gates) - 1, -1, -1):
            if flow[first + gate] > -math.inf:
                a, b, c, scale = (
                    gates[gate, 0],
                    gates[gate, 1],
                    gates[gate, 2],
                    flow[first + gate] - worth[first + gate],
                )
                flow[a] = log_add(flow[a], scale + worth[a] + worth[b])
                flow[b] = log_add(flow[b], scale + worth[a] + worth[b])
                flow[c] = log_add(flow[c], scale + worth[c])
        for family in range(len(log_chances)):
            log_chances[family] = log_add(log_chances[family], flow[FIRST_LEAF + family])


@kernel
def sample(gates: Gates, bias: Floats, slot: Ints, table: Floats, rows: Ints, stream: Stream, members: Ints) -> None:
    """Write one structure for each of `rows`, drawn from that row's posterior."""
    first = FIRST_LEAF + len(bias)
    wires, pending = np.empty((first + len(gates), 4)), np.empty(2 * members.shape[1] + 64, np.int64)
    for index in range(len(rows)):
        if index == 0 or rows[index] != rows[index - 1]:
            _evaluate(gates, bias, table[rows[index]], -math.inf, wires)
        pending[0], size = len(wires) - 1, 1
        while size:
            size -= 1
            wire = pending[size]
            while wire >= first:
                gate = wire - first
                size, wire = _descend(gates, gate, next_uniform(stream) < wires[wire, _SHARE], pending, size)
            if 0 <= wire - FIRST_LEAF < len(slot):
                members[index, slot[wire - FIRST_LEAF]] = wire - FIRST_LEAF


@loop
def _descend(gates: Gates, gate: int, by_product: bool, pending: Ints, size: int) -> tuple[int, int]:
    if not by_product:
        return size, np.int64(gates[gate, 2])  # type: ignore[return-value]
    if gates[gate, 1] != ONE:
        pending[size] = gates[gate, 1]
        size += 1
    return size, np.int64(gates[gate, 0])  # type: ignore[return-value]


@kernel
def best(gates: Gates, bias: Floats, slot: Ints, scores: Floats, members: Ints) -> int:
    """Write the best structures in order, impossible ones last, and return how many there were.

    Each takes the better branch of every gate, but for a few detours. It comes from an earlier structure by one more
    detour, later on the way down than the others, and the queue holds each structure's cheapest unused detour.
    """
    first = FIRST_LEAF + len(bias)
    wires, pending = np.empty((first + len(gates), 4)), np.empty(2 * members.shape[1] + 64, np.int64)
    _evaluate(gates, bias, scores, -1e100, wires)
    origin, detour, loss = np.empty(len(members), np.int64), np.empty(len(members), np.int64), np.empty(len(members))
    detours = np.empty(len(members) + 1, np.int64)
    queue, found = [(0.0, -1, -1, 0.0)], 0
    while len(queue) and found < len(members):
        loss[found], origin[found], detour[found], used = heapq.heappop(queue)
        for structure, floor, floor_step in ((found, -1.0, -1), (origin[found], used, detour[found])):
            if structure < 0:
                continue
            ahead, ancestor = 0, structure
            while ancestor > 0:
                detours[ahead], ancestor = detour[ancestor], origin[ancestor]
                ahead += 1
            pending[0], size, step, cheapest, cheapest_step = len(wires) - 1, 1, 0, math.inf, -1
            while size:
                size -= 1
                wire = pending[size]
                while wire >= first:
                    gate = wire - first
                    lead = wires[gates[gate, 0], _PEAK] + wires[gates[gate, 1], _PEAK] - wires[gates[gate, 2], _PEAK]
                    by_product, cost = lead >= 0.0, abs(lead)
                    if ahead and detours[ahead - 1] == step:
                        by_product, ahead = not by_product, ahead - 1
                    elif not ahead and cost < cheapest and (cost > floor or (cost == floor and step > floor_step)):
                        cheapest, cheapest_step = cost, step
                    size, wire = _descend(gates, gate, by_product, pending, size)
                    step += 1
                if 0 <= wire - FIRST_LEAF < len(slot):
                    members[structure, slot[wire - FIRST_LEAF]] = wire - FIRST_LEAF
            if cheapest_step >= 0:
                heapq.heappush(queue, (loss[structure] + cheapest, structure, cheapest_step, cheapest))
        found += 1
    return found


@kernel
def prune(gates: Gates, leaves: int, chosen: Ints) -> Gates:
    """The gates that remain when all leaves but the chosen are zero. Some structure must remain."""
    renamed, kept, count = np.zeros(FIRST_LEAF + leaves + len(gates), np.int32), np.empty_like(gates), 0
    renamed[ONE] = ONE
    for place in range(len(chosen)):
        renamed[FIRST_LEAF + chosen[place]] = FIRST_LEAF + place
    for gate in range(len(gates)):
        a, b, c = renamed[gates[gate, 0]], renamed[gates[gate, 1]], renamed[gates[gate, 2]]
        if a == ZERO or b == ZERO:
            renamed[FIRST_LEAF + leaves + gate] = c
        elif b == ONE and c == ZERO and gate < len(gates) - 1:
            renamed[FIRST_LEAF + leaves + gate] = a
        else:
            kept[count, 0], kept[count, 1], kept[count, 2] = a, b, c
            renamed[FIRST_LEAF + leaves + gate] = FIRST_LEAF + len(chosen) + count
            count += 1
    return kept[:count]


@kernel
def add_links(effect: Ints, relations: NDArray[np.int8], chances: Floats, links: Floats) -> None:
    """Add each family's chance to `links[row, cause, effect, relation]`."""
    for row in range(len(chances)):
        for family in range(len(effect)):
            if chances[row, family] > 0.0:
                for cause in range(relations.shape[1]):
                    links[row, cause, effect[family], relations[family, cause]] += chances[row, family]


@kernel
def add_log_links(effect: Ints, relations: NDArray[np.int8], log_chances: Floats, sides: Floats) -> None:
    """Add each family's chance to `sides[absent or present, cause, effect]`, all in logs."""
    for family in range(len(effect)):
        for cause in range(relations.shape[1]):
            side = sides[int(relations[family, cause] != 0), cause]
            side[effect[family]] = log_add(side[effect[family]], log_chances[family])
