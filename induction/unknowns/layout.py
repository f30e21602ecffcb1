"""Which unknowns a question has, and which of them each family takes."""

from functools import lru_cache

from induction.hypotheses import LinkSpace, Relation
from induction.likelihood import Values
from induction.model import Model, Prior
from induction.question import Question
from induction.unknowns.priors import as_values, stated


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
