"""What is assumed about a parameter that the caller leaves out. `duration` is the length of the longest timeline."""

from causaltime.model.parameters import LEAST_DISPERSION, Poisson, Uniform

STRENGTH = Uniform(0.0, 1.0)
DISPERSION = Uniform(LEAST_DISPERSION, 1.0)


def mean(duration: float) -> Uniform:
    """Of a delay, a prevention window or a background's gap."""
    return Uniform(0.0, duration)


def background(duration: float) -> Poisson:
    return Poisson(mean(duration), "mean")
