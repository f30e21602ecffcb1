import numpy as np
import pytest
from scipy import stats

import causaltime as ct
from tests.fits.oracles import NAMES, choose, decisions, logit, maximum, parameters, tables

MODELS = [{"model": "m", "features": NAMES}, {"model": "less", "features": NAMES[:1]}]


def test_one_persons_intervals_come_from_the_curvature():
    prediction = {"model": "m", "trial": 1, "choice": ["a", "b"], "value": [1, 0]}
    judgments = [{"trial": 1, "choice": "a", "weight": 30}, {"trial": 1, "choice": "b", "weight": 10}]
    found = parameters(ct.fit(prediction, judgments).parameters, "m")["temperature"]
    # Woolf's interval for log odds.
    log_odds = np.log(3) + stats.norm.ppf(0.975) * np.sqrt(1 / 30 + 1 / 10) * np.array([1, 0, -1])
    assert [found.low, found.estimate, found.high] == pytest.approx(1 / log_odds, rel=1e-5)


def test_pooled_intervals_are_the_jackknifes_and_differences_are_paired_by_person():
    rng = np.random.default_rng(0)
    features, people = decisions(rng, 360), np.arange(360) // 30
    tastes = rng.normal([1, -1, 1], 0.5, (12, 3))[people]
    chosen = choose(rng, np.einsum("daf,df->da", features, tastes))
    fits = ct.fit(*tables(features, chosen, participant=people, fold=np.arange(360) % 2), models=MODELS)

    def best(width, kept):
        own = features[:, :, :width]
        return maximum(lambda point: logit(own, chosen, point)[kept].sum(), [np.zeros(width)])[0]

    refits = np.array([best(3, people != person) for person in range(12)])
    found = parameters(fits.parameters, "m")
    for key, values in [(("coefficient", "cost"), refits[:, 1]), (("ratio", "waiting"), refits[:, 2] / refits[:, 0])]:
        half = stats.t.ppf(0.975, 11) * np.sqrt(11 * values.var())
        assert (found[key].high - found[key].low) / 2 == pytest.approx(half, rel=0.15)
    gains = logit(features[:, :, :1], chosen, best(1, people >= 0)) - logit(features, chosen, best(3, people >= 0))
    low, high = stats.ttest_1samp(np.bincount(people, gains), 0).confidence_interval()
    gap = fits.differences[2]
    assert (gap.model, gap.rival) == ("less", "m")
    assert [gap.bic_low, gap.bic_high] == pytest.approx(-24 * np.array([high, low]) - 2 * np.log(360), abs=0.01)
    halves = [np.arange(360) % 2 == fold for fold in range(2)]
    held_out = sum(
        half * (logit(features[:, :, :1], chosen, best(1, ~half)) - logit(features, chosen, best(3, ~half)))
        for half in halves
    )
    interval = stats.ttest_1samp(np.bincount(people, held_out), 0).confidence_interval()
    assert [gap.cv_low, gap.cv_high] == pytest.approx(12 * np.array(interval), abs=0.01)


def test_intervals_cover_the_truth_though_people_differ():
    """Intervals that took these ratings for independent would cover the slope about half the time."""
    rng, values, covered = np.random.default_rng(1), np.linspace(-1, 1, 12), 0
    for _ in range(100):
        ratings = rng.normal(2, 1, (8, 1)) * values + rng.normal(0, 0.3, (8, 12))
        judgments = [{"participant": who, "trial": at, "rating": each} for (who, at), each in np.ndenumerate(ratings)]
        slope = ct.fit({"model": "m", "trial": range(12), "value": values}, judgments).parameters[3]
        covered += slope.low < 2 < slope.high
    assert 90 <= covered <= 99


def test_a_grids_interval_brackets_the_truth_and_widens_the_others():
    rng = np.random.default_rng(2)
    values, powers = np.linspace(0.1, 3, 20), np.arange(1, 13) / 4
    ratings = values**1.6 + rng.normal(0, 0.6, (10, 20))
    judgments = [{"participant": who, "trial": at, "rating": each} for (who, at), each in np.ndenumerate(ratings)]
    predictions = [{"model": "m", "grid": power, "trial": range(20), "value": values**power} for power in powers]
    found = parameters(ct.fit(predictions, judgments).parameters, "m")
    assert 1 <= found["grid"].low < 1.6 < found["grid"].high <= 2.25
    known = [each for each in predictions if each["grid"] == found["grid"].estimate]
    narrow = parameters(ct.fit(known, judgments).parameters, "m")["coefficient", "m"]
    assert found["coefficient", "m"].low < narrow.low < narrow.high < found["coefficient", "m"].high


def test_one_noisy_rater_leaves_a_lines_interval_the_jackknifes():
    rng, people = np.random.default_rng(0), np.arange(60) // 10
    values = np.tile(rng.normal(size=10), 6)
    ratings = 50 + 8 * values + np.where(people, 3, 60) * rng.normal(size=60)
    judgments = [{"participant": at // 10, "trial": at % 10, "rating": rating} for at, rating in enumerate(ratings)]
    fits = ct.fit({"model": "m", "trial": list(range(10)), "value": values[:10]}, judgments)
    slopes = [np.polyfit(values[people != person], ratings[people != person], 1)[0] for person in range(6)]
    found = parameters(fits.parameters, "m")["coefficient", "m"]
    assert (found.high - found.low) / 2 == pytest.approx(stats.t.ppf(0.975, 5) * np.sqrt(5 * np.var(slopes)))


@pytest.mark.parametrize("seed", range(4))
def test_a_lapse_rate_leaves_a_small_study_its_intervals(seed):
    rng = np.random.default_rng(seed)
    features = decisions(rng, 120)
    chosen = choose(rng, features @ [1, -1, 1])
    fits = ct.fit(*tables(features, chosen, participant=np.arange(120) // 20), models=MODELS[1:], lapse=True)
    found = parameters(fits.parameters, "less")["coefficient", NAMES[0]]
    assert found.low < found.estimate < found.high


def test_a_feature_that_only_one_person_met_has_no_pooled_interval():
    features = {"shared": [1, 2, 4, 1, 2, 4], "own": [0, 0, 0, 1, 0, 3]}
    judgments = [
        {"participant": who, "trial": trial + 3 * (who == 0), "rating": (who + 2) * (trial + 1) % 5}
        for who in range(4)
        for trial in range(3)
    ]
    models = [{"model": "m", "features": list(features)}]
    fits = ct.fit({"trial": list(range(6)), "features": features}, judgments, models=models)
    assert parameters(fits.parameters, "m")["coefficient", "own"].low is None
