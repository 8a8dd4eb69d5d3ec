"""ncnn layers that work element by element, normalise, or reduce axes."""

from __future__ import annotations

import math

import numpy as np

from wgconv.builder import Builder
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.table import Apply, blob_axis, choose, layer, with_channels
from wgconv.frontends.ncnn.weights import Weights
from wgconv.ir import BOOL, FLOAT, Constant, Value
from wgconv.ops.lrn import LRN
from wgconv.ops.normalize import GroupNorm, LayerNorm, Softmax
from wgconv.ops.scan import Cumulative
from wgconv.ops.sort import ArgExtremum

# A layer's function, and the defaults of its parameters 0 and 1.
_ACTIVATIONS: dict[str, tuple[str, tuple[float, ...]]] = {
    "AbsVal": ("abs", ()),
    "BNLL": ("softplus", ()),
    "Clip": ("clip", (-math.inf, math.inf)),
    "ELU": ("elu", (0.1,)),
    "Erf": ("erf", ()),
    "HardSigmoid": ("hard_sigmoid", (0.2, 0.5)),
    "HardSwish": ("hard_swish", (0.2, 0.5)),
    "Mish": ("mish", ()),
    "Sigmoid": ("sigmoid", ()),
    "Softplus": ("softplus", ()),
    "Swish": ("swish", ()),
    "TanH": ("tanh", ()),
}
_UNARY = {
    **dict(enumerate(("abs", "neg", "floor", "ceil", "square", "sqrt", "rsqrt", "exp", "log"))),
    **{9: "sin", 10: "cos", 15: "reciprocal", 16: "tanh", 18: "round", 19: "trunc", 20: "sign"},
    **{11: "tan", 12: "asin", 13: "acos", 14: "atan", 17: "log10", 21: "expm1", 22: "sinh"},
    **{23: "asinh", 24: "cosh", 25: "acosh", 26: "atanh", 27: "log1p"},
}
_BINARY = {
    **dict(enumerate(("add", "sub", "mul", "div", "max", "min", "pow"))),
    **{10: "atan2", 12: "fmod", 14: "logaddexp", 15: "floor_divide", 17: "ieee_remainder"},
}
_SWAPPED = {7: "sub", 8: "div", 9: "pow", 11: "atan2", 13: "fmod", 16: "floor_divide"} | {
    18: "ieee_remainder"
}
_REDUCTIONS = (
    *("sum", "l1", "sum_square", "mean", "max", "min", "prod"),
    *("l1", "l2", "log_sum", "log_sum_exp"),
)
_TOO_OLD = "it was converted when ncnn numbered axes differently: convert the model again"


@layer(*_ACTIVATIONS)
def activation(layer: ParamLayer, weights: Weights) -> Apply:
    kind, defaults = _ACTIVATIONS[layer.type]
    arguments = [layer.settings.number(key, default) for key, default in enumerate(defaults)]
    return lambda g, x: g.apply(kind, x, *arguments)


@layer("SELU")
def selu(layer: ParamLayer, weights: Weights) -> Apply:
    alpha, gamma = layer.settings.number(0, 1.67326324), layer.settings.number(1, 1.050700987)
    return lambda g, x: g.selu(x, alpha, gamma)


@layer("ReLU")
def relu(layer: ParamLayer, weights: Weights) -> Apply:
    slope = layer.settings.number(0)
    return lambda g, x: g.apply("leaky_relu", x, slope) if slope else g.apply("relu", x)


@layer("PReLU")
def prelu(layer: ParamLayer, weights: Weights) -> Apply:
    slopes = weights.plain(layer.settings.size(0))
    return lambda g, x: g.prelu(x, slopes)


@layer("GELU")
def gelu(layer: ParamLayer, weights: Weights) -> Apply:
    kind = "gelu_tanh" if layer.settings.integer(0) else "gelu"
    return lambda g, x: g.apply(kind, x)


