"""Normalisation layers, as PyTorch runs them in evaluation mode."""

from __future__ import annotations

from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from wgconv.builder import Builder
from wgconv.ir import Constant, Value
from wgconv.nn.arguments import Ints, integer, listed, optional, parameter, picture, real
from wgconv.nn.layer import Layer, LayerOptions
from wgconv.ops import normalize
from wgconv.ops.lrn import LRN


class BatchNorm2d(Layer):
    """(x - running_mean) / sqrt(running_var + eps) * weight + bias, for each channel.

    After a convolution it costs nothing. Weight and bias may be None.
    """

    def __init__(
        self,
        weight: ArrayLike | None,
        bias: ArrayLike | None,
        running_mean: ArrayLike,
        running_var: ArrayLike,
        eps: float = 1e-5,
        **options: Unpack[LayerOptions],
    ) -> None:
        mean = parameter("running_mean", running_mean, ("channels",))
        variance = parameter("running_var", running_var, mean.shape)
        eps = real("eps", eps, least=0)
        least = float(variance.array().min()) + eps
        if not least > 0:
            raise ValueError(f"expected running_var + eps to be positive, got {least}")
        scale = parameter("weight", np.ones(mean.shape) if weight is None else weight, mean.shape)
        shift = parameter("bias", np.zeros(mean.shape) if bias is None else bias, mean.shape)
        (channels,) = mean.shape

        def apply(g: Builder, x: Value) -> Value:
            picture(x, channels)
            return g.batch_norm(x, (scale, shift, mean, variance), eps)

        super().__init__(apply, {"num_features": channels}, options)


class InstanceNorm2d(Layer):
    """Normalise each channel of each picture, then apply a weight and a bias for each channel."""

    def __init__(
        self,
        weight: ArrayLike | None = None,
        bias: ArrayLike | None = None,
        eps: float = 1e-5,
        **options: Unpack[LayerOptions],
    ) -> None:
        scale, shift, channels = _channel_weights(weight, bias)
        eps = real("eps", eps, least=0)

        def apply(g: Builder, x: Value) -> Value:
            return g.add(normalize.GroupNorm(picture(x, channels)[1], eps, scale, shift), x)

        super().__init__(apply, {"eps": eps}, options)


class GroupNorm(Layer):
    """Normalise each group of channels, then apply a weight and a bias for each channel."""

    def __init__(
        self,
        num_groups: int,
        weight: ArrayLike | None = None,
        bias: ArrayLike | None = None,
        eps: float = 1e-5,
        **options: Unpack[LayerOptions],
    ) -> None:
        scale, shift, _ = _channel_weights(weight, bias)
        groups = integer("num_groups", num_groups)
        op = normalize.GroupNorm(groups, real("eps", eps, least=0), scale, shift)
        super().__init__(op, {"num_groups": groups, "eps": eps}, options)


class LayerNorm(Layer):
    """Normalise over the last axes, whose sizes are `normalized_shape`, as the weights' are."""

    def __init__(
        self,
        normalized_shape: Ints,
        weight: ArrayLike | None = None,
        bias: ArrayLike | None = None,
        eps: float = 1e-5,
        **options: Unpack[LayerOptions],
    ) -> None:
        shape = tuple(integer("normalized_shape", n) for n in listed(normalized_shape))
        scale, shift = optional("weight", weight, shape), optional("bias", bias, shape)
        eps = real("eps", eps, least=0)

        def apply(g: Builder, x: Value) -> Value:
            if x.shape[-len(shape) :] != shape:
                raise ValueError(f"expected an input whose shape ends in {shape}, got {x.shape}")
            axes = tuple(range(len(x.shape))[-len(shape) :])
            return g.add(normalize.LayerNorm(axes, eps, scale, shift), x)

        super().__init__(apply, {"normalized_shape": shape, "eps": eps}, options)


class LocalResponseNorm(Layer):
    """x / (k + alpha * the mean of x² over `size` neighbouring channels) ** beta"""

    def __init__(
        self,
        size: int,
        alpha: float = 1e-4,
        beta: float = 0.75,
        k: float = 1.0,
        **options: Unpack[LayerOptions],
    ) -> None:
        numbers = real("alpha", alpha), real("beta", beta), real("k", k)
        op = LRN(integer("size", size), *numbers, leans_back=True)

        super().__init__(op, {"size": size, "alpha": alpha, "beta": beta, "k": k}, options)


def _channel_weights(
    weight: ArrayLike | None, bias: ArrayLike | None
) -> tuple[Constant | None, Constant | None, int | None]:
    """A scale and a shift, and the number of channels if either tells it."""
    scale = optional("weight", weight, ("channels",))
    shift = optional("bias", bias, scale.shape if scale else ("channels",))
    either = scale or shift
    return scale, shift, either.shape[0] if either else None
