"""ncnn layers that rearrange elements."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np

from wgconv.builder import Builder, axis_of, check_indices
from wgconv.builder.masks import diagonals
from wgconv.frontends.ncnn.expression import ShapeExpression
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.table import (
    LETTERS,
    Apply,
    blob_axes,
    blob_axis,
    blob_sizes,
    choose,
    layer,
    same_batch,
    with_channels,
)
from wgconv.frontends.ncnn.weights import Weights
from wgconv.ir import BOOL, INT32, Constant, Shape, Value
from wgconv.ops.shuffle import DepthToSpace, SpaceToDepth

_UNSET, _NO_BATCH = -233, 233
_BYTES = 3
"""The encoding in which pnnx writes booleans."""

# For each order type, the old axes that become w, h and so on outward.
_ORDERS = {
    2: ["w"] * 24,
    3: ["wh", "hw"],
    4: ["whc", "hwc", "wch", "cwh", "hcw", "chw"],
    5: [
        *("whdc", "hwdc", "wdhc", "dwhc", "hdwc", "dhwc", "whcd", "hwcd"),
        *("wchd", "cwhd", "hcwd", "chwd", "wdch", "dwch", "wcdh", "cwdh"),
        *("dcwh", "cdwh", "hdcw", "dhcw", "hcdw", "chdw", "dchw", "cdhw"),
    ],
}


@layer("Split", outputs=math.inf)
def split(layer: ParamLayer, weights: Weights) -> Apply:
    return lambda g, x: [x] * len(layer.outputs)


@layer("Noop", "DeepCopy", "Packing", outputs=math.inf)
def noop(layer: ParamLayer, weights: Weights) -> Apply:
    layer.settings.ignore(*layer.settings.values)
    if len(layer.outputs) > len(layer.inputs):
        raise ValueError(f"it cannot give {len(layer.outputs)} outputs")
    return lambda g, *blobs: blobs


@layer("Cast")
def cast(layer: ParamLayer, weights: Weights) -> Apply:
    for key in (0, 1):
        choose(layer.settings, key, "the element type", dict.fromkeys((0, 1, 2, 4)))
    return lambda g, x: x


@layer("MemoryData")
def memory_data(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    shape = [size for key in (2, 11, 1, 0) if (size := p.integer(key))]
    readers: dict[int, Callable[..., Constant]] = {
        0: weights.tagged,
        1: weights.plain,
        _BYTES: weights.octets,
    }
    read = choose(p, 21, "the encoding", readers, default=1)
    if not shape:  # It has nothing in the file, and its one element is undefined.
        return lambda g: Value.literal([[0]], "float32")
    stored = read(1, *shape)
    if p.integer(21) != _BYTES:
        return lambda g: Value.of(stored)
    if weights.fault is None and stored.array().max() > 1:
        raise ValueError("the file does not tell whether its bytes have a sign")
    return lambda g: g.cast(Value.of(stored, np.dtype("uint8")), BOOL)


@layer("Concat")
def concat(layer: ParamLayer, weights: Weights) -> Apply:
    axis = layer.settings.integer(0)
    if _is_along_batch(layer, axis):
        return lambda g, *blobs: g.concat(blobs, 0)
    return lambda g, *blobs: g.concat(same_batch(g, blobs), blob_axis(blobs[0], axis))


@layer("Slice", outputs=math.inf)
def slice_(layer: ParamLayer, weights: Weights) -> Apply:
    p, count = layer.settings, len(layer.outputs)
    shares, axis, cuts = p.integers(0), p.integer(1), p.integers(2)
    along_batch = _is_along_batch(layer, axis)
    if (len(cuts) + 1 if cuts else len(shares)) < count:
        raise ValueError(f"it has too few slices for its {count} outputs")

    def apply(g: Builder, x: Value) -> list[Value]:
        along = 0 if along_batch else blob_axis(x, axis)
        total = x.shape[along]
        ends = [cut + total if cut < 0 else cut for cut in cuts[: count - 1]] + [total]
        sizes: list[int] = []
        for index in range(count):
            if cuts:
                sizes.append(ends[index] - sum(sizes))
            elif shares[index] == _UNSET:
                sizes.append((total - sum(sizes)) // (count - index))
            else:
                sizes.append(shares[index])
        return g.split(x, along, sizes)

    return apply


def _is_along_batch(layer: ParamLayer, axis: int) -> bool:
    """pnnx writes this axis, which ncnn lacks. Only the name tells if it adds or drops one too."""
    if axis == _UNSET and layer.name.startswith(("stack", "unbind")):
        raise ValueError("pnnx has not written where the batch lies after it")
    return axis == _UNSET


@layer("Crop")
def crop(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    offsets, limits, margins = (
        dict(zip("whdc", map(p.integer, keys), strict=True))
        for keys in ((0, 1, 13, 2), (3, 4, 14, 5), (6, 7, 15, 8))
    )
    lists = [p.integers(key) for key in (9, 10, 11)]
    expressions = [ShapeExpression(p.text(key)) for key in (19, 20, 21)]
    if offsets["w"] == _UNSET:
        raise ValueError("a region that is computed at run time is not supported")

    def apply(g: Builder, x: Value, *others: Value) -> Value:
        if expressions[0] and expressions[1]:
            blobs = [blob_sizes(blob) for blob in (x, *others)]
            return _cut_by_lists(g, x, *(each.evaluate(blobs) for each in expressions))
        if lists[0] and lists[1]:
            return _cut_by_lists(g, x, *lists)
        ranges = {}
        for letter, axis in blob_axes(x).items():
            start = offsets[letter]
            size = x.shape[axis] - start - margins[letter]
            if others and (letter != "c" or len(others[0].shape) == len(x.shape)):
                size = blob_sizes(others[0])[letter]
            elif not others and limits[letter] not in (_UNSET, 0):
                size = min(size, limits[letter])
            if start < 0 or size < 1 or start + size > x.shape[axis]:
                raise ValueError(f"cannot take {size} from {start} on, along {letter} of {x.shape}")
            ranges[axis] = range(start, start + size)
        return g.cut(x, ranges)

    return apply


def _cut_by_lists(
    g: Builder, x: Value, starts: Sequence[int], ends: Sequence[int], axes: Sequence[int]
) -> Value:
    ranges = {}
    for number, start, end in zip(axes or range(len(x.shape) - 1), starts, ends, strict=False):
        axis = blob_axis(x, number)
        first, last = None if start == _UNSET else start, None if end in (0, _UNSET) else end
        ranges[axis] = range(x.shape[axis])[first:last]
    return g.cut(x, ranges)


@layer("CopyTo")
def copy_to(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    offsets = dict(zip("whdc", map(p.integer, (0, 1, 13, 2)), strict=True))
    starts, axes = p.integers(9), p.integers(11)

    def apply(g: Builder, x: Value, part: Value) -> Value:
        x, part = same_batch(g, [x, part])
        part = g.unsqueeze(part, range(1, 1 + len(x.shape) - len(part.shape)))
        if part.shape == x.shape:
            return part
        corner = [0, *(0 if starts else offsets[letter] for letter in blob_axes(x))]
        for number, start in zip(axes or range(len(x.shape) - 1), starts, strict=False):
            axis = blob_axis(x, number)
            corner[axis] = 0 if start == _UNSET else start + x.shape[axis] * (start < 0)
        rest = tuple(a - b - c for a, b, c in zip(x.shape, part.shape, corner, strict=True))
        if min(*corner, *rest) < 0:
            raise ValueError(f"the shape {part.shape} at {tuple(corner)} is not within {x.shape}")
        inside = g.pad(g.expand(Value.literal(True), part.shape[1:]), (*corner[1:],), rest[1:])
        return g.apply("where", inside, g.pad(part, (*corner,), rest), x)

    return apply


@layer("Diag")
def diag(layer: ParamLayer, weights: Weights) -> Apply:
    offset = layer.settings.integer(0)
    row, column = max(-offset, 0), max(offset, 0)

    def apply(g: Builder, x: Value) -> Value:
        if len(x.shape) == 2:
            size = x.shape[1] + abs(offset)
            on_it = diagonals(g, "equal", size, size, Value.literal(offset, INT32))
            return g.apply("where", on_it, g.unsqueeze(g.pad(x, (column,), (row,)), [1]), 0)
        height, width = x.shape[-2:]
        count, first = max(min(height - row, width - column), 0), row * width + column
        flat = g.reshape(x, (x.shape[0], height * width))
        return g.cut(flat, {1: range(height * width)[first :: width + 1][:count]})

    return apply


@layer("Padding")
def padding(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    top, bottom, left, right, front, behind = map(p.integer, (0, 1, 2, 3, 7, 8))
    modes: tuple[Literal["constant", "edge", "reflect"], ...] = ("constant", "edge", "reflect")
    mode, fill = choose(p, 4, "the padding type", modes), p.number(5)
    fills = Value.of(weights.plain(p.integer(6))) if p.integer(6) else None
    if _UNSET in (top, bottom, left, right) or (fills and (front or behind)):
        raise ValueError(
            "run-time padding, and new channels with their own values, are unsupported"
        )

    def apply(g: Builder, x: Value) -> Value:
        rank = len(x.shape)
        before = (0, front, top, left)[1 - rank :]
        after = (0, behind, bottom, right)[1 - rank :]
        if not (fills and mode == "constant" and rank > 3):
            return g.pad(x, before, after, mode, fill)
        inside = g.pad(g.expand(Value.literal(True), x.shape[2:]), before[1:], after[1:])
        by_channel = g.reshape(fills, (-1,) + (1,) * (rank - 2))
        return g.apply("where", inside, g.pad(x, before, after), by_channel)

    return apply


@layer("Reshape")
def reshape(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    given = {
        letter: p.integer(key, _UNSET) for letter, key in zip("whcd", (0, 1, 2, 11), strict=True)
    }
    dims = [*given.values(), _UNSET].index(_UNSET)
    expression = ShapeExpression(p.text(6))
    if not (dims or expression):
        raise ValueError("it has no shape")
    batch_from, batch_to = p.integer(12, _NO_BATCH), p.integer(13, _NO_BATCH)

    def apply(g: Builder, x: Value, *others: Value) -> Value:
        if expression:
            sizes = expression.evaluate([blob_sizes(blob) for blob in (x, *others)])[::-1]
        else:
            sizes = tuple(given[letter] for letter in LETTERS[dims + 1])
        if batch_from != _NO_BATCH or batch_to != _NO_BATCH:
            return _reshape_with_batch(g, x, sizes, batch_from, batch_to)
        if len(sizes) + 1 not in LETTERS:
            raise ValueError(f"a blob cannot have the shape {sizes}")
        old = blob_sizes(x)
        shape = [n or old[k] for k, n in zip(LETTERS[len(sizes) + 1], sizes, strict=True)]
        rest = math.prod(x.shape[1:]) // abs(math.prod(shape))
        return g.reshape(x, (x.shape[0], *(rest if size == -1 else size for size in shape)))

    return apply


def _reshape_with_batch(g: Builder, x: Value, sizes: Shape, source: int, target: int) -> Value:
    """The batch takes part as the axis `source` of the input and `target` of the output."""
    if source == _NO_BATCH:
        x = g.reshape(x, x.shape[1:])
    else:
        order = list(range(1, len(x.shape)))
        order.insert(axis_of(x, source), 0)
        x = g.transpose(x, order)
    y = g.reshape(x, [size or x.shape[axis] for axis, size in enumerate(sizes)])
    if target == _NO_BATCH:
        return g.unsqueeze(y, [0])
    batch = axis_of(y, target)
    return g.transpose(y, [batch, *(axis for axis in range(len(sizes)) if axis != batch)])


@layer("Flatten")
def flatten(layer: ParamLayer, weights: Weights) -> Apply:
    return lambda g, x: g.reshape(x, (x.shape[0], math.prod(x.shape[1:])))


@layer("Squeeze")
def squeeze(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    letters = [letter for letter, key in zip("whdc", (0, 1, 11, 2), strict=True) if p.integer(key)]
    axes = p.integers(3)

    def apply(g: Builder, x: Value) -> Value:
        by_letter = [axis for letter, axis in blob_axes(x).items() if letter in letters]
        gone = [blob_axis(x, axis) for axis in axes] or by_letter
        kept = [size for axis, size in enumerate(x.shape[1:], 1) if size != 1 or axis not in gone]
        return g.reshape(x, (x.shape[0], *(kept or [1])))

    return apply


@layer("ExpandDims")
def expand_dims(layer: ParamLayer, weights: Weights) -> Apply:
    axes = [axis + 1 if axis >= 0 else axis for axis in layer.settings.integers(3)]
    return lambda g, x: g.unsqueeze(x, axes)


@layer("Permute")
def permute(layer: ParamLayer, weights: Weights) -> Apply:
    order_type = choose(layer.settings, 0, "the order type", range(24))

    def apply(g: Builder, x: Value) -> Value:
        axes, orders = blob_axes(x), _ORDERS[len(x.shape)]
        if order_type >= len(orders):
            raise ValueError(f"there is no order type {order_type} for the shape {x.shape}")
        return g.transpose(x, [0, *(axes[letter] for letter in orders[order_type][::-1])])

    return apply


@layer("Flip")
def flip(layer: ParamLayer, weights: Weights) -> Apply:
    numbers = layer.settings.integers(0)

    def apply(g: Builder, x: Value) -> Value:
        axes = (blob_axis(x, number) for number in numbers)
        return g.cut(x, {axis: range(x.shape[axis])[::-1] for axis in axes})

    return apply


@layer("Tile")
def tile(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    axis, count, repeats = p.integer(0), p.size(1, 1), p.integers(2)

    def apply(g: Builder, x: Value) -> Value:
        if not repeats:
            return g.tile(x, [count if i == blob_axis(x, axis) else 1 for i in range(len(x.shape))])
        x = g.unsqueeze(x, range(1, len(repeats) + 2 - len(x.shape)))
        return g.tile(x, (1,) * (len(x.shape) - len(repeats)) + repeats)

    return apply


@layer("PixelShuffle", "Reorg")
def pixel_shuffle(layer: ParamLayer, weights: Weights) -> Apply:
    modes: tuple[Literal["CRD", "DCR"], ...] = ("CRD", "DCR")
    block, mode = layer.settings.size(0, 1), choose(layer.settings, 1, "the mode", modes)
    if layer.type == "PixelShuffle":
        return lambda g, x: g.add(DepthToSpace(block, mode), with_channels(g, x))

    def apply(g: Builder, x: Value) -> Value:
        x = with_channels(g, x)
        whole_blocks = {axis: range(x.shape[axis] // block * block) for axis in (2, 3)}
        return g.add(SpaceToDepth(block, mode), g.cut(x, whole_blocks))

    return apply


@layer("YoloV5Focus")
def focus(layer: ParamLayer, weights: Weights) -> Apply:
    """Not one of ncnn's own: programs register it for YOLOv5's first, strided slices."""

    def apply(g: Builder, x: Value) -> Value:
        _, _, height, width = x.shape
        corners = ((0, 0), (1, 0), (0, 1), (1, 1))
        boxes = (
            {2: range(y, height - 1 + y, 2), 3: range(x, width - 1 + x, 2)} for y, x in corners
        )
        return g.concat([g.cut(x, box) for box in boxes], 1)

    return apply


@layer("ShuffleChannel")
def shuffle_channel(layer: ParamLayer, weights: Weights) -> Apply:
    group, reverse = layer.settings.size(0, 1), layer.settings.integer(1)

    def apply(g: Builder, x: Value) -> Value:
        channels = x.shape[1]
        if channels % group:
            raise ValueError(f"{channels} channels do not make {group} groups")
        step = group if reverse else channels // group
        check_indices(channels)
        return g.index_select(x, 1, np.arange(channels).reshape(-1, step).T)

    return apply
