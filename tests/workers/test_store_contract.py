"""One suite for both stores."""

import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

from tests.servers import eventually
from workers.records import PLACE_BYTES, Batch, Caller, Job, Outcome, Page, Queue, Usage
from workers.settings import MEGABYTE, Settings
from workers.stores import open_store
from workers.stores.interface import Full

LIVE, BULK = Queue("v1", "live"), Queue("v1", "bulk")
RESULT = Outcome(200, b'{"answer":1}')


@pytest.fixture(params=["sqlite", "redis"])
def make_store(request, tmp_path):
    url = ""
    if request.param == "redis":
        server = request.getfixturevalue("redis_server")
        server.client.flushall()
        url = server.url
    return lambda **settings: open_store(Settings(redis_url=url, data_dir=tmp_path, **settings))


@pytest.fixture
def store(make_store):
    return make_store()


def job(name, owner="lab", queue=LIVE, payload=b"\x00\xffrequest"):
    return Job(name, Caller(owner, "request"), queue, "posterior", payload)


def add_batch(store, name, chunks, owner="lab", charge=1000):
    jobs = [replace(job(f"{name}.{index}", owner, BULK), batch=name) for index in range(chunks)]
    return store.accept_batch(Batch(name, owner, chunks, charge, time.time() + 99, stored=10), b"brief", jobs)


def claim(store, queue=LIVE, holder="worker"):
    claimed = store.claim(queue, holder)
    return claimed and claimed[0]


def run(store, name, outcome=RESULT):
    store.accept(job(name))
    store.finish(claim(store), outcome)


def claim_after_lapse(store, queue=LIVE):
    return eventually(lambda: store.tidy() or claim(store, queue, "second"))


def test_a_job_goes_from_queued_to_running_to_done(store):
    sent = replace(job("a"), caller=Caller("lab", "r1", live_only=True))
    assert store.report("lab", "a") is None
    assert store.accept(sent) == 1
    assert store.report("lab", "a") == "queued"
    held = replace(sent, attempts=1, holder="worker")
    assert store.claim(LIVE, "worker") == (held, 0)
    assert store.report("lab", "a") == "running"
    store.finish(held, RESULT)
    assert store.report("lab", "a") == RESULT
    assert store.outcomes("lab", ["b", "a"]) == [None, RESULT]
    assert store.usage() == Usage(0, 0)


