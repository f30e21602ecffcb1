"""How well links are recovered from one 45 s trial, beside the learners of `tick` (pip install tick numpydoc six).

The error is 1 - AUC over every ordered pair of nodes in every trial. Each of tick's learners is tuned on trials of
their own, over its settings and over two ways of telling it about interventions, and the best is then tested.
"""

import itertools
import warnings
from importlib.util import find_spec

import numpy as np
from scipy.stats import mannwhitneyu

from benchmarks.devices import question_of, simulated
from causaltime.inference.posterior import posterior
from causaltime.kernels.work import Meter
from causaltime.model.errors import Refusal

NODES, END, MOST_EVENTS = "ABCD", 45.0, 60
TUNING_TRIALS, TEST_TRIALS = 40, 100
KINDS = ("events", "interventions")
PAIRS = ~np.eye(len(NODES), dtype=bool)
MODELS = {
    "reliable delays": {"delay": {"mean": 1.5, "sd": 0.1}, "strength": 0.9, "background": "none"},
    "unreliable delays, background": {"delay": {"mean": 1.5, "sd": 0.7}, "strength": 0.9, "background": {"rate": 0.03}},
}


def trials(model, count, rng):
    """Random graphs, cycles included, with six interventions. A trial too busy to show to a person is drawn again."""
    made = []
    while len(made) < count:
        graph = PAIRS & (rng.random(PAIRS.shape) < 0.3)
        links = [(NODES[cause], NODES[effect]) for cause, effect in np.argwhere(graph)]
        placed = {"counts": dict(zip(NODES, rng.permutation([1, 1, 2, 2]).tolist(), strict=True)), "latest": 40}
        more = {"effects": list(NODES), "random_interventions": placed}
        (timeline,) = simulated(links, model, END, int(rng.integers(2**40)), **more)
        if 0 < sum(map(len, timeline.get("events", {}).values())) <= MOST_EVENTS:
            made.append((graph, timeline))
    return made


def error(made, learn):
    """`learn` gives a timeline's [cause, effect] scores."""
    truth = np.concatenate([graph[PAIRS] for graph, _ in made])
    scores = np.nan_to_num(np.concatenate([learn(timeline)[PAIRS] for _, timeline in made]))
    return 1 - mannwhitneyu(scores[truth], scores[~truth]).statistic / (truth.sum() * (~truth).sum())


def event_scheme(model):
    def learn(timeline):
        try:
            return posterior(question_of([timeline], {"nodes": list(NODES)}, model, "event"), Meter()).links[:, :, 1]
        except Refusal:
            print("  a trial was refused, and counts as a guess")
            return np.full(PAIRS.shape, 0.5)

    return learn


def tick_learners():
    from tick import hawkes

    for decay, penalty in itertools.product((0.3, 0.7, 1.5), (1, 100)):
        yield hawkes.HawkesExpKern, {"decays": decay, "C": penalty}
        yield hawkes.HawkesADM4, {"decay": decay, "C": 10 * penalty, "max_iter": 10, "lasso_nuclear_ratio": 0.9}
    for support, size in itertools.product((1.8, 2.0, 3.0, 4.0), (1, 3, 6, 12)):
        yield hawkes.HawkesEM, {"kernel_support": support, "kernel_size": size}
    for reach, gaussians, penalty in itertools.product((2.0, 3.0, 4.5), (2, 3, 6, 10), (1, 1000)):
        settings = {"max_mean_gaussian": reach, "n_gaussians": gaussians, "C": penalty}
        yield hawkes.HawkesSumGaussians, settings | {"max_iter": 10}


def by_tick(learner, settings, apart):
    """Interventions join their node's events or, if `apart`, are streams whose strengths are averaged in."""

    def learn(timeline):
        events, given = ([np.asarray(timeline[kind].get(node, []), float) for node in NODES] for kind in KINDS)
        merged = [np.sort(np.concatenate(pair)) for pair in zip(events, given, strict=True)]
        fitted = learner(**settings)
        fitted.fit(events + given if apart else merged)
        norms = np.array(fitted.get_kernel_norms(), dtype=float)[: len(NODES)].T
        if apart:
            sizes = np.array([len(times) for times in events + given])[:, np.newaxis]
            norms = sum(np.split(np.nan_to_num(norms) * sizes, 2)) / sum(np.split(sizes, 2))
        return norms

    return learn


def best_of_tick(tuning, test):
    with warnings.catch_warnings(action="ignore"):
        choices = [(*choice, apart) for choice in tick_learners() for apart in (False, True)]
        best = min(choices, key=lambda choice: error(tuning, by_tick(*choice)))
        return error(test, by_tick(*best)), best[0].__name__


def main():
    for name, model in MODELS.items():
        rng = np.random.default_rng(1)
        tuning, test = trials(model, TUNING_TRIALS, rng), trials(model, TEST_TRIALS, rng)
        theirs = None
        if find_spec("tick"):
            theirs, learner = best_of_tick(tuning, test)
            print(f"{name}: error of tick's best learner ({learner}): {theirs:.4f}", flush=True)
        for knowledge, given in (("known parameters", model), ("no model", {})):
            ours = error(test, event_scheme(given))
            ratio = f"{ours / theirs:.2f} of tick's (target 0.5 or less)" if theirs else "install tick to compare"
            print(f"{name}: error of the event scheme, {knowledge}: {ours:.4f}; {ratio}", flush=True)
