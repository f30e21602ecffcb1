"""A choice of what to do next in a running trial, and the advice given. Loads no kernel."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from causaltime.inference import admission
from causaltime.inference.spaces.sizes import family_count
from causaltime.inference.unknowns.layout import unknown_names
from causaltime.model.answer import Caveat
from causaltime.model.arrays import Floats
from causaltime.model.question import Question


@dataclass(frozen=True)
class Cost:
    """What it costs a learner to watch n activations: n^exponent, or base^n. `window` None counts from the start."""

    weight: float = 0.0
    growth: float = 1.0
    growth_is: Literal["exponent", "base"] = "exponent"
    window: float | None = None


@dataclass(frozen=True)
class Plan:
    trial_end: float
    horizon: float
    step: float
    act_after: float = 0.0
    futures: int = 512
    actions: tuple[Literal["activate", "block"], ...] = ("activate",)
    cost: Cost = Cost()
    temperature: float = 1.0
    wait_bias: float = 0.0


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
    def draws(self) -> int:
        """How many draws stand for the posterior of unknown parameters: as many as can be scored in some seconds.

        Whoever asks for more futures wants more precision, so that never lowers it.
        """
        if not unknown_names(self.question):
            return 1
        futures = min(self.plan.futures, Plan.futures)
        cells = len(self.actions) * futures * len(self.moments) * family_count(self.question.hypotheses)
        return int(np.clip(8e6 // cells, 24, 256))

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


def cost(decision: Decision) -> float:
    """In units of work; it only picks a lane."""
    question, cells = decision.question, len(decision.actions) * decision.plan.futures * len(decision.moments)
    return admission.cost(question) + cells * decision.draws * 0.2 * min(family_count(question.hypotheses), 1000)
