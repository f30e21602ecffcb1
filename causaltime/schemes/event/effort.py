"""How hard the kernels try. Every setting gives an exact or an unbiased answer; more effort means less noise."""

from typing import NamedTuple

MOST_CELLS = 8_000_000
"""The most entries in any one table of pairs, scenarios or ticks, which bounds memory."""


class Effort(NamedTuple):
    subset_flops: float
    """The most arithmetic spent on the dense sum, before the sweep takes over."""
    scans: float
    """The most cause-event pairs examined in one timeline, beyond a fixed number for each activation."""
    exact_states: int
    """The most states held in an attempt to sweep without resampling."""
    states: int
    """The states kept by each resampling sweep."""
    scenarios: int
    """The draws of each prevention window in one replicate; a power of two."""
    replicates: int
    fineness: float
    """Quadrature nodes for each standard deviation of a regular background's gap."""
    far_tails: bool = False
    """Whether windows are drawn far into their tail. That is noisier, but cannot miss an explanation out there."""
    paths: int = 0
    """How many explanations to draw, when that is asked for."""


def first_look(families: int) -> Effort:
    """Exact where that is cheap, and otherwise enough to tell whether a family matters."""
    few = families <= 256
    return Effort(1e5 if few else 2e4, 1e5, 256 if few else 0, 8 if few else 4, 8, 2, 6.0, far_tails=True)


def refined(level: int, far_tails: bool = False) -> Effort:
    """Each level costs about twice the one before."""
    return Effort(3e7, 1e6 * 2**level, 8192, 32 << level, 8 << level, 8, 6.0, far_tails)


def for_attribution(terms: int) -> Effort:
    """The more families and draws are averaged, the less each needs."""
    return refined(3) if terms <= 64 else Effort(0.0, 4e6, 512, 32, 8, 2, 1.5)


def for_pending(paths: int) -> Effort:
    return Effort(0.0, 4e6, 1024, 512, 256 if paths > 8 else 32, 1, 1.5, paths=paths)


def for_futures(level: int) -> Effort:
    """For one of thousands of simulated futures."""
    return Effort(1e5, 1e6, 0, 16 << 2 * level, 8 << 2 * level, 1, 1.5)


def one_estimate(level: int) -> Effort:
    """For one of many parameter draws, whose average absorbs the noise."""
    return Effort(4e5 * 2**level, 1e6 * 2**level, 0, 8 << level, 1 << level, 1, 1.5)
