"""Reading tables without scoring them, and what the page at /docs offers to send."""

import gzip
import json

import pytest

EVENTS = "timeline,node,time,kind\nt1,A,1,intervention\nt1,B,2.4,event\nt2,A,3,intervention\n"
TIMELINES = "timeline,end,pace\nt1,9,fast\nt2,8,slow\nt3,7,fast\n"
MODEL = {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.9, "background": {"rate": 0.1}}


def table_of(service, batch):
    return service.get(batch.json()["results_url"] + "?format=csv").text


def test_the_batch_that_tables_make_scores_as_they_do(embedded):
    vary = {"pace": {"fast": {}, "slow": {"model": {"strength": 0.3}}}}
    parts = {"events": EVENTS, "timelines": TIMELINES, "request": json.dumps({"model": MODEL})}
    parts["table"] = json.dumps({"vary": vary})
    read = embedded.post("/v1/tables", files=parts).json()
    uploaded = embedded.post("/v1/batches", files=parts)
    assert read["reading"] == uploaded.json()["reading"]
    assert table_of(embedded, embedded.post("/v1/batches", read["batch"])) == table_of(embedded, uploaded)
    assert embedded.post("/v1/tables", {}).status_code == 415


def test_an_items_columns_pass_through_as_text(embedded):
    defaults = {"timelines": [{"end": 5}], "hypotheses": {"nodes": ["A", "B"]}, "model": MODEL}
    items = [{"id": "a", "columns": {"age": [31], "hand": None}}, {"id": "b", "columns": {"site": "Leith"}}]
    rows = table_of(embedded, embedded.post("/v1/batches", {"defaults": defaults, "items": items})).splitlines()
    assert [row.split(",")[:4] for row in rows[::2]] == [
        ["id", "age", "hand", "site"],
        ["a", "31", "", ""],
        ["b", "", "", "Leith"],
    ]
    refused = embedded.post("/v1/batches", {"items": [{"id": "a", "columns": {"age": [1, 2]}}]}).json()
    assert refused["errors"][0]["pointer"] == "/items/0/columns"


@pytest.mark.parametrize(
    "content",
    [
        b"what,at\nkey press,1\ntone,2\n",
        b"# saved, by hand\nSession 4\nwhat;at\nkey press;1\ntone;2\n",
        gzip.compress(b"what\tat\r\nkey press\t1\r\n\r\ntone\t2"),
        b'"what" "at"\n"1" "key press" 1\n"2" "tone" 2\n',
        b'[{"what": "key press", "at": 1}]\n[{"what": "tone", "at": 2}]',
    ],
    ids=["commas", "notes above", "gzip", "row names", "arrays in a row"],
)
def test_a_preview_finds_the_columns_with_no_hint(embedded, content):
    assert embedded.post("/v1/tables/preview", data=content).json()["columns"] == [
        {"name": "what", "first": ["key press", "tone"], "values": ["key press", "tone"]},
        {"name": "at", "first": ["1", "2"], "values": ["1", "2"]},
    ]


def test_a_preview_says_why_it_cannot_look(embedded):
    def look(content, query=""):
        return embedded.post(f"/v1/tables/preview?name=log.csv{query}", data=content)

    assert "log.csv is empty" in look(b" \n").text and "not utf-8" in look(b"caf\xe9,at\na,1").text
    assert look(b"caf\xe9,at\na,1", "&encoding=windows-1252").json()["columns"][0]["name"] == "café"
    assert look(b"a,b", "&encoding=rot13").status_code == 400


def test_every_example_in_the_api_document_is_answered(embedded):
    paths = embedded.get("/openapi.json").json()["paths"]
    for path in [f"/v1/{name}" for name in (*embedded.get("/v1/info").json()["operations"], "batches")]:
        example = paths[path]["post"]["requestBody"]["content"]["application/json"]["example"]
        answer = embedded.post(path, example)
        assert answer.status_code == 200 and '"string"' not in answer.text, path
