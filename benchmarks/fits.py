"""Fitting three models to an experiment, with cross-validation and each participant's leave-one-out fits."""

import time
from typing import Any

import numpy as np
from scipy.special import softmax

from causaltime.fits.comparison import fit
from causaltime.kernels.work import Meter
from schemas import fits


def experiment(participants: int, trials: int, choices: int) -> dict[str, Any]:
    """Each participant meets one of ten sets of stimuli, and follows the first model at their own temperature."""
    rng = np.random.default_rng(0)
    menus = rng.dirichlet(np.full(choices, 2 / choices), (3, 10 * trials))
    densities = rng.uniform(0.1, 2, 10 * trials)
    predictions = [
        {"model": f"model {model}", "trial": trial, "choice": choice, "probability": probability}
        for model, own in enumerate(menus.tolist())
        for trial, menu in enumerate(own)
        for choice, probability in enumerate(menu)
    ]
    judgments = [
        {
            "participant": participant,
            "trial": trial,
            "choice": int(rng.choice(choices, p=softmax(menus[0, trial] / (temperature + 0.1 * densities[trial])))),
            "fold": participant % 10,
            "density": float(densities[trial]),
        }
        for participant, temperature in enumerate(rng.uniform(0.05, 0.5, participants))
        for trial in range(participant % 10 * trials, (participant % 10 + 1) * trials)
    ]
    return {"predictions": predictions, "judgments": judgments}


def main() -> None:
    for participants, trials, choices, response in [
        (200, 18, 9, "softmax"),
        (200, 18, 9, "density"),
        (100, 12, 64, "softmax"),
        (60, 200, 2, "softmax"),
    ]:
        body = experiment(participants, trials, choices) | {"response": response}
        began = time.process_time()
        study = fits.RequestSchema().load(body)
        fits.result(study, fit(study, Meter()))
        took = time.process_time() - began
        print(f"{participants} participants, {trials} trials, {choices} choices, {response}: {took:.2f} s (target 2 s)")
