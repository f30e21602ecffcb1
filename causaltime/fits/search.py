"""Newton's method within bounds, for many small problems at once."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from causaltime.model.arrays import Flags, Floats, Ints

Terms = tuple[Floats, Floats, Floats]
"""[problem]: the objective, its gradient, and minus its Hessian."""

_MOST_STEPS = 500
_SETTLED = 1e-6
"""A step that promises less than this, and is short, is the last. Newton's method squares what error is left."""
_SHORT = 1e-3
_LEAP = 800.0
"""On an exponential's tail each step adds 1 to the exponent. So many at once take it to where it underflows."""
_FLAT = 1e-13
"""Curvature below this, relative to each parameter's own, is rounding: the features are collinear."""


class Peaks(NamedTuple):
    """[problem]"""

    points: Floats
    values: Floats
    endless: Flags
    """The objective rises for ever, by ever less, as when a feature tells every choice apart."""

    def improve(self, found: "Peaks") -> Flags:
        """Take whichever are higher, and say which. A tie keeps the earlier."""
        higher = found.values > self.values + 1e-8
        for kept, new in zip(self, found, strict=True):
            kept[higher] = new[higher]
        return higher


def climb(terms: Callable[[Ints, Floats], Terms], starts: Floats, low: Floats, high: Floats) -> Peaks:
    """The peak above each start. `terms` takes the numbers of some problems, and a point for each."""
    points, live = np.clip(starts, low, high), np.arange(len(starts))
    values, scores, informations = terms(live, points)
    reach, crawls = np.ones(len(points)), np.zeros(len(points), dtype=np.int64)
    before_leap = Peaks(points.copy(), np.full(len(points), -np.inf), np.zeros(len(points), dtype=bool))
    for _ in range(_MOST_STEPS):
        here = points[live]
        steps = _steps(here, scores[live], informations[live], low, high)
        promise = (steps * scores[live]).sum(axis=1) / 2
        short = (np.abs(steps) <= _SHORT * (np.abs(here) + 0.1)).all(axis=1)
        room = np.divide(np.where(steps > 0, high, low) - here, steps, np.full_like(here, np.inf), where=steps != 0)
        allowed = room.min(axis=1)
        settled = (promise < _SETTLED) & short & (allowed >= 1)
        points[live[settled]] += steps[settled]
        values[live[settled]] += promise[settled]
        # Long steps that gain nothing are on a tail. It may be one outlier's, with the peak far beyond it.
        crawls[live] = np.where((promise < _SETTLED / 10) & (reach[live] == 1), crawls[live] + 1, 0)
        leaping = crawls[live] > 1
        spent = leaping & (values[live] < before_leap.values[live] + _SETTLED)
        tame = 1 / np.maximum(np.abs(steps) / (10 * np.abs(here) + 100), 1).max(axis=1)
        lengths = np.minimum(np.where(leaping, _LEAP, 1) * tame, allowed) * reach[live]
        tried = np.where(room <= lengths[:, None], np.where(steps > 0, high, low), here + lengths[:, None] * steps)
        going = ~(settled | spent) & (reach[live] > 1e-12)
        live, tried, leaping = live[going], tried[going], leaping[going]
        if not len(live):
            break
        fresh = terms(live, tried)
        taken = fresh[0] >= values[live] - np.where(leaping, _SETTLED, 1e-13 * np.abs(values[live]))
        leapt, moved = live[taken & leaping], live[taken]
        before_leap.points[leapt], before_leap.values[leapt] = points[leapt], values[leapt]
        for kept, new in zip((points, values, scores, informations), (tried, *fresh), strict=True):
            kept[moved] = new[taken]
        reach[live] = np.where(taken, 1, reach[live] / 3)
    endless = values < before_leap.values + _SETTLED
    points[endless], values[endless] = before_leap.points[endless], before_leap.values[endless]
    return Peaks(points, values, endless)


def _steps(points: Floats, scores: Floats, informations: Floats, low: Floats, high: Floats) -> Floats:
    """Newton's, for the parameters that are not pressed against a bound."""
    steps, loose = np.zeros_like(points), np.flatnonzero(low < high)
    floored, capped = (points <= low)[:, loose], (points >= high)[:, loose]
    scores, informations = scores[:, loose], informations[:, loose[:, None], loose]
    held = (floored & (scores <= 0)) | (capped & (scores >= 0))
    unsolved = np.arange(len(points))
    while len(unsolved):
        free = ~held[unsolved]
        inverses = inverted(informations[unsolved] * (free[:, :, None] & free[:, None, :]))[0]
        found = np.einsum("sab,sb->sa", inverses, scores[unsolved] * free) * free
        steps[unsolved[:, None], loose] = found
        outward = (floored[unsolved] & (found < 0)) | (capped[unsolved] & (found > 0))
        held[unsolved] |= outward
        unsolved = unsolved[outward.any(axis=1)]
    return steps


def inverted(informations: Floats) -> tuple[Floats, Flags]:
    """Each one's inverse, and whether it is a peak's. If not, upward curves count as downward, and flats as none."""
    diagonal = np.abs(np.einsum("saa->sa", informations))
    sizes = np.sqrt(np.maximum(diagonal, 1e-200))
    scales = sizes[:, :, None] * sizes[:, None, :]
    bends, axes = np.linalg.eigh(informations / scales + np.eye(diagonal.shape[1]) * (diagonal == 0)[:, None])
    widths = np.divide(1, np.abs(bends), np.zeros_like(bends), where=np.abs(bends) > _FLAT)
    peaked = ((bends > _FLAT) & (diagonal > 0)).all(axis=1)
    return (axes * widths[:, None]) @ axes.transpose(0, 2, 1) / scales, peaked
