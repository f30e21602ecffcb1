"""Which unknowns a question has, and which of them each family takes."""

from functools import lru_cache

import numpy as np

from causaltime.inference.unknowns.priors import Number, as_values, realise, stated
from causaltime.model.arrays import Floats, Ints, Relations
from causaltime.model.hypotheses import LinkSpace, Relation
from causaltime.model.parameters import Model, Prior
from causaltime.model.question import Question
from causaltime.schemes.likelihood import Values


def relation_of(name: str) -> Relation:
    """The kind of link that a parameter belongs to; `NONE` for the background's."""
    if name.startswith("background"):
        return Relation.NONE
    return Relation.PREVENTATIVE if name.startswith("prevention") else Relation.GENERATIVE


def unknown_names(question: Question) -> list[str]:
    """The parameters that have a prior and that some structure uses."""
    space = question.hypotheses
    if isinstance(space, LinkSpace):
        used = {*space.relations} if space.max_parents != 0 else set()
    else:
        used = {link.relation for link in space.allowed_links}
    return [name for name, relation in _priors(question.model) if relation in used or relation is Relation.NONE]


@lru_cache(maxsize=64)
def _priors(model: Model) -> list[tuple[str, Relation]]:
    return [(name, relation_of(name)) for name, value in stated(model).items() if isinstance(value, Prior)]


@lru_cache(maxsize=64)
def known_values(model: Model) -> Values:
    """The model's numbers as one draw. A prior that no structure uses stands as 1."""
    numbers = {name: 1.0 if isinstance(value, Prior) else value for name, value in stated(model).items()}
    return as_values(model, dict(numbers), 1)


class Layout:
    """Where each unknown stands among the normal scores.

    Shared scores are [draw, score]. Local ones are [draw, family, score]: the background's first, and then, under
    `per_link`, `width` columns for each parent in turn.
    """

    def __init__(self, question: Question) -> None:
        self.model = question.model
        names = unknown_names(question)
        self.of = {relation: [name for name in names if relation_of(name) is relation] for relation in Relation}
        self.background = self.of[Relation.NONE]
        linked = [name for name in names if name not in self.background]
        per_link = self.model.sharing == "per_link"
        self.shared = [] if per_link else linked
        self.width = max(len(self.of[Relation.GENERATIVE]), len(self.of[Relation.PREVENTATIVE])) if per_link else 0

    def local_size(self, relations: Relations) -> int:
        return len(self.background) + self.width * int(np.count_nonzero(relations, axis=1).max())

    def link_columns(self, relations: Relations) -> Ints:
        """[family, cause]: the first local column of each link."""
        return np.asarray(len(self.background) + self.width * np.maximum((relations != 0).cumsum(axis=1) - 1, 0))

    def shared_columns(self, relations: Relations) -> list[int]:
        """The shared scores on which links of these relations depend."""
        used = relations.tolist()
        return [column for column, name in enumerate(self.shared) if relation_of(name) in used]

    def numbers(self, relations: Relations, shared: Floats, local: Floats) -> dict[str, Number]:
        def scores(name: str) -> Floats:
            if name in self.shared:
                return shared[:, self.shared.index(name), np.newaxis, np.newaxis]
            if name in self.background:
                return local[:, :, self.background.index(name)]
            own = self.of[relation_of(name)]
            if name not in own or local.shape[2] == len(self.background):
                return np.zeros((1, 1, 1))
            return local[:, np.arange(len(relations))[:, np.newaxis], self.link_columns(relations) + own.index(name)]

        return realise(self.model, scores)

    def values(self, relations: Relations, shared: Floats, local: Floats) -> Values:
        return as_values(self.model, self.numbers(relations, shared, local), len(shared))
