import numpy as np
import pytest

from tests.ops.rig import ROW_MAJOR_HALF, SHORT_LOOPS, assert_rounded, check, run, values
from wgconv.ops.scan import Cumulative


@pytest.mark.parametrize(("shape", "axis"), [((3, 9), 1), ((2, 4500, 3), 1), ((65, 2), 0)])
def test_a_prefix_sum_of_integers_is_exact(device, shape, axis):
    x = np.random.default_rng(0).integers(-(2**50), 2**50, shape)
    check(device, Cumulative("sum", axis), [x], x.cumsum(axis))


def test_an_exclusive_reverse_sum_is_of_what_follows(device):
    x, op = values((2, 70)), Cumulative("sum", 1, exclusive=True, reverse=True)
    wanted = x.sum(1, keepdims=True) - x.cumsum(1)
    check(device, op, [x], wanted, **SHORT_LOOPS)
    np.testing.assert_allclose(op.compute(x), wanted, atol=1e-12)


def test_a_product_begins_at_one(device):
    x, op = 1 + values((100,)) / 8, Cumulative("prod", 0, exclusive=True)
    check(device, op, [x], np.append(1, x.cumprod()[:-1]))
    np.testing.assert_allclose(op.compute(x), x.cumprod() / x)


def test_sums_of_exponentials_neither_overflow_nor_mind_infinities(device):
    x = np.concatenate([[-np.inf] * 70, 500 * values((90,)), [np.inf, np.inf, 1, np.nan, 1]])
    with np.errstate(invalid="ignore"):
        wanted = np.logaddexp.accumulate(x)
    assert_rounded(run(device, Cumulative("log_sum_exp", 0), x), wanted)


def test_halves_are_summed_in_float32(device):
    got = run(device, Cumulative("sum", 0), np.ones(9000), storage=ROW_MAJOR_HALF)
    assert_rounded(got, np.arange(1.0, 9001))
