"""A regular background: the density of each gap between visible ticks, with the hidden ticks inside summed over.

A tick table is [scenario, target, skipped]. The target is an event, or the end of the watch after the last event; the
previous visible tick lies `skipped` events further back than the event just before it, or at the start.
"""

import math
from typing import Any

import numpy as np

from causaltime.kernels.compiling import subroutine
from causaltime.kernels.gamma import (
    log_add,
    log_complement,
    log_density,
    log_distribution,
    log_scale,
    log_survival,
    quantile,
)
from causaltime.model.arrays import Floats, Ints
from causaltime.schemes.event.causes import Episode
from causaltime.schemes.event.effort import MOST_CELLS
from causaltime.schemes.event.hidden import Hidden
from causaltime.schemes.event.quadrature import MOST_NODES, NODES, WEIGHTS

_SMOOTH_SHAPE = 8.0
"""Below this the density's kink at zero is too sharp for plain quadrature."""


@subroutine
def _log_hop(law: Any, lag: float, to_end: bool, stationary: bool) -> float:
    """The log density of the next tick at this lag or, `to_end`, the log chance of none so soon."""
    if not (to_end or stationary):
        return log_density(lag, law.shape, law.rate, law.scale)
    log_longer = log_survival(lag, law.shape, law.rate, law.scale)
    if not stationary:
        return log_longer
    if not to_end:
        return log_longer + math.log(law.rate / law.shape)
    # The integral of S / mean beyond the lag, by parts.
    log_biased = log_survival(lag, law.shape + 1.0, law.rate, log_scale(law.shape + 1.0, law.rate))
    return log_biased + log_complement(min(log_longer + math.log(lag * law.rate / law.shape) - log_biased, -1e-16))


@subroutine
def _place_nodes(
    hidden: Hidden, scenario: int, density: float, time: Floats, weight: Floats, since: Floats, gap: Ints
) -> int:
    """Quadrature nodes over one scenario's hidden time, with when each one's unbroken run began; return how many."""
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


@subroutine
def tick_table(
    law: Any, episode: Episode, hidden: Hidden, reach: int, fineness: float, most_work: float
) -> tuple[Floats, float]:
    """The log tick table, and the work done. Hidden ticks solve the renewal equation by Nystrom's method."""
    events, _, start, watched, opened, _ = episode
    targets, scenarios = len(events) + 1, hidden.end.shape[1]
    table = np.full((scenarios, targets, reach), -math.inf)
    for target in range(targets):
        for skipped in range(min(reach, target + 1)):
            lag = events[target] if target < len(events) else watched
            lag -= events[target - skipped - 1] if skipped < target else start
            hop = _log_hop(law, lag, target == len(events), skipped == target and not opened)
            for scenario in range(scenarios):
                table[scenario, target, skipped] = hop
    work = targets * reach * (0.02 + 0.001 * scenarios)
    if len(hidden.start) == 0:
        return table, work

    span, exposed = 0.0, watched - start
    for piece in range(len(hidden.start)):
        longest = 0.0
        for scenario in range(scenarios):
            longest = max(longest, hidden.end[piece, scenario] - hidden.start[piece])
        span, exposed = span + longest, exposed - (hidden.end[piece, 0] - hidden.start[piece])
    density = fineness * law.rate / math.sqrt(law.shape) * (2.0 if law.shape < _SMOOTH_SHAPE else 1.0)
    if exposed * law.rate / law.shape > 20.0 * (targets + 5):
        # So fast a background is ruled out by the events that it lacks, as wild draws from a prior are.
        density = min(density, 256.0 * len(hidden.start) / max(span, 1e-300))
    if span * density * reach > 4 * MOST_CELLS:
        return table, most_work + 1.0
    capacity = int(1.1 * span * density) + 2 * MOST_NODES * len(hidden.start)
    time, weight, since, gap = np.empty(capacity), np.empty(capacity), np.empty(capacity), np.empty(capacity, np.int64)
    ticks, inflow = np.empty((capacity, reach)), np.empty(reach)
    # Gaps to a hidden tick are left out beyond these; the direct gaps above are not, so nothing becomes impossible.
    log_tail = -45.0 if scenarios > 1 else -600.0
    shortest = quantile(log_tail, False, law.shape, law.rate, law.scale)
    longest = quantile(log_tail, True, law.shape, law.rate, law.scale)

    for scenario in range(scenarios):
        nodes, node, far_enough = _place_nodes(hidden, scenario, density, time, weight, since, gap), 0, 0
        for target in range(targets):
            while True:
                at_node = node < nodes and gap[node] == target
                now = time[node] if at_node else events[target] if target < len(events) else watched
                to_end = not at_node and target == len(events)
                for skipped in range(reach):
                    inflow[skipped] = 0.0
                within_run = 0.0
                while far_enough < node and (to_end or now - time[far_enough] >= shortest):
                    far_enough += 1
                for earlier in range(far_enough - 1, -1, -1):
                    lag, passed = now - time[earlier], target - gap[earlier]
                    if passed >= reach or lag > longest:
                        break
                    hop = math.exp(_log_hop(law, lag, to_end, False))
                    for skipped in range(passed, min(reach, target + 1)):
                        inflow[skipped] += hop * ticks[earlier, skipped - passed]
                    if at_node and since[earlier] == since[node]:
                        within_run += hop * weight[earlier]
                    work += 0.02
                if work > most_work:
                    return table, work
                if not at_node:
                    break
                # The mass that the nodes miss, next to this one, is made up at this one's own density.
                missed = 0.0
                if law.shape < _SMOOTH_SHAPE or within_run > 1.0:
                    missed = math.exp(log_distribution(now - since[node], law.shape, law.rate, law.scale)) - within_run
                for skipped in range(reach):
                    if skipped <= target:
                        lag = now - (events[target - skipped - 1] if skipped < target else start)
                        stationary = skipped == target and not opened
                        if lag < longest and (stationary or lag > shortest):
                            inflow[skipped] += math.exp(_log_hop(law, lag, False, stationary))
                    ticks[node, skipped] = weight[node] * inflow[skipped] / max(1.0 - missed, 0.5)
                node, work = node + 1, work + 0.05 + 0.005 * reach
            for skipped in range(min(reach, target + 1)):
                if inflow[skipped] > 0.0:
                    table[scenario, target, skipped] = log_add(
                        table[scenario, target, skipped], math.log(inflow[skipped])
                    )
    return table, work


@subroutine
def end_on_a_tick(table: Floats) -> None:
    """Rule out that the last event was anything else."""
    for scenario in range(len(table)):
        for skipped in range(1, table.shape[2]):
            table[scenario, -1, skipped] = -math.inf
