"""A matrix product as a 1x1 convolution: NHWC4 pixels of one row each are a row-major matrix."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np

from wgconv.ir import FLOAT, Array, Constant, GraphBuilder, Op, QuantizedConstant, Value
from wgconv.ops.conv import Conv
from wgconv.ops.epilogue import NO_EPILOGUE
from wgconv.ops.movement import Reshape
from wgconv.ops.quantized.integer import IntegerConv
from wgconv.ops.quantized.narrow import NarrowConv


def as_filters(matrix: QuantizedConstant) -> QuantizedConstant:
    """A matrix of (outputs, inputs) as the weight of a convolution."""
    filters = matrix.reshaped((*matrix.shape, 1, 1))
    assert isinstance(filters, QuantizedConstant)
    return filters


def convolve_rows(graph: GraphBuilder, conv: Op, x: Value, *others: Value) -> Value:
    """A 1x1 convolution of each vector along the last axis of `x`."""
    *rows, depth = x.shape
    y = graph.add(conv, graph.add(Reshape((math.prod(rows), depth, 1, 1)), x), *others)
    return graph.add(Reshape((*rows, y.shape[1])), y)


def product_kind(op: Op) -> Hashable | None:
    """What quantised products must have in common to be `joined`. None for other operators."""
    if not isinstance(op, IntegerConv | NarrowConv) or op.epilogue != NO_EPILOGUE:
        return None
    conv = op.conv if isinstance(op, IntegerConv) else op
    geometry = conv.weight.shape[2:], conv.stride, conv.padding, conv.groups
    if not isinstance(conv, Conv) or geometry != ((1, 1), (1, 1), (0, 0, 0, 0), 1):
        return None
    if isinstance(op, IntegerConv):
        return type(op), op.symmetric, op.exact, op.quantizer
    weight = op.weight
    assert isinstance(weight, QuantizedConstant)
    return weight.block[1:], weight.limits, weight.offset is None


def joined(ops: Sequence[Op]) -> Op:
    """One product whose outputs are those of several of a kind, one after another."""
    first = ops[0]
    if isinstance(first, IntegerConv):
        conv = joined([op.conv for op in ops if isinstance(op, IntegerConv)])
        assert isinstance(conv, Conv)
        return replace(first, conv=conv)
    convs = [op for op in ops if isinstance(op, Conv)]
    counts = [conv.out_channels for conv in convs]

    def by_output(parts: Sequence[Constant | None], missing: float) -> Constant:
        filled = (Constant((n,), np.full, (n, missing, FLOAT)) for n in counts)
        return _stacked([part or other for part, other in zip(parts, filled, strict=True)])

    return replace(
        convs[0],
        weight=_stacked_weights([conv.weight for conv in convs]),
        scale=by_output([conv.scale for conv in convs], 1),
        bias=by_output([conv.bias for conv in convs], 0),
    )


def _stacked_weights(weights: Sequence[Constant]) -> Constant:
    """Quantised weights stay so, with a row of scales for each output."""
    quantized = [weight for weight in weights if isinstance(weight, QuantizedConstant)]
    if not quantized:
        return _stacked(weights)

    def by_row(weight: QuantizedConstant, parameter: Constant) -> Constant:
        rows = weight.shape[0]
        return Constant((rows, *parameter.shape[1:]), _repeated, (parameter, weight.block[0], rows))

    first = quantized[0]
    return QuantizedConstant.from_integers(
        _stacked([weight.integers for weight in quantized]),
        _stacked([by_row(weight, weight.scale) for weight in quantized]),
        _stacked([by_row(weight, weight.zero) for weight in quantized]),
        first.offset and _stacked([by_row(w, w.offset) for w in quantized if w.offset]),
        bits=first.bits,
        block=(1, *first.block[1:]),
        signed=first.limits.start < 0,
    )


def _stacked(parts: Sequence[Constant]) -> Constant:
    shape = (sum(part.shape[0] for part in parts), *parts[0].shape[1:])
    return Constant(shape, _concatenated, (*parts,))


def _concatenated(*parts: Array) -> Array:
    return np.concatenate(parts)


def _repeated(by_block: Array, block: int, rows: int) -> Array:
    return by_block[np.arange(rows) // block]
