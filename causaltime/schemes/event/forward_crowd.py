"""Carrying the forward filter on where more causes are live than it has slots, as when a cycle explodes.

Among so many, causes that came close together are as good as one kind, and a state need only count how many of each
kind still wait. A few such states are kept for each family, as particles: each gives an event to one cause, by chance.
"""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.chance import Stream, next_uniform
from causaltime.kernels.compiling import kernel, loop, subroutine
from causaltime.kernels.constants import ZERO
from causaltime.model.arrays import Floats, Ints, Records
from causaltime.schemes.event.live_causes import LIVE, Feed, Subject, age, density, laws_of, unblocked

_PARTICLES, _BETWEEN_RESAMPLING = 8, 16
_ALONE, _MOST_KINDS = 24, 512
"""So many causes are live before any are taken as one kind; and the most kinds."""
_KINDS_IN_AN_SD, _NEGLIGIBLE = 3.0, 1e-4
_STRAY = 1e-9
"""Events in an SD of the delay that nothing need explain, so that a particle which chose badly does not end the run."""
_MEMORY = 3.0
"""How far back the past is read, in delays that are three SDs longer than the mean."""


class _Crowd(NamedTuple):
    """A column is one particle of one of the `families`."""

    families: Ints
    kinds: Records
    waiting: Floats
    """[kind, column]"""
    log_weights: Floats
    """[column], which leave out the waiting causes' chances of being idle."""
    sums: Floats
    """[kind + 1, column]: room to work."""


@subroutine
def _new_crowd(families: Ints) -> _Crowd:
    columns = len(families) * _PARTICLES
    waiting, sums = np.empty((_MOST_KINDS, columns)), np.empty((_MOST_KINDS + 1, columns))
    return _Crowd(families, np.empty(_MOST_KINDS, LIVE), waiting, np.zeros(columns), sums)


