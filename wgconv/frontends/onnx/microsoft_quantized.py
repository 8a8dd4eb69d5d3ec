"""The quantised operators of the domain com.microsoft, which onnxruntime's tools write."""

import math
from typing import Literal, cast

import numpy as np

from wgconv.builder import Builder, axis_of
from wgconv.builder.folding import constant_of, floats
from wgconv.builder.quantization import Quantization, dequantize, quantize, quantize_dynamically
from wgconv.builder.windows import global_pool
from wgconv.frontends.onnx.layers import AutoPad, too_many_axes
from wgconv.frontends.onnx.microsoft_attention import packed_attention
from wgconv.frontends.onnx.pooling import average_pool
from wgconv.frontends.onnx.quantized import (
    MICROSOFT,
    bits_of,
    real_matrix,
    scaled_bias,
    to_channels_first,
    to_channels_last,
)
from wgconv.frontends.onnx.recurrent import Direction
from wgconv.frontends.onnx.table import Floats, Ints, Operator, find_operator, operator
from wgconv.ir import FLOAT, Array, Constant, QuantizedConstant, Shape, UnsupportedError, Value
from wgconv.ir.op import deferred
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Transpose
from wgconv.ops.normalize import Softmax
from wgconv.ops.quantized.integer import BYTES
from wgconv.ops.shapes import replaced
from wgconv.rounding import ceil_div

Bits = Literal[2, 4, 8]

_LSTM = cast(Operator, find_operator("LSTM", 14))

# What the 16 codes of bitsandbytes stand for, as shares of their block's largest magnitude.
_FP4 = tuple(sign * x / 12 for sign in (1, -1) for x in (0, 1 / 16, 8, 12, 4, 6, 2, 3))
_NF4 = (
    *(-1.0, -0.6961928, -0.52507305, -0.39491749, -0.28444138, -0.18477343, -0.09105004, 0.0),
    *(0.0795803, 0.1609302, 0.2461123, 0.33791524, 0.44070983, 0.562617, 0.72295684, 1.0),
)


def _real(g: Builder, x: Value, scale: Value, zero: Value | None) -> Value:
    return dequantize(g, x, Quantization(scale, zero))


def _like(g: Builder, x: Value, y: Value, scale: Value, zero: Value | None) -> Value:
    """`y`, quantised to the type of `x`."""
    return quantize(g, y, Quantization(scale, zero or Value.literal(0, x.dtype)))


@operator("QLinearAdd", domain=MICROSOFT)
def add(
    g: Builder,
    a: Value,
    a_scale: Value,
    a_zero: Value | None,
    b: Value,
    b_scale: Value,
    b_zero: Value | None,
    y_scale: Value,
    y_zero: Value | None = None,
) -> Value:
    """It sums in steps of the result, and rounds after the zero point is added.

    Scales that are equal or twice another are common, and then half of all sums are exact ties.
    """
    a_ratio, b_ratio = g.apply("div", a_scale, y_scale), g.apply("div", b_scale, y_scale)
    zeros = [_real(g, z, ratio, None) for z, ratio in ((a_zero, a_ratio), (b_zero, b_ratio)) if z]
    offset = g.cast(y_zero, FLOAT) if y_zero else Value.literal(0, FLOAT)
    offset = g.apply("sub", offset, g.combine("add", zeros)) if zeros else offset
    terms = _real(g, a, a_ratio, None), _real(g, b, b_ratio, None)
    steps = g.combine("add", [offset, *(terms if a.constant else reversed(terms))])  # A bias folds.
    return _like(g, a, steps, Value.literal(1, FLOAT), None)


@operator("QLinearMul", domain=MICROSOFT)
def multiply(
    g: Builder,
    a: Value,
    a_scale: Value,
    a_zero: Value | None,
    b: Value,
    b_scale: Value,
    b_zero: Value | None,
    y_scale: Value,
    y_zero: Value | None = None,
) -> Value:
    y = g.apply("mul", _real(g, a, a_scale, a_zero), _real(g, b, b_scale, b_zero))
    return _like(g, a, y, y_scale, y_zero)


@operator("QLinearSigmoid", domain=MICROSOFT)
def sigmoid(
    g: Builder,
    x: Value,
    x_scale: Value,
    x_zero: Value | None,
    y_scale: Value,
    y_zero: Value | None = None,
) -> Value:
    return _like(g, x, g.apply("sigmoid", _real(g, x, x_scale, x_zero)), y_scale, y_zero)


