"""One episode, played out in time order."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.chance import Key, branch, gamma, uniform
from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import GENERATIVE, PREVENTATIVE, ZERO
from causaltime.kernels.law_record import LAW
from causaltime.kernels.laws import draw, set_law
from causaltime.model.arrays import Flags, Floats, Ints, Records, Relations
from causaltime.schemes.likelihood import BACKGROUND_RATE, BACKGROUND_SHAPE, DELAY, WINDOW
from causaltime.simulation.agenda import ARRIVAL, ENTRY, FRESH, INTERVENTION, SHUT, STATIONARY, TICK, Agenda

_PENDING_PER_ACTIVATION = 4
_STEPS_PER_ACTIVATION = 64
"""A runaway may also show as a flood of effects that are yet to arrive, or that are lost."""
_LEAST_SKIP = 100
"""Lost ticks are played one by one unless at least this many can be skipped."""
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
    laws: Records
    """[relation, cause, effect], as `set_links` left them."""


def stage_for(nodes: int, cap: int) -> Stage:
    pending = np.empty(_PENDING_PER_ACTIVATION * cap + 2 * nodes + 2, ENTRY)
    record = np.empty(cap), np.empty(cap, np.int64), np.empty(cap, np.bool_)
    return Stage(*record, pending, np.empty((nodes, 2)), np.empty(nodes, np.bool_), np.empty((3, nodes, nodes), LAW))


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
def set_links(relations: Relations, links: Floats, stage: Stage) -> None:
    """Set the laws of these links [cause, effect], from numbers [family or 1, effect or 1, cause or 1, 8]."""
    for cause in range(len(relations)):
        for effect in range(len(relations)):
            relation = relations[cause, effect]
            if relation:
                own = links[
                    min(effect, len(links) - 1), min(effect, links.shape[1] - 1), min(cause, links.shape[2] - 1)
                ]
                set_law(
                    stage.laws[relation, cause, effect], own[DELAY:] if relation == GENERATIVE else own[WINDOW:], 0.0
                )


@loop
def _next_tick(background: Floats, stationary: bool, time: float, lost_until: float, key: Key) -> float:
    """When a background next ticks. Before `lost_until` it need not say just when."""
    mean, shape, share = 1.0 / background[BACKGROUND_RATE], background[BACKGROUND_SHAPE], 1.0
    if stationary and shape != 1.0:
        # A random moment falls in a gap in proportion to the gap's length, and anywhere within it.
        mean, shape, share = mean * (shape + 1.0) / shape, shape + 1.0, uniform(branch(key, ZERO + _PHASE))
    elif lost_until - time > _LEAST_SKIP * 2.0 * mean:
        # Many ticks that will all be lost are one long gap.
        skipped = np.floor((lost_until - time) / mean / 2.0)
        mean, shape = mean * skipped, shape * skipped
    return _later(time, share * gamma(branch(key, ZERO + _NEXT_GAP), mean, shape))


@loop
def _act(relations: Relations, node: int, time: float, key: Key, horizon: float, waiting: int, stage: Stage) -> int:
    """Send an activation along its node's links. Returns how many entries are then waiting."""
    for effect in range(len(relations)):
        relation = relations[node, effect]
        if relation == 0 or uniform(branch(key, 2 * effect)) >= stage.laws[relation, node, effect].strength:
            continue
        luck = branch(key, 2 * effect + 1)
        lag = draw(stage.laws[relation, node, effect], luck)
        due = _later(time, lag)
        if relation == PREVENTATIVE:
            _shut(stage.shut, effect, time, time + lag)
        elif due <= horizon:
            _push(stage.pending, waiting, due, effect, ZERO + ARRIVAL, branch(luck, ZERO + _NEXT_GAP))
            waiting += 1
    return waiting


@loop
def play(
    relations: Relations,
    background: Floats,
    once: bool,
    agenda: Agenda,
    end: float,
    run_on: bool,
    seed: Key,
    stage: Stage,
) -> tuple[int, float]:
    """Play a sorted agenda up to `end` or, with `run_on`, up to the first event after it.

    `relations` is [cause, effect], with their laws on the stage, and `background` is [node or 1, 2]. Returns the number
    of activations, and the time at which a runaway was stopped (infinity if there was none).
    """
    times, nodes, intervened, heap, shut, spent, _ = stage
    for node in range(len(spent)):
        shut[node, 0], shut[node, 1], spent[node] = -math.inf, -math.inf, False
    horizon, time = math.inf if run_on else end, -math.inf
    count = waiting = given = ZERO
    for _ in range(_STEPS_PER_ACTIVATION * len(times) + len(agenda)):
        if given < len(agenda) and (waiting == 0 or agenda[given]["time"] <= heap[0]["time"]):
            entry, given = agenda[given], given + 1
            time, node, kind, key = entry["time"], ZERO + entry["node"], entry["kind"], branch(seed, entry["label"])
            if time > horizon or time == math.inf:
                given = len(agenda)
                continue
            if kind == SHUT:
                _shut(shut, node, time, entry["until"])
                continue
        elif waiting > 0:
            time, node, kind, key = (
                heap[0]["time"],
                ZERO + heap[0]["node"],
                heap[0]["kind"],
                np.uint64(heap[0]["label"]),
            )
            waiting -= 1
            _drop_first(heap, waiting)
        else:
            return count, math.inf
        if spent[node]:
            continue
        fires = kind == INTERVENTION or (kind <= TICK and not shut[node, 0] < time < shut[node, 1])
        if fires:
            times[count], nodes[count], intervened[count], spent[node] = time, node, kind == INTERVENTION, once
            count += 1
        if (fires and time > end) or count == len(times) or waiting + len(spent) >= len(heap):
            return count, math.inf if fires and time > end else time
        own = background[min(node, len(background) - 1)]
        if kind in (TICK, FRESH, STATIONARY) and own[BACKGROUND_RATE] > 0.0:
            due = _next_tick(own, kind == STATIONARY, time, shut[node, 1] if time > end else time, key)
            if due <= horizon:
                _push(heap, waiting, due, node, ZERO + TICK, branch(branch(key, ZERO + _NEXT_GAP), ZERO + _NEXT_GAP))
                waiting += 1
        waiting = _act(relations, node, time, key, horizon, waiting, stage) if fires else waiting
    return count, time
