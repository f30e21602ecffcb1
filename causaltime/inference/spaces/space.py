"""One interface over a family table [draw, family] of log-likelihoods, for every kind of space.

A structure is given by its `members`: one family for each scored node.
"""

import copy
import itertools
import math
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from causaltime.inference.spaces.circuit import (
    Circuit,
    add_links,
    add_log_links,
    best,
    prune,
    sample,
    weigh,
    weigh_in_logs,
)
from causaltime.inference.spaces.families import (
    combined_families,
    family_keys,
    family_priors,
    listed_families,
    log_weights,
)
from causaltime.inference.spaces.sizes import cycle_nodes, gate_count
from causaltime.inference.spaces.wiring import acyclic_circuit, list_circuit, product_circuit
from causaltime.kernels.chance import new_stream
from causaltime.model.arrays import Flags, Floats, Ints, Relations
from causaltime.model.hypotheses import Hypotheses, Relation, Structure, StructureList
from causaltime.schemes.likelihood import Families

_FAINT = 1e-280
"""A smaller chance may have lost digits, or whole terms, to underflow."""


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
        """The members of every structure, if the space is a list. A table may then go on with a term for each."""
        self.as_given = isinstance(hypotheses, StructureList)
        """Whether that list is the caller's own."""
        self.allowed = np.zeros((len(self.nodes),) * 2, np.bool_)
        """[cause, effect]"""
        if isinstance(hypotheses, StructureList):
            self.families, self.listed = listed_families(self._incoming(hypotheses.structures), self.scored)
        else:
            self.families = combined_families(hypotheses)
        self.size = len(self.families.effect)
        for own in self.families.by_effect():
            self.allowed[:, self.families.effect[own[0]]] = self.families.relations[own].any(axis=0)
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

    def listing(self, members: Ints) -> "Space":
        """The part of the space that has only these structures, as a list, with its prior left as it was."""
        chosen = np.unique(members)
        listed = chosen.searchsorted(members)
        part = self._part(chosen, list_circuit(len(chosen), listed, self.log_prior(members) + self._log_total))
        part.listed, part.acyclic = listed, False
        return part

    def alone(self, members: Ints) -> "Space":
        """The space of one structure, or of a part of one, whose evidence is therefore its likelihood."""
        listed = np.arange(len(members))[np.newaxis]
        part = self._part(members, list_circuit(len(members), listed, np.zeros(1)))
        part.listed, part._log_total, part.scored = listed, 0.0, part.families.effect
        part.slot = part.starts = np.arange(len(members))
        return part

    def _part(self, chosen: Ints, circuit: Circuit) -> "Space":
        part = copy.copy(self)
        for cached in ("count", "everything", "_positions"):
            part.__dict__.pop(cached, None)
        part.families = Families(self.families.effect[chosen], self.families.relations[chosen])
        part.size, part.slot, part.circuit = len(chosen), self.slot[chosen], circuit
        part.starts = part.slot.searchsorted(np.arange(len(self.scored)))
        return part

    def weigh(self, table: Floats, chances: bool = True) -> Weighing:
        totals, by_family = np.empty((2, len(table))), np.empty((len(table) if chances else 0, table.shape[1]))
        weigh(*self.circuit, np.ascontiguousarray(table), totals, by_family)
        return Weighing(totals[0] - self._log_total, totals[1] / math.log(2), by_family[:, : self.size])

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

    def log_sides(self, table: Floats, log_weights: Floats, kept: Flags | None = None) -> Floats:
        """[absent or present, cause, effect]: log chances of the kept families, under rows of these log posteriors."""
        log_chances, sides = np.full(self.size, -math.inf), np.full((2, len(self.nodes), len(self.nodes)), -math.inf)
        weigh_in_logs(*self.circuit, np.ascontiguousarray(table), log_weights, log_chances)
        add_log_links(*self.families, log_chances if kept is None else np.where(kept, log_chances, -math.inf), sides)
        return sides

    def log_odds(self, links: Floats, in_logs: Callable[[], Floats]) -> Floats:
        """[..., cause, effect], from the `links`; or, if one has all but underflowed, from their `log_sides`."""
        absent, present = links[..., 0], links[..., 1] + links[..., 2]
        with np.errstate(divide="ignore", invalid="ignore"):
            if np.minimum(absent, present)[..., self.allowed].min(initial=1.0) > _FAINT:
                return np.asarray(np.log(present / absent))
            absent, present = in_logs()
            return np.asarray(present - absent)

    def best(self, scores: Floats, count: int) -> Ints:
        """The members of the most probable structures under one row of scores."""
        members = np.empty((int(min(count, self.count)), len(self.scored)), np.int64)
        return members[: best(*self.circuit, self.slot, np.ascontiguousarray(scores), members)]

    def sample(self, table: Floats, rows: Ints, rng: np.random.Generator) -> Ints:
        """The members of one structure from the posterior of each given row. Sorted rows are quickest."""
        members = np.empty((len(rows), len(self.scored)), np.int64)
        sample(*self.circuit, self.slot, np.ascontiguousarray(table), rows, new_stream(rng), members)
        return members

    def log_prior(self, members: Ints) -> Floats:
        bias = self.circuit.bias
        if self.listed is None:
            return np.asarray(bias[members].sum(axis=1) - self._log_total)
        return np.asarray(bias[self.size :][self.positions(members)] - self._log_total)

    def positions(self, members: Ints) -> Ints:
        """Where these structures stand in the list."""
        if members is self.listed:
            return np.arange(len(members))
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
