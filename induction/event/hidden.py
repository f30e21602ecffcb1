"""The time in which a node shows nothing: its blocks, and draws of its prevention windows.

The scored events cut a timeline into gaps: gap g ends at event g, and the last at the end of the watch. A window must
close within its gap, so it is drawn given that it does. Each set of draws is a lane.
"""

import math
from typing import NamedTuple

import numpy as np

from induction.arrays import Floats, Ints
from induction.event.causes import Episode, Records
from induction.gamma import log_add, log_distribution, log_mass, log_survival, quantile
from induction.jit import subroutine

_LOG_NEGLIGIBLE = math.log(1e-13)
MOST_LANES = 1 << 15
_KOROBOV = (1, 1, 1, 3, 5, 13, 25, 53, 115, 187, 389, 549, 1797, 1587, 4361, 8015)
"""Entry m generates a lattice of 2^m points: the multiplier with the least worst-case error over 2 to 7 dimensions.
Successive windows take its successive powers, so any run of neighbours is covered equally well."""
_NEAR = 8


class Hidden(NamedTuple):
    """Disjoint pieces of hidden time, one for each block or window, in time order."""

    start: Floats
    gap: Ints
    end: Floats
    """[piece, lane]"""
    log_weight: Floats
    """[piece, lane]: the lane's importance weight."""
    log_closed: float
    """The log chance that every window closed before the next event."""


class Losses(NamedTuple):
    """For each cause and each gap within its reach, the chance that its effect arrived there in hidden time."""

    cause: Ints
    gap: Ints
    log_chance: Floats
    """[loss, lane]"""
    log_mean: Floats
    """[loss]: the chance averaged over lanes."""


@subroutine
def _lattice_point(point: float, reach_tails: bool) -> tuple[float, float]:
    """Map a point of a shifted lattice so that the integrand is periodic; also gives the point's log weight.

    A missing effect or tick often needs an unusual window, so points are drawn towards both tails if the lattice is
    large enough to average the weights away.
    """
    if not reach_tails:
        return abs(2.0 * point - 1.0), 0.0
    turn = 2.0 * math.pi * point
    return point - 0.999 * math.sin(turn) / (2.0 * math.pi), math.log1p(-0.999 * math.cos(turn))


@subroutine
def _has_tail(preventers: Records, index: int, events: Floats) -> bool:
    """Whether a window's being unusually long could show: the next event or window does not come first."""
    law, following = preventers[index], np.searchsorted(events, preventers[index].time, "right")
    usual_end = law.time + law.shape / law.rate
    masked = index + 1 < len(preventers) and preventers[index + 1].time < usual_end
    return not masked and (following == len(events) or events[following] > usual_end + math.sqrt(law.shape) / law.rate)


@subroutine
def _lanes_for_tails(preventers: Records, index: int, events: Floats, low: float, high: float) -> float:
    """The lanes needed to reach this window's tails, along with those of the others that open between two times."""
    lanes = 1.0 if _has_tail(preventers, index, events) else math.inf
    for near in range(max(index - _NEAR, 0), min(index + _NEAR, len(preventers))):
        if low <= preventers[near].time <= high:
            lanes *= 8.0 if _has_tail(preventers, near, events) else 1.5
    return lanes


