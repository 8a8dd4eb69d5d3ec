"""Powers, reductions and matrix products of any element type."""

from __future__ import annotations

import math
from collections.abc import Iterable

import numpy as np

from wgconv.builder.builder import Builder, axis_of
from wgconv.ir import BOOL, FLOAT, INT64, Value
from wgconv.ops.integer_matmul import IntegerMatMul
from wgconv.ops.reduce import INTEGER_KINDS


def power(g: Builder, base: Value, exponent: Value) -> Value:
    """The result has the type of the base. An integer result is rounded toward zero."""
    if base.dtype in (FLOAT, exponent.dtype):
        return g.apply("pow", base, g.cast(exponent, base.dtype))
    exact = g.apply("pow", g.cast(base, INT64), g.cast(exponent, INT64))
    if exponent.dtype != FLOAT:
        return g.cast(exact, base.dtype)
    # A GPU's 4 ** 0.5 may fall just short of 2.
    real = g.linear(g.apply("pow", g.cast(base, FLOAT), exponent), 1 + 2**-20)
    whole = g.apply("equal", g.apply("trunc", exponent), exponent)
    return g.cast(g.apply("where", whole, exact, g.cast(real, INT64)), base.dtype)


def round_away(g: Builder, x: Value) -> Value:
    """As C's `round`, which takes halves away from zero."""
    whole = g.apply("trunc", x)
    return g.apply("add", whole, g.apply("trunc", g.linear(g.apply("sub", x, whole), 2)))


def reduce(g: Builder, kind: str, x: Value, axes: Iterable[int], keep: bool = True) -> Value:
    """`Builder.reduce`, for booleans too. An integer result is rounded toward zero."""
    if x.dtype == BOOL:
        return g.cast(g.reduce(kind, g.cast(x, np.dtype("uint8")), axes, keep), BOOL)
    if x.dtype == FLOAT or kind in INTEGER_KINDS:
        return g.reduce(kind, x, axes, keep)
    axes = {axis_of(x, axis) for axis in axes}
    wide = x if x.dtype.itemsize == 8 else g.cast(x, INT64)

    def total(terms: Value) -> Value:
        return g.reduce("sum", terms, axes, keep)

    match kind:
        case "mean":
            y = g.apply("div", total(wide), max(math.prod(x.shape[axis] for axis in axes), 1))
        case "l1":
            y = total(g.apply("abs", wide))
        case "sum_square":
            y = total(g.apply("square", wide))
        case "l2":
            y = _whole_root(g, total(g.apply("square", wide)))
        case _:
            y = g.reduce(kind, g.cast(x, FLOAT), axes, keep)
    return g.cast(y, x.dtype)


def matmul(g: Builder, a: Value, b: Value) -> Value:
    """NumPy's `matmul`."""
    if a.dtype == FLOAT:
        return g.matmul(a, b)
    rows = g.unsqueeze(a, [0]) if len(a.shape) == 1 else a
    columns = g.unsqueeze(b, [1]) if len(b.shape) == 1 else b
    y = g.add(IntegerMatMul(), rows, columns)
    width = b.shape[-1:] if columns is b else ()
    return g.reshape(y, y.shape[:-2] + a.shape[-2:-1] + width)


def _whole_root(g: Builder, x: Value) -> Value:
    """The floor of the square root. A Newton step from the float's gives that, or one more."""
    guess = g.apply("max", g.cast(g.apply("sqrt", g.cast(x, FLOAT)), x.dtype), 2)
    root = g.apply("div", g.apply("add", guess, g.apply("div", x, guess)), 2)
    return g.apply("sub", root, g.cast(g.apply("greater", g.apply("square", root), x), x.dtype))
