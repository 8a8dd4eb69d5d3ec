import numpy as np

from tests.ops.rig import ROW_MAJOR_HALF, assert_parts_agree, run
from wgconv.ops.random import Random

KEY = np.uint32([7, 9])


def test_the_bits_are_those_that_threefry_publishes(device):
    assert run(device, Random((1,)), np.uint32([0, 0])) == (0x6B200159 >> 8) / 2**24


def test_uniform_numbers_stay_below_one_in_float16(device):
    x = run(device, Random((40_000,)), KEY, storage=ROW_MAJOR_HALF)
    assert x.min() >= 0 and x.max() < 1
    assert np.abs(np.histogram(x.astype(float), 8, (0, 1))[0] - 5000).max() < 300


def test_normal_numbers_have_their_moments_and_are_the_same_in_tiles(device):
    op = Random((50, 40, 21), normal=True)
    x = run(device, op, KEY).astype(float)
    moments = [x.mean(), x.var(), (x**4).mean() / 3, (x[..., 1:] * x[..., :-1]).mean()]
    np.testing.assert_allclose(moments, [0, 1, 1, 0], atol=0.05)
    assert_parts_agree(device, op, [KEY], x)
