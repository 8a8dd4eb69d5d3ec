"""Products in float16: every tile, and the range and the digits that they keep."""

from dataclasses import replace

import numpy as np
import pytest

from tests.nn import reference
from tests.ops import rig
from tests.ops.conv.cases import case, mostly_slow
from wgconv.ir import Constant
from wgconv.ops.conv import Conv, choice
from wgconv.ops.conv.implicit_gemm import ImplicitGemm, SharedTile

DEEPEST = ImplicitGemm(SharedTile(4, 4, 2, 1, slices=2, slice_depth=8), paired=True)


def run(device, algorithm, op, *inputs):
    recorder = rig.Recorder(device, half=True, subnormal_halves=True)
    assert algorithm.fits(op.problem(inputs[0].shape), recorder.target)
    result = recorder.emit(replace(op, algorithm=algorithm), *inputs, storage=rig.NHWC4_HALF)
    return recorder.read(result)


def errors_by_channel(device, x, weight):
    """As shares of each channel's largest output."""
    got, wanted = run(device, DEEPEST, Conv(Constant.of(weight)), x), reference.conv(x, weight)
    return np.abs(got - wanted).max((0, 2, 3)) / np.abs(wanted).max((0, 2, 3))


@pytest.mark.parametrize(
    "tile", mostly_slow(choice.PAIRED_TILES, 5), ids=lambda tile: repr(tile).replace(" ", "")
)
def test_each_tile_is_right_where_nothing_divides_evenly(device, room_for, tile):
    room_for(tile)
    geometry = {"stride": (2, 1), "padding": (1, 0, 2, 1), "dilation": (1, 2)}
    op, inputs, wanted = case((2, 101, 13, 13), 69, (3, 2), fused=False, **geometry)
    rig.assert_rounded(run(device, ImplicitGemm(tile, paired=True), op, *inputs), wanted)


CASES = {
    "pointwise": lambda: case((2, 270, 5, 7), 35, (1, 1)),
    "groups": lambda: case((2, 72, 6, 5), 15, (3, 3), groups=3, padding=(1,) * 4),
    "transposed": lambda: case(
        (2, 96, 5, 4), 18, (4, 3), True, groups=2, stride=(2, 3), padding=(1, 0, 2, 1)
    ),
}


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize("splits", mostly_slow([2, 1]))
def test_each_kind_of_convolution_can_be_paired(device, kind, splits):
    op, inputs, wanted = CASES[kind]()
    rig.assert_rounded(run(device, replace(DEEPEST, splits=splits), op, *inputs), wanted)


@pytest.mark.parametrize(
    "algorithm",
    [DEEPEST, replace(DEEPEST, splits=2), replace(DEEPEST, tile=choice.PAIRED_TILES[0])],
    ids=["slices", "splits", "plain"],
)
def test_sums_that_overflow_float16_on_the_way_are_right(device, algorithm):
    x = np.full((1, 1024, 1, 2), 32768.0)
    x[0, 0, 0] += 32, 64
    weight = np.ones((4, 1024, 1, 1)) * np.reshape([1, 512, 2**-10, 0.75], (4, 1, 1, 1))
    weight[:, 512:] *= -1
    got = run(device, algorithm, Conv(Constant.of(weight)), x)
    assert (got == reference.conv(x, weight)).all()


def test_a_long_sum_of_one_sign_does_not_drift(device):
    x, weight = np.abs(rig.values((1, 4096, 5, 5))), np.abs(rig.values((8, 4096, 3, 3), 1))
    assert errors_by_channel(device, x, weight).max() < 1e-3


def test_equal_products_whose_roundings_all_lean_one_way_stay_close(device):
    x = np.broadcast_to(rig.values((32, 1, 1, 1)), (32, 512, 1, 1))
    weight = np.broadcast_to(rig.values((64, 1, 1, 1), 1), (64, 512, 1, 1))
    got = run(device, DEEPEST, Conv(Constant.of(weight)), x)
    np.testing.assert_allclose(got, reference.conv(x, weight), rtol=3e-3)


def test_each_channel_keeps_its_digits_whatever_the_size_of_its_weights(device):
    sizes = 10.0 ** np.arange(-5, 3).reshape(8, 1, 1, 1)
    x, weight = rig.values((1, 64, 12, 12)), rig.values((8, 64, 3, 3), 1) * sizes
    assert errors_by_channel(device, x, weight).max() < 2e-3


@pytest.mark.parametrize("size", [2**-10, 2**-14])
@pytest.mark.parametrize("weights", [2**-5, 1, 64])
def test_small_inputs_keep_their_digits(device, size, weights):
    x = (rig.values((1, 64, 12, 12)) * size).astype(np.float16).astype(float)
    assert errors_by_channel(device, x, rig.values((8, 64, 3, 3), 1) * weights).max() < 2e-3


def test_a_large_weight_takes_no_digits_from_the_small_ones_beside_it(device):
    x, weight = rig.values((1, 64, 12, 12)) * 64, rig.values((8, 64, 3, 3), 1) / 1024
    x[:, 0], weight[:, 0] = 0, 30000
    assert errors_by_channel(device, x, weight).max() < 2e-3
