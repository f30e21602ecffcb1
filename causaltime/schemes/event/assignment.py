"""The single best assignment of events to causes, with the prices that prove it best (the Hungarian method).

Weights are log odds: a cause explaining an event, against its leaving no effect. At these prices no pair is worth more
than its event's profit, so how far a pair falls short says how much the data count against it. That holds however far
out in the tail its delay lies, where a cut on the delay alone would make real trials impossible.
"""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import loop, subroutine
from causaltime.kernels.constants import ZERO
from causaltime.kernels.law_record import Law
from causaltime.kernels.laws import (
    log_recorded,
)
from causaltime.model.arrays import Floats, Ints, Records
from causaltime.schemes.event.causes import log_effect

BACKGROUND = -1
_BOUND = 30.0
"""A cause with log odds over twice this is bound to act, as at strength 1."""
_FLOOR = 1e4
"""Stands in for the log odds against a background that does not exist."""


class Assignment(NamedTuple):
    cause: Ints
    """[event]: its cause, or BACKGROUND."""
    profit: Floats
    """[event]"""
    price: Floats
    """[cause]"""
    ceiling: Floats
    """[cause]: the most that this cause or any before it offers, before the delay's density."""
    earlier: Ints
    """[event]: how many causes come before it."""


@loop
def out_of_reach(delays: Records, lag: float, wanted: float) -> bool:
    """Whether every delay law's log density stays under `wanted`, from this lag on."""
    for index in range(len(delays)):
        law = delays[index]
        if lag <= law.mode + law.step or log_recorded(law, lag) > wanted:
            return False
    return True


@loop
def _is_bound(cause: Law) -> bool:
    return bool(cause.log_strength - cause.log_idle > 2.0 * _BOUND)


@loop
def _raise_prices(
    causes: Records,
    delays: Records,
    events: Floats,
    log_background: Floats,
    best: Assignment,
    event_of: Ints,
    first: int,
) -> float:
    """Raise the prices of the bound causes from `first` on, all taken, as far as their events will pay; return scans.

    Left cheap, they would tempt every later event, and each search would run back through the whole timeline.
    """
    rise, scans = math.inf, 0.0
    for taken in range(first, len(event_of)):
        if not _is_bound(causes[taken]):
            continue
        event = event_of[taken]
        profit = best.profit[event]
        rise = min(rise, profit - (log_background[event] + _BOUND if log_background[event] > -math.inf else -_FLOOR))
        for index in range(best.earlier[event] - 1, -1, -1):
            cause, scans = causes[index], scans + 1.0
            if index < first or not _is_bound(cause):
                rise = min(rise, profit - (log_effect(cause, events[event]) - cause.log_idle - best.price[index]))
            if index < first and out_of_reach(delays, events[event] - cause.time, profit - rise - best.ceiling[index]):
                break
    for taken in range(first, len(event_of) if rise > 0.0 else first):
        if _is_bound(causes[taken]):
            best.price[taken] += rise
            best.profit[event_of[taken]] -= rise
    return scans


class _Search(NamedTuple):
    """Room for Dijkstra's search from a new event, through taken causes, to a free cause or the background."""

    event_of: Ints
    """[cause]: the event that has it, or -1."""
    distance: Floats
    reached_from: Ints
    """[cause]: the event that would take it over."""
    frontier: Ints
    """The causes reached so far, the settled ones first."""


class _Path(NamedTuple):
    """The shortest way found so far, which ends with this event taking this cause."""

    length: float
    event: int
    cause: int


