"""The kernels that read narrow operands, against NumPy."""

from dataclasses import replace

import numpy as np
import pytest

from tests.execution.networks import network
from tests.nn import reference
from tests.ops import rig
from tests.ops.conv.cases import mostly_slow
from tests.ops.test_cooperative import tile_name
from wgconv.execution import kernels
from wgconv.ir import FLOAT, HALF, Constant, QuantizedConstant
from wgconv.ops.attention import Attention
from wgconv.ops.conv import Conv, ConvTranspose, choice
from wgconv.ops.conv.cooperative_gemm import CooperativeGemm
from wgconv.ops.conv.depthwise import Depthwise, SlicedDepthwise
from wgconv.ops.conv.fused_winograd import FusedWinograd
from wgconv.ops.conv.implicit_gemm import ImplicitGemm, SharedTile
from wgconv.ops.conv.winograd import Winograd
from wgconv.ops.cooperative import CooperativeTile
from wgconv.ops.elementwise import Argument, Elementwise, Immediate, call
from wgconv.ops.movement import Slice
from wgconv.ops.normalize import LayerNorm, Softmax
from wgconv.ops.pool import Pool
from wgconv.ops.quantized import DynamicConv, IntegerConv, NarrowConv, ValueRange
from wgconv.ops.quantized.byte_matrices import TILES as TILES_OF_BYTES
from wgconv.ops.quantized.byte_matrices import ByteMatrices
from wgconv.ops.quantized.decoded import Decoded
from wgconv.ops.quantized.sliced import Loading, SlicedTile
from wgconv.ops.reduce import Reduce

slow = pytest.mark.slow

# The input's shape, the outputs, the kernel, and the rest of the geometry.
GEOMETRIES = [
    pytest.param((2, 32, 5, 4), 10, (3, 3), {"padding": (1, 2, 0, 1)}, id="wide"),
    pytest.param((1, 6, 7, 6), 6, (3, 3), {"groups": 6, "padding": (1,) * 4}, id="depthwise"),
    pytest.param((5, 24, 1, 1), 8, (1, 1), {}, id="product", marks=slow),
    pytest.param((1, 3, 9, 8), 5, (3, 2), {"stride": (2, 1), "dilation": (1, 2)}, marks=slow),
    pytest.param((1, 32, 4, 4), 8, (2, 2), {"groups": 2}, id="grouped", marks=slow),
    pytest.param((1, 15, 4, 4), 10, (2, 2), {"groups": 5}, id="uneven groups", marks=slow),
]
TILES = [
    pytest.param(None, id="by rule", marks=slow),
    SlicedTile(nx=4, tm=2, slices=4, unroll=2),
    pytest.param(SlicedTile(nx=8, tm=8, slices=1), marks=slow),
]
STAGED = SlicedTile(nx=4, tm=8, slices=2, unroll=2, threads=64, loading=Loading.STAGED_BYTES)
QUANTIZING = SlicedTile(nx=8, tm=4, slices=4, loading=Loading.QUANTIZED_FLOATS)
# The input's shape, the filters', the groups, and the kernel.
OF_FLOATS = [
    pytest.param((2, 32, 5, 4), (10, 32, 3, 3), 1, QUANTIZING, id="as it loads"),
    pytest.param((1, 6, 7, 6), (6, 1, 3, 3), 6, Depthwise(2, 1), id="depthwise"),
    pytest.param((2, 24, 5, 4), (10, 24, 3, 2), 1, STAGED, id="beforehand", marks=slow),
    pytest.param((1, 3, 9, 8), (5, 3, 3, 2), 1, QUANTIZING, id="a picture", marks=slow),
    pytest.param((1, 8, 3, 3), (64, 4, 2, 2), 2, QUANTIZING, id="grouped", marks=slow),
    pytest.param((1, 6, 7, 6), (6, 1, 3, 3), 6, SlicedDepthwise(4), id="sliced", marks=slow),
]
FLOAT_KERNELS = [
    ImplicitGemm(SharedTile(8, 8, 4, 1, slices=4)),
    pytest.param(ImplicitGemm(SharedTile(4, 32, 4, 1)), marks=slow),
    pytest.param(ImplicitGemm(SharedTile(8, 2, 2, 1, slices=8), splits=2), marks=slow),
    pytest.param(Decoded(ImplicitGemm(choice.NARROW_GROUP_TILE)), marks=slow),
]


