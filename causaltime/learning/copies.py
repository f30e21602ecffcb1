"""Copies of a cause that would do as well as the original if it had no link, for `controls` to compare it with."""

import math

import numpy as np

from causaltime.learning.recording import HORIZON, Recording
from causaltime.model.arrays import Floats, Ints

_SHIFTS = 8
"""Each is taken both ways."""
_ANCHORS, _FOLLOWERS, _FEWEST_PAIRS = 48, 1024, 10_000
"""Lags are read from so many activations to so many after each; in a short series, from more."""
_NEAREST, _TALLEST, _CHECKED = 24, 48, 400
"""The recurring lags that are tried, and the activations that they are tried on."""
_SURPRISE = 3.0
"""In nats, beyond the best that chance would give. It is low, since the lags are then checked."""
_AS_GOOD = 3.5
"""In standard errors: how much less often than the best a lag may recur. Without weekends, only weeks will do."""
_PROBES = np.array([1, 2, 0.618, 1.414])
"""Multiples of a lag: two at which a schedule repeats, and two at which none does."""
_SHARP = 1.7
"""How many times as often as by chance a schedule repeats. A smooth rhythm falls short, and the background has that."""
_FAR_TURNS, _KEPT_UP = 4, 0.7
"""After so many turns, a schedule still repeats at least this share as often as after one."""
_FEWEST, _FEW = 4, 100
"""Activations: to have a schedule at all, and for a second, looser look."""


def _surprise(seen: Floats, expected: Floats) -> Floats:
    seen, expected = np.maximum(seen, 1e-9), np.maximum(expected, 1e-9)
    return np.where(seen > expected, seen * np.log(seen / expected) - seen + expected, 0.0)


def _within(times: Floats, centres: Floats, width: Floats | float) -> Ints:
    return np.asarray(times.searchsorted(centres + width, "right") - times.searchsorted(centres - width))


def _spans(recording: Recording, times: Floats) -> tuple[Floats, Floats]:
    """The first and the last time in each one's timeline."""
    timeline = recording.timeline_of(times)
    return times[timeline.searchsorted(timeline)], times[timeline.searchsorted(timeline, "right") - 1]


def shifted(recording: Recording, times: Floats, shift: float) -> Floats:
    """What stays within its own timeline."""
    timeline = recording.timeline_of(times)
    since = times - recording.origins[timeline] + shift
    return np.asarray(times[(since >= 0) & (since <= recording.lengths[timeline])] + shift)


def turned(recording: Recording, times: Floats, keeper: Floats, width: float) -> list[Floats]:
    """Copies moved by whole turns of a schedule that the `keeper` repeats to within this width.

    Where a copy has nothing to go on, it is the original, so that the ends of a recording favour neither.
    """
    (firsts, lasts), copies = _spans(recording, times), []
    lags = _turns(keeper, ends := _spans(recording, keeper)[1], width, recording.step)
    # A delay that was fitted to a few events is narrower than their schedule.
    lags = lags if len(lags) or len(keeper) > _FEW else _turns(keeper, ends, 3 * width, recording.step)
    for made in (each[given] for each, given in recording.sources[: len(recording.nodes)] if len(lags)):
        # What the interventions repeat is their doing, and needs no schedule behind it.
        if len(made) >= _FEWEST and (_within(made, made + lags[0], 2 * width) > 0).mean() > 0.5:
            return []
    for lag in lags:
        for shift in (lag, -lag):
            lands, covered = (
                (times + way >= firsts - 2 * width) & (times + way <= lasts + 2 * width) for way in (shift, -shift)
            )
            if 3 * lands.sum() >= len(times):
                copies.append(np.sort(np.append(times[lands] + shift, times[~covered])))
    return copies


def _turns(times: Floats, lasts: Floats, width: float, step: float) -> Floats:
    """The shortest of the lags that recur as reliably as any. `lasts` is the last time in each one's timeline."""
    lags = _recurring(times, width, step) if len(times) >= _FEWEST else times[:0]
    if not len(lags):
        return lags
    (once, twice, *between), counts = _repeats(times, lasts, np.multiply.outer(_PROBES, lags), width)
    # Two bursts make the lag between them common. Only a schedule comes round again after that, too.
    chance = np.mean(between, axis=0)
    usable = (2 * counts[0] >= len(_sample(times)) - 1) & (once > chance) & (2 * (twice - chance) >= once - chance)
    best, turns = once[usable].max(initial=0.0), counts[0]
    if not (_surprise(once * turns, np.maximum(_SHARP * chance.mean() * turns, 0.5))[usable] > _SURPRISE).any():
        return lags[:0]
    lags = lags[usable & (once >= best - _AS_GOOD * np.sqrt(best * (1 - best) / turns))][:_SHIFTS]
    lags = _sharpened(times, lags, 3 * width)
    # A pacemaker's errors add up from turn to turn, and a schedule's do not. What keeps up with one is following it.
    (near, far), counts = _repeats(times, lasts, np.multiply.outer([1, _FAR_TURNS], lags[:1]), width)
    wanders = (far < _KEPT_UP * near) & (far < near - _AS_GOOD * np.sqrt(near * (1 - near) / counts[1]))
    return lags[:0] if (wanders & (counts[1] > _FEWEST)).any() else np.unique(np.rint(lags / step) * step)


