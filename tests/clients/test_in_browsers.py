"""The jsPsych experiment from another origin, and the workbench and its copied code with a key."""

import json
import sys
from contextlib import contextmanager

import pytest

from tests.clients.lab import EXAMPLES, PUBLIC_KEY, SECRET_KEY, need, run
from tests.workbench.browsers import refuse_storage, tab
from tests.workbench.driver import Workbench
from tests.workbench.questions import question

RUNNERS = {"curl": ["sh"], "python": [sys.executable], "r": ["Rscript"], "javascript": ["node"]}


@contextmanager
def participant(browser, site, url, key, storage=True):
    if not (EXAMPLES / "jspsych/node_modules").exists():
        pytest.skip("jsPsych is not installed: run npm ci in examples/jspsych")
    settings = f"export const service = {json.dumps({'url': url, 'key': key})};"
    with tab(browser) as page:
        page.route("**/settings.js", lambda route: route.fulfill(body=settings, content_type="text/javascript"))
        if not storage:
            refuse_storage(page)
        page.clock.install(time=0)
        page.goto(site)
        yield page


def probe_and_choose(page, presses=3):
    """Press each switch so many times, and choose the left."""
    page.clock.pause_at(600)  # Ten idle minutes, which must not count as evidence.
    page.click("text=Start")
    for switch in presses * ["left", "right"]:
        page.clock.run_for(2000)
        page.click(f"button:text('{switch}')")
    page.clock.run_for(15_100 - 4000 * presses)
    page.clock.resume()
    page.wait_for_selector("text=Which switch lights")
    page.click("button:text('left')")


def finish(page):
    """Gives the feedback and the data."""
    feedback = page.locator("#verdict", has_not_text="Asking").text_content()
    page.click("text=Finish")
    return feedback, json.loads(page.text_content("#jspsych-data-display"))


def take_part(*place, **how):
    with participant(*place, **how) as page:
        probe_and_choose(page)
        return finish(page)


def test_a_participant_gets_the_ideal_observers_verdict(browser, site, lab):
    feedback, (_, probe, judgment, _) = take_part(browser, site, lab.url, PUBLIC_KEY)
    episode = probe["episode"]
    assert episode["start"] > 500_000 and episode["end"] - episode["start"] == pytest.approx(15_000, abs=1)
    assert [time - episode["start"] for time in episode["interventions"]["left"]] == pytest.approx([2000, 6000, 10_000])
    request = {
        "timelines": [episode],
        "hypotheses": {
            "structures": [{"name": n, "links": [{"cause": n, "effect": "lamp"}]} for n in ("left", "right")]
        },
        "model": {"delay": {"mean": 1000, "sd": 250}, "strength": 0.9, "background": {"mean": 8000}},
    }
    best = lab.post("/v1/posterior", request).json()["result"]["structures"][0]
    assert (judgment["ideal"], judgment["probability"]) == (best["name"], pytest.approx(best["probability"]))
    assert feedback == f"You chose left. An ideal observer is {best['probability']:.0%} sure that it is {best['name']}."


def test_the_experiment_goes_on_with_no_storage_and_a_refused_key_and_keeps_the_reason(browser, site, lab):
    feedback, (_, probe, judgment, _) = take_part(browser, site, lab.url, "wrong", storage=False)
    assert "no feedback" in feedback and judgment["error"].startswith("401 ") and probe["episode"]["interventions"]


def test_a_hung_service_holds_nobody_up_a_reload_loses_nothing_and_a_tie_is_a_tie(browser, site, lab):
    with participant(browser, site, lab.url, PUBLIC_KEY) as page:
        page.route("**/v1/posterior", lambda _: None, times=1)
        probe_and_choose(page, presses=0)
        assert page.text_content("#verdict") == "You chose left. Asking an ideal observer…"
        page.reload()
        feedback, (start, probe, judgment, _) = data = finish(page)
        assert "could not tell" in feedback and (judgment["choice"], judgment["ideal"]) == ("left", "tie")
        assert probe["connected"] == start["connected"] and start["probes_begun"] == 1
        page.reload()
        assert json.loads(page.text_content("#jspsych-data-display")) == data[1]


@pytest.fixture(scope="module")
def bench(browser, lab):
    """The workbench asks for a key, and carries on once it has the right one."""
    with tab(browser, permissions=["clipboard-read", "clipboard-write"]) as page:
        page.goto(lab.url)
        page.fill("#key", "clé")
        assert "header" not in page.text_content("#lock") and not page.is_visible("#key-refused")
        page.press("#key", "Enter")
        page.wait_for_selector("#key-refused")
        page.fill("#key", SECRET_KEY)
        page.press("#key", "Enter")
        bench = Workbench(page)
        bench.settle()
        assert bench.links() and page.locator(".fault:visible, dialog[open]").count() == 0
        yield bench


@pytest.mark.parametrize("language", RUNNERS)
def test_copied_code_sends_the_same_request_whatever_the_names(language, bench, lab, tmp_path):
    need("curl" if language == "curl" else RUNNERS[language][0])
    request = question(f'{language}\'s "$(exit 1)" `x` \\ é🙂 true', "__proto__", options={"clip": True})
    bench.load(request)
    bench.page.check(f"#language [value={language}]")
    bench.page.click("#copy")
    bench.page.wait_for_selector("#copy:text('Copied')")
    code = bench.page.evaluate("navigator.clipboard.readText()")
    assert SECRET_KEY not in code
    (tmp_path / "copied.mjs").write_text(code, encoding="utf-8")
    printed = run([*RUNNERS[language], "copied.mjs"], tmp_path, CAUSALTIME_KEY=SECRET_KEY)

    [link] = lab.post("/v1/posterior", request).json()["result"]["links"]
    assert str(link["generative"])[:5] in printed and "$(exit 1)" in printed
