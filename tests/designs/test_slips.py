"""Slips in the evidence are refused with their cure, and honest data that look a little like them are not."""

import numpy as np
import pytest

import causaltime as ct

LINK = ct.Graphs(causes="A", effects="E")
DELAY = ct.Gamma(1.5, 0.5)
MODEL = ct.Model(DELAY, 0.9, ct.Poisson(rate=0.05))
VAGUE = ct.Model(DELAY, 0.9, ct.Poisson(mean=ct.UniformPrior(0, 45)))
PRESSES = np.array([2.2, 8.9, 15.1, 21.7, 27.4, 34.3, 40.6])
EFFECTS = PRESSES + np.array([1.4, 1.9, 1.1, 1.6, 1.3, 2.0, 1.5])


def trial(causes, events, end=45, start=None):
    return ct.Timeline(end, start, {"E": events}, {"A": causes})


ANY_SPREAD = ct.Model(ct.Gamma(ct.UniformPrior(0, 30)), ct.UniformPrior(0, 1), ct.Poisson(mean=ct.UniformPrior(0, 60)))


@pytest.mark.parametrize("model", [MODEL, ct.Model(DELAY, 0.9, "none"), VAGUE, ct.Model(ct.Uniform(1, 2), 0.9, "none")])
@pytest.mark.parametrize("scheme", ["event", "rate"])
def test_milliseconds_against_a_model_in_seconds(model, scheme):
    with pytest.raises(ct.Refusal, match=r"^model\.delay.*times are in milliseconds"):
        ct.posterior(trial(PRESSES * 1000, EFFECTS * 1000, 45_000), LINK, model, scheme)


def test_other_changes_of_unit():
    with pytest.raises(ct.Refusal, match="model in milliseconds"):
        ct.posterior(trial(PRESSES, EFFECTS), LINK, ct.Model(ct.Gamma(1500, 500), 0.9, ct.Poisson(rate=5e-5)))
    with pytest.raises(ct.Refusal, match="times are in milliseconds"):
        ct.posterior(trial([1000, 6000], [2400, 7700], 12_000), LINK, MODEL)
    with pytest.raises(ct.Refusal, match=r"^model\.background"):
        ct.posterior(trial([], [0, 5100, 9900, 15_200], 20_000), LINK, ct.Model(DELAY, 0.9, ct.Gamma(5, 0.5)))


def test_a_short_delay_among_sparse_unrelated_events_is_answered():
    rng, model = np.random.default_rng(0), ct.Model(ct.Gamma(0.02, 0.005), 0.9, ct.Poisson(rate=0.02))
    for _ in range(200):
        timeline = trial(rng.uniform(0, 600, 10), rng.uniform(0, 600, 12), 600, 0)
        assert ct.posterior(timeline, LINK, model).links[0].generative < 0.01


def test_one_very_late_effect_is_answered():
    assert ct.posterior(trial([1], [1501], 4000), LINK, ct.Model(DELAY, 0.9, "none")).links[0].generative == 1


def test_interventions_logged_again_as_events():
    for presses in (PRESSES, [1, 6]):
        timeline = ct.Timeline(45, 0, {"A": presses, "E": EFFECTS}, {"A": presses})
        with pytest.raises(ct.Refusal, match=r"^timelines\[1\]\.events\.A.*only under `interventions`"):
            ct.posterior([trial([], EFFECTS), timeline], ct.Graphs(["A", "E"]), MODEL)
        with pytest.raises(ct.Refusal, match="only under"):
            ct.interventions(timeline, ct.Graphs(["A", "E"]), MODEL, ct.Plan(60, 4, 2))


def test_an_event_that_meets_an_intervention_by_chance_is_answered():
    model, start = (
        ct.Model(DELAY, 0.9, ct.Poisson(rate=0.2), background_on="all"),
        ct.Timeline(20, interventions={"A": [5]}),
    )
    lines = ct.simulate([("A", "E")], model, start, count=40, seed=0, resolution=1).timelines
    assert any(5 in each.events.get("A", ()) for each in lines)
    assert ct.posterior(lines, LINK, model, "rate", resolution=1).links[0].generative > 0.99


def test_an_idle_start_that_would_make_a_link():
    rng = np.random.default_rng(2)
    causes, events = rng.uniform(0, 45, (2, 22)) + 150
    with pytest.raises(ct.Refusal, match=r"^timelines\[0\]\.start.*Give `start`"):
        ct.posterior(trial(causes, events, 195), LINK, VAGUE)
    assert ct.posterior(trial(causes, events, 195, 150), LINK, VAGUE).links[0].generative < 0.5
    assert ct.posterior(trial(causes, events, 195, 0), LINK, VAGUE).links[0].generative > 0.9
    with pytest.raises(ct.Refusal, match="page load"):
        ct.posterior(trial([850, 860], [851.5], 900), LINK, MODEL)


