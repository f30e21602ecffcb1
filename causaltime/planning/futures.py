"""Simulated futures of a running trial. Every action meets the same structures, pending effects and luck."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.inference.spaces.mixture import WeightedDraws
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats, Ints, Relations
from causaltime.model.errors import Refusal
from causaltime.planning.decision import Decision
from causaltime.planning.replay import Action
from causaltime.schemes.event.effort import for_pending
from causaltime.schemes.event.families import TRACES
from causaltime.schemes.event.forward import Stream
from causaltime.schemes.event.pending import ARRIVALS, NEXT_TICK, SHUT_UNTIL
from causaltime.schemes.event.scorer import Scorer
from causaltime.schemes.likelihood import Families, Values
from causaltime.simulation.agenda import ARRIVAL, FRESH, INTERVENTION, SHUT, TICK, Agenda, entries
from causaltime.simulation.episodes import simulate

RUNAWAY = 2000
"""The activations after which a future is cut short."""

MOST_ACTIVATIONS = 20_000_000
"""Over all the futures of one action, which are in memory together."""

_PILOT = 64


class Futures(NamedTuple):
    stream: Stream
    """What is still to come, on a clock that starts with the running timeline."""
    stopped: Floats
    """[future]: when a runaway was cut short, or infinity."""


class Worlds:
    """Draws of the structure, the parameters and what is already under way."""

    def __init__(
        self, decision: Decision, draws: WeightedDraws, count: int, meter: Meter, rng: np.random.Generator
    ) -> None:
        self._decision, self._meter = decision, meter
        question, space = decision.question, draws.mixture.space
        self._timeline, self._nodes = question.timelines[-1], space.nodes
        rows, members = draws.mixture.sample(count, rng)
        self.rows = rows
        """[future]: its draw of the parameters."""
        self._phases = rng.random(count)
        """[future]: where in a step of a coarse clock its given times really fall."""
        self._relations: Relations = space.relations(members)
        self._seeds = rng.integers(2**62, size=len(rows))
        # The simulator wants each node's own values; an unscored node has no background, as its agenda starts none.
        family = np.zeros((len(rows), len(self._nodes)), np.int64)
        family[:, space.scored] = members
        self._values = draws.values.at(rows[:, np.newaxis], family)
        scorer = Scorer(question, [self._timeline], meter)
        self._make_room(len(rows) * len(scorer.activations.time))  # Any of them may have an effect still to come.
        parts = [self._under_way(scorer, draws, rows, column, rng) for column in members.T]
        now = self._timeline.length
        # What happened just now has had no time to act, so it is played again.
        self._replayed = scorer.activations.node[scorer.activations.time == now]
        spent = [index for index, node in enumerate(self._nodes) if decision.has_finished(node)]
        common = entries(INTERVENTION, self._replayed, now), entries(SHUT, spent, now, 0, math.inf)
        parts += [np.broadcast_to(part, (len(rows), len(part))) for part in common]
        self._agenda = np.concatenate(parts, axis=1)
        self._agenda["label"] = 1 + np.arange(self._agenda.shape[1])

    def _make_room(self, activations: float) -> None:
        """Refuse, or leave the live lane, before the memory is taken."""
        if activations > MOST_ACTIVATIONS:
            raise Refusal(
                ("plan", "futures"),
                f"These futures would hold about {activations:,.0f} activations, and the limit is "
                f"{MOST_ACTIVATIONS:,}. Ask for fewer futures or a shorter `plan.horizon`.",
            )
        if (work := 0.2 * activations) > self._meter.headroom:
            self._meter.spend(work)

    def _under_way(
        self, scorer: Scorer, draws: WeightedDraws, rows: Ints, members: Ints, rng: np.random.Generator
    ) -> Agenda:
        """[future, entry]: one scored node's pending effects, open windows and next tick."""
        families, now = draws.mixture.space.families, self._timeline.length
        node = int(families.effect[members[0]])
        if self._decision.has_finished(self._nodes[node]):
            return entries(ARRIVAL, node, np.empty((len(rows), 0)))
        kinds, kind, counts = np.unique(rows * len(families.effect) + members, return_inverse=True, return_counts=True)
        draw, family = np.divmod(kinds, len(families.effect))
        values = draws.values.at(draw[np.newaxis], family)
        chosen = Families(families.effect[family], families.relations[family])
        scores, details = scorer.run(chosen, values, for_pending(int(counts.max())), rng, TRACES)
        scores.computed()
        pending = np.full((len(rows), max(detail.outcome.rows.shape[1] for detail in details)), math.inf)
        for detail in details:
            if len(detail.outcome.rows):
                pending[kind == detail.family, : detail.outcome.rows.shape[1]] = detail.outcome.rows[
                    : counts[detail.family]
                ]
        arrivals = np.sort(pending[:, ARRIVALS:], axis=1)
        arrivals = arrivals[:, : np.isfinite(arrivals).sum(axis=1).max(initial=0)]
        ticks, shut = pending[:, NEXT_TICK, np.newaxis], pending[:, SHUT_UNTIL, np.newaxis]
        regular, soon = np.isfinite(ticks), np.nextafter(now, math.inf)
        return np.concatenate(
            [
                entries(SHUT, node, np.where(np.isfinite(shut) & (shut > now), now, math.inf), 0, shut),
                entries(np.where(regular, TICK, FRESH), node, np.where(regular, np.maximum(ticks, soon), now)),
                entries(ARRIVAL, node, np.maximum(arrivals, soon)),
            ],
            axis=1,
        )

    def play(self, action: Action, blocks: dict[str, Floats]) -> Futures:
        """`blocks` holds each node's blocks from now on."""
        decision, now, index = self._decision, self._timeline.length, self._nodes.index
        acts = [entries(SHUT, index(node), spans[:, 0], 0, spans[:, 1]) for node, spans in blocks.items()]
        if action.kind == "activate" and action.node is not None:
            acts.append(entries(INTERVENTION, index(action.node), now + decision.plan.act_after))
        agenda = np.concatenate([self._agenda, *(np.tile(act, (len(self._agenda), 1)) for act in acts)], axis=1)
        end, once = decision.moments[-1], decision.question.model.once
        if len(agenda) * RUNAWAY > MOST_ACTIVATIONS / 10:
            values = Values(*(part[:_PILOT] for part in self._values))
            pilot = simulate(
                self._relations[:_PILOT], values, agenda[:_PILOT], end, self._seeds[:_PILOT], once, RUNAWAY
            )
            self._make_room(len(pilot.times) * len(agenda) / _PILOT)
        played = simulate(self._relations, self._values, agenda, end, self._seeds, once, RUNAWAY)
        self._meter.spend(0.1 * len(played.times) + 0.2 * agenda.size)
        new = np.ones(len(played.times), np.bool_)
        replayed = played.starts[:-1, np.newaxis] + np.arange(len(self._replayed))
        new[replayed[replayed < played.starts[1:, np.newaxis]]] = False
        starts = np.concatenate([[0], new.cumsum()])[played.starts]
        times, step = played.times[new], decision.question.options.resolution
        if step:
            times = now + step * np.floor((times - now) / step + self._phases.repeat(np.diff(starts)))
        return Futures(Stream(times, played.nodes[new], played.intervened[new], starts), played.stopped)


def blocks_ahead(decision: Decision, action: Action) -> dict[str, Floats]:
    """Each node's blocks from now on, if this action is taken."""
    now = decision.question.timelines[-1].length
    blocks = {node: [now, math.inf] for node in decision.question.hypotheses.nodes if decision.is_blocked(node)}
    if action.node is not None and action.kind == "unblock":
        blocks[action.node][1] = now + decision.plan.act_after
    if action.node is not None and action.kind == "block":
        blocks[action.node] = [now + decision.plan.act_after, math.inf]
    return {node: np.array([span]) for node, span in blocks.items()}
