"""Where to look: proposals for each slot's delay, from the lags at which a node has more or fewer events than expected.

A survey only guides the sampler. Its approximations cost time, and never bias the answer.
"""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import kernel, loop
from causaltime.learning.forms import CELLS, EXPONENTIAL
from causaltime.learning.recording import DEPTH, HORIZON, Index, Recording, octave
from causaltime.learning.state import BANDS, COLUMNS, ROWS, Priors
from causaltime.model.arrays import Floats, Ints

_PAIRS, _MOST_STRIDE = 1e6, 20
"""A survey reads about this many pairs: the near ones of every event, and the far ones of only some."""
_BLIND = 0.15
"""The share of proposals that ignore the survey."""
_CHEAP, _DEAR = 100.0, 3000.0
"""Delays that reach more pairs than the first are proposed less often, and past the second in proportion."""
_TEMPERED = 12.0
"""Gains are rough, and a great one may hide a second. So they are scaled down until the greatest is this."""
_EXACT_BINS = 16
"""Bins are one step of the clock up to here, and then eight to the octave."""
_WORK_PER_PAIR, _WORK_PER_CELL = 0.008, 0.02
_LOW, _HIGH, _SPAN, _SUMMED = range(4)


class Finding(NamedTuple):
    proposals: Floats
    """[proposal, band * column]: chances."""
    promise: Floats
    """[proposal]: roughly, the log Bayes factor for one more term."""
    work: float


