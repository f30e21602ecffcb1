"""Clients that stall or hang up, at a service that may open only 256 files and must spawn its workers, as on macOS."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from http.client import HTTPResponse, IncompleteRead
from unittest.mock import Mock

import psutil
import pytest
import requests

from service.http.connections import MOST_HELD_BYTES, Connections
from tests.servers import ROOT, eventually
from tests.service.faults import FaultyService, batch_with
from tests.service.faulty import BLOAT, LONG
from tests.service.questions import assert_right, batch, question
from tests.service.stalling import HEAD, beginnings, stall

CROWD = 150
"""More than twice what so few files leave room for."""

KINDS = list(beginnings(""))


@pytest.fixture(scope="module")
def running(mode, tmp_path_factory):
    service = FaultyService(tmp_path_factory.mktemp("stalled"), mode, pretend_start_method="spawn")
    service.command = ("sh", "-c", 'ulimit -n 256 && exec "$@"', "sh", *service.command)
    with service:
        service.results_url = service.post("/v1/batches", batch_with(BLOAT, size=1, at=0)).json()["results_url"]
        service.http.headers["Connection"] = "close"  # Or its idle connection would be dropped with the rest.
        yield service


def connected(service):
    parent = psutil.Process(service.processes["web"].pid)
    links = [link for process in (parent, *parent.children()) for link in process.net_connections()]
    return sum(link.laddr.port == service.port and bool(link.raddr) for link in links)


def assert_answering(service):
    """Sooner than any of the crowd would be dropped for its stall alone, or have waited its time."""
    with requests.Session() as fresh:
        fresh.trust_env, fresh.headers["Prefer"] = False, "wait=20"
        assert [fresh.get(service.url + probe, timeout=20).status_code for probe in ("/healthz", "/readyz")] == [
            200
        ] * 2
        answer = fresh.post(f"{service.url}/v1/posterior", json=(asked := question()), timeout=25)
        assert_right(asked, answer.json()["result"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_crowd_of_stalled_clients_stops_nobody(faulty, kind):
    with ExitStack() as crowd:
        for _ in range(CROWD):
            crowd.enter_context(stall(faulty.port, beginnings(faulty.results_url)[kind]))
        assert_answering(faulty)
        assert "result" in json.loads(faulty.get(faulty.results_url).content)
    assert "Too many open files" not in faulty.log()


def test_a_crowd_of_waiters_stops_nobody_and_those_who_hang_up_leave(faulty):
    job = faulty.pause_in_a_job(LONG)
    with ExitStack() as crowd:
        waiters = [
            crowd.enter_context(stall(faulty.port, HEAD.format(f"GET {job[1]}", "") + "\r\n")) for _ in range(CROWD)
        ]
        assert_answering(faulty)
        assert waiters[0].recv(100).startswith(b"HTTP/1.1 200"), "one that had waited long was answered early"
    eventually(lambda: connected(faulty) == 0 and '"status":499' in faulty.log(), seconds=20)
    faulty.go()
    faulty.assert_job_right(*job)


def test_results_that_are_erased_in_mid_download_do_not_pass_for_whole(faulty):
    state = faulty.post("/v1/batches", batch(2, options={"seed": BLOAT}, model={})).json()
    with stall(faulty.port, beginnings(state["results_url"])["reads nothing"]) as peer, HTTPResponse(peer) as download:
        download.begin()
        assert faulty.request("DELETE", state["url"]).status_code == 204
        with pytest.raises(IncompleteRead):
            download.read()


def test_a_spawned_worker_is_replaced(faulty):
    job = faulty.pause_in_a_job()
    worker = psutil.Process(faulty.starts()[0])
    assert worker.ppid() == faulty.processes["live" if faulty.redis else "web"].pid, "it was forked from a template"
    os.kill(worker.pid, signal.SIGKILL)
    faulty.go()
    faulty.assert_job_right(*job)


def test_stalled_clients_are_dropped_even_with_room_to_spare_and_slow_ones_are_not(faulty):
    faulty.processes["web"].terminate()
    faulty.processes["web"].wait()
    faulty.start("web", stall_seconds=2)
    eventually(lambda: faulty.get("/healthz"))

    def slowly(body):
        for start in range(0, len(body), 2**16):
            yield body[start : start + 2**16]
            time.sleep(0.1)

    with ExitStack() as crowd:
        for beginning in beginnings(faulty.results_url).values():
            crowd.enter_context(stall(faulty.port, beginning))
        eventually(lambda: connected(faulty) >= len(KINDS))
        body = json.dumps(asked := question()).encode().rjust(24 * 2**16)
        answer = faulty.post("/v1/posterior", data=slowly(body), headers={"Content-Type": "application/json"})
        assert_right(asked, answer.json()["result"])
        eventually(lambda: connected(faulty) == 0, seconds=20)


def test_those_who_have_stalled_longest_go_first_when_too_much_memory_is_held_for_them():
    connections = Connections(stall_seconds=600)
    peers = [Mock(patience=600, held_bytes=size) for size in (0, *[MOST_HELD_BYTES // 2] * 4)]
    connections.awaited = dict.fromkeys(peers, time.monotonic() - 10)
    connections.drop_stalled()
    assert [peer.drop.called for peer in peers] == [False, True, True, False, False]


def test_a_low_limit_on_files_is_raised_where_that_is_allowed():
    code = "from service.http.connections import connection_limit; print(connection_limit())"
    code += "; import os; [os.dup(1) for _ in range(300)]"
    command = ["sh", "-c", 'ulimit -Sn 256 && ulimit -Hn 1024 && exec "$@"', "sh", sys.executable, "-c", code]
    assert int(subprocess.check_output(command, cwd=ROOT)) > 256
