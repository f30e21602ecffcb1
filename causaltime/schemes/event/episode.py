"""One family's likelihood for one timeline, in the general case: hidden time, then the guide, then the sweep."""

import math
from typing import Any, NamedTuple

import numpy as np

from causaltime.kernels.compiling import subroutine
from causaltime.model.arrays import Floats
from causaltime.schemes.event.assignment import assign, log_greedy
from causaltime.schemes.event.causes import Episode, Records
from causaltime.schemes.event.effort import MOST_CELLS, Effort
from causaltime.schemes.event.factorised import factorised_tick_table
from causaltime.schemes.event.masking import mask_episode
from causaltime.schemes.event.moves import Ticks
from causaltime.schemes.event.pending import draw_pending
from causaltime.schemes.event.plan import cut_times, make_plan, taken_pairs
from causaltime.schemes.event.renewal import end_on_a_tick, tick_table
from causaltime.schemes.event.shares import find_pairs, scale_shares
from causaltime.schemes.event.subsets import Workspace, sum_by_subsets
from causaltime.schemes.event.sweep import sweep
from causaltime.schemes.event.tick_chain import follow_ticks, mean_over_scenarios

_FEW_CAUSES = 8
"""With no more than this, nothing is pruned under a regular background."""
_MOST_RETRIED = 4000
"""Causes times events. A larger sum that was misled reports a large error, and is then refined stretch by stretch."""
_LOG_EDGE = math.log(1e-10)
"""The tick table is widened until its longest gaps have a smaller share than this."""


class Outcome(NamedTuple):
    log_likelihood: float
    """NaN if the work or the memory ran out."""
    variance: float
    work: float
    cuts: Floats
    """Times past which nothing carries over."""
    rows: Floats
    """If traced: presents, if the effort asks for paths; or else `plan.taken_pairs`."""


@subroutine
def _plainly(log_likelihood: float, variance: float, work: float) -> Outcome:
    return Outcome(log_likelihood, variance, work, np.empty(0), np.empty((0, 4)))


@subroutine
def score_episode(
    episode: Episode,
    causes: Records,
    preventers: Records,
    delays: Records,
    background: Any,
    factorised: bool,
    effort: Effort,
    most_work: float,
    traced: bool,
    workspace: Workspace,
) -> Outcome:
    """`background` is the law of its gaps, with rate 0 if there is none."""
    events, rate = episode.events, background.rate / background.shape
    regular = rate > 0.0 and (background.shape != 1.0 or factorised)
    masking = mask_episode(episode, causes, preventers, delays, background, regular, factorised, effort)
    log_factor, work, scenarios = masking.log_factor, masking.work, masking.hidden.end.shape[1]
    variance = 1e-18 if masking.drawn else 0.0
    if math.isnan(log_factor):
        return _plainly(math.nan, 0.0, work)
    if scenarios == 1 and not (regular or traced):
        log_sum, dense_work = sum_by_subsets(causes, events, math.log(rate), effort.subset_flops, workspace)
        work += dense_work
        if not math.isnan(log_sum):
            return _plainly(log_factor + log_sum, variance, work)

    # Which pairs matter. Under a regular background that depends on which events are its ticks, and the reverse; so
    # the guess is refined a few times, and trusted only by a wide margin. If the sweep shows that it misled, as when
    # there are too few causes for the events that cannot be ticks, the sum is done again with nothing pruned.
    unpruned, retried = regular and len(causes) <= _FEW_CAUSES, False
    margin = math.inf if unpruned else 70.0 if regular else 32.0
    most_scans = effort.scans + 200.0 * (len(causes) + len(events))
    capacity = min(len(causes) * len(events), int(min(most_scans, MOST_CELLS)))
    log_background = np.full(len(events), math.log(rate))
    table, hops, future = np.empty((0, 0, 0)), np.empty((0, 0)), np.empty((0, 0))
    reach, rounds = len(events) + 1 if len(events) < 12 else 8, 0
    while True:
        best, scans = assign(causes, delays, events, log_background, most_scans)
        pair_count = capacity + 1
        if scans <= most_scans:
            pairs, pair_count = find_pairs(causes, delays, events, best, margin, capacity)
        work += 0.02 * scans
        if pair_count > capacity or (regular and reach * len(events) * scenarios > 4 * MOST_CELLS):
            doubt = len(events) * (math.log(len(causes) + 1.0) + delays[0].shape + background.shape) / 4.0
            log_factor -= rate * (episode.watched - episode.since) if regular else 0.0
            return _plainly(log_factor + log_greedy(causes, events, math.log(rate)), doubt**2, work)
        scalings = scale_shares(pairs, best, log_background, 25)
        work += (0.03 + 0.003 * scalings) * (pair_count + len(causes) + len(events))
        if regular:
            if table.shape[2] != reach:
                if factorised:
                    table, table_work = factorised_tick_table(background, episode, masking.cover, reach)
                else:
                    fineness = min(effort.fineness, 1.5) if masking.drawn else effort.fineness
                    table, table_work = tick_table(
                        background, episode, masking.hidden, reach, fineness, most_work - work
                    )
                if episode.closed:
                    end_on_a_tick(table)
                hops, work = (
                    mean_over_scenarios(table, masking.hidden.log_weight),
                    work + table_work + 0.01 * table.size,
                )
            if work > most_work:
                return _plainly(math.nan, 0.0, work)
            future, log_edge = follow_ticks(hops, pairs.log_caused, log_background)
            rounds, work = rounds + 1, work + 0.1 * hops.size
            if reach <= len(events) and log_edge > _LOG_EDGE:
                reach = min(2 * reach, len(events) + 1)
                continue
            if future[0, 0] == -math.inf:
                return _plainly(-math.inf, 0.0, work)
            if rounds < 3 and len(causes):
                continue

        least_share = 0.0 if unpruned else 1e-16 if regular else 1e-11
        plan = make_plan(causes, events, masking, pairs, best, least_share, 0.0 if regular else rate, regular)
        taken = np.zeros((max(effort.paths, 1) if traced else 0, len(plan.options) + 1))
        state_margin = 30.0 if not regular else math.inf if retried or (unpruned and not masking.drawn) else 60.0
        ticks = Ticks(math.log(rate), table, future)
        swept = sweep(plan, ticks, effort, masking.scenarios, state_margin, most_work - work, taken)
        work += swept.work
        if swept.surprise == 0.0 or state_margin == math.inf or len(causes) * len(events) > _MOST_RETRIED:
            break
        unpruned, retried, margin, reach = True, True, math.inf, min(len(events) + 1, max(reach, 32))

    if swept.surprise > 0.0 and (swept.thinned or state_margin < math.inf):
        variance += min(swept.surprise / 4.0, 1e6) ** 2
    rows = taken
    if traced and effort.paths:
        rows = draw_pending(episode, causes, background, regular, masking, plan, taken)
    elif traced:
        rows = taken_pairs(plan, causes, taken[0])
    cuts = np.empty(0) if factorised else cut_times(plan, causes, events, masking)
    return Outcome(
        log_factor + swept.log_sum + (future[0, 0] if regular else 0.0), variance + swept.variance, work, cuts, rows
    )
