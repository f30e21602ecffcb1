"""Priors on delays and weights, learned or stated, as the tables that kernels read."""

import math
from functools import cache, lru_cache

import numpy as np

from causaltime.inference.unknowns.priors import columns, realise
from causaltime.kernels.compiling import kernel
from causaltime.kernels.constants import NO, YES
from causaltime.kernels.law_kinds import KINDS
from causaltime.kernels.law_record import LAW
from causaltime.kernels.laws import log_distribution, quantile, set_law
from causaltime.learning.forms import CELLS, FORM, tabulate
from causaltime.learning.state import COLUMNS, QUANTILES, ROWS
from causaltime.model.arrays import Floats, Ints
from causaltime.model.laws import LEAST_DISPERSION
from causaltime.model.parameters import Mechanism
from causaltime.model.priors import Prior

SHARES = np.linspace(0.0, 1.0, QUANTILES + 1)
_EARLY_TAIL, _LEARNED_TAIL, _STATED_TAIL = 1e-5, 1e-3, 1e-5
"""Where laws are cut. What comes later is left to the background."""
_EXPONENTIAL_ROWS = 4
_LEAST_TAPER = 0.03
"""Of the prior on a delay whose spread is wider than the gaps between its causes. Such a link is much like drift."""
_FORMS_PER_NAT = 12
"""Stated laws whose log variations are this close share a form."""
_MOST_SCORE = 4.0
_NARROWEST = 1e-5
"""The width of a fixed delay's form, as a share of its value."""


@kernel
def _describe(numbers: Floats, tail: float, law: np.ndarray, moments: Floats, below: Floats) -> None:
    """Each law's mean and sd; and, if there is room, where it is cut and its distribution on the cells between."""
    for row in range(len(numbers)):
        set_law(law[0], numbers[row], 0.0)
        moments[row, 0], moments[row, 1] = law[0].mean, law[0].sd
        if len(below):
            low, high = quantile(law[0], math.log(_EARLY_TAIL), NO), quantile(law[0], math.log(tail), YES)
            low = low if low > 0.02 * high else 0.0
            moments[row, 2], moments[row, 3] = low, high
            for cell in range(CELLS + 1):
                below[row, cell] = math.exp(log_distribution(law[0], low + (high - low) * cell / CELLS))


@lru_cache(maxsize=1024)
def _form(kind: int, first: float, second: float, tail: float) -> bytes:
    """Of a law scaled to a mean of 1."""
    moments, below = np.empty((1, 4)), np.empty((1, CELLS + 1))
    _describe(np.array([[kind, first, second, 1.0]]), tail, np.zeros(1, LAW), moments, below)
    mean, sd, low, high = moments[0]
    if sd <= _NARROWEST * mean:
        return tabulate(np.linspace(0, 1, CELLS + 1), 1 - _NARROWEST, 1 + _NARROWEST).tobytes()
    return tabulate(below[0], low / mean, high / mean).tobytes()


def _gamma_form(shape: float) -> bytes:
    return _form(KINDS.index("gamma"), 1.0, shape, _LEARNED_TAIL)


@cache
def _scores(count: int) -> Floats:
    """The normal scores at the edges of this many equal parts of a prior."""
    from scipy.special import ndtri

    return np.asarray(ndtri(np.linspace(0, 1, count + 1)).clip(-_MOST_SCORE, _MOST_SCORE))


