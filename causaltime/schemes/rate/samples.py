"""Observations as weighted samples of the rate, a chunk at a time.

Without prevention the rate's integral is a sum of gamma masses, and a stretch between blocks is one sample. With it,
the stretch is covered by Gauss-Legendre panels that break at every activation and narrow where a response is sharp.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import leggauss

from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import ZERO
from causaltime.kernels.search import seek
from causaltime.kernels.vectors import LANES
from causaltime.model.arrays import Flags, Floats, Ints, Records
from causaltime.schemes.evidence import Evidence
from causaltime.schemes.rate.response import DENSITY, WINDOW, reach

CHUNK = 256
SAMPLE = np.dtype(
    [
        *((name, "f8") for name in ("time", "width", "before", "weight", "panel")),
        *((name, "i4") for name in ("observation", "timeline", "seen", "closes", "recorded", "run")),
    ]
)
"""The mean rate over the `width` up to `time`, from activations `before` a moment. `seen` samples belong to an
observation with a count, so even a minute rate must be right. One sample `closes` each observation. The time of a
`recorded` one is a reading of the clock, and not a node of quadrature. The first node of a `panel` holds its
length. `run` is for `tally`."""

GENERATES, SPANS, PREVENTS, RECORDED = range(4)
"""A cause's responses: at a moment, over a span, as a preventer, and at a moment read off a coarse clock."""

NODES, _WEIGHTS = (leggauss(LANES)[0] + 1.0) / 2.0, leggauss(LANES)[1] / 2.0
_E_FOLDS = 4.0
"""How far the log of a tail may move across one panel."""
_SLIVER = 2.0**-36
"""Of the time: the narrowest panel that a double can still place nodes in."""


class Parents(NamedTuple):
    """The causes in a group of families that share their link parameters."""

    used: Flags
    """[cause, GENERATES or PREVENTS]"""
    coming: Ints
    """[cause]: its next activation, as last looked for."""
    responses: Records
    """[cause or 1, role]"""
    tables: Floats
    """[cause or 1, role, cell, power]"""


@loop
def _put(sample: np.void, time: float, width: float, before: float, weight: float) -> None:
    sample["time"], sample["width"], sample["before"], sample["weight"] = time, width, min(time, before), weight
    sample["panel"] = 0.0


@loop
def _open_stretch(evidence: Evidence, row: int, time: float) -> tuple[float, float]:
    """The next stretch from `time` on in which the node is not blocked."""
    first, last = evidence.block_starts[row], evidence.block_starts[row + 1]
    end = last
    while first < last:
        middle = (first + last) >> 1
        first, last = (middle + 1, last) if evidence.blocks[middle, 1] <= time else (first, middle)
    while first < end and evidence.blocks[first, 0] <= time:
        time, first = evidence.blocks[first, 1], first + 1
    return time, evidence.blocks[first, 0] if first < end else math.inf


@loop
def _is_blocked(evidence: Evidence, row: int, time: float, slack: float) -> bool:
    first, last = evidence.block_starts[row], evidence.block_starts[row + 1]
    after = seek(evidence.blocks[:, 0], first, last, first - 1, time - slack)
    return bool(after > first and time < evidence.blocks[after - 1, 1] - slack)


@loop
def aim_at(response: np.void, error: float) -> None:
    """Set the lags that quadrature must heed, and how much of the power law at lag zero one panel can take."""
    law, power = response["law"], response["onset"] + (response["kind"] == WINDOW)
    response["near"], response["far"] = reach(response, 2.0 - math.log(error))
    share = error if power < 1.0 else 64.0 * (10.0 * error) ** (1.0 / power)
    response["first_panel"] = share * law.sd**2 / law.mean if power < math.inf else math.inf


@loop
def _smooth_step(response: np.void, times: Floats, time: float, error: float) -> tuple[float, bool]:
    """How far a panel may run, given the cause's earlier `times`; and whether it holds a spike of the density."""
    lag, low, high = time - times[-1], response["near"], response["far"]
    if lag >= high:
        return math.inf, False
    bulk = max(response["grain"], response["widening"] * lag) * (1.0 if error < 1e-6 else 1.6)
    if low > bulk:
        bulk = max(bulk, low - time + times[min(seek(times, ZERO, len(times), ZERO - 1, time - high), len(times) - 1)])
    nearest = max(response["first_panel"], time * _SLIVER)
    spike = response["kind"] == DENSITY and response["onset"] < 1.0 and lag < nearest / 3.0
    return min(bulk, max(3.0 * lag, nearest)), spike


