"""What a table of cues depends on. Timelines and effects with equal designs share one table."""

from collections import Counter
from typing import NamedTuple

from causaltime.model.hypotheses import Hypotheses, LinkSpace, Relation
from causaltime.model.parameters import Model
from causaltime.model.question import Question

Types = tuple[Relation, ...]


class Design(NamedTuple):
    model: Model
    length: float
    opened: bool
    """Whether the effect has an opening event."""
    causes: tuple[tuple[Types, int], ...]
    """The link types that each active cause may have, and its number of interventions. Names play no part."""
    window: float | None
    simulations: int
    seed: int

    @property
    def interventions(self) -> int:
        return sum(count for _, count in self.causes)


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
        active = sorted((types[effect][cause], size) for cause, size in zip(causes, sizes, strict=True) if size)
        # Equal spans differ in their last digits when clocks start at different times.
        design = Design(
            question.model,
            float(f"{length:.9g}"),
            opened,
            (*active,),
            options.window,
            options.simulations,
            options.seed,
        )
        found.setdefault(design, []).extend(places)
    return found


def _link_types(space: Hypotheses) -> dict[str, dict[str, Types]]:
    """By effect, then cause."""
    causes = {link.cause for link in space.allowed_links}
    types: dict[str, dict[str, Types]] = {effect: dict.fromkeys(causes, ()) for effect in space.scored_nodes}
    for link in space.allowed_links:
        types[link.effect][link.cause] += (link.relation,)
    always = set()
    if not isinstance(space, LinkSpace):
        uses = Counter(link[:2] for structure in space.structures for link in structure.links)
        always = {pair for pair, count in uses.items() if count == len(space.structures)}
    return {
        effect: {cause: kinds if (cause, effect) in always else (Relation.NONE, *kinds) for cause, kinds in own.items()}
        for effect, own in types.items()
    }
