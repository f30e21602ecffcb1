"""What one parent does at each sample: the rate that it adds, or the share that it spares.

A value too faint for a double is stored as its log, which is negative and so cannot be mistaken.
"""

import math

import numpy as np

from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import NO, ZERO
from causaltime.kernels.search import seek
from causaltime.model.arrays import Floats
from causaltime.schemes.evidence import Evidence
from causaltime.schemes.rate.observations import Records
from causaltime.schemes.rate.response import CELLS, DEPTH, ORDER, log_response, reach, tabulate, usual_unit
from causaltime.schemes.rate.samples import GENERATES, PREVENTS, SPANS, Parents
from causaltime.schemes.rate.sums import add_up

_FAINTEST, _LOG_FAINTEST = 1e-300, math.log(1e-300)
_AMPLE = 1e-3
"""A rate this near the response's top is not changed by activations beyond the usual reach."""
_WORK_PER_SAMPLE, _WORK_PER_TERM = 0.03, 0.003


@loop
def _consider_table(response: np.void, table: Floats) -> None:
    """Build the table once as much has been spent without it as it costs."""
    if not response["tabulated"] and response["spent"] > response["effort"] * CELLS * (ORDER + 1):
        tabulate(response, table)


@loop
def added_rate(
    evidence: Evidence,
    crowds: Floats,
    parents: Parents,
    cause: int,
    background: float,
    samples: Records,
    profile: Floats,
) -> float:
    """`background` is the least that any family will add to this. Returns the work done."""
    times, law = evidence.activations, min(cause, len(parents.responses) - 1)
    density, mass = parents.responses[law, GENERATES], parents.responses[law, SPANS]
    work = -density["spent"] - mass["spent"]
    _consider_table(density, parents.tables[law, GENERATES])
    if mass["width"]:
        _consider_table(mass, parents.tables[law, SPANS])
    point_gain = math.exp(density["log_gain"] + density["top"])
    oldest = newest = terms = ZERO
    kept_row, kept_time, kept_total, kept_newest = -1, 0.0, 0.0, ZERO
    for index in range(len(samples)):
        sample, row = samples[index], cause * len(evidence.lengths) + samples[index]["timeline"]
        first, last = evidence.activation_starts[row], evidence.activation_starts[row + 1]
        time, width = sample["time"], sample["width"]
        if first == last or times[first] >= sample["before"]:
            profile[index] = -math.inf
            continue
        response, table, tabulated = density, parents.tables[law, GENERATES], density["tabulated"] != 0
        unit, gain, total = density["top"], point_gain, 0.0
        oldest = begin = seek(times, first, last, oldest, time - width - density["high"])
        newest = seek(times, oldest, last, newest, min(sample["before"], time - density["low"]))
        if width:
            response, table, unit = mass, parents.tables[law, SPANS], usual_unit(mass, width)
            tabulated = mass["tabulated"] != 0 and abs(width - mass["width"]) < 1e-9 * width
            gain = math.exp(mass["log_gain"] + unit) / width
            if width > mass["high"]:
                # Most activations in a long span land in it whole.
                whole = seek(times, oldest, newest, oldest, time - width)
                begin = seek(times, whole, newest, whole, time - mass["high"])
                total, more = add_up(
                    mass, table, tabulated, times, crowds, oldest, whole, time, width, unit, mass["grain"]
                )
                total, terms = total + (begin - whole) * math.exp(-unit), terms + more
        elif row == kept_row and time >= kept_time and oldest < kept_newest <= newest:
            # An exponential delay has no memory, so the last sum only has to fade.
            begin, total = kept_newest, kept_total * math.exp((kept_time - time) * density["rate"])
        part, more = add_up(response, table, tabulated, times, crowds, begin, newest, time, width, unit, mass["grain"])
        total, terms = total + part, terms + more
        profile[index] = gain * total
        if density["shape"] == 1.0 and not width:
            kept_row, kept_time, kept_total, kept_newest = row, time, total, newest
        if sample["seen"] and max(profile[index], background) <= max(_AMPLE * gain, _FAINTEST):
            last = seek(times, first, last, newest, sample["before"])
            log_rate = _far_tail(response, table, times, crowds, first, last, time, width, unit)
            profile[index] = math.exp(log_rate) if log_rate > _LOG_FAINTEST else log_rate
    return work + density["spent"] + mass["spent"] + _WORK_PER_SAMPLE * len(samples) + _WORK_PER_TERM * terms


@loop
def _far_tail(
    response: np.void,
    table: Floats,
    times: Floats,
    crowds: Floats,
    first: int,
    last: int,
    time: float,
    width: float,
    usual: float,
) -> float:
    """The log rate when no activation is at a likely lag. The reach is set by the best of them, however poor."""
    beyond = seek(times, first, last, first - 1, time - width - response["mode"])
    best, best_lag = -math.inf, 0.0
    for index in range(max(beyond - 1, first), min(beyond + 1, last)):
        value = log_response(response, time - times[index], width)
        best, best_lag = (value, time - times[index]) if value > best else (best, best_lag)
    if best == -math.inf:
        return best
    low, high = reach(response, DEPTH + max(usual - best, 0.0))
    first = min(seek(times, first, last, first - 1, time - width - high), max(beyond - 1, first))
    last = max(seek(times, first, last, first - 1, time - low), min(beyond + 1, last))
    total = 1.0
    if last - first > 1:
        grain = min(response["grain"], 4.0 / abs((response["shape"] - 1.0) / best_lag - response["rate"]))
        total, _ = add_up(response, table, NO, times, crowds, first, last, time, width, best, grain)
    return response["log_gain"] + best + math.log(max(total, 1.0) / (width or 1.0))


@loop
def spared_share(
    evidence: Evidence, crowds: Floats, parents: Parents, cause: int, samples: Records, profile: Floats
) -> float:
    """Returns the work done."""
    times, law = evidence.activations, min(cause, len(parents.responses) - 1)
    response, table = parents.responses[law, PREVENTS], parents.tables[law, PREVENTS]
    work = -response["spent"]
    _consider_table(response, table)
    tabulated, grain = response["tabulated"] != 0, response["grain"]
    oldest = newest = terms = ZERO
    for index in range(len(samples)):
        sample, row = samples[index], cause * len(evidence.lengths) + samples[index]["timeline"]
        first, last = evidence.activation_starts[row], evidence.activation_starts[row + 1]
        time = sample["time"] - sample["width"] / 2.0
        oldest = seek(times, first, last, oldest, time - response["high"])
        newest = seek(times, oldest, last, newest, min(sample["before"], time))
        total, more = add_up(response, table, tabulated, times, crowds, oldest, newest, time, 0.0, 0.0, grain)
        profile[index], terms = math.exp(total) if total > _LOG_FAINTEST else total, terms + more
    return work + response["spent"] + _WORK_PER_SAMPLE * len(samples) + _WORK_PER_TERM * terms
