"""Draw a structure and its parameters from the priors, simulate, and score: stated chances must come true as often."""

import numpy as np
import pytest

from causaltime.inference.posterior import posterior
from causaltime.inference.unknowns.priors import as_values, prior_numbers
from causaltime.kernels.work import Meter
from causaltime.model.hypotheses import LinkSpace, Relation
from causaltime.model.parameters import GammaLaw, LogUniform, Model, Poisson, Prevention, Uniform
from causaltime.model.question import Options, Question
from causaltime.model.timeline import Timeline
from causaltime.simulation.timelines import simulate_timelines

END, TRIALS = 16.0, 40
BOTH = (Relation.GENERATIVE, Relation.PREVENTATIVE)
DELAY = GammaLaw(Uniform(0.3, 4.0), LogUniform(0.003, 0.3), "dispersion")
WINDOW = Prevention(GammaLaw(Uniform(1.0, 5.0), 20.0, "shape"))
MODELS = {
    "shared": Model(DELAY, Uniform(0.5, 1.0), Poisson(Uniform(1.5, 8.0), "mean"), WINDOW),
    "per link": Model(DELAY, 0.9, Poisson(Uniform(0.1, 0.6), "rate"), WINDOW, sharing="per_link"),
    "regular": Model(GammaLaw(1.5, 0.5, "sd"), 0.9, GammaLaw(Uniform(3.0, 6.0), Uniform(0.3, 1.0), "sd"), WINDOW),
}


@pytest.mark.parametrize(("name", "causes"), [("shared", "AB"), ("per link", "A"), ("regular", "A")])
def test_posteriors_and_intervals_are_calibrated(name, causes):
    model, rng = MODELS[name], np.random.default_rng(7)
    space, nodes = LinkSpace(tuple(causes), ("E",), BOTH), len(causes) + 1
    surprises, expected, variances, covered = [], [], [], []
    for seed in range(TRIALS):
        relations = np.zeros((nodes, nodes), np.int8)
        relations[:-1, -1] = rng.integers(3, size=len(causes))
        numbers = prior_numbers(model, 1, rng, nodes, nodes)
        interventions = {cause: np.sort(rng.uniform(0, END, 3)) for cause in causes}
        template = Timeline(END, events={"E": np.zeros(1)}, interventions=interventions)
        lines = simulate_timelines(
            space.nodes, relations, as_values(model, numbers, 1), template, 1, rng, effects=["E"]
        )
        answer = posterior(Question(tuple(lines), space, model, Options(seed=seed, tolerance=0.15)), Meter())

        probability = answer.structures.probability
        surprise = -np.log(np.maximum(probability, 1e-300))
        surprises.append(surprise[(answer.structures.relations == relations).all(axis=(1, 2))].item())
        expected.append(probability @ surprise)
        variances.append(probability @ (surprise - expected[-1]) ** 2)
        background = next(each for each in answer.parameters if each.parameter.startswith("background"))
        covered.append(background.low < numbers[background.parameter][0, -1] < background.high)

    # If the posteriors are right, the truth is as surprising as they expect; and they have learned something.
    assert abs(sum(surprises) - sum(expected)) < 3.2 * np.sqrt(sum(variances))
    assert np.mean(surprises) < 0.8 * np.log(3) * len(causes)
    assert np.mean(covered) >= 0.75
