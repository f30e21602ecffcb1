"""The library's worked examples find what they simulated."""

import runpy

import pytest

from tests.servers import ROOT


def answers_of(script):
    answers = runpy.run_path(str(ROOT / "examples" / "python" / script))["main"]()
    assert not any(answer.warnings for answer in answers.values())
    return answers


def test_a_free_operant_link_is_found_at_the_expected_delay_alone():
    answers = answers_of("free_operant.py")
    for condition in ("no delay", "2 s, expected"):
        assert answers[condition].links[0].log_odds > 50
        (strength,) = [each for each in answers[condition].parameters if each.parameter == "strength"]
        assert strength.mean == pytest.approx(0.75, abs=0.15)
    for condition in ("2 s, unexpected", "key disconnected"):
        assert answers[condition].links[0].generative < 0.2


def test_a_chain_is_told_from_a_fork_with_the_same_mean_times():
    answers = answers_of("chain_or_fork.py")
    for truth in ("chain", "fork"):
        assert answers[truth, 1].structures[0].probability < answers[truth, 12].structures[0].probability
        assert answers[truth, 12].structures[0].name == truth
        assert answers[truth, 12].structures[0].probability > 0.95
