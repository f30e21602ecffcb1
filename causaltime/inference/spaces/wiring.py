"""The circuits of the three kinds of space."""

import numpy as np
from numpy.typing import ArrayLike

from causaltime.inference.spaces.circuit import FIRST_LEAF, ONE, ZERO, Circuit, Gates
from causaltime.model.arrays import Floats, Ints
from causaltime.schemes.likelihood import Families


class _Board:
    """A circuit under construction. Methods take and give arrays of wires."""

    def __init__(self, bias: Floats) -> None:
        self.bias = bias
        self.gates: list[Gates] = []
        self.wires = FIRST_LEAF + len(bias)

    def gate(self, a: ArrayLike, b: ArrayLike, c: ArrayLike) -> Ints:
        """a * b + c, with no gate where that is a wire already."""
        a, b, c = np.broadcast_arrays(a, b, c)
        vanishes = (a == ZERO) | (b == ZERO)
        wires = np.where(vanishes, c, a).astype(np.int64)
        needed = ~vanishes & ((b != ONE) | (c != ZERO))
        self.gates.append(np.stack((a[needed], b[needed], c[needed]), axis=1).astype(np.int32))
        wires[needed] = self.wires + np.arange(len(self.gates[-1]))
        self.wires += len(self.gates[-1])
        return wires

    def sums(self, wires: Ints, group: Ints, groups: int) -> Ints:
        """The sum of each group's wires, as a balanced tree."""
        order = np.argsort(group, kind="stable")
        wires, group = wires[order], group[order]
        while (shared := np.append(group[1:] == group[:-1], False)).any():
            even = (np.arange(len(group)) - group.searchsorted(group)) % 2 == 0
            wires, group = self.gate(wires[even], ONE, np.where(shared, np.roll(wires, -1), ZERO)[even]), group[even]
        totals = np.full(groups, ZERO)
        totals[group] = wires
        return totals

    def products(self, wires: Ints) -> Ints:
        """The product of each row. Rows that begin alike share gates."""
        product = wires[:, 0]
        for column in wires.T[1:]:
            pairs, inverse = np.unique(product << 32 | column, return_inverse=True)
            product = self.gate(pairs & 0xFFFFFFFF, pairs >> 32, ZERO)[inverse]
        return product

    def finish(self, root: Ints) -> Circuit:
        return Circuit(np.concatenate((*self.gates, [[root.item(), ONE, ZERO]]), dtype=np.int32), self.bias)


def product_circuit(slot: Ints, log_prior: Floats) -> Circuit:
    """Each scored node takes any one of its families."""
    board = _Board(log_prior)
    totals = board.sums(FIRST_LEAF + np.arange(len(slot)), slot, slot[-1] + 1)
    return board.finish(board.products(totals[np.newaxis]))


def list_circuit(families: int, members: Ints, log_prior: Floats) -> Circuit:
    """Just these structures, each with a leaf for its prior."""
    board = _Board(np.concatenate((np.zeros(families), log_prior)))
    structures = board.products(FIRST_LEAF + np.column_stack((members, families + np.arange(len(members)))))
    return board.finish(board.sums(structures, np.zeros(len(members), np.int64), 1))


def acyclic_circuit(families: Families, slot: Ints, log_prior: Floats, inner: Ints) -> Circuit:
    """No cycle among the `inner` nodes, which are those that are both causes and effects.

    An acyclic graph falls into layers in just one way: first the nodes with no parent, then those whose parents are
    all placed, one at least in the layer before. A state has a ternary digit for each node: 0 if it is still to be
    placed, 2 if it is in the last layer, and 1 if in an earlier one. That makes about 4^n gates.
    """
    board, count = _Board(log_prior), len(inner)
    leaves, powers = FIRST_LEAF + np.arange(len(slot)), 3 ** np.arange(count)
    digits = np.arange(3**count)[:, np.newaxis] // powers % 3
    is_inner = np.isin(families.effect, inner)
    parents = (families.relations[is_inner][:, inner] != 0) @ (2 * powers)
    key = parents * count + inner.searchsorted(families.effect[is_inner])
    joins = _joins(board, board.sums(leaves[is_inner], key, 3**count * count).reshape(-1, count), digits, powers)

    unplaced = (digits == 0).sum(axis=1)
    onward = np.where(unplaced == 0, ONE, ZERO)
    reachable = (digits == 2).any(axis=1) | (unplaced == count)
    for left in range(1, count + 1):
        states = np.flatnonzero((unplaced == left) & reachable)
        waiting = np.nonzero(digits[states] == 0)[1].reshape(-1, left)
        layers = np.arange(2**left)[:, np.newaxis] >> np.arange(left) & 1
        wires = onward[((digits[states] > 0) @ powers)[:, np.newaxis] + 2 * powers[waiting] @ layers.T]
        wires[:, 0] = ZERO
        for node in waiting.T:
            wires = board.gate(joins[states, node][:, np.newaxis], wires[:, 1::2], wires[:, ::2])
        onward[states] = wires[:, 0]

    outer = board.sums(leaves[~is_inner], slot[~is_inner], slot[-1] + 1)
    return board.finish(board.products(np.append(onward[0], outer[outer != ZERO])[np.newaxis]))


def _joins(board: _Board, between: Ints, digits: Ints, powers: Ints) -> Ints:
    """[state, node]: the sum of the families with which the node can join the next layer.

    `between` comes with the families whose parents are just the state's 2s, and is filled in with those whose parents
    are all the 2s and any of the 1s.
    """
    for place, power in enumerate(powers):
        states = np.flatnonzero((digits[:, place] == 1) & (digits[:, place + 1 :] != 1).all(axis=1))
        waits = digits[states] == 0
        between[states] = board.gate(between[states - power] * waits, ONE, between[states + power] * waits)
    joins = np.full_like(between, ZERO)
    for place, power in enumerate(powers):
        states = np.flatnonzero((digits[:, place] == 2) & (digits[:, place + 1 :] != 2).all(axis=1))
        waits, with_this = digits[states] == 0, (digits[states] > 0) @ powers + power
        joins[states] = board.gate(between[with_this] * waits, ONE, joins[states - 2 * power] * waits)
    joins[0] = between[0]
    return joins
