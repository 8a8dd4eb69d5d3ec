"""ONNX operators that choose between values by their positions."""

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.masks import diagonals, one_hot
from wgconv.frontends.onnx.table import operator
from wgconv.frontends.onnx.tensors import numpy_type
from wgconv.ir import INT64, Value
from wgconv.ir.types import element_type


@operator("Trilu")
def trilu(g: Builder, x: Value, k: Value | None = None, *, upper: bool = True) -> Value:
    if len(x.shape) < 2:
        raise ValueError(f"expected matrices, but got shape {x.shape}")
    function = "greater_equal" if upper else "less_equal"
    kept = diagonals(g, function, x.shape[-2], x.shape[-1], k or Value.literal(0, INT64))
    return g.apply("where", kept, x, 0)


@operator("EyeLike")
def eye_like(g: Builder, x: Value, *, dtype: int = 0, k: int = 0) -> Value:
    if len(x.shape) != 2:
        raise ValueError(f"expected a matrix, but got shape {x.shape}")
    ones = diagonals(g, "equal", x.shape[0], x.shape[1], Value.literal(k, np.int64))
    return g.cast(ones, element_type(numpy_type(dtype)) if dtype else x.dtype)


@operator("OneHot")
def one_hot_(g: Builder, indices: Value, depth: int, values: Value, *, axis: int = -1) -> Value:
    if values.shape != (2,) or depth < 0:
        raise ValueError(f"expected two values and a depth, got shape {values.shape} and {depth}")
    index = g.unsqueeze(g.cast(indices, INT64), [axis])
    index = g.apply("where", g.apply("less", index, 0), g.apply("add", index, depth), index)
    is_on = one_hot(g, index, axis % len(index.shape), depth)
    return g.apply("where", is_on, g.pick(values, 1), g.pick(values, 0))