@layer("CELU")
def celu(layer: ParamLayer, weights: Weights) -> Apply:
    alpha = layer.settings.number(0, 1)
    return lambda g, x: g.celu(x, alpha)


@layer("Threshold")
def threshold(layer: ParamLayer, weights: Weights) -> Apply:
    limit = layer.settings.number(0)
    return lambda g, x: g.cast(g.apply("greater", x, limit), FLOAT)


@layer("Shrink")
def shrink(layer: ParamLayer, weights: Weights) -> Apply:
    bias, limit = layer.settings.number(0), layer.settings.number(1, 0.5)

    def apply(g: Builder, x: Value) -> Value:
        above = g.apply("where", g.apply("greater", x, limit), g.linear(x, 1, -bias), 0)
        return g.apply("where", g.apply("less", x, -limit), g.linear(x, 1, bias), above)

    return apply


@layer("UnaryOp")
def unary_op(layer: ParamLayer, weights: Weights) -> Apply:
    kind = choose(layer.settings, 0, "the operation", _UNARY)
    if kind == "log10":
        return lambda g, x: g.linear(g.apply("log", x), 1 / math.log(10))
    return lambda g, x: g.apply(kind, x)


@layer("Dropout")
def dropout(layer: ParamLayer, weights: Weights) -> Apply:
    scale = layer.settings.number(0, 1)
    return lambda g, x: g.linear(x, scale)


