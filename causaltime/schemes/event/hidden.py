"""The time in which a node shows nothing: its blocks, and draws of its prevention windows.

The scored events cut a timeline into gaps: gap g ends at event g, and the last at the end of the watch. A window must
close within its gap, so it is drawn given that it does. Each set of draws is a scenario.
"""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.chance import Stream, next_uniform
from causaltime.kernels.compiling import loop, subroutine
from causaltime.kernels.law_record import Law
from causaltime.kernels.laws import log_distribution, log_survival, log_tail, quantile
from causaltime.kernels.logs import log_add, log_complement, log_mean_of, log_subtract
from causaltime.model.arrays import Floats, Ints, Records
from causaltime.schemes.event.causes import Episode
from causaltime.schemes.event.effort import Effort
from causaltime.schemes.event.tilts import KNOTS, Tilts, outline_tilt, tilted

_LOG_NEGLIGIBLE = math.log(1e-13)
MOST_SCENARIOS = 1 << 15
_KOROBOV = (1, 1, 1, 3, 5, 13, 25, 53, 115, 187, 389, 549, 1797, 1587, 4361, 8015)
"""Entry m generates a lattice of 2^m points: the multiplier with the least worst-case error over 2 to 7 dimensions.
Successive windows take its successive powers, so any run of neighbours is covered equally well."""
_NEAR = 8
"""Windows further apart than this many are taken not to interact."""


class Hidden(NamedTuple):
    """Disjoint pieces of hidden time, one for each block or window, in time order."""

    start: Floats
    gap: Ints
    window: Ints
    """Which of the preventers opened it; -1 for a block."""
    end: Floats
    depth: Floats
    """[piece, scenario]: both. A window's depth is minus the log chance of a longer one."""
    log_weight: Floats
    """[gap, scenario]: the importance weight of the scenario's windows in that gap."""
    shut_until: Floats
    """[scenario]: when the last window closes, even if that is after the watch."""
    log_closed: float
    """The log chance that every window closed before the next event."""


class Losses(NamedTuple):
    """For each cause and each gap within its reach, the chance that its effect arrived there in hidden time."""

    cause: Ints
    gap: Ints
    log_chance: Floats
    """[loss, scenario]"""
    log_mean: Floats
    log_most: Floats
    """[loss]: the chance averaged over scenarios, and at its greatest."""


@loop
def _tail_chance(point: float, near_tails: bool, far_tails: bool) -> tuple[float, float]:
    """Turn a lattice point into the log chance of a longer window, and the point's log weight.

    Each map makes the integrand periodic, as a lattice needs. A missing effect or tick may need an unusually long
    window, so two of them draw points towards the tail, at the price of weights that take more scenarios to average.
    """
    if near_tails and not far_tails:
        turn = 2.0 * math.pi * point
        return math.log(point - 0.999 * math.sin(turn) / (2.0 * math.pi)), math.log1p(-0.999 * math.cos(turn))
    folded = max(abs(2.0 * point - 1.0), 1e-16 if not far_tails else 0.01)
    if not far_tails:
        return math.log(folded), 0.0
    # Of eight scenarios, one lies at least 38 nats out, while most stay where windows usually end.
    gentle, steep = 0.5 / folded, (0.3 / folded) ** 4
    depth = gentle + steep - 0.5 - 0.3**4
    return math.log(folded) - depth, math.log1p(gentle + 4.0 * steep) - depth


@loop
def _window_length(law: Law, log_longer: float, log_fits: float, log_overruns: float) -> float:
    """The length beyond which lies that share of the windows that fit."""
    upper = log_fits > log_overruns
    log_tail = log_add(log_overruns, log_fits + log_longer) if upper else log_fits + log_complement(log_longer)
    return quantile(law, log_tail, upper)


@loop
def _has_tail(preventers: Records, index: int, events: Floats) -> bool:
    """Whether a window's being unusually long could show: the next event or window does not come first."""
    law, following = preventers[index], np.searchsorted(events, preventers[index].time, "right")
    usual_end = law.time + law.mean
    masked = index + 1 < len(preventers) and preventers[index + 1].time < usual_end
    return not masked and (following == len(events) or events[following] > usual_end + law.sd)


@loop
def _scenarios_for_tails(preventers: Records, index: int, events: Floats, low: float, high: float) -> float:
    """The scenarios needed to reach this window's tails, along with those of the others that open between two times."""
    scenarios = 1.0 if _has_tail(preventers, index, events) else math.inf
    for near in range(max(index - _NEAR, 0), min(index + _NEAR, len(preventers))):
        if low <= preventers[near].time <= high:
            scenarios *= 8.0 if _has_tail(preventers, near, events) else 1.5
    return scenarios


