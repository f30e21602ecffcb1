"""The loop over draws, families and timelines, kept in one kernel because it runs millions of times a request."""

import math

import numpy as np

from induction.arrays import Floats
from induction.event.causes import (
    CAUSE,
    GENERATIVE,
    LAW,
    PREVENTATIVE,
    Activations,
    first_orphan,
    gather,
    set_law,
    set_laws,
)
from induction.event.effort import Effort
from induction.event.episode import Episode, score_episode
from induction.event.subsets import sum_by_subsets
from induction.evidence import Evidence
from induction.jit import kernel
from induction.likelihood import BACKGROUND_RATE, BACKGROUND_SHAPE, Families, Values


@kernel
def score_families(
    evidence: Evidence,
    activations: Activations,
    families: Families,
    values: Values,
    factorised: bool,
    effort: Effort,
    seed: int,
    most_work: float,
    attribute: bool,
    subset_weights: Floats,
    subset_table: Floats,
) -> tuple[Floats, Floats, float, list[tuple[int, int, int, Floats]]]:
    """Log-likelihoods and their variances, [draw, family], and the work done; NaN where the work or memory ran out.

    With `attribute`, also the (draw, family, timeline, `Outcome.attributions`) of each episode.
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
    backgrounds = np.empty(1, LAW)
    attributions = [(0, 0, 0, subset_weights) for _ in range(0)]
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
            for timeline in range(timelines):
                row = effect * timelines + timeline
                events = evidence.events[evidence.event_starts[row] : evidence.event_starts[row + 1]]
                watched, opened = evidence.watched[row], 0
                active = causes[: gather(activations, timeline, relations, GENERATIVE, delays, watched, known_idle, causes)]
                work += 0.1 + 0.004 * (activations.starts[timeline + 1] - activations.starts[timeline])
                if rate == 0.0 and first_orphan(active, events) >= 0:
                    total, variance[draw, family] = -math.inf, 0.0
                    break
                if prevented:
                    opened = gather(activations, timeline, relations, PREVENTATIVE, windows, watched, known_idle, preventers)
                plain = opened == 0 and evidence.block_starts[row] == evidence.block_starts[row + 1]
                trying = effort
                if plain and (shape == 1.0 or rate == 0.0) and not attribute:
                    log_sum, dense_work = sum_by_subsets(
                        active, events, log_rate, effort.subset_flops, subset_weights, subset_table
                    )
                    work += dense_work
                    if not math.isnan(log_sum):
                        total += log_sum - rate * watched
                        continue
                    trying = Effort(0.0, *effort[1:])
                blocks = evidence.blocks[evidence.block_starts[row] : evidence.block_starts[row + 1]]
                set_law(backgrounds[0], 1.0 / rate, shape, 1.0)
                outcome = score_episode(
                    Episode(events, blocks, watched, evidence.opened[row]), active, preventers[:opened], delays,
                    backgrounds[0], factorised, trying, most_work - work, attribute, subset_weights, subset_table,
                )  # fmt: skip
                total, work = total + outcome.log_likelihood, work + outcome.work
                variance[draw, family] += outcome.variance
                if attribute:
                    attributions.append((draw, family, timeline, outcome.attributions))
                if work > most_work or not total > -math.inf:
                    break
            if work > most_work:
                return log_likelihood, variance, work, attributions
            log_likelihood[draw, family] = total
    return log_likelihood, variance, work, attributions
