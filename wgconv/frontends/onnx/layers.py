"""ONNX convolution, pooling, normalisation and recurrence."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from wgconv.builder.builder import Builder, axis_of, halves, same_padding
from wgconv.builder.convolution import Geometry, convolve
from wgconv.builder.folding import floats
from wgconv.builder.recurrent import Lstm
from wgconv.frontends.onnx.table import Ints, operator
from wgconv.ir import Array, Constant, Shape, UnsupportedError, Value
from wgconv.ops.lrn import LRN
from wgconv.ops.normalize import GroupNorm, LayerNorm
from wgconv.ops.pool import Pool

AutoPad = Literal["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""]


class _Window:
    """A kernel's geometry along each spatial axis of `x`, with the defaults filled in."""

    def __init__(self, x: Value, kernel: Shape, strides: Ints, dilations: Ints, pads: Ints) -> None:
        rank = len(kernel)
        if len(x.shape) != rank + 2:
            raise ValueError(f"expected {rank + 2} axes for the kernel {kernel}, got {x.shape}")
        self.sizes = x.shape[2:]
        self.stride = strides or (1,) * rank
        self.dilation = dilations or (1,) * rank
        self.pads = pads or (0,) * 2 * rank
        if not len(self.stride) == len(self.dilation) == rank or len(self.pads) != 2 * rank:
            raise UnsupportedError(
                f"its strides, dilations or pads do not suit the kernel {kernel}"
            )
        if min(*kernel, *self.stride, *self.dilation) < 1:
            raise UnsupportedError("its kernel sizes, strides and dilations should be positive")
        self.extent = tuple((k - 1) * d + 1 for k, d in zip(kernel, self.dilation, strict=True))

    def padding(self, auto_pad: AutoPad) -> tuple[Shape, Shape]:
        if auto_pad.startswith("SAME"):
            totals = map(same_padding, self.sizes, self.extent, self.stride)
            return halves(totals, more_after=auto_pad == "SAME_UPPER")
        pads = (0,) * len(self.pads) if auto_pad == "VALID" else self.pads
        return pads[: len(self.sizes)], pads[len(self.sizes) :]


def _too_many_axes(attributes: Mapping[str, Any]) -> str | None:
    kernel = attributes.get("kernel_shape", ())
    return _unsupported_kernel(kernel) if len(kernel) > 3 else None


def _unsupported_kernel(kernel: Shape) -> str:
    return f"a kernel of {len(kernel)} axes (kernel_shape={list(kernel)}) is not supported"


def _kernel(weight: Constant, declared: Ints) -> Shape:
    kernel = weight.shape[2:]
    if len(kernel) not in (1, 2, 3):
        raise UnsupportedError(_unsupported_kernel(kernel))
    if declared and declared != kernel:
        raise UnsupportedError(
            f"kernel_shape={list(declared)} contradicts its weight, {weight.shape}"
        )
    return kernel


