"""Whether a cause accounts for a node's events any better than some copies of it do."""

import math

import numpy as np

from causaltime.model.arrays import Floats

_SHARES = np.append((np.arange(12) + 0.5) ** 2 / 144, 1.0)
_SHARE_WEIGHTS = np.append((2 * np.arange(12) + 1) / 144, 1.0) / 2
"""The prior on the share of the dependence that is a real link: all of it, or else any share alike."""
_FITTING_STEPS = 12
_MOST_LIVE = 16
"""Causes for each event, on average. Of more, an even sample is read."""

Response = tuple[Floats, float]
"""What a series adds to the rate at each event, and the integral of that over the watch."""


def raised(causes: Floats, events: Floats, edges: Floats, lags: Floats, step: float) -> Response:
    """By a delay that is about as likely between any two successive `lags`.

    Its density has no steps, at which a copy's jitter would seem to matter, and spans a tick of the clock either way.
    """
    knots = np.concatenate(([lags[0] - step], (lags[1:] + lags[:-1]) / 2, [lags[-1] + step]))
    heights = np.pad(1 / (np.diff(lags) + step), 1)
    heights /= np.diff(knots) @ (heights[1:] + heights[:-1]) / 2
    live = np.mean(causes.searchsorted(events - knots[0]) - causes.searchsorted(events - knots[-1]))
    causes = causes[:: (stride := 1 + int(live / _MOST_LIVE))]
    first, rates = causes.searchsorted(events - knots[-1]), np.zeros(len(events))
    rows, padded = np.arange(len(events)), np.append(causes, math.inf)
    while len(rows := rows[events[rows] - padded[first[rows]] > knots[0]]):
        rates[rows] += np.interp(events[rows] - padded[first[rows]], knots, heights)
        first[rows] += 1
    return stride * rates, stride * float(
        np.mean(edges.searchsorted(causes + lags[1::3, np.newaxis]) % 2, axis=0).sum()
    )


def let_through(causes: Floats, events: Floats, edges: Floats, lags: Floats, step: float) -> Response:
    """By windows as long as the middle one of the `lags`: 1 outside them, and 0 within."""
    window = (max(round(lags[len(lags) // 2] / step), 1) + 0.5) * step
    opened = causes.searchsorted(events - step / 2) == causes.searchsorted(events - window)
    starts = causes + step / 2
    ends = np.minimum(causes + window, np.append(starts[1:], math.inf)[: len(starts)])
    watched = np.append(0.0, (np.diff(edges) * (1 - np.arange(len(edges) - 1) % 2)).cumsum())
    shut = np.interp(ends, edges, watched) - np.interp(starts, edges, watched)
    return opened.astype(np.float64), watched[-1] - shut.sum()


def log_factor(series: list[Response], exposure: float) -> float:
    """For a link. The cause comes first, and then its copies: with no link, it is just one more of them.

    Bursts make events count for less than they seem to. How much the copies differ among themselves shows that.
    """
    responses, masses = map(np.array, zip(*series, strict=True))
    shares = np.append(0.0, _SHARES)[:, np.newaxis]
    rates, mass = ((1 - shares) * each.mean(axis=0) + shares * each[0] for each in (responses, masses))
    shapes, flat = rates / np.maximum(mass, 1e-300), 1 / exposure
    explained = np.full_like(shares, 0.5)
    for _ in range(_FITTING_STEPS):
        explained = (explained * shapes / (explained * shapes + (1 - explained) * flat)).mean(axis=1, keepdims=True)
        explained = explained.clip(max=1 - 0.5 / shapes.shape[1])
    densities = explained * shapes + (1 - explained) * flat
    scores = np.log(densities).sum(axis=1)
    copies = responses[1:] / np.maximum(masses[1:, np.newaxis], 1e-300) / densities[0]
    spread = copies.sum(axis=1).var() / max(copies.var(axis=0).sum(), 1e-300)
    return float(np.logaddexp.reduce((scores[1:] - scores[0]) / max(spread, 1.0) + np.log(_SHARE_WEIGHTS)))
