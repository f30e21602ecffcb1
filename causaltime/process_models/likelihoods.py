"""Every structure of a space, and its likelihood for any run of the timelines, under any scheme that has one."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from causaltime.inference.solving import likelihood, listed, solve
from causaltime.inference.spaces.families import family_keys
from causaltime.inference.spaces.space import space_of
from causaltime.inference.unknowns.integral import ROUGH
from causaltime.inference.unknowns.layout import layout_of
from causaltime.kernels.work import Meter
from causaltime.model.answer import Caveat
from causaltime.model.arrays import Floats, Ints, Relations
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Hypotheses, Structure
from causaltime.model.question import Question
from causaltime.process_models.lesson import TOO_LONG, WORK_PER_TIMELINE, part_of
from causaltime.schemes.scores import TOO_TANGLED

MOST_CELLS = 20_000_000
"""Timelines times structures."""


class Catalogue:
    """The structures of a space, each with a number."""

    def __init__(self, hypotheses: Hypotheses) -> None:
        self.space, self._nodes = listed(space_of(hypotheses)), hypotheses.nodes
        assert self.space.listed is not None
        self.relations = self.space.relations(self.space.listed)
        self.log_prior, self.count = self.space.log_prior(self.space.listed), len(self.relations)
        self._keys = family_keys(self.relations.reshape(self.count, -1))
        self._order = self._keys.argsort()

    def numbers(self, relations: Relations) -> Ints:
        return self._order[
            self._keys.searchsorted(family_keys(relations.reshape(len(relations), -1)), sorter=self._order)
        ]

    def number(self, structure: Structure | None, *where: str | int) -> int | None:
        if structure is None:
            return None
        relations = np.zeros((1, *self.relations.shape[1:]), np.int8)
        for cause, effect, relation in structure.links:
            relations[0, self._nodes.index(cause), self._nodes.index(effect)] = relation
        if not (found := self._keys == family_keys(relations.reshape(1, -1))).any():
            raise Refusal(where, "The `link_prior` rules this structure out. Give a chance between 0 and 1.")
        return int(found.argmax())

    def start(self, initial: int | None) -> Floats:
        """The chance of holding each structure before any evidence."""
        return np.exp(self.log_prior) if initial is None else self.only(initial)

    def only(self, structure: int) -> Floats:
        return (np.arange(self.count) == structure).astype(np.float64)


catalogue_of = lru_cache(maxsize=4)(Catalogue)


class Likelihoods:
    """Timelines are numbered from 0, and a run of them leaves out its `stop`."""

    def __init__(self, question: Question, catalogue: Catalogue, meter: Meter, rng: np.random.Generator) -> None:
        if len(question.timelines) * catalogue.count > MOST_CELLS:
            detail = f"Over {catalogue.count:,} structures a learner takes up to {MOST_CELLS // catalogue.count:,}"
            raise Refusal(("timelines",), f"{detail} timelines. Send fewer, or narrow the hypotheses.")
        self._question = replace(question, options=replace(question.options, top=catalogue.count))
        self._catalogue, self._meter, self._rng = catalogue, meter, rng
        self.exact, self._worst_error = True, 0.0
        self._independent = not layout_of(question).unknowns
        self._from_first = {0: np.zeros(catalogue.count)}
        if self._independent:
            each = np.array([self._solved(index, index + 1) for index in range(len(question.timelines))])
            each = np.vstack((self._from_first[0], each))
            # Counted apart, an impossible timeline spoils only the runs that hold it.
            self._failures, self._sums = (
                np.isinf(each).cumsum(axis=0, dtype=np.int32),
                np.where(np.isinf(each), 0, each).cumsum(axis=0),
            )

    def of(self, starts: Sequence[int] | Ints, stop: int) -> Floats:
        """[start, structure], in logs. Unknown parameters are integrated out of each run as a whole."""
        if self._independent:
            possible = self._failures[stop] == self._failures[starts]
            return np.where(possible, self._sums[stop] - self._sums[starts], -math.inf)
        if 0 in starts and stop not in self._from_first:
            self._from_first[stop] = self._solved(0, stop)
        return np.array([self._solved(start, stop) if start else self._from_first[stop] for start in starts])

    def of_next(self, index: int) -> Floats:
        """[structure]: of one timeline, given what the earlier ones said of any unknown parameters."""
        if self._independent:
            return np.asarray(self.of([index], index + 1)[0])
        (before,), (after,) = self.of([0], index), self.of([0], index + 1)
        return np.where(before > -math.inf, after - np.maximum(before, -1e300), -math.inf)

    def caveats(self) -> tuple[Caveat, ...]:
        detail = (
            f"Improbable structures' log-likelihoods have standard errors of up to {self._worst_error:.2g}, so the "
            "chance of leaving or reaching one of those is rough. Give numbers for unknown parameters."
        )
        return (Caveat("rough_likelihoods", detail),) if self._worst_error > ROUGH else ()

    def _solved(self, start: int, stop: int) -> Floats:
        catalogue, meter = self._catalogue, self._meter
        question = part_of(self._question, self._question.timelines[start:stop])
        meter.spend(WORK_PER_TIMELINE + 0.2 * catalogue.count)
        if meter.remaining <= 0:
            raise Refusal(("learner",), TOO_LONG)
        try:
            solution = solve(question, catalogue.space, likelihood(question, meter), meter, self._rng)
        except Refusal as refusal:
            if len(refusal.where) < 2 or refusal.where[0] != "timelines":
                raise
            raise Refusal(("timelines", start + int(refusal.where[1]), *refusal.where[2:]), refusal.detail) from None
        (members, logs), scores = solution.mixture.ranked(catalogue.count), np.full(catalogue.count, -math.inf)
        scores[catalogue.numbers(solution.mixture.space.relations(members))] = logs
        if not solution.exact:
            self.exact = False
            self._worst_error = max(self._worst_error, solution.structure_errors(members)[logs > -math.inf].max())
            if self._worst_error == math.inf:
                raise Refusal(("timelines",), TOO_TANGLED)
        return scores
