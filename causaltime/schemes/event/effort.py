"""How hard the kernels try. More effort means a smaller error, and fewer sums that are not computed."""

import math
from typing import NamedTuple

MOST_CELLS = 8_000_000
"""The most entries in any one table of pairs, scenarios or ticks, which bounds memory."""

ROUGH_GRID, FINE_GRID = 1.5, 6.0
"""Values of `fineness`: where the windows' noise outweighs quadrature's error, and where the sum counts as exact."""
_FEW_FAMILIES = 256
_FEW_TERMS = 64


class Effort(NamedTuple):
    subset_flops: float = 0.0
    """The most arithmetic spent on the sum over subsets, before the sweep takes over."""
    scans: float = 4e6
    """The most cause-event pairs examined in one timeline, beyond a fixed number for each activation."""
    exact_states: int = 0
    """The most states held in an attempt to sweep without resampling."""
    states: int = 8
    """The states kept by each resampling sweep."""
    scenarios: int = 8
    """The draws of each prevention window in one replicate; a power of two."""
    replicates: int = 1
    fineness: float = ROUGH_GRID
    """Quadrature nodes for each standard deviation of a regular background's gap."""
    far_tails: bool = False
    """Whether windows are drawn far into their tail. That is noisier, but cannot miss an explanation out there."""
    paths: int = 0
    """How many explanations to draw, when that is asked for."""
    crowd: float = 20.0
    """With this many causes live at once, belief propagation is nearer the truth than any affordable sweep."""
    rounds: int = 300
    """The most rounds of belief propagation."""
    narrowing: float = 0.0
    """The error, for each event, that narrow bands may bring in place of the noise of resampling."""


def first_look(families: int) -> Effort:
    """Exact where that is cheap, and otherwise enough to tell whether a family matters."""
    brief = Effort(subset_flops=2e4, scans=1e5, states=4, replicates=2, fineness=FINE_GRID, far_tails=True, crowd=10.0)
    return brief._replace(subset_flops=1e5, exact_states=256, states=8) if families <= _FEW_FAMILIES else brief


def refined(level: int) -> Effort:
    """Each level costs about twice the one before."""
    sizes = Effort(subset_flops=3e7, scans=1e6 * 2**level, exact_states=8192, states=32 << level, scenarios=8 << level)
    return sizes._replace(replicates=12, fineness=FINE_GRID, rounds=3000)


def pilot() -> Effort:
    """For finding where a timeline can be cut, and which lengths of window the data favour, however long."""
    return refined(0)._replace(replicates=2, far_tails=True)


def for_attribution(terms: int) -> Effort:
    """The more families and draws are averaged, the less each needs."""
    return refined(3) if terms <= _FEW_TERMS else Effort(exact_states=512, states=32, replicates=2)


def for_pending(paths: int) -> Effort:
    """For drawing whole explanations, which only the sweep can."""
    return Effort(exact_states=1024, states=512, scenarios=256 if paths > 8 else 32, paths=paths, crowd=math.inf)


def for_futures(level: int) -> Effort:
    """For one of thousands of simulated futures."""
    return Effort(subset_flops=1e5, scans=1e6, states=16 << 2 * level, scenarios=8 << 2 * level)


def one_estimate(level: int) -> Effort:
    """For one of many parameter draws, whose average absorbs the noise."""
    return Effort(subset_flops=4e5 * 2**level, scans=1e6 * 2**level, states=8 << level, scenarios=1 << level)
