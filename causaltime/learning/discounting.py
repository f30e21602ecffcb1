"""The chains' draws, with no link likelier than its prior and its controls make it."""

import math

import numpy as np

from causaltime.learning.chain import Draws
from causaltime.learning.controls import Controls, shares_of
from causaltime.learning.priors import Blueprint
from causaltime.learning.recording import Recording
from causaltime.model.answer import Caveat
from causaltime.model.arrays import Floats
from causaltime.model.hypotheses import Link, Relation
from causaltime.model.wording import listing

_BELIEVED, _IN_DOUBT = 0.2, (0.05, 0.9)
"""A link that the chains held this often, and that a schedule leaves between these chances, is worth a warning."""


def discount(
    recording: Recording, blueprint: Blueprint, draws: list[Draws], rng: np.random.Generator
) -> tuple[list[Draws], tuple[Caveat, ...]]:
    controls, priors = Controls(recording, blueprint, draws, rng), blueprint.priors
    if not (ceilings := controls.ceilings).any():
        return draws, ()
    if len(priors.listed):
        with np.errstate(divide="ignore"):
            factors = ceilings - np.log(-np.expm1(ceilings.clip(max=0))) - controls.prior_odds
        draws = [_relisted(blueprint, each, factors, rng) for each in draws]
    else:
        chances = np.logaddexp.reduce([each.log_chances for each in draws], axis=0)[:, 1:] - math.log(len(draws))
        kept = np.where(ceilings < np.minimum(chances, -1e-9), ceilings - np.maximum(chances, -1e300), 0.0)
        draws = [_thinned(each, kept, rng) for each in draws]
    staying = shares_of(draws) / np.maximum(controls.visited, 1e-300)
    draws = [_with_fewer_terms(priors.slots, each, staying, rng) for each in draws]
    unsure = (ceilings > math.log(_IN_DOUBT[0])) & (ceilings < math.log(_IN_DOUBT[1]))
    names = [
        Link(recording.nodes[cause], recording.nodes[effect], Relation(kind + 1)).name
        for pair, kind in np.argwhere(controls.scheduled & unsure & (controls.visited > _BELIEVED))
        for cause, effect in [blueprint.pairs[pair]]
    ]
    detail = (
        f"A shared schedule would explain the timing about as well as {listing(names)}. To tell them apart, the cause "
        "must now and then skip a turn, or fire off its schedule."
    )
    return draws, (Caveat("shared_schedule", detail),) if names else ()


def _thinned(draws: Draws, kept: Floats, rng: np.random.Generator) -> Draws:
    """`kept` is [pair, relation - 1]: the log of the share of each link's chance that stays."""
    with np.errstate(divide="ignore"):
        lost = np.log(-np.expm1(kept))

    def moved(logs: Floats) -> Floats:
        """[..., pair, relation]"""
        absent = np.logaddexp(logs[..., :1], np.logaddexp.reduce(logs[..., 1:] + lost, axis=-1, keepdims=True))
        return np.concatenate((absent, logs[..., 1:] + kept), axis=-1)

    staying = rng.random(draws.graphs.shape) < np.exp(kept)[np.arange(len(kept)), draws.graphs - 1]
    return draws._replace(
        graphs=draws.graphs * staying,
        evidence=np.concatenate((draws.evidence[..., :1], moved(draws.evidence[..., 1:])), axis=-1),
        log_chances=moved(draws.log_chances),
    )


def _with_fewer_terms(slots: np.ndarray, draws: Draws, staying: Floats, rng: np.random.Generator) -> Draws:
    """So that events are put down to a link no more often than it is believed in."""
    links, chances = slots["pair"] >= 0, np.ones(len(slots))
    chances[links] = staying[slots["pair"][links], slots["kind"][links]]
    kept = (rng.random(len(on)) < chances[on] for on, _ in draws.terms)
    return draws._replace(terms=[(on[own], terms[own]) for (on, terms), own in zip(draws.terms, kept, strict=True)])


def _relisted(blueprint: Blueprint, draws: Draws, factors: Floats, rng: np.random.Generator) -> Draws:
    """Each graph is drawn again from the listed ones that differ from it only where a control had less to say than the
    chain did. A link that was not tried there, such as the reverse, is taken to be no better than none."""
    priors, relaxed = blueprint.priors, draws.relaxed_odds.copy()
    lowered = factors < np.maximum(relaxed[:, 1:] - relaxed[:, :1], 0.0)
    least = blueprint.square(np.where(lowered, factors, math.inf).min(axis=1), math.inf)
    least = np.minimum(least, least.T)[*blueprint.pairs.T]
    opened = np.flatnonzero(least < math.inf)
    logs = np.pad(np.where(lowered, factors, np.minimum(least, 0.0)[:, np.newaxis])[opened], ((0, 0), (1, 0)))
    scores = priors.listed_priors + logs[np.arange(len(opened)), priors.listed[:, opened]].sum(axis=1)
    relaxed[opened] = logs - np.logaddexp.reduce(logs, axis=1, keepdims=True)
    graphs, settled = draws.graphs.copy(), least == math.inf
    for graph in np.unique(draws.graphs, axis=0):
        rivals, rows = (
            np.flatnonzero((priors.listed == graph)[:, settled].all(axis=1)),
            (draws.graphs == graph).all(axis=1),
        )
        weights = np.exp(scores[rivals] - scores[rivals].max())
        graphs[rows] = priors.listed[rng.choice(rivals, rows.sum(), p=weights / weights.sum())]
    return draws._replace(graphs=graphs, relaxed_odds=relaxed)
