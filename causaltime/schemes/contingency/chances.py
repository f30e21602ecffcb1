"""The chance that a node fires, given which of its parents did: a noisy OR, and then a noisy AND NOT (Eq. 2.10)."""

import math

import numpy as np

from causaltime.kernels.law_kinds import STRENGTH
from causaltime.model.arrays import Flags, Floats, Ints
from causaltime.model.hypotheses import Relation
from causaltime.schemes.likelihood import BACKGROUND_RATE, DELAY, WINDOW, Families, Values

NEVER = -1e200
"""Stands for the log of 0, and can be multiplied by a count of 0."""
ACTING = {Relation.GENERATIVE: DELAY + STRENGTH, Relation.PREVENTATIVE: WINDOW + STRENGTH}
"""Where each relation's strength stands among a link's numbers."""


def log(chance: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.maximum(np.log(chance), NEVER)


def with_impossible(logs: Floats) -> Floats:
    return np.where(logs <= NEVER / 2, -math.inf, logs)


def log_chances(
    families: Families, values: Values, family: Ints, parents: Floats, lengths: Floats, by_rate: Flags
) -> tuple[Floats, Floats]:
    """[draw, case]: of firing, and of not.

    A case is a `family`, a length, and `parents` [relation, case, cause]: which of them fired. Where all links are
    alike, one column holds how many did. `by_rate` marks the nodes whose background is a rate, and not a chance.
    """
    links, effect = values.links, families.effect[family]
    owner, place = np.minimum(family, links.shape[1] - 1), np.minimum(effect, links.shape[2] - 1)
    unmoved, spared = (
        np.einsum("dkc,kc->dk", log(1 - links[..., column])[:, owner, place], fired) if fired.any() else np.zeros(1)
        for column, fired in zip(ACTING.values(), parents, strict=True)
    )
    background = values.background[..., BACKGROUND_RATE]
    own = np.minimum(family, background.shape[1] - 1)
    quiet = log(1 - np.minimum(background, 1.0))[:, own]
    if by_rate.any():
        quiet = np.where(by_rate[effect], -background[:, own] * lengths, quiet)
    quiet = quiet + unmoved
    if not spared.any():
        return log(-np.expm1(quiet)), quiet
    return log(-np.expm1(quiet)) + spared, np.logaddexp(quiet + spared, log(-np.expm1(spared)))


def fired_parents(relations: np.ndarray, fired: Flags, values: Values) -> Floats:
    """As `log_chances` takes them, from the relations and the nodes that fired in each case."""
    parents = np.array([(relations == relation) & fired for relation in ACTING], np.float64)
    return parents.sum(axis=2, keepdims=True) if values.links.shape[3] == 1 else parents