def test_a_job_is_accepted_once_and_claimed_once_however_many_race(store):
    with ThreadPoolExecutor(6) as threads:
        assert sum(threads.map(lambda n: store.accept(job(str(n // 6))) > 0, range(120))) == 20
        claimed = [found.id for found in threads.map(lambda n: claim(store, holder=str(n)), range(40)) if found]
    assert sorted(claimed, key=int) == [str(n) for n in range(20)]


def test_a_refusal_is_kept_and_a_crash_is_run_again(store):
    run(store, "refused", Outcome(422, b"{}"))
    run(store, "crashed", Outcome(500, b"{}"))
    assert store.report("lab", "crashed") == Outcome(500, b"{}")
    assert store.accept(job("refused")) == 0
    assert store.accept(job("crashed")) == 1
    assert store.report("lab", "crashed") == "queued"


def test_owners_see_and_end_only_their_own_work(store):
    run(store, "done")
    store.accept(job("queued"))
    add_batch(store, "b", 1)
    assert store.report("other", "done") is store.report("other", "queued") is store.batch("other", "b") is None
    store.cancel("other", "b")
    store.erase("other", "b")
    assert store.batch("lab", "b").status == "queued"
    assert store.report("lab", "b.0") is None


def test_lanes_and_versions_are_apart(store):
    store.accept(job("a"))
    assert claim(store, BULK) is claim(store, Queue("v2", "live")) is None
    assert store.move(claim(store), BULK) == 1
    assert claim(store) is None
    assert claim(store, BULK).attempts == 1


def test_a_lapsed_lease_passes_the_job_on_and_shuts_out_its_old_holder(make_store):
    store = make_store(lease_seconds=0.05)
    store.accept(job("a"))
    first = claim(store)
    second = claim_after_lapse(store)
    assert (second.id, second.attempts) == ("a", 2)
    assert not store.renew(first)
    store.finish(first, Outcome(500, b"{}"))
    store.move(first, BULK)
    assert store.report("lab", "a") == "running"
    store.finish(second, RESULT)
    assert store.report("lab", "a") == RESULT


def test_a_renewed_lease_does_not_lapse(make_store):
    brief, patient = make_store(lease_seconds=0.01), make_store()
    brief.accept(job("renewed"))
    brief.accept(job("left"))
    assert patient.renew(claim(brief))
    claim(brief)
    assert claim_after_lapse(brief).id == "left"


@pytest.mark.parametrize(("crashed", "attempts"), [(True, 2), (False, 1)])
def test_only_a_crash_counts_as_an_attempt(store, crashed, attempts):
    store.accept(job("a"))
    store.accept(job("b"))
    claim(store, holder="gone")
    claim(store, holder="alive")
    store.release("gone", crashed)
    assert claim(store).attempts == attempts
    assert claim(store) is None


def test_owners_take_turns_and_so_do_their_batches(store):
    add_batch(store, "x", 3, "big")
    add_batch(store, "y", 3, "big")
    store.accept(job("single", "big", BULK))
    assert add_batch(store, "z", 2, "small") == 9
    order = [claim(store, BULK).id for _ in range(9)]
    assert order == ["x.0", "z.0", "y.0", "z.1", "single", "x.1", "y.1", "x.2", "y.2"]


@pytest.mark.parametrize("rival", ["lab", "other"])
def test_a_batch_of_long_items_waits_until_the_others_have_had_as_much_time(store, rival):
    def work(ticks):
        chunk = claim(store, BULK)
        assert all(store.renew(chunk) for _ in range(ticks))
        return chunk.batch

    add_batch(store, "long", 9)
    work(50)  # With nobody waiting, this is not held against it.
    add_batch(store, "short", 9, rival)
    order = [work(3), *(work(1) for _ in range(5))]
    assert order == ["long", "short", "short", "short", "long", "short"]


def test_a_batch_gathers_pages_in_any_order_and_gives_back_unused_room(store):
    add_batch(store, "b", 3)
    assert (store.batch_header("b"), store.usage("lab")) == (b"brief", Usage(1, 1000))
    first, second, third = (claim(store, BULK) for _ in range(3))
    assert store.batch("lab", "b").status == "running"
    store.advance(third, Page(10, 0, 1, b"third"), [], {})
    store.advance(third, Page(10, 0, 1, b"third"), [], {})
    assert store.advance(second, None, [replace(second, id="again", payload=b"rest")], {}) == 1
    store.advance(first, Page(0, 1, 0, b"first"), [], {"item": RESULT})
    assert not store.batch("lab", "b").ended
    again = claim(store, BULK)
    assert (again.payload, again.attempts, again.caller) == (b"rest", 1, first.caller)
    store.advance(again, Page(2, 1, 0, b"again"), [], {})
    batch = store.batch("lab", "b")
    assert (batch.status, batch.done, batch.failed) == ("done", 2, 1)
    assert [store.page("b", start) for start in store.page_starts("b")] == [b"first", b"again", b"third"]
    assert (store.report("lab", "item"), store.usage("lab")) == (RESULT, Usage(0, 25))
    store.erase("lab", "b")
    assert (store.batch("lab", "b"), store.page_starts("b"), store.usage()) == (None, [], Usage(0, 0))


def test_cancelling_keeps_finished_pages_and_drops_the_rest(store):
    add_batch(store, "b", 4)
    store.advance(claim(store, BULK), Page(0, 1, 0, b"page"), [], {})
    running = claim(store, BULK)
    add_batch(store, "other", 1)
    store.cancel("lab", "b")
    assert not store.renew(running)
    store.advance(running, Page(1, 1, 0, b"late"), [], {})
    assert (store.batch("lab", "b").status, store.page_starts("b")) == ("cancelled", [0])
    assert store.claim(BULK, "worker")[1] == 0
    assert claim(store, BULK) is None


def refusal(action):
    with pytest.raises(Full) as raised:
        action()
    return raised.value.what, raised.value.own


def test_the_queue_is_bounded_for_each_key_and_for_all(make_store):
    store = make_store(key_queue_places=2, queue_places=3)
    store.accept(job("large", payload=b"x" * PLACE_BYTES))
    assert refusal(lambda: store.accept(job("b"))) == refusal(lambda: add_batch(store, "b", 1)) == ("queue", True)
    assert store.accept(job("large")) == 0
    store.accept(job("c", "other"))
    assert refusal(lambda: store.accept(job("d", "other"))) == ("queue", False)
    store.finish(claim(store), RESULT)
    assert store.accept(job("b"))


def test_storage_is_bounded_but_never_stops_a_single_job(make_store):
    store = make_store(key_storage_mb=2, storage_mb=3)
    add_batch(store, "a", 1, charge=2 * MEGABYTE)
    assert refusal(lambda: add_batch(store, "b", 1, charge=1)) == ("storage", True)
    assert refusal(lambda: add_batch(store, "b", 1, "other", MEGABYTE + 1)) == ("storage", False)
    add_batch(store, "b", 1, "other", MEGABYTE)
    assert store.accept(job("single"))
    store.erase("lab", "a")
    assert add_batch(store, "c", 1, charge=2 * MEGABYTE)


def test_the_cache_drops_spare_results_first_and_fresh_ones_never(make_store):
    store = make_store(cache_mb=2500 / MEGABYTE)
    large = Outcome(200, b"x" * 1000)
    run(store, "first", large)
    add_batch(store, "b", 1)
    store.advance(claim(store, BULK), None, [], {"spare": large})
    assert store.report("lab", "spare") == large
    run(store, "second", large)
    run(store, "third", Outcome(200, b"x" * 3500))
    assert (store.report("lab", "spare"), store.report("lab", "first").status) == (None, 200)
    assert refusal(lambda: store.accept(job("more"))) == ("cache", True)
    assert store.accept(job("more", "other"))


def test_the_cache_drops_the_oldest_once_their_callers_have_had_time(make_store, monkeypatch):
    monkeypatch.setattr("workers.stores.sqlite_jobs.GRACE_SECONDS", 0)
    monkeypatch.setattr("workers.stores.redis.GRACE_SECONDS", 0)
    store = make_store(cache_mb=2500 / MEGABYTE)
    for name in "abcdef":
        run(store, name, Outcome(200, b"x" * 1000))
    assert [bool(found) for found in store.outcomes("lab", "abcdef")] == [False] * 4 + [True] * 2


def test_results_and_finished_batches_expire_but_work_under_way_does_not(make_store):
    store = make_store(result_seconds=0.05, batch_seconds=0.05)
    run(store, "a")
    add_batch(store, "finished", 1)
    store.advance(claim(store, BULK), Page(0, 1, 0, b"page"), [], {})
    store.accept_batch(Batch("waiting", "lab", 1, 7, 0.0), b"", [replace(job("w", queue=BULK), batch="waiting")])
    eventually(lambda: store.tidy() or store.batch("lab", "finished") is None)
    assert (store.report("lab", "a"), store.page_starts("finished"), store.usage()) == (None, [], Usage(1, 7))


@pytest.mark.parametrize("make_store", ["sqlite"], indirect=True)
def test_an_erased_batch_gives_its_room_back_to_the_disk(store, tmp_path):
    add_batch(store, "b", 1)
    store.advance(claim(store, BULK), Page(0, 1, 0, b"x" * 8 * MEGABYTE), [], {})
    [file] = tmp_path.glob("*.sqlite3")
    assert file.stat().st_size > 8 * MEGABYTE
    store.erase("lab", "b")
    store.tidy()
    with closing(sqlite3.connect(file)) as connection:
        connection.execute("PRAGMA wal_checkpoint")
    assert file.stat().st_size < MEGABYTE


def test_waiting_ends_with_the_job(store):
    store.accept(job("a"))
    threading.Timer(0.05, store.finish, (claim(store), RESULT)).start()
    began = time.monotonic()
    while store.report("lab", "a") != RESULT:
        store.wait("a", 60)
    store.wait("a", 60)
    assert time.monotonic() - began < 30


def test_queues_report_their_jobs_and_living_workers(make_store):
    store = make_store()
    for name in "abc":
        store.accept(job(name))
    claim(store)
    store.beat("one", LIVE, warm=False)
    store.beat("one", LIVE, warm=True)
    store.beat("two", LIVE, warm=False)
    assert store.queues()[LIVE][:4] == (2, 1, 2, 1)
    hasty = make_store(lease_seconds=0.05)
    hasty.beat("three", BULK, warm=True)
    eventually(lambda: hasty.queues()[BULK].workers == 0)
    eventually(lambda: hasty.tidy() or BULK not in hasty.queues())
