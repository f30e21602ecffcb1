"""A graph as people write it, read back into links."""

import re
from collections.abc import Collection
from typing import Any

from marshmallow import ValidationError

from causaltime.model.hypotheses import NO_LINKS, Link, Relation
from schemas.hypotheses import GraphSchema
from schemas.problems import listing, shown
from schemas.values import as_list, lone

EMPTY_GRAPH = ("none", NO_LINKS)
_FORWARD = {"->": Relation.GENERATIVE, ">": Relation.GENERATIVE, "→": Relation.GENERATIVE, "-|": Relation.PREVENTATIVE}
_GRAPH = GraphSchema()


def as_links(value: Any, nodes: Collection[str]) -> tuple[Link, ...]:
    """Read text such as `B->C, A-|C` or `A>B B>C`; or {links}; or a list of links. The links come back sorted."""
    if isinstance(lone(value), dict) and "links" in lone(value):
        return _GRAPH.load(value).links
    parts = as_list(value)
    if not all(isinstance(part, str) for part in parts):
        return _GRAPH.load({"links": parts}).links
    text = ", ".join(parts).strip()
    if text.lower() in ("", *EMPTY_GRAPH):
        return ()
    # Names may hold spaces, commas and even arrows, so links are found by the nodes that are known.
    node = "|".join(map(re.escape, sorted(nodes, key=len, reverse=True)))
    link = re.compile(rf"({node})\s*({'|'.join(map(re.escape, _FORWARD))})\s*({node})(?:[\s,;]+|\Z)")
    links, position = set(), 0
    while position < len(text):
        if not (found := link.match(text, position)):
            raise ValidationError(
                f"{shown(text)} names no structure, and is not a list of links among {listing(sorted(nodes))}. "
                f"Write links like 'A->B, B-|C', and the empty graph as '{NO_LINKS}'."
            )
        links.add(Link(found[1], found[3], _FORWARD[found[2]]))
        position = found.end()
    return tuple(sorted(links))
