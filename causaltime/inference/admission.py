"""From a question's parts to the question: whether they fit together and can be taken on, and at what cost.

Nothing here loads a kernel.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from causaltime.inference.spaces.sizes import (
    MOST_ACYCLIC_NODES,
    MOST_FAMILIES,
    WORK_PER_GATE,
    cycle_nodes,
    family_count,
    gate_count,
)
from causaltime.inference.unknowns.layout import layout_of
from causaltime.kernels.work import MOST_WORK
from causaltime.learning import admission as learning
from causaltime.model import checks, limits
from causaltime.model.consistency import check_entries, check_named, check_resolution, check_timelines, without
from causaltime.model.errors import Refusal, inside
from causaltime.model.hypotheses import Graphs, Hypotheses, Relation
from causaltime.model.parameters import Model
from causaltime.model.question import Options, Question
from causaltime.model.timeline import Timeline
from causaltime.model.wording import shown
from causaltime.schemes.table import OWNERS, SCHEMES

MOST_INTEGRATED_FAMILIES = 30_000

_OVERHEAD = 300.0
_TYPICAL_DRAWS, _FEWEST_DRAWS = 8_000, 1_500
_FAMILIES_KEPT = 100
"""Of a large space, about this many are still integrated after the first rounds."""

_completed = lru_cache(maxsize=64)(Model.completed)


def ask(
    timelines: Iterable[Timeline],
    hypotheses: Hypotheses,
    model: Model,
    options: Options,
    scheme: str,
    trial_end: float | None = None,
    learn: bool = True,
) -> Question:
    """The question, with every default filled in. With `trial_end`, the last timeline is running until then.

    Then, or without `learn`, what the model leaves out has the thesis's priors.
    """
    row = SCHEMES[checks.choice(scheme, list(SCHEMES), ("scheme",))]
    checks.instance(hypotheses, Hypotheses, "Graphs or a StructureList", ("hypotheses",))
    checks.instance(model, Model, "a Model", ("model",))
    timelines = without(timelines, options.ignore, hypotheses.nodes)
    check_timelines(timelines, hypotheses.nodes, model.once, running=trial_end is not None)
    duration = max(timeline.length for timeline in timelines)
    duration = duration if trial_end is None else max(duration, trial_end - timelines[-1].start)
    with inside("model"):
        model = model if row.timed else model.with_laws(None)
        check_entries(model, hypotheses.allowed_links, hypotheses.scored_nodes)
        completed = _completed(model, duration, row.chances, row.timed)
    options = options if row.timed else replace(options, resolution=None)
    _check_options(options, scheme, timelines, duration)
    check_named(options.named, hypotheses)
    if options.at:
        options = replace(options, at=_moments(options, timelines, hypotheses))
    learnable = learn and bool(row.likelihood) and row.timed and trial_end is None
    learned = learnable and learning.learns(model, hypotheses, timelines, options)
    question = Question(timelines, hypotheses, completed, options, scheme, model, learned)
    _check_clock(question)
    if learned:
        learning.check(question)
        return question
    _check_space(hypotheses)
    row.check(question)
    if row.likelihood:
        _check_work(question)
    return question


def cost(question: Question) -> float:
    """In units of work. It only picks a lane, so an order of magnitude will do."""
    if question.learned:
        return learning.cost(question)
    times, scheme = len(question.options.at), SCHEMES[question.scheme]
    sums = WORK_PER_GATE * gate_count(question.hypotheses) * (4 + times)
    if not scheme.likelihood:
        return _OVERHEAD + sums + scheme.cost(question)
    families, layout = family_count(question.hypotheses), layout_of(question)
    if layout.unknowns:
        sums *= _FEWEST_DRAWS if layout.shared else 1
        scores = (_FEWEST_DRAWS * families + _TYPICAL_DRAWS * min(families, _FAMILIES_KEPT)) * (1 + times)
    else:
        scores = families * (2 if times else 1)
    return _OVERHEAD + sums + scores * scheme.cost(question)


def cheaper_ways(question: Question) -> list[str]:
    """What the caller could change to lessen the work, leaving out what is so already."""
    space, instead = question.hypotheses, SCHEMES[question.scheme].instead
    ways = [f"{'set' if space.max_parents is None else 'lower'} `max_parents`"] if isinstance(space, Graphs) else []
    ways = ways if len(space.allowed_links) > len(space.scored_nodes) else []
    return ways + [f'use "scheme": "{instead}"'] * bool(instead)


def _check_options(options: Options, scheme: str, timelines: Collection[Timeline], duration: float) -> None:
    """Another scheme's option passes only at its default."""
    for key, owner in OWNERS.items():
        if owner != scheme and getattr(options, key) != getattr(Options, key):
            raise Refusal(("options", key), f"Only the {owner} scheme honours `{key}`. Remove it, or change `scheme`.")
    binned = options.bin_width or any(timeline.counts for timeline in timelines)
    if options.check and (binned or not (SCHEMES[scheme].likelihood and SCHEMES[scheme].timed)):
        what = "a count in bins" if binned else f"the {scheme} scheme"
        detail = f"The fit is checked by the likelihood of each event's time, which {what} lacks."
        raise Refusal(("options", "check"), f"{detail} Leave out `check`.")
    for index, timeline in enumerate(() if SCHEMES[scheme].counts else timelines):
        if timeline.counts:
            detail = "Only the rate scheme and the contingency scheme read `counts`. Give `events`, or change `scheme`."
            raise Refusal(("timelines", index, "counts"), detail)
    check_resolution(options.resolution, duration)


