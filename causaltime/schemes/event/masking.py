"""What blocks and prevention do to an episode, by either the exact or the factorised account."""

import math
from typing import Any, NamedTuple

import numpy as np

from causaltime.kernels.compiling import subroutine
from causaltime.kernels.gamma import log_add
from causaltime.model.arrays import Floats
from causaltime.schemes.event.causes import Episode, Records
from causaltime.schemes.event.effort import MOST_CELLS, Effort
from causaltime.schemes.event.factorised import Cover, cover, log_covered
from causaltime.schemes.event.hidden import MOST_SCENARIOS, Hidden, Losses, find_losses, hide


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
    drawn: bool
    """Whether windows were drawn, which makes the likelihood an estimate."""
    scenarios: int
    """In each replicate."""
    log_factor: float
    """All of the likelihood that is common to every assignment and scenario; NaN if the losses do not fit."""
    work: float


@subroutine
def mask_episode(
    episode: Episode,
    causes: Records,
    preventers: Records,
    delays: Records,
    background: Any,
    regular: bool,
    factorised: bool,
    effort: Effort,
) -> Masking:
    """Also raises each cause's `log_idle` by the mean chance that its effect was hidden."""
    events, watched, rate = episode.events, episode.watched, background.rate / background.shape
    drawn = len(preventers) > 0 and not factorised and (rate > 0.0 or len(causes) > 0)
    scenarios, replicates = (min(effort.scenarios, MOST_SCENARIOS), effort.replicates) if drawn else (1, 1)
    while (
        scenarios > 1
        and scenarios * replicates * (4 * len(causes) + len(preventers) + (1 + 8 * regular) * len(events)) > MOST_CELLS
    ):
        scenarios //= 2
    memory = 0.5 / rate if regular else 0.0
    hidden = hide(
        preventers[: 0 if factorised else len(preventers)], episode, memory, scenarios, replicates, effort.far_tails
    )

    capacity = 4 * len(causes)
    while True:
        losses, loss_count = find_losses(causes, hidden, capacity)
        if loss_count <= capacity or capacity * scenarios * replicates > MOST_CELLS:
            break
        capacity *= 4
    work = 1.0 + (0.4 * len(preventers) + 0.15 * loss_count) * scenarios * replicates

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
    for loss in range(min(loss_count, capacity)):
        cause = causes[losses.cause[loss]]
        cause.log_idle = log_add(cause.log_idle, losses.log_mean[loss])

    log_factor = hidden.log_closed + covered.log_closed if loss_count <= capacity else math.nan
    exposed, folded_count = watched - episode.since, 0
    if scenarios * replicates == 1:
        loss_count, folded_count = 0, loss_count
        for index in range(len(causes)):
            log_base_idle[index] = causes[index].log_idle
        for piece in range(len(hidden.start)):
            exposed -= hidden.end[piece, 0] - hidden.start[piece]
    log_factor -= 0.0 if regular else rate * exposed
    return Masking(hidden, covered, losses, loss_count, folded_count, log_base_idle, drawn, scenarios, log_factor, work)
