"""The contingency scheme, its mutation sampler and the learners, through the library."""

import numpy as np

import causaltime as ct
from benchmarks.devices import median_ms

KNOWN = ct.Model(strength=0.7, background=ct.Bernoulli(0.2))
TIMED = ct.Model(ct.Gamma(1.5, 0.5), 0.9, ct.Poisson(rate=0.05))
CHAIN = [("A", "B"), ("B", "C"), ("C", "D")]


def trials(nodes, count):
    """Each node makes the next one likelier."""
    rng, fired = np.random.default_rng(0), np.zeros((count, len(nodes)), bool)
    for node in range(len(nodes)):
        fired[:, node] = rng.random(count) < 0.2 + 0.56 * fired[:, node - 1]
    return [ct.Timeline(1, events={node: [1] for node, on in zip(nodes, row, strict=True) if on}) for row in fired]


def main():
    three, four = (ct.Graphs(list(nodes), acyclic=True) for nodes in ("ABC", "ABCD"))
    pair, twelve = ct.Graphs(causes="A", effects="B"), ct.Graphs(causes=list("ABCDEFGHIJKL"), effects="M")
    for name, nodes, count, space, model, options in (
        ("causal support, 16 trials", "AB", 16, pair, None, {}),
        ("causal support, 5,000 trials", "AB", 5000, pair, None, {}),
        ("543 graphs, 5,000 trials, known chances", "ABCD", 5000, four, KNOWN, {}),
        ("the same by the mutation sampler", "ABCD", 5000, four, KNOWN, {"chain_length": 10}),
        ("12 causes, 5,000 trials, known chances", twelve.nodes, 5000, twelve, KNOWN, {}),
    ):
        question = trials(nodes, count), space, model, "contingency"
        print(f"{name}: {median_ms(lambda q=question, o=options: ct.posterior(*q, **o), 3):.1f} ms")
    few, many = (trials("ABC", 20), three, KNOWN, "contingency"), (trials("ABC", 5000), three)
    clips = ct.simulate(CHAIN, TIMED, ct.Timeline(10, interventions={"A": [1]}), count=20, seed=0).timelines
    large, said = (clips, ct.Graphs(list("ABCD")), TIMED), {"judgments": [CHAIN[: k // 6] for k in range(20)]}
    for name, learner, question, given in (
        ("Rescorla-Wagner, 20 trials", ct.RescorlaWagner(), few, {}),
        ("Rescorla-Wagner, 5,000 trials", ct.RescorlaWagner(), many, {}),
        ("win-stay, lose-sample, 25 graphs, 20 trials", ct.WinStayLoseSample(), few, {}),
        ("Neurath's ship, 25 graphs, 20 trials", ct.NeurathsShip(), few, {}),
        ("win-stay, lose-sample, 4,096 graphs, 20 judged timelines", ct.WinStayLoseSample(), large, said),
        ("Neurath's ship, 4,096 graphs, 20 judged timelines", ct.NeurathsShip(), large, said),
        ("Neurath's ship, 4,096 graphs, 20 timelines, simulated", ct.NeurathsShip(), large, {}),
    ):
        print(f"{name}: {median_ms(lambda e=learner, q=question, g=given: ct.follow(e, *q, **g), 3):.1f} ms")
