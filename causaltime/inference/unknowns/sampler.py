"""Importance sampling of a family table: shared unknowns once for each draw, and local ones for each family."""

import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from causaltime.inference.spaces.mixture import Mixture
from causaltime.inference.spaces.sizes import WEIGHINGS_PER_DRAW, WORK_PER_GATE
from causaltime.inference.spaces.space import Space
from causaltime.inference.spaces.weights import log_sum
from causaltime.inference.unknowns.exploration import Explorer
from causaltime.inference.unknowns.layout import Layout
from causaltime.inference.unknowns.proposal import Components, Proposal, SharedProposal
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Flags, Floats, Ints, Relations
from causaltime.model.hypotheses import Relation
from causaltime.model.question import Question
from causaltime.schemes.likelihood import Families, Values

Scorer = Callable[[Families, Values], Floats]
"""Gives log-likelihoods [draw, family]."""

_CHUNK_CELLS = 500_000
_WORK_PER_CELL, _WORK_PER_BLOCK = 0.15, 0.3


class Draws(NamedTuple):
    shared: Floats
    """[draw, score]"""
    log_weights: Floats
    """[draw]: prior over proposal, for the shared scores."""
    local: Floats
    """[draw, family, score]"""
    offsets: Floats
    """[draw, family]: prior over proposal, for the local scores."""
    table: Floats
    """[draw, family]: the log-likelihood plus the offset."""

    def of_families(self, chosen: Ints) -> "Draws":
        return Draws(self.shared, self.log_weights, *(part.take(chosen, axis=1) for part in self[2:]))


