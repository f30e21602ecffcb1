"""What is under way at the end of an episode, drawn given one way of explaining it: the start of a simulated future."""

import math
from typing import Any

import numpy as np

from causaltime.kernels.compiling import subroutine
from causaltime.kernels.gamma import log_add, log_mass, log_survival, quantile
from causaltime.model.arrays import Floats
from causaltime.schemes.event.causes import Episode, Records
from causaltime.schemes.event.hidden import Hidden
from causaltime.schemes.event.masking import Masking
from causaltime.schemes.event.plan import EVENT, Plan

NEXT_TICK, SHUT_UNTIL, ARRIVALS = range(3)
"""The columns of a present. Each cause has one from ARRIVALS on: when its effect will come, or infinity."""

_TRIES = 64


@subroutine
def _later_than(law: Any, lag: float) -> float:
    log_tail = log_survival(lag, law.shape, law.rate, law.scale) + math.log1p(-np.random.random())
    return max(lag, quantile(log_tail, True, law.shape, law.rate, law.scale))


@subroutine
def _hidden_run(law: Any, hidden: Hidden, scenario: int, tick: float, seen: float, now: float) -> tuple[float, float]:
    """Ticks that follow one at `tick` and show nothing in (seen, now]: the first after now, and their log weight."""
    log_weight = -log_survival(seen - tick, law.shape, law.rate, law.scale)
    while True:
        log_total, chosen = log_survival(now - tick, law.shape, law.rate, law.scale), -1
        for piece in range(np.searchsorted(hidden.start, seen), len(hidden.start)):
            mass = log_mass(
                hidden.start[piece] - tick, hidden.end[piece, scenario] - tick, law.shape, law.rate, law.scale
            )
            log_total = log_add(log_total, mass)
            if np.random.random() < math.exp(mass - log_total):
                chosen = piece
        log_weight += log_total
        if chosen < 0:
            return tick + _later_than(law, now - tick), log_weight
        low, high = hidden.start[chosen] - tick, hidden.end[chosen, scenario] - tick
        log_beyond = log_survival(high, law.shape, law.rate, law.scale)
        log_inside = log_mass(low, high, law.shape, law.rate, law.scale) + math.log1p(-np.random.random())
        tick += min(max(quantile(log_add(log_beyond, log_inside), True, law.shape, law.rate, law.scale), low), high)


@subroutine
def _next_tick(law: Any, hidden: Hidden, scenario: int, seen: float, stationary: bool, now: float) -> float:
    """One of several runs of hidden ticks, picked by weight."""
    log_total, chosen = -math.inf, math.inf
    for _ in range(_TRIES if stationary or len(hidden.start) else 1):
        age = np.random.random() * np.random.standard_gamma(law.shape + 1.0) / law.rate if stationary else 0.0
        tick, log_weight = _hidden_run(law, hidden, scenario, seen - age, seen, now)
        log_total = log_add(log_total, log_weight)
        if not np.random.random() > math.exp(log_weight - log_total):
            chosen = tick
    return chosen


@subroutine
def draw_pending(
    episode: Episode, causes: Records, background: Any, regular: bool, masking: Masking, plan: Plan, paths: Floats
) -> Floats:
    """[path, column], from the sweep's `paths`. A Poisson background has no memory, so no next tick is drawn for it."""
    presents, now = np.full((len(paths), ARRIVALS + len(causes)), math.inf), episode.watched
    for path in range(len(paths)):
        for index in range(len(causes)):
            cause, age = causes[index], now - causes[index].time
            log_pending = cause.log_strength + log_survival(age, cause.shape, cause.rate, cause.scale)
            if np.random.random() < math.exp(log_pending - masking.log_base_idle[index]):
                presents[path, ARRIVALS + index] = cause.time + _later_than(cause, age)
        seen, stationary, scenario = episode.since, not episode.opened, int(paths[path, -1])
        for number in range(len(plan.steps)):
            step = plan.steps[number]
            ticked = step.kind == EVENT and step.target < len(episode.events)
            for place in range(step.first, step.last):
                if paths[path, place]:
                    presents[path, ARRIVALS + plan.options[place].cause], ticked = math.inf, False
            if ticked:
                seen, stationary = episode.events[step.target], False
        presents[path, SHUT_UNTIL] = masking.hidden.shut_until[scenario]
        if regular:
            presents[path, NEXT_TICK] = _next_tick(background, masking.hidden, scenario, seen, stationary, now)
    return presents
