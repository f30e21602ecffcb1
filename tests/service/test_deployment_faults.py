"""Faults of Redis and of whole workers, and upgrades."""

import signal
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

import orjson
import pytest
from redis import ReadOnlyError

from tests.conftest import need_redis
from tests.servers import eventually, free_port, kill_tree
from tests.service.faults import LEASE_SECONDS, FaultyService, batch_with
from tests.service.faulty import RETIRED
from tests.service.questions import batch, question
from workers.operations import OPERATIONS
from workers.records import REQUEST_FORMAT, Caller, Job, Queue
from workers.runners.celery import CeleryRunner
from workers.settings import Settings
from workers.stores.interface import Unavailable
from workers.stores.redis import PREFIX, RedisStore
from workers.stores.redis_client import connect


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


def store_of(faulty):
    return RedisStore(Settings(redis_url=faulty.redis.url, lease_seconds=LEASE_SECONDS))


def leave_for_old_version(faulty, asked):
    """As a web process that has yet to be replaced would."""
    intake, operation = CeleryRunner(store_of(faulty).settings, "old").intake, OPERATIONS["posterior"]
    return f"/v1/jobs/{intake.submit(operation, operation.check(asked), Caller('anyone')).job_id}"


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


def test_sigquit_hands_a_job_back_at_once(faulty):
    asked, url = faulty.pause_in_a_job()
    faulty.processes["live"].send_signal(signal.SIGQUIT)
    assert (faulty.processes["live"].wait(60), faulty.get(url).json()["status"]) == (0, "queued")
    faulty.go()
    faulty.revive()
    faulty.assert_job_right(asked, url)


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
        with ThreadPoolExecutor(2) as threads:
            store = store_of(faulty)
            assert isinstance(threads.submit(store.queues).exception(), Unavailable)
            refused, trying = wait([threads.submit(store.queues) for _ in range(2)], return_when=FIRST_COMPLETED)
            assert (len(refused), len(trying)) == (1, 1), "only one waits for it at a time"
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
        assert "memory is full" in faulty.get("/readyz").json()["detail"]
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


def test_old_and_new_versions_run_side_by_side_and_the_new_takes_over_what_is_left(faulty):
    cached = faulty.post("/v1/posterior", asked := question()).json()
    old_job = faulty.pause_in_a_job()
    kill_tree(faulty.processes.pop("bulk"))
    stranded = (sent := batch_with(RETIRED, size=3, at=1), faulty.send("/v1/batches", sent))
    kill_tree(faulty.processes["web"])
    for name in ("web", "live-new", "bulk-new"):
        faulty.start(name, pretend_version="new")
    left = (waiting := question(), leave_for_old_version(faulty, waiting))
    retired = leave_for_old_version(faulty, question(options={"seed": RETIRED}))

    again = eventually(lambda: faulty.post("/v1/posterior", asked)).json()
    assert (again["cached"], again["id"] == cached["id"], again["result"]["version"]) == (False, False, "new")
    assert faulty.errors_of_batch(*stranded) == {1: 422}
    assert faulty.get(left[1]).json()["status"] == "queued", "its own version has a worker"
    faulty.processes["live"].terminate()
    eventually(lambda: not store_of(faulty).queues()[Queue("old", "live")].warm_workers)
    faulty.go()
    assert faulty.ended(old_job[1])["result"]["version"] == "old"
    faulty.assert_job_right(*left)
    assert faulty.ended(left[1])["result"]["version"] == "new"
    assert faulty.ended(retired)["error"]["detail"] == "/options/seed: This seed is retired."

    for name in ("live-new", "bulk-new"):
        kill_tree(faulty.processes.pop(name))
    kill_tree(faulty.processes["web"])
    faulty.start("bulk")
    faulty.revive()
    rolled_back = faulty.post("/v1/posterior", waiting).json()
    assert (rolled_back["url"], rolled_back["cached"], rolled_back["result"]["version"]) == (left[1], False, "old")


def test_work_of_a_later_format_is_left_for_a_version_that_can_read_it(faulty):
    store, payload = store_of(faulty), orjson.dumps(question())
    for name, its_format in (("later", REQUEST_FORMAT + 1), ("same", REQUEST_FORMAT)):
        store.accept(Job(name, Caller("anyone"), Queue(name, "live"), "posterior", payload, format=its_format), "")
    assert faulty.ended("/v1/jobs/same")["status"] == "done"
    assert faulty.get("/v1/jobs/later", wait=0.5).json()["status"] in ("queued", "running")
    assert faulty.request("DELETE", "/v1/jobs/later").json()["status"] == "cancelled"


def test_workers_outlast_a_failover_and_listen_again(faulty):
    """Redis is demoted, which throws out those who are blocked on it, and is then promoted."""
    job, client = faulty.pause_in_a_job(), faulty.redis.client
    client.replicaof("127.0.0.1", free_port())
    try:
        faulty.go()
        assert_unavailable(faulty)
        first = (ours := connect(faulty.redis.url)).client_id()
        with pytest.raises(ReadOnlyError):
            ours.delete("anything")
        assert ours.client_id() != first, "the address is looked up again, as it may now lead to the new primary"
        assert "replica" in faulty.get("/readyz").json()["detail"]
        eventually(lambda: faulty.log("bulk").count("Connection to broker lost") > 1)
    finally:
        client.replicaof("no", "one")
    faulty.assert_job_right(*job)
    eventually(lambda: sum(each["cmd"] == "brpop" for each in client.client_list()) == 2)
    assert [process.poll() for process in faulty.processes.values()] == [None] * 3
    faulty.assert_working()


def test_every_key_in_redis_carries_the_format(faulty):
    faulty.assert_working()
    keys = {key.decode() for key in faulty.redis.client.scan_iter() if not key.startswith(b"_kombu.binding")}
    assert {key[: len(PREFIX)] for key in keys} == {"causaltime:1:"}


def test_a_redis_that_would_lose_work_is_noticed(faulty):
    store, client = store_of(faulty), faulty.redis.client
    assert store.hazards() == []
    client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru", "appendonly", "no")
    try:
        crashes, evicts = store.hazards()
        assert ("appendonly yes" in crashes, "noeviction" in evicts) == (True, True)
    finally:
        client.config_set("maxmemory", 0, "maxmemory-policy", "noeviction", "appendonly", "yes")