@loop
def _sharp_step(response: np.void, times: Floats, time: float) -> tuple[float, bool]:
    """How far it is to the next edge of any activation's response; and whether a fixed delay falls due on the way."""
    step, margin, spike = math.inf, _SLIVER * (time + response["high"]), False
    for edge in (response["low"] - margin, response["high"] + margin):
        following = seek(times, ZERO, len(times), ZERO - 1, time - edge + margin / 2.0)
        step = min(step, times[following] + edge - time) if following < len(times) else step
    if response["kind"] == DENSITY and response["law"].sd == 0.0:
        due = seek(times, ZERO, len(times), ZERO - 1, time - response["high"] - margin / 2.0)
        spike = due < len(times) and times[due] + response["low"] - 2.0 * margin <= time
    return step, spike


@loop
def _panel(
    evidence: Evidence, parents: Parents, observation: np.void, time: float, stop: float, error: float
) -> tuple[float, bool]:
    """Where the panel from `time` ends, and whether it is a sliver that holds a spike of a delay's density."""
    times, step, since, rise, fall, spike = evidence.activations, math.inf, observation["low"], 0.0, 0.0, False
    later = np.nextafter(time, math.inf)
    for cause in range(len(parents.used)):
        if not (parents.used[cause, GENERATES] or parents.used[cause, PREVENTS]):
            continue
        row = cause * len(evidence.lengths) + observation["timeline"]
        first, last = evidence.activation_starts[row], evidence.activation_starts[row + 1]
        coming = parents.coming[cause] = seek(times, first, last, parents.coming[cause], later)
        stop = min(stop, times[coming]) if coming < last else stop
        if coming == first:
            continue
        latest, since = times[coming - 1], max(since, times[coming - 1])
        for role in (GENERATES, PREVENTS):
            if not parents.used[cause, role]:
                continue
            response = parents.responses[min(cause, len(parents.responses) - 1), role]
            law = response["law"]
            if response["sharp"]:
                most, sliver = _sharp_step(response, times[first:coming], time)
            else:
                most, sliver = _smooth_step(response, times[first:coming], time, error)
                fall = max(fall, law.mean / law.sd**2)
                rise = max(rise, (law.mean / law.sd) ** 2 / (stop - latest)) if time - latest < law.mode else rise
            step, spike = min(step, most), spike or sliver
    if observation["count"]:
        # All of a bin's mean may come from a far tail, which piles up at one end.
        step = min(step, max(_E_FOLDS / fall, 2.0 * (time - since)), max(_E_FOLDS / rise, (stop - time) * 2.0 / 3.0))
    return min(stop, max(time + step, later)), spike


@loop
def draw_samples(
    evidence: Evidence,
    parents: Parents,
    records: Records,
    node: int,
    index: int,
    last: int,
    cursor: float,
    error: float,
    samples: Records,
) -> tuple[int, int, float]:
    """Fill `samples` from observation `index`, at `cursor` within it. Returns their number, and where to go on from.

    `error` is what quadrature aims at for each activation, or 0 if nothing prevents. A cursor starts at 0.
    """
    size = 0
    while index < last and size + len(NODES) <= CHUNK:
        observation, first = records[index], size
        low, high, slack = observation["low"], observation["high"], observation["slack"]
        row = node * len(evidence.lengths) + observation["timeline"]
        blocked = evidence.block_starts[row] < evidence.block_starts[row + 1]
        if observation["bins"]:
            time = low + observation["phase"] * (high - low) + cursor * observation["width"]
            weight = 0.0 if blocked and _is_blocked(evidence, row, time, slack) else observation["width"]
            _put(samples[size], time, 0.0, time - slack, weight)
            size, cursor = size + 1, cursor + 1.0
            done = cursor >= observation["bins"]
        else:
            time, stop = _open_stretch(evidence, row, max(cursor, low))
            cursor, whole = min(stop, high), True
            if cursor - time <= slack and (time >= high - slack or cursor <= low + slack):
                _put(samples[size], high, 0.0, -math.inf, 0.0)
            else:
                if error:
                    cursor, whole = _panel(evidence, parents, observation, time, cursor, error)
                width = cursor - time
                for point in range(0 if whole else len(NODES)):
                    _put(samples[size + point], time + NODES[point] * width, 0.0, high - slack, _WEIGHTS[point] * width)
                if not whole and NODES[0] * width > time * _SLIVER**1.25 and cursor <= high - slack:
                    samples[size]["panel"] = width
                if whole:
                    _put(samples[size], cursor, width, high - slack, width)
            size += 1 if whole else len(NODES)
            done = cursor >= high
        for position in range(first, size):
            sample = samples[position]
            sample["observation"], sample["timeline"] = index, observation["timeline"]
            sample["recorded"] = observation["bins"] > 0
            sample["seen"], sample["closes"] = observation["count"] > 0.0, done and position == size - 1
        if done:
            index, cursor = index + 1, 0.0
    return size, index, cursor
