"""Coarse clocks that meet sharp laws, the first tick, and far origins."""

import numpy as np
import pytest

import causaltime as ct

LINK, RATE, PRESSES = ct.Graphs(causes=["A"], effects=["E"]), ct.Poisson(rate=0.05), np.arange(2, 60, 5.0)


def trial(events, start=0, presses=PRESSES, end=65):
    return ct.Timeline(end, start, {"E": events}, {"A": presses})


@pytest.mark.parametrize(
    ("law", "events"),
    [
        (ct.Gamma(1.5, 0.1), PRESSES + np.tile([1, 2], 6)),
        (ct.Uniform(0.7, 0.9), PRESSES + np.tile([1, 1, 1, 0], 3)),
        (ct.Gamma(0.3, 0.1), [*(PRESSES + np.tile([1, 0, 0], 4)), 63.1234]),
    ],
)
def test_a_clock_too_coarse_for_the_delay_is_asked_for(law, events):
    model = ct.Model(law, 0.9, RATE)
    with pytest.raises(ct.Refusal, match=r"^options\.resolution"):
        ct.posterior(trial(events), LINK, model)
    assert ct.posterior(trial(events), LINK, model, resolution=1).links[0].log_odds > 15


def test_an_effect_in_the_first_tick_is_not_taken_as_given():
    model = ct.Model(ct.Fixed(0), 0.9, RATE)
    with pytest.raises(ct.Refusal, match=r"one step earlier \(-0.1\)"):
        ct.posterior([trial([0], 0, [0], 5)] * 5, LINK, model, resolution=0.1)
    assert ct.posterior([trial([0], -0.1, [0], 5)] * 5, LINK, model, resolution=0.1).links[0].log_odds > 20


def test_one_rounded_event_does_not_rule_out_a_sharp_window():
    presses, space = np.arange(2, 60, 6.0), ct.Graphs(causes=["A"], effects=["E"], relations=["preventative"])
    timeline = trial([4, *(presses + 3), *(presses + 4), *(presses + 5)], 0, presses, 62)

    def answer(window):
        model = ct.Model(prevention=ct.Prevention(window), background=ct.Poisson(rate=1))
        return ct.posterior(timeline, space, model, resolution=1)

    with pytest.raises(ct.Refusal, match=r"Uniform\(low=1.5, high=3.5\)"):
        answer(ct.Fixed(2.5))
    assert answer(ct.Uniform(1.5, 3.5)).links[0].preventative > 0.99


def test_two_ticks_of_a_regular_background_in_one_step_prove_no_link():
    model = ct.Model(ct.Gamma(1, 0.3), 0.5, ct.Gamma(1.2, 0.4))
    with pytest.raises(ct.Refusal, match="tick twice"):
        ct.posterior(trial([0, 1, 2, 2, 4, 5], 0, [1], 6), LINK, model, resolution=1)


@pytest.mark.parametrize("scheme", ["event", "rate"])
def test_a_fixed_delay_is_found_on_a_fine_clock(scheme):
    presses = np.arange(1, 110, 5.5) + np.sin(np.arange(20)).round(2)
    timeline = trial(presses[:16] + 2.37, 0, presses, 120)

    def evidence(value):
        model = ct.Model(ct.Fixed(value), 0.8, RATE)
        return ct.posterior(timeline, ct.StructureList([[("A", "E")]]), model, scheme, resolution=0.001).log_evidence

    direct = np.logaddexp.reduce([evidence(value) for value in np.linspace(2.369, 2.371, 201)]) + np.log(1e-5 / 10)
    assert evidence(ct.UniformPrior(0, 10)) == pytest.approx(direct, abs=0.08)


def test_a_lag_on_the_edge_of_a_law_stays_there_on_a_far_clock():
    model = ct.Model(ct.Uniform(0.1, 0.3), 0.9, RATE)
    near, far = (
        ct.posterior(trial(PRESSES + 0.4 + origin, origin, PRESSES + 0.1 + origin, origin + 65), LINK, model)
        for origin in (0, 1.7e9)
    )
    assert far.links[0].log_odds == pytest.approx(near.links[0].log_odds) and near.links[0].log_odds > 20


@pytest.mark.parametrize("doubles", [PRESSES[:-1], PRESSES + 0.001])
def test_interventions_logged_again_late_or_not_every_time(doubles):
    timeline = ct.Timeline(65, 0, {"A": doubles, "E": PRESSES + 1.5}, {"A": PRESSES})
    with pytest.raises(ct.Refusal, match="only under `interventions`"):
        ct.posterior(timeline, ct.Graphs(["A", "E"]), ct.Model(ct.Gamma(1.5, 0.3), 1, RATE))


def test_a_delay_that_fits_vouches_for_the_unit_of_one_that_does_not():
    presses = np.arange(5, 300, 30.0)
    timeline = ct.Timeline(320, 0, {"B": presses + 3, "E": presses + 6}, {"A": presses})
    model = ct.Model(ct.Gamma(3, 0.3), 0.9, RATE, links=[ct.LinkModel("A", "E", ct.Gamma(0.1, 0.03))])
    assert ct.posterior(timeline, ct.Graphs(["A", "B", "E"]), model).structures[0].name == "A->B, B->E"


def test_spans_of_time_are_refused_as_times():
    with pytest.raises(ct.Refusal):
        trial(np.array([2, 9], "m8[s]"))
