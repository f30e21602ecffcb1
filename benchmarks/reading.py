"""Reading requests and tables, and writing results."""

import gc
import time
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np
import orjson

from causaltime.inference.posterior import posterior as infer
from causaltime.kernels.work import Meter
from schemas import posterior, tidy
from schemas.tables import Upload, read_batch

MODEL = {"delay": {"mean": 1.5, "sd": 0.4}, "strength": 0.9, "background": {"rate": 0.1}}
SETTINGS = {"hypotheses": {"nodes": list("ABCD")}, "model": MODEL}
SCHEMA = posterior.RequestSchema()


def seconds(work: Callable[[], Any], number: int = 1) -> float:
    return min(timeit.repeat(work, gc.enable, time.process_time, repeat=5, number=number)) / number


def timeline(rng: np.random.Generator, events: int, end: float) -> dict[str, Any]:
    def times(count: int) -> list[float]:
        return rng.uniform(0, end, count).round(3).tolist()

    return {
        "start": 0,
        "end": end,
        "interventions": {node: times(2) for node in "AB"},
        "events": {node: times(events // 3) for node in "BCD"},
    }


def check(request: dict[str, Any]) -> bytes:
    return orjson.dumps(posterior.resolved(SCHEMA.load(request)), option=orjson.OPT_SERIALIZE_NUMPY)


def event_log(rng: np.random.Generator, rows: int) -> Upload:
    nodes, times = rng.choice(list("ABCD"), rows), rng.uniform(0, 45, rows)
    lines = (f"t{row // 25},{nodes[row]},{times[row]:.3f},event\n" for row in range(rows))
    return Upload("events.csv", ("timeline,node,time,kind\n" + "".join(lines)).encode())


def main() -> None:
    rng = np.random.default_rng(0)
    trial = {**SETTINGS, "timelines": [timeline(rng, 30, 45)]}
    question = SCHEMA.load(trial)
    answer = infer(question, Meter())
    both = seconds(lambda: check(trial), 100) + seconds(lambda: posterior.result(question, answer), 100)
    print(f"load, resolve and write a 4-node trial with 64 structures: {both * 1e3:.2f} ms (target 0.5 ms)")

    def growth(what: str, size: int, work: Callable[[Any], Any], make: Callable[[int], Any]) -> None:
        small, large = make(size // 10), make(size)
        took = seconds(lambda: work(large))
        ratio = took / seconds(lambda: work(small))
        print(f"{size:,} {what}: {took * 1e3:.0f} ms, {ratio:.1f} times the cost of a tenth (target 12 at most)")

    growth("times", 100_000, check, lambda size: {**SETTINGS, "timelines": [timeline(rng, size, 10.0 * size)]})
    growth("timelines", 10_000, check, lambda size: {**SETTINGS, "timelines": [timeline(rng, 3, 9)] * size})
    growth(
        "table rows", 300_000, lambda log: read_batch(SETTINGS, {"end": 45}, [log]), lambda size: event_log(rng, size)
    )
    line = {"id": "t", "result": posterior.result(question, answer)}
    growth("results as CSV", 10_000, lambda lines: list(tidy.csv_chunks(lines)), lambda size: [line] * size)
