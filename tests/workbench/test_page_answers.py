"""What the page shows is what the API says."""

import json
from xml.etree import ElementTree

import pytest

from tests.workbench.questions import MODEL, question

ARROWS = {"generative": "→", "preventative": "⊣"}


def named(links):
    return {f"{link['cause']} {arrow} {link['effect']}": link[kind] for link in links for kind, arrow in ARROWS.items()}


def as_shown(chance):
    return "<0.01" if chance < 0.005 else ">0.99" if chance > 0.995 else f"{chance:.2f}"


def test_the_page_has_a_strict_policy_and_serves_only_its_own_files(embedded):
    policy = embedded.get("/").headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert embedded.get("/workbench/main.js").headers["Content-Type"].startswith("text/javascript")
    assert embedded.get("/workbench/..%2f__init__.py").status_code == 404


def test_every_view_shows_the_apis_numbers_under_every_scheme(bench, embedded):
    page, request = bench.page, bench.request()
    for scheme in ("summary", "rate", "event"):
        page.check(f"#scheme [value={scheme}]")
        bench.settle()
        result = embedded.post("/v1/posterior", request | {"scheme": scheme}).json()["result"]
        chances = named(result["links"])
        assert bench.links() == pytest.approx({link: p for link, p in chances.items() if p >= 0.05}, abs=2e-3)
        listed = [float(text.lstrip(">")) for text in page.locator("#structures .chance").all_text_contents()]
        assert listed == pytest.approx([structure["probability"] for structure in result["structures"][:6]], abs=0.01)
        rows = page.locator("#schemes svg > text title").all_text_contents()
        assert sorted(rows) == sorted(chances)
        assert page.locator(f"#schemes .{scheme} text").all_text_contents()[1:] == [as_shown(chances[r]) for r in rows]
        assert page.locator("#belief .strip > title").all_text_contents() == rows
        assert page.locator("#belief .strip > text:last-child").all_text_contents() == [
            as_shown(chances[row]) for row in rows
        ]
        assert ("by the event scheme" in page.text_content("#timeline")) == (scheme != "event")
    causes = embedded.post("/v1/posterior", request | {"options": {"attribution": True}}).json()["result"]
    arcs = [each for each in causes["attributions"] if each["cause_node"] and each["probability"] >= 0.05]
    assert page.locator("#timeline .arc title").count() == len(arcs) > 0
    assert page.locator("#graph .preventative polyline").first.get_attribute("stroke-dasharray")
    assert not page.locator("#graph .generative polyline").first.get_attribute("stroke-dasharray")


def test_every_example_is_answered(bench, embedded):
    for example in embedded.get("/workbench/examples.json").json()[1:]:
        bench.page.select_option("#example", example["name"])
        bench.wait_for_source(example["about"])
        assert bench.page.locator(".fault").count() == 0 and bench.page.locator("#belief .strip").count()
        warnings = bench.page.locator(".warning").all_text_contents()
        assert ["never fired" in text for text in warnings] == [True] * (example["name"] == "A blank timeline")
        if "simulate" in example:
            truth = {f"{link['cause']} → {link['effect']}" for link in example["simulate"]["structure"]["links"]}
            assert {link for link, chance in bench.links().items() if chance > 0.5} == truth

    # The last has too many marks to pick one, so a click zooms in and changes nothing.
    before = bench.request()
    assert sum(map(len, before["timelines"][0]["events"].values())) == pytest.approx(2000, rel=0.1)
    assert bench.page.locator("#timeline .arc title").count() == 0
    while bench.page.locator("#timeline.crowded").count():
        bench.click("error", 3000)
    assert bench.page.locator("#timeline .arc title").count() > 0 and bench.request() == before


