import math

import numpy as np
import pandas as pd
import pytest

import causaltime as ct
from tests.fits.oracles import NAMES, choose, decisions, logit, maximum, parameters, tables

ALL = {"model": "m", "features": NAMES}


@pytest.mark.parametrize(("truth", "signs"), [([1, -0.5, 1], ["any"] * 3), ([1, 0.6, 1], ["+", "-", "+"])])
def test_a_conditional_logit_agrees_with_a_general_optimiser(truth, signs):
    rng = np.random.default_rng(0)
    features = decisions(rng, 240)
    chosen, folds, people = choose(rng, features @ truth), np.arange(240) % 3, np.arange(240) // 120
    fits = ct.fit(*tables(features, chosen, fold=folds, participant=people), models=ALL | {"signs": signs})
    bounds = [{"+": (0, None), "-": (None, 0), "any": (None, None)}[sign] for sign in signs]

    def best(kept):
        return maximum(lambda point: logit(features, chosen, point)[kept].sum(), [np.zeros(3)], bounds)

    point, value = best(people >= 0)
    found = parameters(fits.parameters, "m")
    assert [found["coefficient", name].estimate for name in NAMES] == pytest.approx(point, abs=1e-5)
    assert (point[1] == pytest.approx(0, abs=1e-9)) == (signs[1] == "-")
    assert found["ratio", "waiting"].estimate == pytest.approx(point[2] / point[0], rel=1e-4)
    model = fits.models[1]
    assert (model.temperature, model.bic) == pytest.approx((1 / point[0], -2 * value + 3 * math.log(240)), rel=1e-5)
    held_out = sum(logit(features, chosen, best(folds != fold)[0])[folds == fold].sum() for fold in range(3))
    assert model.cv_log_likelihood == pytest.approx(held_out, abs=1e-4)
    assert fits.participants[3].log_likelihood == pytest.approx(best(people == 1)[1])


def test_neither_the_units_of_features_nor_a_vast_outlier_moves_a_fit():
    rng = np.random.default_rng(1)
    features = decisions(rng, 60)
    chosen = choose(rng, features @ [1, -1, 1])
    spurned = (chosen[0] + 1) % 4
    features[0, spurned, 1] = 1e3
    plain = ct.fit(*tables(features, chosen), models=ALL)
    features[0, spurned, 1] = 1e60
    odd = ct.fit(*tables(features * [1e-9, 1e20, 1], chosen), models=ALL)
    assert odd.models[1].log_likelihood == pytest.approx(plain.models[1].log_likelihood, abs=1e-6)
    assert odd.models[1].temperature == pytest.approx(plain.models[1].temperature * 1e-9, rel=1e-4)


def test_a_feature_given_twice_adds_nothing_and_leaves_no_interval():
    rng = np.random.default_rng(2)
    features = decisions(rng, 50)
    features[:, :, 1] = 3 * features[:, :, 0]
    models = [ALL, {"model": "less", "features": ["information", "waiting"]}]
    fits = ct.fit(*tables(features, choose(rng, features @ [1, 0, 1])), models=models)
    assert fits.models[1].log_likelihood == pytest.approx(fits.models[2].log_likelihood)
    assert parameters(fits.parameters, "m")["coefficient", "cost"].low is None


def test_one_slip_by_a_careful_person_costs_a_few_nats_when_held_out():
    features = decisions(np.random.default_rng(3), 30)
    chosen = (features @ [1, -1, 0]).argmax(axis=1)
    flawless = ct.fit(*tables(features, chosen), models=ALL)
    assert flawless.models[1].log_likelihood == pytest.approx(0, abs=1e-5)
    assert parameters(flawless.parameters, "m")["coefficient", "cost"].high is None
    chosen[0] = (features[0] @ [1, -1, 0]).argmin()
    slipped = ct.fit(*tables(features, chosen), models=ALL).participants[1]
    assert slipped.best_by_cv
    assert slipped.cv_log_likelihood > slipped.log_likelihood - 15


