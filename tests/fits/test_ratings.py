import math

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize_scalar

import causaltime as ct
from tests.fits.oracles import parameters


def rated(values, ratings, *response, **columns):
    """`ratings` are by [participant, trial]."""
    judgments = [
        {"participant": who, "trial": trial, "rating": rating, "fold": trial % 3}
        for (who, trial), rating in np.ndenumerate(np.atleast_2d(ratings))
    ]
    prediction = {"model": "m", "trial": range(len(values)), "value": values}
    return ct.fit(prediction, judgments, *response, **columns)


def bent(values, exponent):
    return np.sign(values) * np.abs(values) ** exponent


def normal(errors, sd=None):
    return stats.norm.logpdf(errors, scale=sd or np.sqrt(np.mean(errors**2))).sum()


def test_a_linear_map_is_least_squares():
    rng = np.random.default_rng(0)
    values = 1e6 + rng.integers(0, 8, 18) / 4
    ratings = (70 - 20 * (values - 1e6) + rng.normal(0, 9, 18)).round(-1)
    fits, line = rated(values, ratings), stats.linregress(values, ratings)
    chance, model = fits.models
    found, reach = parameters(fits.parameters, "m"), stats.t.ppf(0.975, 16)
    for own, estimate, error in [
        (found["coefficient", "m"], line.slope, line.stderr),
        (found["intercept"], line.intercept, line.intercept_stderr),
    ]:
        assert [own.low, own.estimate, own.high] == pytest.approx(estimate + reach * error * np.array([-1, 0, 1]))
    assert model.bic == pytest.approx(-2 * normal(ratings - line.intercept - line.slope * values) + 3 * math.log(18))
    assert chance.bic == pytest.approx(-2 * normal(ratings - ratings.mean()) + 2 * math.log(18))
    assert (model.pearson, model.spearman) == pytest.approx((line.rvalue, stats.spearmanr(values, ratings)[0]))
    held_out = 0
    for kept in (np.arange(18) % 3 != fold for fold in range(3)):
        line = stats.linregress(values[kept], ratings[kept])
        errors = ratings - line.intercept - line.slope * values
        held_out += normal(errors[~kept], np.sqrt(np.mean(errors[kept] ** 2)))
    assert model.cv_log_likelihood == pytest.approx(held_out)


@pytest.mark.parametrize(("seed", "middle", "exponent"), [(0, 0, 0.3), (1, 0, 2), (2, 150, 0.1), (3, -20, 0.7)])
def test_a_signed_power_finds_the_exponent_that_correlates_best(seed, middle, exponent):
    rng = np.random.default_rng(seed)
    values = np.append(rng.normal(middle, 40, 14), 0 if middle < 100 else 90)
    ratings = stats.zscore(bent(values, exponent)) + rng.normal(0, 0.4, (4, 15))
    fits = rated(values, ratings, "signed_power")
    for model, means in [(fits.models[1], ratings.mean(axis=0)), *zip(fits.participants[1::2], ratings, strict=True)]:

        def misfit(power, means=means):
            return -stats.pearsonr(bent(values, power), means)[0]

        climbs = [minimize_scalar(misfit, bounds=span, options={"xatol": 1e-7}) for span in [(0.01, 1), (1, 5)]]
        best = min(climbs, key=lambda climb: climb.fun)
        assert (model.exponent, model.pearson) == pytest.approx((best.x, -best.fun), abs=1e-4)
        assert model.spearman == pytest.approx(stats.spearmanr(values, means)[0])
    found = {name: each.estimate for name, each in parameters(fits.parameters, "m").items()}
    errors = ratings - found["intercept"] - found["coefficient", "m"] * bent(values, found["exponent"])
    assert fits.models[1].bic == pytest.approx(-2 * normal(errors, found["sd"]) + 4 * math.log(60))


def test_several_features_are_a_multiple_regression():
    rng = np.random.default_rng(4)
    features = rng.normal(3, size=(20, 2))
    ratings = features @ [2, -1] + rng.normal(size=20)
    prediction = {"trial": range(20), "features": {"a": features[:, 0], "b": features[:, 1]}}
    judgments = [{"trial": trial, "rating": rating} for trial, rating in enumerate(ratings)]
    fits = ct.fit(prediction, judgments, models={"model": "m", "features": ["a", "b"]})
    design = np.column_stack([np.ones(20), features])
    solved = np.linalg.lstsq(design, ratings)[0]
    assert [each.estimate for each in parameters(fits.parameters, "m").values()][:3] == pytest.approx(solved)
    assert fits.models[1].pearson == pytest.approx(np.corrcoef(design @ solved, ratings)[0, 1])


@pytest.mark.parametrize("response", ["linear", "signed_power"])
def test_someone_who_never_moves_the_slider_is_at_chance(response):
    fits = rated([0.1, 0.4, 0.5, 0.9, 0.2, 0.7], [[50] * 6, [10, 45, 50, 80, 30, 66], [50] * 5 + [60]], response)
    assert [each.best_by_bic for each in fits.participants[:4]] == [True, False, False, True]
    assert fits.participants[1].pearson is None
    assert all(each.cv_log_likelihood > -50 for each in fits.participants[:2] + fits.participants[4:5])


def test_chances_too_small_to_square_still_predict():
    judgments = [{"trial": trial, "rating": rating} for trial, rating in enumerate([2, 3, 7, 8])]
    plain, tiny = (
        ct.fit({"model": "m", "trial": [0, 1, 2, 3], "value": np.array([1.0, 2, 3, 5]) * unit}, judgments).models[1]
        for unit in (1, 1e-200)
    )
    assert tiny.log_likelihood == pytest.approx(plain.log_likelihood)
