"""Neurath's ship (Bramley, Dayan, Griffiths and Lagnado, 2017): a short Gibbs search from the structure in hand.

A learner's state is that structure and its memory: the first timeline since it last changed its mind.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from causaltime.inference.spaces.families import family_keys
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal
from causaltime.process_models.lesson import TOO_LONG
from causaltime.process_models.likelihoods import Catalogue, Likelihoods
from causaltime.process_models.rules import NeurathsShip

SIMULATED_LEARNERS = 40_000
"""A chance then has a standard error of at most 0.0025."""
_MOST_EXACT_WORK = 5e6
"""Beyond this, learners are simulated if that is less work."""
_MOST_CHOICES = 2_000_000
"""Structures times pairs of nodes."""
_NEGLIGIBLE = 1e-15
_WORK_PER_MOVE, _WORK_PER_TRY = 0.006, 0.03


class Neighbours:
    """For each pair of nodes that can be joined, the groups of structures that differ only there."""

    def __init__(self, catalogue: Catalogue) -> None:
        relations, count = catalogue.relations, catalogue.count
        pairs = np.argwhere(np.triu(catalogue.space.allowed | catalogue.space.allowed.T))
        if len(pairs) * count > _MOST_CHOICES:
            detail = f"On {len(pairs):,} pairs of nodes, Neurath's ship takes up to {_MOST_CHOICES // len(pairs):,}"
            raise Refusal(("hypotheses",), f"{detail} structures, and here are {count:,}. List fewer.")
        groups, total = [], 0
        for first, second in pairs if len(pairs) else [(0, 0)]:
            rest = relations.copy()
            rest[:, first, second] = rest[:, second, first] = 0
            distinct, own = np.unique(family_keys(rest.reshape(count, -1)), return_inverse=True)
            groups.append(total + own)
            total += len(distinct)
        self.group = np.array(groups)
        """[pair, structure]"""
        sizes, order = np.bincount(self.group.ravel()), self.group.argsort(axis=None, kind="stable")
        self.real = np.arange(sizes.max())[:, np.newaxis] < sizes
        self.members = np.zeros(self.real.shape, np.int64)
        """[place, group], where `real`."""
        self.members.T[self.real.T] = order % count
        if not self._connected():
            raise Refusal(
                ("hypotheses", "structures"),
                "Neurath's ship changes one pair of nodes at a time, and so could never get from some of these "
                "structures to others. List those in between too, or give `nodes`.",
            )

    def _connected(self) -> bool:
        reached, before = np.arange(self.group.shape[1]) == 0, 0
        while (count := reached.sum()) > before:
            reached, before = (reached[self.members] & self.real).any(axis=0)[self.group].any(axis=0), count
        return bool(reached.all())


_neighbours = lru_cache(maxsize=4)(Neighbours)


class Ship:
    def __init__(self, rule: NeurathsShip, catalogue: Catalogue, likelihoods: Likelihoods, meter: Meter) -> None:
        self._rule, self._catalogue, self._likelihoods, self._meter = rule, catalogue, likelihoods, meter
        near = _neighbours(catalogue)
        self._group, self._members, self._real = near.group, near.members, near.real
        self._tries = _poisson(rule.search)
        self._vector_work = len(self._tries) * (12 + _WORK_PER_MOVE * (self._group.size + 2 * self._members.size))
        self._matrix_work = 100 + (0.05 + 8e-4 * catalogue.count) * catalogue.count**2
        self._crowd_work = SIMULATED_LEARNERS * _WORK_PER_TRY * (1 + rule.search * (1 + len(self._members)))

    def can_be_exact(self, memories: Sequence[int], judgments: Sequence[int | None]) -> bool:
        """Whether to use `exact`, given how many memories each timeline may have to follow."""
        unjudged = sum(count for count, each in zip(memories[:-1], judgments, strict=False) if each is None)
        work = unjudged * self._matrix_work + 2 * sum(memories) * self._vector_work
        return work <= max(_MOST_EXACT_WORK, len(memories) * self._crowd_work)

    def exact(self, initial: int | None, judgments: Sequence[int | None]) -> Iterator[Floats]:
        """After each timeline, the chance of holding each structure, given the judgments before it."""
        catalogue = self._catalogue
        memories, held = np.array([0]), catalogue.start(initial)[np.newaxis]
        for stop, judgment in enumerate(judgments, 1):
            draws = [self._draws(logs) for logs in self._likelihoods.of(memories, stop)]
            searched = np.sum([self._searched(*each) for each in zip(held, draws, strict=True)], axis=0)
            yield searched
            if stop == len(judgments):
                return
            kept = np.array([self._kept(*each, judgment) for each in zip(held, draws, strict=True)])
            changed = np.maximum(searched - kept.sum(axis=0), 0.0)
            if judgment is not None:
                # What the model gives no chance is taken as a change of mind, unless the learner was there already.
                others = np.delete(held, judgment, axis=1).any()
                changed = catalogue.only(judgment) * max(changed[judgment], 1e-300) * others
            held, memories = np.vstack((kept, changed)), np.append(memories, stop)
            held /= held.sum()
            alive = held.sum(axis=1) > _NEGLIGIBLE
            held, memories = held[alive], memories[alive]

    def simulated(
        self, initial: int | None, judgments: Sequence[int | None], rng: np.random.Generator
    ) -> Iterator[Floats]:
        """As `exact`, from the shares of a crowd of learners."""
        count = self._catalogue.count
        held = rng.choice(count, SIMULATED_LEARNERS, p=self._catalogue.start(initial))
        memory = np.zeros(SIMULATED_LEARNERS, np.int64)
        for stop, judgment in enumerate(judgments, 1):
            memories, which = np.unique(memory, return_inverse=True)
            self._spend(self._crowd_work + _WORK_PER_MOVE * len(memories) * count)
            logs = self._likelihoods.of(memories, stop)
            before, tries = held.copy(), rng.poisson(self._rule.search, len(held))
            for done in range(tries.max()):
                busy = np.flatnonzero(tries > done)
                groups = self._group[rng.integers(len(self._group), size=len(busy)), held[busy]]
                members = self._members[:, groups]
                shares = self._shares(logs[which[busy], members], members, self._real[:, groups]).cumsum(axis=0)
                place = (shares < rng.random(len(busy)) * shares[-1]).sum(axis=0)
                held[busy] = members[place, np.arange(len(busy))]
            yield np.bincount(held, minlength=count) / len(held)
            if judgment is None:
                memory[held != before] = stop
                continue
            memory[before != judgment] = stop
            agreeing = memory[held == judgment]
            memory, held = rng.choice(agreeing if len(agreeing) else memory, len(held)), np.full(len(held), judgment)

    def _shares(self, log_likelihood: Floats, members: Ints, real: np.ndarray) -> Floats:
        """[place, group]: the chance of drawing each member. A group that is all impossible goes by its prior."""
        if not self._rule.greed:
            return np.asarray(real / real.sum(axis=0))
        logs = np.where(real, 0.0, -math.inf)
        for term in (self._catalogue.log_prior[members], log_likelihood):
            logs = np.where((more := logs + term).max(axis=0) > -math.inf, more, logs)
        weights = np.exp(self._rule.greed * (logs - logs.max(axis=0)))
        return np.asarray(weights / weights.sum(axis=0))

    def _draws(self, log_likelihood: Floats) -> Floats:
        """[place, group]: the chance that one try picks the group's pair, and there draws that member."""
        return self._shares(log_likelihood[self._members], self._members, self._real) / len(self._group)

    def _searched(self, held: Floats, draws: Floats) -> Floats:
        """The chances after a search, from those before it."""
        self._spend(self._vector_work)
        total = self._tries[0] * held
        for chance in self._tries[1:]:
            in_group = (held[self._members] * self._real).sum(axis=0)
            held = np.asarray(np.bincount(self._members.ravel(), (draws * in_group).ravel(), len(held)), np.float64)
            total += chance * held
        return np.asarray(total)

    def _kept(self, held: Floats, draws: Floats, judgment: int | None) -> Floats:
        """The chance of holding each structure both before a search and after it; only the judged one, if any."""
        count = len(held)
        if judgment is not None or np.count_nonzero(held) == 1:
            structure = int(held.argmax()) if judgment is None else judgment
            own = self._catalogue.only(structure)
            returns = max(self._searched(own, draws)[structure], 1e-100) if held[structure] else 0.0
            return np.asarray(held * own * returns)
        from scipy.linalg import expm

        self._spend(self._matrix_work)
        cells, chances = self._members[:, np.newaxis] * count + self._members, self._real[:, np.newaxis] * draws
        one_try = np.bincount(cells.ravel(), chances.ravel(), count**2).reshape(count, count)
        return np.asarray(held * expm(self._rule.search * (one_try - np.eye(count))).diagonal().clip(0.0))

    def _spend(self, work: float) -> None:
        self._meter.spend(work)
        if self._meter.remaining <= 0:
            raise Refusal(("learner",), TOO_LONG)


def _poisson(mean: float) -> Floats:
    """The chance of each number of tries, for as long as more have any."""
    counts = np.arange(int(mean + 9 * mean**0.5 + 20) if mean else 1)
    logs = np.append(0.0, np.log(mean / counts[1:]).cumsum()) - mean
    chances = np.exp(logs)
    return np.asarray(chances[chances[::-1].cumsum()[::-1] > _NEGLIGIBLE])
