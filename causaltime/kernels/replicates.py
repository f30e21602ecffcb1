"""The standard error of a likelihood that is the mean of independent replicates."""

import math

import numpy as np

from causaltime.kernels.compiling import kernel, loop
from causaltime.kernels.logs import log_mean_of
from causaltime.model.arrays import Floats

_WIDEST_GAP = 1e3
"""In nats. A replicate that found nothing at all counts as this far below the mean."""
_SKEW = 3.0
"""The variance grows by this times the replicates' relative spread. `benchmarks/errors.py` holds it to account."""


@loop
def log_mean_variance(logs: Floats) -> float:
    """The mean squared error of `log_mean_of(logs)`; 0 if there is only one, or all are zero."""
    count, log_mean, spread, shortfall = len(logs), log_mean_of(logs), 0.0, 0.0
    if count < 2 or log_mean == -math.inf:
        return 0.0
    for value in logs:
        spread += math.expm1(value - log_mean) ** 2
        shortfall += min(log_mean - value, _WIDEST_GAP) / count
    # The spread is itself a guess, so the variance is that of Student's t. Replicates that differ much are skewed too,
    # and their mean may be one lucky draw, which their spread does not show but their shortfall does.
    skew = 1.0 + _SKEW * math.sqrt(spread / (count - 1))
    return skew * spread / (count * max(count - 3, 1)) + (shortfall / 2.0) ** 2


@kernel
def log_mean_errors(logs: Floats) -> Floats:
    """[row]: the standard error of the log of the mean of each row of replicates."""
    errors = np.empty(len(logs))
    for row in range(len(logs)):
        errors[row] = math.sqrt(log_mean_variance(logs[row]))
    return errors
