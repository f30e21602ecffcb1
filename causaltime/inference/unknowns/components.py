"""Kernels for mixtures over normal scores: fitting one to weighted points, and drawing from it.

A component is its centre plus a lower-triangular root times independent logistic noise. That is close to a normal
law, with tails heavy enough to keep importance weights bounded.
"""

import math

import numpy as np

from causaltime.kernels.compiling import kernel, loop
from causaltime.model.arrays import Floats

_SCALE = 0.59
"""The logistic law that best covers a standard normal one."""
_OUT_OF_REACH = 400.0
"""A squared length of noise that is drawn less than once in 10^13 times."""
_LOG_ROOT_TAU = 0.5 * math.log(2 * math.pi)


@loop
def _whiten(point: Floats, centres: Floats, roots: Floats, k: int, start: int, stop: int, noise: Floats) -> float:
    """Write the noise that takes component k to the point, and return its squared length."""
    distance = 0.0
    for i in range(start, stop):
        rest = point[i] - centres[k, i]
        for j in range(i):
            rest -= roots[k, i, j] * noise[k, j]
        noise[k, i] = rest / roots[k, i, i]
        distance += noise[k, i] ** 2
    return distance


@loop
def _density(noise: Floats, roots: Floats, k: int, start: int, stop: int) -> float:
    above = below = 1.0
    for i in range(start, stop):
        tail = math.exp(-abs(noise[k, i]) / _SCALE)
        above, below = above * tail, below * (1.0 + tail) ** 2 * _SCALE * roots[k, i, i]
    return above / below


@kernel
def draw(
    shares: Floats, centres: Floats, roots: Floats, gated: int, given: Floats, uniforms: Floats, own: Floats
) -> Floats:
    """Write draws to `own`, each conditional on its row of `given`, and return the log of prior over proposal.

    The first `gated` components divide their total share by how well each fits the given scores. The first uniform
    picks the component, and what is left of it gives the first score. With no uniforms, `own` is only read.
    """
    known, size = given.shape[1], centres.shape[1]
    point, noise, gates = np.empty(size), np.empty((len(shares), size)), np.empty(len(shares))
    log_ratio = np.empty(len(own))
    for row in range(len(own)):
        for i in range(size):
            point[i] = given[row, i] if i < known else own[row, i - known]
        before = after = 0.0
        for k in range(len(shares)):
            _whiten(point, centres, roots, k, 0, known, noise)
            gates[k] = shares[k]
            if k < gated:
                gates[k] *= _density(noise, roots, k, 0, known) + 1e-200
                before, after = before + shares[k], after + gates[k]
        for k in range(gated):
            gates[k] *= before / after
        if len(uniforms):
            k, passed = 0, gates[0]
            while passed < uniforms[row, 0] and k < len(shares) - 1:
                k += 1
                passed += gates[k]
            for i in range(known, size):
                uniform = uniforms[row, i - known] if i > known else 1.0 - (passed - uniforms[row, 0]) / gates[k]
                uniform = min(max(uniform, 1e-15), 1.0 - 1e-15)
                noise[k, i] = _SCALE * math.log(uniform / (1.0 - uniform))
                point[i] = centres[k, i]
                for j in range(i + 1):
                    point[i] += roots[k, i, j] * noise[k, j]
                own[row, i - known] = point[i]
        density = 0.0
        for k in range(len(shares)):
            if _whiten(point, centres, roots, k, known, size, noise) < _OUT_OF_REACH:
                density += gates[k] * _density(noise, roots, k, known, size)
        log_ratio[row] = -math.log(density) if density else -math.inf
        for i in range(known, size):
            log_ratio[row] -= 0.5 * point[i] ** 2 + _LOG_ROOT_TAU
    return log_ratio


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


@kernel
def fit(points: Floats, weights: Floats, spread: Floats, seeds: Floats, steps: int) -> tuple[Floats, Floats, Floats]:
    """Shares, centres and roots by weighted EM, from one k-means++ centre for each uniform in `seeds`.

    The weights sum to 1, and `spread` holds the points' variances.
    """
    (rows, size), count = points.shape, len(seeds)
    shares, centres, roots = np.empty(count), np.empty((count, size)), np.zeros((count, size, size))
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
    noise, heights = np.empty((count, size)), np.empty(count)
    for step in range(steps + 1):
        for k in range(count):
            _fit_component(points, belongs[k], spread, k, shares, centres, roots)
            heights[k] = shares[k]
            for i in range(size if shares[k] else 0):
                heights[k] /= roots[k, i, i]
        for row in range(rows if step < steps else 0):
            total, point = 1e-300, points[row]
            for k in range(count):
                belongs[k, row] = 0.0
                if shares[k]:
                    distance = _whiten(point, centres, roots, k, 0, size, noise)
                    belongs[k, row] = heights[k] * math.exp(-0.5 * min(distance, 400.0))
                    total += belongs[k, row]
            for k in range(count):
                belongs[k, row] *= weights[row] / total
    return shares, centres, roots
