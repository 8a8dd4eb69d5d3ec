"""The table of element-wise functions: each one's name, NumPy form, GLSL and type rule.

A row has its GLSL once for each group of NumPy's kinds of type that it takes: `f` for floats, `i`
and `u` for integers and `b` for booleans. In it `{0}`, `{1}` and `{2}` are the operands, each a
vector of four, `{T}` is the result's vector type and `{last}` the number of its last bit. What the
GLSL calls is defined in shaders_glsl/float_functions.glsl and integer_functions.glsl, or for a row
that is marked rare in rare_functions.glsl.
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
    """What a function needs of its operands. The network's call raises where it is false."""

    numpy: Callable[..., Any]
    glsl: str
    failure: str
    kinds: str = "iu"
    """Of the last operand, for which it must hold."""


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
    rare: bool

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


def _selection_by_sign(x: DType, *choices: DType) -> DType | None:
    return _uniform(*choices) if x == FLOAT and len(choices) == 3 else None


def _quantization(x: DType, scale: DType, zero: DType) -> DType | None:
    return zero if x == scale == FLOAT and zero.itemsize <= 2 else None


def _dequantization(x: DType, scale: DType, zero: DType) -> DType | None:
    return FLOAT if x == zero and scale == FLOAT else None


def _giving(result: DType) -> TypeRule:
    return lambda *operands: result if len(set(operands)) == 1 else None


def _row(
    name: str,
    numpy: Callable[..., Any],
    rule: TypeRule = _uniform,
    *,
    commutative: bool = False,
    precondition: Precondition | None = None,
    rare: bool = False,
    **glsl: str,
) -> None:
    by_kind = {kind: text for kinds, text in glsl.items() for kind in kinds}
    FUNCTIONS[name] = ElementFunction(name, numpy, by_kind, rule, commutative, precondition, rare)


def _divide(a: Array, b: Array) -> Any:
    return a / b if a.dtype.kind == "f" else (a - np.fmod(a, b)) // b


def _root_base(x: Array) -> Array:
    return np.where((x == 0) | np.isinf(x), np.abs(x), x)


def _power(a: Array, b: Array) -> Any:
    if a.dtype.kind == "f":
        # NumPy takes a square root for a lone exponent of 0.5.
        return np.where(b == 0.5, _root_base(a), a) ** b
    low_bits = (a.astype(np.uint64) ** b.astype(np.uint64)).astype(a.dtype)
    return np.where((b < 0) & (np.abs(a) != 1), 0, low_bits)


def _convert(dtype: DType, x: Array) -> Array:
    return (x.astype(np.int64) if x.dtype.kind == "f" and dtype.itemsize < 8 else x).astype(dtype)


def _round_to_float16(x: Array) -> Array:
    return x.astype(np.float16).astype(x.dtype)


def _round_to_bfloat16(x: Array) -> Array:
    bits = x.astype(FLOAT).view(np.uint32)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16 << 16
    return np.where(np.isnan(x), x, rounded.view(FLOAT))


def _quantize(x: Array, scale: Array, zero: Array) -> Any:
    steps, limits = np.round(x.astype(FLOAT) / scale.astype(FLOAT)), np.iinfo(zero.dtype)
    return np.clip(steps + zero, limits.min, limits.max).astype(zero.dtype)


def _quantize_symmetric(x: Array, factor: Array) -> Any:
    steps = np.clip(x.astype(FLOAT) * factor.astype(FLOAT), -127, 127).astype(float)
    return np.trunc(steps + np.copysign(0.5, steps)).astype(np.int8)


def _range_scale(below: Array, above: Array) -> Any:
    width = below.view(FLOAT) + above.view(FLOAT)
    return np.where(width == 0, 1, width / np.float32(255)).astype(FLOAT)


def _range_zero(below: Array, above: Array) -> Any:
    return _quantize(below.view(FLOAT), _range_scale(below, above), np.zeros((), np.uint8))


