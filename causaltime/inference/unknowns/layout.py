"""Which unknowns a question has, which of them each family takes, and the `Values` that they make."""

from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from causaltime.inference.unknowns.priors import columns, realise
from causaltime.model.arrays import Floats, Ints
from causaltime.model.hypotheses import Graphs, Hypotheses, Link, Relation
from causaltime.model.laws import Number
from causaltime.model.parameters import Mechanism, Model
from causaltime.model.question import Question
from causaltime.schemes.likelihood import DELAY, WINDOW, Families, Values

ACTING = (Relation.GENERATIVE, Relation.PREVENTATIVE)
_ABSENT = -1
_FIRST_COLUMN = {Relation.GENERATIVE: DELAY, Relation.PREVENTATIVE: WINDOW}


class Places(NamedTuple):
    """Where one mechanism acts."""

    mechanism: Mechanism
    family: Ints
    cause: Ints
    """-1 for a background."""
    column: Ints
    """The first local score of each."""


class Layout:
    """Where each unknown stands among the normal scores.

    Shared scores are [draw, score]. Local ones are [draw, family, score]: the background's own first, and then each
    parent's in turn.
    """

    def __init__(self, model: Model, nodes: Sequence[str], links: Collection[Link], effects: Collection[str]) -> None:
        self.nodes, self._roots = nodes, model.background_on == "roots"
        self.usual = {relation: model.mechanism(Link("", "", relation)) for relation in ACTING}
        numbers = {mechanism: number for number, mechanism in enumerate(self.usual.values())}
        self._links = np.full((3, len(nodes), len(nodes)), _ABSENT)
        """[relation, effect, cause]: the number of a mechanism."""
        place = {node: index for index, node in enumerate(nodes)}
        for link in links:
            number = numbers.setdefault(model.mechanism(link), len(numbers)) if model.links else link.relation - 1
            self._links[link.relation, place[link.effect], place[link.cause]] = number
        self._backgrounds = np.array(
            [
                numbers.setdefault(model.background_of(node), len(numbers)) if node in effects else _ABSENT
                for node in nodes
            ]
        )
        self._mechanisms = list(numbers)
        used = {*self._links.ravel().tolist(), *self._backgrounds.tolist()} - {_ABSENT}
        self.used = [self._mechanisms[number] for number in sorted(used)]
        taken = {name for mechanism in self.used for name in mechanism.unknowns(own=False)}
        self.shared = [name for usual in self.usual.values() for name in usual.unknowns(own=False) if name in taken]
        own = [name for mechanism in self.used for name in mechanism.unknowns(own=True)]
        self.unknowns = list(dict.fromkeys(self.shared + own))
        """The names of the parameters that have a prior and that some structure uses."""
        self._widths = np.array([*(len(mechanism.unknowns(own=True)) for mechanism in self._mechanisms), 0])
        self.local_links = bool(self._widths[self._links].any())
        self._by_link = bool((self._links > Relation.PREVENTATIVE - 1).any())

    def _numbers_of(self, families: Families) -> Ints:
        """[family, 1 + cause]: the mechanism of its background, and then that of each link."""
        effect, relations = families
        bare = self._roots and (relations == Relation.GENERATIVE).any(axis=1)
        links = self._links[relations, effect[:, np.newaxis], np.arange(len(self.nodes))]
        return np.column_stack((np.where(bare, _ABSENT, self._backgrounds[effect]), links))

    def local_size(self, families: Families) -> int:
        """The most local scores that any of these families takes."""
        return int(self._widths[self._numbers_of(families)].sum(axis=1).max())

    def places(self, families: Families) -> Iterator[Places]:
        """Of each mechanism that these families use."""
        numbers = self._numbers_of(families)
        widths = self._widths[numbers]
        firsts, order = widths.cumsum(axis=1) - widths, numbers.argsort(axis=None, kind="stable")
        for cells in np.split(order, np.flatnonzero(np.diff(numbers.flat[order])) + 1):
            if (number := numbers.flat[cells[0]]) != _ABSENT:
                family, column = np.divmod(cells, numbers.shape[1])
                yield Places(self._mechanisms[number], family, column - 1, firsts[family, column])

    def numbers(self, mechanism: Mechanism, shared: Floats, own: Floats | None = None) -> dict[str, Number]:
        """Its parameters as [draw, place or 1], from shared scores and its `own` [draw, place, score]."""
        taken = mechanism.unknowns(own=False)
        scores = {name: shared[:, column, np.newaxis] for column, name in enumerate(self.shared) if name in taken}
        if own is not None:
            scores |= {name: own[:, :, column] for column, name in enumerate(mechanism.unknowns(own=True))}
        return realise(mechanism, scores)

    def own_scores(self, places: Places, local: Floats) -> Floats:
        """[draw, place, score]"""
        scores = places.column[:, np.newaxis] + np.arange(len(places.mechanism.unknowns(own=True)))
        return local[:, places.family[:, np.newaxis], scores]

    def values(self, families: Families, shared: Floats, local: Floats) -> Values:
        """At these scores. Axes along which nothing can differ have length 1."""
        draws, nodes, count = len(shared), len(self.nodes), len(families.effect)
        shape = (count, 1, nodes) if self.local_links else (1, nodes, nodes) if self._by_link else (1, 1, 1)
        backgrounds = [each for each in self.used if each.relation is Relation.NONE]
        alike = not (self._roots or len(backgrounds) > 1 or any(each.unknowns(own=True) for each in backgrounds))
        links, background = np.empty((draws, *shape, 8)), np.tile([0.0, 1.0], (draws, 1 if alike else count, 1))

        def write(table: Floats, cells: tuple, mechanism: Mechanism, own: Floats | None = None) -> None:
            first = _FIRST_COLUMN.get(mechanism.relation, 0)
            for offset, column in enumerate(columns(mechanism, self.numbers(mechanism, shared, own))):
                table[(slice(None), *cells, first + offset)] = column

        for mechanism in self.usual.values():
            write(links.reshape(draws, -1, 8), (slice(None),), mechanism)
        for mechanism in backgrounds if alike else ():
            write(background, (slice(None),), mechanism)
        for number in np.unique(self._links)[1:] if self._by_link and not self.local_links else ():
            write(links[:, 0], np.nonzero(self._links == number)[1:], self._mechanisms[number])
        for places in self.places(families) if self.local_links or not alike else ():
            own = self.own_scores(places, local)
            if places.mechanism.relation is Relation.NONE and not alike:
                write(background, (places.family,), places.mechanism, own)
            elif places.mechanism.relation and self.local_links:
                write(links[:, :, 0], (places.family, places.cause), places.mechanism, own)
        return Values(links, background)

    def from_priors(self, families: Families, draws: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Shared and local scores, drawn from the priors."""
        local = rng.standard_normal((draws, len(families.effect), self.local_size(families)))
        return rng.standard_normal((draws, len(self.shared))), local


@lru_cache(maxsize=64)
def _layout(model: Model, space: Hypotheses) -> Layout:
    links = () if isinstance(space, Graphs) and space.max_parents == 0 else space.allowed_links
    return Layout(model, space.nodes, links, space.scored_nodes)


def layout_of(question: Question) -> Layout:
    """The trials of a study share one, so recent ones are kept."""
    return _layout(question.model, question.hypotheses)
