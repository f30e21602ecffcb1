"""How likely each value of a cue is under each type of link. Tables are remembered, within a bound on their bytes."""

import threading
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats, Ints
from causaltime.schemes.summary.designs import Design
from causaltime.schemes.summary.experience import FOLDS, experience

REACH = 7.0
"""In bandwidths. Further off, even all the delays together would add less than the floor."""

_SIGNS = np.array([[(-1) ** (row & column).bit_count() for column in range(FOLDS)] for row in range(FOLDS)])
_REPLICATES = np.where(np.arange(FOLDS) > 0, 1.0 + _SIGNS, 1.0)
"""[fold, replicate]: weights. The first is the whole simulation; each other is a half of it, from a Hadamard matrix."""
UNSEEN = (_SIGNS[1:4] < 0) * 1.0
"""[type, replicate]: an observation added to half of the replicates, since a value that none saw may yet be seen."""

_BINS_PER_BANDWIDTH = 8
_ENOUGH_FOR_QUARTILES = 50_000
_REMEMBERED_BYTES = 64 << 20


class Table(NamedTuple):
    """Each type's delays are held as narrow clusters, `starts[type]:starts[type + 1]`, ending with one at infinity."""

    centres: Floats
    sizes: Floats
    """[cluster, replicate]"""
    beyond: Floats
    """The size of this cluster and all later ones."""
    starts: Ints
    bandwidths: Floats
    """[type]"""
    counts: Floats
    """[type, exactly or at least, events, replicate]: log chances. The last stands for every greater number too."""


_tables: LRUCache[Design, Table] = LRUCache(_REMEMBERED_BYTES, lambda table: 2048 + sum(part.nbytes for part in table))
_lock = threading.Lock()


def table_for(design: Design, meter: Meter) -> Table:
    with _lock:
        table = _tables.get(design)
    if table is None:
        table = build_table(design, meter)
        with _lock:
            if _tables.getsizeof(table) <= _tables.maxsize:
                _tables[design] = table
    return table


def build_table(design: Design, meter: Meter) -> Table:
    pools, counts = [_Delays(design) for _ in range(3)], np.zeros((3, 1, FOLDS))
    for batch in experience(design, meter):
        share = sum(map(len, batch.delays)) / (design.simulations * design.interventions)
        for pool, delays in zip(pools, batch.delays, strict=True):
            pool.add(delays, share)
        counts = np.pad(counts, ((0, 0), (0, max(batch.counts.shape[1] + 1 - counts.shape[1], 0)), (0, 0)))
        counts[:, : batch.counts.shape[1]] += batch.counts
    # A type that never showed a spread of delays borrows the widest bandwidth, which only sets its floor.
    bandwidths = np.array([_bandwidth(pool.spread, pool.arrived) for pool in pools])
    bandwidths[bandwidths == 0] = bandwidths.max() or design.step or design.length
    # At this floor, a kernel's peak spreads its observation over one tick of the clock.
    bandwidths = np.maximum(bandwidths, design.step / np.sqrt(2 * np.pi))
    centres, sizes = zip(*(pool.clusters() for pool in pools), strict=True)
    beyond = [part[::-1].cumsum(axis=0)[::-1] for part in sizes]
    starts = np.cumsum([0, *map(len, sizes)])
    used = sorted({kind for cause in design.causes if cause.interventions for kind in cause.types})
    clusters = np.concatenate(centres), np.concatenate(sizes), np.concatenate(beyond)
    return Table(*clusters, starts, bandwidths, _log_chances(counts @ _REPLICATES, used))


def _bandwidth(spread: float, size: float) -> float:
    """Silverman's rule of thumb."""
    return float(0.9 * spread * max(size, 1.0) ** -0.2)


def _log_chances(counts: Floats, used: list) -> Floats:
    """The cue says nothing if some type never had a whole window, as when a timeline has one intervention."""
    both, totals = np.stack((counts, counts[:, ::-1].cumsum(axis=1)[:, ::-1]), axis=1), counts.sum(axis=1)
    if not totals[used, 0].all():
        return np.zeros((3, 2, 1, FOLDS))
    both += UNSEEN[:, np.newaxis, np.newaxis]
    return np.asarray(np.log(np.maximum(both, 0.5) / np.maximum(totals, 1.0)[:, np.newaxis, np.newaxis]))


class _Delays:
    """One type's delays, gathered into clusters far narrower than the bandwidth."""

    def __init__(self, design: Design) -> None:
        self.length, self.tick, self.spread, self.step = design.length, design.step, 0.0, 0.0
        self.arrived, self.late = 0, np.zeros(FOLDS)
        self.centres, self.sizes = np.empty(0), np.empty((0, FOLDS))

    def add(self, delays: Floats, share: float) -> None:
        """`share` is how much of the whole simulation this batch is. The first sets the spread."""
        arrived = delays[delays < np.inf]
        if not self.spread and len(arrived) > 1:
            lower, upper = np.quantile(arrived[:: 1 + len(arrived) // _ENOUGH_FOR_QUARTILES], (0.25, 0.75))
            self.spread = float(min(arrived.std(ddof=1), (upper - lower) / 1.34 or self.tick or np.inf))
            self.step = _bandwidth(self.spread, len(arrived) / share) / _BINS_PER_BANDWIDTH
        self.arrived, totals, sizes = self.arrived + len(arrived), [self.centres * self.sizes.sum(axis=1)], [self.sizes]
        for fold, part in enumerate(np.array_split(delays, FOLDS)):
            part.sort()
            # No lag is longer than the timeline, so later delays count only in the survival.
            near = part[: part.searchsorted(self.length + 2 * REACH * _BINS_PER_BANDWIDTH * self.step, "right")]
            self.late[fold], firsts = self.late[fold] + len(part) - len(near), self._firsts(near)
            totals.append(np.add.reduceat(near, firsts))
            sizes.append(np.diff(firsts, append=len(near))[:, np.newaxis] * (np.arange(FOLDS) == fold))
        total, size = np.concatenate(totals), np.concatenate(sizes)
        order = np.argsort(centres := total / size.sum(axis=1), kind="stable")
        firsts = self._firsts(centres[order])
        self.sizes = np.add.reduceat(size[order], firsts)
        self.centres = np.add.reduceat(total[order], firsts) / self.sizes.sum(axis=1)

    def _firsts(self, ordered: Floats) -> Ints:
        bins = np.floor(ordered / self.step) if self.step else ordered
        return np.flatnonzero(np.concatenate((bins[:1] >= 0, bins[1:] != bins[:-1])))

    def clusters(self) -> tuple[Floats, Floats]:
        return np.append(self.centres, np.inf), np.vstack((self.sizes, self.late)) @ _REPLICATES
