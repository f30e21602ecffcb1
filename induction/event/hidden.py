"""The time in which a node shows nothing: its blocks, and draws of its prevention windows.

The scored events cut a timeline into gaps: gap g ends at event g, and the last at the end of the watch. A window must
close within its gap, so it is drawn given that it does. Each set of draws is a lane.
"""

import math
from typing import NamedTuple

import numpy as np

from induction.arrays import Floats, Ints
from induction.event.causes import Records
from induction.gamma import log_add, log_distribution, log_mass, log_survival, quantile
from induction.jit import subroutine

_LOG_NEGLIGIBLE = math.log(1e-13)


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
def _lattice_point(lane: int, lanes: int, multiplier: int, shift: float) -> tuple[float, float]:
    """A point of a randomly shifted lattice on (0, 1), and its log weight.

    Points are drawn towards both ends, where a missing effect or tick is often explained; that also makes the
    integrand periodic, which is what a lattice needs.
    """
    point = (lane * multiplier / lanes + shift) % 1.0
    if lanes < 4:
        return point, 0.0
    turn = 2.0 * math.pi * point
    return point - 0.95 * math.sin(turn) / (2.0 * math.pi), math.log1p(-0.95 * math.cos(turn))


@subroutine
def hide(preventers: Records, blocks: Floats, events: Floats, watched: float, lanes: int, replicates: int) -> Hidden:
    pieces, width = len(preventers) + len(blocks), lanes * replicates
    start, gap = np.empty(pieces), np.empty(pieces, np.int64)
    end, log_weight = np.empty((pieces, width)), np.zeros((pieces, width))
    golden = int(0.381966 * lanes) | 1
    log_closed, multiplier, opened, blocked, passed = 0.0, 1, 0, 0, 0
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
        opened += 1
        room = events[passed] - law.time if passed < len(events) else math.inf
        log_fits = log_distribution(room, law.shape, law.rate, law.scale)
        log_fine = log_add(math.log1p(-law.strength), law.log_strength + log_fits)
        log_closed += log_fine
        opens = math.exp(law.log_strength + log_fits - log_fine)
        for replicate in range(replicates):
            shift = np.random.random()
            for lane in range(replicate * lanes, (replicate + 1) * lanes):
                point, log_weight[piece, lane] = _lattice_point(lane, lanes, multiplier, shift)
                end[piece, lane] = law.time
                if point > 1.0 - opens:
                    log_below = log_fits + math.log((point - (1.0 - opens)) / opens)
                    end[piece, lane] += min(room, quantile(log_below, False, law.shape, law.rate, law.scale))
        multiplier = multiplier * golden % lanes
    for lane in range(width):
        covered = 0.0
        for piece in range(pieces):
            covered = max(covered, end[piece, lane])
            end[piece, lane] = min(covered, start[piece + 1] if piece + 1 < pieces else watched)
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
