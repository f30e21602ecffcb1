"""The thesis's closed form for prevention (Appendix A.1): each factor is averaged over the windows on its own."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import subroutine
from causaltime.kernels.law_record import LAW, Law
from causaltime.kernels.laws import (
    log_density,
    log_distribution,
    log_mass,
    log_survival,
    quantile,
)
from causaltime.kernels.logs import log_add
from causaltime.model.arrays import Floats, Records
from causaltime.schemes.event.causes import Episode, set_gaps
from causaltime.schemes.event.quadrature import NODES, WEIGHTS

_ORDER = 8
_NEAR_PANELS, _FAR_PANELS = 256, 32
_LOG_FADED = -30.0


class Cover(NamedTuple):
    """m(t), the chance that some window is open, at the quadrature nodes of panels that follow each other in time."""

    low: Floats
    high: Floats
    chance: Floats
    """[panel, node]"""
    log_closed: float


@subroutine
def cover(preventers: Records, events: Floats, watched: float, finest_sd: float) -> Cover:
    capacity = (_NEAR_PANELS + _FAR_PANELS) * len(preventers)
    low, high, chance = np.empty(capacity), np.empty(capacity), np.empty((capacity, _ORDER))
    count, passed, oldest, log_closed, faded = 0, 0, 0, 0.0, 0.0
    for index in range(len(preventers)):
        law = preventers[index]
        while passed < len(events) and events[passed] <= law.time:
            passed, oldest = passed + 1, index
        until = watched
        if passed < len(events):
            until = events[passed]
            log_fits = log_distribution(law, until - law.time)
            log_closed += log_add(math.log1p(-law.strength), law.log_strength + log_fits)
        until = min(until, preventers[index + 1].time) if index + 1 < len(preventers) else until
        # Panels are fine while a window may well be open, and few after that.
        faded = max(faded, law.time + quantile(law, _LOG_FADED, True))
        near, width = min(until, faded), 2.0 * min(finest_sd, law.sd)
        near_panels = math.ceil(min(_NEAR_PANELS, (near - law.time) / width))
        far_panels = math.ceil(min(_FAR_PANELS, (until - near) / width))
        for panel in range(near_panels + far_panels):
            low[count] = high[count - 1] if panel else law.time
            if panel < near_panels:
                high[count] = near - (near - law.time) * (1.0 - (panel + 1) / near_panels)
            else:
                high[count] = until - (until - near) * (1.0 - (panel + 1 - near_panels) / far_panels)
            for node in range(_ORDER):
                time, log_none = low[count] + NODES[_ORDER, node] * (high[count] - low[count]), 0.0
                for earlier in range(oldest, index + 1):
                    window = preventers[earlier]
                    still_open = math.exp(log_survival(window, time - window.time))
                    log_none += math.log1p(-window.strength * still_open)
                chance[count, node] = -math.expm1(log_none)
            count += 1
    return Cover(low[:count], high[:count], chance[:count], log_closed)


@subroutine
def _interpolated(chances: Floats, place: float) -> float:
    """m within a panel, by Lagrange's polynomial through its logs at the nodes."""
    log_chance = 0.0
    for node in range(_ORDER):
        term = math.log(max(chances[node], 1e-300))
        for other in range(_ORDER):
            if other != node:
                term *= (place - NODES[_ORDER, other]) / (NODES[_ORDER, node] - NODES[_ORDER, other])
        log_chance += term
    return math.exp(min(log_chance, 0.0))


@subroutine
def log_covered(covered: Cover, law: Law, origin: float, until: float) -> float:
    """log of the integral of m(t) times the law's density from `origin`, up to `until`, which ends a panel or none."""
    total, power = -math.inf, min((law.mean / law.sd) ** 2 / 3.0, 1.0)
    for panel in range(np.searchsorted(covered.high, origin), len(covered.low)):
        low, high = covered.low[panel] - origin, covered.high[panel] - origin
        mass = log_mass(law, low, high)
        if covered.low[panel] >= until or (low > law.mean and mass < total - 40.0):
            break
        if mass == -math.inf:
            continue
        # The exact mass times a weighted mean of m stays right for a narrow density. Next to its origin a density has
        # a kink or a pole, so there the nodes are spaced evenly in a power of the lag that makes it smooth.
        weights, weighted = 0.0, 0.0
        first = (max(low, 0.0) / high) ** power
        for node in range(_ORDER):
            lag, chance, stretch = low + NODES[_ORDER, node] * (high - low), covered.chance[panel, node], 0.0
            if 2.0 * low < high:
                spaced = first + NODES[_ORDER, node] * (1.0 - first)
                lag, stretch = high * spaced ** (1.0 / power), (1.0 / power - 1.0) * math.log(spaced)
                chance = _interpolated(covered.chance[panel], (lag - low) / (high - low))
            log_weight = log_density(law, lag) + stretch + math.log(high) - mass
            weight = WEIGHTS[_ORDER, node] * math.exp(max(log_weight, -600.0))
            weights, weighted = weights + weight, weighted + weight * chance
        total = log_add(total, mass + math.log(weighted / weights))
    return total


@subroutine
def factorised_tick_table(law: Law, episode: Episode, covered: Cover, reach: int) -> tuple[Floats, float]:
    """As `renewal.tick_table`, with one scenario."""
    events, watched = episode.events, episode.watched
    table, gaps, work = np.full((1, len(events) + 1, reach), -math.inf), np.empty(1, LAW), 0.0
    rate = 1.0 / law.mean if law.sd == law.mean else law.mean / law.sd**2
    for target in range(len(events) + 1):
        until = events[target] if target < len(events) else watched
        for skipped in range(min(reach, target + 1)):
            origin = events[target - skipped - 1] if skipped < target else episode.since
            lag, total, log_all_hidden, count = until - origin, -math.inf, 0.0, 1
            # A tie is a gap like any other for a Poisson background.
            if lag == 0.0 and law.sd == law.mean and target < len(events):
                total = math.log(rate)
            while log_all_hidden > -math.inf:
                set_gaps(gaps[0], count * law.mean, count * (law.mean / law.sd) ** 2)
                last = log_density(gaps[0], lag) if target < len(events) else log_survival(gaps[0], lag)
                total = log_add(total, log_all_hidden + last)
                log_all_hidden += log_covered(covered, gaps[0], origin, until)
                work += 2.0
                if log_all_hidden < total - 30.0 - max(0.0, math.log(rate) if target < len(events) else 0.0):
                    break
                count += 1
            table[0, target, skipped] = total
    return table, work
