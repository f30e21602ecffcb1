"""How long one key's trouble delays another: slow requests, a cancelled job, and an outage of Redis."""

import itertools
import time

import orjson

from benchmarks.serving import MODES, Client, as_batch, cpu_seconds, running, slow_request, trials
from tests.servers import Service, eventually

SECRETS = {name: f"the-secret-of-the-key-{name}" for name in ("polite", "greedy", "grasping")}
OUTAGE_SECONDS = 20
FRESH, SLOW = iter(trials(200, seed=9)), map(slow_request, itertools.count())


def small_batches(client: Client) -> str:
    times = [client.seconds("/v1/batches", as_batch(list(itertools.islice(FRESH, 5)))) for _ in range(3)]
    return f"{max(times):.2f} s"


def behind_greedy_keys(service: Service) -> None:
    polite, urls = Client(service.port, SECRETS["polite"]), []
    print(f"  the slowest of three five-item batches, idle: {small_batches(polite)}")
    for name in ("greedy", "grasping"):
        client = Client(service.port, SECRETS[name])
        urls += [(client, client.ask("/v1/posterior", orjson.dumps(next(SLOW)), wait=0)["url"]) for _ in range(20)]
        time.sleep(1.5)
        print(f"  behind {len(urls)} slow requests of {len(urls) // 20} key(s): {small_batches(polite)} (target 5)")
    for client, url in reversed(urls):
        client.open(url, method="DELETE").read()
    began = time.perf_counter()

    def is_idle() -> bool:
        used = cpu_seconds(service)
        time.sleep(0.1)
        return cpu_seconds(service) - used < 0.015

    eventually(is_idle)
    print(f"  from cancelling them to idle workers: {time.perf_counter() - began - 0.1:.2f} s (target 1)")


def after_an_outage(service: Service) -> None:
    service.redis.stop()
    time.sleep(OUTAGE_SECONDS)
    service.redis.start()
    eventually(lambda: service.get("/readyz").ok)
    seconds = Client(service.port, SECRETS["polite"]).seconds("/v1/posterior", orjson.dumps(next(FRESH)))
    print(f"  the first live call once ready, after {OUTAGE_SECONDS} s without Redis: {seconds:.2f} s")


def main() -> None:
    for mode, workers in itertools.product(MODES, (1, 2)):
        print(f"{mode}, {workers} bulk:")
        with running(mode, bulk_processes=workers, api_keys=",".join(map(":".join, SECRETS.items()))) as service:
            behind_greedy_keys(service)
            if service.redis and workers == 1:
                after_an_outage(service)
