"""Boolean tensors that follow from positions. Only a vector for each axis is a constant."""

from __future__ import annotations

import numpy as np

from wgconv.builder.builder import Builder
from wgconv.builder.folding import check_size, fold
from wgconv.ir import INT32, DType, Value


def positions(g: Builder, size: int, axes_after: int = 0, dtype: DType = INT32) -> Value:
    """0, 1, 2... along an axis, shaped to broadcast where so many axes follow it."""
    check_size((size,))
    return g.reshape(fold(np.arange, 0, size, 1, dtype), (size, *(1,) * axes_after))


def one_hot(g: Builder, indices: Value, axis: int, depth: int) -> Value:
    """Whether each of `depth` positions along `axis`, where `indices` has one, is the index."""
    along = positions(g, depth, len(indices.shape) - 1 - axis, indices.dtype)
    return g.apply("equal", indices, along)


def diagonals(g: Builder, function: str, rows: int, columns: int, k: Value) -> Value:
    """A matrix that compares the number of each element's diagonal, column less row, with `k`."""
    number = g.cast(g.apply("clip", g.reshape(k, ()), -rows, columns), INT32)
    return g.apply(function, positions(g, columns), g.apply("add", positions(g, rows, 1), number))
