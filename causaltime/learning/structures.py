"""From the graphs that the chains visited to the probabilities of structures and pairs.

A graph that was often visited has its share of the visits. What is left is spread over all other graphs as if their
links were independent, since in a large space hardly any is visited twice.
"""

import math

import numpy as np

from causaltime.inference.spaces.families import family_keys
from causaltime.learning.chain import BLOCKS
from causaltime.learning.priors import Blueprint
from causaltime.learning.restraints import support
from causaltime.model.answer import Structures
from causaltime.model.arrays import Flags, Floats, Ints, Relations
from causaltime.model.hypotheses import Graphs, Hypotheses, Link, Relation

_OFTEN = 4
_LEAST_CANDIDATES, _SPARE_CANDIDATES = 64, 4
"""Times as many as are wanted, where the hypotheses will rule some out."""


class Visits:
    """`runs` holds each chain's graphs, and `log_chances` [pair, relation] stands in where they are too few."""

    def __init__(
        self, space: Hypotheses, blueprint: Blueprint, runs: list[Relations], log_chances: Floats, top: int
    ) -> None:
        self._blueprint, self._runs, self._logs = blueprint, runs, np.maximum(log_chances, -1e12)
        self._all = np.concatenate(runs)
        self._keys, first, self._kinds, self._counts = np.unique(
            family_keys(self._all), return_index=True, return_inverse=True, return_counts=True
        )
        self._seen, often = self._all[first], self._counts >= _OFTEN
        if isinstance(space, Graphs):
            self.candidates, others, whole = self._among_all(space, often, top)
        else:
            self.candidates = blueprint.priors.listed
            logs = blueprint.priors.listed_priors + support(self.candidates, self._logs)
            others, whole = np.logaddexp.reduce(logs[~self._places(self.candidates)[1]]), np.logaddexp.reduce(logs)
        # With no rare visit, one is allowed for; unless the links' own chances say that still less is left.
        rare = self._counts[~often].sum() / len(self._all)
        rest = max(rare, min(1 / len(self._all), math.exp(others - whole)))
        self._offset, self._often_share = math.log(max(rest, 1e-300)) - max(others, math.log(1e-300) + whole), 1 - rest

    def _among_all(self, space: Graphs, often: Flags, top: int) -> tuple[Relations, float, float]:
        """The graphs worth listing; and the log chance, under independence, of the rare graphs and of all."""
        limited = space.acyclic or space.max_parents is not None
        graphs = _likeliest(self._logs, max(top, _LEAST_CANDIDATES) * _SPARE_CANDIDATES if limited else top)
        logs, seen = support(graphs, self._logs), np.exp(support(self._seen[often], self._logs)).sum()
        valid = np.array([not (limited and space.exclusion(self._links(space, graph))) for graph in graphs])
        rare = ~self._places(graphs)[1]
        # The graphs beyond the candidates are taken to be ruled out as often as those are.
        others = np.logaddexp.reduce(logs[rare & valid])
        if (beyond := 1 - seen - np.exp(logs[rare]).sum()) > 1e-9:
            others = np.logaddexp(others, math.log(beyond * max(valid.mean(), 1 / len(valid))))
        fresh = graphs[valid & ~np.isin(family_keys(graphs), self._keys)]
        return np.concatenate((self._seen, fresh)), float(others), math.log(max(seen + math.exp(others), 1e-300))

    def log_probability(self, graphs: Relations) -> Floats:
        """Of graphs in the space."""
        places, often = self._places(graphs)
        shares = self._often_share * self._counts[places] / max(self._counts[self._counts >= _OFTEN].sum(), 1)
        rare, priors = self._offset + support(graphs, self._logs), self._blueprint.priors
        if len(priors.listed):
            order = family_keys(priors.listed).argsort()
            rare += priors.listed_priors[
                order[family_keys(priors.listed).searchsorted(family_keys(graphs), sorter=order)]
            ]
        return np.where(often, np.log(np.maximum(shares, 1e-300)), rare)

    def _places(self, graphs: Relations) -> tuple[Ints, Flags]:
        keys = family_keys(graphs)
        places = np.minimum(self._keys.searchsorted(keys), len(self._keys) - 1)
        return places, (self._keys[places] == keys) & (self._counts[places] >= _OFTEN)

    def structures(self, graphs: Relations, position: Ints | None) -> Structures:
        places, often = self._places(graphs)
        runs = np.split(self._kinds, np.cumsum([len(run) for run in self._runs])[:-1])
        blocks = [
            [np.bincount(part, minlength=len(self._keys))[places] / len(part) for part in np.array_split(run, BLOCKS)]
            for run in runs
        ]
        probability = np.exp(self.log_probability(graphs))
        # A chance that rests on independence may be out by its own size.
        errors = np.where(often, standard_error(np.array(blocks)), probability)
        return Structures(self._blueprint.square(graphs), probability, None, None, position, errors)

    def _links(self, space: Graphs, graph: Relations) -> list[Link]:
        return [
            Link(space.nodes[cause], space.nodes[effect])
            for cause, effect in self._blueprint.pairs[graph != Relation.NONE].tolist()
        ]

    def entropy_bits(self) -> float:
        """Exact over the graphs that were often visited, and sampled over the rest."""
        logs, often = self.log_probability(self._seen), self._counts >= _OFTEN
        weights = np.where(often, np.exp(logs), self._counts / len(self._all))
        return max(-float(weights @ logs) / math.log(2), 0.0)

    def both_ways(self, present: Floats) -> Floats:
        """[first, second]: the chance of a link each way, given that of each link, by the visits' covariance."""
        pairs, seen = self._blueprint.pairs, self._all != Relation.NONE
        back = self._blueprint.square(np.arange(len(pairs)), -1)[pairs[:, 1], pairs[:, 0]]
        covariance = (seen & seen[:, back]).mean(axis=0) - seen.mean(axis=0) * seen.mean(axis=0)[back]
        both = present * present.T + self._blueprint.square(np.where(back >= 0, covariance, 0.0))
        return np.asarray(both.clip(np.maximum(present + present.T - 1, 0), np.minimum(present, present.T)))


def standard_error(blocks: Floats) -> Floats:
    """Of the mean of [chain, block, ...]: from the blocks, or from whole chains if they differ by more."""
    chains, flat = blocks.mean(axis=1), blocks.reshape(-1, *blocks.shape[2:])
    return np.asarray(
        np.sqrt(np.maximum(chains.var(axis=0, ddof=1) / len(chains), flat.var(axis=0, ddof=1) / len(flat)))
    )


def _likeliest(log_chances: Floats, count: int) -> Relations:
    """The best graphs if links were independent, by trying the cheapest changes to the best one first."""
    best, costs = log_chances.argmax(axis=1), log_chances.max(axis=1, keepdims=True) - log_chances
    costs[np.arange(len(best)), best] = np.inf
    graphs, totals = best.astype(np.int8)[np.newaxis], np.zeros(1)
    for pair in costs.min(axis=1).argsort(kind="stable")[:count].tolist():
        if len(totals) == count and costs[pair].min() >= totals[-1]:
            break
        options = [best[pair], *np.flatnonzero(costs[pair] < 1e8).tolist()]
        grown = np.concatenate([totals, *(totals + costs[pair, relation] for relation in options[1:])])
        kept = grown.argsort(kind="stable")[:count]
        option, graphs, totals = kept // len(totals), graphs[kept % len(totals)], grown[kept]
        graphs[:, pair] = np.array(options)[option]
    return graphs
