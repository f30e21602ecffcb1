"""The summary scheme against its description, written out with NumPy and a simulation of its own."""

import numpy as np
import pytest
from marshmallow import ValidationError
from scipy import stats

from causaltime.inference.spaces.space import space_of
from causaltime.kernels.work import Meter
from causaltime.schemes.summary import experience, tables
from causaltime.schemes.summary.designs import designs
from causaltime.schemes.summary.scheme import cue_history
from schemas.problems import field_errors
from tests.schemes.asking import ask, link_chances, question_of

END = 12.0
MODEL = {
    "delay": {"mean": 1.0, "shape": 6},
    "strength": 0.8,
    "prevention": {"mean": 2.0, "shape": 5},
    "background": {"rate": 0.4},
}
CAUSES = {"A": [1.0, 6.0], "B": [3.5, 10.5]}
EVENTS = [2.1, 2.9, 6.0, 7.2, 11.4]
BODY = {
    "scheme": "summary",
    "timelines": [{"end": END, "interventions": CAUSES, "events": {"E": EVENTS}}],
    "hypotheses": {"causes": ["A", "B"], "effects": ["E"], "relations": ["generative", "preventative"]},
    "model": MODEL,
    "options": {"simulations": 20_000},
}


def cue_tables(question, families, meter):
    return next(cue_history(question, families, [np.inf], meter))[0]


def with_options(**options):
    return BODY | {"options": BODY["options"] | options}


def own_experience(episodes, window):
    """Each intervention's type, delay, and count (NaN if its window is not whole)."""
    rng, shape = np.random.default_rng(0), (episodes, 4)
    times, kinds = rng.uniform(0, END, shape), rng.integers(3, size=(episodes, 2)).repeat(2, axis=1)
    caused = np.where((kinds == 1) & (rng.random(shape) < 0.8), times + rng.gamma(6, 1 / 6, shape), np.inf)
    events = np.hstack((caused, rng.exponential(2.5, (episodes, 30)).cumsum(axis=1)))[:, None, :]
    lags, lengths = events - times[..., None], np.where(kinds == 2, rng.gamma(5, 2 / 5, shape), 0)
    lost = ((lags > 0) & (lags < lengths[..., None])).any(axis=1, keepdims=True)
    lags, gaps = np.where(lost | (lags <= 0), np.inf, lags), times[:, None, :] - times[..., None]
    spans = np.full(shape, window) if window else np.where(gaps > 0, gaps, np.inf).min(axis=2)
    counts = np.where(times + spans < END, (lags < spans[..., None]).sum(axis=2), np.nan)
    return kinds, lags.min(axis=2), counts


def literal_factors(delays, counts, window):
    """[cue, cause] for one type."""
    quartiles, size = np.percentile(delays, [25, 75]), len(delays)
    bandwidth = 0.9 * min(delays.std(ddof=1), (quartiles[1] - quartiles[0]) / 1.34) * size**-0.2
    counts, factors = counts[~np.isnan(counts)], np.zeros((2, 2))
    for cause, times in enumerate(CAUSES.values()):
        for time in times:
            later = [each for own in CAUSES.values() for each in own if each > time]
            close = time + window if window else min(later, default=np.inf)
            inside = [event for event in EVENTS if time < event < min(close, END)]
            matches = counts >= len(inside) if close > END else counts == len(inside)
            if inside:
                delay = stats.norm.pdf(inside[0] - time, delays, bandwidth).mean()
            else:
                delay = stats.norm.sf(min(close, END) - time, delays, bandwidth).mean()
            factors[:, cause] += np.log([max(matches.mean(), 0.5 / len(counts)), delay])
    return factors


def by_family(factors, families):
    return factors[families.relations[:, 0], :, 0].T + factors[families.relations[:, 1], :, 1].T


@pytest.mark.parametrize("window", [None, 2.0])
def test_the_factors_agree_with_a_separate_simulation(window):
    question = question_of(with_options(window=window, simulations=90_000))
    families, (kinds, delays, counts) = space_of(question.hypotheses).families, own_experience(90_000, window)
    factors = np.array([literal_factors(delays[kinds == kind], counts[kinds == kind], window) for kind in range(3)])
    assert cue_tables(question, families, Meter()) == pytest.approx(by_family(factors, families), abs=0.15)


@pytest.mark.parametrize("window", [None, 2.0])
@pytest.mark.parametrize(("delays_at_once", "within"), [(10**6, 4e-3), (30_000, 0.02)])
def test_the_tables_agree_with_a_full_kernel_density_of_the_same_episodes(window, delays_at_once, within, monkeypatch):
    monkeypatch.setattr(experience, "_DELAYS_AT_ONCE", delays_at_once)
    question = question_of(with_options(window=window, seed=delays_at_once))
    families, (design,) = space_of(question.hypotheses).families, designs(question)
    delays, counts = [[], [], []], [[], [], []]
    for batch in experience.experience(design, Meter()):
        for kind in range(3):
            delays[kind].extend(batch.delays[kind])
            counts[kind].extend(
                np.repeat(np.arange(batch.counts.shape[1], dtype=float), batch.counts[kind].sum(axis=1))
            )
    assert sum(map(len, delays)) == 80_000
    factors = np.array([literal_factors(np.array(delays[kind]), np.array(counts[kind]), window) for kind in range(3)])
    assert cue_tables(question, families, Meter()) == pytest.approx(by_family(factors, families), abs=within)