def joined(batches: Sequence[Draws], runs: int = 1) -> Draws:
    """Each batch is so many equal runs, and so is the result."""

    def join(parts: Sequence[Floats]) -> Floats:
        whole = np.concatenate([part.reshape(runs, len(part) // runs, *part.shape[1:]) for part in parts], axis=1)
        return whole.reshape(runs * whole.shape[1], *whole.shape[2:])

    return Draws(*map(join, zip(*batches, strict=True)))


class _Block(NamedTuple):
    """Some local scores of one family, which are drawn together."""

    proposal: Proposal
    columns: slice
    given: list[int]
    """The scores that they are drawn conditional on: shared ones or, under `per_link`, the family's own."""


class Sampler:
    def __init__(self, question: Question, space: Space, scorer: Scorer, meter: Meter) -> None:
        self.space, self.scorer, self.meter, self.layout = space, scorer, meter, Layout(question)
        self._explorer, self._alone = Explorer(question), False
        self._explorers: dict[tuple[int, int, int], Components] = {}
        self.local_size = self.layout.local_size(space.families.relations)
        self.shared = self._shared_proposal() if self.layout.shared else None
        self._blocks = [self._blocks_of(int(effect), row) for effect, row in zip(*space.families, strict=True)]
        self.apart: Flags = np.array([not self.layout.shared_columns(row) for row in space.families.relations])
        """[family]: whether it takes no shared unknown, and so integrates on its own."""
        self.dropped_links = np.zeros((len(space.nodes), len(space.nodes), 3))
        """[cause, effect, relation]: roughly what the families that were left out would have added."""

    @property
    def dimensions(self) -> int:
        """How many uniforms a draw takes. The families of one effect use the same ones."""
        return len(self.layout.shared) + self.local_size * len(self.space.scored)

    @property
    def separable(self) -> bool:
        """Whether there are rival families, each of which integrates on its own."""
        return self.shared is None and not self._alone

    def _shared_proposal(self) -> SharedProposal:
        (effects, relations), parts = self.space.families, []
        for relation in (Relation.GENERATIVE, Relation.PREVENTATIVE):
            if names := self.layout.of[relation]:
                rows, causes = np.nonzero(relations == relation)
                pairs = sorted({*zip(causes.tolist(), effects[rows].tolist(), strict=True)})
                start = self.layout.shared.index(names[0])
                parts.append(
                    (slice(start, start + len(names)), Proposal(self._explorer.links(names, pairs, 12), 0, 14))
                )
        return SharedProposal(len(self.layout.shared), parts)

    def _blocks_of(self, effect: int, relations: Relations) -> list[_Block]:
        layout, blocks = self.layout, []
        linked: list[int] = []
        for parent, cause in enumerate(np.flatnonzero(relations).tolist() if layout.width else ()):
            if names := layout.of[Relation(relations[cause])]:
                if (key := (cause, effect, int(relations[cause]))) not in self._explorers:
                    self._explorers[key] = self._explorer.links(names, [(cause, effect)], 5)
                start = len(layout.background) + parent * layout.width
                blocks.append(_Block(Proposal(self._explorers[key], 0, 8), slice(start, start + len(names)), []))
                linked += range(start, start + len(names))
        if names := layout.background:
            if (key := (effect, effect, 0)) not in self._explorers:
                self._explorers[key] = self._explorer.background(names, effect)
            # The background takes up what the links leave unexplained, so it is drawn last and given them.
            given = linked or layout.shared_columns(relations)
            proposal = Proposal(self._explorers[key], len(given), 3 * len(names) - 1 + 2 * bool(linked))
            blocks.append(_Block(proposal, slice(len(names)), given))
        return blocks

    def keep(self, kept: Flags, chances: Floats) -> None:
        """Go on with these families alone."""
        chosen, scored = np.flatnonzero(kept), self.space.scored
        self.dropped_links[:, scored] += self.space.links((chances * ~kept)[np.newaxis])[0][:, scored]
        self.space, self.apart = self.space.restricted(chosen), self.apart[chosen]
        self._blocks = [self._blocks[family] for family in chosen]

    def alone(self, members: Ints) -> "Sampler":
        """A sampler for one structure, with proposals of its own that start from these."""
        other = copy.copy(self)
        other._alone = True
        other.space, other.apart = self.space.alone(members), self.apart[members]
        used = self.layout.shared_columns(other.space.families.relations.ravel())
        other.shared = self.shared.only(used) if self.shared and used else None
        other._blocks = [
            [each._replace(proposal=copy.copy(each.proposal)) for each in self._blocks[f]] for f in members
        ]
        return other

    def draw(self, uniforms: Floats) -> Draws:
        space, count, first = self.space, len(uniforms), len(self.layout.shared)
        shared, log_weights = np.zeros((count, first)), np.zeros(count)
        if self.shared:
            shared, log_weights = self.shared.draw(uniforms[:, :first])
        local, offsets = np.zeros((count, space.size, self.local_size)), np.zeros((count, space.size))
        for family, blocks in enumerate(self._blocks):
            for proposal, columns, given in blocks:
                own = uniforms[:, first + space.slot[family] :: len(space.scored)][:, columns]
                before = local[:, family] if self.layout.width else shared
                local[:, family, columns], log_ratio = proposal.draw(before[:, given], own)
                offsets[:, family] += log_ratio
        self.meter.spend(count * (_WORK_PER_CELL * space.size + _WORK_PER_BLOCK * sum(map(len, self._blocks))))
        if self.shared:
            self.meter.spend(count * WEIGHINGS_PER_DRAW * WORK_PER_GATE * len(space.circuit.gates))
        table = offsets.copy()
        step = max(_CHUNK_CELLS // (space.size * (len(space.nodes) if self.layout.width else 1)), 2)
        for rows in np.array_split(np.arange(count), max(count // step, 1)):
            values = self.layout.values(space.families.relations, shared[rows], local[rows])
            table[rows] += self.scorer(space.families, values)
        return Draws(shared, log_weights, local, offsets, table)

    def mixture(self, draws: Draws, runs: int = 1) -> Mixture:
        """A family that integrates on its own has its mean over each run in place of its draws."""
        count = len(draws.table)
        table = draws.table.reshape(runs, count // runs, -1)
        means = log_sum(table[:, :, self.apart], axis=1) - np.log(count // runs)
        if not self.shared:
            return Mixture(self.space, means, np.full(runs, -np.log(runs)))
        table = table.copy()
        table[:, :, self.apart] = means[:, np.newaxis]
        return Mixture(self.space, table.reshape(count, -1), draws.log_weights - np.log(count))

    def refit_local(self, draws: Draws, weights: Floats, exploring: float, rng: np.random.Generator) -> None:
        """`weights` is [family, draw]."""
        for family, blocks in enumerate(self._blocks):
            for proposal, columns, given in blocks:
                before = draws.local[:, family] if self.layout.width else draws.shared
                proposal.refit(before[:, given], draws.local[:, family, columns], weights[family], exploring, rng)
        self.meter.spend(sum(map(len, self._blocks)) * (150 + 0.03 * len(draws.table)))
