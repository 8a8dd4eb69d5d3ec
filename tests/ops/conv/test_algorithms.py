"""Every kernel variant, whether or not the rule would choose it on this adapter."""

from dataclasses import replace

import numpy as np
import pytest

from tests.compare import assert_close
from tests.nn import reference
from tests.ops import rig
from tests.ops.conv.cases import case, mostly_slow
from wgconv.ir import Constant
from wgconv.ops.conv import Conv, choice
from wgconv.ops.conv.depthwise import Depthwise, SlicedDepthwise
from wgconv.ops.conv.fused_winograd import FusedWinograd
from wgconv.ops.conv.implicit_gemm import DirectTile, ImplicitGemm, SharedTile
from wgconv.ops.conv.winograd import Winograd

TILES = (*choice.SHARED_TILES, choice.NARROW_GROUP_TILE, *choice.CPU_TILES)
PLAIN, SLICED, DIRECT = (
    SharedTile(8, 8, 2, 1, stages=2),
    SharedTile(4, 4, 2, 2, 4, 1),
    DirectTile(4, 8, 2, 2),
)
PRECISIONS = pytest.mark.parametrize("storage", [rig.NHWC4, rig.NHWC4_HALF], ids=rig.storage_name)


def name(value):
    return repr(value).replace(" ", "")


def check(device, algorithm, op, inputs, wanted, storage=rig.NHWC4, **target):
    recorder = rig.Recorder(device, **target)
    assert algorithm.fits(op.problem(inputs[0].shape), recorder.target)
    result = recorder.emit(replace(op, algorithm=algorithm), *inputs, storage=storage)
    rig.assert_rounded(recorder.read(result), wanted)
    return recorder.shaders


@pytest.mark.parametrize("tile", mostly_slow(TILES, 5), ids=name)
def test_each_tile_is_right_where_nothing_divides_evenly(device, room_for, tile):
    room_for(tile)
    geometry = {"stride": (2, 1), "padding": (1, 0, 2, 1), "dilation": (1, 2)}
    check(device, ImplicitGemm(tile), *case((2, 53, 13, 13), 133, (3, 2), fused=False, **geometry))


CASES = {
    "pointwise": lambda: case((2, 37, 5, 7), 35, (1, 1)),
    "picture": lambda: case((1, 3, 15, 14), 8, (7, 7), stride=(2, 2), padding=(3,) * 4),
    "odd groups": lambda: case((2, 21, 6, 5), 35, (3, 3), groups=7, padding=(1,) * 4),
    "transposed": lambda: case(
        (2, 24, 5, 4), 18, (4, 3), True, groups=2, stride=(2, 3), padding=(1, 0, 2, 1)
    ),
}


@pytest.mark.parametrize("kind", CASES)
@pytest.mark.parametrize(
    "algorithm",
    [ImplicitGemm(PLAIN), ImplicitGemm(SLICED), ImplicitGemm(DIRECT), ImplicitGemm(SLICED, 3)],
    ids=name,
)
def test_each_kernel_takes_each_kind_of_convolution(device, algorithm, kind):
    check(device, algorithm, *CASES[kind]())


@pytest.mark.parametrize("algorithm", [ImplicitGemm(PLAIN), ImplicitGemm(DIRECT, 2)], ids=name)
def test_each_kernel_takes_half_precision(device, algorithm):
    check(device, algorithm, *CASES["odd groups"](), rig.NHWC4_HALF)


def test_sums_are_split_to_stay_under_a_drivers_loop_limit(device):
    shaders = check(device, ImplicitGemm(DIRECT), *CASES["odd groups"](), max_loop_iterations=8)
    assert shaders == ["conv_direct", "conv_finish"]


@PRECISIONS
@pytest.mark.parametrize(
    "algorithm", [Winograd(2, SLICED), Winograd(4, PLAIN), Winograd(6, PLAIN)], ids=name
)
def test_winograd_is_right_at_ragged_edges(device, algorithm, storage):
    check(device, algorithm, *case((2, 19, 9, 10), 21, (3, 3), padding=(2, 0, 1, 1)), storage)


