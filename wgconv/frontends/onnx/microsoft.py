"""The fused operators of the domain com.microsoft, spelled out. The passes fuse them again."""

from typing import Literal

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.quantization import Quantization, dequantize
from wgconv.frontends.onnx import arithmetic, layers, masks, pooling, sampling
from wgconv.frontends.onnx.layers import AutoPad, too_many_axes
from wgconv.frontends.onnx.quantized import MICROSOFT, to_channels_first, to_channels_last
from wgconv.frontends.onnx.table import Floats, Ints, operator
from wgconv.ir import INT32, Value

Activation = Literal[
    "",
    "Clip",
    "Elu",
    "HardSigmoid",
    "HardSwish",
    "LeakyRelu",
    "Relu",
    "Selu",
    "Sigmoid",
    "Softplus",
    "Softsign",
    "Tanh",
    "ThresholdedRelu",
]

# Each one's element-wise function, and the defaults of that function's parameters.
_ACTIVATIONS: dict[str, tuple[str, Floats]] = {
    "Clip": ("clip", (-np.inf, np.inf)),
    "Elu": ("elu", (1.0,)),
    "HardSigmoid": ("hard_sigmoid", (0.2, 0.5)),
    "HardSwish": ("hard_swish", (1 / 6, 0.5)),
    "LeakyRelu": ("leaky_relu", (0.01,)),
    **{name: (name.lower(), ()) for name in ("Relu", "Sigmoid", "Softplus", "Softsign", "Tanh")},
}

operator("SimplifiedLayerNormalization")(layers.rms_norm)
operator("GridSample", domain=MICROSOFT)(sampling.grid_sample)
operator("Trilu", domain=MICROSOFT)(masks.trilu)


def _plus(g: Builder, x: Value, *addends: Value | None) -> Value:
    return g.combine("add", [x, *filter(None, addends)])


def _activated(g: Builder, x: Value, activation: Activation, parameters: Floats) -> Value:
    if not activation:
        return x
    if activation == "Selu":
        return arithmetic.selu(g, x, **dict(zip(("alpha", "gamma"), parameters, strict=False)))
    if activation == "ThresholdedRelu":
        return arithmetic.thresholded_relu(g, x, alpha=(*parameters, 1.0)[0])
    function, defaults = _ACTIVATIONS[activation]
    return g.apply(function, x, *(parameters + defaults[len(parameters) :])[: len(defaults)])


@operator("Gelu", "BiasGelu", domain=MICROSOFT)
def gelu(g: Builder, x: Value, bias: Value | None = None) -> Value:
    return g.apply("gelu", _plus(g, x, bias))


@operator("FastGelu", domain=MICROSOFT)
def fast_gelu(g: Builder, x: Value, bias: Value | None = None) -> Value:
    return g.apply("gelu_tanh", _plus(g, x, bias))


@operator("GemmFastGelu", domain=MICROSOFT)
def gemm_fast_gelu(g: Builder, x: Value, weight: Value, bias: Value | None = None) -> Value:
    return fast_gelu(g, g.matmul(x, weight), bias)


@operator("QuickGelu", domain=MICROSOFT)
def quick_gelu(g: Builder, x: Value, *, alpha: float = 1.702) -> Value:
    return arithmetic.swish(g, x, alpha=alpha)


@operator("BiasAdd", domain=MICROSOFT)
def bias_add(g: Builder, x: Value, bias: Value, skip: Value) -> Value:
    return _plus(g, x, bias, skip)


