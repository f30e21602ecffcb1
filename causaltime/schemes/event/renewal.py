"""A regular background: the density of each gap between visible ticks, with the hidden ticks inside summed over.

A tick table is [scenario, target, skipped]. The target is an event, or the end of the watch after the last event; the
previous visible tick lies `skipped` events further back than the event just before it, or at the start.
"""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import loop, subroutine
from causaltime.kernels.constants import NO, YES, ZERO
from causaltime.kernels.law_record import Law
from causaltime.kernels.laws import (
    log_density,
    log_distribution,
    log_excess,
    log_survival,
    quantile,
)
from causaltime.kernels.logs import log_add
from causaltime.kernels.vectors import LANES, Vector, exp, filled, if_less, lane, load, log, store
from causaltime.model.arrays import Floats, Ints
from causaltime.schemes.event.causes import Episode
from causaltime.schemes.event.effort import MOST_CELLS
from causaltime.schemes.event.hidden import Hidden
from causaltime.schemes.event.quadrature import MOST_NODES, NODES, WEIGHTS

_SMOOTH_SHAPE = 8.0
"""Below this the density's kink at zero is too sharp for plain quadrature."""
_NEGLIGIBLE_DRAWN, _NEGLIGIBLE_EXACT = -45.0, -600.0
"""The log chance of a gap to a hidden tick that is left out. Direct gaps never are, so nothing becomes impossible."""
_TOO_FAST, _NODES_WHEN_TOO_FAST = 20.0, 256.0
"""A background that expects this many times the events seen is ruled out by those it lacks, and needs few nodes."""


class _Nodes(NamedTuple):
    """Quadrature nodes over one scenario's hidden time."""

    time: Floats
    weight: Floats
    since: Floats
    """When the node's unbroken run of hidden time began."""
    gap: Ints
    ticks: Floats
    """[node, LANES + skipped]: the weight times the density of a tick there, with nothing seen since that visible one.
    The zeros in front let a row be read with a shift."""
    hops: Floats
    """Room for the density of a gap from each node."""


@loop
def _log_hop(law: Law, lag: float, to_end: bool, stationary: bool) -> float:
    """The log density of the next tick at this lag or, `to_end`, the log chance of none so soon."""
    if not stationary:
        return log_survival(law, lag) if to_end else log_density(law, lag)
    return (log_excess(law, lag, to_end) if to_end else log_survival(law, lag)) - math.log(law.mean)


@loop
def _time_of(episode: Episode, target: int) -> float:
    """Of an event; of the start at -1, and of the end after the last."""
    if target < 0:
        return episode.since
    return episode.events[target] if target < len(episode.events) else episode.watched


@loop
def _place_nodes(hidden: Hidden, scenario: int, density: float, nodes: _Nodes) -> int:
    """Returns how many there are."""
    time, weight, since, gap, _, _ = nodes
    count, piece = 0, 0
    while piece < len(hidden.start):
        low, run_gap = hidden.start[piece], hidden.gap[piece]
        piece += 1
        while piece < len(hidden.start) and hidden.gap[piece] == run_gap:
            if hidden.end[piece - 1, scenario] < hidden.start[piece]:
                break
            piece += 1
        length = hidden.end[piece - 1, scenario] - low
        wanted = int(length * density) + 3
        panels = (wanted - 1) // MOST_NODES + 1 if length > 0.0 else 0
        for panel in range(panels):
            order = (wanted - 1) // panels + 1
            for node in range(order):
                time[count] = low + length * (panel + NODES[order, node]) / panels
                weight[count], since[count], gap[count] = length * WEIGHTS[order, node] / panels, low, run_gap
                count += 1
    return count


@loop
def _node_density(law: Law, episode: Episode, hidden: Hidden, fineness: float) -> tuple[float, float]:
    """Nodes for each unit of time, and the most hidden time that any scenario can have."""
    span, exposed = 0.0, episode.watched - episode.since
    for piece in range(len(hidden.start)):
        longest = 0.0
        for scenario in range(hidden.end.shape[1]):
            longest = max(longest, hidden.end[piece, scenario] - hidden.start[piece])
        span, exposed = span + longest, exposed - (hidden.end[piece, 0] - hidden.start[piece])
    density = fineness / law.sd * (2.0 if _is_kinked(law) else 1.0)
    if exposed / law.mean > _TOO_FAST * (len(episode.events) + 6):
        density = min(density, _NODES_WHEN_TOO_FAST * len(hidden.start) / max(span, 1e-300))
    return density, span


@loop
def _is_kinked(law: Law) -> bool:
    return bool(law.mean**2 < _SMOOTH_SHAPE * law.sd**2)


@loop
def _densities(law: Law, lags: Vector, gaps: tuple[float, float]) -> Vector:
    """Of the gamma law, and zero outside these shortest and longest gaps."""
    densities = exp(law.constant + (law.first - 1.0) * log(lags) - law.second * lags)
    return if_less(gaps[0], lags, if_less(lags, gaps[1], densities, 0.0), 0.0)


@loop
def _inflow(nodes: _Nodes, first: int, last: int, target: int, skipped: int) -> Vector:
    """The density of arriving from a tick hidden at one of these nodes, for eight numbers of events skipped."""
    total, row = filled(0.0), nodes.ticks.shape[1]
    for node in range(np.uint64(first), np.uint64(last)):
        shift = max(LANES + skipped - target + nodes.gap[node], 0)
        total += nodes.hops[node] * load(nodes.ticks, np.int64(node) * row + shift)
    return total


