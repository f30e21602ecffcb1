"""How large a space is, without building it."""

import math

from induction.hypotheses import Hypotheses, LinkSpace

MOST_FAMILIES = 2_500_000
MOST_ACYCLIC_NODES = 10


def most_parents(space: LinkSpace, causes: int) -> int:
    return causes if space.max_parents is None else min(causes, space.max_parents)


def family_counts(space: LinkSpace) -> list[int]:
    """For each effect."""
    candidates = [len(space.causes) - (effect in space.causes) for effect in space.effects]
    counts = {
        causes: sum(math.comb(causes, k) * len(space.relations) ** k for k in range(most_parents(space, causes) + 1))
        for causes in set(candidates)
    }
    return [counts[causes] for causes in candidates]


def cycle_nodes(space: Hypotheses) -> list[str]:
    """The nodes that `acyclic` constrains: only one that is both a cause and an effect can lie on a cycle."""
    if not isinstance(space, LinkSpace) or not space.acyclic or space.max_parents == 0:
        return []
    nodes = sorted({*space.causes} & {*space.effects})
    return nodes if len(nodes) > 1 else []


def gate_count(space: Hypotheses) -> int:
    """About how many gates one sum over the space takes."""
    if not isinstance(space, LinkSpace):
        return len(space.structures) * (len(space.scored_nodes) + 1)
    inner = len(cycle_nodes(space))
    return int(sum(family_counts(space)) + 4**inner + inner * 3**inner // 2)
