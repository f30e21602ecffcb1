"""Each client in examples/, run in its own language."""

import json
import signal
import subprocess
import sys

import pytest

import causaltime as ct
from tests.clients.lab import EXAMPLES, SECRET_KEY, need, run, scripted
from tests.servers import environment, eventually, kill_tree
from tests.service.faults import FaultyService, batch_with
from tests.service.faulty import LONG, PAUSE
from tests.service.questions import chance_of_link
from tests.service.questions import question as plain_question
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


# Each cancels a job and a batch, then runs the batch in the file at $SENT and prints each item's id and chance.
BATCHES = {
    "python": """
import json, os, signal
from causaltime_client import Causaltime, CausaltimeError
signal.signal(signal.SIGINT, signal.default_int_handler)  # Tests that run in the background inherit deafness to it.
service, sent = Causaltime(os.environ["URL"]), json.load(open(os.environ["SENT"]))
for work in service.start("posterior", sent["job"]), service.batch([sent["job"] | {"id": 1}], finish=False):
    service.cancel(work)
    try:
        service.finish(work)
    except CausaltimeError as error:
        print(error.problem["status"], flush=True)
batch = service.batch(sent["items"], sent["defaults"])
for name, line in zip(service.table(batch).id, service.results(batch)):
    print(name, line["result"]["links"][0]["generative"])
service.cancel(batch)
""",
    "r": """
source("causaltime.R")
options(causaltime.url = Sys.getenv("URL"))
sent <- jsonlite::read_json(Sys.getenv("SENT"))
job <- causaltime_start("posterior", sent$job)
for (work in list(job, causaltime_batch(list(c(sent$job, id = 1)), finish = FALSE))) {
  causaltime_cancel(work)
  tryCatch(causaltime_finish(work), causaltime_error = function(error) writeLines(format(error$problem$status)))
}
flush(stdout())
batch <- causaltime_batch(sent$items, sent$defaults)
chances <- sapply(causaltime_results(batch), function(line) line$result$links$generative)
writeLines(paste(causaltime_table(batch)$id, format(chances, digits = 17)))
causaltime_cancel(batch)
""",
}


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    with FaultyService(tmp_path_factory.mktemp("faulty"), "embedded", log_waiters=1) as service:
        yield service


@pytest.mark.parametrize("trouble", ["restart", "interrupt"])
@pytest.mark.parametrize("language", BATCHES)
def test_a_batch_outlasts_a_restart_and_is_cancelled_by_an_interrupt(language, trouble, faulty, tmp_path):
    need((command := PROGRAMS[language][0])[0])
    faulty.reset()
    sent = batch_with(PAUSE, size=3, at=1) | {"job": plain_question(options={"seed": LONG})}
    for index, item in enumerate(sent["items"]):
        item["id"] = f"00{index}"
    (tmp_path / "sent.json").write_text(json.dumps(sent))
    variables = environment() | {"URL": faulty.url, "SENT": str(tmp_path / "sent.json"), "no_proxy": "127.0.0.1"}
    options = {"cwd": EXAMPLES / language, "env": variables, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([*command, BATCHES[language]], **options) as client:
        try:
            assert [client.stdout.readline(), client.stdout.readline()] == ["409\n"] * 2
            eventually(lambda: faulty.starts(PAUSE))
            url = faulty.get("/v1/batches").json()["batches"][0]["url"]
            if trouble == "interrupt":
                eventually(lambda: f"waiting for {url.rpartition('/')[2]}" in faulty.log())
                client.send_signal(signal.SIGINT)
                assert faulty.ended(url)["status"] == "cancelled"
                return
            kill_tree(faulty.processes["web"])
            faulty.go()
            faulty.revive()
            printed = [line.split() for line in client.communicate(timeout=60)[0].splitlines()]
        finally:
            client.kill()
    assert [(name, float(p)) for name, p in printed] == [(item["id"], chance_of_link(item)) for item in sent["items"]]
    assert (client.returncode, faulty.get(url).status_code) == (0, 404)


RATERS = {
    "python": """
import json, os
from causaltime_client import Causaltime
call = json.loads(os.environ["CALL"])
service = Causaltime(call["url"], call["key"])
print(service.fit({"m": service.batch(call["items"])}, call["ratings"])["models"][1]["pearson"])
""",
    "r": """
source("causaltime.R")
call <- jsonlite::parse_json(Sys.getenv("CALL"))
options(causaltime.url = call$url, causaltime.key = call$key)
ratings <- do.call(rbind, lapply(setNames(call$ratings, c("a", "b", "c")), as.data.frame))
cat(causaltime_fit(list(m = causaltime_batch(call$items)), ratings)$models$pearson[2])
""",
}


@pytest.mark.parametrize("language", RATERS)
def test_a_client_fits_ratings_to_links(language, lab, tmp_path):
    command, _ = PROGRAMS[language]
    need(command[0])
    model = {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.9, "background": {"rate": 0.05}}
    request = {"hypotheses": {"nodes": ["A", "B"]}, "model": model}
    timelines = [{"end": 9, "interventions": {"A": [1]}, "events": {"B": times}} for times in ([], [2.5], [4])]
    items = [request | {"id": at, "timelines": [timeline]} for at, timeline in enumerate(timelines)]
    observer = ct.Graphs(["A", "B"]), ct.Model(ct.Gamma(1.5, 0.5), 0.9, ct.Poisson(rate=0.05))
    chances = [ct.posterior(ct.Timeline(**timeline), *observer).links[0].generative for timeline in timelines]
    ratings = [{"trial": at, "part": "A->B", "rating": 100 * chance} for at, chance in enumerate(chances)]
    call = json.dumps({"url": lab.url, "key": SECRET_KEY, "items": items, "ratings": ratings})
    printed = run([*command, RATERS[language]], EXAMPLES / language, CALL=call)
    assert float(printed) == pytest.approx(1, abs=1e-6)
