"""What blocks and prevention do to an episode, by either the exact or the factorised account."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.chance import Stream
from causaltime.kernels.compiling import loop, subroutine
from causaltime.kernels.constants import ZERO
from causaltime.kernels.law_record import Law
from causaltime.kernels.logs import log_add
from causaltime.model.arrays import Floats, Records
from causaltime.schemes.event.causes import Episode
from causaltime.schemes.event.effort import MOST_CELLS, Effort
from causaltime.schemes.event.factorised import Cover, cover, log_covered
from causaltime.schemes.event.hidden import MOST_SCENARIOS, Hidden, Losses, find_losses, hide
from causaltime.schemes.event.tilts import Tilts


class Masking(NamedTuple):
    hidden: Hidden
    cover: Cover
    losses: Losses
    loss_count: int
    """The losses that vary by scenario, and so are left for the sweep."""
    folded_count: int
    """With one scenario they are all folded into their causes' idle chances instead."""
    log_base_idle: Floats
    """[cause]: its idle chance without the losses that are left for the sweep."""
    regular: bool
    """Whether the background is summed over by its ticks, as the factorised account does even for a Poisson one."""
    factorised: bool
    drawn: bool
    """Whether windows were drawn, which makes the likelihood an estimate."""
    scenarios: int
    """In each replicate."""
    log_factor: float
    """All of the likelihood that is common to every assignment and scenario; NaN if the losses do not fit."""
    work: float


@loop
def _affordable(effort: Effort, cells: int) -> Effort:
    """With as many scenarios as fit in memory, at this many cells each."""
    scenarios = min(effort.scenarios, MOST_SCENARIOS)
    while scenarios > 1 and scenarios * effort.replicates * cells > MOST_CELLS:
        scenarios //= 2
    return _with_scenarios(effort, scenarios, effort.replicates)


@loop
def _with_scenarios(effort: Effort, scenarios: int, replicates: int) -> Effort:
    return Effort(*(effort[:4] + (scenarios, replicates) + effort[6:]))  # noqa: RUF005


@subroutine
def mask_episode(
    episode: Episode,
    causes: Records,
    preventers: Records,
    delays: Records,
    background: Law,
    factorised: bool,
    effort: Effort,
    tilts: Tilts,
    stream: Stream,
) -> Masking:
    """Also raises each cause's `log_idle` by the mean chance that its effect was hidden."""
    events, watched, rate = episode.events, episode.watched, 1.0 / background.mean
    regular = rate > 0.0 and (background.sd != background.mean or factorised)
    drawn = len(preventers) > 0 and not factorised and (rate > 0.0 or len(causes) > 0)
    effort = _affordable(effort, 4 * len(causes) + 2 * len(preventers) + (1 + 8 * regular) * len(events))
    effort = effort if drawn else _with_scenarios(effort, ZERO + 1, ZERO + 1)
    width, memory = effort.scenarios * effort.replicates, 0.5 / rate if regular else 0.0
    hidden = hide(preventers[: 0 if factorised else len(preventers)], episode, memory, effort, tilts, stream)

    capacity = 4 * len(causes)
    while True:
        losses, loss_count = find_losses(causes, hidden, capacity)
        if loss_count <= capacity or capacity * width > MOST_CELLS:
            break
        capacity *= 4
    work = 1.0 + (0.4 * len(preventers) + 0.1 * loss_count) * width

    finest_sd = background.sd
    for index in range(len(delays)):
        finest_sd = min(finest_sd, delays[index].sd + delays[index].step)
    covered = cover(preventers[: len(preventers) if factorised else 0], events, watched, finest_sd)
    log_base_idle = np.empty(len(causes))
    for index in range(len(causes)):
        cause = causes[index]
        if factorised:
            lost = cause.log_strength + log_covered(covered, cause, cause.time, watched)
            cause.log_idle, work = log_add(cause.log_idle, lost), work + 5.0
        log_base_idle[index] = cause.log_idle
    for loss in range(min(loss_count, capacity)):
        cause = causes[losses.cause[loss]]
        cause.log_idle = log_add(cause.log_idle, losses.log_mean[loss])

    log_factor = hidden.log_closed + covered.log_closed if loss_count <= capacity else math.nan
    exposed, folded_count = watched - episode.since, 0
    if width == 1:
        loss_count, folded_count = 0, loss_count
        for index in range(len(causes)):
            log_base_idle[index] = causes[index].log_idle
        for piece in range(len(hidden.start)):
            exposed -= hidden.end[piece, 0] - hidden.start[piece]
    log_factor -= 0.0 if regular else rate * exposed
    return Masking(
        hidden,
        covered,
        losses,
        loss_count,
        folded_count,
        log_base_idle,
        regular,
        factorised,
        drawn,
        effort.scenarios,
        log_factor,
        work,
    )
