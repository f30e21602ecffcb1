"""A finished trial as a run of decisions: when each came, what had been seen by then, and what the person did."""

import math
from decimal import Decimal
from typing import Literal, NamedTuple

import numpy as np

from causaltime.model import limits
from causaltime.model.arrays import Floats
from causaltime.model.errors import Refusal
from causaltime.model.timeline import Timeline
from causaltime.model.wording import shown
from causaltime.planning.plan import Every, Plan


class Action(NamedTuple):
    kind: Literal["wait", "activate", "block", "unblock"]
    node: str | None = None


class Window(NamedTuple):
    time: float
    taken: Action | None
    """What the person did from then until the next window; None if several things."""


def windows(trial: Timeline, plan: Plan, trial_end: float) -> list[Window]:
    """The last is as long as the one before it; a lone one, as the plan's step."""
    if plan.at is None:
        return []
    times = _regular(trial, plan, plan.at, trial_end) if isinstance(plan.at, Every) else _listed(trial, plan, trial_end)
    if isinstance(plan.at, Every):
        close = _after(trial.start, plan.at.every * len(times))
    else:
        close = float(2 * _written(times[-1]) - _written(times[-2])) if len(times) > 1 else _after(times[0], plan.step)
    done: list[list[Action]] = [[] for _ in times]
    for action, when in _deeds(trial):
        for window in times.searchsorted(when[(when >= times[0]) & (when < close)], "right") - 1:
            done[window].append(action)
    return [
        Window(time, None if len(actions) > 1 else actions[0] if actions else Action("wait"))
        for time, actions in zip(times.tolist(), done, strict=True)
    ]


def seen_before(trial: Timeline, time: float, tied: bool = True) -> Timeline:
    """An intervention at this very time is the one being decided on, so it is not known. Events then are, if `tied`."""
    seen = trial.until(time)
    if not any(times[-1] == time for times in seen.interventions.values()):
        return seen
    before = trial.until(np.nextafter(time, -math.inf))
    events = seen.events if tied else before.events
    return Timeline.unchecked(time, trial.start, events=events, interventions=before.interventions, blocks=seen.blocks)


def _written(time: float) -> Decimal:
    return Decimal(str(time))


def _after(time: float, wait: float) -> float:
    """Added as the caller would write them, so that three steps of 0.1 are 0.3, wherever the clock starts."""
    return float(_written(time) + Decimal(f"{wait:.15g}"))


def _deeds(trial: Timeline) -> list[tuple[Action, Floats]]:
    deeds = [(Action("activate", node), times) for node, times in trial.interventions.items()]
    for node, (opens, closes) in ((node, spans.T) for node, spans in trial.blocks.items()):
        deeds += [(Action("block", node), opens), (Action("unblock", node), closes[closes < trial.end])]
    return deeds


def _regular(trial: Timeline, plan: Plan, at: Every, trial_end: float) -> Floats:
    """Up to the last that leaves time to act."""
    if trial.length / at.every > limits.DECISIONS:
        raise Refusal(("plan", "at", "every"), f"A trial may have {limits.DECISIONS:,} decisions. Make this longer.")
    later = (_after(trial.start, at.every * steps) for steps in range(1, math.ceil(trial.length / at.every)))
    return np.array([trial.start, *(time for time in later if time < trial.end and _can_act(time, plan, trial_end))])


def _can_act(time: float, plan: Plan, trial_end: float) -> bool:
    return _after(time, plan.act_after) < trial_end and plan.act_after < trial_end - time


def _listed(trial: Timeline, plan: Plan, trial_end: float) -> Floats:
    times, where = np.array(plan.at), ("plan", "at")
    if len(times) > limits.DECISIONS:
        raise Refusal(where, f"A trial may have {limits.DECISIONS:,} decisions, not {len(times):,}.")
    if (outside := (times < trial.start) | (times > trial.end)).any():
        watch = f"the last timeline, which runs from {shown(trial.start)} to {shown(trial.end)}"
        raise Refusal(where, f"{shown(times[outside][0])} lies outside {watch}. Give times on its own clock.")
    if not _can_act(times[-1], plan, trial_end):
        raise Refusal(where, f"At {shown(times[-1])} there is no time to act before the trial ends. Leave it out.")
    return times
