"""What it costs to watch a future (Eq. 6.5, 6.6), by any number of cost functions at once."""

import numpy as np

from causaltime.model.arrays import Floats, Ints
from causaltime.model.errors import Refusal
from causaltime.planning.decision import Decision
from causaltime.planning.outlook import Outlook
from causaltime.planning.plan import Cost
from causaltime.schemes.event.forward_inputs import feed

_MOST_COST = 1e100
"""As for a feature in a fit."""


def costs_of(decision: Decision, outlook: Outlook) -> tuple[Floats, Floats]:
    """The plan's own cost [action, future], and each named cost's mean [action, name]."""
    own, named = decision.plan.cost, list(decision.plan.costs.values())
    past = feed(decision.question.timelines[-1], decision.question.hypotheses.nodes).times
    watched, weights = _watched(own, decision, past, outlook)
    prices = _prices([own], np.arange(watched.max() + 1))[0]
    if prices[-1] > _MOST_COST:
        raise Refusal(
            ("plan", "cost", "base" if own.base else "exponent"),
            f"The cost of {watched.max()} activations is too large a number. Lower this, or give a `window`.",
        )
    means, alike = np.empty((len(decision.actions), len(named))), dict[tuple[float | None, bool], list[int]]()
    for index, cost in enumerate(named):
        alike.setdefault((cost.window, cost.retrospective), []).append(index)
    for indices in alike.values():
        costs = [named[index] for index in indices]
        means[:, indices] = _means(costs, *_watched(costs[0], decision, past, outlook))
    return np.einsum("paf,pa->af", prices[watched], weights), means


def _watched(cost: Cost, decision: Decision, past: Floats, outlook: Outlook) -> tuple[Ints, Floats]:
    """How many activations are paid for [payment, action, future], and the payments' weights [payment, action]."""
    now, actions = decision.question.timelines[-1].length, decision.actions
    steps = np.zeros(1) if cost.retrospective else outlook.steps
    since = steps - (cost.window or np.inf)
    watched = (len(past) - past.searchsorted(now + since, "right"))[:, np.newaxis, np.newaxis]
    paid = [action.kind == "activate" or not cost.retrospective for action in actions]
    if cost.retrospective:
        watched = np.broadcast_to(watched, (1, *outlook.seen.shape[1:]))
    else:
        watched = watched + outlook.seen[outlook.edges.searchsorted(steps)]
        watched -= outlook.seen[outlook.edges.searchsorted(since)] if cost.window else 0
    return watched, np.outer(decision.share_left(steps), paid)


def _means(costs: list[Cost], watched: Ints, weights: Floats) -> Floats:
    """[action, cost]. Each number of activations is priced once. A mean too large for a number is infinite."""
    least, cells = watched.min(), np.arange(weights.size).reshape(*weights.shape, 1)
    span = watched.max() - least + 1
    often = np.bincount((watched + (cells * span - least)).ravel(), minlength=weights.size * span)
    mass = np.einsum("pan,pa->an", often.reshape(*weights.shape, span), weights / watched.shape[2])
    met = np.flatnonzero(mass.any(axis=0))
    prices = _prices(costs, least + met).T
    huge = prices > _MOST_COST
    return np.where((mass[:, met] > 0) @ huge, np.inf, mass[:, met] @ np.where(huge, 0.0, prices))


def _prices(costs: list[Cost], numbers: Ints) -> Floats:
    """[cost, number of activations]"""
    bases, exponents = np.array([(cost.base or 0.0, cost.exponent or 0.0) for cost in costs]).T[..., np.newaxis]
    with np.errstate(over="ignore"):
        return np.asarray(np.where(bases, bases, numbers) ** np.where(bases, numbers, exponents))