@operator("QLinearLeakyRelu", domain=MICROSOFT)
def leaky_relu(
    g: Builder,
    x: Value,
    x_scale: Value,
    x_zero: Value | None,
    y_scale: Value,
    y_zero: Value | None = None,
    *,
    alpha: float = 0.01,
) -> Value:
    return _like(g, x, g.apply("leaky_relu", _real(g, x, x_scale, x_zero), alpha), y_scale, y_zero)


@operator("QLinearSoftmax", domain=MICROSOFT)
def softmax(
    g: Builder,
    x: Value,
    x_scale: Value,
    x_zero: Value | None,
    y_scale: Value,
    y_zero: Value,
    *,
    axis: int = -1,
    opset: int,
) -> Value:
    first = axis_of(x, axis)
    axes = (first,) if opset >= 13 else tuple(range(first, len(x.shape)))
    return _like(g, x, g.add(Softmax(axes), _real(g, x, x_scale, x_zero)), y_scale, y_zero)


@operator("QLinearWhere", domain=MICROSOFT)
def where(
    g: Builder,
    condition: Value,
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    y_scale: Value,
    y_zero: Value,
) -> Value:
    y = g.apply("where", condition, _real(g, a, a_scale, a_zero), _real(g, b, b_scale, b_zero))
    return _like(g, a, y, y_scale, y_zero)


@operator("QLinearConcat", domain=MICROSOFT)
def concat(g: Builder, *inputs: Value, axis: int) -> Value:
    if len(inputs) < 5 or len(inputs) % 3 != 2:
        raise ValueError("expected a scale and a zero point for the result and for each tensor")
    y_scale, y_zero = inputs[:2]
    reals = (_real(g, *inputs[first : first + 3]) for first in range(2, len(inputs), 3))
    parts = [_like(g, y_zero, part, y_scale, y_zero) for part in reals]
    return g.concat(parts, axis_of(parts[0], axis))


@operator("QLinearGlobalAveragePool", domain=MICROSOFT)
def global_average(
    g: Builder,
    x: Value,
    x_scale: Value,
    x_zero: Value,
    y_scale: Value,
    y_zero: Value,
    *,
    channels_last: bool = False,
) -> Value:
    y = global_pool(g, to_channels_first(g, _real(g, x, x_scale, x_zero), channels_last), "average")
    return to_channels_last(g, _like(g, x, y, y_scale, y_zero), channels_last)


