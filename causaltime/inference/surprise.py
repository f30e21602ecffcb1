"""How surprising a count is, for the checks and searches that look for more coincidences than chance would give."""

import numpy as np

from causaltime.model.arrays import Floats


def surprise(seen: Floats | float, expected: Floats | float) -> Floats:
    """In nats: a Poisson count's log-likelihood at its own rate, less that at the expected one. 0 unless higher."""
    expected = np.maximum(expected, 1e-12)
    seen = np.maximum(seen, expected)
    return np.asarray(seen * np.log(seen / expected) - seen + expected)
