"""Each client in examples/, run in its own language."""

import json
import re
import sys

import pytest

from tests.clients.lab import EXAMPLES, SECRET_KEY, need, run, scripted
from tests.servers import ROOT, eventually
from tests.workbench.questions import question

# Each makes the calls in the file at $CALLS, and prints a line for each: the first link's chance, or the error.
PROGRAMS = {
    "python": (
        [sys.executable, "-c"],
        """
import json, os
from causaltime_client import Causaltime, CausaltimeError
for call in json.load(open(os.environ["CALLS"])):
    try:
        print(Causaltime(call["url"], call["key"], wait=0).ask("posterior", call["request"])["links"][0]["generative"])
    except CausaltimeError as error:
        print(error)
""",
    ),
    "r": (
        ["Rscript", "-e"],
        """
source("causaltime.R")
for (call in jsonlite::read_json(Sys.getenv("CALLS"))) {
  ask <- function() causaltime("posterior", call$request, call$url, call$key, wait = 0)$links$generative[1]
  writeLines(tryCatch(format(ask(), digits = 17), causaltime_error = conditionMessage))
}
""",
    ),
    "jspsych": (
        ["node", "--input-type=module", "-e"],
        """
import { readFileSync } from "node:fs";
import { CausaltimeError, causaltime } from "./causaltime.js";
for (const { request, url, key } of JSON.parse(readFileSync(process.env.CALLS))) {
  const explain = (error) => (error instanceof CausaltimeError ? error.message : Promise.reject(error));
  const call = causaltime("posterior", request, { url, key, wait: 0 });
  console.log(await call.then((result) => result.links[0].generative, explain));
}
""",
    ),
}


@pytest.mark.parametrize("language", PROGRAMS)
def test_a_client_waits_for_a_job_and_explains_errors(language, lab, tmp_path):
    command, program = PROGRAMS[language]
    need(command[0])
    # The unknown delay keeps the job from ending at once. The times need more digits than jsonlite usually writes.
    timeline = {"end": 2e-4, "interventions": {language: [2e-5, 9e-5]}, "events": {"é": [3.4123456e-5, 1.06e-4]}}
    slow = question(language, "é", timelines=[timeline], model={})
    impossible = question(language, model={"delay": {"mean": 1, "sd": 1}, "strength": 1, "background": "none"})
    impossible["timelines"][0]["events"]["B"].append(1)
    queued = (202, {"status": "queued", "url": "/v1/jobs/1?ticket=a"})
    dropped = (None, None)
    accepted = lab.log().count('"status":202')
    with scripted(
        *[dropped, (429, {"status": 429}), queued, (503, {"status": 503}), dropped, (502, "<h1>Bad gateway</h1>")],
        *[(200, {"status": "done", "result": {"links": [{"generative": 0.25}]}}), (404, "<h1>Not found</h1>")],
        *[queued, (200, {"status": "cancelled", "error": {"status": 409, "detail": "It was cancelled."}})],
        *[queued, (200, {"status": "failed", "error": {"status": 500, "detail": "It crashed."}})],
    ) as troubled:
        calls = [
            (lab.url + "/", SECRET_KEY, slow),
            (lab.url, SECRET_KEY, question(model={"strength": 2})),
            (lab.url, SECRET_KEY, impossible),
            (lab.url, "", slow),
            *[(troubled, "", slow)] * 4,
        ]
        listed = tmp_path / "calls.json"
        listed.write_text(json.dumps([{"url": url, "key": key, "request": request} for url, key, request in calls]))
        answer, *others = run([*command, program], EXAMPLES / language, CALLS=str(listed)).splitlines()

    again = lab.post("/v1/posterior", slow).json()
    assert again["cached"], "the client sent another request than it was given"
    assert float(answer) == again["result"]["links"][0]["generative"]
    eventually(lambda: lab.log().count('"status":202') > accepted)
    starts = [
        "422 /model/strength: ",
        "422 /timelines/0/events/B",
        "401 ",
        "0.25",
        "404 <h1>Not",
        "409 It was",
        "500 It crashed.",
    ]
    assert [line[: len(start)] for line, start in zip(others, starts, strict=True)] == starts


@pytest.mark.parametrize(("language", "command"), [("python", [sys.executable, "-c"]), ("r", ["Rscript", "-e"])])
def test_the_manuals_first_call_runs_as_written(language, command, lab):
    need(command[0])
    code = re.search(rf"```{language}\n(.*?)```", (ROOT / "docs/clients.md").read_text(), re.DOTALL)[1]
    printed = run(
        [*command, code.replace("http://127.0.0.1:8000", lab.url)], EXAMPLES / language, CAUSALTIME_KEY=SECRET_KEY
    )
    assert re.search(r"switch.*lamp.*0\.9\d", printed)
