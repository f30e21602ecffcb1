"""Simulated futures of a running trial. Every action meets the same structures, pending effects and luck."""

import math

import numpy as np

from causaltime.inference.spaces.mixture import WeightedDraws
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats, Ints, Relations
from causaltime.model.errors import Refusal
from causaltime.planning.decision import Decision
from causaltime.planning.replay import Action
from causaltime.schemes.event.effort import for_pending
from causaltime.schemes.event.families import TRACES
from causaltime.schemes.event.live_causes import Feed
from causaltime.schemes.event.pending import ARRIVALS, NEXT_TICK, SHUT_UNTIL
from causaltime.schemes.event.scorer import Scorer
from causaltime.schemes.likelihood import BACKGROUND_RATE, Families
from causaltime.simulation.agenda import ARRIVAL, FRESH, INTERVENTION, SHUT, TICK, Agenda, entries, joined
from causaltime.simulation.episodes import simulate

RUNAWAY = 2000
"""The activations after which a future is cut short."""

_MOST_ENTRIES = 20_000_000
"""Futures times the activations so far, any of which may have an effect still to come."""

Blocks = dict[str, tuple[float, float]]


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
        """[world]: its draw of the parameters."""
        self._phases = rng.random(count)
        """[world]: where in a step of a coarse clock its given times really fall."""
        self._relations: Relations = space.relations(members)
        self._seeds = rng.integers(2**62, size=count)
        # The simulator wants each node's own values; an unscored node has no background, as its agenda starts none.
        self._families = np.zeros((count, len(self._nodes)), np.int64)
        self._families[:, space.scored], self._values = members, draws.values
        scorer, now = Scorer(question, [self._timeline], meter), self._timeline.length
        self._make_room(count * len(scorer.activations.time))
        running = [not decision.has_finished(self._nodes[node]) for node in space.scored]
        under_way = self._under_way(scorer, draws, members[:, running], rng)
        # What happened just now has had no time to act, so it is played again.
        self._replayed = scorer.activations.node[scorer.activations.time == now]
        self.quiet = not len(self._replayed) and not (under_way["time"][under_way["kind"] != FRESH] < math.inf).any()
        """Whether nothing is under way in any of them."""
        spent = [index for index, node in enumerate(self._nodes) if decision.has_finished(node)]
        common = entries(INTERVENTION, self._replayed, now), entries(SHUT, spent, now, 0, math.inf)
        self._agenda = joined(under_way, *common)
        self._agenda["label"] = 1 + np.arange(self._agenda.shape[1])
        self.blocks = [_blocks_ahead(decision, action) for action in decision.actions]
        """[action]: each node's block from now on."""
        self._acts = self._as_entries(decision.actions)

    def _make_room(self, size: int) -> None:
        """Refuse, or leave the live lane, before the memory is taken."""
        if size > _MOST_ENTRIES:
            raise Refusal(
                ("plan", "futures"),
                f"Futures times the activations so far may be {_MOST_ENTRIES:,}, not {size:,}. Ask for fewer.",
            )
        self._meter.expect(0.2 * size)

    def _under_way(self, scorer: Scorer, draws: WeightedDraws, members: Ints, rng: np.random.Generator) -> Agenda:
        """[world, entry]: these families' pending effects, open windows and next ticks."""
        families, now = draws.mixture.space.families, self._timeline.length
        if not members.size:
            return entries(ARRIVAL, 0, members)
        keys = members * len(draws.mixture.table) + self.rows[:, np.newaxis]
        kinds, counts = np.unique(keys, return_counts=True)
        family, draw = np.divmod(kinds, len(draws.mixture.table))
        values = draws.values.at(draw[np.newaxis], family)
        chosen = Families(families.effect[family], families.relations[family])
        scores, details = scorer.run(chosen, values, for_pending(int(counts.max())), rng, TRACES)
        scores.computed()
        pending = np.full((keys.size, max(ARRIVALS, *(each.outcome.rows.shape[1] for each in details))), math.inf)
        places = np.split(keys.ravel().argsort(kind="stable"), counts.cumsum())
        for detail in details:
            if len(paths := detail.outcome.rows[: counts[detail.family]]):
                pending[places[detail.family], : paths.shape[1]] = paths
        pending, node = pending.reshape(*keys.shape, -1), families.effect[members[0]]
        ticks, shut = pending[..., NEXT_TICK], pending[..., SHUT_UNTIL]
        regular, soon = np.isfinite(ticks), np.nextafter(now, math.inf)
        fresh = now if values.background[..., BACKGROUND_RATE].any() else math.inf
        arrivals = np.maximum(pending[..., ARRIVALS:], soon).reshape(len(keys), -1)
        order = arrivals.argsort(axis=1, kind="stable")[:, : np.isfinite(arrivals).sum(axis=1).max()]
        arriving = node.repeat(pending.shape[2] - ARRIVALS)[order]
        agenda = joined(
            entries(SHUT, node, np.where(np.isfinite(shut) & (shut > now), now, math.inf), 0, shut),
            entries(np.where(regular, TICK, FRESH), node, np.where(regular, np.maximum(ticks, soon), fresh)),
            entries(ARRIVAL, arriving, np.take_along_axis(arrivals, order, axis=1)),
        )
        return agenda.compress((agenda["time"] < math.inf).any(axis=0), axis=1)

    def _as_entries(self, actions: list[Action]) -> Agenda:
        """[action, 1, entry]"""
        acts = entries(SHUT, 0, np.full((len(actions), 1, 1 + max(map(len, self.blocks))), math.inf))
        for own, action, blocks in zip(acts[:, 0], actions, self.blocks, strict=True):
            for place, (node, (opens, closes)) in enumerate(blocks.items()):
                own[place] = entries(SHUT, self._nodes.index(node), opens, 0, closes)[0]
            if action.kind == "activate" and action.node is not None:
                when = self._timeline.length + self._decision.plan.act_after
                own[-1] = entries(INTERVENTION, self._nodes.index(action.node), when)[0]
        return acts

    def play(self, part: slice) -> Feed:
        """What is still to come in these worlds: under the first action, then the second, and so on.

        Its clock starts with the running timeline. A runaway's `until` is when it was cut short.
        """
        decision, now = self._decision, self._timeline.length
        agenda, world = joined(self._agenda[part], self._acts), np.tile(np.r_[part], len(self._acts))
        varied = len(self._values.links) > 1 or any(each.shape[1] > 1 for each in self._values)
        values = self._values.at(self.rows[world, np.newaxis], self._families[world]) if varied else self._values
        end, once, relations = decision.moments[-1], decision.question.model.once, self._relations.take(world, axis=0)
        played = simulate(relations, values, agenda.reshape(len(world), -1), end, self._seeds[world], once, RUNAWAY)
        self._meter.spend(0.15 * len(played.times) + 0.05 * agenda.size)
        new = np.ones(len(played.times), np.bool_)
        replayed = played.starts[:-1, np.newaxis] + np.arange(len(self._replayed))
        new[replayed[replayed < played.starts[1:, np.newaxis]]] = False
        starts = np.concatenate([[0], new.cumsum()])[played.starts]
        times, step = played.times[new], decision.question.options.resolution
        if step:
            times = now + step * np.floor((times - now) / step + self._phases[world].repeat(np.diff(starts)))
        return Feed(times, played.nodes[new], played.intervened[new], starts, played.stopped)


def seen_by(futures: Feed, times: Floats) -> Ints:
    """[future, time]: how many activations have come by each of the sorted times."""
    count = len(futures.until)
    cell = times.searchsorted(futures.times) * count + np.arange(count).repeat(np.diff(futures.starts))
    return np.bincount(cell, minlength=count * (len(times) + 1)).reshape(-1, count)[:-1].cumsum(axis=0).T


def _blocks_ahead(decision: Decision, action: Action) -> Blocks:
    now = decision.question.timelines[-1].length
    blocks = {node: (now, math.inf) for node in decision.question.hypotheses.nodes if decision.is_blocked(node)}
    if action.node is not None and action.kind == "unblock":
        blocks[action.node] = now, now + decision.plan.act_after
    if action.node is not None and action.kind == "block":
        blocks[action.node] = now + decision.plan.act_after, math.inf
    return blocks
