import numpy as np
import orjson
import pytest
from marshmallow import ValidationError

import causaltime as ct
from causaltime.kernels.work import Meter
from causaltime.model.errors import Refusal
from causaltime.simulation import stimuli as engine
from causaltime.simulation.order import cost as order_cost
from schemas import simulate
from schemas.problems import field_errors
from tests.schemes.asking import ask, plain

MODEL = {"delay": {"mean": 1.5, "sd": 0.3}, "strength": 0.9, "background": {"rate": 0.05}}
CHAIN = {"links": [{"cause": "A", "effect": "B"}, {"cause": "B", "effect": "C"}]}
CLIQUE = {"links": [{"cause": cause, "effect": effect} for cause in "ABC" for effect in "ABC" if cause != effect]}
BODY = {
    "structure": CHAIN,
    "model": MODEL,
    "timeline": {"end": 45, "interventions": {"B": [20]}, "blocks": {"C": [5, 12]}},
    "random_interventions": {"counts": {"A": 4}, "latest": 40},
    "count": 6,
    "options": {"seed": 3},
}


def made(**changes):
    order = simulate.RequestSchema().load(BODY | changes)
    return plain(simulate.result(order, engine.stimuli(order, Meter())))


def test_the_timelines_can_be_scored_and_show_their_structure():
    result = made()
    placed = np.array([timeline["interventions"]["A"] for timeline in result["timelines"]])
    assert placed.shape == (6, 4) and len(np.unique(placed)) == 24 and placed.max() <= 40
    assert not any("A" in timeline["events"] for timeline in result["timelines"])
    answer = ask({"timelines": result["timelines"], "hypotheses": {"nodes": ["A", "B", "C"]}, "model": MODEL})
    assert answer["structures"][0]["name"] == "A->B, B->C"


def test_a_fresh_seed_is_reported_and_repeats_the_timelines():
    first, second = made(options={}), made(options={})
    assert first["seed"] != second["seed"] and first["timelines"] != second["timelines"]
    assert made(**first["settings"]) == first
    assert made(options={"seed": first["seed"]}, count=300)["timelines"][:6] == first["timelines"]


def test_drawn_parameters_are_the_ones_that_were_used():
    model = {"delay": {"mean": {"uniform": [1, 9]}, "shape": 1e8}, "strength": 1, "sharing": "per_link"}
    model["background"] = {"rate": {"uniform": [1e-9, 2e-9]}}
    timeline = {"end": 45, "interventions": {"A": 0}}
    result = made(model=model, timeline=timeline, random_interventions={"counts": {}})
    drawn = {(each["parameter"], each["cause"], each["effect"]): each["value"] for each in result["parameters"]}
    first, second = drawn.pop(("delay.mean", "A", "B")), drawn.pop(("delay.mean", "B", "C"))
    assert set(drawn) == {("background.rate", None, "B"), ("background.rate", None, "C")}
    for each in result["timelines"]:
        assert [*each["events"]["B"], *each["events"]["C"]] == pytest.approx([first, first + second], rel=1e-3)


def test_a_runaway_is_cut_reported_and_still_scorable():
    result = made(structure=CLIQUE, timeline={"end": 99}, count=2, options={"seed": 1, "cap": 300})
    assert [warning["code"] for warning in result["warnings"]] == ["runaway"]
    for runaway, timeline in zip(result["runaways"], result["timelines"], strict=True):
        assert runaway["time"] == timeline["end"] == max(max(times) for times in timeline["events"].values()) < 99
        assert sum(len(times) for kind in ("events", "interventions") for times in timeline[kind].values()) == 300
    body = {"timelines": result["timelines"], "hypotheses": {"nodes": ["A", "B", "C"]}, "model": MODEL}
    assert np.isfinite(ask(body | {"scheme": "rate"})["log_evidence"])


def test_a_long_busy_timeline_is_no_runaway():
    result = made(timeline={"end": 400_000}, count=1)
    assert not result["runaways"] and len(result["timelines"][0]["events"]["B"]) == pytest.approx(20_000, rel=0.03)


def test_effects_say_who_has_the_background():
    alone = {"structure": {"links": []}, "timeline": {"end": 999}}
    assert [warning["code"] for warning in made(**alone)["warnings"]] == ["no_effects"]
    assert list(made(**alone, effects="E")["timelines"][0]["events"]) == ["E"]


def test_only_a_structure_that_can_run_away_is_expected_to_cost_its_cap():
    def cost(structure, cap):
        return order_cost(simulate.RequestSchema().load(BODY | {"structure": structure, "options": {"cap": cap}}))

    loop = {"links": [{"cause": "A", "effect": "B"}, {"cause": "B", "effect": "A"}]}
    assert cost(CHAIN, 10**6) < cost(loop, 10**6) == pytest.approx(cost(loop, 10**4))
    assert cost(CLIQUE, 10**6) > 50 * cost(CLIQUE, 10**4)


def test_too_many_runaways_are_refused(monkeypatch):
    monkeypatch.setattr(engine, "MOST_ACTIVATIONS", 20_000)
    with pytest.raises(Refusal, match="cycles run away"):
        made(structure=CLIQUE, timeline={"end": 99})


@pytest.mark.parametrize(
    ("changes", "pointer"),
    [
        ({"timeline": {"end": 45, "events": {"B": [0, 3]}}}, "/timeline/events/B"),
        ({"timeline": {"end": 45, "counts": {"B": [1]}}}, "/timeline/counts"),
        ({"effects": "E" * 1000, "count": 100_000}, "/count"),
        ({"model": {"peak": 1}}, "/model/peak"),
        ({"model": {"prevention": {"profile": "pulse"}}}, "/model/prevention/profile"),
        ({"model": {"once": True}}, "/random_interventions/counts/A"),
        ({"model": {"background": {"rate": 1e6}}}, "/count"),
        ({"random_interventions": {"counts": {"A": 1}, "latest": 46}}, "/random_interventions"),
        ({"random_interventions": {"counts": {"": 1}}}, "/random_interventions/counts/"),
        ({"structure": {"links": []}, "timeline": {"end": 1}, "random_interventions": {"counts": {}}}, "/structure"),
    ],
)
def test_faults_are_named(changes, pointer):
    with pytest.raises(ValidationError) as caught:
        simulate.RequestSchema().load(BODY | changes)
    assert [error["pointer"] for error in field_errors(caught.value)] == [pointer]


def test_the_service_gives_each_caller_their_own_stimulus(embedded):
    body = {key: value for key, value in BODY.items() if key != "options"}
    first, second = (embedded.post("/v1/simulate", body) for _ in range(2))
    first, second = (orjson.loads(response.content)["result"] for response in (first, second))
    assert first["timelines"] != second["timelines"]
    assert first["timelines"] == made(options={"seed": first["seed"]})["timelines"]


def test_a_seed_gives_the_timelines_that_it_gave_in_the_first_release():
    """The times are those of 0.1.0."""
    model = ct.Model(ct.Gamma(1.5, 0.5), 0.9, ct.Poisson(rate=0.2))
    template = ct.Timeline(20, interventions={"A": list(range(1, 19))})
    made = ct.simulate([("A", "B"), ("B", "C")], model, template, seed=7).timelines[0]
    assert [made.events[node].sum() for node in "BC"] == pytest.approx(
        [221.0562963205786, 258.8619157712354], rel=1e-12
    )
