import math

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from causaltime.fits.comparison import fit
from causaltime.kernels.work import Meter
from schemas import fits
from tests.schemas.samples import GONE, changed, first_fault, through_json

SCHEMA = fits.RequestSchema()


def fitted(body):
    study = SCHEMA.load(body)
    return through_json(fits.result(study, fit(study, Meter())))


def experiment(seed, response):
    rng = np.random.default_rng(seed)
    menus = [rng.dirichlet(np.full(rng.integers(2, 6), 0.5)) for _ in range(12)]
    judgments = []
    for participant in range(4):
        for trial, menu in enumerate(menus):
            density = rng.uniform(0, 4)
            choice = rng.choice(len(menu), p=np.exp(log_softmax(menu / (0.3 + 0.3 * density))))
            judgments.append(
                {
                    "participant": participant,
                    "trial": trial,
                    "choice": int(choice),
                    "fold": trial % 3,
                    "density": density,
                }
            )
    predictions = [
        {"model": "m", "trial": trial, "choice": choice, "probability": chance}
        for trial, menu in enumerate(menus)
        for choice, chance in enumerate(menu.tolist())
    ]
    padded = np.array([np.pad(menu, (0, 5 - len(menu)), constant_values=-np.inf) for menu in menus])
    return {"predictions": predictions, "judgments": judgments, "response": response}, padded


def log_likelihood(menus, judgments, temperature, slope=0.0):
    """Eq. 6.1, as written."""
    trials, choices, densities = ([each[key] for each in judgments] for key in ("trial", "choice", "density"))
    temperatures = temperature + slope * np.array(densities)
    return log_softmax(menus[trials] / temperatures[:, None], axis=1)[np.arange(len(trials)), choices].sum()


def oracle(menus, judgments, response):
    """Temperature and slope, by a simplex from several starts. Squaring keeps them from going negative."""
    starts = [(1,)] if response == "softmax" else [(1, 0.1), (0.1, 1)]
    climbs = [
        minimize(lambda roots: -log_likelihood(menus, judgments, *roots**2), start, method="Nelder-Mead", tol=1e-7)
        for start in starts
    ]
    return min(climbs, key=lambda climb: climb.fun).x ** 2


def held_out(menus, judgments, key, response):
    total = 0
    for fold in {each[key] for each in judgments}:
        best = oracle(menus, [each for each in judgments if each[key] != fold], response)
        total += log_likelihood(menus, [each for each in judgments if each[key] == fold], *best)
    return total


@pytest.mark.parametrize(("seed", "response"), [(0, "softmax"), (1, "softmax"), (2, "density"), (3, "density")])
def test_fits_agree_with_a_general_optimiser(seed, response):
    body, menus = experiment(seed, response)
    result = fitted(body)
    own = [each for each in body["judgments"] if each["participant"] == 1]
    for (chance, model), judgments, key in [
        (result["models"], body["judgments"], "fold"),
        (result["participants"][2:4], own, "trial"),
    ]:
        best = log_likelihood(menus, judgments, *oracle(menus, judgments, response))
        reported = 1e12 if model["temperature"] is None else model["temperature"], model["density_slope"] or 0
        assert model["log_likelihood"] == pytest.approx(best, abs=1e-6)
        assert log_likelihood(menus, judgments, *reported) == pytest.approx(best, abs=1e-6)
        assert model["bic"] == pytest.approx(-2 * best + (1 + (response == "density")) * math.log(len(judgments)))
        assert model["cv_log_likelihood"] == pytest.approx(held_out(menus, judgments, key, response), abs=2e-3)
        guessing = -sum(math.log(np.isfinite(menus[each["trial"]]).sum()) for each in judgments)
        assert [chance["bic"], chance["cv_log_likelihood"]] == pytest.approx([-2 * guessing, guessing])
    for table, rows in result.items():
        assert fits.ResultSchema().fields[table].inner.schema.fields.keys() == rows[0].keys()


def coin_study(**choices):
    predictions = [
        {"model": "m", "trial": trial, "choice": ["h", "t"], "probability": [0.9, 0.1]} for trial in range(4)
    ]
    judgments = [
        {"participant": who, "trial": trial, "choice": choice, "density": trial}
        for who, chosen in choices.items()
        for trial, choice in enumerate(chosen)
    ]
    return {"predictions": predictions, "judgments": judgments}


