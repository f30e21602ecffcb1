"""The slots of a question, with their priors: the stated ones as given, and those of all that is learned."""

import math
from collections import defaultdict
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np

from causaltime.learning.admission import background_is_learned, delay_is_learned, entries_for
from causaltime.learning.recording import Recording
from causaltime.learning.state import (
    BURST,
    CLOCK,
    COLUMNS,
    COMMON,
    CROWD,
    DRIFT,
    ECHO,
    EITHER,
    GENERATIVE,
    KINDS,
    OWN,
    PREVENTATIVE,
    QUANTILES,
    REST,
    SHARED,
    SLOT,
    STEADY,
    Priors,
)
from causaltime.learning.tables import SHARES, Tables
from causaltime.model.arrays import Floats, Relations
from causaltime.model.hypotheses import Graphs, Link, Relation
from causaltime.model.laws import NO_BACKGROUND
from causaltime.model.parameters import Mechanism
from causaltime.model.priors import Prior
from causaltime.model.question import Question
from causaltime.schemes.table import SCHEMES

_RARITY = {BURST: 0.08, ECHO: 0.05, REST: 0.1, CROWD: 0.03, SHARED: 0.03, CLOCK: 0.05, DRIFT: 0.3}
"""The odds of the first term of each kind. They are low, so that a short trial keeps a plain model. Each term that the
data call for makes the next one cheaper."""
_SHARE = 1.2 * SHARES**2
"""Of a node's events, that one term of its background makes."""
_FEWEST_STEADY = 0.02
"""Events in all: as good as no background."""
_RATE_STRENGTH = np.append(np.linspace(0, 1, QUANTILES - 2), [2, 4, 16])
"""U(0, 1), with a thin tail for a cause that has several effects."""
_LEAST_STRENGTH = 0.3
"""Of a value that all links may share, and of prevention. Near 0, every link could be present and do nothing."""
_USUAL_PARENTS = 3
"""The prior on the density of links is uniform up to this many possible parents, and expects about as many beyond."""
_FEWEST_EVENTS = 3
"""A node with fewer has only a steady background."""
_HUMPS = 2
"""The slots of one kind that a node or a pair may fill, so as to have two time scales."""
_CERTAIN = 1e9
"""Log odds that no data outweigh."""


