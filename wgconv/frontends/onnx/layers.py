"""ONNX convolution and normalisation."""

from collections.abc import Mapping
from typing import Any, Literal

from wgconv.builder import Builder, axis_of
from wgconv.builder.convolution import convolve_values
from wgconv.builder.folding import floats
from wgconv.builder.windows import Window
from wgconv.frontends.onnx.table import Ints, operator
from wgconv.ir import Constant, Shape, UnsupportedError, Value
from wgconv.ops.lrn import LRN
from wgconv.ops.normalize import GroupNorm, LayerNorm

AutoPad = Literal["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER", ""]


def window(
    x: Value, kernel: Shape, auto_pad: AutoPad, strides: Ints, dilations: Ints, pads: Ints
) -> Window:
    """The window that the attributes of a convolution or a pooling describe."""
    given = Window.of(kernel, strides, dilations, pads)
    sizes = given.spatial_sizes(x)
    if auto_pad.startswith("SAME"):
        return given.same_padded(sizes, more_after=auto_pad == "SAME_UPPER")
    return given.unpadded() if auto_pad == "VALID" else given


def transposed_window(
    x: Value,
    kernel: Shape,
    auto_pad: AutoPad,
    strides: Ints,
    dilations: Ints,
    pads: Ints,
    output_padding: Ints,
    output_shape: Ints,
) -> Window:
    """The window that the attributes of a transposed convolution describe."""
    given = window(x, kernel, auto_pad, strides, dilations, pads)
    sizes, extra = x.shape[2:], output_padding or (0,) * given.rank
    if len(extra) != given.rank or 0 < len(output_shape) < given.rank:
        raise UnsupportedError(f"its output_padding or output_shape does not suit {kernel}")
    if not (output_shape or auto_pad.startswith("SAME")):
        return given.with_output_padding(extra)
    same = [size * stride for size, stride in zip(sizes, given.stride, strict=True)]
    wanted = output_shape[-given.rank :] or same
    whole = given.unpadded().with_output_padding(extra)
    return whole.cropped_to(sizes, wanted, more_after=auto_pad == "SAME_UPPER")


def too_many_axes(attributes: Mapping[str, Any]) -> str | None:
    kernel = attributes.get("kernel_shape", ())
    return _unsupported_kernel(kernel) if len(kernel) > 3 else None


def _unsupported_kernel(kernel: Shape) -> str:
    return f"a kernel of {len(kernel)} axes (kernel_shape={list(kernel)}) is not supported"


def _kernel(weight: Value, declared: Ints) -> Shape:
    kernel = weight.shape[2:]
    if len(kernel) not in (1, 2, 3):
        raise UnsupportedError(_unsupported_kernel(kernel))
    if declared and declared != kernel:
        raise UnsupportedError(
            f"kernel_shape={list(declared)} contradicts its weight, {weight.shape}"
        )
    return kernel


@operator("Conv", check=too_many_axes)
def conv(
    g: Builder,
    x: Value,
    weight: Value,
    bias: Value | None = None,
    *,
    auto_pad: AutoPad = "NOTSET",
    dilations: Ints = (),
    group: int = 1,
    kernel_shape: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
) -> Value:
    geometry = window(x, _kernel(weight, kernel_shape), auto_pad, strides, dilations, pads)
    return convolve_values(g, x, weight, bias, geometry, group)


@operator("ConvTranspose", check=too_many_axes)
def conv_transpose(
    g: Builder,
    x: Value,
    weight: Value,
    bias: Value | None = None,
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
    kernel = _kernel(weight, kernel_shape)
    geometry = transposed_window(
        x, kernel, auto_pad, strides, dilations, pads, output_padding, output_shape
    )
    return convolve_values(g, x, weight, bias, geometry, group, transposed=True)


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
) -> Value:
    return g.batch_norm(x, (scale, bias, mean, variance), epsilon)


@operator("BatchNormalization", since=14, outputs=3)
def batch_norm_14(
    g: Builder,
    x: Value,
    scale: Constant,
    bias: Constant,
    mean: Constant,
    variance: Constant,
    *,
    epsilon: float = 1e-5,
    momentum: float = 0.9,
    training_mode: bool = False,
) -> list[Value]:
    """PyTorch writes the standardised weights of BiT and NFNet in training mode."""
    running = [Value.of(mean), Value.of(variance)]
    if not training_mode:
        return [g.batch_norm(x, (scale, bias, mean, variance), epsilon), *running]
    axes = (0, *range(2, len(x.shape)))
    centred = g.apply("sub", x, own_mean := g.reduce("mean", x, axes))
    deviation = g.linear(g.reduce("l2", centred, axes), (own_mean.size / max(x.size, 1)) ** 0.5)
    own_variance = g.apply("mul", deviation, deviation)
    y = g.apply("div", centred, g.apply("sqrt", g.apply("add", own_variance, epsilon)))
    updated = (
        g.apply("add", g.linear(old, momentum), g.linear(g.reshape(new, old.shape), 1 - momentum))
        for old, new in zip(running, (own_mean, own_variance), strict=True)
    )
    return [g.affine(y, scale, bias), *updated]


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
    if num_groups != channels and scale.shape == (num_groups,):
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
