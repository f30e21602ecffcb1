"""Kernels for mixtures over normal scores: fitting one to weighted points, and drawing from it.

A component is its centre plus a lower-triangular root times independent logistic noise. That is close to a normal
law, with tails heavy enough to keep importance weights bounded.
"""

import math

import numpy as np

from causaltime.kernels.compiling import inlined, kernel, loop, subroutine
from causaltime.kernels.constants import ZERO
from causaltime.kernels.vectors import LANES, Vector, exp, filled, if_less, load, store, sum_of
from causaltime.model.arrays import Floats

_SCALE = 0.59
"""The logistic law that best covers a standard normal one."""
_OUT_OF_REACH = 400.0
"""A squared length of noise that is drawn less than once in 10^13 times."""
_LOG_ROOT_TAU = 0.5 * math.log(2 * math.pi)


@subroutine
def _side_by_side(centres: Floats, roots: Floats) -> Floats:
    """[score, score + 1, component]: each root with its diagonal inverted, then the centre. Spare lanes are zero."""
    count, size = centres.shape
    packed = np.zeros((size, size + 1, (count + LANES - 1) // LANES * LANES))
    for k in range(count):
        for i in range(size):
            for j in range(i):
                packed[i, j, k] = roots[k, i, j]
            packed[i, i, k], packed[i, size, k] = 1.0 / roots[k, i, i] if roots[k, i, i] else 0.0, centres[k, i]
    return packed


@inlined
def _whiten(points: Floats, row: int, packed: Floats, k: int, start: int, stop: int, noise: Floats) -> Vector:
    """Write the noise that takes components k and on to the point, and return its squared length."""
    distance = filled(0.0)
    for i in range(start, stop):
        rest = points[row, i] - load(packed[i, len(packed)], k)
        for j in range(i):
            rest = rest - load(packed[i, j], k) * load(noise[j], k)
        rest = rest * load(packed[i, i], k)
        store(noise[i], k, rest)
        distance += rest * rest
    return distance


@inlined
def _density(noise: Floats, packed: Floats, k: int, start: int, stop: int) -> Vector:
    above = below = filled(1.0)
    for i in range(start, stop):
        own = load(noise[i], k)
        tail = exp(own * if_less(own, 0.0, 1.0 / _SCALE, -1.0 / _SCALE))
        above, below = above * tail * load(packed[i, i], k), below * (1.0 + tail) * (1.0 + tail) * _SCALE
    return above / below


@kernel
def draw(
    shares: Floats, centres: Floats, roots: Floats, gated: int, given: Floats, uniforms: Floats, own: Floats
) -> Floats:
    """Write draws to `own`, each conditional on its row of `given`, and return the log of prior over proposal.

    The first `gated` components divide their total share by how well each fits the given scores. The first uniform
    picks the component, and what is left of it gives the first score. With no uniforms, `own` is only read.
    """
    known, size, packed = given.shape[1], centres.shape[1], _side_by_side(centres, roots)
    point, noise, gates = np.empty((1, size)), np.empty((size, packed.shape[2])), np.zeros(packed.shape[2])
    log_ratio = np.empty(len(own))
    for row in range(len(own)):
        for i in range(size):
            point[0, i] = given[row, i] if i < known else own[row, i - known]
        if known or row == 0:
            _open_gates(point, packed, shares, gated, known, noise, gates)
        if len(uniforms):
            k, passed = 0, gates[0]
            while passed < uniforms[row, 0] and k < len(shares) - 1:
                k += 1
                passed += gates[k]
            for i in range(known, size):
                uniform = uniforms[row, i - known] if i > known else 1.0 - (passed - uniforms[row, 0]) / gates[k]
                uniform = min(max(uniform, 1e-15), 1.0 - 1e-15)
                noise[i, k] = _SCALE * math.log(uniform / (1.0 - uniform))
                point[0, i] = centres[k, i]
                for j in range(i + 1):
                    point[0, i] += roots[k, i, j] * noise[j, k]
                own[row, i - known] = point[0, i]
        density = _mixed_density(point, packed, known, noise, gates)
        log_ratio[row] = -math.log(density) if density else -math.inf
        for i in range(known, size):
            log_ratio[row] -= 0.5 * point[0, i] ** 2 + _LOG_ROOT_TAU
    return log_ratio


@inlined
def _open_gates(
    point: Floats, packed: Floats, shares: Floats, gated: int, known: int, noise: Floats, gates: Floats
) -> None:
    """Write each component's share, given the point's first scores."""
    for k in range(0, len(gates), LANES):
        _whiten(point, ZERO, packed, k, ZERO, known, noise)
        store(gates, k, _density(noise, packed, k, ZERO, known) + 1e-200 if k < gated else filled(0.0))
    before = after = 0.0
    for k in range(gated):
        before, after = before + shares[k], after + shares[k] * gates[k]
    for k in range(len(gates)):
        gates[k] = shares[k] * (gates[k] * (before / after) if k < gated else 1.0) if k < len(shares) else 0.0


@inlined
def _mixed_density(point: Floats, packed: Floats, known: int, noise: Floats, gates: Floats) -> float:
    """Of the point's later scores."""
    densities = filled(0.0)
    for k in range(0, len(gates), LANES):
        distances = _whiten(point, ZERO, packed, k, known, len(packed), noise)
        densities += if_less(
            distances, _OUT_OF_REACH, load(gates, k) * _density(noise, packed, k, known, len(packed)), 0.0
        )
    return sum_of(densities)


@loop
def _fit_component(
    points: Floats, weights: Floats, spread: Floats, k: int, shares: Floats, centres: Floats, roots: Floats
) -> None:
    """The fewer points a component has, the wider and rounder it is made. One with none gets no share."""
    size, total, squares = points.shape[1], 0.0, 0.0
    for weight in weights:
        total, squares = total + weight, squares + weight * weight
    shares[k] = total if total > 1e-6 else 0.0
    if shares[k] == 0.0:
        return
    count = total * total / squares
    for i in range(size):
        centre = 0.0
        for row in range(len(points)):
            centre += weights[row] * points[row, i]
        centres[k, i] = centre / total
        for j in range(i + 1):
            moment = 0.0
            for row in range(len(points)):
                moment += weights[row] * (points[row, i] - centres[k, i]) * (points[row, j] - centres[k, j])
            moment /= total
            if i == j:
                moment = moment * (1.0 + (size + 1.0) / count) + spread[i] * 0.25 / count**2 + 1e-14
            for earlier in range(j):
                moment -= roots[k, i, earlier] * roots[k, j, earlier]
            roots[k, i, j] = math.sqrt(moment) if i == j else moment / roots[k, j, j]


@loop
def _share_out(
    points: Floats, weights: Floats, packed: Floats, heights: Floats, noise: Floats, belongs: Floats
) -> None:
    """Divide each point's weight among the components, as if they were normal. `heights` has a second row as room."""
    for row in range(len(points)):
        total = filled(0.0)
        for k in range(0, heights.shape[1], LANES):
            distances = _whiten(points, row, packed, k, ZERO, len(packed), noise)
            parts = load(heights[0], k) * exp(-0.5 * if_less(distances, _OUT_OF_REACH, distances, _OUT_OF_REACH))
            store(heights[1], k, parts)
            total += parts
        unit = weights[row] / (sum_of(total) + 1e-300)
        for k in range(len(belongs)):
            belongs[k, row] = heights[1, k] * unit


@kernel
def fit(points: Floats, weights: Floats, spread: Floats, seeds: Floats, steps: int) -> tuple[Floats, Floats, Floats]:
    """Shares, centres and roots by weighted EM, from one k-means++ centre for each uniform in `seeds`.

    The weights sum to 1, and `spread` holds the points' variances.
    """
    (rows, size), count = points.shape, len(seeds)
    shares, centres, roots = np.empty(count), np.zeros((count, size)), np.zeros((count, size, size))
    belongs, nearest, owner = np.zeros((count, rows)), np.empty(rows), np.zeros(rows, np.int64)
    for k in range(count):
        total = 0.0
        for row in range(rows):
            total += weights[row] * (nearest[row] if k else 1.0)
        chosen, total = -1, total * seeds[k]
        while total >= 0.0 and chosen < rows - 1:
            chosen += 1
            total -= weights[chosen] * (nearest[chosen] if k else 1.0)
        for row in range(rows):
            distance = 0.0
            for i in range(size):
                distance += (points[row, i] - points[chosen, i]) ** 2 / spread[i]
            if k == 0 or math.sqrt(distance) < nearest[row]:
                nearest[row], owner[row] = math.sqrt(distance), k
    for row in range(rows):
        belongs[owner[row], row] = weights[row]
    lanes = (count + LANES - 1) // LANES * LANES
    noise, heights = np.empty((size, lanes)), np.zeros((2, lanes))
    for step in range(steps + 1):
        for k in range(count):
            _fit_component(points, belongs[k], spread, k, shares, centres, roots)
            heights[0, k] = shares[k]
            for i in range(size if shares[k] else 0):
                heights[0, k] /= roots[k, i, i]
        if step < steps:
            _share_out(points, weights, _side_by_side(centres, roots), heights, noise, belongs)
    return shares, centres, roots
