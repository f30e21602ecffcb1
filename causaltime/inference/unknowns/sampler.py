"""Importance sampling of a family table: shared unknowns once for each draw, and local ones for each family."""

import copy
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from causaltime.inference.spaces.mixture import Coupler, Mixture
from causaltime.inference.spaces.sizes import WEIGHINGS_PER_DRAW, WORK_PER_GATE
from causaltime.inference.spaces.space import Space
from causaltime.inference.spaces.weights import log_sum, resample
from causaltime.inference.unknowns.exploration import Explorer
from causaltime.inference.unknowns.interpolation import Interpolated
from causaltime.inference.unknowns.layout import Places, layout_of
from causaltime.inference.unknowns.proposal import Proposal, SharedProposal
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Flags, Floats, Ints
from causaltime.model.question import Question
from causaltime.schemes.likelihood import Families, Values
from causaltime.schemes.scores import Scores

Scorer = Callable[[Families, Values], Scores]

_CHUNK_CELLS = 500_000
_ROWS_FOR_DROPPED = 16
_WORK_PER_CELL, _WORK_PER_BLOCK = 0.15, 0.3
_SHARED_PEAKS, _SHARED_COMPONENTS, _OWN_PEAKS, _OWN_COMPONENTS = 12, 14, 5, 8
"""The most recurring lags that a proposal explores, and components that it fits. Shared unknowns serve many links."""


class Draws(NamedTuple):
    shared: Floats
    """[draw, score]"""
    log_weights: Floats
    """[draw]: prior over proposal, for the shared scores."""
    couplings: Floats
    """[draw, structure], or empty."""
    local: Floats
    """[draw, family, score]"""
    table: Floats
    """[draw, family]: the log-likelihood, plus the log of prior over proposal for the local scores."""
    bias: Floats
    """[draw, family]: as in `Scores`. Where it is infinite, the table holds an upper bound."""

    def of_families(self, chosen: Ints, structures: Ints | None = None) -> "Draws":
        couplings = self.couplings[:, structures] if self.couplings.size else self.couplings
        return Draws(self.shared, self.log_weights, couplings, *(part.take(chosen, axis=1) for part in self[3:]))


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
    """The scores that they are drawn conditional on."""
    given_own: bool
    """Whether those are the family's own, or shared."""


