"""Parameters by link and node, self-links, and clocks on which events tie."""

import itertools

import numpy as np
import pytest

import causaltime as ct
from causaltime.inference import ties
from tests.designs.laws import log_likelihood

SCHEMES = pytest.mark.parametrize("scheme", ["event", "rate"])
QUICK, SLOW, RATE = ct.Exponential(0.3), ct.Uniform(1, 3), ct.Poisson(rate=0.1)


def check_against_terms(timeline, hypotheses, model, scheme, step=None, within=1e-5):
    own = {(link.cause, link.effect): link for link in model.links}
    rates = dict.fromkeys(hypotheses.scored_nodes, model.background.rate) | {
        each.node: each.background.rate for each in model.nodes
    }
    for structure in ct.posterior(timeline, hypotheses, model, scheme, resolution=step, top=16).structures:
        pairs = [(link.cause, link.effect) for link in structure.links]
        links = {
            pair: (own.get(pair, model).delay or model.delay, own.get(pair, model).strength or model.strength)
            for pair in pairs
        }
        bare = {effect for _, effect in pairs} if model.background_on == "roots" else ()
        expected = log_likelihood(
            timeline, links, {node: rate * (node not in bare) for node, rate in rates.items()}, scheme, step
        )
        assert structure.log_likelihood == (expected and pytest.approx(expected, abs=within)), structure.name


@SCHEMES
@pytest.mark.parametrize("background_on", ["all", "roots"])
def test_links_and_nodes_use_their_own_parameters(scheme, background_on):
    entries = [
        ct.LinkModel("A", "C", SLOW),
        ct.LinkModel("B", "C", strength=0.2),
        ct.LinkModel("C", "C", ct.Lognormal(1, 1), 0.4),
    ]
    model = ct.Model(
        QUICK, 0.8, RATE, links=entries, nodes=[ct.NodeModel("B", ct.Poisson(rate=0.02))], background_on=background_on
    )
    timeline = ct.Timeline(9, 0, {"A": [0.7], "B": [1.1, 5.2], "C": [2.9, 3.4]}, {"A": [5]})
    check_against_terms(timeline, ct.Graphs(["A", "B", "C"], self_links=True), model, scheme)


@SCHEMES
@pytest.mark.parametrize(
    ("events", "self_links"),
    [
        ({"A": [2, 30], "B": [2, 30, 31]}, False),
        ({"A": [2, 2], "B": [2, 2], "C": [2]}, False),
        ({"A": [5, 5, 6, 20], "B": [21]}, True),
    ],
)
def test_tied_events_never_explain_each_other(scheme, events, self_links):
    timeline, model = ct.Timeline(40, 0, events, {"A": [12]}), ct.Model(QUICK, 0.7, RATE)
    check_against_terms(timeline, ct.Graphs(list(events), self_links=self_links), model, scheme, 1, 1e-4)


def test_a_cycle_through_neighbouring_ticks_is_not_called_exact():
    cycle, model = ct.StructureList([[("A", "B"), ("B", "A")]]), ct.Model(QUICK, 0.7, RATE)
    near, far = (
        ct.posterior(ct.Timeline(40, 0, {"A": [2, time], "B": [2, time]}), cycle, model, resolution=1)
        for time in (3, 30)
    )
    assert not near.exact and [warning.code for warning in near.warnings] == ["tied_cycles"]
    assert far.exact and not far.warnings


@SCHEMES
def test_the_posterior_on_a_coarse_clock_is_calibrated_with_cycles_too(scheme):
    """The rate scheme is held to data in which a cause seldom acts, where the two schemes' stories nearly agree."""
    model = ct.Model(QUICK, 0.6 if scheme == "event" else 0.25, ct.Poisson(rate=0.06), background_on="all")
    pairs, rng, chances, truths = list(itertools.permutations("AB", 2)), np.random.default_rng(0), [], []
    for seed in range(300):
        graph = [pair for pair in pairs if rng.random() < 0.5]
        lines = ct.simulate(graph, model, ct.Timeline(70, 0), effects=["A", "B"], seed=seed, resolution=1).timelines
        chances += [
            link.generative for link in ct.posterior(lines, ct.Graphs(["A", "B"]), model, scheme, resolution=1).links
        ]
        truths += [pair in graph for pair in pairs]
    chances, truths = np.array(chances), np.array(truths)
    for part in (chances < 0.2, (chances >= 0.2) & (chances <= 0.8), chances > 0.8):
        spread = np.sqrt((chances * (1 - chances))[part].sum())
        assert part.sum() > 30 and abs((truths - chances)[part].sum()) < 3.5 * spread + 0.03 * part.sum()


def chain(nodes, seed=1):
    model = ct.Model(QUICK, 0.8, ct.Poisson(rate=0.03), background_on="all")
    return ct.simulate(
        list(itertools.pairwise(nodes)), model, ct.Timeline(900, 0), seed=seed, resolution=1
    ).timelines, model


def test_a_search_for_the_best_structures_finds_what_listing_all_does(monkeypatch):
    lines, model = chain("ABCD")
    listed = ct.posterior(lines, ct.Graphs(list("ABCD")), model, "rate", resolution=1)
    monkeypatch.setattr(ties, "_MOST_KNOWN", 200)
    searched = ct.posterior(lines, ct.Graphs(list("ABCD")), model, "rate", resolution=1)
    assert listed.structures[0].name == "A->B, B->C, C->D"
    assert searched.log_evidence == pytest.approx(listed.log_evidence, abs=1e-3)


