"""What the times alone say: the step of the clock, the rhythms that the nodes keep, and who goes first in a tie."""

import numpy as np

from causaltime.model.arrays import Floats

_OFF_LATTICE = 0.02
"""Of a step: how far rounding may put a time from its tick."""
_MOST_DIVISIONS = 60
"""The least gap in a short trial may span many ticks. Finer clocks than this are as good as continuous."""
_COMMON_GAPS = 20
"""This many least gaps, among ties, mark a coarse clock even if its ticks are uneven, as a screen's frames are."""
_FEWEST_CYCLES = 4
_MOST_BINS = 2**15
_RHYTHM_SURPRISE = 7.0
"""How far, in nats, a peak of the spectrum must stand above the highest that chance would give."""


def clock_step(gaps: Floats, lengths: Floats) -> float:
    """The step, from the gaps between successive times and the timelines' lengths, in units of the longest."""
    positive = np.concatenate((gaps[gaps > 0], lengths[lengths > 0]))
    least = float(positive.min(initial=1.0))
    if (gaps == 0).any() and np.count_nonzero(positive < 1.5 * least) >= _COMMON_GAPS:
        return least
    short = np.partition(positive, min(len(positive), 256) - 1)[:256] if len(positive) else positive
    ticks = short * (np.arange(1, _MOST_DIVISIONS + 1) / least)[:, np.newaxis]
    fits = (np.abs(ticks - np.rint(ticks)) < _OFF_LATTICE).all(axis=1)
    if fits.any() and len(np.unique(short)) > 2:
        return least / (1 + int(fits.argmax()))
    return min(least / _MOST_DIVISIONS, 1e-3)


def rhythms(events: list[Floats], interventions: Floats, step: float) -> list[float]:
    """Up to two periods that the nodes keep, in any phase, and the interventions do not. Times run from 0 to 1."""
    busy = [times for times in events if len(times) >= 8 * _FEWEST_CYCLES]
    if len(busy) < 2:
        return []
    bins = int(min(_MOST_BINS, 0.5 / step, max(map(len, busy))))
    if bins < 8 * _FEWEST_CYCLES:
        return []
    # The second strongest node decides: a rhythm that one node keeps alone can mislead about no link.
    power = np.sort([_whitened(times, bins) for times in busy], axis=0)[-2:]
    score = np.minimum(power.sum(axis=0), 4 * power[0])
    cycles = np.arange(len(score)) / 4
    score[cycles < _FEWEST_CYCLES] = 0.0
    found: list[float] = []
    while len(found) < 2 and score.max() > np.log(bins * len(busy) ** 2) + _RHYTHM_SURPRISE:
        peak = int(score.argmax())
        below, top, above = np.sqrt(power.sum(axis=0)[np.minimum([peak - 1, peak, peak + 1], len(score) - 1)])
        frequency = (peak + np.clip((above - below) / max(4 * top - 2 * above - 2 * below, 1e-9), -1, 1)) / 4
        harmonic = np.maximum(np.rint(cycles / frequency), 1)
        score[np.abs(cycles - harmonic * frequency) < 2 + harmonic / 4] = 0.0
        if not _keeps(interventions, frequency):
            found.append(1 / frequency)
    return found


def _keeps(times: Floats, frequency: float) -> bool:
    return bool(abs(np.exp(2j * np.pi * frequency * times).sum()) ** 2 > 5 * len(times))


def _whitened(times: Floats, bins: int) -> Floats:
    """The periodogram at every quarter of a cycle, over its local level, which bursts and drift raise."""
    counts = np.bincount(np.minimum(times * bins, bins - 1).astype(np.int64), minlength=bins)
    power = np.abs(np.fft.rfft(counts - counts.mean(), 4 * bins)) ** 2
    edges = np.unique(np.geomspace(1, len(power), 12).astype(np.int64))
    edges = np.concatenate(([0], edges[edges >= min(128, len(power))]))
    levels = [np.median(part) / np.log(2) for part in np.split(power, edges[1:-1])]
    return np.asarray(power / np.maximum(np.interp(np.arange(len(power)), (edges[:-1] + edges[1:]) / 2, levels), 1e-9))


def tie_counts(events: list[Floats], step: float) -> tuple[Floats, Floats]:
    """[first, second]: the pairs of events at the same time, and those in which the second is a step or two later."""
    times, owners = np.concatenate(events), np.arange(len(events)).repeat([len(each) for each in events])
    order, counts = times.argsort(), np.zeros((2, len(events), len(events)))
    times, owners = times[order], owners[order]
    close = np.diff(times) < 2.5 * step
    if (times[1:] == times[:-1]).any():
        near = np.append(close, False) | np.append(False, close)
        times, owners = times[near], owners[near]
        for node in range(len(events)):
            own = times[owners == node]
            before = own.searchsorted(times)
            counts[0, node] = np.bincount(owners, own.searchsorted(times, "right") - before, len(events))
            counts[1, node] = np.bincount(owners, before - own.searchsorted(times - 2.5 * step), len(events))
        np.fill_diagonal(counts[0], 0.0)
    return counts[0], counts[1]


def tie_order(ties: Floats, next_step: Floats, bias: Floats, rng: np.random.Generator) -> Floats:
    """[node]: a rank, such that a tied event may explain only those of higher rank.

    `ties` and `next_step` count pairs [first, second] at the same time and just after. Each chain draws its own order,
    so the doubt in it reaches the answer.
    """
    if not ties.any():
        return np.zeros(len(ties))
    noise = np.triu(rng.standard_normal(ties.shape), 1)
    lead = (next_step - next_step.T) / np.sqrt(1 + next_step + next_step.T) + noise - noise.T + bias - bias.T
    lead = np.tanh(lead) * ties
    rank, left = np.zeros(len(ties)), list(range(len(ties)))
    while left:
        overruled = np.maximum(lead[np.ix_(left, left)], 0).sum(axis=0)
        rank[left.pop(int(overruled.argmin()))] = len(ties) - len(left)
    return rank
