"""ncnn layers that are made of matrix products."""

from __future__ import annotations

import math

from wgconv.builder import Builder
from wgconv.builder.einsum import einsum
from wgconv.frontends.ncnn.param import ParamLayer
from wgconv.frontends.ncnn.quantized import BlockFormat, has_int8_weights, scaled, with_scales
from wgconv.frontends.ncnn.table import (
    Apply,
    choose,
    fused_activation,
    layer,
)
from wgconv.frontends.ncnn.weights import Weights, columns_of
from wgconv.ir import Value
from wgconv.ops.matmul import MatMul


@layer("InnerProduct")
def inner_product(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    outputs, activate = p.size(0), fused_activation(p)
    inputs = columns_of(p.size(2), outputs)
    stored = weights.tagged(outputs, inputs, integers=bool(p.integer(8)))
    bias = Value.of(weights.plain(outputs)) if p.integer(1) else None
    weight, scales = with_scales(layer, weights, stored)

    def apply(g: Builder, x: Value) -> Value:
        if not (len(x.shape) == 3 and x.shape[2] == inputs):
            x = g.reshape(x, (x.shape[0], math.prod(x.shape[1:])))
        return activate(g, g.dense(scales.entering(g, x), weight, bias))

    return apply


@layer("MatMul")
def matmul(layer: ParamLayer, weights: Weights) -> Apply:
    transposed = bool(layer.settings.integer(0))

    def apply(g: Builder, a: Value, b: Value) -> Value:
        a_is_vector, b_is_vector = len(a.shape) == 2, len(b.shape) == 2
        rank = max(len(a.shape), len(b.shape), 3)
        a, b = (g.unsqueeze(x, range(1, 1 + rank - len(x.shape))) for x in (a, b))
        y = g.add(MatMul(transpose_b=transposed or b_is_vector), a, b)
        *batch, rows, columns = y.shape
        kept = [] if a_is_vector else [rows]
        if not b_is_vector:
            kept.append(columns)
        return g.reshape(y, (*batch, *(kept or [1])))

    return apply


@layer("Gemm")
def gemm(layer: ParamLayer, weights: Weights) -> Apply:
    p = layer.settings
    alpha, beta = p.number(0, 1), p.number(1, 1)
    op = MatMul(bool(p.integer(2)), bool(p.integer(3)))
    m, n, k, c_form = p.integer(7), p.integer(8), p.integer(9), p.integer(10)
    spaced, transposed = p.integer(11), p.integer(14)
    p.ignore(12, 13, 20, 21, 22)

    a_shape, b_shape = (k, m) if op.transpose_a else (m, k), (n, k) if op.transpose_b else (k, n)
    blocks, factors = BlockFormat.of(layer), None
    int8 = not blocks and has_int8_weights(layer, 18)
    if blocks and (p.integer(4) or not p.integer(5) or not op.transpose_b):
        raise ValueError("only a stored and transposed B can be quantised in blocks")
    matrix_a = weights.tagged(*a_shape, integers=int8) if p.integer(4) else None
    matrix_b = None
    if p.integer(5):
        matrix_b = (
            blocks.read_integers(weights, n, k)
            if blocks
            else weights.tagged(*b_shape, integers=int8)
        )
    stored_c = None
    if p.integer(6) and c_form != -1:
        shape = choose(p, 10, "the form of C", ((1, 1), (m, 1), (m, 1), (m, n), (1, n)))
        stored_c = Value.of(weights.tagged(*shape))
    if int8 and matrix_a:
        matrix_a = scaled(matrix_a, weights.plain(1, m) if op.transpose_a else weights.plain(m))
    if int8 and matrix_b:
        matrix_b = scaled(matrix_b, weights.plain(1))
    if blocks and matrix_b:
        matrix_b = blocks.read_scales(weights, matrix_b)
        factors = blocks.read_factors(weights, matrix_b)
    stored_a, stored_b = (Value.of(matrix) if matrix else None for matrix in (matrix_a, matrix_b))

    def apply(g: Builder, *blobs: Value) -> Value:
        given = list(blobs)
        a, b = (stored or _matrix(g, given.pop(0)) for stored in (stored_a, stored_b))
        if factors:
            a = g.apply("mul", a, g.unsqueeze(factors, [1]) if op.transpose_a else factors)
        c = stored_c or (given[0] if given else None)
        if c and not stored_c and len(c.shape) == 2:
            # A vector is a row if it fits as one.
            is_row = c.shape[1] == op.shape(a.shape, b.shape)[-1]
            c = g.unsqueeze(c, [1 if is_row else 2])
        y = g.gemm(op, a, b, c, alpha, alpha * beta)
        y = g.reshape(y, (1, *y.shape)[-3:])
        y = g.transpose(y, (0, 2, 1)) if transposed else y
        return g.unsqueeze(y, [2]) if spaced else y

    return apply


def _matrix(g: Builder, x: Value) -> Value:
    """Gemm reads a vector as one row, and a blob of (c, 1, w) as c rows."""
    return g.reshape(x, (x.shape[0], math.prod(x.shape[1:-1]), x.shape[-1]))


@layer("Einsum")
def einsum_(layer: ParamLayer, weights: Weights) -> Apply:
    codes = layer.settings.integers(0)
    terms, _, result = bytes(code % 128 for code in codes).decode().partition("->")
    equation = ",".join(f"...{term}" for term in terms.split(",")) + f"->...{result}"

    def apply(g: Builder, *blobs: Value) -> Value:
        y = einsum(g, equation, blobs)
        return y if result else g.unsqueeze(y, [1])

    return apply
