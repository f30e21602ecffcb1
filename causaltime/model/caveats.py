"""Warnings that follow from the question alone."""

import numpy as np

from causaltime.model.answer import Caveat
from causaltime.model.hypotheses import Relation
from causaltime.model.parameters import GammaLaw, GammaPrior, LogUniform, Uniform
from causaltime.model.question import Question
from causaltime.schemes.summary.designs import designs

_MISMATCH = 100
_DOUBT = 10
"""A delay this many times too long or short is already of no use. A window may well be meant to last for good."""
_ADVICE = "Check that the model and the timelines use the same unit, such as seconds or milliseconds."


def caveats(question: Question, planned_length: float = 0.0) -> tuple[Caveat, ...]:
    return _unit_mismatch(question, planned_length) + _silent_cue(question) + _logged_twice(question)


def _logged_twice(question: Question) -> tuple[Caveat, ...]:
    """Experiment code often logs a click and the activation that it is, and the second then needs a cause."""
    for index, timeline in enumerate(question.timelines):
        for node, given in timeline.interventions.items():
            if node in timeline.events and set(given.tolist()).issubset(timeline.events[node].tolist()):
                detail = (
                    f"In timeline {index}, every intervention on {node} is also among its events, so each counts as "
                    "two activations, one of which must be explained. If they are the same, list them only under "
                    "`interventions`."
                )
                return (Caveat("logged_twice", detail),)
    return ()


def _silent_cue(question: Question) -> tuple[Caveat, ...]:
    options = question.options
    if question.scheme != "summary" or "count" not in options.cues:
        return ()
    if any(options.window < each.length if options.window else each.interventions > 1 for each in designs(question)):
        return ()
    detail = (
        "No timeline has room for a whole window, so the count cue says nothing and pulls the answer towards the "
        'prior. Give a `window` shorter than the timelines, or "cues": ["delay"].'
    )
    return (Caveat("silent_cue", detail),)


def _unit_mismatch(question: Question, planned_length: float) -> tuple[Caveat, ...]:
    """Times in milliseconds with a model in seconds give a confident wrong answer, so say when it looks that way."""
    model = question.model
    laws = (
        (Relation.GENERATIVE, "delay", model.delay, _DOUBT),
        (Relation.PREVENTATIVE, "prevention window", model.prevention.window, _MISMATCH),
    )
    longest = max(planned_length, *(timeline.length for timeline in question.timelines))
    for relation, noun, law, too_long in laws:
        links = [link[:2] for link in question.hypotheses.allowed_links if link.relation == relation]
        if not links:
            continue
        least, most = _means(law)
        if least > too_long * longest > 0:
            detail = f"The mean {noun} ({least:g}) is over {too_long} times the longest timeline ({longest:g})."
            return (Caveat("unit_mismatch", f"{detail} {_ADVICE}"),)
        if _MISMATCH * most < longest and (lag := _median_lag(question, links, _DOUBT * most)) > _MISMATCH * most:
            detail = f"The mean {noun} ({most:g}) is under 1/{_MISMATCH} of the median cause-to-event lag ({lag:g})."
            return (Caveat("unit_mismatch", f"{detail} {_ADVICE}"),)
    return ()


def _means(law: GammaLaw) -> tuple[float, float]:
    if isinstance(law.mean, Uniform | LogUniform):
        return law.mean.low, law.mean.high
    mean = law.mean.mean if isinstance(law.mean, GammaPrior) else law.mean
    return mean, mean


def _median_lag(question: Question, links: list[tuple[str, str]], plausible: float) -> float:
    """The median lag to an event from each cause's latest activation; 0 if there is none, or one is `plausible`."""
    lags = []
    for timeline in question.timelines:
        for cause, effect in links:
            if (events := timeline.events.get(effect)) is None:
                continue
            for causes in (timeline.interventions.get(cause), timeline.events.get(cause)):
                if causes is None or causes[0] >= events[-1]:
                    continue
                later = events[events > causes[0]]
                lags.append(later - causes[causes.searchsorted(later) - 1])
                if lags[-1].min() <= plausible:
                    return 0.0
    return float(np.median(np.concatenate(lags))) if lags else 0.0
