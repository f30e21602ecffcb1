"""What it costs to watch a future (Eq. 6.5, 6.6), by any number of cost functions at once."""

from collections import defaultdict

import numpy as np

from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal
from causaltime.planning.decision import Decision
from causaltime.planning.plan import Cost
from causaltime.planning.replay import Action
from causaltime.schemes.event.forward import Stream
from causaltime.schemes.event.forward_inputs import stream

_MOST_COST = 1e150


class Costs:
    def __init__(self, decision: Decision) -> None:
        timeline, plan = decision.question.timelines[-1], decision.plan
        self._cost, self._named = plan.cost, list(plan.costs.values())
        self._past, self._now = stream(timeline, decision.question.hypotheses.nodes).times, timeline.length
        self._moments, self._left = decision.moments, decision.share_left(decision.moments)
        self._left_now = float(decision.share_left(np.array(self._now)))
        self._alike = defaultdict(list)
        """The named costs that count the same activations."""
        for index, cost in enumerate(self._named):
            self._alike[cost.window, cost.retrospective].append(index)
        windows = {cost.window or 0.0 for cost in (self._cost, *self._named)}
        self._edges = np.unique([self._moments - window for window in (0.0, *windows)])

    def of(self, action: Action, futures: Stream) -> tuple[Floats, Floats]:
        """The plan's own cost in each future, and each named cost's mean over them."""
        count, edges = len(futures.starts) - 1, self._edges
        cell = np.arange(count).repeat(np.diff(futures.starts)) * (len(edges) + 1) + edges.searchsorted(futures.times)
        new = np.bincount(cell, minlength=count * (len(edges) + 1)).reshape(count, -1).cumsum(axis=1)[:, :-1]
        seen = new + self._past.searchsorted(edges, "right")
        watched, weights = self._watched(self._cost, action, seen)
        prices = _prices([self._cost], np.arange(watched.max() + 1))[0]
        if prices[-1] > _MOST_COST:
            raise Refusal(
                ("plan", "cost", "base" if self._cost.base else "exponent"),
                f"The cost of {watched.max()} activations is too large a number. Lower this, or give a `window`.",
            )
        means = np.empty(len(self._named))
        for alike in self._alike.values():
            costs = [self._named[index] for index in alike]
            numbers, shares = self._watched(costs[0], action, seen)
            mass = np.bincount(numbers.ravel(), np.tile(shares, count)) / count
            met = np.flatnonzero(mass)
            with np.errstate(over="ignore"):
                means[alike] = _prices(costs, met) @ mass[met]
        return prices[watched] @ weights, means

    def _watched(self, cost: Cost, action: Action, seen: Ints) -> tuple[Ints, Floats]:
        """How many activations are paid for [future, payment], and each payment's weight."""
        if cost.retrospective:
            since = -np.inf if cost.window is None else self._now - cost.window
            recent = len(self._past) - self._past.searchsorted(since, "right")
            return np.full((len(seen), 1), recent), np.array([self._left_now * (action.kind == "activate")])
        so_far = seen[:, self._edges.searchsorted(self._moments)]
        forgotten = 0 if cost.window is None else seen[:, self._edges.searchsorted(self._moments - cost.window)]
        return so_far - forgotten, self._left


def _prices(costs: list[Cost], numbers: Ints) -> Floats:
    """[cost, number of activations]"""
    bases, exponents = np.array([(cost.base or 0.0, cost.exponent or 0.0) for cost in costs]).T[..., np.newaxis]
    with np.errstate(over="ignore"):
        return np.asarray(np.where(bases, bases, numbers) ** np.where(bases, numbers, exponents))
