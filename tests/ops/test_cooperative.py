"""Convolutions and matrix products on tensor cores. Lavapipe is slow to compile them."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.compare import assert_close
from tests.execution.networks import conv, network
from tests.ops import rig
from tests.ops.conv.cases import case, mostly_slow
from tests.ops.conv.test_choice import gpu, problem
from tests.ops.conv.test_no_data import SPARSE_LAYERS, check_sparse
from wgconv.execution import kernels
from wgconv.ir import Constant, Value
from wgconv.ops import cooperative
from wgconv.ops.conv import Conv, choice
from wgconv.ops.conv.cooperative_gemm import CooperativeGemm
from wgconv.ops.cooperative import TILES, CooperativeTile
from wgconv.ops.elementwise import Argument, Immediate, call
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Concat, Reshape

slow = pytest.mark.slow
HALVES = {**rig.AS_GPU, "half": True}
NVIDIA = replace(gpu(), half=True, matrix_shape=(16, 16, 16), subgroup_size=32)


def tile_name(tile):
    return "-".join(map(str, astuple(tile)))


def skip_if_too_large(device, tile):
    target = rig.Recorder(device, **HALVES).target
    if device.cpu and (tile.rows * tile.columns > 2048 or not tile.fits(target)):
        pytest.skip("too large for a software driver")


@pytest.fixture
def small(matrix_device):
    """A tile with a matrix or two for each subgroup, in two slices."""
    m, n, _ = rig.Recorder(matrix_device).target.matrix_shape
    return CooperativeTile(2 * m, 2 * n, 32, 1, 2, slices=2, ahead=2)


def check(device, algorithm, op, inputs, wanted):
    recorder = rig.Recorder(device, **HALVES)
    assert algorithm.fits(op.problem(inputs[0].shape), recorder.target)
    result = recorder.emit(replace(op, algorithm=algorithm), *inputs, storage=rig.NHWC4_HALF)
    rig.assert_rounded(recorder.read(result), wanted)
    return recorder.shaders


CONVOLUTIONS = {
    "whole packs": ((2, 24, 7, 9), 35, (3, 2), {"stride": (2, 1), "padding": (1, 0, 2, 1)}),
    "dilated": ((1, 19, 9, 7), 5, (3, 3), {"dilation": (2, 3), "padding": (2, 3, 2, 3)}),
    "pointwise": ((2, 72, 5, 7), 36, (1, 1), {}),
    "picture": ((1, 3, 15, 14), 8, (7, 7), {"stride": (2, 2), "padding": (3,) * 4}),
    "one result": ((1, 1, 1, 2), 1, (1, 2), {}),
    "groups": ((1, 48, 6, 5), 60, (3, 3), {"groups": 3}),
    "odd groups": ((2, 21, 6, 5), 35, (3, 3), {"groups": 7, "padding": (1,) * 4}),
    "transposed": (
        *((2, 32, 5, 4), 18, (4, 3)),
        {"transposed": True, "groups": 2, "stride": (2, 3), "padding": (1, 0, 2, 1)},
    ),
}


@pytest.mark.parametrize("kind", mostly_slow(CONVOLUTIONS))
def test_each_kind_of_convolution_is_right(matrix_device, small, kind):
    *sizes, geometry = CONVOLUTIONS[kind]
    check(matrix_device, CooperativeGemm(small), *case(*sizes, **geometry))


@pytest.mark.parametrize("kind", mostly_slow(["picture", "groups"]))
def test_a_split_depth_is_added_up(matrix_device, small, kind):
    *sizes, geometry = CONVOLUTIONS[kind]
    shaders = check(matrix_device, CooperativeGemm(small, 3), *case(*sizes, **geometry))
    assert shaders == ["conv_cooperative", "conv_finish"]


SLIDING = {
    "full": ((2, 32, 5, 7), 20, (3, 3), {"padding": (2,) * 4}),
    "same": ((2, 32, 5, 7), 20, (3, 3), {"padding": (1,) * 4}),
    "unpadded": ((2, 64, 6, 9), 9, (2, 3), {"stride": (2, 1), "dilation": (2, 1)}),
    "one line": ((1, 32, 2, 21), 8, (1, 3), {}),
    "lopsided": ((2, 96, 3, 4), 8, (3, 3), {"padding": (1, 3, 1, 1)}),
    "wide padding": ((1, 32, 3, 2), 8, (3, 3), {"padding": (0, 3, 2, 4)}),
    "groups": ((1, 64, 4, 5), 24, (3, 3), {"groups": 2, "padding": (1,) * 4}),
    "transposed": ((1, 32, 4, 5), 8, (3, 3), {"transposed": True, "padding": (1, 0, 1, 1)}),
}


@pytest.mark.parametrize("splits", [1, pytest.param(2, marks=slow)])
@pytest.mark.parametrize("kind", mostly_slow(SLIDING))
def test_taps_can_share_the_input_that_is_staged(matrix_device, small, kind, splits):
    *sizes, geometry = SLIDING[kind]
    algorithm = CooperativeGemm(replace(small, step=64, taps=3), splits)
    check(matrix_device, algorithm, *case(*sizes, **geometry))


@slow
@pytest.mark.parametrize("tile", choice.SLIDING_TILES, ids=tile_name)
def test_each_sliding_tile_is_right_where_nothing_divides_evenly(matrix_device, tile):
    skip_if_too_large(matrix_device, tile)
    layer = case((2, 160, 13, 13), 261, (3, 3), padding=(1,) * 4)
    check(matrix_device, CooperativeGemm(tile), *layer)


@slow
@pytest.mark.parametrize("layer", SPARSE_LAYERS)
@pytest.mark.parametrize("splits", [1, 2])
def test_a_nan_does_not_cross_the_zeros_between_groups_or_taps(matrix_device, small, layer, splits):
    check_sparse(matrix_device, CooperativeGemm(small, splits), layer, rig.NHWC4_HALF)


@slow
def test_sums_are_float32(matrix_device, small):
    x, weight = np.full((1, 4096, 1, 3), 100.0), np.full((8, 4096, 1, 1), 100.0)
    op = Conv(Constant.of(weight), epilogue=call("mul", Argument(0), Immediate.of(2**-12)))
    check(matrix_device, CooperativeGemm(small), op, [x], np.full((1, 8, 1, 3), 10_000.0))


def check_product(device, rows, depth, columns, turn_a=False, turn_b=False):
    a, b = rig.values((2, 1, rows, depth), 1), rig.values((3, depth, columns), 2)
    bias = rig.values((3, rows, 1), 3)
    op = MatMul(turn_a, turn_b, epilogue=call("add", Argument(0), Argument(1)))
    given = (x.swapaxes(-1, -2) if turn else x for x, turn in ((a, turn_a), (b, turn_b)))
    recorder = rig.Recorder(device, **HALVES)
    result = recorder.emit(op, *given, bias, storage=rig.ROW_MAJOR_HALF)
    assert recorder.shaders == ["matmul_cooperative"]
    rig.assert_rounded(recorder.read(result), a @ b + bias)


def test_a_product_takes_one_aligned_factor_and_one_that_is_not(matrix_device, small, monkeypatch):
    monkeypatch.setattr(cooperative, "TILES", [replace(small, ahead=1)])
    check_product(matrix_device, 19, 40, 21)


@slow
@pytest.mark.parametrize("sizes", [(40, 72, 24), (37, 69, 43)], ids=str)
@pytest.mark.parametrize("turns", [(0, 0), (0, 1), (1, 0), (1, 1)], ids=str)
def test_a_product_takes_every_transposition(matrix_device, small, monkeypatch, sizes, turns):
    monkeypatch.setattr(cooperative, "TILES", [small])
    check_product(matrix_device, *sizes, *map(bool, turns))


@slow
@pytest.mark.parametrize("tile", TILES, ids=tile_name)
def test_each_tile_is_right_where_nothing_divides_evenly(matrix_device, monkeypatch, tile):
    skip_if_too_large(matrix_device, tile)
    target = rig.Recorder(matrix_device, **HALVES).target
    layer = case((2, 184, 13, 13), 261, (3, 2), padding=(1, 0, 2, 1))
    check(matrix_device, CooperativeGemm(tile), *layer)
    monkeypatch.setattr(cooperative, "TILES", [tile])
    for turn in (False, True):
        if replace(tile, left_across=turn, right_across=True).fits(target):
            check_product(matrix_device, 200, 328, 264, turn)


@slow
def test_a_network_in_fp16_runs_on_tensor_cores(matrix_device, small, monkeypatch):
    def branches(add, x):
        joined = add(Concat(1), add("relu", add(conv(8, 12), x)), add(conv(8, 8, 1, seed=1), x))
        rows = add(Reshape((20, 36)), joined)
        dense = add(MatMul(), rows, Value.of(Constant.of(rig.values((36, 16)) / 6)))
        return add(MatMul(transpose_b=True), dense, dense)

    x = rig.values((1, 8, 6, 6))
    wanted = network(branches, device=matrix_device)(x)
    launched, find, describe = set(), kernels.kernel, kernels.target
    monkeypatch.setattr(cooperative, "TILES", [small])
    monkeypatch.setattr(kernels, "target", lambda *given: replace(describe(*given), cpu=False))
    monkeypatch.setattr(kernels, "kernel", lambda *given: launched.add(given[1]) or find(*given))
    assert_close(network(branches, device=matrix_device, precision="fp16")(x), wanted, 3e-3)
    assert launched - {"copy"} == {"conv_cooperative", "matmul_cooperative"}


@pytest.mark.parametrize("tile", TILES + choice.SLIDING_TILES, ids=tile_name)
def test_each_tile_takes_whole_panels_of_weights_and_fits_the_usual_matrices(tile):
    assert tile.step % 32 == 0 and tile.fits(NVIDIA)


@given(
    st.sampled_from([((16, 16, 16), 32), ((16, 16, 16), 64), ((8, 16, 16), 32), ((8, 8, 8), 8)]),
    *[st.integers(2, 600)] * 3,
)
def test_any_adapter_with_matrices_gets_a_tile_that_fits(adapter, inputs, outputs, side):
    shape, size = adapter
    target = replace(gpu(256, 16 << 10), half=True, matrix_shape=shape, subgroup_size=size)
    layer = problem(inputs, outputs, side, 3)
    first = choice.ranked(layer, target)[0]
    assert isinstance(first, CooperativeGemm) and first.fits(layer, target)


def test_float32_never_runs_on_tensor_cores():
    algorithms = choice.ranked(problem(256, 256, 56, 1), replace(NVIDIA, half=False))
    assert not any(isinstance(algorithm, CooperativeGemm) for algorithm in algorithms)


def test_tiles_shrink_and_split_until_they_fill_the_compute_units():
    def workgroups(units):
        layer = problem(1024, 256, 20, 3)
        first = choice.ranked(layer, replace(NVIDIA, compute_units=units))[0]
        return np.prod(first.groups(layer)) * first.splits

    assert workgroups(4) <= 16 and 66 <= workgroups(132) <= 528
