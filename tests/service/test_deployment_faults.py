"""Faults of Redis and of whole workers, and upgrades."""

import signal

import pytest

from tests.conftest import need_redis
from tests.servers import eventually, kill_tree
from tests.service.faults import FaultyService
from tests.service.questions import assert_right, batch, question
from workers.settings import Settings
from workers.stores.redis import PREFIX, RedisStore


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    need_redis()
    with FaultyService(tmp_path_factory.mktemp("faults"), "deployed") as service:
        yield service


def assert_unavailable(faulty):
    for path, body in (("/v1/posterior", question()), ("/v1/batches", batch(1))):
        refused = faulty.post(path, body)
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "5")
        assert refused.elapsed.total_seconds() < 5
    assert faulty.get("/healthz").status_code == 200


def test_a_worker_killed_in_mid_batch_loses_nothing(faulty):
    job, work = faulty.pause_in_a_job(), faulty.pause_in_a_batch()
    faulty.kill("live")
    faulty.kill("bulk")
    assert eventually(lambda: "No live worker" in faulty.get("/readyz").text)
    faulty.go()
    faulty.revive()
    faulty.assert_job_right(*job)
    assert faulty.errors_of_batch(*work) == {}


def test_sigterm_lets_a_long_job_finish_once(faulty):
    asked, url = faulty.pause_in_a_job()
    faulty.processes["live"].terminate()
    assert faulty.get(url, wait=3).json()["status"] == "running"
    assert faulty.get("/readyz").status_code == 503
    faulty.go()
    faulty.assert_job_right(asked, url)
    assert (faulty.processes["live"].wait(60), len(faulty.starts())) == (0, 1)


def test_work_that_ends_while_redis_is_down_is_stored_when_it_returns(faulty):
    job, work = faulty.pause_in_a_job(), faulty.pause_in_a_batch()
    faulty.redis.stop()
    faulty.go()
    assert_unavailable(faulty)
    probe = faulty.get("/readyz")
    assert (probe.status_code, "Redis" in probe.json()["detail"]) == (503, True)
    faulty.redis.start()
    faulty.assert_job_right(*job)
    assert faulty.errors_of_batch(*work) == {}
    assert len(faulty.starts()) == 2
    faulty.assert_working()


def test_a_frozen_redis_counts_as_down(faulty):
    job, work = faulty.pause_in_a_job(), faulty.pause_in_a_batch()
    faulty.redis.process.send_signal(signal.SIGSTOP)
    try:
        faulty.go()
        assert_unavailable(faulty)
    finally:
        faulty.redis.process.send_signal(signal.SIGCONT)
    faulty.assert_job_right(*job)
    assert faulty.errors_of_batch(*work) == {}
    faulty.assert_working()


def test_a_full_redis_refuses_new_work_and_finishes_what_it_took(faulty):
    job, work = faulty.pause_in_a_job(), faulty.pause_in_a_batch()
    waiting = [(asked := question(), faulty.send("/v1/posterior", asked)) for _ in range(12)]
    faulty.redis.client.config_set("maxmemory", 1)
    try:
        assert_unavailable(faulty)
        faulty.go()
        for each in (job, *waiting):
            faulty.assert_job_right(*each)
        assert faulty.errors_of_batch(*work) == {}
    finally:
        faulty.redis.client.config_set("maxmemory", 0)
    faulty.assert_working()


def test_a_lost_message_only_delays_a_job(faulty):
    first = faulty.pause_in_a_job()
    second = (asked := question(), faulty.send("/v1/posterior", asked))
    faulty.processes["live"].send_signal(signal.SIGSTOP)
    assert faulty.redis.client.delete(f"{PREFIX}calls:old.live")
    faulty.processes["live"].send_signal(signal.SIGCONT)
    faulty.go()
    faulty.assert_job_right(*first)
    faulty.assert_job_right(*second)


def test_old_and_new_versions_run_side_by_side(faulty):
    cached = faulty.post("/v1/posterior", asked := question()).json()
    old_job = faulty.pause_in_a_job()
    kill_tree(faulty.processes.pop("bulk"))
    stranded = (sent := batch(3), faulty.send("/v1/batches", sent))
    kill_tree(faulty.processes["web"])
    faulty.start("web", pretend_version="new")

    accepted = eventually(lambda: faulty.post("/v1/posterior", asked, wait=0)).json()
    assert (accepted["cached"], accepted["id"] == cached["id"]) == (False, False)
    faulty.go()
    assert faulty.ended(old_job[1])["result"]["version"] == "old"
    assert faulty.get(accepted["url"], wait=0.5).json()["status"] == "queued"

    faulty.start("live-new", pretend_version="new")
    result = faulty.ended(accepted["url"])["result"]
    assert_right(asked, result)
    assert result["version"] == "new"
    assert faulty.errors_of_batch(*stranded) == {0: 503, 1: 503, 2: 503}

    kill_tree(faulty.processes.pop("live-new"))
    kill_tree(faulty.processes["web"])
    faulty.start("bulk")


def test_every_key_in_redis_carries_the_format(faulty):
    faulty.assert_working()
    keys = {key.decode() for key in faulty.redis.client.scan_iter() if not key.startswith(b"_kombu.binding")}
    assert {key[: len(PREFIX)] for key in keys} == {"causaltime:1:"}


def test_a_redis_that_would_lose_work_is_noticed(faulty):
    store, client = RedisStore(Settings(redis_url=faulty.redis.url)), faulty.redis.client
    assert store.hazards() == []
    client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru", "appendonly", "no")
    try:
        crashes, evicts = store.hazards()
        assert ("appendonly yes" in crashes, "noeviction" in evicts) == (True, True)
    finally:
        client.config_set("maxmemory", 0, "maxmemory-policy", "noeviction", "appendonly", "yes")
