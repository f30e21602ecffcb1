"""Jobs that misbehave and processes that die, in both modes."""

import os
import signal

import psutil
import pytest

from tests.servers import eventually
from tests.service.faults import LEASE_SECONDS, FaultyService, batch_with
from tests.service.faulty import BLOAT, DIE, EXHAUST_MEMORY, OVERRUN, PAUSE, UNREADABLE
from tests.service.questions import assert_right, batch, question


@pytest.fixture(scope="module")
def running(mode, tmp_path_factory):
    settings = {"key_queue_places": 12, "key_storage_mb": 1}
    with FaultyService(tmp_path_factory.mktemp("faults"), mode, **settings) as service:
        yield service


def test_a_child_killed_in_mid_batch_loses_nothing(faulty):
    sent, url = faulty.pause_in_a_batch()
    os.kill(faulty.starts()[0], signal.SIGKILL)
    faulty.go()
    assert faulty.errors_of_batch(sent, url) == {}


def test_the_web_process_killed_in_mid_batch_loses_nothing(faulty):
    job, work = faulty.pause_in_a_job(), faulty.pause_in_a_batch()
    children = psutil.Process(faulty.processes["web"].pid).children(recursive=True)
    if faulty.mode == "deployed":
        for child in children:
            child.kill()
    faulty.kill("web")
    faulty.go()
    eventually(lambda: not any(child.is_running() and child.status() != "zombie" for child in children))
    faulty.revive()
    faulty.assert_job_right(*job)
    assert faulty.errors_of_batch(*work) == {}


def test_a_job_that_kills_its_worker_fails_after_three_attempts(faulty):
    asked = question(options={"seed": DIE})
    url = faulty.send("/v1/posterior", asked)
    error = faulty.ended(url)["error"]
    assert (error["status"], "died" in error["detail"], len(faulty.starts())) == (500, True, 3)


@pytest.mark.parametrize("seed", [DIE, EXHAUST_MEMORY, UNREADABLE], ids=["dies", "memory", "memory to read"])
def test_an_item_that_kills_or_exhausts_its_worker_fails_alone(faulty, seed):
    sent = batch_with(seed)
    assert faulty.errors_of_batch(sent, faulty.send("/v1/batches", sent)) == {5: 500}


def test_a_memory_error_spares_the_worker_and_is_not_cached(faulty):
    asked = question(options={"seed": EXHAUST_MEMORY})
    for _ in range(2):
        assert "out of memory" in faulty.post("/v1/posterior", asked).json()["detail"]
    first, second = faulty.starts()
    assert first == second


def test_a_live_job_that_overruns_moves_to_bulk(faulty):
    asked = question(options={"seed": OVERRUN})
    assert_right(asked, faulty.post("/v1/posterior", asked).json()["result"])
    live, bulk = faulty.starts()
    assert live != bulk


def test_a_job_that_outlasts_its_lease_time_runs_once_for_all_who_ask(faulty):
    asked, url = faulty.pause_in_a_job()
    assert faulty.post("/v1/posterior", asked, wait=1.5 * LEASE_SECONDS).json()["status"] == "running"
    faulty.go()
    faulty.assert_job_right(asked, url)
    assert len(faulty.starts()) == 1


def test_live_calls_pass_a_stuck_batch_which_can_be_cancelled(faulty):
    _, url = faulty.pause_in_a_batch()
    assert_right(asked := question(), faulty.post("/v1/posterior", asked).json()["result"])
    assert faulty.request("DELETE", url).json()["status"] == "cancelled"
    faulty.assert_working()


def test_a_full_queue_refuses_more_and_finishes_what_it_took(faulty):
    jobs = [faulty.pause_in_a_job()]
    jobs += [(asked := question(), faulty.send("/v1/posterior", asked)) for _ in range(11)]
    for refused in (faulty.post("/v1/posterior", question()), faulty.post("/v1/batches", batch(1))):
        assert (refused.status_code, refused.headers["Retry-After"]) == (429, "5")
    faulty.go()
    for job in jobs:
        faulty.assert_job_right(*job)
    faulty.assert_working()


def test_a_batch_is_held_to_the_storage_quota(faulty):
    refused = faulty.post("/v1/batches", batch(10_000))
    assert (refused.status_code, "storage" in refused.json()["detail"]) == (429, True)
    sent = batch_with(BLOAT, size=1, at=0)
    assert faulty.errors_of_batch(sent, faulty.send("/v1/batches", sent)) == {0: 507}


@pytest.mark.parametrize("mode", ["embedded"], indirect=True)
def test_ctrl_c_stops_everything_and_a_restart_finishes_the_work(faulty):
    job, work = faulty.pause_in_a_job(), faulty.pause_in_a_batch()
    waiting = (asked := question(options={"seed": PAUSE}), faulty.send("/v1/posterior", asked))
    logged = len(faulty.log())
    os.killpg(faulty.processes["web"].pid, signal.SIGINT)
    assert faulty.processes["web"].wait(60) == 0
    assert "Traceback" not in faulty.log()[logged:]
    assert not any(map(psutil.pid_exists, faulty.starts()))
    faulty.go()
    faulty.revive()
    faulty.assert_job_right(*job)
    faulty.assert_job_right(*waiting)
    assert faulty.errors_of_batch(*work) == {}


@pytest.mark.parametrize("mode", ["embedded"], indirect=True)
def test_a_child_that_cannot_be_replaced_at_once_is_replaced_later(faulty):
    job = faulty.pause_in_a_job()
    web = psutil.Process(faulty.processes["web"].pid)
    soft, hard = web.rlimit(psutil.RLIMIT_NOFILE)
    web.rlimit(psutil.RLIMIT_NOFILE, (3, hard))
    try:
        os.kill(faulty.starts()[0], signal.SIGKILL)
        eventually(lambda: "Too many open files" in faulty.log())
    finally:
        web.rlimit(psutil.RLIMIT_NOFILE, (soft, hard))
    faulty.go()
    faulty.assert_job_right(*job)


@pytest.mark.parametrize("mode", ["embedded"], indirect=True)
def test_a_full_disk_refuses_new_work_and_loses_none(faulty):
    job = faulty.pause_in_a_job()
    web = psutil.Process(faulty.processes["web"].pid)
    processes = [web, *web.children(recursive=True)]
    for process in processes:  # To these processes alone, no file has room for another byte.
        process.rlimit(psutil.RLIMIT_FSIZE, (0, psutil.RLIM_INFINITY))
    faulty.go()
    refused = faulty.post("/v1/posterior", question())
    assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
    assert "store of jobs" in faulty.get("/readyz").json()["detail"]
    assert faulty.get(job[1], wait=0.5).json()["status"] == "running"
    for process in processes:
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))
    faulty.assert_job_right(*job)
    faulty.assert_working()
