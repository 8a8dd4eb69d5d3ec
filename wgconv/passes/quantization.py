"""Give products of quantised tensors to the operators that read them narrow.

conv(dequantize(x, s, z)) with quantised weights   becomes   IntegerConv(x, s, z)
conv(x) with quantised weights                     becomes   NarrowConv(x)

Readers spell every form of quantised layer as a float layer between `dequantize` and `quantize`.
What is left of those two afterwards fuses as any other element-wise function does.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace
from functools import partial
from types import UnionType
from typing import TypeGuard

import numpy as np

from wgconv.ir import FLOAT, Constant, Graph, Node, Op, QuantizedConstant, Value
from wgconv.ops.conv import Conv, ConvTranspose
from wgconv.ops.conv.operators import Convolution
from wgconv.ops.elementwise import Elementwise
from wgconv.ops.gather import Gather
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Concat, Reshape, Slice, Transpose
from wgconv.ops.pool import Pool
from wgconv.ops.quantized import IntegerConv, NarrowConv
from wgconv.ops.quantized.integer import BYTES
from wgconv.ops.quantized.products import as_filters, convolve_rows
from wgconv.ops.quantized.rows import gather_rows
from wgconv.ops.shapes import aligned
from wgconv.passes.patterns import Kind, Pattern, Rewriter, Rule, rewrite, rule


def use_quantized_operators(graph: Graph) -> Graph:
    graph = rewrite(graph, _RULES)
    if not any(_applies(node, pattern.kind) for node in graph.nodes for pattern in _QUANTIZING):
        return graph
    # Only now, since the products need the integers that a round trip does away with.
    early = partial(_quantized_early, graph.reader_counts())
    return rewrite(graph, [_round_trip, *(Rule(pattern, early) for pattern in _QUANTIZING)])


def _source(graph: Rewriter, x: Value, past: type[Op] | UnionType = Reshape) -> Node | None:
    """The node that computes a value, but for reshapes or other operators."""
    node = graph.producers.get(x)
    while node and isinstance(node.op, past):
        node = graph.producers.get(node.inputs[0])
    return node


def _applies(node: Node, function: Kind) -> bool:
    return isinstance(node.op, Elementwise) and node.op.function == function


def _undoes(node: Node | None, function: str, other: Node) -> TypeGuard[Node]:
    """Whether a node applies a function with the one scale and zero point that `other` has."""
    if node is None or not _applies(node, function):
        return False
    pairs = zip(node.inputs[1:], other.inputs[1:], strict=True)
    return all(a.dtype == b.dtype and a.scalar == b.scalar is not None for a, b in pairs)


def _reshaped(graph: Rewriter, x: Value, shape: tuple[int, ...]) -> Value:
    if x.constant:
        return Value.of(x.constant.reshaped(shape), x.dtype)
    return x if x.shape == shape else graph.add(Reshape(shape), x)


def _bytes_of(graph: Rewriter, x: Value) -> tuple[Value, Value, Value] | None:
    """The bytes that a value was dequantised from, with their one scale and zero point."""
    node = _source(graph, x)
    if node is None or not _applies(node, "dequantize"):
        return None
    integers, scale, zero = node.inputs
    if integers.dtype not in BYTES or scale.size > 1 or zero.size > 1:
        return None
    while _undoes(quantizing := _source(graph, integers), "quantize", node):
        if not _undoes(earlier := _source(graph, quantizing.inputs[0]), "dequantize", node):
            break
        integers = earlier.inputs[0]
    return (
        _reshaped(graph, integers, x.shape),
        _reshaped(graph, scale, ()),
        _reshaped(graph, zero, ()),
    )


def _quantized(
    graph: Rewriter, conv: Convolution, x: Value
) -> tuple[IntegerConv | NarrowConv, tuple[Value, ...]] | None:
    """The operator that stands in for a convolution of `x`, and its inputs."""
    weight = conv.weight
    if not isinstance(weight, QuantizedConstant) or conv.scale:
        return None
    output_axis = 1 if isinstance(conv, ConvTranspose) else 0
    by_output = all(a == output_axis and weight.block[a] == 1 for a in weight.varies_along())
    if by_output and weight.offset is None and (inputs := _bytes_of(graph, x)):
        return IntegerConv.of(conv, weight), inputs
    if isinstance(conv, Conv) and (narrow := NarrowConv(**vars(conv))).stays_narrow:
        return narrow, (x,)
    return None


def _convolution(graph: Rewriter, x: Value) -> Value | None:
    assert isinstance(graph.root.op, Convolution)
    found = _quantized(graph, graph.root.op, x)
    return found and graph.add(found[0], *found[1])


@rule(Pattern(MatMul, "a", "b"))
def _product(graph: Rewriter, a: Value, b: Value) -> Value | None:
    product, matrix = graph.root.op, b.constant
    assert isinstance(product, MatMul)
    if not isinstance(matrix, QuantizedConstant) or len(b.shape) != 2 or product.transpose_a:
        return None
    conv = Conv(as_filters(matrix if product.transpose_b else matrix.transposed((1, 0))))
    found = _quantized(graph, conv, a)
    return found and convolve_rows(graph, found[0], *found[1])


@rule(Pattern(Gather, "table", "indices"))
def _embedding(graph: Rewriter, table: Value, indices: Value) -> Value | None:
    if not isinstance(table.constant, QuantizedConstant) or graph.root.op != Gather(0):
        return None
    return gather_rows(graph, table.constant, indices)


@rule(Pattern("mul", Pattern("to_float32", "sums"), "factor"))
def _scaled_sums(graph: Rewriter, sums: Value, factor: Value) -> Value | None:
    """Dynamic quantisation multiplies exact sums by the product of the two tensors' scales."""
    node = _source(graph, sums)
    if node is None or not isinstance(node.op, IntegerConv) or not node.op.exact:
        return None
    factors = graph.producers.get(factor)
    pair = factors.inputs if factors and _applies(factors, "mul") else (factor, _ONE)
    for scale, weight_scale in (pair, pair[::-1]):
        if scale.size == 1 and weight_scale.constant and _by_channel(weight_scale, sums, node):
            channels = node.output.shape[1:2]
            by_channel = Constant(channels, np.resize, (weight_scale.constant, channels))
            op = replace(node.op, conv=replace(node.op.conv, scale=by_channel), exact=False)
            x, _, zero = node.inputs
            y = graph.add(op, x, _reshaped(graph, scale, ()), zero)
            return _reshaped(graph, y, sums.shape)
    return None


