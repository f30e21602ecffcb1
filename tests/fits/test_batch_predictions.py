import math

import numpy as np
import pytest

import causaltime as ct
from causaltime.fits.comparison import fit
from causaltime.inference.posterior import posterior as infer
from causaltime.kernels.work import Meter
from schemas import fits, posterior
from tests.schemas.samples import SCHEMA, changed, first_fault, graph, through_json

THREE = {"/hypotheses/nodes": ["A", "B", "C"], "/timelines/0/events/C": [4, 9]}


def line(changes):
    question = SCHEMA.load(changed(THREE | changes))
    return {"id": "t", "result": through_json(posterior.result(question, infer(question, Meter())))}


def expanded(lines, over, *choices):
    judgments = [{"participant": "p", "trial": "t", "choice": choice} for choice in choices]
    body = {"predictions": {"model": "m", "batch": "b", "over": over}, "judgments": judgments}
    fits.RequestSchema().load(request := fits.with_batches(body, {"b": lines}.get))
    return request


def test_choices_match_by_their_links():
    chain = graph("BC", "AB")
    spellings = ["B->C, A->B", "A>B B>C", " A -> B;B -> C ", ["B->C", "A->B"], chain, chain["links"], "", []]
    scored = line({})
    request = expanded([scored], "structures", *spellings)
    assert [each["choice"] for each in request["judgments"]] == ["A->B, B->C"] * 6 + ["(no links)"] * 2
    (menu,) = request["predictions"]
    expected = {each["name"]: each["probability"] for each in scored["result"]["structures"]}
    assert dict(zip(menu["choice"], menu["probability"], strict=True)) == expected


def test_a_listed_structure_matches_by_its_name_too():
    listed = line({"/hypotheses": {"structures": [graph("AB", "BC", name="chain"), graph("AB", "AC", name="fork")]}})
    judgments = expanded([listed], "structures", "fork", "A>C A>B")["judgments"]
    assert [each["choice"] for each in judgments] == ["A->B, A->C"] * 2


@pytest.mark.parametrize(
    ("space", "options"),
    [
        ({}, {"top": 1}),
        ({"/hypotheses/acyclic": True}, {"top": 25}),
        ({"/hypotheses/acyclic": True}, {"top": 1, "pairs": True}),
        ({"/hypotheses/max_parents": 1}, {"top": 1}),
    ],
)
def test_pairs_are_the_sums_over_structures(space, options):
    request = expanded([line({**space, "/options": options})], "pairs", "A->B, B->A, C->B")
    assert [each["choice"] for each in request["judgments"]] == ["both", "none", "backward"]
    sums = dict.fromkeys(["none", "forward", "backward", "both"], 0.0)
    for structure in line(space)["result"]["structures"]:
        sums[list(sums)[("B->C" in structure["name"]) + 2 * ("C->B" in structure["name"])]] += structure["probability"]
    menu = request["predictions"][2]
    assert dict(zip(menu["choice"], menu["probability"], strict=True)) == pytest.approx(sums, abs=1e-9)


def test_a_top_list_is_refused_even_if_it_sums_to_one():
    short = line({"/options/top": 63})
    assert math.fsum(each["probability"] for each in short["result"]["structures"]) > 0.9999
    assert "top 63" in first_fault(expanded, [short], "structures", "A->B")[1]


def test_what_a_batch_cannot_predict_is_refused():
    acyclic = line({"/hypotheses/acyclic": True, "/options/top": 5})
    for given, pointer, words in [
        ((None, "pairs", ""), "/predictions/0/batch", "no finished batch"),
        (([], "pairs", ""), "/predictions/0/batch", "No item has the id 't'"),
        (([{"id": "t", "error": {}}], "pairs", ""), "/predictions/0/batch", "failed"),
        (([acyclic], "pairs", ""), "/predictions/0/batch", "options.pairs"),
        (([line({})], "links", ""), "/predictions/0/over", "'pairs'"),
        (([line({})], "pairs", "", "A->D"), "/judgments/1/choice", "not a list of links"),
        (([line({})], "structures", "", "A-|B"), "/judgments/1/choice", "not a choice"),
    ]:
        where, detail = first_fault(expanded, *given)
        assert where == pointer
        assert words in detail