def test_the_answer_is_the_mean_of_the_cues_posteriors():
    both, *each = (link_chances(ask(with_options(cues=cues))) for cues in (["delay", "count"], "delay", "count"))
    assert both == pytest.approx({link: (each[0][link] + each[1][link]) / 2 for link in both})
    assert each[0] != pytest.approx(each[1], abs=0.02)
    assert ask(BODY)["log_evidence"] is None


def test_tables_are_reused_whatever_the_names_and_the_clock():
    first, second = Meter(), Meter()
    moved = {"start": 0.1, "end": END + 0.1, "interventions": {"A": [2, 3], "B": [5, 9]}, "events": {"E": [4]}}
    for timelines, meter in ((BODY["timelines"], first), ([moved], second)):
        question = question_of(with_options(seed=77) | {"timelines": timelines})
        cue_tables(question, space_of(question.hypotheses).families, meter)
    assert second.spent < first.spent / 100
    assert tables._tables.currsize <= tables._tables.maxsize


def test_an_unseen_value_rules_nothing_out():
    burst = {"end": END, "interventions": CAUSES, "events": {"E": np.linspace(1.001, 1.5, 60).tolist()}}
    for background in ("none", {"rate": 0.4}):
        body = BODY | {"timelines": [burst], "model": MODEL | {"background": background}}
        assert min(structure["probability"] for structure in ask(body)["structures"]) > 0


def test_a_window_that_lasts_for_ages_is_simulated_as_quickly():
    question, meter = question_of(BODY | {"model": MODEL | {"prevention": {"mean": 1e9, "shape": 9}}}), Meter()
    assert np.isfinite(cue_tables(question, space_of(question.hypotheses).families, meter)).all()
    assert meter.spent < 50_000


def test_each_effect_is_judged_alone():
    timeline = BODY["timelines"][0] | {"events": {"E": EVENTS, "F": [4.4, 11.6]}}
    two = BODY | {"timelines": [timeline], "hypotheses": BODY["hypotheses"] | {"effects": ["E", "F"]}}
    together, alone = (link_chances(ask(body | {"options": {"cues": "delay"}})) for body in (two, BODY))
    assert {link: together[link] for link in alone} == pytest.approx(alone)
    assert together["B", "F", "generative"] > 0.6 > together["A", "F", "generative"]


def test_a_list_draws_only_the_types_that_it_allows():
    always = {"cause": "A", "effect": "E"}
    listed = [{"links": [always]}, {"links": [always, {"cause": "B", "effect": "E", "relation": "preventative"}]}]
    (design,) = designs(question_of(BODY | {"hypotheses": {"structures": listed}}))
    assert design.causes == (((0, 2), 2, None), ((1,), 2, None))


@pytest.mark.parametrize("window", [None, 2.0])
def test_a_belief_rests_only_on_what_had_been_seen(window):
    def history(events, times):
        timeline = BODY["timelines"][0] | {"events": {"E": events}}
        question = question_of(with_options(window=window) | {"timelines": [timeline]})
        return np.array([*cue_history(question, space_of(question.hypotheses).families, times, Meter())])[:, 0]

    times = [0.5, 2.0, 2.5, 3.5, 7.0, END]
    real, other = history(EVENTS, times), history([*EVENTS[:3], 9.0], times)
    assert not real[0].any() and real[1].any() and (real[1] != real[2]).any()
    assert real[:-1] == pytest.approx(other[:-1]) and real[-1] != pytest.approx(other[-1])
    assert real == pytest.approx(np.concatenate([history(EVENTS, [time]) for time in times]))


def test_one_intervention_leaves_the_count_cue_silent_and_says_so():
    lone = {"timelines": [{"end": END, "interventions": {"A": 1}, "events": {"E": [2, 2.1]}}]}
    result = ask(with_options(cues="count") | lone)
    assert link_chances(result) == pytest.approx(dict.fromkeys(link_chances(result), 1 / 3))
    assert [warning["code"] for warning in result["warnings"]] == ["silent_cause", "silent_cue"]
    assert [warning["code"] for warning in ask(with_options(window=3) | lone)["warnings"]] == ["silent_cause"]


@pytest.mark.parametrize(
    ("changes", "pointer"),
    [
        ({"hypotheses": {"nodes": ["A", "B", "E"]}}, "/hypotheses"),
        ({"timelines": [{"end": 5, "blocks": {"E": [1, 2]}}]}, "/timelines/0/blocks"),
        ({"timelines": [{"end": 9e4, "interventions": {"A": list(range(90_000))}}]}, "/options/simulations"),
    ],
)
def test_a_refusal_names_a_scheme_that_can_answer(changes, pointer):
    with pytest.raises(ValidationError) as caught:
        question_of(BODY | changes)
    (error,) = field_errors(caught.value)
    assert error["pointer"] == pointer and '"rate"' in error["detail"]
    assert ask(BODY | changes | {"scheme": "rate", "options": {}, "hypotheses": BODY["hypotheses"]})["structures"]
