"""Constant folding: arithmetic on shapes, indices and weights, done on the host.

Every plan of a model folds its constants anew. They are made so that equal results are equal
constants, which the plans then share on the device.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from wgconv.ir import Array, Constant, Op, QuantizedConstant, Shape, UnsupportedError, Value
from wgconv.ir.op import result_of
from wgconv.ir.types import element_type

MAX_FOLDED_ELEMENTS = 1 << 28
"""A few bytes of a model can ask for a constant of any size."""

_KEPT_BYTES = 1 << 20
"""Smaller results are kept; larger ones are computed again when they are uploaded."""

_DEEPEST_RECIPE = 16
"""A larger result is kept too if computing it again would take a longer chain of others."""


def constant_of(value: Value) -> Constant:
    if value.constant is None:
        raise UnsupportedError("it needs a constant where it is given a result of the device")
    return value.constant


def floats(value: Value) -> Constant:
    """A constant as float32."""
    constant = constant_of(value)
    if isinstance(constant, QuantizedConstant) or constant.dtype == np.float32:
        return constant
    return Constant(constant.shape, np.asarray, (constant, "float32"))


def check_size(shape: Shape) -> None:
    if min(shape, default=0) < 0:
        raise ValueError(f"the shape {shape} has a negative size")
    if math.prod(shape) > MAX_FOLDED_ELEMENTS:
        raise UnsupportedError(
            f"it makes a constant of shape {shape}, beyond {MAX_FOLDED_ELEMENTS:,} elements"
        )


def fold(function: Callable[..., Any], *arguments: Hashable) -> Value:
    """The result of a module-level function, to which constants are passed as arrays."""
    recipe = (function, *arguments)
    return _stored(Constant((), _quietly, recipe).array(), recipe)


def fold_op(op: Op, inputs: Sequence[Value]) -> tuple[Value, ...] | None:
    """An operator's results, if its inputs are constants and it has a form for the host."""
    constants = []
    for value in inputs:
        if value.constant is None:
            return None
        constants.append(value.constant)
    for result in op.infer(*(value.type for value in inputs)):
        check_size(result.shape)
    with np.errstate(all="ignore"):
        arrays = op.evaluate(*(constant.array() for constant in constants))
    if arrays is None:
        return None
    return tuple(_stored(a, (result_of, op, i, *constants)) for i, a in enumerate(arrays))


def _stored(array: Array, recipe: tuple[Hashable, ...]) -> Value:
    if array.nbytes <= _KEPT_BYTES:
        return Value.literal(array)
    constant = Constant(array.shape, _quietly, recipe)
    if _depth(constant) > _DEEPEST_RECIPE:
        constant = Constant.of(array)
    return Value.of(constant, element_type(array.dtype))


def _depth(constant: Constant) -> int:
    earlier = (_depth(each) for each in constant.arguments if isinstance(each, Constant))
    return 1 + max(earlier, default=0)


def _quietly(function: Callable[..., Any], *arguments: Any) -> Array:
    with np.errstate(all="ignore"):
        return np.asarray(function(*arguments))
