"""Fitting models to choices, ratings and replayed trials, pooled and for each participant, with cross-validation."""

import time
from typing import Any

import numpy as np
import orjson
from scipy.special import softmax

import causaltime as ct
from causaltime.fits.comparison import warm_up
from causaltime.kernels.work import Meter
from workers.operations import OPERATIONS, dumps

COSTS = [f"cost {number}" for number in range(100)]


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


def ratings(participants: int, trials: int) -> dict[str, Any]:
    """Three models' log odds, and ratings that follow the square root of the first's."""
    rng = np.random.default_rng(0)
    values = rng.normal(0, 10, (3, trials))
    given = 50 + 8 * np.sign(values[0]) * np.abs(values[0]) ** 0.5 + rng.normal(0, 15, (participants, trials))
    return {
        "predictions": [
            {"model": f"model {model}", "trial": list(range(trials)), "value": own}
            for model, own in enumerate(values.tolist())
        ],
        "judgments": [
            {"participant": participant, "trial": trial, "rating": float(rating), "fold": trial % 10}
            for (participant, trial), rating in np.ndenumerate(given)
        ],
    }


def replays(trials: int, actions: int) -> list[bytes]:
    """A batch's lines: 12 trials a person, each of 34 decisions, with 100 costs that are powers of one number."""
    rng, lines = np.random.default_rng(0), []
    for trial in range(trials):
        decisions = []
        for second in range(34):
            bits, events = rng.exponential([[0.5], [3]], (2, actions))
            taken = rng.choice(actions, p=softmax(0.4 * bits - 0.02 * events**1.5 + 3 * (np.arange(actions) == 0)))
            for action, costs in enumerate((events[:, None] ** np.linspace(1, 4, 100)).tolist()):
                record = {
                    "time": second,
                    "action": "activate" if action else "wait",
                    "node": str(action) if action else None,
                }
                decisions.append(
                    record
                    | {
                        "information_bits": bits[action],
                        "taken": action == taken,
                        "costs": dict(zip(COSTS, costs, strict=True)),
                    }
                )
        columns = {"participant": trial // 12, "device": trial % 12}
        lines.append(dumps({"id": trial, "columns": columns, "result": {"decisions": decisions}}))
    return lines


def report(title: str, body: dict[str, Any], lines: list[bytes] | None = None) -> None:
    """As the service does it: the web process reads and stores the request, and a worker reads that and fits."""
    operation, began = OPERATIONS["fits"], time.process_time()
    task = operation.check(operation.expanded(body, lambda _: map(orjson.loads, lines or ())))
    study, read = operation.load(orjson.loads(task.payload)), time.process_time()
    assert operation.answer(study, Meter(), "").status == 200
    print(
        f"{title}: {read - began:.2f} s to read, {time.process_time() - read:.2f} s to fit "
        f"(expected {operation.expected_work(study) / 1e6:.2f} s), {len(task.payload) / 1e6:.1f} MB stored"
    )


def coverage(studies: int = 300) -> None:
    """How often intervals hold the truth, which is what a fit to 4,000 people gives. People differ in every weight."""
    rng, powers = np.random.default_rng(0), np.arange(2, 13) / 4
    bits, events = rng.exponential(1, (2, 20, 4))
    features = {"bits": bits.ravel(), "waiting": np.tile([1.0, 0, 0, 0], 20)}
    features |= {str(power): events.ravel() ** power for power in powers}
    prediction = {"trial": np.arange(20).repeat(4).tolist(), "choice": [0, 1, 2, 3] * 20, "features": features}
    models: list[dict[str, Any]] = [
        {"model": "plain", "features": ["bits", "waiting"]},
        {"model": "costly", "features": ["bits", "1.5", "waiting"]},
        *({"model": "grid", "grid": power, "features": ["bits", str(power), "waiting"]} for power in powers),
    ]

    def intervals(people: int) -> list[list[float]]:
        tastes = rng.normal([1, -0.5, 1], [0.5, 0.25, 0.7], (people, 3))
        utilities = np.tensordot(tastes, [bits, events**1.5, features["waiting"].reshape(20, 4)], 1)
        judgments = [
            {"participant": person, "trial": 0, "part": part, "choice": int(choice), "fold": person % 4}
            for (person, part), choice in np.ndenumerate((utilities + rng.gumbel(size=utilities.shape)).argmax(axis=2))
        ]
        fits = ct.fit(prediction | {"part": prediction["trial"], "trial": 0}, judgments, models=models)
        gap = fits.differences[3]
        found = [[each.low, each.estimate, each.high] for each in fits.parameters if each.model != "plain"]
        return [*found, [gap.cv_low / people, gap.cv_log_likelihood / people, gap.cv_high / people]]

    truths = np.array(intervals(4000))[:, 1]
    for people in (10, 40):
        low, _, high = np.array([intervals(people) for _ in range(studies)], dtype=float).T
        held = 100 * (~(low > truths[:, None]) & ~(high < truths[:, None])).mean(axis=1)
        print(
            f"{people} people, % that hold the truth: parameters {held[:6].min():.0f}-{held[:6].max():.0f}, "
            f"beside a grid {held[6:12].min():.0f}-{held[6:12].max():.0f}, the grid's {held[12]:.0f}, "
            f"a difference in CV {held[13]:.0f}"
        )


def main() -> None:
    warm_up()
    for participants, trials, choices, response, lapse in [
        (200, 18, 9, "softmax", False),
        (200, 18, 9, "density", False),
        (200, 18, 9, "power", True),
        (100, 12, 64, "softmax", False),
        (60, 200, 2, "softmax", False),
    ]:
        title = f"{participants} participants, {trials} trials, {choices} choices, {response}{' and lapse' * lapse}"
        report(title, experiment(participants, trials, choices) | {"response": response, "lapse": lapse})
    for response in ("linear", "signed_power"):
        report(f"200 participants, 18 ratings, {response}", ratings(200, 18) | {"response": response})
    lines = replays(888, 5)
    source = {"batch": "replays", "over": "actions", "participant": "participant", "fold": "device"}
    for count in (1, 30):
        models = [
            {"model": "m", "grid": grid, "features": ["information_bits", cost, "waiting"], "signs": ["+", "-", "+"]}
            for grid, cost in enumerate(COSTS[16::2][:count])
        ]
        report(f"30,192 decisions of 5 actions, grid of {count}", {"predictions": source, "models": models}, lines)
    coverage()
