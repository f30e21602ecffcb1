"""What an episode starts from: a list of entries, each something that is due at a node at a time."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

INTERVENTION, ARRIVAL, TICK, SHUT, FRESH, STATIONARY = range(6)
"""The kinds of entry.

INTERVENTION  activates the node, even while it is shut.
ARRIVAL       an effect already on its way. It is lost if the node is shut.
TICK          an arrival from the background, which then goes on ticking.
SHUT          a block or an open prevention window, over (time, until).
FRESH         the background starts a new gap, as at an opening event.
STATIONARY    the background is caught at a random point of a long run.
"""

ENTRY = np.dtype([("time", "f8"), ("until", "f8"), ("label", "i8"), ("node", "i4"), ("kind", "i4")])
"""All that follows from an entry is decided by its label and the episode's seed. Time infinity is padding."""

Agenda = NDArray[np.void]


def entries(kind: ArrayLike, node: ArrayLike, time: ArrayLike, label: ArrayLike = 0, until: ArrayLike = 0.0) -> Agenda:
    """Entries in the shape that the arguments broadcast to."""
    agenda = np.empty(np.broadcast(kind, node, time, label, until).shape or 1, ENTRY)
    agenda["kind"], agenda["node"], agenda["time"], agenda["label"], agenda["until"] = kind, node, time, label, until
    return agenda


def joined(*parts: Agenda) -> Agenda:
    """Side by side along the last axis, with the others broadcast. NumPy copies plain bytes far faster than records."""
    shape = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
    wide = [np.broadcast_to(part.view(f"V{ENTRY.itemsize}"), (*shape, part.shape[-1])) for part in parts]
    return np.concatenate(wide, axis=-1).view(ENTRY)
