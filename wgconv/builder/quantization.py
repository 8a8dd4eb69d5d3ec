"""Quantising and dequantising, and products of integers."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from wgconv.builder.arithmetic import matmul
from wgconv.builder.builder import Builder
from wgconv.builder.convolution import by_planes, planar
from wgconv.builder.folding import floats
from wgconv.builder.nodes import axis_of
from wgconv.builder.windows import Window
from wgconv.ir import FLOAT, INT32, Constant, QuantizedConstant, Shape, Value
from wgconv.ops.conv import Conv
from wgconv.ops.movement import Slice
from wgconv.ops.quantized import IntegerConv, ValueRange
from wgconv.ops.quantized.integer import BYTES
from wgconv.ops.quantized.products import as_filters, convolve_rows
from wgconv.ops.shapes import replaced
from wgconv.rounding import ceil_div


@dataclass(frozen=True)
class Quantization:
    """What integers stand for: `(integer - zero) * scale`.

    The scale and the zero point are one number, or a vector along `axis`. With a `block`, they have
    the integers' shape but for that axis, where each serves so many neighbours.
    """

    scale: Value
    zero: Value | None = None
    axis: int = 1
    block: int = 0
    bits: int = 8
    """Of a byte's, those that are in use."""

    def grid(self, x: Value) -> tuple[Shape, Shape]:
        """The scales' shape with as many axes as `x` has, and the block that each serves."""
        ones = (1,) * len(x.shape)
        if self.scale.size == 1:
            return ones, x.shape
        axis = axis_of(x, self.axis)
        if self.block > 0:
            count = ceil_div(x.shape[axis], self.block)
            grid, block = replaced(x.shape, axis, count), replaced(ones, axis, self.block)
        else:
            grid, block = replaced(ones, axis, x.shape[axis]), replaced(x.shape, axis, 1)
        if self.scale.shape not in (grid, (x.shape[axis],) * (self.block <= 0)):
            raise ValueError(f"scales of shape {self.scale.shape} do not suit shape {x.shape}")
        return grid, block


def quantize(g: Builder, x: Value, how: Quantization) -> Value:
    """Integers of the zero point's type, or else uint8. A tie rounds to even."""
    how = replace(how, zero=how.zero or Value.literal(0, np.uint8))
    y = g.apply("quantize", g.cast(x, FLOAT), *_broadcastable(g, x, how))
    if how.bits >= 8:
        return y
    lowest = -(1 << how.bits - 1) if y.dtype.kind == "i" else 0
    return g.apply("clip", y, lowest, lowest + (1 << how.bits) - 1)


def dequantize(g: Builder, x: Value, how: Quantization) -> Value:
    """Floats. Those of constant bytes are a QuantizedConstant."""
    if weight := _narrow_constant(g, x, how):
        return Value.of(weight)
    return g.apply("dequantize", x, *_broadcastable(g, x, how))


def quantize_dynamically(g: Builder, x: Value) -> tuple[Value, Quantization]:
    """uint8 that cover the tensor's values and zero."""
    value_range = g.add(ValueRange(), x)
    sides = [g.reshape(g.add(Slice((range(i, i + 1),)), value_range), ()) for i in (0, 1)]
    how = Quantization(g.apply("range_scale", *sides), g.apply("range_zero", *sides))
    return quantize(g, x, how), how


def convolve_integers(
    g: Builder,
    x: Value,
    x_zero: Value | None,
    weight: QuantizedConstant,
    window: Window,
    groups: int,
) -> Value:
    """The int32 sums of a convolution of `x - x_zero` with the weight's centred integers."""
    one, zero = _unscaled(g, x, x_zero)

    def convolve_planes(planes: Value, filters: Constant, plane: Window) -> Value:
        assert isinstance(filters, QuantizedConstant)
        op = IntegerConv.of(planar(filters, None, plane, groups), filters, exact=True)
        return g.add(op, planes, one, zero)

    return by_planes(g, convolve_planes, x, weight, window, zero=x_zero and zero)


def multiply_integers(
    g: Builder, a: Value, a_zero: Value | None, b: Value, b_zero: Value | None
) -> Value:
    """The int32 product of `a - a_zero` and `b - b_zero`, by row and by column if vectors."""
    if len(b.shape) == 2 and a.size and (a_zero is None or a_zero.size == 1):
        ones = Value.literal(np.ones(b_zero.shape if b_zero else (), FLOAT))
        if matrix := _narrow_constant(g, b, Quantization(ones, b_zero)):
            filters = as_filters(matrix.transposed((1, 0)))
            op = IntegerConv.of(Conv(filters), filters, exact=True)
            return convolve_rows(g, op, a, *_unscaled(g, a, a_zero))
    a, b = g.cast(a, INT32), g.cast(b, INT32)
    if a_zero:
        by_row = g.reshape(a_zero, (-1, 1)) if a_zero.shape == (a_zero.size,) > (1,) else a_zero
        a = g.apply("sub", a, g.cast(by_row, INT32))
    if b_zero:
        b = g.apply("sub", b, g.cast(b_zero, INT32))
    return matmul(g, a, b)


def _unscaled(g: Builder, x: Value, zero: Value | None) -> tuple[Value, Value]:
    return Value.literal(1, FLOAT), g.reshape(zero, ()) if zero else Value.literal(0, x.dtype)


def _narrow_constant(g: Builder, x: Value, how: Quantization) -> QuantizedConstant | None:
    given = (x, how.scale, how.zero or x)
    if x.dtype not in BYTES or x.size < 2 or not all(value.constant for value in given):
        return None
    assert x.constant
    grid, block = how.grid(x)
    zero = how.zero.constant if how.zero else None
    return QuantizedConstant.from_integers(
        x.constant,
        floats(how.scale).reshaped(grid),
        zero and _shaped(zero, grid),
        bits=how.bits,
        block=block,
        signed=x.dtype.kind == "i",
    )


def _shaped(zero: Constant, grid: Shape) -> Constant:
    """One zero point may go with many scales."""
    if math.prod(zero.shape) not in (1, math.prod(grid)):
        raise ValueError(f"zero points of shape {zero.shape} do not suit scales of shape {grid}")
    if math.prod(zero.shape) == math.prod(grid):
        return zero.reshaped(grid)
    return Constant(grid, np.resize, (zero, grid))


def _broadcastable(g: Builder, x: Value, how: Quantization) -> list[Value]:
    """The scale and the zero point, in shapes that broadcast to that of `x`."""
    grid, _ = how.grid(x)

    def spread(value: Value) -> Value:
        if value.size == 1:
            return g.reshape(value, ())
        value = g.reshape(value, grid)
        if how.block < 2:
            return value
        axis = axis_of(x, how.axis)
        return g.index_select(value, axis, np.arange(x.shape[axis]) // how.block)

    return [spread(how.scale), spread(how.zero or Value.literal(0, x.dtype))]
