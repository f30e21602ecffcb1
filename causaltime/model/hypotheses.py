"""The causal structures that a question chooses among."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from causaltime.model import checks, limits
from causaltime.model.errors import Refusal
from causaltime.model.wording import shown


class Relation(IntEnum):
    NONE = 0
    GENERATIVE = 1
    PREVENTATIVE = 2


RELATIONS = {"generative": Relation.GENERATIVE, "preventative": Relation.PREVENTATIVE}
RELATION_NAMES = {relation: name for name, relation in RELATIONS.items()}
NO_LINKS = "(no links)"
DIRECTIONS = ("none", "forward", "backward", "both")
"""How a pair of nodes may be joined: by no link, one from the first, one from the second, or the two."""
_ARROWS = {Relation.GENERATIVE: "->", Relation.PREVENTATIVE: "-|"}
_NO_SELF_LINKS = "No node links to itself unless `self_links` is set."


class Link(NamedTuple):
    cause: str
    effect: str
    relation: Relation = Relation.GENERATIVE

    @property
    def name(self) -> str:
        """Such as `A->E` or `B-|E`."""
        return f"{self.cause}{_ARROWS[self.relation]}{self.effect}"


def _relation(value: Any) -> Relation:
    return value if isinstance(value, Relation) and value else RELATIONS[checks.choice(value, list(RELATIONS))]


def _link(value: Any) -> Link:
    if not isinstance(value, tuple | list) or len(value) not in (2, 3):
        raise Refusal((), f"Give a link as (cause, effect) or (cause, effect, relation), not {shown(value)}.")
    return Link(checks.name(value[0], ("cause",)), checks.name(value[1], ("effect",)), *map(_relation, value[2:]))


@dataclass(frozen=True, init=False)
class Structure:
    """One graph. Each link is (cause, effect) or (cause, effect, "preventative"), and `prior` is a weight."""

    links: tuple[Link, ...]
    name: str | None
    prior: float

    def __init__(self, links: Iterable[Sequence[Any]] = (), name: str | None = None, prior: float = 1.0) -> None:
        checked = checks.each(links, _link, 0, limits.NODES**2, ("links",))
        checks.distinct((link[:2] for link in checked), "joins the same cause and effect as", ("links",))
        name = None if name is None else checks.name(name, ("name",))
        checks.settle(self, links=tuple(sorted(checked)), name=name, prior=checks.number(prior, 0, where=("prior",)))

    @property
    def title(self) -> str:
        """Its name, or else its links."""
        return self.name or ", ".join(link.name for link in self.links) or NO_LINKS


def as_structure(value: Any) -> Structure:
    """A `Structure`, or the links of one."""
    return value if isinstance(value, Structure) else Structure(value)


@dataclass(frozen=True, init=False)
class Graphs:
    """Every directed graph on `nodes`, cycles included; or every combination of links from `causes` to `effects`.

    `link_prior` is the chance that a link is present; left out, absence and each of the `relations` are equally likely.
    `max_parents` and `acyclic` leave graphs out, and `self_links` lets a node act on itself.
    """

    causes: tuple[str, ...]
    effects: tuple[str, ...]
    relations: tuple[Relation, ...]
    link_prior: float | None
    max_parents: int | None
    acyclic: bool
    self_links: bool

    def __init__(
        self,
        nodes: Iterable[str] | None = None,
        *,
        causes: Iterable[str] | None = None,
        effects: Iterable[str] | None = None,
        relations: Iterable[str | Relation] | str = ("generative",),
        link_prior: float | None = None,
        max_parents: int | None = None,
        acyclic: bool = False,
        self_links: bool = False,
    ) -> None:
        if (causes is None, effects is None) != (nodes is not None,) * 2:
            raise Refusal((), "Give exactly one of: `nodes`; `causes` with `effects`; `structures`.")
        sides = (("causes", causes), ("effects", effects)) if nodes is None else (("nodes", nodes),) * 2
        causes, effects = (_sorted(values, checks.name, limits.NODES, key) for key, values in sides)
        checks.settle(
            self,
            causes=causes,
            effects=effects,
            relations=_sorted(relations, _relation, 2, "relations"),
            link_prior=None if link_prior is None else checks.number(link_prior, 0, 1, ("link_prior",)),
            max_parents=None if max_parents is None else checks.whole(max_parents, 0, limits.COUNT, ("max_parents",)),
            acyclic=checks.flag(acyclic, ("acyclic",)),
            self_links=checks.flag(self_links, ("self_links",)),
        )
        _check_size(self.nodes)
        if len(self.nodes) < 2 and not self_links:
            raise Refusal((sides[1][0],), f"{_NO_SELF_LINKS} Name an effect that differs from the cause.")
        if self_links and acyclic:
            raise Refusal(("self_links",), "A self-link is a cycle. Leave out `self_links` or `acyclic`.")
        if link_prior == 1 and (reason := self.exclusion(self.allowed_links)):
            raise Refusal(("link_prior",), f"At 1 only the full graph is left, and {reason}. Give a chance below 1.")

    @cached_property
    def nodes(self) -> tuple[str, ...]:
        return tuple(sorted({*self.causes, *self.effects}))

    @cached_property
    def allowed_links(self) -> tuple[Link, ...]:
        pairs = [
            (cause, effect) for cause in self.causes for effect in self.effects if cause != effect or self.self_links
        ]
        return tuple(Link(*pair, relation) for pair in pairs for relation in self.relations)

    @property
    def scored_nodes(self) -> tuple[str, ...]:
        return self.effects

    def exclusion(self, links: Iterable[Link]) -> str:
        """Why a graph of allowed links is not among these; nothing if it is."""
        pairs = {link[:2] for link in links}
        if self.max_parents is not None:
            for effect, parents in sorted(Counter(effect for _, effect in pairs).items()):
                if parents > self.max_parents:
                    return f"{shown(effect)} has {parents} parents where `max_parents` is {self.max_parents}"
        return "it has a cycle where `acyclic` is set" if self.acyclic and has_cycle(pairs) else ""


@dataclass(frozen=True, init=False)
class StructureList:
    """Just these structures. Each is a `Structure`, or the links of one."""

    structures: tuple[Structure, ...]
    self_links: bool

    def __init__(self, structures: Iterable[Structure | Iterable[Sequence[Any]]], *, self_links: bool = False) -> None:
        where = ("structures",)
        listed = checks.each(structures, as_structure, 1, limits.STRUCTURES, where)
        checks.settle(self, structures=listed, self_links=checks.flag(self_links, ("self_links",)))
        checks.distinct((each.links for each in listed), "has the same links as", where)
        checks.distinct((each.title for each in listed), "has the same name as", where)
        if not self.allowed_links:
            raise Refusal(where, "No structure has a link, so there is nothing to score. Add one that has.")
        if not any(each.prior for each in listed):
            raise Refusal(where, "Give at least one structure a `prior` above 0.")
        _check_size(self.nodes)
        for link in () if self_links else self.allowed_links:
            if link.cause == link.effect:
                index = next(index for index, each in enumerate(listed) if link in each.links)
                raise Refusal((*where, index, "links"), f"{_NO_SELF_LINKS} Set it, or remove {shown(link.name)}.")

    @cached_property
    def nodes(self) -> tuple[str, ...]:
        return tuple(sorted({node for link in self.allowed_links for node in (link.cause, link.effect)}))

    @cached_property
    def allowed_links(self) -> tuple[Link, ...]:
        return tuple(sorted({link for structure in self.structures for link in structure.links}))

    @cached_property
    def scored_nodes(self) -> tuple[str, ...]:
        return tuple(sorted({link.effect for link in self.allowed_links}))

    @cached_property
    def _graphs(self) -> set[tuple[Link, ...]]:
        return {each.links for each in self.structures}

    def exclusion(self, links: Iterable[Link]) -> str:
        """Why a graph of allowed links is not among these; nothing if it is."""
        return "" if tuple(links) in self._graphs else "it is not among their `structures`"


Hypotheses = Graphs | StructureList


def has_cycle(pairs: Iterable[tuple[Any, Any]]) -> bool:
    """Whether these (cause, effect) pairs close a loop."""
    order = TopologicalSorter[Any]()
    for cause, effect in pairs:
        order.add(effect, cause)
    try:
        order.prepare()
    except CycleError:
        return True
    return False


def _sorted(values: Any, check: Any, most: int, field: str) -> tuple[Any, ...]:
    checked = checks.each(values, check, 1, most, (field,))
    checks.distinct(checked, "repeats", (field,))
    return tuple(sorted(checked))


def _check_size(nodes: Sequence[str]) -> None:
    if len(nodes) > limits.NODES:
        raise Refusal((), f"These name {len(nodes)} nodes. Use at most {limits.NODES}.")
