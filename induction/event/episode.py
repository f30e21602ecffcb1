"""One family's likelihood for one timeline."""

import math
from typing import Any, NamedTuple

import numpy as np

from induction.arrays import Floats
from induction.event.assignment import assign, log_greedy
from induction.event.causes import Records
from induction.event.effort import Effort
from induction.event.factorised import cover, factorised_tick_table, log_covered
from induction.event.hidden import find_losses, hide
from induction.event.plan import EVENT, make_plan
from induction.event.renewal import tick_table
from induction.event.shares import find_pairs, scale_shares
from induction.event.subsets import sum_by_subsets
from induction.event.sweep import Ticks, sweep
from induction.event.tick_chain import follow_ticks
from induction.gamma import log_add
from induction.jit import subroutine

_MOST_CELLS = 8_000_000
"""The most entries in any one table of pairs, lanes or ticks, which bounds memory."""
_FEW_CAUSES = 8


class Episode(NamedTuple):
    """What one node saw of one timeline."""

    events: Floats
    blocks: Floats
    watched: float
    opened: bool


class Outcome(NamedTuple):
    log_likelihood: float
    variance: float
    work: float
    attributions: Floats
    """[pair, 4]: event, cause's node, cause's time, chance. Empty unless asked for."""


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
    attribute: bool,
    subset_weights: Floats,
    subset_table: Floats,
) -> Outcome:
    """The general case. `background` is the law of its gaps, with rate 0 if there is none."""
    events, watched, nothing = episode.events, episode.watched, np.empty((0, 4))
    factorised = factorised and len(preventers) > 0
    rate = background.rate / background.shape
    regular = rate > 0.0 and (background.shape != 1.0 or factorised)
    poisson_rate = 0.0 if regular else rate
    reach = len(events) + 1 if len(events) < 12 else 8

    # Hidden time, and what it does to each cause's chance of leaving no visible effect.
    lanes, replicates = effort.lanes, effort.replicates
    drawn = len(preventers) > 0 and not factorised and (rate > 0.0 or len(causes) > 0)
    while lanes > 1 and lanes * replicates * (4 * len(causes) + len(preventers) + 16 * len(events)) > _MOST_CELLS:
        lanes //= 2
    effort = Effort(effort.subset_flops, effort.scans, effort.exact_states, effort.states, lanes, replicates, 1.5)if drawn else effort
    hidden = hide(
        preventers[: 0 if factorised else len(preventers)], episode.blocks, events, watched,
        lanes if drawn else 1, replicates if drawn else 1,
    )  # fmt: skip
    width = hidden.end.shape[1]
    losses, loss_count, capacity = *find_losses(causes, hidden, 4 * len(causes)), 4 * len(causes)
    while loss_count > capacity:
        capacity *= 4
        if capacity * width > 4 * _MOST_CELLS:
            return Outcome(math.nan, 0.0, capacity * width * 0.02, nothing)
        losses, loss_count = find_losses(causes, hidden, capacity)
    work = 1.0 + (0.4 * len(preventers) + 0.15 * loss_count) * width
    finest_sd = math.sqrt(background.shape) / background.rate
    for index in range(len(delays)):
        finest_sd = min(finest_sd, math.sqrt(delays[index].shape) / delays[index].rate)
    covered = cover(preventers[: len(preventers) if factorised else 0], events, watched, finest_sd)
    log_base_idle = np.empty(len(causes))
    for index in range(len(causes)):
        cause = causes[index]
        if factorised:
            lost = cause.log_strength + log_covered(covered, cause.time, watched, cause.shape, cause.rate)
            cause.log_idle, work = log_add(cause.log_idle, lost), work + 5.0
        log_base_idle[index] = cause.log_idle
    for loss in range(loss_count):
        cause = causes[losses.cause[loss]]
        cause.log_idle = log_add(cause.log_idle, losses.log_mean[loss])
    log_factor = hidden.log_closed + covered.log_closed - poisson_rate * watched
    variance = 1e-18 if drawn else 0.0
    if width == 1:
        loss_count = 0
        for index in range(len(causes)):
            log_base_idle[index] = causes[index].log_idle
        for piece in range(len(hidden.start)):
            log_factor += poisson_rate * (hidden.end[piece, 0] - hidden.start[piece])
        if not (regular or attribute):
            dense = sum_by_subsets(causes, events, math.log(rate), effort.subset_flops, subset_weights, subset_table)
            work += dense[1]
            if not math.isnan(dense[0]):
                return Outcome(log_factor + dense[0], variance, work, nothing)

    # Which pairs matter. Under a regular background that depends on which events are its ticks, and the reverse; the
    # guess is refined a few times, and trusted only by a wide margin.
    margin = 32.0 if not regular else 70.0 if len(causes) > _FEW_CAUSES else math.inf
    most_scans = effort.scans + 200.0 * (len(causes) + len(events))
    log_background = np.full(len(events), math.log(rate))
    table, future, rounds = np.empty((0, 0, 0)), np.empty((0, 0)), 0
    while True:
        best, scans = assign(causes, delays, events, log_background, most_scans)
        work += 0.02 * scans
        capacity = min(len(causes) * len(events), int(min(most_scans, _MOST_CELLS)))
        if scans <= most_scans:
            pairs, pair_count = find_pairs(causes, delays, events, best, margin, capacity)
            work += 0.03 * pair_count
        if scans > most_scans or pair_count > capacity or (regular and reach * len(events) * width > 4 * _MOST_CELLS):
            doubt = len(events) * (math.log(len(causes) + 1.0) + delays[0].shape + background.shape) / 4.0
            log_rough = log_factor - (rate - poisson_rate) * watched + log_greedy(causes, events, math.log(rate))
            return Outcome(log_rough, doubt**2, work, nothing)
        work += 0.003 * (pair_count + len(causes) + len(events)) * scale_shares(pairs, best, log_background, 25)
        if not regular:
            break
        if table.shape[2] != reach:
            if factorised:
                table, table_work = factorised_tick_table(background, events, watched, covered, reach)
            else:
                table, table_work = tick_table(background, events, watched, episode.opened, hidden, reach, effort.fineness)
            work += table_work
        for event in range(len(events)):
            if best.earlier[event] > 0:
                pairs.log_caused[event] = max(pairs.log_caused[event], log_background[event] - 1e5)
        future, log_edge = follow_ticks(table, pairs.log_caused, log_background)
        rounds, work = rounds + 1, work + 0.01 * table.size
        if work > most_work:
            return Outcome(math.nan, 0.0, work, nothing)
        if reach <= len(events) and log_edge > -23.0:
            reach = min(2 * reach, len(events) + 1)
        elif future[0, 0] == -math.inf:
            return Outcome(-math.inf, 0.0, work, nothing)
        elif rounds >= 3 or len(causes) == 0:
            log_factor += future[0, 0]
            break

    plan = make_plan(
        causes, log_base_idle, pairs, best, 0.0 if regular else 1e-11, hidden, losses, loss_count, poisson_rate, regular
    )
    taken = np.zeros(len(plan.options) if attribute else 0)
    state_margin = 30.0 if not regular else 80.0 if drawn or len(causes) > _FEW_CAUSES else 650.0
    log_sum, sweep_variance, sweep_work = sweep(
        plan, Ticks(math.log(rate), table, future), effort, state_margin, most_work - work, taken
    )
    attributions, count = np.empty((len(taken), 4)), 0
    for number in range(len(plan.steps) if attribute else 0):
        step = plan.steps[number]
        for place in range(step.first, step.last if step.kind == EVENT else step.first):
            cause = causes[plan.options[place].cause]
            attributions[count, 0], attributions[count, 1] = step.target, cause.node
            attributions[count, 2], attributions[count, 3] = cause.time, taken[place]
            count += 1
    return Outcome(log_factor + log_sum, variance + sweep_variance, work + sweep_work, attributions[:count])
