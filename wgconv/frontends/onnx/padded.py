"""Which ONNX operators go on with a padded tensor, and where its padding lies afterwards.

A rule has the parameters of its operator's row, of which it names those that it needs. It gives
None where the operator needs the exact tensor. That ends the segment: see execution/tracing.py.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from wgconv.builder import Builder, axis_of
from wgconv.builder.folding import constant_of
from wgconv.builder.indexing import indices_of_rows, scatter_along
from wgconv.builder.padded import (
    Padded,
    PaddedLength,
    Sizes,
    at_capacity,
    checked_indices,
    concat,
    gather,
    padded,
    sizes_between,
)
from wgconv.execution.steps import Traced
from wgconv.frontends.onnx.padded_calls import PaddedCall, on_padded
from wgconv.frontends.onnx.table import Ints
from wgconv.ir import BOOL, FLOAT, INT64, Array, DType, Value

MaybePadded = Value | Padded

_OUTSIDE = -1024
"""A box that lies there has no pixels to read."""


@on_padded("Identity", "Cast", "Clip", "Where", "Add", "Sub", "Mul", "Div", "Mod", "Min", "Max")
@on_padded("Neg", "Abs", "Sqrt", "Exp", "Log", "Floor", "Ceil", "Round", "Sin", "Cos")
@on_padded("Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Not", "And", "Or")
@on_padded("Xor", "Relu", "Sigmoid", "Tanh")
def _elementwise(call: PaddedCall, *operands: MaybePadded, **_: Any) -> Padded | None:
    first, after = call.padded[0], call.padded[0].axes_after
    if not all(_broadcasts(x, first.length, after) for x in call.inputs):
        return None
    divisor = call.inputs[-1] if call.type in ("Div", "Mod") else None
    if isinstance(divisor, Padded) and divisor.value.dtype != FLOAT:
        result = call.at_capacity(b=divisor.filled(call.g, 1))
    else:
        result = call.at_capacity()
    return Padded(result, len(result.shape) - 1 - after, first.count)


@on_padded("Transpose")
def _transpose(call: PaddedCall, data: Padded, perm: Ints) -> Padded:
    order = [axis_of(data.value, axis) for axis in perm]
    axis = order.index(data.axis) if perm else data.axes_after
    return Padded(call.at_capacity(), axis, data.count)


@on_padded("Unsqueeze")
def _unsqueeze(call: PaddedCall, data: Padded, axes: Ints) -> Padded:
    result = call.at_capacity()
    new = {axis_of(result, axis) for axis in axes}
    old = [axis for axis in range(len(result.shape)) if axis not in new]
    return Padded(result, old[data.axis], data.count)


@on_padded("ReduceMax")
def _maximum(call: PaddedCall, data: Padded, axes: Ints, **others: Any) -> MaybePadded | None:
    result = _reduction(call, data, axes, **others)
    if result or others["noop_with_empty_axes"]:
        return result
    largest: Value = call.at_capacity(data=data.filled(call.g, _lowest(data.value.dtype)))
    return largest


@on_padded("Squeeze", "ReduceMin", "ReduceSum", "ReduceMean")
def _reduction(
    call: PaddedCall, data: Padded, axes: Sequence[int], keepdims: bool = False, **_: Any
) -> Padded | None:
    gone = {axis_of(data.value, axis) for axis in axes}
    if not gone or data.axis in gone:
        return None
    earlier = 0 if keepdims else sum(axis < data.axis for axis in gone)
    return Padded(call.at_capacity(), data.axis - earlier, data.count)


@on_padded("ArgMax", "ArgMin")
def _arg_extremum(
    call: PaddedCall, x: Padded, axis: int, keepdims: bool, **_: Any
) -> Padded | None:
    return _reduction(call, x, [axis], keepdims)


@on_padded("Flatten")
def _flatten(call: PaddedCall, x: Padded, axis: int) -> Padded | None:
    return _regrouped(call.g, x, call.at_capacity(), int(x.axis >= len(x.value.shape[:axis])))


@on_padded("Reshape")
def _reshape(call: PaddedCall, data: MaybePadded, shape: Ints | Sizes, **_: Any) -> Padded | None:
    if not isinstance(data, Padded):
        return None
    if isinstance(shape, Sizes):
        axis = _axis_of_length(shape) if shape.length == data.length else None
        sizes = _numbers(shape.full)
    else:
        axis, sizes = shape.index(-1) if -1 in shape else None, shape
    if axis is None or 0 in sizes:
        return None
    return _regrouped(call.g, data, call.at_capacity(shape=sizes), axis)


def _regrouped(g: Builder, x: Padded, result: Value, axis: int) -> Padded | None:
    """A reshape's result, if its `axis` is the padded one, alone or merged with those after it."""
    if not result.size or math.prod(x.value.shape[: x.axis]) != math.prod(result.shape[:axis]):
        return None
    factor, left_over = divmod(result.shape[axis], x.length.capacity)
    count = x.count if factor == 1 else g.apply("mul", x.length.on_device(g), factor)
    return None if left_over else Padded(result, axis, count)