def _dequantize(x: Array, scale: Array, zero: Array) -> Any:
    return (x.astype(FLOAT) - zero.astype(FLOAT)) * scale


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
FINITE = Precondition(np.isfinite, "is_finite({0})", "a value is NaN or infinite", kinds="f")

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
    rare=True,
    f="truncated_remainder({0}, {1})",
    iu="TRUNCATED_REMAINDER({T}, {0}, {1})",
)
_row(
    "remainder",
    np.remainder,
    precondition=_NONZERO_DIVISOR,
    rare=True,
    f="floored_remainder({0}, {1})",
    i="FLOORED_REMAINDER({T}, {0}, {1})",
    u="TRUNCATED_REMAINDER({T}, {0}, {1})",
)
_row(
    "ieee_remainder",
    lambda a, b: a - b * np.round(a / b),
    rare=True,
    f="nearest_remainder({0}, {1})",
)
_row("floor_divide", np.floor_divide, rare=True, f="floored_quotient({0}, {1})")
_row(
    "pow",
    _power,
    rare=True,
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
_row("round_to_float16", _round_to_float16, rare=True, f="round_to_half({0})")
_row("round_to_bfloat16", _round_to_bfloat16, rare=True, f="drop_bits({0}, 16)")

# Elementary functions.
_row("sqrt", np.sqrt, f="square_root({0})")
_row("rsqrt", lambda x: 1 / np.sqrt(x), f="inversesqrt({0})")
_row("root_base", _root_base, f="root_base({0})")
_row("exp", np.exp, f="exp({0})")
_row("log", np.log, f="log({0})")
_row("logaddexp", np.logaddexp, commutative=True, f="log_add_exp({0}, {1})")
_row("expm1", np.expm1, rare=True, f="expm1({0})")
_row("log1p", np.log1p, rare=True, f="log1p({0})")
_row("sin", np.sin, rare=True, f="sine({0})")
_row("cos", np.cos, rare=True, f="cosine({0})")
_row("tan", np.tan, rare=True, f="sine({0}) / cosine({0})")
_row("asin", np.arcsin, rare=True, f="arc_sine({0})")
_row("acos", np.arccos, rare=True, f="arc_cosine({0})")
_row("atan", np.arctan, rare=True, f="arc_tangent({0})")
_row("atan2", np.arctan2, rare=True, f="angle({0}, {1})")
_row("sinh", np.sinh, rare=True, f="hyperbolic_sine({0})")
_row("cosh", np.cosh, rare=True, f="hyperbolic_cosine({0})")
_row("asinh", np.arcsinh, rare=True, f="area_sine({0})")
_row("acosh", np.arccosh, rare=True, f="area_cosine({0})")
_row("atanh", np.arctanh, rare=True, f="area_tangent({0})")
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
_row(
    "by_sign",
    lambda x, below, zero, above: np.where(x < 0, below, np.where(x > 0, above, zero)),
    _selection_by_sign,
    fiub="mix(mix({2}, {3}, greaterThan({0}, vec4(0))), {1}, lessThan({0}, vec4(0)))",
)

# Bits. A count that is negative, or past the last bit, shifts them all out.
_row("bit_not", np.invert, iu="~{0}")
_row("bit_and", np.bitwise_and, commutative=True, iu="{0} & {1}")
_row("bit_or", np.bitwise_or, commutative=True, iu="{0} | {1}")
_row("bit_xor", np.bitwise_xor, commutative=True, iu="{0} ^ {1}")
_row("shift_left", np.left_shift, iu="SHIFT({T}, {0}, <<, {1}, {last})")
_row(
    "shift_right",
    np.right_shift,
    i="ARITHMETIC_SHIFT({T}, {0}, {1}, {last})",
    u="SHIFT({T}, {0}, >>, {1}, {last})",
)
_row(
    "float_to_bits",
    lambda x: x.astype(FLOAT).view(np.uint32),
    _giving(np.dtype("uint32")),
    f="floatBitsToUint({0})",
)
_row(
    "bits_to_float",
    lambda x: x.astype(np.uint32).view(FLOAT),
    _giving(FLOAT),
    iu="uintBitsToFloat(uvec4({0}))",
)

# Conversions, named for their result. Floats lose their fraction, and integers their high bits.
_row("to_float32", partial(np.asarray, dtype=FLOAT), _giving(FLOAT), fiub="vec4({0})")
_row("to_bool", lambda x: x != 0, _giving(BOOL), f="is_nonzero({0})", iub="bvec4({0})")
for _dtype in INTEGERS:
    _from_float = "{T}({0})" if _dtype.itemsize == 8 else "{T}(low_bits({0}))"
    _row(f"to_{_dtype}", partial(_convert, _dtype), _giving(_dtype), f=_from_float, iub="{T}({0})")

# Quantisation. The operands after the first are the scale and the zero point.
_row("quantize", _quantize, _quantization, iu="quantize({0}, {1}, {2})")
_row("dequantize", _dequantize, _dequantization, iu="(vec4({0}) - vec4({2})) * {1}")
# The scale and the zero point with which uint8 covers the two sides of a ValueRange.
_row("range_scale", _range_scale, _giving(FLOAT), u="range_scale({0}, {1})")
_row("range_zero", _range_zero, _giving(np.dtype("uint8")), u="range_zero({0}, {1})")
# x times a factor as an int8 within 127 of zero, where a tie rounds away from zero.
_row(
    "quantize_symmetric",
    _quantize_symmetric,
    _giving(np.dtype("int8")),
    f="quantize_symmetric({0} * {1})",
)

# An index into an axis of the given size, where a negative one counts from the end.
_row(
    "wrap_index",
    lambda index, size: np.where(index < 0, index + size, index),
    _giving(INT32),
    precondition=_INDEX_IN_RANGE,
    i="wrap_index(ivec4({0}), ivec4({1}))",
)

# Its operand, unless that is no finite number.
_row("finite", np.asarray, precondition=FINITE, rare=True, f="{0}")
