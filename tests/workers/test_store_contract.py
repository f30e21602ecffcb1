"""One suite for both stores."""

import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace

import pytest

from tests.servers import eventually
from workers.problems import CANCELLED
from workers.records import FIRST_TICKET, PLACE_BYTES, Batch, Caller, Job, Line, Outcome, Page, Queue, UnderWay, Usage
from workers.settings import MEGABYTE, Settings
from workers.stores import open_store
from workers.stores.interface import MOST_TICKETS, Full

LIVE, BULK = Queue("v1", "live"), Queue("v1", "bulk")
QUEUED, RUNNING = UnderWay("queued"), UnderWay("running")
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


def accept(store, sent, ticket="ticket"):
    return store.accept(sent, ticket)


def add_batch(store, name, chunks, owner="lab", charge=1000):
    jobs = [replace(job(f"{name}.{index}", owner, BULK), batch=name) for index in range(chunks)]
    store.accept_batch(Batch(name, owner, chunks, charge, time.time() + 99, stored=10), b"brief", jobs)


def claim(store, queue=LIVE, holder="worker"):
    claimed = store.claim(queue, holder)
    return claimed and claimed[0]


def run(store, name, outcome=RESULT):
    accept(store, job(name))
    store.finish(claim(store), outcome)


def claim_after_lapse(store, queue=LIVE):
    return eventually(lambda: store.tidy() or claim(store, queue, "second"))


def test_a_job_goes_from_queued_to_running_to_done(store):
    sent = replace(job("a"), caller=Caller("lab", "r1", live_only=True))
    assert store.report("lab", "a") is None
    assert accept(store, sent)
    assert store.report("lab", "a") == QUEUED
    held = replace(sent, attempts=1, holder="worker")
    assert store.claim(LIVE, "worker") == (held, 0)
    assert store.report("lab", "a") == RUNNING
    assert store.renew(held, 0.25)
    assert store.report("lab", "a") == UnderWay("running", 0.25)
    store.finish(held, RESULT)
    assert store.report("lab", "a") == RESULT
    assert store.outcomes("lab", ["b", "a"]) == [None, RESULT]
    assert store.usage() == Usage(0, 0)


