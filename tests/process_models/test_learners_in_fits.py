"""Learners through the service: from a lab's tables to a batch, and from batches to fits."""

import csv
import io
import json

import numpy as np
import pytest

import causaltime as ct
from tests.schemes.contingencies import trial

REQUEST = {
    "scheme": "contingency",
    "hypotheses": {"causes": ["A", "B"], "effects": ["E"]},
    "model": {"strength": 0.8, "background": {"chance": 0.2}},
}
QUESTION = (
    ct.Graphs(causes=["A", "B"], effects="E"),
    ct.Model(strength=0.8, background=ct.Bernoulli(0.2)),
    "contingency",
)
SHOWN = [("E", "A"), ("E", "AB"), ("", "B"), ("E", "B"), ("", "A"), ("E", "AB")] * 2
TRIALS = [trial(*each) for each in SHOWN]
SHIP = {"rule": "neuraths_ship", "search": 1, "greed": 3}


def upload(service, learner, people):
    """`people` gives each one's judgment after each trial."""
    events, timelines = ["who,trial,node,time,kind"], ["who,trial,end,said"]
    for who, judgments in people.items():
        for index, ((fired, made), said) in enumerate(zip(SHOWN, judgments, strict=True), 1):
            events += [
                f"{who},{index},{node},0.5,{'event' if node in fired else 'intervention'}" for node in fired + made
            ]
            timelines.append(f'{who},{index},1,"{said}"')
    table = {"timeline": ["who", "trial"], "pool_by": ["who"], "judgments": "said"}
    parts = {"operation": "learners", "request": json.dumps(REQUEST | {"learner": learner}), "table": json.dumps(table)}
    files = {"events": ("events.csv", "\n".join(events)), "timelines": ("timelines.csv", "\n".join(timelines))}
    return service.post("/v1/batches", data=parts, files=files)


def sailor(rng):
    said = []
    for step in range(1, len(TRIALS) + 1):
        listed = ct.follow(ct.NeurathsShip(1, 3), TRIALS[:step], *QUESTION, judgments=said, steps=[step]).structures
        said.append(str(rng.choice([each.name for each in listed], p=[each.probability for each in listed])))
    return said


def test_the_learner_that_made_the_judgments_fits_them_best(embedded):
    people = {f"p{seed}": sailor(np.random.default_rng(seed)) for seed in range(5)}
    rules = {"ship": SHIP, "sampler": {"rule": "win_stay_lose_sample"}}
    batches = {name: upload(embedded, rule, people).json() for name, rule in rules.items()}
    rows = list(
        csv.DictReader(io.StringIO(embedded.get(batches["ship"]["results_url"] + "?format=csv&by=structure").text))
    )
    course = ct.follow(ct.NeurathsShip(1, 3), TRIALS, *QUESTION, judgments=people["p0"])
    assert [float(row["probability"]) for row in rows[:48]] == pytest.approx([s.probability for s in course.structures])
    judgments = [
        {"participant": who, "trial": who, "time": step, "choice": choice}
        for who, said in people.items()
        for step, choice in enumerate(said, 1)
    ]
    for over in ("structures", "pairs"):
        predictions = [{"model": name, "batch": batch["id"], "over": over} for name, batch in batches.items()]
        body = {"predictions": predictions, "judgments": judgments, "response": "power", "lapse": True}
        response = embedded.post("/v1/fits", body)
        assert response.ok, response.text
        models = response.json()["result"]["models"]
        assert min(models, key=lambda each: each["bic"])["model"] == "ship"


def test_associative_strengths_are_fitted_to_ratings(embedded):
    batch = upload(embedded, {"rule": "rescorla_wagner", "alpha": 0.3}, {"p": ["NA"] * 12}).json()["id"]
    judgments = [
        {"participant": "p", "trial": "p", "time": each.step, "part": f"{each.cause}->E", "rating": 80 * each.strength}
        for each in ct.follow(ct.RescorlaWagner(0.3), TRIALS, QUESTION[0]).links
    ]
    body = {"predictions": [{"model": "rw", "batch": batch}], "judgments": judgments}
    assert embedded.post("/v1/fits", body).json()["result"]["models"][-1]["pearson"] == pytest.approx(1)
    chosen = embedded.post("/v1/fits", body | {"judgments": [{"participant": "p", "trial": "p", "choice": "A->E"}]})
    assert chosen.status_code == 422 and "has strengths" in chosen.text


def test_a_blank_judgment_is_refused_where_it_could_be_the_empty_graph(embedded):
    assert "could mean a graph with no links" in upload(embedded, SHIP, {"p": ["A>E", ""] * 6}).text
    assert upload(embedded, SHIP, {"p": ["none", ""] * 6}).json()["progress"]["done"] == 1
