"""One suite of properties for every law."""

import numpy as np
import pytest
from scipy import integrate, stats

import causaltime as ct
from causaltime.inference.unknowns.priors import columns, realise
from causaltime.kernels import laws
from causaltime.kernels.compiling import kernel
from causaltime.kernels.law_record import LAW
from causaltime.model.hypotheses import Link
from tests.designs.laws import LAWS, SMOOTH, log_likelihood, recorded, scipy_law
from tests.event import oracle

LINK = ct.Graphs(causes="A", effects="E")
BOTH = ct.Graphs(causes=["A", "P"], effects="E", relations=["generative", "preventative"])


def each(table):
    return pytest.mark.parametrize("law", table.values(), ids=table)


def _probe(numbers, step, lag, log_chance):
    law = np.empty(1, LAW)
    laws.set_law(law[0], numbers, step)
    tails = laws.log_distribution(law[0], lag), laws.log_survival(law[0], lag)
    quantiles = laws.quantile(law[0], log_chance, np.bool_(False)), laws.quantile(law[0], log_chance, np.bool_(True))
    return (laws.log_recorded(law[0], lag), *tails, *quantiles)


_probe.__module__ = "causaltime.kernels.laws"
_probe = kernel(_probe)


def probe(law, lag=1.0, log_chance=-1.0, step=0.0):
    """The log density, log F and log S at the lag, and the lower and upper quantiles."""
    mechanism = ct.Model(law, 1).mechanism(Link("A", "E"))
    return _probe(np.array(columns(mechanism, realise(mechanism, {})), float), step, float(lag), float(log_chance))


@each(SMOOTH | {f"shape {shape}": ct.Gamma(1.5, shape=shape) for shape in (0.01, 200, 9e4, 1.1e5)})
@pytest.mark.parametrize("tail", [0.5, 0.02, 1e-3])
def test_densities_tails_and_quantiles_are_scipys(law, tail):
    known = scipy_law(law)
    low, high = known.ppf(tail), known.isf(tail)
    assert probe(law, low)[:2] == pytest.approx((known.logpdf(low), np.log(tail)), abs=1e-7)
    assert probe(law, high)[2] == pytest.approx(np.log(tail), abs=1e-7)
    assert probe(law, log_chance=np.log(tail))[3:] == pytest.approx((low, high), rel=1e-6)


@pytest.mark.parametrize(
    ("law", "lag"),
    [
        *((ct.Gamma(1.5, shape=shape), lag) for shape, lag in ((0.5, 5000), (200, 40), (1e6, 1.56), (1e6, 1.7))),
        (ct.Lognormal(1.5, 0.05), 9),
    ],
)
def test_the_far_tail_does_not_underflow(law, lag):
    expected = scipy_law(law).logsf(lag) if law.sd else oracle.log_survival(scipy_law(law), lag)
    assert expected < -700
    assert probe(law, lag)[2] == pytest.approx(expected, abs=1e-6)
    assert probe(law, log_chance=expected)[4] == pytest.approx(lag, rel=1e-6)


@each(LAWS)
@pytest.mark.parametrize("step", [1.0, 0.25, 0.002])
def test_a_clock_blurs_the_density_by_a_triangle(law, step):
    for ticks in {0, 1, 2, 3, round(0.5 / step), round(1 / step), round(2.25 / step), round(6 / step)}:
        density = np.exp(probe(law, ticks * step + 1e-7 * step, step=step)[0])
        assert density == pytest.approx(recorded(law, ticks * step, step), rel=1e-5, abs=1e-12)


@each(LAWS)
def test_simulated_delays_follow_it(law):
    start = ct.Timeline(200, interventions={"A": [0]})
    made = ct.simulate([("A", "E")], ct.Model(law, 1, "none"), start, count=2000, seed=1).timelines
    delays, known = np.array([timeline.events["E"][0] for timeline in made]), scipy_law(law)
    assert stats.kstest(delays, known.cdf).pvalue > 1e-4 if known.std() else np.allclose(delays, known.mean())


@each(LAWS)
@pytest.mark.parametrize("scheme", ["event", "rate"])
def test_likelihoods_are_the_sum_of_their_terms(law, scheme):
    rng, impossible = np.random.default_rng(3), 0
    for trial in range(24):
        step = 0.25 if isinstance(law, ct.Fixed) or trial % 2 else None
        causes, events = (
            np.round(rng.uniform(0.3, 5.8, count) * 4) / 4 + (0 if step else rng.random(count) / 9)
            for count in (3, rng.integers(4))
        )
        blocks = {"E": [[2.1, 2.9]]} if trial % 3 == 0 and not ((events > 2.1) & (events < 2.9)).any() else {}
        timeline, strength, rate = (
            ct.Timeline(6.1, 0, {"E": events}, {"A": causes}, blocks),
            rng.choice([0.6, 1]),
            rng.choice([0, 0.3]),
        )
        expected = log_likelihood(timeline, {("A", "E"): (law, strength)}, {"E": rate}, scheme, step)
        try:
            answer = ct.posterior(
                timeline, LINK, ct.Model(law, strength, ct.Poisson(rate=rate)), scheme, resolution=step
            )
            found = next(each.log_likelihood for each in answer.structures if each.links)
        except ct.Refusal as refusal:
            found = None if "No structure can explain" in str(refusal) else refusal
        impossible += expected is None
        assert found == (expected and pytest.approx(expected, abs=1e-5)), trial
    assert impossible < 22


