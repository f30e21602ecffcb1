"""What the page shows is what the API says."""

import json
from xml.etree import ElementTree

import numpy as np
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
    page, request = bench.page, embedded.get("/workbench/examples.json").json()[0]["request"]
    request["options"] = {"attribution": True}
    bench.load(request)
    assert page.locator("#scheme input").count() == len(embedded.get("/v1/info").json()["schemes"])
    random = {"model": request["model"] | {"background": {"mean": 5}}, "options": {}}
    changes = {"summary": {"options": {}}, "contingency": random, "rate": {"options": {}}, "event": {}}
    for scheme, changed in changes.items():
        bench.tap(f"#scheme [value={scheme}]")
        bench.settle()
        result = embedded.post("/v1/posterior", request | changed | {"scheme": scheme}).json()["result"]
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
        assert bool(page.locator("#timeline .arc").count()) == (scheme == "event")
    assert bench.request() == request, "what a scheme could not take has come back"
    arcs = [each for each in result["attributions"] if each["cause_node"] and each["probability"] >= 0.05]
    assert page.locator("#timeline .arc title").count() == len(arcs) > 0
    assert page.locator("#links .preventative polyline").first.get_attribute("stroke-dasharray")
    assert not page.locator("#links .generative polyline").first.get_attribute("stroke-dasharray")


def test_every_example_is_answered(bench, embedded):
    for example in embedded.get("/workbench/examples.json").json()[1:]:
        bench.page.select_option("#example", example["name"])
        bench.wait_for_source(example["about"])
        assert bench.page.locator(".fault:visible").count() == 0
        if len(example.get("simulate", ())) > 1:
            assert bench.chances("#conditions .cell > title")["fork, A → C"] > 0.8
            continue
        assert bench.page.locator("#belief .strip").count()
        warnings = bench.page.locator(".warning").all_text_contents()
        assert ["never fired" in text for text in warnings] == [True] * (example["name"] == "A blank timeline")
        if "simulate" in example:
            truth = {f"{link['cause']} → {link['effect']}" for link in example["simulate"][0]["structure"]["links"]}
            assert {link for link, chance in bench.links().items() if chance > 0.5} == truth

    # The last has too many marks to pick one, so a click zooms in and changes nothing.
    before = bench.request()
    assert sum(map(len, before["timelines"][0]["events"].values())) == pytest.approx(2000, rel=0.1)
    assert bench.page.locator("#timeline .arc title").count() == 0
    while bench.page.locator("#timeline.crowded").count():
        bench.page.mouse.dblclick(*bench.point("error", 3000))
    assert bench.page.locator("#timeline .arc title").count() > 0 and bench.request() == before


def test_a_fault_appears_at_its_field_and_leaves_with_it(bench):
    bench.load(question())
    page = bench.page
    for pointer, bad in [("/model/delay/sd", "-1"), ("/model/strength", "high")]:
        bench.type(pointer, bad)
        bench.settle()
        [field] = page.locator("[aria-invalid]").all()
        assert field.get_attribute("data-pointer") == pointer and not bench.links()
        assert page.is_visible("#" + field.get_attribute("aria-errormessage"))
        bench.tap("#undo")
        bench.settle()
        assert page.locator(".fault:visible, [aria-invalid]").count() == 0 and bench.links()

    bench.type("/timelines/0/end", "12")
    assert "/timelines/0/" in page.text_content("#timeline-card .fault")
    bench.load(question(options={"tpo": 3}))
    assert page.is_visible("details .fault") and "/options/tpo" in page.text_content("details .fault")
    page.fill("#json", "{oops")
    bench.type("/model/strength", "0.5")
    assert page.locator("details .fault", has_text="not JSON").count() and page.input_value("#json") == "{oops"
    page.fill("#json", json.dumps(question("C")))
    bench.press("Tab")
    bench.settle()
    assert list(bench.links()) == ["C → B"] and not page.locator(".fault:visible").count()


def test_a_request_file_is_read_as_it_was_meant_or_refused(bench):
    text = json.dumps(question("clé", operation="posterior"), ensure_ascii=False)
    bench.load(text.encode("utf-16"), answered=False)
    long = 2**53 + 1
    refusals = {
        "not UTF-8": text.encode("cp1252"),
        "only posteriors": question(operation="interventions"),
        "under seed is too long": question(options={"seed": long}),
        "under columns is too long": {"defaults": question(), "items": [{"id": 1, "columns": {"a": "", "b": long}}]},
    }
    for words, content in refusals.items():
        bench.drop({"other.json": content})
        bench.page.locator("#alerts .fault", has_text=words).wait_for()
    assert bench.request() == question("clé")


def test_a_request_of_any_shape_gets_an_answer_or_a_fault(bench):
    lenient = {"timelines": {"end": [9], "interventions": {"A": 2}, "events": {"B": 3.5}, "blocks": {"B": [5, 6]}}}
    bench.load(question() | lenient | {"hypotheses": {"causes": "A", "effects": "B"}, "options": []})
    assert bench.links()["A → B"] > 0.5 and bench.page.locator("#timeline [clip-path] > *").count() == 4
    counts = {"end": 4, "interventions": {"A": [0]}, "counts": {"B": [5, 3, 0, 1]}}
    bench.load(question(scheme="rate", timelines=[counts]))
    assert bench.page.locator("#timeline [clip-path] > rect").count() == 4 and "in each bin" in bench.page.text_content(
        "#timeline"
    )
    for broken in ({"timelines": [None, 3]}, question(hypotheses=7, model="x"), question(timelines=[{"end": -1}])):
        bench.load(broken)
        assert bench.page.locator(".fault:visible").count()
    bench.load(question(model=MODEL | {"delay": {"mean": 15000, "sd": 500}}))
    assert "unit" in bench.page.text_content("#warnings .warning")


