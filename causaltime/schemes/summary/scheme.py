"""Each cue's log factor for each family. They are no likelihood of the data: only their ratios mean anything."""

from collections.abc import Iterator, Sequence

import numpy as np

from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats
from causaltime.model.question import CUES, Question
from causaltime.schemes.evidence import evidence_of
from causaltime.schemes.likelihood import Families
from causaltime.schemes.summary.cues import read_cues
from causaltime.schemes.summary.designs import designs
from causaltime.schemes.summary.experience import FOLDS
from causaltime.schemes.summary.tables import table_for

_WORK_PER_WINDOW = 2.0
_MOST_CELLS = 50_000


def cue_history(question: Question, families: Families, times: Sequence[float], meter: Meter) -> Iterator[Floats]:
    """[replicate, cue, family] at each of the sorted times. The first replicate is the whole simulation.

    What had been seen by a time is judged by the whole timeline's table.
    """
    nodes, options = question.hypotheses.nodes, question.options
    evidence = evidence_of(question)
    linked = {link.cause for link in question.hypotheses.allowed_links}
    causes, indices = np.array([node in linked for node in nodes]), {node: index for index, node in enumerate(nodes)}
    origins = np.array([timeline.start for timeline in question.timelines], dtype=np.float64)
    rules, cues = (float(options.window or 0.0), question.model.once), [CUES.index(cue) for cue in options.cues]
    members, step = designs(question), max(_MOST_CELLS // len(nodes) ** 2, 1)
    for start in range(0, len(times), step):
        moments = np.array(times[start : start + step], dtype=np.float64)
        factors = np.zeros((2, len(moments), len(nodes), len(nodes), len(CUES), 3, FOLDS))
        for design, own in members.items():
            places, table = np.array([(indices[effect], index) for effect, index in own]), table_for(design, meter)
            windows = read_cues(evidence, causes, places, table, *rules, origins, moments, factors)
            meter.spend(_WORK_PER_WINDOW * windows)
        for by_link in factors[0].cumsum(axis=0) + factors[1]:
            by_family = np.zeros((len(families.effect), len(CUES), FOLDS))
            for cause in np.flatnonzero(causes):
                by_family += by_link[families.effect, cause, :, families.relations[:, cause]]
            yield np.ascontiguousarray(by_family.T[:, cues])
