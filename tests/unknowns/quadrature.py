"""An oracle for the integrator: dense grids over the unknowns, with its own rate likelihood from SciPy's laws."""

import numpy as np
from scipy.special import gammainc, logsumexp
from scipy.stats import gamma


def log_grid(low, high, count):
    """Midpoints that are even in logs, and the log of each cell's width."""
    edges = np.geomspace(low, high, count + 1)
    return np.sqrt(edges[1:] * edges[:-1]), np.log(np.diff(edges))


def rate_log_likelihood(causes, events, end, mean, shape, strength, rate):
    """The parameters broadcast against each other."""
    total = -rate * end - strength * sum(gammainc(shape, (end - cause) * shape / mean) for cause in causes)
    for event in events:
        density = sum(gamma.pdf(event - cause, shape, scale=mean / shape) for cause in causes if cause < event)
        total = total + np.log(rate + strength * density)
    return total


def summary(values, log_terms):
    """The mean, and the 5th and 95th percentiles."""
    weights = np.exp(log_terms - logsumexp(log_terms))
    return weights @ values, *np.interp([0.05, 0.95], weights.cumsum() - weights / 2, values)
