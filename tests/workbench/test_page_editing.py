"""Changing a timeline and its nodes, and taking the results away."""

from pytest import approx

from tests.workbench.questions import MODEL, question


def near(*times):
    return approx(list(times), abs=0.06)


def test_the_pointer_adds_moves_and_removes_marks_and_a_reload_keeps_every_step(bench):
    bench.load(question(), answered=False)
    before = bench.links()["A → B"]
    bench.tap("#tool [value=interventions]")
    bench.click("A", 12)
    assert bench.timeline()["interventions"]["A"] == near(2, 9, 12)
    bench.drag("A", 12, 14.5)
    assert bench.timeline()["interventions"]["A"] == near(2, 9, 14.5) and bench.links()["A → B"] > before
    bench.click("B", 10.6)
    bench.press("Delete Delete")
    assert bench.timeline()["events"]["B"] == [3.4, 16]
    bench.tap("#tool [value=blocks]")
    for start, end, block in [(13, 8, (8, 13)), (10, 8, (6, 11)), (11, 12, (6, 12))]:
        bench.drag("B", start, end)
        assert bench.timeline()["blocks"]["B"] == [near(*block)]

    edited = bench.request() | {"model": MODEL | {"strength": 0.7}}
    bench.field("/model/strength").fill("0.7")
    bench.reload()
    assert bench.request() == edited, "even what was still being typed"
    bench.press("Control+z")
    bench.page.eval_on_selector("#undo", "(undo) => { for (let step = 0; step < 6; step++) undo.click(); }")
    assert bench.request() == question()
    bench.press("Control+Shift+z")
    bench.page.eval_on_selector("#redo", "(redo) => { while (!redo.disabled) redo.click(); }")
    assert bench.request() == edited


def test_a_double_click_or_a_stray_delete_loses_no_mark(bench):
    bench.load(question(), answered=False)
    bench.page.mouse.dblclick(*bench.point("B", 10.6))
    bench.page.mouse.dblclick(*bench.point("B", 6))
    bench.page.mouse.move(*bench.point("B", 16))
    bench.press("Escape Delete Backspace")
    assert bench.timeline()["events"]["B"] == near(3.4, 6, 10.6, 16) and 10.6 in bench.timeline()["events"]["B"]


def test_a_field_that_is_still_being_typed_in_counts_before_a_click_or_a_drag(bench):
    bench.load(question(), answered=False)
    page = bench.page
    page.fill("#name-1", "lamp")
    bench.drag("B", 16, 18)
    assert bench.timeline()["events"] == {"lamp": near(3.4, 10.6, 18)}
    bench.field("/model/strength").fill("0.7")
    bench.click("lamp", 6)
    page.fill("#end", "40")
    bench.click("lamp", 14)
    page.fill("#name-0", "key")
    page.click("#effect-0")
    assert bench.request() == {
        "timelines": [{"end": 40, "interventions": {"key": [2, 9]}, "events": {"lamp": near(3.4, 6, 10.6, 14, 18)}}],
        "hypotheses": {"causes": ["key"], "effects": ["key", "lamp"]},
        "model": MODEL | {"strength": 0.7},
    }


def test_the_keyboard_alone_edits_a_timeline_and_its_nodes(bench):
    bench.load(question(), answered=False)
    page = bench.page
    page.focus("#timeline")
    bench.press("ArrowUp Home ArrowRight i ArrowDown ] Delete e Shift+ArrowRight e ] ] ArrowRight")
    bench.press("End b ArrowLeft ArrowLeft b ] ArrowLeft ,")
    assert bench.timeline() == {
        "end": 20,
        "interventions": {"A": [0.5, 2, 9]},
        "events": {"B": [3.4, 3.42, 11.1, 16]},
        "blocks": {"B": [[18.5, 19]]},
    }
    bench.press("Control+z")
    assert bench.timeline()["blocks"] == {"B": [[19, 20]]}, "a run of moves is one step"
    bench.press("Control+y Home ] ] ] ] ]")
    page.fill("#mark-time", "17.25")
    bench.press("Enter")
    assert bench.timeline()["blocks"] == {"B": [[17.25, 19]]}

    page.focus("#name-1")
    bench.press("End 2 Tab Space")
    assert bench.request()["hypotheses"] == {"causes": ["A", "B2"], "effects": ["B2"]}
    assert list(bench.timeline()["events"]) == list(bench.timeline()["blocks"]) == ["B2"]
    page.press("#add-node", "Enter")
    page.get_by_label("Remove A").press("Enter")
    assert bench.request()["hypotheses"] == {"causes": ["B2", "B"], "effects": ["B2"]}
    assert "interventions" not in bench.timeline()


