"""Simulated episodes of one design, reduced to the cues that follow each intervention."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causaltime.inference.unknowns.layout import Layout
from causaltime.kernels.chance import Key, branch, uniform
from causaltime.kernels.compiling import kernel, loop
from causaltime.kernels.constants import GENERATIVE, YES
from causaltime.kernels.work import MOST_WORK, Meter
from causaltime.model.arrays import Floats, Ints, Relations
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Link, Relation
from causaltime.schemes.likelihood import Families, Values
from causaltime.schemes.summary.admission import WORK_PER_ACTIVATION
from causaltime.schemes.summary.designs import Design
from causaltime.simulation.agenda import FRESH, INTERVENTION, STATIONARY, Agenda, entries
from causaltime.simulation.episode import Stage, play, set_links, stage_for

_DELAYS_AT_ONCE = 1_000_000
_LEAST_CAP = 100_000
_LEAD = 1e-6
"""Of a step. An event that ties with an intervention on a coarse clock comes after it."""
_MOST_STOPPED = 0.01
"""The share of episodes that may be cut short at the cap, as the far end of a prior on the background can be."""


FOLDS = 16
"""The episodes are pooled in this many parts, whose differences show the simulation's error."""


class Experience(NamedTuple):
    """Pooled by the type of the intervened cause."""

    delays: list[Floats]
    """To the next event, episode by episode; infinite if none ever came."""
    counts: Ints
    """[type, number of events, fold]: how many windows held that many."""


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
    model, rng, effect, size = (
        design.model,
        np.random.default_rng(design.seed),
        len(design.causes),
        design.interventions,
    )
    batch = min(max(_DELAYS_AT_ONCE // size, 1), design.simulations)
    cap = 2 * size + max(_LEAST_CAP, int(min(20 * model.background_rate("") * design.length, 1e7)))
    choices = np.array([(len(cause.types), *cause.types, 0, 0)[:4] for cause in design.causes], dtype=np.int8)
    causes = np.repeat(np.arange(effect), [cause.interventions for cause in design.causes])
    opening = entries([FRESH, INTERVENTION] if design.opened else STATIONARY, effect, 0.0)
    agenda = np.concatenate((opening, entries(INTERVENTION, causes, 0.0)))
    agenda["label"] = np.arange(len(agenda))
    stage, relations = stage_for(effect + 1, cap), np.zeros((effect + 1, effect + 1), np.int8)
    delays, (layout, families), stopped = np.empty((3, batch * size)), _layout(design), 0
    for done in range(0, design.simulations, batch):
        episodes = min(batch, design.simulations - done)
        values = layout.values(families, *layout.from_priors(families, episodes if layout.unknowns else 1, rng))
        room = _Room(agenda, relations, delays, np.zeros(3, np.int64), np.zeros((3, cap, FOLDS), np.int64))
        rules = _Rules(design.length, design.window or 0.0, design.step, model.once, model.background_on == "roots")
        allowed = (min(meter.allowance, 2 * MOST_WORK) - meter.spent) / WORK_PER_ACTIVATION
        seed = int(rng.integers(2**63))
        played, longest, cut = _live_through(choices, size, values, rules, episodes, seed, allowed, stage, room)
        meter.spend(played * WORK_PER_ACTIVATION)
        stopped += cut
        if played > allowed or stopped > _MOST_STOPPED * design.simulations:
            raise Refusal(
                ("model", "background"),
                "This background makes too many events for the summary scheme to simulate. Narrow its prior, lower "
                '`options.simulations`, or use "scheme": "rate".',
            )
        yield Experience([row[:end] for row, end in zip(delays, room.filled, strict=True)], room.counts[:, :longest])


def _layout(design: Design) -> tuple[Layout, Families]:
    """The effect is the last node. Its families have no parent, all as generative, and all as preventative."""
    *causes, effect = nodes = [str(index) for index in range(len(design.causes) + 1)]
    pairs = list(zip(causes, design.causes, strict=True))
    model = replace(
        design.model, links=[replace(each.own, cause=name, effect=effect) for name, each in pairs if each.own]
    )
    links = [Link(name, effect, relation) for name, each in pairs for relation in each.types if relation]
    relations = np.array([[relation * (name != effect) for name in nodes] for relation in Relation], np.int8)
    return Layout(model, nodes, links, [effect]), Families(np.full(len(relations), len(causes)), relations)


class _Rules(NamedTuple):
    length: float
    window: float
    step: float
    once: bool
    roots: bool


@kernel
def _live_through(
    choices: Relations,
    size: int,
    values: Values,
    rules: _Rules,
    episodes: int,
    seed: int,
    allowed: float,
    stage: Stage,
    room: _Room,
) -> tuple[int, int, int]:
    """`choices[cause]` is its number of types, then those. Counts activations, the most in one, and runaways."""
    played, longest, cut = 0, 1, 0
    interventions, effect, no_background = room.agenda[len(room.agenda) - size :], len(choices), np.zeros((1, 2))
    for episode in range(episodes):
        key, draw, generated = branch(np.uint64(seed), episode), min(episode, len(values.links) - 1), False
        for relation in range(1, 3 if episode == draw else 1):
            for cause in range(effect):
                room.relations[cause, effect] = relation
            set_links(room.relations, values.links[draw, min(relation, values.links.shape[1] - 1) :][:1], stage)
        for cause in range(effect):
            room.relations[cause, effect] = choices[
                cause, 1 + int(uniform(branch(key, -2 - cause)) * choices[cause, 0])
            ]
            generated = generated or room.relations[cause, effect] == GENERATIVE
        _place(interventions, rules.length, branch(key, -2 - effect))
        background = no_background if rules.roots and generated else values.background[draw, :1]
        count, stopped = play(room.relations, background, rules.once, room.agenda, rules.length, YES, key, stage)
        _pool(interventions, count, stopped, rules, episode * FOLDS // episodes, stage, room)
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
def _read(time: float, step: float) -> float:
    """What the clock shows."""
    return np.floor(time / step) * step if step else time


@loop
def _pool(
    interventions: Agenda, count: int, stopped: float, rules: _Rules, fold: int, stage: Stage, room: _Room
) -> None:
    length, window, step, _, _ = rules
    lead = step * _LEAD
    times, events, effect = stage.times, 0, len(room.relations) - 1
    for index in range(count):
        times[events] = _read(times[index], step)
        events += not stage.intervened[index]
    first = last = 0
    for index in range(len(interventions)):
        time, kind = (
            _read(interventions[index]["time"], step) - lead,
            room.relations[interventions[index]["node"], effect],
        )
        while first < events and times[first] <= time:
            first += 1
        if first < events or stopped == math.inf:
            room.delays[kind, room.filled[kind]] = times[first] - time if first < events else math.inf
            room.filled[kind] += 1
        if window:
            close = time + window
        else:
            close = _read(interventions[index + 1]["time"], step) - lead if index + 1 < len(interventions) else math.inf
        if close < min(length, stopped):
            last = max(first, last)
            while last < events and times[last] < close:
                last += 1
            room.counts[kind, last - first, fold] += 1
            first = first if window else last
