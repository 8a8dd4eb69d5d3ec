"""ONNX operators that look elements up. An index out of range raises at the call."""

import math

import numpy as np

from wgconv.builder import Builder, axis_of
from wgconv.frontends.onnx.table import operator
from wgconv.ir import INT32, Value

_LONGEST_TABLE = 4096


@operator("Gather")
def gather(g: Builder, data: Value, indices: Value, *, axis: int = 0) -> Value:
    axis = axis_of(data, axis)
    size, shape = data.shape[axis], data.shape[:axis] + indices.shape + data.shape[axis + 1 :]
    if indices.constant is None or not 0 < indices.size <= _LONGEST_TABLE:
        return g.gather(data, axis, indices)
    # Positions that are known beforehand need no check on the device, and tile with their data.
    positions = indices.constant.array()
    if indices.dtype.kind != "i" or positions.min() < -size or positions.max() >= size:
        raise ValueError(f"an index is out of range for axis {axis} of shape {data.shape}")
    if indices.size == 1:
        start = positions.item() % size
        return g.reshape(g.cut(data, {axis: range(start, start + 1)}), shape)
    return g.reshape(g.index_select(data, axis, positions.astype(np.int64) % size), shape)


@operator("GatherElements")
def gather_elements(g: Builder, data: Value, indices: Value, *, axis: int = 0) -> Value:
    return g.gather_elements(data, axis_of(data, axis), indices)


@operator("GatherND")
def gather_nd(g: Builder, data: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    depth = indices.shape[-1] if indices.shape else 0
    batch, end = data.shape[:batch_dims], batch_dims + depth
    in_rank = 0 <= batch_dims < len(indices.shape) and batch_dims < end <= len(data.shape)
    if not in_rank or indices.shape[:batch_dims] != batch:
        raise ValueError(
            f"indices of shape {indices.shape} do not suit shape {data.shape} "
            f"with batch_dims={batch_dims}"
        )
    count, rest = math.prod(batch), data.shape[end:]
    tuples = g.reshape(indices, (count, math.prod(indices.shape[batch_dims:-1]), depth))
    row = Value.literal(np.arange(count).reshape(count, 1, 1), INT32)
    for size, part in zip(data.shape[batch_dims:end], g.split(tuples, 2, [1] * depth), strict=True):
        row = g.apply("add", g.apply("mul", row, size), g.wrap_index(part, size))
    rows = g.reshape(data, (math.prod(data.shape[:end]), math.prod(rest)))
    return g.reshape(g.gather(rows, 0, row), indices.shape[:-1] + rest)
