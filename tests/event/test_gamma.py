"""The kernels' gamma law, against SciPy's and, where that underflows, against the integral of the density."""

import numpy as np
import pytest

from causaltime.kernels.gamma import log_distribution, log_mass, log_scale, log_survival, quantile
from tests.event import oracle

SHAPES = [0.01, 0.5, 1.0, 9.0, 200.0, 9e4, 1.1e5]


def law_of(shape):
    return oracle.gamma(1.5, shape), (shape, shape / 1.5, log_scale(shape, shape / 1.5))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("tail", [0.5, 0.02, 1e-3])
def test_tails_and_quantiles(shape, tail):
    law, ours = law_of(shape)
    low, high = law.ppf(tail), law.isf(tail)
    assert log_distribution(low, *ours) == pytest.approx(np.log(tail), abs=1e-7)
    assert log_survival(high, *ours) == pytest.approx(np.log(tail), abs=1e-7)
    assert np.exp(log_mass(low, high, *ours)) == pytest.approx(1 - 2 * tail, abs=1e-7)
    assert quantile(np.log(tail), False, *ours) == pytest.approx(low, rel=1e-6)
    assert quantile(np.log(tail), True, *ours) == pytest.approx(high, rel=1e-6)


@pytest.mark.parametrize(("shape", "lag"), [(0.5, 5000.0), (200.0, 40.0), (1e6, 1.56), (1e6, 1.64), (1e6, 1.7)])
def test_the_far_tail_does_not_underflow(shape, lag):
    law, ours = law_of(shape)
    expected = oracle.log_survival(law, lag)
    assert expected < -700
    assert log_survival(lag, *ours) == pytest.approx(expected, abs=1e-6)
    assert quantile(expected, True, *ours) == pytest.approx(lag, rel=1e-6)
