"""The posterior under a weighted mixture of family tables: one row for each draw of the parameters, or each cue."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causaltime.inference.spaces.space import Space
from causaltime.inference.spaces.weights import log_sum, resample, structure_sums
from causaltime.model.answer import Belief, Structures
from causaltime.model.arrays import Flags, Floats, Ints
from causaltime.schemes.likelihood import Values

NOTABLE = 1e-5
"""Structures with more posterior than this are held to the tolerance."""

_MOST_TERMS = 1e8
"""A space is listed whole, so that its entropy and its best structures are exact, while that takes fewer terms."""
Coupler = Callable[[Space, Values], Floats]
"""Gives the `couplings` of a listed space at some draws."""


class Mixture:
    """A structure's likelihood is the sum over rows of exp(the row's log weight + its families' scores).

    In a listed space, `couplings` [row, structure] may add a term that belongs to no one family.
    """

    def __init__(
        self, space: Space, table: Floats, log_weights: Floats | None = None, couplings: Floats | None = None
    ) -> None:
        self.space, self.table = space, table
        self.couplings = table[:, :0] if couplings is None else couplings
        self._terms = np.hstack((table, self.couplings)) if self.couplings.size else table
        self.log_weights = np.zeros(1) if log_weights is None else log_weights
        self.rows = space.weigh(self._terms)
        self.joint = self.log_weights + self.rows.log_evidence
        """[row]: its term of the evidence, in logs."""
        self.log_evidence = float(self.joint[0] if len(table) == 1 else log_sum(self.joint))
        self.weights = np.exp(self.joint - max(self.log_evidence, -1e300))
        """[row]: its posterior."""
        # Beside a log evidence of -1e10, rounding alone moves the sum by 1e-6.
        self.weights /= self.weights.sum() or 1.0
        self.chances = self.weights @ self.rows.chances
        """[family]"""
        self._scored: dict[int, tuple[Ints, Floats, Floats]] = {}
        self._amended: dict[bytes, float] = {}
        self._amendments = (np.empty((0, len(space.scored)), np.int64), np.empty(0))

    def amend(self, members: Ints, log_likelihood: Floats) -> None:
        """Put better estimates in place of these structures' own, so that all that is reported still adds up."""
        log_prior = self.space.log_prior(members)
        before, after = self.log_likelihood(members) + log_prior, log_likelihood + log_prior
        scale = max(self.log_evidence, after.max())
        kept, change = math.exp(self.log_evidence - scale), np.exp(after - scale) - np.exp(before - scale)
        total = kept + change.sum()
        added = np.bincount(members.ravel(), change.repeat(members.shape[1]), self.space.size)
        self.chances = np.maximum(self.chances * kept + added, 0.0) / total
        self.log_evidence = scale + math.log(total)
        self._amended |= dict(zip(map(bytes, members), log_likelihood.tolist(), strict=True))
        earlier, changes = self._amendments
        self._amendments = np.concatenate((earlier, members)), np.append(changes * kept, change) / total
        self._scored = {}

    @cached_property
    def columns(self) -> Floats:
        return np.ascontiguousarray(self._terms.T)

    def columns_of(self, members: Ints) -> Ints:
        """[structure, term]: which `columns` add up to each structure's log-likelihood in a row."""
        return (
            np.column_stack((members, self.space.size + self.space.positions(members)))
            if self.couplings.size
            else members
        )

    def rescored(self, table: Floats) -> "Mixture":
        """With these scores in place of the families' own."""
        return Mixture(self.space, table, self.log_weights, self.couplings)

    def run_sums(self, members: Ints, runs: int) -> Floats:
        """[structure, run]: the log-likelihood's part from each of some equal runs of rows."""
        sums = np.empty((len(members), runs))
        structure_sums(self.columns, self.log_weights, np.ascontiguousarray(self.columns_of(members)), sums)
        return sums

    def log_likelihood(self, members: Ints) -> Floats:
        if len(self.table) == 1:
            return np.asarray(self._terms[0][self.columns_of(members)].sum(axis=1) + self.log_weights[0])
        sums = self.run_sums(members, 1)[:, 0]
        return np.array(list(map(self._amended.get, map(bytes, members), sums))) if self._amended else sums

    def log_posterior(self, members: Ints) -> Floats:
        return self.log_likelihood(members) + self.space.log_prior(members) - self.log_evidence

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """Rows, sorted, and the members of a structure for each: draws from the joint posterior."""
        rows = resample(self.weights, count, rng)
        return rows, self.space.sample(self._terms, rows, rng)

    def leaders(self, count: int, quickly: bool = False) -> Ints:
        """Structures among which the best `count` should lie: all of them, if the space can be listed."""
        space = self.space
        if space.listed is not None:
            return space.listed
        if len(self.table) == 1:
            return space.best(self.table[0], count)
        terms = space.count * len(self.table) * len(space.scored)
        if space.count <= count or (terms <= _MOST_TERMS and space.count <= 2**17 and not quickly):
            return space.everything
        # Structures that do well on average, and those that do well under a few parts of the mixture.
        found = [space.best(space.scores_giving(self.chances), count * 3 // 2 if quickly else 3 * count + 256)]
        rows = np.unique(resample(self.weights, 4 if quickly else 16, np.random.default_rng(0)))
        found += [space.best(self.table[row], 2 * count // len(rows) + 8) for row in rows]
        return np.unique(np.concatenate(found), axis=0)

    def _candidates(self, count: int) -> tuple[Ints, Floats, Floats]:
        if count not in self._scored:
            members = self.leaders(count)
            log_likelihood = self.log_likelihood(members)
            log_posterior = log_likelihood + self.space.log_prior(members) - self.log_evidence
            self._scored[count] = members, log_likelihood, log_posterior
        return self._scored[count]

    def ranked(self, count: int) -> tuple[Ints, Floats]:
        """The members and log-likelihoods of the best structures in order; of all, if the caller listed them."""
        members, log_likelihood, log_posterior = self._candidates(count)
        order = (-log_posterior).argsort(kind="stable")[: None if self.space.as_given else count]
        return members[order], log_likelihood[order]

    def entropy_bits(self, count: int, rng: np.random.Generator) -> float:
        """Exact, unless there are several rows and the leaders for `count` leave out some of the posterior."""
        if len(self.table) == 1:
            return float(self.rows.entropy_bits[0])
        members, _, log_posterior = self._candidates(count)
        if len(members) == self.space.count or np.exp(log_posterior).sum() > 1 - 1e-6:
            return max(-float(np.exp(log_posterior) @ np.maximum(log_posterior, -1e300)), 0.0) / math.log(2)
        # The entropy given the row is exact. Only what the structure says about the row is sampled, and that is small.
        rows, sampled = self.sample(int(np.clip(_MOST_TERMS / self.table.shape[0] / members.shape[1], 512, 8192)), rng)
        distinct, inverse = np.unique(sampled, axis=0, return_inverse=True)
        given_row = self.table[rows[:, np.newaxis], sampled].sum(axis=1) - self.rows.log_evidence[rows]
        information = np.mean(given_row - self.log_likelihood(distinct)[inverse.ravel()]) + self.log_evidence
        return float(self.weights @ self.rows.entropy_bits + max(information, 0.0) / math.log(2))

    def structures(
        self, members: Ints, log_likelihood: Floats, errors: Floats | None, position: Ints | None
    ) -> Structures:
        """As they are reported. Without `errors` there is no likelihood to report."""
        probability = np.exp(np.minimum(log_likelihood + self.space.log_prior(members) - self.log_evidence, 0.0))
        shown = None if errors is None else log_likelihood
        return Structures(self.space.relations(members), probability, shown, errors, position)

    def links(self) -> Floats:
        """[cause, effect, relation]"""
        return np.asarray(self.space.links(self.chances[np.newaxis])[0])

    def log_sides(self, kept: Flags | None = None) -> Floats:
        """As `Space.log_sides`."""
        return self.space.log_sides(self._terms, self.joint - max(self.log_evidence, -1e300), kept)

    def belief(self, time: float, rng: np.random.Generator) -> Belief:
        links = self.links()
        return Belief(time, links, self.entropy_bits(1, rng), self.space.log_odds(links, self.log_sides))

    def pairs(self) -> Floats:
        """[first, second, 4]: the chance of no link, of the first to the second only, of the reverse, and of both."""
        space = self.space
        if space.listed is not None:
            present = space.relations(space.listed) != 0
            return np.minimum(_paired(np.exp(self.log_posterior(space.listed)), ~present, present), 1.0)
        if space.acyclic:
            links = self.links()
            forward = links[..., 1:].sum(axis=-1)
            neither = np.maximum(np.minimum(links[..., 0] - forward.T, links[..., 0].T - forward), 0.0)
            return np.stack((neither, forward, forward.T, np.zeros_like(forward)), axis=-1)
        pairs = np.zeros((len(space.nodes), len(space.nodes), 4))
        for start in range(0, len(self.table), 256):
            links = space.links(self.rows.chances[start : start + 256])
            pairs += _paired(self.weights[start : start + 256], links[..., 0], links[..., 1:].sum(axis=-1))
        members, change = self._amendments
        present = space.relations(members) != 0
        return np.clip(pairs * (1 - change.sum()) + _paired(change, ~present, present), 0.0, 1.0)


class WeightedDraws(NamedTuple):
    """A few draws that stand for the posterior of the unknowns. More evidence adds to `mixture.table`."""

    values: Values
    """Their family axis follows `mixture.space.families`, which may leave out families of no weight."""
    mixture: Mixture


def _paired(weights: Floats, absent: np.ndarray, present: np.ndarray) -> Floats:
    """For parts of the posterior [part, cause, effect] within which a link and its reverse are independent."""
    ways = ((absent, absent), (present, absent), (absent, present), (present, present))
    return np.stack([np.einsum("p,pij,pji->ij", weights, *way) for way in ways], axis=-1)
