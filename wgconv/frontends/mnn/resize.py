"""MNN's resampling."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from wgconv.builder import Builder, axis_of, check_indices
from wgconv.frontends.mnn.fields import choose
from wgconv.frontends.mnn.table import Apply, FileNode, Format, Numbers, operator
from wgconv.ir import INT32, Array, Shape, Value
from wgconv.ops.resize import Resize
from wgconv.ops.sampling import GridSample, RoiAlign, RoiPool

_MODES = {1: "floor", 2: "linear", 3: "cubic", 4: "round"}
_TRANSFORMS = ("", "corners", "centres", "pytorch", "asymmetric", "tensorflow")


@operator([1], fractions=[1], Interp=35)
def interp(node: FileNode) -> Apply:
    p = node.parameters
    mode = choose(p.integer(4), "the resize type", _MODES)
    if node.static_shape is not None:
        return _static_interp(node, node.static_shape, mode)
    transform = choose(p.byte(10), "the coordinate transform", _TRANSFORMS)
    if not transform:
        centres = p.flag(6) and mode != "floor"
        transform = "centres" if centres else "corners" if p.flag(5) else "asymmetric"
    positions = _Positions(transform, mode)
    stored_sizes = (p.integer(12), p.integer(3), p.integer(2))
    stored_scales = (p.number(11), p.number(1), p.number(0))

    def apply(g: Builder, x: Value, given: Numbers = ()) -> Value:
        axes = _spatial_axes(node, x)
        old = tuple(x.shape[axis] for axis in axes)
        if len(given) == len(x.shape):
            if isinstance(given[0], int):
                return _resized(g, x, dict(enumerate(given)), positions)
            new = dict(enumerate(_scaled(x.shape, given)))
            return _resized(g, x, new, positions, given)
        sizes = tuple(map(int, given)) or stored_sizes[-len(axes) :]
        sizes = sizes if all(sizes) else _scaled(old, stored_scales[-len(axes) :])
        return _resized(g, x, dict(zip(axes, sizes, strict=True)), positions)

    return apply


def _static_interp(node: FileNode, shape: Shape, mode: str) -> Apply:
    """A static model has the step and the first position along each axis of a picture."""
    p = node.parameters
    lines = {2: (p.number(1), p.number(8)), 3: (p.number(0), p.number(7))}
    if len(shape) != 4 or not all(
        abs(number) < 2**24 for line in lines.values() for number in line
    ):
        raise ValueError(f"cannot resize to {shape} by {list(lines.values())}")

    def apply(g: Builder, x: Value) -> Value:
        for axis, (step, start) in lines.items():
            scales = tuple(1 / step if each == axis and step > 0 else 1 for each in range(4))
            x = _resized(g, x, {axis: shape[axis]}, _Positions("", mode, (step, start)), scales)
        return x

    return apply


@operator(Resize=74)
def resize(node: FileNode) -> Apply:
    scales = (node.parameters.number(1), node.parameters.number(0))

    def apply(g: Builder, x: Value) -> Value:
        axes = _spatial_axes(node, x)
        sizes = _scaled(tuple(x.shape[axis] for axis in axes), scales)
        return _resized(
            g, x, dict(zip(axes, sizes, strict=True)), _Positions("asymmetric", "linear")
        )

    return apply


@operator(GridSample=604)
def grid_sample(node: FileNode) -> Apply:
    p = node.parameters
    if p.flag(3):
        raise ValueError("its gradient is not supported")
    mode = choose(p.byte(0), "the mode", ("linear", "nearest"))
    padding = choose(p.byte(1), "the padding", ("zeros", "border", "reflection"))
    op = GridSample(mode, padding, p.flag(2))
    return lambda g, x, grid: g.add(op, x, grid)


@operator(ROIPooling=76, ROIAlign=143)
def pool_boxes(node: FileNode) -> Apply:
    """Without a third input, each box begins with the number of its image."""
    p = node.parameters
    if p.flag(6):
        raise ValueError("its gradient is not supported")
    size, scale = (p.integer(1), p.integer(0)), p.number(2)
    op: RoiPool | RoiAlign = RoiPool(size, scale)
    if node.type == "ROIAlign":
        choose(p.byte(5, 1), "the type of pooling", {1: "average"})
        op = RoiAlign(size, scale, max(p.integer(3, -1), 0), p.flag(4))

    def apply(g: Builder, x: Value, boxes: Value, images: Value | None = None) -> Value:
        boxes = g.reshape(boxes, (boxes.size // (4 if images else 5), 4 if images else 5))
        if images is None:
            images, boxes = g.split(boxes, 1, [1, 4])
        indices = g.cast(g.reshape(images, (images.size,)), INT32)
        return g.add(op, x, boxes, g.wrap_index(indices, x.shape[axis_of(x, 0)]))

    return apply


def _spatial_axes(node: FileNode, x: Value) -> range:
    rank = len(x.shape)
    return range(1, rank - 1) if node.format is Format.NHWC else range(2, rank)


def _scaled(sizes: Shape, scales: Numbers) -> Shape:
    if not all(0 < scale < 2**31 for scale in scales):
        raise ValueError(f"cannot resize by {scales}")
    pairs = zip(sizes, scales, strict=True)
    return tuple(int(np.float32(size) * np.float32(scale)) for size, scale in pairs)


def _resized(
    g: Builder, x: Value, sizes: dict[int, int], locate: _Positions, scales: Numbers = ()
) -> Value:
    if min((*sizes.values(), *x.shape[1:]), default=0) < 1:
        raise ValueError(f"cannot resize {x.shape} to {tuple(sizes.values())}")
    shape = tuple(sizes.get(axis, size) for axis, size in enumerate(x.shape))
    check_indices(max(shape))
    kind = locate.mode if locate.mode in ("linear", "cubic") else "nearest"
    return g.add(Resize(shape, kind, scales or None, rounding="floor", locate=locate), x)


@dataclass(frozen=True)
class _Positions:
    """Where each result along an axis is read, found in float32 as MNN does."""

    transform: str
    mode: str
    stored: tuple[float, float] | None = None
    """The step and the start, in place of those of a transform."""

    def __call__(self, old: int, new: int, scale: float | None) -> Array:
        single, half, transform = np.float32, np.float32(0.5), self.transform
        step = single(old) / single(new) if scale is None else single(1) / single(scale)
        if transform == "corners":
            step = single(old - 1) / single(max(new - 1, 1))
        centred = transform == "centres" or (transform == "pytorch" and new > 1)
        start = half * step - half if centred else half * step * (transform == "tensorflow")
        if self.stored:
            step, start = map(single, self.stored)
        positions = np.arange(new, dtype=single) * step + start
        if self.mode == "cubic":  # It rounds toward zero to find the taps, which moves those below.
            return np.where(positions < 0, positions + 1, positions)
        return positions + single(0.499) if self.mode == "round" else positions
