"""The kernels, bound to one question's evidence and its meter."""

import threading
from collections.abc import Sequence

import numpy as np

from causaltime.kernels.work import Meter
from causaltime.model.arrays import Ints
from causaltime.model.errors import Refusal
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.schemes.event.causes import Records, in_time_order
from causaltime.schemes.event.effort import Effort
from causaltime.schemes.event.families import NO_DETAIL, STRETCH, Detail, score_families
from causaltime.schemes.event.subsets import new_workspace
from causaltime.schemes.evidence import pack
from causaltime.schemes.likelihood import Families, Scores, Values

_WHOLE = np.empty(0, STRETCH)
_thread = threading.local()


class Scorer:
    def __init__(self, question: Question, timelines: Sequence[Timeline], meter: Meter) -> None:
        self.meter = meter
        self.evidence = pack(timelines, question.hypotheses.nodes, question.model.once)
        self.activations = in_time_order(self.evidence)
        self._factorised = question.options.prevention == "factorised"
        if not hasattr(_thread, "workspace"):
            _thread.workspace = new_workspace()

    def run(
        self,
        families: Families,
        values: Values,
        effort: Effort,
        rng: np.random.Generator,
        wanted: int = NO_DETAIL,
        stretches: Records = _WHOLE,
    ) -> tuple[Scores, list[Detail]]:
        """A log-likelihood is NaN if the work or the memory ran out first."""
        log_likelihood, variance, work, details = score_families(
            self.evidence,
            self.activations,
            families,
            stretches,
            values,
            self._factorised,
            effort,
            int(rng.random() * 2**32),
            self.meter.headroom,
            wanted,
            _thread.workspace,
        )
        self.meter.spend(work)
        return Scores(log_likelihood, np.sqrt(variance)), details


def pick(families: Families, values: Values, chosen: Ints) -> tuple[Families, Values]:
    picked = (part.take(chosen, axis=1) if part.shape[1] > 1 else part for part in values)
    return Families(families.effect[chosen], families.relations[chosen]), Values(*picked)


def finished(scores: Scores) -> Scores:
    if np.isnan(scores.log_likelihood).any():
        raise Refusal(
            ("timelines",),
            "Too many causes could explain each event for the event scheme to finish. Give a narrower delay, set "
            '`max_parents`, or use "scheme": "rate", whose cost is linear in the events.',
        )
    return scores
