"""Changing the question, and bringing data in and out."""

import csv
import gzip
import io
import json

import xlsxwriter
from pytest import approx

from tests.workbench.questions import question


def near(*times):
    return approx(list(times), abs=0.06)


def test_the_pointer_adds_moves_and_removes_marks(bench):
    page = bench.page
    bench.load(question())
    before = bench.links()["A → B"]
    page.check("#tool [value=interventions]")
    bench.click("A", 12)
    assert bench.timeline()["interventions"]["A"] == near(2, 9, 12) and bench.links()["A → B"] < before
    bench.drag("A", 12, 14.5)
    assert bench.timeline()["interventions"]["A"] == near(2, 9, 14.5) and bench.links()["A → B"] > before
    bench.click("B", 10.6)
    assert bench.timeline()["events"]["B"] == [3.4, 16]
    page.check("#tool [value=blocks]")
    bench.drag("B", 13, 8)
    assert bench.timeline()["blocks"]["B"] == [near(8, 13)]

    edited = bench.request()
    for _ in range(4):
        page.keyboard.press("Control+z")
    assert bench.request() == question()
    bench.load(edited)
    page.reload()
    bench.settle()
    assert bench.request() == edited


def test_the_keyboard_alone_edits_a_timeline_and_its_nodes(bench):
    page = bench.page
    bench.load(question())

    def press(keys):
        for key in keys.split():
            page.keyboard.press(key)
        bench.settle()

    press("Tab Enter ArrowRight i ArrowDown ] Delete e Shift+ArrowRight e End b ArrowLeft ArrowLeft b")
    assert bench.timeline() == {
        "end": 20,
        "interventions": {"A": [0.5, 2, 9]},
        "events": {"B": [3.4, 3.42, 10.6, 16]},
        "blocks": {"B": [[19, 20]]},
    }
    assert page.text_content("#cursor") == "B: block from 19 to 20"

    page.focus("#name-1")
    press("End 2 Tab")
    page.locator("#cause-1[aria-label='B2 as cause']:focus").wait_for()
    press("Space")
    assert bench.request()["hypotheses"] == {"causes": ["A", "B2"], "effects": ["B2"]}
    assert list(bench.timeline()["events"]) == list(bench.timeline()["blocks"]) == ["B2"]
    page.press("#add-node", "Enter")
    page.press("#remove-0", "Enter")
    assert bench.request()["hypotheses"] == {"causes": ["B2", "B"], "effects": ["B2"]}
    assert bench.timeline()["interventions"] == {}


def test_an_edit_goes_to_the_timeline_that_is_shown(bench):
    first, second = question()["timelines"][0], {"start": 100, "end": 120}
    bench.load(question(timelines=[first, second]))
    bench.page.select_option("#episode", index=1)
    bench.click("B", 110)
    bench.type("/timelines/1/end", "130")
    assert bench.request()["timelines"] == [first, {"start": 100, "end": 130, "events": {"B": near(110)}}]


def test_simulating_draws_events_from_the_chosen_links(bench, embedded):
    request = bench.request()
    bench.page.click("#simulate")
    bench.page.get_by_label("pump to alarm").select_option("")
    bench.page.get_by_label("valve to alarm").select_option("generative")
    bench.type("/options/seed", "-4")
    bench.page.locator("#simulator [name=seed][aria-invalid]").wait_for()
    bench.type("/options/seed", "4")
    bench.wait_for_source("Simulated from valve → alarm, with seed 4")
    order = {
        "structure": {"links": [{"cause": "valve", "effect": "alarm"}]},
        "model": request["model"],
        "timeline": request["timelines"][0] | {"events": {"alarm": [0]}},
        "options": {"seed": 4},
    }
    [expected] = embedded.post("/v1/simulate", order).json()["result"]["timelines"]
    assert bench.timeline() == request["timelines"][0] | {"events": expected["events"]}


def test_a_dropped_table_is_read_by_the_server(bench):
    page = bench.page
    bench.drop({"ms.csv": "timeline,node,time,kind,end\nt,pump,1000,intervention,9000\n"})
    page.locator("#about", has_text="1 trial from ms.csv").wait_for()
    assert "model" not in bench.request(), "the example's model is in seconds"

    bench.load(question(timelines=[]))
    rows = [f"t{n};a;{n},5;Intervention\r\nt{n};B;{n + 2};event\r\n" for n in range(1, 6)]
    ends = "timeline,end\n" + "".join(f"t{n},{3 * n}\n" for n in range(1, 6)).replace("t1,3", "t1,2")
    bench.drop({"log.csv": "\ufefftimeline;node;time;kind\r\n" + "".join(rows), "timelines.csv": ends})
    bench.wait_for_source("5 trials from log.csv. 1 could not be used, such as t1")
    page.select_option("#trial", "t5")
    expected = {"start": 0, "end": 15, "interventions": {"A": [5.5]}, "events": {"B": [7]}}
    assert bench.request() == question(timelines=[expected])

    bench.drop({"own.csv": "onset,what\n1,tone\n2.5,blink\n"})
    page.locator("#importer .fault").wait_for()
    for name, text in {"node": "what", "time": "onset", "timeline": "", "kind": "", "end": "5"}.items():
        page.fill(f"#importer [name={name}]", text)
    page.click("#importer .primary")
    page.locator("#about", has_text="1 trial from own.csv").wait_for()
    assert bench.request() == {
        "hypotheses": {"nodes": ["blink", "tone"]},
        "timelines": [{"start": 0, "end": 5, "events": {"blink": [2.5], "tone": [1]}}],
    }


def test_the_file_picker_offers_and_opens_workbooks_gzip_and_json_exports(bench, tmp_path):
    titles, row = ["timeline", "node", "time", "kind", "end"], ["t", "A", 1, "intervention", 9]
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, titles)
        sheet.write_row(1, 0, row)
    records = json.dumps([dict(zip(titles, row, strict=True))])
    (tmp_path / "export.json").write_text(records)
    (tmp_path / "packed.json.gz").write_bytes(gzip.compress(records.encode()))
    bench.load(question())
    for file in sorted(tmp_path.iterdir()):
        assert file.suffix in bench.page.get_attribute("#file", "accept").split(",")
        bench.page.set_input_files("#file", file)
        bench.wait_for_source(f"1 trial from {file.name}")
        assert bench.timeline()["interventions"] == {"A": [1]}


def test_results_download_as_tables_that_a_spreadsheet_will_not_run(bench):
    bench.load(question("=1+1", "B"))

    def table(what):
        return list(csv.DictReader(io.StringIO(bench.download(f"Download {what} as CSV"))))

    [link] = table("the links")
    assert link["cause"] == "'=1+1" and float(link["generative"]) == approx(bench.links()["=1+1 → B"], abs=1e-4)
    assert [row["name"] for row in table("the structures")] == ["'=1+1->B", "(no links)"]
    first, *_, last = (float(row["generative"]) for row in table("the belief over time"))
    assert (first, last) == approx((0.5, float(link["generative"])))
    assert sum(float(row["probability"]) for row in table("who caused what")) == approx(3, abs=0.01)
