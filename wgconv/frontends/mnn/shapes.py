"""MNN operators that make tensors from the file or from shapes, or give one a new shape."""

from __future__ import annotations

import math

import numpy as np

from wgconv.builder import Builder, axis_of, check_indices
from wgconv.builder.folding import check_size, fold
from wgconv.builder.masks import diagonals
from wgconv.frontends.mnn.external import ExternalWeights
from wgconv.frontends.mnn.fields import DamagedFileError, Fields, choose
from wgconv.frontends.mnn.table import (
    Apply,
    FileNode,
    Format,
    Ints,
    Numbers,
    channels_first,
    channels_last,
    element_type,
    operator,
)
from wgconv.ir import FLOAT, INT32, Array, Constant, Value

_HALF, _BRAIN_FLOAT = 19, 14
# For each element type, the field that holds a constant's data and the type of its items.
_STORAGE = {
    **{1: (7, "f4"), 3: (5, "i4"), 4: (3, "u1"), 6: (4, "i1"), 10: (5, "i4")},
    **{_HALF: (3, "u1"), _BRAIN_FLOAT: (3, "u1")},
}
_FEW = 64
"""Constants of up to so many elements equal any others of the same content."""


def read_blob(blob: Fields, external: ExternalWeights) -> Array:
    shape, code = blob.integers(0), blob.integer(2, 1)
    field, dtype = choose(code, "the element type", _STORAGE)
    (items,) = external.arrays(blob.integers(9, "i8"), [(blob, field, dtype)])
    if code in (_HALF, _BRAIN_FLOAT):
        pairs = items[: items.size // 2 * 2].view("<u2")
        items = pairs.view("<f2") if code == _HALF else (pairs.astype("u4") << 16).view("f4")
    if min(shape, default=0) < 0 or len(shape) > 32 or items.size != math.prod(shape):
        raise DamagedFileError(f"{items.size} elements do not make the shape {shape[:32]}")
    return items.astype(element_type(code), copy=False).reshape(shape)


@operator(Const=11)
def constant(node: FileNode) -> Apply:
    p = node.parameters
    shape = p.integers(0)
    if Format.of(p.byte(1)) is Format.NC4HW4 and len(shape) > 1:
        array = _unpacked(node, shape)
    else:
        array = read_blob(p, node.external)
    value = (
        Value.literal(array) if array.size <= _FEW else Value.of(Constant.of(array), array.dtype)
    )
    return lambda g: value


def _unpacked(node: FileNode, shape: Ints) -> Array:
    """A constant that is stored as [channel / 4][batch][pixel][4]."""
    p, (batch, channels, *plane) = node.parameters, shape
    (items,) = node.external.arrays(p.integers(9, "i8"), [(p, 7, "f4")])
    packed = items.reshape(-1, batch, math.prod(plane), 4).transpose(1, 0, 3, 2)
    return packed.reshape(batch, -1, *plane)[:, :channels].reshape(shape)


@operator(Shape=80)
def shape_of(node: FileNode) -> Apply:
    p = node.parameters
    part = slice(p.integer(1) if p.flag(0) else None, p.integer(3) if p.flag(2) else None)
    as_nhwc = (node.format, node.default_format) == (Format.NC4HW4, Format.NHWC)

    def apply(g: Builder, x: Value) -> Value:
        shape = (x.shape[0], *x.shape[2:], *x.shape[1:2]) if as_nhwc else x.shape
        return _counted(shape[part])

    return apply


@operator(Rank=66, Size=82)
def count(node: FileNode) -> Apply:
    return lambda g, x: _counted(len(x.shape) if node.type == "Rank" else x.size)


def _counted(counts: Ints | int) -> Value:
    if np.any(np.greater(counts, 2**31 - 1)):
        raise ValueError(f"{counts} does not fit 32 bits")
    return Value.literal(counts, INT32)


@operator([0], Fill=27)
def fill(node: FileNode) -> Apply:
    return lambda g, shape, value: g.expand(g.reshape(value, ()), shape)


@operator(ZerosLike=258)
def zeros_like(node: FileNode) -> Apply:
    return lambda g, x: g.expand(Value.literal(0, x.dtype), x.shape)


@operator(EyeLike=147)
def eye_like(node: FileNode) -> Apply:
    def apply(g: Builder, x: Value, offset: Value) -> Value:
        if len(x.shape) != 2:
            raise ValueError(f"expected a matrix, got the shape {x.shape}")
        check_indices(x.size)
        return g.cast(diagonals(g, "equal", x.shape[0], x.shape[1], offset), x.dtype)

    return apply


@operator([0, 1, 2], fractions=[0, 1, 2], Range=65)
def range_(node: FileNode) -> Apply:
    def apply(g: Builder, start: Numbers, stop: Numbers, step: Numbers) -> Value:
        (first,), (end,), (apart,) = start, stop, step
        if not apart or not math.isfinite((end - first) / apart):
            raise ValueError(f"there is no range from {first} to {end} in steps of {apart}")
        check_size((max(math.ceil((end - first) / apart), 0),))
        return fold(_range, first, end, apart, INT32 if isinstance(first, int) else FLOAT)

    return apply


def _range(start: float, stop: float, step: float, dtype: np.dtype[np.generic]) -> Array:
    return np.arange(start, stop, step).astype(dtype)


@operator(ConvertTensor=129)
def convert_tensor(node: FileNode) -> Apply:
    from_nhwc, to_nhwc = node.format is Format.NHWC, node.parameters.byte(1) == Format.NHWC.value
    if from_nhwc == to_nhwc:
        return lambda g, x: x
    return channels_last if to_nhwc else channels_first


@operator([1], Reshape=73)
def reshape(node: FileNode) -> Apply:
    stored = node.parameters.integers(0)
    order = Format.of(node.parameters.byte(1))
    through_nhwc = (node.format, order) == (Format.NC4HW4, Format.NHWC)

    def apply(g: Builder, x: Value, shape: Ints | None = None) -> Value:
        if through_nhwc:
            x = channels_last(g, x)
            shape = (stored[0], *stored[2:], *stored[1:2]) if shape is None else shape
        sizes = stored if shape is None else shape
        if x.size:  # A size of 0 is the input's.
            sizes = tuple(size or x.shape[axis_of(x, axis)] for axis, size in enumerate(sizes))
        y = g.reshape(x, sizes)
        return channels_first(g, y) if through_nhwc else y

    return apply


@operator(Flatten=28)
def flatten(node: FileNode) -> Apply:
    start, end = node.parameters.integer(0), node.parameters.integer(1)

    def apply(g: Builder, x: Value) -> Value:
        outer, rest = x.shape[:start], x.shape[start:]
        if end == 0:
            return g.reshape(x, (math.prod(outer), math.prod(rest)))
        after = axis_of(x, end) + 1
        return g.reshape(x, (*outer, math.prod(x.shape[start:after]), *x.shape[after:]))

    return apply


@operator([1], Squeeze=90)
def squeeze(node: FileNode) -> Apply:
    stored = node.parameters.integers(0)

    def apply(g: Builder, x: Value, axes: Ints = ()) -> Value:
        gone = {axis_of(x, axis) for axis in stored or axes}
        gone = gone or {axis for axis, size in enumerate(x.shape) if size == 1}
        return g.reshape(x, [size for axis, size in enumerate(x.shape) if axis not in gone])

    return apply


@operator([1], Unsqueeze=107)
def unsqueeze(node: FileNode) -> Apply:
    stored = node.parameters.integers(0)
    return lambda g, x, axes=(): g.unsqueeze(x, stored or axes)


@operator([1], ExpandDims=26)
def expand_dims(node: FileNode) -> Apply:
    stored = (node.parameters.integer(2),)
    return lambda g, x, axes=stored: g.unsqueeze(x, axes)


@operator([1], BroadcastTo=120)
def broadcast_to(node: FileNode) -> Apply:
    from_front = node.parameters.integer(0)

    def apply(g: Builder, x: Value, shape: Ints) -> Value:
        ones = (1,) * (len(shape) - len(x.shape)) if from_front else ()
        return g.expand(g.reshape(x, x.shape + ones), shape)

    return apply
