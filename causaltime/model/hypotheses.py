"""The causal structures that a question chooses among."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple


class Relation(IntEnum):
    NONE = 0
    GENERATIVE = 1
    PREVENTATIVE = 2


class Link(NamedTuple):
    cause: str
    effect: str
    relation: Relation = Relation.GENERATIVE


@dataclass(frozen=True)
class Structure:
    """One graph. Links are sorted; `prior` is a weight."""

    links: tuple[Link, ...]
    name: str | None = None
    prior: float = 1.0


@dataclass(frozen=True)
class LinkSpace:
    """Every combination of links from a cause to a different effect. Names and relations are sorted."""

    causes: tuple[str, ...]
    effects: tuple[str, ...]
    relations: tuple[Relation, ...] = (Relation.GENERATIVE,)
    link_prior: float | None = None
    max_parents: int | None = None
    acyclic: bool = False

    @cached_property
    def nodes(self) -> tuple[str, ...]:
        return tuple(sorted({*self.causes, *self.effects}))

    @cached_property
    def allowed_links(self) -> tuple[Link, ...]:
        pairs = [(cause, effect) for cause in self.causes for effect in self.effects if cause != effect]
        return tuple(Link(*pair, relation) for pair in pairs for relation in self.relations)

    @property
    def scored_nodes(self) -> tuple[str, ...]:
        return self.effects


@dataclass(frozen=True)
class StructureList:
    """Just these structures."""

    structures: tuple[Structure, ...]

    @cached_property
    def nodes(self) -> tuple[str, ...]:
        return tuple(sorted({node for link in self.allowed_links for node in (link.cause, link.effect)}))

    @cached_property
    def allowed_links(self) -> tuple[Link, ...]:
        return tuple(sorted({link for structure in self.structures for link in structure.links}))

    @cached_property
    def scored_nodes(self) -> tuple[str, ...]:
        return tuple(sorted({link.effect for link in self.allowed_links}))


Hypotheses = LinkSpace | StructureList
