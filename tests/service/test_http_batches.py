"""Batches, through real servers in both modes."""

import csv
import io
import json
import threading
from unittest.mock import Mock

import pytest
from werkzeug.exceptions import Conflict

from service.app import create_app
from tests.service.questions import MODEL, SPACE, assert_right, batch, chance_of_link, question, timeline
from workers.settings import Settings

REQUEST = json.dumps({"hypotheses": SPACE, "model": MODEL})
EVENTS = "timeline,node,time,kind\nslow,A,1,intervention\nslow,B,4,event\n=quick,A,1,intervention\n=quick,B,1.5,event\n"
TIMELINES = "timeline,end,condition\nslow,10,x\n=quick,10,y\n"


def results(service, state, query=""):
    return service.get(state["results_url"] + query)


def lines(service, state):
    return [json.loads(line) for line in results(service, state).iter_lines()]


def test_results_come_in_input_order_and_a_bad_item_fails_alone(service):
    sent = batch(400)
    sent["items"][7]["timelines"][0]["end"] = "ten"
    sent["items"][300] |= {"timelines": [timeline(-0.5)], "model": {"background": {"rate": 0}}}
    state = service.post("/v1/batches", sent).json()
    assert (state["status"], state["progress"]) == ("done", {"total": 400, "done": 398, "failed": 2})
    assert service.get(state["url"]).json() == state
    found = lines(service, state)
    assert [line["id"] for line in found] == [item["id"] for item in sent["items"]]
    assert found[7]["error"]["errors"][0]["pointer"] == "/timelines/0/end"
    assert found[300]["error"]["status"] == 422
    for index in set(range(400)) - {7, 300}:
        assert_right(sent["items"][index], found[index]["result"])


def test_items_share_the_cache_with_single_requests(service):
    sent = batch(1)
    [line] = lines(service, service.post("/v1/batches", sent).json())
    single = service.post("/v1/posterior", question(timelines=sent["items"][0]["timelines"], options={"top": 5})).json()
    assert (single["cached"], single["result"]) == (True, line["result"])


def test_uploaded_tables_come_back_as_a_table(service):
    files = {"events": ("events.csv", EVENTS), "timelines": ("timelines.csv", TIMELINES)}
    state = service.post("/v1/batches", data={"request": REQUEST}, files=files).json()
    table = results(service, state, "?format=csv")
    assert table.headers["Content-Type"] == "text/csv; charset=utf-8"
    rows = [(row["id"], row["condition"], float(row["generative"])) for row in csv.DictReader(io.StringIO(table.text))]
    assert rows == [("slow", "x", chance_of_link(question(3))), ("'=quick", "y", chance_of_link(question(0.5)))]
    by_structure = csv.DictReader(io.StringIO(results(service, state, "?format=csv&by=structure").text))
    assert [row["name"] for row in by_structure] == ["(no links)", "A->B", "A->B", "(no links)"]


@pytest.mark.parametrize(
    ("parts", "status", "words"),
    [
        ({"events": EVENTS}, 422, "no `end`"),
        ({"request": REQUEST, "events": ""}, 422, "/events"),
        ({"request": REQUEST, "event": EVENTS}, 422, "Did you mean 'events'"),
        ({"request": REQUEST, "events": (None, EVENTS.replace("slow", "Zoë").encode("cp1252"))}, 422, "not UTF-8"),
        ({"request": "{", "events": EVENTS}, 400, "request is not JSON"),
        ({"table": '{"end": -Infinity}', "events": EVENTS}, 400, "JSON has no such number"),
        ([("events", ("a.csv", EVENTS)), ("events", ("b.csv", ""))], 422, "b.csv is empty"),
    ],
)
def test_a_faulty_upload_is_told_which_part_is_wrong(embedded, parts, status, words):
    response = embedded.post("/v1/batches", files=parts)
    assert response.status_code == status
    assert words in response.json()["detail"]


def test_a_dry_run_reports_and_computes_nothing(service):
    sent = batch(3)
    sent["items"][1]["model"] = {"strength": 2}
    report = service.post("/v1/batches?dry_run=true", sent).json()
    assert (report["total"], report["checked"], report["invalid"], report["errors"][0]["id"]) == (3, 3, 1, "item-1")
    assert (report["settings"][0]["items"], report["settings"][0]["settings"]["options"]["top"]) == (2, 5)
    assert report["expected_cpu_seconds"] > 0
    answer = service.post("/v1/posterior", report["first_items"][0]["request"]).json()
    assert not answer["cached"]
    assert_right(sent["items"][0], answer["result"])


def test_a_dry_run_does_not_multiply_large_defaults_by_the_items(embedded):
    long = {"end": 50_000, "interventions": {"A": [index + 1 / 3 for index in range(50_000)]}}
    sweep = batch(0, timelines=[long]) | {"items": [{"id": n, "model": {"strength": n / 100}} for n in range(100)]}
    response = embedded.post("/v1/batches?dry_run=true&show=100", sweep)
    assert (response.json()["total"], response.json()["invalid"]) == (100, 0)
    assert 10 * 2**20 < len(response.content) < 20 * 2**20


def test_delete_cancels_and_then_erases(service):
    sent = batch(30_000)
    accepted = service.post("/v1/batches", sent, wait=0)
    url = accepted.headers["Location"]
    assert accepted.status_code == 202
    assert service.get(f"{url}/results", wait=0).status_code == 409
    state = service.request("DELETE", url).json()
    assert state["status"] == "cancelled"
    assert len(lines(service, state)) == state["progress"]["done"] < 30_000
    assert service.request("DELETE", url).status_code == 204
    assert service.get(url).status_code == service.get(f"{url}/results").status_code == 404
    assert service.post("/v1/batches", batch(1)).json()["status"] == "done"


def test_batches_are_listed_newest_first_in_pages(service):
    sent = [service.post("/v1/batches", batch(1)).json() for _ in range(3)]
    listed, page = [], {"next": "/v1/batches?limit=2"}
    while page["next"]:
        page = service.get(page["next"]).json()
        assert 1 <= len(page["batches"]) <= 2
        listed += page["batches"]
    assert listed[:3] == sent[::-1]
    assert listed == service.get("/v1/batches?limit=500").json()["batches"]
    assert "limit" in service.get("/v1/batches?limit=0").json()["detail"]


def test_a_faulty_envelope_or_query_is_refused_whole(embedded):
    assert embedded.post("/v1/batches", {"items": []}).status_code == 422
    assert embedded.post("/v1/batches", data="a,b").status_code == 415
    assert "dry_run" in embedded.post("/v1/batches?dryrun=1", batch(1)).json()["detail"]
    assert "jsonl, csv" in embedded.get("/v1/batches/any/results?format=xlsx").json()["detail"]


def test_an_item_nested_too_deeply_to_store_is_refused_and_no_500(embedded):
    body = '{"items": [{"id": 1, "timelines": %s}]}' % ("[" * 300 + "]" * 300)
    response = embedded.post("/v1/batches", data=body, headers={"Content-Type": "application/json"})
    assert (response.status_code, "nested" in response.json()["detail"]) == (422, True)


def test_a_small_upload_is_not_unpacked_in_the_threads_of_probes_and_live_calls(monkeypatch):
    def note_thread():
        raise Conflict(threading.current_thread().name)

    monkeypatch.setattr("service.batches.uploaded_batch", note_thread)
    client = create_app(Mock(settings=Settings(), version="any"), Mock()).test_client()
    answer = client.post("/v1/batches", data={"events": "x"}, content_type="multipart/form-data")
    assert answer.json["detail"].startswith("large inputs")
