"""The contingency scheme as a `Likelihood`. Trials that a family cannot tell apart are scored once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from causaltime.kernels.work import Meter
from causaltime.model.answer import Contingency
from causaltime.model.arrays import Floats, Ints
from causaltime.model.hypotheses import Relation
from causaltime.model.question import Question
from causaltime.schemes.contingency.admission import WORK_PER_CASE, WORK_PER_PATTERN, WORK_PER_TRIAL, unscored
from causaltime.schemes.contingency.chances import NEVER, fired_parents, log_chances, with_impossible
from causaltime.schemes.contingency.trials import Trials, by_rate, firsts_of, kinds_of, telling_lengths
from causaltime.schemes.likelihood import Families, Findings, Likelihood, Values, pick
from causaltime.schemes.scores import Scores

_CELLS = 200_000
"""In the arrays of one step, which then stay in the processor's cache."""
_MOST_KEPT = 2_000_000


class _Cases(NamedTuple):
    """What some families of one effect have to explain, family by family."""

    family: Ints
    parents: Floats
    lengths: Floats
    hits: Floats
    misses: Floats


class ContingencyScheme(Likelihood):
    def __init__(self, question: Question, meter: Meter) -> None:
        self.question, self.meter, self._firsts = question, meter, firsts_of(question)
        self.trials = self._firsts.trials()
        self.by_rate = np.array([by_rate(question, node) for node in question.hypotheses.nodes])
        self._kept: tuple[object, list[_Cases]] = (None, [])
        meter.spend(WORK_PER_TRIAL * self.trials.fired.size)

    def score(self, families: Families, values: Values, tolerance: float, rng: np.random.Generator) -> Scores:
        return Scores.exact(self._scores(families, values, np.inf))

    def history(self, families: Families, values: Values, times: Floats, rng: np.random.Generator) -> Scores:
        return Scores.exact(np.array([self._scores(families, values, time) for time in times]))

    def tie_shares(self, families: Families, values: Values, ticks: Ints, rng: np.random.Generator) -> Floats:
        raise AssertionError("a question that is blind to time has no clock")

    def findings(self, best: Families, values: Values | None) -> Findings:
        trials, nodes, found = self.trials, self.question.hypotheses.nodes, []
        sides = np.array([~trials.fired.T, trials.fired.T], np.float64)
        cases, totals = sides @ trials.hits, sides @ (trials.hits + trials.misses)
        for cause, effect in sorted({link[:2] for link in self.question.hypotheses.allowed_links}):
            pair = (slice(None), nodes.index(cause), nodes.index(effect))
            if totals[pair].all():
                found.append(Contingency.between(cause, effect, *(cases[pair] / totals[pair]).tolist()))
        return Findings(unscored(self.question), tuple(found))

    def first_unexplained(self, families: Families, values: Values) -> tuple[int, str, float] | None:
        trials, found = self.trials, []
        for own in families.by_effect():
            effect, lasted = int(families.effect[own[0]]), []
            for family in own:
                one, numbers = pick(families, values.draws([0]), np.array([family]))
                parents = fired_parents(one.relations, trials.fired, numbers)
                cases = np.zeros(len(trials.lengths), np.int64)
                on, off = log_chances(one, numbers, cases, parents, trials.lengths, self.by_rate)
                failed = on[0] * trials.hits[:, effect] + off[0] * trials.misses[:, effect] <= NEVER / 2
                lasted.append(int(np.append(failed, True).argmax()))
            if max(lasted) < len(trials.lengths):
                found.append((max(lasted), self.question.hypotheses.nodes[effect]))
        if not found:
            return None
        index, node = min(found)
        timeline = self.question.timelines[index]
        return index, node, float(timeline.events.get(node, [timeline.end])[0])

    def _scores(self, families: Families, values: Values, time: float) -> Floats:
        """[draw, family]"""
        scores = np.zeros((len(values.links), len(families.effect)))
        if self.question.options.chain_length:
            return scores  # The mutation sampler scores whole structures, and leaves nothing to their families.
        for cases in self._cases(families, values, time):
            starts = np.flatnonzero(np.diff(cases.family, prepend=-1))
            step = max(_CELLS // cases.parents[0].size, 1)
            self.meter.spend(WORK_PER_CASE * len(scores) * len(cases.family) * (1 + cases.parents.shape[2] / 8))
            for rows in (slice(first, first + step) for first in range(0, len(scores), step)):
                part = Values(values.links[rows], values.background[rows])
                on, off = log_chances(families, part, *cases[:3], self.by_rate)
                scores[rows, cases.family[starts]] = np.add.reduceat(on * cases.hits + off * cases.misses, starts, 1)
        return with_impossible(scores)

    def _cases(self, families: Families, values: Values, time: float) -> Iterator[_Cases]:
        """An integral asks for the same families again and again, so the last are kept unless they are very many."""
        key = (time, values.links.shape[3], families.effect.tobytes(), families.relations.tobytes())
        if key == self._kept[0]:
            yield from self._kept[1]
            return
        trials, kept, size = self.trials if time == np.inf else self._firsts.trials(time), [], 0
        for own in families.by_effect():
            for cases in self._pooled(trials, families, own, values):
                if (size := size + cases.parents.size) <= _MOST_KEPT:
                    kept.append(cases)
                yield cases
        if size <= _MOST_KEPT:
            self._kept = key, kept

    def _pooled(self, trials: Trials, families: Families, own: Ints, values: Values) -> Iterator[_Cases]:
        effect = int(families.effect[own[0]])
        lengths = telling_lengths(self.question, trials, [self.question.hypotheses.nodes[effect]])
        examples, kinds = kinds_of(trials.fired & families.relations[own].any(axis=0), lengths)
        fired, lengths = trials.fired[examples], lengths[examples]
        hits, misses = (np.bincount(kinds, counts[:, effect]) for counts in (trials.hits, trials.misses))
        self.meter.spend(WORK_PER_TRIAL * len(kinds))
        for chosen in np.array_split(own, min(1 + len(own) * len(fired) // _CELLS, len(own))):
            self.meter.spend(WORK_PER_PATTERN * len(chosen) * len(fired))
            relations = families.relations[chosen]
            keys = _keys(relations, fired, alike=values.links.shape[3] == 1)
            # The sort is stable, so among equal keys equal lengths stay together.
            order = keys.argsort(axis=1, kind="stable")
            keys, new = np.take_along_axis(keys, order, axis=1), np.ones(keys.shape, np.bool_)
            new[:, 1:] = (keys[:, 1:] != keys[:, :-1]) | (np.diff(lengths[order], axis=1) != 0)
            (family, _), example, starts = new.nonzero(), order[new], np.flatnonzero(new)
            pooled = (np.add.reduceat(counts[order].ravel(), starts) for counts in (hits, misses))
            parents = fired_parents(relations[family], fired[example], values)
            yield _Cases(chosen[family], parents, lengths[example], *pooled)


def _keys(relations: np.ndarray, fired: np.ndarray, alike: bool) -> np.ndarray:
    """[family, pattern]: equal where the same parents fired; or, if all links are alike, as many of each relation."""
    nodes = relations.shape[1]
    if alike:
        digits = (relations == Relation.GENERATIVE) + (nodes + 1) * (relations == Relation.PREVENTATIVE)
        return np.asarray((digits.astype(np.float32) @ fired.T.astype(np.float32)).astype(np.int16))
    bits = np.uint64(1) << np.arange(nodes, dtype=np.uint64)
    return np.asarray(((relations != 0) @ bits)[:, np.newaxis] & (fired @ bits))
