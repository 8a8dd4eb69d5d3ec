"""The builder's reductions, and the normalisations that are made of them."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np

from wgconv.builder.movement import MovementBuilder
from wgconv.builder.nodes import axis_of
from wgconv.ir import (
    Array,
    Constant,
    Value,
)
from wgconv.ops.normalize import LayerNorm
from wgconv.ops.pad import Pad
from wgconv.ops.reduce import Reduce


class NormalizationBuilder(MovementBuilder):
    """Adds reductions and normalisations."""

    def reduce(self, kind: str, x: Value, axes: Iterable[int], keep: bool = True) -> Value:
        axes = sorted({axis_of(x, axis) for axis in axes})
        if not x.shape:
            return self.reshape(self.reduce(kind, self.reshape(x, (1,)), [0]), ())
        y = self.add(Reduce(kind, tuple(axes)), x)
        return y if keep else self.reshape(y, [n for i, n in enumerate(y.shape) if i not in axes])

    def norm(self, x: Value, axes: Sequence[int], epsilon: float) -> Value:
        """`sqrt(sum(x * x) + epsilon)`, with no square stored: in fp16 they overflow at 256."""
        zeros, axis = (0,) * len(x.shape), axis_of(x, axes[0])
        one_more = tuple(int(each == axis) for each in range(len(x.shape)))
        pad = Pad(zeros, one_more, "constant", math.sqrt(epsilon))
        return self.reduce("l2", self.add(pad, self.reduce("l2", x, axes)), [axis])

    def rms_norm(self, x: Value, axes: Sequence[int], epsilon: float) -> Value:
        return self.add(LayerNorm(tuple(axes), epsilon, centred=False), x)

    def batch_norm(self, x: Value, statistics: Sequence[Constant], epsilon: float) -> Value:
        """`statistics` are the scale, bias, mean and variance of each channel."""
        shape = statistics[0].shape
        if any(weight.shape != shape for weight in statistics):
            raise ValueError(f"expected like vectors, got {[w.shape for w in statistics]}")
        scale = Constant(shape, _norm_scale, (*statistics, epsilon))
        return self.affine(x, scale, Constant(shape, _norm_shift, (*statistics, epsilon)))


def _norm_scale(scale: Array, bias: Array, mean: Array, variance: Array, epsilon: float) -> Array:
    deviation = np.sqrt(variance.astype(np.float64) + epsilon)
    # A dead channel of a model without epsilon is divided by a small number, as ncnn does.
    return (scale / np.where(deviation == 0, 1e-4, deviation)).astype(np.float32)


def _norm_shift(scale: Array, bias: Array, mean: Array, variance: Array, epsilon: float) -> Array:
    shift = bias - mean.astype(np.float64) * _norm_scale(scale, bias, mean, variance, epsilon)
    return np.asarray(shift, np.float32)
