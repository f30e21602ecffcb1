"""What a forward filter reads, and how the causes that it holds grow old."""

import math
from typing import Any, NamedTuple

import numpy as np

from causaltime.kernels.compiling import inlined, kernel, loop, subroutine
from causaltime.kernels.law_record import LAW, Law
from causaltime.kernels.laws import log_density, log_mass, log_survival, set_law
from causaltime.model.arrays import Flags, Floats, Ints, Records
from causaltime.schemes.likelihood import DELAY

_CELLS, _SDS, _BEND, _UNFELT = 4096, 24.0, 1e-4, 1e-12
"""A table of S reaches this many SDs past the mean. It is off by at most this share of S, plus this much."""

LIVE = np.dtype([(name, np.float64) for name in ("time", "failed", "idle", "factor")] + [("node", np.int64)])
"""A cause that may yet act. `failed` is the chance that it failed or was blocked; `idle` adds that it is pending."""


class Feed(NamedTuple):
    """The activations that a filter is fed, in time order: episode i has `starts[i]:starts[i + 1]`."""

    times: Floats
    nodes: Ints
    given: Flags
    """Interventions and opening events, which need no explaining."""
    starts: Ints
    until: Floats
    """[episode]: later moments are not scored."""


class Subject(NamedTuple):
    """The node that is followed."""

    node: int
    parents: Flags
    """[family, cause]"""
    links: Floats
    """[cause or 1, 8]"""
    rates: Floats
    """[family]"""
    blocks: Floats
    once: bool
    survivals: Floats
    """[cause or 1, cell, 2]: each law's `survival_table`, or no cells for exact values."""


@inlined
def _survival(law: Law, table: Floats, lag: float) -> float:
    if len(table) and lag > 0.0:
        place = lag * table[0, 0]
        if place < len(table) - 1:
            cell = int(place)
            between = table[cell + 1, 0] + (place - cell) * table[cell + 1, 1]
            if between >= 0.0:
                return between
    return math.exp(log_survival(law, lag))


@inlined
def density(law: Law, table: Floats, lag: float) -> float:
    """Its mean over a cell of the table, which is near enough in a crowd."""
    if len(table) and 0.0 < lag * table[0, 0] < len(table) - 1:
        mean = -table[int(lag * table[0, 0]) + 1, 1] * table[0, 0]
        if mean >= 0.0:
            return float(mean)
    return math.exp(log_density(law, lag))


@kernel
def survival_table(link: Floats) -> Floats:
    """Row 0 holds the cells in a unit of time; the others, S at a cell's start and its rise. NaN where S bends."""
    laws, table = np.empty(1, LAW), np.empty((_CELLS + 1, 2))
    set_law(laws[0], link[DELAY:], 0.0)
    width, before = (laws[0].mean + _SDS * laws[0].sd) / _CELLS, 1.0
    table[0, 0] = 1.0 / width
    for cell in range(1, _CELLS + 1):
        middle = math.exp(log_survival(laws[0], (cell - 0.5) * width))
        after = math.exp(log_survival(laws[0], cell * width))
        straight = abs((before + after) / 2.0 - middle) <= _BEND * middle + _UNFELT
        table[cell, 0], table[cell, 1], before = before, after - before if straight else math.nan, after
    return table


@inlined
def unblocked(blocks: Floats, before: float, time: float) -> float:
    """How much of this span lies outside the blocks."""
    exposed = time - before
    for block in range(np.searchsorted(blocks[:, 1], before, "right") if len(blocks) else 0, len(blocks)):
        if blocks[block, 0] >= time:
            break
        exposed -= min(blocks[block, 1], time) - max(blocks[block, 0], before)
    return exposed


@loop
def _blocked_mass(law: Law, blocks: Floats, born: float, before: float, time: float) -> float:
    mass = 0.0
    for block in range(np.searchsorted(blocks[:, 1], before, "right"), len(blocks)):
        if blocks[block, 0] >= time:
            break
        mass += math.exp(log_mass(law, max(blocks[block, 0], before) - born, min(blocks[block, 1], time) - born))
    return mass


@inlined
def age(cause: Any, subject: Subject, laws: Records, before: float, time: float, blocked: bool) -> float:
    """Bring a `LIVE` cause's `failed` and `idle` up to this time. Returns the chance that its effect is to come."""
    own = min(cause.node, len(laws) - 1)
    if blocked:
        cause.failed += laws[own].strength * _blocked_mass(laws[own], subject.blocks, cause.time, before, time)
    pending = laws[own].strength * _survival(laws[own], subject.survivals[own], time - cause.time)
    cause.idle = cause.failed + pending
    return float(pending)


@subroutine
def laws_of(subject: Subject) -> Records:
    laws = np.empty(len(subject.links), LAW)
    for node, link in enumerate(subject.links):
        set_law(laws[node], link[DELAY:], 0.0)
    return laws
