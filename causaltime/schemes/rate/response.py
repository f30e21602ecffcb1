"""What one activation does to the rate, as a function of the lag, and a table of that for when it is asked often."""

import math

import numpy as np
from numpy.polynomial import chebyshev

from causaltime.kernels.compiling import loop
from causaltime.kernels.gamma import log_complement, log_density, log_distribution, log_mass, log_scale, log_survival
from causaltime.model.arrays import Floats

DENSITY, MASS, WINDOW, PULSE = range(4)
"""The delay's density; its mass over the `width` before the lag; and log(1 - strength * P) for each profile."""

RESPONSE = np.dtype(
    [
        *((name, "f8") for name in ("shape", "rate", "scale", "strength", "width", "mode", "top", "low", "high")),
        *((name, "f8") for name in ("grain", "log_gain", "effort", "spent")),
        ("kind", "i4"),
        ("tabulated", "i4"),
    ]
)
"""`top` is about the log of the greatest density. Outside lags `low` to `high` the density is under e^-DEPTH of that.
The response is smooth over a `grain`. An evaluation costs `effort`, and `spent` has gone on this law's so far."""

DEPTH = 25.0
CELLS, ORDER = 512, 6

_POINTS = (chebyshev.chebpts1(ORDER) + 1.0) / 2.0
_TO_POWERS = np.ascontiguousarray(np.linalg.inv(np.vander(_POINTS, increasing=True)))


@loop
def prepare(
    response: np.void, kind: int, mean: float, shape: float, strength: float, by_peak: bool, bin_width: float
) -> None:
    rate = shape / mean
    if response["shape"] != shape or response["rate"] != rate or (kind >= WINDOW and response["strength"] != strength):
        response["kind"], response["shape"], response["rate"], response["width"] = kind, shape, rate, bin_width
        response["scale"], response["mode"] = log_scale(shape, rate), max(shape - 1.0, 0.0) / rate
        response["top"] = log_density(max(shape - 1.0, 1.0) / rate, shape, rate, response["scale"])
        response["low"], response["high"] = reach(response, DEPTH)
        response["grain"] = 2.5 * math.sqrt(max(shape, 1.0)) / rate
        response["effort"] = 0.01 if kind in (DENSITY, PULSE) else 0.05 + 0.008 * math.sqrt(shape)
        response["spent"], response["tabulated"] = 0.0, False
    response["strength"], response["log_gain"] = strength, math.log(strength)
    if by_peak:
        mode = response["mode"]
        response["log_gain"] -= log_density(mode, shape, rate, response["scale"]) if mode else math.log(rate)


@loop
def reach(response: np.void, depth: float) -> tuple[float, float]:
    """Lags beyond which the log density is more than `depth` below its top, by the sub-gamma tail bounds."""
    power = max(response["shape"] - 1.0, 0.0)
    spread = math.sqrt(2.0 * power * depth)
    return max(power - spread, 0.0) / response["rate"], (max(power, 1.0) + spread + depth) / response["rate"]


@loop
def log_response(response: np.void, lag: float, width: float) -> float:
    kind, shape, rate, scale = response["kind"], response["shape"], response["rate"], response["scale"]
    if kind == DENSITY:
        return log_density(lag, shape, rate, scale)
    if kind == MASS:
        # A cause on the span's first edge may have been rounded to just before it, where the density can be infinite.
        return log_mass(lag - width if lag > width * (1.0 + 1e-12) else 0.0, lag, shape, rate, scale)
    if kind == PULSE:
        ratio = lag / response["mode"]
        log_height = (shape - 1.0) * (math.log(ratio) + (1.0 - ratio)) if shape > 1.0 else -rate * lag
        return log_complement(response["log_gain"] + log_height)
    if response["strength"] == 1.0:
        return log_distribution(lag, shape, rate, scale)
    return log_complement(response["log_gain"] + log_survival(lag, shape, rate, scale))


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
def cell_width(response: np.void) -> float:
    return (response["high"] + response["width"] - response["low"]) / (CELLS - 1)


@loop
def tabulate(response: np.void, table: Floats) -> None:
    """Fit a polynomial to each cell. One that misses at either edge, as near a singularity, is marked with NaN."""
    width, step = response["width"], cell_width(response)
    unit, tolerance = usual_unit(response, width), 1e-10 + 1e-14 * response["shape"]
    left = term(response, response["low"], width, unit)
    for cell in range(CELLS):
        for power in range(ORDER):
            table[cell, power] = 0.0
        for point in range(ORDER):
            value = term(response, response["low"] + (cell + _POINTS[point]) * step, width, unit)
            for power in range(ORDER):
                table[cell, power] += _TO_POWERS[power, point] * value
        right, fitted = term(response, response["low"] + (cell + 1.0) * step, width, unit), 0.0
        for power in range(ORDER):
            fitted += table[cell, power]
        if not abs(table[cell, 0] - left) + abs(fitted - right) < tolerance * (min(abs(left), abs(right)) + 1e-4):
            table[cell, 0] = math.nan
        left = right
    response["tabulated"] = True