@SCHEMES
def test_unknowns_are_integrated_without_circles(scheme):
    lines, model = chain("AB")

    def answer(strength):
        return ct.posterior(
            lines, ct.Graphs(["A", "B"]), ct.Model(QUICK, strength, model.background), scheme, resolution=1
        )

    logs = np.array([answer(strength).log_evidence for strength in np.linspace(0.0125, 0.9875, 40)])
    found = answer(ct.UniformPrior(0, 1))
    assert found.structures[0].name == "A->B"
    assert found.log_evidence == pytest.approx(logs.max() + np.log(np.exp(logs - logs.max()).mean()), abs=0.08)


def test_an_entrys_prior_is_its_own_and_the_rest_is_shared():
    truth = ct.Model(ct.Gamma(1, 0.1), 0.9, RATE, links=[ct.LinkModel("A", "C", ct.Gamma(4, 0.1))])
    start = ct.Timeline(200, interventions={"A": np.arange(3, 190, 11.3)})
    lines = ct.simulate([("A", "B"), ("A", "C")], truth, start, seed=1).timelines
    vague = ct.Gamma(ct.UniformPrior(0.5, 6), 0.1)
    model = ct.Model(
        vague,
        0.9,
        RATE,
        links=[ct.LinkModel("A", "C", vague)],
        nodes=[ct.NodeModel("B", ct.Poisson(rate=ct.UniformPrior(0, 1)))],
    )
    found = {
        (each.parameter, each.cause, each.effect): each.mean
        for each in ct.posterior(lines, ct.Graphs(causes="A", effects=["B", "C"]), model).parameters
    }
    expected = {("delay.mean", None, None): 1, ("background.rate", None, "B"): 0.1, ("delay.mean", "A", "C"): 4}
    assert found == pytest.approx(expected, abs=0.08)


def test_the_summary_scheme_uses_a_links_own_delay():
    timeline = ct.Timeline(40, 0, {"E": [6.1, 18.9, 33.2]}, {"A": [2, 15, 29]})
    usual, own = (
        ct.Model(ct.Gamma(1, 0.2), 0.9, RATE, links=links) for links in ((), [ct.LinkModel("A", "E", ct.Gamma(4, 0.2))])
    )
    low, high = (
        ct.posterior(timeline, ct.Graphs(causes="A", effects="E"), model, "summary", cues="delay").links[0]
        for model in (usual, own)
    )
    assert low.generative < 0.1 and high.generative > 0.9


def test_log_odds_rank_links_whose_chances_round_to_one():
    start = ct.Timeline(9000, interventions={"A": np.arange(1, 8990, 9.0)})
    model = ct.Model(ct.Gamma(1, 0.1), 0.9, ct.Poisson(rate=0.01))
    lines = ct.simulate([("A", "E")], model, start, seed=0).timelines
    answer = ct.posterior(lines, ct.Graphs(causes="A", effects="E"), model)
    linked, unlinked = answer.structures
    assert answer.links[0].none == 0
    assert answer.links[0].log_odds == pytest.approx(linked.log_likelihood - unlinked.log_likelihood)
    sure = ct.posterior(
        ct.Timeline(5, 0, {"E": [2]}, {"A": [1]}),
        ct.Graphs(causes="A", effects="E"),
        ct.Model(model.delay, 0.9, "none"),
    )
    assert sure.links[0].log_odds is None


@pytest.mark.parametrize(
    ("model", "options", "field"),
    [
        ({"delay": ct.Fixed(2)}, {}, "options.resolution"),
        ({"delay": ct.Fixed(2), "strength": None, "peak": 1}, {"scheme": "rate", "resolution": 1}, "model.delay.law"),
        ({"links": [ct.LinkModel("E", "A", SLOW)]}, {}, r"model.links\[0\]"),
        ({"nodes": [ct.NodeModel("A", "none")]}, {}, r"model.nodes\[0\].node"),
        ({"links": [ct.LinkModel("A", "E", peak=1)]}, {"scheme": "rate"}, r"model.links\[0\].peak"),
        ({}, {"resolution": 100}, "options.resolution"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(model, options, field):
    with pytest.raises(ValueError, match=f"^{field}"):
        ct.posterior(
            ct.Timeline(9, 0, {"E": [3]}, {"A": [1]}),
            ct.Graphs(causes="A", effects="E"),
            ct.Model(**{"delay": SLOW, "strength": 0.9, "background": RATE} | model),
            **options,
        )


def test_who_has_a_background_in_a_simulation():
    def lively(interventions=None, effects=None, **model):
        start = ct.Timeline(9, interventions=interventions)
        return ct.simulate([("A", "B")], ct.Model(SLOW, 0.9, RATE, **model), start, effects=effects).settings["effects"]

    assert (lively(), lively({"A": [1]})) == (["A", "B"], ["B"])
    assert (lively({"A": [1]}, background_on="all"), lively(background_on="roots")) == (["A", "B"], ["A"])
    assert lively(effects=["B"], background_on="roots") == ["B"]
    assert (
        len(ct.simulate([("A", "B")], ct.Model(SLOW, 0.9, RATE), ct.Timeline(300), seed=1).timelines[0].events["A"])
        > 15
    )
