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
