"""A graph as people write it, read back into links."""

import re
from collections.abc import Collection

from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import NO_LINKS, Link, Relation
from causaltime.model.wording import listing, shown

EMPTY_GRAPH = ("none", NO_LINKS)
_FORWARD = {"->": Relation.GENERATIVE, ">": Relation.GENERATIVE, "→": Relation.GENERATIVE, "-|": Relation.PREVENTATIVE}


def links_in(text: str, nodes: Collection[str]) -> tuple[Link, ...]:
    """Read text such as `B->C, A-|C` or `A>B B>C`. The links come back sorted."""
    text = text.strip()
    if text.lower() in ("", *EMPTY_GRAPH):
        return ()
    # Names may hold spaces, commas and even arrows, so links are found by the nodes that are known.
    node = "|".join(map(re.escape, sorted(nodes, key=len, reverse=True)))
    link = re.compile(rf"({node})\s*({'|'.join(map(re.escape, _FORWARD))})\s*({node})(?:[\s,;]+|\Z)")
    links, position = set(), 0
    while position < len(text):
        if not (found := link.match(text, position)):
            raise Refusal(
                (),
                f"{shown(text)} names no structure, and is not a list of links among {listing(sorted(nodes))}. "
                f"Write links like 'A->B, B-|C', and the empty graph as '{NO_LINKS}'.",
            )
        links.add(Link(found[1], found[3], _FORWARD[found[2]]))
        position = found.end()
    return tuple(sorted(links))
