"""ONNX Einsum and Det."""

from wgconv.builder import Builder
from wgconv.builder.einsum import einsum
from wgconv.builder.masks import one_hot
from wgconv.frontends.onnx.table import operator
from wgconv.ir import UnsupportedError, Value
from wgconv.ops.sort import ArgExtremum

_LARGEST_DETERMINANT = 256
"""Each row of a matrix adds a few nodes to the graph."""


@operator("Einsum")
def einsum_(g: Builder, *operands: Value, equation: str) -> Value:
    return einsum(g, equation, operands)


@operator("Det")
def det(g: Builder, x: Value) -> Value:
    """Gaussian elimination with partial pivoting."""
    if len(x.shape) < 2 or x.shape[-1] != x.shape[-2]:
        raise ValueError(f"expected square matrices, but got shape {x.shape}")
    if x.shape[-1] > _LARGEST_DETERMINANT:
        raise UnsupportedError(f"matrices of over {_LARGEST_DETERMINANT} rows are not supported")
    batch, row, column = x.shape[:-2], len(x.shape) - 2, len(x.shape) - 1
    product = g.expand(Value.literal(1, x.dtype), (*batch, 1, 1))
    for size in range(x.shape[-1], 0, -1):
        first, rest = range(1), range(1, size)
        best = g.add(ArgExtremum(row), g.apply("abs", g.cut(x, {column: first})))
        best_row = g.gather_elements(x, row, g.expand(best, (1, size)))
        pivot = g.cut(best_row, {column: first})
        signed = g.apply("where", g.apply("equal", best, 0), pivot, g.apply("neg", pivot))
        product = g.apply("mul", product, signed)

        swapped = g.apply("where", one_hot(g, best, row, size), g.cut(x, {row: first}), x)
        divisor = g.apply("where", g.apply("equal", pivot, 0), 1, pivot)
        factors = g.apply("div", g.cut(swapped, {row: rest, column: first}), divisor)
        multiples = g.apply("mul", factors, g.cut(best_row, {column: rest}))
        x = g.apply("sub", g.cut(swapped, {row: rest, column: rest}), multiples)
    return g.reshape(product, batch)
