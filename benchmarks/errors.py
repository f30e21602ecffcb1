"""Whether standard errors are honest: for each estimator, how often a value misses by more than three of them.

The target is 2% at most. Sampled estimates are held to their mean over seeds, and belief propagation to exact sums.
"""

import itertools
import sys
import time

import numpy as np

import causaltime as ct
from tests.event import crowds

SEEDS = 40
BOTH = ("generative", "preventative")
NINE = ct.Graphs(causes=["A", "B"], effects=["E"], relations=BOTH)
ONE_LINK = ct.StructureList([[("A", "E")]])


def report(name, misses):
    """`misses` has a row for each reported estimate, with each of its values' miss in standard errors."""
    shares = np.array([np.mean(np.abs(row) > 3) for row in misses])
    every = np.concatenate(misses)
    print(
        f"{name}: {np.mean(np.abs(every) > 3):.1%} of {len(every):,} values miss by 3 standard errors; the worst "
        f"estimate {shares.max():.0%}; the largest miss {np.abs(every).max():.1f}; root mean square "
        f"{np.sqrt(np.mean(np.minimum(every**2, 100))):.2f}",
        flush=True,
    )


def over_seeds(name, questions, estimates, seeds=SEEDS):
    """`estimates(question, seed)` gives {key: (value, standard error)}."""
    misses = []
    for question in questions:
        runs = [estimates(question, seed) for seed in range(seeds)]
        for key in runs[0]:
            values, errors = np.array([run.get(key, (None, None)) for run in runs], float).T
            if (estimated := errors > 1e-9).sum() > seeds / 2:
                misses.append((values[estimated] - values[estimated].mean()) / errors[estimated])
    report(name, misses)


def log_likelihoods(question, seed):
    answer = ct.posterior(*question, seed=seed)
    found = {each.name: (each.log_likelihood, each.log_likelihood_se) for each in answer.structures}
    return found | {"evidence": (answer.log_evidence, answer.log_evidence_se)}


def probabilities(question, seed):
    answer = ct.posterior(*question, seed=seed, simulations=20_000)
    return {each.name: (each.probability, each.probability_se) for each in answer.structures}


def prospects(question, seed):
    actions = ct.interventions(*question, seed=seed).actions
    found = {(each.action, each.node): (each.information_bits, each.information_se) for each in actions}
    return found | {(each.action, each.node, "cost"): (each.cost, each.cost_se) for each in actions}


def prevention_trials(background, scheme="event"):
    model = ct.Model(ct.Gamma(1.5, 0.5), 1, background, ct.Prevention(ct.Gamma(3, 0.5)))
    for seed, kinds in enumerate(itertools.product((None, *BOTH), repeat=2)):
        links = [(cause, "E", kind) for cause, kind in zip("AB", kinds, strict=True) if kind]
        start, placed = ct.Timeline(20, events={"E": [0]}), ct.Placement({"A": 3, "B": 3})
        yield (
            ct.simulate(links, model, start, effects=["E"], random_interventions=placed, seed=seed).timelines,
            NINE,
            model,
            scheme,
        )


def unknown_trials(scheme):
    vague = ct.Model(ct.Gamma(ct.UniformPrior(0, 40)), background=ct.Poisson(mean=ct.UniformPrior(0, 40)))
    for seed, sd in enumerate((0.05, 0.3, 1.0)):
        truth, placed = ct.Model(ct.Gamma(2, sd), 0.8, ct.Poisson(rate=0.05)), ct.Placement({"A": 6, "B": 6})
        made = ct.simulate([("A", "E")], truth, ct.Timeline(60), effects=["E"], random_interventions=placed, seed=seed)
        yield made.timelines, ct.Graphs(causes=["A", "B"], effects=["E"]), vague, scheme


def dense(seed, causes, mean, stages, strength, rate, end):
    times, events = crowds.story(np.random.default_rng(seed), causes, mean, stages, strength, rate, end)
    model = ct.Model(ct.Gamma(mean, shape=stages), strength, ct.Poisson(rate=rate))
    return [ct.Timeline(end, 0, {"E": events}, {"A": times})], ONE_LINK, model


def against_exact_sums():
    misses, slowest = [], 0.0
    settings = itertools.product((1, 2), (8, 15, 40), (0.3, 0.7, 0.95, 1), (0, 0.02, 0.3), (300, 700))
    for seed, (stages, mean, strength, rate, end) in enumerate(settings):
        question, began = dense(seed, 300, mean, stages, strength, rate, end), time.process_time()
        try:
            answer = ct.posterior(*question, tolerance=0.1)
        except ct.Refusal:
            print("  refused:", (stages, mean, strength, rate, end))
            continue
        slowest, (timeline,) = max(slowest, time.process_time() - began), question[0]
        exact = crowds.log_likelihood(
            timeline.interventions["A"], timeline.events["E"], mean, stages, strength, rate, end
        )
        misses.append([(answer.log_evidence - exact) / (answer.log_evidence_se + 1e-6)])
    report(f"many live causes (slowest {slowest:.2f} s)", [np.ravel(misses)])


def decisions(model):
    plan = ct.Plan(45, 4, 2, futures=256, cost=ct.Cost(0.01, exponent=2))
    trials = ct.Timeline(0), ct.Timeline(5, interventions={"A": [1, 4.5]}, events={"B": [2.6]})
    return [([trial], ct.Graphs(["A", "B"]), model, plan) for trial in trials]


ESTIMATORS = {
    "windows": lambda name: over_seeds(name, prevention_trials(ct.Poisson(mean=5)), log_likelihoods),
    "windows and ticks": lambda name: over_seeds(name, prevention_trials(ct.Gamma(5, 0.5)), log_likelihoods),
    "resampling": lambda name: over_seeds(
        name, [dense(seed, 40, 3, 1, 0.8, 0.1, 45) for seed in range(4)], log_likelihoods
    ),
    "belief propagation": lambda _: against_exact_sums(),
    "unknowns, event": lambda name: over_seeds(name, unknown_trials("event"), log_likelihoods),
    "unknowns, rate": lambda name: over_seeds(name, unknown_trials("rate"), log_likelihoods),
    "summary": lambda name: over_seeds(name, prevention_trials(ct.Gamma(5, 0.5), "summary"), probabilities),
    "futures": lambda name: over_seeds(
        name, decisions(ct.Model(ct.Gamma(1.5, 0.3), 0.9, ct.Poisson(rate=0.05))), prospects
    ),
    "futures with unknowns": lambda name: over_seeds(
        name, decisions(ct.Model(ct.Gamma(ct.UniformPrior(0.5, 4), shape=20), 0.9, ct.Poisson(rate=0.05))), prospects
    ),
}


def main(wanted=()):
    for name, run in ESTIMATORS.items():
        if not wanted or name in wanted:
            run(name)


if __name__ == "__main__":
    main(sys.argv[1:])
