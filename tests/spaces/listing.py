"""The oracle for spaces: every structure written out, with its prior, and summed term by term."""

import itertools
import math
from graphlib import CycleError, TopologicalSorter

import numpy as np

from causaltime.model.hypotheses import Link, Relation, Structure, StructureList


def _acyclic(links):
    order = TopologicalSorter()
    for link in links:
        order.add(link.effect, link.cause)
    try:
        order.prepare()
    except CycleError:
        return False
    return True


def every_structure(hypotheses):
    if isinstance(hypotheses, StructureList):
        return list(hypotheses.structures)
    pairs = [(cause, effect) for cause in hypotheses.causes for effect in hypotheses.effects if cause != effect]
    kinds = len(hypotheses.relations)
    present = kinds / (kinds + 1) if hypotheses.link_prior is None else hypotheses.link_prior
    most = math.inf if hypotheses.max_parents is None else hypotheses.max_parents
    structures = []
    for relations in itertools.product((Relation.NONE, *hypotheses.relations), repeat=len(pairs)):
        links = tuple(Link(*pair, relation) for pair, relation in zip(pairs, relations, strict=True) if relation)
        crowded = any(sum(link.effect == effect for link in links) > most for effect in hypotheses.effects)
        if not crowded and (not hypotheses.acyclic or _acyclic(links)):
            prior = (present / kinds) ** len(links) * (1 - present) ** (len(pairs) - len(links))
            structures.append(Structure(links, prior=prior))
    return structures


class Listing:
    def __init__(self, hypotheses, families):
        nodes, self.structures = hypotheses.nodes, every_structure(hypotheses)
        self.relations = np.zeros((len(self.structures), len(nodes), len(nodes)), np.int8)
        for matrix, structure in zip(self.relations, self.structures, strict=True):
            for link in structure.links:
                matrix[nodes.index(link.cause), nodes.index(link.effect)] = link.relation
        index = {(effect, tuple(row)): family for family, (effect, row) in enumerate(zip(*families, strict=True))}
        scored = [nodes.index(node) for node in hypotheses.scored_nodes]
        self.members = np.array([[index[e, tuple(matrix[:, e])] for e in scored] for matrix in self.relations])
        priors = np.array([structure.prior for structure in self.structures])
        with np.errstate(divide="ignore"):
            self.log_prior = np.log(priors / priors.sum())
        self.place = {matrix.tobytes(): place for place, matrix in enumerate(self.relations)}

    def log_likelihood(self, table, log_weights=0.0):
        return np.logaddexp.reduce(table[:, self.members].sum(axis=2).T + log_weights, axis=1)

    def posterior(self, log_likelihood):
        """The log evidence, and each structure's probability."""
        log_evidence = np.logaddexp.reduce(log_likelihood + self.log_prior)
        return log_evidence, np.exp(log_likelihood + self.log_prior - log_evidence)

    def places(self, relations):
        return np.array([self.place[matrix.tobytes()] for matrix in relations])

    def links(self, probability):
        return np.stack([np.tensordot(probability, self.relations == kind, 1) for kind in range(3)], axis=-1)

    def pairs(self, probability):
        code = (self.relations != 0) + 2 * (self.relations != 0).transpose(0, 2, 1)
        return np.stack([np.tensordot(probability, code == way, 1) for way in range(4)], axis=-1)


def entropy_bits(probability):
    probability = probability[probability > 0]
    return -(probability * np.log2(probability)).sum()