@pytest.mark.parametrize("model", [MODEL, VAGUE, ct.Model(DELAY, 0.9, "none")])
def test_a_participant_who_starts_late_is_answered(model):
    for causes in (np.array([31.0, 34.5, 38.1, 41.2]), np.array([41.0, 42.2, 43.1])):
        assert ct.posterior(trial(causes, causes + 1.45), LINK, model).links[0].generative > 0.8


def test_ties_on_a_clock_that_was_not_stated():
    timeline, model = trial([3, 8, 12, 19], [3, 8, 13, 19], 25), ct.Model(ct.Gamma(0.3, 0.15), 0.9, MODEL.background)
    with pytest.raises(ct.Refusal, match='Give "resolution": 1 '):
        ct.posterior(timeline, LINK, model)
    assert ct.posterior(timeline, LINK, model, resolution=1).links[0].generative > 0.99
    assert ct.posterior(timeline, LINK, ct.Model(ct.Gamma(5, 0.5), 0.9, MODEL.background)).exact


@pytest.mark.parametrize("times", [[3.1, 9.2, 17.5, 25.3, 31.7], np.random.default_rng(0).uniform(0, 40, 5)])
def test_instant_effects_with_no_stated_delay(times):
    timeline, link = ct.Timeline(40, 0, {"E": times}, {"A": times}), ct.Graphs(causes=["A"], effects=["E"])
    with pytest.raises(ct.Refusal, match=r"^options\.resolution.*tie 5 times"):
        ct.posterior(timeline, link, unscaled := ct.Model(ct.Gamma(), background=ct.Poisson()))
    assert ct.posterior(timeline, link, unscaled, resolution=0.1).links[0].generative > 0.99
    assert ct.posterior(timeline, link).links[0].generative > 0.99


def test_lags_that_agree_by_chance_on_a_grid_make_no_link():
    causes, events = np.random.default_rng(1).integers(1, 60, (2, 25))
    timeline, link = ct.Timeline(60, 0, {"E": events}, {"A": causes}), ct.Graphs(causes=["A"], effects=["E"])
    with pytest.raises(ct.Refusal, match="allowing for their rounding"):
        ct.posterior(timeline, link, ANY_SPREAD, "rate")
    assert ct.posterior(timeline, link, ANY_SPREAD, "rate", resolution=1).links[0].generative < 0.7


def test_ties_at_the_ends_of_bins():
    timeline = ct.Timeline(40, 0, {"E": [3, 9, 18, 25, 31]}, {"A": [3, 9, 17, 25, 31]})
    link, model = ct.Graphs(causes=["A"], effects=["E"]), ct.Model(ct.Gamma(0.3, 0.1), 0.9, ct.Poisson(rate=0.1))
    with pytest.raises(ct.Refusal, match="Leave out `bin_width`"):
        ct.posterior(timeline, link, model, "rate", bin_width=1, resolution=1)


def test_one_intervention_met_by_chance_among_others_is_answered():
    timeline = ct.Timeline(45, 0, {"A": [7.413], "B": [8.902]}, {"A": [7.413], "B": [5.871]})
    model = ct.Model(ct.Gamma(1.5, 0.2), 0.9, "none")
    assert [link.generative for link in ct.posterior(timeline, ct.Graphs(["A", "B"]), model).links] == [1, 1]


def test_times_on_another_clock_are_not_clipped_away():
    with pytest.raises(ct.Refusal, match="its clock"):
        ct.Timeline(45, 0, {"E": EFFECTS}, {"A": PRESSES + 9000}, clip=True)
    with pytest.raises(ct.Refusal, match="its clock"):
        ct.Timeline(70, 40, {}, {"A": [28]}, clip=True)
    assert ct.Timeline(45, 0, {"E": [45.2]}, {"A": PRESSES}, clip=True).events == {}


def test_a_cause_that_never_fires_is_pointed_out():
    (warning,) = ct.posterior(trial(PRESSES, EFFECTS), ct.Graphs(causes=["A", "hidden"], effects="E"), MODEL).warnings
    assert warning.code == "silent_cause" and "'hidden' never fired" in warning.detail


def test_a_gamma_prior_on_a_chance_is_cut_off_at_one():
    model = ct.Model(DELAY, ct.GammaPrior(0.9, 0.2), MODEL.background)
    answer = ct.posterior(trial(PRESSES, EFFECTS), LINK, model)
    assert answer.links[0].generative > 0.99 and 0.8 < answer.parameters[0].mean < answer.parameters[0].high <= 1