def test_a_job_is_accepted_once_and_claimed_once_however_many_race(store):
    with ThreadPoolExecutor(6) as threads:
        assert sum(threads.map(lambda n: accept(store, job(str(n // 6))), range(120))) == 20
        claimed = [found.id for found in threads.map(lambda n: claim(store, holder=str(n)), range(40)) if found]
    assert sorted(claimed, key=int) == [str(n) for n in range(20)]


def test_a_refusal_is_kept_and_a_crash_is_run_again(store):
    run(store, "refused", Outcome(422, b"{}"))
    run(store, "crashed", Outcome(500, b"{}"))
    assert store.report("lab", "crashed") == Outcome(500, b"{}")
    assert not accept(store, job("refused"))
    assert accept(store, job("crashed"))
    assert store.report("lab", "crashed") == QUEUED


def test_owners_see_and_end_only_their_own_work(store):
    run(store, "done")
    accept(store, job("queued"))
    add_batch(store, "b", 1)
    assert store.report("other", "done") is store.report("other", "queued") is store.batch("other", "b") is None
    store.cancel("other", "b")
    store.erase("other", "b")
    assert store.batch("lab", "b").status == "queued"
    assert store.report("lab", "b.0") is None


def test_lanes_and_versions_are_apart(store):
    accept(store, job("a"))
    assert claim(store, BULK) is claim(store, Queue("v2", "live")) is None
    store.move(claim(store), BULK)
    assert claim(store) is None
    assert claim(store, BULK).attempts == 1


def test_a_lapsed_lease_passes_the_job_on_and_shuts_out_its_old_holder(make_store):
    store = make_store(lease_seconds=0.05)
    accept(store, job("a"))
    first = claim(store)
    second = claim_after_lapse(store)
    assert (second.id, second.attempts) == ("a", 2)
    assert not store.renew(first, 0)
    store.finish(first, Outcome(500, b"{}"))
    store.move(first, BULK)
    assert store.report("lab", "a") == RUNNING
    store.finish(second, RESULT)
    assert store.report("lab", "a") == RESULT


def test_a_renewed_lease_does_not_lapse(make_store):
    brief, patient = make_store(lease_seconds=0.01), make_store()
    accept(brief, job("renewed"))
    accept(brief, job("left"))
    assert patient.renew(claim(brief), 0)
    claim(brief)
    assert claim_after_lapse(brief).id == "left"


@pytest.mark.parametrize(("crashed", "attempts"), [(True, 2), (False, 1)])
def test_only_a_crash_counts_as_an_attempt(store, crashed, attempts):
    accept(store, job("a"))
    accept(store, job("b"))
    claim(store, holder="gone")
    claim(store, holder="alive")
    store.release("gone", crashed)
    assert claim(store).attempts == attempts
    assert claim(store) is None


def test_owners_take_turns_and_so_do_their_batches(store):
    add_batch(store, "x", 3, "big")
    add_batch(store, "y", 3, "big")
    accept(store, job("single", "big", BULK))
    add_batch(store, "z", 2, "small")
    order = [claim(store, BULK).id for _ in range(9)]
    assert order == ["x.0", "z.0", "y.0", "z.1", "single", "x.1", "y.1", "x.2", "y.2"]


@pytest.mark.parametrize("rival", ["lab", "other"])
def test_a_batch_of_long_items_waits_until_the_others_have_had_as_much_time(store, rival):
    def work(ticks):
        chunk = claim(store, BULK)
        assert all(store.renew(chunk, 0) for _ in range(ticks))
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
    store.advance(second, None, [replace(second, id="again", payload=b"rest")], {})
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
    assert not store.renew(running, 0)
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
    accept(store, job("large", payload=b"x" * PLACE_BYTES))
    assert refusal(lambda: accept(store, job("b"))) == refusal(lambda: add_batch(store, "b", 1)) == ("queue", True)
    assert not accept(store, job("large"))
    accept(store, job("c", "other"))
    assert refusal(lambda: accept(store, job("d", "other"))) == ("queue", False)
    store.finish(claim(store), RESULT)
    assert accept(store, job("b"))


def test_a_job_larger_than_the_queue_is_taken_once_that_is_empty(make_store):
    store, large = make_store(key_queue_places=2, queue_places=3), job("large", payload=b"x" * 4 * PLACE_BYTES)
    accept(store, job("small"))
    assert refusal(lambda: accept(store, large)) == ("queue", True)
    store.finish(claim(store), RESULT)
    assert accept(store, large)


def test_storage_is_bounded_but_never_stops_a_single_job(make_store):
    store = make_store(key_storage_mb=2, storage_mb=3)
    add_batch(store, "a", 1, charge=2 * MEGABYTE)
    assert refusal(lambda: add_batch(store, "b", 1, charge=1)) == ("storage", True)
    assert refusal(lambda: add_batch(store, "b", 1, "other", MEGABYTE + 1)) == ("storage", False)
    add_batch(store, "b", 1, "other", MEGABYTE)
    assert accept(store, job("single"))
    store.erase("lab", "a")
    add_batch(store, "c", 1, charge=2 * MEGABYTE)
    assert store.usage().storage == 3 * MEGABYTE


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
    assert refusal(lambda: accept(store, job("more"))) == ("cache", True)
    assert accept(store, job("more", "other"))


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


def test_an_ending_wakes_only_those_who_wait_for_that_work(store):
    woken = {name: threading.Event() for name in ("finished", "cancelled", "batch", "running")}
    for name in ("finished", "running", "cancelled"):
        accept(store, job(name))
    add_batch(store, "batch", 1)
    with ExitStack() as waiters:
        for name, event in woken.items():
            waiters.enter_context(store.endings.watching(name, event.set))
        store.finish(claim(store), RESULT)
        claim(store)
        store.withdraw("lab", "cancelled", None, CANCELLED)
        store.advance(claim(store, BULK), Page(0, 1, 0, b"page"), [], {})
        assert woken["batch"].wait(60)
    assert [name for name, event in woken.items() if not event.is_set()] == ["running"]
    with store.endings.watching("finished", (late := threading.Event()).set):
        assert late.is_set()


@pytest.mark.parametrize("running", [False, True])
def test_a_job_is_cancelled_when_its_last_ticket_is_given_up_and_can_be_run_again(store, running):
    assert [accept(store, job("a"), ticket) for ticket in ("unused", "second", "third")] == [True, False, False]
    held = running and claim(store)
    for ticket in (FIRST_TICKET, FIRST_TICKET, "unused", "third", "third"):
        store.withdraw("lab", "a", ticket, CANCELLED)
    store.withdraw("other", "a", None, CANCELLED)
    assert store.report("lab", "a") == (RUNNING if running else QUEUED)
    store.withdraw("lab", "a", "second", CANCELLED)
    assert (store.report("lab", "a"), store.usage(), store.lines(LIVE)) == (CANCELLED, Usage(0, 0), [])
    assert not (held and store.renew(held, 0))
    assert accept(store, job("a"))
    assert store.claim(LIVE, "worker")[1] == 0


def test_a_public_keys_job_has_no_ticket_that_can_be_guessed(store):
    accept(store, replace(job("a"), caller=Caller("lab", live_only=True)), "given")
    store.withdraw("lab", "a", FIRST_TICKET, CANCELLED)
    assert store.report("lab", "a") == QUEUED
    store.withdraw("lab", "a", "given", CANCELLED)
    assert store.report("lab", "a") == CANCELLED


def test_callers_beyond_the_last_ticket_still_get_their_answer(store):
    tickets = [FIRST_TICKET, *map(str, range(MOST_TICKETS))]
    for ticket in tickets:
        accept(store, job("a"), ticket)
    for ticket in tickets[:-1]:
        store.withdraw("lab", "a", ticket, CANCELLED)
    assert store.report("lab", "a") == QUEUED


def test_an_answer_from_another_version_can_be_polled_but_is_not_reused(store):
    for name in ("v1", "v2"):
        run(store, name, Outcome(200, b'{"answer":1,"version":"%b"}' % name.encode()))
        assert store.report("lab", name).reusable_by("v1") is (name == "v1")
        assert accept(store, job(name)) is (name == "v2")


def test_a_job_that_is_set_aside_heads_its_line_with_no_attempt_counted(store):
    add_batch(store, "b", 2)
    for name in ("first", "second"):
        accept(store, job(name, "other", BULK))
    assert store.lines(BULK) == [Line("lab", "b", 0, False), Line("other", "", 0, False)]
    held, _ = store.claim(BULK, "standby", Line("other", "", 0, False))
    assert store.lines(BULK)[1] == Line("other", "", 1, False)
    store.set_aside(held)
    assert not store.renew(held, 0)
    assert store.lines(BULK)[1] == Line("other", "", 0, True)
    assert store.claim(BULK, "standby", Line("other", "", 0, True))[0] == held
    assert store.claim(BULK, "standby", Line("nobody", "", 0, False)) is None


def test_a_batch_keeps_its_format_and_can_be_cancelled_while_it_is_being_taken_over(store):
    chunks = [replace(job(name, queue=BULK), batch="b", format=1) for name in "xy"]
    store.accept_batch(Batch("b", "lab", 3, 0, 0.0), b"", chunks)
    store.move(claim(store, BULK), later := Queue("v2", "bulk"))
    store.advance(held := claim(store, later), None, [replace(held, id=name) for name in "pq"], {})
    assert claim(store, later).format == 1
    store.cancel("lab", "b")
    assert [state[:2] for state in store.queues().values()] == [(0, 0)] * 2


def test_an_owners_batches_are_listed_newest_first(store):
    for name in "abcd":
        add_batch(store, name, 1)
    add_batch(store, "theirs", 1, "other")
    store.erase("lab", "c")
    first = store.batches("lab", 2**53, 2)
    assert [batch.id for _, batch in first + store.batches("lab", first[-1][0], 2)] == ["d", "b", "a"]


def test_queues_report_their_jobs_and_living_workers(make_store):
    store = make_store()
    for name in "abc":
        accept(store, job(name))
    claim(store)
    store.beat("one", LIVE, warm=False)
    store.beat("one", LIVE, warm=True)
    store.beat("two", LIVE, warm=False)
    assert store.queues()[LIVE][:4] == (2, 1, 2, 1)
    hasty = make_store(lease_seconds=0.05)
    hasty.beat("three", BULK, warm=True)
    eventually(lambda: hasty.queues()[BULK].workers == 0)
    eventually(lambda: hasty.tidy() or BULK not in hasty.queues())