@loop
def _add_hidden_ticks(
    law: Law,
    episode: Episode,
    nodes: _Nodes,
    count: int,
    gaps: tuple[float, float],
    most_work: float,
    visible: Floats,
    table: Floats,
) -> float:
    """Add to one scenario's table the gaps that hide ticks, by Nystrom's method. Returns the work done.

    `visible` has the times at which a visible tick may be, latest first.
    """
    (shortest, longest), (targets, reach), node, first, last, target, work = gaps, table.shape, 0, ZERO, ZERO, ZERO, 0.0
    while target < targets and work <= most_work:
        at_node = node < count and nodes.gap[node] == target
        now = nodes.time[node] if at_node else _time_of(episode, target)
        to_end = not at_node and target == targets - 1
        while last < node and (to_end or now - nodes.time[last] >= shortest):
            last += 1
        while first < last and (target - nodes.gap[first] >= reach or now - nodes.time[first] > longest):
            first += 1
        for earlier in range(first, last if to_end else first):
            lag = now - nodes.time[earlier]
            nodes.hops[earlier] = math.exp(log_survival(law, lag)) if lag > shortest else 1.0
        for earlier in range(first, first if to_end else last, LANES):
            store(nodes.hops, earlier, _densities(law, now - load(nodes.time, earlier), gaps))
        work += 0.04 + (last - first) * (0.1 if to_end else 0.001 + 0.0001 * reach)
        if not at_node:
            for low in range(0, min(reach, target + 1), LANES):
                inflow = _inflow(nodes, first, last, target, low)
                for skipped in range(low, min(low + LANES, reach, target + 1)):
                    if lane(inflow, skipped - low) > 0.0:
                        table[target, skipped] = log_add(table[target, skipped], math.log(lane(inflow, skipped - low)))
            target += 1
            continue
        # The mass that the nodes miss, next to this one, is made up at this one's own density.
        within_run, since, earlier = 0.0, nodes.since[node], last - 1
        while earlier >= first and nodes.since[earlier] == since:
            within_run, earlier = within_run + nodes.hops[earlier] * nodes.weight[earlier], earlier - 1
        missed = math.exp(log_distribution(law, now - since)) - within_run if _is_kinked(law) or within_run > 1 else 0.0
        weight, row = nodes.weight[node] / max(1.0 - missed, 0.5), node * nodes.ticks.shape[1]
        store(nodes.ticks, row, filled(0.0))
        for low in range(0, reach, LANES):
            direct = _densities(law, now - load(visible, targets - 1 - target + low), gaps)
            store(nodes.ticks, row + LANES + low, weight * (_inflow(nodes, first, last, target, low) + direct))
        if not episode.opened and target < reach and now - episode.since < longest:
            nodes.ticks[node, LANES + target] += weight * math.exp(_log_hop(law, now - episode.since, NO, YES))
        node += 1
    return work


@subroutine
def tick_table(
    law: Law, episode: Episode, hidden: Hidden, reach: int, fineness: float, most_work: float
) -> tuple[Floats, float]:
    """The log tick table, and the work done; more than `most_work` if it could not be finished."""
    targets, scenarios = len(episode.events) + 1, hidden.end.shape[1]
    table, work = np.full((scenarios, targets, reach), -math.inf), targets * reach * (0.02 + 0.001 * scenarios)
    for target in range(targets):
        for skipped in range(min(reach, target + 1)):
            lag = _time_of(episode, target) - _time_of(episode, target - skipped - 1)
            hop = _log_hop(law, lag, target == targets - 1, skipped == target and not episode.opened)
            for scenario in range(scenarios):
                table[scenario, target, skipped] = hop
    if len(hidden.start) == 0:
        return table, work
    density, span = _node_density(law, episode, hidden, fineness)
    if span * density * (reach + LANES) > 8 * MOST_CELLS:
        return table, most_work + 1.0
    room = int(1.1 * span * density) + 2 * MOST_NODES * len(hidden.start) + LANES
    ticks = np.empty((room, (reach - 1) // LANES * LANES + 2 * LANES))
    nodes = _Nodes(np.zeros(room), np.empty(room), np.empty(room), np.empty(room, np.int64), ticks, np.empty(room))
    visible, negligible = (
        np.full(targets + reach + LANES, -math.inf),
        _NEGLIGIBLE_DRAWN if scenarios > 1 else _NEGLIGIBLE_EXACT,
    )
    for back in range(targets - 1 + episode.opened):
        visible[back] = _time_of(episode, targets - 2 - back)
    gaps = max(quantile(law, negligible, NO), 1e-300), quantile(law, negligible, YES)
    for scenario in range(scenarios):
        count = _place_nodes(hidden, scenario, density, nodes)
        work += _add_hidden_ticks(law, episode, nodes, count, gaps, most_work - work, visible, table[scenario])
    return table, work


@loop
def end_on_a_tick(table: Floats) -> None:
    """Rule out that the last event was anything else."""
    for scenario in range(len(table)):
        for skipped in range(1, table.shape[2]):
            table[scenario, -1, skipped] = -math.inf
