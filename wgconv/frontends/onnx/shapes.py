"""ONNX operators that give constants, with which exporters compute shapes and grids."""

import math

import numpy as np

from wgconv.builder import Builder
from wgconv.builder.folding import check_size
from wgconv.frontends.onnx.table import Ints, operator
from wgconv.ir import Array, Value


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


@operator("Range", on_host=True)
def range_(start: Array, limit: Array, delta: Array, *, stash_type: int = 1) -> Array:
    """A range of run-time values is data to what follows, which is planned once for each count."""
    first, last, step = start.item(), limit.item(), delta.item()
    if step == 0 or not math.isfinite((last - first) / step):
        raise ValueError(f"there is no range from {first} to {last} in steps of {step}")
    whole = start.dtype.kind != "f"
    count = max(0, -((first - last) // step) if whole else math.ceil((last - first) / step))
    check_size((count,))
    return np.asarray(first + np.arange(count) * step, start.dtype)
