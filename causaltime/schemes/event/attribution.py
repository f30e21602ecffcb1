"""Which activation caused each event, averaged over families and draws: the thesis's actual causation."""

from collections import defaultdict

import numpy as np

from causaltime.model.answer import Attribution
from causaltime.model.arrays import Floats
from causaltime.model.question import Question
from causaltime.schemes.event.effort import for_attribution
from causaltime.schemes.event.families import TRACES
from causaltime.schemes.event.scorer import Scorer, finished
from causaltime.schemes.likelihood import Families, Values

LEAST_CHANCE = 1e-9
"""Less likely causes are left out."""
_MOST_TERMS = 512


def attribute(
    scorer: Scorer, question: Question, families: Families, values: Values, weights: Floats, rng: np.random.Generator
) -> tuple[Attribution, ...]:
    """`weights` is the posterior of each [draw, family]. Tied events share one record, as do tied causes."""
    nodes, timelines, evidence = question.hypotheses.nodes, question.timelines, scorer.evidence
    found: list[Attribution] = []
    for own in families.by_effect():
        effect = int(families.effect[own[0]])
        # Family by family: draws weigh alike, so an even stride across them would hit the same families in each.
        kept = _thinned(weights[:, own].T.ravel(), rng)
        family, draw = np.divmod(np.flatnonzero(kept), len(weights))
        family, shares = own[family], kept[kept > 0] / kept.sum()
        terms = values.at(draw[np.newaxis], family)
        members = Families(families.effect[family], families.relations[family])
        scores, details = scorer.run(members, terms, for_attribution(len(family)), rng, TRACES)
        finished(scores)
        by_timeline = defaultdict(list)
        for detail in details:
            by_timeline[detail.timeline].append(detail.rows * (1, 1, 1, shares[detail.family]))
        for index, timeline in enumerate(timelines):
            row = effect * len(timelines) + index
            events = evidence.events[evidence.event_starts[row] : evidence.event_starts[row + 1]]
            pairs = np.concatenate([np.empty((0, 4)), *by_timeline[index]])
            # Report the caller's own numbers, which the shift to a clock from zero may have rounded.
            given = {
                time - timeline.start: time
                for series in (timeline.events, timeline.interventions)
                for times in series.values()
                for time in times.tolist()
            }
            for time, node, cause_time, chance in _by_event(events, pairs):
                cause = (None, None) if node < 0 else (nodes[node], given[cause_time])
                found.append(Attribution(index, nodes[effect], given[time], cause[0], cause[1], chance))
    return tuple(sorted(found, key=lambda each: (each.timeline, each.time, each.node, -each.probability)))


def _by_event(events: Floats, pairs: Floats) -> list[tuple[float, int, float, float]]:
    """(time, cause's node or -1 for the background, cause's time, chance), from `plan.taken_pairs` rows."""
    times, place, ties = np.unique(events, return_inverse=True, return_counts=True)
    event = place[pairs[:, 0].astype(np.int64)]
    keys, which = np.unique(np.column_stack((event, pairs[:, 1:3])), axis=0, return_inverse=True)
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


def _thinned(weights: Floats, rng: np.random.Generator) -> Floats:
    """The same weights in expectation, with all but about `_MOST_TERMS` set to zero."""
    weights = np.where(weights > 1e-12, weights, 0.0)
    if np.count_nonzero(weights) <= _MOST_TERMS:
        return weights
    ranked = np.sort(weights)[::-1]
    unit = (ranked[::-1].cumsum()[::-1][:_MOST_TERMS] / np.arange(_MOST_TERMS, 0, -1)).min()
    small = np.where(weights < unit, weights, 0.0)
    drawn = np.diff(np.floor(small.cumsum() / unit + rng.random()), prepend=0.0)
    return np.asarray(weights - small + unit * drawn)
