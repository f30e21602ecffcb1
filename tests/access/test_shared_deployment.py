"""Keys, logs and metrics with real processes: two web commands, as if on two machines, and workers on Redis."""

import json
import logging
import os
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest
from prometheus_client.parser import text_string_to_metric_families

from service.logs import JsonLines, PlainLines
from tests.conftest import need_redis
from tests.servers import ROOT, environment, eventually, free_port
from tests.service.faults import FaultyService
from tests.service.faulty import BLOAT, EXHAUST_MEMORY, HOG, OVERREACH, OVERRUN
from tests.service.questions import assert_right, batch, question
from workers.monitoring.tally import Tally, read_totals
from workers.settings import Settings
from workers.stores.interface import Unavailable
from workers.stores.redis import RedisStore

SITE, RATE = "https://study.example.org", 6
OURS, THEIRS = "hush-0123456789abcdef", "hush-fedcba9876543210"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    need_redis()
    keys = {"api_keys": f"ours:{OURS},theirs:{THEIRS}", "public_keys": f"web:pk:{SITE}"}
    limits = {"public_calls_per_minute": RATE, "trusted_proxies": "127.0.0.1", "lease_seconds": 15, "live_seconds": 1}
    with FaultyService(tmp_path_factory.mktemp("shared"), "deployed", log_level="debug", **keys, **limits) as service:
        port, settings = free_port(), environment(**service.settings)
        with (service.folder / "web-2.log").open("w") as log:
            command = [*service.command, "serve", "--port", str(port)]
            service.processes["web-2"] = subprocess.Popen(command, env=settings, cwd=ROOT, stdout=log, stderr=log)
        service.urls = [service.url, f"http://127.0.0.1:{port}"]
        service.http.headers["Authorization"] = f"Bearer {OURS}"
        eventually(lambda: service.http.get(f"{service.urls[1]}/healthz"))
        yield service


def participant(address):
    return {"Authorization": "Bearer pk", "Origin": SITE, "X-Forwarded-For": address}


