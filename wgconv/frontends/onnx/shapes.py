"""ONNX operators that exist only on the host: exporters compute shapes and grids with them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from wgconv.builder.builder import Builder
from wgconv.builder.folding import check_size
from wgconv.frontends.onnx.table import Ints, operator
from wgconv.ir import Array, Value

_ELEMENTWISE: dict[str, Callable[..., Any]] = {
    "Equal": np.equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Xor": np.logical_xor,
}


def _elementwise(name: str) -> None:
    @operator(name)
    def elementwise(g: Builder, a: Array, b: Array) -> Value:
        check_size(np.broadcast_shapes(a.shape, b.shape))
        return Value.literal(_ELEMENTWISE[name](a, b))


for _name in _ELEMENTWISE:
    _elementwise(_name)


@operator("Not")
def not_(g: Builder, x: Array) -> Value:
    return Value.literal(np.logical_not(x))


@operator("Shape")
def shape(g: Builder, data: Value, *, start: int = 0, end: int | None = None) -> Value:
    return Value.literal(data.shape[start:end], np.int64)


@operator("Size")
def size(g: Builder, data: Value) -> Value:
    return Value.literal(math.prod(data.shape), np.int64)


@operator("ConstantOfShape")
def constant_of_shape(g: Builder, shape: Ints, *, value: Array | None = None) -> Value:
    check_size(shape)
    return g.expand(Value.literal(np.float32(0) if value is None else value.reshape(())), shape)


@operator("Range")
def range_(g: Builder, start: Array, limit: Array, delta: Array, *, stash_type: int = 1) -> Value:
    count = max(0, math.ceil((limit.item() - start.item()) / delta.item()))
    check_size((count,))
    return Value.literal(start.item() + np.arange(count) * delta.item(), start.dtype)
