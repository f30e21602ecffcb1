"""The families of a space, and their prior weights."""

import math
from collections.abc import Sequence

import numpy as np

from causaltime.inference.spaces.sizes import most_parents
from causaltime.model.arrays import Floats, Ints, Relations
from causaltime.model.hypotheses import Graphs
from causaltime.schemes.likelihood import Families


def log_weights(weights: Sequence[float]) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(np.array(weights, np.float64))


def family_keys(relations: Relations) -> np.ndarray:
    """Each row as one value that can be sorted and searched for."""
    return np.ascontiguousarray(relations).view(f"V{relations.shape[1]}").ravel()


def listed_families(incoming: Relations, scored: Ints) -> tuple[Families, Ints]:
    """The distinct families among `incoming` [structure, scored node, cause], and each structure's members."""
    members, relations, total = np.empty(incoming.shape[:2], np.int64), [], 0
    for slot in range(len(scored)):
        _, first, inverse = np.unique(family_keys(incoming[:, slot]), return_index=True, return_inverse=True)
        members[:, slot] = total + inverse
        relations.append(incoming[first, slot])
        total += len(first)
    return Families(scored.repeat([len(each) for each in relations]), np.concatenate(relations)), members


def combined_families(space: Graphs) -> Families:
    """Each effect's families, those with fewer parents first."""
    effects, relations = [], []
    for effect in space.effects:
        causes = [space.nodes.index(cause) for cause in space.causes if cause != effect or space.self_links]
        level, last = np.zeros((1, len(space.nodes)), np.int8), np.array([-1])
        levels = [level]
        options, kinds = np.repeat(causes, len(space.relations)), np.tile(space.relations, len(causes))
        for _ in range(most_parents(space, len(causes))):
            family, option = np.nonzero(last[:, np.newaxis] < options)
            level, last = level[family], options[option]
            level[np.arange(len(level)), last] = kinds[option]
            levels.append(level)
        relations.append(np.concatenate(levels))
        effects.append(np.full(len(relations[-1]), space.nodes.index(effect)))
    return Families(np.concatenate(effects), np.concatenate(relations))


def family_priors(space: Graphs, families: Families) -> Floats:
    """Log weights, up to a constant for each effect."""
    parents = np.count_nonzero(families.relations, axis=1)
    if space.link_prior is None:
        return np.zeros(len(parents))
    if space.link_prior == 1:
        candidates = len(space.causes) - np.isin(space.nodes, space.causes)[families.effect] * (not space.self_links)
        return np.where(parents == candidates, 0.0, -np.inf)
    if space.link_prior == 0:
        return np.where(parents == 0, 0.0, -np.inf)
    return np.asarray(parents * (math.log(space.link_prior) - math.log((1 - space.link_prior) * len(space.relations))))
