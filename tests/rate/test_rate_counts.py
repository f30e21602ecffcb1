import numpy as np
import pytest
from marshmallow import ValidationError

from causaltime.schemes.rate.counts import extended
from schemas.problems import field_errors
from tests.schemes.asking import ask, link_chances, question_of


def groups(treated, control, **options):
    return {
        "scheme": "rate",
        "timelines": [
            {"end": len(treated), "counts": {"death": treated}, "at_risk": 20, "interventions": {"drug": 0}},
            {"end": len(control), "counts": {"death": control}, "at_risk": 20},
        ],
        "hypotheses": {"causes": "drug", "effects": "death", "relations": ["generative", "preventative"]},
        "model": {
            "delay": {"mean": 4, "sd": 2},
            "peak": 2,
            "background": {"rate": 2},
            "prevention": {"mean": 4, "sd": 2, "strength": 0.5, "profile": "pulse"},
        },
        "options": options,
    }


@pytest.mark.parametrize(
    ("counts", "at_risk", "added"),
    [
        ([1, 2, 3], None, [4, 5, 6]),
        ([1, 2, 3], 13, [4, 3, 0]),
        ([5, 3, 1], None, [0, 0, 0]),
        ([7], None, [7, 7, 7]),
        ([0, 1, 1, 1, 2, 4, 1], None, [3, 3, 4]),
        ([0, 1, 1, 0], None, [0, 0, 0]),
        ([1, 2, 2, 1], None, [2, 2, 2]),
    ],
)
def test_extrapolation_follows_the_line_and_rounds_halves_to_even(counts, at_risk, added):
    assert extended(np.array(counts), 3, at_risk).tolist() == counts + added


def test_extrapolated_bins_are_scored_as_if_seen():
    extrapolated, seen = ask(groups([1, 2, 3], [3, 2, 1], extrapolate=2)), ask(groups([1, 2, 3, 4, 5], [3, 2, 1, 0, 0]))
    assert extrapolated["log_evidence"] == pytest.approx(seen["log_evidence"])
    assert extrapolated["baselines"][0]["delta_p"] == 0


def test_a_bin_of_counts_is_seen_when_it_closes():
    belief = ask(groups([1, 6, 3], [3, 2, 1], at=2.5))["trajectory"][0]
    assert link_chances(belief) == pytest.approx(link_chances(ask(groups([1, 6], [3, 2]))))


@pytest.mark.parametrize(
    ("treated", "control", "delta_p", "power"),
    [([10, 5], [5, 5], 0.25, 0.5), ([1, 1], [4, 4], -0.3, 0.75), ([0, 0], [0, 0], 0, 0), ([20, 0], [9, 11], 0, None)],
)
def test_the_time_blind_baselines(treated, control, delta_p, power):
    expected = {"cause": "drug", "effect": "death", "delta_p": delta_p, "causal_power": power}
    assert ask(groups(treated, control))["baselines"] == [pytest.approx(expected)]


@pytest.mark.parametrize(
    ("changes", "pointer"),
    [
        ({"hypotheses": {"nodes": ["drug", "death"]}}, "/timelines/0/counts/death"),
        ({"options": {"bin_width": 1e-9, "lag": "end"}}, "/options/bin_width"),
    ],
)
def test_what_cannot_be_answered_is_refused(changes, pointer):
    with pytest.raises(ValidationError) as caught:
        question_of(groups([1], [2]) | changes)
    assert field_errors(caught.value)[0]["pointer"] == pointer
