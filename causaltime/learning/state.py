"""What the sampler knows and what it holds.

A node's rate is a sum of *terms*, times the share that its preventers let through. A term is a source, a delay and a
weight. Every term that might exist has a *slot*, which is on or off.
"""

from typing import Any, NamedTuple

import numpy as np

from causaltime.model.arrays import Flags, Floats, Ints, Relations

GENERATIVE, PREVENTATIVE, STEADY, BURST, ECHO, REST, CROWD, SHARED, CLOCK, DRIFT = range(10)
"""The kinds of term. The first two are links. Then: a constant; a node's own past, as a quick decay, at any delay,
and as a pause; everybody's past; two nodes that raise each other alike; a rise at some phase of a clock; and
everybody's slow rises and falls."""
KINDS = 10

DELAY, STRENGTH = range(2)
"""What a link may have in common with the others."""
OWN, COMMON, EITHER = range(3)

ROWS, COLUMNS = 32, 64
"""A delay is a point in the unit square, where its prior is uniform. Rows differ in spread, and columns in mean."""
BANDS = 4
"""Proposals treat the rows in this many groups."""
QUANTILES = 64

SLOT = np.dtype(
    [
        *((name, "i8") for name in ("kind", "effect", "cause", "source", "back_source", "delay_prior", "weight_prior")),
        *((name, "i8") for name in ("pair", "twin", "proposal", "summed", "prevents")),
        *((name, "f8") for name in ("unit", "back_unit", "events", "reach")),
        *((name, "i8", 2) for name in ("sharing", "rivals")),
    ]
)
"""`cause` is -1 unless the source is a node. A term's rate is `unit` * weight * density, and a `SHARED` one also acts
on its cause, by `back_unit`. A link has its `pair` in the hypotheses, its `rivals` among the shared terms, and perhaps
a `twin`: a second hump of its delay. A `summed` delay is an exponential on a rung. `events` is about what a typical
weight would add, and `reach` the longest lag allowed."""

TERM = np.dtype(
    [
        *((name, "i8") for name in ("on", "form", "rung")),
        *((name, "f8") for name in ("place", "spread", "scale", "weight", "skew", "heard")),
        *((name, "f8", 2) for name in ("mass", "exposed")),
        ("follows", "i8", 2),
    ]
)
"""`place` and `spread` are the point that gives `form` and `scale`. At a weight of 1, on its effect and on its cause:
`mass` is the events that it adds, `exposed` scales the part that can be prevented, and `heard` is the sum of the rates
that it adds at their events."""
Slot = Any
Term = Any

TALLY = np.dtype(
    [
        *((name, "i8") for name in ("changed", "listed", "entries", "evaluated", "warming")),
        *((name, "f8") for name in ("work", "mass", "charged")),
        ("random", "u8"),
    ]
)
"""A chain's scalars: the length of its journal, its place in a list of structures, its last evaluation, and so on."""

VISIT, EXCHANGE, REFINEMENT = range(3)
SWITCHES = slice(REFINEMENT)

FOLLOWING = KINDS
"""In `Chain.counts`, after the kinds: [relation, DELAY or STRENGTH, whether it follows], flattened."""
COUNTS = FOLLOWING + 8


class Priors(NamedTuple):
    slots: np.ndarray
    """The last two stand for the common values of generative and of preventative links."""
    groups: Ints
    group_starts: Ints
    """Slots that compete: first those of each node, then those of each pair."""
    forms: np.ndarray
    scales: Floats
    """[prior, row, column + 1]"""
    shapes: Ints
    """[prior, row, column]: a form."""
    weights: Floats
    """[prior, quantile]"""
    odds: Floats
    """[kind, 4]: a slot is on at odds of exp(d) * (a + c * others on) to (b - c * others on)."""
    listed: Relations
    """[structure, pair], if the hypotheses are a list."""
    listed_priors: Floats
    pair_slots: Ints
    """[pair, relation - 1]"""
    most_parents: int
    acyclic: bool
    one_effect: bool
    """Whether an activation yields at most one event, as in the event scheme."""
    prevents: bool
    floor: float
    """Added to every rate, so that a chain can start before anything is explained."""


class Chain(NamedTuple):
    """The first axis of `terms`, `rates`, `counts` and `matching` is: as proposed, as last accepted."""

    terms: np.ndarray
    rates: Floats
    """[2, event]"""
    counts: Ints
    matching: Floats
    """[3, node]: what the limit of one effect adds to its log-likelihood. The last row is its part from silences."""
    graph: Ints
    """[cause, effect]: how many of the link's slots are on."""
    journal: Ints
    touched: Flags
    """[node]"""
    leads: Flags
    """[first, second]: whether the first's events may explain the second's in a tie."""
    levels: Floats
    """[probe]: of the steady background in its timeline."""
    entries: Ints
    responses: Floats
    """The last evaluation: the events that a term reaches, and what a weight of 1 adds to the rate at each."""
    pending: Floats
    filtered: Floats
    """Room for the event scheme's filter."""
    risers: Floats
    shades: Floats
    """Room for prevention."""
    costs: Floats
    """[slot, 2]: the work of its moves, and their number."""
    active: Ints
    """Room for lists of slots, with their cursors."""
    efforts: Floats
    """[slot, 3]: the chances of a VISIT, to turn it on or off; an EXCHANGE; and a REFINEMENT while it is on.
    In the warm-up, a chance of a visit above 1 is a number of tries that the next sweep uses up."""
    order: Ints
    """In which a sweep takes the slots: the most promising first."""
    proposals: Floats
    """[proposal, band * column], cumulative."""
    jumps: Floats
    """[listed structure], cumulative."""
    evidence: Floats
    """[pair, 4]: visits, and the logs of the summed chances of no link and of each relation."""
    odds: Floats
    """[slot]: the log odds of its being on, at the last visit."""
    promise: Floats
    """[slot]: by the last survey."""
    tally: np.ndarray