def _sample(values: Floats) -> Floats:
    return values[:: 1 + len(values) // _CHECKED]


def _repeats(times: Floats, lasts: Floats, lags: Floats, width: float) -> tuple[Floats, Ints]:
    """For each lag: the share of activations that come again after it, and how many had the time to."""
    due = _sample(times) + lags[..., np.newaxis]
    reached = due <= _sample(lasts) + width
    counts = np.maximum(reached.sum(axis=-1), 1)
    return ((_within(times, due, width) > 0) & reached).sum(axis=-1) / counts, counts


def _sharpened(times: Floats, lags: Floats, reach: float) -> Floats:
    """Each as the mean over all the turns. A copy that is a little off would make the original seem to do better."""
    due = times + lags[:, np.newaxis]
    later = times.searchsorted(due).clip(1, len(times) - 1)
    early, late = times[later - 1] - due, times[later] - due
    errors = np.where(-early < late, early, late)
    near = np.abs(errors) < reach
    return np.asarray(lags + (errors * near).sum(axis=1) / np.maximum(near.sum(axis=1), 1))


def _recurring(times: Floats, width: float, step: float) -> Floats:
    """Sorted lags that are far commoner than those around them. Bursts make short lags common, but not such peaks."""
    followers = min(len(times) - 1, _FOLLOWERS)
    anchors = np.arange(0, len(times), 1 + len(times) // max(_ANCHORS, _FEWEST_PAIRS // followers))[:, np.newaxis]
    lags = (np.append(times, np.full(followers, math.inf))[anchors + 1 + np.arange(followers)] - times[anchors]).ravel()
    lags = np.sort(lags[lags < HORIZON])
    tried = lags[lags > 3 * width]
    tried = tried[np.diff(np.floor(2 * tried / width), prepend=-1) > 0]
    seen = _within(lags, tried, width)
    expected = _within(lags, tried, tried / 2) * 2 * width / tried
    peaks = _surprise(seen.astype(np.float64) - 1, expected) > _SURPRISE + math.log(1 + len(tried) / 4)
    tried, seen = tried[peaks], seen[peaks]
    # Of each run of neighbours, the tallest.
    runs = (np.diff(tried, prepend=-math.inf) > width).cumsum()
    order = np.lexsort((-seen, runs))
    tops = order[np.diff(runs[order], prepend=0) > 0]
    centres = tried[np.union1d(tops[:_NEAREST], tops[(-seen[tops]).argsort(kind="stable")[:_TALLEST]])]
    for _ in range(3):
        centres = lags[(lags.searchsorted(centres - width) + lags.searchsorted(centres + width, "right") - 1) // 2]
    return np.unique(np.rint(centres / step) * step)


def swapped(recording: Recording, times: Floats, width: float) -> list[Floats]:
    """Copies in which each timeline has the activations of a neighbour, if they come at like times since the start."""
    count, lengths, timeline = len(recording.origins), recording.lengths, recording.timeline_of(times)
    since = times - recording.origins[timeline]
    pooled = np.sort(since)
    seen = _within(pooled, since, width).sum() - _within(times, times, width).sum()
    sizes = np.bincount(timeline, minlength=count)
    expected = 2 * width * ((sizes / np.maximum(lengths, width)) @ (len(times) - sizes))
    if _surprise(np.array(seen / 2), np.array(expected / 2)) < _SURPRISE:
        return []
    copies = []
    for shift in dict.fromkeys(way * each % count for each in range(1, min(_SHIFTS + 1, count)) for way in (1, -1)):
        taker, giver = (timeline + shift) % count, (timeline - shift) % count
        taken = (recording.origins[taker] + since)[since <= lengths[taker]]
        copies.append(np.sort(np.append(taken, times[since > lengths[giver]])))
    return copies
