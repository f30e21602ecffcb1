"""Rounding that the likelihood does not allow for. A second answer, which does, shows whether that matters."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from causaltime.inference.slips.clock import clock_step
from causaltime.inference.slips.delays import sampled, spread, stated_links
from causaltime.inference.slips.start import MATTERS
from causaltime.model.answer import Posterior
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Relation
from causaltime.model.laws import Fixed, Gamma, Law, Uniform
from causaltime.model.parameters import Model
from causaltime.model.priors import Prior
from causaltime.model.question import Question
from causaltime.model.wording import shown
from causaltime.schemes.table import SCHEMES

Solve = Callable[[Question], Posterior]

_BUSY = 0.02
"""The share of ticks with an event, from which lags agree by chance."""
_ENOUGH_EVENTS, _SURE_GAIN, _GAIN = 6, 10.0, 1.0
"""Round numbers may be a design and not a clock. So it takes this many events, and this gain in log evidence, to say
that they are a clock's; and less to blame a clock that was stated."""


def check_rounding(question: Question, solve: Solve, answer: Posterior) -> None:
    exempt = question.learned or question.options.bin_width or not SCHEMES[question.scheme].timed
    if exempt or answer.log_evidence is None:
        return
    if step := question.options.resolution:
        _check_sharp_laws(question, step, solve, answer)
    else:
        _check_grid(question, solve, answer)


def _change(other: Question, least_gain: float, solve: Solve, answer: Posterior) -> float:
    """The most that a link's chance differs by, if the other question's evidence is so much better."""
    try:
        second = solve(replace(other, options=other.options.bare()))
    except Refusal:
        return 0.0
    gain = (second.log_evidence or 0.0) - (answer.log_evidence or 0.0)
    return float(abs(answer.links - second.links).max()) if gain > least_gain else 0.0


def _check_grid(question: Question, solve: Solve, answer: Posterior) -> None:
    """A law narrower than the grid misses the lags on it, and one of unknown spread fits those that agree by chance."""
    timelines = question.timelines
    busiest = max(sum(len(each.events.get(node, ())) for each in timelines) for node in question.hypotheses.nodes)
    if busiest < _ENOUGH_EVENTS:
        return
    vague = any("delay." in each.parameter for each in answer.parameters)
    busy_step = _BUSY * sum(timeline.length for timeline in timelines) / busiest if vague else math.inf
    wide_step = min((2 * spread(mechanism) for mechanism in stated_links(question)), default=math.inf)
    if min(busy_step, wide_step) == math.inf or not (step := clock_step(timelines, min(busy_step, wide_step))):
        return
    least_gain = -math.inf if step > busy_step else _SURE_GAIN
    other = replace(question, options=replace(question.options, resolution=step))
    if (change := _change(other, least_gain, solve, answer)) > MATTERS:
        raise Refusal(
            ("options", "resolution"),
            f"The times lie on a grid of {step:.4g}, and allowing for their rounding changes the chance of a link by "
            f'{change:.2f}. Give "resolution": {step:.4g} in `options`, or whatever the step of the clock was.',
        )


def _check_sharp_laws(question: Question, step: float, solve: Solve, answer: Posterior) -> None:
    """Only delays are blurred by the clock. A window's end and a regular background's gaps are taken as recorded."""
    model = question.model
    prevents = any(link.relation is Relation.PREVENTATIVE for link in question.hypotheses.allowed_links)
    windows = [model.prevention.window, *(link.prevention.window for link in model.links)] if prevents else []
    candidates: list[Any] = [*windows, model.background, *(node.background for node in model.nodes)]
    if not (changes := {law: wider for law in candidates if (wider := _widened(law, step))}):
        return

    def widen(law: Any) -> Any:
        return changes.get(law, law)

    def with_window(entry: Any) -> Any:
        return replace(entry, prevention=replace(entry.prevention, window=widen(entry.prevention.window)))

    wide: Model = replace(
        with_window(model),
        background=widen(model.background),
        links=[with_window(link) for link in model.links],
        nodes=[replace(node, background=widen(node.background)) for node in model.nodes],
    )
    if (change := _change(replace(question, model=wide), _GAIN, solve, answer)) > MATTERS:
        laws = "; ".join(f"{wider} for {law}" for law, wider in changes.items())
        raise Refusal(
            ("model",),
            f"A prevention window or regular background is sharper than the clock's step of {step:g}, and rounding "
            f"changes the chance of a link by {change:.2f}. Give the law as the clock would record it: {laws}.",
        )


def _numbers(law: Law) -> tuple[float, ...]:
    """Empty if they are not all known."""
    stated: Any = law.stated()
    return () if any(isinstance(each, Prior) for each in stated.values()) else tuple(map(float, law.numbers(stated)))


def _widened(law: Any, step: float) -> Law | None:
    """None if it is wide enough, or not known."""
    if not isinstance(law, Fixed | Uniform | Gamma) or not (numbers := _numbers(law)):
        return None
    first, second = numbers
    if not isinstance(law, Gamma):
        return Uniform(round(max(first - step, 0.0), 9), round(max(first, second) + step, 9))
    sd = first / math.sqrt(second)
    return type(law)(first, float(f"{math.hypot(sd, step / 6**0.5):.3g}")) if sd < step < first else None


def check_first_tick(question: Question) -> None:
    """An event at `start` opens the timeline, and is not explained. On a coarse clock it may be a cause's effect."""
    step, model = question.options.resolution or 0.0, question.model
    for index, timeline in enumerate(question.timelines):
        opened, pressed = (
            {node for node, times in series.items() if times[0] == timeline.start}
            for series in (timeline.events, timeline.interventions)
        )
        for link in question.hypotheses.allowed_links if opened and pressed else ():
            tied = link.cause in pressed and link.effect in opened and link.relation is Relation.GENERATIVE
            if tied and np.quantile(sampled(model.mechanism(link)), 0.01) < step:
                raise Refusal(
                    ("timelines", index, "start"),
                    f"{shown(link.effect)} fires at `start`, where an event is taken as given, but on this clock it "
                    f"may be the effect of the intervention on {shown(link.cause)} there. If it may, make `start` one "
                    f"step earlier ({timeline.start - step:.15g}). If it may not, leave that event out.",
                )


def check_regular_ties(question: Question) -> None:
    """Two ticks of a regular background in one step would have a gap of 0, which has no density."""
    step = question.options.resolution or 0.0
    for node in question.hypotheses.scored_nodes if SCHEMES[question.scheme].likelihood else ():
        law = question.model.background_of(node).law
        if not isinstance(law, Gamma):
            continue
        mean, shape = _numbers(law) or (0.0, 2.0)
        if shape == 1 or mean * (1 - 3 / math.sqrt(shape)) >= step:
            continue
        if any((np.diff(timeline.events.get(node, ())) == 0).any() for timeline in question.timelines):
            raise Refusal(
                ("model", "background"),
                f"Events on {shown(node)} tie, and this regular background can tick twice in one step of the clock, "
                "which is not computed. Give it a `rate` alone, which makes it a Poisson process.",
            )
