"""A matrix product as a 1x1 convolution: NHWC4 pixels of one row each are a row-major matrix."""

from __future__ import annotations

import math

from wgconv.ir import GraphBuilder, Op, QuantizedConstant, Value
from wgconv.ops.movement import Reshape


def as_filters(matrix: QuantizedConstant) -> QuantizedConstant:
    """A matrix of (outputs, inputs) as the weight of a convolution."""
    filters = matrix.reshaped((*matrix.shape, 1, 1))
    assert isinstance(filters, QuantizedConstant)
    return filters


def convolve_rows(graph: GraphBuilder, conv: Op, x: Value, *others: Value) -> Value:
    """A 1x1 convolution of each vector along the last axis of `x`."""
    *rows, depth = x.shape
    y = graph.add(conv, graph.add(Reshape((math.prod(rows), depth, 1, 1)), x), *others)
    return graph.add(Reshape((*rows, y.shape[1])), y)
