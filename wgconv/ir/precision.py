"""The floats that float16 would spoil, although the model's activations suit it.

A mask of -1e9 would become -infinity, and a query that sees only padding NaN. A position or an
index that is cast to a float would be rounded from 2,049 on.
"""

from __future__ import annotations

import numpy as np

from wgconv.ir.graph import Graph
from wgconv.ir.types import FLOAT, HALF, Array
from wgconv.ir.values import Value

LARGEST_HALF = float(np.finfo(HALF).max)


def largest_finite(array: Array) -> float:
    """The largest magnitude, infinities and NaN aside."""
    extremes = [float(array.min(initial=0)), float(array.max(initial=0))]
    if not np.isfinite(extremes).all():
        return largest_finite(array[np.isfinite(array)])
    return max(map(abs, extremes))


def masked_values(graph: Graph) -> set[Value]:
    """The floats that a number beyond float16's range can reach, as far as they can be float32."""
    found: set[Value] = set()
    for node in graph.nodes:
        if not node.op.any_precision or node.outputs[0].dtype != FLOAT:
            continue
        terms = map(largest_finite, node.op.constant_terms(node.inputs))
        if not found.isdisjoint(node.inputs) or max(terms, default=0) > LARGEST_HALF:
            found.update(node.outputs)
    return found


def counted_values(graph: Graph) -> set[Value]:
    """The floats that are made of integers wider than a byte, and of no activation."""
    found: set[Value] = set()
    for node in graph.nodes:
        if not node.op.any_precision or node.outputs[0].dtype != FLOAT:
            continue
        computed = [x for x in node.inputs if x.constant is None]
        floats = [x for x in computed if x.dtype == FLOAT]
        # The integers that other operators read are indices, which do not reach the result.
        casts = node.op.converts_result and any(x.dtype.itemsize > 1 for x in computed)
        if (floats or casts) and found.issuperset(floats):
            found.update(node.outputs)
    return found
