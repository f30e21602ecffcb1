"""The single best assignment of events to causes, with the prices that prove it best (the Hungarian method).

Weights are log odds: a cause explaining an event, against its leaving no effect. At these prices no pair is worth more
than its event's profit, so how far a pair falls short says how much the data count against it. That holds however far
out in the tail its delay lies, where a cut on the delay alone would make real trials impossible.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from causaltime.kernels.compiling import loop, subroutine
from causaltime.kernels.gamma import log_density
from causaltime.model.arrays import Floats, Ints
from causaltime.schemes.event.causes import Records, log_effect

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
        if law.rate * lag < law.shape - 1.0 or log_density(lag, law.shape, law.rate, law.scale) >= wanted:
            return False
    return True


@loop
def _is_bound(cause: Any) -> bool:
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


@subroutine
def assign(
    causes: Records, delays: Records, events: Floats, log_background: Floats, most_scans: float
) -> tuple[Assignment, float]:
    """Add the events in time order, each by a shortest augmenting path. Gives up once it passes `most_scans`."""
    cause_of, earlier = np.empty(len(events), np.int64), np.empty(len(events), np.int64)
    profit, price, ceiling = np.zeros(len(events)), np.zeros(len(causes)), np.empty(len(causes))
    event_of, reached_from = np.full(len(causes), -1, np.int64), np.empty(len(causes), np.int64)
    distance, frontier = np.full(len(causes), math.inf), np.empty(len(causes), np.int64)
    best = Assignment(cause_of, profit, price, ceiling, earlier)
    scans, seen, stale, unraised, untaken = 0.0, 0, 0, 0, 0
    for newcomer in range(len(events) + 1):
        while seen < len(causes) and (newcomer == len(events) or causes[seen].time < events[newcomer]):
            seen += 1
        for index in range(stale, seen):
            offer = causes[index].log_strength - causes[index].log_idle - price[index]
            ceiling[index] = max(offer, ceiling[index - 1]) if index else offer
        if newcomer == len(events) or scans > most_scans:
            break
        earlier[newcomer], cause_of[newcomer], stale = seen, BACKGROUND, seen

        # Dijkstra's search, which ends at a free cause or at the background. `frontier[:settled]` is final.
        shortest, last_event, last_cause = math.inf, newcomer, BACKGROUND
        event, so_far, settled, reached = newcomer, 0.0, 0, 0
        while True:
            start = so_far + profit[event]
            if start - log_background[event] < shortest:
                shortest, last_event, last_cause = start - log_background[event], event, BACKGROUND
            for index in range(earlier[event] - 1, -1, -1):
                cause = causes[index]
                scans += 1.0
                effect = log_effect(cause, events[event])
                step = start - (effect - cause.log_idle - price[index])
                if step >= shortest:
                    wanted = start - shortest - ceiling[index]
                    if effect - cause.log_strength < wanted and out_of_reach(
                        delays, events[event] - cause.time, wanted
                    ):
                        break
                    continue
                step = step if event == newcomer else max(step, so_far)
                if event_of[index] < 0:
                    shortest, last_event, last_cause = step, event, index
                elif step < distance[index]:
                    if distance[index] == math.inf:
                        frontier[reached] = index
                        reached += 1
                    distance[index], reached_from[index] = step, event
            nearest = settled
            for place in range(settled, reached):
                if distance[frontier[place]] < distance[frontier[nearest]]:
                    nearest = place
            if settled == reached or distance[frontier[nearest]] >= shortest:
                break
            frontier[settled], frontier[nearest] = frontier[nearest], frontier[settled]
            event, so_far = event_of[frontier[settled]], distance[frontier[settled]]
            settled += 1

        profit[newcomer] = -shortest
        for place in range(reached):
            index = frontier[place]
            if place < settled:
                price[index] += shortest - distance[index]
                profit[event_of[index]] -= shortest - distance[index]
                stale = min(stale, index)
            distance[index] = math.inf
        while True:
            freed, cause_of[last_event] = cause_of[last_event], last_cause
            if last_cause != BACKGROUND:
                event_of[last_cause] = last_event
            if last_event == newcomer:
                break
            last_event, last_cause = reached_from[freed], freed

        while untaken < seen and (event_of[untaken] >= 0 or not _is_bound(causes[untaken])):
            untaken += 1
        if untaken == seen:
            scans += _raise_prices(causes, delays, events, log_background, best, event_of[:seen], unraised)
            stale, unraised = min(stale, unraised), seen
    return best, scans


@subroutine
def log_greedy(causes: Records, events: Floats, log_rate: float) -> float:
    """The log weight of one passable assignment, in linear time: for a family too tangled to sum at this effort."""
    waiting, oldest, top, seen, total = np.empty(len(causes), np.int64), 0, 0, 0, 0.0
    for index in range(len(causes)):
        total += causes[index].log_idle
    for time in events:
        while seen < len(causes) and causes[seen].time < time:
            waiting[top], top, seen = seen, top + 1, seen + 1
        by_oldest = by_newest = -math.inf
        if top > oldest:
            by_oldest = log_effect(causes[waiting[oldest]], time) - causes[waiting[oldest]].log_idle
            by_newest = log_effect(causes[waiting[top - 1]], time) - causes[waiting[top - 1]].log_idle
        total += max(log_rate, by_oldest, by_newest)
        if by_oldest > max(log_rate, by_newest):
            oldest += 1
        elif by_newest > log_rate:
            top -= 1
    return total