def test_flawless_contrary_and_lone_participants():
    result = fitted(coin_study(always="hhhh", mostly="hhht", never="tttt", once="h"))
    always, mostly, never, once = result["participants"][1::2]
    assert (always["log_likelihood"], always["best_by_bic"], always["best_by_cv"]) == (0, True, True)
    assert mostly["temperature"] == pytest.approx(0.8 / math.log(3))
    # With the slip held out, the three hits count as two and a half, and half a guess.
    assert mostly["cv_log_likelihood"] == pytest.approx(3 * math.log(2 / 3) + math.log(0.25 / 3))
    assert (never["temperature"], never["best_by_bic"], never["best_by_cv"]) == (None, False, False)
    assert never["log_likelihood"] == pytest.approx(4 * math.log(0.5))
    assert once["cv_log_likelihood"] is None
    assert result["models"][1]["cv_log_likelihood"] is None


def test_the_unit_of_density_scales_only_the_slope():
    body, _ = experiment(2, "density")
    rescaled = {**body, "judgments": [{**each, "density": each["density"] / 1000} for each in body["judgments"]]}
    first, second = fitted(body)["models"][1], fitted(rescaled)["models"][1]
    assert first["density_slope"] > 0
    assert second["density_slope"] == pytest.approx(first["density_slope"] * 1000, rel=1e-4)
    assert second["log_likelihood"] == pytest.approx(first["log_likelihood"])


def test_the_order_of_records_does_not_matter():
    body, _ = experiment(0, "density")
    resolved = fits.resolved(SCHEMA.load(body))
    assert (
        fits.resolved(SCHEMA.load({**body, **{key: body[key][::-1] for key in ("predictions", "judgments")}}))
        == resolved
    )
    assert fits.resolved(SCHEMA.load(through_json(resolved))) == resolved


@pytest.mark.parametrize(
    ("changes", "pointer", "words"),
    [
        ({"/predictions/1/probability": [0.9, 0.05]}, "/predictions/1/probability", "sum to 0.95"),
        ({"/predictions/1/probability": 1}, "/predictions/1/probability", "each choice"),
        ({"/predictions/1/trial": 0}, "/predictions/1/choice", "twice"),
        ({"/predictions/1/trial": GONE}, "/predictions/1/trial", "required"),
        ({"/predictions/3/model": "chance"}, "/predictions/3/model", "another name"),
        ({"/predictions/3/model": "other"}, "/judgments/0/trial", "'other' has no predictions"),
        ({"/judgments/1/choice": "edge"}, "/judgments/1/choice", "'h', 't'"),
        ({"/judgments/0/fold": 1}, "/judgments/1/fold", "every judgment"),
        ({"/judgments/1/density": -1}, "/judgments/1/density", "from 0"),
        ({"/judgments/1/density": GONE, "/response": "density"}, "/judgments/1/density", "needs it"),
        ({"/judgments/1/choice": GONE}, "/judgments/1/choice", "no ratings"),
        ({"/judgments/0/rating": 1}, "/judgments/1/rating", "every judgment"),
        ({"/judgments/0/weight": 2}, "/judgments/1/weight", "every judgment"),
        ({"/judgments/1/time": 2}, "/judgments/1/trial", "at time 2"),
        ({"/response": "linear"}, "/response", "are choices"),
        ({"/models": [{"model": "m", "response": "linear"}]}, "/models/0/response", "are choices"),
        ({"/models": [{"model": "M"}]}, "/models/0/model", "Did you mean 'm'"),
        ({"/models": [{"model": "m"}, {"model": "m"}]}, "/models/1/model", "twice"),
        ({"/models": [{"model": "x", "features": "m", "signs": ["+", "-"]}]}, "/models/0/signs", "each feature"),
        ({"/models": [{"model": "m", "signs": "-"}]}, "/models/0/signs", "`logit`"),
        ({"/predictions/1/value": [1, 2]}, "/predictions/1/value", "not both"),
        ({"/predictions/1/trial": [1, 1, 1]}, "/predictions/1/probability", "each choice"),
        ({"/predictions/1/grid": 2}, "/judgments/0/trial", "'m' at 2 has no predictions"),
        ({"/predictions/1/features": {"x": {"doubles": "abc"}}}, "/predictions/1/features/x", "base64"),
    ],
)
def test_a_fault_is_pointed_at(changes, pointer, words):
    where, detail = first_fault(SCHEMA.load, changed(changes, coin_study(p="hth")))
    assert where == pointer
    assert words in detail
