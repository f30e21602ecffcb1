"""One family's terms, from its parents' profiles at a chunk of samples."""

import math

from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import GENERATIVE, PREVENTATIVE
from causaltime.kernels.logs import log_add
from causaltime.model.arrays import Floats, Records, Relations
from causaltime.schemes.rate.samples import GENERATES, PREVENTS

NO_FAILURE = 2**62

_FAINT = 1e-150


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
    for index in range(size):
        rates[index] = background
    for cause in range(len(relations)):
        for index in range(size if relations[cause] == GENERATIVE else 0):
            rates[index] += max(profiles[cause, GENERATES, index], 0.0)
    for cause in range(len(relations)):
        for index in range(size if relations[cause] == PREVENTATIVE else 0):
            rates[index] *= max(profiles[cause, PREVENTS, index], 0.0)

    mean, faint, failure = carried[0], carried[1], NO_FAILURE
    # Single events are multiplied up, which saves nearly every log.
    product, slot = 1.0, records[samples[0]["observation"]]["slot"]
    for index in range(size):
        sample = samples[index]
        if rates[index] < _FAINT and sample["seen"]:
            faint = log_add(faint, _log_rate(relations, background, profiles, index) + math.log(sample["weight"]))
        else:
            mean += rates[index] * sample["weight"]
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
