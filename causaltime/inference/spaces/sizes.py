"""How large a space is, without building it."""

import math

from causaltime.model.hypotheses import Graphs, Hypotheses, Link, StructureList

MOST_FAMILIES = 2_500_000
MOST_ACYCLIC_NODES = 10
WORK_PER_GATE = 0.015
WEIGHINGS_PER_DRAW = 4
"""How often a draw of shared unknowns is summed over the space, as the proposals are fitted and refitted."""


def most_parents(space: Graphs, causes: int) -> int:
    return causes if space.max_parents is None else min(causes, space.max_parents)


def family_count(space: Hypotheses) -> int:
    if not isinstance(space, Graphs):
        return _listed_family_count(space)
    inner, kinds = 0 if space.self_links else len({*space.causes} & {*space.effects}), len(space.relations)
    return sum(
        effects * math.comb(causes, parents) * kinds**parents
        for effects, causes in ((inner, len(space.causes) - 1), (len(space.effects) - inner, len(space.causes)))
        for parents in range(most_parents(space, causes) + 1)
    )


def _listed_family_count(space: StructureList) -> int:
    families: set[tuple[Link, ...]] = set()
    for structure in space.structures:
        incoming: dict[str, list[Link]] = {}
        for link in structure.links:
            incoming.setdefault(link.effect, []).append(link)
        families.update(map(tuple, incoming.values()))
    return len(families) + len(space.scored_nodes)


def cycle_nodes(space: Hypotheses) -> list[str]:
    """The nodes that `acyclic` constrains: only one that is both a cause and an effect can lie on a cycle."""
    if not isinstance(space, Graphs) or not space.acyclic or space.max_parents == 0:
        return []
    nodes = sorted({*space.causes} & {*space.effects})
    return nodes if len(nodes) > 1 else []


def gate_count(space: Hypotheses) -> int:
    """About how many gates one sum over the space takes."""
    if not isinstance(space, Graphs):
        return len(space.structures) * (len(space.scored_nodes) + 1)
    inner = len(cycle_nodes(space))
    return int(family_count(space) + 4**inner + inner * 3**inner // 2)
