"""Fifty live clients and a stream of batches, beside a greedy key and stalled clients.

Meanwhile workers are killed, Redis is restarted, and halfway the service is upgraded.
python -m benchmarks.soak [SECONDS [FOLDER]] runs it for longer than the usual 40 s, and starts on FOLDER's version.
"""

import itertools
import math
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.client import HTTPException
from pathlib import Path
from typing import Any

import orjson

from benchmarks.serving import MODES, Client, as_batch, processes, running, slow_request, trials, web_process
from causaltime.kernels.work import Meter
from tests.servers import ROOT, Service, kill_tree
from tests.service.stalling import beginnings, stall
from workers.operations import OPERATIONS
from workers.runners.resources import allow_many_files

CLIENTS = 50
KILL_EVERY = 20
RECOVERY_SECONDS = 60
BATCH_ITEMS = 200
GREEDY_JOBS, STALLED = 20, 200
OURS, GREEDY = "the-secret-of-the-polite-key", "the-secret-of-the-greedy-key"


class Soak:
    def __init__(self, service: Service, seconds: float) -> None:
        self.service, self.seconds, self.began = service, seconds, time.monotonic()
        self.trials = [trial | {"options": {"top": 5}} for trial in trials(BATCH_ITEMS, seed=6)]
        self.expected = [self.engine_result(trial) for trial in self.trials]
        self.serial = itertools.count(1)
        self.tally: Counter[str] = Counter()
        self.longest = 0.0
        self.versions: set[str] = set()
        self.results_url = ""
        self.memory: list[float] = []
        self.lock = threading.Lock()

    @staticmethod
    def engine_result(trial: dict[str, Any]) -> Any:
        operation = OPERATIONS["posterior"]
        return orjson.loads(operation.answer(operation.load(trial), Meter(), "").body)

    def elapsed(self) -> float:
        return time.monotonic() - self.began

    def count(self, what: str) -> None:
        with self.lock:
            self.tally[what] += 1

    def fresh(self, index: int) -> dict[str, Any]:
        """A trial that is not cached: naming a node to ignore changes the request, and not the answer."""
        return self.trials[index] | {"options": {"top": 5, "ignore": [f"unseen-{next(self.serial)}"]}}

    def check(self, kind: str, index: int, ended: dict[str, Any]) -> None:
        if "result" not in ended:
            return self.count(f"{kind} FAILED")
        pairs = zip(ended["result"]["links"], self.expected[index]["links"], strict=True)
        right = all(math.isclose(ours["generative"], theirs["generative"], abs_tol=1e-9) for ours, theirs in pairs)
        self.count(f"{kind} right" if right else f"{kind} WRONG")
        self.versions.add(ended["result"]["version"])

    def ask(self, client: Client, path: str, body: bytes | None = None) -> Any:
        try:
            return client.ask(path, body, wait=3)
        except (OSError, HTTPException):
            client.connection.close()
            return {"status": 503}

    def see_through(self, client: Client, path: str, body: bytes) -> dict[str, Any] | None:
        """The final state of some work, or None if it was turned away or lost."""
        sent = time.monotonic()
        state = self.ask(client, path, body)
        if state["status"] in (429, 503):
            self.count("turned away")
            return time.sleep(0.5)
        url = state.get("url")
        while state["status"] in ("queued", "running", 503) and time.monotonic() < sent + RECOVERY_SECONDS:
            time.sleep(0.1)
            state = self.ask(client, url)
        self.longest = max(self.longest, time.monotonic() - sent)
        return self.count("LOST") if state["status"] in ("queued", "running", 404, 503) else state

    def live_client(self, number: int) -> None:
        client = Client(self.service.port, OURS)
        for index in itertools.islice(itertools.cycle(range(BATCH_ITEMS)), number * 4, None):
            if self.elapsed() > self.seconds:
                return
            if ended := self.see_through(client, "/v1/posterior", orjson.dumps(self.fresh(index))):
                self.check("jobs", index, ended)

    def batch_client(self) -> None:
        client = Client(self.service.port, OURS)
        while self.elapsed() < self.seconds:
            state = self.see_through(client, "/v1/batches", as_batch([self.fresh(i) for i in range(BATCH_ITEMS)]))
            if state:
                self.results_url = state["results_url"]
                lines = self.results(client, state["results_url"])
                if [line.get("id") for line in lines] != list(range(BATCH_ITEMS)):
                    self.count("LOST")
                    continue
                for line in lines:
                    self.check("items", line["id"], line)

    def results(self, client: Client, url: str) -> list[Any]:
        deadline = time.monotonic() + RECOVERY_SECONDS
        while time.monotonic() < deadline:
            try:
                response = client.open(url)
                text = response.read()
                if response.status != 503:
                    return [orjson.loads(line) for line in text.splitlines()]
            except (OSError, HTTPException):
                client.connection.close()
            time.sleep(0.5)
        return []

    def greedy_client(self) -> None:
        """It walks away from its slow requests. At the end, each must be done, or still there to be cancelled."""
        client = Client(self.service.port, GREEDY)
        urls = [client.ask("/v1/posterior", orjson.dumps(slow_request(n)), wait=0)["url"] for n in range(GREEDY_JOBS)]
        time.sleep(self.seconds - self.elapsed())
        client.connection.close()
        for url in urls:
            status = orjson.loads(client.open(url, method="DELETE").read())["status"]
            self.count(f"slow jobs {status}" if status in ("done", "cancelled") else "LOST")

    def stalled_clients(self) -> None:
        """From shortly before the upgrade, a new crowd every ten seconds, none of which ever leaves."""
        time.sleep(0.45 * self.seconds)
        with ExitStack() as crowd:
            while self.elapsed() < self.seconds:
                kinds = itertools.cycle(beginnings(self.results_url or "/openapi.json", OURS).values())
                for beginning in itertools.islice(kinds, STALLED):
                    with suppress(OSError):
                        crowd.enter_context(stall(self.service.port, beginning))
                        self.count("stalled clients")
                time.sleep(min(10, max(0, self.seconds - self.elapsed())))

    def upgrade(self) -> None:
        """In the harshest way: every old process is killed, with its queues full, and then the new ones start."""
        for process in self.service.processes.values():
            kill_tree(process)
        self.service.source = ROOT
        for name in self.service.processes:
            self.service.start(name)
        self.count("upgrades")

    def make_trouble(self) -> None:
        kills = [(moment, "worker") for moment in range(KILL_EVERY // 2, int(self.seconds), KILL_EVERY)]
        restarts = [(self.seconds * share, "redis") for share in (0.15, 0.8)]
        lanes = itertools.cycle(["live", "bulk"])
        for moment, victim in [*sorted([*kills, *restarts, (self.seconds / 2, "version")]), (self.seconds, None)]:
            while self.elapsed() < moment:
                with suppress(IndexError):  # It has yet to start.
                    self.memory.append(web_process(self.service).memory_info().rss / 2**20)
                time.sleep(0.5)
            if victim == "version":
                self.upgrade()
            elif victim and not self.service.redis:
                continue
            elif victim == "redis":
                self.service.redis.stop()
                time.sleep(1)
                self.service.redis.start()
                self.count("Redis restarts")
            elif victim:
                self.service.processes[lane := next(lanes)].kill()
                self.service.processes[lane].wait()
                self.service.start(lane)
                self.count("workers killed")


def earlier_version(folder: Path) -> Path:
    """This source, less one line."""
    for package in ("service", "workers", "schemas", "causaltime"):
        shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / "schemas/__init__.py").write_text("")
    return folder


def main(seconds: float = 40, source: Path | None = None) -> None:
    allow_many_files()
    with tempfile.TemporaryDirectory() as folder:
        source = source or earlier_version(Path(folder))
        for mode in MODES:
            run_soak(mode, seconds, source)


def run_soak(mode: str, seconds: float, source: Path) -> None:
    keys = f"ours:{OURS},greedy:{GREEDY}"
    with running(mode, source=source, api_keys=keys) as service, ThreadPoolExecutor(CLIENTS + 4) as threads:
        soak = Soak(service, seconds)
        soak.began = time.monotonic()
        clients = [threads.submit(soak.live_client, number) for number in range(CLIENTS)]
        others = (soak.batch_client, soak.batch_client, soak.greedy_client, soak.stalled_clients)
        clients += [threads.submit(client) for client in others]
        soak.make_trouble()
        for client in clients:
            client.result()
        largest = max(process.memory_info().rss for process in processes(service)) / 2**20
    tally, fifth = soak.tally, len(soak.memory) // 5
    print(f"{mode}, {seconds:.0f} s: " + ", ".join(f"{count:,} {what}" for what, count in sorted(tally.items())))
    faults = sum(count for what, count in tally.items() if what.split()[-1].isupper())
    print(f"lost, failed or wrong: {faults} (target 0); the longest wait: {soak.longest:.1f} s (target 60)")
    by_fifth = [f"{statistics.median(soak.memory[part * fifth :][:fifth]):.0f}" for part in range(5)]
    print(f"the web process, by fifths of the run: {', '.join(by_fifth)} MB (target: levels off)")
    print(f"{len(soak.versions)} versions answered; the largest process at the end: {largest:.0f} MB")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:2]), *map(Path, sys.argv[2:]))