def test_winograd_goes_through_a_large_tensor_in_runs(device):
    algorithm = Winograd(4, PLAIN, run_bytes=5 * 36 * 24 * 4)
    shaders = check(device, algorithm, *case((2, 19, 9, 10), 21, (3, 3), padding=(1,) * 4))
    assert shaders.count("winograd_input") == 4


def test_winograd_keeps_its_digits_over_many_channels_of_positive_data(device):
    x, weight = np.abs(rig.values((1, 1024, 8, 8))) + 3, rig.values((8, 1024, 3, 3), 1)
    got = rig.run(device, Conv(Constant.of(weight), algorithm=Winograd(4, PLAIN)), x)
    assert_close(got, reference.conv(x, weight), 2e-5)


def test_the_largest_winograd_tile_stays_well_within_1e_4_at_its_most_channels(device):
    op, inputs, wanted = case((1, 512, 14, 14), 8, (3, 3), fused=False)
    got = rig.run(device, replace(op, algorithm=Winograd(6, PLAIN)), *inputs)
    assert_close(got, wanted, 5e-5)
    wider = replace(op.problem(inputs[0].shape), in_channels=513)
    assert not Winograd(6, PLAIN).fits(wider, rig.Recorder(device).target)


def test_winograd_in_half_precision_does_not_overflow_between_its_transforms(device):
    x = 30000 * np.sign(rig.values((1, 8, 10, 10)))
    weight = rig.values((4, 8, 3, 3), 1) / 64
    check(
        device,
        Winograd(4, PLAIN),
        Conv(Constant.of(weight)),
        [x],
        reference.conv(x, weight),
        rig.NHWC4_HALF,
    )


each_fused = pytest.mark.parametrize("algorithm", [*choice.FUSED, FusedWinograd(64)], ids=name)


@PRECISIONS
@each_fused
def test_fused_winograd_is_right_where_nothing_divides_evenly(device, room_for, algorithm, storage):
    room_for(algorithm)
    layer = case((3, 37, 13, 10), 70, (3, 3), padding=(2, 0, 1, 1))
    assert check(device, algorithm, *layer, storage, many_registers=True) == ["winograd_fused"]


@pytest.mark.slow
@each_fused
def test_fused_winograd_takes_one_pixel_and_wide_padding(device, room_for, algorithm):
    room_for(algorithm)
    for padding in (1, 9):
        layer = case((1, 2, 1, 1), 1, (3, 3), padding=(padding,) * 4)
        check(device, algorithm, *layer, many_registers=True)


@pytest.mark.parametrize("algorithm", choice.DEPTHWISE, ids=name)
def test_each_depthwise_tile_is_right_at_ragged_edges(device, algorithm):
    geometry = {"groups": 10, "stride": (2, 1), "padding": (1, 0, 2, 1)}
    check(device, algorithm, *case((2, 10, 10, 11), 10, (3, 2), **geometry))


@PRECISIONS
@pytest.mark.parametrize("kernel", [(2, 3), (9, 11)])
def test_depthwise_takes_dilation_and_large_kernels(device, kernel, storage):
    geometry = {"groups": 6, "dilation": (2, 3), "padding": (4, 9, 5, 9)}
    check(device, Depthwise(1, 1), *case((1, 6, 12, 15), 6, kernel, **geometry), storage)


@pytest.mark.parametrize(
    ("kernel", "storage"), [((7, 7), rig.NHWC4_HALF), ((11, 3), rig.NHWC4), ((1, 5), rig.NHWC4)]
)
def test_sliced_depthwise_takes_more_and_fewer_rows_than_slices(device, kernel, storage):
    geometry = {"groups": 10, "stride": (3, 2), "dilation": (2, 1), "padding": (9, 2, 5, 3)}
    check(device, SlicedDepthwise(4), *case((2, 10, 12, 15), 10, kernel, **geometry), storage)