def _moments(options: Options, timelines: Sequence[Timeline], hypotheses: Hypotheses) -> tuple[float, ...]:
    where, at = ("options", "at"), np.array(options.at)
    start, end = min(timeline.start for timeline in timelines), max(timeline.end for timeline in timelines)
    if isinstance(options.at, str):
        series = [times for each in timelines for times in (*each.events.values(), *each.interventions.values())]
        at = np.concatenate(series) if series else np.array([start])
    outside = (at < start) | (at > end)
    if outside.any() and not options.clip:
        raise Refusal(
            where,
            f"{shown(at[outside][0])} lies outside the watch, from {shown(start)} to {shown(end)}. Give times on "
            "the timeline's own clock, or set `options.clip` to drop those outside.",
        )
    times = np.unique(at[~outside])
    most = limits.TRAJECTORY_ROWS // len({link[:2] for link in hypotheses.allowed_links})
    if len(times) > most:
        raise Refusal(where, f"This asks for {len(times):,} times. With so many links, list at most {most:,}.")
    return tuple(times.tolist())


def _check_clock(question: Question) -> None:
    for mechanism in () if question.options.resolution else layout_of(question).used:
        if mechanism.relation is Relation.GENERATIVE and mechanism.law.kind == "fixed":
            raise Refusal(
                ("options", "resolution"),
                "A fixed delay has a density only on a clock with steps. Give `options.resolution`: the step of the "
                "clock that recorded the times, such as 0.001, or one frame of the screen.",
            )


def _check_work(question: Question) -> None:
    if len(question.options.at) * gate_count(question.hypotheses) * WORK_PER_GATE > MOST_WORK:
        raise Refusal(
            ("options", "at"), "That is too many times for so large a space. List fewer, or lower `max_parents`."
        )
    if not (unknown := ", ".join(layout_of(question).unknowns)):
        return
    if (families := family_count(question.hypotheses)) > MOST_INTEGRATED_FAMILIES:
        raise Refusal(
            ("hypotheses",),
            f"These hypotheses have {families:,} families (a node with its incoming links), and with unknown "
            f"parameters the limit is {MOST_INTEGRATED_FAMILIES:,}. Allow fewer parents, by `max_parents`, or give "
            f"numbers for {unknown}.",
        )
    if _FEWEST_DRAWS * min(families, _FAMILIES_KEPT) * SCHEMES[question.scheme].cost(question) > 4 * MOST_WORK:
        raise Refusal(
            ("model",),
            f"Integrating over {unknown} would take too long with this much data. Give numbers for them (a part of "
            f"the data will estimate them well); or {'; or '.join([*cheaper_ways(question), 'send fewer timelines'])}.",
        )


def _check_space(space: Hypotheses) -> None:
    if not isinstance(space, Graphs):
        return
    if (families := family_count(space)) > MOST_FAMILIES:
        raise Refusal(
            ("hypotheses",),
            f"These hypotheses have {families:.3g} families (a node with its incoming links), and the limit is "
            f"{MOST_FAMILIES:,}. Set `max_parents`, lower it, or name fewer nodes.",
        )
    if (nodes := len(cycle_nodes(space))) > MOST_ACYCLIC_NODES:
        raise Refusal(
            ("hypotheses", "acyclic"),
            f"`acyclic` takes at most {MOST_ACYCLIC_NODES} nodes that are both causes and effects, and here are "
            f"{nodes}. Allow cycles, or give `causes` and `effects` that overlap less.",
        )