class Tables:
    """Collects forms and priors, and gives each its number. Stated times are divided by `unit`."""

    def __init__(self, unit: float, step: float) -> None:
        self._unit, self._step = unit, step
        self._forms = {_gamma_form(1.0): 0}
        self._scales: list[Floats] = []
        self._shapes: list[Ints] = []
        self._weights: list[Floats] = []

    def arrays(self) -> tuple[np.ndarray, Floats, Ints, Floats]:
        """The forms, scales, shapes and weights of `Priors`."""
        forms = np.frombuffer(bytearray().join(self._forms), FORM)
        return forms, np.array(self._scales), np.array(self._shapes), np.array(self._weights)

    def weight(self, quantiles: Floats) -> int:
        self._weights.append(quantiles)
        return len(self._weights) - 1

    def stated_weight(self, mechanism: Mechanism) -> int:
        """Of a link's strength, or of a Poisson background's rate."""
        numbers = realise(mechanism, dict.fromkeys(mechanism.stated(), _scores(QUANTILES)))
        value = numbers[mechanism.strength_name] if mechanism.relation else columns(mechanism, numbers)[0] * self._unit
        return self.weight(np.sort(np.broadcast_to(value, QUANTILES + 1)))

    def gamma_delay(self, means: Floats, sharpest: float = 1 / LEAST_DISPERSION, gap: float = math.inf) -> int:
        """Each column of means is equally likely, but for a taper past `gap`. The shape is 1 or log-uniform."""
        shapes = np.geomspace(1, sharpest, ROWS - _EXPONENTIAL_ROWS + 1)
        shapes = np.concatenate((np.ones(_EXPONENTIAL_ROWS - 1), shapes))
        blur = np.sqrt(means[1:] * means[:-1] / shapes[:, np.newaxis]) / gap
        below = np.pad(np.maximum(1 / (1 + blur**2), _LEAST_TAPER).cumsum(axis=1), ((0, 0), (1, 0)))
        scales = np.array([np.interp(np.linspace(0, row[-1], COLUMNS + 1), row, means) for row in below])
        forms = np.array([self._number(_gamma_form(shape)) for shape in shapes.tolist()])
        return self._delay(scales, forms[:, np.newaxis].repeat(COLUMNS, axis=1))

    def summed_delay(self, rungs: Floats) -> int:
        """Exponential, on any rung alike."""
        scales = rungs[np.minimum(np.arange(COLUMNS + 1) * len(rungs) // COLUMNS, len(rungs) - 1)]
        return self._delay(np.tile(scales, (ROWS, 1)), np.zeros((ROWS, COLUMNS), np.int64))

    def stated_delay(self, mechanism: Mechanism) -> int:
        """The law's first prior runs along the columns, and any second down the rows."""
        stated = mechanism.stated()
        priors = [name for name in stated if isinstance(stated[name], Prior) and name != mechanism.strength_name]
        grid = np.broadcast_arrays(_scores(COLUMNS), _scores(2 * ROWS)[1::2, np.newaxis])
        numbers, moments = np.ones((ROWS * (COLUMNS + 1), 4)), np.empty((ROWS * (COLUMNS + 1), 4))
        drawn = realise(mechanism, {name: scores.ravel() for name, scores in zip(priors, grid, strict=False)})
        numbers[:, 0], numbers[:, 1], numbers[:, 2], _ = columns(mechanism, drawn)
        _describe(numbers, _STATED_TAIL, np.zeros(1, LAW), moments, np.empty((0, CELLS + 1)))
        variation = np.maximum(moments[:, 1] / np.maximum(moments[:, 0], 1e-300), _NARROWEST)
        _, first, alike = np.unique(np.rint(np.log(variation) * _FORMS_PER_NAT), return_index=True, return_inverse=True)
        forms = np.array([self._number(_form(int(row[0]), *row[1:3], _STATED_TAIL)) for row in numbers[first].tolist()])
        scales = np.maximum(moments[:, 0] / self._unit, 1e-3 * self._step)
        return self._delay(scales.reshape(ROWS, -1), forms[alike].reshape(ROWS, -1)[:, 1:])

    def _number(self, form: bytes) -> int:
        return self._forms.setdefault(form, len(self._forms))

    def _delay(self, scales: Floats, shapes: Ints) -> int:
        self._scales.append(scales)
        self._shapes.append(shapes)
        return len(self._scales) - 1
