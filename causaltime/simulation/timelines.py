"""Simulated episodes as timelines, ready to be scored."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from causaltime.model.arrays import Floats, Relations
from causaltime.model.timeline import Timeline
from causaltime.schemes.likelihood import Values
from causaltime.simulation.agenda import FRESH, INTERVENTION, SHUT, STATIONARY, Agenda, entries
from causaltime.simulation.episodes import Episodes, simulate
from causaltime.simulation.order import CAP


def simulate_timelines(
    nodes: Sequence[str],
    relations: Relations,
    values: Values,
    template: Timeline,
    count: int,
    rng: np.random.Generator,
    effects: Collection[str] | None = None,
    placed: Mapping[str, Floats] | None = None,
    once: bool = False,
    cap: int = CAP,
) -> list[Timeline]:
    """Timelines with the template's span, interventions, blocks and opening events.

    `relations` is [cause, effect], or [count, cause, effect]. `values` has one draw or `count`, and its family axis
    runs over `nodes`. Only `effects` (all nodes, if left out) have a background. `placed` adds interventions that
    differ between timelines, as [count, k] times by node. A runaway's timeline ends where it was stopped.
    """
    parts = [np.broadcast_to(part, (count, len(part))) for part in _given(nodes, template, effects)]
    parts += [entries(INTERVENTION, nodes.index(node), times) for node, times in (placed or {}).items()]
    agenda = np.concatenate([part if placed else part[:1] for part in parts], axis=1)
    agenda["label"] = np.arange(agenda.shape[1])
    graphs = relations.reshape(-1, len(nodes), len(nodes))
    episodes = simulate(graphs, values, agenda, template.end, rng.integers(2**63, size=count), once, cap)
    return [_timeline(nodes, template, episodes, episode) for episode in range(count)]


def _given(nodes: Sequence[str], template: Timeline, effects: Collection[str] | None) -> list[Agenda]:
    parts = [entries(SHUT, 0, np.empty(0))]
    for index, node in enumerate(nodes):
        if effects is None or node in effects:
            parts.append(entries(FRESH if node in template.events else STATIONARY, index, template.start))
        for series in (template.events, template.interventions):
            if node in series:
                parts.append(entries(INTERVENTION, index, series[node]))
        if node in template.blocks:
            parts.append(entries(SHUT, index, template.blocks[node][:, 0], until=template.blocks[node][:, 1]))
    return parts


def _timeline(nodes: Sequence[str], template: Timeline, episodes: Episodes, episode: int) -> Timeline:
    own = slice(*episodes.starts[episode : episode + 2])
    times, codes = episodes.times[own], 2 * episodes.nodes[own] + episodes.intervened[own]
    series: tuple[dict[str, Floats], dict[str, Floats]] = ({}, {})
    for code in sorted(set(codes.tolist())):
        series[code % 2][nodes[code // 2]] = times[codes == code]
    events, interventions = series
    for node, opening in template.events.items():
        # An opening event was played as an intervention, since it too is given.
        given = interventions.pop(node, opening)
        events[node] = np.concatenate((opening, events.get(node, ())))
        if len(given) > len(opening):
            interventions[node] = given[len(opening) :]
    timeline = Timeline(template.end, template.start, events, interventions, template.blocks)
    return timeline.until(float(episodes.stopped[episode]))