def test_a_rename_reaches_every_mention_and_never_lands_on_another_node(bench):
    def request(effect):
        timeline = {"end": 20, "interventions": {"A": [2]}, "events": {effect: [3.4], "noise": [7]}}
        link = {"cause": "A", "effect": effect}
        return {
            "timelines": [timeline],
            "hypotheses": {"structures": [{"links": [link]}, {"links": []}]},
            "model": MODEL | {"links": [link | {"strength": 0.5}], "nodes": [{"node": effect, "background": "none"}]},
            "options": {"ignore": ["noise"]},
        }

    bench.load(request("B"), answered=False)
    for taken in ("A", " noise ", ""):
        bench.page.fill("#name-1", taken)
        bench.press("Enter")
        assert bench.request() == request("B") and bench.page.input_value("#name-1") == "B"
        assert bench.page.is_visible("#alerts .fault")
    bench.page.fill("#name-1", "lamp")
    bench.press("Enter")
    assert bench.request() == request("lamp")


def test_marks_past_the_end_stay_in_view_and_can_be_brought_back(bench):
    bench.load(question(), answered=False)
    bench.type("/timelines/0/end", "12")
    assert bench.page.locator("#timeline > svg > .unwatched").count() == 1 and not bench.links()
    bench.drag("B", 16, 11.5)
    assert bench.timeline()["events"]["B"] == near(3.4, 10.6, 11.5) and bench.links()


def test_an_edit_goes_to_the_timeline_that_is_shown(bench):
    first, second = question()["timelines"][0], {"start": 100, "end": 120}
    bench.load(question(timelines=[first, second]), answered=False)
    bench.page.select_option("#episode", index=1)
    bench.click("B", 110)
    bench.type("/timelines/1/end", "130")
    assert bench.request()["timelines"] == [first, {"start": 100, "end": 130, "events": {"B": near(110)}}]


def test_a_simulated_preventer_can_be_inferred(bench, embedded):
    model = MODEL | {"prevention": {"mean": 3, "sd": 0.3}, "background": {"mean": 0.3}}
    timeline = {"end": 20, "interventions": {"A": [2, 9, 15]}, "events": {"B": [0, 5]}, "blocks": {"B": [[7, 8]]}}
    bench.load(question(model=model, timelines=[timeline]))
    bench.tap("#simulate")
    bench.page.get_by_label("A to B").select_option("preventative")
    bench.page.fill("#simulator [name=seed]", "-4")
    bench.press("Enter")
    bench.page.locator("#simulator [name=seed][aria-invalid]").fill("4")
    bench.press("Enter")
    bench.wait_for_source("Simulated from A ⊣ B, with seed 4")
    order = {
        "structure": {"links": [{"cause": "A", "effect": "B", "relation": "preventative"}]},
        "model": model,
        "timeline": timeline | {"events": {"B": [0]}},
        "options": {"seed": 4},
    }
    [expected] = embedded.post("/v1/simulate", order).json()["result"]["timelines"]
    assert bench.timeline() == timeline | {"events": expected["events"]} and bench.links()["A ⊣ B"] > 0.99


def test_the_timeline_downloads_as_it_is_shown_and_opens_again(bench):
    timeline = {"start": 1, "end": 20, "interventions": {"clé": [2]}, "events": {"B": [3.4]}, "blocks": {"B": [[5, 8]]}}
    bench.drop({"séance 1.json": question("clé", scheme="rate", timelines=[timeline])})
    bench.wait_for_source("séance 1")
    shown = bench.links()
    name, text = bench.download("[aria-label='Download the timeline as CSV']")
    assert name == "séance 1-timeline.csv" and text.startswith("\ufefftimeline,") and "clé" in text
    bench.drop({name: text})
    bench.wait_for_source("1 trial from")
    assert bench.timeline() == timeline and bench.links() == shown


def test_results_download_as_tables_that_a_spreadsheet_will_not_run(bench):
    bench.load(question("=1+1", "B"))

    [link] = bench.table("links")
    assert link["cause"] == "'=1+1" and float(link["generative"]) == approx(bench.links()["=1+1 → B"], abs=1e-4)
    assert [row["name"] for row in bench.table("best structures")] == ["'=1+1->B", "(no links)"]
    first, *_, last = (float(row["generative"]) for row in bench.table("belief over time"))
    assert (first, last) == approx((0.5, float(link["generative"])))
    assert sum(float(row["probability"]) for row in bench.table("who caused what")) == approx(3, abs=0.01)
    compared = {row["scheme"]: row for row in bench.table("every scheme")}
    assert len(compared) == 4 and compared["event"]["cause"] == "'=1+1"
    assert float(compared["event"]["generative"]) == float(link["generative"])
