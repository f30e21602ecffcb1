"""One request at a time through HTTP, in both modes."""

import statistics
import subprocess
import sys
import time

import orjson
from flask import Flask, request

from benchmarks.serving import MODES, Client, running, trials
from tests.servers import CAUSALTIME, eventually, free_port, kill_tree

bare = Flask(__name__)


@bare.post("/")
def bare_route() -> dict[str, int]:
    return {"bytes": len(request.get_data())}


def serve_bare(port: int) -> subprocess.Popen[bytes]:
    """A Flask route that does nothing, under gunicorn's threads."""
    options = [f"--bind=127.0.0.1:{port}", "--threads=64", "--keep-alive=75", "--no-control-socket"]
    command = [sys.executable, "-m", "gunicorn", *options, "benchmarks.latency:bare"]
    return subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True)  # Scheduled as ours is.


def main() -> None:
    requests = trials(500, seed=1)
    bodies = [orjson.dumps(asked) for asked in requests]
    for mode in MODES:
        baseline = serve_bare(port := free_port())
        try:
            with running(mode) as service:
                eventually(lambda: service.http.post(f"http://127.0.0.1:{port}/"))
                ours, theirs = Client(service.port), Client(port)
                fresh = [1000 * ours.seconds("/v1/posterior", body) for body in bodies]
                pairs = [(ours.seconds("/v1/posterior", body), theirs.seconds("/", body)) for body in bodies * 4]
                respelled = [1000 * ours.seconds("/v1/posterior", body + b" ") for body in bodies]
        finally:
            kill_tree(baseline)
        cached, floor = (1000 * statistics.median(times) for times in zip(*pairs, strict=True))
        print(f"{mode}, uncached: median {statistics.median(fresh):.1f} ms (target 8), slowest {max(fresh):.0f} ms")
        print(f"{mode}, cached: {cached:.2f} ms, {cached / floor:.2f} times a bare route's {floor:.2f} ms (target 2)")
        print(f"{mode}, cached under another spelling: {statistics.median(respelled):.2f} ms")
    times = []
    for body in bodies[:5]:
        began = time.perf_counter()
        subprocess.run([*CAUSALTIME, "score", "-"], input=body, stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - began)
    print(f"causaltime score, one trial: {statistics.median(times):.2f} s (target 0.4)")
