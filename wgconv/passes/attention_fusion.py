"""Replace attention, as exporters spell it out, with the one operator.

    p = softmax(add(mul(q @ kT, 0.125), mask)); where(isnan(p), 0, p) @ v

becomes Attention(q, k, v, mask), with add(mul(x0, 0.125), x1) as its score. It runs after
element-wise nodes have been fused, and before they become epilogues.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from wgconv.ir import Constant, Graph, Node, Op, Shape, Value
from wgconv.ops.attention import BLOCK_KEYS, MAX_OPERANDS, Attention, Zeroed
from wgconv.ops.elementwise import Argument, Elementwise, Expression, Immediate, call
from wgconv.ops.elementwise.codegen import fits_one_kernel
from wgconv.ops.elementwise.expression import Application, preconditions, substitute
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Expand, Reshape, Transpose
from wgconv.ops.normalize import Softmax
from wgconv.ops.shapes import regrouped_operand, replaced
from wgconv.passes.patterns import Pattern, Rewriter, Rule, rewrite

_LARGEST_HEAD = 512
"""With longer rows, as where channels attend to each other, plain products are faster."""

_X = Argument(0)
_PRODUCT = Pattern(MatMul, "weights", "v")
_NAN_TO_ZERO = Elementwise(call("where", call("isnan", _X), Immediate.of(0), _X))

_HIDING = -1e38
"""A bias at least this low leaves a key no weight."""


class _Triangle(NamedTuple):
    """A matrix that holds `below` up to the diagonal `offset`, and `above` past it."""

    offset: int
    below: float
    above: float


def fuse_attention(graph: Graph) -> Graph:
    # Every layer of a model has the same mask, which is looked through only once.
    function = partial(_attention, graph.reader_counts(), cache(_triangle))
    return rewrite(graph, [Rule(_PRODUCT, function)])


def _attention(
    readers: Counter[Value],
    triangle_in: Callable[[Constant], _Triangle | None],
    graph: Rewriter,
    weights: Value,
    v: Value,
) -> Value | None:
    last = graph.root
    assert isinstance(last.op, MatMul)
    chain = _chain(graph, readers, weights)
    if chain is None or last.op.transpose_a or last.output.shape[:-2] != weights.shape[:-2]:
        return None
    first, *steps = chain
    assert isinstance(first.op, MatMul)
    softmax = next(at for at, node in enumerate(steps) if isinstance(node.op, Softmax))
    guards = [node.op for node in steps[softmax + 1 :] if not isinstance(node.op, Reshape)]
    share_steps = (
        _steps(guards[0]) if len(guards) == 1 and weights.shape[-1] <= BLOCK_KEYS else None
    )
    if guards not in ([], [_NAN_TO_ZERO]) and not share_steps:
        return None

    scores = _scores_shape([node.output.shape for node in chain])
    (q, q_factor), (k, k_factor) = (_unscaled(graph, each) for each in first.inputs)
    product: Expression = _X
    if (factor := q_factor * k_factor) != 1:
        product = call("mul", _X, Immediate.of(factor))
    score, operands = _score(graph, product, chain[: softmax + 1], scores)
    causal_offset = None
    if len(operands) == 1 and (causal := _without_causal_mask(score, operands[0], triangle_in)):
        (score, causal_offset), operands = causal, []
    if len(operands) > MAX_OPERANDS or preconditions(score) or not fits_one_kernel(score):
        return None

    q = _by_heads(graph, q, first.op.transpose_a, first.output.shape, scores)
    k = _by_heads(graph, k, not first.op.transpose_b, first.output.shape, scores)
    v = _by_heads(graph, v, last.op.transpose_b, last.output.shape, scores)
    if max(q.shape[3], v.shape[3]) > _LARGEST_HEAD:
        return None
    (keys, repeats), (values, value_repeats) = _unrepeated(graph, k), _unrepeated(graph, v)
    if repeats == value_repeats > 1 and k.shape[1] % repeats == 0:
        groups = k.shape[0], k.shape[1] // repeats
        k, v = (graph.add(Reshape(groups + x.shape[-2:]), x) for x in (keys, values))
    zeroed = Zeroed.UNDEFINED if _NAN_TO_ZERO in guards else Zeroed.NEVER
    y = graph.add(Attention(score, causal_offset, zeroed, share_steps), q, k, v, *operands)
    return graph.add(Reshape(last.output.shape), graph.add(Transpose((0, 2, 1, 3)), y))


def _chain(graph: Rewriter, readers: Counter[Value], value: Value) -> list[Node] | None:
    """The nodes from a product through one softmax to `value`, if nothing else reads them."""
    node = graph.producers.get(value)
    if node is None or readers[value] != 1:
        return None
    paths = [[node]]
    while paths:
        path = paths.pop()
        node = path[0]
        softmaxes = sum(isinstance(each.op, Softmax) for each in path)
        if isinstance(node.op, MatMul) and softmaxes == 1:
            return path
        over_keys = Softmax((len(node.outputs[0].shape) - 1,))
        if isinstance(node.op, Elementwise | Reshape) or node.op == over_keys:
            for x in node.inputs:
                same_matrices = (x.size, x.shape[-2:]) == (value.size, value.shape[-2:])
                if same_matrices and readers[x] == 1 and x in graph.producers:
                    paths.append([graph.producers[x], *path])
    return None


def _steps(op: Op) -> tuple[float, int] | None:
    """If it only quantises and dequantises: the size of a step, and how many lie above zero."""
    match op:
        case Elementwise(
            Application(
                "dequantize",
                (
                    Application("quantize", (Argument(), *same)),
                    Immediate() as step,
                    Immediate() as zero,
                ),
            )
        ) if same == [step, zero] and step.array > 0:
            return float(step.array), np.iinfo(zero.dtype).max - int(zero.array)
    return None


def _scores_shape(shapes: Sequence[Shape]) -> Shape:
    """(batch, heads, queries, keys), from the shapes that the scores go through."""
    shape = next((shape for shape in shapes if len(shape) == 4), shapes[0])
    *batch, heads, queries, keys = (1, *shape)
    return math.prod(batch), heads, queries, keys


def _unscaled(graph: Rewriter, x: Value) -> tuple[Value, float]:
    """A value and a moderate number whose product is x."""
    node = graph.producers.get(x)
    match node.op if node else None:
        case Elementwise(
            Application("mul", (Argument(), Immediate() as number))
            | Application("mul", (Immediate() as number, Argument()))
        ) if node and 1e-6 < abs(number.array) < 1e6:
            return node.inputs[0], float(number.array)
    return x, 1.0


def _score(
    graph: Rewriter, product: Expression, chain: Sequence[Node], scores: Shape
) -> tuple[Expression, list[Value]]:
    """What the chain's element-wise nodes make of its product, and the values that they read."""
    score, operands = product, []
    for before, node in itertools.pairwise(chain):
        if isinstance(node.op, Elementwise):
            arguments = []
            for x in node.inputs:
                if x is not before.output:
                    operands.append(_regrouped(graph, x, node.output.shape, scores))
                arguments.append(score if x is before.output else Argument(len(operands), x.dtype))
            score = substitute(node.op.expression, arguments)
    return score, operands


