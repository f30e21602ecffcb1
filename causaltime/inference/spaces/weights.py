"""Sums and samples of weighted rows."""

import math

import numpy as np

from causaltime.kernels.compiling import kernel
from causaltime.model.arrays import Floats, Ints


def log_sum(terms: Floats, axis: int = 0) -> Floats:
    peak = np.maximum(terms.max(axis=axis, keepdims=True), -1e300)
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(np.exp(terms - peak).sum(axis=axis)) + peak.squeeze(axis))


@kernel
def structure_sums(columns: Floats, log_weights: Floats, members: Ints, sums: Floats) -> None:
    """Write the log of each structure's weighted likelihood, summed over each of some equal runs of rows."""
    terms = np.empty(len(log_weights) // sums.shape[1])
    for structure in range(len(members)):
        for run in range(sums.shape[1]):
            start = run * len(terms)
            column = log_weights[start:]
            for row in range(len(terms)):
                terms[row] = column[row]
            for family in members[structure]:
                column = columns[family, start:]
                for row in range(len(terms)):
                    terms[row] += column[row]
            peak, total = -math.inf, 0.0
            for term in terms:
                if term > peak:
                    peak = term
            for term in terms:
                if term > peak - 24.0:
                    total += math.exp(term - peak)
            sums[structure, run] = peak + math.log(total) if total else -math.inf


def resample(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Sorted indices in proportion to the weights, by systematic resampling."""
    cumulative = weights.cumsum()
    return cumulative.searchsorted((np.arange(count) + 1 - rng.random()) / count * cumulative[-1])
