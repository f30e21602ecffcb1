"""Reading a chain's state from Python: what its preventers remove, and what its terms expect."""

import numpy as np

from causaltime.kernels.borrowing import borrow
from causaltime.kernels.compiling import kernel
from causaltime.learning.forms import density, tie_chance
from causaltime.learning.prevention import list_shades
from causaltime.learning.recording import Index
from causaltime.learning.response import lost
from causaltime.learning.state import Chain, Priors
from causaltime.model.arrays import Floats


@kernel
def _list_shades(index: Index, priors: Priors, chain: Chain, node: int) -> int:
    return list_shades(borrow(index), borrow(priors), borrow(chain), node)


def shades_of(index: Index, priors: Priors, chain: Chain, node: int) -> Floats:
    """[shade, 4]: as in `prevention`."""
    return chain.shades[: _list_shades(index, priors, chain, node)].copy()


@kernel
def _integrate(index: Index, priors: Priors, chain: Chain, node: int, sums: Floats) -> None:
    for member in range(priors.group_starts[node], priors.group_starts[node + 1]):
        if chain.terms[0, priors.groups[member]].on:
            lost(borrow(index), borrow(priors), borrow(chain), priors.groups[member], node, len(sums), sums)


def expected_events(index: Index, priors: Priors, chain: Chain, node: int, cells: Floats) -> Floats:
    """[cell]: in each of these intervals, given as shades. What the event scheme's filter counts is left out."""
    sums = np.zeros(len(cells))
    _integrate(index, priors, chain._replace(shades=cells), node, sums)
    return sums


@kernel
def densities(forms: np.ndarray, form: int, lags: Floats, step: float) -> Floats:
    """Of recorded lags, with all in units of the delay's scale."""
    values = np.empty(len(lags))
    for place in range(len(lags)):
        values[place] = density(forms[form], lags[place], step) if lags[place] else tie_chance(forms[form], step) / step
    return values
