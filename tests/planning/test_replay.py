"""Replaying a finished trial, and reading many costs off one set of futures."""

import pytest

import causaltime as ct

MODEL, NODES = ct.Model(ct.Gamma(1.5, 0.5), 0.9, "none"), ct.Graphs(["A", "B", "C"])
TRIAL = ct.Timeline(10, 0, {"B": [2.5, 8.6]}, {"A": [1, 7.25], "C": [7.5]}, {"B": [[4.5, 6]]})
FIGURES = ("action", "node", "information_bits", "information_se", "cost", "utility", "probability")


def advice(timeline=TRIAL, trial_end=None, **more):
    plan = ct.Plan(trial_end, **{"horizon": 4, "step": 1, "act_after": 0.5, "futures": 32} | more)
    return ct.interventions(timeline, NODES, MODEL, plan)


def figures(records):
    return [[getattr(record, key) for key in FIGURES] for record in records]


def taken(answer):
    """By time. None where the records do not say."""
    return {each.time: each.taken and (each.action, each.node) for each in answer.decisions if each.taken is not False}


@pytest.mark.parametrize(
    ("time", "seen"),
    [
        (1, ct.Timeline(1, 0)),
        (2.5, ct.Timeline(2.5, 0, {"B": [2.5]}, {"A": [1]})),
        (6, ct.Timeline(6, 0, {"B": [2.5]}, {"A": [1]}, {"B": [[4.5, 6]]})),
    ],
)
def test_each_decision_is_the_one_that_a_live_call_gave_then(time, seen):
    plan = {"actions": ["activate", "block"], "cost": ct.Cost(0.1, 2, window=3)}
    replayed = [each for each in advice(at=[1, 2.5, 6], **plan).decisions if each.time == time]
    live = advice(seen, 10, **plan)
    assert figures(replayed) == figures(live.actions)
    assert replayed[0].entropy_bits == live.entropy_bits


def test_a_lull_is_weighed_once_and_still_discounted_and_costed_by_its_time():
    trial, cost = ct.Timeline(40, 0, {"B": [2.5]}, {"A": [1, 31]}), ct.Cost(exponent=2, window=20)
    replay = advice(trial, at=[15, 20, 25, 31.5], cost=cost).decisions
    for time in (20, 25, 31.5):
        live = advice(trial.until(time), 40, cost=cost).actions
        replayed = [each for each in replay if each.time == time]
        assert [each.cost for each in replayed] == pytest.approx([each.cost for each in live])
        assert [each.utility for each in replayed] == pytest.approx([each.utility for each in live], abs=1e-6)


def test_each_window_says_what_the_person_did():
    waits = dict.fromkeys((0, 2, 3, 5, 8, 9), ("wait", None))
    acts = {1: ("activate", "A"), 4: ("block", "B"), 6: ("unblock", "B"), 7: None}
    assert taken(advice(at=ct.Every(1), actions=["activate", "block"])) == waits | acts
    assert taken(advice(at=ct.Every(1))) == waits | acts | {4: None, 6: None}


def test_the_last_listed_window_is_as_long_as_the_one_before():
    assert taken(advice(at=[0, 0.5])) == {0: ("wait", None), 0.5: ("wait", None)}
    assert taken(advice(at=[0, 0.75])) == {0: ("wait", None), 0.75: ("activate", "A")}


def test_regular_times_are_those_of_the_callers_clock():
    trial = ct.Timeline(0.5, 0, interventions={"A": [0.3]})
    assert taken(advice(trial, at=ct.Every(0.1), act_after=0))[0.3] == ("activate", "A")


@pytest.mark.parametrize("start", [-0.3, 1700000000.123456])
def test_regular_times_keep_every_digit_of_the_clock(start):
    when = round(start + 0.3, 6)
    trial = ct.Timeline(start + 1, start, interventions={"A": [when]})
    assert taken(advice(trial, at=ct.Every(0.1), act_after=0))[when] == ("activate", "A")


