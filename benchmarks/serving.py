"""What the benchmarks of the service share: trials, a lean client, and the accounting of processes."""

import http.client
import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import orjson
import psutil

from tests.servers import Service

MODES = ("embedded", "deployed") if shutil.which("redis-server") else ("embedded",)


def trials(count: int, seed: int) -> list[dict[str, Any]]:
    """45 s of six interventions on a random device of three or four nodes, which may have loops."""
    rng = np.random.default_rng(seed)
    made: list[dict[str, Any]] = []
    while len(made) < count:
        nodes, shape = list("ABCD"[: rng.integers(3, 5)]), int(rng.choice([5, 200]))
        effects = {cause: [node for node in nodes if node != cause and rng.random() < 0.3] for cause in nodes}
        pending = [(str(rng.choice(nodes)), round(rng.uniform(0, 40), 3)) for _ in range(6)]
        interventions = {node: [moment for other, moment in pending if other == node] for node in nodes}
        events: dict[str, list[float]] = {node: [] for node in nodes}
        while pending and sum(map(len, events.values())) <= 120:
            cause, moment = pending.pop()
            for effect in effects[cause]:
                if rng.random() < 0.9 and (later := round(moment + rng.gamma(shape, 1.5 / shape), 3)) < 45:
                    events[effect].append(later)
                    pending.append((effect, later))
        if not pending:
            timeline = {"end": 45, "start": 0, "interventions": interventions, "events": events}
            model = {"delay": {"mean": 1.5, "shape": shape}, "strength": 0.9, "background": "none"}
            made.append({"timelines": [timeline], "hypotheses": {"nodes": nodes}, "model": model})
    return made


def slow_request(serial: int) -> dict[str, Any]:
    """Four busy nodes with no model, at a tight tolerance: many seconds of work."""
    rng = np.random.default_rng(serial)
    events = {node: np.sort(rng.uniform(0, 120, 30)).round(3).tolist() for node in "ABCD"}
    timeline = {"start": 0, "end": 120, "events": events}
    return {"timelines": [timeline], "hypotheses": {"nodes": list("ABCD")}, "options": {"tolerance": 0.005}}


def as_batch(requests: list[dict[str, Any]]) -> bytes:
    return orjson.dumps({"items": [{"id": index, **request} for index, request in enumerate(requests)]})


@contextmanager
def running(mode: str, **settings: Any) -> Iterator[Service]:
    """One live worker and two bulk, unless told otherwise."""
    settings = {"bulk_processes": 2, **settings}
    with tempfile.TemporaryDirectory() as folder, Service(folder, mode, **settings) as service:
        yield service


class Client:
    """One kept connection, with so little overhead that the server's time is what shows."""

    def __init__(self, port: int, secret: str = "") -> None:
        self.key = {"Authorization": f"Bearer {secret}"} if secret else {}
        self.connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)

    def open(
        self, path: str, body: bytes | None = None, wait: float = 60, method: str = ""
    ) -> http.client.HTTPResponse:
        headers = {"Content-Type": "application/json", "Prefer": f"wait={wait}", **self.key}
        self.connection.request(method or ("POST" if body else "GET"), path, body, headers)
        return self.connection.getresponse()

    def ask(self, path: str, body: bytes | None = None, wait: float = 60) -> Any:
        return orjson.loads(self.open(path, body, wait).read())

    def seconds(self, path: str, body: bytes) -> float:
        began = time.perf_counter()
        response = self.open(path, body)
        answer = response.read()
        assert response.status == 200, answer
        return time.perf_counter() - began

    def median_ms(self, requests: list[dict[str, Any]]) -> float:
        return 1000 * statistics.median(self.seconds("/v1/posterior", orjson.dumps(request)) for request in requests)


def processes(service: Service, *names: str) -> list[psutil.Process]:
    """Those named and their children, or else all of them, Redis included."""
    parents = [service.processes[name] for name in names or service.processes]
    if service.redis and not names:
        parents.append(service.redis.process)
    found = []
    for parent in parents:
        with suppress(psutil.NoSuchProcess):
            found += [process := psutil.Process(parent.pid), *process.children(recursive=True)]
    return found


def web_process(service: Service) -> psutil.Process:
    return processes(service, "web")[0 if service.mode == "embedded" else 1]


def cpu_seconds(service: Service) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes(service))
