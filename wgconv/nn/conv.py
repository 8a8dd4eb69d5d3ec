"""Convolutions, and the fully connected layer."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from wgconv.builder.builder import Builder
from wgconv.ir import Constant, Value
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
from wgconv.nn.layer import Apply, Layer, Options
from wgconv.ops.conv import Conv, ConvTranspose
from wgconv.ops.conv.operators import Convolution
from wgconv.ops.movement import Reshape
from wgconv.ops.pad import Pad

Sides = tuple[int, int, int, int]

_PADDING_MODES = {
    "zeros": "constant",
    "reflect": "reflect",
    "replicate": "edge",
    "circular": "wrap",
}


class Conv2d(Layer):
    """The weight is (out channels, in channels / groups, height, width).

    Stride, padding and dilation are each an int or (h, w). Padding may also be (top, left, bottom,
    right), "valid", or "same", which gives ceil(size / stride) outputs and pads the end more.
    """

    def __init__(
        self,
        weight: ArrayLike,
        bias: ArrayLike | None = None,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        **options: Unpack[Options],
    ) -> None:
        filters = parameter("weight", weight, ("out", "in / groups", "height", "width"))
        op = Conv(
            filters,
            optional("bias", bias, filters.shape[:1]),
            pair("stride", stride),
            dilation=pair("dilation", dilation),
            groups=integer("groups", groups),
        )
        super().__init__(_padded(op, padding, padding_mode), _shown(op, padding), options)


class Conv1d(Layer):
    """Data is (N, C, L), and the weight is (out channels, in channels / groups, length)."""

    def __init__(
        self,
        weight: ArrayLike,
        bias: ArrayLike | None = None,
        stride: Ints = 1,
        padding: Ints | str = 0,
        dilation: Ints = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        **options: Unpack[Options],
    ) -> None:
        filters = parameter("weight", weight, ("out", "in / groups", "length"))
        op = Conv(
            Constant.of(filters.array()[:, :, np.newaxis]),
            optional("bias", bias, filters.shape[:1]),
            (1, integers("stride", stride, 1)[0]),
            dilation=(1, integers("dilation", dilation, 1)[0]),
            groups=integer("groups", groups),
        )
        sides = padding if isinstance(padding, str) else (0, *integers("padding", padding, 1, 0))
        convolve = _padded(op, sides, padding_mode)

        def apply(g: Builder, x: Value) -> Value:
            if len(x.shape) != 3 or x.shape[1] != op.in_channels:
                raise ValueError(f"expected input of shape (N, {op.in_channels}, L), got {x.shape}")
            y = convolve(g, g.add(Reshape((*x.shape[:2], 1, x.shape[2])), x))
            return g.add(Reshape((*y.shape[:2], y.shape[3])), y)

        super().__init__(apply, _shown(op, padding), options)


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
        **options: Unpack[Options],
    ) -> None:
        filters = parameter("weight", weight, ("in", "out / groups", "height", "width"))
        groups = integer("groups", groups)
        top, left, bottom, right = _sides(padding)
        extra = pair("output_padding", output_padding, least=0)
        op = ConvTranspose(
            filters,
            optional("bias", bias, (filters.shape[1] * groups,)),
            pair("stride", stride),
            (top, left, bottom - extra[0], right - extra[1]),
            pair("dilation", dilation),
            groups,
        )
        if any(e >= max(s, d) for e, s, d in zip(extra, op.stride, op.dilation, strict=True)):
            raise ValueError(
                f"expected output_padding below the stride {op.stride} or the dilation "
                f"{op.dilation}, got {extra}"
            )
        super().__init__(op, _shown(op, padding), options)


class Linear(Layer):
    """x @ weight.T + bias over the last axis. The weight is (out features, in features)."""

    def __init__(
        self, weight: ArrayLike, bias: ArrayLike | None = None, **options: Unpack[Options]
    ) -> None:
        matrix = parameter("weight", weight, ("out", "in"))
        outputs, inputs = matrix.shape
        offsets = optional("bias", bias, (outputs,))

        def apply(g: Builder, x: Value) -> Value:
            if x.shape[-1:] != (inputs,):
                raise ValueError(f"expected input of shape (..., {inputs}), got {x.shape}")
            rows = g.add(Reshape((math.prod(x.shape[:-1]), inputs)), x)
            y = g.dense(rows, matrix, Value.of(offsets) if offsets else None)
            return g.add(Reshape((*x.shape[:-1], outputs)), y)

        super().__init__(apply, {"in_features": inputs, "out_features": outputs}, options)


def _padded(op: Conv, padding: Ints | str, padding_mode: str) -> Apply:
    mode = _PADDING_MODES[choice("padding_mode", padding_mode, _PADDING_MODES)]
    same = isinstance(padding, str) and choice("padding", padding, ("same", "valid")) == "same"
    fixed = _sides(0 if isinstance(padding, str) else padding)

    def apply(g: Builder, x: Value) -> Value:
        size = picture(x, op.in_channels)[2:]
        sides = _same_padding(op, size) if same else fixed
        if mode == "constant":
            return g.add(replace(op, padding=sides), x)
        return g.add(op, g.add(Pad((0, 0, *sides[:2]), (0, 0, *sides[2:]), mode), x))

    return apply


def _sides(padding: Ints) -> Sides:
    count = len(listed(padding))
    if count not in (1, 2, 4):
        raise ValueError(
            f"expected an int, (h, w) or (top, left, bottom, right) for padding, got {padding!r}"
        )
    top, left, bottom, right, *_ = 2 * integers("padding", padding, max(count, 2), least=0)
    return top, left, bottom, right


def _same_padding(op: Conv, size: Sequence[int]) -> Sides:
    axes = zip(size, op.weight.shape[2:], op.stride, op.dilation, strict=True)
    down, across = (max((k - 1) * d - (n - 1) % s, 0) for n, k, s, d in axes)
    return down // 2, across // 2, down - down // 2, across - across // 2


def _shown(op: Convolution, padding: Ints | str) -> dict[str, object]:
    shown: dict[str, object] = {
        "in_channels": op.in_channels,
        "out_channels": op.out_channels,
        "kernel_size": op.weight.shape[2:],
        "stride": op.stride,
        "padding": padding,
        "dilation": op.dilation,
        "groups": op.groups,
    }
    usual = {"stride": "(1, 1)", "padding": "0", "dilation": "(1, 1)", "groups": "1"}
    return {name: item for name, item in shown.items() if str(item) != usual.get(name)}