@pytest.mark.parametrize(
    ("response", "lapse"), [("power", False), ("power", True), ("softmax", True), ("density", True)]
)
def test_the_power_rule_and_lapses_agree_with_a_general_optimiser(response, lapse):
    rng = np.random.default_rng(4)
    beliefs, densities = rng.dirichlet(np.full(4, 0.7), 300), rng.uniform(0, 3, 300)
    if lapse:
        beliefs[:40, 0] = 0
        beliefs /= beliefs.sum(axis=1, keepdims=True)
    chosen = choose(rng, 12 * beliefs / (1 + densities[:, None]), 0.25 * lapse)

    def log_likelihood(point):
        sharpness, slope, rate = point
        odds = beliefs**sharpness if response == "power" else np.exp(beliefs / (sharpness + slope * densities[:, None]))
        return np.log((1 - rate) * odds[np.arange(300), chosen] / odds.sum(axis=1) + rate / 4).sum()

    bounds = [(0.01, 20), (0, 5 * (response == "density")), (1e-9 * lapse, 0.99 * lapse)]
    point, value = maximum(log_likelihood, [(0.1, 0, 0.2 * lapse), (1, 0, 0.1 * lapse)], bounds)
    predictions = [
        {"model": "m", "trial": trial, "choice": range(4), "probability": own} for trial, own in enumerate(beliefs)
    ]
    _, judgments = tables(beliefs[:, :, None], chosen, ["m"], density=densities, participant=np.arange(300) // 10)
    model = ct.fit(predictions, judgments, response, lapse=lapse).models[1]
    assert model.bic == pytest.approx(-2 * value + (1 + lapse + (response == "density")) * math.log(300), abs=1e-5)
    assert [model.exponent or model.temperature, model.density_slope or 0, model.lapse or 0] == pytest.approx(
        point, abs=1e-3
    )


def test_the_power_rule_cannot_make_an_impossible_choice_without_a_lapse():
    prediction = {"model": "m", "trial": 1, "choice": ["a", "b"], "probability": [1, 0]}
    with pytest.raises(ct.Refusal, match=r"judgments\[1\].choice.*`lapse`"):
        ct.fit(prediction, [{"trial": 1, "choice": "a"}, {"trial": 1, "choice": "b"}], "power")


def figures(fits):
    tables = (fits.to_frame(name) for name in ("models", "parameters", "differences", "participants"))
    return np.concatenate([table.select_dtypes("number").to_numpy().ravel() for table in tables])


@pytest.mark.parametrize("answer", ["choice", "rating"])
def test_a_weight_counts_as_so_many_judgments(answer):
    rng = np.random.default_rng(5)
    features, counts = decisions(rng, 60), rng.integers(0, 4, 60)
    chosen, numbers = choose(rng, features @ [1, -1, 1]), np.arange(60)
    predictions, judgments = tables(features, chosen, fold=numbers % 4, participant=numbers % 3)
    if answer == "rating":
        predictions[0]["part"] = predictions[0].pop("choice")
        judgments = [{**each, "choice": None, "part": each["choice"], "rating": rng.normal()} for each in judgments]
    weighted = [each | {"weight": count} for each, count in zip(judgments, counts, strict=True)]
    repeated = [each for each, count in zip(judgments, counts, strict=True) for _ in range(count)]
    first, second = (figures(ct.fit(predictions, each, models=ALL)) for each in (weighted, repeated))
    assert first == pytest.approx(second, rel=1e-5, nan_ok=True)


def test_a_grid_is_chosen_inside_each_fold_and_counted_in_the_bic():
    rng = np.random.default_rng(6)
    powers, folds, base = [1.0, 1.3, 1.6, 2.0], np.arange(90) % 3, rng.exponential(size=(90, 3, 1))
    features = base**powers
    chosen = choose(rng, features[:, :, 1])
    names = [f"to the {power}" for power in powers]
    predictions, judgments = tables(features, chosen, names, fold=folds)
    models = [{"model": "m", "grid": power, "features": name} for power, name in zip(powers, names, strict=True)]
    model = ct.fit(predictions, judgments, models=models[::-1]).models[1]

    def best(kept):
        own = [features[:, :, [place]] for place in range(4)]
        fits = [maximum(lambda point, its=its: logit(its, chosen, point)[kept].sum(), [[0]]) for its in own]
        place = int(np.argmax([value for _, value in fits]))
        return place, logit(own[place], chosen, fits[place][0])

    place, values = best(folds >= 0)
    assert (model.grid, model.bic) == pytest.approx((powers[place], -2 * values.sum() + 2 * math.log(90)))
    refits = [best(folds != fold) for fold in range(3)]
    assert len({place for place, _ in refits}) > 1
    assert model.cv_log_likelihood == pytest.approx(sum(refits[fold][1][folds == fold].sum() for fold in range(3)))
    places = {field: predictions[0][field] for field in ("trial", "choice")}
    apart = [
        {"model": "m", "grid": power, **places, "value": predictions[0]["features"][name]}
        for power, name in zip(powers, names, strict=True)
    ]
    assert ct.fit(apart, judgments, "logit").models[1] == model


def test_a_frames_columns_serve_as_features():
    rng = np.random.default_rng(7)
    features = decisions(rng, 20)
    (prediction,), judgments = tables(features, choose(rng, features @ [1, -1, 1]))
    frame = pd.DataFrame({"trial": prediction["trial"], "choice": prediction["choice"], **prediction["features"]})
    framed = ct.fit(frame, pd.DataFrame(judgments).assign(time=np.nan), models=[ALL])
    assert framed.models == ct.fit(prediction, judgments, models=[ALL]).models
