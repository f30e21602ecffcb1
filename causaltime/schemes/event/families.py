"""The loop over draws, families and timelines, kept in one kernel because it runs millions of times a request."""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.chance import Stream
from causaltime.kernels.compiling import kernel, loop, subroutine
from causaltime.kernels.constants import GENERATIVE, PREVENTATIVE, ZERO
from causaltime.kernels.law_record import LAW
from causaltime.model.arrays import Floats, Records, Relations
from causaltime.schemes.event.bands import UNKNOWN, Bands, new_bands, sum_by_odds
from causaltime.schemes.event.causes import (
    Activations,
    Episode,
    first_orphan,
    gather,
    possible,
    set_gaps,
    set_laws,
)
from causaltime.schemes.event.effort import Effort
from causaltime.schemes.event.episode import SUMMED, Outcome, plain_outcome, score_episode
from causaltime.schemes.event.subsets import Workspace, sum_by_subsets
from causaltime.schemes.event.tilts import Tilts, for_windows
from causaltime.schemes.evidence import Evidence
from causaltime.schemes.likelihood import BACKGROUND_RATE, BACKGROUND_SHAPE, Families, Values

NO_DETAIL, CUTS, TRACES = range(3)
"""What is wanted of each episode besides its score."""

TOO_PLAIN = -1

STRETCH = np.dtype([("timeline", np.int64), ("since", np.float64), ("until", np.float64)])
"""The part of one timeline between two of a family's cuts."""


class Detail(NamedTuple):
    draw: int
    family: int
    timeline: int
    outcome: Outcome
    causes: Records
    events: Floats
    """These two are empty unless the sum over assignments is still to be done."""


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


@subroutine
def _episode(evidence: Evidence, row: int) -> Episode:
    events = evidence.events[evidence.event_starts[row] : evidence.event_starts[row + 1]]
    blocks = evidence.blocks[evidence.block_starts[row] : evidence.block_starts[row + 1]]
    return Episode(events, blocks, 0.0, evidence.watched[row], evidence.opened[row], False)


@loop
def _prevents(relations: Relations) -> bool:
    prevents = False
    for relation in relations:
        prevents = prevents or relation == PREVENTATIVE
    return prevents


@loop
def _least_rate(backgrounds: Floats) -> float:
    least = math.inf
    for family in range(len(backgrounds)):
        least = min(least, backgrounds[family, BACKGROUND_RATE] or math.inf)
    return least


@loop
def _turn_to(
    links: Floats,
    families: Families,
    family: int,
    evidence: Evidence,
    delays: Records,
    windows: Records,
    idle: Floats,
    bands: Bands,
) -> None:
    """Set the laws of a family's links and forget what rests on them, if they differ from the last family's."""
    effect = families.effect[family]
    fresh = family == 0 or len(links) > 1
    if fresh or effect != families.effect[family - 1]:
        if fresh or len(delays) > 1:
            own = links[min(family, len(links) - 1), min(effect, links.shape[1] - 1)]
            set_laws(own, effect, evidence, delays, windows)
        for index in range(len(idle)):
            idle[index], bands.width[index] = math.nan, UNKNOWN


