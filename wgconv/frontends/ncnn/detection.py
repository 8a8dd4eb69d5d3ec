"""The layers that end ncnn's detectors: they decode boxes and keep the best that do not overlap.

The result has a row of (label, score, left, top, right, bottom) for each detection, the best first.
In a batch, an item with fewer detections than another ends in rows of -1.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.masks import positions
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.table import Apply, layer, same_batch
from wgconv.frontends.ncnn.weights import Weights
from wgconv.ir import FLOAT, INT64, Array, Value
from wgconv.ops.normalize import Softmax
from wgconv.ops.sort import ArgExtremum, TopK
from wgconv.ops.suppression import NONE, Suppress

_UNSET = -233
_SCORE, _BOX = range(1, 2), range(2, 6)


def _without_padding(rows: Array, *others: Array) -> list[Array]:
    count = np.count_nonzero((rows[..., 0] != NONE).any(axis=0))
    return [each[:, :count] for each in (rows, *others)]


@layer("DetectionOutput", then_on_host=_without_padding)
def ssd_output(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    classes, overlap, least = p.integer(0), p.number(1, 0.05), p.number(4, 0.5)
    of_each_class, of_all = p.size(2, 300), p.size(3, 100)
    stored = Value.literal(list(map(p.number, (5, 6, 7, 8), (0.1, 0.1, 0.2, 0.2))), FLOAT)

    def apply(g: Builder, offsets: Value, scores: Value, priors: Value) -> Value:
        batch = offsets.shape[0]
        offsets = g.reshape(offsets, (batch, -1, 4))
        count = offsets.shape[1]
        if classes == _UNSET:  # MXNet's form.
            priors, variances = g.reshape(priors, (-1, count, 4)), stored
            scores = g.reshape(scores, (batch, -1, count))
        else:
            priors, variances = g.split(g.reshape(priors, (-1, 2 * count, 4)), 1, [count] * 2)
            scores = g.transpose(g.reshape(scores, (batch, count, classes)), (0, 2, 1))
        low, high = g.split(priors, 2, [2, 2])
        sides, middles = g.apply("sub", high, low), g.linear(g.apply("add", low, high), 0.5)
        moves, growths = g.split(g.apply("mul", offsets, variances), 2, [2, 2])
        centres = g.apply("add", g.apply("mul", moves, sides), middles)
        boxes = _corners(g, centres, g.apply("mul", g.apply("exp", growths), sides))

        # Class 0 is the background.
        scores = g.cut(scores, {1: range(1, scores.shape[1])})
        best, numbers = g.add_all(TopK(2, min(of_each_class, count)), scores)
        labels = g.expand(g.linear(positions(g, best.shape[1], 2, FLOAT), 1, 1), (*best.shape, 1))
        chosen = g.reshape(_rows_at(g, boxes, g.reshape(numbers, (batch, -1))), (*best.shape, 4))
        rows = g.concat([labels, g.unsqueeze(best, [3]), chosen], 3)
        kept = _suppressed(g, g.reshape(rows, (-1, best.shape[2], 6)), overlap, least)
        return _best(g, g.reshape(kept, (batch, -1, 6)), of_all)

    return apply


@layer("YoloDetectionOutput", "Yolov3DetectionOutput", then_on_host=_without_padding)
def yolo_output(layer: ParamLayer, weights: Weights) -> Apply:
    p, is_v3, levels = layer.settings, layer.type.startswith("Yolov3"), len(layer.inputs)
    classes, count, overlap = p.size(0, 20), p.size(1, 5), p.number(3, 0.45)
    least = float(np.nextafter(np.float32(p.number(2, 0.01)), np.float32(-np.inf)))
    anchors = list(zip(p.numbers(4)[::2], p.numbers(4)[1::2], strict=False))
    # Converters write the mask as the bits of floats, and YOLOv2 has all anchors at each level.
    mask = _mask(p.numbers(5)) if is_v3 else list(range(min(count, len(anchors)))) * levels
    strides = p.numbers(6) if is_v3 else (1,) * levels
    fits = all(0 <= index < len(anchors) for index in mask) and min(strides, default=0) >= 1
    if not fits or len(mask) < count * levels or len(strides) < levels:
        raise ValueError(f"its anchors do not suit {count} boxes for each of {levels} inputs")

    def apply(g: Builder, *blobs: Value) -> Value:
        parts = []
        for level, x in enumerate(same_batch(g, blobs)):
            if len(x.shape) != 4 or x.shape[1] != count * (5 + classes):
                raise ValueError(f"expected {count * (5 + classes)} channels, got {x.shape}")
            own = [anchors[index] for index in mask[level * count : (level + 1) * count]]
            parts.append(_yolo_rows(g, x, own, strides[level], is_v3))
        rows = g.concat(parts, 1)
        return _suppressed(g, _best(g, rows, rows.shape[1]), overlap, least)

    return apply


@layer("Proposal", outputs=2, then_on_host=_without_padding)
def proposal(layer: ParamLayer, weights: Weights) -> Apply:
    """Faster R-CNN's boxes as (count, 1, 4), and their scores as (count, 1, 1)."""
    p = layer.settings
    stride, base, shortest = p.integer(0, 16), p.size(1, 16), p.integer(5, 16)
    candidates, most, overlap = p.integer(2, 6000), p.size(3, 300), p.number(4, 0.7)
    ratios = np.array([0.5, 1, 2])
    widths = np.floor(base / np.sqrt(ratios) + 0.5)
    shapes = np.stack([widths, np.floor(widths * ratios + 0.5)], 1)
    anchors = Value.literal((shapes[:, None] * [[8], [16], [32]]).reshape(9, 1, 2), FLOAT)

    def apply(g: Builder, scores: Value, offsets: Value, picture: Value) -> list[Value]:
        """`picture` is its height, its width, and the factor by which it was resized."""
        if len(scores.shape) != 4 or scores.shape[1] != 18:
            raise ValueError(f"expected two scores for each of 9 anchors, got {scores.shape}")
        batch, _, height, width = scores.shape
        cells = g.transpose(g.reshape(offsets, (batch, 9, 4, height * width)), (0, 1, 3, 2))
        moves, growths = g.split(cells, 3, [2, 2])
        middles = Value.literal(_places(height, width) * stride + base / 2, FLOAT)
        centres = g.apply("add", g.apply("mul", moves, anchors), middles)
        boxes = _corners(g, centres, g.apply("mul", g.apply("exp", growths), anchors))
        facts = g.reshape(picture, (picture.shape[0], 1, 3))
        limits = g.linear(g.index_select(facts, 2, [1, 0, 1, 0]), 1, -1)
        boxes = g.apply("relu", g.apply("min", g.reshape(boxes, (batch, -1, 4)), limits))

        low, high = g.split(boxes, 2, [2, 2])
        side = g.linear(g.reduce("min", g.apply("sub", high, low), [2]), 1, 1)
        small = g.apply("less", side, g.linear(g.cut(facts, {2: range(2, 3)}), shortest))
        scores = g.reshape(g.cut(scores, {1: range(9, 18)}), (batch, -1, 1))
        scores = g.apply("where", small, -np.inf, scores)
        rows = _best(
            g, g.concat([scores, scores, boxes], 2), candidates if candidates > 0 else boxes.size
        )
        kept = g.unsqueeze(_suppressed(g, rows, overlap, -np.inf, most), [2])
        return [g.cut(kept, {3: _BOX}), g.cut(kept, {3: _SCORE})]

    return apply


