"""Whether the busiest processes' memory levels off: python -m benchmarks.memory [REQUESTS [MODE]]"""

import sys

import orjson

from benchmarks.serving import MODES, Client, processes, running, trials, web_process

PARTS = 10


def main(requests: int = 20_000, modes: tuple[str, ...] = MODES) -> None:
    asked = trials(500, seed=7)
    for mode in modes:
        with running(mode) as service:
            client, sizes = Client(service.port), []
            family = processes(service, *service.processes)
            for serial in range(1, requests + 1):
                # Naming a node to ignore keeps a trial from the cache.
                body = asked[serial % len(asked)] | {"options": {"top": 5, "ignore": [f"unseen-{serial}"]}}
                client.seconds("/v1/posterior", orjson.dumps(body))
                if serial % (requests // PARTS) == 0:
                    sizes.append({process: process.memory_info().rss / 2**20 for process in family})
            busiest = sorted(family, key=lambda process: -sum(process.cpu_times()[:2]))[:3]
            web = web_process(service)
        print(f"{mode}, MB after each {requests // PARTS:,} requests (target: levels off)")
        for process in busiest:
            print(f"  {'web' if process == web else 'other':6}", *(f"{size[process]:6.1f}" for size in sizes))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 20_000, tuple(sys.argv[2:]) or MODES)
