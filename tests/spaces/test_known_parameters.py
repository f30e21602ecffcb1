import math
from dataclasses import replace

import numpy as np
import pytest

from causaltime import Gamma, Model, Poisson, Prevention, UniformPrior
from causaltime.inference.known import Known
from causaltime.inference.posterior import posterior
from causaltime.inference.precision import judge
from causaltime.inference.spaces.space import space_of
from causaltime.kernels.work import Meter
from causaltime.model.errors import Refusal
from causaltime.model.hypotheses import Graphs, Link, Structure, StructureList
from causaltime.model.question import Options
from causaltime.model.timeline import Timeline
from causaltime.schemes.scores import Scores
from tests.schemes.asking import asked

LAW = Gamma(1.5, sd=0.5)
MODEL = Model(LAW, 0.9, "none", Prevention(LAW))
ABC = tuple("ABC")


def timeline(end, interventions, events):
    def arrays(series):
        return {node: np.array(times, float) for node, times in series.items()}

    return Timeline(end, events=arrays(events), interventions=arrays(interventions))


class Noisy:
    """A scheme whose first look is off by `bias`, and which then errs by just the tolerance that it is asked for."""

    def __init__(self, space, truth, bias):
        self.index = {(effect, row.tobytes()): at for at, (effect, row) in enumerate(zip(*space.families, strict=True))}
        self.truth, self.bias, self.asked = truth, bias, np.full(len(truth), math.inf)

    def score(self, families, values, tolerance, rng):
        chosen = [self.index[effect, row.tobytes()] for effect, row in zip(*families, strict=True)]
        self.asked[chosen] = tolerance
        errors = np.full((1, len(chosen)), min(tolerance, 1.0))
        return Scores(
            self.truth[None, chosen] + (self.bias[chosen] if tolerance == math.inf else 0.0), errors, 0 * errors
        )


def test_effort_goes_to_the_families_that_carry_mass_or_might():
    question = asked((Timeline(1.0),), Graphs(causes=ABC, effects=ABC), MODEL, Options(top=1))
    space = space_of(question.hypotheses)
    truth, bias = np.tile([0.0, -10.0, -14.0, -60.0], 3), np.tile([0.0, -3.5, 0.0, 0.0], 3)
    scheme = Noisy(space, truth, bias)
    known = Known(question, space, scheme, Meter(), np.random.default_rng(0))

    np.testing.assert_allclose(scheme.asked, np.tile([0.02 / 3**0.5, 0.02 / 3**0.5, 0.25, math.inf], 3))
    np.testing.assert_allclose(known.mixture.table[0], truth)
    assert known.structure_errors(known.mixture.ranked(1)[0]) == pytest.approx([0.02])


def test_a_shortfall_is_a_warning_and_then_a_refusal():
    assert judge(0.02, 0.02, "") == ()
    assert judge(0.09, 0.02, "Do this.")[0].code == "tolerance_not_met"
    with pytest.raises(Refusal, match=r"0\.11.*Do this"):
        judge(0.11, 0.02, "Do this.")


@pytest.mark.parametrize("scheme", ["event", "rate"])
@pytest.mark.parametrize("strength", [0.9, UniformPrior(0.0, 1.0)])
def test_the_first_event_that_nothing_explains_is_named(scheme, strength):
    timelines = (timeline(9, {"A": [1]}, {"B": [2.5]}), timeline(9, {"A": [4]}, {"C": [3.25], "B": [5.5]}))
    question = asked(timelines, Graphs(causes=ABC, effects=ABC), replace(MODEL, strength=strength), scheme=scheme)
    with pytest.raises(Refusal, match=r"C at 3\.25") as refusal:
        posterior(question, Meter())
    assert refusal.value.where == ("timelines", 1, "events", "C")


@pytest.mark.parametrize(
    "hypotheses",
    [
        Graphs(causes=("A", "B"), effects=("A", "B"), acyclic=True),
        StructureList((Structure((Link("A", "B"),)), Structure((Link("B", "A"),)))),
    ],
)
def test_events_that_only_a_cycle_explains_are_refused_where_the_last_structure_fails(hypotheses):
    question = asked((timeline(9, {"A": [1]}, {"B": [2.5], "A": [4.25]}),), hypotheses, MODEL)
    with pytest.raises(Refusal, match=r"No one structure.*A at 4\.25") as refusal:
        posterior(question, Meter())
    assert refusal.value.where == ("timelines", 0, "events", "A")


def test_impossible_structures_are_listed_last_with_probability_zero():
    answer = posterior(asked((timeline(9, {"A": [1]}, {"B": [2.5]}),), Graphs(causes=ABC, effects=ABC), MODEL), Meter())
    impossible = answer.structures.relations[:, 0, 1] == 0

    assert answer.exact
    assert impossible.tolist() == [False] * 32 + [True] * 32
    assert not answer.structures.probability[impossible].any()
    assert (answer.structures.log_likelihood[impossible] == -math.inf).all()
    assert answer.links[0, 1].tolist() == [0.0, 1.0, 0.0]


def test_likelihoods_too_low_to_compare_are_refused():
    model = replace(MODEL, delay=Gamma(1e-30, shape=9.0))
    with pytest.raises(Refusal, match="same unit"):
        posterior(asked((timeline(9, {"A": [1]}, {"B": [2.5]}),), Graphs(causes=ABC, effects=ABC), model), Meter())


def test_the_summary_scheme_averages_its_cues_posteriors():
    line = timeline(20, {"A": [2, 8, 15], "B": [5, 12]}, {"E": [3.4, 6.1, 9.5, 16.4, 19]})
    model = replace(MODEL, background=Poisson(rate=0.2))

    def answer(*cues):
        options = Options(cues=cues, simulations=2000, at=(0.0, 20.0))
        return posterior(asked((line,), Graphs(causes=("A", "B"), effects=("E",)), model, options, "summary"), Meter())

    both = answer("count", "delay")
    np.testing.assert_allclose(both.links, (answer("count").links + answer("delay").links) / 2)
    assert both.log_evidence is None and both.structures.log_likelihood is None
    assert both.trajectory[0].entropy_bits == pytest.approx(2.0)
    np.testing.assert_allclose(both.trajectory[1].links, both.links)


@pytest.mark.parametrize(
    ("nodes", "space", "strength", "where"),
    [
        (20, {}, 0.9, ("hypotheses",)),
        (11, {"acyclic": True}, 0.9, ("hypotheses", "acyclic")),
        (13, {}, UniformPrior(0.0, 1.0), ("hypotheses",)),
    ],
)
def test_spaces_too_large_are_refused_before_they_are_built(nodes, space, strength, where):
    names = tuple(f"n{index:02}" for index in range(nodes))
    model = replace(MODEL, strength=strength)
    with pytest.raises(Refusal) as refusal:
        asked([Timeline(9.0)], Graphs(names, **space), model)
    assert refusal.value.where == where
    asked([Timeline(9.0)], Graphs(names, max_parents=2), model)
