"""Keys that want the same workers, and callers who want the same job."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import requests
from click import ClickException

from service.score.remote import Remote
from tests.servers import eventually
from tests.service.faults import FaultyService
from tests.service.faulty import LONG, LONG_AND_DEAF, PAUSE
from tests.service.questions import batch, question
from workers.operations import OPERATIONS

SITE = "https://study.example.org"
SECRETS = {name: f"the-secret-of-the-key-{name}" for name in ("ours", "greedy", "grasping")}
GREEDY, GRASPING = ({"headers": {"Authorization": f"Bearer {SECRETS[name]}"}} for name in ("greedy", "grasping"))
PARTICIPANT = {"headers": {"Authorization": "Bearer pk", "Origin": SITE}}


@pytest.fixture(scope="module")
def running(mode, tmp_path_factory):
    keys = {"api_keys": ",".join(map(":".join, SECRETS.items())), "public_keys": f"web:pk:{SITE}"}
    with FaultyService(tmp_path_factory.mktemp("sharing"), mode, bulk_processes=2, **keys) as service:
        service.http.headers["Authorization"] = f"Bearer {SECRETS['ours']}"
        yield service


def send_long_jobs(faulty, count, seed=LONG, **key):
    return [
        (asked := question(options={"seed": seed}), faulty.send("/v1/posterior", asked, **key)) for _ in range(count)
    ]


def statuses(faulty, jobs, **key):
    return [faulty.get(url, **key).json()["status"] for _, url in jobs]


def cancel(faulty, url, **options):
    return faulty.request("DELETE", url, **options).json()["status"]


def assert_all_finish(faulty, *jobs_by_key):
    faulty.go()
    for jobs, key in jobs_by_key:
        for job in jobs:
            faulty.assert_job_right(*job, **key)


@pytest.mark.parametrize("key", [GREEDY, {}], ids=["another key's", "its own key's"])
def test_a_small_batch_passes_long_jobs_that_hold_every_worker(faulty, key):
    jobs = send_long_jobs(faulty, 6, **key)
    eventually(lambda: statuses(faulty, jobs, **key).count("running") >= 2)
    faulty.assert_working()
    assert_all_finish(faulty, (jobs, key))


@pytest.mark.parametrize("seed", [LONG, LONG_AND_DEAF])
def test_a_second_greedy_key_is_set_aside_as_often_as_need_be_and_still_finishes(faulty, seed):
    greedy = send_long_jobs(faulty, 4, **GREEDY)
    eventually(lambda: statuses(faulty, greedy, **GREEDY).count("running") >= 2)
    grasping = send_long_jobs(faulty, 1, seed, **GRASPING)
    for _ in range(4 if seed == LONG_AND_DEAF else 1):  # More often than a job may crash.
        eventually(lambda: statuses(faulty, grasping, **GRASPING) == ["running"])
        faulty.assert_working()
    assert_all_finish(faulty, (greedy, GREEDY), (grasping, GRASPING))


def test_a_running_job_shows_its_progress(faulty):
    _, url = faulty.pause_in_a_job()
    eventually(lambda: faulty.get(url).json()["progress"] == 0.25)
    faulty.go()
    assert "progress" not in faulty.ended(url)


def test_cancelling_frees_the_worker_and_the_same_request_then_runs_again(faulty):
    asked, url = faulty.pause_in_a_job()
    [(_, waiting)] = send_long_jobs(faulty, 1, PAUSE)
    assert faulty.request("DELETE", url, **GREEDY).status_code == 404
    assert cancel(faulty, waiting) == cancel(faulty, url) == cancel(faulty, url) == "cancelled"
    faulty.assert_working()
    assert (len(faulty.starts()), faulty.get(url).json()["status"]) == (1, "cancelled")
    faulty.go()
    assert faulty.send("/v1/posterior", asked) == url
    faulty.assert_job_right(asked, url)
    assert cancel(faulty, url) == "done"


def test_a_cancelled_job_that_heeds_no_meter_is_stopped_all_the_same(faulty):
    _, url = faulty.pause_in_a_job(LONG_AND_DEAF)
    assert cancel(faulty, url) == "cancelled"
    eventually(lambda: not psutil.pid_exists(faulty.starts()[0]))
    faulty.assert_working()
    assert len(faulty.starts()) == 1


@pytest.mark.parametrize("key", [PARTICIPANT, {}], ids=["public", "secret"])
@pytest.mark.parametrize("leaver", [0, 1])
def test_callers_who_share_a_job_cannot_cancel_it_for_each_other(faulty, key, leaver):
    asked, first = faulty.pause_in_a_job(**key)
    urls = [first, faulty.send("/v1/posterior", asked, **key)]
    assert [faulty.get(url, **key).json()["url"] for url in urls] == urls
    assert [cancel(faulty, urls[leaver], **key) for _ in range(2)] == ["running"] * 2
    assert cancel(faulty, urls[1 - leaver], **key) == "cancelled"


def test_only_a_secret_key_can_cancel_for_everyone_and_those_who_wait_are_told(faulty):
    _, url = faulty.pause_in_a_job(**PARTICIPANT)
    assert [cancel(faulty, url.partition("?")[0] + query, **PARTICIPANT) for query in ("", "?everyone=1")] == [403] * 2
    assert cancel(faulty, url, **PARTICIPANT) == "cancelled"
    asked, headers = question(options={"seed": LONG}), {"Prefer": "wait=60", **GREEDY["headers"]}
    with ThreadPoolExecutor(1) as thread:
        waiter = thread.submit(requests.post, f"{faulty.url}/v1/posterior", json=asked, headers=headers, timeout=99)
        eventually(lambda: faulty.starts(LONG))
        url = faulty.send("/v1/posterior", asked, **GREEDY).partition("?")[0]
        assert cancel(faulty, f"{url}?everyone=true", **GREEDY) == "cancelled"
    assert (waiter.result().status_code, "cancelled" in waiter.result().json()["detail"]) == (409, True)


@pytest.mark.parametrize("ctrl_c", [True, False], ids=["ctrl-c", "by another"])
def test_the_command_cancels_its_job_and_says_when_another_has(faulty, ctrl_c, monkeypatch):
    remote, polled = Remote(faulty.url, SECRETS["ours"]), []

    def poll(path, usual=remote._poll):
        polled.append(path)
        if ctrl_c:
            raise KeyboardInterrupt
        faulty.request("DELETE", f"{path}&everyone=true")
        return usual(path)

    monkeypatch.setattr(remote, "_poll", poll)
    with pytest.raises(KeyboardInterrupt) if ctrl_c else pytest.raises(ClickException, match="cancelled"):
        remote.answer(OPERATIONS["posterior"], question(options={"seed": LONG}))
    assert faulty.get(polled[0]).json()["status"] == "cancelled"


def test_a_key_lists_only_its_own_batches(faulty):
    url = faulty.send("/v1/batches", batch(1), **GRASPING)
    assert [each["url"] for each in faulty.get("/v1/batches", **GRASPING).json()["batches"]] == [url]
    assert faulty.get("/v1/batches", **PARTICIPANT).status_code == 403