@kernel
def score_families(
    evidence: Evidence,
    activations: Activations,
    families: Families,
    stretches: Records,
    values: Values,
    laws: int,
    factorised: bool,
    effort: Effort,
    tilts: Tilts,
    stream: Stream | None,
    most_work: float,
    wanted: int,
    workspace: Workspace,
    scores: Floats,
) -> tuple[float, int, list[Detail]]:
    """Add log-likelihoods, variances and biases to `scores` [3, draw, family], until the work runs out.

    Returns the work, how many of the [draw, family] were finished, and the details. If there are `stretches`, each
    family is scored on its own one alone. `laws` is 1 if all causes have the same.

    With no `stream` it is compiled without the general case, in a quarter of the time, and has finished `TOO_PLAIN` if
    it meets that case.
    """
    timelines, count, longest = len(evidence.lengths), len(families.effect), 0
    for timeline in range(timelines):
        longest = max(longest, activations.starts[timeline + 1] - activations.starts[timeline])
    causes, preventers, known_idle = np.empty(longest, LAW), np.empty(longest, LAW), np.empty(len(activations.time))
    delays, windows, gaps, work = np.empty(laws, LAW), np.empty(laws, LAW), np.empty(1, LAW), 0.0
    bands, places, least_rate = new_bands(len(known_idle)), np.empty(longest, np.int64), 0.0
    spare = np.empty(longest)
    details = [Detail(0, 0, 0, plain_outcome(ZERO, 0.0, 0.0, 0.0, 0.0), causes, known_idle) for _ in range(0)]
    for cell in range(len(values.links) * count):
        draw, family = divmod(cell, count)
        _turn_to(values.links[draw], families, family, evidence, delays, windows, known_idle, bands)
        least_rate = least_rate if family else _least_rate(values.background[draw])
        background, relations = (
            values.background[draw, min(family, values.background.shape[1] - 1)],
            families.relations[family],
        )
        rate, shape, prevented = background[BACKGROUND_RATE], background[BACKGROUND_SHAPE], _prevents(relations)
        first, log_rate, total = stretches[family].timeline if len(stretches) else 0, math.log(rate), 0.0
        for timeline in range(first, first + 1 if len(stretches) else timelines):
            episode = whole = _episode(evidence, families.effect[family] * timelines + timeline)
            if len(stretches):
                episode = _within(whole, stretches[family].since, stretches[family].until)
            plain = len(episode.blocks) == 0 and (shape == 1.0 or rate == 0.0) and wanted != TRACES
            uncut = episode.since == 0.0 and not episode.closed
            if plain and uncut and rate > 0.0 and not prevented and effort.subset_flops:
                log_sum, more = sum_by_odds(
                    activations, timeline, episode, relations, delays, (rate, least_rate), effort.subset_flops, bands,
                    spare, workspace.table,
                )  # fmt: skip
                work += 0.05 + more
                if not math.isnan(log_sum):
                    total += log_sum - rate * episode.watched
                    continue
            low, high = activations.starts[timeline], activations.starts[timeline + 1]
            own, idle = (
                Activations(activations.time[low:high], activations.node[low:high], activations.starts),
                known_idle[low:high],
            )
            span = episode.since, episode.watched, whole.watched
            live = causes[: gather(own, (*span, 0.0), relations, ZERO + GENERATIVE, delays, idle, causes, places)]
            shut, work = 0, work + 0.1 + 0.01 * len(live)
            if rate == 0.0 and first_orphan(live, episode.events) >= 0:
                total, scores[1, draw, family], scores[2, draw, family] = -math.inf, 0.0, 0.0
                break
            if prevented:  # A window opens after the events that its cause ties with.
                shut = gather(
                    own, (*span, 2.0 * evidence.lead), relations, ZERO + PREVENTATIVE, windows, idle, preventers, places
                )
            if plain and shut == 0:
                log_sum, more = sum_by_subsets(live, episode.events, log_rate, effort.subset_flops, workspace)
                work += more
                if not math.isnan(log_sum):
                    total += possible(log_sum, live) - rate * (episode.watched - episode.since)
                    continue
            if stream is None:
                return work, TOO_PLAIN, details
            own_tilts = for_windows(tilts, family, low, places[:shut])
            set_gaps(gaps[0], 1.0 / rate, shape)
            outcome = score_episode(
                episode, live, preventers[:shut], delays, gaps[0], factorised and shut > 0, effort,
                own_tilts, most_work - work, wanted == TRACES, stream, workspace,
            )  # fmt: skip
            total, work, left = total + outcome.log_likelihood, work + outcome.work, outcome.state != SUMMED
            scores[1, draw, family] += outcome.variance
            scores[2, draw, family] += outcome.bias
            if wanted != NO_DETAIL or left:
                rest = live[: len(live) * left].copy(), episode.events[: len(episode.events) * left]
                details.append(Detail(draw, family, timeline, outcome, *rest))
            if work > most_work or not total > -math.inf:
                break
        if work > most_work:
            return work, cell, details
        scores[0, draw, family] = total
    return work, len(values.links) * count, details
