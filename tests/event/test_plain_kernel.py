"""An answer must not depend on whether its process has yet needed the general kernel."""

import pytest

import causaltime as ct
from causaltime.schemes.event import scorer


@pytest.mark.parametrize("relations", [["generative"], ["generative", "preventative"]])
@pytest.mark.parametrize("strength", [0.8, ct.UniformPrior(0, 1)])
def test_the_plain_kernel_gives_the_general_ones_very_numbers(monkeypatch, relations, strength):
    trial = ct.Timeline(12, 0, {"B": [2.4, 5.1, 7.7], "C": [3.3, 8.2]}, {"A": [1, 4, 6]})
    law = ct.Gamma(1.5, 0.7)
    question = (
        [trial],
        ct.Graphs(["A", "B", "C"], relations=relations),
        ct.Model(law, strength, ct.Poisson(rate=0.1), ct.Prevention(law)),
    )
    ct.posterior(*question, tolerance=1)
    answers = []
    for needed_general in (True, False):
        monkeypatch.setattr(scorer._thread, "needed_general", needed_general)
        answer = ct.posterior(*question, tolerance=1)
        answers.append((answer.log_evidence, [link.generative for link in answer.links]))
    assert answers[0] == answers[1]
    assert scorer._thread.needed_general == ("preventative" in relations)
