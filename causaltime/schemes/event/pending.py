"""What is under way at the end of an episode, drawn given one way of explaining it: the start of a simulated future."""

import math

import numpy as np

from causaltime.kernels.chance import Stream, gamma, next_key, next_uniform
from causaltime.kernels.compiling import subroutine
from causaltime.kernels.constants import YES
from causaltime.kernels.law_record import Law
from causaltime.kernels.laws import (
    log_mass,
    log_survival,
    quantile,
)
from causaltime.kernels.logs import log_add
from causaltime.model.arrays import Floats, Records
from causaltime.schemes.event.causes import Episode
from causaltime.schemes.event.hidden import Hidden
from causaltime.schemes.event.masking import Masking
from causaltime.schemes.event.plan import EVENT, Plan

NEXT_TICK, SHUT_UNTIL, ARRIVALS = range(3)
"""The columns of a draw. Each cause has one from ARRIVALS on: when its effect will come, or infinity."""

_TRIES = 64
"""Runs of hidden ticks among which one is picked by weight."""


@subroutine
def _met_gap(law: Law, stream: Stream) -> float:
    """A random moment falls in a gap in proportion to the gap's length."""
    shape = (law.mean / law.sd) ** 2
    return gamma(next_key(stream), law.mean * (shape + 1.0) / shape, shape + 1.0)


@subroutine
def _later_than(law: Law, lag: float, stream: Stream) -> float:
    log_tail = log_survival(law, lag) + math.log1p(-next_uniform(stream))
    return max(lag, quantile(law, log_tail, YES))


@subroutine
def _hidden_run(
    law: Law, hidden: Hidden, scenario: int, tick: float, seen: float, now: float, stream: Stream
) -> tuple[float, float]:
    """Ticks that follow one at `tick` and show nothing in (seen, now]: the first after now, and their log weight."""
    log_weight = -log_survival(law, seen - tick)
    while True:
        log_total, chosen = log_survival(law, now - tick), -1
        for piece in range(np.searchsorted(hidden.start, seen), len(hidden.start)):
            mass = log_mass(law, hidden.start[piece] - tick, hidden.end[piece, scenario] - tick)
            log_total = log_add(log_total, mass)
            if next_uniform(stream) < math.exp(mass - log_total):
                chosen = piece
        log_weight += log_total
        if chosen < 0:
            return tick + _later_than(law, now - tick, stream), log_weight
        low, high = hidden.start[chosen] - tick, hidden.end[chosen, scenario] - tick
        log_beyond = log_survival(law, high)
        log_inside = log_mass(law, low, high) + math.log1p(-next_uniform(stream))
        tick += min(max(quantile(law, log_add(log_beyond, log_inside), YES), low), high)


@subroutine
def _next_tick(
    law: Law, hidden: Hidden, scenario: int, seen: float, stationary: bool, now: float, stream: Stream
) -> float:
    """One of several runs of hidden ticks, picked by weight."""
    log_total, chosen = -math.inf, math.inf
    for _ in range(_TRIES if stationary or len(hidden.start) else 1):
        age = next_uniform(stream) * _met_gap(law, stream) if stationary else 0.0
        tick, log_weight = _hidden_run(law, hidden, scenario, seen - age, seen, now, stream)
        log_total = log_add(log_total, log_weight)
        if not next_uniform(stream) > math.exp(log_weight - log_total):
            chosen = tick
    return chosen


@subroutine
def draw_pending(
    episode: Episode,
    causes: Records,
    background: Law,
    regular: bool,
    masking: Masking,
    plan: Plan,
    paths: Floats,
    stream: Stream,
) -> Floats:
    """[path, column], from the sweep's `paths`. A Poisson background has no memory, so no next tick is drawn for it."""
    pending, now = np.full((len(paths), ARRIVALS + len(causes)), math.inf), episode.watched
    for index in range(len(causes)):
        cause, age = causes[index], now - causes[index].time
        chance = math.exp(cause.log_strength + log_survival(cause, age) - masking.log_base_idle[index])
        for path in range(len(paths)):
            if next_uniform(stream) < chance:
                pending[path, ARRIVALS + index] = cause.time + _later_than(cause, age, stream)
    for path in range(len(paths)):
        seen, stationary, scenario = episode.since, not episode.opened, int(paths[path, -1])
        for number in range(len(plan.steps)):
            step = plan.steps[number]
            ticked = step.kind == EVENT and step.target < len(episode.events)
            for place in range(step.first, step.last):
                if paths[path, place]:
                    pending[path, ARRIVALS + plan.options[place].cause], ticked = math.inf, False
            if ticked:
                seen, stationary = episode.events[step.target], False
        pending[path, SHUT_UNTIL] = masking.hidden.shut_until[scenario]
        if regular:
            pending[path, NEXT_TICK] = _next_tick(background, masking.hidden, scenario, seen, stationary, now, stream)
    return pending
