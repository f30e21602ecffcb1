"""Simulated episodes of one design, reduced to the cues that follow each intervention."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from causaltime.inference.unknowns.priors import prior_values, stated
from causaltime.kernels.compiling import kernel, loop
from causaltime.kernels.constants import YES
from causaltime.kernels.work import MOST_WORK, Meter
from causaltime.model.arrays import Floats, Ints, Relations
from causaltime.model.errors import Refusal
from causaltime.model.parameters import Prior
from causaltime.schemes.likelihood import Values
from causaltime.schemes.summary.admission import WORK_PER_ACTIVATION
from causaltime.schemes.summary.designs import Design
from causaltime.simulation.agenda import FRESH, INTERVENTION, STATIONARY, Agenda, entries
from causaltime.simulation.chance import Key, branch, uniform
from causaltime.simulation.episode import Stage, play, stage_for
from causaltime.simulation.volume import background_events

_DELAYS_AT_ONCE = 1_000_000
_LEAST_CAP = 100_000
_MOST_STOPPED = 0.01
"""The share of episodes that may be cut short at the cap, as the far end of a prior on the background can be."""


class Experience(NamedTuple):
    """Pooled by the type of the intervened cause."""

    delays: list[Floats]
    """To the next event, in no order; infinite if none ever came."""
    counts: Ints
    """[type, number of events]: how many windows held that many."""


class _Room(NamedTuple):
    agenda: Agenda
    """The background's start, any opening event, and last the interventions."""
    relations: Relations
    delays: Floats
    """[type, delay]"""
    filled: Ints
    counts: Ints


def experience(design: Design, meter: Meter) -> Iterator[Experience]:
    """In batches, so that memory does not grow with the number of simulations. Each overwrites the last."""
    model, rng, effect = design.model, np.random.default_rng(design.seed), len(design.causes)
    size = design.interventions
    batch = min(max(_DELAYS_AT_ONCE // size, 1), design.simulations)
    cap = 2 * size + max(_LEAST_CAP, int(min(20 * background_events(model.background, design.length), 1e7)))
    choices = np.array([(len(types), *types, 0, 0)[:4] for types, _ in design.causes], dtype=np.int8)
    causes = np.repeat(np.arange(effect), [count for _, count in design.causes])
    opening = entries([FRESH, INTERVENTION] if design.opened else STATIONARY, effect, 0.0)
    agenda = np.concatenate((opening, entries(INTERVENTION, causes, 0.0)))
    agenda["label"] = np.arange(len(agenda))
    stage, relations = stage_for(effect + 1, cap), np.zeros((effect + 1, effect + 1), np.int8)
    delays, unknown = np.empty((3, batch * size)), any(isinstance(value, Prior) for value in stated(model).values())
    stopped = 0
    for done in range(0, design.simulations, batch):
        episodes = min(batch, design.simulations - done)
        values = prior_values(model, episodes if unknown else 1, rng, 1, effect + 1)
        room = _Room(agenda, relations, delays, np.zeros(3, np.int64), np.zeros((3, cap), np.int64))
        rules = design.length, design.window or 0.0, model.once
        allowed = (min(meter.allowance, 2 * MOST_WORK) - meter.spent) / WORK_PER_ACTIVATION
        seed = int(rng.integers(2**63))
        played, longest, cut = _live_through(choices, size, values, *rules, episodes, seed, allowed, stage, room)
        meter.spend(played * WORK_PER_ACTIVATION)
        stopped += cut
        if played > allowed or stopped > _MOST_STOPPED * design.simulations:
            raise Refusal(
                ("model", "background"),
                "This background makes too many events for the summary scheme to simulate. Narrow its prior, lower "
                '`options.simulations`, or use "scheme": "rate".',
            )
        yield Experience([row[:end] for row, end in zip(delays, room.filled, strict=True)], room.counts[:, :longest])


@kernel
def _live_through(
    choices: Relations,
    size: int,
    values: Values,
    length: float,
    window: float,
    once: bool,
    episodes: int,
    seed: int,
    allowed: float,
    stage: Stage,
    room: _Room,
) -> tuple[int, int, int]:
    """`choices[cause]` is its number of types, then those. Counts activations, the most in one, and runaways."""
    played, longest, cut = 0, 1, 0
    interventions, effect = room.agenda[len(room.agenda) - size :], len(choices)
    for episode in range(episodes):
        key = branch(np.uint64(seed), episode)
        for cause in range(effect):
            room.relations[cause, effect] = choices[
                cause, 1 + int(uniform(branch(key, -2 - cause)) * choices[cause, 0])
            ]
        _place(interventions, length, branch(key, -2 - effect))
        draw = min(episode, len(values.links) - 1)
        links, background = values.links[draw], values.background[draw]
        count, stopped = play(room.relations, links, background, once, room.agenda, length, YES, key, stage)
        _pool(interventions, count, stopped, length, window, stage, room)
        played, longest, cut = played + count, max(longest, count), cut + (stopped < math.inf)
        if played > allowed:
            break
    return played, longest, cut


@loop
def _place(interventions: Agenda, length: float, key: Key) -> None:
    """Sorted uniform times, from exponential spacings, dealt to the causes by a shuffle."""
    total = 0.0
    for index in range(len(interventions)):
        total -= math.log(uniform(branch(key, 2 * index)))
        own, other = interventions[index], interventions[int(uniform(branch(key, 2 * index + 1)) * (index + 1))]
        own["time"], own["node"], other["node"] = total, other["node"], own["node"]
    scale = length / (total - math.log(uniform(branch(key, 2 * len(interventions)))))
    for index in range(len(interventions)):
        interventions[index]["time"] *= scale


@loop
def _pool(
    interventions: Agenda, count: int, stopped: float, length: float, window: float, stage: Stage, room: _Room
) -> None:
    times, events, effect = stage.times, 0, len(room.relations) - 1
    for index in range(count):
        times[events] = times[index]
        events += not stage.intervened[index]
    first = last = 0
    for index in range(len(interventions)):
        time, kind = interventions[index]["time"], room.relations[interventions[index]["node"], effect]
        while first < events and times[first] <= time:
            first += 1
        if first < events or stopped == math.inf:
            room.delays[kind, room.filled[kind]] = times[first] - time if first < events else math.inf
            room.filled[kind] += 1
        if window:
            close = time + window
        else:
            close = interventions[index + 1]["time"] if index + 1 < len(interventions) else math.inf
        if close < min(length, stopped):
            last = max(first, last)
            while last < events and times[last] < close:
                last += 1
            room.counts[kind, last - first] += 1
            first = first if window else last