class Survey:
    def __init__(self, recording: Recording, priors: Priors) -> None:
        self._index, nodes = recording.index, len(recording.nodes)
        numbers, first = np.unique(priors.slots["proposal"], return_index=True)
        self._slots = slots = priors.slots[first[numbers >= 0]]
        forward = slots["source"] * nodes + slots["effect"]
        back = np.where(slots["back_unit"] > 0, slots["back_source"] * nodes + slots["cause"], forward)
        routes, sides = np.unique(np.column_stack((forward, back)), return_inverse=True)
        self._routes, self._sides = np.column_stack(np.divmod(routes, nodes)), sides.reshape(-1, 2)
        sources, effects = self._routes.T
        self._reach = np.minimum(recording.reach[sources], HORIZON)
        self._stride = int(np.clip(DEPTH * recording.sizes[effects].sum() / _PAIRS, 1, _MOST_STRIDE))
        self._gaps = recording.exposures[effects] / np.maximum(recording.sizes[effects], 1)
        octaves = _EXACT_BINS * 2.0 ** np.arange(max(math.log2(HORIZON / recording.step), 4) - 2)
        self._edges = np.concatenate((np.arange(_EXACT_BINS), np.outer(octaves, 1 + np.arange(8) / 8).ravel()))
        self._exposures = np.outer(
            np.maximum(self._index.watched[sources, effects, 0], 1) * recording.step, self._edges
        )
        self._far = self._bin(self._reach)
        self._boxes = self._boxes_of(priors)

    def _bin(self, lags: Floats) -> Ints:
        return np.minimum(self._edges.searchsorted(np.rint(lags / self._index.step), "right"), len(self._edges) - 1)

    def _boxes_of(self, priors: Priors) -> Ints:
        """[prior, cell, 4]: the bins that hold most of a cell's delays, the last they reach, and if they are summed."""
        rows = np.arange(BANDS) * (ROWS // BANDS) + ROWS // BANDS // 4
        scales, forms = priors.scales[:, rows], priors.shapes[:, rows]
        early, late = np.minimum(scales[..., :-1], scales[..., 1:]), np.maximum(scales[..., :-1], scales[..., 1:])
        low = np.where(forms == EXPONENTIAL, 0.0, early * priors.forms["quantile"][:, CELLS // 8][forms])
        high = late * priors.forms["quantile"][:, CELLS - CELLS // 6][forms]
        parts = (
            self._bin(low) - 1,
            self._bin(high),
            self._bin(early * priors.forms["high"][forms]),
            forms == EXPONENTIAL,
        )
        return np.stack(parts, axis=-1).reshape(len(scales), -1, 4)

    def look(self, rates: Floats) -> Finding:
        sums = np.zeros((len(self._routes), len(self._edges), 4))
        pairs = _count_lags(self._index, rates, self._routes, self._reach, self._stride, sums)
        np.cumsum(sums, axis=1, out=sums)
        sums[..., 3] = self._exposures
        chances, promise = np.empty((len(self._slots), BANDS * COLUMNS)), np.empty(len(self._slots))
        _weigh(self._slots, self._sides, self._boxes, sums, self._gaps, self._far, chances, promise)
        return Finding(chances, promise, _WORK_PER_PAIR * pairs + _WORK_PER_CELL * chances.size)


@kernel
def _count_lags(index: Index, rates: Floats, routes: Ints, reaches: Floats, stride: int, sums: Floats) -> int:
    """Sum 1 / rate, its square, and 1, over the pairs in each bin of lags, one place on. Returns the pairs read."""
    pairs, per_step = 0, 1.0 / index.step
    for route in range(len(routes)):
        starts, reach = index.near_starts[routes[route, 0], routes[route, 1]], reaches[route]
        near = reach / stride
        for entry in range(starts[0], starts[octave(reach, index.step) + 1]):
            probe, place = index.near[entry, 0], index.near[entry, 1]
            if probe >= len(rates):
                continue
            limit, worth, time = near if probe % stride else reach, 1.0 / rates[probe], index.probes[probe]
            while time - index.times[place] <= limit:
                lag = time - index.times[place]
                steps, share = lag * per_step + 0.5, 1.0 if lag <= near else stride
                # The exponent and first three bits of a float number its eighth of an octave.
                column = int(steps) if steps < _EXACT_BINS else (np.float64(steps).view(np.int64) >> 49) - 8 * 1025
                sums[route, column + 1, 0] += share * worth
                sums[route, column + 1, 1] += (share * worth) ** 2
                sums[route, column + 1, 2] += share
                place, pairs = place - 1, pairs + 1
    return pairs


@loop
def _gain(sums: Floats, low: int, high: int, gap: float, sign: float) -> tuple[float, float]:
    """The log-likelihood gained by fitting a box of lags up or down, as if it held a Poisson count; and that count."""
    seen, squares = sums[high, 0] - sums[low, 0], sums[high, 1] - sums[low, 1]
    worth = squares / seen if seen > 0.0 and squares > 0.0 else gap + 1e-300
    seen, expected = max(seen / worth, 1e-9), (sums[high, 3] - sums[low, 3]) / worth + 1e-9
    return seen * math.log(seen / expected) - seen + expected if sign * (seen - expected) > 0.0 else 0.0, seen


@kernel
def _weigh(
    slots: np.ndarray, sides: Ints, boxes: Ints, sums: Floats, gaps: Floats, far: Ints, chances: Floats, promise: Floats
) -> None:
    cells = chances.shape[1]
    cheap = np.empty(cells)
    for row in range(len(slots)):
        slot, route, back, peak = slots[row], sides[row, 0], sides[row, 1], -math.inf
        prevents = slot.prevents > 0
        for cell in range(cells):
            box = boxes[slot.delay_prior, cell]
            low, high = 1 if prevents else box[_LOW], max(box[_HIGH], 1 + prevents)
            gain, seen = _gain(sums[route], low, high, gaps[route], -1.0 if prevents else 1.0)
            if back != route:
                other = _gain(sums[back], low, high, gaps[back], 1.0)[0]
                gain = 2.0 * min(gain, other) + 0.2 * (gain + other)
            room = math.sqrt(1.0 + seen) if prevents else 1.0 + slot.events / math.sqrt(1.0 + seen)
            chances[row, cell] = (gain if high <= far[route] else 0.0) - math.log(room)
            load = sums[route, box[_HIGH if box[_SUMMED] else _SPAN], 2]
            cheap[cell] = 1.0 / math.sqrt((1.0 + load / _CHEAP) * (1.0 + load / _DEAR))
            cheap[cell] *= 1.0 if box[_SPAN] <= far[route] or box[_SUMMED] else 1e-3
            peak = max(peak, chances[row, cell])
        guided, blind, total = 0.0, 0.0, 0.0
        for cell in range(cells):
            share = math.exp((chances[row, cell] - peak) / max(peak / _TEMPERED, 1.0))
            chances[row, cell] = share * cheap[cell]
            guided, blind, total = guided + share * cheap[cell], blind + cheap[cell], total + share
        for cell in range(cells):
            chances[row, cell] = (1.0 - _BLIND) * chances[row, cell] / guided + _BLIND * cheap[cell] / blind
        promise[row] = peak + math.log(total / cells)