def _places(height: int, width: int) -> Array:
    """The column and the row of each cell."""
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).reshape(-1, 2)


def _mask(numbers: Sequence[float]) -> list[int]:
    """Small whole numbers, which may be written as the bits of their floats."""
    words = np.nan_to_num(numbers).clip(-1, 2**31 - 1).astype(np.int32)
    floats = np.nan_to_num(words.view(np.float32)).clip(-1, 1 << 23)
    return list(map(int, np.where(words < 1 << 23, words, floats)))


def _yolo_rows(
    g: Builder, x: Value, anchors: Sequence[tuple[float, float]], stride: float, is_v3: bool
) -> Value:
    """A row for each anchor at each cell of one level."""
    batch, _, height, width = x.shape
    cells = g.transpose(g.reshape(x, (batch, len(anchors), -1, height * width)), (0, 1, 3, 2))
    moves, growths, objectness, scores = g.split(cells, 3, [2, 2, 1, cells.shape[3] - 5])
    places, grid = _places(height, width), np.array([width, height], np.float32)
    inside = g.apply("add", g.apply("sigmoid", moves), Value.literal(places, FLOAT))
    centres = g.apply("div", inside, Value.literal(grid))
    shares = np.array(anchors)[:, None] / np.trunc(np.float32(stride) * grid)
    sides = g.apply("mul", g.apply("exp", growths), Value.literal(shares, FLOAT))

    labels = g.linear(g.cast(g.add(ArgExtremum(3), scores), FLOAT), 1, 1)
    if is_v3:  # Not quite the product of the two sigmoids, but what ncnn computes.
        doubt = g.apply("softplus", g.apply("neg", g.reduce("max", scores, [3])))
        confidence = g.apply("sigmoid", g.apply("sub", objectness, doubt))
    else:
        best = g.reduce("max", g.add(Softmax((3,)), scores), [3])
        confidence = g.apply("mul", g.apply("sigmoid", objectness), best)
    rows = g.concat([labels, confidence, _corners(g, centres, sides)], 3)
    return g.reshape(rows, (batch, -1, 6))


def _corners(g: Builder, centres: Value, sides: Value) -> Value:
    ends = [g.apply("add", centres, g.linear(sides, half)) for half in (-0.5, 0.5)]
    return g.concat(ends, len(centres.shape) - 1)


def _rows_at(g: Builder, rows: Value, numbers: Value) -> Value:
    """From (lists, rows, columns), those that `numbers` (lists, count) name."""
    each = g.expand(g.unsqueeze(numbers, [2]), (*numbers.shape, rows.shape[2]))
    return g.gather_elements(rows, 1, each)


def _scores(g: Builder, rows: Value) -> Value:
    return g.reshape(g.cut(rows, {2: _SCORE}), rows.shape[:2])


def _best(g: Builder, rows: Value, most: int) -> Value:
    _, numbers = g.add_all(TopK(1, min(most, rows.shape[1])), _scores(g, rows))
    return _rows_at(g, rows, numbers)


def _suppressed(g: Builder, rows: Value, overlap: float, least: float, most: int = 0) -> Value:
    """Of lists of rows that come best first, the survivors and then rows of -1."""
    lists, count, _ = rows.shape
    scores = g.unsqueeze(_scores(g, rows), [1])
    order = g.expand(positions(g, count, dtype=INT64), scores.shape)
    kept = g.add(Suppress(most or count, overlap, least), g.cut(rows, {2: _BOX}), scores, order)
    kept = g.reshape(kept, (lists, kept.shape[2]))
    found = g.apply("greater", g.unsqueeze(kept, [2]), NONE)
    return g.apply("where", found, _rows_at(g, rows, kept), NONE)
