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
    """[node, skipped]: the weight times the density of a tick there, with nothing seen since that visible one."""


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
    time, weight, since, gap, _ = nodes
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
def _inflow(
    law: Law,
    nodes: _Nodes,
    last: int,
    now: float,
    since: float,
    target: int,
    to_end: bool,
    longest: float,
    inflow: Floats,
) -> tuple[float, int]:
    """Write the density of reaching `now` from a tick hidden at a node before `last`.

    Returns the mass that the nodes give to gaps within the run that began at `since`, and how many were summed.
    """
    within_run = 0.0
    for skipped in range(len(inflow)):
        inflow[skipped] = 0.0
    for earlier in range(last - 1, -1, -1):
        lag, passed = now - nodes.time[earlier], target - nodes.gap[earlier]
        if passed >= len(inflow) or lag > longest:
            return within_run, last - 1 - earlier
        hop = math.exp(log_survival(law, lag) if to_end else log_density(law, lag))
        for skipped in range(passed, min(len(inflow), target + 1)):
            inflow[skipped] += hop * nodes.ticks[earlier, skipped - passed]
        within_run += hop * nodes.weight[earlier] if nodes.since[earlier] == since else 0.0
    return within_run, last


@loop
def _add_hidden_ticks(
    law: Law,
    episode: Episode,
    nodes: _Nodes,
    count: int,
    gaps: tuple[float, float],
    most_work: float,
    inflow: Floats,
    table: Floats,
) -> float:
    """Add to one scenario's table the gaps that hide ticks, by Nystrom's method. Returns the work done."""
    (shortest, longest), node, far_enough, target, work = gaps, 0, ZERO, ZERO, 0.0
    while target < len(table) and work <= most_work:
        at_node = node < count and nodes.gap[node] == target
        now, since = (nodes.time[node], nodes.since[node]) if at_node else (_time_of(episode, target), math.nan)
        to_end = not at_node and target == len(table) - 1
        while far_enough < node and (to_end or now - nodes.time[far_enough] >= shortest):
            far_enough += 1
        within_run, terms = _inflow(law, nodes, far_enough, now, since, target, to_end, longest, inflow)
        work += 0.02 * terms
        if not at_node:
            for skipped in range(min(len(inflow), target + 1)):
                if inflow[skipped] > 0.0:
                    table[target, skipped] = log_add(table[target, skipped], math.log(inflow[skipped]))
            target += 1
            continue
        # The mass that the nodes miss, next to this one, is made up at this one's own density.
        missed = math.exp(log_distribution(law, now - since)) - within_run if _is_kinked(law) or within_run > 1 else 0.0
        for skipped in range(len(inflow)):
            lag, stationary = now - _time_of(episode, target - skipped - 1), skipped == target and not episode.opened
            if skipped <= target and lag < longest and (stationary or lag > shortest):
                inflow[skipped] += math.exp(_log_hop(law, lag, NO, stationary))
            nodes.ticks[node, skipped] = nodes.weight[node] * inflow[skipped] / max(1.0 - missed, 0.5)
        node, work = node + 1, work + 0.05 + 0.005 * len(inflow)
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
    if span * density * reach > 4 * MOST_CELLS:
        return table, most_work + 1.0
    room = int(1.1 * span * density) + 2 * MOST_NODES * len(hidden.start)
    nodes = _Nodes(np.empty(room), np.empty(room), np.empty(room), np.empty(room, np.int64), np.empty((room, reach)))
    inflow, negligible = np.empty(reach), _NEGLIGIBLE_DRAWN if scenarios > 1 else _NEGLIGIBLE_EXACT
    gaps = quantile(law, negligible, NO), quantile(law, negligible, YES)
    for scenario in range(scenarios):
        count = _place_nodes(hidden, scenario, density, nodes)
        work += _add_hidden_ticks(law, episode, nodes, count, gaps, most_work - work, inflow, table[scenario])
    return table, work


@loop
def end_on_a_tick(table: Floats) -> None:
    """Rule out that the last event was anything else."""
    for scenario in range(len(table)):
        for skipped in range(1, table.shape[2]):
            table[scenario, -1, skipped] = -math.inf
