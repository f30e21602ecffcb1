"""The rate scheme as a `Likelihood`. Nothing in it is sampled."""

import math

import numpy as np

from causaltime.kernels.vectors import aligned
from causaltime.kernels.work import MOST_WORK, Meter
from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Relation
from causaltime.model.question import Question
from causaltime.schemes.evidence import evidence_of
from causaltime.schemes.likelihood import Families, Findings, Likelihood, Values
from causaltime.schemes.rate.baselines import contingencies
from causaltime.schemes.rate.families import Rules, Workspace, score_families
from causaltime.schemes.rate.observations import Observations, observe
from causaltime.schemes.rate.response import CELLS, ORDER, PULSE, RESPONSE, WINDOW
from causaltime.schemes.rate.samples import CHUNK, SAMPLE, Parents
from causaltime.schemes.rate.sums import crowds_for
from causaltime.schemes.rate.tally import NO_FAILURE
from causaltime.schemes.rate.ties import add_tie_shares
from causaltime.schemes.scores import Scores

_FINE, _COARSE = 1e-8, 1e-5
"""Quadrature's aim for each activation: at one draw, and at many, whose average has a far larger error of its own."""


class RateScheme(Likelihood):
    def __init__(self, question: Question, meter: Meter) -> None:
        self.question, self.meter = question, meter
        self.evidence = evidence_of(question)
        self._whole = observe(question, self.evidence, np.array([math.inf]))
        self._crowds = crowds_for(len(self.evidence.activations))

    def score(self, families: Families, values: Values, tolerance: float, rng: np.random.Generator) -> Scores:
        return Scores.exact(self._run(self._whole, 1, families, values)[0][:, :, 0])

    def history(self, families: Families, values: Values, times: Floats, rng: np.random.Generator) -> Scores:
        times = np.ascontiguousarray(times, dtype=np.float64)
        totals, _ = self._run(observe(self.question, self.evidence, times), 2 * len(times), families, values)
        closed, still_open = np.split(totals.transpose(2, 0, 1), 2)
        return Scores.exact(np.ascontiguousarray(closed.cumsum(axis=0) + still_open))

    def tie_shares(self, families: Families, values: Values, ticks: Ints, rng: np.random.Generator) -> Floats:
        shares = np.zeros((len(values.links), len(families.effect), ticks.max() + 1, families.relations.shape[1]))
        self.meter.spend(add_tie_shares(self.evidence, families, values, self.question.model.by_peak, ticks, shares))
        return shares

    def findings(self, best: Families, values: Values | None) -> Findings:
        counted = any(timeline.counts for timeline in self.question.timelines)
        return Findings(contingencies=contingencies(self.question) if counted else ())

    def first_unexplained(self, families: Families, values: Values) -> tuple[int, str, float] | None:
        _, failures = self._run(self._whole, 1, families, values.draws([0]))
        found = []
        for node in np.unique(families.effect):
            if (last := failures[families.effect == node].max()) < NO_FAILURE:
                found.append(self._place(self.question.hypotheses.nodes[node], self._whole.records[last]))
        return min(found, key=lambda place: (place[0], place[2]), default=None)

    def _place(self, node: str, observation: np.void) -> tuple[int, str, float]:
        """The observation's first event on the caller's clock, or the end of its bin if only counts were given."""
        timeline = self.question.timelines[observation["timeline"]]
        time = timeline.start + observation["high"]
        if node in timeline.events:
            events, edge = timeline.events[node], observation["low"] + observation["slack"]
            time = events[(events - timeline.start).searchsorted(edge, "right" if observation["slack"] else "left")]
        return int(observation["timeline"]), node, float(time)

    def _run(self, observations: Observations, slots: int, families: Families, values: Values) -> tuple[Floats, Ints]:
        model, (count, causes) = self.question.model, families.relations.shape
        draws, laws = len(values.links), causes if self.evidence.step else values.links.shape[3]
        rules = Rules(
            model.by_peak,
            PULSE if model.profile == "pulse" else WINDOW,
            float(self.question.options.bin_width or 0.0),
            _FINE if draws == 1 else _COARSE,
        )
        parents = Parents(
            np.empty((causes, 3), bool),
            np.zeros(causes, np.int64),
            np.zeros((laws, 4), RESPONSE),
            aligned(laws, 4, CELLS + 1, ORDER),
        )
        chunks = np.empty(CHUNK, SAMPLE), aligned(causes, 3, CHUNK), aligned(2, CHUNK)
        room = Workspace(parents, self._crowds, *chunks, np.empty((count, 2)))
        prevented = (families.relations == Relation.PREVENTATIVE.value).any(axis=1).astype(np.int64)
        totals, failures = np.zeros((draws, count, slots)), np.full(count, NO_FAILURE)
        # A call that begins within the budget may finish, so that a last round of draws is not thrown away.
        headroom = min(self.meter.allowance - self.meter.spent, MOST_WORK)
        families, values = Families(*map(np.ascontiguousarray, families)), Values(*map(np.ascontiguousarray, values))
        work = score_families(
            self.evidence, observations, families, values, rules, room, prevented, headroom, totals, failures
        )
        self.meter.spend(work)
        if work > headroom:
            raise Refusal(
                ("timelines",),
                "This is more than the rate scheme can score in one request. Lower `max_parents`, give numbers for "
                "unknown parameters, or split the timelines over a batch.",
            )
        return totals, failures
