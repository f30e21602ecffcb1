"""Every family's log-likelihood at every draw. Families with the same link parameters share each parent's profile."""

import math
from typing import NamedTuple

from causaltime.kernels.compiling import kernel, loop
from causaltime.kernels.constants import GENERATIVE, NO, PREVENTATIVE, ZERO
from causaltime.model.arrays import Floats, Ints
from causaltime.schemes.evidence import Evidence
from causaltime.schemes.likelihood import (
    BACKGROUND_RATE,
    DELAY_MEAN,
    DELAY_SHAPE,
    STRENGTH,
    WINDOW_MEAN,
    WINDOW_SHAPE,
    WINDOW_STRENGTH,
    Families,
    Values,
)
from causaltime.schemes.rate.observations import Observations, Records
from causaltime.schemes.rate.profiles import added_rate, spared_share
from causaltime.schemes.rate.response import DENSITY, MASS, prepare
from causaltime.schemes.rate.samples import GENERATES, PREVENTS, SPANS, Parents, draw_samples
from causaltime.schemes.rate.tally import tally

_WORK_PER_GROUP, _WORK_PER_TALLY = 0.2, 0.004


class Rules(NamedTuple):
    by_peak: bool
    profile: int
    """WINDOW or PULSE."""
    bin_width: float
    error: float
    """What quadrature aims at, for each activation."""


class Workspace(NamedTuple):
    parents: Parents
    crowds: Floats
    samples: Records
    profiles: Floats
    """[cause, role, sample]"""
    rates: Floats
    """[sample]"""
    carried: Floats
    """[family, 2]: the mean so far of an observation that spans chunks, and the log of its parts too faint to add."""


@kernel
def score_families(
    evidence: Evidence,
    observations: Observations,
    families: Families,
    values: Values,
    rules: Rules,
    room: Workspace,
    prevented: Ints,
    headroom: float,
    totals: Floats,
    failures: Ints,
) -> float:
    """Add to `totals[draw, family, slot]`, and lower `failures[family]` to its first impossible observation.

    Returns the work done, and gives up once that passes `headroom`.
    """
    parents, count, work = room.parents, len(families.effect), 0.0
    for draw in range(len(totals)):
        links, background, first = values.links[draw], values.background[draw], 0
        while first < count:
            last, node = _group_end(families.effect, links, first), families.effect[first]
            for family in range(first, last):
                room.carried[family, 0], room.carried[family, 1] = 0.0, -math.inf
            for prevention in range(2):
                least = _gather(families, prevented, prevention, first, last, background, parents)
                if least == math.inf:
                    continue
                _prepare(parents, links[min(first, len(links) - 1)], rules)
                index, end, cursor = observations.starts[node], observations.starts[node + 1], 0.0
                records, error = observations.records, rules.error * prevention
                work += _WORK_PER_GROUP
                while index < end:
                    size, index, cursor = draw_samples(
                        evidence, parents, records, node, index, end, cursor, error, room.samples
                    )
                    samples = room.samples[:size]
                    for cause in range(len(parents.used)):
                        added, spared = room.profiles[cause, GENERATES], room.profiles[cause, PREVENTS]
                        if parents.used[cause, GENERATES]:
                            work += added_rate(evidence, room.crowds, parents, cause, least, samples, added)
                        if parents.used[cause, PREVENTS]:
                            work += spared_share(evidence, room.crowds, parents, cause, samples, spared)
                    for family in range(first, last):
                        total = totals[draw, family]
                        if prevented[family] != prevention or total[0] == -math.inf:
                            continue
                        rate = background[min(family, len(background) - 1), BACKGROUND_RATE]
                        relations, carried = families.relations[family], room.carried[family]
                        failure = tally(relations, rate, room.profiles, samples, records, room.rates, carried, total)
                        failures[family] = min(failures[family], failure)
                        work += _WORK_PER_TALLY * size
                    if work > headroom:
                        return work
            first = last
    return work


@loop
def _group_end(effects: Ints, links: Floats, first: int) -> int:
    for family in range(first + 1, len(effects)):
        if effects[family] != effects[first]:
            return family
        for cause in range(links.shape[1] if len(links) > 1 else 0):
            for column in range(links.shape[2]):
                if links[family, cause, column] != links[first, cause, column]:
                    return family
    return len(effects)


@loop
def _gather(
    families: Families, prevented: Ints, prevention: int, first: int, last: int, background: Floats, parents: Parents
) -> float:
    """Mark the parents of those families that have prevention, or that lack it. Returns their least background."""
    least = math.inf
    for cause in range(len(parents.used)):
        parents.used[cause, GENERATES] = parents.used[cause, PREVENTS] = False
    for family in range(first, last):
        if prevented[family] == prevention:
            least = min(least, background[min(family, len(background) - 1), BACKGROUND_RATE])
            for cause in range(len(parents.used)):
                parents.used[cause, GENERATES] |= families.relations[family, cause] == GENERATIVE
                parents.used[cause, PREVENTS] |= families.relations[family, cause] == PREVENTATIVE
    return least


@loop
def _prepare(parents: Parents, links: Floats, rules: Rules) -> None:
    for cause in range(len(parents.used)):
        link, responses = links[min(cause, len(links) - 1)], parents.responses[min(cause, len(links) - 1)]
        if parents.used[cause, GENERATES]:
            delay = link[DELAY_MEAN], link[DELAY_SHAPE], link[STRENGTH]
            prepare(responses[GENERATES], ZERO + DENSITY, *delay, rules.by_peak, 0.0)
            prepare(responses[SPANS], ZERO + MASS, *delay, rules.by_peak, rules.bin_width)
        if parents.used[cause, PREVENTS]:
            window = link[WINDOW_MEAN], link[WINDOW_SHAPE], link[WINDOW_STRENGTH]
            prepare(responses[PREVENTS], rules.profile, *window, NO, 0.0)
