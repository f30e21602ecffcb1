"""Have version 0.1.0 write the stores that the upgrade tests start from, and say what it would have answered.

git worktree add ../release fb41d07 && pip install waitress
python -m tests.upgrade.make_fixtures ../release
"""

import json
import sys
import tempfile
from pathlib import Path

import psutil

from tests.servers import Service, eventually, kill_tree
from tests.upgrade.stores import FIXTURES, SECRET, save

REFERENCE = "the-secret-of-a-key-that-sees-everything-through"
SPACE = {"causes": ["A"], "effects": ["B"]}
STATED = {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 0.9, "background": {"rate": 0.05}}
MODELS = [
    STATED,
    {},
    {"strength": 0.8},
    {"delay": {"mean": 1.5}},
    {"delay": {"shape": 4}, "background": "none"},
    {"delay": STATED["delay"], "background": {"shape": 3}},
    {"delay": STATED["delay"], "background": {"mean": 20}},
    [{"delay": [], "background": [], "strength": [0.7]}],  # As R writes it.
    {"delay": [{"sd": [0.5]}], "background": ["none"]},
]


def timelines(end):
    return [
        {"end": 6, "interventions": {"A": [1]}, "events": {"B": [2.3]}},
        {"start": 2, "end": end, "interventions": {"A": [3, 7]}, "events": {"B": [4.4, 8.7]}},
    ]


def question(end, **fields):
    return {"timelines": timelines(end), "hypotheses": SPACE, **fields}


def batch(end, models, **defaults):
    items = [{"id": n, "timelines": timelines(end + n), "model": model} for n, model in enumerate(models)]
    return {"defaults": {"hypotheses": SPACE, **defaults}, "items": items}


FINISHED = {
    "finished job": ("posterior", question(11, model=STATED)),
    "finished batch": ("batches", batch(12, [STATED])),
}
HALF_DONE = {"half-done batch": ("batches", batch(13, [{}, {}, *MODELS, {"strength": 2}]))}
QUEUED = {
    "posterior": ("posterior", question(30, model=STATED)),
    "posterior with no model": ("posterior", question(31)),
    "interventions": (
        "interventions",
        question(32, model=STATED, plan={"trial_end": 40, "horizon": 4, "step": 1, "futures": 16}),
    ),
    "simulate": (
        "simulate",
        {
            "structure": {"links": [{"cause": "A", "effect": "B"}, {"cause": "C", "effect": "B"}]},
            "model": STATED,
            "timeline": {"end": 10, "interventions": {"A": [1]}},
            "options": {"seed": 1},
        },
    ),
    "queued batch": ("batches", batch(33, [{}, {"peak": 0.5}], scheme="rate", model={"delay": {"shape": 4}})),
}


def send(service, secret, path, body, wait):
    response = service.post(f"/v1/{path}", body, wait=wait, headers={"Authorization": f"Bearer {secret}"})
    assert response.status_code == (200 if wait else 202), response.text
    return response.json()


def answers(service, path, body):
    """The gist of each result."""
    state, key = send(service, REFERENCE, path, body, 60), {"Authorization": f"Bearer {REFERENCE}"}
    lines = (
        map(json.loads, service.get(state["results_url"], headers=key).iter_lines()) if "progress" in state else [state]
    )
    return [
        {name: line["result"][name] for name in ("settings", "links") if name in line["result"]}
        if "result" in line
        else {"status": line["error"]["status"]}
        for line in lines
    ]


def write_store(folder, mode, release):
    with Service(folder, mode, source=release, api_keys=f"lab:{SECRET}") as service:
        service.http.headers["Authorization"] = f"Bearer {SECRET}"
        version = service.get("/v1/info").json()["version"]
        urls = {name: send(service, SECRET, *work, 60)["url"] for name, work in FINISHED.items()}
        parents = [
            psutil.Process(service.processes[name].pid) for name in (["live", "bulk"] if service.redis else ["web"])
        ]
        urls |= {name: send(service, SECRET, *work, 0)["url"] for name, work in HALF_DONE.items()}
        eventually(lambda: service.get(urls["half-done batch"]).json()["progress"]["done"])
        for parent in parents:
            for worker in parent.children():
                worker.suspend()
        urls |= {name: send(service, SECRET, *work, 0)["url"] for name, work in QUEUED.items()}
        assert service.get(urls["half-done batch"]).json()["status"] == "running"
        for process in service.processes.values():
            kill_tree(process)
        return {"version": version, "saved_at": save(service), "urls": urls}


def main(release):
    with tempfile.TemporaryDirectory() as folder, Service(folder, source=release, api_keys=f"a:{REFERENCE}") as service:
        manifest = {
            "answers": {name: answers(service, *work) for name, work in (FINISHED | HALF_DONE | QUEUED).items()}
        }
    for mode in ("embedded", "deployed"):
        with tempfile.TemporaryDirectory() as folder:
            manifest[mode] = write_store(folder, mode, release)
    (FIXTURES / "manifest.json").write_text(json.dumps(manifest) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
