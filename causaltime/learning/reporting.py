"""From the chains' draws to the chances of links, pairs and structures."""

import numpy as np

from causaltime.learning.chain import BLOCKS, Draws
from causaltime.learning.priors import Blueprint
from causaltime.learning.structures import Visits, standard_error
from causaltime.model.answer import Posterior
from causaltime.model.arrays import Floats
from causaltime.model.hypotheses import Graphs, Relation
from causaltime.model.question import Question


def report(question: Question, blueprint: Blueprint, draws: list[Draws]) -> tuple[Posterior, Floats]:
    """The graph's part of the answer, and each pair's chances [pair, relation]."""
    space, options, priors = question.hypotheses, question.options, blueprint.priors
    runs, named = [each.graphs for each in draws], blueprint.graphs([each.links for each in options.named])
    if isinstance(space, Graphs):
        logs, blocks = _sampled_links(space, blueprint, draws)
        visits = Visits(space, blueprint, runs, logs, options.top)
    else:
        relaxed = np.logaddexp.reduce([each.relaxed_odds for each in draws], axis=0)
        visits = Visits(space, blueprint, runs, relaxed, options.top)
        listed = visits.log_probability(priors.listed)
        logs = np.column_stack(
            [np.logaddexp.reduce(np.where(each == priors.listed.T, listed, -np.inf), axis=1) for each in Relation]
        )
        blocks = np.array([[np.eye(3)[part].mean(axis=0) for part in np.array_split(run, BLOCKS)] for run in runs])
    order = (-visits.log_probability(visits.candidates)).argsort(kind="stable")[: len(priors.listed) or options.top]
    chances = np.exp(logs.clip(max=0))
    links = np.stack([blueprint.square(each, float(relation == 0)) for relation, each in enumerate(chances.T)], axis=-1)
    present = links[..., 1:].sum(axis=-1)
    both = visits.both_ways(present) if options.pairs else present
    answer = Posterior(
        structures=visits.structures(visits.candidates[order], order if len(priors.listed) else None),
        links=links,
        log_odds=blueprint.square(np.logaddexp(logs[:, 1], logs[:, 2]) - logs[:, 0], -np.inf),
        entropy_bits=visits.entropy_bits(),
        log_evidence=None,
        log_evidence_se=None,
        exact=False,
        named=visits.structures(named, np.arange(len(named))) if options.named else None,
        pairs=np.stack((1 - present - present.T + both, present - both, present.T - both, both), axis=-1).clip(0, 1)
        if options.pairs
        else None,
        links_se=np.moveaxis(blueprint.square(standard_error(blocks).T), 0, -1),
    )
    return answer, chances


def _sampled_links(space: Graphs, blueprint: Blueprint, draws: list[Draws]) -> tuple[Floats, Floats]:
    """Log chances [pair, relation], and chances [chain, block, pair, relation]."""
    chains = np.array([each.log_chances for each in draws])
    evidence = np.array([each.evidence for each in draws])
    visits = evidence[..., :1]
    blocks = np.where(visits > 0, np.exp(evidence[..., 1:]) / np.maximum(visits, 1), np.exp(chains)[:, np.newaxis])
    logs = np.logaddexp.reduce(chains, axis=0)
    if space.link_prior == 1:
        logs[:, 0] = -np.inf
    logs -= np.logaddexp.reduce(logs, axis=1, keepdims=True)
    if space.acyclic:
        # Each way was estimated by itself, and the two must not pass 1.
        present = blueprint.square(-np.expm1(logs[:, 0]))
        excess = np.maximum(present + present.T, 1.0)[*blueprint.pairs.T]
        logs[:, 1:] -= np.log(excess)[:, np.newaxis]
        logs[:, 0] = np.logaddexp(
            logs[:, 0], np.log(np.maximum(excess - 1, 1e-300)) - np.where(excess > 1, 0, np.inf)
        ) - np.log(excess)
    return logs, blocks
