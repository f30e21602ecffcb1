"""Every operation and scheme, on awkward shapes too, through the engine, the command line and HTTP in both modes."""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import orjson

from benchmarks.devices import simulated
from benchmarks.fits import experiment
from benchmarks.serving import MODES, Client, running
from causaltime.kernels.work import Meter
from workers.operations import OPERATIONS, dumps, warm_up

MODEL = {"delay": {"mean": 2, "shape": 6}, "strength": 0.7, "background": {"rate": 0.05}}
WIDE = {"delay": {"mean": 10, "shape": 2}, "strength": 0.7, "background": {"rate": 0.3}}
WINDOWS = MODEL | {"background": {"rate": 0.3}, "prevention": {"mean": 2, "sd": 0.7}}
CHAIN, THREE = ["AB", "BC"], {"nodes": list("ABC")}
FOUR_CAUSES = {"causes": list("ABCD"), "effects": ["E"], "relations": ["generative", "preventative"]}
PREVENTED = ["AE", ("B", "E", "preventative"), ("C", "E", "preventative")]


def question(links, model, end, hypotheses, acts, count=1):
    more = {"effects": hypotheses.get("nodes") or hypotheses["effects"], "random_interventions": {"counts": acts}}
    timelines = simulated(links, model, end, 11, count=count, **more)
    return {"timelines": timelines, "hypotheses": hypotheses, "model": model}


def workloads():
    small = question(CHAIN, MODEL, 40, THREE, {"A": 3, "B": 2})
    preventers = question(PREVENTED, WINDOWS, 60, FOUR_CAUSES, dict.fromkeys("ABCD", 8))
    shapes = {
        "one small trial": small,
        "10,000 episodes": question(CHAIN, MODEL, 10, THREE, {"A": 1}, 10_000),
        "a long timeline": question(CHAIN, MODEL, 300_000, THREE, {"A": 10}),
        "wide delays, dense events": question(CHAIN, WIDE, 200, THREE, {"A": 3}),
        "twelve nodes": question([*CHAIN, "CD"], MODEL, 400, {"nodes": list("ABCDEFGHIJKL")}, {"A": 3}),
        "four preventers": preventers,
    }
    for name, body in shapes.items():
        for scheme in ("event", "rate"):
            yield f"{name}, {scheme}", "posterior", body | {"scheme": scheme}
    yield "four preventers, summary", "posterior", preventers | {"scheme": "summary"}
    links = [{"cause": cause, "effect": effect} for cause, effect in CHAIN]
    device = {"structure": {"links": links}, "model": MODEL, "timeline": {"end": 40, "interventions": {"A": [1, 9]}}}
    yield "simulate 1,000 trials", "simulate", device | {"count": 1000, "options": {"seed": 1}}
    yield "choose an intervention", "interventions", small | {"plan": {"trial_end": 60, "horizon": 6, "step": 1}}
    yield "fit 100 people", "fits", experiment(100, 18, 9)


def in_process(operation, body):
    began, row = time.perf_counter(), OPERATIONS[operation]
    outcome = row.answer(row.load(orjson.loads(body)), Meter(), "")
    assert outcome.status == 200, outcome
    return time.perf_counter() - began


def by_command(operation, body):
    """Seconds, and peak megabytes. A small go-between starts it, since a child inherits its parent's peak."""
    peak = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"
    )
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "request.json")).write_bytes(body)
        command = [sys.executable, "-c", peak, Path(sys.executable).with_name("causaltime"), operation, path]
        began = time.perf_counter()
        megabytes = float(subprocess.check_output(command))
    return time.perf_counter() - began, megabytes


def main():
    warm_up()
    with ExitStack() as stack:
        ports = [stack.enter_context(running(mode)).port for mode in MODES]
        print(f"ms in process | {' | '.join(MODES)} | by command | the command's peak MB", flush=True)
        for name, operation, request in workloads():
            body = dumps(request)
            spans = [in_process(operation, body), *(Client(port).seconds(f"/v1/{operation}", body) for port in ports)]
            seconds, megabytes = by_command(operation, body)
            print(f"{name}: {' | '.join(f'{1000 * span:,.0f}' for span in (*spans, seconds))} | {megabytes:.0f}")
