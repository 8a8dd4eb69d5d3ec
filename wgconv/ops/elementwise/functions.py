"""The table of element-wise functions: each one's name, NumPy form, GLSL and type rule.

A row has its GLSL once for each group of NumPy's kinds of type that it takes: `f` for floats, `i`
and `u` for integers and `b` for booleans. In it `{0}`, `{1}` and `{2}` are the operands, each a
vector of four, and `{T}` is the result's vector type. What the GLSL calls is defined in
shaders_glsl/float_functions.glsl and integer_functions.glsl.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from wgconv.ir import BOOL, FLOAT, INT32, Array, DType, UnsupportedError
from wgconv.ir.types import INTEGERS

TypeRule = Callable[..., DType | None]
"""The result's type from the operands', or None if they do not go together."""


@dataclass(frozen=True)
class Precondition:
    """What a function needs of integer operands. The network's call raises where it is false."""

    numpy: Callable[..., Any]
    glsl: str
    failure: str


@dataclass(frozen=True, eq=False)
class ElementFunction:
    """One row of the table."""

    name: str
    numpy: Callable[..., Any]
    glsl: Mapping[str, str]
    """By the kind of the last operand's type."""

    rule: TypeRule
    commutative: bool
    precondition: Precondition | None

    def result_type(self, *operands: DType) -> DType:
        result = self.rule(*operands) if operands[-1].kind in self.glsl else None
        if result is None:
            raise UnsupportedError(f"{self.name} does not take {', '.join(map(str, operands))}")
        return result


FUNCTIONS: dict[str, ElementFunction] = {}


def _uniform(*operands: DType) -> DType | None:
    return operands[0] if len(set(operands)) == 1 else None


def _predicate(*operands: DType) -> DType | None:
    return BOOL if len(set(operands)) == 1 else None


def _selection(condition: DType, yes: DType, no: DType) -> DType | None:
    return yes if condition == BOOL and yes == no else None


def _giving(result: DType) -> TypeRule:
    return lambda *operands: result if len(set(operands)) == 1 else None


def _row(
    name: str,
    numpy: Callable[..., Any],
    rule: TypeRule = _uniform,
    *,
    commutative: bool = False,
    precondition: Precondition | None = None,
    **glsl: str,
) -> None:
    by_kind = {kind: text for kinds, text in glsl.items() for kind in kinds}
    FUNCTIONS[name] = ElementFunction(name, numpy, by_kind, rule, commutative, precondition)


