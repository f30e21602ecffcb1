"""One family's terms, from its parents' profiles at a chunk of samples."""

import math

from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import GENERATIVE, PREVENTATIVE, ZERO
from causaltime.kernels.logs import log_add
from causaltime.kernels.vectors import LANES, filled, if_less, load, load_some, log, store, sum_of
from causaltime.model.arrays import Floats, Records, Relations
from causaltime.schemes.rate.samples import GENERATES, PREVENTS

NO_FAILURE = 2**62

_FAINT = 1e-150
_RATE, _WEIGHT = range(2)
_LOOSE, _INTEGRAL = -2, -1
_LEAST_RUN = 4


@loop
def mark_runs(samples: Records, records: Records, rates: Floats) -> int:
    """Find the runs of samples that can be tallied eight at a time. Returns how many samples are in none.

    A run is part of an integral with no count, or else single events in one slot. Each sample holds the length left.
    """
    length, kind, loose = 0, _LOOSE, 0
    for index in range(len(samples) - 1, -1, -1):
        sample, observation = samples[index], records[samples[index]["observation"]]
        own = _LOOSE if sample["seen"] or sample["closes"] else _INTEGRAL
        if observation["bins"] == 1 and observation["count"] == 1.0 and not observation["charged"]:
            own = observation["slot"] if observation["most"] == math.inf else _LOOSE
        length, kind = length + 1 if own == kind else 1, own
        sample["run"], rates[_WEIGHT, index] = length if own != _LOOSE and length >= _LEAST_RUN else 0, sample["weight"]
        loose += sample["run"] == 0
    return loose


@loop
def _sum_run(rates: Floats, first: int, last: int, of_logs: bool) -> float:
    """The sum of the weighted rates, or of their logs. That is NaN if one is too faint."""
    total = filled(0.0)
    for at in range(first, last, LANES):
        means = load_some(rates[_RATE], at, last - at, 1.0) * load_some(rates[_WEIGHT], at, last - at, 1.0 * of_logs)
        total += (
            if_less(_FAINT, means, if_less(means, 1.0 / _FAINT, log(means), math.nan), math.nan) if of_logs else means
        )
    return sum_of(total)


@loop
def tally(
    relations: Relations,
    background: float,
    profiles: Floats,
    samples: Records,
    records: Records,
    rates: Floats,
    carried: Floats,
    totals: Floats,
) -> int:
    """Add the observations that close here to `totals[slot]`. Returns the first that is impossible."""
    size = len(samples)
    for at in range(0, size, LANES):
        store(rates, at, filled(background))
    for relation, role in ((GENERATIVE, GENERATES), (PREVENTATIVE, PREVENTS)):
        for cause in range(len(relations)):
            for at in range(0, size if relations[cause] == relation else 0, LANES):
                profile = load(profiles[cause, role], at)
                profile = if_less(profile, 0.0, 0.0, profile)
                store(rates, at, load(rates, at) + profile if role == GENERATES else load(rates, at) * profile)

    mean, faint, failure = carried[0], carried[1], NO_FAILURE
    # Single events are multiplied up, which saves nearly every log.
    product, slot = 1.0, records[samples[0]["observation"]]["slot"]
    following = failed = ZERO
    while following < size:
        index, following = following, following + 1
        sample, rate = samples[index], rates[_RATE, index]
        if sample["run"] and following > failed:
            total = _sum_run(rates, index, index + sample["run"], sample["seen"] != 0)
            if not math.isnan(total):
                mean, following = mean if sample["seen"] else mean + total, index + sample["run"]
                totals[records[sample["observation"]]["slot"]] += total if sample["seen"] else 0.0
                continue
            failed = index + sample["run"]
        if rate < _FAINT and sample["seen"]:
            faint = log_add(faint, _log_rate(relations, background, profiles, index) + math.log(sample["weight"]))
        else:
            mean += rate * sample["weight"]
        if not sample["closes"]:
            continue
        observation = records[sample["observation"]]
        if observation["slot"] != slot or not 1e-100 < product < 1e100:
            totals[slot] += math.log(product)
            product, slot = 1.0, observation["slot"]
        mean, count = min(mean, observation["most"]), observation["count"]
        if observation["charged"]:
            totals[slot] -= mean
        if count == 1.0 and faint == -math.inf and _FAINT < mean < 1.0 / _FAINT:
            product *= mean
        elif count:
            log_mean = log_add(math.log(mean), faint)
            totals[slot] += count * log_mean - observation["log_factorial"]
            failure = min(failure, sample["observation"]) if log_mean == -math.inf else failure
        mean, faint = 0.0, -math.inf
    totals[slot] += math.log(product)
    carried[0], carried[1] = mean, faint
    return failure


@loop
def _log_rate(relations: Relations, background: float, profiles: Floats, index: int) -> float:
    added, spared = math.log(background), 0.0
    for cause in range(len(relations)):
        if relations[cause] == GENERATIVE:
            added = log_add(added, _log_of(profiles[cause, GENERATES, index]))
        elif relations[cause] == PREVENTATIVE:
            spared += _log_of(profiles[cause, PREVENTS, index])
    return added + spared


@loop
def _log_of(stored: float) -> float:
    return stored if stored < 0.0 else math.log(stored)