def test_a_fault_appears_at_its_field_and_leaves_with_it(bench):
    page = bench.page
    for pointer, bad in [("/model/delay/sd", "-1"), ("/model/strength", "high")]:
        bench.type(pointer, bad)
        [field] = page.locator("[aria-invalid]").all()
        assert field.get_attribute("data-pointer") == pointer and not bench.links()
        assert page.is_visible("#" + field.get_attribute("aria-errormessage"))
        page.click("#undo")
        bench.settle()
        assert page.locator(".fault, [aria-invalid]").count() == 0 and bench.links()

    bench.type("/timelines/0/end", "30")
    assert "/timelines/0/" in page.text_content("#timeline-card .fault")
    bench.load(question(options={"tpo": 3}))
    assert page.is_visible("details .fault") and "/options/tpo" in page.text_content("details .fault")
    page.fill("#json", "{oops")
    page.click("#apply")
    assert "not JSON" in page.text_content("details .fault") and page.input_value("#json") == "{oops"


def test_a_request_of_any_shape_gets_an_answer_or_a_fault(bench):
    lenient = {"timelines": {"end": [9], "interventions": {"A": 2}, "events": {"B": 3.5}, "blocks": {"B": [5, 6]}}}
    bench.load(question() | lenient | {"hypotheses": {"causes": "A", "effects": "B"}, "options": []})
    assert bench.links()["A → B"] > 0.5 and bench.page.locator("#timeline [clip-path] > *").count() == 4
    counts = {"end": 4, "interventions": {"A": [0]}, "counts": {"B": [5, 3, 0, 1]}}
    bench.load(question(scheme="rate", timelines=[counts]))
    assert bench.page.locator("#timeline [clip-path] > rect").count() == 4 and "in each bin" in bench.page.text_content(
        "#timeline"
    )
    for broken in ([], {"timelines": [None, 3]}, question(hypotheses=7, model="x"), question(timelines=[{"end": -1}])):
        bench.load(broken)
        assert bench.page.locator(".fault").first.is_visible()
    bench.load(question(model=MODEL | {"delay": {"mean": 15000, "sd": 500}}))
    assert "unit" in bench.page.text_content("#alerts .warning")


def test_names_are_text_on_the_page_and_in_downloads(bench):
    cause, effect = "<img src=x onerror=alert(1)>", "__proto__"
    bench.load(question(cause, effect))
    bench.click(effect, 18)
    assert bench.timeline()["events"] == {effect: [3.4, 10.6, 16, pytest.approx(18, abs=0.05)]}
    assert list(bench.links()) == [f"{cause} → {effect}"] and bench.page.locator("main img, aside img").count() == 0
    for figure in ("timeline", "graph", "belief over time", "comparison"):
        root = ElementTree.fromstring(bench.download(f"Download the {figure} as SVG"))
        assert root.tag == "{http://www.w3.org/2000/svg}svg" and cause in "".join(root.itertext())
        assert not root.findall(".//*[@class='transient']")


def test_slow_work_shows_progress_and_an_old_answer_never_replaces_a_new_one(bench):
    page, held = bench.page, []

    def answer_later(route):
        """Send the request on, and reply as the service does when the job outlasts the wait."""
        job = route.fetch(headers=route.request.headers | {"prefer": "wait=60"}).json()
        route.fulfill(status=202, json={"id": job["id"], "status": "running", "url": job["url"]})

    def hold_next_job():
        page.route("**/v1/posterior", answer_later, times=1)
        page.route("**/v1/jobs/*", lambda route: held.append(route), times=1)
        with page.expect_request("**/v1/jobs/*"):
            bench.drop({"slow.json": json.dumps(question("slow", "B"))})
        page.locator("#status", has_text="Event scheme: running").wait_for()
        assert page.is_visible("progress") and page.locator("[aria-busy=true]").count() == 4

    hold_next_job()
    held.pop().continue_()
    bench.settle()
    assert list(bench.links()) == ["slow → B"] and not page.is_visible("progress")

    hold_next_job()
    with page.expect_event("requestfailed"):
        bench.load(question("new", "B"))
    assert list(bench.links()) == ["new → B"]


def test_a_tangle_of_doubtful_links_is_left_out_and_said_to_be(bench):
    bench.load(question(hypotheses={"nodes": list("ABCDEF")}))
    assert bench.links()["A → B"] > 0.9 and min(bench.links().values()) > 0.5
    assert "links up to 0.5 not drawn" in bench.page.text_content("#graph")
