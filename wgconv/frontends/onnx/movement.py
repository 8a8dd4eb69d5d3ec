"""ONNX operators that rearrange elements. They serve tensors and shape arithmetic alike."""

import math
from typing import Literal

from wgconv.builder import Builder, axis_of
from wgconv.execution.steps import Item
from wgconv.frontends.onnx.table import Ints, operator
from wgconv.ir import Array, UnsupportedError, Value
from wgconv.ops.pad import Pad
from wgconv.ops.shuffle import DepthToSpace, SpaceToDepth
from wgconv.rounding import ceil_div

_OPEN_ENDS = (2**31 - 1, 2**63 - 1)
"""A Slice that ends at one of these runs to the end in either direction, as in onnxruntime."""


@operator("Identity")
def identity(g: Builder, x: Item) -> list[Item]:
    return [x]


@operator("Dropout", outputs=2)
def dropout(
    g: Builder,
    x: Value,
    ratio: float = 0.5,
    training_mode: bool = False,
    *,
    seed: int = 0,
    outputs: int,
) -> list[Value]:
    if training_mode and ratio:
        raise UnsupportedError("dropout in training mode is not supported")
    return [x, g.expand(Value.literal(True), x.shape)] if outputs > 1 else [x]


@operator("Reshape")
def reshape(g: Builder, data: Value, shape: Ints, *, allowzero: bool = False) -> Value:
    copies = not allowzero
    if copies and 0 in shape[len(data.shape) :]:
        raise ValueError(f"cannot reshape {data.shape} to {shape}")
    return g.reshape(data, [data.shape[i] if n == 0 and copies else n for i, n in enumerate(shape)])


@operator("Flatten")
def flatten(g: Builder, x: Value, *, axis: int = 1) -> Value:
    if abs(axis) > len(x.shape):
        raise ValueError(f"there is no axis {axis} in the shape {x.shape}")
    return g.reshape(x, (math.prod(x.shape[:axis]), math.prod(x.shape[axis:])))


@operator("Squeeze")
def squeeze(g: Builder, data: Value, axes: Ints = ()) -> Value:
    ones = {axis for axis, size in enumerate(data.shape) if size == 1}
    gone = {axis_of(data, axis) for axis in axes} or ones
    if not gone <= ones:
        raise ValueError(f"cannot squeeze the axes {axes} of the shape {data.shape}")
    return g.reshape(data, [size for axis, size in enumerate(data.shape) if axis not in gone])


@operator("Unsqueeze")
def unsqueeze(g: Builder, data: Value, axes: Ints) -> Value:
    return g.unsqueeze(data, axes)


@operator("Transpose")
def transpose(g: Builder, data: Value, *, perm: Ints = ()) -> Value:
    return g.transpose(data, [axis_of(data, axis) for axis in perm] or range(len(data.shape))[::-1])


@operator("Expand")
def expand(g: Builder, x: Value, shape: Ints) -> Value:
    return g.expand(x, shape)


@operator("Tile")
def tile(g: Builder, x: Value, repeats: Ints) -> Value:
    return g.tile(x, repeats)


@operator("Concat")
def concat(g: Builder, *parts: Value, axis: int) -> Value:
    return g.concat(parts, axis_of(parts[0], axis))


@operator("Split", outputs=None)
def split(
    g: Builder, x: Value, split: Ints = (), *, axis: int = 0, num_outputs: int = 0, outputs: int
) -> list[Value]:
    axis = axis_of(x, axis)
    total = x.shape[axis]
    share = ceil_div(total, outputs)
    sizes = split or [len(range(total)[i * share : (i + 1) * share]) for i in range(outputs)]
    if len(sizes) != outputs or sum(sizes) != total:
        raise ValueError(f"cannot split axis {axis} of {x.shape} into {outputs} parts of {split}")
    return g.split(x, axis, sizes)


@operator("Slice")
def slice_(
    g: Builder, data: Value, starts: Ints, ends: Ints, axes: Ints = (), steps: Ints = ()
) -> Value:
    stops = [None if end in _OPEN_ENDS else end for end in ends]
    return g.slice(data, starts, stops, axes, steps)


@operator("Pad")
def pad(
    g: Builder,
    data: Value,
    pads: Ints,
    value: Array | None = None,
    axes: Ints = (),
    *,
    mode: Literal["constant", "reflect", "edge", "wrap"] = "constant",
) -> Value:
    padded = [axis_of(data, axis) for axis in axes] or range(len(data.shape))
    if len(pads) != 2 * len(padded):
        raise ValueError(f"expected two pads for each of {len(padded)} axes, got {pads}")
    if not any(pads):
        return data
    before, after = [0] * len(data.shape), [0] * len(data.shape)
    for index, axis in enumerate(padded):
        before[axis], after[axis] = pads[index], pads[index + len(padded)]
    fill = value.item() if value is not None and value.size else 0.0
    return g.add(Pad(tuple(before), tuple(after), mode, fill), data)


@operator("CenterCropPad")
def center_crop_pad(g: Builder, x: Value, shape: Ints, *, axes: Ints = ()) -> Value:
    changed = [axis_of(x, axis) for axis in axes] or range(len(x.shape))
    if len(shape) != len(changed) or min(shape, default=0) < 0:
        raise ValueError(f"expected a size for each of {len(changed)} axes, got {shape}")
    excess = [x.shape[axis] - size for axis, size in zip(changed, shape, strict=True)]
    # Crops and pads are both rounded down at the start of an axis.
    before = [-math.trunc(each / 2) for each in excess]
    after = [-each - start for each, start in zip(excess, before, strict=True)]
    return pad(g, x, (*before, *after), axes=tuple(changed))


@operator("DepthToSpace")
def depth_to_space(
    g: Builder, x: Value, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR"
) -> Value:
    return g.add(DepthToSpace(blocksize, mode), x)


@operator("SpaceToDepth")
def space_to_depth(
    g: Builder, x: Value, *, blocksize: int, mode: Literal["DCR", "CRD"] = "DCR"
) -> Value:
    return g.add(SpaceToDepth(blocksize, mode), x)
