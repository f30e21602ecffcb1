"""What was learned besides the graph: each probable link's delay and strength, and each node's habits."""

from collections.abc import Iterator

import numpy as np

from causaltime.learning.chain import Draws
from causaltime.learning.drift import own_share
from causaltime.learning.priors import Blueprint
from causaltime.learning.recording import Recording
from causaltime.learning.state import BURST, CLOCK, CROWD, DRIFT, ECHO, GENERATIVE, PREVENTATIVE, SHARED
from causaltime.model.answer import Estimate, Habits
from causaltime.model.arrays import Flags, Floats, Ints

_PROBABLE = 0.25
_LEAST_HUMP = 0.15
"""Of a link's strength. A lesser hump is seldom more than a chance fit, and would swamp the delay's spread."""
_NOTABLE_SHARE = 0.1
"""Of a node's events: a habit that makes fewer is not worth a mention."""
_NAMES = (("delay.mean", "delay.sd", "strength"), ("prevention.mean", "prevention.sd", "prevention.strength"))


class Findings:
    def __init__(self, recording: Recording, blueprint: Blueprint, draws: list[Draws]) -> None:
        self._recording, self._blueprint = recording, blueprint
        moments = [moment for each in draws for moment in each.terms]
        self._count = len(moments)
        self._moment = np.arange(len(moments)).repeat([len(on) for on, _ in moments])
        self._slots = blueprint.priors.slots[np.concatenate([on for on, _ in moments])]
        self._terms = np.concatenate([terms for _, terms in moments])

    def _summed(self, keys: Ints, size: int, values: Floats, chosen: Flags) -> Floats:
        """[key, moment]"""
        cells = keys[chosen] * self._count + self._moment[chosen]
        return np.bincount(cells, values[chosen], size * self._count).astype(float).reshape(size, self._count)

    def estimates(self, chances: Floats) -> tuple[Estimate, ...]:
        """Given each pair's chances [pair, relation]."""
        recording = self._recording
        rates = self._made(self._slots["pair"] < 0) / np.maximum(recording.exposures, recording.step)[:, np.newaxis]
        nodes = [node for node in np.unique(self._blueprint.pairs[:, 1]).tolist() if rates[node].any()]
        backgrounds = (
            _estimate("background.rate", None, recording.nodes[node], rates[node] / recording.unit) for node in nodes
        )
        return (*self._of_links(GENERATIVE, chances), *self._of_links(PREVENTATIVE, chances), *backgrounds)

    def _of_links(self, kind: int, chances: Floats) -> Iterator[Estimate]:
        """A delay with two humps is described as one law."""
        recording, slots, terms = self._recording, self._slots, self._terms
        probable = np.flatnonzero(chances[:, kind + 1] >= _PROBABLE)
        chosen, keys = (slots["kind"] == kind) & np.isin(slots["pair"], probable), probable.searchsorted(slots["pair"])
        means, weights = terms["scale"] * recording.unit, terms["weight"] + 1e-300
        squares = means**2 * (1 + self._blueprint.priors.forms["variation"][terms["form"]] ** 2)
        whole = self._summed(keys, len(probable), weights, chosen)
        chosen[chosen] = weights[chosen] > _LEAST_HUMP * whole[keys[chosen], self._moment[chosen]]
        sums = (self._summed(keys, len(probable), weights * values, chosen) for values in (1.0, means, squares))
        for pair, strength, first, second in zip(probable, *sums, strict=True):
            cause, effect = (recording.nodes[node] for node in self._blueprint.pairs[pair])
            if (on := strength > 0).any():
                mean = first[on] / strength[on]
                values = mean, np.sqrt(np.maximum(second[on] / strength[on] - mean**2, 0.0)), strength[on]
                yield from (
                    _estimate(name, cause, effect, each) for name, each in zip(_NAMES[kind], values, strict=True)
                )

    def _made(self, chosen: Flags, scale: Floats | float = 1.0) -> Floats:
        """[node, moment]: the events that these terms are expected to make."""
        slots, terms, nodes = self._slots, self._terms, len(self._recording.nodes)
        forward, back = (terms["weight"] * scale * terms["mass"][:, side] for side in range(2))
        shared = chosen & (slots["kind"] == SHARED)
        return self._summed(slots["effect"], nodes, forward, chosen) + self._summed(slots["cause"], nodes, back, shared)

    def habits(self) -> tuple[Habits, ...]:
        recording, slots, terms = self._recording, self._slots, self._terms
        kinds, rates = slots["kind"], recording.sizes / np.maximum(recording.exposures, recording.step)
        quick = (terms["scale"] * rates[slots["effect"]] < 0.5) & (kinds != CLOCK) & (kinds != DRIFT)
        own, others = (kinds == BURST) | (kinds == ECHO), (kinds == CROWD) | (kinds == SHARED)
        # A slow term may be all but flat. So it counts by how much higher it is at the events than on average.
        flat = terms["mass"][:, 0] * rates[slots["effect"]] + terms["mass"][:, 1] * rates[slots["cause"]]
        lift = np.divide(terms["heard"], flat, out=np.ones(len(flat)), where=flat > 0) - 1
        # The rest of an event's own burst lifts a smoother too, with no drift at all.
        bursts = self._made(own & quick)
        fertility = np.minimum(bursts[slots["effect"], self._moment] / recording.sizes.clip(1)[slots["effect"]], 0.9)
        lift -= np.where(kinds == DRIFT, (1 / (1 - fertility) ** 2 - 1) * own_share(terms["rung"]), 0.0)
        slow = (own | others | (kinds == CLOCK) | (kinds == DRIFT)) & ~quick
        made = np.array([bursts, self._made(slow, 2 * lift), self._made(others & quick)])
        chances = (made > _NOTABLE_SHARE * recording.sizes[:, np.newaxis]).mean(axis=2).T.tolist()
        return tuple(Habits(recording.nodes[node], *chances[node]) for node in sorted(self._blueprint.learned))


def _estimate(name: str, cause: str | None, effect: str, draws: Floats) -> Estimate:
    ordered, tail = np.sort(draws), len(draws) // 20
    low, high = ordered[tail], ordered[-1 - tail]
    return Estimate(name, cause, effect, float(ordered.mean()), float(low), float(high))
