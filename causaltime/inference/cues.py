"""The posterior under the summary scheme: each cue gives its own, and the answer is their mean."""

import math
from dataclasses import replace

import numpy as np

from causaltime.inference.reporting import report
from causaltime.inference.spaces.mixture import Mixture
from causaltime.inference.spaces.space import Space
from causaltime.kernels.work import Meter
from causaltime.model.answer import Caveat, Posterior
from causaltime.model.arrays import Floats
from causaltime.model.question import Question
from causaltime.schemes.summary.designs import designs
from causaltime.schemes.summary.scheme import cue_history


def by_cues(question: Question, space: Space, meter: Meter, rng: np.random.Generator) -> Posterior:
    """The simulation's error is the spread of the answers that halves of it give."""
    options = question.options
    (tables,) = cue_history(question, space.families, [math.inf], meter)
    rows, cues = tables.reshape(-1, space.size), tables.shape[1]
    log_evidence, _, chances = space.weigh(rows)
    mixture = Mixture(space, tables[0], -log_evidence[:cues])
    answer, listed = report(mixture, mixture.links(), mixture.log_sides, options, rng)

    def error(by_row: Floats) -> Floats:
        answers = by_row.reshape(-1, cues, *by_row.shape[1:]).sum(axis=1) / cues
        return np.asarray(np.sqrt(((answers[1:] - answers[0]) ** 2).sum(axis=0) / (len(answers) - 3)))

    with_errors = [
        each
        and each._replace(
            probability_se=error(
                np.exp(rows[:, members].sum(axis=2) + space.log_prior(members) - log_evidence[:, np.newaxis])
            )
        )
        for each, members in zip((answer.structures, answer.named), listed, strict=True)
    ]
    history = cue_history(question, space.families, options.at, meter) if options.at else ()
    mixtures = (Mixture(space, each[0], -space.weigh(each[0], chances=False).log_evidence) for each in history)
    return replace(
        answer,
        structures=with_errors[0] or answer.structures,
        named=with_errors[1],
        links_se=error(space.links(chances)),
        trajectory=tuple(each.belief(time, rng) for time, each in zip(options.at, mixtures, strict=True)),
        caveats=_silent_cue(question),
    )


def _silent_cue(question: Question) -> tuple[Caveat, ...]:
    window = question.options.window
    if "count" not in question.options.cues or any(
        window < each.length if window else each.interventions > 1 for each in designs(question)
    ):
        return ()
    detail = (
        "No timeline has room for a whole window, so the count cue says nothing and pulls the answer towards the "
        'prior. Give a `window` shorter than the timelines, or "cues": ["delay"].'
    )
    return (Caveat("silent_cue", detail),)