@loop
def _activate(crowd: _Crowd, count: int, subject: Subject, laws: Records, node: int, time: float) -> int:
    """Returns how many kinds there then are."""
    law, kind, wanted = laws[min(node, len(laws) - 1)], count - 1, False
    for family in crowd.families:
        wanted = wanted or bool(subject.parents[family, node])
    if not wanted:
        return count
    while kind >= 0 and crowd.kinds[kind].node != node:
        kind -= 1
    half = law.sd / _KINDS_IN_AN_SD / 2 * (count > _ALONE)
    if kind < 0 or time > crowd.kinds[kind].time + half:
        kind, count, cause = count, count + 1, crowd.kinds[count]
        cause.time, cause.node, cause.idle, cause.failed = time + half, node, 1.0, 1.0 - law.strength
        for column in range(len(crowd.log_weights)):
            crowd.waiting[kind, column] = 0.0
    for column in range(len(crowd.log_weights)):
        crowd.waiting[kind, column] += subject.parents[crowd.families[column // _PARTICLES], node]
    return count


@loop
def _wait(crowd: _Crowd, count: int, subject: Subject, laws: Records, before: float, time: float) -> None:
    exposed = unblocked(subject.blocks, before, time)
    for kind in range(count):
        age(crowd.kinds[kind], subject, laws, before, time, exposed < time - before)
        crowd.kinds[kind].idle = max(crowd.kinds[kind].idle, 1e-100)
    for column in range(len(crowd.log_weights)):
        crowd.log_weights[column] -= subject.rates[crowd.families[column // _PARTICLES]] * exposed


@loop
def _explain(crowd: _Crowd, count: int, subject: Subject, laws: Records, time: float, luck: Stream) -> None:
    sums, waiting, columns = crowd.sums, crowd.waiting, len(crowd.log_weights)
    for column in range(columns):
        sums[0, column] = subject.rates[crowd.families[column // _PARTICLES]] + _STRAY / laws[0].sd
    for kind in range(count):
        cause, own = crowd.kinds[kind], min(crowd.kinds[kind].node, len(laws) - 1)
        odds = laws[own].strength * density(laws[own], subject.survivals[own], time - cause.time) / cause.idle
        for column in range(columns):
            sums[kind + 1, column] = sums[kind, column] + odds * waiting[kind, column]
    for column in range(columns):
        weight, low, size = sums[count, column], 0, count + 1
        share = next_uniform(luck) * weight
        while size > 1:
            low, size = low + size // 2 * (sums[low + size // 2 - 1, column] <= share), size - size // 2
        if low:
            waiting[low - 1, column] -= 1.0
            weight *= crowd.kinds[low - 1].idle
        crowd.log_weights[column] += math.log(weight)


@loop
def _resample(crowd: _Crowd, count: int, luck: Stream, scores: Floats) -> int:
    """Write each family's log-likelihood so far, and drop the kinds that can no longer act. Returns those left."""
    idle, whole, weights, kept = crowd.sums[0], crowd.log_weights, crowd.sums[-1], 0
    for column in range(len(whole)):
        idle[column] = 0.0
    for kind in range(count):
        cause = crowd.kinds[kind]
        log_idle, lives = math.log(cause.idle), cause.idle - cause.failed > _NEGLIGIBLE * cause.failed + 1e-99
        for column in range(len(whole)):
            whole[column] += log_idle * crowd.waiting[kind, column]
            idle[column] += log_idle * crowd.waiting[kind, column] * lives
            crowd.sums[kept + 1, column] = crowd.waiting[kind, column]
        crowd.kinds[kept], kept = cause, kept + lives
    for place, family in enumerate(crowd.families):
        first, peak, total = place * _PARTICLES, -math.inf, 0.0
        for column in range(first, first + _PARTICLES):
            peak = max(peak, whole[column])
        for column in range(first, first + _PARTICLES):
            total += math.exp(whole[column] - peak)
            weights[column] = total
        scores[family], source, offset = peak + math.log(total / _PARTICLES), first, next_uniform(luck)
        for column in range(first, first + _PARTICLES):
            while weights[source] < (column - first + offset) / _PARTICLES * total:
                source += 1
            whole[column] = scores[family] - idle[source]
            for kind in range(kept):
                crowd.waiting[kind, column] = crowd.sums[kind + 1, source]
    return kept


@loop
def _follow(
    crowd: _Crowd, count: int, subject: Subject, laws: Records, feed: Feed, span: Floats, luck: Stream, scores: Floats
) -> int:
    """From the first time of the span to the second. Returns how many kinds there then are, or -1 if too many."""
    clock, events = span[0], 0
    for index in range(np.searchsorted(feed.times, clock, "right"), len(feed.times) + 1):
        over = index == len(feed.times) or feed.times[index] > span[1]
        time = span[1] if over else feed.times[index]
        own, full = (
            not over and feed.nodes[index] == subject.node and not feed.given[index],
            count + 2 >= _MOST_KINDS,
        )
        if over or own or full:
            _wait(crowd, count, subject, laws, clock, time)
            clock, events = time, events + own
        if own:
            _explain(crowd, count, subject, laws, time, luck)
        if over or full or events == _BETWEEN_RESAMPLING:
            count, events = _resample(crowd, count, luck, scores), 0
        if over or count + 2 >= _MOST_KINDS:
            return count if over else -1
        count = _activate(crowd, count, subject, laws, feed.nodes[index], time)
    return count


@subroutine
def _copied(start: _Crowd, count: int, families: Ints) -> _Crowd:
    crowd = _new_crowd(families)
    for kind in range(count):
        crowd.kinds[kind] = start.kinds[kind]
    for column in range(len(crowd.log_weights)):
        source = families[column // _PARTICLES] * _PARTICLES + column % _PARTICLES
        crowd.log_weights[column] = start.log_weights[source]
        for kind in range(count):
            crowd.waiting[kind, column] = start.waiting[kind, source]
    return crowd


@kernel
def carry_on(subject: Subject, past: Feed, futures: Feed, times: Floats, luck: Stream, scores: Floats) -> float:
    """Fill in the NaN among scores [future, time, family], by adding what each step brings. Returns the work done.

    The first time is now, where the past ends, and has no NaN.
    """
    laws, everyone, memory = laws_of(subject), np.arange(scores.shape[2]), 0.0
    for law in laws:
        memory = max(memory, _MEMORY * (law.mean + 3.0 * law.sd))
    start, so_far, span = _new_crowd(everyone), np.empty((len(times), len(everyone))), np.empty(2)
    span[0], span[1] = times[0] - memory, times[0]
    live, work = _follow(start, ZERO, subject, laws, past, span, luck, so_far[0]), 0.0
    for future in range(len(scores) if live >= 0 else 0):
        last, families, size = np.searchsorted(times, futures.until[future], "right") - 1, np.empty_like(everyone), 0
        for family in everyone:
            families[size], size = family, size + (last > 0 and math.isnan(scores[future, last, family]))
        if not size:
            continue
        crowd, count = _copied(start, live, families[:size]), live
        own = slice(futures.starts[future], futures.starts[future + 1])
        feed = Feed(futures.times[own], futures.nodes[own], futures.given[own], futures.starts, futures.until)
        for step in range(1, last + 1):
            count = _follow(crowd, count, subject, laws, feed, times[step - 1 :], luck, so_far[step])
            if count < 0:
                break
            for family in crowd.families:
                if math.isnan(scores[future, step, family]):
                    gain = so_far[step, family] - so_far[step - 1, family]
                    scores[future, step, family] = scores[future, step - 1, family] + gain
        work += np.searchsorted(feed.times, times[last]) * (0.3 + 0.15 * size)
    return work
