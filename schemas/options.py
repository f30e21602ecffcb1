"""The options of a posterior request, and which scheme honours which."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from marshmallow import ValidationError

from causaltime.model.arrays import Floats
from causaltime.model.hypotheses import Hypotheses
from causaltime.model.question import Options, Scheme
from causaltime.model.timeline import Timeline
from schemas import limits
from schemas.fields import Choice, Described, Flag, Many, Name, Number, Part, Record, Whole
from schemas.hypotheses import GraphSchema, check_named, graph_json
from schemas.problems import invalid, shown
from schemas.series import as_times
from schemas.values import lone

_DEFAULTS = Options()
_COMMON = ("top", "seed", "tolerance", "clip", "ignore", "at", "named", "pairs")
_OWN: dict[Scheme, tuple[str, ...]] = {
    "event": ("attribution", "prevention"),
    "rate": ("bin_width", "lag", "extrapolate"),
    "summary": ("window", "cues", "simulations"),
}
_OWNERS = {option: scheme for scheme, options in _OWN.items() for option in options}


class Moments(Described):
    shape: ClassVar = {
        "oneOf": [{"type": "array", "items": {"type": "number"}}, {"type": "string", "enum": ["events"]}]
    }

    def read(self, value: Any) -> Floats | str:
        if not isinstance(word := lone(value), str):
            return as_times(value)
        if word != "events":
            raise ValidationError(f'Give a list of times, or "events", not {shown(word)}.')
        return word


class OptionsSchema(Record):
    """What to report, and how to compute it."""

    top = Whole("How many structures to list (64). A `structures` list is always listed whole.", 1, limits.STRUCTURES)
    seed = Whole("The seed for whatever is estimated (0).", 0, limits.SEED)
    tolerance = Number("The standard error aimed at in an estimated log-likelihood (0.02).", limits.LEAST_TOLERANCE)
    clip = Flag("Drop what lies outside start..end, which is otherwise refused.")
    ignore = Many(Name(), "Nodes in the timelines that the hypotheses leave out.", limits.STRUCTURES)
    at = Moments('Also give the belief as it stood at these times; or "events", for after every activation.')
    named = Many(Part(GraphSchema), "Also score these structures, wherever they rank in the space.", limits.STRUCTURES)
    pairs = Flag("Also give, for each pair of nodes, the chance of no link, of each direction alone, and of both.")
    attribution = Flag("Event scheme: also say which activation caused each event.")
    prevention = Choice("Event scheme: `exact` (the default), or the thesis's closed form.", ["exact", "factorised"])
    bin_width = Number(
        "Rate scheme: count events in bins this wide, not in continuous time.", limits.SMALLEST, allow_none=True
    )
    lag = Choice(
        "Rate scheme: take a bin's rate as its `average` (the default), or at one point in it.",
        ["average", "start", "middle", "end"],
    )
    extrapolate = Whole("Rate scheme: extend each series of counts by this many bins.", 0, limits.EXTRAPOLATED_BINS)
    window = Number(
        "Summary scheme: count events for this long after an intervention, not up to the next one.",
        limits.SMALLEST,
        allow_none=True,
    )
    cues = Many(Choice("", ["delay", "count"]), "Summary scheme: the cues whose posteriors are averaged (both).", 2, 1)
    simulations = Whole(
        "Summary scheme: how many simulated episodes the cue tables come from (90,000).",
        limits.LEAST_SIMULATIONS,
        limits.MOST_SIMULATIONS,
    )


def build_options(
    fields: dict[str, Any], scheme: Scheme, timelines: Sequence[Timeline], hypotheses: Hypotheses
) -> Options:
    """Check what `OptionsSchema` loaded at /options. Another scheme's option passes only at its default."""
    given = dict(fields)
    for key in given.keys() & {"ignore", "cues"}:
        given[key] = tuple(sorted(set(given[key])))
    for key, value in given.items():
        if _OWNERS.get(key, scheme) != scheme and value != getattr(_DEFAULTS, key):
            raise invalid(
                ("options", key), f"Only the {_OWNERS[key]} scheme honours `{key}`. Remove it, or change `scheme`."
            )
    if "at" in given:
        given["at"] = _moments(given["at"], timelines, hypotheses, given.get("clip", False))
    if "named" in given:
        given["named"] = tuple(given["named"])
        check_named(given["named"], hypotheses, ("options", "named"))
    options = Options(**given)
    _check_bins(options, scheme, timelines)
    return options


def options_json(options: Options, scheme: Scheme) -> dict[str, Any]:
    values = {key: getattr(options, key) for key in _COMMON + _OWN[scheme]}
    values["named"] = [graph_json(structure) for structure in options.named]
    return {key: list(value) if isinstance(value, tuple) else value for key, value in values.items()}


def _moments(at: Floats | str, timelines: Sequence[Timeline], hypotheses: Hypotheses, clip: bool) -> tuple[float, ...]:
    where = ("options", "at")
    start, end = min(timeline.start for timeline in timelines), max(timeline.end for timeline in timelines)
    if isinstance(at, str):
        series = [times for each in timelines for times in (*each.events.values(), *each.interventions.values())]
        at = np.concatenate(series) if series else np.array([start])
    if not len(at):
        return ()
    outside = (at < start) | (at > end)
    if outside.any() and not clip:
        raise invalid(
            where,
            f"{shown(at[outside][0])} lies outside the watch, from {shown(start)} to {shown(end)}. Give times on "
            "the timeline's own clock, or set `options.clip` to drop those outside.",
        )
    times = np.unique(at[~outside])
    most = limits.TRAJECTORY_ROWS // len({link[:2] for link in hypotheses.allowed_links})
    if len(times) > most:
        raise invalid(where, f"This asks for {len(times):,} times. With so many links, list at most {most:,}.")
    return tuple(times.tolist())


def _check_bins(options: Options, scheme: Scheme, timelines: Sequence[Timeline]) -> None:
    counted = next((index for index, timeline in enumerate(timelines) if timeline.counts), None)
    if counted is None:
        if options.extrapolate:
            raise invalid(("options", "extrapolate"), "Only `counts` can be extrapolated. Give counts, or remove this.")
        if options.lag != _DEFAULTS.lag and options.bin_width is None:
            raise invalid(("options", "lag"), "`lag` picks a point in each bin. Give `bin_width` too, or remove this.")
    elif scheme != "rate":
        raise invalid(
            ("timelines", counted, "counts"), "Only the rate scheme reads `counts`. Give `events`, or change `scheme`."
        )
