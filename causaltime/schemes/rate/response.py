"""What one activation does to the rate, as a function of the lag, and a table of that for when it is asked often."""

import math

import numpy as np
from numpy.polynomial import chebyshev

from causaltime.kernels.compiling import loop
from causaltime.kernels.law_kinds import FIRST, KIND, SECOND, STRENGTH
from causaltime.kernels.law_record import LAW
from causaltime.kernels.laws import (
    log_density,
    log_distribution,
    log_mass,
    log_recorded,
    log_survival,
    outline,
    set_law,
)
from causaltime.kernels.logs import log_complement
from causaltime.kernels.vectors import LANES
from causaltime.model.arrays import Floats

DENSITY, MASS, WINDOW, PULSE = range(4)
"""The delay's density; its mass over the `width` before the lag; and log(1 - strength * P) for each profile."""

RESPONSE = np.dtype(
    [
        ("law", LAW),
        *((name, "f8") for name in ("width", "top", "low", "high", "grain", "widening", "onset")),
        *((name, "f8") for name in ("log_peak", "log_gain", "effort", "spent", "first", "second", "strength")),
        *((name, "f8") for name in ("near", "far", "first_panel", "unit", "stretch")),
        *((name, "i4") for name in ("kind", "law_kind", "sharp", "tabulated")),
    ]
)
"""`top` is about the log of the greatest density, and `log_peak` exactly. The fields of an `Outline` are at `DEPTH`.
An evaluation costs `effort`, and `spent` has gone on this law's so far. Quadrature heeds it from `near` to `far`,
and starts with its `first_panel`. Its table is in a `unit`, and `stretch` turns a lag into a squared cell. The
rest are the numbers that it came from."""

DEPTH = 25.0
CELLS, ORDER = 384, LANES
_SLACK = 1e-8
"""Of a lag, so that one on a sharp edge lies within reach."""

_POINTS = (chebyshev.chebpts1(ORDER) + 1.0) / 2.0
_TO_POWERS = np.ascontiguousarray(np.linalg.inv(np.vander(_POINTS, increasing=True)))


@loop
def prepare(response: np.void, kind: int, numbers: Floats, by_peak: bool, bin_width: float, step: float) -> None:
    """`numbers` are the law's. A table is kept while only the strength of a generative link changes."""
    law, strength = response["law"], numbers[STRENGTH]
    same = response["first"] == numbers[FIRST] and response["second"] == numbers[SECOND]
    if not (same and response["law_kind"] == numbers[KIND] + 1 and (kind < WINDOW or response["strength"] == strength)):
        set_law(law, numbers, step)
        response["first"], response["second"], response["law_kind"] = numbers[FIRST], numbers[SECOND], law.kind + 1
        response["kind"], response["width"], response["spent"], response["tabulated"] = kind, bin_width, 0.0, False
        _, _, response["sharp"], response["grain"], response["widening"], response["onset"] = outline(law, DEPTH)
        response["low"], response["high"] = reach(response, DEPTH)
        response["top"] = -math.log(law.sd + step) - 1.0 if law.sd + step else 0.0
        response["log_peak"] = log_density(law, max(law.mode, 1e-300))
        response["unit"] = usual_unit(response, bin_width) if kind < WINDOW else 0.0
        cheap = response["sharp"] or (kind in (DENSITY, PULSE) and not step)
        response["effort"] = 0.01 if cheap else 0.05 + 0.008 * law.mean / law.sd
    response["strength"], response["log_gain"] = (
        strength,
        math.log(strength) - (response["log_peak"] if by_peak else 0.0),
    )


@loop
def reach(response: np.void, depth: float) -> tuple[float, float]:
    """Lags beyond which the log density is more than `depth` below its top."""
    low, high, _, _, _, _ = outline(response["law"], depth)
    blur = response["law"].step * (1.0 + _SLACK)
    return max(low * (1.0 - _SLACK) - blur, 0.0), high * (1.0 + _SLACK) + blur


@loop
def log_response(response: np.void, lag: float, width: float) -> float:
    kind, law = response["kind"], response["law"]
    if kind == DENSITY:
        return log_recorded(law, lag)
    if kind == MASS:
        # A cause on the span's first edge may have been rounded to just before it, where the density can be infinite.
        return log_mass(law, lag - width if lag > width * (1.0 + 1e-12) else 0.0, lag)
    if kind == PULSE:
        height = log_density(law, lag) - response["log_peak"]
        return log_complement(response["log_gain"] + height) if lag != law.mode else math.log1p(-response["strength"])
    if response["strength"] == 1.0:
        return log_distribution(law, lag)
    return log_complement(response["log_gain"] + log_survival(law, lag))


@loop
def term(response: np.void, lag: float, width: float, log_unit: float) -> float:
    """What is summed: a generative response in a unit that keeps it in range, or a preventer's log."""
    response["spent"] += response["effort"]
    value = log_response(response, lag, width)
    return value if response["kind"] >= WINDOW else math.exp(value - log_unit)


@loop
def usual_unit(response: np.void, width: float) -> float:
    return response["top"] if response["kind"] == DENSITY else min(response["top"] + math.log(width), 0.0)


@loop
def tabulate(response: np.void, table: Floats) -> None:
    """Fit a polynomial to each cell. One that misses at either edge, as near a singularity, is marked with NaN.

    So is one more cell, which stands for all lags beyond the table. Cells are even in the root of the lag, which
    leaves few near the singularity at zero.
    """
    width, unit = response["width"], response["unit"]
    step = (response["high"] + width - response["low"]) / (CELLS - 1) ** 2
    tolerance = 1e-10 + 1e-14 * (response["law"].mean / response["law"].sd) ** 2
    left = term(response, response["low"], width, unit)
    for cell in range(CELLS):
        for power in range(ORDER):
            table[cell, power] = 0.0
        for point in range(ORDER):
            value = term(response, response["low"] + (cell + _POINTS[point]) ** 2 * step, width, unit)
            for power in range(ORDER):
                table[cell, power] += _TO_POWERS[power, point] * value
        right, fitted = term(response, response["low"] + (cell + 1.0) ** 2 * step, width, unit), 0.0
        for power in range(ORDER):
            fitted += table[cell, power]
        if not abs(table[cell, 0] - left) + abs(fitted - right) < tolerance * (min(abs(left), abs(right)) + 1e-4):
            table[cell, 0] = math.nan
        left = right
    table[CELLS, 0], response["stretch"], response["tabulated"] = math.nan, 1.0 / step, True
