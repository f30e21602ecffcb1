"""The sum over assignments when causes or events are few: a dense table over the subsets of the smaller side.

It drops nothing and has no bookkeeping, so on small or wide-delay problems it is several times faster than the sweep.
"""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import loop
from causaltime.kernels.vectors import LANES, aligned, load, lowest_bit, store, without_bits
from causaltime.model.arrays import Floats, Records
from causaltime.schemes.event.causes import log_effect

MOST_COLUMNS = 18
MOST_ROWS = 512
_SKIP = MOST_COLUMNS
"""The column of `weights` that holds each row's weight when left unmatched. Row `MOST_ROWS` does so for columns."""
FLOPS_PER_WORK = 20_000.0


class Workspace(NamedTuple):
    weights: Floats
    table: Floats


def new_workspace() -> Workspace:
    return Workspace(np.empty((MOST_ROWS + 1, MOST_COLUMNS + 1)), aligned(1 << MOST_COLUMNS))


@loop
def add_row(table: Floats, weights: Floats, row: int, skip: float, width: int) -> None:
    """Let one more row go unmatched or take a free column. `table[s]` is the weight of having used just the set s."""
    first, second, third = weights[row, 0], weights[row, 1], weights[row, 2]
    # Downwards, so that what is read is not yet overwritten. A vector's lanes are the sets of the first three columns.
    for at in range(max((1 << width) - LANES, 0), -1, -LANES):
        own, used = load(table, at), at
        fewer = without_bits(own)
        total = skip * own + first * fewer[0] + (second * fewer[1] + third * fewer[2])
        while used:
            total += weights[row, lowest_bit(used)] * load(table, at ^ (used & -used))
            used &= used - 1
        store(table, at, total)


@loop
def _sum_matchings(weights: Floats, rows: int, columns: int, table: Floats) -> float:
    """The log of the total weight of all partial matchings, from log weights; NaN if it is lost to underflow."""
    log_total = 0.0
    for column in range(columns):
        largest = weights[MOST_ROWS, column]
        for row in range(rows):
            largest = max(largest, weights[row, column])
        for row in range(rows):
            weights[row, column] -= largest
        weights[MOST_ROWS, column] = math.exp(weights[MOST_ROWS, column] - largest)
        log_total += largest
    width = 3
    for used in range(8):
        table[used] = used == 0
    for row in range(rows):
        largest, reach = weights[row, _SKIP], 0
        for column in range(columns):
            if weights[row, column] > -math.inf:
                largest, reach = max(largest, weights[row, column]), column + 1
        for used in range(1 << width, 1 << reach):
            table[used] = 0.0
        width = max(width, reach)
        for column in range(width):
            weights[row, column] = math.exp(weights[row, column] - largest) if column < reach else 0.0
        log_total += largest
        add_row(table, weights, row, math.exp(weights[row, _SKIP] - largest), width)
    for column in range(columns - 1, -1, -1):
        half, skip = 1 << column, weights[MOST_ROWS, column]
        for used in range(min(half, 1 << width)):
            table[used] = skip * table[used] + (table[used + half] if column < width else 0.0)
    # No weight exceeds 1, so whatever underflowed is negligible beside a total this large.
    return log_total + math.log(table[0]) if table[0] > 1e-240 else math.nan


@loop
def subset_flops(causes: int, events: int) -> float:
    """Rows come in the order that keeps the table small for longest, so only the last few cost in full."""
    rows, columns = max(causes, events), min(causes, events)
    return float((rows + columns) << columns) if columns <= MOST_COLUMNS and rows <= MOST_ROWS else math.inf


@loop
def sum_by_subsets(
    causes: Records, events: Floats, log_rate: float, most_flops: float, workspace: Workspace
) -> tuple[float, float]:
    """The log of the sum, and the work done. The sum is NaN if it needs the sweep."""
    (weights, table), count, log_late = workspace, len(causes), 0.0
    while count > 0 and (len(events) == 0 or causes[count - 1].time >= events[-1]):
        count -= 1
        log_late += causes[count].log_idle
    if count == 0:
        return log_late + (len(events) * log_rate if len(events) else 0.0), 0.0
    rows, columns = max(count, len(events)), min(count, len(events))
    flops = subset_flops(count, len(events))
    if flops > most_flops:
        return math.nan, 0.0
    for row in range(rows):
        for column in range(columns):
            if count == columns:
                weights[row, column] = log_effect(causes[column], events[row])
            else:
                weights[row, column] = log_effect(causes[rows - 1 - row], events[columns - 1 - column])
        weights[row, _SKIP] = log_rate if count == columns else causes[rows - 1 - row].log_idle
    for column in range(columns):
        weights[MOST_ROWS, column] = causes[column].log_idle if count == columns else log_rate
    return log_late + _sum_matchings(weights, rows, columns, table), flops / FLOPS_PER_WORK + rows * columns / 100.0
