"""Choosing an intervention: against a closed form, the martingale property, and the slow general scorer."""

import numpy as np
import orjson
import pytest
from marshmallow import ValidationError
from scipy import stats

from causaltime.inference.solving import likelihood, solve
from causaltime.inference.spaces.mixture import Mixture
from causaltime.inference.spaces.space import space_of
from causaltime.kernels.work import Meter
from causaltime.planning import future_scores, outlook
from causaltime.planning.advice import advise
from causaltime.planning.futures import Worlds
from causaltime.planning.replay import Action
from schemas import interventions
from schemas.problems import field_errors

MODEL = {"delay": {"mean": 1.5, "shape": 9}, "strength": 0.9, "background": "none"}
PLAN = {"trial_end": 45, "horizon": 4, "step": 2, "act_after": 0.5}
MID_TRIAL = {"end": 5, "interventions": {"A": [1, 4.2], "C": [5]}, "events": {"B": [2.6]}, "blocks": {"A": [[4.5, 5]]}}


def decision(timeline, model=None, plan=None, hypotheses=None, **more):
    hypotheses = hypotheses or {"nodes": ["A", "B", "C"]}
    body = {
        "timelines": timeline,
        "hypotheses": hypotheses,
        "model": MODEL | (model or {}),
        "plan": PLAN | (plan or {}),
    }
    return interventions.RequestSchema().load(body | more)


def present(choice, count):
    question, meter = choice.question, Meter()
    solution = solve(
        question, space_of(question.hypotheses), likelihood(question, meter), meter, np.random.default_rng(0)
    )
    return solution.draws(count)


def by_action(choice):
    return {prospect.action: prospect for prospect in advise(choice, Meter()).turns[0].prospects}


def test_one_possible_link_has_a_closed_form():
    """The effect shows with chance w / 2 and settles it; silence leaves odds of 1 - w to 1."""
    cost = {"weight": 0.5, "exponent": 2}
    plan = {"horizon": 9, "step": 9, "futures": 20_000, "cost": cost, "temperature": 2, "wait_bias": 1}
    found = by_action(decision({"end": 0}, plan=plan, hypotheses={"causes": "A", "effects": "B"}))
    act, wait = found[Action("activate", "A")], found[Action("wait")]
    assert act.information_bits == pytest.approx(
        0.8 * (1 - 0.55 * stats.entropy([1, 0.1], base=2)), abs=4 * act.information_se
    )
    assert act.cost == pytest.approx(0.8 * (0.55 + 0.45 * 4), abs=4 * act.cost_se)
    assert (wait.information_bits, wait.cost) == (0, 0)
    assert act.utility == pytest.approx(act.information_bits - 0.5 * act.cost)
    assert act.probability / wait.probability == pytest.approx(np.exp((act.utility - 1) / 2))


def test_costs_count_past_activations_inside_the_window():
    plan = {"cost": {"base": 3, "window": 3}, "futures": 2}
    wait = by_action(decision({"end": 5, "interventions": {"A": [1, 4.2, 5]}}, {"strength": 0}, plan))[Action("wait")]
    assert wait.cost == pytest.approx((1 - 7 / 45) * 3**2 + (1 - 9 / 45) * 3**0)


PREVENTION = {"causes": ["A", "C"], "effects": ["B"], "relations": ["generative", "preventative"]}
WINDOWS = {"prevention": {"mean": 3, "sd": 1}}