class Blueprint:
    """`priors` is what the sampler needs, and `pairs` is [pair, cause or effect]."""

    def __init__(self, question: Question, recording: Recording) -> None:
        self._question, self._recording = question, recording
        self._tables = tables = Tables(recording.unit, recording.step)
        nodes, links = recording.nodes, question.hypotheses.allowed_links
        self._place = place = {node: number for number, node in enumerate(nodes)}
        self._pairs = {pair: number for number, pair in enumerate(sorted({link[:2] for link in links}))}
        self.pairs = np.array([[place[cause], place[effect]] for cause, effect in self._pairs])
        self._counts = [len(times) for times, _ in recording.sources]
        self._rows: list[tuple[Any, ...]] = []
        self._proposals: dict[tuple[int, ...], int] = {}
        self._rivals: dict[tuple[int, int], tuple[int, int]] = {}
        self._one_effect = SCHEMES[question.scheme].chances
        self._relations = sorted({link.relation for link in links})
        self._stated_delay, self._stated_weight = cache(tables.stated_delay), cache(tables.stated_weight)
        self._rungs, self._share = tables.summed_delay(recording.index.rungs), tables.weight(_SHARE)
        self._delays, self._strengths = self._learned_priors()

        scored = [place[node] for node in question.hypotheses.scored_nodes]
        self.learned = [node for node in scored if background_is_learned(question.stated, nodes[node])]
        """The nodes whose background is learned. A cause's is too, so that it can share drive with an effect."""
        self.learned += [
            node for node in np.flatnonzero(recording.sizes).tolist() if node not in scored and self.learned
        ]
        for node in sorted({*scored, *self.learned}):
            self._add_steady(node)
        self._add_backgrounds()
        self._pair_slots = np.full((len(self._pairs), 2), -1)
        self._commons = [(self._delays[0], self._strengths[0]), (self._delays[1], self._strengths[1])]
        for link in links:
            self._add_link(link)
        for kind, (delay, weight) in enumerate(self._commons):
            self._add(kind, -1, delay=delay, weight=weight)
        self.priors = self._priors()

    def _learned_priors(self) -> tuple[list[int], list[int]]:
        """For each relation, the prior on a delay; then on a strength, and on one that generative links may share."""
        recording, tables = self._recording, self._tables
        causes = np.median([self._counts[cause] for cause in set(self.pairs[:, 0].tolist())])
        gap = max(recording.lengths.sum(), 1.0) / max(causes, 1)
        delay = tables.gamma_delay(np.geomspace(recording.shortest, 1.0, COLUMNS + 1), gap=gap / 2)
        # A window that would cost no event, or that never closes, cannot be told from none.
        least = max(recording.step, min(4 * gap / max(np.median(recording.sizes), 1), gap / 20, 0.05))
        windows = np.geomspace(least, max(min(1.0, 2 * gap), 2 * least), COLUMNS + 1)
        window = tables.gamma_delay(windows) if Relation.PREVENTATIVE in self._relations else delay
        strengths = (
            SHARES if self._one_effect else _RATE_STRENGTH,
            np.interp(SHARES, [0, 0.5, 1], [_LEAST_STRENGTH, 0.9, 1]),
            np.interp(SHARES, [0, 1], [_LEAST_STRENGTH, 1]),
        )
        return [delay, window], [tables.weight(each) for each in strengths]

    def _add(self, kind: int, effect: int, source: int = 0, **fields: Any) -> None:
        delay, weight = fields.pop("delay", self._rungs), fields.pop("weight", self._share)
        surveyed, unit = effect >= 0 and kind not in (STEADY, BURST, CROWD, DRIFT), fields.get("unit", 1.0)
        slot = _BLANK | {
            "kind": kind,
            "effect": effect,
            "source": source,
            "delay_prior": delay,
            "weight_prior": weight,
            "summed": delay == self._rungs,
            "prevents": kind in (PREVENTATIVE, REST),
            "proposal": self._proposals.setdefault((kind, effect, source), len(self._proposals)) if surveyed else -1,
            "events": unit * self._counts[source] * (0.25 if weight == self._share else 1.0),
            "reach": self._recording.reach[source],
        }
        self._rows.append(tuple((slot | fields).values()))

    def _add_steady(self, node: int) -> None:
        recording = self._recording
        if node in self.learned:
            most = (2 * recording.sizes[node] + 2) * len(self._relations) ** 2
            weight = self._tables.weight(np.geomspace(_FEWEST_STEADY, most, QUANTILES + 1))
            self._add(STEADY, node, weight=weight, unit=1 / max(recording.exposures[node], recording.step))
        elif (background := self._question.model.background_of(recording.nodes[node])).law != NO_BACKGROUND:
            self._add(STEADY, node, weight=self._stated_weight(background))

    def _add_backgrounds(self) -> None:
        recording, sizes = self._recording, self._recording.sizes
        clocks = [
            (CLOCK, source, self._tables.gamma_delay(np.linspace(period / 50, 1.5 * period, COLUMNS + 1), sharpest=64))
            for source, period in recording.clocks
        ]
        busy = sorted(node for node in self.learned if sizes[node] >= _FEWEST_EVENTS)
        for node in busy:
            own, name = recording.own[node], recording.nodes[node]
            terms = [(CROWD, recording.crowd, self._rungs), *clocks] * _HUMPS
            terms += [(DRIFT, recording.crowd, self._rungs)] * bool(len(recording.index.drifts))
            # Where a self-link is among the hypotheses, it is what a node's own past does.
            if (name, name) not in self._pairs:
                terms += [(BURST, own, self._rungs)] * _HUMPS + [(ECHO, own, self._delays[GENERATIVE])]
                if Relation.PREVENTATIVE in self._relations:
                    self._add(REST, node, own, delay=self._delays[PREVENTATIVE], weight=self._strengths[PREVENTATIVE])
            for kind, source, delay in terms:
                self._add(kind, node, source, delay=delay, unit=sizes[node] / self._counts[source])
        for first, second in combinations(busy, 2):
            self._rivals[first, second] = self._rivals[second, first] = len(self._rows), len(self._rows) + _HUMPS
            unit, back_unit = sizes[[first, second]].min() / sizes[[first, second]]
            for _ in range(_HUMPS):
                back = {"back_source": recording.own[second], "back_unit": back_unit}
                self._add(SHARED, second, recording.own[first], cause=first, unit=unit, **back)

    def _add_link(self, link: Link) -> None:
        cause, effect, kind = self._place[link.cause], self._place[link.effect], link.relation - 1
        stated, mechanism = self._question.stated, self._question.model.mechanism(link)
        free_delay, free_strength = delay_is_learned(stated, link), _strength_is_learned(self._question, link)
        delay = self._delays[kind] if free_delay else self._stated_delay(mechanism)
        weight = self._strengths[kind] if free_strength else self._stated_weight(mechanism)
        sharing = (
            _sharing(stated.sharing, free_delay, mechanism.own_law or not (free_delay or _law_has_priors(mechanism))),
            _sharing(
                stated.sharing,
                free_strength or stated.delay is None,
                mechanism.own_strength or not (free_strength or isinstance(mechanism.strength, Prior)),
            ),
        )
        common = self._strengths[2] if free_strength and sharing[1] == EITHER and kind == GENERATIVE else weight
        self._commons[kind] = (
            self._commons[kind][0] if sharing[0] == OWN else delay,
            self._commons[kind][1] if sharing[1] == OWN else common,
        )
        first, pair = len(self._rows), self._pairs[link[:2]]
        self._pair_slots[pair, kind] = first
        fields = {"cause": cause, "pair": pair, "delay": delay, "weight": weight, "sharing": sharing}
        fields |= {} if free_delay else {"reach": math.inf}
        fields |= {"back_source": self._recording.own[effect]}
        fields |= {"rivals": self._rivals.get((cause, effect), (0, 0))} if kind == GENERATIVE else {}
        # A second hump is a second effect, which the event scheme's causes do not have.
        humped = free_strength and not self._one_effect and kind == GENERATIVE and sharing == (EITHER, EITHER)
        humped = humped and isinstance(self._question.hypotheses, Graphs)
        for twin in (first + 1, first) if humped else (-1,):
            self._add(kind, effect, cause, twin=twin, **fields)

    def _priors(self) -> Priors:
        recording, space = self._recording, self._question.hypotheses
        slots, nodes = np.array(self._rows, SLOT), len(recording.nodes)
        by_node: list[list[int]] = [[] for _ in range(nodes)]
        by_pair = defaultdict(list)
        for number, (kind, effect, cause) in enumerate(slots[["kind", "effect", "cause"]][:-2].tolist()):
            for node in (effect, cause) if kind == SHARED else (effect,):
                by_node[node].append(number)
            if cause >= 0:
                by_pair[min(cause, effect), max(cause, effect)].append(number)
        groups, most_parents = [*by_node, *by_pair.values()], nodes
        if isinstance(space, Graphs) and (space.max_parents is not None or space.link_prior == 0):
            most_parents = 0 if space.link_prior == 0 else space.max_parents or 0
        return Priors(
            slots,
            np.array([number for group in groups for number in group], np.int64),
            np.cumsum([0, *map(len, groups)]),
            *self._tables.arrays(),
            self._odds(slots),
            *self._listed(),
            self._pair_slots,
            most_parents=most_parents,
            acyclic=isinstance(space, Graphs) and space.acyclic,
            one_effect=self._one_effect,
            prevents=Relation.PREVENTATIVE in self._relations,
            floor=1e-9 / max(recording.lengths.sum(), 1.0),
        )

    def _odds(self, slots: np.ndarray) -> Floats:
        space, counts, pairs = self._question.hypotheses, np.bincount(slots["kind"], minlength=KINDS), len(self._pairs)
        odds = np.tile([1.0, 1.0, 0.0, 0.0], (KINDS, 1))
        for kind, rarity in _RARITY.items():
            odds[kind, :3] = 0.5, 0.5 / rarity + counts[kind] - 1, 1
        if not isinstance(space, Graphs):
            return odds
        if space.link_prior is not None:
            chance = space.link_prior
            odds[:2, 3] = math.log(chance / (1 - chance) / len(self._relations)) if 0 < chance < 1 else _CERTAIN
        elif self._question.stated.delay is None:
            sparseness = max(1, pairs / len(space.effects) / _USUAL_PARENTS)
            odds[:2] = 1, sparseness + pairs - 1, 1, -math.log(len(self._relations))
        return odds

    def _listed(self) -> tuple[Relations, Floats]:
        space = self._question.hypotheses
        structures = () if isinstance(space, Graphs) else space.structures
        with np.errstate(divide="ignore"):
            return self.graphs([each.links for each in structures]), np.log([each.prior for each in structures])

    def graphs(self, structures: list[tuple[Link, ...]]) -> Relations:
        """[structure, pair]"""
        graphs = np.zeros((len(structures), len(self._pairs)), np.int8)
        for graph, links in zip(graphs, structures, strict=True):
            for link in links:
                graph[self._pairs[link[:2]]] = link.relation
        return graphs

    def square(self, values: np.ndarray, fill: Any = 0) -> np.ndarray:
        """[..., pair] as [..., cause, effect]."""
        nodes = len(self._place)
        square = np.full((*values.shape[:-1], nodes, nodes), fill, values.dtype)
        square[..., self.pairs[:, 0], self.pairs[:, 1]] = values
        return square


_BLANK: dict[str, Any] = dict.fromkeys(SLOT.names or (), 0)
_BLANK |= {"cause": -1, "pair": -1, "twin": -1, "unit": 1.0, "sharing": (OWN, OWN), "rivals": (0, 0)}


def _strength_is_learned(question: Question, link: Link) -> bool:
    """Beside a stated law, a missing strength keeps the thesis's prior."""
    stated = question.stated
    strengths = [(each.strength, each.prevention.strength)[link.relation - 1] for each in entries_for(stated, link)]
    return delay_is_learned(stated, link) and all(strength is None for strength in strengths)


def _law_has_priors(mechanism: Mechanism) -> bool:
    return any(isinstance(value, Prior) for value in mechanism.law.stated().values())


def _sharing(stated: str | None, learned: bool, own: bool) -> int:
    if own:
        return OWN
    return EITHER if learned and stated is None else COMMON
