"""Float32 tensors times narrow weights on tensor cores, against float64."""

from dataclasses import replace

import numpy as np
import pytest

from tests.ops import rig
from tests.ops.test_cooperative import NVIDIA, tile_name
from tests.ops.test_quantized import convolved, integers, weight
from wgconv.execution import kernels
from wgconv.ir import FLOAT, Constant, QuantizedConstant
from wgconv.ops import cooperative
from wgconv.ops.conv import choice
from wgconv.ops.conv.cooperative_gemm import CooperativeGemm
from wgconv.ops.conv.winograd import Winograd
from wgconv.ops.cooperative import CooperativeTile
from wgconv.ops.elementwise import Argument, call
from wgconv.ops.quantized import NarrowConv
from wgconv.ops.quantized.decoded import Decoded, as_two_halves, takes_two_halves

slow = pytest.mark.slow

# The taps of a tile, and the splits of the depth.
KERNELS = [(1, 1), (3, 1), pytest.param(1, 3, marks=slow), pytest.param(3, 2, marks=slow)]


def floats(shape, seed=0):
    """With all of float32's bits."""
    return np.random.default_rng(seed).standard_normal(shape, FLOAT)


def two_halves(device, taps=1, splits=1):
    m, n, _ = kernels.target(device).matrix_shape
    tile = CooperativeTile(2 * m, 2 * n, 32, 1, 2, taps=taps)
    return Decoded(CooperativeGemm(tile, splits, two_halves=True))


def layer(device, taps=1, splits=1):
    w = weight((22, 32, 3, 3), (22, 2, 1, 1), "int8", 4, offset=True)
    return NarrowConv(w, padding=(1, 1, 1, 1), kernel=two_halves(device, taps, splits))


def assert_agrees(device, op, x):
    """Each result is held to the size of its own products, however large the others are.

    The roundings of one product add up to 2^-15 of it at most, and random ones partly cancel.
    """
    got, w = rig.run(device, op, x), op.weight.array().astype(float)
    wanted, squares = convolved(op, x, w), convolved(op, x.astype(float) ** 2, w**2)
    finite = np.isfinite(wanted)
    np.testing.assert_array_equal(got[~finite], wanted[~finite])
    assert (np.abs(got - wanted)[finite] <= 2**-15 * np.sqrt(squares[finite])).all()


@pytest.mark.parametrize(("taps", "splits"), KERNELS)
@pytest.mark.parametrize("size", [1, 1e-20, 1e20])
def test_a_tensor_of_any_size_keeps_its_bits(matrix_device, taps, splits, size):
    x = floats((2, 32, 5, 6)) * FLOAT.type(size)
    assert_agrees(matrix_device, layer(matrix_device, taps, splits), x)


@pytest.mark.parametrize(("taps", "splits"), KERNELS)
def test_items_of_unlike_sizes_do_not_drown_each_other(matrix_device, taps, splits):
    sizes = np.float32([1, 0, 1e-3, 1e-5, 1e-7, 1e-12, 1e-30, 1])[:, None, None, None]
    x = floats((8, 32, 3, 4)) * sizes
    assert_agrees(matrix_device, layer(matrix_device, taps, splits), x)


@pytest.mark.parametrize(("taps", "splits"), KERNELS)
@pytest.mark.parametrize("outlier", [3e4, 1e30, np.inf, np.nan])
def test_an_outlier_reaches_only_its_own_windows(matrix_device, taps, splits, outlier):
    x = floats((40, 32, 3, 4))
    x[5, 9, 1, 0] = x[-1, -1, -1, -1] = outlier
    with np.errstate(invalid="ignore"):
        assert_agrees(matrix_device, layer(matrix_device, taps, splits), x)


@pytest.mark.parametrize("size", [1e-12, 1e12])
def test_weights_of_any_size_keep_their_bits(matrix_device, size):
    op = layer(matrix_device)
    scale = Constant.of(op.weight.scale.array() * FLOAT.type(size))
    w = QuantizedConstant.from_integers(op.weight.integers, scale, op.weight.zero, bits=4)
    assert_agrees(matrix_device, replace(op, weight=w), floats((1, 32, 5, 6)))


def product(device, codes, scales, splits=1):
    parts = (Constant.of(part[..., None, None]) for part in (codes, scales.astype(FLOAT)))
    w = QuantizedConstant.from_integers(*parts)
    return NarrowConv(w, kernel=two_halves(device, splits=splits))


@pytest.mark.parametrize("size", [1e5, 1e6, 3e6, 1e7, 1.7e9, 1e30])
@pytest.mark.parametrize("ignored", [slice(1), slice(60)], ids=["one", "most"])
def test_huge_inputs_that_an_output_ignores_leave_it_its_bits(matrix_device, ignored, size):
    codes, x = integers((10, 64), "int8"), floats((40, 64, 1, 1))
    codes[::3, ignored], x[:, ignored] = 0, size
    assert_agrees(matrix_device, product(matrix_device, codes, np.full((10, 1), 1e-3)), x)