def test_the_last_window_is_not_stretched_by_rounding():
    trial = ct.Timeline(1, 0, interventions={"A": [0.3]})
    assert taken(advice(trial, at=[0.1, 0.2]))[0.2] == ("wait", None)


@pytest.mark.parametrize(
    ("delay", "resolution", "seen"),
    [(ct.Gamma(2, 0.3), None, [3]), (ct.Fixed(2), 1, [3]), (ct.Gamma(2, 0.7), 1, [3]), (ct.Gamma(0.1, 0.05), 1, [])],
)
def test_an_event_that_ties_with_an_intervention_is_seen_unless_it_is_its_effect(delay, resolution, seen):
    space, model = ct.Graphs(causes=["A"], effects=["B"]), ct.Model(delay, 0.9, ct.Poisson(rate=0.01))
    trial, plan = ct.Timeline(4, 0, {"B": [3]}, {"A": [1, 3]}), ct.Plan(None, 2, 1, futures=4, at=[3])
    replayed = ct.interventions(trial, space, model, plan, resolution=resolution).decisions[0]
    then = ct.posterior(ct.Timeline(3, 0, {"B": seen}, {"A": [1]}), space, model, resolution=resolution)
    assert replayed.entropy_bits == pytest.approx(then.entropy_bits)


def test_there_is_nothing_to_decide_once_the_activations_are_used_up():
    assert list(taken(advice(at=ct.Every(1), most_activations=1))) == [0, 1]
    assert [each.action for each in advice(TRIAL, 20, most_activations=3).actions] == ["wait"]


def test_a_named_cost_is_what_it_would_be_as_the_plans_own():
    shapes = {"global": {"exponent": 2}, "local": {"exponent": 1.5, "window": 2.5}, "steep": {"base": 2, "window": 4}}
    shapes["past"] = {"base": 3, "window": 3, "retrospective": True}
    together = advice(TRIAL, 20, costs={name: ct.Cost(**shape) for name, shape in shapes.items()}).actions
    for name, shape in shapes.items():
        alone = advice(TRIAL, 20, cost=ct.Cost(**shape)).actions
        assert [each.costs[name] for each in together] == pytest.approx([each.cost for each in alone])
    assert {(each.action, each.costs["past"]) for each in together} == {("wait", 0), ("activate", 3**3 / 2)}


def test_a_named_cost_that_overflows_spoils_no_other():
    busy = ct.Timeline(120, 0, interventions={"A": range(1, 120)})
    frame = advice(busy, 200, costs={"huge": ct.Cost(base=1000), "linear": ct.Cost()}).to_frame()
    assert frame["cost_huge"].isna().all()
    assert frame["cost_linear"].tolist() == pytest.approx(frame["cost"].tolist())


@pytest.mark.parametrize(
    ("plan", "field"),
    [
        ({}, "trial_end"),
        ({"at": []}, "at"),
        ({"at": [11]}, "plan.at"),
        ({"at": [9.75]}, "plan.at"),
        ({"at": ct.Every(1e-9)}, "plan.at.every"),
        ({"at": [1], "trial_end": 5}, "plan.trial_end"),
        ({"at": [1], "costs": {"a": ct.Cost(0.5)}}, "costs.a.weight"),
        ({"at": [1], "costs": {"waiting": ct.Cost()}}, "costs.waiting"),
    ],
)
def test_a_bad_replay_is_refused_by_name(plan, field):
    with pytest.raises(ct.Refusal) as refusal:
        advice(**plan)
    assert ".".join(refusal.value.where) == field


def test_over_http(service):
    body = {
        "timelines": {"end": 3, "interventions": {"A": [1.2]}},
        "hypotheses": {"nodes": ["A", "B"]},
        "model": {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.9, "background": "none"},
        "plan": {"at": {"every": 1}, "horizon": 4, "step": 1, "costs": {"local": {"exponent": 2, "window": 4}}},
    }
    decisions = service.post("/v1/interventions", body).json()["result"]["decisions"]
    assert [(each["time"], each["node"]) for each in decisions if each["taken"]] == [(0, None), (1, "A"), (2, None)]
    assert all(each["costs"]["local"] >= 0 for each in decisions)
