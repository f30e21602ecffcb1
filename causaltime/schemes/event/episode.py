"""One family's likelihood for one timeline, in the general case: hidden time, then the guide, then the sweep."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.chance import Stream
from causaltime.kernels.compiling import loop, subroutine
from causaltime.kernels.constants import ZERO
from causaltime.kernels.law_record import Law
from causaltime.kernels.laws import log_survival
from causaltime.kernels.logs import log_add
from causaltime.model.arrays import Floats, Records
from causaltime.schemes.event.bands import sum_by_shares
from causaltime.schemes.event.causes import Episode, possible
from causaltime.schemes.event.effort import Effort
from causaltime.schemes.event.favours import find_favoured
from causaltime.schemes.event.guide import IMPOSSIBLE, TANGLED, make_guide
from causaltime.schemes.event.masking import mask_episode
from causaltime.schemes.event.pending import draw_pending
from causaltime.schemes.event.plan import cut_times, make_plan, taken_pairs
from causaltime.schemes.event.subsets import MOST_COLUMNS, Workspace, sum_by_subsets
from causaltime.schemes.event.sweep import ESTIMATED, sweep
from causaltime.schemes.event.tilts import Tilts

SUMMED, UNSUMMED, BOUNDED = range(3)
"""How far an episode was taken. Unless it was SUMMED, its log-likelihood still lacks the sum over assignments, which
is left to `crowds`: with the causes and the `rate` as they stand that sum is the right one if UNSUMMED, and an upper
bound if BOUNDED."""

_FEW_CAUSES = 8
"""With no more than this, nothing is pruned under a regular background."""
_FEW_EVENTS, _FIRST_REACH, _RETRIED_REACH = 12, 8, 32
"""The tick table of a few events is whole. Otherwise its gaps skip this many events at first."""
_MOST_RETRIED = 4000
"""Causes times events. A larger sum that was misled reports a large error, and is then refined stretch by stretch."""
_POISSON, _REGULAR, _UNPRUNED = (32.0, 1e-11, 30.0), (70.0, 1e-16, 60.0), (math.inf, 0.0, math.inf)
"""What is pruned: pairs by their margin in nats, then by their share, then states by their margin. The guide to a
regular background is trusted less."""
_DOUBT_PER_SURPRISE = 0.25
_ENOUGH_CAUSES = 512
"""To judge a crowd by."""


class Outcome(NamedTuple):
    state: int
    log_likelihood: float
    variance: float
    bias: float
    rate: float
    work: float
    cuts: Floats
    """Times past which nothing carries over."""
    rows: Floats
    """If traced: what is pending, if the effort asks for paths; or else `plan.taken_pairs`."""


@subroutine
def plain_outcome(state: int, log_likelihood: float, variance: float, rate: float, work: float) -> Outcome:
    return Outcome(state, log_likelihood, variance, 0.0, rate, work, np.empty(0), np.empty((0, 4)))


@loop
def _crowd(causes: Records, events: Floats) -> float:
    """About how many causes could have brought about a typical effect: the events within two sds of each one's due."""
    live, stride = 0.0, 1 + len(causes) // _ENOUGH_CAUSES
    for index in range(0, len(causes), stride):
        cause = causes[index]
        early, late = cause.time + max(cause.mean - 2.0 * cause.sd, 0.0), cause.time + cause.mean + 2.0 * cause.sd
        live += np.searchsorted(events, late) - np.searchsorted(events, early)
    return stride * live / min(len(causes), len(events))


@loop
def _hide_all_that_may_be(causes: Records, episode: Episode, starts: Floats) -> None:
    """Raise each idle chance to what it would be if every piece of hidden time lasted until the next event."""
    events = episode.events
    for index in range(len(causes)):
        cause = causes[index]
        passed = np.searchsorted(events, cause.time)
        piece = np.searchsorted(starts, events[passed - 1] if passed else -math.inf)
        if piece < len(starts):
            late = cause.log_strength + log_survival(cause, starts[piece] - cause.time)
            cause.log_idle = max(cause.log_idle, log_add(math.log1p(-cause.strength), late))


