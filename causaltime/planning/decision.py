"""A choice of what to do next in a running trial, and the advice given. Loads no kernel."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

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

ACTIONS = ("activate", "block")
FIRST_DRAWS = 64
"""Unknown parameters are first represented by this many draws."""
MOST_EXPONENT, MOST_BASE = 100, 1000
_UNUSED_OPTIONS = ("at", "attribution", "named", "pairs")


@dataclass(frozen=True)
class Cost:
    """What it costs to watch n activations in a step: n^`exponent` (1), or `base`^n. One unit is `weight` bits.

    n counts back for `window`, or else from the start.
    """

    weight: float = 0.0
    exponent: float | None = None
    base: float | None = None
    window: float | None = None

    def __post_init__(self) -> None:
        if self.base is None:
            exponent = 1.0 if self.exponent is None else self.exponent
            checks.settle(self, exponent=checks.number(exponent, limits.SMALLEST, MOST_EXPONENT, ("exponent",)))
        elif self.exponent is None:
            checks.settle(self, base=checks.number(self.base, 1, MOST_BASE, ("base",)))
        else:
            raise Refusal(("base",), "Give `exponent` or `base`, not both.")
        window = None if self.window is None else checks.positive(self.window, ("window",))
        checks.settle(self, weight=checks.number(self.weight, 0, where=("weight",)), window=window)


@dataclass(frozen=True)
class Plan:
    """How to weigh actions taken `act_after` from now: over `futures` that run for `horizon`, in steps of `step`.

    A softmax at `temperature` turns utilities into choices, with `wait_bias` added for waiting.
    """

    trial_end: float
    horizon: float
    step: float
    act_after: float = 0.0
    futures: int = 512
    actions: Sequence[Literal["activate", "block"]] = ("activate",)
    cost: Cost = Cost()
    temperature: float = 1.0
    wait_bias: float = 0.0

    def __post_init__(self) -> None:
        actions = checks.each(self.actions, lambda action: checks.choice(action, ACTIONS), 1, 2, ("actions",))
        checks.instance(self.cost, Cost, "a Cost", ("cost",))
        checks.settle(
            self,
            **{field: checks.positive(getattr(self, field), (field,)) for field in ("horizon", "step", "temperature")},
            **{field: checks.number(getattr(self, field), where=(field,)) for field in ("trial_end", "wait_bias")},
            act_after=checks.number(self.act_after, 0, where=("act_after",)),
            futures=checks.whole(self.futures, 2, limits.FUTURES, ("futures",)),
            actions=tuple(sorted(set(actions))),
        )


class Action(NamedTuple):
    kind: Literal["wait", "activate", "block", "unblock"]
    node: str | None = None


@dataclass(frozen=True, eq=False)
class Decision:
    """The question's last timeline is still running: its end is now."""

    question: Question
    plan: Plan

    @property
    def moments(self) -> Floats:
        """The end of each step, on a clock that starts with the running timeline."""
        timeline, plan = self.question.timelines[-1], self.plan
        ahead = min(plan.horizon, plan.trial_end - timeline.end)
        steps = math.ceil(ahead / plan.step * (1 - 1e-9))
        return timeline.length + np.minimum(plan.step * np.arange(1, steps + 1), ahead)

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

    @property
    def actions(self) -> list[Action]:
        hypotheses, actions = self.question.hypotheses, [Action("wait")]
        nodes = [node for node in hypotheses.nodes if not self.has_finished(node)]
        if "activate" in self.plan.actions:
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


class Advice(NamedTuple):
    prospects: list[Prospect]
    """Best first."""
    entropy_bits: float
    caveats: tuple[Caveat, ...]


def pose(timelines: Iterable[Timeline], hypotheses: Hypotheses, model: Model, options: Options, plan: Plan) -> Decision:
    """The decision, checked. The last timeline is the running one."""
    checks.instance(plan, Plan, "a Plan", ("plan",))
    for name in _UNUSED_OPTIONS:
        if getattr(options, name):
            raise Refusal(("options", name), "This has no bearing on interventions. Ask for a posterior to get it.")
    if options.prevention != "exact":
        raise Refusal(("options", "prevention"), "Futures are scored by the exact likelihood. Leave this out.")
    decision = Decision(admission.ask(timelines, hypotheses, model, options, "event", plan.trial_end), plan)
    now = decision.question.timelines[-1].end
    if (ahead := min(plan.horizon, plan.trial_end - now)) <= 0:
        raise Refusal(("plan", "trial_end"), f"This must be later than now, the last timeline's end ({now:.15g}).")
    if plan.act_after >= ahead:
        raise Refusal(("plan", "act_after"), f"The action must come within the time looked ahead ({ahead:g}).")
    if ahead / plan.step > limits.PLAN_STEPS:
        raise Refusal(("plan", "step"), f"The horizon may have {limits.PLAN_STEPS:,} steps. Make this longer.")
    if len(decision.actions) * plan.futures * len(decision.moments) > limits.PLAN_BELIEFS:
        detail = f"Actions times futures times steps may be {limits.PLAN_BELIEFS:,}. Ask for fewer futures or steps."
        raise Refusal(("plan", "futures"), detail)
    return decision


def cost(decision: Decision) -> float:
    """In units of work; it only picks a lane."""
    return admission.cost(decision.question) + 0.2 * decision.cells * (
        FIRST_DRAWS if layout_of(decision.question).unknowns else 1
    )