@on_padded("Expand")
def _expand(call: PaddedCall, x: MaybePadded, shape: Ints | Sizes) -> Padded | None:
    if not isinstance(shape, Sizes) or (axis := _axis_of_length(shape)) is None:
        return None
    sizes = _numbers(shape.full)
    after = len(sizes) - 1 - axis
    if not _broadcasts(x, shape.length, after):
        return None
    result = call.at_capacity(shape=sizes)
    return Padded(result, len(result.shape) - 1 - after, shape.length.count)


@on_padded("ConstantOfShape")
def _constant_of_shape(call: PaddedCall, shape: Sizes, **_: Any) -> Padded | None:
    if (axis := _axis_of_length(shape)) is None:
        return None
    return Padded(call.at_capacity(shape=_numbers(shape.full)), axis, shape.length.count)


@on_padded("Concat")
def _concat(call: PaddedCall, *parts: MaybePadded, axis: int) -> MaybePadded | None:
    first = call.padded[0]
    if any(x.axis != first.axis for x in call.padded):
        return None
    if axis_of(first.value, axis) == first.axis:
        return concat(call.g, parts, first.axis)
    alike = all(isinstance(x, Padded) and x.length == first.length for x in parts)
    return replace(first, value=call.at_capacity()) if alike else None


@on_padded("TopK")
def _top_k(
    call: PaddedCall, x: MaybePadded, k: int | Sizes, axis: int, largest: bool, **_: Any
) -> list[Padded] | None:
    """The best so many, or all if there are fewer. Equal ones keep their order."""
    if not (isinstance(x, Padded) and isinstance(k, Sizes) and largest):
        return None
    if axis_of(x.value, axis) != x.axis or k.length.count is not x.count or not k.is_length:
        return None
    results = call.at_capacity(x=x.filled(call.g, _lowest(x.value.dtype)), k=k.length.capacity)
    return [replace(x, value=result) for result in results]


@on_padded("Split")
def _split(call: PaddedCall, x: Padded, axis: int, **_: Any) -> list[Padded] | None:
    if axis_of(x.value, axis) == x.axis:
        return None
    return [replace(x, value=part) for part in call.at_capacity()]


@on_padded("Slice")
def _slice(
    call: PaddedCall, data: MaybePadded, starts: Ints, ends: Ints | Sizes, axes: Ints, steps: Ints
) -> MaybePadded | None:
    """Taking the first so many lowers the capacity."""
    if not isinstance(data, Padded):
        return None
    if isinstance(ends, Sizes):
        along = [axis_of(data.value, axis) for axis in axes or (0,)]
        from_start = along == [data.axis] and starts == (0,) and steps in ((), (1,))
        return data if from_start and ends.is_length and ends.length == data.length else None
    each = (axes or range(len(starts)), starts, ends, steps or (1,) * len(starts))
    for axis, start, end, step in zip(*each, strict=True):
        if axis_of(data.value, axis) == data.axis and (start != 0 or end < 0 or step != 1):
            return None
    return padded(call.g, call.at_capacity(), data.axis, data.count)


@on_padded("Pad")
def _pad(
    call: PaddedCall,
    data: MaybePadded,
    pads: Ints | Sizes,
    value: Array | None,
    axes: Ints,
    mode: str,
) -> MaybePadded | None:
    """Filling up to a fixed size, as a detector does that gives so many rows, ends the padding."""
    if not isinstance(data, Padded):
        return None
    if not isinstance(pads, Sizes):
        before_and_after = pads[data.axis :: len(data.value.shape)]
        return None if axes or any(before_and_after) else replace(data, value=call.at_capacity())
    empty, full = list(_numbers(pads.empty)), _numbers(pads.full)
    rank = len(data.value.shape)
    if pads.length != data.length or len(empty) != 2 * rank or axes or mode != "constant":
        return None
    empty[rank + data.axis] -= data.length.capacity
    if tuple(empty) != full or full[data.axis] < 0:
        return None
    fill = value.item() if value is not None and value.size else 0
    result: Value = call.at_capacity(data=data.filled(call.g, fill), pads=full)
    return result


@on_padded("Gather")
def _gather(
    call: PaddedCall, data: MaybePadded, indices: MaybePadded, axis: int
) -> MaybePadded | None:
    axis = axis_of(at_capacity(data), axis)
    if not isinstance(data, Padded) or data.axis == axis:
        return gather(call.g, data, axis, indices)
    if isinstance(indices, Padded):
        return None
    added = len(indices.shape) - 1 if axis < data.axis else 0
    return Padded(call.at_capacity(), data.axis + added, data.count)


