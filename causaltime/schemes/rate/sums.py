"""The sum of a response over a run of activations, in a time that barely grows with how many they are.

Where the response is smooth across a crowd of activations, sixteen weighted stand-ins at Chebyshev points take its
place, as in a tree code (Barnes and Hut 1986; Fong and Darve 2009). The weights do not depend on the parameters.
"""

import math

import numpy as np
from numpy.polynomial import chebyshev

from causaltime.kernels.compiling import inlined, loop
from causaltime.kernels.vectors import (
    LANES,
    Vector,
    filled,
    first_of,
    gaps_in,
    if_less,
    lane,
    load,
    load_some,
    look_up,
    lowest_bit,
    sqrt,
    sum_of,
    with_lane,
)
from causaltime.model.arrays import Floats
from causaltime.schemes.rate.response import CELLS, MASS, PULSE, WINDOW, term

_STAND_INS = 16
_LEAST_CROWD = 2 * _STAND_INS
LEAST_SEARCHED = 3 * _LEAST_CROWD
"""A shorter run is quicker to add up than to search for crowds."""
_POINTS = chebyshev.chebpts1(_STAND_INS)
_TO_WEIGHTS = np.ascontiguousarray(np.linalg.inv(chebyshev.chebvander(_POINTS, _STAND_INS - 1)))


def crowds_for(activations: int) -> Floats:
    """Room for each crowd's moments and weights, filled on first use. A crowd is an aligned run of 2^k activations."""
    return np.zeros((activations // _STAND_INS + 1, 2, _STAND_INS))


@inlined
def _looked_up(table: Floats, lags: Vector, origin: float, stretch: float) -> Vector:
    """NaN where the table lacks them."""
    positions, beyond = sqrt((lags - origin) * stretch), float(CELLS)
    return look_up(table, if_less(positions, beyond, positions, beyond))


@loop
def _completed(terms: Vector, response: np.void, lags: Vector, width: float, log_unit: float) -> Vector:
    """With each NaN replaced by its `term`."""
    missing = gaps_in(terms)
    while missing:
        index, missing = lowest_bit(missing), missing & missing - 1
        terms = with_lane(terms, index, term(response, lane(lags, index), width, log_unit))
    return terms


@loop
def add_up_panel(response: np.void, table: Floats, times: Floats, first: int, last: int, nodes: Vector) -> Vector:
    """The sums over activations first..last at eight times, in the table's unit. Lags out of reach add nothing."""
    low, high, stretch = response["low"], response["high"], response["stretch"]
    totals = filled(0.0)
    for index in range(np.uint64(first), np.uint64(last)):
        lags = nodes - times[index]
        totals += if_less(lags, high, _looked_up(table, lags, low, stretch), 0.0)
    if not gaps_in(totals):
        return totals
    # Mending gaps as they came would push the first loop's constants out of the registers.
    totals = filled(0.0)
    for index in range(np.uint64(first), np.uint64(last)):
        lags = nodes - times[index]
        terms = if_less(lags, high, _looked_up(table, lags, low, stretch), 0.0)
        totals += _completed(terms, response, lags, 0.0, response["unit"])
    return totals


@inlined
def _add_each(
    response: np.void, table: Floats, times: Floats, first: int, last: int, time: float, width: float, log_unit: float
) -> float:
    if not _has_table(response, width, log_unit):
        plain = 0.0
        for index in range(np.uint64(first), np.uint64(last)):
            plain += term(response, time - times[index], width, log_unit)
        return plain
    # The newest activations are the likeliest to need mending, so the loop without it takes the others.
    total, low, stretch, rest = filled(0.0), response["low"], response["stretch"], last - 1 - (last - first - 1) % LANES
    for index in range(first, rest, LANES):
        total += _looked_up(table, time - load(times, index), low, stretch)
    if gaps_in(total) or last == first:
        total, rest = filled(0.0), first
    for index in range(rest, last, LANES):
        lags = time - load_some(times, index, last - index, time)
        terms = first_of(_looked_up(table, lags, low, stretch), last - index)
        total += _completed(terms, response, lags, width, log_unit) if gaps_in(terms) else terms
    return sum_of(total)


@loop
def _has_table(response: np.void, width: float, log_unit: float) -> bool:
    return (
        bool(response["tabulated"]) and log_unit == response["unit"] and abs(width - response["width"]) <= 1e-9 * width
    )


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
    while first < last:
        size, trial = 0, _LEAST_CROWD
        while (
            last - first >= LEAST_SEARCHED
            and first & (trial - 1) == 0
            and first + trial <= last
            and _is_smooth(response, time - times[first + trial - 1], time - times[first], width, grain)
        ):
            size, trial = trial, 2 * trial
        if size:
            crowd = (first + size // 2) // _STAND_INS
            if crowds[crowd, 0, 0] == 0.0:
                _weigh(times, first, size, crowds[crowd])
            near, half = time - times[first + size - 1], (times[first + size - 1] - times[first]) / 2.0
            for point in range(0, _STAND_INS, LANES):
                lags = near + half * (1.0 - load(_POINTS, point))
                found = filled(math.nan)
                if _has_table(response, width, log_unit):
                    found = _looked_up(table, lags, response["low"], response["stretch"])
                total += sum_of(load(crowds[crowd, 1], point) * _completed(found, response, lags, width, log_unit))
            first, terms = first + size, terms + _STAND_INS
            continue
        stop = last if last - first < LEAST_SEARCHED else (first | (_LEAST_CROWD - 1)) + 1
        total += _add_each(response, table, times, first, stop, time, width, log_unit)
        first, terms = stop, terms + stop - first
    return total, terms
