"""Convolutions over one, two or three axes, all made of the two-dimensional operators."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from wgconv.builder.builder import Builder
from wgconv.builder.folding import floats
from wgconv.builder.patches import convolve_computed, tap_sources
from wgconv.builder.windows import Window
from wgconv.ir import Array, Constant, UnsupportedError, Value
from wgconv.ops.conv import Conv, ConvTranspose
from wgconv.ops.take import OUTSIDE, Take


def convolve(
    g: Builder,
    x: Value,
    weight: Constant,
    bias: Constant | None,
    window: Window,
    groups: int = 1,
    transposed: bool = False,
) -> Value:
    """The weight has PyTorch's layout, and `x` as many axes as it has."""

    def convolve_planes(planes: Value, filters: Constant, plane: Window) -> Value:
        return g.add(planar(filters, bias, plane, groups, transposed), planes)

    return by_planes(g, convolve_planes, x, weight, window, transposed)


def convolve_values(
    g: Builder,
    x: Value,
    weight: Value,
    bias: Value | None,
    window: Window,
    groups: int = 1,
    transposed: bool = False,
) -> Value:
    """As `convolve`, for a weight and a bias that may each be computed on the device."""
    if weight.constant is None:
        return convolve_computed(g, x, weight, bias, window, groups, transposed)
    if bias is None or bias.constant:
        stored = floats(bias) if bias else None
        return convolve(g, x, floats(weight), stored, window, groups, transposed)
    y = convolve(g, x, floats(weight), None, window, groups, transposed)
    return g.apply("add", y, g.reshape(bias, (y.shape[1],) + (1,) * window.rank))


def planar(
    weight: Constant, bias: Constant | None, window: Window, groups: int, transposed: bool = False
) -> Conv | ConvTranspose:
    """The operator for a window of two axes."""
    kind = ConvTranspose if transposed else Conv
    stride, dilation = (
        (window.stride[0], window.stride[1]),
        (window.dilation[0], window.dilation[1]),
    )
    padding = (window.before[0], window.before[1], window.after[0], window.after[1])
    try:
        return kind(weight, bias, stride, padding, dilation, groups)
    except ValueError as error:  # Its weight, bias and groups disagree, whatever the input.
        raise UnsupportedError(str(error)) from None


def by_planes(
    g: Builder,
    convolve_planes: Callable[[Value, Constant, Window], Value],
    x: Value,
    weight: Constant,
    window: Window,
    transposed: bool = False,
    zero: Value | None = None,
) -> Value:
    """A convolution over one to three axes. `zero` is what `x` is padded with, if not 0."""
    sizes = window.spatial_sizes(x)
    if window.rank == 2:
        return convolve_planes(x, weight, window)
    if window.rank == 1:
        row = window.as_row()
        y = convolve_planes(
            g.unsqueeze(x, [2]), weight.reshaped(weight.shape[:2] + row.kernel), row
        )
        return g.reshape(y, (*y.shape[:2], y.shape[3]))

    count = (window.transposed_sizes(sizes) if transposed else window.output_sizes(sizes))[0]
    if count < 1:
        raise ValueError(f"expected more than {sizes[0]} planes for the kernel {window.kernel}")
    sources = tap_sources(window, 0, sizes[0], count, transposed).T
    pads = window.before[1:] + window.after[1:]
    plane = Window.of(window.kernel[1:], window.stride[1:], window.dilation[1:], pads)
    filters = _taps_as_channels(g, weight, transposed)
    y = convolve_planes(_stacked_planes(g, x, sources, zero), filters, plane)
    return g.transpose(g.reshape(y, (x.shape[0], count, *y.shape[1:])), (0, 2, 1, 3, 4))


def _stacked_planes(g: Builder, x: Value, sources: Array, zero: Value | None) -> Value:
    """Each row of `sources` is an item of the batch, with the planes that it names as channels."""
    batch, channels, depth, height, width = x.shape
    count, taps = sources.shape
    if zero and OUTSIDE in sources:
        x = g.concat([x, g.expand(zero, (batch, channels, 1, height, width))], 2)
        sources = np.where(sources == OUTSIDE, depth, sources)
    read = g.add(Take.of({2: sources.ravel()}, x.shape), x)
    read = g.reshape(read, (batch, channels, count, taps, height, width))
    read = g.transpose(read, (0, 2, 1, 3, 4, 5))
    return g.reshape(read, (batch * count, channels * taps, height, width))


def _taps_as_channels(g: Builder, weight: Constant, transposed: bool) -> Constant:
    first, second, taps, *kernel = weight.shape
    if not transposed:
        return weight.reshaped((first, second * taps, *kernel))
    by_tap = g.transpose(Value.of(weight), (0, 2, 1, 3, 4))
    return floats(g.reshape(by_tap, (first * taps, second, *kernel)))
