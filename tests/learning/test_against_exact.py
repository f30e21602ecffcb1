"""Made to run on a model that is stated in full, the sampler must agree with the engine that sums and integrates."""

from dataclasses import replace

import numpy as np
import pytest

from causaltime.inference.admission import ask
from causaltime.inference.posterior import posterior
from causaltime.kernels.work import Meter
from causaltime.model.hypotheses import Graphs, Structure, StructureList
from causaltime.model.laws import Exponential, Fixed, Gamma, Lognormal, Poisson, Uniform
from causaltime.model.parameters import LinkModel, Model, NodeModel, Prevention
from causaltime.model.priors import GammaPrior, LogUniformPrior, UniformPrior
from causaltime.model.question import Options
from causaltime.model.timeline import Timeline

EVENTS = {"A": [11.3, 21.13], "B": [2.4, 9.1, 12.2, 18.31, 26.0], "C": [3.7, 5.2, 13.3, 22.9, 29.4]}
MADE = {"A": [1, 7.2, 16], "B": [21.7]}
TRIAL = Timeline(30, 0, EVENTS, MADE)
BLOCKED = Timeline(30, 0, EVENTS, MADE, {"B": [[21.8, 25.0]], "C": [[8.0, 11.0], [17.0, 20.5]]})
EPISODES = [
    Timeline(8, 0, {"B": [1.4], "C": [3.1]}, {"A": [0]}),
    Timeline(104, 100, {"B": [103.3], "A": [101.9]}),
    Timeline(6, 0, {"C": [1.0], "A": [0]}),
]
COARSE = Timeline(30, 0, {"C": [1, 4, 8, 12, 16, 25]}, {"A": [1, 7, 16, 20], "B": [4, 11, 22, 27]})
NODES, ONTO_C = Graphs(["A", "B", "C"]), Graphs(causes=["A", "B"], effects=["C"])
BOTH = Graphs(causes=["A", "B"], effects=["C"], relations=["generative", "preventative"])
LISTED = StructureList(
    [Structure([("A", "B"), ("B", "C")]), Structure([("A", "B"), ("A", "C")], prior=3), [("B", "C")], []]
)
MODEL = Model(Gamma(1.5, 0.6), 0.6, Poisson(rate=0.1), Prevention(Gamma(2.0, 0.5), 0.8))
UNSURE = {
    "delay": Gamma(UniformPrior(0.2, 5)),
    "strength": UniformPrior(0, 1),
    "background": Poisson(mean=LogUniformPrior(3, 60)),
}

DESIGNS = {
    "plain": ([TRIAL], NODES, {}, {}),
    "blocks": ([BLOCKED], NODES, {}, {}),
    "once": (EPISODES, NODES, {"once": True}, {}),
    "acyclic": ([TRIAL], Graphs(["A", "B", "C"], acyclic=True), {}, {}),
    "one parent": ([TRIAL], Graphs(["A", "B", "C"], max_parents=1, link_prior=0.7), {}, {}),
    "self-links": ([TRIAL], Graphs(["A", "B", "C"], self_links=True, link_prior=0.3), {}, {}),
    "listed": ([TRIAL], LISTED, {"strength": 0.3}, {}),
    "prevention": ([BLOCKED], BOTH, {"strength": 0.3}, {}),
    "shared priors": ([TRIAL], NODES, UNSURE, {}),
    "priors by link": ([TRIAL], NODES, UNSURE | {"sharing": "per_link"}, {}),
    "uniform": ([TRIAL], NODES, {"delay": Uniform(UniformPrior(0.5, 1.5), 2.6)}, {}),
    "lognormal": ([TRIAL], NODES, {"delay": Lognormal(GammaPrior(1.5, 0.5), 0.7)}, {}),
    "entries": (
        [TRIAL],
        NODES,
        {"links": [LinkModel("A", "C", Gamma(4, 2), 0.2)], "nodes": [NodeModel("A", Poisson(rate=0.02))]},
        {},
    ),
    "coarse clock": ([COARSE], ONTO_C, {"delay": Exponential(0.5)}, {"resolution": 1}),
    "fixed": ([COARSE], ONTO_C, {"delay": Fixed(0.4)}, {"resolution": 1}),
}


def both_ways(timelines, hypotheses, changes, scheme, **options):
    question = ask(timelines, hypotheses, replace(MODEL, **changes), Options(tolerance=0.01, **options), scheme)
    return posterior(question, Meter()), posterior(replace(question, learned=True), Meter())


@pytest.mark.parametrize("scheme", ["rate", "event"])
@pytest.mark.parametrize("design", DESIGNS)
def test_links_and_structures(design, scheme):
    timelines, hypotheses, changes, options = DESIGNS[design]
    exact, sampled = both_ways(timelines, hypotheses, changes, scheme, pairs=True, top=1000, **options)
    # A window's survival is taken as a staircase.
    near = 0.07 if design == "prevention" else 0.04
    assert sampled.links == pytest.approx(exact.links, abs=near)
    assert sampled.pairs[np.triu_indices(3, 1)] == pytest.approx(exact.pairs[np.triu_indices(3, 1)], abs=near)
    assert sampled.entropy_bits == pytest.approx(exact.entropy_bits, abs=0.2)
    chances = dict(zip(map(bytes, exact.structures.relations), exact.structures.probability, strict=True))
    expected = [chances[bytes(graph)] for graph in sampled.structures.relations]
    assert sampled.structures.probability == pytest.approx(expected, abs=near)
    assert sampled.structures.probability.sum() == pytest.approx(1, abs=0.02)


def test_standard_errors_cover_the_exact_chances():
    question = ask([TRIAL], NODES, replace(MODEL, **UNSURE), Options(tolerance=0.005), "rate")
    exact, misses = posterior(question, Meter()).links[..., 1], []
    for seed in range(12):
        sampled = posterior(replace(question, learned=True, options=Options(seed=seed, tolerance=0.04)), Meter())
        misses += ((sampled.links[..., 1] - exact)[exact > 0] / sampled.links_se[..., 1][exact > 0]).tolist()
    assert 0.5 < np.std(misses) < 1.3


@pytest.mark.parametrize("design", ["plain", "blocks", "coarse clock"])
def test_attributions(design):
    timelines, hypotheses, changes, options = DESIGNS[design]
    exact, sampled = both_ways(timelines, hypotheses, changes, "event", attribution=True, **options)
    chances = {each[:5]: each.probability for each in sampled.attributions}
    assert set(chances) <= {each[:5] for each in exact.attributions}
    for each in exact.attributions:
        assert chances.get(each[:5], 0) == pytest.approx(each.probability, abs=0.15)


def test_beliefs_over_time_and_named_structures():
    named = [Structure([("A", "B"), ("B", "C")]), Structure([("C", "A")])]
    exact, sampled = both_ways([TRIAL], NODES, {}, "rate", at=[0, 5, 14, 30], named=named)
    for expected, belief in zip(exact.trajectory, sampled.trajectory, strict=True):
        assert belief.time == expected.time
        assert belief.links == pytest.approx(expected.links, abs=0.04)
    assert sampled.named.probability == pytest.approx(exact.named.probability, abs=0.03)
    assert np.log(sampled.named.probability[1]) == pytest.approx(np.log(exact.named.probability[1]), abs=1)