@layer("Power")
def power(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    exponent, scale, shift = p.number(0, 1), p.number(1, 1), p.number(2)

    def apply(g: Builder, x: Value) -> Value:
        x = g.linear(x, scale, shift)
        return x if exponent == 1 else g.apply("pow", x, exponent)

    return apply


@layer("Exp", "Log")
def exp_or_log(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    base, scale, shift = p.number(0, -1), p.number(1, 1), p.number(2)
    factor = 1.0 if base == -1 else math.log(base)
    if layer.type == "Exp":
        return lambda g, x: g.apply("exp", g.linear(x, scale * factor, shift * factor))
    return lambda g, x: g.linear(g.apply("log", g.linear(x, scale, shift)), 1 / factor)


@layer("BinaryOp")
def binary_op(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    kind = choose(p, 0, "the operation", _BINARY | _SWAPPED)
    swapped = p.integer(0) in _SWAPPED
    with_scalar, number = p.integer(1), Value.literal(p.number(2), np.float32)

    def apply(g: Builder, a: Value, b: Value) -> Value:
        a, b = (g.cast(x, FLOAT) if x.dtype == BOOL else x for x in (a, b))
        return g.apply(kind, b, a) if swapped else g.apply(kind, a, b)

    if with_scalar:
        return lambda g, x: apply(g, x, number)
    return lambda g, a, b: apply(g, _widened(g, a, b), _widened(g, b, a))


def _widened(g: Builder, x: Value, other: Value) -> Value:
    """ncnn lines up the outer axes, but for a vector that does not fit the outermost."""
    ones = (1,) * (len(other.shape) - len(x.shape))
    if len(x.shape) == 2 and x.shape[1] != other.shape[1]:
        return g.reshape(x, (x.shape[0], *ones, x.shape[1]))
    return g.reshape(x, x.shape + ones)


@layer("Eltwise")
def eltwise(layer: ParamLayer, weights: Weights) -> Apply:
    kind = choose(layer.settings, 0, "the operation", ("mul", "add", "max"))
    factors = layer.settings.numbers(1)
    if kind != "add" or not factors:
        return lambda g, *blobs: g.combine(kind, blobs)
    if len(factors) < len(layer.inputs):
        raise ValueError(f"it has {len(factors)} coefficients for {len(layer.inputs)} inputs")
    return lambda g, *blobs: g.combine(kind, list(map(g.linear, blobs, factors)))


@layer("BatchNorm")
def batch_norm(layer: ParamLayer, weights: Weights) -> Apply:
    channels, epsilon = layer.settings.size(0), layer.settings.number(1)
    scale, mean, variance, bias = (weights.plain(channels) for _ in range(4))
    return lambda g, x: g.batch_norm(x, (scale, bias, mean, variance), epsilon)


@layer("Bias")
def bias(layer: ParamLayer, weights: Weights) -> Apply:
    shift = weights.plain(layer.settings.size(0))

    def apply(g: Builder, x: Value) -> Value:
        planes = with_channels(g, x)
        return g.reshape(g.affine(planes, None, _first(shift, planes.shape[1])), x.shape)

    return apply


def _first(vector: Constant, count: int) -> Constant:
    """ncnn reads one element for each channel, and ignores any that are left."""
    return vector.cropped((range(min(count, vector.shape[0])),))


@layer("Scale")
def scale(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    if p.integer(0) == -233:
        return lambda g, x, by: g.apply("mul", x, _widened(g, g.reshape(by, (by.shape[0], -1)), x))
    factors = weights.plain(p.size(0))
    shift = weights.plain(p.size(0)) if p.integer(1) else None
    return lambda g, x: g.affine(x, factors, shift)


@layer("InstanceNorm")
def instance_norm(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    channels, epsilon, affine = p.integer(0), p.number(1, 1e-3), p.integer(2, 1)
    vectors = [weights.plain(channels), weights.plain(channels)] if affine else []

    def apply(g: Builder, x: Value) -> Value:
        planes = with_channels(g, x)
        count = planes.shape[1]
        scale, shift = [_first(vector, count) for vector in vectors] or (None, None)
        return g.reshape(g.add(GroupNorm(count, epsilon, scale, shift), planes), x.shape)

    return apply


@layer("GroupNorm")
def group_norm(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    groups, channels, epsilon, affine = (
        p.size(0, 1),
        p.integer(1),
        p.number(2, 1e-3),
        p.integer(3, 1),
    )
    scale, shift = (weights.plain(channels) if affine else None for _ in range(2))
    return lambda g, x: g.add(GroupNorm(groups, epsilon, scale, shift), x)


@layer("LayerNorm", "RMSNorm")
def layer_norm(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    size, epsilon, affine = p.integer(0), p.number(1, 1e-3), p.integer(2, 1)
    count = 2 if layer.type == "LayerNorm" else 1
    vectors = [weights.plain(size) for _ in range(count)] if affine else []

    def apply(g: Builder, x: Value) -> Value:
        # The inner axes that hold `size` elements, or else all but the channels.
        rank = len(x.shape)
        outermost = min(2, rank - 1) if rank > 3 else rank - 1
        starts = range(rank - 1, outermost, -1)
        first = next((at for at in starts if math.prod(x.shape[at:]) == size), outermost)
        if vectors and math.prod(x.shape[first:]) != size:
            raise ValueError(f"expected inner axes of {size} elements, got the shape {x.shape}")
        axes, shaped = tuple(range(first, rank)), [v.reshaped(x.shape[first:]) for v in vectors]
        if layer.type == "LayerNorm":
            scale, shift = shaped or (None, None)
            return g.add(LayerNorm(axes, epsilon, scale, shift), x)
        return g.combine("mul", [g.rms_norm(x, axes, epsilon), *map(Value.of, shaped)])

    return apply


@layer("Normalize")
def normalize(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    spatial, shared, epsilon = p.integer(0), p.integer(1), p.number(2, 1e-4)
    channels, style = p.integer(4, 1), choose(p, 9, "the epsilon mode", ("sum", "norm", "square"))
    factors = weights.plain(p.size(3))

    def apply(g: Builder, x: Value) -> Value:
        planes = with_channels(g, x)
        axes = [1] if channels else []
        if spatial:
            axes += range(2, len(planes.shape))
        if not axes:
            return x
        if style == "sum":
            norm = g.norm(planes, axes, epsilon)
        else:
            least = epsilon if style == "norm" else math.sqrt(epsilon)
            norm = g.apply("max", g.reduce("l2", planes, axes), least)
        by = Value.of(_first(factors, 1 if shared else planes.shape[1]))
        by = g.reshape(by, (-1,) + (1,) * (len(planes.shape) - 2))
        return g.reshape(g.apply("mul", g.apply("div", planes, norm), by), x.shape)

    return apply


@layer("LRN")
def lrn(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    axes = choose(p, 0, "the region type", ((1,), (2, 3)))
    op = LRN(p.size(1, 5), p.number(2, 1), p.number(3, 0.75), p.number(4, 1), axes, leans_back=True)
    return lambda g, x: g.reshape(g.add(op, with_channels(g, x)), x.shape)


@layer("Softmax")
def softmax(layer: ParamLayer, weights: Weights) -> Apply:
    axis, renumbered = layer.settings.integer(0), layer.settings.integer(1)
    if axis and not renumbered:
        raise ValueError(_TOO_OLD)
    return lambda g, x: g.add(Softmax((blob_axis(x, axis),)), x)


@layer("Reduction", outputs=2)
def reduction(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    kind = choose(p, 0, "the operation", _REDUCTIONS)
    everything, factor, axes = p.integer(1, 1), p.number(2, 1), p.integers(3)
    keep, renumbered = bool(p.integer(4)), p.integer(5)
    if axes and not renumbered:
        raise ValueError(_TOO_OLD)

    # pnnx writes PyTorch's max and min along an axis so, with their indices.
    with_indices = len(layer.outputs) > 1
    if with_indices and (kind not in ("max", "min") or everything or len(axes) != 1):
        raise ValueError("it cannot give 2 outputs")

    def apply(g: Builder, x: Value) -> list[Value]:
        reduced = range(1, len(x.shape)) if everything else [blob_axis(x, axis) for axis in axes]
        results = [g.linear(g.reduce(kind, x, reduced, keep), factor)]
        if with_indices:
            results.append(g.cast(g.add(ArgExtremum(reduced[0], kind == "max"), x), FLOAT))
        return [g.reshape(y, (x.shape[0], *(results[0].shape[1:] or [1]))) for y in results]

    return apply


@layer("MVN")
def mean_variance_norm(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    divides, first_axis, epsilon = p.integer(0), 1 if p.integer(1) else 2, p.number(2, 1e-4)

    def apply(g: Builder, x: Value) -> Value:
        x = with_channels(g, x)
        mean, deviation = _mean_and_deviation(g, x, range(first_axis, len(x.shape)))
        centred = g.apply("sub", x, mean)
        return g.apply("div", centred, g.linear(deviation, 1, epsilon)) if divides else centred

    return apply


@layer("StatisticsPooling")
def statistics_pooling(layer: ParamLayer, weights: Weights) -> Apply:
    count = 2 if layer.settings.integer(0) else 1

    def apply(g: Builder, x: Value) -> Value:
        x = with_channels(g, x)
        statistics = _mean_and_deviation(g, x, range(2, len(x.shape)))[:count]
        return g.reshape(g.concat(statistics, 1), (x.shape[0], count * x.shape[1]))

    return apply


def _mean_and_deviation(g: Builder, x: Value, axes: range) -> list[Value]:
    mean, count = g.reduce("mean", x, axes), math.prod(x.shape[axis] for axis in axes)
    return [mean, g.reduce("l2", g.linear(g.apply("sub", x, mean), max(count, 1) ** -0.5), axes)]


@layer("CumulativeSum")
def cumulative_sum(layer: ParamLayer, weights: Weights) -> Apply:
    axis = layer.settings.integer(0)
    return lambda g, x: g.add(Cumulative("sum", blob_axis(x, axis if len(x.shape) > 2 else 0)), x)


@layer("GLU")
def glu(layer: ParamLayer, weights: Weights) -> Apply:
    axis = layer.settings.integer(0)

    def apply(g: Builder, x: Value) -> Value:
        along = blob_axis(x, axis)
        value, gate = g.split(x, along, [x.shape[along] // 2] * 2)
        return g.apply("mul", value, g.apply("sigmoid", gate))

    return apply
