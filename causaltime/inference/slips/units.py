"""Times in one unit with a model in another. The test is whether several delays agree on a change of unit."""

import math
from collections.abc import Sequence
from itertools import islice

import numpy as np

from causaltime.inference.slips.delays import activations, sampled, stated_links
from causaltime.model.answer import Caveat
from causaltime.model.arrays import Floats
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Link, Relation
from causaltime.model.parameters import Mechanism
from causaltime.model.priors import Prior
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.model.wording import shown

_UNITS = {
    1e3: "the times are in milliseconds and the model in seconds",
    1e6: "the times are in microseconds and the model in seconds",
    60.0: "the times are in seconds and the model in minutes",
    1e-3: "the times are in seconds and the model in milliseconds",
    1 / 60: "the times are in minutes and the model in seconds",
}
_STRONG, _SLIGHT = 300.0, 6.0
"""The likelihood ratios that the delays must reach: alone, and when the count of events agrees with them."""
_FAR = 100.0
"""How many times too long or short a law must be, to be worth a warning without delays that agree."""
_MOST_TIMELINES, _MOST_EVENTS, _MOST_LINKS = 300, 3000, 400
_ADVICE = "Give the model and the timelines in one unit."


def check_units(question: Question, planned_length: float) -> tuple[Caveat, ...]:
    longest, caveats = max(planned_length, *(timeline.length for timeline in question.timelines)), []
    stated, fits = [(_usual(mechanism), links) for mechanism, links in stated_links(question).items()], None
    for (usual, middle), links in stated:
        scales = [scale for scale in _UNITS if 0 < middle * scale < longest / 2 and (scale > 1 or middle > longest / 2)]
        if scales and fits is None:  # One delay that fits vouches for the unit of all.
            fits = any(_agreeing(question, others, span, 1.0)[0] > _SLIGHT for (span, _), others in stated)
        if scales and not fits:
            _check_scales(question, links, usual, scales)
            caveats += _too_short(question.timelines, links, usual[1], longest)
        caveats += _too_long("delay", usual[0], longest * _FAR / 10, longest)
    for mechanism in stated_links(question, Relation.PREVENTATIVE):
        windows = sampled(mechanism)
        caveats += _too_long("prevention window", windows[len(windows) // 2], longest * _FAR, longest)
    _check_background(question)
    return tuple(caveats[:1])


def _usual(mechanism: Mechanism) -> tuple[tuple[float, float], float]:
    """The central 95% of its delays, and their median."""
    delays = sampled(mechanism)
    return (delays[len(delays) // 40], delays[-len(delays) // 40]), delays[len(delays) // 2]


def _check_scales(question: Question, links: list[Link], usual: tuple[float, float], scales: list[float]) -> None:
    for scale in scales:
        ratio, count, link = _agreeing(question, links, usual, scale)
        # Browsers throttle hidden tabs to one timer a minute, so a factor of 60 needs more than the count to agree.
        least = _SLIGHT if abs(math.log(scale)) > 5 and _count_agrees(question, scale) else _STRONG * len(links) ** 0.5
        if count >= 2 and ratio > least:
            raise Refusal(
                ("model", "delay"),
                f"The stated delay explains nothing here, but {count} events on {shown(link.effect)} follow "
                f"{shown(link.cause)} by just that delay times {scale:.4g}, as if {_UNITS[scale]}. {_ADVICE}",
            )


def _agreeing(
    question: Question, links: list[Link], usual: tuple[float, float], scale: float
) -> tuple[float, int, Link]:
    """The best likelihood ratio, against chance, of a link's events at the usual lags; their count; and the link."""
    best, step = (1.0, 0, links[0]), question.options.resolution or 0.0
    low, high = usual[0] * scale - step, usual[1] * scale + step
    for link in links[:_MOST_LINKS]:
        hits = mirrored = events = 0
        expected = 0.0
        for timeline in islice((each for each in question.timelines if link.effect in each.events), _MOST_TIMELINES):
            causes, times = activations(timeline, link.cause), timeline.events[link.effect][:_MOST_EVENTS]
            starts, ends = np.clip(causes + low, causes, timeline.end), np.minimum(causes + high, timeline.end)
            covered = np.minimum(ends, np.append(starts[1:], math.inf)[: len(starts)]) - starts
            hits, events = hits + _hits(times, causes, low, high), events + len(times)
            mirrored, expected = (
                mirrored + _hits(times, causes, -high, -low),
                expected + len(times) * covered.sum() / (timeline.length or 1),
            )
        # Shared drive brings events near causes on both sides, and a link only after them.
        by_chance = max(expected, mirrored if events > 30 else 0, 1e-9) / max(events, 1)
        if hits > by_chance * events:
            share = hits / events
            surprise = hits * math.log(share / by_chance) + (events - hits) * math.log(
                max(1 - share, 1e-9) / (1 - by_chance)
            )
            best = max(best, (math.exp(min(surprise, 700.0)), hits, link))
        if scale == 1 and best[0] > _STRONG:
            break
    return best


def _hits(times: Floats, causes: Floats, low: float, high: float) -> int:
    """How many of the times follow some cause by a lag between these."""
    return int(np.count_nonzero(causes.searchsorted(times - low, "right") > causes.searchsorted(times - high)))


def _expected(question: Question) -> tuple[float, int]:
    """The events that known backgrounds should make, and those that were seen."""
    model, nodes = question.model, question.hypotheses.scored_nodes
    rates = sum(model.background_rate(node) for node in nodes if not model.background_of(node).unknowns(own=True))
    seen = sum(len(timeline.events.get(node, ())) for timeline in question.timelines for node in nodes)
    return rates * sum(timeline.length for timeline in question.timelines), seen


def _count_agrees(question: Question, scale: float) -> bool:
    """Whether the backgrounds too are far from the events as stated, and not at this scale; or there are none."""
    model = question.model
    if not any(map(model.background_rate, question.hypotheses.scored_nodes)):
        return True
    expected, seen = _expected(question)
    off = expected > _FAR / 5 * (seen + 1) if scale > 1 else 0 < expected < 1 / _FAR
    return off and expected / scale < 3 * (seen + 3)


def _check_background(question: Question) -> None:
    """A regular background's gaps are delays too."""
    for node in question.hypotheses.scored_nodes if question.stated.background or question.stated.nodes else ():
        stated = question.model.background_of(node).law.stated()
        if len(stated) < 2 or any(isinstance(value, Prior) for value in stated.values()):
            continue
        mean, shape = question.model.background_of(node).law.numbers(stated)  # type: ignore[arg-type]
        for scale in (1e3, 1e6):
            if mean * scale < max(timeline.length for timeline in question.timelines):
                usual = float(mean * (1 - 2 / max(shape, 4.1) ** 0.5)), float(mean * (1 + 2 / shape**0.5))
                ratio, count, _ = _agreeing(question, [Link(node, node)], usual, scale)
                if count >= 2 and ratio > _SLIGHT / 3 and _count_agrees(question, scale):
                    raise Refusal(
                        ("model", "background"),
                        f"{count} events on {shown(node)} follow an earlier one by the background's gap times "
                        f"{scale:g}, as if {_UNITS[scale]}. {_ADVICE}",
                    )


def _too_long(noun: str, length: float, limit: float, longest: float) -> list[Caveat]:
    detail = f"The {noun} ({length:.3g}) is far longer than the longest timeline ({longest:g}). {_ADVICE}"
    return [Caveat("unit_mismatch", detail)] if length > limit > 0 else []


def _too_short(timelines: Sequence[Timeline], links: list[Link], delay: float, longest: float) -> list[Caveat]:
    if _FAR * delay > longest:
        return []
    lags = [np.empty(0)]
    for timeline in timelines[:_MOST_TIMELINES]:
        for cause, effect, _ in links[:_MOST_LINKS]:
            causes, events = activations(timeline, cause), timeline.events.get(effect, lags[0])
            later = events[events > causes[0]] if len(causes) else lags[0]
            lags.append(later - causes[causes.searchsorted(later) - 1])
    every = np.concatenate(lags)
    if not len(every) or every.min() < 5 * delay or np.median(every) < _FAR * delay / 2:
        return []
    detail = (
        f"No event follows a cause as soon as the delay ({delay:.3g} at most) would have it: the median lag is "
        f"{np.median(every):.3g}. If that is a surprise, check that the model and the timelines use one unit."
    )
    return [Caveat("unit_mismatch", detail)]
