"""A chain warms up free of the hypotheses' limits and of stated sharing, which would trap it in its first guess."""

import numpy as np

from causaltime.learning.state import BANDS, COLUMNS, COMMON, DELAY, OWN, STRENGTH, SWITCHES, Chain, Priors
from causaltime.model.arrays import Floats, Ints, Relations

_MOST_TRUST = 6.0
"""In nats for each link: how far the warm-up may steer the jumps between listed structures."""


def relaxed(priors: Priors) -> Priors:
    """The same object, if there is nothing to relax."""
    bound, nodes = priors.slots["sharing"] == COMMON, priors.slots["effect"].max() + priors.slots["cause"].max() + 2
    parents = np.bincount(priors.slots["effect"][priors.pair_slots.max(axis=1)]).max()
    if not (bound.any() or len(priors.listed) or priors.acyclic or priors.most_parents < parents):
        return priors
    slots = priors.slots.copy()
    slots["sharing"][bound] = OWN
    return priors._replace(slots=slots, listed=priors.listed[:0], acyclic=False, most_parents=int(nodes))


def support(graphs: Relations, log_chances: Floats) -> Floats:
    """[graph]: its log chance, if links were independent with these chances [pair, relation]."""
    return np.asarray(
        sum(np.where(graphs == relation, each, 0.0).sum(axis=1) for relation, each in enumerate(log_chances.T))
    )


def restrain(priors: Priors, chain: Chain, pairs: Ints, log_chances: Floats) -> None:
    """Bring the terms within the priors, keeping the links with the most evidence."""
    slots, terms = priors.slots, chain.terms[0]
    linked = slots["pair"] >= 0
    if len(priors.listed):
        _choose_listed(priors, chain, log_chances)
        chain.efforts[linked, SWITCHES] = 0.0
    else:
        present = np.unique(slots["pair"][linked & (terms["on"] > 0)])
        terms["on"][
            linked & ~np.isin(slots["pair"], _allowed(priors, pairs, present[log_chances[present, 0].argsort()]))
        ] = 0
    for relation in range(2):
        for aspect, fields in ((DELAY, ("place", "spread")), (STRENGTH, ("weight",))):
            bound = np.flatnonzero(
                (slots["kind"] == relation) & (slots["sharing"][:, aspect] == COMMON) & (terms["on"] > 0)
            )
            for field in fields if len(bound) else ():
                terms[field][bound] = terms[field][relation - 2] = terms[field][bound[chain.odds[bound].argmax()]]
            terms["follows"][bound, aspect] = 1


def _allowed(priors: Priors, pairs: Ints, ranked: Ints) -> list[int]:
    nodes = pairs.max() + 1
    reaches, parents, kept = np.eye(nodes, dtype=bool), np.zeros(nodes), []
    for pair in ranked.tolist():
        cause, effect = pairs[pair]
        if parents[effect] < priors.most_parents and not (priors.acyclic and reaches[effect, cause]):
            reaches |= np.outer(reaches[:, cause], reaches[effect])
            parents[effect] += 1
            kept.append(pair)
    return kept


def _choose_listed(priors: Priors, chain: Chain, log_chances: Floats) -> None:
    terms = chain.terms[0]
    guess = priors.listed_priors + support(priors.listed, np.maximum(log_chances, -_MOST_TRUST))
    guess, possible = np.exp(guess - guess.max()), priors.listed_priors > -np.inf
    np.cumsum(guess / guess.sum() + possible / possible.sum(), out=chain.jumps)
    chain.jumps[:] /= chain.jumps[-1]
    chain.tally["listed"] = best = (
        priors.listed_priors + support(priors.listed, np.maximum(log_chances, -1e12))
    ).argmax()
    pairs = np.flatnonzero(priors.listed[best])
    wanted = priors.pair_slots[pairs, priors.listed[best, pairs] - 1]
    for number in wanted[terms["on"][wanted] == 0]:
        band, column = divmod(np.diff(chain.proposals[priors.slots["proposal"][number]], prepend=0).argmax(), COLUMNS)
        terms["place"][number], terms["spread"][number] = (column + 0.5) / COLUMNS, (band + 0.5) / BANDS
        terms["weight"][number] = priors.weights[priors.slots["weight_prior"][number], 1]
        terms["follows"][number] = 0
    terms["on"][priors.slots["pair"] >= 0] = 0
    terms["on"][wanted] = 1
