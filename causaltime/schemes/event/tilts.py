"""Drawing each window more often at the lengths that the data favour.

A window's depth is minus the log chance of a longer one, so under its law it is exponential. A tilt is another density
for the depth: exponential between knots, and as steep as the law's beyond the last. `proposals` fits them.
"""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import loop, subroutine
from causaltime.model.arrays import Floats, Ints

KNOTS = (4.0 * np.sinh(0.1 * np.arange(36))) ** 2
"""About half a standard deviation of the window apart, and wider far out."""
DRAWS, PROMISE = len(KNOTS), len(KNOTS) + 1
"""How many draws a posterior rests on; and the greatest depth that could repay its cost, since a draw that lay at least
so deep raised the likelihood by at least so many nats."""


class Tilts(NamedTuple):
    """A row of the tables stands for one activation in one family. They are empty if nothing is to be learned."""

    rows: Ints
    """[family]: its first row. Inside an episode it is [window] instead."""
    densities: Floats
    """[row, knot], in any unit; zero for a window that is drawn from its law."""
    found: Floats
    """[row, knot + 2]: receives the posterior's mass about each knot, then its `DRAWS` and its `PROMISE`."""


NO_TILTS = Tilts(np.empty(0, np.int64), np.empty((0, len(KNOTS))), np.empty((0, PROMISE + 1)))


@subroutine
def for_windows(tilts: Tilts, family: int, first: int, places: Ints) -> Tilts:
    """With rows for the windows of one episode, whose `places` among the activations are counted from `first`."""
    for window in range(len(places) if len(tilts.found) else 0):
        places[window] += tilts.rows[family] + first
    return Tilts(places, tilts.densities, tilts.found)


@loop
def outline_tilt(densities: Floats, tilt: Floats) -> None:
    """Write each knot's density, the chance beyond it, and the slope of the log density up to it."""
    beyond = tilt[1, -1] = densities[-1]
    for knot in range(len(KNOTS) - 1, 0, -1):
        # A slope of exactly zero would need formulas of its own.
        rise = math.log(densities[knot] / densities[knot - 1])
        rise, span = rise if abs(rise) > 1e-6 else 1e-6, KNOTS[knot] - KNOTS[knot - 1]
        beyond -= densities[knot] * span * math.expm1(-rise) / rise
        tilt[1, knot - 1], tilt[2, knot] = beyond, rise / span
    for knot in range(len(KNOTS)):
        tilt[0, knot], tilt[1, knot] = densities[knot] / beyond, tilt[1, knot] / beyond


@loop
def tilted(tilt: Floats, log_longer: float) -> tuple[float, float]:
    """Move a draw from the law to the same rank in the tilt. Returns its new log chance, and its log weight."""
    chance, knot = math.exp(log_longer), 1
    while knot < len(KNOTS) and tilt[1, knot] >= chance:
        knot += 1
    if knot == len(KNOTS):
        shift = KNOTS[-1] + math.log(tilt[1, -1])
        return log_longer - shift, -shift
    density, slope = tilt[0, knot], tilt[2, knot]
    fall = math.log(max(1.0 - slope * (chance - tilt[1, knot]) / density, 1e-300))
    depth = max(KNOTS[knot] + fall / slope, KNOTS[knot - 1])
    return -depth, -depth - math.log(density) - slope * (depth - KNOTS[knot])


@loop
def tally_depths(depths: Floats, chances: Floats, gains: Floats, found: Floats) -> None:
    """Share each draw's chance between the knots on either side of it."""
    for knot in range(len(found)):
        found[knot] = 0.0
    squares = 0.0
    for draw in range(len(depths)):
        knot, squares = 1, squares + chances[draw] ** 2
        while knot < len(KNOTS) - 1 and KNOTS[knot] < depths[draw]:
            knot += 1
        share = min((depths[draw] - KNOTS[knot - 1]) / (KNOTS[knot] - KNOTS[knot - 1]), 1.0)
        found[knot - 1] += chances[draw] * (1.0 - share)
        found[knot] += chances[draw] * share
        found[PROMISE] = max(found[PROMISE], min(depths[draw], gains[draw]))
    found[DRAWS] = 1.0 / squares
