"""Draw a structure and its parameters from the priors, simulate, and score: stated chances must come true as often."""

import numpy as np
import pytest

import causaltime as ct
from causaltime import Gamma, LogUniformPrior, Model, Poisson, Prevention, UniformPrior
from causaltime.inference.posterior import posterior
from causaltime.kernels.work import Meter
from causaltime.model.hypotheses import Graphs, Relation
from causaltime.model.question import Options
from causaltime.model.timeline import Timeline
from tests.schemes.asking import asked

END, TRIALS = 16.0, 40
BOTH = (Relation.GENERATIVE, Relation.PREVENTATIVE)
DELAY = Gamma(UniformPrior(0.3, 4.0), dispersion=LogUniformPrior(0.003, 0.3))
WINDOW = Prevention(Gamma(UniformPrior(1.0, 5.0), shape=20.0))
MODELS = {
    "shared": Model(DELAY, UniformPrior(0.5, 1.0), Poisson(mean=UniformPrior(1.5, 8.0)), WINDOW),
    "per link": Model(DELAY, 0.9, Poisson(rate=UniformPrior(0.1, 0.6)), WINDOW, sharing="per_link"),
    "regular": Model(Gamma(1.5, sd=0.5), 0.9, Gamma(UniformPrior(3.0, 6.0), sd=UniformPrior(0.3, 1.0)), WINDOW),
}


@pytest.mark.parametrize(("name", "causes"), [("shared", "AB"), ("per link", "A"), ("regular", "A")])
def test_posteriors_and_intervals_are_calibrated(name, causes):
    model, rng = MODELS[name], np.random.default_rng(7)
    space, nodes = Graphs(causes=tuple(causes), effects=("E",), relations=BOTH), len(causes) + 1
    surprises, expected, variances, covered = [], [], [], []
    for seed in range(TRIALS):
        relations = np.zeros((nodes, nodes), np.int8)
        relations[:-1, -1] = rng.integers(3, size=len(causes))
        interventions = {cause: np.sort(rng.uniform(0, END, 3)) for cause in causes}
        template = Timeline(END, events={"E": np.zeros(1)}, interventions=interventions)
        links = [(cause, "E", Relation(kind)) for cause, kind in zip(causes, relations[:, -1], strict=False) if kind]
        made = ct.simulate(links, model, template, effects=["E"], seed=seed)
        answer = posterior(asked(made.timelines, space, model, Options(seed=seed, tolerance=0.15)), Meter())

        probability = answer.structures.probability
        surprise = -np.log(np.maximum(probability, 1e-300))
        surprises.append(surprise[(answer.structures.relations == relations).all(axis=(1, 2))].item())
        expected.append(probability @ surprise)
        variances.append(probability @ (surprise - expected[-1]) ** 2)
        background = next(each for each in answer.parameters if each.parameter.startswith("background"))
        covered.append(
            background.low
            < next(each.value for each in made.parameters if each.parameter == background.parameter)
            < background.high
        )

    # If the posteriors are right, the truth is as surprising as they expect; and they have learned something.
    assert abs(sum(surprises) - sum(expected)) < 3.2 * np.sqrt(sum(variances))
    assert np.mean(surprises) < 0.8 * np.log(3) * len(causes)
    assert np.mean(covered) >= 0.75
