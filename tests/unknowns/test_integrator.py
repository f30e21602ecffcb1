from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import gamma, kstest

from causaltime import Gamma, GammaPrior, LogUniformPrior, Model, Poisson, Prevention, UniformPrior
from causaltime.inference.posterior import posterior
from causaltime.inference.solving import likelihood, solve
from causaltime.inference.spaces.mixture import Mixture
from causaltime.inference.spaces.space import space_of
from causaltime.inference.unknowns import reintegration
from causaltime.inference.unknowns.integral import converged
from causaltime.inference.unknowns.priors import realise
from causaltime.kernels.work import Meter
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Graphs, Link, Structure, StructureList
from causaltime.model.question import Options
from causaltime.model.timeline import Timeline
from tests.schemes.asking import asked
from tests.unknowns.quadrature import log_grid, rate_log_likelihood, summary

END = 60.0
CAUSES = np.array([3.0, 11.0, 24.5, 31.0, 47.0])
# Three lags of 1.2 and three of 4.4, so the delay's mean has two narrow peaks.
EVENTS = np.array([4.2, 7.4, 12.21, 28.92, 32.19, 51.38, 57.0])
LINE = Timeline(END, events={"E": EVENTS}, interventions={"A": CAUSES})
WINDOW = Prevention(Gamma(3.0, sd=0.5))
UNKNOWN_DELAY = Gamma(UniformPrior(0.0, END), dispersion=UniformPrior(1e-4, 1.0))
LINK = StructureList((Structure((Link("A", "E"),)), Structure(())))


def by_position(answer):
    order = answer.structures.position.argsort()
    return answer.structures.log_likelihood[order], answer.structures.log_likelihood_se[order]


@pytest.fixture(scope="module")
def two_peaks():
    """A question with three unknowns, and its log terms on a grid [mean, dispersion, background gap]."""
    (means, mean_widths), (dispersions, dispersion_widths) = log_grid(0.02, END, 1200), log_grid(1e-4, 1.0, 36)
    gaps, gap_widths = log_grid(1.0, END, 40)
    terms = rate_log_likelihood(CAUSES, EVENTS, END, means[:, None, None], 1 / dispersions[:, None], 0.7, 1 / gaps)
    terms += mean_widths[:, None, None] + dispersion_widths[:, None] + gap_widths - np.log(END * END * (1 - 1e-4))
    alone = logsumexp(-len(EVENTS) * np.log(gaps) - END / gaps + gap_widths) - np.log(END)
    model = Model(UNKNOWN_DELAY, 0.7, Poisson(mean=UniformPrior(0.0, END)), WINDOW)
    return asked((LINE,), LINK, model, scheme="rate"), means, terms, alone


@pytest.mark.parametrize("sharing", ["shared", "per_link"])
def test_narrow_peaks_are_integrated_as_a_dense_grid_does(two_peaks, sharing):
    question, means, terms, alone = two_peaks
    answer = posterior(replace(question, model=replace(question.model, sharing=sharing)), Meter())
    log_likelihood, errors = by_position(answer)

    assert errors.max() <= 0.02 and not answer.caveats and not answer.exact
    np.testing.assert_allclose(log_likelihood, [logsumexp(terms), alone], atol=0.06)
    delay = next(each for each in answer.parameters if each.parameter == "delay.mean")
    assert (delay.cause, delay.effect) == (("A", "E") if sharing == "per_link" else (None, None))
    np.testing.assert_allclose(delay[3:], summary(means, logsumexp(terms, axis=(1, 2))), rtol=0.12)


def test_standard_errors_match_the_spread_over_seeds(two_peaks):
    question, _, terms, _ = two_peaks
    runs = [by_position(posterior(replace(question, options=Options(seed=seed)), Meter())) for seed in range(16)]
    misses = np.array([(values[0] - logsumexp(terms)) / errors[0] for values, errors in runs])
    assert 0.55 < np.sqrt(np.mean(misses**2)) < 1.7
    assert abs(misses.mean()) < 0.9


def test_a_seed_fixes_the_answer(two_peaks):
    first, second = (posterior(two_peaks[0], Meter()) for _ in range(2))
    assert (first.log_evidence, first.parameters) == (second.log_evidence, second.parameters)


def test_a_shared_unknown_couples_the_effects():
    other = CAUSES[:4] + 4.4
    line = Timeline(END, events={"E": EVENTS, "F": other}, interventions={"A": CAUSES})
    model = Model(Gamma(GammaPrior(4.0, 3.0), shape=50.0), 0.7, Poisson(rate=0.05), WINDOW)
    answer = posterior(asked((line,), Graphs(causes=("A",), effects=("E", "F")), model, scheme="rate"), Meter())
    means, widths = log_grid(0.001, 80.0, 3000)
    log_prior = gamma.logpdf(means, 16 / 9, scale=9 / 4) + widths

    for relations, found in zip(answer.structures.relations, answer.structures.log_likelihood, strict=True):
        parts = zip((EVENTS, other), relations[0, 1:], strict=True)
        terms = sum(rate_log_likelihood(CAUSES, events, END, means, 50.0, 0.7 * on, 0.05) for events, on in parts)
        assert found == pytest.approx(logsumexp(terms + log_prior), abs=0.05)


