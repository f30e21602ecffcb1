"""Which activation caused each event, averaged over families and draws: the thesis's actual causation."""

from collections import defaultdict

import numpy as np

from causaltime.kernels.chance import new_stream
from causaltime.kernels.thinning import thin
from causaltime.model.answer import Attribution
from causaltime.model.arrays import Floats, Ints
from causaltime.model.question import Question
from causaltime.model.timeline import Timeline
from causaltime.schemes.event.effort import for_attribution
from causaltime.schemes.event.families import TRACES
from causaltime.schemes.event.scorer import Scorer
from causaltime.schemes.likelihood import Families, Values

LEAST_CHANCE = 1e-9
"""Less likely causes are left out."""
_MOST_TERMS, _LEAST_WEIGHT = 512, 1e-12
"""Of the families and draws that are averaged, for each effect."""


def attribute(
    scorer: Scorer, question: Question, families: Families, values: Values, weights: Floats, rng: np.random.Generator
) -> tuple[Attribution, ...]:
    """`weights` is the posterior of each [draw, family]. Tied events share one record, as do tied causes."""
    nodes, timelines, evidence = question.hypotheses.nodes, question.timelines, scorer.evidence
    found: list[Attribution] = []
    for own in families.by_effect():
        effect = int(families.effect[own[0]])
        # Family by family: draws weigh alike, so an even stride across them would hit the same families in each.
        kept = weights[:, own].T.flatten()
        kept[kept < _LEAST_WEIGHT] = 0.0
        thin(kept, _MOST_TERMS, -1, new_stream(rng))
        family, draw = np.divmod(np.flatnonzero(kept > 0), len(weights))
        family, shares = own[family], kept[kept > 0] / kept[kept > 0].sum()
        terms = values.at(draw[np.newaxis], family)
        members = Families(families.effect[family], families.relations[family])
        scores, details = scorer.run(members, terms, for_attribution(len(family)), rng, TRACES)
        scores.computed()
        by_timeline = defaultdict(list)
        for detail in details:
            by_timeline[detail.timeline].append(detail.outcome.rows * (1, 1, 1, shares[detail.family]))
        for index, timeline in enumerate(timelines):
            row = effect * len(timelines) + index
            events = evidence.events[evidence.event_starts[row] : evidence.event_starts[row + 1]]
            pairs = np.concatenate([np.empty((0, 4)), *by_timeline[index]])
            rows = _by_event(_as_given(timeline, events), pairs, timeline)
            found += [
                Attribution(
                    index, nodes[effect], time, None if node < 0 else nodes[node], None if node < 0 else since, chance
                )
                for time, node, since, chance in rows
            ]
    return tuple(sorted(found, key=lambda each: (each.timeline, each.time, each.node, -each.probability)))


def _by_event(events: Floats, pairs: Floats, timeline: Timeline) -> list[tuple[float, int, float, float]]:
    """(time, cause's node or -1 for the background, cause's time, chance), from `plan.taken_pairs` rows."""
    times, place, ties = np.unique(events, return_inverse=True, return_counts=True)
    event = place[pairs[:, 0].astype(np.int64)]
    keys, which = np.unique(
        np.column_stack((event, pairs[:, 1], _as_given(timeline, pairs[:, 2]))), axis=0, return_inverse=True
    )
    chances = np.bincount(which.ravel(), pairs[:, 3] / ties[event], len(keys))
    caused = keys[:, 0].astype(np.int64)
    rest = 1.0 - np.bincount(caused, chances, len(times))
    rows = [
        *zip(
            times[caused].tolist(),
            keys[:, 1].astype(np.int64).tolist(),
            keys[:, 2].tolist(),
            chances.tolist(),
            strict=True,
        ),
        *((time, -1, 0.0, chance) for time, chance in zip(times.tolist(), rest.tolist(), strict=True)),
    ]
    return [(*row[:3], min(row[3], 1.0)) for row in rows if row[3] >= LEAST_CHANCE]


def _as_given(timeline: Timeline, times: Floats) -> Floats:
    """The caller's own numbers for these times, which the kernels' clock may have moved a little."""
    given = np.unique(np.concatenate([[timeline.start], *timeline.events.values(), *timeline.interventions.values()]))
    return given[((given[1:] + given[:-1]) / 2 - timeline.start).searchsorted(times)]


def tie_shares(scorer: Scorer, families: Families, values: Values, ticks: Ints, rng: np.random.Generator) -> Floats:
    """As `Likelihood.tie_shares`."""
    evidence, effort = scorer.evidence, for_attribution(len(values.links) * len(families.effect))
    shares = np.zeros((len(values.links), len(families.effect), ticks.max() + 1, families.relations.shape[1]))
    scores, details = scorer.run(families, values, effort, rng, TRACES)
    scores.computed()
    if details:
        sizes, pairs = (
            [len(each.outcome.rows) for each in details],
            np.concatenate([each.outcome.rows for each in details]),
        )
        draw, family, timeline = np.array([each[:3] for each in details]).repeat(sizes, axis=0).T
        event = evidence.event_starts[families.effect[family] * len(evidence.lengths) + timeline] + pairs[:, 0].astype(
            int
        )
        tied = (ticks[event] >= 0) & (evidence.events[event] - pairs[:, 2] < evidence.step / 2)
        np.add.at(shares, (draw[tied], family[tied], ticks[event[tied]], pairs[tied, 1].astype(int)), pairs[tied, 3])
    return shares
