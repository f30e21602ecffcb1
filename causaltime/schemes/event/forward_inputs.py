"""Setting the forward filter to work on a question."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from causaltime.model.arrays import Floats, Ints
from causaltime.model.hypotheses import Relation
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.schemes.event.live_causes import Feed, Subject, survival_table
from causaltime.schemes.likelihood import BACKGROUND_RATE, BACKGROUND_SHAPE, Families, Values

_NO_BLOCKS, _WHOLE = np.empty((0, 2)), np.array([np.inf])


def can_follow(question: Question, families: Families, values: Values) -> bool:
    if question.options.resolution:
        return False
    memoryless = (values.background[..., BACKGROUND_SHAPE] == 1) | (values.background[..., BACKGROUND_RATE] == 0)
    return values.links.shape[1] == 1 and bool(memoryless.all()) and Relation.PREVENTATIVE not in families.relations


def subject(
    families: Families, values: Values, own: Ints, draw: int, timeline: Timeline, nodes: Sequence[str], once: bool
) -> Subject:
    """For the families `own`, which share an effect."""
    node, backgrounds = int(families.effect[own[0]]), values.background[draw]
    rates = backgrounds[np.minimum(own, len(backgrounds) - 1), BACKGROUND_RATE]
    blocks = timeline.blocks.get(nodes[node], _NO_BLOCKS) - timeline.start
    links = values.links[draw, 0, min(node, values.links.shape[2] - 1)]
    return Subject(
        node,
        families.relations[own] != 0,
        links,
        rates,
        blocks,
        once,
        np.empty((len(links), 0, 2)),
    )


def tabulated(node: Subject) -> Subject:
    """With its delays' survival read from tables, which is several times as quick and good to 1e-4."""
    return node._replace(survivals=_tables(tuple(map(tuple, node.links.tolist()))))


@lru_cache(maxsize=64)
def _tables(links: tuple[tuple[float, ...], ...]) -> Floats:
    tables = {link: survival_table(np.array(link)) for link in set(links)}
    return np.stack([tables[link] for link in links])


def feed(timeline: Timeline, nodes: Sequence[str]) -> Feed:
    """On a clock that starts at zero."""
    series = [(timeline.events.get(node, ()), index, False) for index, node in enumerate(nodes)]
    series += [(timeline.interventions.get(node, ()), index, True) for index, node in enumerate(nodes)]
    parts, indices, given = zip(*series, strict=True)
    times, sizes = np.concatenate(parts) - timeline.start, list(map(len, parts))
    order = times.argsort(kind="stable")
    flags = (np.array(given).repeat(sizes) | (times == 0))[order]
    return Feed(times[order], np.array(indices).repeat(sizes)[order], flags, np.array([0, len(times)]), _WHOLE)