@operator("BiasSplitGelu", domain=MICROSOFT)
def bias_split_gelu(g: Builder, x: Value, bias: Value) -> Value:
    total = _plus(g, x, bias)
    if not total.shape or total.shape[-1] % 2:
        raise ValueError(f"expected a last axis that has two halves, got shape {total.shape}")
    linear, gate = g.split(total, len(total.shape) - 1, [total.shape[-1] // 2] * 2)
    return g.apply("mul", linear, g.apply("gelu", gate))


def _conv(name: str, channels_last: bool) -> None:
    @operator(name, domain=MICROSOFT, check=too_many_axes)
    def conv(
        g: Builder,
        x: Value,
        weight: Value,
        bias: Value | None = None,
        skip: Value | None = None,
        *,
        activation: Activation = "",
        activation_params: Floats = (),
        auto_pad: AutoPad = "NOTSET",
        dilations: Ints = (),
        group: int = 1,
        kernel_shape: Ints = (),
        pads: Ints = (),
        strides: Ints = (),
    ) -> Value:
        y = layers.conv(
            g,
            to_channels_first(g, x, channels_last),
            to_channels_first(g, weight, channels_last),
            bias,
            auto_pad=auto_pad,
            dilations=dilations,
            group=group,
            kernel_shape=kernel_shape,
            pads=pads,
            strides=strides,
        )
        y = _plus(g, y, skip and to_channels_first(g, skip, channels_last))
        return to_channels_last(g, _activated(g, y, activation, activation_params), channels_last)


_conv("FusedConv", channels_last=False)
_conv("NhwcConv", channels_last=True)


@operator("NhwcMaxPool", domain=MICROSOFT, check=too_many_axes)
def max_pool(
    g: Builder,
    x: Value,
    *,
    kernel_shape: Ints,
    auto_pad: AutoPad = "NOTSET",
    ceil_mode: bool = False,
    dilations: Ints = (),
    pads: Ints = (),
    strides: Ints = (),
    storage_order: bool = False,
) -> Value:
    (y,) = pooling.max_pool(
        g,
        to_channels_first(g, x),
        kernel_shape=kernel_shape,
        auto_pad=auto_pad,
        ceil_mode=ceil_mode,
        dilations=dilations,
        pads=pads,
        strides=strides,
        outputs=1,
    )
    return to_channels_last(g, y)


@operator("CausalConvWithState", domain=MICROSOFT, outputs=2)
def causal_conv(
    g: Builder,
    x: Value,
    weight: Value,
    bias: Value | None = None,
    past: Value | None = None,
    *,
    activation: Literal["none", "silu", "swish"] = "none",
    dilation: int = 1,
    ndim: Literal[1] = 1,
    channels_last: Literal[0] = 0,
    state_window: Literal[0] = 0,
) -> list[Value]:
    """Depthwise. The state is the end of the input, which the next call's first results need."""
    if len(x.shape) != 3 or len(weight.shape) != 3:
        raise ValueError(f"expected 3 axes, but got {x.shape} and weights of {weight.shape}")
    reach = (weight.shape[2] - 1) * dilation
    if past and past.shape != (*x.shape[:2], reach):
        raise ValueError(f"expected a state of shape {(*x.shape[:2], reach)}, got {past.shape}")
    history = g.concat([past, x], 2) if past else g.pad(x, (reach,), (0,))
    y = layers.conv(g, history, weight, bias, dilations=(dilation,), group=x.shape[1])
    state = g.cut(history, {2: range(x.shape[2], history.shape[2])})
    return [y if activation == "none" else g.apply("swish", y), state]


@operator("FusedGemm", domain=MICROSOFT)
def fused_gemm(
    g: Builder,
    a: Value,
    b: Value,
    c: Value | None = None,
    *,
    activation: Activation = "",
    activation_alpha: Floats = (),
    activation_beta: Floats = (),
    activation_gamma: Floats = (),
    alpha: float = 1.0,
    beta: float = 1.0,
    transA: bool = False,
    transB: bool = False,
) -> Value:
    y = arithmetic.gemm(g, a, b, c, alpha=alpha, beta=beta, transA=transA, transB=transB)
    return _activated(g, y, activation, activation_alpha + activation_beta + activation_gamma)


@operator("FusedMatMul", "TransposeMatMul", domain=MICROSOFT)
def fused_matmul(
    g: Builder,
    a: Value,
    b: Value,
    *,
    alpha: float = 1.0,
    transA: bool = False,
    transB: bool = False,
    transBatchA: bool = False,
    transBatchB: bool = False,
) -> Value:
    def arranged(x: Value, rows_come_first: bool, transposed: bool) -> Value:
        order = list(range(len(x.shape)))
        if rows_come_first:
            order[:-1] = order[1:-1] + order[:1]
        if transposed:
            order[-2:] = reversed(order[-2:])
        return g.transpose(x, order) if len(order) > 1 else x

    y = g.matmul(arranged(a, transBatchA, transA), arranged(b, transBatchB, transB))
    return g.linear(y, alpha)


@operator("SkipLayerNormalization", domain=MICROSOFT, outputs=4)
def skip_layer_norm(
    g: Builder,
    x: Value,
    skip: Value,
    scale: Value,
    shift: Value | None = None,
    bias: Value | None = None,
    *,
    epsilon: float = 1e-12,
) -> list[Value]:
    total = _plus(g, x, bias, skip)
    return [*layers.layer_norm(g, total, scale, shift, epsilon=epsilon, outputs=3), total]


@operator("SkipSimplifiedLayerNormalization", domain=MICROSOFT, outputs=4)
def skip_rms_norm(
    g: Builder,
    x: Value,
    skip: Value,
    scale: Value,
    bias: Value | None = None,
    *,
    epsilon: float = 1e-12,
) -> list[Value]:
    total = _plus(g, x, bias, skip)
    mean_square = g.reduce("mean", g.apply("square", total), [-1])
    inverse = g.apply("rsqrt", g.apply("add", mean_square, epsilon))
    mean = g.expand(Value.literal(0.0), inverse.shape)
    return [layers.rms_norm(g, total, scale, epsilon=epsilon), mean, inverse, total]


@operator("EmbedLayerNormalization", domain=MICROSOFT, outputs=3)
def embed_layer_norm(
    g: Builder,
    ids: Value,
    segment_ids: Value | None,
    words: Value,
    positions: Value,
    segments: Value | None,
    scale: Value,
    shift: Value,
    mask: Value | None = None,
    position_ids: Value | None = None,
    *,
    epsilon: float = 1e-12,
    mask_index_type: int = 1,
) -> list[Value]:
    if len(ids.shape) != 2:
        raise ValueError(f"expected tokens of shape (batch, length), got {ids.shape}")
    batch, length = ids.shape
    total = _plus(
        g,
        g.gather(words, 0, ids),
        g.gather(positions, 0, position_ids or Value.literal(np.arange(length))),
        segments and segment_ids and g.gather(segments, 0, segment_ids),
    )
    (y,) = layers.layer_norm(g, total, scale, shift, epsilon=epsilon, outputs=1)
    if mask is None:
        return [y, Value.literal(np.zeros(batch, INT32)), total]
    return [y, g.reduce("sum", g.cast(g.apply("equal", mask, 1), INT32), [1], keep=False), total]


@operator("QEmbedLayerNormalization", domain=MICROSOFT, outputs=2)
def quantized_embed_layer_norm(
    g: Builder,
    ids: Value,
    segment_ids: Value | None,
    words: Value,
    positions: Value,
    segments: Value | None,
    scale: Value,
    shift: Value,
    mask: Value | None,
    words_step: Value,
    positions_step: Value,
    segments_step: Value | None,
    scale_step: Value,
    shift_step: Value,
    words_zero: Value,
    positions_zero: Value,
    segments_zero: Value | None,
    scale_zero: Value,
    shift_zero: Value,
    *,
    epsilon: float = 1e-12,
) -> list[Value]:
    def real(x: Value, step: Value, zero: Value | None) -> Value:
        return dequantize(g, x, Quantization(step, zero))

    return embed_layer_norm(
        g,
        ids,
        segment_ids,
        real(words, words_step, words_zero),
        real(positions, positions_step, positions_zero),
        segments and segments_step and real(segments, segments_step, segments_zero),
        real(scale, scale_step, scale_zero),
        real(shift, shift_step, shift_zero),
        mask,
        epsilon=epsilon,
    )[:2]


@operator("GroupNorm", "SkipGroupNorm", domain=MICROSOFT, outputs=2)
def group_norm(
    g: Builder,
    x: Value,
    scale: Value,
    shift: Value,
    skip: Value | None = None,
    bias: Value | None = None,
    *,
    activation: bool,
    groups: int,
    channels_last: bool = True,
    epsilon: float = 1e-5,
) -> list[Value]:
    """`skip` may have one element for each item and channel. The activation is swish."""
    x = to_channels_first(g, x, channels_last)
    space = (1,) * (len(x.shape) - 2)
    if skip and len(skip.shape) == 2:
        skip = g.reshape(skip, (*skip.shape, *space))
    elif skip:
        skip = to_channels_first(g, skip, channels_last)
    total = _plus(g, x, skip, bias and g.reshape(bias, (-1, *space)))
    y = layers.group_norm(g, total, scale, shift, num_groups=groups, epsilon=epsilon)
    y = g.apply("swish", y) if activation else y
    return [to_channels_last(g, each, channels_last) for each in (y, total)]
