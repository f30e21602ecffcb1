"""Delay laws as tables, so that a kernel reads any law at the same small cost.

A form is a law at scale 1, with a density that is constant on each of `CELLS` equal cells.
"""

from typing import Any

import numpy as np

from causaltime.kernels.compiling import loop
from causaltime.model.arrays import Floats

CELLS = 256
EXPONENTIAL = 0
"""The first form of every table."""
FORM = np.dtype(
    [
        *((name, "f8") for name in ("low", "high", "per_cell", "variation")),
        *((name, "f8", CELLS + 1) for name in ("survival", "excess", "quantile")),
    ]
)
"""`excess` is the integral of `survival` from there on, and `variation` the standard deviation over the mean."""
Form = Any


def tabulate(below: Floats, low: float, high: float) -> np.ndarray:
    """The form whose distribution function is this on the cells from low to high, cut there."""
    lags = np.linspace(low, high, CELLS + 1)
    below = (below - below[0]) / (below[-1] - below[0])
    width, form = (high - low) / CELLS, np.zeros((), FORM)
    masses, middles = np.diff(below), lags[1:] - width / 2
    mean = masses @ middles
    form["low"], form["high"], form["per_cell"] = low, high, 1 / width
    form["variation"] = np.sqrt(masses @ (middles - mean) ** 2 + width**2 / 12) / mean
    form["survival"] = 1 - below
    form["excess"][:-1] = width * (1 - below[1:] + masses / 2)[::-1].cumsum()[::-1]
    form["quantile"] = np.interp(np.linspace(0, 1, CELLS + 1), below, lags)
    return form


@loop
def survival(form: Form, lag: float) -> float:
    place = (lag - form.low) * form.per_cell
    if place <= 0.0 or place >= CELLS:
        return 1.0 if place <= 0.0 else 0.0
    cell = int(place)
    return form.survival[cell] + (place - cell) * (form.survival[cell + 1] - form.survival[cell])


@loop
def excess(form: Form, lag: float) -> float:
    place = (lag - form.low) * form.per_cell
    if place <= 0.0 or place >= CELLS:
        return form.excess[0] + form.low - lag if place <= 0.0 else 0.0
    cell = int(place)
    part, above = place - cell, form.survival[cell]
    return form.excess[cell] - part * (above + 0.5 * part * (form.survival[cell + 1] - above)) / form.per_cell


@loop
def density(form: Form, lag: float, step: float) -> float:
    """Of a recorded lag. A clock blurs the law by a triangle one step to either side, if that can be told."""
    if step * form.per_cell > 4.0:
        return max(excess(form, lag - step) - 2.0 * excess(form, lag) + excess(form, lag + step), 0.0) / step**2
    place = (lag - form.low) * form.per_cell
    if place < 0.0 or place >= CELLS:
        return 0.0
    return (form.survival[int(place)] - form.survival[int(place) + 1]) * form.per_cell


@loop
def tie_chance(form: Form, step: float) -> float:
    """That cause and effect fall in the same step of the clock."""
    if step * form.per_cell < 1.0:
        return 0.5 * (1.0 - survival(form, step))
    return max(1.0 - (excess(form, 0.0) - excess(form, step)) / step, 0.0)


@loop
def quantile(form: Form, share: float) -> float:
    cell = int(share * CELLS)
    return form.quantile[cell] + (share * CELLS - cell) * (form.quantile[cell + 1] - form.quantile[cell])
