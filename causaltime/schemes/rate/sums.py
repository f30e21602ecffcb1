"""The sum of a response over a run of activations, in a time that barely grows with how many they are.

Where the response is smooth across a crowd of activations, sixteen weighted stand-ins at Chebyshev points take its
place, as in a tree code (Barnes and Hut 1986; Fong and Darve 2009). The weights do not depend on the parameters.
"""

import math

import numpy as np
from numpy.polynomial import chebyshev

from causaltime.kernels.compiling import loop
from causaltime.model.arrays import Floats
from causaltime.schemes.rate.response import CELLS, MASS, PULSE, WINDOW, cell_width, term

_STAND_INS = 16
_LEAST_CROWD = 2 * _STAND_INS
_POINTS = chebyshev.chebpts1(_STAND_INS)
_TO_WEIGHTS = np.ascontiguousarray(np.linalg.inv(chebyshev.chebvander(_POINTS, _STAND_INS - 1)))


def crowds_for(activations: int) -> Floats:
    """Room for each crowd's moments and weights, filled on first use. A crowd is an aligned run of 2^k activations."""
    return np.zeros((activations // _STAND_INS + 1, 2, _STAND_INS))


@loop
def _look_up(table: Floats, position: float) -> float:
    if not 0.0 <= position < CELLS:
        return math.nan
    cell = np.uint64(np.int64(position))
    x = position - np.int64(cell)
    low, high = table[cell, 0] + x * table[cell, 1], table[cell, 4] + x * table[cell, 5]
    return low + x * x * (table[cell, 2] + x * table[cell, 3] + x * x * high)


@loop
def _is_smooth(response: np.void, near: float, far: float, width: float, grain: float) -> bool:
    """Whether a polynomial fits between these lags: they must be about as close to each other as to any singularity."""
    law = response["law"]
    if response["sharp"]:
        # The response is a polynomial between its edges, each of which a span meets twice.
        low, high, blur = response["low"], response["high"], 2.0 * law.step
        return (near > low + blur + width and far < high - blur) or far < low
    near -= law.step
    if grain == response["grain"]:
        # Out in a tail the terms are small, and so is a looser fit's error.
        grain = max(
            grain,
            0.7 * (near - width - law.mode) if not response["widening"] else response["widening"] * (near - width),
        )
    room = min(1.5 * near, max(grain, response["low"] - far) if response["kind"] == WINDOW else grain)
    if response["kind"] in (MASS, PULSE):
        kink = width if response["kind"] == MASS else law.mode
        room = min(room, max(near - kink, kink - far))
    return far - near <= room


@loop
def _weigh(times: Floats, first: int, size: int, crowd: Floats) -> None:
    middle, half = (times[first + size - 1] + times[first]) / 2.0, (times[first + size - 1] - times[first]) / 2.0
    for index in range(first, first + size):
        x = (times[index] - middle) / half if half else 0.0
        value, following = 1.0, x
        for degree in range(_STAND_INS):
            crowd[0, degree] += value
            value, following = following, 2.0 * x * following - value
    for degree in range(_STAND_INS):
        for point in range(_STAND_INS):
            crowd[1, point] += crowd[0, degree] * _TO_WEIGHTS[degree, point]


@loop
def add_up(
    response: np.void,
    table: Floats,
    tabulated: bool,
    times: Floats,
    crowds: Floats,
    first: int,
    last: int,
    time: float,
    width: float,
    log_unit: float,
    grain: float,
) -> tuple[float, int]:
    """The sum of `term` over activations first..last, and how many terms that took."""
    total, terms = 0.0, 0
    origin, stretch = response["low"], 1.0 / cell_width(response) if tabulated else math.nan
    while first < last:
        size, trial = 0, _LEAST_CROWD
        while (
            first & (trial - 1) == 0
            and first + trial <= last
            and _is_smooth(response, time - times[first + trial - 1], time - times[first], width, grain)
        ):
            size, trial = trial, 2 * trial
        if size:
            crowd = (first + size // 2) // _STAND_INS
            if crowds[crowd, 0, 0] == 0.0:
                _weigh(times, first, size, crowds[crowd])
            near, half = time - times[first + size - 1], (times[first + size - 1] - times[first]) / 2.0
            for point in range(_STAND_INS):
                lag = near + half * (1.0 - _POINTS[point])
                value = _look_up(table, (lag - origin) * stretch)
                total += crowds[crowd, 1, point] * (
                    term(response, lag, width, log_unit) if math.isnan(value) else value
                )
            first, terms = first + size, terms + _STAND_INS
            continue
        stop = last if last - first < 2 * _LEAST_CROWD else (first | (_LEAST_CROWD - 1)) + 1
        for index in range(first, stop):
            lag = time - times[np.uint64(index)]
            value = _look_up(table, (lag - origin) * stretch)
            total += term(response, lag, width, log_unit) if math.isnan(value) else value
        first, terms = stop, terms + stop - first
    return total, terms