def written(lines, source, *judgments):
    body = {
        "predictions": {"model": "m", "batch": "b", **source},
        "judgments": [{"trial": "t", **j} for j in judgments],
    }
    fits.RequestSchema().load(request := fits.with_batches(body, {"b": lines}.get))
    return request["predictions"]


def test_a_rating_is_predicted_by_a_link_or_a_structure():
    scored = line({"/options/top": 64})
    link = next(each for each in scored["result"]["links"] if (each["cause"], each["effect"]) == ("B", "C"))
    chance = next(each for each in scored["result"]["structures"] if each["name"] == "A->B, B->C")["probability"]
    for source, part, expected in [
        ({}, "B>C", link["generative"]),
        ({"scale": "log_odds"}, "B->C", link["log_odds"]),
        ({"over": "structures"}, "B>C A>B", chance),
        ({"over": "structures", "scale": "log_odds"}, "B>C A>B", math.log(chance / (1 - chance))),
    ]:
        assert written([scored], source, {"part": part, "rating": 5})[0]["value"] == pytest.approx(expected)


def test_a_link_that_may_prevent_has_a_sign():
    scored = line({"/hypotheses/relations": ["generative", "preventative"], "/model/prevention": {"mean": 2, "sd": 1}})
    link = scored["result"]["links"][1]
    signed, odds = (
        written([scored], {"scale": scale}, {"part": "A-|C", "rating": 1}) for scale in ("signed", "log_odds")
    )
    assert signed[0]["value"] == pytest.approx(link["preventative"] - link["generative"])
    assert odds[0]["value"] == pytest.approx(math.log(link["preventative"] / (1 - link["preventative"])))


def test_a_named_structures_log_odds_outlast_the_rounding_of_its_chance():
    rivals = [graph("AB", "BC", name="chain", prior=3), graph("AB", "AC", name="fork")]
    scored = line({"/hypotheses": {"structures": rivals}})
    for each in scored["result"]["structures"]:
        each |= {"log_likelihood": -2000.0, "probability": 0.0} if each["name"] == "fork" else {"log_likelihood": -5.0}
    (found,) = written([scored], {"over": "structures", "scale": "log_odds"}, {"part": "chain", "rating": 1})
    assert found["value"] == pytest.approx(1995 + math.log(3))


def test_a_judgment_in_mid_trial_meets_the_belief_of_its_time():
    scored = line({"/options/at": [0.1 + 0.2, 5]})
    early, late = (belief["links"][0]["generative"] for belief in scored["result"]["trajectory"])
    times = [{"time": 0.3}, {"time": 5}, {"time": None}]
    ratings = written([scored], {}, *({"part": "A->B", "rating": 1, **time} for time in times))
    assert [each["value"] for each in ratings] == [early, late, scored["result"]["links"][0]["generative"]]
    menu = written([scored], {"over": "pairs"}, {"choice": "A->B", "time": 5})[0]
    assert menu["probability"][1] + menu["probability"][3] == pytest.approx(late)
    for source, judgment, words in [
        ({}, {"part": "A->B", "rating": 1, "time": 4}, "options.at"),
        ({}, {"choice": "A->B", "time": 5}, "mid-trial"),
        ({}, {"rating": 1}, "several links"),
        ({}, {"part": "A->B, B->C", "rating": 1}, "'structures'"),
    ]:
        assert words in first_fault(written, [scored], source, judgment)[1]


