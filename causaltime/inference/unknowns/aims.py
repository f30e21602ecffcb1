"""What one integral is asked for."""

from collections.abc import Sequence
from typing import NamedTuple

from causaltime.model.hypotheses import Structure


class Aims(NamedTuple):
    tolerance: float
    top: int = 0
    """How many structures will be reported. With none, only the evidence and the links matter."""
    named: Sequence[Structure] = ()
