"""Tied events never explain each other.

On a coarse clock a tied cause counts, and a product of families then includes explanations that go round in a circle.
In one tick, with N[x, y] the share of x's events that y's tied events explain, the chance of no circle is det(I - N):
the matrix-tree theorem. That term belongs to a whole structure, and is 1 for an acyclic one. So where it matters, the
likely structures are listed, and each gets its own.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from causaltime.inference.slips.delays import sampled
from causaltime.inference.spaces.mixture import Coupler, WeightedDraws
from causaltime.inference.spaces.space import Space
from causaltime.inference.unknowns.layout import Layout, layout_of
from causaltime.kernels.compiling import kernel, loop
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Relation
from causaltime.model.question import Question
from causaltime.schemes.evidence import pack
from causaltime.schemes.likelihood import Likelihood, Values

if TYPE_CHECKING:
    from causaltime.inference.solving import Solution

_NEGLIGIBLE = 1e-7
"""In nats, on average over the posterior without these terms."""
_MOST_KNOWN, _MOST_INTEGRATED = 4096, 256
"""The structures that are listed. Of more, the best are searched for."""
_SAMPLES, _DRAWS, _SEEDS, _EXPANDED, _MOST_STEPS = 256, 4, 64, 24, 30
_MOST_LEFT_OUT = 0.01
"""The posterior that the worse half of a list may hold, if that is not the whole space."""
_MOST_CELLS = 4_000_000
_WORK_PER_TICK = 0.01


@loop
def _log_no_circle(shares: Floats, members: Ints, effects: Ints, tick: int, active: Ints, matrix: Floats) -> float:
    """log det(I - N) among the `active` slots, by elimination. No pivot of such a matrix is negative."""
    for row in range(len(active)):
        for column in range(len(active)):
            matrix[row, column] = (row == column) - shares[members[active[row]], tick, effects[active[column]]]
    product = 1.0
    for pivot in range(len(active)):
        if matrix[pivot, pivot] < 1e-12:
            return -math.inf
        product *= matrix[pivot, pivot]
        for row in range(pivot + 1, len(active)):
            factor = matrix[row, pivot] / matrix[pivot, pivot]
            for column in range(pivot + 1, len(active) if factor else 0):
                matrix[row, column] -= factor * matrix[pivot, column]
    return math.log(product) if product < 1.0 else 0.0


@kernel
def _couplings(shares: Floats, members: Ints, effects: Ints, active: Ints, starts: Ints) -> Floats:
    """[draw, structure]. Tick t has events on the slots `active[starts[t]:starts[t + 1]]`."""
    couplings, matrix = np.zeros((len(shares), len(members))), np.empty((len(effects), len(effects)))
    for draw in range(len(shares)):
        for structure in range(len(members)):
            for tick in range(len(starts) - 1):
                own = active[starts[tick] : starts[tick + 1]]
                couplings[draw, structure] += _log_no_circle(
                    shares[draw], members[structure], effects, tick, own, matrix
                )
    return couplings


class _Ticks:
    """The ticks of the clock in which more than one scored node has events."""

    def __init__(
        self, question: Question, space: Space, scheme: Likelihood, meter: Meter, rng: np.random.Generator
    ) -> None:
        self._scheme, self._meter, self._rng = scheme, meter, rng
        evidence, step = pack(question.timelines, space.nodes, question.model.once), question.options.resolution or 1.0

        def placed(times: Floats, starts: Ints) -> tuple[Ints, np.ndarray]:
            node, timeline = np.divmod(np.arange(len(starts) - 1).repeat(np.diff(starts)), len(evidence.lengths))
            return node, timeline + 1j * np.rint(times / step * 16)

        node, moments = placed(evidence.events, evidence.event_starts)
        distinct, tick = np.unique(moments, return_inverse=True)
        events, activations = np.zeros((2, len(distinct), len(space.nodes)))
        np.add.at(events, (tick, node), np.isin(node, space.scored))
        node, moments = placed(evidence.activations, evidence.activation_starts)
        tied = np.isin(moments, distinct)
        np.add.at(activations, (distinct.searchsorted(moments[tied]), node[tied]), 1)
        shared = np.count_nonzero(events, axis=1) > 1
        self._of_event, self.count = np.where(shared, shared.cumsum() - 1, -1)[tick], int(shared.sum())
        self._events = events[shared]
        self._explicable = self._events / np.maximum(activations[shared], 1)
        """[tick, node]: the share of its activations that are events. The rest are given, and start no circle."""

    def shares(self, space: Space, values: Values) -> Floats:
        """N as [draw, family, tick, cause]. Events that their own node explains pass the question on."""
        shares, effect = (
            self._scheme.tie_shares(space.families, values, self._of_event, self._rng),
            space.families.effect,
        )
        family = np.arange(space.size)
        rest = self._events.T[effect] - shares[:, family, :, effect].transpose(1, 0, 2)
        shares[:, family, :, effect] = 0.0
        return np.asarray(shares * self._explicable / np.maximum(rest, 1e-12)[..., np.newaxis])

    def terms(self, space: Space, shares: Floats, members: Ints) -> Floats:
        """[draw, structure]"""
        tick, active = np.nonzero(self._events[:, space.scored])
        self._meter.spend(_WORK_PER_TICK * len(shares) * len(members) * len(active))
        starts = tick.searchsorted(np.arange(self.count + 1))
        return _couplings(shares, np.ascontiguousarray(members), space.scored, np.ascontiguousarray(active), starts)

    def __call__(self, space: Space, values: Values) -> Floats:
        assert space.listed is not None
        draws, cells = np.arange(len(values.links)), space.size * self.count * len(space.nodes)
        if cells > 25 * _MOST_CELLS:
            raise _too_many()
        parts = np.array_split(draws, min(1 + len(draws) * cells // _MOST_CELLS, len(draws)))
        return np.concatenate(
            [self.terms(space, self.shares(space, values.draws(part)), space.listed) for part in parts]
        )


def without_cycles(
    question: Question,
    space: Space,
    scheme: Likelihood,
    meter: Meter,
    rng: np.random.Generator,
    solve: "Callable[[Space, Coupler | None], Solution]",
) -> "Solution":
    """The solution in which no tied events explain each other."""
    ticks, layout = _Ticks(question, space, scheme, meter, rng), layout_of(question)
    if not ticks.count:
        return solve(space, None)
    most = _MOST_INTEGRATED if layout.unknowns else _MOST_KNOWN
    if space.listed is not None or space.count <= most:
        return solve(space if space.listed is not None else space.listing(space.everything), ticks)
    if space.size * ticks.count * len(space.nodes) > 25 * _MOST_CELLS:
        raise _too_many()
    solution = solve(space, None)
    values, mixture = draws = solution.draws(_DRAWS)
    rows, members = mixture.sample(_SAMPLES, rng)
    terms = ticks.terms(mixture.space, ticks.shares(mixture.space, values), members)
    if terms[rows, np.arange(len(rows))].mean() > -_NEGLIGIBLE:
        return solution
    # Unknowns that suit circles may not suit anything else, so the search is made again with those that it leads to.
    for _ in range(2 if layout.unknowns else 1):
        found = _search(question, space, scheme, ticks, _for_every_family(draws, space, layout), most, rng)
        solution = solve(space.listing(found), ticks)
        draws = solution.draws(_DRAWS)
    listed = solution.mixture.space.listed
    assert listed is not None
    if np.sort(np.exp(solution.mixture.log_posterior(listed)))[: len(listed) // 2].sum() > _MOST_LEFT_OUT:
        raise _too_many()
    return solution


def ticks_interact(question: Question) -> bool:
    """Whether a cause in one tick of tied events could have its effect in another."""
    space, step = question.hypotheses, question.options.resolution or 1.0
    laws = {question.model.mechanism(link) for link in space.allowed_links if link.relation is Relation.GENERATIVE}
    reach = 1 + max(sampled(law)[-1] for law in laws) / step
    for timeline in question.timelines:
        ticks = [np.unique(np.rint(timeline.events.get(node, np.empty(0)) / step)) for node in space.scored_nodes]
        distinct, nodes = np.unique(np.concatenate(ticks), return_counts=True)
        if (np.diff(distinct[nodes > 1]) < reach).any():
            return True
    return False


def _for_every_family(draws: WeightedDraws, space: Space, layout: Layout) -> Values:
    """Values for the whole space: each family takes those of the drawn family of its effect that is most like it."""
    values, mixture = draws
    drawn, nearest = mixture.space.families, np.empty(space.size, np.int64)
    if not layout.unknowns:
        return layout.values(space.families, np.empty((1, 0)), np.empty((1, space.size, 0)))
    for own, theirs in zip(space.families.by_effect(), drawn.by_effect(), strict=True):
        differences = (space.families.relations[own, np.newaxis] != drawn.relations[theirs]).sum(axis=2)
        nearest[own] = theirs[(differences - mixture.chances[theirs] / 2).argmin(axis=1)]
    return Values(*(part.take(nearest, axis=1) if part.shape[1] > 1 else part for part in values))


def _search(
    question: Question,
    space: Space,
    scheme: Likelihood,
    ticks: _Ticks,
    values: Values,
    most: int,
    rng: np.random.Generator,
) -> Ints:
    """The members of the best structures, and of the named ones.

    It starts from the best that follow random orders of the nodes, and changes one family at a time.
    """
    table, _, _ = scheme.score(space.families, values, math.inf, rng).bounded()
    shares, (effects, relations) = ticks.shares(space, values), space.families
    scored: dict[bytes, float] = {}
    seeds = []
    for _ in range(_SEEDS * len(space.nodes)):
        ranks = rng.permutation(len(space.nodes))
        backward = ((relations == 1) & (ranks > ranks[effects, np.newaxis])).any(axis=1)
        seeds.append(space.best(np.where(backward, -math.inf, table[0]), 1))
    fresh, expanded = np.concatenate([*seeds, space.best(table[0], _SEEDS)]), set[bytes]()
    for _ in range(_MOST_STEPS):
        fresh = np.array([each for each in np.unique(fresh, axis=0) if each.tobytes() not in scored]).reshape(
            -1, fresh.shape[1]
        )
        if not len(fresh):
            break
        heights = (table[:, fresh].sum(axis=2) + ticks.terms(space, shares, fresh)).mean(axis=0) + space.log_prior(
            fresh
        )
        scored |= dict(zip(map(bytes, fresh), heights.tolist(), strict=True))
        best = sorted(scored, key=scored.__getitem__, reverse=True)[:most]
        leaders = [np.frombuffer(key, np.int64) for key in best[: _EXPANDED * len(space.scored)] if key not in expanded]
        expanded.update(map(bytes, leaders))
        fresh = np.repeat(np.array(leaders, np.int64).reshape(-1, 1, fresh.shape[1]), space.size, axis=1)
        fresh[:, np.arange(space.size), space.slot] = np.arange(space.size)
        fresh = fresh.reshape(-1, fresh.shape[2])
    named = [space.members(question.options.named)] if question.options.named else []
    return np.unique(np.concatenate([np.array([np.frombuffer(key, np.int64) for key in best]), *named]), axis=0)


def _too_many() -> Refusal:
    return Refusal(
        ("hypotheses",),
        "Events tie on this clock, so structures with cycles have to be scored one by one, and too many are plausible. "
        "Set `acyclic`, allow fewer parents by `max_parents`, or list the `structures` to compare.",
    )
