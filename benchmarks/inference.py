"""Sums over hypothesis spaces, and integration over unknown parameters."""

import time

import numpy as np

from benchmarks.devices import median_ms, question_of, simulated
from benchmarks.serving import trials
from causaltime.inference.posterior import posterior
from causaltime.inference.spaces.mixture import Mixture
from causaltime.inference.spaces.space import Space
from causaltime.kernels.work import Meter
from causaltime.model.hypotheses import Graphs
from workers.operations import warm_up

VAGUE = {"delay": {"mean": {"uniform": [0, 100]}}, "background": {"mean": {"uniform": [0, 100]}}}
ONE_OF_THREE = {"structures": [{"links": [{"cause": cause, "effect": "E"}]} for cause in "ABC"]}


def sums(label, nodes, **limits):
    names, rng = tuple(f"n{index:02}" for index in range(nodes)), np.random.default_rng(0)
    hypotheses = Graphs(causes=names, effects=names, **limits)
    space = Space(hypotheses)
    table = rng.normal(0, 5, (1, space.size))

    def answer():
        mixture = Mixture(space, table)
        return mixture.ranked(64), mixture.links()

    build = median_ms(lambda: Space(hypotheses), 1)
    print(f"{label}, {space.size:,} families: links and 64 best in {median_ms(answer):.2f} ms; built in {build:.0f}")


def entropies():
    for names in ("ABC", "ABCD"):
        space = Space(Graphs(causes=tuple(names), effects=tuple(names)))
        tables = np.random.default_rng(0).normal(0, 5, (20_000, space.size))
        print(f"entropy of 20,000 tables on {len(names)} nodes: {median_ms(lambda: space.entropy_bits(tables)):.1f} ms")  # noqa: B023


def timed(label, questions, target=""):
    spans, errors = [], []
    for question in questions:
        began = time.process_time()
        structures = posterior(question, Meter()).structures
        spans.append(time.process_time() - began)
        found = structures.probability_se if question.learned else structures.log_likelihood_se
        errors.append(found[structures.probability > 1e-5].max())
    print(
        f"{label}: median {np.median(spans):.2f} s, slowest of {len(spans)} {max(spans):.2f} s; "
        f"worst standard error {max(errors):.3f}{target and f' (target {target})'}"
    )


def earthquake(seed):
    """Three candidates with ten activations each, of which the first causes most of 13 effects."""
    rng = np.random.default_rng(seed)
    causes = {cause: rng.uniform(0, 150, 10) for cause in "ABC"}
    events = np.append(causes["A"][:8] + rng.gamma(*[(300, 0.02), (6, 0.5)][seed % 2], 8), rng.uniform(0, 160, 5))
    interventions = {cause: times.tolist() for cause, times in causes.items()}
    return [{"end": 165, "events": {"E": events.tolist()}, "interventions": interventions}]


def forty_events():
    for body in trials(3000, 11):
        events = sum(map(len, body["timelines"][0]["events"].values()))
        if len(body["hypotheses"]["nodes"]) == 4 and 37 <= events <= 43:
            yield question_of(body["timelines"], body["hypotheses"], {}, "event")


def main():
    warm_up()
    sums("4 nodes", 4)
    sums("12 nodes", 12)
    sums("30 nodes with at most 2 parents", 30, max_parents=2)
    sums("10 nodes, acyclic", 10, acyclic=True)
    entropies()
    for scheme, target in (("event", "0.25 s"), ("rate", "0.1 s")):
        questions = [question_of(earthquake(seed), ONE_OF_THREE, VAGUE, scheme) for seed in range(12)]
        timed(f"earthquake-sized, four unknowns, {scheme}", questions, target)
    timed("four nodes, 40 events, no model", list(forty_events())[:7], "median 0.1 s, worst 1 s")
    model = {"delay": {"mean": 1.5, "shape": 9}, "strength": 0.8, "background": {"rate": 0.1}}
    long = simulated(["AB", "BC"], model, 2000, 1, effects=list("ABC"))
    timed("three nodes, 1,000 events, no model, rate", [question_of(long, {"nodes": list("ABC")}, {}, "rate")])