@operator("QLinearAveragePool", domain=MICROSOFT, check=too_many_axes)
def average(
    g: Builder,
    x: Value,
    x_scale: Value,
    x_zero: Value | None,
    y_scale: Value,
    y_zero: Value | None = None,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: bool = False,
    channels_last: bool = False,
    count_include_pad: bool = False,
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    y = average_pool(
        g,
        to_channels_first(g, _real(g, x, x_scale, x_zero), channels_last),
        kernel_shape=kernel_shape,
        auto_pad=auto_pad,
        ceil_mode=ceil_mode,
        count_include_pad=count_include_pad,
        pads=pads,
        strides=strides,
    )
    return to_channels_last(g, _like(g, x, y, y_scale, y_zero), channels_last)


@operator("QGemm", domain=MICROSOFT)
def gemm(
    g: Builder,
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    c: Value | None = None,
    y_scale: Value | None = None,
    y_zero: Value | None = None,
    *,
    alpha: float = 1.0,
    transA: bool = False,
    transB: bool = False,
) -> Value:
    rows = _real(g, g.transpose(a, (1, 0)) if transA else a, a_scale, a_zero)
    columns = real_matrix(g, b, b_scale, b_zero, 0 if transB else 1)
    bias = c and scaled_bias(g, c, a_scale, b_scale)
    y = g.gemm(MatMul(transpose_b=transB), rows, columns, bias, alpha, alpha)
    return _like(g, a, y, y_scale, y_zero) if y_scale else y


@operator("MatMulIntegerToFloat", domain=MICROSOFT)
def matmul_integer_to_float(
    g: Builder,
    a: Value,
    b: Value,
    a_scale: Value,
    b_scale: Value,
    a_zero: Value | None = None,
    b_zero: Value | None = None,
    bias: Value | None = None,
) -> Value:
    """The scales are factors of the result, in either order: only `b` can take one by column."""
    if math.prod(a_scale.shape[-1:]) > 1 or math.prod(b_scale.shape[-2:-1]) > 1:
        a_scale, b_scale = b_scale, a_scale
    y = g.matmul(real_matrix(g, a, a_scale, a_zero, -2), real_matrix(g, b, b_scale, b_zero, -1))
    return g.apply("add", y, bias) if bias else y


@operator("DynamicQuantizeMatMul", domain=MICROSOFT)
def dynamic_quantize_matmul(
    g: Builder,
    a: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value | None = None,
    bias: Value | None = None,
) -> Value:
    rows, how = quantize_dynamically(g, a)
    return matmul_integer_to_float(g, rows, b, how.scale, b_scale, how.zero, b_zero, bias)


@operator("QAttention", domain=MICROSOFT, outputs=2)
def attention(
    g: Builder,
    x: Value,
    weights: Value,
    bias: Value,
    x_scale: Value,
    weight_scale: Value,
    mask_index: Value | None = None,
    x_zero: Value | None = None,
    weight_zero: Value | None = None,
    past: Value | None = None,
    *,
    outputs: int,
    num_heads: int,
    unidirectional: bool = False,
    mask_filter_value: float = -10000.0,
    scale: float = 0.0,
    do_rotary: Literal[0] = 0,
    past_present_share_buffer: Literal[0] = 0,
) -> list[Value]:
    return packed_attention(
        g,
        _real(g, x, x_scale, x_zero),
        real_matrix(g, weights, weight_scale, weight_zero, -1),
        bias,
        mask_index,
        past,
        outputs=outputs,
        num_heads=num_heads,
        unidirectional=unidirectional,
        mask_filter_value=mask_filter_value,
        scale=scale,
    )


@operator("DynamicQuantizeLSTM", domain=MICROSOFT, outputs=3, check=_LSTM.check)
def lstm(
    g: Builder,
    x: Value,
    weight: Value,
    recurrence: Value,
    bias: Value | None,
    sequence_lens: Value | None,
    initial_h: Value | None,
    initial_c: Value | None,
    peepholes: Value | None,
    weight_scale: Value,
    weight_zero: Value,
    recurrence_scale: Value,
    recurrence_zero: Value,
    *,
    activation_alpha: Floats = (),
    activation_beta: Floats = (),
    activations: str = "",
    clip: float = math.inf,
    direction: Direction = "forward",
    hidden_size: int = 0,
    input_forget: bool = False,
) -> list[Value]:
    """Its inputs stay floats. Scales are for each direction, or for each direction and column."""

    def real(matrices: Value, *parameters: Value) -> Value:
        scale, zero = (g.reshape(p, (*(p.shape[:1] or (1,)), 1, -1)) for p in parameters)
        if matrices.constant and scale.constant and zero.constant and matrices.dtype in BYTES:
            zeros = constant_of(g.expand(zero, scale.shape))
            y = Value.of(QuantizedConstant.from_integers(matrices.constant, floats(scale), zeros))
        else:
            y = g.apply("dequantize", matrices, scale, zero)
        return g.transpose(y, (0, 2, 1))

    results: list[Value] = _LSTM.function(
        g,
        x,
        real(weight, weight_scale, weight_zero),
        real(recurrence, recurrence_scale, recurrence_zero),
        *(bias, sequence_lens, initial_h, initial_c, peepholes),
        activation_alpha=activation_alpha,
        activation_beta=activation_beta,
        activations=activations,
        clip=clip,
        direction=direction,
        input_forget=input_forget,
    )
    return results


@operator("MatMulNBits", domain=MICROSOFT)
def matmul_n_bits(
    g: Builder,
    a: Value,
    b: Value,
    scales: Constant,
    zero: Value | None = None,
    g_idx: Array | None = None,
    bias: Value | None = None,
    *,
    K: int,
    N: int,
    block_size: int,
    accuracy_level: int = 0,
    bits: Bits = 4,
    weight_prepacked: Literal[0] = 0,
) -> Value:
    """`accuracy_level` permits coarser activations, and asks for none."""
    if min(K, N, block_size) < 1:
        raise ValueError("K, N and block_size should be positive")
    if g_idx is not None and not np.array_equal(g_idx, np.arange(len(g_idx)) // block_size):
        raise UnsupportedError("blocks that g_idx reorders are not supported")
    grid = (N, ceil_div(K, block_size))
    if math.prod(scales.shape) != math.prod(grid):
        raise ValueError(f"expected {grid} scales, got shape {scales.shape}")
    weight = _packed_weight(b, (N, K), scales.reshaped(grid), zero, (1, block_size), bits)
    y = g.matmul(a, Value.of(weight.transposed((1, 0))))
    return g.apply("add", y, bias) if bias else y


@operator("MatMulBnb4", domain=MICROSOFT)
def matmul_bnb4(
    g: Builder,
    a: Value,
    b: Value,
    absmax: Constant,
    *,
    K: int,
    N: int,
    block_size: int,
    quant_type: Literal[0, 1],
    transB: bool = True,
    training_mode: bool = False,
) -> Value:
    """Its levels are uneven, so the weights become floats."""
    if min(K, N, block_size) < 1:
        raise ValueError("K, N and block_size should be positive")
    sizes = ceil_div(N * K, 2), ceil_div(N * K, block_size)
    if b.dtype != np.uint8 or (b.size, math.prod(absmax.shape)) != sizes:
        raise ValueError(f"expected {sizes[0]} bytes and {sizes[1]} scales")
    arguments = constant_of(b), absmax, (_FP4, _NF4)[quant_type], block_size, (N, K)
    weight = Value.of(Constant((N, K), _from_levels, arguments))
    return g.matmul(a, deferred(Transpose((1, 0)), weight) if transB else weight)


def _from_levels(packed: Array, absmax: Array, levels: Floats, block: int, shape: Shape) -> Array:
    """Blocks run on from row to row, and a byte's high bits come first."""
    size = math.prod(shape)
    codes = np.stack([packed >> 4, packed & 15], -1).ravel()[:size]
    scales = absmax.ravel().repeat(min(block, size))[:size]
    return np.reshape(np.array(levels, FLOAT)[codes] * scales, shape)


@operator("GatherBlockQuantized", domain=MICROSOFT)
def gather_block_quantized(
    g: Builder,
    data: Value,
    indices: Value,
    scales: Value,
    zero: Value | None = None,
    *,
    bits: Bits = 4,
    block_size: int = 128,
    gather_axis: int = 0,
    quantize_axis: int = 1,
    types: Ints,
) -> Value:
    axis = axis_of(data, quantize_axis)
    if (width := bits_of(types[0])) < 8:
        table = dequantize(g, data, Quantization(scales, zero, axis, block_size, width))
    else:
        shape = (*data.shape[:-1], data.shape[-1] * 8 // bits)
        block = replaced((1,) * len(shape), axis, block_size)
        table = Value.of(_packed_weight(data, shape, floats(scales), zero, block, bits))
    return g.gather(table, axis_of(data, gather_axis), indices)


def _packed_weight(
    data: Value, shape: Shape, scale: Constant, zero: Value | None, block: Shape, bits: int
) -> QuantizedConstant:
    """Zero points are packed as the data is, or are floats. Without any, zero is in the middle."""
    grid, offset = scale.shape, None
    if zero is None:
        zeros = Constant.full(grid, 1 << bits - 1, np.dtype(np.uint8))
    elif zero.dtype == FLOAT:
        zeros, offset = None, Constant(grid, _offsets, (floats(zero).reshaped(grid), scale))
    else:
        zeros = _unpacked(zero, grid, bits)
    integers = _unpacked(data, shape, bits)
    return QuantizedConstant.from_integers(
        integers, scale, zeros, offset, bits=bits, block=block, signed=False
    )


def _offsets(zero: Array, scale: Array) -> Array:
    return np.asarray(-zero * scale)


def _unpacked(packed: Value, shape: Shape, bits: int) -> Constant:
    """Each line along the last axis fills bytes from their low bits, and may be padded."""
    per_line, rest = divmod(packed.size, max(math.prod(shape[:-1]), 1))
    if packed.dtype != np.uint8 or rest or 8 * per_line < bits * shape[-1]:
        raise ValueError(f"{packed.type} does not hold integers of {bits} bits in shape {shape}")
    return Constant(shape, _unpack, (constant_of(packed), shape, bits))


def _unpack(packed: Array, shape: Shape, bits: int) -> Array:
    fields = np.stack([packed >> first & (1 << bits) - 1 for first in range(0, 8, bits)], -1)
    return fields.reshape(*shape[:-1], -1)[..., : shape[-1]]