def _regrouped(graph: Rewriter, x: Value, old: Shape, new: Shape) -> Value:
    """A value that broadcasts to `new` as x does to `old`."""
    before, after = regrouped_operand(x.shape, old, new)
    if math.prod(before) > x.size:
        x = graph.add(Expand(before), x)
    elif x.constant is not None:
        return Value.of(x.constant.reshaped(after), x.dtype)
    return graph.add(Reshape(after), x)


def _by_heads(graph: Rewriter, x: Value, transposed: bool, product: Shape, scores: Shape) -> Value:
    """A factor of a product as (batch, heads, length, size)."""
    if transposed:
        *batch, rows, columns = range(len(x.shape))
        x = graph.add(Transpose((*batch, columns, rows)), x)
    if x.shape[:-2] != product[:-2]:
        x = graph.add(Expand(product[:-2] + x.shape[-2:]), x)
    return graph.add(Reshape(scores[:2] + x.shape[-2:]), x)


def _unrepeated(graph: Rewriter, x: Value) -> tuple[Value, int]:
    """A value, and how often x repeats each of its matrices, as for heads that share their keys."""
    source, turned = x, False
    while node := graph.producers.get(source):
        if not isinstance(node.op, Expand | Reshape | Transpose) or len(node.shapes[0]) < 3:
            break
        before, after = node.shapes[0], source.shape
        *batch, rows, columns = range(len(before))
        if node.op == Transpose((*batch, columns, rows)):
            turned = not turned
        elif (
            isinstance(node.op, Expand)
            and not turned
            and before == replaced(after, len(after) - 3, 1)
        ):
            return node.inputs[0], after[-3]
        elif not isinstance(node.op, Reshape) or before[-2:] != after[-2:]:
            break
        source = node.inputs[0]
    return x, 1


def _without_causal_mask(
    score: Expression, mask: Value, triangle_in: Callable[[Constant], _Triangle | None]
) -> tuple[Expression, int] | None:
    """The score before a constant mask that hides later keys, and the mask's causal offset."""
    if mask.constant is None or mask.shape[:2] != (1, 1) or min(mask.shape[2:]) == 1:
        return None
    triangle, argument = triangle_in(mask.constant), Argument(1, mask.dtype)
    if triangle is None:
        return None
    match score:
        case Application("add", (before, added)) if added == argument:
            hides = triangle.below == 0 and triangle.above <= _HIDING
        case Application("where", (Argument(), before, Immediate() as fill)):
            hides = triangle.below == 1 and float(fill.array) <= _HIDING
        case Application("where", (Argument(), Immediate() as fill, before)):
            hides = triangle.below == 0 and float(fill.array) <= _HIDING
        case _:
            return None
    rest = substitute(before, [_X, Immediate.of(triangle.below, mask.dtype)])
    return (rest, triangle.offset) if hides else None


def _triangle(constant: Constant) -> _Triangle | None:
    matrix = constant.array().reshape(constant.shape[-2:])
    below, above = matrix[0, 0], matrix[0, -1]
    offset = int(np.argmax(matrix[0] != below)) - 1
    for end, row in enumerate(matrix, offset + 1):
        if (row[:end] != below).any() or (row[end:] != above).any():
            return None
    return _Triangle(offset, float(below), float(above)) if below != above else None
