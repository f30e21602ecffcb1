"""What other laws, parameters by link and coarse clocks cost, through the library."""

from itertools import permutations

import numpy as np

import causaltime as ct
from benchmarks.devices import median_ms

NODES, CHAIN = list("ABCD"), [("A", "B"), ("B", "C"), ("A", "D")]
BACKGROUND = ct.Poisson(rate=0.03)
MODELS = {
    "gamma": ct.Model(ct.Gamma(1.5, 0.5), 0.9, BACKGROUND),
    "exponential": ct.Model(ct.Exponential(1.5), 0.9, BACKGROUND),
    "lognormal": ct.Model(ct.Lognormal(1.5, 0.5), 0.9, BACKGROUND),
    "uniform": ct.Model(ct.Uniform(0.6, 2.4), 0.9, BACKGROUND),
    "by link": ct.Model(
        background=BACKGROUND,
        links=[ct.LinkModel(*pair, ct.Gamma(1 + n / 10, 0.5), 0.9) for n, pair in enumerate(permutations(NODES, 2))],
    ),
}


def trial_ms(model, scheme):
    placed = ct.Placement({"A": 4, "B": 2})
    trials = ct.simulate(CHAIN, model, ct.Timeline(45), random_interventions=placed, count=40, seed=1).timelines
    space = ct.Graphs(NODES)
    return np.median([median_ms(lambda trial=trial: ct.posterior(trial, space, model, scheme), 3) for trial in trials])


def free_operant(scheme):
    model, placed = ct.Model(ct.Fixed(2), 0.75, ct.Poisson(rate=0.05)), ct.Placement({"press": 60})
    link, step = [("press", "light")], 1 / 60
    (trial,) = ct.simulate(link, model, ct.Timeline(120), random_interventions=placed, resolution=step).timelines
    space = ct.Graphs(causes=["press"], effects=["light"])
    return median_ms(lambda: ct.posterior(trial, space, model, scheme, resolution=step), 21)


def main():
    for scheme in ("event", "rate"):
        spans = {name: trial_ms(model, scheme) for name, model in MODELS.items()}
        gamma = spans.pop("gamma")
        ratios = ", ".join(f"{name} {span / gamma:.1f}" for name, span in spans.items())
        print(f"a four-node trial, {scheme}: gamma {gamma:.2f} ms; times that: {ratios} (target 2)")
        print(f"60 presses with a fixed delay, {scheme}: {free_operant(scheme):.1f} ms (target 5)")
