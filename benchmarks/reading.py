"""Reading requests and tables, and writing results."""

import csv
import gc
import gzip
import io
import multiprocessing
import resource
import tempfile
import time
import timeit
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import xlsxwriter

from causaltime.inference.posterior import posterior as infer
from causaltime.kernels.work import Meter
from schemas import posterior, tidy
from schemas.tables import Upload, read_batch

MODEL = {"delay": {"mean": 1.5, "sd": 0.4}, "strength": 0.9, "background": {"rate": 0.1}}
SETTINGS = {"hypotheses": {"nodes": list("ABCD")}, "model": MODEL}
HEADER = ("timeline", "node", "time", "kind")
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


def event_rows(rows: int) -> list[tuple[Any, ...]]:
    rng = np.random.default_rng(0)
    nodes, times = rng.choice(list("ABCD"), rows).tolist(), rng.uniform(0, 45, rows).round(3).tolist()
    return [(f"t{row // 25}", nodes[row], times[row], "event") for row in range(rows)]


def as_csv(rows: Iterable[Iterable[Any]], header: Iterable[str] = HEADER, separator: str = ",") -> bytes:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([header, *rows])
    return text.getvalue().encode()


def as_dates(rows: list[tuple[Any, ...]]) -> bytes:
    return as_csv((name, node, f"2024-03-31T10:00:{time:06.3f}+02:00", kind) for name, node, time, kind in rows)


def as_lists(rows: list[tuple[Any, ...]]) -> bytes:
    return as_csv(((at, [time, time + 1]) for at, (*_, time, _) in enumerate(rows)), ("timeline", "A"))


def as_workbook(rows: list[tuple[Any, ...]]) -> bytes:
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER, *rows]):
            sheet.write_row(number, 0, row)
    return file.getvalue()


PLAIN = {"end": 45}
FORMATS: dict[str, tuple[int, dict[str, Any], Callable[[list[tuple[Any, ...]]], bytes]]] = {
    "CSV": (1_000_000, PLAIN, as_csv),
    "gzipped CSV": (1_000_000, PLAIN, lambda rows: gzip.compress(as_csv(rows), 1)),
    "CSV with decimal commas": (1_000_000, PLAIN, lambda rows: as_csv(rows, separator=";").replace(b".", b",")),
    "CSV with dates": (1_000_000, {"start": "2024-03-31T08:00:00Z", "end": "2024-03-31T08:00:45Z"}, as_dates),
    "CSV with a trial in each": (100_000, {"end": 46, "series": [{"column": "A"}]}, as_lists),
    "JSON": (1_000_000, PLAIN, lambda rows: orjson.dumps([dict(zip(HEADER, row, strict=True)) for row in rows])),
    "a workbook": (300_000, PLAIN, as_workbook),
}


def table_cost(table: dict[str, Any], file: Path) -> tuple[float, float]:
    """Run in a fresh process: the processor seconds to read a file, a workbook's reader included, and peak MB."""

    def used() -> tuple[float, float]:
        both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
        return sum(each.ru_utime + each.ru_stime for each in both), both[0].ru_maxrss / 1024

    before = used()
    read_batch(SETTINGS, table, [Upload("events", file.read_bytes())])
    after = used()
    return after[0] - before[0], after[1] - before[1]


def tables() -> None:
    fresh = ProcessPoolExecutor(1, multiprocessing.get_context("forkserver"), max_tasks_per_child=1)
    with fresh, tempfile.TemporaryDirectory() as folder:
        for name, (size, table, save) in FORMATS.items():
            costs = []
            for rows in (size // 10, size):
                (file := Path(folder, "events")).write_bytes(save(event_rows(rows)))
                costs.append(min(fresh.submit(table_cost, table, file).result() for _ in range(3)))
            (small_time, small_memory), (took, memory) = costs
            print(
                f"{size:,} rows of {name}: {took:.2f} s and {memory:.0f} MB, {took / small_time:.1f} and "
                f"{memory / small_memory:.1f} times a tenth (targets: 12 times at most; 2 s for CSV)"
            )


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
    line = {"id": "t", "result": posterior.result(question, answer)}
    growth(
        "results as CSV",
        10_000,
        lambda lines: list(tidy.csv_chunks(lines, posterior.BATCH.tables["link"])),
        lambda size: [line] * size,
    )
    tables()
