"""Scatters, and indices that name an element by several coordinates."""

from __future__ import annotations

import math

import numpy as np

from wgconv.builder.builder import Builder, axis_of
from wgconv.builder.masks import positions
from wgconv.ir import BOOL, INT32, INT64, Shape, Value
from wgconv.ops.movement import Expand
from wgconv.ops.scatter import SortedScatter
from wgconv.ops.shapes import replaced
from wgconv.ops.sort import TopK

_ON_BOOLEANS = {"add": "max", "mul": "min"}

_LONGEST_TABLE = 4096


def take(g: Builder, data: Value, axis: int, indices: Value) -> Value:
    """`Builder.gather`, or a slice or a table where the indices are constant."""
    size, shape = data.shape[axis], data.shape[:axis] + indices.shape + data.shape[axis + 1 :]
    if indices.constant is None or not 0 < indices.size <= _LONGEST_TABLE:
        return g.gather(data, axis, indices)
    # Positions that are known beforehand need no check on the device, and tile with their data.
    known = indices.constant.array()
    if indices.dtype.kind != "i" or known.min() < -size or known.max() >= size:
        raise ValueError(f"an index is out of range for axis {axis} of shape {data.shape}")
    if indices.size == 1:
        start = known.item() % size
        return g.reshape(g.cut(data, {axis: range(start, start + 1)}), shape)
    return g.reshape(g.index_select(data, axis, known.astype(np.int64) % size), shape)


def gather_nd(g: Builder, data: Value, indices: Value, batch_dims: int = 0) -> Value:
    """`data[tuple(index)]` for each index along the last axis, within each item of a batch."""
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
    indexed = data.shape[batch_dims:end]
    first_rows = g.apply("mul", positions(g, count, 2), math.prod(indexed))
    row = g.apply("add", first_rows, flat_index(g, tuples, indexed))
    rows = g.reshape(data, (math.prod(data.shape[:end]), math.prod(rest)))
    return g.reshape(g.gather(rows, 0, row), indices.shape[:-1] + rest)


def reverse_sequences(
    g: Builder, x: Value, lengths: Value, batch_axis: int, time_axis: int
) -> Value:
    """Each item of the batch with its first so many steps in reverse."""
    batch_axis, time_axis, last = axis_of(x, batch_axis), axis_of(x, time_axis), len(x.shape) - 1
    length = g.reshape(lengths, (x.shape[batch_axis], *(1,) * (last - batch_axis)))
    time = positions(g, x.shape[time_axis], last - time_axis, lengths.dtype)
    mirrored = g.apply("sub", g.apply("sub", length, 1), time)
    read = g.apply("where", g.apply("less", time, length), mirrored, time)
    return g.gather_elements(x, time_axis, g.expand(read, x.shape))


def scatter_elements(
    g: Builder, data: Value, axis: int, indices: Value, updates: Value, reduction: str = "none"
) -> Value:
    """The inverse of `gather_elements`. The reductions are those of SortedScatter."""
    if indices.shape != updates.shape or len(updates.shape) != len(data.shape):
        raise ValueError(
            f"expected indices and updates of one shape, with the axes of {data.shape}, "
            f"but got {indices.shape} and {updates.shape}"
        )
    full = replaced(data.shape, axis, updates.shape[axis])
    lacking = tuple(size - given for size, given in zip(full, updates.shape, strict=True))
    if min(lacking) < 0:
        raise ValueError(f"expected updates within shape {data.shape}, got {updates.shape}")
    if updates.size == 0:
        return data
    none = (0,) * len(full)
    if not any(lacking):
        indices = indices_of_rows(g, indices, axis)
    targets = g.pad(g.wrap_index(indices, data.shape[axis]), none, lacking, value=-1)
    return scatter_along(g, data, axis, targets, g.pad(updates, none, lacking), reduction)


def indices_of_rows(g: Builder, indices: Value, axis: int) -> Value:
    """Indices that were only expanded over the axes after `axis`, as they were. Else as they are.

    A scatter then sorts one index for each row, and not one for each element.
    """
    node = next((node for node in reversed(g.graph.nodes) if indices in node.outputs), None)
    rows = indices.shape[: axis + 1] + (1,) * len(indices.shape[axis + 1 :])
    if node and isinstance(node.op, Expand) and node.inputs[0].shape == rows:
        return node.inputs[0]
    return indices


def scatter_nd(
    g: Builder, data: Value, indices: Value, updates: Value, reduction: str = "none"
) -> Value:
    """`data[tuple(index)] = update`, for each index along the last axis of `indices`."""
    depth = indices.shape[-1] if indices.shape else 0
    rest = data.shape[depth:]
    if not 0 < depth <= len(data.shape) or updates.shape != indices.shape[:-1] + rest:
        raise ValueError(
            f"indices of shape {indices.shape} and updates of {updates.shape} "
            f"do not suit shape {data.shape}"
        )
    if updates.size == 0:
        return data
    targets = flat_index(g, g.reshape(indices, (-1, depth)), data.shape[:depth])
    rows = g.reshape(data, (math.prod(data.shape[:depth]), math.prod(rest)))
    new_rows = g.reshape(updates, (-1, math.prod(rest)))
    return g.reshape(scatter_along(g, rows, 0, targets, new_rows, reduction), data.shape)


def scatter_along(
    g: Builder, data: Value, axis: int, targets: Value, updates: Value, reduction: str = "none"
) -> Value:
    """Updates that differ from the data's shape only along `axis`, at int32 indices from 0.

    The targets have the updates' shape, or 1 on all axes after `axis`. Those outside are ignored.
    """

    def lines(x: Value) -> Value:
        outer, inner = math.prod(x.shape[:axis]), math.prod(x.shape[axis + 1 :])
        return g.reshape(x, (outer, x.shape[axis], inner))

    if replaced(updates.shape, axis, 0) != replaced(data.shape, axis, 0):
        raise ValueError(f"updates of shape {updates.shape} do not suit shape {data.shape}")
    if updates.size == 0:
        return data
    if data.dtype == BOOL:
        reduction = _ON_BOOLEANS.get(reduction, reduction)
    if reduction == "mean" and data.dtype.kind in "iu" and data.dtype.itemsize < 8:
        wide = scatter_along(g, g.cast(data, INT64), axis, targets, g.cast(updates, INT64), "mean")
        return g.cast(wide, data.dtype)
    ascending = g.add_all(TopK(1, updates.shape[axis], largest=False), lines(targets))
    result = g.add(SortedScatter(reduction), lines(data), lines(updates), *ascending)
    return g.reshape(result, data.shape)


def flat_index(g: Builder, coordinates: Value, shape: Shape) -> Value:
    """Row-major positions in `shape` from the coordinates along the last axis, which becomes 1.

    The call raises if a coordinate is out of range.
    """
    parts = g.split(coordinates, len(coordinates.shape) - 1, [1] * len(shape))
    position = g.wrap_index(parts[0], shape[0])
    for size, part in zip(shape[1:], parts[1:], strict=True):
        position = g.apply("add", g.apply("mul", position, size), g.wrap_index(part, size))
    return position


def unravelled(g: Builder, positions: Value, shape: Shape) -> Value:
    """A row of coordinates for each axis, from row-major positions."""

    def column(numbers: list[int]) -> Value:
        return g.unsqueeze(Value.literal([max(number, 1) for number in numbers], INT32), [1])

    strides = [math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return g.apply("remainder", g.apply("div", positions, column(strides)), column(list(shape)))