def replays():
    """Three people's trials, each with a time at which they did two things and one at which they could only wait."""
    rng, lines, rows, taken = np.random.default_rng(0), [], [], []
    for trial in range(6):
        decisions, columns = [], {"who": f"p{trial // 2}", "device": trial % 2}
        for time, offered in enumerate([3] * 9 + [1]):
            chosen = int(rng.integers(offered))
            for index, node in enumerate([None, "A", "B"][:offered]):
                bits, local = rng.random(2).tolist()
                record = {
                    "time": time,
                    "action": "activate" if node else "wait",
                    "node": node,
                    "information_bits": bits,
                }
                decisions.append(record | {"costs": {"local": local}, "taken": index == chosen if time else None})
                features = {"information_bits": bits, "local": local, "waiting": float(not node)}
                rows.append({"trial": trial, "time": time, "choice": index, "features": features})
            if 0 < time < 9:
                taken.append(
                    {"participant": columns["who"], "fold": trial % 2, "trial": trial, "time": time, "choice": chosen}
                )
        lines.append({"id": trial, "columns": columns, "result": {"decisions": decisions}})
    return lines, rows, taken


def replayed(lines, features, **source):
    source = {"batch": "b", "over": "actions", "participant": "who", "fold": "device"} | source
    body = {"predictions": source, "models": {"model": "m", "features": features}}
    study = fits.RequestSchema().load(fits.with_batches(body, {"b": lines}.get))
    return fit(fits.RequestSchema().load(through_json(fits.resolved(study))), Meter())


def test_replayed_trials_give_both_the_features_and_the_choices():
    (lines, rows, taken), features = replays(), ["information_bits", "local", "waiting"]
    found, expected = replayed(lines, features), ct.fit(rows, taken, models={"model": "m", "features": features})
    for table in ("models", "participants"):
        assert found[table] == [pytest.approx(vars(each)) for each in getattr(expected, table)]
    assert "Did you mean 'local'" in first_fault(replayed, lines, ["locale"])[1]
    assert "Did you mean 'device'" in first_fault(lambda: replayed(lines, features, fold="Device"))[1]
    assert "plan.at" in first_fault(replayed, [line({})], features)[1]
    assert "failed" in first_fault(replayed, [*lines, {"id": 7, "error": {}}], features)[1]


def test_a_study_is_replayed_and_fitted_through_the_service(embedded):
    plan = {"trial_end": 8, "horizon": 2, "step": 1, "futures": 8, "at": [0, 1, 2, 3, 4, 5]}
    model = {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.9, "background": "none"}
    items = [
        {"id": time, "timelines": [{"end": 8, "interventions": {"A": [time + 0.5]}, "events": {"B": [time + 2]}}]}
        for time in range(3)
    ]
    defaults = {"hypotheses": {"nodes": ["A", "B"]}, "model": model, "plan": plan}
    batch = embedded.post("/v1/batches", {"operation": "interventions", "defaults": defaults, "items": items}).json()
    source, models = {"batch": batch["id"], "over": "actions"}, {"model": "m", "features": "waiting"}
    chance, fitted = embedded.post("/v1/fits", {"predictions": source, "models": models}).json()["result"]["models"]
    assert chance["log_likelihood"] == pytest.approx(18 * math.log(1 / 3))
    # People waited in 15 of 18 seconds: ten times as often as they took either of the two other actions, on average.
    assert fitted["temperature"] == pytest.approx(1 / math.log(10), rel=1e-5)


@pytest.mark.parametrize("order", [("any", "acyclic"), ("acyclic", "any")])
def test_what_is_outside_one_models_space_has_no_chance_under_it(order):
    batches = {"any": [line({})], "acyclic": [line({"/hypotheses/acyclic": True})]}
    body = {
        "predictions": [{"model": name, "batch": name} for name in order],
        "judgments": [{"trial": "t", "choice": "A->B, B->A"}],
    }
    fits.RequestSchema().load(request := fits.with_batches(body, batches.get))
    menus = {row["model"]: dict(zip(row["choice"], row["probability"], strict=True)) for row in request["predictions"]}
    own = {each["name"]: each["probability"] for each in batches["acyclic"][0]["result"]["structures"]}
    assert (len(own), len(menus["any"])) == (25, 64)
    assert menus["acyclic"] == dict.fromkeys(menus["any"], 0) | own