def _by_channel(factor: Value, sums: Value, conv: Node) -> bool:
    """Whether a factor of a convolution's reshaped sums has one element, or one for each output."""
    _, channels, *space = conv.output.shape
    return factor.size == 1 or any(
        size == sums.shape[axis] == factor.size == channels
        and math.prod(sums.shape[axis + 1 :]) == math.prod(space)
        for axis, size in enumerate(aligned(factor.shape, len(sums.shape))[-len(sums.shape) :])
    )


@rule(Pattern("dequantize", Pattern("quantize", "x", "scale", "zero", name="inner"), "s", "z"))
def _round_trip(graph: Rewriter, x: Value, inner: Node, **parameters: Value) -> Value | None:
    """Quantisers wrap each move in a pair of steps that change nothing."""
    earlier = _source(graph, x, Reshape | Transpose | Slice)
    idle = _undoes(inner, "quantize", graph.root) and _undoes(earlier, "dequantize", inner)
    return x if idle else None


def _quantized_early(
    readers: Counter[Value], graph: Rewriter, x: Value, scale: Value, **zero: Value
) -> Value | None:
    """Concatenation and max pooling take bytes, so the quantising can fuse with what is before."""
    root = graph.root

    def earlier(value: Value) -> Value | None:
        node = graph.producers.get(value)
        if _applies(root, "quantize") and _undoes(node, "dequantize", root):
            return node.inputs[0]
        if node is None or readers[value] > 1 or not _commutes(node.op):
            return None
        parts = (earlier(x) or graph.add(root.op, x, *root.inputs[1:]) for x in node.inputs)
        return graph.add(node.op, *parts)

    one_for_all = all(each.shape == () for each in root.inputs[1:])
    return earlier(x) if one_for_all and (scale.scalar or 0) > 0 else None


def _commutes(op: Op) -> bool:
    """Whether it gives the same before a rising function as after it."""
    if not isinstance(op, Pool):
        return isinstance(op, Concat)
    # A window that holds only padding gives a number that no function has been applied to.
    pads = zip(op.before, op.after, op.kernel, strict=True)
    never_empty = op.border() == "edge" and all(max(a, b) < size for a, b, size in pads)
    return op.kind == "max" and never_empty


_QUANTIZING = (
    Pattern("quantize", "x", "scale", "zero"),
    Pattern("quantize_symmetric", "x", "scale"),
)
_ONE = Value.literal(1, FLOAT)
_RULES = (
    *(rule(Pattern(kind, "x"))(_convolution) for kind in (Conv, ConvTranspose)),
    _product,
    _embedding,
    _scaled_sums,
)
