"""What one parent does at each sample: the rate that it adds, or the share that it spares.

A value too faint for a double is stored as its log, which is negative and so cannot be mistaken.
"""

import math

import numpy as np

from causaltime.kernels.compiling import loop
from causaltime.kernels.constants import ZERO
from causaltime.kernels.search import seek
from causaltime.kernels.vectors import LANES, Vector, exp, if_less, load, store
from causaltime.model.arrays import Floats, Records
from causaltime.schemes.evidence import Evidence
from causaltime.schemes.rate.response import CELLS, DEPTH, ORDER, log_response, reach, tabulate, usual_unit
from causaltime.schemes.rate.samples import GENERATES, NODES, PREVENTS, RECORDED, SPANS, Parents
from causaltime.schemes.rate.sums import LEAST_SEARCHED, add_up, add_up_panel

_FAINTEST, _LOG_FAINTEST = 1e-300, math.log(1e-300)
_AMPLE = 1e-3
"""A rate this near the response's top is not changed by activations beyond the usual reach."""
_WORK_PER_SUM, _WORK_PER_TERM = 0.03, 0.001


@loop
def _consider_table(response: np.void, table: Floats) -> None:
    """Build the table once as much has been spent without it as it costs."""
    smooth = not (response["sharp"] or response["law"].step)
    if smooth and not response["tabulated"] and response["spent"] > response["effort"] * CELLS * (ORDER + 1):
        tabulate(response, table)


@loop
def _is_sparse_panel(response: np.void, sample: np.void, count: int) -> bool:
    """Whether a panel starts here with few activations in reach. None falls inside a panel, so its nodes share them."""
    return bool(sample["panel"] and response["tabulated"]) and count < LEAST_SEARCHED


@loop
def _nodes(sample: np.void) -> Vector:
    return sample["time"] + sample["panel"] * (load(NODES, ZERO) - NODES[0])


@loop
def _over_span(
    mass: np.void,
    table: Floats,
    times: Floats,
    crowds: Floats,
    oldest: int,
    newest: int,
    time: float,
    width: float,
    unit: float,
) -> tuple[float, int]:
    """The mass that these activations put in the span up to `time`, in this unit; and the terms summed."""
    whole = begin = oldest
    if width > mass["high"]:
        # Most activations in a long span land in it whole.
        whole = seek(times, oldest, newest, oldest, time - width)
        begin = seek(times, whole, newest, whole, time - mass["high"])
    before, terms = add_up(mass, table, times, crowds, oldest, whole, time, width, unit, mass["grain"])
    after, more = add_up(mass, table, times, crowds, begin, newest, time, width, unit, mass["grain"])
    return before + (begin - whole) * math.exp(-unit) + after, terms + more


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
    responses, tables = parents.responses[law], parents.tables[law]
    density, mass, clocked = responses[GENERATES], responses[SPANS], RECORDED if evidence.step else GENERATES
    work = -density["spent"] - mass["spent"] - responses[RECORDED]["spent"]
    _consider_table(density, tables[GENERATES])
    if mass["width"]:
        _consider_table(mass, tables[SPANS])
    gains = math.exp(density["log_gain"] + density["top"]), math.exp(density["log_gain"] + responses[clocked]["top"])
    memoryless = density["law"].mode == 0.0 and density["law"].sd == density["law"].mean and not evidence.step
    oldest = newest = terms = done = sums = ZERO
    kept_row, kept_time, kept_total, kept_newest = -1, 0.0, 0.0, ZERO
    while done < len(samples):
        index, done, sums = done, done + 1, sums + 1
        sample, row = samples[index], cause * len(evidence.lengths) + samples[index]["timeline"]
        first, last = evidence.activation_starts[row], evidence.activation_starts[row + 1]
        time, width = sample["time"], sample["width"]
        role = SPANS if width else clocked if sample["recorded"] else GENERATES
        response, table = responses[role], tables[role]
        before = min(sample["before"], time - response["law"].itself)
        if first == last or times[first] >= before:
            profile[index] = -math.inf
            continue
        oldest = begin = seek(times, first, last, oldest, time - width - response["high"])
        if sample["panel"] and not sample["seen"]:
            until = min(before, samples[index + LANES - 1]["time"] - response["low"])
            newest = seek(times, oldest, last, newest, until)
            if _is_sparse_panel(response, sample, newest - oldest):
                totals = add_up_panel(response, table, times, oldest, newest, _nodes(sample))
                store(profile, index, gains[0] * totals)
                done, terms = index + LANES, terms + LANES * (newest - oldest)
                continue
        newest = seek(times, oldest, last, newest, min(before, time - response["low"]))
        if width:
            unit = mass["unit"] if abs(width - mass["width"]) <= 1e-9 * width else usual_unit(mass, width)
            gain = math.exp(mass["log_gain"] + unit) / width
            total, more = _over_span(mass, table, times, crowds, oldest, newest, time, width, unit)
        else:
            unit, gain, faded = response["top"], gains[0] if role == GENERATES else gains[1], 0.0
            if memoryless and row == kept_row and time >= kept_time and oldest < kept_newest <= newest:
                # An exponential delay has no memory, so the last sum only has to fade.
                begin, faded = kept_newest, kept_total * math.exp((kept_time - time) / density["law"].mean)
            total, more = add_up(response, table, times, crowds, begin, newest, time, 0.0, unit, mass["grain"])
            kept_row, kept_time, kept_total, kept_newest, total = row, time, total + faded, newest, total + faded
        profile[index], terms = gain * total, terms + more
        if sample["seen"] and max(profile[index], background) <= max(_AMPLE * gain, _FAINTEST):
            last = seek(times, first, last, newest, before)
            log_rate = _far_tail(response, table, times, crowds, first, last, time, width, unit)
            profile[index] = math.exp(log_rate) if log_rate > _LOG_FAINTEST else log_rate
    work += density["spent"] + mass["spent"] + responses[RECORDED]["spent"]
    return work + _WORK_PER_SUM * sums + _WORK_PER_TERM * terms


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
    beyond = seek(times, first, last, first - 1, time - width - response["law"].mode)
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
        slope = (log_response(response, best_lag * 1.001, width) - best) / (0.001 * best_lag)
        grain = min(response["grain"], 4.0 / abs(slope))
        total, _ = add_up(response, table, times, crowds, first, last, time, width, best, grain)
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
    oldest = newest = terms = done = sums = ZERO
    while done < len(samples):
        index, done, sums = done, done + 1, sums + 1
        sample, row = samples[index], cause * len(evidence.lengths) + samples[index]["timeline"]
        first, last = evidence.activation_starts[row], evidence.activation_starts[row + 1]
        time = sample["time"] - sample["width"] / 2.0
        tied = 2.0 * evidence.lead * sample["recorded"]  # A window opens after the events that its cause ties with.
        oldest = seek(times, first, last, oldest, time - response["high"])
        newest = seek(times, oldest, last, newest, min(sample["before"], time) - tied)
        if _is_sparse_panel(response, sample, newest - oldest):
            logs = add_up_panel(response, table, times, oldest, newest, _nodes(sample))
            store(profile, index, if_less(_LOG_FAINTEST, logs, exp(logs), logs))
            done, terms = index + LANES, terms + LANES * (newest - oldest)
            continue
        total, more = add_up(response, table, times, crowds, oldest, newest, time, 0.0, 0.0, response["grain"])
        profile[index], terms = math.exp(total) if total > _LOG_FAINTEST else total, terms + more
    return work + response["spent"] + _WORK_PER_SUM * sums + _WORK_PER_TERM * terms
