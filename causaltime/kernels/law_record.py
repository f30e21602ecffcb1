"""A law as kernels hold it."""

from typing import Any, NamedTuple

import numpy as np

LAW = np.dtype(
    [
        *((name, "f8") for name in ("first", "second", "constant", "mean", "sd", "mode", "step", "itself")),
        *((name, "f8") for name in ("strength", "log_strength", "time", "log_idle")),
        *((name, "i4") for name in ("kind", "node")),
    ]
)
"""`first`, `second` and `constant` are the kind's own business. The density falls from `mode` on. `step` is that of the
clock, or 0. On a self-link, lags under `itself` are those from an event to its own activation.

The event scheme gives each activation a copy of its link's law, with its `node` and `time`, and in `log_idle` the log
chance that it left no visible effect."""

Law = Any


class Outline(NamedTuple):
    """What quadrature must know of a density."""

    low: float
    high: float
    """Outside these lags it is negligible or, if it is `sharp`, exactly zero."""
    sharp: bool
    grain: float
    widening: float
    """It is smooth over the longer of `grain` and `widening` times the lag."""
    onset: float
    """F starts as the lag to this power; infinity if it starts smoothly."""