@pytest.mark.parametrize(
    ("choice", "action"),
    [
        (decision(MID_TRIAL, plan={"futures": 3000}), Action("unblock", "A")),
        (decision(MID_TRIAL, {"background": {"rate": 0.2}}, {"futures": 3000}), Action("block", "C")),
        (decision({"end": 2, "interventions": {"A": 1}}, {"once": True}, {"futures": 3000}), Action("activate", "B")),
        (
            decision(MID_TRIAL, WINDOWS | {"background": {"mean": 3, "sd": 1}}, {"futures": 1500}, PREVENTION),
            Action("wait"),
        ),
        (decision(MID_TRIAL, {"strength": {"uniform": [0.2, 1]}}, {"futures": 1500}), Action("activate", "B")),
    ],
    ids=["unblock", "background", "once", "prevention", "unknown"],
)
def test_the_futures_posteriors_average_to_the_present_one(choice, action):
    rng, meter, count = np.random.default_rng(0), Meter(), choice.plan.futures
    vars(choice)["actions"] = [action]
    draws = present(choice, 12)
    now = draws.mixture
    worlds = Worlds(choice, draws, count, meter, rng)
    gains = future_scores.FutureScores(choice, draws, meter, rng).gains(worlds.play(slice(0, count)), worlds.blocks)[
        :, -1
    ]
    later = np.array([Mixture(now.space, now.table + gain, now.log_weights).chances for gain in gains])
    assert later.std(axis=0).max() > 0.1
    assert (np.abs(later.mean(axis=0) - now.chances) < 4 * later.std(axis=0) / np.sqrt(len(later)) + 0.003).all()


def test_the_forward_filter_agrees_with_scoring_each_future_afresh(monkeypatch):
    choice = decision(MID_TRIAL, {"background": {"rate": 0.05}}, {"futures": 40, "actions": ["activate", "block"]})
    followed = by_action(choice)
    monkeypatch.setattr(future_scores, "can_follow", lambda *_: False)
    afresh = by_action(choice)
    assert {action.kind for action in followed} == {"wait", "activate", "block", "unblock"}
    assert Action("activate", "A") not in followed
    for action, prospect in followed.items():
        assert prospect.information_bits == pytest.approx(afresh[action].information_bits, abs=0.005)


def test_a_crowd_is_followed_as_the_general_scorer_scores_it(monkeypatch):
    """More causes are live than the filter has slots: from the first step, and by the second."""
    link, model = {"causes": ["A", "C"], "effects": "B"}, {"strength": 0.3, "background": {"rate": 20}}
    for causes in (40, 31):
        acts = {"A": np.linspace(0.01, 0.3, causes).tolist(), "C": np.linspace(0.005, 0.295, causes).tolist()}
        events = {"B": [0.04, 0.09, 0.11, 0.2, 0.26, 0.27]}
        timeline, plan = {"end": 0.3, "interventions": acts, "events": events}, {"futures": 12, "step": 1, "horizon": 2}
        choice, found = decision(timeline, model, plan, link), []
        for can_follow in (True, False):
            monkeypatch.setattr(future_scores, "can_follow", lambda *_, answer=can_follow: answer)
            rng, meter, draws = np.random.default_rng(0), Meter(), present(choice, 1)
            worlds = Worlds(choice, draws, 12, meter, rng)
            gains = future_scores.FutureScores(choice, draws, meter, rng).gains(
                worlds.play(slice(0, 12)), worlds.blocks
            )
            found.append(gains - gains[..., :1])
        assert found[1].std() > 2
        assert np.sqrt(np.mean((found[0] - found[1]) ** 2)) < 0.3


def test_following_explosions_by_chance_changes_no_expectation(monkeypatch):
    plan, dense = {"futures": 1500, "horizon": 6, "step": 1.5}, {"nodes": list("ABC"), "link_prior": 0.6}
    choice = decision({"end": 0.5, "interventions": {"A": [0.1, 0.3]}}, plan=plan, hypotheses=dense)
    vars(choice)["actions"] = [Action("wait")]
    monkeypatch.setattr(outlook, "_FEW", 1000)
    (whole,) = by_action(choice).values()
    monkeypatch.setattr(outlook, "_FEW", 1)
    monkeypatch.setattr(np, "median", lambda _: 4)
    (thinned,) = by_action(choice).values()
    assert thinned.information_se > 1.2 * whole.information_se
    assert thinned.information_bits == pytest.approx(whole.information_bits, abs=3 * thinned.information_se)


def test_the_errors_include_the_luck_of_the_parameter_draws():
    model, plan = {"background": {"rate": {"uniform": [0.1, 3]}}}, {"futures": 400, "step": 4}
    link = {"causes": "A", "effects": "B"}
    waits = [
        by_action(decision({"end": 1}, model, plan, link, options={"seed": seed}))[Action("wait")] for seed in range(16)
    ]
    spread = np.std([wait.cost for wait in waits], ddof=1)
    assert 0.4 < spread / np.mean([wait.cost_se for wait in waits]) < 2


