"""One interface over a family table [draw, family] of log-likelihoods, for every kind of space.

A structure is given by its `members`: one family for each scored node.
"""

import copy
import itertools
import math
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from causaltime.inference.spaces.circuit import Circuit, add_links, best, prune, sample, weigh
from causaltime.inference.spaces.families import (
    combined_families,
    family_keys,
    family_priors,
    listed_families,
    log_weights,
)
from causaltime.inference.spaces.sizes import cycle_nodes, gate_count
from causaltime.inference.spaces.wiring import acyclic_circuit, list_circuit, product_circuit
from causaltime.model.arrays import Floats, Ints, Relations
from causaltime.model.hypotheses import Hypotheses, Relation, Structure, StructureList
from causaltime.schemes.likelihood import Families


class Weighing(NamedTuple):
    """The posterior that each row of a table gives. A row that nothing explains has -inf, 0 and 0."""

    log_evidence: Floats
    """[draw]"""
    entropy_bits: Floats
    """[draw]"""
    chances: Floats
    """[draw, family]"""


class Space:
    def __init__(self, hypotheses: Hypotheses) -> None:
        self.nodes = hypotheses.nodes
        self.scored = np.array([self.nodes.index(node) for node in hypotheses.scored_nodes])
        self.acyclic = bool(cycle_nodes(hypotheses))
        self.listed: Ints | None = None
        """The members of the caller's own structures, if the space is a list."""
        if isinstance(hypotheses, StructureList):
            self.families, self.listed = listed_families(self._incoming(hypotheses.structures), self.scored)
        else:
            self.families = combined_families(hypotheses)
        self.size = len(self.families.effect)
        self.slot = self.scored.searchsorted(self.families.effect)
        """[family]: its effect's place among the scored nodes."""
        self.starts = self.slot.searchsorted(np.arange(len(self.scored)))
        """[scored node]: its first family."""
        if isinstance(hypotheses, StructureList):
            assert self.listed is not None
            self.circuit = list_circuit(
                self.size, self.listed, log_weights([each.prior for each in hypotheses.structures])
            )
        elif self.acyclic:
            inner = np.array([self.nodes.index(node) for node in cycle_nodes(hypotheses)])
            self.circuit = acyclic_circuit(self.families, self.slot, family_priors(hypotheses, self.families), inner)
        else:
            self.circuit = product_circuit(self.slot, family_priors(hypotheses, self.families))
        self._log_total = 0.0
        self._log_total = self.weigh(np.zeros((1, self.size)), chances=False).log_evidence[0]

    @cached_property
    def count(self) -> float:
        """How many structures there are, to rounding."""
        totals, flat = np.empty((2, 1)), np.zeros_like(self.circuit.bias)
        weigh(self.circuit.gates, flat, np.zeros((1, self.size)), totals, np.empty((0, 0)))
        return float(np.rint(np.exp(totals[0, 0])))

    @cached_property
    def everything(self) -> Ints:
        """The members of every structure, for a space small enough to list."""
        return self.best(np.zeros(self.size), int(self.count))

    def scores_giving(self, chances: Floats) -> Floats:
        """Scores under which each effect, taken alone, gives its families these chances."""
        with np.errstate(divide="ignore"):
            return np.log(chances) - np.maximum(self.circuit.bias[: self.size], -1e300)

    def restricted(self, chosen: Ints) -> "Space":
        """The part of the space that has only the families at these sorted indices, with its prior left as it was."""
        gates, bias = self.circuit
        if self.listed is None:
            return self._part(chosen, Circuit(prune(gates, self.size, chosen), bias[chosen]))
        whole = np.isin(self.listed, chosen).all(axis=1)
        listed = chosen.searchsorted(self.listed[whole])
        part = self._part(chosen, list_circuit(len(chosen), listed, bias[self.size :][whole]))
        part.listed = listed
        return part

    def alone(self, members: Ints) -> "Space":
        """The space of one structure, or of a part of one, whose evidence is therefore its likelihood."""
        part = self._part(members, product_circuit(np.arange(len(members)), np.zeros(len(members))))
        part.listed, part._log_total, part.scored = None, 0.0, part.families.effect
        part.slot = part.starts = np.arange(len(members))
        return part

    def _part(self, chosen: Ints, circuit: Circuit) -> "Space":
        part = copy.copy(self)
        for cached in ("count", "everything", "_positions"):
            part.__dict__.pop(cached, None)
        part.families, part.size, part.slot, part.circuit = self.subset(chosen), len(chosen), self.slot[chosen], circuit
        part.starts = part.slot.searchsorted(np.arange(len(self.scored)))
        return part

    def weigh(self, table: Floats, chances: bool = True) -> Weighing:
        totals, by_family = np.empty((2, len(table))), np.empty((len(table) if chances else 0, self.size))
        weigh(*self.circuit, np.ascontiguousarray(table), totals, by_family)
        return Weighing(totals[0] - self._log_total, totals[1] / math.log(2), by_family)

    def entropy_bits(self, table: Floats) -> Floats:
        """[draw]"""
        return self.weigh(table, chances=False).entropy_bits

    def links(self, chances: Floats) -> Floats:
        """[draw, cause, effect, relation], from the families' chances [draw, family]."""
        links = np.zeros((len(chances), len(self.nodes), len(self.nodes), 3))
        links[..., Relation.NONE] = 1.0
        links[:, :, self.scored, Relation.NONE] = 0.0
        add_links(*self.families, np.ascontiguousarray(chances), links)
        return np.minimum(links, 1.0, out=links)

    def best(self, scores: Floats, count: int) -> Ints:
        """The members of the most probable structures under one row of scores."""
        members = np.empty((int(min(count, self.count)), len(self.scored)), np.int64)
        return members[: best(*self.circuit, self.slot, np.ascontiguousarray(scores), members)]

    def sample(self, table: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
        """The members of one structure from the posterior of each given row. Sorted rows are quickest."""
        members = np.empty((len(rows), len(self.scored)), np.int64)
        sample(*self.circuit, self.slot, np.ascontiguousarray(table), rows, int(rng.integers(2**32)), members)
        return members

    def log_prior(self, members: Ints) -> Floats:
        bias = self.circuit.bias
        if self.listed is None:
            return np.asarray(bias[members].sum(axis=1) - self._log_total)
        places = slice(None) if members is self.listed else self.positions(members)
        return np.asarray(bias[self.size :][places] - self._log_total)

    def positions(self, members: Ints) -> Ints:
        """Where these structures stand in the caller's list."""
        return np.array([self._positions[row.tobytes()] for row in members], np.int64)

    def relations(self, members: Ints) -> Relations:
        """[structure, cause, effect]"""
        relations = np.zeros((len(members), len(self.nodes), len(self.nodes)), np.int8)
        relations[:, :, self.scored] = self.families.relations[members].transpose(0, 2, 1)
        return relations

    def members(self, structures: Sequence[Structure]) -> Ints:
        """Of structures that lie in the space."""
        incoming = self._incoming(structures)
        members = np.empty(incoming.shape[:2], np.int64)
        for slot, (start, stop) in enumerate(itertools.pairwise((*self.starts, self.size))):
            known = family_keys(self.families.relations[start:stop])
            order = known.argsort()
            members[:, slot] = start + order[known.searchsorted(family_keys(incoming[:, slot]), sorter=order)]
        return members

    def subset(self, chosen: Ints) -> Families:
        """The families at these sorted indices."""
        return Families(self.families.effect[chosen], self.families.relations[chosen])

    @cached_property
    def _positions(self) -> dict[bytes, int]:
        assert self.listed is not None
        return {row.tobytes(): place for place, row in enumerate(self.listed)}

    def _incoming(self, structures: Sequence[Structure]) -> Relations:
        """[structure, scored node, cause]"""
        index = {node: place for place, node in enumerate(self.nodes)}
        slot = {self.nodes[node]: place for place, node in enumerate(self.scored)}
        incoming = np.zeros((len(structures), len(slot), len(index)), np.int8)
        for place, structure in enumerate(structures):
            for link in structure.links:
                incoming[place, slot[link.effect], index[link.cause]] = link.relation
        return incoming


_small_space, _large_space = lru_cache(maxsize=64)(Space), lru_cache(maxsize=1)(Space)


def space_of(hypotheses: Hypotheses) -> Space:
    """The built space. The trials of a study share one, so recent ones are kept."""
    return (_small_space if gate_count(hypotheses) < 20_000 else _large_space)(hypotheses)
