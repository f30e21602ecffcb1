"""Batches of operations other than posteriors."""

import csv
import io
import json

import pytest

from tests.service.questions import MODEL, SPACE, batch, question, timeline
from tests.service.test_command_line import run
from tests.service.test_http_batches import EVENTS, TIMELINES, lines, results

DEVICE = {"structure": {"links": [{"cause": "A", "effect": "-B"}]}, "model": MODEL}
WATCH = {"end": 30, "interventions": {"A": [1, 9]}}


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def simulations(service, items, **defaults):
    body = {"operation": "simulate", "defaults": {**DEVICE, "timeline": WATCH, **defaults}, "items": items}
    return service.post("/v1/batches", body).json()


def test_simulations_without_a_seed_are_all_new_and_each_can_be_made_again(service):
    items = [{"id": n} for n in range(5)]
    found = [line["result"] for _ in range(2) for line in lines(service, simulations(service, items))]
    assert len({result["seed"] for result in found}) == len({str(result["timelines"]) for result in found}) == 10
    again = service.post("/v1/simulate", {**DEVICE, "timeline": WATCH, "options": {"seed": found[3]["seed"]}})
    assert again.json()["result"] == found[3]


def test_a_table_of_simulations_is_read_back_as_the_same_timelines(embedded):
    items = [
        {"id": "busy", "count": 3, "timeline": {**WATCH, "start": 0.5, "blocks": {"-B": [[4, 6], [20, 30]]}}},
        {"id": "quiet", "count": 2, "timeline": {"end": 5}, "model": {"background": "none"}},
    ]
    state = simulations(embedded, items, options={"seed": 3})
    made = {
        f"{line['id']}/{index}": {key: part for key, part in timeline.items() if part != {}}
        for line in lines(embedded, state)
        for index, timeline in enumerate(line["result"]["timelines"])
    }
    files = {"events": ("simulated.csv", results(embedded, state, "?format=csv").content)}
    report = embedded.post(
        "/v1/batches?dry_run=true&show=9", data={"request": json.dumps({"model": MODEL})}, files=files
    )
    read = {item["id"]: item["request"]["timelines"][0] for item in report.json()["first_items"]}
    assert {name: {"start": 0} | each for name, each in read.items()} == {n: {"start": 0} | t for n, t in made.items()}
    assert "event, parameter" in results(embedded, state, "?format=csv&by=link").json()["detail"]


@pytest.mark.parametrize("remote", [False, True])
def test_tables_of_interventions_are_simulated_each_with_a_seed_of_its_own(remote, embedded, tmp_path):
    (events := tmp_path / "acts.csv").write_text("timeline,node,time\np1,A,1\np2,A,1\n")
    request = json.dumps({**DEVICE, "options": {"seed": 1}})
    options = ["--operation", "simulate", "--request", request, "--intervention", "A", "--end", 50]
    table = rows(run("score", events, *options, *(["--url", embedded.url] if remote else [])).stdout)
    assert [row["timeline"] for row in table if row["kind"] == "intervention"] == ["p1/0", "p2/0"]
    assert len({row["seed"] for row in table}) == 2
    assert table == rows(run("score", events, *options, "--url", embedded.url).stdout)


@pytest.mark.parametrize(
    ("body", "pointer"),
    [
        (batch(1) | {"operation": "simulated"}, "/operation"),
        (batch(1) | {"operation": "simulate"}, "/defaults/hypotheses"),
        ({"operation": "simulate", "defaults": {"count": 0}, "items": [{"id": 1}]}, "/defaults/count"),
        (batch(1, plan={"step": 0}) | {"operation": "interventions"}, "/defaults/plan/step"),
        (batch(1, plan={"steps": 1}) | {"operation": "interventions"}, "/defaults/plan/steps"),
    ],
)
def test_defaults_are_checked_for_the_operation(embedded, body, pointer):
    assert embedded.post("/v1/batches", body).json()["errors"][0]["pointer"] == pointer


def test_a_kind_of_row_that_the_operation_lacks_is_refused_before_the_work():
    ran = run("score", "-", "--by", "event", input=json.dumps(batch(1)))
    assert (ran.exit_code, "For posterior, `by` is one of link, structure" in ran.stderr) == (2, True)


def test_a_study_is_replayed_from_tables_with_a_column_for_each_cost(service):
    request = {"hypotheses": SPACE, "model": MODEL, "plan": {"horizon": 2, "step": 1, "futures": 8}}
    plans = {
        "x": {"at": {"every": 1}, "costs": {"=linear": {}, "steep": {"exponent": 3}}},
        "y": {"at": [1, 5], "costs": {"steep": {"base": 2}, "recent": {"window": 2}}},
    }
    table = {"vary": {"condition": {name: {"plan": plan} for name, plan in plans.items()}}}
    parts = {"operation": "interventions", "request": json.dumps(request), "table": json.dumps(table)}
    state = service.post("/v1/batches", data=parts, files={"events": EVENTS, "timelines": TIMELINES}).json()
    found = rows(results(service, state, "?format=csv").text)
    alone = []
    for lag, plan in zip((3, 0.5), plans.values(), strict=True):
        asked = request | {"timelines": [timeline(lag)], "plan": request["plan"] | plan}
        alone += service.post("/v1/interventions", asked).json()["result"]["decisions"]
    for row, record in zip(found, alone, strict=True):
        costs = {key.removeprefix("costs."): float(cell) for key, cell in row.items() if "costs." in key and cell}
        assert (costs, float(row["utility"])) == (record["costs"], record["utility"])
    acts = [(row["condition"], row["time"], row["node"]) for row in found if row["taken"] == "TRUE" and row["node"]]
    assert acts == [("x", "1.0", "A"), ("y", "1.0", "A")]


def test_one_live_decision_becomes_a_table_on_the_command_line():
    asked = question(plan={"trial_end": 20, "horizon": 2, "step": 1, "futures": 8})
    alone = json.loads(run("score", "-", "--operation", "interventions", input=json.dumps(asked)).stdout)
    table = run("score", "-", "--format", "csv", input=json.dumps(asked | {"operation": "interventions"})).stdout
    assert [float(row["utility"]) for row in rows(table)] == [action["utility"] for action in alone["actions"]]
