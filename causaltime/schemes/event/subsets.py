"""The sum over assignments when causes or events are few: a dense table over the subsets of the smaller side.

It drops nothing and has no bookkeeping, so on small or wide-delay problems it is several times faster than the sweep.
"""

import math
from typing import NamedTuple

import numpy as np

from causaltime.kernels.compiling import loop
from causaltime.model.arrays import Floats, Records
from causaltime.schemes.event.causes import log_effect

MOST_COLUMNS = 18
MOST_ROWS = 512
_SKIP = MOST_COLUMNS
"""The column of `weights` that holds each row's weight when left unmatched. Row `MOST_ROWS` does so for columns."""
_ONE, _BLOCK = np.uint64(1), np.uint64(8)


class Workspace(NamedTuple):
    weights: Floats
    table: Floats


def new_workspace() -> Workspace:
    return Workspace(np.empty((MOST_ROWS + 1, MOST_COLUMNS + 1)), np.empty(1 << MOST_COLUMNS))


@loop
def _add_row(table: Floats, weights: Floats, row: int, width: int) -> None:
    """Let one more row go unmatched or take a free column. `table[s]` is the weight of having used just the set s."""
    skip, first, second, third = weights[row, _SKIP], weights[row, 0], weights[row, 1], weights[row, 2]
    # Eight sets at a time, so that they stay in registers; downwards, so that what is read is not yet overwritten.
    at = np.uint64(1 << width)
    while at > 0:
        at -= _BLOCK
        a, b, c, d, e, f, g, h = _eight(table, at)
        h = skip * h + first * g + second * f + third * d
        g = skip * g + second * e + third * c
        f = skip * f + first * e + third * b
        e = skip * e + third * a
        d = skip * d + first * c + second * b
        c = skip * c + second * a
        b = skip * b + first * a
        a = skip * a
        for column in range(3, width):
            bit = _ONE << np.uint64(column)
            if at & bit:
                weight, fewer = weights[row, column], _eight(table, at ^ bit)
                a, b, c, d = a + weight * fewer[0], b + weight * fewer[1], c + weight * fewer[2], d + weight * fewer[3]
                e, f, g, h = e + weight * fewer[4], f + weight * fewer[5], g + weight * fewer[6], h + weight * fewer[7]
        table[at], table[at + _ONE], table[at + np.uint64(2)], table[at + np.uint64(3)] = a, b, c, d
        table[at + np.uint64(4)], table[at + np.uint64(5)] = e, f
        table[at + np.uint64(6)], table[at + np.uint64(7)] = g, h


@loop
def _eight(table: Floats, at: np.uint64) -> tuple[float, ...]:
    return (
        table[at],
        table[at + _ONE],
        table[at + np.uint64(2)],
        table[at + np.uint64(3)],
        table[at + np.uint64(4)],
        table[at + np.uint64(5)],
        table[at + np.uint64(6)],
        table[at + np.uint64(7)],
    )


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
        weights[row, _SKIP] = math.exp(weights[row, _SKIP] - largest)
        log_total += largest
        _add_row(table, weights, row, width)
    for column in range(columns - 1, -1, -1):
        half, skip = 1 << column, weights[MOST_ROWS, column]
        for used in range(min(half, 1 << width)):
            table[used] = skip * table[used] + (table[used + half] if column < width else 0.0)
    # No weight exceeds 1, so whatever underflowed is negligible beside a total this large.
    return log_total + math.log(table[0]) if table[0] > 1e-240 else math.nan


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
    if columns > MOST_COLUMNS or rows > MOST_ROWS:
        return math.nan, 0.0
    # Rows come in the order that keeps the table small for longest, so only the last few cost in full.
    flops = (1.0 + rows / columns) * columns * (1 << columns)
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
    return log_late + _sum_matchings(weights, rows, columns, table), flops / 5000.0 + rows * columns / 100.0
