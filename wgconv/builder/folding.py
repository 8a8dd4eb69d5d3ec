"""Values that are known on the host, and arithmetic on them: shapes, indices and weights.

Every plan of a model folds its constants anew. They are made so that equal results are equal
weights, which the plans then share on the device.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from wgconv.ir.constants import Array, Constant, Shape
from wgconv.ir.graph import Value
from wgconv.ir.op import Op
from wgconv.ops.activation import Activation
from wgconv.ops.binary import Binary
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Concat, Expand, Reshape, Slice, Transpose
from wgconv.ops.pad import Pad
from wgconv.ops.reduce import Reduce
from wgconv.ops.take import Gather

MAX_FOLDED_ELEMENTS = 1 << 28
"""A few bytes of a model can ask for a constant of any size."""

_KEPT_BYTES = 1 << 20
"""Smaller results are kept; larger ones are computed again when they are uploaded."""


class Unsupported(ValueError):
    """The model asks for something that no input shape would make possible."""


def constant(values: Any, dtype: Any = None) -> Value:
    """A constant that equals any other of the same content."""
    array = np.asarray(values, dtype)
    content = (array.tobytes(), array.dtype.str, array.shape)
    return Value.constant(Constant(array.shape, _from_bytes, content))


def _from_bytes(data: bytes, dtype: str, shape: Shape) -> Array:
    return np.frombuffer(data, dtype).reshape(shape)


def weight_of(value: Value) -> Constant:
    if value.weight is None:
        raise Unsupported("it needs a constant where it is given a result of the device")
    return value.weight


def floats(value: Value) -> Constant:
    """A constant as float32."""
    weight = weight_of(value)
    if weight.array().dtype == np.float32:
        return weight
    return Constant(weight.shape, np.asarray, (weight, "float32"))


def check_size(shape: Shape) -> None:
    if min(shape, default=0) < 0:
        raise ValueError(f"the shape {shape} has a negative size")
    if math.prod(shape) > MAX_FOLDED_ELEMENTS:
        raise Unsupported(
            f"it makes a constant of shape {shape}, beyond {MAX_FOLDED_ELEMENTS:,} elements"
        )


def fold(function: Callable[..., Any], *arguments: Hashable) -> Value:
    """The result of a module-level function, to which weights are passed as arrays."""
    array = Constant((), _quietly, (function, *arguments)).array()
    if array.nbytes <= _KEPT_BYTES:
        return constant(array)
    return Value.constant(Constant(array.shape, _quietly, (function, *arguments)))


def _quietly(function: Callable[..., Any], *arguments: Any) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(function(*arguments))


def _divide(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        return a / b
    # Whole numbers round toward zero.
    return (a - np.fmod(a, b)) // b


_UNARY: dict[str, Callable[[Array], Any]] = {
    "relu": lambda x: np.maximum(x, 0),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "neg": np.negative,
    **{kind: getattr(np, kind) for kind in ("abs", "sign", "floor", "ceil", "round", "trunc")},
    **{kind: getattr(np, kind) for kind in ("sqrt", "square", "reciprocal", "exp", "log")},
    **{kind: getattr(np, kind) for kind in ("sin", "cos", "tanh")},
}
_BINARY: dict[str, Callable[[Array, Array], Any]] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": _divide,
    "max": np.maximum,
    "min": np.minimum,
    "pow": np.power,
    "fmod": np.fmod,
    "remainder": np.remainder,
}
_REDUCTIONS: dict[str, Callable[..., Any]] = {
    **{kind: getattr(np, kind) for kind in ("sum", "mean", "max", "min", "prod")},
    "l2": lambda x, **how: np.sqrt(np.sum(x * x, **how)),
}


def host_form(op: Op) -> Callable[..., Any] | None:
    """The operator as a function of arrays, if exporters are known to apply it to constants."""
    match op:
        case Activation(kind=kind):
            return _UNARY.get(kind)
        case Binary(kind=kind):
            return _BINARY.get(kind)
        case Reduce(kind=kind, axes=axes) if kind in _REDUCTIONS:
            return lambda x: _REDUCTIONS[kind](x, axis=axes, keepdims=True)
        case Reshape(size=size):
            return lambda x: x.reshape(size)
        case Transpose(order=order):
            return lambda x: x.transpose(order)
        case Expand(size=size):
            return lambda x: np.broadcast_to(x, np.broadcast_shapes(x.shape, size))
        case Slice(ranges=ranges):
            return lambda x: x[np.ix_(*ranges)]
        case Gather(axis=axis, indices=indices):
            return lambda x: x.take(np.array(indices, int), axis)
        case Concat(axis=axis):
            return lambda *parts: np.concatenate(parts, axis)
        case Pad(mode="constant", before=before, after=after) if min(before + after) >= 0:
            return lambda x: np.pad(x, [*zip(before, after, strict=True)], constant_values=op.value)
        case MatMul() if op == MatMul():
            return lambda a, b, c=0: a @ b + c
    return None


def evaluate(op: Op, *arrays: Array) -> Array:
    """Apply an operator that has a host form. The result has the first operand's type."""
    function = host_form(op)
    assert function is not None
    return np.asarray(function(*arrays), arrays[0].dtype)
