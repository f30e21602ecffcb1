"""Single requests, through real servers in both modes."""

import http.client
import json
import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import requests

from service.bodies import REQUEST_BYTES
from service.waiting import preferred_wait
from tests.service.questions import MODEL, assert_right, question
from workers.settings import BadSetting, Settings

JSON = {"Content-Type": "application/json"}


def problem_of(response, status):
    assert (response.status_code, response.headers["Content-Type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    return response.json()


def test_a_request_is_computed_once_however_it_is_spelled(service):
    asked = question()
    first = service.post("/v1/posterior", asked).json()
    assert (first["status"], first["cached"], first["url"]) == ("done", False, f"/v1/jobs/{first['id']}")
    assert first["result"]["version"] == service.get("/v1/info").json()["version"]
    assert_right(asked, first["result"])
    respelled = dict(reversed(asked.items())) | {"scheme": "event", "options": {"top": 64}}
    for again in (asked, respelled, respelled):
        assert service.post("/v1/posterior", again).json() == first | {"cached": True}
    assert service.get(first["url"]).json() == first
    assert service.post("/v1/posterior", asked | {"options": {"top": 1}}).json()["id"] != first["id"]


def test_a_caller_who_will_not_wait_is_told_where_to_poll(service):
    for _ in range(50):  # A worker may finish before the answer is written.
        accepted = service.post("/v1/posterior", asked := question(), wait=None, headers={"Prefer": "respond-async"})
        if accepted.status_code == 202:
            break
    assert accepted.json()["status"] in ("queued", "running")
    assert (accepted.headers["Location"], accepted.headers["Retry-After"]) == (accepted.json()["url"], "1")
    assert_right(asked, service.get(accepted.headers["Location"], wait=60).json()["result"])


def test_many_callers_at_once_each_get_their_own_answer(service):
    asked = [question() for _ in range(20)] * 3

    def ask(body):
        return requests.post(f"{service.url}/v1/posterior", json=body, headers={"Prefer": "wait=60"}, timeout=99).json()

    with ThreadPoolExecutor(30) as threads:
        for body, answer in zip(asked, threads.map(ask, asked), strict=True):
            assert_right(body, answer["result"])


def test_data_that_nothing_explains_is_a_cached_422(service):
    asked = question(lag=-0.5, model=MODEL | {"background": "none"})
    refused = problem_of(service.post("/v1/posterior", asked), 422)
    assert refused["errors"][0]["pointer"].startswith("/timelines/0")
    assert service.post("/v1/posterior", asked, wait=0).json() == refused


@pytest.mark.parametrize(
    ("body", "headers", "status", "words"),
    [
        (b"", JSON, 400, "not JSON"),
        (b'{"timelines": NaN}', JSON, 400, "column 15"),
        (b"\xff\xfe{\x00}\x00", JSON, 400, "not JSON"),
        (b"[" * 100_000 + b"]" * 100_000, JSON, 400, "not JSON"),
        (b"9" * 5000, JSON, 400, "not JSON"),
        (b"{}", {"Content-Type": "text/plain"}, 415, "application/json"),
        (b"{}", JSON | {"Content-Encoding": "gzip"}, 415, "uncompressed"),
        (b"7", JSON, 422, "object"),
        (json.dumps(question(modle={})).encode(), JSON, 422, "/modle"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_gets_a_problem_that_names_the_cause(service, body, headers, status, words):
    assert words in problem_of(service.post("/v1/posterior", data=body, headers=headers), status)["detail"]


@pytest.mark.parametrize("length_stated", [True, False])
def test_the_body_limit_is_exact(service, length_stated):
    def send(size):
        body = json.dumps(question()).encode().ljust(size)
        return service.post("/v1/posterior", data=body if length_stated else iter([body]), headers=JSON)

    assert send(REQUEST_BYTES).status_code == 200
    assert "32 MB" in problem_of(send(REQUEST_BYTES + 1), 413)["detail"]


def test_a_byte_order_mark_is_ignored(service):
    asked = question()
    answer = service.post("/v1/posterior", data=json.dumps(asked).encode("utf-8-sig"), headers=JSON)
    assert_right(asked, answer.json()["result"])


def test_unknown_routes_jobs_and_methods_are_problems(service):
    assert "/docs" in problem_of(service.get("/v2/posterior"), 404)["detail"]
    assert "no such job" in problem_of(service.get("/v1/jobs/0123", wait=60), 404)["detail"]
    assert "POST" in problem_of(wrong := service.get("/v1/posterior"), 405)["detail"]
    assert "POST" in wrong.headers["Allow"]


@pytest.mark.parametrize("path", ["/v1/info", "/docs/swagger-ui.css"])
def test_head_gives_the_length_and_no_body(embedded, path):
    head, whole = embedded.request("HEAD", path), embedded.get(path)
    assert (head.content, int(head.headers["Content-Length"])) == (b"", len(whole.content))


def test_probes_and_info(service):
    assert service.get("/healthz").json() == {"status": "ok"}
    assert service.get("/readyz").json()["lanes"]["live"]["warm_workers"] == 1
    info = service.get("/v1/info").json()
    assert (info["mode"], info["limits"]["request_bytes"]) == (service.mode, REQUEST_BYTES)
    on_tables = {name: info["limits"][f"table_{name}"] for name in ("unpacked_bytes", "rows", "cells", "upload_files")}
    assert on_tables == {"unpacked_bytes": 2**27, "rows": 20_000_000, "cells": 20_000_000, "upload_files": 20_000}


def test_the_curl_line_that_the_server_prints_works(service):
    url, body = re.search(r"curl (\S+) .* -d '(.*)'", service.log()).groups()
    answer = service.post(url.removeprefix(service.url), json.loads(body)).json()
    assert answer["result"]["structures"][0]["name"] == "A->B"


def test_the_openapi_document_is_whole_and_its_page_needs_nothing_from_outside(embedded):
    response = embedded.get("/openapi.json")
    document = response.json()
    assert document["openapi"].startswith("3.1")
    assert {"/v1/posterior", "/v1/jobs/{job_id}", "/v1/batches", "/readyz"} <= document["paths"].keys()
    assert set(re.findall(r'"#/components/schemas/(\w+)"', response.text)) <= document["components"]["schemas"].keys()
    assets = re.findall(r'(?:src|href)="([^"]+)"', embedded.get("/docs").text)
    assert [embedded.get(f"/{asset}").status_code for asset in assets] == [200] * 4


def test_the_web_process_never_imports_numba(tmp_path):
    script = f"""
import sys
from pathlib import Path
from service import cli, servers
from tests.service.questions import batch, question
from workers.runners.local import LocalRunner
from workers.settings import Settings
runner = LocalRunner(Settings(data_dir=Path({str(tmp_path)!r})), "version", {{}}, print)
client = servers.loop.create_app(runner.intake, servers.loop.WaitingRoom(runner.store.endings, 1)).test_client()
for scheme in ("event", "rate", "summary"):
    asked = question(scheme=scheme)
    assert client.post("/v1/posterior", json=asked, headers={{"Prefer": "wait=0"}}).status_code in (202, 422)
assert client.post("/v1/batches", json=batch(2), headers={{"Prefer": "wait=0"}}).status_code == 202
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("prefer", "seconds"),
    [("", 3), ("wait=10", 10), ("wait=999", 60), ("respond-async", 0), ("respond-async, Wait = 2", 2), ("wait=-1", 3)],
)
def test_the_prefer_header(prefer, seconds):
    assert preferred_wait(prefer, usual=3) == seconds


@pytest.mark.parametrize("value", ["soon", "0", "-1", "nan", "inf"])
def test_a_bad_setting_is_named(value):
    with pytest.raises(BadSetting, match="CAUSALTIME_LEASE_SECONDS"):
        Settings.from_environment({"CAUSALTIME_LEASE_SECONDS": value})


@pytest.mark.parametrize(
    ("path", "size", "limit"), [("batches", 2**40, "128 MB"), ("posterior", REQUEST_BYTES + 1, "32 MB")]
)
@pytest.mark.parametrize("expect", [{}, {"Expect": "100-continue"}])
def test_a_body_too_large_is_refused_before_it_is_sent(service, path, size, limit, expect):
    with closing(http.client.HTTPConnection("127.0.0.1", service.port, timeout=60)) as connection:
        connection.request("POST", f"/v1/{path}", headers=JSON | expect | {"Content-Length": str(size)})
        with connection.getresponse() as response:
            assert (response.status, limit in json.load(response)["detail"]) == (413, True)


def test_a_client_that_asks_leave_to_send_its_body_is_given_it(service):
    body = json.dumps(question()).encode()
    head = "POST /v1/posterior HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nPrefer: wait=60\r\n"
    with socket.create_connection(("127.0.0.1", service.port), timeout=60) as connection:
        connection.sendall(f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode())
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        assert connection.recv(100).startswith(b"HTTP/1.1 200")


@pytest.mark.parametrize(
    ("query", "headers"),
    [("", {"Cookie": "x" * 40_000}), ("", {f"X-{n}": "1" for n in range(200)}), ("x" * 9000, {})],
    ids=["long", "many", "url"],
)
def test_a_head_too_large_is_a_problem_too(service, query, headers):
    assert "limits" in problem_of(service.get(f"/v1/info?{query}", headers=headers), 431)["detail"]
