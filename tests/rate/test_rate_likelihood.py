"""The rate scheme against its formulas, written literally."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special

from causaltime.kernels.work import Meter
from causaltime.model.timeline import Timeline
from causaltime.schemes.likelihood import Families, Values
from causaltime.schemes.rate.scheme import RateScheme
from tests.rate.literal import FAMILIES, literal, log_density, question_for, scored, values_of
from tests.schemes.asking import gamma_links

SOME = Families(FAMILIES.effect[:4], FAMILIES.relations[[0, 4, 5, 8]])
"""No links; two generative; one of each; two preventative."""
LAGS = [{}, *({"bin_width": 1.7, "lag": lag} for lag in ("average", "start", "middle", "end"))]


def random_timeline(rng, start=0.0, blocked=False, events=4):
    def times(count):
        return np.sort(rng.uniform(start, start + 8, count))

    seen, blocks = times(events), {}
    if blocked:
        blocks["E"] = times(4).reshape(2, 2)
        seen = seen[blocks["E"].ravel().searchsorted(seen) % 2 == 0]
    return Timeline(start + 8, start, {"E": seen} if len(seen) else {}, {"A": times(2), "B": times(2)}, blocks)


def random_case(seed):
    rng = np.random.default_rng(seed)
    peak, pulse, blocked, once = rng.random(4) < [0.3, 0.3, 0.5, 0.2]
    links = [
        [
            rng.uniform(0.3, 4),
            rng.choice([1.0, 1.15, 2.5, 30.0, 3000.0, 1.6 if peak else 0.4]),
            rng.uniform(0.2, 2),
            rng.uniform(0.3, 4),
            rng.choice([1.0, 1.15, 2.5, 30.0, 1.6 if pulse else 0.4]),
            rng.choice([0.6, 1.0]),
        ]
        for _ in range(rng.choice([1, 3]))
    ]
    timelines = [random_timeline(rng, rng.uniform(-5, 5), blocked, 1 if once else 4)]
    question = question_for(timelines, peak, "pulse" if pulse else "window", once, **LAGS[seed % len(LAGS)])
    return question, values_of(links, rng.choice([0.0, 0.3, 0.3]))


@pytest.mark.parametrize("seed", range(30))
def test_random_questions_agree_with_the_formulas(seed):
    question, values = random_case(seed)
    assert scored(question, values, SOME) == pytest.approx(literal(question, values, SOME), abs=2e-6)


@pytest.mark.parametrize("options", LAGS)
def test_a_lag_far_in_the_tail_keeps_its_finite_likelihood(options):
    events, causes = {"E": np.array([2.1, 24.0])}, {"A": np.array([0.2]), "B": np.array([0.3, 23.0])}
    question = question_for([Timeline(25.0, 0.0, events, causes)], **options)
    values = values_of([1.5, 200, 0.9, 0.8, 12, 1.0], 0.0)
    families = Families(FAMILIES.effect[:2], FAMILIES.relations[[3, 5]])
    expected = literal(question, values, families)
    assert ((expected > -1e4) & (expected < -2000)).all()
    assert scored(question, values, families) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("lag", ["average", "end"])
def test_counts_are_capped_by_those_still_at_risk(lag):
    treated = Timeline(
        5.0, 0.0, {}, {"A": np.array([0.0]), "B": np.array([1.5])}, {}, {"E": np.array([3, 9, 6, 2, 0])}, 20
    )
    control = Timeline(5.0, counts={"E": np.array([4, 0, 7])}, at_risk=12)
    question, values = question_for([treated, control], True, "pulse", lag=lag), values_of([2, 3, 9, 2, 2.5, 0.8], 3.0)
    assert scored(question, values) == pytest.approx(literal(question, values), abs=1e-6)
    uncapped = replace(question, timelines=tuple(replace(each, at_risk=None) for each in question.timelines))
    assert np.abs(scored(uncapped, values) - scored(question, values)).min() > 0.1


def test_a_delay_with_all_its_mass_at_zero_still_counts_under_prevention():
    timeline = Timeline(900.0, 0.0, {}, {"A": np.array([700.0]), "B": np.array([1.0, 699.0])})
    families = Families(FAMILIES.effect[:1], FAMILIES.relations[[5]])
    (log_likelihood,) = scored(question_for([timeline]), values_of([1e-9, 1e-3, 0.8, 2, 1, 1], 0.0), families)
    assert log_likelihood == pytest.approx(-0.8 * -np.expm1(-0.5), abs=1e-6)


@pytest.mark.parametrize(
    ("mean", "shape"), [(0.05, 1.0), (9.0, 1.0), (30.0, 0.5), (30.0, 2.5), (40.0, 400.0), (0.01, 3.0)]
)
@pytest.mark.parametrize("background", [0.0, 0.5])
def test_dense_timelines_agree_with_sums_over_every_pair(mean, shape, background):
    rng = np.random.default_rng(1)
    causes, events = np.sort(rng.uniform(0, 80, 3000).round(2)), np.sort(rng.uniform(1, 100, 400))
    timeline, values = (
        Timeline(100.0, 0.0, {"E": events}, {"A": causes}),
        values_of([mean, shape, 0.2, 1, 1, 1], background),
    )
    family = Families(FAMILIES.effect[:1], FAMILIES.relations[[3]])
    lags = events[:, None] - causes
    with np.errstate(divide="ignore"):
        terms = np.where(lags > 0, log_density(np.abs(lags), mean, shape), -np.inf)
        log_rates = np.logaddexp(np.log(background), np.log(0.2) + special.logsumexp(terms, axis=1))
    expected = log_rates.sum() - 100 * background - 0.2 * special.gammainc(shape, (100 - causes) * shape / mean).sum()
    assert scored(question_for([timeline]), values, family)[0] == pytest.approx(expected, abs=1e-6, rel=1e-10)


def test_dense_bins_agree_with_sums_over_every_pair():
    rng = np.random.default_rng(2)
    causes, events = np.sort(rng.uniform(0, 100, 1000)), np.sort(rng.uniform(0, 100, 2000))
    question = question_for([Timeline(100.0, 0.0, {"E": events}, {"A": causes})], bin_width=0.125)
    edges = np.arange(801) * 0.125
    means = 0.125 + np.diff(special.gammainc(1.5, np.maximum(edges[:, None] - causes, 0) * 1.5 / 20).sum(axis=1))
    counts = np.histogram(events, edges)[0]
    expected = (counts * np.log(means) - means - special.gammaln(counts + 1)).sum()
    assert scored(question, values_of([20, 1.5, 1, 1, 1, 1], 1.0))[3] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("profile", "shape", "chance"), [("window", 2.5, 0.01), ("window", 900, 0.02), ("pulse", 3, 1)]
)
def test_dense_prevention_agrees_with_the_formulas(profile, shape, chance):
    rng = np.random.default_rng(3)
    causes = {cause: np.sort(rng.uniform(0, 60, 700)) for cause in "AB"}
    timeline = Timeline(60.0, 0.0, {"E": np.sort(rng.uniform(0, 60, 200))}, causes)
    question = question_for([timeline], profile=profile, bin_width=0.1, lag="middle")
    values, family = values_of([9, 2, 0.3, 20, shape, chance], 0.5), Families(SOME.effect[2:3], SOME.relations[2:3])
    assert scored(question, values, family) == pytest.approx(literal(question, values, family), abs=1e-6, rel=1e-9)


def test_work_grows_in_step_with_the_events_however_wide_the_delay():
    def work(events):
        times, meter = np.sort(np.random.default_rng(0).uniform(0, 100, (2, events))), Meter()
        scheme = RateScheme(question_for([Timeline(100.0, 0.0, {"E": times[0]}, {"A": times[1]})]), meter)
        scheme.score(Families(FAMILIES.effect[:1], FAMILIES.relations[[3]]), values_of([30, 2, 1, 1, 1, 1], 1), 1, None)
        return meter.spent

    assert work(50_000) < 20 * work(5_000)


def test_many_draws_with_values_of_their_own_agree_with_one_at_a_time():
    rng = np.random.default_rng(4)
    question = question_for([random_timeline(rng, blocked=True) for _ in range(3)])
    links, background = rng.uniform(0.3, 1, (5, 9, 3, 6)) * [4, 9, 1, 4, 9, 1], rng.uniform(0.1, 1, (5, 9, 2))
    links[:, 4] = links[:, 3]
    together = (
        RateScheme(question, Meter())
        .score(FAMILIES, Values(gamma_links(links), background), 0.5, None)
        .computed()
        .log_likelihood
    )
    for draw, family in np.ndindex(5, 9):
        alone = scored(question, values_of(links[draw, family], background[draw, family, 0]))[family]
        assert together[draw, family] == pytest.approx(alone, abs=1e-4)


@pytest.mark.parametrize("options", LAGS)
def test_history_is_the_score_of_what_had_been_seen(options):
    rng = np.random.default_rng(5)
    question = question_for([random_timeline(rng, start, events=6) for start in (0.0, 2.0)], **options)
    values = values_of([1.5, 4, 0.9, 1, 3, 0.8], 0.3)
    times = np.sort([0.0, 0.4, 0.5, 3.4, 8.0, 9.1, 10.0, *question.timelines[0].events["E"]])
    history = RateScheme(question, Meter()).history(FAMILIES, values, times, None).computed().log_likelihood
    for time, row in zip(times, history[:, 0], strict=True):
        seen = replace(question, timelines=tuple(timeline.until(time) for timeline in question.timelines))
        assert row == pytest.approx(scored(seen, values), abs=1e-7)


@pytest.mark.parametrize("lag", ["average", "start", "middle", "end"])
@pytest.mark.parametrize("start", [0.0, 7.3, 1.7e9])
def test_a_time_on_an_edge_but_for_rounding_is_on_it(lag, start):
    def on_lattice(unit, origin):
        events, causes = {"E": origin + unit * np.array([6, 12, 14])}, {"A": origin + unit * np.array([6, 7, 12])}
        blocks = {"E": origin + unit * np.array([[16, 18]])}
        question = question_for(
            [Timeline(origin + 22 * unit, origin, events, causes, blocks)], bin_width=2 * unit, lag=lag
        )
        return scored(question, values_of([4 * unit, 1, 0.9, 3 * unit, 1, 0.5], 0.1 / unit))

    assert on_lattice(0.05, start) == pytest.approx(on_lattice(1.0, 0.0), abs=1e-4 if start > 1e6 else 1e-7)


def test_the_first_event_that_no_family_explains_is_named():
    fine = Timeline(9.0, 0.0, {"E": np.array([2.0])}, {"A": np.array([1.0])})
    early = Timeline(19.0, 10.0, {"E": np.array([10.0, 11.3, 14.0])}, {"B": np.array([13.0])})
    values = values_of([1, 2, 1, 1, 2, 1], 0.0)
    for options in LAGS[:2]:
        assert RateScheme(question_for([fine], **options), Meter()).first_unexplained(FAMILIES, values) is None
        scheme = RateScheme(question_for([fine, early], **options), Meter())
        assert scheme.first_unexplained(FAMILIES, values) == (1, "E", 11.3)
