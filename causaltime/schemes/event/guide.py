"""Which pairs matter, for the sweep to keep and to rank its states by.

Under a regular background that depends on which events are its ticks, and the reverse, so the guess is repeated.
"""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import subroutine
from causaltime.kernels.law_record import Law
from causaltime.model.arrays import Floats, Records
from causaltime.schemes.event.assignment import Assignment, assign
from causaltime.schemes.event.causes import Episode
from causaltime.schemes.event.effort import MOST_CELLS, ROUGH_GRID, Effort
from causaltime.schemes.event.factorised import factorised_tick_table
from causaltime.schemes.event.masking import Masking
from causaltime.schemes.event.moves import Ticks
from causaltime.schemes.event.renewal import end_on_a_tick, tick_table
from causaltime.schemes.event.shares import Pairs, find_pairs, scale_shares
from causaltime.schemes.event.tick_chain import follow_ticks, mean_over_scenarios

READY, IMPOSSIBLE, TANGLED = range(3)

_SCANS_PER_ACTIVATION = 200.0
_GUESSES = 3
_LOG_EDGE = math.log(1e-10)
"""The tick table is widened until its longest gaps have a smaller share than this."""


class Guide(NamedTuple):
    state: int
    """The rest means nothing unless this is READY. TANGLED is more than the effort, the work or the memory allows."""
    best: Assignment
    pairs: Pairs
    ticks: Ticks
    hops: Floats
    hop_shares: Floats
    """[target, skipped]: the tick table averaged over scenarios, and the rough log chance of each of its gaps."""
    work: float


@subroutine
def make_guide(
    episode: Episode,
    causes: Records,
    delays: Records,
    background: Law,
    masking: Masking,
    effort: Effort,
    margin: float,
    reach: int,
    most_work: float,
) -> Guide:
    """Pairs more than `margin` nats short of their event's best are left out. `reach` is the tick table's, at first."""
    events, log_rate, scenarios = episode.events, -math.log(background.mean), masking.hidden.end.shape[1]
    most_scans = effort.scans + _SCANS_PER_ACTIVATION * (len(causes) + len(events))
    capacity = min(len(causes) * len(events), int(min(most_scans, MOST_CELLS)))
    log_background, fineness = np.full(len(events), log_rate), ROUGH_GRID if masking.drawn else effort.fineness
    table, hops, future = np.empty((0, 0, 0)), np.empty((0, 0)), np.empty((0, 0))
    state, guesses, work, hop_shares = TANGLED, 0, 0.0, hops
    while True:
        best, scans, feasible = assign(causes, delays, events, log_background, most_scans)
        found = feasible and scans <= most_scans
        pairs, count = find_pairs(causes, delays, events[: len(events) * found], best, margin, capacity * found)
        work += 0.02 * scans
        if not found or count > capacity or (masking.regular and reach * len(events) * scenarios > 4 * MOST_CELLS):
            state = TANGLED if feasible else IMPOSSIBLE
            break
        work += (0.03 + 0.003 * scale_shares(pairs, best, log_background)) * (count + len(causes) + len(events))
        if not masking.regular:
            state = READY
            break
        if table.shape[2] != reach:
            if masking.factorised:
                table, more = factorised_tick_table(background, episode, masking.cover, reach)
            else:
                table, more = tick_table(background, episode, masking.hidden, reach, fineness, most_work - work)
            if episode.closed:
                end_on_a_tick(table)
            hops, work = mean_over_scenarios(table, masking.hidden.log_weight), work + more + 0.01 * table.size
        if work > most_work:
            break
        future, hop_shares, log_edge = follow_ticks(hops, pairs.log_caused, log_background)
        guesses, work = guesses + 1, work + 0.1 * hops.size
        if reach <= len(events) and log_edge > _LOG_EDGE:
            reach = min(2 * reach, len(events) + 1)
        elif future[0, 0] == -math.inf or guesses >= _GUESSES or len(causes) == 0:
            state = IMPOSSIBLE if future[0, 0] == -math.inf else READY
            break
    return Guide(state, best, pairs, Ticks(log_rate, table, future), hops, hop_shares, work)
