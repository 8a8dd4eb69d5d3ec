"""What follows the main work of a kernel: a scale and a shift, and an activation."""

from __future__ import annotations

import numpy as np

from wgconv.ir.constants import Array, Constant, Shape
from wgconv.ir.op import Emitter, Layout, Operand, Region
from wgconv.ops.activation import Activation
from wgconv.ops.shapes import broadcast, broadcast_region
from wgconv.ops.walk import View


def fused(activation: Activation | None) -> Activation:
    """The activation that a kernel applies last."""
    if activation is not None and activation.slopes is not None:
        raise ValueError("slopes for each channel can be fused only into a convolution")
    return activation or Activation()


def scale_and_shift(
    emitter: Emitter, scale: Constant | None, shift: Constant | None, shape: Shape
) -> tuple[View, int]:
    """Both weights in one float32 buffer: the scales over `shape`, and how far on shifts lie."""
    common = broadcast((), *(weight.shape for weight in (scale, shift) if weight))
    distance = int(np.prod(common))
    both = Constant((2, *common), _stacked, (scale, shift, common))
    scales = Operand(emitter.constant(both, "float32"), common, Layout.ROW_MAJOR, half=False)
    view = View.of(scales, shape)
    return View(view.strides, buffer=view.buffer, jumps=(distance,)), distance


def reshaped(weight: Constant | None, shape: Shape) -> Constant | None:
    return weight and Constant(shape, np.reshape, (weight, shape))


def cropped(weight: Constant | None, region: Region) -> Constant | None:
    """The part of a weight that broadcasting spreads over `region`."""
    if weight is None:
        return None
    box = broadcast_region(weight.shape, region)
    shape = tuple(map(len, box))
    return weight if shape == weight.shape else Constant(shape, _box, (weight, box))


def check_channels(name: str, shape: Shape, *weights: Constant | None) -> None:
    if len(shape) < 2:
        raise ValueError(f"{name} expects a batch axis and a channel axis, but got shape {shape}")
    for weight in weights:
        if weight and weight.shape != shape[1:2]:
            raise ValueError(
                f"{name} has weights of shape {weight.shape}, so it expects that many channels "
                f"on axis 1, but got shape {shape}"
            )


def _stacked(scale: Array | None, shift: Array | None, shape: Shape) -> Array:
    both = np.empty((2, *shape), np.float32)
    both[0] = 1 if scale is None else scale
    both[1] = 0 if shift is None else shift
    return both


def _box(array: Array, box: Region) -> Array:
    return array[tuple(slice(span.start, span.stop) for span in box)]
