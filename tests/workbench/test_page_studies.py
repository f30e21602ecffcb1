"""Tables and studies on the page, against `causaltime score`."""

import csv
import gzip
import io
import json

import pytest
import xlsxwriter
from click.testing import CliRunner
from playwright.sync_api import expect

from service.score.commands import score
from tests.workbench.questions import MODEL, question

REQUEST = {"hypotheses": {"causes": ["key"], "effects": ["lamp"]}, "model": MODEL}
PLAIN = "timeline,node,time,kind,end\n{0},key,1,intervention,{1}\n{0},lamp,2.4,event,{1}\n"


def study(count):
    """Every other trial has a slow lamp."""
    events = [f"t{n},key,1,intervention\nt{n},lamp,{2 + 3 * (n % 2) + n / 100},event\n" for n in range(count)]
    trials = [f"t{n},9,{('fast', 'slow')[n % 2]},{n + 5}\n" for n in range(count)]
    return {
        "events.csv": "timeline,node,time,kind\n" + "".join(events),
        "timelines.csv": "timeline,end,pace,age\n" + "".join(trials),
    }


@pytest.fixture
def command(embedded, tmp_path, monkeypatch):
    """The CSV that the command writes for these files and arguments."""
    monkeypatch.chdir(tmp_path)

    def scored(files, arguments):
        for name, content in files.items():
            (tmp_path / name).write_text(content if isinstance(content, str) else json.dumps(content))
        CliRunner().invoke(score, [*arguments.split(), "--url", embedded.url, "-o", "out.csv"])
        return (tmp_path / "out.csv").read_bytes().decode("utf-8-sig")

    return scored


def chances(text):
    return {row["id"]: float(row["generative"]) for row in csv.DictReader(io.StringIO(text)) if row["generative"]}


def listed(bench):
    """The table's rows in view, as {trial: chance of its one link}."""
    rows = bench.page.eval_on_selector_all(
        "#rows tbody tr:not(.spacer)",
        "(rows) => rows.map((row) => [row.cells[0].title, row.querySelector('.generative')?.title])",
    )
    return {name: chance and float(chance) for name, chance in rows}


def describe(bench, **answers):
    for label, choice in answers.items():
        bench.page.locator("#importer").get_by_role("combobox", name=label.replace("_", " ")).select_option(choice)


def read(bench, words):
    bench.page.wait_for_selector("#importer .success")
    bench.tap("#importer .primary")
    bench.wait_for_source(words)


def test_a_study_with_vary_clip_and_ignore_has_the_commands_numbers(bench, command):
    files = study(6)
    files["events.csv"] += "t0,lamp,9.5,event\nt1,cough,3,event\nt5,moth,3,event\n"
    files["request.json"] = REQUEST | {"options": {"clip": True, "ignore": ["cough"]}}
    files["table.json"] = {"vary": {"pace": {"fast": {}, "slow": {"model": {"delay": {"mean": 4, "sd": 0.3}}}}}}
    expected = command(files, "events.csv --timelines timelines.csv --request request.json --table table.json")
    bench.drop(files)
    bench.wait_for_source("6 trials")
    assert bench.download("#download-study") == ("events-by-link.csv", "\ufeff" + expected)
    assert listed(bench) == chances(expected) | {"t5": None} and "moth" in bench.page.text_content("#failures")
    slow = (chances(expected)["t1"] + chances(expected)["t3"]) / 2
    assert bench.chances("#conditions .cell > title")["slow, key → lamp"] == pytest.approx(slow, abs=1e-4)
    [_, row] = bench.table("the links by condition")
    assert (row["pace"], float(row["mean_chance"]), row["trials_scored"]) == ("slow", pytest.approx(slow), "2")
    for name in ("t0", "t1"):
        bench.show_trial(name)
        assert float(bench.table("links")[0]["generative"]) == chances(expected)[name]
        assert bench.links()["key → lamp"] == pytest.approx(chances(expected)[name], abs=1e-4)
    assert '"mean": 4' in bench.page.text_content("#own")