def test_information_under_an_unknown_delay_is_that_of_the_direct_integral():
    """A sure link whose delay is all but fixed, somewhere from 0.5 to 16. A few draws would each seem to stand out."""
    rate, horizon, sd, gaps = 0.15, 8.0, 0.02, np.arange(40)
    model = {"delay": {"mean": {"uniform": [0.5, 16]}, "shape": sd**-2}, "strength": 1, "background": {"rate": rate}}
    plan = {"horizon": horizon, "step": horizon, "act_after": 0, "trial_end": 1e9, "futures": 2048}
    choice = decision({"end": 0}, model, plan, {"causes": "A", "effects": "B"})
    # The delay's mean is uniform, so k events after 0.5 have the likelihood ratio `late + k * density / rate`.
    late, density, chances = 8 / 15.5, 1 / 15.5, stats.poisson.pmf(gaps, rate * 7.5)
    ratios = late + gaps * density / rate
    expected = 1 - (chances * (1 + ratios) / 2) @ stats.entropy([ratios, 1 + 0 * ratios], base=2)
    act = by_action(choice)[Action("activate", "A")]
    assert act.information_se < 0.02
    assert act.information_bits == pytest.approx(expected, abs=3 * act.information_se)


def test_a_throttled_past_is_still_advised_on():
    timeline = {"end": 12, "interventions": {"A": [1]}, "events": {"B": [11]}}
    found = by_action(decision(timeline, {"delay": {"mean": 1.5, "shape": 200}}, {"futures": 60}))
    assert found[Action("activate", "C")].information_bits > 1


def test_the_clock_may_start_anywhere():
    shifted = {"start": 1000, "end": 1005, "interventions": {"A": [1001, 1004.25]}, "events": {"B": [1002.5]}}
    plain = {"end": 5, "interventions": {"A": [1, 4.25]}, "events": {"B": [2.5]}}
    assert by_action(decision(shifted, plan={"trial_end": 1045})) == by_action(decision(plain))


def test_a_runaway_is_reported():
    choice = decision(
        {"end": 0},
        {"strength": 1},
        {"horizon": 40, "step": 4, "futures": 2},
        {"nodes": list("ABCD"), "link_prior": 0.9},
    )
    assert [caveat.code for caveat in advise(choice, Meter()).caveats] == ["runaway"]


def test_a_resolved_request_resolves_to_itself():
    spelled = orjson.dumps(interventions.resolved(decision(MID_TRIAL)), option=orjson.OPT_SERIALIZE_NUMPY)
    again = interventions.resolved(interventions.RequestSchema().load(orjson.loads(spelled)))
    assert orjson.dumps(again, option=orjson.OPT_SERIALIZE_NUMPY) == spelled


@pytest.mark.parametrize(
    ("changes", "pointer"),
    [
        ({"plan": {"trial_end": 5}}, "/plan/trial_end"),
        ({"plan": {"act_after": 4}}, "/plan/act_after"),
        ({"plan": {"step": 1e-9}}, "/plan/step"),
        ({"plan": {"step": 0.01, "futures": 100_000}}, "/plan/futures"),
        ({"plan": {"cost": {"base": 2, "exponent": 2}}}, "/plan/cost/base"),
        ({"scheme": "rate"}, "/scheme"),
        ({"options": {"at": [1]}}, "/options/at"),
    ],
)
def test_bad_plans_are_refused_by_name(changes, pointer):
    with pytest.raises(ValidationError) as refusal:
        decision(MID_TRIAL, **changes)
    assert [error["pointer"] for error in field_errors(refusal.value)] == [pointer]


def test_over_http(service):
    body = {"timelines": MID_TRIAL, "hypotheses": {"nodes": ["A", "B", "C"]}, "model": MODEL, "plan": PLAN}
    actions = service.post("/v1/interventions", body).json()["result"]["actions"]
    assert [each["utility"] for each in actions] == sorted((each["utility"] for each in actions), reverse=True)
    assert {(each["action"], each["node"]) for each in actions} == {
        ("wait", None),
        ("activate", "B"),
        ("activate", "C"),
    }
