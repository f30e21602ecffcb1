"""Refusals beyond every limit, with the web process held to 1 GB of address space. Linux only."""

import time
from collections.abc import Iterator

import orjson
import psutil

from benchmarks.serving import MODES, Client, running, web_process
from service.bodies import BATCH_BYTES, REQUEST_BYTES
from tests.bad_input.boundaries import BOUNDARIES
from tests.servers import Service

MEMORY_CAP = 2**30


def beyond_limits() -> Iterator[tuple[str, str, bytes]]:
    for name, boundary in BOUNDARIES.items():
        yield name, boundary.operation, orjson.dumps(boundary.body(boundary.beyond))
    for operation, limit, field in (("posterior", REQUEST_BYTES, b"timelines"), ("batches", BATCH_BYTES, b"items")):
        yield f"bytes of {operation}", operation, b" " * (limit + 1)
        for name, filler in (("empty objects", b"{},"), ("zeros", b"0,"), ("empty lists", b"[],")):
            yield (
                f"{operation} full of {name}",
                operation,
                b'{"%b":[%b0]}' % (field, filler * (limit // len(filler) - 20)),
            )
    yield "nesting", "posterior", b"[" * REQUEST_BYTES


def refuse(service: Service, operation: str, body: bytes) -> tuple[int, float, float]:
    """The status, the seconds to the answer, and those of them that the web process spent computing."""
    web = web_process(service)
    began, cpu = time.perf_counter(), sum(web.cpu_times()[:2])
    (response := Client(service.port).open(f"/v1/{operation}", body)).read()
    return response.status, time.perf_counter() - began, sum(web.cpu_times()[:2]) - cpu


def main() -> None:
    for mode in MODES:
        with running(mode) as service:
            web_process(service).rlimit(psutil.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
            for name, operation, body in beyond_limits():
                status, seconds, cpu = refuse(service, operation, body)
                size = len(body) / 2**20
                print(f"{mode}, {name} ({size:.1f} MB): {status} in {seconds:.2f} s, {cpu:.2f} s of CPU (target 1)")
    for name, boundary in BOUNDARIES.items():
        began = time.process_time()
        boundary.load(boundary.within)
        if (seconds := time.process_time() - began) > 0.1:
            print(f"{name}, just within the limit: made and taken in {seconds:.1f} s of CPU")