@pytest.mark.parametrize("splits", [1, pytest.param(2, marks=slow)])
@pytest.mark.parametrize("ratio", [1e5, 1e9, 1e20])
def test_small_weights_count_where_their_inputs_are_large(matrix_device, ratio, splits):
    x = floats((40, 64, 1, 1))
    x[:, :16] *= ratio
    scales = np.tile([1 / ratio, 1, 1, 1], (10, 1))
    assert_agrees(
        matrix_device, product(matrix_device, integers((10, 64), "int8"), scales, splits), x
    )


def test_the_scale_of_a_block_of_zeros_does_not_matter(matrix_device):
    codes = integers((10, 64), "int8")
    codes[:, :32] = codes[4] = 0
    op = product(matrix_device, codes, np.tile([1, 1e-12], (10, 1)))
    assert_agrees(matrix_device, op, floats((40, 64, 1, 1)))


def test_ordinary_rows_are_not_made_again(matrix_device):
    """Float32 would be far nearer. Padding, zeros and pruned outputs are all ordinary."""
    codes, x = integers((10, 63), "int8", bits=3), floats((33, 63, 1, 1)).clip(0)
    codes[4] = x[5] = 0
    op = product(matrix_device, codes, np.full((10, 1), 1e-3))
    wanted = convolved(op, x, op.weight.array())
    errors = np.abs(rig.run(matrix_device, op, x) - wanted)[..., 0, 0] / np.abs(wanted).max()
    assert np.delete(errors, 4, 1).max(0).min() > 3e-7


@slow
@pytest.mark.parametrize(
    ("shape", "filters", "geometry", "symmetric"),
    [
        ((37, 44, 1, 1), (9, 44, 1, 1), {}, False),
        ((2, 3, 9, 8), (5, 3, 3, 2), {"stride": (2, 1), "dilation": (1, 2)}, True),
        ((2, 24, 4, 4), (8, 12, 2, 2), {"groups": 2}, True),
    ],
)
def test_any_layer_ends_in_its_epilogue(matrix_device, shape, filters, geometry, symmetric):
    x, bias = floats(shape), rig.weight(filters[:1], 5)
    x[0] *= 1e-9  # Its rows are summed as floats, and must end alike.
    w = weight(filters, (filters[0], 1, 1, 1), "int8", symmetric=symmetric)
    residual = call("add", Argument(0), Argument(1))
    op = NarrowConv(w, bias, **geometry, epilogue=residual, kernel=two_halves(matrix_device))
    sums = convolved(op, x, w.array()) + bias.array()[:, None, None]
    other = floats(sums.shape, 1)
    rig.assert_rounded(rig.run(matrix_device, op, x, other), sums + other)


@slow
@pytest.mark.parametrize("tile", [*cooperative.TILES, *choice.SLIDING_TILES], ids=tile_name)
def test_each_tile(matrix_device, tile):
    op, x = layer(matrix_device), floats((5, 32, 13, 11))
    x[1] *= 1e-9
    op = replace(op, kernel=Decoded(CooperativeGemm(tile, two_halves=True)))
    target, problem = kernels.target(matrix_device), op.problem(x.shape)
    if not (takes_two_halves(target) and op.kernel in as_two_halves(problem, target, np.inf)):
        pytest.skip("not used on this adapter")
    assert_agrees(matrix_device, op, x)


@pytest.mark.parametrize(
    ("rows", "change", "chosen"),
    [
        (4096, {}, True),
        (64, {}, False),
        (4096, {"subnormal_halves": False}, False),
        (4096, {"matrix_shape": None}, False),
        (4096, {"half": True}, False),
    ],
)
def test_only_large_float32_layers_are_taken_as_two_halves(rows, change, chosen):
    op = NarrowConv(weight((512, 512, 1, 1), (512, 16, 1, 1), "int8", 4))
    limits = {**NVIDIA.limits, "max-storage-buffers-per-shader-stage": 16}
    target = replace(NVIDIA, **{"half": False, "subnormal_halves": True, "limits": limits} | change)
    first = op.variants([(rows, 512, 1, 1)], target)[0].kernel
    assert (isinstance(first, Decoded) and first.algorithm.two_halves) == chosen


def test_a_cpu_adapter_keeps_its_own_kernels():
    op = NarrowConv(weight((64, 64, 3, 3), (64, 1, 1, 1), "int8"))
    target = replace(NVIDIA, half=False, subnormal_halves=True, cpu=True, compute_units=1)
    assert isinstance(op.variants([(8, 64, 56, 56)], target)[0].kernel, Winograd)
