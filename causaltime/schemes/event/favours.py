"""Which of the windows drawn the data favour. The guide's rough shares serve, since this only steers later draws."""

import math

import numpy as np

from causaltime.kernels.compiling import loop, subroutine
from causaltime.kernels.logs import log_add, log_complement, log_mean_of
from causaltime.model.arrays import Floats, Records
from causaltime.schemes.event.guide import Guide
from causaltime.schemes.event.hidden import Hidden
from causaltime.schemes.event.masking import Masking
from causaltime.schemes.event.plan import Plan
from causaltime.schemes.event.tilts import Tilts, tally_depths

_LOG_SLIGHT = math.log(1e-4)
"""A share of the likelihood that is not worth weighing scenarios by."""


@loop
def _add_ticks(guide: Guide, hidden: Hidden, gap: int, least: float, logs: Floats) -> None:
    """Write each scenario's weight in the gaps between visible ticks that span this gap between events."""
    for scenario in range(len(logs)):
        logs[scenario] = -math.inf
    for target in range(gap, min(gap + guide.hops.shape[1], len(guide.hops))):
        for skipped in range(target - gap, min(guide.hops.shape[1], target + 1)):
            log_share = guide.hop_shares[target, skipped]
            for scenario in range(len(logs) if log_share > least else 0):
                log_chance = log_share + guide.ticks.table[scenario, target, skipped] - guide.hops[target, skipped]
                for other in range(target - skipped, target + 1):
                    log_chance += hidden.log_weight[other, scenario]
                logs[scenario] = log_add(logs[scenario], log_chance)


@subroutine
def find_favoured(causes: Records, masking: Masking, guide: Guide, plan: Plan, far_tails: bool, tilts: Tilts) -> None:
    """Write `tilts.found` for each window. A draw far in a tail has next to no share, but may still show promise."""
    hidden, losses, least = masking.hidden, masking.losses, -math.inf if far_tails else _LOG_SLIGHT
    logs, chances = np.zeros(hidden.log_weight.shape), np.empty(hidden.end.shape[1])
    for loss in range(masking.loss_count):
        cause, log_mean = losses.cause[loss], losses.log_mean[loss]
        log_lost = min(guide.pairs.log_idle_share[cause] + log_mean - causes[cause].log_idle, 0.0)
        log_not = log_complement(log_lost)
        for scenario in range(len(chances) if log_lost > least else 0):
            log_chance = log_lost + losses.log_chance[loss, scenario] - log_mean
            logs[losses.gap[loss], scenario] += log_add(log_not, log_chance)
    for piece in range(len(hidden.gap) if masking.drawn and len(chances) > 1 else 0):
        gap = hidden.gap[piece]
        if piece == 0 or hidden.gap[piece - 1] != gap:
            if masking.regular:
                _add_ticks(guide, hidden, gap, least, chances)
            for scenario in range(len(chances)):
                logs[gap, scenario] += chances[scenario] if masking.regular else plan.branch_weights[piece, scenario]
            log_mean = log_mean_of(logs[gap])
            for scenario in range(len(chances)):
                chances[scenario] = math.exp(logs[gap, scenario] - log_mean) / len(chances)
                logs[gap, scenario] -= log_mean + hidden.log_weight[gap, scenario]
        if hidden.window[piece] >= 0 and not math.isnan(chances[0]):
            tally_depths(hidden.depth[piece], chances, logs[gap], tilts.found[tilts.rows[hidden.window[piece]]])
