"""A judged graph, in any of the forms that JSON gives it."""

from collections.abc import Collection
from typing import Any

from causaltime.model.hypotheses import Link
from causaltime.model.spelling import links_in
from schemas.hypotheses import GraphSchema
from schemas.values import as_list, checked, lone

_GRAPH = GraphSchema()


def as_links(value: Any, nodes: Collection[str]) -> tuple[Link, ...]:
    """Read text, {links} or a list of links. The links come back sorted."""
    if isinstance(lone(value), dict) and "links" in lone(value):
        return _GRAPH.load(value).links
    parts = as_list(value)
    if not all(isinstance(part, str) for part in parts):
        return _GRAPH.load({"links": parts}).links
    return checked(links_in, ", ".join(parts), nodes)
