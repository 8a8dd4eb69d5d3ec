"""ONNX's quantised operators. Most are a float operator between `dequantize` and `quantize`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto

from wgconv.builder import Builder
from wgconv.builder.quantization import (
    Quantization,
    convolve_integers,
    dequantize,
    multiply_integers,
    quantize,
    quantize_dynamically,
)
from wgconv.frontends.onnx.layers import AutoPad, conv, too_many_axes, window
from wgconv.frontends.onnx.table import Ints, operator
from wgconv.frontends.onnx.tensors import type_name
from wgconv.ir import FLOAT, Array, Constant, QuantizedConstant, Value

MICROSOFT = "com.microsoft"

# Each has its bits, and the type that holds it here.
_INTEGER_TYPES = {
    f"{sign}int{bits}": (bits, np.dtype(f"{sign}int{max(bits, 8)}"))
    for sign in ("", "u")
    for bits in (2, 4, 8, 16)
}


def bits_of(*codes: int) -> int:
    """The width of the first of these ONNX types that is a quantised one, or else 8."""
    names = (type_name(code) for code in codes)
    return next((_INTEGER_TYPES[name][0] for name in names if name in _INTEGER_TYPES), 8)


def _unsupported_output(attributes: Mapping[str, Any]) -> str | None:
    code = attributes.get("output_dtype")
    if code and type_name(code) not in _INTEGER_TYPES:
        return f"quantising to {type_name(code)} is not supported"
    return None


@operator("QuantizeLinear", check=_unsupported_output)
@operator("QuantizeLinear", domain=MICROSOFT)
def quantize_linear(
    g: Builder,
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    precision: int = 0,
    saturate: bool = True,
    types: Ints,
) -> Value:
    zero = zero or Value.literal(0, _INTEGER_TYPES[type_name(output_dtype or TensorProto.UINT8)][1])
    bits = bits_of(output_dtype, *types[2:])
    return quantize(g, x, Quantization(g.cast(scale, FLOAT), zero, axis, block_size, bits))


@operator("DequantizeLinear")
@operator("DequantizeLinear", domain=MICROSOFT)
def dequantize_linear(
    g: Builder,
    x: Value,
    scale: Value,
    zero: Value | None = None,
    *,
    axis: int = 1,
    block_size: int = 0,
    output_dtype: int = 0,
    types: Ints,
) -> Value:
    return dequantize(g, x, Quantization(scale, zero, axis, block_size, bits_of(*types)))


@operator("DynamicQuantizeLinear", outputs=3)
def dynamic_quantize_linear(g: Builder, x: Value) -> list[Value | None]:
    y, how = quantize_dynamically(g, x)
    return [y, how.scale, how.zero]


@operator("QLinearConv", check=too_many_axes)
@operator("QLinearConv", domain=MICROSOFT, check=too_many_axes)
def quantized_conv(
    g: Builder,
    x: Value,
    x_scale: Value,
    x_zero: Value,
    weight: Value,
    weight_scale: Value,
    weight_zero: Value,
    y_scale: Value,
    y_zero: Value,
    bias: Value | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    channels_last: bool = False,
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    y = conv(
        g,
        dequantize(g, to_channels_first(g, x, channels_last), Quantization(x_scale, x_zero)),
        dequantize(g, weight, Quantization(weight_scale, weight_zero, axis=0)),
        bias and scaled_bias(g, bias, x_scale, weight_scale),
        auto_pad=auto_pad,
        dilations=dilations,
        group=group,
        kernel_shape=kernel_shape,
        pads=pads,
        strides=strides,
    )
    return to_channels_last(g, quantize(g, y, Quantization(y_scale, y_zero)), channels_last)


@operator("QLinearMatMul")
def quantized_matmul(
    g: Builder,
    a: Value,
    a_scale: Value,
    a_zero: Value,
    b: Value,
    b_scale: Value,
    b_zero: Value,
    y_scale: Value,
    y_zero: Value,
) -> Value:
    y = g.matmul(real_matrix(g, a, a_scale, a_zero, -2), real_matrix(g, b, b_scale, b_zero, -1))
    return quantize(g, y, Quantization(y_scale, y_zero, axis=-2))


@operator("ConvInteger", check=too_many_axes)
def conv_integer(
    g: Builder,
    x: Value,
    weight: Constant,
    x_zero: Value | None = None,
    weight_zero: Array | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
    types: Ints,
) -> Value:
    zero = np.zeros(1, np.uint8) if weight_zero is None else weight_zero
    zero = zero.reshape(-1, *(1,) * (len(weight.shape) - 1))
    signed = zero.dtype.kind == "i" or types[1] == TensorProto.INT8
    ones = Constant.by_content(np.ones(zero.shape, FLOAT))
    filters = QuantizedConstant.from_integers(
        weight, ones, Constant.by_content(zero), signed=signed
    )
    geometry = window(x, weight.shape[2:], auto_pad, strides, dilations, pads)
    return convolve_integers(g, x, x_zero, filters, geometry, group)


@operator("MatMulInteger")
def matmul_integer(
    g: Builder, a: Value, b: Value, a_zero: Value | None = None, b_zero: Value | None = None
) -> Value:
    return multiply_integers(g, a, a_zero, b, b_zero)


def real_matrix(g: Builder, x: Value, scale: Value, zero: Value | None, axis: int) -> Value:
    """A product's operand as floats. Scales are a vector along `axis`, or else broadcast."""
    if scale.size != 1 and len(scale.shape) > 1:
        return g.apply("dequantize", x, scale, zero or Value.literal(0, x.dtype))
    return dequantize(g, x, Quantization(scale, zero, axis))


def scaled_bias(g: Builder, bias: Value, x_scale: Value, weight_scale: Value) -> Value:
    """An int32 bias counts the steps of the products that it is added to."""
    scale = g.apply("mul", g.reshape(x_scale, (-1,)), weight_scale)
    return g.apply("mul", g.cast(bias, FLOAT), scale)


def to_channels_first(g: Builder, x: Value, channels_last: bool = True) -> Value:
    last = len(x.shape) - 1
    return g.transpose(x, (0, last, *range(1, last))) if channels_last else x


def to_channels_last(g: Builder, x: Value, channels_last: bool = True) -> Value:
    return g.transpose(x, (0, *range(2, len(x.shape)), 1)) if channels_last else x
