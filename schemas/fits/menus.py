"""The choices that a posterior offers a participant, with its probability for each."""

from functools import lru_cache
from typing import Any

from marshmallow import ValidationError

from causaltime.model.hypotheses import NO_LINKS, RELATIONS, Hypotheses, Link, StructureList

Result = dict[str, Any]
Pair = tuple[str, str]
DIRECTIONS = ("none", "forward", "backward", "both")


def spelling(links: tuple[Link, ...]) -> str:
    return ", ".join(link.name for link in links) or NO_LINKS


def direction(pair: Pair, links: tuple[Link, ...]) -> str:
    joined = {link[:2] for link in links}
    return DIRECTIONS[(pair in joined) + 2 * (pair[::-1] in joined)]


def links_of(structure: dict[str, Any]) -> tuple[Link, ...]:
    return tuple(Link(link["cause"], link["effect"], RELATIONS[link["relation"]]) for link in structure["links"])


def structure_menu(result: Result, space: Hypotheses) -> dict[str, float]:
    structures = result["structures"]
    if isinstance(space, StructureList):
        return {spelling(links_of(each)): each["probability"] for each in structures}
    # A `top` list can sum to 1 to the last digit and still be short, and every choice counts in a softmax.
    if not _is_whole(space, len(structures)):
        raise ValidationError(
            f"lists only its top {len(structures):,} structures. Send the batch again with `options.top` as large as "
            "the space, or fit over `pairs`."
        )
    return {each["name"]: each["probability"] for each in structures}


def pair_menus(result: Result, space: Hypotheses) -> dict[Pair, dict[str, float]]:
    """For each pair of nodes, the chance of each direction that the space allows."""
    present = {(link["cause"], link["effect"]): 1 - link["none"] for link in result["links"]}
    pairs = sorted({(min(pair), max(pair)) for pair in present if pair[0] != pair[1]})
    if "pairs" in result:
        chances = {(record["first"], record["second"]): record for record in result["pairs"]}
    elif len(pairs) == len(present) or _directions_are_independent(result, space):
        chances = {pair: _product(present.get(pair, 0.0), present.get(pair[::-1], 0.0)) for pair in pairs}
    elif isinstance(space, StructureList) or _is_whole(space, len(result["structures"])):
        chances = {pair: dict.fromkeys(DIRECTIONS, 0.0) for pair in pairs}
        for structure in result["structures"]:
            links = links_of(structure)
            for pair in pairs:
                chances[pair][direction(pair, links)] += structure["probability"]
    else:
        raise ValidationError("has no probabilities for pairs. Send the batch again with `options.pairs` set.")
    menus = {}
    for pair in pairs:
        forward, backward = pair in present, pair[::-1] in present
        allowed = zip(DIRECTIONS, (True, forward, backward, forward and backward), strict=True)
        menus[pair] = {name: max(chances[pair][name], 0.0) for name, offered in allowed if offered}
    return menus


def _product(forward: float, backward: float) -> dict[str, float]:
    chances = (first * second for second in (1 - backward, backward) for first in (1 - forward, forward))
    return dict(zip(DIRECTIONS, chances, strict=True))


def _directions_are_independent(result: Result, space: Hypotheses) -> bool:
    """They are in different families, which only a list, acyclicity, ties or a shared unknown can couple."""
    if "habits" in result:
        return False
    if isinstance(space, StructureList) or space.acyclic or result["settings"]["options"].get("resolution"):
        return False
    return all(estimate["effect"] is not None for estimate in result["parameters"])


@lru_cache(maxsize=64)
def _is_whole(space: Any, listed: int) -> bool:
    """Whether the space holds no more graphs than were listed. They are grown link by link until it shows."""
    graphs: list[tuple[Link, ...]] = [()]
    for link in space.allowed_links:
        grown = ((*links, link) for links in graphs if not links or links[-1][:2] != link[:2])
        graphs += [links for links in grown if not space.exclusion(links)]
        if len(graphs) > listed:
            return False
    return True