@on_padded("GatherND")
def _gather_nd(
    call: PaddedCall, data: MaybePadded, indices: MaybePadded, batch_dims: int
) -> MaybePadded | None:
    if batch_dims or not isinstance(indices, Padded) or not indices.axes_after:
        return None
    g, places = call.g, indices.filled(call.g, 0)
    if isinstance(data, Padded):
        last, depth = len(places.shape) - 1, places.shape[-1]
        if data.axis >= depth:
            return None
        coordinates = g.split(places, last, [1] * depth)
        along = checked_indices(g, data, replace(indices, value=coordinates[data.axis]))
        coordinates[data.axis] = g.cast(along, places.dtype)
        places = g.concat(coordinates, last)
    return replace(indices, value=call.at_capacity(indices=places))


@on_padded("ScatterElements")
def _scatter_elements(
    call: PaddedCall, data: MaybePadded, indices: Any, updates: Any, axis: int, reduction: str
) -> MaybePadded | None:
    """Padded updates along their padded axis. Their padding is sent outside the data."""
    g, axis = call.g, axis_of(at_capacity(data), axis)
    if not (isinstance(indices, Padded) and isinstance(updates, Padded)):
        return None
    if indices.length != updates.length or any(x.axis != axis for x in call.padded):
        return None
    if indices.value.shape != updates.value.shape or not at_capacity(data).size:
        return None
    rows = replace(indices, value=indices_of_rows(g, indices.value, axis))
    places = g.wrap_index(checked_indices(g, data, rows), at_capacity(data).shape[axis])
    targets = replace(rows, value=places).filled(g, -1)
    result = scatter_along(g, at_capacity(data), axis, targets, updates.value, reduction)
    return replace(data, value=result) if isinstance(data, Padded) else result


@on_padded("RoiAlign", most_capacity=0)
def _roi_align(call: PaddedCall, x: Any, rois: Any, batch_indices: Any, **_: Any) -> Padded | None:
    if not (isinstance(rois, Padded) and isinstance(batch_indices, Padded)):
        return None
    if isinstance(x, Padded) or not x.size or rois.axis or rois.length != batch_indices.length:
        return None
    boxes, images = rois.filled(call.g, _OUTSIDE), batch_indices.filled(call.g, 0)
    return replace(rois, value=call.at_capacity(rois=boxes, batch_indices=images))


@on_padded("Conv", "ConvTranspose", "BatchNormalization", most_capacity=0)
@on_padded("MaxPool", "AveragePool", "GlobalAveragePool", "GlobalMaxPool", most_capacity=0)
def _layer(call: PaddedCall, **_: Any) -> Padded | None:
    """Each item of a padded batch, by itself."""
    x, *others = call.inputs
    if not isinstance(x, Padded) or x.axis != 0 or any(isinstance(y, Padded) for y in others):
        return None
    result = call.at_capacity()
    first, *further = result if isinstance(result, list) else [result]
    return None if further else replace(x, value=first)


@on_padded("Gemm", "MatMul", most_capacity=0)
def _product(call: PaddedCall, a: Any, b: Any, c: Any = None, **others: Any) -> Padded | None:
    """A padded batch of rows by one matrix."""
    if others.get("transA") or not (isinstance(a, Padded) and a.axes_after):
        return None
    matrix = isinstance(b, Value) and len(b.shape) == 2
    one_bias = c is None or (isinstance(c, Value) and math.prod(c.shape[:-1]) == 1)
    return _layer(call) if matrix and one_bias else None


@on_padded("Softmax", "LogSoftmax")
def _softmax(call: PaddedCall, x: Padded, axis: int) -> Padded | None:
    """Before opset 13, it takes in all the axes from `axis` on."""
    return replace(x, value=call.at_capacity()) if x.axis < axis_of(x.value, axis) else None


@on_padded("Shape")
def _shape(call: PaddedCall, data: Padded, start: int, end: int | None) -> Value | Sizes:
    empty = list(data.value.shape)
    empty[data.axis] = 0
    return sizes_between(Value.literal(empty[start:end], INT64), call.at_capacity(), data.length)


def _broadcasts(x: Traced | None, length: PaddedLength, axes_after: int) -> bool:
    """Whether an operand fits a padded axis that so many others follow."""
    if isinstance(x, Padded):
        return (x.length, x.axes_after) == (length, axes_after)
    return not isinstance(x, Value) or len(x.shape) <= axes_after or x.shape[-1 - axes_after] == 1


def _axis_of_length(shape: Sizes) -> int | None:
    """Where a shape has the length itself, if all its other sizes are fixed."""
    pairs = list(zip(_numbers(shape.empty), _numbers(shape.full), strict=True))
    axis, *others = (axis for axis, (empty, full) in enumerate(pairs) if empty != full)
    return axis if not others and pairs[axis] == (0, shape.length.capacity) else None


def _lowest(dtype: DType) -> float:
    return -math.inf if dtype == FLOAT else 0 if dtype == BOOL else np.iinfo(dtype).min


def _numbers(sizes: Value) -> Ints:
    return tuple(constant_of(sizes).array().ravel().tolist())
