"""Parameters as functions of standard normal scores: z = probit(the prior's distribution function)."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from causaltime.kernels.law_kinds import KINDS
from causaltime.model.arrays import Floats
from causaltime.model.laws import Number
from causaltime.model.parameters import Mechanism
from causaltime.model.priors import GammaPrior, LogUniformPrior, Prior, UniformPrior, middle

_TINY = 1e-100
"""Keeps a drawn mean, and so its reciprocal, finite and above zero."""


def _special() -> Any:
    """SciPy takes a while to import, and known parameters never need it."""
    from scipy import special

    return special


def tails(prior: Prior, value: Number) -> tuple[Floats, Floats]:
    """The prior's mass below and above a value."""
    if isinstance(prior, UniformPrior):
        below = np.clip((value - prior.low) / (prior.high - prior.low), 0.0, 1.0)
    elif isinstance(prior, LogUniformPrior):
        below = np.clip(np.log(np.maximum(value, _TINY) / prior.low) / np.log(prior.high / prior.low), 0.0, 1.0)
    else:
        shape, scaled = (prior.mean / prior.sd) ** 2, value * prior.mean / prior.sd**2
        return _special().gammainc(shape, scaled), _special().gammaincc(shape, scaled)
    return below, 1.0 - below


def quantile(prior: Prior, z: Floats, least: Number | None = None, most: Number | None = None) -> Floats:
    """The value at a normal score, under the prior cut off at `least` or at `most`."""
    below, above = _special().ndtr(z), _special().ndtr(-z)
    if least is not None:
        lost, kept = tails(prior, least)
        below, above = lost + kept * below, kept * above
    if most is not None:
        kept, lost = tails(prior, most)
        below, above = kept * below, lost + kept * above
    if isinstance(prior, UniformPrior):
        value = prior.low + (prior.high - prior.low) * below
    elif isinstance(prior, LogUniformPrior):
        value = prior.low * (prior.high / prior.low) ** below
    else:
        shape, lower = (prior.mean / prior.sd) ** 2, below < 0.5
        value = np.empty(below.shape)
        value[lower] = _special().gammaincinv(shape, below[lower])
        value[~lower] = _special().gammainccinv(shape, above[~lower])
        value *= prior.sd**2 / prior.mean
        if least is not None:
            value = np.where(np.isinf(value), least, value)
    return np.clip(value, _TINY if least is None else least, 1 / _TINY if most is None else most)


def normal_score(prior: Prior, value: Number) -> Floats:
    """The inverse of `quantile` for a whole prior; infinite outside its range."""
    below, above = tails(prior, value)
    return np.where(below < 0.5, _special().ndtri(below), -_special().ndtri(above))


def realise(mechanism: Mechanism, scores: Mapping[str, Floats]) -> dict[str, Number]:
    """Every parameter's value, by name. A prior with no scores is not in use, and stands at a middling value."""
    numbers: dict[str, Number] = {}
    earlier: dict[str, Number] = {}
    for name, value in mechanism.stated().items():
        field = name.partition(".")[2]
        if isinstance(value, Prior) and name in scores:
            cut = value.high if isinstance(value, GammaPrior) and value.high < math.inf else None
            bounds = (None, cut) if name == mechanism.strength_name else mechanism.law.bounds(field, earlier)
            numbers[name] = quantile(value, scores[name], *bounds)
        else:
            numbers[name] = middle(value)
        earlier[field] = numbers[name]
    return numbers


def columns(mechanism: Mechanism, numbers: Mapping[str, Number]) -> tuple[Number, ...]:
    """What `realise` gave, as the columns of `Values`: a background's two, or the four of one of a link's laws."""
    law = mechanism.law
    first, second = law.numbers({field: numbers[f"{mechanism.law_name}.{field}"] for field in law.stated()})
    if mechanism.relation:
        return KINDS.index(law.kind), first, second, numbers[mechanism.strength_name]
    return 1 / first, np.maximum(second, 1.0)
