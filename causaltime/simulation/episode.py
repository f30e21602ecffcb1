"""One episode, played out in time order."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import GENERATIVE, PREVENTATIVE, ZERO
from causaltime.model.arrays import Flags, Floats, Ints, Relations
from causaltime.schemes.likelihood import (
    BACKGROUND_RATE,
    BACKGROUND_SHAPE,
    DELAY_MEAN,
    DELAY_SHAPE,
    STRENGTH,
    WINDOW_MEAN,
    WINDOW_SHAPE,
    WINDOW_STRENGTH,
)
from causaltime.simulation.agenda import ARRIVAL, ENTRY, FRESH, INTERVENTION, SHUT, STATIONARY, TICK, Agenda
from causaltime.simulation.chance import Key, branch, gamma, uniform

_PENDING_PER_ACTIVATION = 4
_STEPS_PER_ACTIVATION = 64
"""A runaway may also show as a flood of effects that are yet to arrive, or that are lost."""
_LEAST_SKIP = 100
_SHORTEST = 1e-50
"""The least time from zero that a request may hold."""
_NEXT_GAP, _PHASE = 1 << 20, 1 << 21
"""Labels for the background's own luck. Those of links are their effects' indices."""


class Stage(NamedTuple):
    """Room for an episode. Its activations are left in `times`, `nodes` and `intervened`, whose length is the cap."""

    times: Floats
    nodes: Ints
    intervened: Flags
    pending: Agenda
    """A binary heap by time."""
    shut: Floats
    """[node, 2]: the latest open interval in which arrivals are lost."""
    spent: Flags
    """[node]: under `once`, whether it has fired."""


def stage_for(nodes: int, cap: int) -> Stage:
    pending = np.empty(_PENDING_PER_ACTIVATION * cap + 2 * nodes + 2, ENTRY)
    record = np.empty(cap), np.empty(cap, np.int64), np.empty(cap, np.bool_)
    return Stage(*record, pending, np.empty((nodes, 2)), np.empty(nodes, np.bool_))


@loop
def _push(heap: Agenda, size: int, time: float, node: int, kind: int, key: Key) -> None:
    while size > 0 and heap[(size - 1) >> 1]["time"] > time:
        heap[size] = heap[(size - 1) >> 1]
        size = (size - 1) >> 1
    entry = heap[size]
    entry["time"], entry["node"], entry["kind"], entry["label"] = time, node, kind, np.int64(key)


@loop
def _drop_first(heap: Agenda, size: int) -> None:
    """`size` is what remains."""
    hole, child = 0, 1
    while child < size:
        child += child + 1 < size and heap[child + 1]["time"] < heap[child]["time"]
        if heap[child]["time"] >= heap[size]["time"]:
            break
        heap[hole] = heap[child]
        hole, child = child, 2 * child + 1
    heap[hole] = heap[size]


@loop
def _shut(shut: Floats, node: int, time: float, until: float) -> None:
    if time >= shut[node, 1]:
        shut[node, 0] = time
    shut[node, 1] = max(shut[node, 1], until)


@loop
def _later(time: float, delay: float) -> float:
    """Effects are strictly later than their causes, even after a delay too short for the clock to show."""
    due = time + max(delay, _SHORTEST)
    return due if due > time else np.nextafter(time, math.inf)


@loop
def play(
    relations: Relations,
    links: Floats,
    background: Floats,
    once: bool,
    agenda: Agenda,
    end: float,
    run_on: bool,
    seed: Key,
    stage: Stage,
) -> tuple[int, float]:
    """Play a sorted agenda up to `end` or, with `run_on`, up to the first event after it.

    `relations` is [cause, effect], `links` [effect or 1, cause or 1, 6] and `background` [node or 1, 2]. Returns the
    number of activations, and the time at which a runaway was stopped (infinity if there was none).
    """
    times, nodes, intervened, heap, shut, spent = stage
    for node in range(len(spent)):
        shut[node, 0], shut[node, 1], spent[node] = -math.inf, -math.inf, False
    horizon = math.inf if run_on else end
    count = waiting = given = ZERO
    time = -math.inf
    for _ in range(_STEPS_PER_ACTIVATION * len(times) + len(agenda)):
        if given < len(agenda) and (waiting == 0 or agenda[given]["time"] <= heap[0]["time"]):
            entry = agenda[given]
            time, node, kind, key = entry["time"], entry["node"], entry["kind"], branch(seed, entry["label"])
            given += 1
            if time > horizon or time == math.inf:
                given = len(agenda)
                continue
            if kind == SHUT:
                _shut(shut, node, time, entry["until"])
                continue
        elif waiting > 0:
            time, node, kind, key = heap[0]["time"], heap[0]["node"], heap[0]["kind"], np.uint64(heap[0]["label"])
            waiting -= 1
            _drop_first(heap, waiting)
        else:
            return count, math.inf
        if spent[node]:
            continue

        fires = kind == INTERVENTION or (kind <= TICK and not shut[node, 0] < time < shut[node, 1])
        if fires:
            times[count], nodes[count], intervened[count] = time, node, kind == INTERVENTION
            spent[node] = once
            count += 1
            if time > end:
                return count, math.inf
        if count == len(times) or waiting + len(spent) >= len(heap):
            break

        row = min(node, len(background) - 1)
        if kind in (TICK, FRESH, STATIONARY) and background[row, BACKGROUND_RATE] > 0.0:
            mean, shape, share = 1.0 / background[row, BACKGROUND_RATE], background[row, BACKGROUND_SHAPE], 1.0
            if kind == STATIONARY and shape != 1.0:
                # A random moment falls in a gap in proportion to the gap's length, and anywhere within it.
                mean, shape, share = mean * (shape + 1.0) / shape, shape + 1.0, uniform(branch(key, _PHASE))
            elif time > end and shut[node, 1] - time > _LEAST_SKIP * 2.0 * mean:
                # Many ticks that will all be lost are one long gap.
                skipped = np.floor((shut[node, 1] - time) / mean / 2.0)
                mean, shape = mean * skipped, shape * skipped
            luck = branch(key, _NEXT_GAP)
            due = _later(time, share * gamma(luck, mean, shape))
            if due <= horizon:
                _push(heap, waiting, due, node, TICK, branch(luck, _NEXT_GAP))
                waiting += 1

        for effect in range(len(spent) if fires else 0):
            relation = relations[node, effect]
            if relation == 0:
                continue
            row, column = min(effect, links.shape[0] - 1), min(node, links.shape[1] - 1)
            works, luck = uniform(branch(key, 2 * effect)), branch(key, 2 * effect + 1)
            if relation == GENERATIVE and works < links[row, column, STRENGTH]:
                due = _later(time, gamma(luck, links[row, column, DELAY_MEAN], links[row, column, DELAY_SHAPE]))
                if due <= horizon:
                    _push(heap, waiting, due, effect, ARRIVAL, branch(luck, _NEXT_GAP))
                    waiting += 1
            elif relation == PREVENTATIVE and works < links[row, column, WINDOW_STRENGTH]:
                length = gamma(luck, links[row, column, WINDOW_MEAN], links[row, column, WINDOW_SHAPE])
                _shut(shut, effect, time, time + length)
    return count, time
