"""A choice of what to do next in a running trial, and the advice given. Loads no kernel."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from causaltime.inference import admission
from causaltime.inference.spaces.sizes import family_count
from causaltime.inference.unknowns.layout import layout_of
from causaltime.model import checks, limits
from causaltime.model.answer import Caveat
from causaltime.model.arrays import Floats
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Hypotheses
from causaltime.model.parameters import Model
from causaltime.model.question import Options, Question
from causaltime.model.timeline import Timeline
from causaltime.planning.plan import Plan
from causaltime.planning.replay import Action, Window, seen_before, windows

FIRST_DRAWS = 64
"""Unknown parameters are first represented by this many draws."""
_UNUSED_OPTIONS = ("at", "attribution", "named", "pairs")


@dataclass(frozen=True, eq=False)
class Decision:
    """The question's last timeline is still running, and its end is now; unless the plan replays it."""

    question: Question
    plan: Plan
    trial_end: float

    def at(self, time: float, tied: bool = True) -> "Decision":
        """As it stood at this time of a finished trial. `tied` is as for `seen_before`."""
        *earlier, trial = self.question.timelines
        question = replace(self.question, timelines=(*earlier, seen_before(trial, time, tied)))
        return Decision(question, self.plan, self.trial_end)

    @cached_property
    def windows(self) -> list[Window]:
        """Those to replay, if any."""
        return windows(self.question.timelines[-1], self.plan, self.trial_end)

    @cached_property
    def steps(self) -> Floats:
        """When each ends, from now."""
        plan = self.plan
        ahead = min(plan.horizon, self.trial_end - self.question.timelines[-1].end)
        return np.minimum(plan.step * np.arange(1, math.ceil(ahead / plan.step * (1 - 1e-9)) + 1), ahead)

    @property
    def moments(self) -> Floats:
        """The same, on a clock that starts with the running timeline."""
        return self.question.timelines[-1].length + self.steps

    def share_left(self, steps: Floats) -> Floats:
        """Of the trial, so long from now (Eq. 6.8)."""
        timeline = self.question.timelines[-1]
        return np.maximum(1 - (timeline.length + steps) / (self.trial_end - timeline.start), 0.0)

    @property
    def cells(self) -> int:
        """How many log-likelihoods one draw of the parameters calls for."""
        return (
            len(self.actions)
            * self.plan.futures
            * len(self.moments)
            * min(family_count(self.question.hypotheses), 1000)
        )

    def is_blocked(self, node: str) -> bool:
        """A block that runs up to now is still on."""
        timeline = self.question.timelines[-1]
        return node in timeline.blocks and bool(timeline.blocks[node][-1, 1] >= timeline.end)

    def has_finished(self, node: str) -> bool:
        timeline = self.question.timelines[-1]
        return self.question.model.once and (node in timeline.events or node in timeline.interventions)

    @cached_property
    def actions(self) -> list[Action]:
        hypotheses, actions = self.question.hypotheses, [Action("wait")]
        nodes = [node for node in hypotheses.nodes if not self.has_finished(node)]
        used, most = sum(map(len, self.question.timelines[-1].interventions.values())), self.plan.most_activations
        if "activate" in self.plan.actions and (most is None or used < most):
            actions += [Action("activate", node) for node in nodes if not self.is_blocked(node)]
        if "block" in self.plan.actions:
            scored = [node for node in nodes if node in hypotheses.scored_nodes or self.is_blocked(node)]
            actions += [Action("unblock" if self.is_blocked(node) else "block", node) for node in scored]
        return actions


class Prospect(NamedTuple):
    """What an action is expected to bring."""

    action: Action
    information_bits: float
    information_se: float
    cost: float
    cost_se: float
    utility: float
    probability: float
    costs: list[float]
    """Those that the plan names, in its order."""


class Turn(NamedTuple):
    """One decision, weighed."""

    time: float
    prospects: list[Prospect]
    """Best first."""
    entropy_bits: float
    taken: Action | None = None
    """In a replay: what the person did, if that was just one of these actions."""


class Advice(NamedTuple):
    turns: list[Turn]
    """One, unless the trial is replayed."""
    caveats: tuple[Caveat, ...]


def pose(timelines: Iterable[Timeline], hypotheses: Hypotheses, model: Model, options: Options, plan: Plan) -> Decision:
    """The decision, checked. The last timeline is the running one."""
    checks.instance(plan, Plan, "a Plan", ("plan",))
    for name in _UNUSED_OPTIONS:
        if getattr(options, name):
            raise Refusal(("options", name), "This has no bearing on interventions. Ask for a posterior to get it.")
    if options.prevention != "exact":
        raise Refusal(("options", "prevention"), "Futures are scored by the exact likelihood. Leave this out.")
    # The running trial's end sets the scale of default priors. A finished trial's own end serves as well.
    trial_end = -math.inf if plan.trial_end is None else plan.trial_end
    question = admission.ask(timelines, hypotheses, model, options, "event", trial_end)
    trial = question.timelines[-1]
    whole = Decision(question, plan, trial.end if plan.trial_end is None else plan.trial_end)
    if plan.at is None and whole.trial_end <= trial.end:
        raise Refusal(
            ("plan", "trial_end"), f"This must be later than now, the last timeline's end ({trial.end:.15g})."
        )
    if whole.trial_end < trial.end:
        raise Refusal(("plan", "trial_end"), f"The replayed timeline goes on to {trial.end:.15g}. Leave this out.")
    first = _first(whole)
    if plan.act_after >= (ahead := min(plan.horizon, whole.trial_end - first.question.timelines[-1].end)):
        raise Refusal(("plan", "act_after"), f"The action must come within the time looked ahead ({ahead:g}).")
    if ahead / plan.step > limits.PLAN_STEPS:
        raise Refusal(("plan", "step"), f"The horizon may have {limits.PLAN_STEPS:,} steps. Make this longer.")
    if (beliefs := len(first.actions) * plan.futures * len(first.steps)) > limits.PLAN_BELIEFS:
        detail = f"Actions times futures times steps may be {limits.PLAN_BELIEFS:,}. Ask for fewer futures or steps."
        raise Refusal(("plan", "futures"), detail)
    if beliefs * len(plan.cost_windows) > limits.PLAN_COUNTS:
        detail = f"Actions times futures times steps times different windows may be {limits.PLAN_COUNTS:,}."
        raise Refusal(("plan", "costs"), f"{detail} Ask for fewer.")
    return whole


def _first(decision: Decision) -> Decision:
    return decision if decision.plan.at is None else decision.at(decision.windows[0].time)


def cost(decision: Decision) -> float:
    """In units of work; it only picks a lane."""
    draws = FIRST_DRAWS if layout_of(decision.question).unknowns else 1
    return (admission.cost(decision.question) + 0.2 * _first(decision).cells * draws) * (len(decision.windows) or 1)
