"""The contingency scheme and its mutation sampler, against their definitions."""

import math

import numpy as np
import pytest

import causaltime as ct
from schemas.posterior import resolved
from tests.schemes.asking import ask, plain, question_of
from tests.schemes.contingencies import likelihood, links_of, random_trials, trial

BOTH = ["generative", "preventative"]
ONE_LINK, THREE = ct.Graphs(causes="A", effects="E"), ct.Graphs(list("ABC"), acyclic=True)
KNOWN = ct.Model(strength=0.7, background=ct.Bernoulli(0.2), prevention=ct.Prevention(strength=0.6))
OWN = ct.Model(
    strength=0.7,
    background=ct.Bernoulli(0.2),
    prevention=ct.Prevention(strength=0.6),
    links=[ct.LinkModel("A", "B", strength=0.3), ct.LinkModel("C", "B", prevention=ct.Prevention(strength=0.9))],
    nodes=[ct.NodeModel("C", ct.Poisson(rate=0.4))],
)


def usual(link):
    return 0.7 if link[2] == "generative" else 0.6


def own(link):
    return {("A", "B", "generative"): 0.3, ("C", "B", "preventative"): 0.9}.get(link, usual(link))


def table(treated, controls, size):
    rows = [trial("E", "A")] * treated + [trial("", "A")] * (size - treated)
    return rows + [trial("E")] * controls + [trial()] * (size - controls)


@pytest.mark.parametrize("chain_length", [None, 2, 7])
@pytest.mark.parametrize("model", [KNOWN, OWN], ids=["links alike", "their own parameters"])
def test_every_structure_has_the_likelihood_of_the_definition(model, chain_length):
    trials, space = random_trials("ABC", 14, 1), ct.Graphs(list("ABC"), relations=BOTH, acyclic=True)
    answer = ct.posterior(trials, space, model, "contingency", top=200, chain_length=chain_length)
    assert answer.exact and len(answer.structures) == 109

    def chance(links, line):
        def background(node, _):
            return -math.expm1(-0.4 * line.length) if model is OWN and node == "C" else 0.2

        return likelihood(links, "ABC", line, own if model is OWN else usual, background, chain_length)

    for structure in answer.structures[::6]:
        expected = sum(math.log(chance(links_of(structure), line)) for line in trials)
        assert structure.log_likelihood == pytest.approx(expected, abs=1e-9)
    assert sum(each.probability for each in answer.structures) == pytest.approx(1)


@pytest.mark.parametrize("chain_length", [None, 5])
def test_sure_links_and_a_background_on_roots_rule_structures_out(chain_length):
    trials = [trial("AB"), trial("ABC"), trial("C"), trial("B", "A"), trial()]
    model = ct.Model(strength=1, background=ct.Bernoulli(0.4), background_on="roots")
    for structure in ct.posterior(trials, THREE, model, "contingency", chain_length=chain_length).structures:
        rules = (lambda _: 1.0), (lambda _, parents: 0.0 if parents else 0.4), chain_length
        expected = math.prod(likelihood(links_of(structure), "ABC", line, *rules) for line in trials)
        assert (0 if structure.log_likelihood is None else math.exp(structure.log_likelihood)) == pytest.approx(
            expected
        )


@pytest.mark.parametrize(("treated", "controls", "size"), [(6, 2, 8), (0, 0, 8), (8, 8, 8), (1060, 1000, 3000)])
def test_left_out_the_log_odds_are_causal_support(treated, controls, size):
    grid = (np.arange(1000) + 0.5) / 1000
    b, fires = grid[:, None], 1 - (1 - grid[:, None]) * (1 - grid)

    def log_mean(chance):
        logs = treated * np.log(chance) + (size - treated) * np.log1p(-chance)
        logs = logs + controls * np.log(b) + (size - controls) * np.log1p(-b)
        return logs.max() + np.log(np.exp(logs - logs.max()).mean())

    answer = ct.posterior(table(treated, controls, size), ONE_LINK, scheme="contingency")
    assert answer.links[0].log_odds == pytest.approx(log_mean(fires) - log_mean(b), abs=0.06)
    assert answer.baselines[0].delta_p == pytest.approx((treated - controls) / size)


def test_the_mutation_sampler_integrates_over_unknowns():
    trials, grid = [trial("AB")] * 3 + [trial("A"), trial(), trial()], (np.arange(40) + 0.5) / 40
    model = ct.Model(nodes=[ct.NodeModel("A", ct.Bernoulli(0.5))])
    answer = ct.posterior(trials, ct.Graphs(list("AB"), acyclic=True), model, "contingency", chain_length=3)

    def at(links, w, b):
        rules = (lambda _: w), (lambda node, _: 0.5 if node == "A" else b), 3
        return math.prod(likelihood(links, "AB", line, *rules) for line in trials)

    (forward,) = [each for each in answer.structures if each.name == "A->B"]
    expected = np.mean([at(links_of(forward), w, b) for w in grid[1::3] for b in grid[1::3]])
    assert forward.log_likelihood == pytest.approx(math.log(expected), abs=0.08)


def test_a_long_chain_is_the_scheme_itself():
    trials = random_trials("ABC", 20, 2)
    chained, whole = (ct.posterior(trials, THREE, KNOWN, "contingency", chain_length=k) for k in (10**9, None))
    assert chained.log_evidence == pytest.approx(whole.log_evidence, abs=1e-5)


