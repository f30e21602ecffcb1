"""Fifty live clients and a stream of batches, while workers are killed and Redis is restarted.

python -m benchmarks.soak [seconds] runs it for longer than the usual 30 s.
"""

import itertools
import math
import statistics
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from typing import Any

import orjson

from benchmarks.serving import MODES, Client, as_batch, processes, running, trials
from causaltime.kernels.work import Meter
from tests.servers import Service
from workers.operations import OPERATIONS

CLIENTS = 50
KILL_EVERY = 20
RECOVERY_SECONDS = 60
BATCH_ITEMS = 200


class Soak:
    def __init__(self, service: Service, seconds: float) -> None:
        self.service, self.seconds, self.began = service, seconds, time.monotonic()
        self.trials = [trial | {"options": {"top": 5}} for trial in trials(BATCH_ITEMS, seed=6)]
        self.expected = [self.engine_result(trial) for trial in self.trials]
        self.serial = itertools.count(1)
        self.tally: Counter[str] = Counter()
        self.longest = 0.0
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
        client = Client(self.service.port)
        for index in itertools.islice(itertools.cycle(range(BATCH_ITEMS)), number * 4, None):
            if self.elapsed() > self.seconds:
                return
            if ended := self.see_through(client, "/v1/posterior", orjson.dumps(self.fresh(index))):
                self.check("jobs", index, ended)

    def batch_client(self) -> None:
        client = Client(self.service.port)
        while self.elapsed() < self.seconds:
            state = self.see_through(client, "/v1/batches", as_batch([self.fresh(i) for i in range(BATCH_ITEMS)]))
            if state:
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

    def make_trouble(self) -> None:
        kills = [(moment, "worker") for moment in range(KILL_EVERY // 2, int(self.seconds), KILL_EVERY)]
        restarts = [(self.seconds * share, "redis") for share in (0.22, 0.62)]
        lanes = itertools.cycle(["live", "bulk"])
        for moment, victim in [*sorted(kills + restarts), (self.seconds, None)]:
            while self.elapsed() < moment:
                self.memory.append(sum(process.memory_info().rss for process in processes(self.service, "web")) / 2**20)
                time.sleep(0.5)
            if victim == "redis":
                self.service.redis.stop()
                time.sleep(1)
                self.service.redis.start()
                self.count("Redis restarts")
            elif victim:
                self.service.processes[lane := next(lanes)].kill()
                self.service.processes[lane].wait()
                self.service.start(lane)
                self.count("workers killed")


def main(seconds: float = 30) -> None:
    if "deployed" not in MODES:
        return print("The soak needs redis-server.")
    with running("deployed") as service, ThreadPoolExecutor(CLIENTS + 2) as threads:
        soak = Soak(service, seconds)
        soak.began = time.monotonic()
        clients = [threads.submit(soak.live_client, number) for number in range(CLIENTS)]
        clients += [threads.submit(soak.batch_client) for _ in range(2)]
        soak.make_trouble()
        for client in clients:
            client.result()
        workers = max(process.memory_info().rss for process in processes(service, "live", "bulk")) / 2**20
        redis_mb = service.redis.client.info("memory")["used_memory"] / 2**20
    tally, fifth = soak.tally, len(soak.memory) // 5
    print(f"{seconds:.0f} s: " + ", ".join(f"{count:,} {what}" for what, count in sorted(tally.items())))
    faults = sum(count for what, count in tally.items() if what.split()[-1].isupper())
    print(f"lost, failed or wrong: {faults} (target 0); the longest wait: {soak.longest:.1f} s (target 60)")
    by_fifth = [f"{statistics.median(soak.memory[part * fifth :][:fifth]):.0f}" for part in range(5)]
    print(f"web processes, by fifths of the run: {', '.join(by_fifth)} MB (target: levels off)")
    print(f"at the end: the largest worker process {workers:.0f} MB, Redis {redis_mb:.0f} MB")


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
