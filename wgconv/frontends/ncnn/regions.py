"""ncnn layers that pool one box of a picture. A box is its left, top, right and bottom."""

from __future__ import annotations

from wgconv.builder import Builder
from wgconv.builder.arithmetic import round_away
from wgconv.builder.einsum import einsum
from wgconv.builder.masks import positions
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.table import Apply, choose, layer, same_batch, with_channels
from wgconv.frontends.ncnn.weights import Weights
from wgconv.ir import FLOAT, Value
from wgconv.ops.sampling import RoiAlign, RoiPool


@layer("ROIPooling")
def roi_pooling(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    op = RoiPool((p.size(1), p.size(0)), p.number(2, 1))
    return lambda g, x, box: _pooled(g, op, x, box)


@layer("ROIAlign")
def roi_align(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    op = RoiAlign((p.size(1), p.size(0)), p.number(2, 1), max(p.integer(3), 0), bool(p.integer(4)))
    if choose(p, 5, "the version", ("first", "Detectron2's")) != "first":
        return lambda g, x, box: _pooled(g, op, x, box)

    def sampling(g: Builder, low: Value, high: Value, bins: int, pixels: int) -> Value:
        """Each pixel's share in each bin. Here a bin's samples start within the picture."""
        extent = g.apply("sub", high, low)
        side = g.apply("div", extent if op.half_pixel else g.apply("max", extent, 1), bins)
        start, end = (g.apply("clip", x, 0, pixels) for x in _bin_edges(g, low, side, bins))
        inside = g.apply("sub", end, start)
        count = Value.literal(op.samples, FLOAT) if op.samples else g.apply("ceil", inside)
        count, numbers = g.apply("max", count, 1), positions(g, op.samples or pixels, 1, FLOAT)
        steps = g.apply("mul", g.linear(numbers, 1, 0.5), g.apply("div", side, count))
        places = g.apply("min", g.apply("add", start, steps), pixels - 1)
        distances = g.apply("abs", g.apply("sub", places, positions(g, pixels, 0, FLOAT)))
        shares = g.apply("div", g.apply("relu", g.linear(distances, -1, 1)), count)
        used = g.apply("and", g.apply("less", numbers, count), g.apply("greater", inside, 0))
        return g.reduce("sum", g.apply("where", used, shares, 0), [2], keep=False)

    def apply(g: Builder, x: Value, box: Value) -> Value:
        x, box = _with_box(g, x, box)
        left, top, right, bottom = _sides(g, g.linear(box, op.scale, -0.5 * op.half_pixel))
        rows = sampling(g, top, bottom, op.size[0], x.shape[2])
        columns = sampling(g, left, right, op.size[1], x.shape[3])
        return einsum(g, "nchw,nih,njw->ncij", [x, rows, columns])

    return apply


@layer("PSROIPooling")
def position_sensitive_pooling(layer: ParamLayer, weights: Weights) -> Apply:
    """Each bin is the mean of its pixels in a channel of its own."""
    p = layer.settings
    width, height, scale, outputs = p.size(0, 7), p.size(1, 7), p.number(2, 0.0625), p.size(3)

    def averaging(g: Builder, low: Value, last: Value, bins: int, pixels: int) -> Value:
        low, high = (g.linear(round_away(g, x), scale) for x in (low, g.linear(last, 1, 1)))
        side = g.apply("div", g.apply("max", g.apply("sub", high, low), 0.1), bins)
        (start, end), pixel = _bin_edges(g, low, side, bins), positions(g, pixels, 0, FLOAT)
        begun = g.apply("greater_equal", pixel, g.apply("floor", start))
        inside = g.cast(g.apply("and", begun, g.apply("less", pixel, end)), FLOAT)
        shares = g.apply("div", inside, g.apply("max", g.reduce("sum", inside, [3]), 1))
        return g.reshape(shares, (-1, bins, pixels))

    def apply(g: Builder, x: Value, box: Value) -> Value:
        x, box = _with_box(g, x, box)
        left, top, right, bottom = _sides(g, box)
        by_bin = g.reshape(x, (x.shape[0], outputs, height, width, *x.shape[2:]))
        rows = averaging(g, top, bottom, height, x.shape[2])
        columns = averaging(g, left, right, width, x.shape[3])
        return einsum(g, "ncijhw,nih,njw->ncij", [by_bin, rows, columns])

    return apply


def _with_box(g: Builder, x: Value, boxes: Value) -> list[Value]:
    """Of several boxes, such as Proposal gives, ncnn reads the first."""
    first = g.cut(g.reshape(boxes, (boxes.shape[0], -1)), {1: range(4)})
    return same_batch(g, [with_channels(g, x), first])


def _pooled(g: Builder, op: RoiAlign | RoiPool, x: Value, box: Value) -> Value:
    x, box = _with_box(g, x, box)
    return g.add(op, x, box, positions(g, x.shape[0]))


def _sides(g: Builder, box: Value) -> list[Value]:
    """Each as (batch, 1, 1, 1), to broadcast against bins, samples and pixels."""
    return g.split(g.reshape(box, (-1, 4, 1, 1)), 1, [1] * 4)


def _bin_edges(g: Builder, low: Value, side: Value, bins: int) -> list[Value]:
    """Where each bin starts, and where it ends."""
    edges = g.apply("add", low, g.apply("mul", positions(g, bins + 1, 2, FLOAT), side))
    return [g.cut(edges, {1: range(first, first + bins)}) for first in (0, 1)]