@loop
def _scan(
    causes: Records,
    delays: Records,
    time: float,
    event: int,
    so_far: float,
    best: Assignment,
    search: _Search,
    shortest: _Path,
    reached: int,
) -> tuple[_Path, int, int]:
    """Offer each earlier cause to an event `so_far` along the path. Returns the shortest, the reached and the scans."""
    start, least = so_far + best.profit[event], so_far if reached else -math.inf
    for index in range(best.earlier[event] - 1, -1, -1):
        cause = causes[index]
        effect = log_effect(cause, time)
        step = start - (effect - cause.log_idle - best.price[index])
        if step >= shortest.length:
            wanted = start - shortest.length - best.ceiling[index]
            if effect - cause.log_strength <= wanted and out_of_reach(delays, time - cause.time, wanted):
                return shortest, reached, best.earlier[event] - index
        elif search.event_of[index] < 0:
            shortest = _Path(max(step, least), event, index)
        elif max(step, least) < search.distance[index]:
            if search.distance[index] == math.inf:
                search.frontier[reached], reached = index, reached + 1
            search.distance[index], search.reached_from[index] = max(step, least), event
    return shortest, reached, best.earlier[event]


@loop
def _add_event(
    causes: Records,
    delays: Records,
    events: Floats,
    log_background: Floats,
    new: int,
    best: Assignment,
    search: _Search,
) -> tuple[int, int]:
    """Make room for one more event, by a shortest augmenting path.

    Returns the first cause whose price rose, or -1 if no assignment can explain the event; and the scans.
    """
    event_of, distance, reached_from, frontier = search
    shortest, event, so_far, settled, reached, scans = _Path(math.inf, new, ZERO + BACKGROUND), new, 0.0, 0, ZERO, 0
    while True:
        length = so_far + best.profit[event] - log_background[event]
        if length < shortest.length:
            shortest = _Path(length, event, ZERO + BACKGROUND)
        shortest, reached, more = _scan(causes, delays, events[event], event, so_far, best, search, shortest, reached)
        nearest, scans = settled, scans + more
        for place in range(settled, reached):
            nearest = place if distance[frontier[place]] < distance[frontier[nearest]] else nearest
        if settled == reached or distance[frontier[nearest]] >= shortest.length:
            break
        frontier[settled], frontier[nearest] = frontier[nearest], frontier[settled]
        event, so_far, settled = event_of[frontier[settled]], distance[frontier[settled]], settled + 1
    if shortest.length == math.inf:
        return -1, scans

    best.profit[new], stale = -shortest.length, best.earlier[new]
    for place in range(reached):
        index = frontier[place]
        if place < settled:
            best.price[index] += shortest.length - distance[index]
            best.profit[event_of[index]] -= shortest.length - distance[index]
            stale = min(stale, index)
        distance[index] = math.inf
    _, event, cause = shortest
    while True:
        freed, best.cause[event] = best.cause[event], cause
        if cause != BACKGROUND:
            event_of[cause] = event
        if event == new:
            return stale, scans
        event, cause = reached_from[freed], freed


@subroutine
def assign(
    causes: Records, delays: Records, events: Floats, log_background: Floats, most_scans: float
) -> tuple[Assignment, float, bool]:
    """The best assignment, the scans that it took, and whether there is one. Gives up past `most_scans`."""
    count, size = len(causes), len(events)
    best = Assignment(
        np.empty(size, np.int64), np.zeros(size), np.zeros(count), np.empty(count), np.empty(size, np.int64)
    )
    search = _Search(
        np.full(count, -1, np.int64), np.full(count, math.inf), np.empty(count, np.int64), np.empty(count, np.int64)
    )
    scans, seen, stale, unraised, untaken = 0.0, 0, 0, ZERO, 0
    for new in range(size + 1):
        while seen < count and (new == size or causes[seen].time < events[new]):
            seen += 1
        for index in range(stale, seen):
            offer = causes[index].log_strength - causes[index].log_idle - best.price[index]
            best.ceiling[index] = max(offer, best.ceiling[index - 1]) if index else offer
        if new == size or scans > most_scans:
            break
        best.earlier[new], best.cause[new] = seen, BACKGROUND
        stale, more = _add_event(causes, delays, events, log_background, new, best, search)
        scans += more
        if stale < 0:
            return best, scans, False
        while untaken < seen and (search.event_of[untaken] >= 0 or not _is_bound(causes[untaken])):
            untaken += 1
        if untaken == seen:
            scans += _raise_prices(causes, delays, events, log_background, best, search.event_of[:seen], unraised)
            stale, unraised = min(stale, unraised), seen
    return best, scans, True