def integers(shape, dtype, bits=8, seed=0):
    lowest = -(1 << bits - 1) if np.dtype(dtype).kind == "i" else 0
    return np.random.default_rng(seed).integers(lowest, lowest + (1 << bits), shape).astype(dtype)


def weight(shape, grid, dtype, bits=8, offset=False, symmetric=False):
    zero = np.zeros(grid, dtype) if symmetric else integers(grid, dtype, bits, 2)
    return QuantizedConstant.from_integers(
        Constant.of(integers(shape, dtype, bits, 1)),
        Constant.of(rig.values(grid, 3).astype(FLOAT) / 64),
        Constant.of(zero),
        rig.weight(grid, 4) if offset else None,
        bits=bits,
    )


def convolved(conv, x, filters):
    geometry = (conv.stride, conv.padding, conv.dilation, conv.groups)
    return reference.conv(x.astype(float), filters.astype(float), None, *geometry)


@pytest.mark.parametrize("tile", TILES)
@pytest.mark.parametrize("dtype", ["uint8", pytest.param("int8", marks=slow)])
@pytest.mark.parametrize(("shape", "outputs", "kernel", "geometry"), GEOMETRIES)
def test_integer_sums_are_exact(device, shape, outputs, kernel, geometry, dtype, tile):
    x, zero = integers(shape, dtype), integers((), dtype, seed=5)
    w = weight((outputs, shape[1] // geometry.get("groups", 1), *kernel), (outputs, 1, 1, 1), dtype)
    op = replace(IntegerConv.of(Conv(w, **geometry), w, exact=True), kernel=tile)
    wanted = convolved(op.conv, x.astype(int) - zero, w.centered.array()).astype(np.int32)
    got = rig.run(device, op, x, np.array(1.0), zero, **rig.AS_GPU)
    np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize("dtype", ["int8", pytest.param("uint8", marks=slow)])
def test_sums_of_staged_bytes_are_exact(device, dtype):
    x, zero = integers((2, 48, 5, 4), dtype), integers((), dtype, seed=5)
    w = weight((22, 48, 3, 3), (22, 1, 1, 1), dtype)
    op = replace(IntegerConv.of(Conv(w, padding=(1, 2, 0, 1)), w, exact=True), kernel=STAGED)
    wanted = convolved(op.conv, x.astype(int) - zero, w.centered.array()).astype(np.int32)
    got = rig.run(device, op, x, np.array(1.0), zero, **rig.AS_GPU)
    np.testing.assert_array_equal(got, wanted, strict=True)


def small_byte_matrices(device):
    m, n, _ = kernels.target(device).byte_matrix_shape
    return ByteMatrices(CooperativeTile(2 * m, 2 * n, 32, 1, 2, slices=2, ahead=2))


@pytest.mark.parametrize("dtype", ["uint8", pytest.param("int8", marks=slow)])
@pytest.mark.parametrize(("shape", "outputs", "kernel", "geometry"), GEOMETRIES)
def test_sums_on_tensor_cores_are_exact(matrix_device, shape, outputs, kernel, geometry, dtype):
    tile = small_byte_matrices(matrix_device)
    test_integer_sums_are_exact(matrix_device, shape, outputs, kernel, geometry, dtype, tile)


@slow
@pytest.mark.parametrize("channels", [3, 40])
@pytest.mark.parametrize("padding", [(1, 1, 1, 1), (0, 0, 0, 0), (1, 2, 0, 2), (2, 0, 1, 3)])
def test_a_sliding_tile_of_bytes_is_exact(matrix_device, padding, channels):
    tile = ByteMatrices(replace(small_byte_matrices(matrix_device).tile, taps=3, ahead=1))
    shape, geometry = (2, channels, 5, 6), {"padding": padding}
    test_integer_sums_are_exact(matrix_device, shape, 21, (2, 3), geometry, "uint8", tile)


@slow
@pytest.mark.parametrize("tile", TILES_OF_BYTES, ids=tile_name)
@pytest.mark.parametrize("symmetric", [False, True])
def test_each_tile_of_byte_matrices_is_exact(matrix_device, tile, symmetric):
    if matrix_device.cpu or not ByteMatrices(tile).fits(kernels.target(matrix_device)):
        pytest.skip("too large for this adapter")
    x, zero = integers((2, 80, 13, 11), "uint8"), np.array(99, "uint8")
    w = weight((70, 80, 3, 3), (70, 1, 1, 1), "int8", symmetric=symmetric)
    op = IntegerConv.of(Conv(w, padding=(1, 2, 0, 1)), w, exact=True)
    wanted = convolved(op.conv, x.astype(int) - zero, w.centered.array()).astype(np.int32)
    op = replace(op, kernel=ByteMatrices(tile))
    got = rig.run(matrix_device, op, x, np.array(1.0), zero, **rig.AS_GPU)
    np.testing.assert_array_equal(got, wanted, strict=True)


def padded_layer(filters, groups, kernel):
    w = weight(filters, (filters[0], 1, 1, 1), "uint8")
    return replace(
        IntegerConv.of(Conv(w, padding=(1, 0, 1, 1), groups=groups), w), kernel=kernel
    ), w


@slow
@pytest.mark.parametrize("symmetric", [False, True])
@pytest.mark.parametrize(("shape", "filters", "groups", "kernel"), OF_FLOATS)
def test_a_layer_quantises_its_own_input(device, shape, filters, groups, kernel, symmetric):
    x, zero = rig.values(shape), np.array(0 if symmetric else 100, "int8" if symmetric else "uint8")
    numbers = (
        [Immediate.of(64.0)] if symmetric else [Immediate.of(1 / 64), Immediate.of(100, zero.dtype)]
    )
    quantizer = call("quantize_symmetric" if symmetric else "quantize", Argument(0), *numbers)
    op, w = padded_layer(filters, groups, kernel)
    rounded = (Elementwise(quantizer).compute(x) - zero.astype(float)) / 64
    got = rig.run(device, replace(op, quantizer=quantizer), x, np.array(1 / 64), zero, **rig.AS_GPU)
    rig.assert_rounded(got, convolved(op.conv, rounded, w.array()))


@pytest.mark.parametrize("storage", [rig.NHWC4, pytest.param(rig.NHWC4_HALF, marks=slow)])
@pytest.mark.parametrize(("shape", "filters", "groups", "kernel"), OF_FLOATS)
def test_a_dynamic_layer_quantises_over_a_range_and_measures_the_next(
    device, shape, filters, groups, kernel, storage
):
    # All of these lie at or beside a tie, the ends of the range too.
    x = ((2 * integers(shape, "uint8").astype(FLOAT) - 255) / 255).astype(storage.dtype)
    x.flat[:2] = -1, 1
    scale, (op, w) = np.float32(2) / np.float32(255), padded_layer(filters, groups, kernel)
    zero = np.round(1 / scale)
    rounded = (np.clip(np.round(x.astype(FLOAT) / scale) + zero, 0, 255) - zero) * scale
    wanted = convolved(op.conv, rounded, w.array())

    def layer(add, x):
        y = add(DynamicConv(**vars(op)), x, add(ValueRange(), x))
        return {"y": y, "range": add(ValueRange(), y)}

    precision = "fp16" if storage.dtype == HALF else "fp32"
    net = network(layer, outputs="y range", device=device, precision=precision)
    got, measured = net(x).values()
    rig.assert_rounded(got.astype(storage.dtype), wanted)
    assert measured.view(FLOAT).tolist() == [-got.min(), got.max()]
    assert [row.operator for row in net.profile(x)].count("ValueRange") == 1


@pytest.mark.parametrize("storage", [rig.NHWC4, pytest.param(rig.NHWC4_HALF, marks=slow)])
def test_a_dynamic_layer_runs_on_tensor_cores(matrix_device, storage):
    test_a_dynamic_layer_quantises_over_a_range_and_measures_the_next(
        matrix_device, (2, 24, 5, 4), (10, 24, 3, 2), 1, small_byte_matrices(matrix_device), storage
    )


@slow
@pytest.mark.parametrize(("shape", "filters", "groups", "kernel"), OF_FLOATS)
def test_fp16_does_not_round_an_input_out_of_its_range(device, shape, filters, groups, kernel):
    # The range is of float32. Its least value is 127.49 steps, and as a half it is over 127.5.
    x = rig.values(shape).clip(-1, 1).astype(FLOAT)
    x.flat[:2] = -1.0006, 1.0007
    op = DynamicConv(**vars(padded_layer(filters, groups, kernel)[0]))
    wanted, got = (
        network(lambda add, x: add(op, x, add(ValueRange(), x)), device=device, precision=each)(x)
        for each in ("fp32", "fp16")
    )
    rig.assert_rounded(got.astype(HALF), wanted.astype(float))


@pytest.mark.parametrize(("shape", "filters", "groups", "kernel"), OF_FLOATS)
def test_a_value_outside_its_range_is_saturated(device, shape, filters, groups, kernel):
    """Tiles may compute a tensor twice, for its range and for its layer, with other rounding."""
    x = rig.values(shape).clip(-1, 1).astype(FLOAT)
    op = DynamicConv(**vars(padded_layer(filters, groups, kernel)[0]))

    def layers(add, x):
        inside = add("clip", x, -0.5, 0.75)
        narrow = add(ValueRange(), inside)
        return {"got": add(op, x, narrow), "wanted": add(op, inside, narrow)}

    got, wanted = network(layers, outputs="got wanted", device=device)(x).values()
    np.testing.assert_array_equal(got, wanted)


def heads(add, x):
    return add(Attention(), x, x, x)


# What a value comes from, the input's shape, and whether its range takes a dispatch of its own.
MEASURED = {
    "element-wise": (lambda add, x: add("sinh", x), (3, 8), False),
    "by elements": (lambda add, x: add("sinh", x), (7, 191), False),
    "layer norm": (lambda add, x: add(LayerNorm((1,), 0), x), (37, 50), False),
    "attention": (heads, (1, 2, 9, 6), False),
    "attention in splits": (heads, (1, 1, 520, 4), False),
    "pooling": (lambda add, x: add(Pool("max", (2,), (2,), (0,), (0,)), x), (2, 3, 6, 4), False),
    "mean": (lambda add, x: add(Reduce("mean", (1,)), x), (5, 3000), False),
    "the start of a result": (lambda add, x: first_row(add, add("sinh", x)), (30, 4), True),
    "softmax": (lambda add, x: add(Softmax((1,)), x), (3, 8), True),
}


def first_row(add, x):
    return add(Slice((range(1), range(x.shape[1]))), x)


@pytest.mark.parametrize("precision", ["fp32", pytest.param("fp16", marks=slow)])
@pytest.mark.parametrize("name", mostly_slow(MEASURED, 7))
def test_a_kernel_measures_its_own_result_if_it_can(device, monkeypatch, name, precision):
    target, (function, shape, apart) = kernels.target, MEASURED[name]
    monkeypatch.setattr(kernels, "target", lambda *a: replace(target(*a), **rig.AS_GPU))

    def measured(add, x):
        y = function(add, x)
        return {"y": y, "range": add(ValueRange(), y)}

    net = network(measured, outputs="y range", device=device, precision=precision)
    for x in (rig.values(shape), rig.values(shape, 1) / 2**17):
        y, words = net(x).values()
        np.testing.assert_array_equal(words, ValueRange().compute(y))
    assert ("ValueRange" in net.profile(x).totals()) == apart


@slow
def test_a_transposed_layer_with_a_residual_is_the_same_on_tensor_cores(matrix_device):
    x, zero = integers((2, 8, 4, 3), "int8"), np.array(-7, "int8")
    w = weight((8, 6, 3, 3), (1, 6, 1, 1), "uint8")
    op = IntegerConv.of(ConvTranspose(w, rig.weight((6,), 6), stride=(2, 2)), w)
    op = replace(op, epilogue=call("add", Argument(0), Argument(1)))
    inputs = x, np.array(1 / 32), zero, rig.values((2, 6, 9, 7))
    on_matrices = replace(op, kernel=small_byte_matrices(matrix_device))
    got = rig.run(matrix_device, on_matrices, *inputs, **rig.AS_GPU)
    rig.assert_rounded(got, rig.run(matrix_device, op, *inputs).astype(float))


def test_a_transposed_integer_convolution_quantises_in_its_epilogue_whole_and_in_parts(device):
    x, zero = integers((1, 8, 4, 3), "int8"), np.array(-7, "int8")
    w = weight((8, 6, 3, 3), (1, 6, 1, 1), "int8", symmetric=True)
    bias, residual = rig.values(6, 6), integers((1, 6, 9, 7), "uint8", seed=7)
    step, middle = Immediate.of(0.25), Immediate.of(128, residual.dtype)
    total = call("add", Argument(0), call("dequantize", Argument(1, residual.dtype), step, middle))
    op = IntegerConv.of(ConvTranspose(w, Constant.of(bias), stride=(2, 2)), w)
    op = replace(op, epilogue=call("quantize", total, step, middle))
    assert op.symmetric
    real = (x - zero.astype(float)) / 32
    y = reference.conv_transpose(real, w.array(), bias, (2, 2), (0, 0), (0, 0), (1, 1), 1)
    wanted = np.clip(np.round(4 * y) + residual, 0, 255).astype(np.uint8)
    assert 0 in wanted and 255 in wanted
    rig.check(device, op, [x, np.array(1 / 32), zero, residual], wanted)


@pytest.mark.parametrize("tile", TILES + FLOAT_KERNELS)
@pytest.mark.parametrize("storage", [rig.NHWC4, pytest.param(rig.NHWC4_HALF, marks=slow)])
@pytest.mark.parametrize(
    ("shape", "filters", "grid", "bits", "groups"),
    [
        ((3, 48, 1, 1), (10, 48, 1, 1), (10, 3, 1, 1), 4, 1),
        ((1, 3, 6, 5), (5, 3, 3, 3), (5, 1, 1, 1), 8, 1),
        pytest.param((1, 24, 5, 5), (8, 12, 3, 2), (1, 3, 1, 1), 3, 2, marks=slow),
        pytest.param((2, 20, 3, 3), (6, 20, 2, 2), (3, 3, 1, 1), 8, 1, marks=slow),
        pytest.param((1, 6, 5, 5), (6, 1, 3, 3), (6, 1, 1, 1), 8, 6, marks=slow),
    ],
)
def test_narrow_weights_give_what_their_floats_give(
    device, shape, filters, grid, bits, groups, storage, tile
):
    x, w = rig.values(shape), weight(filters, grid, "int8", bits, offset=True)
    tile = replace(tile, loading=Loading.FLOATS) if isinstance(tile, SlicedTile) else tile
    op = NarrowConv(w, padding=(0, 1, 0, 0), groups=groups, kernel=tile)
    wanted = convolved(op, x, w.array())
    rig.assert_rounded(rig.run(device, op, x, storage=storage, **rig.AS_GPU), wanted)
    if tile is None:
        rig.assert_parts_agree(device, op, [x], wanted, storage)


def test_scaled_weights_take_the_largest_floats(device):
    x, w = rig.values((3, 16, 1, 1)), weight((4, 16, 1, 1), (4, 2, 1, 1), "int8", 4)
    x[:, 0] = np.finfo(FLOAT).min
    op = NarrowConv(w)
    rig.assert_rounded(rig.run(device, op, x), convolved(op, x, w.array()))


@slow
@pytest.mark.parametrize("kernel", [None, FLOAT_KERNELS[0], Winograd(2, choice.CPU_TILES[1])])
@pytest.mark.parametrize(("bits", "grid"), [(4, (3, 1, 1, 1)), (8, (1, 1, 1, 1))])
def test_symmetric_weights_leave_their_scales_to_the_epilogue(device, bits, grid, kernel):
    x, w = rig.values((1, 7, 5, 5)), weight((6, 7, 3, 3), grid, "int8", bits, symmetric=True)
    op = NarrowConv(w, scale=rig.weight((6,), 5), kernel=kernel)
    wanted = convolved(op, x, w.array()) * op.scale.array()[:, None, None]
    rig.assert_rounded(rig.run(device, op, x, **rig.AS_GPU), wanted)


@pytest.mark.parametrize(
    ("bits", "grid", "kernel"),
    [
        (4, (6, 3, 1, 1), Winograd(4, choice.CPU_TILES[1], run_bytes=4000)),
        pytest.param(8, (6, 1, 1, 1), Winograd(2, choice.CPU_TILES[1]), marks=slow),
        pytest.param(8, (1, 1, 1, 1), Winograd(6, choice.CPU_TILES[1]), marks=slow),
        pytest.param(4, (6, 3, 1, 1), FusedWinograd(128), marks=slow),
    ],
)
def test_narrow_weights_are_transformed_for_winograd(device, bits, grid, kernel):
    x, w = rig.values((2, 12, 6, 5)), weight((6, 12, 3, 3), grid, "uint8", bits)
    op = NarrowConv(w, kernel=kernel)
    rig.assert_rounded(rig.run(device, op, x), convolved(op, x, w.array()))


@slow
@pytest.mark.parametrize("groups", [1, 2])
def test_narrow_weights_are_decoded_for_tensor_cores(matrix_device, groups):
    x, w = rig.values((2, 24, 6, 5)), weight((16, 24 // groups, 3, 1), (16, 3, 1, 1), "int8", 4)
    op = NarrowConv(w, groups=groups)
    target = replace(kernels.target(matrix_device, half=True), **rig.AS_GPU)
    variants = op.variants([x.shape], target)
    op = next(
        each
        for each in variants
        if isinstance(getattr(each.kernel, "algorithm", None), CooperativeGemm)
    )
    got = rig.run(matrix_device, op, x, storage=rig.NHWC4_HALF, **vars(target))
    rig.assert_rounded(got, convolved(op, x, w.array()))


@pytest.mark.parametrize("dtype", ["uint8", "int16", pytest.param("int8", marks=slow)])
def test_quantising_rounds_the_nearest_quotient_to_even_and_saturates(device, dtype):
    scale = np.geomspace(1e-4, 30, 16).astype(FLOAT)[:, None, None]
    ties = (np.arange(-280, 280) * (121 if dtype == "int16" else 1) + 0.5).astype(FLOAT) * scale
    # Each vector has one value near a tie, so that no neighbour makes it look again.
    near = ties + np.spacing(ties) * np.arange(-12, 13, dtype=FLOAT)[:, None]
    x = np.tile((ties + scale * np.float32(0.3)).repeat(4, -1), (1, 25, 1))
    x[..., 2::4] = near
    x[..., 0], x[..., 1] = -np.inf, 3e38
    zero, limits = np.array(3, dtype), np.iinfo(dtype)
    with np.errstate(over="ignore"):
        wanted = np.clip(np.round(x / scale) + zero, limits.min, limits.max).astype(dtype)
    got = rig.run(device, Elementwise.of("quantize", FLOAT, FLOAT, zero.dtype), x, scale, zero)
    np.testing.assert_array_equal(got, wanted, strict=True)


def test_symmetric_quantising_rounds_a_tie_away_from_zero(device):
    ties = np.arange(-130, 130, dtype=FLOAT) + np.float32(0.5)
    x = np.stack([np.nextafter(ties, -200), ties, np.nextafter(ties, 200), ties + np.float32(0.5)])
    wanted = (np.sign(x) * np.floor(np.abs(x.astype(float)) + 0.5)).clip(-127, 127).astype(np.int8)
    op = Elementwise(call("quantize_symmetric", Argument(0), Immediate.of(1.0)))
    np.testing.assert_array_equal(rig.run(device, op, x), wanted, strict=True)


@slow
@pytest.mark.parametrize("target", [rig.AS_GPU, rig.AS_CPU])
@pytest.mark.parametrize("length", [64, 30, 9000])
def test_a_normalisation_quantises_in_its_epilogue(device, length, target):
    x, zero = rig.values((600 if length < 100 else 2, length)), Immediate.of(-3, np.dtype("int8"))
    op = LayerNorm((1,), 0, epilogue=call("quantize", Argument(0), Immediate.of(0.05), zero))
    steps = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True) / 0.05 - 3
    got = rig.run(device, op, x, **target)
    assert got.dtype == np.int8 and np.abs(got - steps).max() < 0.501


@pytest.mark.parametrize(
    ("change", "stays"),
    [
        (lambda w: w.reshaped((6, 1, 10, 1)), True),
        (lambda w: w.reshaped((6, 2, 5)), False),
        (lambda w: w.cropped((range(1, 4), range(4, 9))), True),
        (lambda w: w.cropped((range(6), range(3, 9))), False),
    ],
)
def test_a_quantised_constant_changes_as_its_floats_do(change, stays):
    w = weight((6, 10), (6, 3), "uint8", offset=True)
    assert isinstance(change(w), QuantizedConstant) == stays
    np.testing.assert_array_equal(change(w).array(), change(Constant.of(w.array())).array())
    np.testing.assert_array_equal(w.transposed((1, 0)).array(), w.array().T)
