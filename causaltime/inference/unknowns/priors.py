"""Parameters as functions of standard normal scores: z = probit(the prior's distribution function)."""

from collections.abc import Callable
from typing import Any

import numpy as np

from causaltime.model.arrays import Floats
from causaltime.model.parameters import LEAST_DISPERSION, GammaLaw, LogUniform, Model, Poisson, Prior, Uniform, Value
from causaltime.schemes.likelihood import Values

Number = Floats | float
Scores = Callable[[str], Floats]
"""Gives the normal scores of the unknown with this name, such as `delay.mean`."""

_LEAST_SHAPE, _MOST_SHAPE = 1e-3, 1e8
_TINY = 1e-100
"""Keeps a drawn mean, and so its reciprocal, finite and above zero."""


def _special() -> Any:
    """SciPy takes a while to import, and known parameters never need it."""
    from scipy import special

    return special


def tails(prior: Prior, value: Number) -> tuple[Floats, Floats]:
    """The prior's mass below and above a value."""
    if isinstance(prior, Uniform):
        below = np.clip((value - prior.low) / (prior.high - prior.low), 0.0, 1.0)
    elif isinstance(prior, LogUniform):
        below = np.clip(np.log(value / prior.low) / np.log(prior.high / prior.low), 0.0, 1.0)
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
    if isinstance(prior, Uniform):
        value = prior.low + (prior.high - prior.low) * below
    elif isinstance(prior, LogUniform):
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


def stated(model: Model) -> dict[str, Value]:
    """Every parameter by its place in the model. A law's mean comes before its spread."""
    window, background = model.prevention.window, model.background
    parameters = _stated_law("delay", model.delay) | {model.strength_is: model.strength}
    parameters |= _stated_law("prevention", window) | {"prevention.strength": model.prevention.strength}
    if isinstance(background, Poisson):
        parameters[f"background.{background.value_is}"] = background.value
    elif background is not None:
        parameters |= _stated_law("background", background)
    return parameters


def _stated_law(name: str, law: GammaLaw) -> dict[str, Value]:
    return {f"{name}.mean": law.mean, f"{name}.{law.spread_is}": law.spread}


def realise(model: Model, scores: Scores) -> dict[str, Number]:
    """Every parameter's value. The floor on dispersion truncates a spread's prior, given the law's mean."""
    numbers: dict[str, Number] = {}
    for name, value in stated(model).items():
        law, _, measure = name.partition(".")
        if not isinstance(value, Prior):
            numbers[name] = value
        elif measure == "dispersion":
            numbers[name] = quantile(value, scores(name), least=LEAST_DISPERSION)
        elif measure == "shape":
            numbers[name] = quantile(value, scores(name), most=1 / LEAST_DISPERSION)
        elif measure == "sd":
            numbers[name] = quantile(value, scores(name), least=numbers[f"{law}.mean"] * LEAST_DISPERSION**0.5)
        else:
            numbers[name] = quantile(value, scores(name))
    return numbers


def as_values(model: Model, numbers: dict[str, Number], draws: int) -> Values:
    """Lay out what `realise` gave. Arrays are [draw, family, cause] for links and [draw, family] for backgrounds."""
    delay, window = _law(numbers, "delay", model.delay), _law(numbers, "prevention", model.prevention.window)
    links = (*delay, numbers[model.strength_is], *window, numbers["prevention.strength"])
    background: tuple[Number, Number] = (0.0, 1.0)
    if isinstance(model.background, Poisson):
        value = numbers[f"background.{model.background.value_is}"]
        background = (value if model.background.value_is == "rate" else 1 / value, 1.0)
    elif model.background is not None:
        mean, shape = _law(numbers, "background", model.background)
        background = (1 / mean, np.maximum(shape, 1.0))
    return Values(_columns(links, (draws, 1, 1)), _columns(background, (draws, 1)))


def _law(numbers: dict[str, Number], name: str, law: GammaLaw) -> tuple[Number, Number]:
    mean, spread = numbers[f"{name}.mean"], numbers[f"{name}.{law.spread_is}"]
    shape = spread
    if law.spread_is != "shape":
        shape = (mean / spread) ** 2 if law.spread_is == "sd" else 1 / spread
    return mean, np.clip(shape, _LEAST_SHAPE, _MOST_SHAPE) if isinstance(shape, np.ndarray) else shape


def _columns(columns: tuple[Number, ...], least: tuple[int, ...]) -> Floats:
    shapes = [column.shape for column in columns if isinstance(column, np.ndarray)]
    table = np.empty((*(np.broadcast_shapes(least, *shapes) if shapes else least), len(columns)))
    for index, column in enumerate(columns):
        table[..., index] = column
    return table


def prior_numbers(
    model: Model, draws: int, rng: np.random.Generator, effects: int = 1, causes: int = 1
) -> dict[str, Number]:
    """Draws from the priors: a background for each effect and, under `per_link`, link parameters for each pair."""
    links = (draws, effects, causes) if model.sharing == "per_link" else (draws, 1, 1)
    return realise(model, lambda name: rng.standard_normal((draws, effects) if "background" in name else links))


def prior_values(model: Model, draws: int, rng: np.random.Generator, effects: int = 1, causes: int = 1) -> Values:
    """`prior_numbers` as `Values`, whose family axis runs over the effects."""
    return as_values(model, prior_numbers(model, draws, rng, effects, causes), draws)
