"""The event scheme at known parameters, in the engine."""

import itertools
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.devices import posterior_ms, question_of, simulated
from benchmarks.serving import trials
from causaltime.inference.posterior import posterior
from causaltime.kernels.work import Meter
from schemas.posterior import RequestSchema

MODEL = {"delay": {"mean": 1.5, "shape": 9}, "strength": 0.8, "background": {"rate": 0.02}}
PREVENTION = {"delay": {"mean": 1.5, "sd": 0.5}, "strength": 1, "prevention": {"mean": 3, "sd": 0.5}}
BACKGROUNDS = {"Poisson": {"mean": 5}, "regular": {"mean": 5, "sd": 0.5}}
NINE = {"causes": ["A", "B"], "effects": ["E"], "relations": ["generative", "preventative"]}


def spread(spans):
    return f"median {np.median(spans):.2f} ms, 90th percentile {np.percentile(spans, 90):.1f}, slowest {max(spans):.0f}"


def four_nodes():
    questions = [RequestSchema().load(body) for body in trials(600, 7) if len(body["hypotheses"]["nodes"]) == 4]
    spans = [posterior_ms(question, 1) for question in questions]
    print(f"{len(spans)} four-node trials: {spread(spans)} (targets: median 1 ms, slowest 50)")
    times = tuple(np.arange(1.0, 46))
    over_time = [posterior_ms(replace(each, options=replace(each.options, at=times)), 1) for each in questions]
    ratios = np.array(over_time) / spans
    print(f"a 45-point trajectory: median {np.median(ratios):.1f} posteriors, most {ratios.max():.1f} (target 4)")
    print(f"those trajectories: {spread(over_time)}")


def ten_nodes():
    nodes, spans = list("ABCDEFGHIJ"), []
    for seed, end in enumerate((100, 300, 1000)):
        rng = np.random.default_rng(seed)
        links = [pair for pair in itertools.combinations(nodes, 2) if rng.random() < 0.25]
        model = MODEL | {"background": {"rate": 12 / end}}
        made = (simulated(links, model, end * share, seed, effects=nodes) for share in np.arange(0.3, 3, 0.02))
        timelines = next(each for each in made if sum(map(len, each[0]["events"].values())) >= 300)
        milliseconds = posterior_ms(question_of(timelines, {"nodes": nodes}, model, "event"), 1)
        spans.append(f"{milliseconds:.0f} ms over {timelines[0]['end']:.0f} s")
    print(f"ten nodes, 300 events: {', '.join(spans)} (target 1,000 ms)")


def twelve_nodes():
    nodes, model = (
        list("ABCDEFGHIJKL"),
        {"delay": {"mean": 2, "shape": 6}, "strength": 0.7, "background": {"rate": 0.05}},
    )
    made = [simulated(["AB", "BC", "CD"], model, 400, seed, effects=nodes) for seed in range(5)]
    spans = [posterior_ms(question_of(timelines, {"nodes": nodes}, model, "event"), 1) for timelines in made]
    print(f"twelve nodes over 400 s: {spread(spans)} (target 200 ms)")


def sparse(events):
    timelines = simulated(["AB", "BC"], MODEL, events / 0.105, 1)
    milliseconds = posterior_ms(question_of(timelines, {"nodes": list("ABC")}, MODEL, "event"), 3)
    # Unlike getrusage, this does not inherit the parent's peak.
    return milliseconds, int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def long_and_sparse():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        (short, _), (long, megabytes) = fresh.map(sparse, (10_000, 100_000))
    print(
        f"100,000 sparse events: {long:.0f} ms and {megabytes:.0f} MB in all, {long / short:.1f} times 10,000 "
        "(targets 1,000 ms, 300 MB, 12)"
    )


def prevention_trial(relations, background, end, seed):
    links = [(cause, "E", relation) for cause, relation in zip("AB", relations, strict=True) if relation]
    model, placed = PREVENTION | {"background": background}, {"counts": dict.fromkeys("AB", 3 * end // 20)}
    more = {"timeline": {"end": end, "events": {"E": [0]}}, "effects": ["E"], "random_interventions": placed}
    return question_of(simulated(links, model, end, seed, **more), NINE, model, "event")


def prevention():
    kinds = list(itertools.product((None, "generative", "preventative"), repeat=2))
    designs = itertools.product(kinds, BACKGROUNDS.values(), range(8))
    spans = [posterior_ms(prevention_trial(*design[:2], 20, seed), 1) for seed, design in enumerate(designs)]
    print(f"nine prevention structures: {spread(spans)} (targets: median 5 ms, slowest 50)")
    for name, background in BACKGROUNDS.items():
        means, errors = [], []
        for end, count in ((20, 40), (200, 10), (2000, 3)):
            made = [prevention_trial(("generative", "preventative"), background, end, seed) for seed in range(count)]
            means.append(np.mean([posterior_ms(question, 1) for question in made]))
            errors.append(max(posterior(question, Meter()).log_evidence_se for question in made))
        print(
            f"{name} background, 10 and 100 times as long: {means[1] / means[0]:.0f} and {means[2] / means[0]:.0f} "
            f"times {means[0]:.1f} ms, standard errors to {max(errors):.3f} (target 120 at most)"
        )


def main():
    four_nodes()
    ten_nodes()
    twelve_nodes()
    long_and_sparse()
    prevention()
