"""Convolutions over one, two or three axes, all made of the two-dimensional operators."""

from __future__ import annotations

from wgconv.builder.builder import Builder
from wgconv.builder.folding import floats
from wgconv.builder.patches import convolve_computed, tap_sources
from wgconv.builder.windows import Window
from wgconv.ir import Constant, UnsupportedError, Value
from wgconv.ops.conv import Conv, ConvTranspose
from wgconv.ops.take import Take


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
    window.spatial_sizes(x)
    if window.rank == 3:
        return _volume(g, x, weight, bias, window, groups, transposed)
    if window.rank == 2:
        return g.add(planar(weight, bias, window, groups, transposed), x)
    row = window.as_row()
    row_weight = weight.reshaped(weight.shape[:2] + row.kernel)
    y = convolve(g, g.unsqueeze(x, [2]), row_weight, bias, row, groups, transposed)
    return g.reshape(y, (*y.shape[:2], y.shape[3]))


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


def _volume(
    g: Builder,
    x: Value,
    weight: Constant,
    bias: Constant | None,
    window: Window,
    groups: int,
    transposed: bool,
) -> Value:
    """Each output plane is an item of the batch, with the planes that it reads as channels."""
    batch, channels, depth, height, width = x.shape
    first, second, taps, *kernel = weight.shape
    sizes = x.shape[2:]
    planes = (window.transposed_sizes(sizes) if transposed else window.output_sizes(sizes))[0]
    if planes < 1:
        raise ValueError(f"expected more than {depth} planes for the kernel {window.kernel}")
    if transposed:
        by_tap = g.transpose(Value.of(weight), (0, 2, 1, 3, 4))
        flat = floats(g.reshape(by_tap, (first * taps, second, *kernel)))
    else:
        flat = weight.reshaped((first, second * taps, *kernel))

    sources = tap_sources(window, 0, depth, planes, transposed)
    read = g.add(Take.of({2: sources.T.ravel()}, x.shape), x)
    read = g.reshape(read, (batch, channels, planes, taps, height, width))
    read = g.transpose(read, (0, 2, 1, 3, 4, 5))
    read = g.reshape(read, (batch * planes, channels * taps, height, width))
    pads = window.before[1:] + window.after[1:]
    plane = Window.of(window.kernel[1:], window.stride[1:], window.dilation[1:], pads)
    y = convolve(g, read, flat, bias, plane, groups, transposed)
    return g.transpose(g.reshape(y, (batch, planes, *y.shape[1:])), (0, 2, 1, 3, 4))