@subroutine
def score_episode(
    episode: Episode,
    causes: Records,
    preventers: Records,
    delays: Records,
    background: Law,
    factorised: bool,
    effort: Effort,
    tilts: Tilts,
    most_work: float,
    traced: bool,
    stream: Stream,
    workspace: Workspace,
) -> Outcome:
    """`background` is the law of its gaps."""
    events, rate = episode.events, 1.0 / background.mean
    masking = mask_episode(episode, causes, preventers, delays, background, factorised, effort, tilts, stream)
    log_factor, work, regular = masking.log_factor, masking.work, masking.regular
    variance, plain = ESTIMATED * masking.drawn, masking.hidden.end.shape[1] == 1 and not regular
    if log_factor == -math.inf:
        return plain_outcome(ZERO + SUMMED, log_factor, 0.0, rate, work)
    fits = not math.isnan(log_factor)
    if fits and plain and not traced and len(masking.hidden.start) + masking.factorised:  # Or it has been tried.
        log_sum, more = sum_by_subsets(causes, events, math.log(rate), effort.subset_flops, workspace)
        work += more
        if not math.isnan(log_sum):
            return plain_outcome(ZERO + SUMMED, log_factor + possible(log_sum, causes), variance, rate, work)
    crowded = plain and min(len(causes), len(events)) > MOST_COLUMNS and _crowd(causes, events) >= effort.crowd

    # If the sweep shows that the guide misled, as when there are too few causes for the events that cannot be ticks,
    # the sum is done again with nothing pruned.
    few = regular and len(causes) <= _FEW_CAUSES
    pair_margin, least_share, margin = _UNPRUNED if few else _REGULAR if regular else _POISSON
    margin = _REGULAR[2] if few and masking.drawn else margin
    reach = len(events) + 1 if len(events) < _FEW_EVENTS else _FIRST_REACH
    while fits and not crowded:
        guide = make_guide(episode, causes, delays, background, masking, effort, pair_margin, reach, most_work - work)
        work += guide.work
        if guide.state == IMPOSSIBLE:
            return plain_outcome(ZERO + SUMMED, -math.inf, variance, rate, work)
        if guide.state == TANGLED:
            break
        banded = plain and not traced and effort.subset_flops > 0.0
        if banded:
            log_sum, _, more = sum_by_shares(
                causes, events, guide.pairs, least_share, rate, effort.subset_flops, 0.0, workspace.table
            )
            work += more
            if not math.isnan(log_sum):
                return plain_outcome(ZERO + SUMMED, log_factor + log_sum, variance, rate, work)
        plan = make_plan(
            causes, events, masking, guide.pairs, guide.best, least_share, 0.0 if regular else rate, regular
        )
        if len(tilts.found):
            find_favoured(causes, masking, guide, plan, effort.far_tails, tilts)
        taken = np.zeros((max(effort.paths, 1) if traced else 0, len(plan.options) + 1))
        swept = sweep(plan, guide.ticks, effort, masking.scenarios, margin, most_work - work, stream, taken)
        work += swept.work
        if swept.surprise > 0.0 and margin < math.inf and len(causes) * len(events) <= _MOST_RETRIED:
            (pair_margin, least_share, margin), reach = _UNPRUNED, min(len(events) + 1, _RETRIED_REACH)
            continue
        bias = min(_DOUBT_PER_SURPRISE * swept.surprise, 1e6) if swept.thinned or margin < math.inf else 0.0
        log_sum = possible(swept.log_sum + (guide.ticks.future[0, 0] if regular else 0.0), causes)
        noise = swept.variance
        if banded and noise > 0.0 and effort.narrowing:
            allowed = min(math.sqrt(noise), effort.narrowing * len(events))
            steady, error, more = sum_by_shares(
                causes, events, guide.pairs, least_share, rate, effort.subset_flops, allowed, workspace.table
            )
            work += more
            log_sum, noise, bias = (log_sum, noise, bias) if math.isnan(steady) else (steady, 0.0, error)
        if traced and effort.paths:
            taken = draw_pending(episode, causes, background, regular, masking, plan, taken, stream)
        elif traced:
            taken = taken_pairs(plan, causes, taken[0])
        cuts = np.empty(0) if factorised else cut_times(plan, causes, events, masking)
        return Outcome(ZERO + SUMMED, log_factor + log_sum, variance + noise, bias, rate, work, cuts, taken)
    if fits and plain:
        return plain_outcome(ZERO + UNSUMMED, log_factor, variance, rate, work)
    # No gap's density is above 1 / sd, and no other factor above 1.
    _hide_all_that_may_be(causes, episode, masking.hidden.start)
    return plain_outcome(ZERO + BOUNDED, 0.0, 0.0, 1.0 / background.sd, work)
