"""Convolutions over one, two or three axes, all made of the two-dimensional operators."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from wgconv.builder.builder import Builder, check_indices
from wgconv.builder.folding import floats
from wgconv.ir import Constant, Shape, UnsupportedError, Value
from wgconv.ops.conv import Conv, ConvTranspose
from wgconv.ops.pad import Pad


@dataclass(frozen=True)
class Geometry:
    """One number for each spatial axis."""

    stride: Shape
    dilation: Shape
    before: Shape
    after: Shape
    groups: int
    transposed: bool = False


def convolve(g: Builder, x: Value, weight: Constant, bias: Constant | None, how: Geometry) -> Value:
    """The weight has PyTorch's layout, and `x` as many axes as it has."""
    if len(how.stride) == 1:
        row = replace(how, stride=(1, *how.stride), dilation=(1, *how.dilation))
        row = replace(row, before=(0, *how.before), after=(0, *how.after))
        row_weight = weight.reshaped((*weight.shape[:2], 1, weight.shape[2]))
        y = convolve(g, g.unsqueeze(x, [2]), row_weight, bias, row)
        return g.reshape(y, (*y.shape[:2], y.shape[3]))
    if len(how.stride) == 3:
        return _volume(g, x, weight, bias, how)
    kind = ConvTranspose if how.transposed else Conv
    stride, dilation = (how.stride[0], how.stride[1]), (how.dilation[0], how.dilation[1])
    padding = (how.before[0], how.before[1], how.after[0], how.after[1])
    try:
        op = kind(weight, bias, stride, padding, dilation, how.groups)
    except ValueError as error:  # Its weight, bias and groups disagree, whatever the input.
        raise UnsupportedError(str(error)) from None
    return g.add(op, x)


def _volume(g: Builder, x: Value, weight: Constant, bias: Constant | None, how: Geometry) -> Value:
    """Each output plane is an item of the batch, with the planes that it reads as channels."""
    batch, channels, depth, height, width = x.shape
    first, second, taps, *kernel = weight.shape
    stride, reach = how.stride[0], np.arange(taps) * how.dilation[0]
    padding, extent = how.before[0] + how.after[0], int(reach[-1]) + 1
    if how.transposed:
        planes = (depth - 1) * stride + extent - padding
    else:
        planes = (depth + padding - extent) // stride + 1
    check_indices(planes * taps)
    output = np.arange(planes)[:, None]
    if how.transposed:
        source, between = np.divmod(output + how.before[0] - reach, stride)
        source[between != 0] = -1
        by_tap = g.transpose(Value.of(weight), (0, 2, 1, 3, 4))
        flat = floats(g.reshape(by_tap, (first * taps, second, *kernel)))
    else:
        source = output * stride - how.before[0] + reach
        flat = weight.reshaped((first, second * taps, *kernel))

    # What lies outside is read from one further plane of zeros.
    source[(source < 0) | (source >= depth)] = depth
    read = g.index_select(g.add(Pad((0,) * 5, (0, 0, 1, 0, 0)), x), 2, source)
    read = g.reshape(read, (batch, channels, planes, taps, height, width))
    read = g.transpose(read, (0, 2, 1, 3, 4, 5))
    read = g.reshape(read, (batch * planes, channels * taps, height, width))
    plane = Geometry(
        how.stride[1:], how.dilation[1:], how.before[1:], how.after[1:], how.groups, how.transposed
    )
    y = convolve(g, read, flat, bias, plane)
    return g.transpose(g.reshape(y, (batch, planes, *y.shape[1:])), (0, 2, 1, 3, 4))
