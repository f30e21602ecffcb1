"""What a table of cues depends on. Timelines and effects with equal designs share one table."""

from collections import Counter
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from causaltime.model.hypotheses import Graphs, Hypotheses, Relation
from causaltime.model.parameters import LinkModel, Model
from causaltime.model.question import Question

Types = tuple[Relation, ...]


class Cause(NamedTuple):
    types: Types
    """Those that its link may have."""
    interventions: int
    own: LinkModel | None
    """Its link's own parameters, under no name."""


class Design(NamedTuple):
    model: Model
    """With the effect's own background, and no entries."""
    length: float
    opened: bool
    """Whether the effect has an opening event."""
    causes: tuple[Cause, ...]
    """Names play no part."""
    step: float
    window: float | None
    simulations: int
    seed: int

    @property
    def interventions(self) -> int:
        return sum(cause.interventions for cause in self.causes)


def designs(question: Question) -> dict[Design, list[tuple[str, int]]]:
    """Each design with its effects and timeline indices. A timeline in which no cause is active has none."""
    options, types = question.options, _link_types(question.hypotheses)
    causes = sorted({cause for allowed in types.values() for cause in allowed})
    alike: dict[tuple[str, float, bool, tuple[int, ...]], list[tuple[str, int]]] = {}
    for index, timeline in enumerate(question.timelines):
        events, interventions = timeline.events, timeline.interventions
        sizes = tuple(len(events.get(cause, ())) + len(interventions.get(cause, ())) for cause in causes)
        for effect in types if any(sizes) else ():
            opened = effect in events and bool(events[effect][0] == timeline.start)
            alike.setdefault((effect, timeline.length, opened, sizes), []).append((effect, index))
    found: dict[Design, list[tuple[str, int]]] = {}
    for (effect, length, opened, sizes), places in alike.items():
        model, entries = _of_effect(question.model, effect)
        # Under `roots` even a silent parent takes the background away.
        active = [
            Cause(types[effect][cause], size, entries.get(cause))
            for cause, size in zip(causes, sizes, strict=True)
            if size or model.background_on == "roots"
        ]
        # Equal spans differ in their last digits when clocks start at different times.
        design = Design(
            model,
            float(f"{length:.9g}"),
            opened,
            tuple(sorted(active, key=lambda cause: (*cause[:2], repr(cause.own)))),
            options.resolution or 0.0,
            options.window,
            options.simulations,
            options.seed,
        )
        found.setdefault(design, []).extend(places)
    return found


@lru_cache(maxsize=256)
def _of_effect(model: Model, effect: str) -> tuple[Model, dict[str, LinkModel]]:
    """The model as one effect has it, and its links' entries by cause."""
    entries = {link.cause: replace(link, cause="-", effect="-") for link in model.links if link.effect == effect}
    return replace(model, background=model.background_of(effect).law, links=(), nodes=()), entries


def _link_types(space: Hypotheses) -> dict[str, dict[str, Types]]:
    """By effect, then cause."""
    causes = {link.cause for link in space.allowed_links}
    types: dict[str, dict[str, Types]] = {effect: dict.fromkeys(causes, ()) for effect in space.scored_nodes}
    for link in space.allowed_links:
        types[link.effect][link.cause] += (link.relation,)
    always = set()
    if not isinstance(space, Graphs):
        uses = Counter(link[:2] for structure in space.structures for link in structure.links)
        always = {pair for pair, count in uses.items() if count == len(space.structures)}
    return {
        effect: {cause: kinds if (cause, effect) in always else (Relation.NONE, *kinds) for cause, kinds in own.items()}
        for effect, own in types.items()
    }
