"""The kernels, bound to one question's evidence and its meter."""

import math
import threading
from collections.abc import Sequence

import numpy as np

from causaltime.kernels.chance import new_stream
from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats, Records
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.schemes.event.causes import in_time_order
from causaltime.schemes.event.effort import Effort
from causaltime.schemes.event.episode import SUMMED, UNSUMMED
from causaltime.schemes.event.families import NO_DETAIL, STRETCH, TOO_PLAIN, TRACES, Detail, score_families
from causaltime.schemes.event.subsets import new_workspace
from causaltime.schemes.event.tilts import NO_TILTS, Tilts
from causaltime.schemes.evidence import evidence_of
from causaltime.schemes.likelihood import Families, Values
from causaltime.schemes.scores import Scores

_WHOLE = np.empty(0, STRETCH)
_thread = threading.local()


class Scorer:
    def __init__(self, question: Question, timelines: Sequence[Timeline], meter: Meter) -> None:
        self.meter, self.evidence = meter, evidence_of(question, timelines)
        self.activations = in_time_order(self.evidence)
        self._factorised = question.options.prevention == "factorised"
        self._self_ties = bool(self.evidence.step) and question.hypotheses.self_links
        if not hasattr(_thread, "workspace"):
            _thread.workspace, _thread.needed_general = new_workspace(), False

    def run(
        self,
        families: Families,
        values: Values,
        effort: Effort,
        rng: np.random.Generator,
        wanted: int = NO_DETAIL,
        stretches: Records = _WHOLE,
        tilts: Tilts = NO_TILTS,
    ) -> tuple[Scores, list[Detail]]:
        """The scores [draw, family], and what was `wanted` of each episode."""
        parts = np.zeros((3, len(values.links), len(families.effect)))
        laws = families.relations.shape[1] if self._self_ties else values.links.shape[3]
        stream = new_stream(rng)
        # Until a question needs the general kernel, the plain one spares the wait for it. Their numbers are the same.
        for tried in (stream,) if _thread.needed_general else (None, stream):
            work, finished, details = score_families(
                self.evidence, self.activations, families, stretches, values, laws, self._factorised, effort,
                tilts, tried, self.meter.headroom, wanted, _thread.workspace, parts,
            )  # fmt: skip
            if finished != TOO_PLAIN:
                break
            parts[:] = 0.0
        _thread.needed_general = tried is not None
        self.meter.spend(work)
        details = [
            each if each.outcome.state == SUMMED else self._summed(each, effort, wanted, parts) for each in details
        ]
        if finished < parts[0].size:
            parts.reshape(3, -1)[:, finished:] = np.array([[math.inf], [0.0], [math.inf]])
        return Scores(parts[0], np.sqrt(parts[1]), parts[2]), details

    def _summed(self, detail: Detail, effort: Effort, wanted: int, parts: Floats) -> Detail:
        """Add the sum over assignments that the kernel left."""
        from causaltime.schemes.event import crowds  # SciPy is slow to import, and few questions come here.

        (draw, family, _, outcome, causes, events), cell = detail, (slice(None), detail.draw, detail.family)
        if parts[0, draw, family] == -math.inf:
            return detail
        if outcome.state == UNSUMMED and not effort.paths:
            log_sum, error, chances = crowds.estimate(causes, events, outcome.rate, effort.rounds, self.meter)
        else:
            log_sum, error, chances = crowds.bound(causes, events, outcome.rate, self.meter)
        parts[cell] += (log_sum, 0.0, error)
        if chances is None or wanted != TRACES:
            return detail
        pairs = chances.tocoo()
        rows = np.column_stack((pairs.row, causes["node"][pairs.col], causes["time"][pairs.col], pairs.data))
        return detail._replace(outcome=outcome._replace(rows=rows))
