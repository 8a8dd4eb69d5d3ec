"""ONNX operators that read or write at indices. An index out of range raises at the call."""

from typing import Literal

from wgconv.builder import Builder, axis_of
from wgconv.builder.indexing import (
    gather_nd,
    reverse_sequences,
    scatter_along,
    scatter_elements,
    scatter_nd,
    take,
)
from wgconv.builder.masks import positions
from wgconv.frontends.onnx.table import operator
from wgconv.ir import INT32, Value

Reduction = Literal["none", "add", "mul", "max", "min", "mean"]


@operator("Gather")
def gather(g: Builder, data: Value, indices: Value, *, axis: int = 0) -> Value:
    return take(g, data, axis_of(data, axis), indices)


@operator("GatherElements")
def gather_elements(g: Builder, data: Value, indices: Value, *, axis: int = 0) -> Value:
    return g.gather_elements(data, axis_of(data, axis), indices)


@operator("GatherND")
def gather_nd_(g: Builder, data: Value, indices: Value, *, batch_dims: int = 0) -> Value:
    return gather_nd(g, data, indices, batch_dims)


@operator("ScatterElements", "Scatter")
def scatter_elements_(
    g: Builder,
    data: Value,
    indices: Value,
    updates: Value,
    *,
    axis: int = 0,
    reduction: Reduction = "none",
) -> Value:
    return scatter_elements(g, data, axis_of(data, axis), indices, updates, reduction)


@operator("ScatterND")
def scatter_nd_(
    g: Builder, data: Value, indices: Value, updates: Value, *, reduction: Reduction = "none"
) -> Value:
    return scatter_nd(g, data, indices, updates, reduction)


@operator("TensorScatter")
def tensor_scatter(
    g: Builder,
    cache: Value,
    update: Value,
    starts: Value | None = None,
    *,
    axis: int = -2,
    mode: Literal["linear", "circular"] = "linear",
) -> Value:
    axis = axis_of(cache, axis)
    after = len(cache.shape) - 1 - axis
    if len(update.shape) != len(cache.shape):
        raise ValueError(f"an update of shape {update.shape} does not suit {cache.shape}")
    targets = positions(g, update.shape[axis], after, starts.dtype if starts else INT32)
    if starts:
        per_sample = g.reshape(starts, (cache.shape[0], *(1,) * (axis + after)))
        targets = g.apply("add", per_sample, targets)
    if mode == "circular":
        targets = g.apply("remainder", targets, cache.shape[axis])
    checked = g.wrap_index(targets, cache.shape[axis])
    lines = g.expand(checked, (*update.shape[: axis + 1], *(1,) * after))
    return scatter_along(g, cache, axis, lines, update)


@operator("ReverseSequence")
def reverse_sequence(
    g: Builder, x: Value, lengths: Value, *, batch_axis: int = 1, time_axis: int = 0
) -> Value:
    return reverse_sequences(g, x, lengths, batch_axis, time_axis)