class Sampler:
    def __init__(
        self, question: Question, space: Space, scorer: Scorer, meter: Meter, coupler: Coupler | None = None
    ) -> None:
        self.space, self.scorer, self.coupler, self.meter = space, scorer, coupler, meter
        self.layout, self._explorer, self._alone = layout_of(question), Explorer(question), False
        self.local_size, places = self.layout.local_size(space.families), list(self.layout.places(space.families))
        self.takes = np.zeros((space.size, len(self.layout.shared)), np.bool_)
        """[family, shared score]"""
        for mechanism, family, _, _ in places:
            self.takes[family] |= np.isin(self.layout.shared, mechanism.unknowns(own=False))
        self.shared = self._shared_proposal() if self.layout.shared or coupler else None
        self._blocks = self._local_blocks(places)
        self.apart: Flags = (self.takes.sum(axis=1) == 0) & (coupler is None)
        """[family]: whether it shares nothing with any other, and so integrates on its own."""
        self.dropped = np.full((2, len(space.nodes), len(space.nodes)), -math.inf)
        self.dropped_links = np.zeros((len(space.nodes), len(space.nodes), 3))
        """Roughly what the families that were left out would have added to `log_sides`, and to `links`."""

    @property
    def recurring_work(self) -> float:
        """What has been spent so far, less what later draws will not have to spend again."""
        return self.meter.spent - (self.scorer.invested if isinstance(self.scorer, Interpolated) else 0.0)

    @property
    def dimensions(self) -> int:
        """How many uniforms a draw takes. The families of one effect use the same ones."""
        return len(self.layout.shared) + self.local_size * len(self.space.scored)

    @property
    def separable(self) -> bool:
        """Whether there are rival families, each of which integrates on its own."""
        return self.shared is None and not self._alone

    def _shared_proposal(self) -> SharedProposal:
        (effects, relations), layout, parts = self.space.families, self.layout, []
        for relation, usual in layout.usual.items():
            if names := [name for name in layout.shared if name in usual.stated()]:
                rows, causes = np.nonzero(relations == relation)
                pairs, start = (
                    sorted({*zip(causes.tolist(), effects[rows].tolist(), strict=True)}),
                    layout.shared.index(names[0]),
                )
                explorer = self._explorer.links(usual, names, pairs, _SHARED_PEAKS)
                parts.append((slice(start, start + len(names)), Proposal(explorer, 0, _SHARED_COMPONENTS)))
        return SharedProposal(len(layout.shared), parts)

    def _local_blocks(self, places: list[Places]) -> list[list[_Block]]:
        blocks: list[list[_Block]] = [[] for _ in range(self.space.size)]
        # The background takes up what the links leave unexplained, so it is drawn last and given them.
        for mechanism, families, causes, firsts in sorted(places, key=lambda each: not each.mechanism.relation):
            names, explorers = mechanism.unknowns(own=True), {}
            for family, cause, first in (
                zip(families.tolist(), causes.tolist(), firsts.tolist(), strict=True) if names else ()
            ):
                pair, columns = (cause, int(self.space.families.effect[family])), slice(first, first + len(names))
                if pair not in explorers:
                    explorers[pair] = (
                        self._explorer.links(mechanism, names, [pair], _OWN_PEAKS)
                        if mechanism.relation
                        else self._explorer.background(mechanism, names, pair[1])
                    )
                if mechanism.relation:
                    blocks[family].append(_Block(Proposal(explorers[pair], 0, _OWN_COMPONENTS), columns, [], False))
                    continue
                linked = [
                    column for block in blocks[family] for column in range(block.columns.start, block.columns.stop)
                ]
                given = linked or np.flatnonzero(self.takes[family]).tolist()
                proposal = Proposal(explorers[pair], len(given), 3 * len(names) - 1 + 2 * bool(linked))
                blocks[family].append(_Block(proposal, columns, given, bool(linked)))
        return blocks

    def keep(self, kept: Flags, mixture: Mixture) -> None:
        """Go on with these families alone."""
        chosen, scored = np.flatnonzero(kept), self.space.scored
        self.dropped_links[:, scored] += self.space.links((mixture.chances * ~kept)[np.newaxis])[0][:, scored]
        rows = np.unique(resample(mixture.weights, _ROWS_FOR_DROPPED, np.random.default_rng(0)))
        log_weights = np.full(len(rows), -math.log(len(rows)))
        self.dropped = np.logaddexp(self.dropped, self.space.log_sides(mixture.table[rows], log_weights, ~kept))
        self.space, self.apart, self.takes = self.space.restricted(chosen), self.apart[chosen], self.takes[chosen]
        self._blocks = [self._blocks[family] for family in chosen]

    def alone(self, members: Ints) -> "Sampler":
        """A sampler for one structure, with proposals of its own that start from these."""
        other = copy.copy(self)
        other._alone = True
        other.space, other.apart, other.takes = self.space.alone(members), self.apart[members], self.takes[members]
        used = np.flatnonzero(other.takes.any(axis=0)).tolist()
        other.shared = self.shared.only(used) if self.shared and (used or self.coupler) else None
        other._blocks = [
            [each._replace(proposal=copy.copy(each.proposal)) for each in self._blocks[f]] for f in members
        ]
        return other

    def draw(self, uniforms: Floats) -> Draws:
        space, count, first = self.space, len(uniforms), len(self.layout.shared)
        shared, log_weights = np.zeros((count, first)), np.zeros(count)
        if self.shared:
            shared, log_weights = self.shared.draw(uniforms[:, :first])
        local, (table, bias) = np.zeros((count, space.size, self.local_size)), np.zeros((2, count, space.size))
        for family, blocks in enumerate(self._blocks):
            for proposal, columns, given, given_own in blocks:
                own = uniforms[:, first + space.slot[family] :: len(space.scored)][:, columns]
                local[:, family, columns], log_ratio = proposal.draw(
                    (local[:, family] if given_own else shared)[:, given], own
                )
                table[:, family] += log_ratio
        self.meter.spend(count * (_WORK_PER_CELL * space.size + _WORK_PER_BLOCK * sum(map(len, self._blocks))))
        if self.shared:
            self.meter.spend(count * WEIGHINGS_PER_DRAW * WORK_PER_GATE * len(space.circuit.gates))
        cells = max(space.size * (len(space.nodes) if self.layout.local_links else 1), len(space.nodes) ** 2)
        couplings = []
        for rows in np.array_split(np.arange(count), max(count // max(_CHUNK_CELLS // cells, 2), 1)):
            values = self.layout.values(space.families, shared[rows], local[rows])
            log_likelihood, _, bias[rows] = self.scorer(space.families, values).bounded()
            table[rows] += log_likelihood
            couplings.append(self.coupler(space, values) if self.coupler else log_likelihood[:, :0])
        return Draws(shared, log_weights, np.concatenate(couplings), local, table, bias)

    def mixture(self, draws: Draws, runs: int = 1) -> Mixture:
        """A family that integrates on its own has its mean over each run in place of its draws."""
        count = len(draws.table)
        table = draws.table.reshape(runs, count // runs, -1)
        means = log_sum(table[:, :, self.apart], axis=1) - np.log(count // runs)
        if not self.shared:
            return Mixture(self.space, means, np.full(runs, -np.log(runs)))
        table = table.copy()
        table[:, :, self.apart] = means[:, np.newaxis]
        return Mixture(self.space, table.reshape(count, -1), draws.log_weights - np.log(count), draws.couplings)

    def refit_local(self, draws: Draws, weights: Floats, exploring: float, rng: np.random.Generator) -> None:
        """`weights` is [family, draw]."""
        for family, blocks in enumerate(self._blocks):
            for proposal, columns, given, given_own in blocks:
                before = draws.local[:, family] if given_own else draws.shared
                proposal.refit(before[:, given], draws.local[:, family, columns], weights[family], exploring, rng)
        self.meter.spend(sum(map(len, self._blocks)) * (150 + 0.03 * len(draws.table)))

    def doubted(self, draws: Draws, runs: int = 1) -> tuple[Mixture, Mixture]:
        """The mixture with every score lowered by its bias, and raised by it. Upper bounds can rise no further."""
        shifts = (-draws.bias, np.where(draws.bias < math.inf, draws.bias, 0.0))
        lower, upper = (self.mixture(draws._replace(table=draws.table + shift), runs) for shift in shifts)
        return lower, upper
