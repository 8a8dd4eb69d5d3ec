"""MNN operators whose results' sizes depend on data. They give padded tensors."""

from __future__ import annotations

from wgconv.builder import Builder
from wgconv.builder.indexing import unravelled
from wgconv.builder.padded import Padded, at_capacity, count_true, gather, true_positions
from wgconv.builder.unique import unique
from wgconv.frontends.mnn.table import Apply, FileNode, Ints, Numbers, operator
from wgconv.ir import INT32, Value
from wgconv.ops.sort import TopK
from wgconv.ops.suppression import NONE, Suppress


@operator(Where=103)
def where(node: FileNode) -> Apply:
    """A row of coordinates for each element that is above zero."""

    def apply(g: Builder, x: Value) -> Value | Padded:
        found = _above(g, x, 0)
        return _like(found, g.transpose(unravelled(g, at_capacity(found), x.shape), (1, 0)))

    return apply


@operator([2, 3, 4], fractions=[3, 4], NonMaxSuppressionV2=42)
def non_max_suppression(node: FileNode) -> Apply:
    """The numbers of the boxes that stay, or with ONNX's shapes rows of image, class and box."""

    def apply(
        g: Builder,
        boxes: Value,
        scores: Value,
        most: Ints,
        overlap: Numbers = (0.0,),
        least: Numbers = (None,),
    ) -> Value | Padded:
        if {len(most), len(overlap), len(least)} != {1} or len(scores.shape) not in (1, 3):
            raise ValueError(f"expected single limits, and scores of 1 or 3 axes: {scores.shape}")
        as_onnx = len(scores.shape) == 3
        if not as_onnx:
            boxes, scores = g.unsqueeze(boxes, [0]), g.unsqueeze(scores, [0, 1])
        op = Suppress(most[0], overlap[0], least[0])
        kept = g.add(op, boxes, *g.add_all(TopK(2, scores.shape[2]), scores))
        found = _above(g, kept, NONE)
        numbers = gather(g, g.reshape(kept, [kept.size]), 0, found)
        if not as_onnx:
            return numbers
        lines = g.cut(unravelled(g, at_capacity(found), kept.shape), {0: range(2)})
        columns = g.concat([lines, g.unsqueeze(at_capacity(numbers), [0])], 0)
        return _like(found, g.transpose(columns, (1, 0)))

    return apply


@operator(Unique=24)
def unique_(node: FileNode) -> Apply:
    def apply(g: Builder, x: Value) -> list[Value | Padded]:
        # MNN orders floats by their bits, so the negative ones come nearest to zero first.
        flat, is_float = g.reshape(x, [x.size]), x.dtype.kind == "f"
        keys = g.cast(g.apply("float_to_bits", flat), INT32) if is_float else flat
        distinct, firsts, inverse, counts = unique(g, keys, 0, ascending=True)
        others = [inverse] if len(node.outputs) <= 2 else [firsts, inverse, counts]
        values = (
            g.apply("bits_to_float", at_capacity(distinct)) if is_float else at_capacity(distinct)
        )
        return [_like(distinct, values), *(_like(y, g.cast(at_capacity(y), INT32)) for y in others)]

    return apply


def _above(g: Builder, x: Value, limit: int) -> Value | Padded:
    return true_positions(g, *count_true(g, g.apply("greater", x, limit)))


def _like(other: Value | Padded, rows: Value) -> Value | Padded:
    return Padded(rows, 0, other.count) if isinstance(other, Padded) else rows
