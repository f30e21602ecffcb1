import numba
import numpy as np
import pytest

from causaltime.kernels import vectors as v


@numba.njit
def each_instruction(numbers, table, out):
    vector = v.load(numbers, 0)
    v.store(out, 0, v.exp(vector))
    v.store(out, 8, v.log(v.exp(vector)))
    v.store(out, 16, v.look_up(table, (vector + 710.0) / 100.0))
    v.store(out, 24, v.load_some(numbers, 5, 3, -1.0) * 2.0 - v.first_of(v.filled(1.0), 2))
    v.store(out, 32, v.if_less(vector, 0.0, v.without_bits(vector)[1], v.sum_of(vector) + v.lane(vector, 7)))
    return v.gaps_in(v.sqrt(v.with_lane(vector, 0, -1.0)))


@pytest.mark.parametrize("scale", [1e-3, 3, 700])
def test_vectors_agree_with_numpy(scale):
    rng, out = np.random.default_rng(0), v.aligned(5, 8)
    numbers, table = rng.uniform(-scale, scale, 8), rng.random((16, 8))
    assert each_instruction(numbers, table, out) == (numbers < 0) @ 2 ** np.arange(8) | 1
    fractions, cells = np.modf((numbers + 710) / 100)
    fewer = np.where(np.arange(8) & 2, numbers[np.arange(8) ^ 2], 0)
    assert out.ctypes.data % 64 == 0
    assert out[0] == pytest.approx(np.exp(numbers), rel=1e-13, abs=0)
    assert out[1] == pytest.approx(np.log(out[0]), rel=1e-15, abs=0)
    assert out[2] == pytest.approx((table[cells.astype(int)] * np.vander(fractions, 8, True)).sum(axis=1), rel=1e-13)
    assert out[3] == pytest.approx(2 * np.append(numbers[5:], [-1] * 5) - (np.arange(8) < 2))
    assert out[4] == pytest.approx(np.where(numbers < 0, fewer, numbers.sum() + numbers[7]))
