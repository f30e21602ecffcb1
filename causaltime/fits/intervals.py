"""95% intervals. One person's judgments are not independent, so people are the units if there are several."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from causaltime.fits.response import Quantity, Response, Sets
from causaltime.fits.search import Peaks, inverted
from causaltime.model.arrays import Floats

_UPPER = 0.975
_NUDGE = 1e-3
"""Of a standard error: the step over which a quantity's slope is taken."""
_MOST_LEVERAGE = 0.75
"""Without someone who holds more of the curvature, a Newton step overshoots (Fay and Graubard, 2001)."""


class Estimates(NamedTuple):
    """[quantity, set]. What is not finite is not known."""

    estimate: Floats
    low: Floats
    high: Floats


@np.errstate(all="ignore")
def estimates(response: Response, sets: Sets, peaks: Peaks, people: Sets | None) -> Estimates:
    """Each set's quantities, by the delta method. `people` are the parts of the one set, if it has several."""
    loose = np.flatnonzero(response.low < response.high)
    informations = response.terms(sets, peaks.points)[2][:, loose[:, None], loose]
    # A parameter that is pressed against a bound need not be at a peak. The others then get intervals with it held.
    bounded = ((peaks.points == response.low) | (peaks.points == response.high))[:, loose]
    free = ~(bounded & ~inverted(informations)[1][:, None])

    both = free[:, :, None] & free[:, None, :]
    covariances, peaked = inverted(np.where(both, informations, np.eye(len(loose))))
    covariances *= both
    reach = np.full(len(peaked), ndtri(_UPPER))
    if people is not None:
        count = len(people.spans)
        _, scores, own = response.terms(people, peaks.points.repeat(count, axis=0))
        covariances[0] = _jackknife(covariances[0], scores[:, loose], own[:, loose[:, None], loose])
        reach[:] = stdtrit(count - 1, _UPPER)
    elif response.study.ratings is not None:
        sizes = sets.sum(response.study.weights)
        freedom = np.where(sizes >= len(loose), sizes - len(loose) + 1, np.nan)
        reach = stdtrit(freedom, _UPPER) * np.sqrt(sizes / freedom)
    reach[~peaked | peaks.endless] = np.nan
    errors = np.sqrt(np.einsum("saa->sa", covariances))

    def interval(quantity: Quantity) -> Floats:
        slopes = np.zeros_like(errors)
        for column, index in enumerate(loose):
            nudge = np.zeros_like(peaks.points)
            nudge[:, index] = step = _NUDGE * errors[:, column]
            rise = quantity.at(peaks.points + nudge) - quantity.at(peaks.points - nudge)
            slopes[:, column] = np.where(step > 0, rise / step / 2, 0)
        half = reach * np.sqrt(np.abs(np.einsum("sa,sab,sb->s", slopes, covariances, slopes)))
        value, half = quantity.at(peaks.points), np.where(half > 0, half, np.nan)
        low, high = np.clip([value - half, value + half], *quantity.bounds)
        if quantity.reciprocal:
            return 1 / np.array([np.maximum(value, 0), high, low])
        return np.array([value, low, high])

    found = [interval(quantity) for quantity in response.quantities()]
    return Estimates(*np.reshape(found, (-1, 3, len(peaked))).transpose(1, 0, 2))


def _jackknife(covariance: Floats, scores: Floats, informations: Floats) -> Floats:
    """With one Newton step for each person left out. The plain sandwich is too narrow for a few dozen people.

    `covariance` is by the curvature, and the others are each person's. NaN if only one of them bears on a parameter.
    """
    sizes = np.sqrt(covariance.diagonal())
    variances, axes = np.linalg.eigh(np.nan_to_num(covariance / sizes / sizes[:, None]))
    root = sizes[:, None] * axes * np.sqrt(np.maximum(variances, 0))
    leverages, turns = np.linalg.eigh(np.nan_to_num(root.T @ informations @ root))
    gains = np.where(np.abs(1 - leverages) < 1e-9, np.nan, 1 / (1 - np.minimum(leverages, _MOST_LEVERAGE)))
    ways = root @ turns
    shifts = np.einsum("pak,pk,pbk,pb->pa", ways, gains, ways, scores.sum(axis=0) - scores)
    shifts -= shifts.mean(axis=0)
    return shifts.T @ shifts * (len(shifts) - 1) / len(shifts)


def margin(parts: Floats) -> Floats:
    """Half the interval for a sum of independent parts, which lie along the last axis."""
    count = parts.shape[-1]
    if count < 2:
        return np.full(parts.shape[:-1], np.nan)
    return stdtrit(count - 1, _UPPER) * np.sqrt(count * parts.var(axis=-1, ddof=1))


def grid_range(values: Floats, by_person: Floats | None) -> tuple[Floats, Floats]:
    """[set]: the places on the grid between which its parameter lies, from log-likelihoods by [place, set].

    They are the first to be rejected on either side, since the truth may lie between places. `by_person` splits up
    the one set's. Near a peak, a loss that is half of its own margin is where the likelihood ratio test rejects.
    """
    losses = values.max(axis=0) - values
    bearable = (
        ndtri(_UPPER) ** 2 / 2 if by_person is None else margin(by_person - by_person[values.argmax()])[:, None] / 2
    )
    kept = losses <= bearable + 1e-8
    return np.maximum(kept.argmax(axis=0) - 1, 0), np.minimum(len(kept) - kept[::-1].argmax(axis=0), len(kept) - 1)
