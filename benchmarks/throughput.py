"""Small uncached trials a second, by how many clients ask at once.

python -m benchmarks.throughput FOLDER sets them beside those of another version's source, round by round.
"""

import asyncio
import itertools
import statistics
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import orjson

from benchmarks.serving import MODES, cpu_seconds, running, trials
from tests.servers import ROOT, Service

CLIENTS = (8, 32, 64, 256)
ROUNDS, SECONDS = 7, 1.0
BODIES = (
    orjson.dumps(trial | {"options": {"top": 5, "ignore": [f"unseen-{serial}"]}})
    for serial, trial in enumerate(itertools.cycle(trials(200, seed=1)))
)


async def ask_until(port: int, deadline: float) -> int:
    """How many answers it got. It is as lean as a client can be, since it shares the server's cores."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    answers, job = 0, {"status": "done"}
    while job["status"] != "done" or time.monotonic() < deadline:
        target, body = ("POST /v1/posterior", next(BODIES)) if job["status"] == "done" else (f"GET {job['url']}", b"")
        headers = f"Host: localhost\r\nPrefer: wait=60\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        writer.write(f"{target} HTTP/1.1\r\n{headers}\r\n\r\n".encode() + body)
        head = await reader.readuntil(b"\r\n\r\n")
        job = orjson.loads(await reader.readexactly(int(head.partition(b"Content-Length: ")[2].split()[0])))
        answers += job["status"] == "done"
        if job["status"] == 503:
            job = {"status": "done"}
    writer.close()
    return answers


def measure(service: Service, clients: int) -> tuple[float, float]:
    """Answers a second, and the service's processor milliseconds for each."""

    async def ask_all() -> list[int]:
        return await asyncio.gather(*(ask_until(service.port, began + SECONDS) for _ in range(clients)))

    began, used = time.monotonic(), cpu_seconds(service)
    answers = sum(asyncio.run(ask_all()))
    return answers / (time.monotonic() - began), 1000 * (cpu_seconds(service) - used) / answers


def main(*others: Path) -> None:
    for mode in MODES:
        with ExitStack() as stack:
            services = {
                source: stack.enter_context(running(mode, source=source, web_processes=2)) for source in (ROOT, *others)
            }
            cases = list(itertools.product(CLIENTS, services))
            rounds = [{case: measure(services[case[1]], case[0]) for case in cases} for _ in range(ROUNDS)]
        for source in services:
            rates, costs = (
                [statistics.median(each[clients, source][part] for each in rounds) for clients in CLIENTS]
                for part in (0, 1)
            )
            print(f"{mode}, {'this version' if source == ROOT else source}:")
            for clients, rate, cost in zip(CLIENTS, rates, costs, strict=True):
                share = f"{rate / max(rates):.0%} of the best{' (target 90%)' * (clients >= 64)}"
                print(f"  {clients:3} clients: {rate:4.0f} a second, {cost:.2f} ms of processor each, {share}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
