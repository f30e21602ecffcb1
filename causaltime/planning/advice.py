"""Each action's expected information, cost, utility and chance of being chosen."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causaltime.inference.posterior import as_stated
from causaltime.inference.slips import check_slips
from causaltime.inference.slips.delays import sampled
from causaltime.inference.slips.start import check_start
from causaltime.inference.solving import Solution, likelihood, may_tie_in_cycles, solve
from causaltime.inference.spaces.mixture import Mixture
from causaltime.inference.spaces.space import space_of
from causaltime.inference.unknowns.layout import layout_of
from causaltime.kernels.work import Meter
from causaltime.model.answer import Caveat
from causaltime.model.arrays import Floats
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Graphs, Relation
from causaltime.model.laws import Gamma
from causaltime.model.parameters import Model
from causaltime.model.question import Options, Question
from causaltime.model.timeline import Timeline
from causaltime.planning.costs import costs_of
from causaltime.planning.decision import FIRST_DRAWS, Advice, Decision, Prospect, Turn, pose
from causaltime.planning.entropy import QUARTERS, entropy_after
from causaltime.planning.futures import RUNAWAY
from causaltime.planning.outlook import LEAST_CHANCE, Outlook, look_ahead
from causaltime.planning.plan import Plan
from causaltime.planning.replay import Action

_GROUPS = 8
"""Futures are simulated from this many separate sets of draws, whose spread gives the standard errors."""
_MORE_DRAWS, _MOST_DRAWS, _WORK_FOR_DRAWS = 4, 4096, 2e7
_SHRINKING = (0.5, 0.8)
"""The least and the most of the excess of information that is taken to remain when the draws are doubled."""
_SLIGHT_EXCESS = 0.01
"""In bits."""
_RARE_TIES = 0.01


class _Worth(NamedTuple):
    information: Floats
    """[level, action, future]"""
    unexplored: Floats
    """[action]: the most that futures which were cut short could have added."""
    cost: Floats
    """[action, independent sample]"""
    named_costs: Floats
    """[action, name]"""
    runaways: int


def advise(decision: Decision, meter: Meter) -> Advice:
    """Every action's prospect: now, or at each time of a replay at which there was more to do than wait."""
    question, adviser = decision.question, _Adviser(meter)
    caveats = check_slips(question, decision.trial_end - question.timelines[-1].start)
    check_start(question, lambda other: as_stated(other, meter))
    _check_ties(question)
    turns = [adviser.weigh(decision)] if decision.plan.at is None else []
    for done, window in enumerate(decision.windows, 1):
        if meter.remaining < 2 * meter.spent / done:
            raise Refusal(
                ("plan", "at"),
                f"The first {done - 1:,} decisions took all the work that a request may. Send fewer at a time.",
            )
        if len((then := _as_it_stood(decision, window.time, meter)).actions) > 1:
            turns.append(adviser.weigh(then)._replace(taken=window.taken if window.taken in then.actions else None))
        meter.done = done / len(decision.windows)
    detail = (
        f"{adviser.runaways:,} futures were cut short, at {RUNAWAY:,} activations or with too many causes live at "
        "once, so their information and cost may be too low. Shorten `plan.horizon`, or weaken the cycles."
    )
    return Advice(turns, caveats + ((Caveat("runaway", detail),) if adviser.runaways else ()))


def _as_it_stood(decision: Decision, time: float, meter: Meter) -> Decision:
    """On a coarse clock, events that tie with the intervention being decided on may be its effects, and so unseen.

    They are taken to be if the evidence is under half as likely without that intervention.
    """
    then, question, trial = decision.at(time), decision.question, decision.question.timelines[-1]
    tied = all(any(time in times for times in kind.values()) for kind in (trial.events, trial.interventions))
    if not (tied and question.options.resolution and time > trial.start):
        return then

    def log_evidence(seen: Timeline) -> float:
        try:
            return as_stated(replace(question, timelines=(*question.timelines[:-1], seen)), meter).log_evidence or 0.0
        except Refusal:
            return -math.inf  # If it is the trial that is at fault, weighing the decision will say so.

    effects = log_evidence(then.question.timelines[-1]) < log_evidence(trial.until(time)) - math.log(2)
    return decision.at(time, tied=False) if effects else then


class _Adviser:
    """Weighs a trial's decisions in order. While nothing is under way or learned, one outlook serves them all."""

    def __init__(self, meter: Meter) -> None:
        self._meter, self.runaways = meter, 0
        self._lull: tuple[list[Action], int, Floats, Outlook] | None = None

    def weigh(self, decision: Decision) -> Turn:
        question, meter = decision.question, self._meter
        rng = np.random.default_rng(question.options.seed)
        solution = solve(question, space_of(question.hypotheses), likelihood(question, meter), meter, rng)
        if solution.values is None:
            information, worth = _over_unknowns(decision, solution, meter, rng)
        else:
            worth = _worth(decision, self._outlook(decision, solution, rng))
            information = _mean_and_error(worth.information[0])
        self.runaways += worth.runaways
        prospects = _prospects(decision, information, worth)
        return Turn(question.timelines[-1].end, prospects, solution.mixture.entropy_bits(1, rng))

    def _outlook(self, decision: Decision, solution: Solution, rng: np.random.Generator) -> Outlook:
        _, activations = decision.question.timelines[-1].onset()
        state, chances = (decision.actions, activations), solution.mixture.chances
        if self._lull and self._lull[:2] == state and np.abs(chances - self._lull[2]).max() < LEAST_CHANCE:
            return self._lull[3]
        outlook = look_ahead(decision, solution.draws(1), decision.plan.futures, self._meter, rng)
        self._lull = (*state, chances, outlook) if outlook.quiet else None
        return outlook


