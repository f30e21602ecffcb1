"""The Rescorla-Wagner rule (Eq. 2.1, 2.2), with each timeline a trial."""

import numpy as np

from causaltime.inference.slips.silence import silent_causes
from causaltime.kernels.work import Meter
from causaltime.model.errors import Refusal
from causaltime.process_models.lesson import Lesson, Strengths
from causaltime.process_models.rules import RescorlaWagner
from causaltime.schemes.contingency.admission import unscored
from causaltime.schemes.contingency.trials import firsts_of

_WORK_PER_TRIAL = 6.0
_UNSTABLE = 2.0
"""Rates that add up to more than this leave a larger error than they found, so that strengths swing ever wider."""


def associate(lesson: Lesson, rule: RescorlaWagner, meter: Meter) -> Strengths:
    question = lesson.question
    nodes, trials = question.hypotheses.nodes, firsts_of(question).trials()
    # [cue, effect], with the context as the last cue.
    saliences = np.zeros((len(nodes) + 1, len(nodes)))
    for cause, effect, _ in question.hypotheses.allowed_links:
        saliences[nodes.index(cause), nodes.index(effect)] = rule.saliences.get(cause, rule.alpha)
        saliences[-1, nodes.index(effect)] = rule.context
    cues = np.insert(trials.fired.astype(np.float64), len(nodes), 1.0, axis=1)
    betas = trials.hits * rule.beta + trials.misses * (rule.beta_absent or 0.0)
    if (rates := (betas * (cues @ saliences)).max(axis=1)).max() > _UNSTABLE:
        raise Refusal(
            ("learner", "alpha"),
            f"In timeline {rates.argmax()} the cues' saliences times beta add up to {rates.max():.3g}. Above "
            f"{_UNSTABLE:g} each trial makes the error larger. Lower `alpha` or `beta`.",
        )
    meter.spend(_WORK_PER_TRIAL * lesson.steps[-1])
    strengths, wanted, kept, expectations = np.zeros_like(saliences), set(lesson.steps), [], []
    for step, present, beta, outcome in zip(range(1, lesson.steps[-1] + 1), cues, betas, trials.hits, strict=False):
        expected = present @ strengths
        strengths = strengths + present[:, np.newaxis] * saliences * (beta * (outcome - expected))
        if step in wanted:
            kept.append(strengths)
            expectations.append(expected)
    course = np.array(kept)
    return Strengths(
        course[:, :-1], course[:, -1], np.array(expectations), silent_causes(question) + unscored(question)
    )
