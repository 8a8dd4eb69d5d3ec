"""ONNX comparisons, logic and conversions."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from onnx import TensorProto

from wgconv.builder import Builder
from wgconv.builder.folding import fold
from wgconv.frontends.onnx.table import Ints, operator
from wgconv.frontends.onnx.tensors import NUMBER_TYPES, numpy_type, type_name
from wgconv.ir import FLOAT, UnsupportedError, Value
from wgconv.ir.types import element_type

_BINARY = {
    "Equal": "equal",
    "Less": "less",
    "LessOrEqual": "less_equal",
    "Greater": "greater",
    "GreaterOrEqual": "greater_equal",
    "And": "and",
    "Or": "or",
    "Xor": "xor",
}
_ROUNDINGS: dict[int, str] = {
    TensorProto.FLOAT16: "round_to_float16",
    TensorProto.BFLOAT16: "round_to_bfloat16",
}

RoundMode = Literal["up", "down", "nearest"]
"""Like `saturate`, it matters only to floats of 8 bits."""


def _binary(name: str) -> None:
    @operator(name)
    def binary(g: Builder, a: Value, b: Value) -> Value:
        return g.apply(_BINARY[name], a, b)


for _name in _BINARY:
    _binary(_name)


@operator("Not")
def not_(g: Builder, x: Value) -> Value:
    return g.apply("not", x)


@operator("IsNaN")
def is_nan(g: Builder, x: Value) -> Value:
    return g.apply("isnan", x)


@operator("IsInf")
def is_inf(
    g: Builder, x: Value, *, detect_negative: bool = True, detect_positive: bool = True
) -> Value:
    if not detect_negative and not detect_positive:
        return g.expand(Value.literal(False), x.shape)
    infinite = g.apply("isinf", x)
    if detect_negative and detect_positive:
        return infinite
    return g.apply("and", infinite, g.apply("less" if detect_negative else "greater", x, 0))


@operator("Where")
def where(g: Builder, condition: Value, x: Value, y: Value) -> Value:
    return g.apply("where", condition, x, y)


def _unsupported_target(attributes: Mapping[str, Any]) -> str | None:
    code = attributes.get("to") if "types" not in attributes else attributes["types"][-1]
    return (
        None
        if not code or code in NUMBER_TYPES
        else f"casting to {type_name(code)} is not supported"
    )


@operator("Cast", check=_unsupported_target)
def cast(
    g: Builder, x: Value, *, to: int, saturate: bool = True, round_mode: RoundMode = "up"
) -> Value:
    if x.constant and to in (TensorProto.FLOAT, TensorProto.DOUBLE):
        return fold(np.asarray, x.constant, numpy_type(to))  # The host has both.
    y = g.cast(x, element_type(numpy_type(to)))
    return g.apply(_ROUNDINGS[to], y) if to in _ROUNDINGS else y


@operator("CastLike", check=_unsupported_target)
def cast_like(
    g: Builder,
    x: Value,
    target: Value,
    *,
    saturate: bool = True,
    round_mode: RoundMode = "up",
    types: Ints,
) -> Value:
    return cast(g, x, to=types[1]) if types[1] in _ROUNDINGS else g.cast(x, target.dtype)


@operator("BitCast", check=_unsupported_target)
def bit_cast(g: Builder, x: Value, *, to: int) -> Value:
    """Of the floats only float32 has its bits here. The width of `to` tells what `x` is."""
    target = numpy_type(to)
    if x.dtype != FLOAT and target.kind != "f" and x.dtype.itemsize == target.itemsize:
        return g.cast(x, target)
    if x.dtype.itemsize != 4 or target.itemsize != 4 or to == TensorProto.BFLOAT16:
        raise UnsupportedError(f"a bit cast from {x.dtype} to {type_name(to)} is not supported")
    if x.dtype == target:
        return x
    if x.dtype == FLOAT:
        return g.cast(g.apply("float_to_bits", x), target)
    return g.apply("bits_to_float", x)
