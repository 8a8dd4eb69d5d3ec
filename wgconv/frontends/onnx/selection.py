"""ONNX operators whose results' sizes depend on data. They give padded tensors."""

from __future__ import annotations

import math
from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

from wgconv.builder import Builder, axis_of
from wgconv.builder.indexing import unravelled
from wgconv.builder.padded import Padded, Sizes, at_capacity, count_true, gather, true_positions
from wgconv.builder.unique import Distinct, unique
from wgconv.execution.steps import Step
from wgconv.frontends.onnx.nodes import ScopedNode
from wgconv.frontends.onnx.padded_calls import PaddedCall, on_padded
from wgconv.frontends.onnx.reader import NodeReader, expansion
from wgconv.frontends.onnx.table import Operator, operator
from wgconv.ir import BOOL, INT64, Value
from wgconv.ops.sort import TopK
from wgconv.ops.suppression import NONE, Suppress

_MOST_PADDED_BOXES = 1 << 16
"""Suppression's launches grow with the square of the boxes, whether they are padding or not."""


@expansion("NonZero")
def non_zero(reader: NodeReader, node: ScopedNode) -> list[Step]:
    if len(node.inputs) != 1 or not node.inputs[0] or node.attributes:
        raise ValueError("it should have one input and no attribute")
    return _selection(reader, node, node.inputs[0], node.inputs[0], _coordinates)


@expansion("Compress")
def compress(reader: NodeReader, node: ScopedNode) -> list[Step]:
    if len(node.inputs) != 2 or not all(node.inputs) or node.attributes.keys() - {"axis"}:
        raise ValueError("it should have two inputs, and no attribute but axis")
    data, condition = node.inputs
    axis = node.attributes["axis"].i if node.attributes else None
    return _selection(reader, node, condition, data, partial(_take, axis))


@operator("Unique", outputs=4)
def unique_(g: Builder, x: Value, *, axis: int | None = None, sorted: bool = True) -> Distinct:
    if axis is None:
        return unique(g, g.reshape(x, [x.size]), 0, sorted)
    return unique(g, x, axis_of(x, axis), sorted)


@expansion("NonMaxSuppression")
def non_max_suppression(reader: NodeReader, node: ScopedNode) -> list[Step]:
    suppression, kept, mask = copy(node), reader.fresh_name(node.name), reader.fresh_name(node.name)
    suppression.outputs = (kept,)
    return [
        *reader.bind(suppression, Operator(_survivors)),
        node.step([kept], [mask], _is_box),
        *_selection(reader, node, mask, kept, _rows),
    ]


def _selection(
    reader: NodeReader, node: ScopedNode, mask: str, source: str, select: Callable[..., Any]
) -> list[Step]:
    """Find a mask's true positions, and `select` from the source by them.

    The later steps can wait for the count, where the mask is too large to pad to its size.
    """
    counts, total, found = (reader.fresh_name(node.name) for _ in range(3))
    return [
        node.step([mask], [counts, total], _count, apply_padded=_count),
        node.step([counts, total], [found], true_positions, apply_padded=true_positions),
        node.step([source, found], node.outputs, select, apply_padded=select),
    ]


def _count(g: Builder, mask: Value | Padded | Sizes) -> tuple[Value, Value | Sizes] | None:
    if isinstance(mask, Padded) and mask.axis == 0:
        return count_true(g, g.apply("and", mask.valid(g), g.cast(mask.value, BOOL)))
    return count_true(g, mask) if isinstance(mask, Value) else None


def _coordinates(g: Builder, mask: Value | Padded, found: Value | Padded) -> Value | Padded:
    columns = g.cast(unravelled(g, at_capacity(found), at_capacity(mask).shape), INT64)
    return Padded(columns, 1, found.count) if isinstance(found, Padded) else columns


def _take(
    axis: int | None, g: Builder, data: Value | Padded | Sizes, found: Value | Padded
) -> Value | Padded | None:
    if isinstance(data, Sizes):
        return None
    if axis is None and isinstance(data, Value):
        data = g.reshape(data, [data.size])
    elif axis is None and len(at_capacity(data).shape) > 1:
        return None
    axis = axis_of(at_capacity(data), axis or 0)
    return None if isinstance(data, Padded) and data.axis != axis else gather(g, data, axis, found)


def _survivors(
    g: Builder,
    boxes: Value,
    scores: Value | Padded,
    max_output_boxes_per_class: int = 0,
    iou_threshold: float = 0.0,
    score_threshold: float | None = None,
    *,
    center_point_box: bool = False,
) -> Value:
    op = Suppress(max_output_boxes_per_class, iou_threshold, score_threshold, center_point_box)
    # The sort keeps the order of equal scores, so the padding comes last.
    filled = scores.filled(g, -math.inf) if isinstance(scores, Padded) else scores
    last = axis_of(filled, -1)
    best_first = g.add_all(TopK(last, filled.shape[last]), filled)
    counts = [scores.count] if isinstance(scores, Padded) else []
    return g.add(op, boxes, *best_first, *counts)


@on_padded("NonMaxSuppression", most_capacity=_MOST_PADDED_BOXES)
def _padded_survivors(call: PaddedCall, boxes: Any, scores: Any, **_: Any) -> Value | None:
    if not (isinstance(boxes, Padded) and isinstance(scores, Padded)):
        return None
    if (boxes.axis, scores.axis) != (1, 2) or boxes.length != scores.length:
        return None
    kept: Value = call.at_capacity(scores=scores)
    return kept


def _is_box(g: Builder, kept: Value) -> Value:
    return g.apply("greater", kept, NONE)


def _rows(g: Builder, kept: Value, found: Value | Padded) -> Value | Padded:
    """(image, class, box) for each survivor."""
    lines = g.cut(unravelled(g, at_capacity(found), kept.shape), {0: range(2)})
    boxes = at_capacity(gather(g, g.reshape(kept, [kept.size]), 0, found))
    rows = g.cast(g.transpose(g.concat([lines, g.unsqueeze(boxes, [0])], 0), (1, 0)), INT64)
    return Padded(rows, 0, found.count) if isinstance(found, Padded) else rows
