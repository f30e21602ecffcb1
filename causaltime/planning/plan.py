"""How actions are to be weighed, and when."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from causaltime.model import checks, limits, series
from causaltime.model.errors import Refusal, inside

ACTIONS = ("activate", "block")
WAITING = "waiting"
FEATURES = ("information_bits", "cost", "utility", WAITING)
"""What a fit may know of an action, beside its named costs."""
MOST_EXPONENT, MOST_BASE = 100, 1000


@dataclass(frozen=True)
class Cost:
    """What it costs to watch n activations in a step: n^`exponent` (1), or `base`^n. One unit is `weight` bits.

    n counts back for `window`, or else from the start. A `retrospective` cost looks at no future: it is paid once, for
    activating a node, on the activations so far.
    """

    weight: float = 0.0
    exponent: float | None = None
    base: float | None = None
    window: float | None = None
    retrospective: bool = False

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
        checks.settle(self, retrospective=checks.flag(self.retrospective, ("retrospective",)))


@dataclass(frozen=True)
class Every:
    """A decision at the start of a trial, and then at this interval."""

    every: float

    def __post_init__(self) -> None:
        checks.settle(self, every=checks.positive(self.every, ("every",)))


@dataclass(frozen=True)
class Plan:
    """How to weigh actions taken `act_after` from now: over `futures` that run for `horizon`, in steps of `step`.

    A softmax at `temperature` turns utilities into choices, with `wait_bias` added for waiting. `costs` are
    further cost functions, by name, to be read off the same futures. The trial allows `most_activations`.

    With `at`, the trial is over, and is decided afresh at each of those times. `trial_end` may then be None.
    """

    trial_end: float | None
    horizon: float
    step: float
    act_after: float = 0.0
    futures: int = 512
    actions: Sequence[Literal["activate", "block"]] = ("activate",)
    cost: Cost = Cost()
    temperature: float = 1.0
    wait_bias: float = 0.0
    costs: Mapping[str, Cost] = field(default_factory=dict)
    most_activations: int | None = None
    at: Sequence[float] | Every | None = None

    def __post_init__(self) -> None:
        actions = checks.each(self.actions, lambda action: checks.choice(action, ACTIONS), 1, 2, ("actions",))
        checks.instance(self.cost, Cost, "a Cost", ("cost",))
        checks.settle(
            self,
            **{key: checks.positive(getattr(self, key), (key,)) for key in ("horizon", "step", "temperature")},
            wait_bias=checks.number(self.wait_bias, where=("wait_bias",)),
            act_after=checks.number(self.act_after, 0, where=("act_after",)),
            futures=checks.whole(self.futures, 2, limits.FUTURES, ("futures",)),
            actions=tuple(sorted(set(actions))),
            costs=_named_costs(self.costs),
        )
        if self.trial_end is not None:
            checks.settle(self, trial_end=checks.number(self.trial_end, where=("trial_end",)))
        elif self.at is None:
            raise Refusal(
                ("trial_end",), "Say when the running trial will end; or give `at`, to replay a finished one."
            )
        if (most := self.most_activations) is not None:
            checks.settle(self, most_activations=checks.whole(most, 0, limits.ACTIVATIONS, ("most_activations",)))
        if self.at is not None and not isinstance(self.at, Every):
            with inside("at"):
                checks.settle(self, at=tuple(dict.fromkeys(series.times(self.at).tolist())))
            if not self.at:
                raise Refusal(("at",), "Give at least one time, or leave this out.")

    @property
    def cost_windows(self) -> set[float]:
        """How far before the end of a step each cost starts to count; and 0, where it stops."""
        return {0.0, *(cost.window or 0.0 for cost in (self.cost, *self.costs.values()))}


def _named_costs(costs: Mapping[str, Cost]) -> dict[str, Cost]:
    if len(checks.instance(costs, Mapping, "a mapping from names to costs", ("costs",))) > limits.NAMED_COSTS:
        raise Refusal(("costs",), f"Give at most {limits.NAMED_COSTS:,} of these, not {len(costs):,}.")
    for name, cost in costs.items():
        where = ("costs", checks.name(name, ("costs",)))
        if name in FEATURES:
            raise Refusal(where, f"In a fit, `{name}` is a feature of every action. Give this cost another name.")
        if checks.instance(cost, Cost, "a Cost", where).weight:
            raise Refusal((*where, "weight"), "Only `plan.cost` enters the utility, so only it takes a weight.")
    return dict(sorted(costs.items()))
