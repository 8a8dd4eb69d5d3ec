"""MNN operators that rearrange or pick elements."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Literal

from wgconv.builder import Builder, axis_of, check_indices
from wgconv.builder.indexing import gather_nd, reverse_sequences, scatter_elements, scatter_nd, take
from wgconv.builder.masks import one_hot
from wgconv.frontends.mnn.fields import choose
from wgconv.frontends.mnn.table import Apply, FileNode, Ints, Numbers, on_images, operator
from wgconv.ir import Value
from wgconv.ops.shuffle import DepthToSpace, SpaceToDepth

_CAFFE, _TORCH = 0, 4
_AXIS_PARAMETERS, _BINARY_PARAMETERS = 4, 6
_SCATTER_REDUCTIONS = {-1: "none", 0: "add", 2: "mul", 8: "min", 9: "max"}


@operator([1], Permute=46, Transpose=100)
def transpose(node: FileNode) -> Apply:
    stored = node.parameters.integers(0) if node.type == "Permute" else ()

    def apply(g: Builder, x: Value, order: Ints = ()) -> Value:
        axes = [axis_of(x, axis) for axis in stored or order]
        return g.transpose(x, axes or range(len(x.shape))[::-1])

    return apply


@operator(Concat=10)
def concat(node: FileNode) -> Apply:
    axis = node.parameters.integer(0)

    def apply(g: Builder, first: Value, *others: Value) -> Value:
        parts = [part for part in (first, *others) if part.size] or [first, *others]
        if axis == 0:  # The converter joins the pieces of a shape whatever their ranks.
            like = parts[0].shape
            parts = [
                x if len(x.shape) == len(like) else g.reshape(x, (-1, *like[1:])) for x in parts
            ]
        return g.concat(parts, axis_of(parts[0], axis))

    return apply


@operator(Pack=44)
def pack(node: FileNode) -> Apply:
    axis = node.parameters.integer(1)

    def apply(g: Builder, first: Value, *others: Value) -> Value:
        parts = [g.unsqueeze(part, [axis]) for part in (first, *others)]
        return g.concat(parts, axis_of(parts[0], axis))

    return apply


@operator(Unpack=102)
def unpack(node: FileNode) -> Apply:
    axis = node.parameters.integer(0)

    def apply(g: Builder, x: Value) -> list[Value]:
        along = axis_of(x, axis)
        rest = x.shape[:along] + x.shape[along + 1 :]
        return [g.reshape(part, rest) for part in g.split(x, along, [1] * len(node.outputs))]

    return apply


@operator([1], Slice=83)
def split(node: FileNode) -> Apply:
    p, count = node.parameters, len(node.outputs)
    axis, points, source = p.integer(0), p.integers(1), p.byte(2)

    def apply(g: Builder, x: Value, given: Ints = ()) -> list[Value]:
        along = axis_of(x, axis)
        total = x.shape[along]
        if source == _CAFFE:
            sizes = [end - start for start, end in itertools.pairwise((0, *points, total))]
        elif given or len(points) > 1:
            listed = given or points
            sizes = [total - sum(listed) - 1 if size == -1 else size for size in listed]
        elif source == _TORCH and points:  # One size for all, where the others have a count.
            sizes = [min(points[0], total - index * points[0]) for index in range(count)]
        else:
            sizes = [total // max(*points, count, 1)] * count
        return g.split(x, along, sizes)

    return apply


@operator([1, 2], SliceTf=84)
def slice_by_size(node: FileNode) -> Apply:
    def apply(g: Builder, x: Value, starts: Ints, sizes: Ints) -> Value:
        ranges = {}
        for axis, (total, start, size) in enumerate(zip(x.shape, starts, sizes, strict=True)):
            rest = range(total)[start:]
            ranges[axis] = rest if size == -1 else rest[:size]
        return g.cut(x, ranges)

    return apply


@operator([1, 2, 3, 4], StridedSlice=91)
def strided_slice(node: FileNode) -> Apply:
    p = node.parameters
    open_starts, open_ends, ellipsis, inserted, dropped = map(p.integer, range(2, 7))

    def as_onnx(
        g: Builder, x: Value, starts: Ints, ends: Ints, axes: Ints = (), steps: Ints = ()
    ) -> Value:
        return g.slice(x, starts, ends, axes, steps)

    def as_tensorflow(g: Builder, x: Value, starts: Ints, ends: Ints, steps: Ints = ()) -> Value:
        """Bit i of each mask says something of entry i."""
        ranges: list[range] = []
        shape: list[int] = []
        entries = zip(starts, ends, steps or [1] * len(starts), strict=True)
        for index, (start, end, step) in enumerate(entries):
            bit = 1 << index
            if ellipsis & bit:
                later = sum(not inserted >> i & 1 for i in range(index + 1, len(starts)))
                skipped = x.shape[len(ranges) : len(x.shape) - later]
                ranges += map(range, skipped)
                shape += skipped
            elif inserted & bit:
                shape.append(1)
            else:
                whole = range(x.shape[axis_of(x, len(ranges))])
                first, last = None if open_starts & bit else start, None if open_ends & bit else end
                ranges.append(whole[first:][:1] if dropped & bit else whole[first:last:step])
                shape += [] if dropped & bit else [len(ranges[-1])]
        return g.reshape(g.cut(x, dict(enumerate(ranges))), (*shape, *x.shape[len(ranges) :]))

    return as_onnx if p.integer(7) else as_tensorflow


@operator(Crop=14)
def crop(node: FileNode) -> Apply:
    first, offsets = node.parameters.integer(0, 2), node.parameters.integers(1) or (0,)

    def apply(g: Builder, x: Value, like: Value) -> Value:
        axes = range(axis_of(x, first), len(x.shape))
        starts = offsets * len(axes) if len(offsets) == 1 else offsets
        boxes = zip(axes, starts, like.shape[axes.start :], strict=True)
        return g.cut(x, {axis: range(x.shape[axis])[at : at + size] for axis, at, size in boxes})

    return apply


@operator([1], Reverse=142)
def reverse(node: FileNode) -> Apply:
    def apply(g: Builder, x: Value, axes: Ints) -> Value:
        numbers = (axis_of(x, axis) for axis in axes)
        return g.cut(x, {axis: range(x.shape[axis])[::-1] for axis in numbers})

    return apply


@operator(ReverseSequence=111)
def reverse_sequence_(node: FileNode) -> Apply:
    batch_axis, time_axis = node.parameters.integer(0), node.parameters.integer(1)

    def apply(g: Builder, x: Value, lengths: Value) -> Value:
        if lengths.constant:  # The positions are then a constant too.
            check_indices(x.size)
        return reverse_sequences(g, x, lengths, batch_axis, time_axis)

    return apply


@operator([1], Tile=98)
def tile(node: FileNode) -> Apply:
    return lambda g, x, repeats: g.tile(x, repeats)


@operator([1, 2], fractions=[2], Padding=45)
def padding(node: FileNode) -> Apply:
    modes = ("constant", "reflect", "symmetric", "edge")
    mode = choose(node.parameters.byte(0), "the mode", modes)

    def apply(g: Builder, x: Value, pads: Ints, fill: Numbers = ()) -> Value:
        before, after = pads[: 2 * len(x.shape) : 2], pads[1 : 2 * len(x.shape) : 2]
        if len(after) != len(x.shape):
            raise ValueError(f"expected two counts for each axis of {x.shape}, got {pads}")
        if mode == "symmetric":
            return _mirrored(g, x, before, after)
        return g.pad(x, before, after, mode, *fill[:1])

    return apply


def _mirrored(g: Builder, x: Value, before: Sequence[int], after: Sequence[int]) -> Value:
    """Padded with its mirror image, which repeats the edge."""
    for axis, (size, first, last) in enumerate(zip(x.shape, before, after, strict=True)):
        if not 0 <= min(first, last) <= max(first, last) <= size:
            raise ValueError(f"cannot mirror {first} and {last} positions of {size}")
        head, tail = range(first)[::-1], range(size - last, size)[::-1]
        x = g.concat([g.cut(x, {axis: part}) for part in (head, range(size), tail) if part], axis)
    return x


@operator(DepthToSpace=109, SpaceToDepth=110)
def pixel_shuffle(node: FileNode) -> Apply:
    modes: tuple[Literal["DCR", "CRD"], ...] = ("DCR", "CRD")
    kind = DepthToSpace if node.type == "DepthToSpace" else SpaceToDepth
    op = kind(node.parameters.integer(0), choose(node.parameters.byte(1), "the mode", modes))
    return lambda g, x: on_images(node, g, x, lambda images: g.add(op, images))


@operator([1, 2], SpaceToBatchND=86, BatchToSpaceND=5)
def space_and_batch(node: FileNode) -> Apply:
    """TensorFlow puts these around a convolution to dilate it."""
    stored = [node.parameters.table(field).integers(5) for field in (0, 1)]

    def apply(g: Builder, x: Value, blocks: Ints = stored[0], pads: Ints = stored[1]) -> Value:
        if len(blocks) != 2 or len(pads) != 4 or len(x.shape) != 4 or min(blocks) < 1:
            raise ValueError(f"blocks of {blocks} and margins of {pads} do not suit {x.shape}")

        def to_batch(x: Value) -> Value:
            x = g.pad(x, pads[::2], pads[1::2])
            batch, channels, height, width = x.shape
            rows, columns = height // blocks[0], width // blocks[1]
            cells = g.reshape(x, (batch, channels, rows, blocks[0], columns, blocks[1]))
            return g.reshape(g.transpose(cells, (3, 5, 0, 1, 2, 4)), (-1, channels, rows, columns))

        def to_space(x: Value) -> Value:
            _, channels, rows, columns = x.shape
            cells = g.transpose(g.reshape(x, (*blocks, -1, *x.shape[1:])), (2, 3, 4, 0, 5, 1))
            y = g.reshape(cells, (-1, channels, rows * blocks[0], columns * blocks[1]))
            return g.pad(y, (-pads[0], -pads[2]), (-pads[1], -pads[3]))

        return on_images(node, g, x, to_batch if node.type == "SpaceToBatchND" else to_space)

    return apply


@operator([2], Gather=30, GatherV2=31)
def gather(node: FileNode) -> Apply:
    stored = (node.parameters.integer(0),) if node.parameters_code == _AXIS_PARAMETERS else ()

    def apply(g: Builder, x: Value, indices: Value, axis: Ints = (0,)) -> Value:
        return take(g, x, axis_of(x, *(stored or axis)), indices)

    return apply


@operator([2], GatherElements=152)
def gather_elements(node: FileNode) -> Apply:
    return lambda g, x, indices, axis=(0,): g.gather_elements(x, axis_of(x, *axis), indices)


@operator(GatherND=115)
def gather_by_coordinates(node: FileNode) -> Apply:
    batch_axes = node.parameters.integer(0)

    def apply(g: Builder, x: Value, indices: Value) -> Value:
        # The converter has added each item's place in the batch to its indices.
        merged = axis_of(x, batch_axes) + 1
        return gather_nd(g, g.reshape(x, (math.prod(x.shape[:merged]), *x.shape[merged:])), indices)

    return apply


def _scatter_reduction(node: FileNode) -> str:
    code = node.parameters.integer(0) if node.parameters_code == _BINARY_PARAMETERS else -1
    return choose(code, "the reduction", _SCATTER_REDUCTIONS)


@operator([2], ScatterNd=118)
def scatter_by_coordinates(node: FileNode) -> Apply:
    reduction = _scatter_reduction(node)

    def apply(
        g: Builder, indices: Value, updates: Value, shape: Ints, data: Value | None = None
    ) -> Value:
        data = data or g.expand(Value.literal(0, updates.dtype), shape)
        return scatter_nd(g, data, indices, updates, reduction)

    return apply


@operator([3], ScatterElements=151)
def scatter(node: FileNode) -> Apply:
    reduction = _scatter_reduction(node)

    def apply(g: Builder, data: Value, indices: Value, updates: Value, axis: Ints = (0,)) -> Value:
        return scatter_elements(g, data, axis_of(data, *axis), indices, updates, reduction)

    return apply


@operator([1], OneHot=119)
def one_hot_(node: FileNode) -> Apply:
    axis = node.parameters.integer(1, -1)

    def apply(g: Builder, indices: Value, depth: Ints, on: Value, off: Value) -> Value:
        indices = g.unsqueeze(indices, [axis])
        return g.apply("where", one_hot(g, indices, axis_of(indices, axis), *depth), on, off)

    return apply
