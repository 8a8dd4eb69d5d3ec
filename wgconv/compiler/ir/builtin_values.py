"""The built-in functions on constants."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from wgconv.compiler.ir import types
from wgconv.compiler.ir.builtins import (
    COMPARISONS,
    NORMALIZED_PACKINGS,
    REINTERPRETATIONS,
)
from wgconv.compiler.ir.types import HALF, UINT, Type
from wgconv.compiler.ir.values import (
    EXACT,
    Value,
    convert,
    divide,
    dot,
    each,
    fit,
    flatten,
    reinterpret,
    transpose,
)


def _whole(function: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(function(x), x) if math.isfinite(x) else x


def _logarithm(function: Callable[[float], float]) -> Callable[[float], float]:
    return lambda x: function(x) if x else -math.inf


_floor = _whole(math.floor)


def _clamp(x: Value, low: Value, high: Value) -> Value:
    return min(max(x, low), high)


def _mix(x: Value, y: Value, share: Value) -> Value:
    if isinstance(share, bool):
        return y if share else x
    return x * (1 - share) + y * share


def _smoothstep(low: float, high: float, x: float) -> Value:
    t = _clamp(divide(x - low, high - low), 0.0, 1.0)
    return t * t * (3 - 2 * t)


def _insert(base: int, bits: int, offset: int, count: int) -> int:
    mask = ((1 << min(count, 32)) - 1) << (offset & 31)
    return base & ~mask | bits << (offset & 31) & mask


_BY_COMPONENT: dict[str, Callable[..., Value]] = {
    name: getattr(math, name)
    for name in (
        *("radians", "degrees", "sin", "cos", "tan", "asin", "acos", "sinh", "cosh", "tanh"),
        *("asinh", "acosh", "atanh", "pow", "exp", "exp2", "sqrt", "ldexp", "isnan", "isinf"),
    )
} | {
    "atan": lambda y, x=1.0: math.atan2(y, x),
    "log": _logarithm(math.log),
    "log2": _logarithm(math.log2),
    "inversesqrt": lambda x: divide(1.0, math.sqrt(x)),
    "abs": abs,
    "sign": lambda x: (x > 0) - (x < 0),
    "floor": _floor,
    "ceil": _whole(math.ceil),
    "trunc": _whole(math.trunc),
    "round": _whole(round),
    "roundEven": _whole(round),
    "fract": lambda x: x - _floor(x),
    "mod": lambda x, y: x - y * _floor(divide(x, y)),
    "min": min,
    "max": max,
    "min3": min,
    "max3": max,
    "mid3": lambda *three: sorted(three)[1],
    "clamp": _clamp,
    "mix": _mix,
    "step": lambda edge, x: x >= edge,
    "smoothstep": _smoothstep,
    "fma": lambda a, b, c: a * b + c,
    "not": lambda x: not x,
    "matrixCompMult": EXACT["*"],
    "bitfieldInsert": _insert,
    "bitfieldReverse": lambda x: int(f"{fit(x, UINT):032b}"[::-1], 2),
    "findLSB": lambda x: (x & -x).bit_length() - 1,
    "findMSB": lambda x: (~x if x < 0 else x).bit_length() - 1,
    **{name: EXACT[op] for name, op in COMPARISONS.items()},
}


def _length(x: Value) -> float:
    return math.sqrt(dot(x, x))


def _minor(columns: Value, column: int, row: int) -> Value:
    return tuple(c[:row] + c[row + 1 :] for c in columns[:column] + columns[column + 1 :])


def _cofactor(columns: Value, column: int, row: int) -> Value:
    return (-1) ** (column + row) * _determinant(_minor(columns, column, row))


def _determinant(columns: Value) -> Value:
    if not columns:
        return 1.0
    return sum(x * _cofactor(columns, 0, row) for row, x in enumerate(columns[0]))


def _inverse(columns: Value) -> Value:
    indices = range(len(columns))
    adjugate = tuple(tuple(_cofactor(columns, r, c) for r in indices) for c in indices)
    return each(divide, adjugate, _determinant(columns))


def _refract(incident: Value, normal: Value, eta: float) -> Value:
    cosine = dot(normal, incident)
    k = 1 - eta * eta * (1 - cosine * cosine)
    if k < 0:
        return each(lambda _: 0.0, incident)
    return each(lambda i, n: eta * i - (eta * cosine + math.sqrt(k)) * n, incident, normal)


_WHOLE: dict[str, Callable[..., Value]] = {
    "length": _length,
    "distance": lambda a, b: _length(each(EXACT["-"], a, b)),
    "dot": dot,
    "cross": lambda a, b: tuple(a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)),
    "normalize": lambda x: each(divide, x, _length(x)),
    "faceforward": lambda n, i, reference: each(EXACT["*"], n, 1 if dot(reference, i) < 0 else -1),
    "reflect": lambda i, n: each(lambda a, b: a - 2 * dot(n, i) * b, i, n),
    "refract": _refract,
    "outerProduct": lambda column, row: tuple(tuple(c * r for c in column) for r in row),
    "transpose": transpose,
    "determinant": _determinant,
    "inverse": _inverse,
    "any": any,
    "all": all,
    "packHalf2x16": lambda v: reinterpret(convert(v, HALF), HALF, UINT),
    "unpackHalf2x16": lambda word: reinterpret(word, UINT, types.vector(HALF, 2)),
}


def evaluate(name: str, arguments: Sequence[Value], first: Type, result: Type) -> Value | None:
    """A call's value, or None if it has to be left to run time. `first` is an argument's type."""
    scalar = types.scalar_of(result)
    source = types.scalar_of(first)
    if scalar is None or source is None:
        return None
    if name in REINTERPRETATIONS:
        return reinterpret(arguments[0], source, result)
    if name in NORMALIZED_PACKINGS:
        return _normalized(name, arguments[0], result)
    if name == "bitCount":
        return each(lambda x: (x % (1 << source.bits)).bit_count(), arguments[0])
    if name == "bitfieldExtract":
        field = types.Scalar("", scalar.kind, _clamp(arguments[2], 0, 32))
        return each(lambda x: fit(x >> (arguments[1] & 31), field), arguments[0])
    try:
        if name in _BY_COMPONENT:
            return convert(each(_BY_COMPONENT[name], *arguments), scalar)
        if name in _WHOLE:
            return convert(_WHOLE[name](*arguments), scalar)
    except (ValueError, OverflowError):  # Outside the function's domain: the device decides.
        pass
    return None


def _normalized(name: str, value: Value, result: Type) -> Value:
    field = types.SCALARS[NORMALIZED_PACKINGS[name]]
    signed = field.kind == "i"
    scale = (1 << (field.bits - signed)) - 1
    if name.startswith("un"):
        fields = reinterpret(value, UINT, types.vector(field, 32 // field.bits))
        return convert(each(lambda x: max(x / scale, -1.0), fields), types.FLOAT)
    scaled = [_whole(round)(_clamp(x, -float(signed), 1.0) * scale) for x in flatten(value)]
    return reinterpret(convert(tuple(scaled), field), field, result)
