"""Section 4.3, on fewer stimuli than the script uses."""

from contextlib import closing

import numpy as np
import pytest
from scipy import stats

from reproduction import delays
from reproduction.client import Client


@pytest.fixture
def client(embedded):
    with closing(Client(embedded.url)) as client:
        yield client


def test_delays_are_uniform(client, monkeypatch):
    monkeypatch.setattr(delays, "STIMULI", 500)
    stimuli = delays._simulate(client, {"C": 1}, 20, 9, seed=1)
    pairs = [(each["interventions"]["C"][0], each["events"].get("E")) for each in stimuli]
    lags = np.array([effects[0] - cause for cause, effects in pairs if cause < delays.END - 29])
    assert 11 <= lags.min() < 11.5
    assert 28.5 < lags.max() <= 29
    assert stats.kstest(lags, stats.uniform(11, 18).cdf).pvalue > 0.001


def test_short_predictable_and_expected_delays_are_better_evidence(client, monkeypatch):
    monkeypatch.setattr(delays, "STIMULI", 6)
    (table,) = delays.reproduce(client)
    means = [[float(mean) for mean in ours.split(" (")[0].split(", ")] for *_, ours in table.rows]
    for by_mean, by_spread, (expecting_short, expecting_long) in (means[:3], means[3:]):
        assert by_mean[0] > by_mean[-1] + 1
        assert by_spread[0] > by_spread[-1] + 1
        assert 0 < -expecting_long < expecting_short
