"""Checks that need more than one part of a question."""

import copy
from bisect import bisect
from collections.abc import Collection, Iterable, Sequence

from causaltime.model import checks, limits
from causaltime.model.errors import Path, Refusal, inside
from causaltime.model.hypotheses import Hypotheses, Link, Relation, Structure
from causaltime.model.parameters import Model, Prevention
from causaltime.model.timeline import SERIES, Timeline, too_short
from causaltime.model.wording import listing, shown, suggestion


def without(timelines: Iterable[Timeline], ignored: Collection[str], nodes: Collection[str]) -> tuple[Timeline, ...]:
    """The timelines, less the ignored nodes."""
    example = "a Timeline, or a data frame in place of the list"
    kept = checks.each(
        timelines, lambda each: checks.instance(each, Timeline, example), 1, limits.TIMELINES, ("timelines",)
    )
    if both := set(nodes).intersection(ignored):
        raise Refusal(
            ("options", "ignore"), f"{shown(min(both))} is in the hypotheses. Take it out of one or the other."
        )
    kept = tuple(map(copy.copy, kept)) if ignored else kept
    for timeline in kept if ignored else ():
        for kind in SERIES:
            series = {node: values for node, values in getattr(timeline, kind).items() if node not in ignored}
            checks.settle(timeline, **{kind: series})
    return kept


def check_timelines(timelines: Sequence[Timeline], nodes: Collection[str], once: bool, running: bool) -> None:
    """If `running`, the last is still under way, and may have only just begun."""
    size, known = 0, set(nodes)
    try:
        for index, timeline in enumerate(timelines):
            size += check_timeline(timeline, known, once, running and index == len(timelines) - 1)
    except Refusal:
        with inside("timelines", index):
            raise
    if size > limits.ACTIVATIONS:
        raise Refusal(("timelines",), f"These hold {size:,} times and counts. Send at most {limits.ACTIVATIONS:,}.")


def check_timeline(timeline: Timeline, nodes: Collection[str], once: bool, running: bool = False) -> int:
    """Returns how many times, blocks and counts it holds."""
    if timeline.length < limits.SMALLEST and not (running and timeline.length == 0):
        raise too_short(timeline.start)
    size = 0
    for kind in SERIES:
        for node, values in getattr(timeline, kind).items():
            size += len(values)
            if node not in nodes:
                raise Refusal(
                    (kind, node),
                    f"{shown(node)} is not among the nodes, which are {listing(sorted(nodes))}."
                    f"{suggestion(node, nodes)} Correct it, add it to the nodes, or list it in `options.ignore`.",
                )
            if once and kind != "blocks" and (fired := _firings(timeline, node)) > 1:
                detail = (
                    f"{shown(node)} fires {fired} times, but `model.once` allows one. Keep the first, or turn it off."
                )
                raise Refusal((kind, node), detail)
    return size


def _firings(timeline: Timeline, node: str) -> int:
    counted = int(timeline.counts[node].sum()) if node in timeline.counts else 0
    return len(timeline.events.get(node, ())) + len(timeline.interventions.get(node, ())) + counted


def check_entries(model: Model, links: Collection[Link] | None, effects: Collection[str]) -> None:
    """An entry that could never apply is likelier a slip than meant. With no `links`, any link may be."""
    allowed = set(links or ()) if model.links else set()
    for index, entry in enumerate(() if links is None else model.links):
        generates, prevents = (Link(entry.cause, entry.effect, kind) in allowed for kind in list(Relation)[1:])
        pair = f"from {shown(entry.cause)} to {shown(entry.effect)}"
        if not (generates or prevents):
            raise Refusal(("links", index), f"No structure has a link {pair}. Correct the names, or remove this entry.")
        if (
            not prevents
            and entry.prevention != Prevention()
            and (entry.delay, entry.strength, entry.peak) == (None,) * 3
        ):
            detail = f"No structure has a preventative link {pair}. Allow that relation, or remove this entry."
            raise Refusal(("links", index, "prevention"), detail)
    for index, own in enumerate(model.nodes):
        if own.node not in effects:
            raise Refusal(
                ("nodes", index, "node"),
                f"{shown(own.node)} is not among the nodes whose events are explained, which are "
                f"{listing(sorted(effects))}.{suggestion(own.node, effects)} Correct it, or remove this entry.",
            )


def check_named(named: Sequence[Structure], space: Hypotheses) -> None:
    """Refuse a structure that the space does not hold. One graph may be given under several names."""
    where = ("options", "named")
    checks.distinct((each.title for each in named), "has the same name as", where)
    for index, structure in enumerate(named):
        check_member(structure, space, (*where, index))


def check_member(structure: Structure, space: Hypotheses, where: Path = ()) -> None:
    # Allowed links are sorted, and there may be thousands.
    allowed = space.allowed_links
    strays = [link for link in structure.links if allowed[bisect(allowed, link) - 1] != link]
    if reason := f"they do not allow {shown(strays[0].name)}" if strays else space.exclusion(structure.links):
        raise Refusal(where, f"This lies outside the hypotheses: {reason}. Widen them, or remove it.")


def check_resolution(resolution: float | None, duration: float) -> None:
    if resolution and not 1 <= duration / resolution <= limits.CLOCK_TICKS:
        raise Refusal(
            ("options", "resolution"),
            f"The longest timeline has {duration / resolution:.3g} steps of this clock. Keep that from 1 to "
            f"{limits.CLOCK_TICKS:g}: give the step in the timelines' own unit.",
        )