@each(LAWS)
def test_a_long_timeline_is_the_product_of_its_far_apart_parts(law):
    """The whole needs the sweep, and each part only the sum over subsets."""
    model, start = ct.Model(law, 1, ct.Poisson(rate=1e-4)), ct.Timeline(500, interventions={"A": [1, 1.5, 2, 4]})
    parts = ct.simulate([("A", "E")], model, start, count=12, seed=2, resolution=0.25).timelines
    series = [
        np.concatenate([getattr(part, kind)[node] + 500 * at for at, part in enumerate(parts)])
        for kind, node in (("events", "E"), ("interventions", "A"))
    ]
    whole = ct.Timeline(6000, 0, {"E": series[0]}, {"A": series[1]})
    found, expected = (ct.posterior(each, LINK, model, resolution=0.25) for each in (whole, parts))
    assert found.exact and found.log_evidence == pytest.approx(expected.log_evidence, abs=1e-5)


@each(LAWS)
def test_it_serves_as_a_prevention_window(law):
    """With a background alone, the likelihood is an average over the one window that closes in time."""
    timeline, known, rate = ct.Timeline(9, 0, {"E": [4]}, {"P": [2]}), scipy_law(law), 0.7
    model = ct.Model(ct.Gamma(1, 0.5), 1, ct.Poisson(rate=rate), ct.Prevention(law))
    grid = np.linspace(-1e-9, 2, 20_001)
    by_event = np.log(rate * np.exp(rate * (grid[1:] - 9)) @ np.diff(known.cdf(grid)))
    by_rate = np.log(rate * known.cdf(2)) - rate * (2 + integrate.quad(known.cdf, 0, 7, points=[0.5, 1, 1.5, 2.25])[0])
    for scheme, expected in (("event", by_event), ("rate", by_rate)):
        answer = ct.posterior(
            timeline, ct.StructureList([[("P", "E", "preventative")]]), model, scheme, tolerance=0.002
        )
        assert answer.log_evidence == pytest.approx(expected, abs=0.01 if scheme == "event" else 1e-5)


@each(LAWS)
def test_a_prevented_rate_is_integrated_over_its_delays(law):
    window, known, step = ct.Gamma(2, 0.7), scipy_law(law), 0.25 if isinstance(law, ct.Fixed) else None
    timeline, graph = ct.Timeline(8, 0, {}, {"A": [1.5, 2], "P": [1]}), [("A", "E"), ("P", "E", "preventative")]
    model = ct.Model(law, 0.9, "none", ct.Prevention(window))
    grid = np.linspace(-1e-9, 6, 60_001)
    spared = [
        scipy_law(window).cdf(grid[1:] + lead - 5e-5) @ np.diff(known.cdf(grid)) + known.cdf(7 - lead) - known.cdf(6)
        for lead in (0.5, 1)
    ]
    answer = ct.posterior(timeline, ct.StructureList([graph]), model, "rate", resolution=step)
    assert answer.log_evidence == pytest.approx(-0.9 * sum(spared), abs=2e-4)


@each(LAWS)
def test_every_operation_takes_it(law):
    model, step = (
        ct.Model(law, 0.9, ct.Poisson(rate=0.05), ct.Prevention(law)),
        0.25 if isinstance(law, ct.Fixed) else None,
    )
    start = ct.Timeline(60, interventions={"A": [2, 11, 23, 31, 44, 52], "P": [7, 38]})
    (timeline,) = ct.simulate([("A", "E")], model, start, seed=4, resolution=step).timelines
    answer = ct.posterior(timeline, BOTH, model, at=[30, 60], attribution=True, resolution=step)
    early = ct.posterior(timeline.until(30), BOTH, model, resolution=step)
    assert answer.links[0].generative > 0.95
    assert answer.trajectory[0].links[0].generative == pytest.approx(early.links[0].generative, abs=0.01)
    assert sum(each.probability for each in answer.attributions) == pytest.approx(len(timeline.events["E"]), abs=1e-3)
    summary = ct.posterior(timeline, BOTH, model, "summary", resolution=step, simulations=4000, cues="delay")
    assert summary.links[0].generative > 0.8
    advice = ct.interventions(
        ct.Timeline(0), LINK, model, ct.Plan(45, 8, 8, act_after=0.5, futures=200), resolution=step
    )
    assert advice.actions[0].node == "A" and 0.2 < advice.actions[0].information_bits < 0.9


@pytest.mark.parametrize(
    ("truth", "vague"),
    [
        (ct.Lognormal(2, 0.3), lambda value: ct.Lognormal(value, 0.3)),
        (ct.Exponential(1), ct.Exponential),
        (ct.Uniform(1, 2), lambda value: ct.Uniform(0.2, value)),
        (ct.Uniform(3, 5), lambda value: ct.Uniform(value, 5.5)),
        (ct.Fixed(2), ct.Fixed),
    ],
)
def test_a_prior_in_its_place_is_integrated_over(truth, vague):
    background, start = ct.Poisson(rate=0.1), ct.Timeline(50, interventions={"A": [2, 11, 23, 31, 44]})
    lines = ct.simulate([("A", "E")], ct.Model(truth, 0.9, background), start, seed=5, resolution=0.25).timelines

    def evidence(value):
        return ct.posterior(
            lines, ct.StructureList([[("A", "E")]]), ct.Model(vague(value), 0.9, background), resolution=0.25
        )

    expected = np.log(np.mean([np.exp(evidence(value).log_evidence) for value in np.linspace(0.51, 4.49, 200)]))
    answer = evidence(ct.UniformPrior(0.5, 4.5))
    assert answer.log_evidence == pytest.approx(expected, abs=0.01 + 4 * answer.log_evidence_se)


def test_a_vanishing_delay_still_has_a_peak():
    """A vague prior's draws reach this far."""
    model = ct.Model(ct.Exponential(1e-36), background=ct.Poisson(rate=1), peak=2)
    answer = ct.posterior(ct.Timeline(5, 0, {"E": [2]}, {"A": [1]}), LINK, model, "rate")
    assert answer.log_evidence == pytest.approx(-5)
