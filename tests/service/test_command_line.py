"""`causaltime score`, offline and against a server."""

import csv
import json
import math
import subprocess

import pytest
from click.testing import CliRunner

from service.cli import commands
from tests.servers import CAUSALTIME, environment, free_port
from tests.service.questions import assert_right, batch, chance_of_link, question
from tests.service.test_http_batches import EVENTS, REQUEST, TIMELINES


def run(*arguments, **options):
    return CliRunner().invoke(commands, [str(argument) for argument in arguments], catch_exceptions=False, **options)


@pytest.fixture(params=["offline", "remote"])
def where(request):
    return ["--url", request.getfixturevalue("embedded").url] if request.param == "remote" else []


def test_one_request_gives_the_same_result_as_the_service(where, embedded, tmp_path):
    (file := tmp_path / "question.json").write_text(json.dumps(asked := question()), "utf-8-sig")
    printed = json.loads(run("score", file, *where).stdout)
    assert printed == embedded.post("/v1/posterior", asked).json()["result"]
    assert json.loads(run("posterior", "-", *where, input=json.dumps(asked)).stdout) == printed


def test_a_batch_is_written_whole_and_a_failed_item_shows_in_the_exit_status(where):
    sent = batch(300)
    sent["items"][2]["scheme"] = "tarot"
    ran = subprocess.run(
        [*CAUSALTIME, "score", "-", *where], input=json.dumps(sent), capture_output=True, text=True, env=environment()
    )
    assert (ran.returncode, ran.stderr) == (1, "Error: 1 of 300 items failed.\n")
    lines = [json.loads(line) for line in ran.stdout.splitlines()]
    assert lines.pop(2)["error"]["errors"][0]["pointer"] == "/scheme"
    del sent["items"][2]
    for item, line in zip(sent["items"], lines, strict=True):
        assert_right(item, line["result"])


def test_tables_give_a_table(where, tmp_path):
    (events := tmp_path / "events.csv").write_text(EVENTS)
    (timelines := tmp_path / "timelines.csv").write_text(TIMELINES)
    arguments = ["score", events, "--timelines", timelines, "--request", REQUEST, *where]
    assert json.loads(run(*arguments, "--dry-run").stdout)["total"] == 2
    assert run(*arguments, "--processes", 1, "-o", tmp_path / "out.csv").exit_code == 0
    with (tmp_path / "out.csv").open() as table:
        chances = [float(row["generative"]) for row in csv.DictReader(table)]
    assert chances == [chance_of_link(question(3)), chance_of_link(question(0.5))]
    assert "overwrite" in run(*arguments, "-o", events).stderr
    assert events.read_text() == EVENTS


def test_a_raw_log_is_scored_with_plain_options(where, tmp_path):
    (log := tmp_path / "log.txt").write_text("Onset\tLabel\n00:01:01\ttap\n00:01:02.5\ttone\n")
    model = {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.9, "background": {"rate": 0.05}}
    options = ["--time", "onset", "--node", "label", "--intervention", "tap", "--start", 60, "--end", "00:01:10"]
    ran = run("score", log, *options, "--request", json.dumps({"model": model}), "--format", "jsonl", *where)
    assert ran.stderr == "Read 1 file: 1 timeline, 1 event, 1 intervention. Used 2 rows; left out none.\n"
    timeline = {"start": 60, "end": 70, "interventions": {"tap": [61]}, "events": {"tone": [62.5]}}
    asked = {"timelines": [timeline], "hypotheses": {"nodes": ["tap", "tone"]}, "model": model}
    assert (
        json.loads(ran.stdout)["result"]["links"]
        == json.loads(run("score", "-", input=json.dumps(asked)).stdout)["links"]
    )


def test_a_plot_needs_one_graph(tmp_path):
    (log := tmp_path / "log.csv").write_text("timeline,node,time\n1,A,1\n1,B,2\n2,A,3\n2,B,4\n")
    command = ("score", log, "--end", 6, "--plot", plot := tmp_path / "graph.png")
    assert "Add --pool" in run(*command).stderr and not plot.exists()
    assert ".png, .svg or .pdf" in run(*command[:-1], tmp_path / "graph.txt").stderr
    assert run(*command, "--pool", "--format", "jsonl").exit_code == 0
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_the_cause_is_shown_when_nothing_could_be_scored(where):
    ran = run("score", "-", "--end", 2, *where, input="node,time\nA,1\nB,3\n")
    assert (ran.exit_code, "3 lies outside the timeline" in ran.stderr) == (1, True)


def test_files_of_one_name_go_by_their_paths(tmp_path):
    logs = [tmp_path / folder / "log.csv" for folder in "ab"]
    for log in logs:
        log.parent.mkdir()
        log.write_text("node,time\nA,1\nB,2\n")
    report = json.loads(run("score", *logs, "--end", "last", "--dry-run").stdout)
    assert [item["id"] for item in report["first_items"]] == [log.as_posix() for log in logs]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("{", "not JSON"),
        ('{"seed": NaN}', "NaN at line 1, column 10"),
        ('{"timelines": []}', "/hypotheses"),
        ("[]", "/"),
    ],
)
def test_bad_input_is_named_and_leaves_the_old_output(where, tmp_path, text, words):
    (output := tmp_path / "out.json").write_text("precious")
    ran = run("score", "-", "-o", output, *where, input=text)
    assert (ran.exit_code, output.read_text()) == (1, "precious")
    assert words in ran.stderr


def test_mistakes_in_the_command_are_explained(tmp_path):
    (events := tmp_path / "events.csv").write_text(EVENTS)
    assert "--end" in run("score", events).stderr
    assert "does not exist" in run("score", events, "-o", tmp_path / "missing" / "out.csv").stderr
    assert "cannot be reached" in run("score", "-", "--url", f"http://127.0.0.1:{free_port()}", input="{}").stderr


def test_a_port_in_use_is_explained(embedded):
    ran = subprocess.run([*CAUSALTIME, "serve", "--port", str(embedded.port)], capture_output=True, env=environment())
    assert (ran.returncode, b"Choose another port" in ran.stderr, b"Traceback" in ran.stderr) == (1, True, False)


def test_fits_take_their_predictions_from_a_batch_on_the_server_or_in_a_file(embedded, tmp_path):
    state = embedded.post("/v1/batches", batch(4)).json()
    (saved := tmp_path / "results.jsonl").write_bytes(embedded.get(state["results_url"]).content)
    choices = ["A->B", "A->B", "A->B", "(no links)"]
    judgments = [{"participant": 1, "trial": f"item-{n}", "choice": choice} for n, choice in enumerate(choices)]

    def fit(name, *where):
        asked = {"predictions": [{"model": "event", "batch": str(name)}], "judgments": judgments}
        return run("fits", "-", *where, input=json.dumps(asked))

    fitted = json.loads(fit(saved).stdout)
    assert fitted == json.loads(fit(state["id"], "--url", embedded.url).stdout)
    # The trials are all but alike, so the best fit gives the link the share of judgments that chose it.
    best = max(model["log_likelihood"] for model in fitted["models"])
    assert best == pytest.approx(3 * math.log(3 / 4) + math.log(1 / 4), abs=0.01)
    assert "/predictions/0/batch" in fit("0123", "--url", embedded.url).stderr