@subroutine
def hide(preventers: Records, episode: Episode, memory: float, lanes: int, replicates: int) -> Hidden:
    """`memory` is how far beyond its gap a window's effect is entangled with other windows'."""
    events, blocks = episode.events, episode.blocks
    pieces, width = len(preventers) + len(blocks), lanes * replicates
    start, gap = np.empty(pieces), np.empty(pieces, np.int64)
    end, log_weight = np.empty((pieces, width)), np.zeros((pieces, width))
    log_closed, opened, blocked, passed, multiplier = 0.0, 0, 0, 0, 1
    for piece in range(pieces):
        is_block = opened == len(preventers) or (blocked < len(blocks) and blocks[blocked, 0] < preventers[opened].time)
        start[piece] = blocks[blocked, 0] if is_block else preventers[opened].time
        while passed < len(events) and events[passed] <= start[piece]:
            passed += 1
        gap[piece] = passed
        if is_block:
            for lane in range(width):
                end[piece, lane] = blocks[blocked, 1]
            blocked += 1
            continue
        law = preventers[opened]
        room = events[passed] - law.time if passed < len(events) else math.inf
        since = min(events[passed - 1] if passed else 0.0, law.time - memory)
        reach_tails = lanes >= _lanes_for_tails(preventers, opened, events, since, law.time + max(room, memory))
        multiplier, opened = multiplier * _KOROBOV[round(math.log2(lanes))] % lanes, opened + 1
        log_fits = log_distribution(room, law.shape, law.rate, law.scale)
        log_fine = log_add(math.log1p(-law.strength), law.log_strength + log_fits)
        log_closed += log_fine
        opens = math.exp(law.log_strength + log_fits - log_fine)
        for replicate in range(replicates):
            shift = np.random.random()
            for lane in range(replicate * lanes, (replicate + 1) * lanes):
                point = (lane * multiplier / lanes + shift) % 1.0
                point, log_weight[piece, lane] = _lattice_point(point, reach_tails)
                end[piece, lane] = law.time
                if point > 1.0 - opens:
                    log_below = log_fits + math.log((point - (1.0 - opens)) / opens)
                    end[piece, lane] += min(room, quantile(log_below, False, law.shape, law.rate, law.scale))
    for lane in range(width):
        covered = 0.0
        for piece in range(pieces):
            covered = max(covered, end[piece, lane])
            end[piece, lane] = min(covered, start[piece + 1] if piece + 1 < pieces else episode.watched)
    return Hidden(start, gap, end, log_weight, log_closed)


@subroutine
def log_mean_of(logs: Floats) -> float:
    largest, total = -math.inf, 0.0
    for value in logs:
        largest = max(largest, value)
    if largest == -math.inf:
        return largest
    for value in logs:
        total += math.exp(value - largest)
    return largest + math.log(total / len(logs))


@subroutine
def find_losses(causes: Records, hidden: Hidden, capacity: int) -> tuple[Losses, int]:
    """The losses, and how many there are; that exceeds `capacity` if they do not fit."""
    pieces, width = hidden.end.shape
    losses = Losses(
        np.empty(capacity, np.int64), np.empty(capacity, np.int64), np.empty((capacity, width)), np.empty(capacity)
    )
    count, first = 0, 0
    for index in range(len(causes)):
        cause = causes[index]
        while first + 1 < pieces and hidden.start[first + 1] <= cause.time:
            first += 1
        piece, log_idle = first, cause.log_idle
        while piece < pieces:
            age = hidden.start[piece] - cause.time
            if log_survival(age, cause.shape, cause.rate, cause.scale) < log_idle + _LOG_NEGLIGIBLE:
                break
            if count == capacity:
                return losses, capacity + 1
            gap, chance = hidden.gap[piece], losses.log_chance[count]
            for lane in range(width):
                chance[lane] = -math.inf
            while piece < pieces and hidden.gap[piece] == gap:
                low, known_high, mass = hidden.start[piece] - cause.time, math.nan, 0.0
                for lane in range(width):
                    high = hidden.end[piece, lane] - cause.time
                    if high != known_high:
                        known_high, mass = high, log_mass(low, high, cause.shape, cause.rate, cause.scale)
                    chance[lane] = log_add(chance[lane], cause.log_strength + mass)
                piece += 1
            losses.cause[count], losses.gap[count], losses.log_mean[count] = index, gap, log_mean_of(chance)
            if losses.log_mean[count] > log_idle + _LOG_NEGLIGIBLE:
                log_idle = log_add(log_idle, losses.log_mean[count])
                count += 1
    return losses, count
