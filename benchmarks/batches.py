"""Whole studies through HTTP, in both modes, and offline."""

import subprocess
import time
from typing import Any

from benchmarks.serving import MODES, Client, as_batch, cpu_seconds, running, trials, web_process
from causaltime.inference.posterior import posterior
from causaltime.kernels.work import Meter
from tests.servers import CAUSALTIME, Service
from workers.operations import OPERATIONS

STUDY = 1320


def engine_seconds(requests: list[dict[str, Any]]) -> float:
    questions = [OPERATIONS["posterior"].load(request | {"options": {"top": 5}}) for request in requests]
    for question in questions[:50]:
        posterior(question, Meter())
    began = time.process_time()
    for question in questions:
        posterior(question, Meter())
    return time.process_time() - began


def score(service: Service, requests: list[dict[str, Any]]) -> tuple[float, float, str]:
    """The wall and CPU seconds from sending to the last line of results, and where those are."""
    client, body = Client(service.port), as_batch(requests)
    began, used = time.perf_counter(), cpu_seconds(service)
    state = client.ask("/v1/batches", body)
    while state["status"] != "done":
        state = client.ask(state["url"])
    assert client.open(state["results_url"]).read().count(b"\n") == state["progress"]["done"] == len(requests)
    return time.perf_counter() - began, cpu_seconds(service) - used, state["results_url"]


def streaming_growth(service: Service, url: str) -> tuple[float, float]:
    """The megabytes that were streamed, and by how many the web process grew meanwhile."""
    web, streamed = web_process(service), 0
    before = most = web.memory_info().rss
    for query in ("", "?format=csv"):
        response = Client(service.port).open(url + query)
        while piece := response.read(2**18):
            streamed, most = streamed + len(piece), max(most, web.memory_info().rss)
    return streamed / 2**20, (most - before) / 2**20


def main() -> None:
    study, large, behind, live = trials(STUDY, 2), trials(10 * STUDY, 3), trials(10_000, 4), trials(600, 5)
    for mode in MODES:
        with running(mode) as service:
            seconds, cpu, small_url = score(service, study)
            print(f"{mode}, {STUDY:,} trials: {seconds:.2f} s (target 3)")
            added = 1000 * (cpu - engine_seconds(study)) / STUDY
            print(f"{mode}, CPU added to the engine's, all processes: {added:.2f} ms an item (target 1)")
            large_seconds, large_cpu, url = score(service, large)
            ratios = f"{large_seconds / seconds:.1f} times the time (target 11), {large_cpu / cpu:.1f} times the CPU"
            print(f"{mode}, ten times the items: {ratios}")
            for streamed, growth in (streaming_growth(service, small_url), streaming_growth(service, url)):
                print(f"{mode}, streaming {streamed:.0f} MB of results: the web process grows {growth:.1f} MB")
            client = Client(service.port)
            idle = client.median_ms(live[:300])
            state = client.ask("/v1/batches", as_batch(behind), wait=0)
            busy = client.median_ms(live[300:])
            assert client.ask(state["url"], wait=0)["status"] == "running"
            print(f"{mode}, live call behind 10,000 items: {busy:.1f} ms, {busy / idle:.2f} times idle (target 2)")
    began = time.perf_counter()
    subprocess.run([*CAUSALTIME, "score", "-"], input=as_batch(study), stdout=subprocess.DEVNULL, check=True)
    print(f"causaltime score, {STUDY:,} trials: {time.perf_counter() - began:.2f} s")
