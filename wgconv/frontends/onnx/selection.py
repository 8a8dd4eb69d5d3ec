"""ONNX operators whose results' sizes depend on data.

The host is given only what decides the size. What it makes of that is data to the graph that
follows, so that is planned once for each count and not for each result.
"""

from __future__ import annotations

from copy import copy
from functools import partial

import numpy as np

from wgconv.builder import Builder, axis_of
from wgconv.execution.steps import HostStep, Step
from wgconv.frontends.onnx.nodes import ScopedNode
from wgconv.frontends.onnx.reader import NodeReader, expansion
from wgconv.frontends.onnx.table import Operator, operator
from wgconv.ir import BOOL, INT64, Array, Value
from wgconv.ops.sort import TopK
from wgconv.ops.suppression import NONE, Suppress


@expansion("NonZero")
def non_zero(reader: NodeReader, node: ScopedNode) -> list[Step]:
    """One byte is read back for each element."""
    if len(node.inputs) != 1 or not node.inputs[0] or node.attributes:
        raise ValueError("it should have one input and no attribute")
    mask = reader.fresh_name(node.name)
    return [
        node.step(node.inputs, [mask], _as_mask),
        node.step([mask], node.outputs, _coordinates, HostStep),
    ]


@expansion("Compress")
def compress(reader: NodeReader, node: ScopedNode) -> list[Step]:
    """Only the condition is read back."""
    if len(node.inputs) != 2 or not all(node.inputs) or node.attributes.keys() - {"axis"}:
        raise ValueError("it should have two inputs, and no attribute but axis")
    (data, condition), kept = node.inputs, reader.fresh_name(node.name)
    axis = node.attributes["axis"].i if node.attributes else None
    return [
        node.step([condition], [kept], np.flatnonzero, HostStep),
        node.step([data, kept], node.outputs, partial(_take, axis)),
    ]


def _as_mask(g: Builder, x: Value) -> Value:
    return g.cast(x, BOOL)


def _coordinates(mask: Array) -> Array:
    return np.ascontiguousarray(np.argwhere(mask).T, INT64)


def _take(axis: int | None, g: Builder, data: Value, indices: Value) -> Value:
    if axis is None:
        return g.gather(g.reshape(data, [data.size]), 0, indices)
    return g.gather(data, axis_of(data, axis), indices)


@operator("Unique", outputs=4, on_host=True)
def unique(x: Array, *, axis: int | None = None, sorted: bool = True) -> list[Array]:
    values, first, inverse, counts = np.unique(x, True, True, True, axis)
    order = np.arange(len(first)) if sorted else np.argsort(first)
    renumbered = np.argsort(order)[inverse.ravel()]
    numbers = (first[order], renumbered, counts[order])
    return [values.take(order, axis or 0), *(each.astype(INT64) for each in numbers)]


@expansion("NonMaxSuppression")
def non_max_suppression(reader: NodeReader, node: ScopedNode) -> list[Step]:
    """Only the numbers of the boxes that survive are read back."""
    suppression = copy(node)
    suppression.outputs = (reader.fresh_name(node.name),)
    return [
        *reader.bind(suppression, Operator(_survivors)),
        node.step(suppression.outputs, node.outputs, _as_rows, HostStep),
    ]


def _survivors(
    g: Builder,
    boxes: Value,
    scores: Value,
    max_output_boxes_per_class: int = 0,
    iou_threshold: float = 0.0,
    score_threshold: float | None = None,
    *,
    center_point_box: bool = False,
) -> Value:
    op = Suppress(max_output_boxes_per_class, iou_threshold, score_threshold, center_point_box)
    last = axis_of(scores, -1)
    return g.add(op, boxes, *g.add_all(TopK(last, scores.shape[last]), scores))


def _as_rows(kept: Array) -> Array:
    """(image, class, box) for each survivor."""
    image, label, rank = np.nonzero(kept != NONE)
    return np.stack([image, label, kept[image, label, rank]], axis=1).astype(INT64)