def test_improbable_structures_of_a_long_timeline_are_followed_to_their_own_peaks():
    rng, end = np.random.default_rng(3), 600.0
    causes = {name: np.sort(rng.uniform(0, end - 20, 40)) for name in "AB"}
    events = np.sort(
        np.concatenate((causes["A"] + rng.gamma(100, 0.01, 40), causes["B"][:25] + rng.gamma(100, 0.07, 25)))
    )
    model = Model(Gamma(UniformPrior(0.0, end), shape=100.0), 0.8, Poisson(rate=LogUniformPrior(1e-3, 1.0)), WINDOW)
    rivals = StructureList(tuple(Structure((Link(name, "E"),)) for name in "AB"))
    line = Timeline(end, events={"E": events}, interventions=causes)
    log_likelihood, errors = by_position(posterior(asked((line,), rivals, model, scheme="rate"), Meter()))
    (means, widths), (rates, _) = log_grid(0.5, 12.0, 700), log_grid(1e-3, 1.0, 100)

    for name, found, error in zip("AB", log_likelihood, errors, strict=True):
        terms = rate_log_likelihood(causes[name], events, end, means[:, None], 100.0, 0.8, rates) + widths[:, None]
        assert error <= 0.15
        assert found == pytest.approx(logsumexp(terms) - np.log(end * 100), abs=4 * error + 0.01)
    assert log_likelihood[0] - log_likelihood[1] > 30


@pytest.mark.parametrize("scheme", ["event", "rate"])
def test_an_early_belief_is_the_posterior_of_what_had_been_seen(two_peaks, scheme):
    question = replace(two_peaks[0], scheme=scheme, options=Options(at=(0.0, 13.0, END)))
    answer = posterior(question, Meter())
    early = posterior(replace(question, timelines=(LINE.until(13.0),), options=Options(seed=1)), Meter())

    assert answer.trajectory[0].entropy_bits == pytest.approx(1.0, abs=1e-3)
    np.testing.assert_allclose(answer.trajectory[1].links, early.links, atol=0.02)
    np.testing.assert_allclose(answer.trajectory[2].links, answer.links)


@pytest.mark.parametrize("sharing", ["shared", "per_link"])
def test_thinned_draws_stand_for_the_posterior(two_peaks, sharing):
    question, _, terms, alone = two_peaks
    question, rng = replace(question, model=replace(question.model, sharing=sharing)), np.random.default_rng(0)
    _, mixture = solve(question, space_of(question.hypotheses), likelihood(question, Meter()), Meter(), rng).draws(512)
    assert len(mixture.table) == 512
    assert mixture.links()[0, 1, 1] == pytest.approx(1 / (1 + np.exp(alone - logsumexp(terms))), abs=0.03)


def test_attributions_of_each_event_sum_to_one(two_peaks):
    answer = posterior(replace(two_peaks[0], scheme="event", options=Options(attribution=True)), Meter())
    for time in EVENTS:
        assert sum(each.probability for each in answer.attributions if each.time == time) == pytest.approx(1, abs=1e-3)


def test_a_tolerance_out_of_reach_is_refused_without_spending_the_budget(two_peaks):
    meter = Meter()
    with pytest.raises(Refusal, match="standard error") as refusal:
        posterior(replace(two_peaks[0], options=Options(tolerance=1e-6)), meter)
    assert refusal.value.where == ("options", "tolerance")
    assert meter.spent < meter.remaining / 20


@pytest.mark.parametrize(
    ("spread_is", "prior", "kept"),
    [("dispersion", (0, 4e-4), (1e-4, 3e-4)), ("shape", (5e3, 4e4), (5e3, 5e3)), ("sd", (0, 0.05), (0.02, 0.03))],
)
def test_the_floor_on_dispersion_truncates_a_spreads_prior(spread_is, prior, kept):
    model = Model(Gamma(2.0, **{spread_is: UniformPrior(*prior)}), 0.7, "none", WINDOW)
    name = f"delay.{spread_is}"
    drawn = realise(model.mechanism(Link("A", "E")), {name: np.random.default_rng(0).standard_normal(2000)})[name]
    assert kstest(drawn.ravel(), "uniform", kept).pvalue > 0.001


def test_a_peak_that_only_one_structure_finds_is_handed_to_the_common_draws(monkeypatch):
    """The first common draws are made to miss the best structure altogether."""
    line = Timeline(END, events={"E": np.sort([*CAUSES + 1.2, *(CAUSES - 2)[:3] + 4.4])})
    line = Timeline(END, events=line.events, interventions={"A": CAUSES, "B": CAUSES - 2})
    model = Model(Gamma(UniformPrior(0.0, END), shape=100.0), 0.7, Poisson(rate=0.05), WINDOW)
    question = asked((line,), StructureList(tuple(Structure((Link(c, "E"),)) for c in "AB")), model, scheme="rate")
    expected, calls = posterior(question, Meter()), []

    def blinkered(rounds):
        integral = converged(rounds)
        calls.append(rounds.aims.top)
        if len(calls) > 1:
            return integral
        table = integral.mixture.table.copy()
        family = rounds.sampler.space.listed[0, 0]
        table[:, family] = -np.inf
        table[0, family] = -200.0
        return replace(integral, mixture=Mixture(rounds.sampler.space, table, integral.mixture.log_weights))

    monkeypatch.setattr(reintegration, "converged", blinkered)
    answer = posterior(question, Meter())

    assert np.count_nonzero(calls) == 2 and not answer.caveats
    assert answer.log_evidence == pytest.approx(expected.log_evidence, abs=0.1)
    assert answer.parameters[0].mean == pytest.approx(expected.parameters[0].mean, rel=0.05)