def _divide(a: Array, b: Array) -> Any:
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def _power(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        return a**b
    low_bits = (a.astype(np.uint64) ** b.astype(np.uint64)).astype(a.dtype)
    return np.where((b < 0) & (np.abs(a) != 1), 0, low_bits)


def _convert(dtype: DType, x: Array) -> Array:
    return (x.astype(np.int64) if x.dtype.kind == "f" and dtype.itemsize < 8 else x).astype(dtype)


def _round_to_bfloat16(x: Array) -> Any:
    bits = np.asarray(x, FLOAT).view(np.uint32)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000
    return np.where(np.isnan(x), x, np.asarray(rounded, np.uint32).view(FLOAT))


def _sigmoid(x: Array) -> Any:
    return 1 / (1 + np.exp(-x))


def _hard_sigmoid(x: Array, alpha: Array, beta: Array) -> Any:
    return np.clip(alpha * x + beta, 0, 1)


_erf = np.vectorize(math.erf, otypes=[float])

_NONZERO_DIVISOR = Precondition(
    lambda a, b: b != 0, "notEqual({1}, {T}(0))", "an integer is divided by zero"
)
_INDEX_IN_RANGE = Precondition(
    lambda index, size: (-size <= index) & (index < size),
    "both(lessThanEqual(-{1}, {0}), lessThan({0}, {1}))",
    "an index is out of range",
)

# Arithmetic. Integers wrap, and their quotients round toward zero.
_row("add", np.add, commutative=True, fiu="{0} + {1}")
_row("sub", np.subtract, fiu="{0} - {1}")
_row("mul", np.multiply, commutative=True, fiu="{0} * {1}")
_row(
    "div",
    _divide,
    precondition=_NONZERO_DIVISOR,
    f="rounded_quotient({0}, {1})",
    iu="QUOTIENT({T}, {0}, {1})",
)
_row(
    "fmod",
    np.fmod,
    precondition=_NONZERO_DIVISOR,
    f="truncated_remainder({0}, {1})",
    iu="TRUNCATED_REMAINDER({T}, {0}, {1})",
)
_row(
    "remainder",
    np.remainder,
    precondition=_NONZERO_DIVISOR,
    f="floored_remainder({0}, {1})",
    i="FLOORED_REMAINDER({T}, {0}, {1})",
    u="TRUNCATED_REMAINDER({T}, {0}, {1})",
)
_row("ieee_remainder", lambda a, b: a - b * np.round(a / b), f="nearest_remainder({0}, {1})")
_row("floor_divide", np.floor_divide, f="floored_quotient({0}, {1})")
_row(
    "pow",
    _power,
    f="power({0}, {1})",
    i="{T}(integer_power(i64vec4({0}), i64vec4({1})))",
    u="{T}(integer_power(u64vec4({0}), u64vec4({1})))",
)
_row("max", np.maximum, commutative=True, f="maximum({0}, {1})", iu="max({0}, {1})")
_row("min", np.minimum, commutative=True, f="minimum({0}, {1})", iu="min({0}, {1})")
_row("clip", np.clip, f="clip({0}, {1}, {2})", iu="min(max({0}, {1}), {2})")
_row("neg", np.negative, f="-{0}", iu="{T}(0) - {0}")
_row("abs", np.abs, f="abs({0})", i="max({0}, {T}(0) - {0})", u="{0}")
_row("sign", np.sign, f="signum({0})", i="clamp({0}, {T}(-1), {T}(1))", u="min({0}, {T}(1))")
_row("square", np.square, fiu="{0} * {0}")
_row("reciprocal", np.reciprocal, f="rounded_quotient(vec4(1), {0})")

# Rounding.
_row("floor", np.floor, f="floor({0})")
_row("ceil", np.ceil, f="ceil({0})")
_row("round", np.round, f="roundEven({0})")
_row("trunc", np.trunc, f="trunc({0})")
_row("round_to_float16", lambda x: x.astype(np.float16).astype(FLOAT), f="round_to_float16({0})")
_row("round_to_bfloat16", _round_to_bfloat16, f="round_to_bfloat16({0})")

# Elementary functions.
_row("sqrt", np.sqrt, f="sqrt({0})")
_row("rsqrt", lambda x: 1 / np.sqrt(x), f="inversesqrt({0})")
_row("exp", np.exp, f="exp({0})")
_row("log", np.log, f="log({0})")
_row("logaddexp", np.logaddexp, commutative=True, f="log_add_exp({0}, {1})")
_row("sin", np.sin, f="sin({0})")
_row("cos", np.cos, f="cos({0})")
_row("atan2", np.arctan2, f="angle({0}, {1})")
_row("tanh", np.tanh, f="hyperbolic_tangent({0})")
_row("erf", _erf, f="erf({0})")

# Activations. The operands after the first are parameters, in ONNX's order.
_row("relu", lambda x: np.maximum(x, 0), f="relu({0})", iu="max({0}, {T}(0))")
_row(
    "leaky_relu",
    lambda x, slope: np.where(x < 0, x * slope, x),
    fiu="mix({0}, {0} * {1}, lessThan({0}, {T}(0)))",
)
_row("elu", lambda x, alpha: np.where(x < 0, alpha * np.expm1(x), x), f="elu({0}, {1})")
_row("sigmoid", _sigmoid, f="sigmoid({0})")
_row("swish", lambda x: x * _sigmoid(x), f="{0} * sigmoid({0})")
_row("hard_sigmoid", _hard_sigmoid, f="hard_sigmoid({0}, {1}, {2})")
_row("hard_swish", lambda x, a, b: x * _hard_sigmoid(x, a, b), f="hard_swish({0}, {1}, {2})")
_row("softplus", lambda x: np.logaddexp(x, 0), f="log_add_exp({0}, vec4(0))")
_row("softsign", lambda x: x / (1 + np.abs(x)), f="{0} / (1 + abs({0}))")
_row("mish", lambda x: x * np.tanh(np.logaddexp(x, 0)), f="mish({0})")
_row("gelu", lambda x: x / 2 * (1 + _erf(x / math.sqrt(2))), f="gelu({0})")
_row(
    "gelu_tanh",
    lambda x: x * _sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
    f="gelu_tanh({0})",
)

# Comparisons and logic.
_row("equal", np.equal, _predicate, commutative=True, fiub="equal({0}, {1})")
_row("less", np.less, _predicate, fiu="lessThan({0}, {1})")
_row("less_equal", np.less_equal, _predicate, fiu="lessThanEqual({0}, {1})")
_row("greater", np.greater, _predicate, fiu="greaterThan({0}, {1})")
_row("greater_equal", np.greater_equal, _predicate, fiu="greaterThanEqual({0}, {1})")
_row("isnan", np.isnan, _predicate, f="isnan({0})")
_row("isinf", np.isinf, _predicate, f="isinf({0})")
_row("not", np.logical_not, b="not({0})")
_row("and", np.logical_and, commutative=True, b="both({0}, {1})")
_row("or", np.logical_or, commutative=True, b="either({0}, {1})")
_row("xor", np.logical_xor, commutative=True, b="notEqual({0}, {1})")
_row("where", np.where, _selection, fiub="mix({2}, {1}, {0})")

# Conversions, named for their result. Floats lose their fraction, and integers their high bits.
_row("to_float32", partial(np.asarray, dtype=FLOAT), _giving(FLOAT), fiub="vec4({0})")
_row("to_bool", lambda x: x != 0, _giving(BOOL), f="is_nonzero({0})", iub="bvec4({0})")
for _dtype in INTEGERS:
    _from_float = "{T}({0})" if _dtype.itemsize == 8 else "{T}(low_bits({0}))"
    _row(f"to_{_dtype}", partial(_convert, _dtype), _giving(_dtype), f=_from_float, iub="{T}({0})")

# An index into an axis of the given size, where a negative one counts from the end.
_row(
    "wrap_index",
    lambda index, size: np.where(index < 0, index + size, index),
    _giving(INT32),
    precondition=_INDEX_IN_RANGE,
    i="wrap_index(ivec4({0}), ivec4({1}))",
)