def test_edits_outlast_other_trials_a_new_request_and_leaving_the_page(bench, command):
    page = bench.page
    bench.drop(study(4) | {"first.json": REQUEST | {"scheme": "rate"}})
    bench.wait_for_source("4 trials")
    bench.show_trial("t1")
    bench.click("lamp", 2.5)
    edited = bench.timeline()
    bench.tap("[aria-label='Next trial']")
    assert page.text_content("#trial") == "t2"
    bench.load(REQUEST)
    page.route("**/docs", lambda route: route.fulfill(body="The reference"), times=1)
    bench.tap("#describe")
    bench.tap("text=API reference")
    page.wait_for_url("**/docs")
    page.go_back()
    read(bench, "4 trials")
    bench.show_trial("t1")
    assert bench.timeline() == edited and len(edited["events"]["lamp"]) == 2

    bench.tap("#trials [value=study]")
    bench.settle()
    name, saved = bench.download("#save")
    expected = command({name: saved}, name)
    assert listed(bench) == chances(expected) and chances(expected)["t1"] > 0.8 > chances(expected)["t3"]
    assert bench.download("#download-study")[1] == "\ufeff" + expected and ",slow," in expected
    bench.show_trial("t1")
    bench.tap("#restore")
    bench.tap("#trials [value=study]")
    bench.settle()
    assert listed(bench)["t1"] < 0.2 and listed(bench)["t0"] == chances(expected)["t0"]


def test_the_table_of_trials_sorts_filters_and_draws_only_what_is_in_view(bench):
    page = bench.page
    bench.drop(study(200) | {"request.json": REQUEST})
    bench.wait_for_source("200 trials")
    assert list(listed(bench))[:2] == ["t0", "t1"] and len(listed(bench)) < 40
    page.eval_on_selector("#rows", "(rows) => (rows.scrollTop = rows.scrollHeight)")
    page.wait_for_selector("#rows button:text-is('t199')")
    bench.tap("#rows thead [title='key → lamp']")
    assert list(listed(bench).values()) == sorted(listed(bench).values(), reverse=True)
    bench.tap("#rows thead [title=age]")
    page.get_by_label("Filter by pace").select_option("slow")
    assert list(listed(bench))[:4] == ["t1", "t3", "t5", "t7"], "ages sort as numbers"
    page.fill("#search", "T19")
    assert [row["Trial"] for row in bench.table("the table of trials")] == ["t19", *(f"t19{n}" for n in "13579")]
    assert page.text_content("#count") == "6 of 200" and "slow (6)" in page.text_content("#conditions")
    assert page.evaluate("scrollTo(0, 100), scrollY")
    bench.show_trial("t19")
    assert page.evaluate("scrollY") == 0
    bench.tap("[aria-label='Next trial']")
    assert page.text_content("#trial") == "t191"


def test_each_file_is_read_on_its_own_terms_and_undo_brings_back_the_last(bench):
    page = bench.page
    bench.drop({"own.csv": "onset,what\n1,key\n2.5,blink\n", "model.json": {"model": MODEL}})
    page.locator("#importer .fault", has_text="when each trial ends").wait_for()
    assert page.locator("#sample th").all_text_contents() == ["onset", "what"]
    describe(bench, Each_trial_ends="at a time that I give")
    page.get_by_label("Each trial ends at").fill("60")
    page.get_by_label("key was made to happen").click()
    read(bench, "1 trial from own.csv")
    first = {"start": 0, "end": 60, "interventions": {"key": [1]}, "events": {"blink": [2.5]}}
    assert bench.timeline() == first

    bench.drop({"next.csv": PLAIN.format("t", 9)})
    bench.wait_for_source("1 trial from next.csv", answered=False)
    assert bench.timeline() == {"start": 0, "end": 9, "interventions": {"key": [1]}, "events": {"lamp": [2.4]}}
    assert bench.request()["hypotheses"]["nodes"] == ["key", "lamp"] and bench.request()["model"]["strength"] == 0.9
    bench.tap("#undo")
    bench.wait_for_source("1 trial from own.csv", answered=False)
    assert bench.timeline() == first

    bench.tap("#describe")
    page.get_by_label("Each trial ends at").fill("30")
    bench.press("Tab Escape")
    assert bench.timeline() == first
    bench.tap("#undo")
    read(bench, "own.csv")
    assert bench.timeline() == first | {"end": 30}