@operator("Conv", check=_too_many_axes)
def conv(
    g: Builder,
    x: Value,
    weight: Constant,
    bias: Constant | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    window = _Window(x, _kernel(weight, kernel_shape), strides, dilations, pads)
    how = Geometry(window.stride, window.dilation, *window.padding(auto_pad), group)
    return convolve(g, x, weight, bias, how)


@operator("ConvTranspose", check=_too_many_axes)
def conv_transpose(
    g: Builder,
    x: Value,
    weight: Constant,
    bias: Constant | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    output_padding: Ints = (),
    output_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    window = _Window(x, _kernel(weight, kernel_shape), strides, dilations, pads)
    sizes, stride = np.array(window.sizes), np.array(window.stride)
    extra = np.array(output_padding or 0)
    if output_shape or auto_pad.startswith("SAME"):
        wanted = output_shape[-len(sizes) :] or sizes * stride
        totals = (sizes - 1) * stride + window.extent + extra - wanted
        # An output larger than the kernel reaches grows at its end only.
        before, _ = halves(totals.clip(0).tolist(), more_after=auto_pad == "SAME_UPPER")
        after = tuple((totals - before).tolist())
    else:
        before, after = window.padding(auto_pad)
    after = tuple((after - extra).tolist())
    how = Geometry(window.stride, window.dilation, before, after, group, transposed=True)
    return convolve(g, x, weight, bias, how)


def _pool(name: str, kind: Literal["max", "average"]) -> None:
    @operator(name, check=_too_many_axes)
    def pool(
        g: Builder,
        x: Value,
        *,
        kernel_shape: Ints,
        auto_pad: AutoPad = "NOTSET",
        ceil_mode: bool = False,
        count_include_pad: bool = False,
        dilations: Ints = (),
        pads: Ints = (),
        storage_order: int = 0,
        strides: Ints = (),
    ) -> Value:
        window = _Window(x, kernel_shape, strides, dilations, pads)
        before, after = window.padding(auto_pad)
        # With auto_pad, the specification's two formulas for the output's size come to the same.
        ceil = ceil_mode and auto_pad in ("NOTSET", "")
        geometry = (kernel_shape, window.stride, before, after, window.dilation)
        return g.add(Pool(kind, *geometry, ceil, count_include_pad), x)

    @operator(f"Global{name}")
    def global_pool(g: Builder, x: Value) -> Value:
        return g.reduce("max" if kind == "max" else "mean", x, range(2, len(x.shape)))


_pool("MaxPool", "max")
_pool("AveragePool", "average")


@operator("BatchNormalization")
def batch_norm(
    g: Builder,
    x: Value,
    scale: Constant,
    bias: Constant,
    mean: Constant,
    variance: Constant,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    spatial: Literal[1] = 1,
    training_mode: Literal[0] = 0,
) -> Value:
    return g.batch_norm(x, (scale, bias, mean, variance), epsilon)


def _group_norm(
    g: Builder, x: Value, scale: Value, bias: Value, groups: int, epsilon: float
) -> Value:
    if scale.constant and bias.constant:
        return g.add(GroupNorm(groups, epsilon, floats(scale), floats(bias)), x)
    per_channel = (x.shape[1],) + (1,) * (len(x.shape) - 2)
    y = g.apply("mul", g.add(GroupNorm(groups, epsilon), x), g.reshape(scale, per_channel))
    return g.apply("add", y, g.reshape(bias, per_channel))


@operator("InstanceNormalization")
def instance_norm(
    g: Builder, x: Value, scale: Value, bias: Value, *, epsilon: float = 1e-5
) -> Value:
    return _group_norm(g, x, scale, bias, x.shape[axis_of(x, 1)], epsilon)


@operator("GroupNormalization")
def group_norm(
    g: Builder,
    x: Value,
    scale: Value,
    bias: Value,
    *,
    num_groups: int,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Value:
    channels = x.shape[axis_of(x, 1)]
    if scale.shape == (num_groups,) != (channels,):
        # Until opset 21 they were given for each group.
        groups = [channel * num_groups // channels for channel in range(channels)]
        scale, bias = g.index_select(scale, 0, groups), g.index_select(bias, 0, groups)
    return _group_norm(g, x, scale, bias, num_groups, epsilon)


@operator("LayerNormalization", outputs=3)
def layer_norm(
    g: Builder,
    x: Value,
    scale: Value,
    bias: Value | None = None,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
    outputs: int,
) -> list[Value]:
    axes = tuple(range(axis_of(x, axis), len(x.shape)))
    if scale.constant and (bias is None or bias.constant):
        y = g.add(LayerNorm(axes, epsilon, floats(scale), floats(bias) if bias else None), x)
    else:
        y = g.apply("mul", g.add(LayerNorm(axes, epsilon), x), scale)
        y = g.apply("add", y, bias) if bias else y
    if outputs == 1:
        return [y]
    mean = g.reduce("mean", x, axes)
    variance = g.reduce("mean", g.apply("square", g.apply("sub", x, mean)), axes)
    return [y, mean, g.apply("rsqrt", g.apply("add", variance, epsilon))]


@operator("RMSNormalization")
def rms_norm(
    g: Builder,
    x: Value,
    scale: Value,
    *,
    axis: int = -1,
    epsilon: float = 1e-5,
    stash_type: int = 1,
) -> Value:
    return g.apply("mul", g.rms_norm(x, range(axis_of(x, axis), len(x.shape)), epsilon), scale)


@operator("LpNormalization")
def lp_norm(g: Builder, x: Value, *, axis: int = -1, p: Literal[1, 2] = 2) -> Value:
    norm = g.reduce(f"l{p}", x, [axis])
    # A vector of zeros stays so: its norm is replaced by one.
    return g.apply("div", x, g.apply("where", g.apply("equal", norm, 0), 1, norm))


@operator("LRN")
def lrn(
    g: Builder, x: Value, *, size: int, alpha: float = 1e-4, beta: float = 0.75, bias: float = 1.0
) -> Value:
    return g.add(LRN(size, alpha, beta, bias), x)


@operator("LSTM", outputs=3)
def lstm(
    g: Builder,
    x: Value,
    weight: Constant,
    recurrence: Constant,
    bias: Constant | None = None,
    sequence_lens: Array | None = None,
    initial_h: Value | None = None,
    initial_c: Value | None = None,
    *,
    activations: Literal["Sigmoid,Tanh,Tanh", "Sigmoid,Tanh,Tanh,Sigmoid,Tanh,Tanh", ""] = "",
    direction: Literal["forward", "reverse", "bidirectional"] = "forward",
    hidden_size: int = 0,
    input_forget: Literal[0] = 0,
    layout: Literal[0] = 0,
) -> list[Value]:
    steps, batch, _ = x.shape
    directions, _, size = recurrence.shape
    if sequence_lens is not None and (sequence_lens != steps).any():
        raise UnsupportedError("sequences of different lengths are not supported")
    zeros = Value.literal(np.zeros((directions, batch, size), np.float32))
    biases = Value.of(bias) if bias else Value.literal(np.zeros((directions, 8 * size), "f4"))
    biases = g.combine("add", g.split(biases, 1, [4 * size] * 2))

    results = []
    for index in range(directions):
        stacked = (Value.of(weight), Value.of(recurrence), biases)
        inward, onward, shift = (g.pick(value, index) for value in stacked)
        cell = Lstm(inward, onward, shift, "iof", reverse=index == 1 or direction == "reverse")
        states = (g.cut(s or zeros, {0: range(index, index + 1)}) for s in (initial_h, initial_c))
        results.append(cell.unroll(g, x, *states))
    ys, hiddens, cells = zip(*results, strict=True)
    y = g.concat([g.reshape(y, (steps, 1, batch, size)) for y in ys], 1)
    return [y, g.concat(hiddens, 0), g.concat(cells, 0)]
