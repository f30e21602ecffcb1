"""Attribution, the belief over time, and what is still under way at the end."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp

from causaltime.inference.posterior import posterior
from causaltime.kernels.work import Meter
from causaltime.schemes.event.effort import for_pending
from causaltime.schemes.event.families import TRACES
from causaltime.schemes.event.pending import ARRIVALS, NEXT_TICK, SHUT_UNTIL
from schemas.posterior import RequestSchema
from tests.event import oracle
from tests.event.problems import Problem, random_problem
from tests.schemes import asking

MODEL = {"delay": {"mean": 1.5, "shape": 200}, "strength": 0.9, "background": "none"}
THROTTLED = {"end": 30, "interventions": {"A": [1, 14, 20], "C": [2.2]}, "events": {"B": [2.5, 9.9, 15.4, 21.6]}}


def ask(timelines, model=MODEL, hypotheses=None, **options):
    hypotheses = hypotheses or {"nodes": ["A", "B", "C"]}
    question = RequestSchema().load(
        {"timelines": timelines, "hypotheses": hypotheses, "model": model, "options": options}
    )
    return question, posterior(question, Meter())


@pytest.mark.parametrize("regular", [False, True])
def test_attributions_are_the_assignments_shares(regular):
    checked = 0
    for seed in range(25):
        problem = random_problem(np.random.default_rng(seed), regular, blocks=not regular)
        terms = list(oracle.assignments(*problem.for_oracle()))
        if not problem.events or (total := logsumexp([weight for _, weight in terms])) == -np.inf:
            continue
        names = [(node, time) for node, times in (("A", problem.a), ("B", problem.b)) for time in times if time < 10]
        expected = Counter()
        for chosen, weight in terms:
            for time, cause in zip(problem.events, chosen, strict=True):
                source = (None, None) if cause is None else names[cause]
                expected[time, *source] += np.exp(weight - total) / problem.events.count(time)
        found = problem.scheme().attributions(
            problem.families, problem.values(), np.ones((1, 1)), np.random.default_rng(0)
        )
        chances = {(each.time, each.cause_node, each.cause_time): each.probability for each in found}
        assert len(chances) == len(found)
        for key in expected.keys() | chances.keys():
            assert chances.get(key, 0) == pytest.approx(expected[key], abs=1e-7), (seed, key)
        checked += 1
    assert checked > 8


def test_a_throttled_timer_earns_a_warning():
    (caveat,) = ask(THROTTLED)[1].caveats
    assert caveat.code == "unlikely_delay" and "9.9" in caveat.detail
    assert ask({**THROTTLED, "events": {"B": [2.5, 15.4, 21.6]}})[1].caveats == ()


def random_trial(rng):
    times = {node: np.round(rng.uniform(0.5, 20, rng.integers(1, 6)), 1).tolist() for node in "ABC"}
    return {
        "start": -1,
        "end": 22,
        "interventions": {"A": times["A"], "B": [-1, -0.5] * 3, "C": [0] * 6},
        "events": {"B": times["B"], "C": [time for time in times["C"] if not 5 < time < 8]},
        "blocks": {"C": [[5, 8]]},
    }


@pytest.mark.parametrize(
    ("timelines", "model", "hypotheses"),
    [
        (THROTTLED, MODEL, None),
        (THROTTLED, {**MODEL, "strength": 1}, {"nodes": ["A", "B", "C"], "acyclic": True}),
        (
            {"end": 9, "interventions": {"A": 1}, "events": {"B": 2.4, "C": 4}},
            {**MODEL, "once": True, "background": {"rate": 0.1}},
            None,
        ),
        (THROTTLED, {**MODEL, "background": {"mean": 8, "shape": 3}}, None),
        *(
            ([random_trial(np.random.default_rng(seed + part)) for part in (0, 50)], {**MODEL, **changes}, None)
            for seed in range(3)
            for changes in ({}, {"delay": {"mean": 2, "shape": 2}, "background": {"rate": 0.1}}, {"strength": 1})
        ),
    ],
)
def test_the_belief_over_time_is_the_posterior_of_what_had_been_seen(timelines, model, hypotheses):
    question, answer = ask(timelines, model, hypotheses, at=[0, 2.5, 3, 6, 9])
    for belief in answer.trajectory:
        cut = tuple(timeline.until(belief.time) for timeline in question.timelines)
        then = posterior(replace(question, timelines=cut, options=replace(question.options, at=())), Meter())
        assert belief.links == pytest.approx(then.links, abs=1e-7)


def presents(problem):
    rng = np.random.default_rng(0)
    scorer = problem.scheme().scorer
    return np.concatenate(
        [
            scorer.run(problem.families, problem.values(), for_pending(500), rng, TRACES)[1][0].outcome.rows
            for _ in range(8)
        ]
    )


def test_a_pending_effect_is_drawn_given_that_it_has_not_come():
    problem = Problem(3.2, [2.9], [1.0, 2.0], background=(0.0, 1.0))
    (first, second), law = presents(problem)[:, ARRIVALS:].T, oracle.gamma(1.5, 9)
    shares = {chosen[0]: weight for chosen, weight in oracle.assignments(*problem.for_oracle())}
    unspent = np.exp(shares[0] - np.logaddexp(shares[0], shares[1]))
    pending = 0.9 * law.sf(1.2) / (0.1 + 0.9 * law.sf(1.2))
    assert np.isfinite(second).mean() == pytest.approx(unspent * pending, abs=0.03)
    assert np.median(second[np.isfinite(second)]) == pytest.approx(2 + law.isf(law.sf(1.2) / 2), abs=0.04)
    assert not (np.isfinite(first) & np.isfinite(second)).any()


@pytest.mark.parametrize("opened", [True, False])
def test_open_windows_and_the_next_tick_match_rejection_sampling(opened):
    problem = Problem(5, [], [], p=[1.5], window=(3.0, 9.0, 0.8), background=(0.4, 9.0), opened=opened)
    rng, count = np.random.default_rng(1), 100_000
    ticks = rng.gamma(9, 2.5 / 9, (count, 30)).cumsum(axis=1) - (0 if opened else rng.uniform(30, 40, (count, 1)))
    closes = np.where(rng.random(count) < 0.8, 1.5 + rng.gamma(9, 1 / 3, count), 1.5)
    seen = (ticks > 0) & (ticks <= 5) & ~((ticks > 1.5) & (ticks < closes[:, None]))
    kept = ~seen.any(axis=1)
    drawn = presents(problem)
    assert (drawn[:, SHUT_UNTIL] > 5).mean() == pytest.approx((closes[kept] > 5).mean(), abs=0.04)
    assert drawn[:, NEXT_TICK].mean() == pytest.approx(
        np.where(ticks > 5, ticks, np.inf).min(axis=1)[kept].mean(), abs=0.06
    )


def test_attributions_under_a_tight_prior_are_those_at_its_centre():
    """Hundreds of like draws are thinned, which must not favour the same families in each."""
    timeline = {"end": 8, "interventions": {"A": [1], "B": [1.2]}, "events": {"E": [2.5]}}
    known = {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.5, "background": {"rate": 0.3}}
    chances = []
    for model in (known, known | {"strength": {"uniform": [0.499, 0.501]}}):
        body = {"timelines": timeline, "hypotheses": {"causes": ["A", "B"], "effects": "E"}, "model": model}
        found = asking.ask(body | {"options": {"attribution": True}})["attributions"]
        chances.append({each["cause_node"]: each["probability"] for each in found})
    assert chances[1] == pytest.approx(chances[0], abs=0.005)
