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
    step: float | None = None,
) -> list[Timeline]:
    """Timelines with the template's span, interventions, blocks and opening events.

    `relations` is [cause, effect], or [count, cause, effect]. `values` has one draw or `count`, and its family axis
    runs over `nodes`. Only `effects` (all nodes, if left out) have a background. `placed` adds interventions that
    differ between timelines, as [count, k] times by node. A runaway's timeline ends where it stopped. With a `step`,
    times are rounded down to a clock that ticks from the start, and a given one stands for any in its tick.
    """
    parts = [np.broadcast_to(part, (count, len(part))) for part in _given(nodes, template, effects)]
    parts += [entries(INTERVENTION, nodes.index(node), times) for node, times in (placed or {}).items()]
    agenda = np.concatenate([part if placed or step else part[:1] for part in parts], axis=1)
    agenda["label"] = np.arange(agenda.shape[1])
    if step:
        acts = (agenda["kind"] == INTERVENTION) & (agenda["time"] > template.start)
        agenda["time"][acts] = _rounded(agenda["time"][acts], template.start, step) + step * rng.random(acts.sum())
    graphs = relations.reshape(-1, len(nodes), len(nodes))
    episodes = simulate(
        graphs, values, agenda, template.end + (step or 0.0), rng.integers(2**63, size=count), once, cap
    )
    if step:
        episodes = episodes._replace(times=_rounded(episodes.times, template.start, step))
    return [_timeline(nodes, template, episodes, episode) for episode in range(count)]


def _rounded(times: Floats, start: float, step: float) -> Floats:
    """Down to the clock, as the decimals that a log would hold."""
    ticks = np.floor((times - start) / step + 1e-9)
    return np.asarray(start + ticks / round(1 / step) if 1 / step % 1 == 0 else start + ticks * step)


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
    own = slice(own.start, own.start + episodes.times[own].searchsorted(template.end, "right"))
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
    timeline = Timeline.unchecked(
        template.end, template.start, events=events, interventions=interventions, blocks=template.blocks
    )
    return timeline.until(float(episodes.stopped[episode]))
