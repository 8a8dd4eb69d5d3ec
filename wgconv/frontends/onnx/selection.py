"""ONNX operators whose results' sizes depend on data.

They run on the host, which is given only what decides the size. What they find is data to the
graph that follows, so that is planned once for each count and not for each result.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from wgconv.builder import Builder, axis_of
from wgconv.execution.steps import HostStep, Step
from wgconv.frontends.onnx.nodes import ScopedNode
from wgconv.frontends.onnx.reader import NodeReader, expansion
from wgconv.frontends.onnx.table import operator
from wgconv.ir import BOOL, INT64, Array, Value

_BLOCK = 256
"""How many boxes are compared with each other at once."""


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


@operator("NonMaxSuppression", on_host=True)
def non_max_suppression(
    boxes: Array,
    scores: Array,
    max_output_boxes_per_class: int = 0,
    iou_threshold: float = 0.0,
    score_threshold: float | None = None,
    *,
    center_point_box: bool = False,
) -> Array:
    if scores.ndim != 3 or boxes.shape != (len(scores), scores.shape[2], 4):
        raise ValueError(
            "expected boxes of shape (batch, boxes, 4) and scores of (batch, classes, boxes), "
            f"got {boxes.shape} and {scores.shape}"
        )
    first, second = boxes[..., :2], boxes[..., 2:]
    if center_point_box:
        first, second = first - second / 2, first + second / 2
    corners = np.concatenate([np.minimum(first, second), np.maximum(first, second)], axis=-1)
    eligible = np.ones(scores.shape, bool) if score_threshold is None else scores > score_threshold

    rows = []
    for image, label in np.argwhere(eligible.any(axis=2)):
        (candidates,) = np.nonzero(eligible[image, label])
        ranked = candidates[np.argsort(-scores[image, label, candidates], kind="stable")]
        kept = _survivors(corners[image, ranked], iou_threshold, max_output_boxes_per_class)
        rows += [(image, label, box) for box in ranked[kept]]
    return np.array(rows, INT64).reshape(-1, 3)


def _survivors(boxes: Array, threshold: float, most: int) -> list[int]:
    """Greedy suppression among boxes that come best first."""
    kept: list[int] = []
    for start in range(0, len(boxes), _BLOCK):
        if len(kept) >= most:
            break
        block = boxes[start : start + _BLOCK]
        (left,) = np.nonzero(~_overlapping(boxes[kept], block, threshold).any(axis=0))
        overlaps = _overlapping(block[left], block[left], threshold)
        suppressed = np.zeros(len(left), bool)
        for index, position in enumerate(left.tolist()):
            if not suppressed[index]:
                kept.append(start + position)
                suppressed |= overlaps[index]
    return kept[: max(most, 0)]


def _overlapping(a: Array, b: Array, threshold: float) -> Array:
    """For each pair, whether their intersection over union is above the threshold."""
    (top, left, bottom, right), others = a.T[:, :, None], np.ascontiguousarray(b.T)
    with np.errstate(all="ignore"):
        height = np.minimum(bottom, others[2]) - np.maximum(top, others[0])
        width = np.minimum(right, others[3]) - np.maximum(left, others[1])
        shared = np.maximum(height, 0) * np.maximum(width, 0)
        areas = (bottom - top) * (right - left) + (others[2] - others[0]) * (others[3] - others[1])
        return np.asarray(shared / (areas - shared) > threshold)
