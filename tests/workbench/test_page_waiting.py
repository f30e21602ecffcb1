"""Work that is slow, cancelled or overtaken, and a service that goes away."""

import pytest

from tests.servers import kill_tree
from tests.workbench.questions import question


def hold_job_about(bench, cause):
    """The page is told that its first such job is running, and its polls go into the list for the test to answer."""
    polls, held = [], []

    def answer_later(route):
        if held or f'"{cause}"' not in route.request.post_data:  # The last test's questions may still be coming.
            return route.fallback()
        held.append(route)
        job = route.fetch(headers=route.request.headers | {"prefer": "wait=60"}).json()
        route.fulfill(status=202, json={"status": "running", "url": f"{job['url']}?ticket=held"})

    bench.page.route("**/v1/posterior", answer_later)
    bench.page.route("**/v1/jobs/*ticket=held", lambda route: polls.append(route))
    return polls


def next_of(bench, routes):
    while not routes:
        bench.page.evaluate("0")  # Routes are heard of only during a call.
    return routes.pop(0)


def test_a_slow_job_shows_progress_and_is_cancelled_when_the_question_changes(bench):
    polls = hold_job_about(bench, "slow")
    bench.drop({"slow.json": question("slow")})
    poll = next_of(bench, polls)
    poll.fulfill(json={"status": "running", "progress": 0.25, "url": poll.request.url})
    bench.page.locator("#status", has_text="Event scheme: running").wait_for()
    assert bench.page.get_attribute("#status progress", "value") == "0.25"
    assert bench.page.is_disabled("[aria-label='Download links as CSV']")
    bench.page.wait_for_selector("#links", state="hidden")

    with bench.page.expect_request(lambda request: request.method == "DELETE" and request.url == poll.request.url):
        bench.load(question("new"))
    assert list(bench.links()) == ["new → B"]


def test_a_job_that_the_service_has_lost_is_sent_again(bench):
    polls = hold_job_about(bench, "lost")
    bench.drop({"lost.json": question("lost")})
    next_of(bench, polls).fulfill(status=404, json={"detail": "There is no such job."})
    bench.wait_for_source("lost.json")
    assert list(bench.links()) == ["lost → B"]


@pytest.mark.parametrize("path", ["simulate", "tables"])
def test_cancelled_work_changes_nothing_when_it_ends(bench, path):
    bench.load(question(), answered=False)
    held = []
    bench.page.route(f"**/v1/{path}", lambda route: held.append(route), times=1)
    if path == "tables":
        bench.drop({"log.csv": "node,time,end\nA,1,9\nB,2,9\n"})
    else:
        bench.tap("#simulate")
        bench.tap("#simulator .primary")
    route = next_of(bench, held)
    bench.tap("#cancel")
    if path == "simulate":
        bench.tap("#simulator [data-close]")
    bench.type("/timelines/0/end", "25")
    route.fulfill(response=route.fetch(headers=route.request.headers | {"prefer": "wait=60"}))
    bench.type("/timelines/0/end", "30")
    bench.settle()
    assert bench.timeline() == question()["timelines"][0] | {"end": 30}


def test_the_page_carries_on_by_itself_after_a_restart(bench, embedded):
    bench.load(question())
    kill_tree(embedded.processes["web"])
    try:
        bench.click("B", 6)
        bench.page.locator("#status", has_text="The service cannot be reached. Trying again").wait_for()
        assert not bench.page.locator(".fault:visible").count()
    finally:
        embedded.start("web")
        embedded.wait_until_ready()
    bench.settle()
    [link] = embedded.post("/v1/posterior", bench.request()).json()["result"]["links"]
    assert len(bench.timeline()["events"]["B"]) == 4
    assert bench.links() == {"A → B": pytest.approx(link["generative"], abs=1e-4)}
