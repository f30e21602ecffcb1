"""Each cue's log factor for each family. They are no likelihood of the data: only their ratios mean anything."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from causaltime.kernels.work import Meter
from causaltime.model.arrays import Floats
from causaltime.model.question import Question
from causaltime.schemes.evidence import pack
from causaltime.schemes.likelihood import Families
from causaltime.schemes.summary.cues import CUES, read_cues
from causaltime.schemes.summary.designs import designs
from causaltime.schemes.summary.tables import table_for

_WORK_PER_WINDOW = 2.0
_MOST_CELLS = 500_000


def cue_tables(question: Question, families: Families, meter: Meter) -> Floats:
    """[cue, family]"""
    return next(cue_history(question, families, [math.inf], meter))


def cue_history(question: Question, families: Families, times: Sequence[float], meter: Meter) -> Iterator[Floats]:
    """[cue, family] at each of the sorted times. What had been seen by then is judged by the whole timeline's table."""
    nodes, options = question.hypotheses.nodes, question.options
    evidence = pack(question.timelines, nodes, question.model.once)
    linked = {link.cause for link in question.hypotheses.allowed_links}
    causes, indices = np.array([node in linked for node in nodes]), {node: index for index, node in enumerate(nodes)}
    origins = np.array([timeline.start for timeline in question.timelines], dtype=np.float64)
    rules, cues = (float(options.window or 0.0), question.model.once), [CUES.index(cue) for cue in options.cues]
    members, step = designs(question), max(_MOST_CELLS // len(nodes) ** 2, 1)
    for start in range(0, len(times), step):
        moments = np.array(times[start : start + step], dtype=np.float64)
        factors = np.zeros((2, len(moments), len(nodes), len(nodes), len(CUES), 3))
        for design, own in members.items():
            places, table = np.array([(indices[effect], index) for effect, index in own]), table_for(design, meter)
            windows = read_cues(evidence, causes, places, table, *rules, origins, moments, factors)
            meter.spend(_WORK_PER_WINDOW * windows)
        for by_link in factors[0].cumsum(axis=0) + factors[1]:
            by_family = by_link[families.effect[:, np.newaxis], np.arange(len(nodes)), :, families.relations].sum(
                axis=1
            )
            yield np.ascontiguousarray(by_family.T[cues])