def scrape(service):
    families = text_string_to_metric_families(service.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return {
        " ".join([name.removeprefix("causaltime_"), *labels.values()]): value for name, labels, value, *_ in samples
    }


@contextmanager
def metrics_rise(service, expected):
    def risen():
        after = scrape(service)
        return {series: after.get(series, 0) - before.get(series, 0) for series in expected}

    before = scrape(service)
    yield
    eventually(lambda: all(rise >= expected[series] for series, rise in risen().items()))
    assert risen() == expected


def lines(service, name):
    return [json.loads(line) for line in service.log(name).splitlines() if line.startswith("{")]


def test_counts_cover_every_process_whichever_is_scraped(shared):
    expected = {
        "requests_total POST /v1/posterior 200": 6,
        "request_seconds_count /v1/posterior": 6,
        "request_seconds_bucket +Inf /v1/posterior": 6,
        "cache_lookups_total miss request": 2,
        "cache_lookups_total hit request": 4,
        "cache_lookups_total miss batch": 5,
        "cache_lookups_total hit batch": 1,
        "compute_seconds_count live posterior": 2,
        "answers_total bulk posterior 200": 6,
        "answers_total bulk posterior 422": 1,
        "failures_total bulk": 0,
    }
    with metrics_rise(shared, expected):
        for asked in (question(), question()):
            for url in (*shared.urls, shared.url):
                answer = shared.http.post(f"{url}/v1/posterior", json=asked, headers={"Prefer": "wait=60"})
                assert_right(asked, answer.json()["result"])
        sent = batch(5)
        sent["items"] += [{"id": "again", **asked, "options": {"top": 64}}, {"id": "bad"}]
        shared.post("/v1/batches", sent)


def test_failures_and_retries_are_counted(shared):
    with metrics_rise(shared, {"failures_total live": 1, "retries_total live": 0}):
        assert shared.post("/v1/posterior", question(options={"seed": EXHAUST_MEMORY})).status_code == 500
    with metrics_rise(shared, {"failures_total live": 0, "retries_total live": 1}):
        asked, url = shared.pause_in_a_job()
        os.kill(shared.starts()[-1], signal.SIGKILL)
        shared.go()
        shared.assert_job_right(asked, url)
    shared.reset()


def test_one_key_cannot_read_or_cancel_anothers_work(shared):
    theirs, asked = {"Authorization": f"Bearer {THEIRS}"}, question()
    job = shared.post("/v1/posterior", asked).json()
    sent, url = shared.pause_in_a_batch()
    waiting = shared.send("/v1/batches", batch(1))
    gauges = scrape(shared)
    assert gauges["queue_depth bulk old"] >= 1 and gauges["jobs_running bulk old"] == 1
    for method, path in (("GET", job["url"]), ("GET", url), ("GET", f"{url}/results"), ("DELETE", url)):
        assert shared.request(method, path, headers=theirs).status_code == 404
    again = shared.post("/v1/posterior", asked, headers=theirs).json()
    assert not again["cached"] and again["id"] != job["id"]
    shared.go()
    assert shared.errors_of_batch(sent, url) == {} and shared.ended(waiting)


def test_a_public_keys_rate_holds_across_processes(shared):
    statuses = [
        shared.http.get(f"{url}/v1/info", headers=participant("192.0.2.1")).status_code for url in shared.urls * 4
    ]
    assert statuses == [200] * RATE + [429] * 2
    answer = shared.post("/v1/posterior", asked := question(), headers=participant("192.0.2.2"))
    assert_right(asked, answer.json()["result"])


def test_a_public_call_that_proves_large_never_reaches_the_bulk_lane(shared):
    with metrics_rise(shared, {"overruns_total": 1, "answers_total live posterior 403": 1}):
        refused = shared.post("/v1/posterior", question(options={"seed": OVERRUN}), headers=participant("192.0.2.3"))
    assert refused.status_code == 403 and len(shared.starts(OVERRUN)) == 1


def test_work_that_escapes_the_meter_is_still_moved_out_of_the_live_lane(shared):
    with metrics_rise(shared, {"overruns_total": 1, "answers_total bulk posterior 200": 1}):
        asked = question(options={"seed": HOG})
        shared.assert_job_right(asked, shared.send("/v1/posterior", asked))
    shared.assert_working()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap on memory")
def test_a_job_cannot_take_more_than_a_workers_share_of_memory(shared):
    assert "out of memory" in shared.post("/v1/posterior", question(options={"seed": OVERREACH})).json()["detail"]


def test_a_public_call_cannot_store_a_large_result(shared):
    asked = question(options={"seed": BLOAT})
    assert shared.post("/v1/posterior", asked, headers=participant("192.0.2.3")).status_code == 403
    assert shared.post("/v1/posterior", asked).status_code == 200


@pytest.mark.parametrize(
    ("path", "body", "lane"), [("/v1/posterior", question(), "live"), ("/v1/batches", batch(2), "bulk")]
)
def test_a_request_id_follows_its_work_into_the_worker(shared, path, body, lane):
    answer = shared.post(path, body)
    request_id = answer.headers["X-Request-ID"]
    [web] = [line for line in lines(shared, "web") if line.get("request_id") == request_id]
    assert (web["route"], web["status"], web["key"]) == (path, 200, "ours")
    [worker] = eventually(lambda: [line for line in lines(shared, lane) if line.get("request_id") == request_id])
    assert worker["job"].startswith(answer.json()["id"]) and list(worker["statuses"]) == ["200"]


def test_a_callers_own_request_id_is_kept_if_it_is_plain(shared):
    for given, kept in (("trace-42", True), ('x" "level":"ERROR', False), ("x" * 200, False)):
        assert (shared.get("/v1/info", headers={"X-Request-ID": given}).headers["X-Request-ID"] == given) is kept


def test_logs_and_metrics_quote_nothing_that_was_sent(shared):
    sent = batch(2)
    sent["items"][0] |= {"id": "hush-participant", "hypotheses": {"nodes": ["hush-node"]}}
    shared.post("/v1/batches", sent)
    shared.post("/v1/posterior", {"hush-field": 1})
    for path in ("/v1/jobs/hush-path", "/hush-path", "/v1/info?hush-query"):
        shared.get(path)
    shared.request("HUSH", "/v1/info", headers={"Authorization": "Bearer hush-wrong"})
    with socket.create_connection(("127.0.0.1", shared.port)) as connection:
        connection.sendall(f"GET / HTTP/1.1\r\nAuthorization Bearer {OURS}\r\n\r\n".encode())
        assert b" 400 " in connection.recv(100)
    assert "unreadable request" in [line["message"] for line in lines(shared, "web")]
    assert "hush" not in "".join([shared.get("/metrics").text, *map(shared.log, shared.processes)]).lower()


@pytest.mark.parametrize("formatter", [JsonLines, PlainLines])
def test_an_exception_is_logged_by_type_and_place_without_its_message(formatter):
    participant = "hush"
    with pytest.raises(KeyError) as caught:
        {}[participant]
    record = logging.makeLogRecord(
        {"name": "workers.worker", "msg": "failed", "exc_info": (caught.type, caught.value, caught.tb)}
    )
    line = formatter(fmt=[]).format(record)
    assert "KeyError" in line and "test_shared_deployment.py" in line and "hush" not in line


def test_a_report_whose_reply_was_lost_counts_once(redis_server):
    class Forgetful(RedisStore):
        faults = iter([True])

        def add_counts(self, *report):
            super().add_counts(*report)
            if next(self.faults, False):
                raise Unavailable

    tally, store = Tally(), Forgetful(Settings(redis_url=redis_server.url))
    tally.report_to(store)
    for amount in (1, 10, 100):
        tally.add(("things", "red"), amount)
        tally.report()
    assert read_totals(store)["things"] == {("red",): 111}


def test_embedded_workers_are_counted_too(embedded):
    with metrics_rise(embedded, {"answers_total live posterior 200": 1, "cache_lookups_total hit request": 1}):
        for asked in [question()] * 2:
            embedded.post("/v1/posterior", asked)


def test_without_the_store_metrics_say_so_and_public_calls_are_refused(shared):
    shared.redis.stop()
    assert scrape(shared) == {"store_up": 0}
    refused = shared.get("/v1/info", headers=participant("192.0.2.4"))
    assert (refused.status_code, refused.headers["Access-Control-Allow-Origin"]) == (503, SITE)
