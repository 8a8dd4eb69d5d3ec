"""Constant values and the operators on them, with the wrapping and rounding of their types.

A scalar is a bool, an int or a float. Everything else is a tuple: a vector of its components, a
matrix of its columns, an array of its elements, a struct of its members.
"""

from __future__ import annotations

import math
import operator
import struct
from collections.abc import Callable
from typing import Any, TypeAlias

from wgconv.compiler.ir import types
from wgconv.compiler.ir.types import Matrix, Scalar, Type, Vector

Value: TypeAlias = Any

FLOAT_CODES = {16: "<e", 32: "<f", 64: "<d"}


def fit(number: Value, scalar: Scalar) -> Value:
    """Convert one number to a type: integers wrap, floats round, and floats to integers clamp."""
    if scalar.kind == "b":
        return bool(number)
    if scalar.kind == "f":
        code = FLOAT_CODES[scalar.bits]
        try:
            return struct.unpack(code, struct.pack(code, float(number)))[0]
        except OverflowError:
            return math.inf if number > 0 else -math.inf
    span = 1 << scalar.bits
    low = -(span >> 1) if scalar.kind == "i" else 0
    if isinstance(number, float):
        return 0 if math.isnan(number) else int(max(low, min(number, low + span - 1)))
    return (number - low) % span + low


def each(function: Callable[..., Value], *values: Value) -> Value:
    """Apply a function component by component. A scalar goes with every component."""
    for value in values:
        if isinstance(value, tuple):
            columns = [v if isinstance(v, tuple) else (v,) * len(value) for v in values]
            return tuple(each(function, *row) for row in zip(*columns, strict=True))
    return function(*values)


def convert(value: Value, scalar: Scalar) -> Value:
    if isinstance(value, tuple):
        return tuple(convert(part, scalar) for part in value)
    return fit(value, scalar)


def flatten(value: Value) -> list[Value]:
    if isinstance(value, tuple):
        return [number for part in value for number in flatten(part)]
    return [value]


def is_finite(value: Value) -> bool:
    if isinstance(value, tuple):
        return all(is_finite(part) for part in value)
    return math.isfinite(value)


def divide(left: Value, right: Value) -> Value:
    if isinstance(left, float) or isinstance(right, float):
        return left / right if right else left * math.copysign(math.inf, right)
    if not right:  # Undefined in GLSL; this is WGSL's answer at run time.
        return left
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


def dot(left: Value, right: Value) -> Value:
    return sum(a * b for a, b in zip(flatten(left), flatten(right), strict=True))


def transpose(columns: Value) -> Value:
    return tuple(zip(*columns, strict=True))


EXACT: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": divide,
    "%": lambda left, right: left % right if right else 0,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<<": lambda left, right: left << (right & 31),
    ">>": lambda left, right: left >> (right & 31),
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "&&": operator.and_,
    "||": operator.or_,
    "^^": operator.xor,
}
"""The binary operators on two scalars, before the result is fitted to its type."""
_EXACT_64 = EXACT | {
    "<<": lambda left, right: left << (right & 63),
    ">>": lambda left, right: left >> (right & 63),
}

_UNARY: dict[str, Callable[[Value], Value]] = {
    "-": operator.neg,
    "~": operator.invert,
    "!": operator.not_,
}


def binary(op: str, left: Value, right: Value, operands: tuple[Type, Type], result: Type) -> Value:
    if op in ("==", "!=") and isinstance(result, Scalar):
        return all(flatten(each(operator.eq, left, right))) == (op == "==")
    function = (_EXACT_64 if types.component(result).bits == 64 else EXACT)[op]
    if isinstance(result, Scalar):
        return fit(function(left, right), result)
    match op, *operands:
        case "*", Matrix(), Matrix():
            exact = tuple(tuple(dot(row, column) for row in transpose(left)) for column in right)
        case "*", Matrix(), Vector():
            exact = tuple(dot(row, right) for row in transpose(left))
        case "*", Vector(), Matrix():
            exact = tuple(dot(left, column) for column in right)
        case _:
            exact = each(function, left, right)
    return convert(exact, types.component(result))


def unary(op: str, value: Value, type: Type) -> Value:
    return convert(each(_UNARY[op], value), types.component(type))


def construct(type: Type, parts: list[Value]) -> Value:
    """What `tree.Construct` gives."""
    scalar = types.scalar_of(type)
    if scalar is None:
        return tuple(parts)
    numbers = [fit(number, scalar) for part in parts for number in flatten(part)]
    if isinstance(type, Matrix):
        starts = range(0, len(numbers), type.rows)
        return tuple(tuple(numbers[start : start + type.rows]) for start in starts)
    if isinstance(type, Vector):
        return tuple(numbers * type.size if len(numbers) == 1 else numbers)
    return numbers[0]


def to_bits(number: Value, scalar: Scalar) -> int:
    if scalar.kind == "f":
        return int.from_bytes(struct.pack(FLOAT_CODES[scalar.bits], number), "little")
    return int(number) % (1 << scalar.bits)


def from_bits(bits: int, scalar: Scalar) -> Value:
    if scalar.kind == "f":
        data = (bits % (1 << scalar.bits)).to_bytes(scalar.bits // 8, "little")
        return struct.unpack(FLOAT_CODES[scalar.bits], data)[0]
    return fit(bits, scalar)


def reinterpret(value: Value, source: Scalar, result: Type) -> Value:
    """The same bits as another scalar or vector. The first component is the lowest."""
    parts = enumerate(flatten(value))
    bits = sum(to_bits(part, source) << (index * source.bits) for index, part in parts)
    scalar = types.component(result)
    numbers = [from_bits(bits >> (i * scalar.bits), scalar) for i in range(types.size_of(result))]
    return construct(result, numbers)
