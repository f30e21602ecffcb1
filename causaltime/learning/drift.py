"""The slow rises and falls that nodes share: everybody's events, smoothed both ways in time at a ladder of widths.

A smoother sees the future, so a rate that follows one is a conditional score and not a likelihood. That errs on the
side of drift. The narrowest still spans many events, so that it cannot stand in for a link.
"""

import numpy as np

from causaltime.model.arrays import Floats, Ints

_FEWEST_GAPS, _RATIO = 3.0, 2.5
"""The narrowest standard deviation, in mean gaps between anybody's events; and each next one over the last."""
_FEWEST_EVENTS = 40
_TAPS = np.exp(-0.5 * (np.arange(-5, 6) / 2) ** 2)
"""A bell curve over bins of half its standard deviation."""


def drifts(times: Floats, timelines: Ints, origins: Floats, lengths: Floats) -> tuple[Floats, Floats, Ints]:
    """For each width: the rate of the other events about each event; knots [time or integral so far]; their starts."""
    widths = _FEWEST_GAPS * lengths.sum() / max(len(times), 1) * _RATIO ** np.arange(32)
    widths = widths[widths < 0.5] if len(times) >= _FEWEST_EVENTS else widths[:0]
    profiles, knots, margin = np.empty((len(widths), len(times))), [np.empty((2, 0))], len(_TAPS) // 2
    for profile, width in zip(profiles, widths, strict=True):
        bins = np.ceil(2 * lengths / width).astype(np.int64).clip(1)
        owners = np.arange(len(bins)).repeat(bins + margin)
        firsts, sizes = (bins + margin).cumsum() - bins - margin, np.maximum(lengths / bins, 1e-300)
        places = np.arange(len(owners)) - firsts[owners]
        spans = np.where(places < bins[owners], sizes[owners], 0.0)
        cells = np.minimum((times - origins[timelines]) / sizes[timelines], bins[timelines] - 1).astype(np.int64)
        cells += firsts[timelines]
        watched = np.maximum(_smoothed(spans), 1e-300)
        rates = _smoothed(np.bincount(cells, minlength=len(spans))) / watched
        profile[:] = np.maximum(rates - 1 / watched, 0.0)[cells]
        starts = origins[owners] + np.minimum(places, bins[owners]) * sizes[owners]
        knots.append(np.array([starts, (rates * spans).cumsum() - rates * spans]))
    return profiles, np.concatenate(knots, axis=1), np.cumsum([each.shape[1] for each in knots])


def own_share(rungs: Ints) -> Floats:
    """What one close event adds to each smoother, over its mean."""
    return np.asarray(1 / (np.sqrt(2 * np.pi) * _FEWEST_GAPS * _RATIO**rungs))


def _smoothed(values: np.ndarray) -> Floats:
    return np.convolve(values, _TAPS)[len(_TAPS) // 2 :][: len(values)]
