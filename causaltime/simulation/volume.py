"""Roughly how much a simulation will produce, without loading the kernels."""

import math

from causaltime.model.parameters import Background, GammaPrior, LogUniform, Poisson, Uniform, Value


def background_events(background: Background, length: float) -> float:
    """On one node, at a middling value of any prior."""
    if background is None:
        return 0.0
    if isinstance(background, Poisson) and background.value_is == "rate":
        return length * _middle(background.value)
    return length / _middle(background.value if isinstance(background, Poisson) else background.mean)


def _middle(value: Value) -> float:
    if isinstance(value, Uniform):
        return (value.low + value.high) / 2
    if isinstance(value, LogUniform):
        return math.sqrt(value.low * value.high)
    return value.mean if isinstance(value, GammaPrior) else value
