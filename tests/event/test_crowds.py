"""Many live causes, and scores that are not computed."""

import numpy as np
import pytest
from scipy.special import logsumexp

import causaltime as ct
from causaltime.kernels.work import Meter
from causaltime.schemes.event import crowds as engine
from causaltime.schemes.event.effort import first_look
from tests.event import crowds
from tests.event.problems import Problem

LINK = ct.StructureList([[("A", "E")]])


def trial(causes, events, end):
    return ct.Timeline(end, 0, {"E": events}, {"A": causes})


@pytest.mark.parametrize(
    "design",
    [(12, 1, 0.7, 0.1, 400), (40, 1, 0.9, 0.3, 300), (20, 2, 0.5, 0, 400), (30, 1, 1, 0.05, 300), (40, 1, 1, 0, 1200)],
)
def test_dense_sums_are_within_their_error_of_the_exact_ones(design):
    (mean, stages, strength, rate, end), story = design, crowds.story(np.random.default_rng(0), 300, *design)
    answer = ct.posterior(
        trial(*story, end), LINK, ct.Model(ct.Gamma(mean, shape=stages), strength, ct.Poisson(rate=rate))
    )
    assert not answer.exact and 0 < answer.log_evidence_se < 0.1
    assert answer.log_evidence == pytest.approx(crowds.log_likelihood(*story, *design), abs=3 * answer.log_evidence_se)


@pytest.mark.parametrize("law", [ct.Uniform(0, 14), ct.Lognormal(8, 5)])
def test_other_laws_agree_with_the_sweep(law, monkeypatch):
    model, placed = ct.Model(law, 0.6, ct.Poisson(rate=0.2)), ct.Placement({"A": 45}, latest=20)
    lines = ct.simulate(
        [("A", "E")], model, ct.Timeline(40, blocks={"E": [12, 14]}), random_interventions=placed, seed=1
    ).timelines
    quick = ct.posterior(lines, LINK, model, attribution=True)
    monkeypatch.setattr(
        "causaltime.schemes.event.scheme.first_look",
        lambda count: first_look(count)._replace(crowd=np.inf, states=2048, replicates=8),
    )
    swept = ct.posterior(lines, LINK, model, tolerance=1)
    assert quick.log_evidence_se < 0.02 and quick.log_evidence != swept.log_evidence
    assert quick.log_evidence == pytest.approx(swept.log_evidence, abs=0.08)
    assert sum(each.probability for each in quick.attributions) == pytest.approx(len(lines[0].events["E"]), abs=1e-3)


def test_an_unknown_strength_among_many_live_causes_is_integrated_from_a_few_scores():
    causes, events = crowds.story(np.random.default_rng(1), 300, 40, 1, 0.5, 0.3, 500)
    answer = ct.posterior(
        trial(causes, events, 500), LINK, ct.Model(ct.Exponential(40), ct.UniformPrior(0.2, 0.8), ct.Poisson(rate=0.3))
    )
    grid = [
        crowds.log_likelihood(causes, events, 40, 1, strength, 0.3, 500) for strength in np.linspace(0.21, 0.79, 30)
    ]
    assert answer.log_evidence_se < 0.02
    assert answer.log_evidence == pytest.approx(logsumexp(grid) - np.log(30), abs=3 * answer.log_evidence_se + 0.002)


def test_a_bound_is_never_below_the_sum():
    for seed, design in enumerate([(3, 1, 0.7, 0.1, 90), (10, 2, 1, 0.01, 60), (2, 1, 0.2, 0.5, 60)]):
        causes, events = crowds.story(np.random.default_rng(seed), 60, *design)
        problem = Problem(design[4], events, causes, law_a=design[:3], background=(design[3], 1.0))
        (bound,), (error,) = problem.score_with(first_look(1)._replace(crowd=0.0, rounds=1))
        if min(len(causes), len(events)) > 18:
            assert error == np.inf and 0 < bound - crowds.log_likelihood(causes, events, *design) < len(events)


@pytest.fixture
def only_bounds(monkeypatch):
    monkeypatch.setattr(
        engine, "estimate", lambda causes, events, rate, *_: engine.bound(causes, events, rate, Meter())
    )


@pytest.mark.parametrize("strength", [0.7, ct.UniformPrior(0.6, 0.8)])
def test_a_score_that_is_not_computed_never_decides_an_answer(strength, only_bounds):
    story, model = (
        crowds.story(np.random.default_rng(0), 100, 30, 1, 0.7, 0.1, 200),
        ct.Model(ct.Exponential(30), strength, ct.Poisson(rate=0.1)),
    )
    with pytest.raises(ct.Refusal, match="Too many causes"):
        ct.posterior(trial(*story, 200), ct.Graphs(causes="A", effects="E"), model)


def test_a_structure_that_a_bound_rules_out_is_listed_with_no_likelihood(only_bounds):
    causes = np.arange(1, 300, 10.0)
    timeline = ct.Timeline(310, 0, {"E": causes + 1.5}, {"A": causes, "B": np.linspace(1, 299, 3000)})
    rivals = ct.StructureList([[("A", "E")], [("A", "E"), ("B", "E")]])
    answer = ct.posterior(timeline, rivals, ct.Model(ct.Gamma(1.5, 1), 1, ct.Poisson(rate=0.01)))
    assert [(each.probability, each.log_likelihood is None) for each in answer.structures] == [(1, False), (0, True)]
    assert [warning.code for warning in answer.warnings] == ["not_computed"]
