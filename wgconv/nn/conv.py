"""Convolutions, and the fully connected layer."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import ClassVar, Unpack

from numpy.typing import ArrayLike

from wgconv.builder import Builder
from wgconv.builder.convolution import convolve
from wgconv.builder.windows import Window
from wgconv.ir import Constant, Shape, Value
from wgconv.nn.arguments import (
    Ints,
    choice,
    integer,
    integers,
    listed,
    optional,
    pair,
    parameter,
    picture,
)
from wgconv.nn.layer import Layer, LayerOptions

_PADDING_MODES = {
    "zeros": "constant",
    "reflect": "reflect",
    "replicate": "edge",
    "circular": "wrap",
}


class _ConvLayer(Layer):
    """A convolution over the axes that a subclass names."""

    _axes: ClassVar[Sequence[str]]

    def __init__(
        self,
        weight: ArrayLike,
        bias: ArrayLike | None = None,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        **options: Unpack[LayerOptions],
    ) -> None:
        filters = parameter("weight", weight, ("out", "in / groups", *self._axes))
        offsets = optional("bias", bias, filters.shape[:1])
        groups = _groups(groups, filters)
        channels = filters.shape[1] * groups
        mode = _PADDING_MODES[choice("padding_mode", padding_mode, _PADDING_MODES)]
        same = isinstance(padding, str) and choice("padding", padding, ("same", "valid")) == "same"
        given = _window(filters, stride, 0 if isinstance(padding, str) else padding, dilation)

        def apply(g: Builder, x: Value) -> Value:
            if given.rank == 2:
                picture(x, channels)
            elif len(x.shape) != 3 or x.shape[1] != channels:
                raise ValueError(f"expected input of shape (N, {channels}, L), got {x.shape}")
            window = given.same_padded(x.shape[2:]) if same else given
            if mode != "constant":
                x, window = g.pad(x, window.before, window.after, mode), window.unpadded()
            return convolve(g, x, filters, offsets, window, groups)

        shown = _shown(channels, filters.shape[0], given, padding, groups)
        super().__init__(apply, shown, options)


class Conv1d(_ConvLayer):
    """Data is (N, C, L), and the weight is (out channels, in channels / groups, length)."""

    _axes = ("length",)


class Conv2d(_ConvLayer):
    """The weight is (out channels, in channels / groups, height, width).

    Stride, padding and dilation are each an int or (h, w). Padding may also be (top, left, bottom,
    right), "valid", or "same", which gives ceil(size / stride) outputs and pads the end more.
    """

    _axes = ("height", "width")


class ConvTranspose2d(Layer):
    """The weight is (in channels, out channels / groups, height, width)."""

    def __init__(
        self,
        weight: ArrayLike,
        bias: ArrayLike | None = None,
        stride: Ints = 1,
        padding: Ints = 0,
        output_padding: Ints = 0,
        dilation: Ints = 1,
        groups: int = 1,
        **options: Unpack[LayerOptions],
    ) -> None:
        filters = parameter("weight", weight, ("in", "out / groups", "height", "width"))
        groups = _groups(groups, filters)
        inputs, outputs = filters.shape[0], filters.shape[1] * groups
        offsets = optional("bias", bias, (outputs,))
        given = _window(filters, stride, padding, dilation)
        extra = pair("output_padding", output_padding, least=0)
        if any(e >= max(s, d) for e, s, d in zip(extra, given.stride, given.dilation, strict=True)):
            raise ValueError(
                f"expected output_padding below the stride {given.stride} or the dilation "
                f"{given.dilation}, got {extra}"
            )
        window = given.with_output_padding(extra)

        def apply(g: Builder, x: Value) -> Value:
            picture(x, inputs)
            return convolve(g, x, filters, offsets, window, groups, transposed=True)

        super().__init__(apply, _shown(inputs, outputs, window, padding, groups), options)


class Linear(Layer):
    """x @ weight.T + bias over the last axis. The weight is (out features, in features)."""

    def __init__(
        self, weight: ArrayLike, bias: ArrayLike | None = None, **options: Unpack[LayerOptions]
    ) -> None:
        matrix = parameter("weight", weight, ("out", "in"))
        outputs, inputs = matrix.shape
        offsets = optional("bias", bias, (outputs,))

        def apply(g: Builder, x: Value) -> Value:
            if x.shape[-1:] != (inputs,):
                raise ValueError(f"expected input of shape (..., {inputs}), got {x.shape}")
            rows = g.reshape(x, (math.prod(x.shape[:-1]), inputs))
            y = g.dense(rows, matrix, Value.of(offsets) if offsets else None)
            return g.reshape(y, (*x.shape[:-1], outputs))

        super().__init__(apply, {"in_features": inputs, "out_features": outputs}, options)


def _groups(given: int, filters: Constant) -> int:
    groups, first = integer("groups", given), filters.shape[0]
    if first % groups:
        raise ValueError(
            f"expected groups to divide the weight's first axis, {first}, got {groups}"
        )
    return groups


def _window(filters: Constant, stride: Ints, padding: Ints, dilation: Ints) -> Window:
    kernel = filters.shape[2:]
    rank = len(kernel)
    steps = integers("stride", stride, rank), integers("dilation", dilation, rank)
    return Window.of(kernel, *steps, _pads(padding, rank))


def _pads(padding: Ints, rank: int) -> Shape:
    """The padding before each axis, then that after."""
    count = len(listed(padding))
    if rank == 2 and count == 4:
        return integers("padding", padding, 4, least=0)
    if rank == 2 and count > 2:
        raise ValueError(
            f"expected an int, (h, w) or (top, left, bottom, right) for padding, got {padding!r}"
        )
    return 2 * integers("padding", padding, rank, least=0)


def _shown(
    inputs: int, outputs: int, window: Window, padding: Ints | str, groups: int
) -> dict[str, object]:
    """The arguments, less those that have their defaults."""
    shown: dict[str, object] = {
        "in_channels": inputs,
        "out_channels": outputs,
        "kernel_size": window.kernel,
        "stride": window.stride,
        "padding": padding,
        "dilation": window.dilation,
        "groups": groups,
    }
    ones = (1,) * window.rank
    usual = {"stride": ones, "padding": 0, "dilation": ones, "groups": 1}
    return {name: item for name, item in shown.items() if str(item) != str(usual.get(name))}