@subroutine
def hide(preventers: Records, episode: Episode, memory: float, effort: Effort, tilts: Tilts, stream: Stream) -> Hidden:
    """`memory` is how far beyond its gap a window's effect is entangled with other windows'."""
    events, blocks = episode.events, episode.blocks
    scenarios, replicates, tilt = effort.scenarios, effort.replicates, np.empty((3, len(KNOTS)))
    pieces, width = len(preventers) + len(blocks), scenarios * replicates
    start, gap, window = np.empty(pieces), np.empty(pieces, np.int64), np.empty(pieces, np.int64)
    end, depth, log_weight = np.empty((pieces, width)), np.empty((pieces, width)), np.zeros((len(events) + 1, width))
    log_closed, opened, blocked, passed, multiplier = 0.0, 0, 0, 0, 1
    for piece in range(pieces):
        is_block = opened == len(preventers) or (blocked < len(blocks) and blocks[blocked, 0] < preventers[opened].time)
        start[piece] = blocks[blocked, 0] if is_block else preventers[opened].time
        while passed < len(events) and events[passed] <= start[piece]:
            passed += 1
        gap[piece], window[piece] = passed, -1 if is_block else opened
        if is_block:
            for scenario in range(width):
                end[piece, scenario] = blocks[blocked, 1]
            blocked += 1
            continue
        law = preventers[opened]
        room = events[passed] - law.time if passed < len(events) else math.inf
        since = min(events[passed - 1] if passed else 0.0, law.time - memory)
        near_tails = scenarios >= _scenarios_for_tails(preventers, opened, events, since, law.time + max(room, memory))
        is_tilted = len(tilts.densities) > 0 and tilts.densities[tilts.rows[opened], 0] > 0.0
        if is_tilted:
            outline_tilt(tilts.densities[tilts.rows[opened]], tilt)
        multiplier, opened = multiplier * _KOROBOV[round(math.log2(scenarios))] % scenarios, opened + 1
        log_fits = log_distribution(law, room)
        log_overruns = log_survival(law, room)
        log_fine = log_add(math.log1p(-law.strength), law.log_strength + log_fits)
        log_closed, log_opens = log_closed + log_fine, law.log_strength + log_fits - max(log_fine, -1e300)
        for replicate in range(replicates):
            shift = next_uniform(stream)
            for scenario in range(replicate * scenarios, (replicate + 1) * scenarios):
                point = (scenario * multiplier / scenarios + shift) % 1.0
                log_longer, weight = _tail_chance(point, near_tails, effort.far_tails and not is_tilted)
                log_longer, more = tilted(tilt, log_longer) if is_tilted else (log_longer, 0.0)
                log_weight[passed, scenario] += weight + more
                end[piece, scenario], depth[piece, scenario] = law.time, -log_longer
                if log_longer < log_opens:
                    end[piece, scenario] += min(
                        room, _window_length(law, log_longer - log_opens, log_fits, log_overruns)
                    )
    shut_until = np.zeros(width)
    for scenario in range(width):
        for piece in range(pieces):
            shut_until[scenario] = max(shut_until[scenario], end[piece, scenario])
            end[piece, scenario] = min(
                shut_until[scenario], start[piece + 1] if piece + 1 < pieces else episode.watched
            )
    return Hidden(start, gap, window, end, depth, log_weight, shut_until, log_closed)


@loop
def log_scenario_mean(logs: Floats, log_weights: Floats, scratch: Floats) -> float:
    for scenario in range(len(logs)):
        scratch[scenario] = logs[scenario] + log_weights[scenario]
    return log_mean_of(scratch) - log_mean_of(log_weights)


@loop
def _add_masses(cause: Law, start: float, ends: Floats, log_chances: Floats) -> None:
    """Add, for each scenario, the chance that the effect arrives in one piece. This is `log_mass` with one end kept."""
    low, known_high, mass = start - cause.time, math.nan, 0.0
    upper = low > cause.mean
    tail = log_tail(cause, low, upper)
    for scenario in range(len(ends)):
        high = ends[scenario] - cause.time
        if high != known_high:
            other = log_tail(cause, high, upper) if high > low else tail
            known_high, mass = high, log_subtract(tail, other) if upper else log_subtract(other, tail)
        log_chances[scenario] = log_add(log_chances[scenario], cause.log_strength + mass)


@loop
def _largest(values: Floats) -> float:
    largest = -math.inf
    for value in values:
        largest = max(largest, value)
    return largest


@subroutine
def find_losses(causes: Records, hidden: Hidden, capacity: int) -> tuple[Losses, int]:
    """The losses, and how many there are; that exceeds `capacity` if they do not fit."""
    pieces, width = hidden.end.shape
    places, summaries = np.empty((2, capacity), np.int64), np.empty((2, capacity))
    losses = Losses(places[0], places[1], np.empty((capacity, width)), summaries[0], summaries[1])
    count, first, scratch = 0, 0, np.empty(width)
    for index in range(len(causes)):
        cause = causes[index]
        while first + 1 < pieces and hidden.start[first + 1] <= cause.time:
            first += 1
        piece, log_idle = first, cause.log_idle
        while piece < pieces:
            age = hidden.start[piece] - cause.time
            if log_survival(cause, age) < log_idle + _LOG_NEGLIGIBLE:
                break
            if count == capacity:
                return losses, capacity + 1
            gap, chance = hidden.gap[piece], losses.log_chance[count]
            for scenario in range(width):
                chance[scenario] = -math.inf
            while piece < pieces and hidden.gap[piece] == gap:
                _add_masses(cause, hidden.start[piece], hidden.end[piece], chance)
                piece += 1
            losses.cause[count], losses.gap[count] = index, gap
            losses.log_mean[count] = log_scenario_mean(chance, hidden.log_weight[gap], scratch)
            losses.log_most[count] = _largest(chance)
            if losses.log_most[count] > log_idle + _LOG_NEGLIGIBLE:
                log_idle = log_add(log_idle, losses.log_mean[count])
                count += 1
    return losses, count
