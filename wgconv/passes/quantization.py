"""Give products of quantised tensors to the operators that read them narrow.

conv(dequantize(x, s, z)) with quantised weights   becomes   IntegerConv(x, s, z)
conv(x) with quantised weights                     becomes   NarrowConv(x)

Readers spell every form of quantised layer as a float layer between `dequantize` and `quantize`.
What is left of those two afterwards fuses as any other element-wise function does.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from wgconv.ir import FLOAT, Constant, Graph, Node, QuantizedConstant, Shape, Value
from wgconv.ops.conv import Conv, ConvTranspose
from wgconv.ops.conv.operators import Convolution
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Transpose
from wgconv.ops.quantized import IntegerConv, NarrowConv
from wgconv.ops.quantized.integer import BYTES
from wgconv.ops.quantized.products import as_filters, convolve_rows
from wgconv.ops.take import Take
from wgconv.passes.patterns import Pattern, Rewriter, producer_of, rewrite, rule
from wgconv.passes.quantization_steps import applies, undoes
from wgconv.passes.quantized_tables import gather_rows


def use_quantized_operators(graph: Graph) -> Graph:
    return rewrite(graph, _RULES)


def _bytes_of(graph: Rewriter, x: Value) -> tuple[Value, Value, Value] | None:
    """The bytes that a value was dequantised from, with their one scale and zero point."""
    node = producer_of(graph, x)
    if node and isinstance(node.op, Take | Transpose):
        return _moved_bytes(graph, node, x.shape)
    if node is None or not applies(node, "dequantize"):
        return None
    integers, scale, zero = node.inputs
    if integers.dtype not in BYTES or scale.size > 1 or zero.size > 1:
        return None
    # A quantiser wraps even a reshape in a pair of steps.
    while undoes(quantizing := producer_of(graph, integers), "quantize", node):
        if not undoes(earlier := producer_of(graph, quantizing.inputs[0]), "dequantize", node):
            break
        integers = earlier.inputs[0]
    return graph.reshape(integers, x.shape), graph.reshape(scale, ()), graph.reshape(zero, ())


def _moved_bytes(graph: Rewriter, move: Node, shape: Shape) -> tuple[Value, Value, Value] | None:
    """The same past a move, such as those that stack the planes of a convolution of three axes."""
    if (found := _bytes_of(graph, move.inputs[0])) is None:
        return None
    (integers, scale, zero), op = found, move.op
    if isinstance(op, Take):
        if op.fill != 0 or zero.scalar is None:
            return None
        op = replace(op, fill=zero.scalar)
    return graph.reshape(graph.add(op, integers), shape), scale, zero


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


@rule(Pattern("mul", Pattern("to_float32", "sums"), "factor"))
def _scaled_sums(graph: Rewriter, sums: Value, factor: Value) -> Value | None:
    """Dynamic quantisation multiplies exact sums by the product of the two tensors' scales."""
    node = producer_of(graph, sums)
    if node is None or not isinstance(node.op, IntegerConv) or not node.op.exact:
        return None
    factors = graph.producers.get(factor)
    pair = factors.inputs if factors and applies(factors, "mul") else (factor, _ONE)
    for scale, weight_scale in (pair, pair[::-1]):
        if scale.size == 1 and weight_scale.constant and _by_channel(weight_scale, sums, node):
            channels = node.output.shape[1:2]
            by_channel = Constant(channels, np.resize, (weight_scale.constant, channels))
            op = replace(node.op, conv=replace(node.op.conv, scale=by_channel), exact=False)
            x, _, zero = node.inputs
            y = graph.add(op, x, graph.reshape(scale, ()), zero)
            return graph.reshape(y, sums.shape)
    return None


def _by_channel(factor: Value, sums: Value, conv: Node) -> bool:
    """Whether a factor of a convolution's reshaped sums has one element, or one for each output."""
    _, channels, *space = conv.output.shape
    return factor.size == 1 or any(
        factor.shape[-back] == sums.shape[-back] == factor.size == channels
        and math.prod(sums.shape[-back:]) == channels * math.prod(space)
        for back in range(1, min(len(factor.shape), len(sums.shape)) + 1)
    )


_ONE = Value.literal(1, FLOAT)
_RULES = (
    *(rule(Pattern(kind, "x"))(_convolution) for kind in (Conv, ConvTranspose)),
    _product,
    gather_rows,
    _scaled_sums,
)
