"""Which events are a regular background's ticks, if each were otherwise caused with a weight of its own.

That is a Markov chain, solved forwards and backwards. It only guides the sweep, which does the real sum.
"""

import math

import numpy as np

from causaltime.kernels.compiling import subroutine
from causaltime.kernels.logs import log_add
from causaltime.model.arrays import Floats
from causaltime.schemes.event.hidden import log_scenario_mean

_MOST_LOG_ODDS = 1e5


@subroutine
def mean_over_scenarios(table: Floats, log_weight: Floats) -> Floats:
    scenarios, targets, reach = table.shape
    hops, by_scenario, scratch = np.full((targets, reach), -math.inf), np.empty(scenarios), np.empty(scenarios)
    for target in range(targets):
        weights = np.zeros(scenarios)
        for skipped in range(min(reach, target + 1)):
            for scenario in range(scenarios):
                by_scenario[scenario] = table[scenario, target, skipped]
                weights[scenario] += log_weight[target - skipped, scenario]
            hops[target, skipped] = log_scenario_mean(by_scenario, weights, scratch)
    return hops


@subroutine
def follow_ticks(hops: Floats, log_caused: Floats, log_background: Floats) -> tuple[Floats, Floats, float]:
    """Set each event's effective weight as a tick in `log_background`.

    Returns the log weight of what is still to come and each gap's log share, both [target, skipped]; and the log share
    of the likeliest gap at the limit of the table's reach.
    """
    targets, reach = hops.shape
    future = np.full((targets + 1, reach + 1), -math.inf)
    future[targets, 0] = 0.0
    for target in range(targets - 1, -1, -1):
        caused = log_caused[target] if target < targets - 1 else -math.inf
        for skipped in range(reach):
            tick = hops[target, skipped] + future[target + 1, 0]
            future[target, skipped] = log_add(tick, caused + future[target + 1, skipped + 1])

    past, shares = np.full(reach + 1, -math.inf), np.empty((targets, reach))
    past[0], log_edge = 0.0, -math.inf if future[0, 0] > -math.inf else 0.0
    for target in range(targets):
        for skipped in range(reach):
            shares[target, skipped] = past[skipped] + hops[target, skipped] + future[target + 1, 0] - future[0, 0]
        if target == targets - 1:
            break
        log_edge = max(log_edge, past[reach - 1] + future[target, reach - 1] - future[0, 0])
        as_tick, as_effect = -math.inf, -math.inf
        for skipped in range(reach - 1, -1, -1):
            as_tick = log_add(as_tick, past[skipped] + hops[target, skipped])
            as_effect = log_add(as_effect, past[skipped] + future[target + 1, skipped + 1])
            past[skipped + 1] = past[skipped] + log_caused[target]
        past[0] = as_tick
        log_odds = as_tick + future[target + 1, 0] - as_effect
        if not math.isnan(log_odds):
            log_background[target] = min(max(log_odds, -_MOST_LOG_ODDS), _MOST_LOG_ODDS)
    return future, shares, log_edge
