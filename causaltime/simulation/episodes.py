"""Many episodes at once, as flat arrays."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from causaltime.kernels.chance import branch
from causaltime.kernels.compiling import kernel
from causaltime.kernels.constants import NO, ZERO
from causaltime.model.arrays import Flags, Floats, Ints, Relations
from causaltime.schemes.likelihood import Values
from causaltime.simulation.agenda import Agenda
from causaltime.simulation.episode import Stage, play, set_links, stage_for
from causaltime.simulation.order import CAP


class Episodes(NamedTuple):
    """Episode e has the activations `starts[e]:starts[e + 1]`, in time order."""

    times: Floats
    nodes: Ints
    intervened: Flags
    starts: Ints
    stopped: Floats
    """[episode]: when a runaway was stopped, or infinity. What came before is a true sample."""


def simulate(
    relations: Relations, values: Values, agenda: Agenda, end: float, seeds: Ints, once: bool = False, cap: int = CAP
) -> Episodes:
    """One episode for each seed. Episodes with equal seeds share their luck, entry by entry and link by link.

    `relations` is [episode or 1, cause, effect] and `agenda` [episode or 1, entry], in any order. `values` has a draw
    for each episode, or one for all, and its family axis runs over all the nodes. A node's background runs only if the
    agenda starts it.
    """
    order = agenda["time"].argsort(axis=1, kind="stable")
    agenda = agenda.take(order + agenda.shape[1] * np.arange(len(agenda))[:, np.newaxis])
    links, background = map(np.ascontiguousarray, values)
    world = np.ascontiguousarray(relations, np.int8), links, background, np.ascontiguousarray(agenda)
    seeds, stage = np.ascontiguousarray(seeds, np.int64), stage_for(relations.shape[1], cap)
    counts, stopped = np.zeros(len(seeds) + 1, np.int64), np.empty(len(seeds))
    parts: list[tuple[NDArray, ...]] = []
    done = 0
    while done < len(seeds) or not parts:
        size = cap + max(cap, 1 << 16)
        room = np.empty(size), np.empty(size, np.int64), np.empty(size, np.bool_)
        done, used = _fill(*world, float(end), seeds, once, stage, done, counts[1:], stopped, *room)
        parts.append(tuple(part[:used] for part in room))
    times, nodes, intervened = map(np.concatenate, zip(*parts, strict=True))
    return Episodes(times, nodes, intervened, counts.cumsum(), stopped)


@kernel
def _fill(
    relations: Relations,
    links: Floats,
    background: Floats,
    agenda: Agenda,
    end: float,
    seeds: Ints,
    once: bool,
    stage: Stage,
    episode: int,
    counts: Ints,
    stopped: Floats,
    times: Floats,
    nodes: Ints,
    intervened: Flags,
) -> tuple[int, int]:
    """Play episodes while there is surely room for another. Returns the next episode and the room used."""
    used = 0
    while episode < len(seeds) and used + len(stage.times) <= len(times):
        graph = relations[min(episode, len(relations) - 1)]
        if episode == 0 or len(relations) > 1 or len(links) > 1:
            set_links(graph, links[min(episode, len(links) - 1)], stage)
        counts[episode], stopped[episode] = play(
            graph,
            background[min(episode, len(background) - 1)],
            once,
            agenda[min(episode, len(agenda) - 1)],
            end,
            NO,
            branch(np.uint64(seeds[episode]), ZERO),
            stage,
        )
        for index in range(counts[episode]):
            times[used], nodes[used], intervened[used] = stage.times[index], stage.nodes[index], stage.intervened[index]
            used += 1
        episode += 1
    return episode, used