def test_names_are_text_on_the_page_and_in_downloads(bench):
    cause, effect = "<img src=x onerror=alert(1)>", "__proto__"
    bench.load(question(cause, effect))
    bench.click(effect, 18)
    assert bench.timeline()["events"] == {effect: [3.4, 10.6, 16, pytest.approx(18, abs=0.05)]}
    assert list(bench.links()) == [f"{cause} → {effect}"] and bench.page.locator("main img, aside img").count() == 0
    for figure in ("the timeline", "links", "best structures", "belief over time", "every scheme"):
        _, text = bench.download(f"[aria-label='Download {figure} as SVG']")
        root = ElementTree.fromstring(text)
        assert root.tag == "{http://www.w3.org/2000/svg}svg" and cause in "".join(root.itertext())
        assert not root.findall(".//*[@class='transient']") and "var(" not in text


def test_long_names_long_times_and_self_links_stay_inside_their_figures(bench):
    first, second = "the left hand lever, pressed", "left_hand_lamp_flashed_twice"
    start, *times, end = (1_767_225_600 + time for time in (0, 2, 9, 3.4, 4.9, 10.6, 12, 20))
    timeline = {"start": start, "end": end, "interventions": {first: times[:2]}, "events": {second: times[2:]}}
    bench.load(question(timelines=[timeline], hypotheses={"nodes": [first, second], "self_links": True}))
    assert bench.links()[f"{second} → {second}"] > 0.1 and "…" not in bench.page.text_content("#links")
    assert bench.page.evaluate(
        """() => [...document.querySelectorAll("#links > svg, #timeline > svg")].every((figure) => {
            const { left, right, top, bottom } = figure.getBoundingClientRect();
            return [...figure.querySelectorAll("text, polyline")]
                .map((each) => each.getBoundingClientRect())
                .every((box) => box.left >= left && box.right <= right && box.top >= top && box.bottom <= bottom);
        })"""
    )


def test_the_model_has_fields_for_every_law_and_for_single_links_and_nodes(bench):
    bench.load(question(), answered=False)
    page = bench.page
    bench.field("/model/delay/law").select_option("uniform")
    bench.type("/model/delay/low", "1")
    page.get_by_label("Values for one link").select_option(label="A → B")
    bench.field("/model/links/0/delay/law").select_option("lognormal")
    bench.type("/model/links/0/delay/sd", "0.2")
    page.get_by_label("Background for one node").select_option(label="B")
    bench.field("/model/nodes/0/background/law").select_option("poisson")
    bench.type("/model/nodes/0/background/mean", "30")
    bench.type("/model/links/0/delay/mean", '{"uniform": [1, 2]}')
    own = {"law": "lognormal", "mean": {"uniform": [1, 2]}, "sd": 0.2}
    assert bench.request()["model"] == MODEL | {
        "delay": {"law": "uniform", "low": 1, "high": pytest.approx(1.5 + 0.5 * 3**0.5, abs=1e-5)},
        "links": [{"cause": "A", "effect": "B", "delay": own}],
        "nodes": [{"node": "B", "background": {"law": "poisson", "mean": 30}}],
    }
    page.wait_for_selector("#parameters-card[aria-busy=false]")
    [learned] = bench.table("learned parameters")
    assert learned["parameter"] == "delay.mean" and f"{float(learned['mean']):.3g}" in page.text_content("#parameters")

    page.get_by_label("Remove the entry for A → B").dispatch_event("click")
    for law in ("none", "poisson"):
        bench.field("/model/background/law").select_option(law)
    bench.field("/model/delay/law").select_option("gamma")
    assert {key: bench.request()["model"][key] for key in MODEL} == MODEL, "what was typed has come back"


def test_a_recording_is_a_raster_with_a_matrix_of_links_and_their_delays(bench):
    page, random = bench.page, np.random.default_rng(1)
    events = {f"n{node}": random.uniform(0, 5000, 470).round(3) for node in range(11)}
    events["n1"] = (events["n0"] + random.gamma(25, 0.02, 470)).round(3)
    rows = "".join(f"{node},{time},5010\n" for node, times in events.items() for time in times)
    bench.drop({"spikes.csv": "node,time,end\n" + rows, "rate.json": {"scheme": "rate", "options": {"tolerance": 0.1}}})
    bench.wait_for_source("1 trial from spikes.csv")
    assert len(bench.links()) == 110 and [link for link, chance in bench.links().items() if chance > 0.9] == ["n0 → n1"]
    assert float(bench.table("delays")[0]["mean"]) == pytest.approx(0.5, abs=0.03)
    assert page.locator("#timeline [clip-path] > path").count() == 11 and "Work it out" in page.text_content("#belief")
    bench.drag("n3", 1000, 1200)
    expected = sum(((times > 1000) & (times < 1200)).sum() for times in events.values())
    assert page.locator("#timeline [clip-path] > .event").count() == pytest.approx(expected, rel=0.1)


def test_a_tangle_of_doubtful_links_is_left_out_and_said_to_be(bench):
    bench.load(question(hypotheses={"nodes": list("ABCDEF")}))
    assert bench.links()["A → B"] > 0.9 and min(bench.links().values()) > 0.5
    assert "links up to 0.5 not drawn" in bench.page.text_content("#links")
