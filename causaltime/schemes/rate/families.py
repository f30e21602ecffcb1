"""Every family's log-likelihood at every draw. Families with the same link parameters share each parent's profile."""

import math
from typing import NamedTuple

from causaltime.kernels.compiling import kernel, loop
from causaltime.kernels.constants import GENERATIVE, NO, PREVENTATIVE, ZERO
from causaltime.model.arrays import Floats, Ints, Records
from causaltime.schemes.evidence import Evidence
from causaltime.schemes.likelihood import BACKGROUND_RATE, DELAY, WINDOW, Families, Values
from causaltime.schemes.rate.observations import Observations
from causaltime.schemes.rate.profiles import added_rate, spared_share
from causaltime.schemes.rate.response import DENSITY, MASS, prepare
from causaltime.schemes.rate.samples import GENERATES, PREVENTS, RECORDED, SPANS, Parents, aim_at, draw_samples
from causaltime.schemes.rate.tally import mark_runs, tally

_WORK_PER_GROUP, _WORK_PER_TALLY, _WORK_PER_RATE = 0.2, 0.004, 0.0006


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
    """[one family's rate or the weight, sample]"""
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
    count, work = len(families.effect), 0.0
    for draw in range(len(totals)):
        links, background, first = values.links[draw], values.background[draw], ZERO
        while first < count:
            last, node = _group_end(families.effect, links, first), families.effect[first]
            for family in range(first, last):
                room.carried[family, 0], room.carried[family, 1] = 0.0, -math.inf
            for prevention in range(2):
                least = _gather(families, prevented, prevention, first, last, background, room.parents)
                if least == math.inf:
                    continue
                own = links[min(first, len(links) - 1), min(node, links.shape[1] - 1)]
                _prepare(room.parents, own, node, rules, evidence, prevention)
                index, end, cursor = observations.starts[node], observations.starts[node + 1], 0.0
                records, error, work = observations.records, rules.error * prevention, work + _WORK_PER_GROUP
                while index < end:
                    size, index, cursor = draw_samples(
                        evidence, room.parents, records, node, index, end, cursor, error, room.samples
                    )
                    samples = room.samples[:size]
                    work += _profile(evidence, room, least, samples)
                    group = (first, last, prevention)
                    work += _tally_each(
                        families, prevented, group, background, room, samples, records, totals[draw], failures
                    )
                    if work > headroom:
                        return work
            first = last
    return work


@loop
def _tally_each(
    families: Families,
    prevented: Ints,
    group: tuple[int, int, int],
    background: Floats,
    room: Workspace,
    samples: Records,
    records: Records,
    totals: Floats,
    failures: Ints,
) -> float:
    """Those families from the first to the last that have prevention, or that lack it. Returns the work done."""
    (first, last, prevention), loose, work = group, mark_runs(samples, records, room.rates), 0.0
    for family in range(first, last):
        if prevented[family] == prevention and totals[family, 0] > -math.inf:
            rate = background[min(family, len(background) - 1), BACKGROUND_RATE]
            relations, carried = families.relations[family], room.carried[family]
            failure = tally(relations, rate, room.profiles, samples, records, room.rates, carried, totals[family])
            failures[family] = min(failures[family], failure)
            work += _WORK_PER_TALLY * loose + _WORK_PER_RATE * len(samples)
    return work


@loop
def _profile(evidence: Evidence, room: Workspace, least_background: float, samples: Records) -> float:
    """Write what each parent in use does at the samples. Returns the work done."""
    parents, work = room.parents, 0.0
    for cause in range(len(parents.used)):
        added, spared = room.profiles[cause, GENERATES], room.profiles[cause, PREVENTS]
        if parents.used[cause, GENERATES]:
            work += added_rate(evidence, room.crowds, parents, cause, least_background, samples, added)
        if parents.used[cause, PREVENTS]:
            work += spared_share(evidence, room.crowds, parents, cause, samples, spared)
    return work


@loop
def _group_end(effects: Ints, links: Floats, first: int) -> int:
    for family in range(first + 1, len(effects)):
        if effects[family] != effects[first]:
            return family
        for cause in range(links.shape[2] if len(links) > 1 else 0):
            for column in range(links.shape[3]):
                if links[family, 0, cause, column] != links[first, 0, cause, column]:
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
def _prepare(parents: Parents, links: Floats, effect: int, rules: Rules, evidence: Evidence, prevention: int) -> None:
    for cause in range(len(parents.used)):
        link, responses = links[min(cause, len(links) - 1)], parents.responses[min(cause, len(parents.responses) - 1)]
        if parents.used[cause, GENERATES]:
            prepare(responses[GENERATES], ZERO + DENSITY, link[DELAY:], rules.by_peak, 0.0, 0.0)
            prepare(responses[SPANS], ZERO + MASS, link[DELAY:], rules.by_peak, rules.bin_width, 0.0)
        if parents.used[cause, GENERATES] and evidence.step:
            prepare(responses[RECORDED], ZERO + DENSITY, link[DELAY:], rules.by_peak, 0.0, evidence.step)
            responses[RECORDED]["law"].itself = evidence.itself if cause == effect else 0.0
        if parents.used[cause, PREVENTS]:
            prepare(responses[PREVENTS], rules.profile, link[WINDOW:], NO, 0.0, 0.0)
        for role in (GENERATES, PREVENTS):
            if prevention and parents.used[cause, role]:
                aim_at(responses[role], rules.error)