def _prospects(decision: Decision, information: tuple[Floats, Floats], worth: _Worth) -> list[Prospect]:
    """Best first."""
    plan, actions = decision.plan, decision.actions
    cost = _mean_and_error(worth.cost)
    bits, error = information[0], np.hypot(information[1], worth.unexplored / 2)
    utility = bits - plan.cost.weight * cost[0]
    appeal = utility + plan.wait_bias * (np.arange(len(actions)) == 0)
    odds = np.exp((appeal - appeal.max()) / plan.temperature)
    rows = np.column_stack((bits, error, *cost, utility, odds / odds.sum())).tolist()
    named = worth.named_costs.tolist()
    prospects = [Prospect._make((action, *row, costs)) for action, row, costs in zip(actions, rows, named, strict=True)]
    return sorted(prospects, key=lambda prospect: -prospect.utility)


def _check_ties(question: Question) -> None:
    for mechanism in layout_of(question).used if may_tie_in_cycles(question) else ():
        ties = (
            np.maximum(1 - sampled(mechanism) / (question.options.resolution or 1), 0).mean()
            if mechanism.relation
            else 0
        )
        if mechanism.relation is Relation.GENERATIVE and ties > _RARE_TIES:
            raise Refusal(
                ("options", "resolution"),
                "On this clock effects often tie with their causes, and futures in which ties go round a cycle are not "
                "scored. Set `hypotheses.acyclic`, or leave `resolution` out if the experiment's own clock is finer.",
            )


def _over_unknowns(
    decision: Decision, solution: Solution, meter: Meter, rng: np.random.Generator
) -> tuple[tuple[Floats, Floats], _Worth]:
    """Information with its error, and the rest of the worth.

    A future is simulated from one of the draws that it is scored at, and so tells more than it would among all values.
    That excess shrinks as the draws double. So it is measured by halving them, and what is left of it is taken off.
    """
    futures, draws = decision.plan.futures, FIRST_DRAWS
    sizes = [len(part) for part in np.array_split(np.arange(futures), min(_GROUPS, futures))]
    while True:
        before = meter.spent
        groups = [_worth(decision, look_ahead(decision, solution.draws(draws), size, meter, rng)) for size in sizes]
        whole, half, quarter = np.stack([group.information.mean(axis=2) for group in groups], axis=2)
        shrinking = np.clip((half - whole).sum() / ((quarter - half).sum() or 1.0), *_SHRINKING)
        excess = (half - whole) * shrinking / (1 - shrinking)
        (information, error), size = _mean_and_error(whole - excess), np.abs(excess.mean(axis=1))
        affordable = _MORE_DRAWS * (meter.spent - before) < min(_WORK_FOR_DRAWS, meter.remaining / 2)
        if (size <= np.maximum(2 * error, _SLIGHT_EXCESS)).all() or not affordable or draws >= _MOST_DRAWS:
            cost = np.stack([group.cost.mean(axis=1) for group in groups], axis=1)
            named = np.mean([group.named_costs for group in groups], axis=0)
            unexplored = np.mean([group.unexplored for group in groups], axis=0)
            rest = _Worth(whole, unexplored, cost, named, sum(group.runaways for group in groups))
            return (information, np.hypot(error, size / 2)), rest
        draws *= _MORE_DRAWS


def _worth(decision: Decision, outlook: Outlook) -> _Worth:
    left = decision.share_left(outlook.steps)
    return _Worth(outlook.drops @ left, outlook.unexplored @ left, *costs_of(decision, outlook), outlook.runaways)


def _mean_and_error(samples: Floats) -> tuple[Floats, Floats]:
    """For each row of independent samples. Their spread is itself a guess, so the variance is that of Student's t."""
    count = samples.shape[1]
    return samples.mean(axis=1), samples.std(axis=1) / math.sqrt(max(count - 3, 1))


def warm_up() -> None:
    """Load or compile the kernels."""
    crowd, model = Timeline(1.0, interventions={"A": np.linspace(0.9, 1, 70)}), Model(Gamma(1.5, 0.5), 0.9, "none")
    advise(pose([crowd], Graphs(["A", "B"]), model, Options(), Plan(10.0, 2.0, 1.0, futures=4)), Meter())
    space = space_of(Graphs(["A", "B"]))
    table = np.zeros((QUARTERS, space.size))
    entropy_after(Mixture(space, table, np.zeros(QUARTERS)), Meter())(table[np.newaxis], np.zeros(1, np.int64))
