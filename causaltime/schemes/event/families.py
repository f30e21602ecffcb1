"""The loop over draws, families and timelines, kept in one kernel because it runs millions of times a request."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import kernel, subroutine
from causaltime.kernels.constants import GENERATIVE, PREVENTATIVE
from causaltime.model.arrays import Floats
from causaltime.schemes.event.causes import (
    CAUSE,
    LAW,
    Activations,
    Episode,
    Records,
    first_orphan,
    gather,
    set_law,
    set_laws,
)
from causaltime.schemes.event.effort import Effort
from causaltime.schemes.event.episode import score_episode
from causaltime.schemes.event.subsets import Workspace, sum_by_subsets
from causaltime.schemes.evidence import Evidence
from causaltime.schemes.likelihood import BACKGROUND_RATE, BACKGROUND_SHAPE, Families, Values

NO_DETAIL, CUTS, TRACES = range(3)
"""What is wanted of each episode besides its score."""

STRETCH = np.dtype([("timeline", np.int64), ("since", np.float64), ("until", np.float64)])
"""The part of one timeline between two of a family's cuts."""


class Detail(NamedTuple):
    family: int
    timeline: int
    cuts: Floats
    rows: Floats


@subroutine
def _within(episode: Episode, since: float, until: float) -> Episode:
    """A cut is at an event, which is a tick of a regular background."""
    events, blocks = episode.events, episode.blocks
    return Episode(
        events[np.searchsorted(events, since, "right") : np.searchsorted(events, until, "right")],
        blocks[np.searchsorted(blocks[:, 0], since) : np.searchsorted(blocks[:, 0], until)],
        since,
        min(until, episode.watched),
        episode.opened or since > 0.0,
        until < math.inf,
    )


@kernel
def score_families(
    evidence: Evidence,
    activations: Activations,
    families: Families,
    stretches: Records,
    values: Values,
    factorised: bool,
    effort: Effort,
    seed: int,
    most_work: float,
    wanted: int,
    workspace: Workspace,
) -> tuple[Floats, Floats, float, list[Detail]]:
    """Log-likelihoods and their variances, [draw, family], NaN where work or memory ran out; the work; the details.

    If there are `stretches`, each family is scored on its own one alone.
    """
    np.random.seed(seed)
    draws, timelines = len(values.links), len(evidence.lengths)
    log_likelihood = np.full((draws, len(families.effect)), math.nan)
    variance = np.zeros((draws, len(families.effect)))
    longest = 0
    for timeline in range(timelines):
        longest = max(longest, activations.starts[timeline + 1] - activations.starts[timeline])
    causes, preventers, known_idle = np.empty(longest, CAUSE), np.empty(longest, CAUSE), np.empty(len(activations.time))
    delays, windows = np.empty(values.links.shape[2], LAW), np.empty(values.links.shape[2], LAW)
    backgrounds, details = np.empty(1, LAW), [Detail(0, 0, known_idle, workspace.weights) for _ in range(0)]
    work, own_links = 0.0, values.links.shape[1] > 1
    for draw in range(draws):
        for family in range(len(families.effect)):
            effect, relations = families.effect[family], families.relations[family]
            if family == 0 or own_links:
                set_laws(values.links[draw, family], delays, windows)
            if family == 0 or own_links or effect != families.effect[family - 1]:
                for index in range(len(known_idle)):
                    known_idle[index] = math.nan
            rate = values.background[draw, min(family, values.background.shape[1] - 1), BACKGROUND_RATE]
            shape = values.background[draw, min(family, values.background.shape[1] - 1), BACKGROUND_SHAPE]
            log_rate, total, prevented = math.log(rate), 0.0, False
            for relation in relations:
                prevented = prevented or relation == PREVENTATIVE
            first = stretches[family].timeline if len(stretches) else 0
            for timeline in range(first, first + 1 if len(stretches) else timelines):
                row = effect * timelines + timeline
                watched = evidence.watched[row]
                episode = Episode(
                    evidence.events[evidence.event_starts[row] : evidence.event_starts[row + 1]],
                    evidence.blocks[evidence.block_starts[row] : evidence.block_starts[row + 1]],
                    0.0,
                    watched,
                    evidence.opened[row],
                    False,
                )
                low, high = activations.starts[timeline], activations.starts[timeline + 1]
                if len(stretches):
                    episode = _within(episode, stretches[family].since, stretches[family].until)
                    low += np.searchsorted(activations.time[low:high], episode.since)
                span = (low, high, episode.watched, watched)
                count = gather(activations, span, relations, GENERATIVE, delays, known_idle, causes)
                work += 0.1 + 0.01 * count
                if rate == 0.0 and first_orphan(causes[:count], episode.events) >= 0:
                    total, variance[draw, family] = -math.inf, 0.0
                    break
                shut = (
                    gather(activations, span, relations, PREVENTATIVE, windows, known_idle, preventers)
                    if prevented
                    else 0
                )
                trying = effort
                if shut == 0 and len(episode.blocks) == 0 and (shape == 1.0 or rate == 0.0) and wanted != TRACES:
                    log_sum, dense_work = sum_by_subsets(
                        causes[:count], episode.events, log_rate, effort.subset_flops, workspace
                    )
                    work += dense_work
                    if not math.isnan(log_sum):
                        total += log_sum - rate * (episode.watched - episode.since)
                        continue
                    trying = Effort(0.0, *effort[1:])
                set_law(backgrounds[0], 1.0 / rate, shape, 1.0)
                outcome = score_episode(
                    episode, causes[:count], preventers[:shut], delays, backgrounds[0], factorised and shut > 0,
                    trying, most_work - work, wanted == TRACES, workspace,
                )  # fmt: skip
                total, work = total + outcome.log_likelihood, work + outcome.work
                variance[draw, family] += outcome.variance
                if wanted != NO_DETAIL:
                    details.append(Detail(family, timeline, outcome.cuts, outcome.rows))
                if work > most_work or not total > -math.inf:
                    break
            if work > most_work:
                return log_likelihood, variance, work, details
            log_likelihood[draw, family] = total
    return log_likelihood, variance, work, details