def test_the_dialog_describes_an_export_with_a_row_for_each_trial(bench, command):
    def results(subject):
        trial = {"subject": subject, "trial_type": "device", "keys": ["space"], "rt": [1], "flashes": [2 + subject]}
        return json.dumps([{"subject": subject, "trial_type": "welcome", "rt": 812}, trial])

    files = {"jatos.json": f"{results(1)}\n{results(2)}\n", "request.json": REQUEST}
    bench.drop(files)
    describe(bench, Kind_of_rt="intervention", Nodes_of_rt="keys", Each_trial_ends="at a time that I give")
    for label, text in {"Node for space": "key", "Node for flashes": "lamp", "Each trial ends at": "9"}.items():
        bench.page.get_by_label(label).fill(text)
    bench.press("Tab")
    describe(bench, Read_only_rows_where="trial_type")
    bench.page.get_by_label("welcome").click()
    table = json.loads(bench.page.input_value("#table-json textarea"))
    read(bench, "2 trials")
    series = [{"column": "rt", "node_column": "keys", "kind": "intervention"}, {"column": "flashes", "node": "lamp"}]
    where = {"trial_type": ["device"]}
    assert table == {"timeline": ["subject"], "where": where, "nodes": {"space": "key"}, "series": series, "end": 9}
    expected = command(files | {"table.json": table}, "jatos.json --request request.json --table table.json")
    assert listed(bench) == chances(expected) and len(listed(bench)) == 2


def test_a_csv_from_excel_asks_first_for_its_encoding_and_its_results_keep_its_id(bench):
    bench.drop({"excel.csv": PLAIN.format("séance", 9).encode("cp1252"), "request.json": REQUEST})
    expect(bench.page.locator("#importer .fault", has_text="Encoding")).to_be_in_viewport(timeout=60_000)
    describe(bench, Encoding="windows-1252")
    read(bench, "1 trial from excel.csv")
    assert bench.table("links")[0]["id"] == "séance"


def test_files_that_are_dropped_on_the_dialog_join_it(bench):
    files = study(2)
    bench.drop({"events.csv": files["events.csv"]})
    bench.page.wait_for_selector("#importer .fault")
    bench.drop({"ends.csv": files["timelines.csv"], "request.json": REQUEST}, onto="#importer")
    bench.page.get_by_label("What ends.csv holds").select_option("timelines")
    read(bench, "2 trials from events.csv. The question is that of request.json")
    assert listed(bench)["t0"] > 0.5 > listed(bench)["t1"]


def test_a_table_keeps_the_users_model_and_never_an_examples(bench):
    bench.load(question("key", "lamp"), answered=False)
    bench.drop({"mine.csv": PLAIN.format("t", 9)})
    bench.wait_for_source("as they were", answered=False)
    assert bench.request()["model"]["strength"] == 0.9
    bench.page.select_option("#example", "A switch and a lamp")
    bench.drop({"ms.csv": PLAIN.format("t", 9000)})
    bench.wait_for_source("the model is learned", answered=False)
    assert "strength" not in bench.request()["model"]


def test_the_file_picker_offers_and_opens_workbooks_gzip_and_json_exports(bench, tmp_path):
    bench.load(question(), answered=False)
    titles, row = ["timeline", "node", "time", "kind", "end"], ["t", "A", 1, "intervention", 9]
    with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, titles)
        sheet.write_row(1, 0, row)
    record = dict(zip(titles, row, strict=True))
    (tmp_path / "wrapped.json").write_text(json.dumps({"subject": 1, "data": [record]}))
    (tmp_path / "packed.json.gz").write_bytes(gzip.compress(json.dumps([record]).encode()))
    for file in sorted(tmp_path.iterdir()):
        assert file.suffix in bench.page.get_attribute("#file", "accept").split(",")
        bench.page.set_input_files("#file", file)
        bench.wait_for_source(f"1 trial from {file.name}", answered=False)
        assert bench.timeline()["interventions"] == {"A": [1]}
