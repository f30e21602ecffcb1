"""Links, structures and the three forms of hypothesis space."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import Any

from marshmallow import ValidationError, post_load

from causaltime.model.errors import Path
from causaltime.model.hypotheses import Hypotheses, Link, LinkSpace, Relation, Structure, StructureList
from schemas import limits
from schemas.fields import Choice, Flag, Many, Name, Number, Part, Record, Whole
from schemas.problems import invalid, shown

RELATIONS = {"generative": Relation.GENERATIVE, "preventative": Relation.PREVENTATIVE}
RELATION_NAMES = {relation: name for name, relation in RELATIONS.items()}
ARROWS = {Relation.GENERATIVE: "->", Relation.PREVENTATIVE: "-|"}
NO_LINKS = "(no links)"


class LinkSchema(Record):
    """A link from a cause to a different effect."""

    cause = Name("The node that acts.", required=True, example="A")
    effect = Name("The node that is acted on.", required=True, example="E")
    relation = Choice("What the cause does to the effect.", list(RELATIONS), load_default="generative")

    @post_load
    def build(self, fields: dict[str, Any], **_: Any) -> Link:
        if fields["cause"] == fields["effect"]:
            raise invalid(("effect",), f"No node links to itself. Remove this link from {shown(fields['cause'])}.")
        return Link(fields["cause"], fields["effect"], RELATIONS[fields["relation"]])


class GraphSchema(Record):
    """One causal graph."""

    links = Many(Part(LinkSchema), "Its links; none for the empty graph.", limits.NODES**2, required=True)
    name = Name("What to call it. Left out, it is named by its links.", allow_none=True)

    @post_load
    def build(self, fields: dict[str, Any], **_: Any) -> Structure:
        links = fields.pop("links")
        _check_distinct((link[:2] for link in links), ("links",), "joins the same cause and effect as")
        return Structure(tuple(sorted(links)), **fields)


class StructureSchema(GraphSchema):
    """One causal graph among those compared."""

    prior = Number("Its prior weight. Weights need not sum to 1.", 0, load_default=1.0)


class HypothesesSchema(Record):
    """The structures to choose among. Give `nodes`; or `causes` and `effects`; or `structures`."""

    nodes = Many(Name(), "Every directed graph on these nodes, cycles included.", limits.NODES, 2, example=["A", "E"])
    causes = Many(Name(), "With `effects`: every combination of links from these nodes.", limits.NODES, 1)
    effects = Many(Name(), "The nodes that `causes` may link to. The two lists may overlap.", limits.NODES, 1)
    structures = Many(Part(StructureSchema), "Just these structures.", limits.STRUCTURES, 1)
    relations = Many(Choice("", list(RELATIONS)), "The kinds of link; only generative if left out.", 2, 1)
    link_prior = Number(
        "The chance that a link is present. Left out, absence and each relation are equally likely.",
        0,
        1,
        allow_none=True,
    )
    max_parents = Whole(
        "Leave out graphs in which a node has more parents than this.", 0, limits.COUNT, allow_none=True
    )
    acyclic = Flag("Leave out graphs with cycles.")

    @post_load
    def build(self, fields: dict[str, Any], **_: Any) -> Hypotheses:
        form = fields.keys() & {"nodes", "causes", "effects", "structures"}
        if form not in ({"nodes"}, {"causes", "effects"}, {"structures"}):
            raise ValidationError("Give exactly one of: `nodes`; `causes` with `effects`; `structures`.")
        space = _structure_list(fields) if "structures" in fields else _link_space(fields)
        if len(space.nodes) > limits.NODES:
            raise ValidationError(f"These name {len(space.nodes)} nodes. Use at most {limits.NODES}.")
        return space


def link_name(link: Link) -> str:
    return f"{link.cause}{ARROWS[link.relation]}{link.effect}"


def structure_name(structure: Structure) -> str:
    return structure.name or ", ".join(map(link_name, structure.links)) or NO_LINKS


def link_json(link: Link) -> dict[str, str]:
    return {"cause": link.cause, "effect": link.effect, "relation": RELATION_NAMES[link.relation]}


def graph_json(structure: Structure) -> dict[str, Any]:
    return {"name": structure.name, "links": [link_json(link) for link in structure.links]}


def hypotheses_json(space: Hypotheses) -> dict[str, Any]:
    if isinstance(space, StructureList):
        return {"structures": [{**graph_json(each), "prior": each.prior} for each in space.structures]}
    causes, effects = list(space.causes), list(space.effects)
    return {
        **({"nodes": causes} if causes == effects else {"causes": causes, "effects": effects}),
        "relations": [RELATION_NAMES[relation] for relation in space.relations],
        "link_prior": space.link_prior,
        "max_parents": space.max_parents,
        "acyclic": space.acyclic,
    }


def check_named(named: Sequence[Structure], space: Hypotheses, where: Path) -> None:
    """Refuse a structure that the space does not hold. One graph may be given under several names."""
    _check_distinct(map(structure_name, named), where, "has the same name as")
    allowed = set(space.allowed_links)
    listed = {each.links for each in space.structures} if isinstance(space, StructureList) else set()
    for index, structure in enumerate(named):
        if strays := [link for link in structure.links if link not in allowed]:
            reason = f"they do not allow {shown(link_name(strays[0]))}"
        elif isinstance(space, LinkSpace):
            reason = excluded(structure.links, space)
        else:
            reason = "" if structure.links in listed else "it is not among their `structures`"
        if reason:
            raise invalid((*where, index), f"This lies outside the hypotheses: {reason}. Widen them, or remove it.")


def _structure_list(fields: dict[str, Any]) -> StructureList:
    structures = fields.pop("structures")
    for key, value in fields.items():
        if value is not None and value is not False:
            raise invalid(
                (key,), f"`{key}` does not go with `structures`. List the ones you want, each with a `prior`."
            )
    _check_distinct((each.links for each in structures), ("structures",), "has the same links as")
    _check_distinct(map(structure_name, structures), ("structures",), "has the same name as")
    if not any(each.links for each in structures):
        raise invalid(("structures",), "No structure has a link, so there is nothing to score. Add one that has.")
    if not any(each.prior for each in structures):
        raise invalid(("structures",), "Give at least one structure a `prior` above 0.")
    return StructureList(tuple(structures))


def _link_space(fields: dict[str, Any]) -> LinkSpace:
    for key in ("nodes", "causes", "effects", "relations"):
        _check_distinct(fields.get(key, ()), (key,), "repeats")
    nodes = fields.pop("nodes", None)
    causes, effects = (tuple(sorted(fields.pop(key, nodes))) for key in ("causes", "effects"))
    if len({*causes, *effects}) < 2:
        raise invalid(("effects",), "No node links to itself. Name an effect that differs from the cause.")
    relations = tuple(sorted(RELATIONS[name] for name in fields.pop("relations", ["generative"])))
    space = LinkSpace(causes, effects, relations, **fields)
    if space.link_prior == 1 and (reason := excluded(space.allowed_links, space)):
        raise invalid(("link_prior",), f"At 1 only the full graph is left, and {reason}. Give a chance below 1.")
    return space


def excluded(links: Iterable[Link], space: LinkSpace) -> str:
    """Why `max_parents` or `acyclic` removes this graph, if one does."""
    pairs = {link[:2] for link in links}
    if space.max_parents is not None:
        for effect, parents in sorted(Counter(effect for _, effect in pairs).items()):
            if parents > space.max_parents:
                return f"{shown(effect)} has {parents} parents where `max_parents` is {space.max_parents}"
    if space.acyclic:
        order = TopologicalSorter[str]()
        for cause, effect in pairs:
            order.add(effect, cause)
        try:
            order.prepare()
        except CycleError:
            return "it has a cycle where `acyclic` is set"
    return ""


def _check_distinct(values: Iterable[Hashable], where: Path, fault: str) -> None:
    seen: dict[Hashable, int] = {}
    for index, value in enumerate(values):
        if (first := seen.setdefault(value, index)) != index:
            raise invalid((*where, index), f"This {fault} the one at index {first}. Change or remove one of them.")