def test_a_short_chain_makes_independent_causes_go_together():
    def chance(fired, k):
        answer = ct.posterior(
            trial(fired), THREE, KNOWN, "contingency", named=[[tuple("AC"), tuple("BC")]], chain_length=k
        )
        return math.exp(answer.named[0].log_likelihood)

    def dependence(k):
        both, a, b, neither = (chance(on, k) + chance(on + "C", k) for on in ("AB", "A", "B", ""))
        return both / (both + a) - b / (b + neither)

    assert dependence(None) == pytest.approx(0, abs=1e-12)
    assert dependence(4) > dependence(16) > dependence(200) > 0 and dependence(4) > 0.3


def test_counts_among_those_at_risk_are_so_many_trials():
    groups = [
        ct.Timeline(5, 0, None, {"A": [0]}, None, {"E": [2, 0, 4]}, 8),
        ct.Timeline(5, counts={"E": [2]}, at_risk=8),
    ]
    counted, listed = (ct.posterior(each, ONE_LINK, KNOWN, "contingency") for each in (groups, table(6, 2, 8)))
    assert counted.log_evidence == pytest.approx(listed.log_evidence)


@pytest.mark.parametrize("chain_length", [None, 4])
def test_the_belief_at_a_time_rests_on_what_had_fired_by_then(chain_length):
    lines = [ct.Timeline(k + 1, k, {"E": [k + 0.8] * (k != 1)}, {"A": [k + 0.2] * (k != 1)}) for k in range(3)]
    beliefs = ct.posterior(lines, ONE_LINK, KNOWN, "contingency", at=[0, 1, 2.5], chain_length=chain_length).trajectory
    assert beliefs[0].links[0].generative == pytest.approx(0.5)
    for belief, seen in zip(beliefs[1:], (lines[:1], [*lines[:2], trial("", "A")]), strict=True):
        then = ct.posterior(seen, ONE_LINK, KNOWN, "contingency", chain_length=chain_length)
        assert belief.links[0].generative == pytest.approx(then.links[0].generative)


@pytest.mark.parametrize(
    ("made", "fired"),
    [([1], [1]), ([9000], [10]), ([99_990], [99_995, 99_996, 99_999]), ([1000], [2500])],
    ids=["tied", "effect first", "a long silence", "milliseconds"],
)
def test_no_timing_is_a_slip(made, fired):
    lines = [ct.Timeline(1e5, events={"E": fired}, interventions={"A": made})] * 30 + [trial()] * 5
    model = ct.Model(ct.Gamma(1.5, 0.1), 0.7, ct.Bernoulli(0.2))
    answer = ct.posterior(lines, ct.StructureList([[("A", "E")], [("E", "A")]]), model, "contingency", resolution=1)
    assert answer.structures[0].log_likelihood == pytest.approx(30 * math.log(0.76) + 10 * math.log(0.8))
    assert not answer.warnings


def test_a_node_blocked_for_a_while_is_given_with_a_warning():
    partly = ct.Timeline(1, 0, {"E": [0.9]}, {"A": [0.1]}, {"E": [[0, 0.5]]})
    answer = ct.posterior([partly, trial("E", "A")], ONE_LINK, KNOWN, "contingency")
    assert answer.links[0].log_odds == pytest.approx(math.log(0.76 / 0.2))
    assert [each.code for each in answer.warnings] == ["taken_as_given"]


@pytest.mark.parametrize(
    ("field", "changes"),
    [
        ("hypotheses.acyclic", {"hypotheses": ct.Graphs(list("AE"))}),
        (r"structures\[1\]", {"hypotheses": ct.StructureList([[], [("A", "E"), ("E", "A")]])}),
        ("model.background", {"model": ct.Model(background=ct.Gamma(5, 1))}),
        ("model.background", {"model": KNOWN, "scheme": "event"}),
        ("model.peak", {"model": ct.Model(peak=1)}),
        ("options.check", {"check": True}),
        ("options.attribution", {"attribution": True}),
        ("options.chain_length", {"chain_length": 1, "hypotheses": ct.Graphs(list("AEF"), acyclic=True)}),
        (r"timelines\[0\].events.E.*`start`", {"timelines": [ct.Timeline(1, 0, {"E": [0], "A": [0]}), trial()]}),
        (r"timelines\[1\].events.E.*what E did", {"model": ct.Model(strength=0.5, background="none")}),
    ],
)
def test_what_it_cannot_honour_is_refused(field, changes):
    request = {"timelines": [trial("E", "A"), trial("E")], "hypotheses": ONE_LINK, "scheme": "contingency"}
    with pytest.raises(ct.Refusal, match=field):
        ct.posterior(**request | changes)


def test_the_settings_show_no_laws_and_ask_the_same_again():
    body = {
        "scheme": "contingency",
        "timelines": [{"end": 1, "interventions": {"A": [0]}, "events": {"E": [1]}}],
        "hypotheses": {"causes": "A", "effects": "E", "relations": BOTH},
        "model": {"delay": {"mean": 2}, "links": [{"cause": "A", "effect": "E", "delay": {"mean": 1}}]},
    }
    model = ask(body)["settings"]["model"]
    assert "delay" not in model and model["background"] == {"law": "bernoulli", "chance": {"uniform": [0, 1]}}
    stored = plain(resolved(question_of(body)))
    assert plain(resolved(question_of(stored))) == stored
