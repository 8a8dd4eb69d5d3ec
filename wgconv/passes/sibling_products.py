"""Merge products of one value with several constant matrices, as of attention's Q, K and V.

    q = x @ A + a; k = x @ B + b   becomes   y = x @ [A B] + [a b]; q = y[..., :n]; k = y[..., n:]

One wide product fills a GPU better than several narrow ones. The slices must cost nothing, so it
is done only where every reader takes a strided view. Where only some have a bias or a scale, the
others get zeros and ones.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace

from wgconv.ir import FLOAT, Constant, Graph, Node, Value, ancestors
from wgconv.ir.op import deferred
from wgconv.ir.regions import whole
from wgconv.ops.elementwise import Argument, Expression, Immediate, call
from wgconv.ops.elementwise.expression import Application
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Concat, Reshape, Slice
from wgconv.ops.quantized.siblings import joined, product_kind
from wgconv.ops.strided import ViewOp

_X, _BIAS, _SCALE = map(Argument, range(3))
_BIASED = (_X, call("add", _X, _BIAS), call("add", _BIAS, _X))
_AFFINE = call("mul", call("add", _X, _BIAS), _SCALE)


def merge_sibling_products(graph: Graph) -> Graph:
    dense = _needed_dense(graph)
    reshaped = {node.output: node.inputs[0] for node in graph.nodes if node.op.is_view}
    families: defaultdict[Hashable, list[Node]] = defaultdict(list)
    for node in graph.nodes:
        if _is_projection(node) and node.output not in dense:
            families[_kind_of_projection(node), node.inputs[0]].append(node)
        elif (kind := product_kind(node)) and node.output not in dense:
            x = node.inputs[0]
            families[kind, reshaped.get(x, x), x.shape].append(node)
    replacements: dict[Node, list[Node]] = {}
    for siblings in families.values():
        if len(siblings) > 1 and (merged := _merged(siblings)):
            replacements |= {node: [] for node in siblings} | {siblings[0]: merged}
    nodes = [new for node in graph.nodes for new in replacements.get(node, [node])]
    return replace(graph, nodes=ancestors(nodes, graph.outputs.values()) if replacements else nodes)


def _needed_dense(graph: Graph) -> set[Value]:
    """The values that would be copied, themselves or a view of them, if they were views."""
    dense = set(graph.outputs.values())
    for node in reversed(graph.nodes):
        if not isinstance(node.op, ViewOp):
            dense.update(x for at, x in enumerate(node.inputs) if not node.op.reads_views(at))
        elif node.output in dense:
            dense.update(node.inputs)
    return dense


def _is_projection(node: Node) -> bool:
    """Whether it is a product with a constant matrix, and reads only constant rows besides."""
    if not isinstance(node.op, MatMul) or any(x.constant is None for x in node.inputs[1:]):
        return False
    _, matrix, *rows = node.inputs
    columns = node.output.shape[-1]
    return len(matrix.shape) == 2 and all(x.shape[-1:] == (x.size,) == (columns,) for x in rows)


def _kind_of_projection(node: Node) -> Hashable:
    """What those that can be merged have in common."""
    assert isinstance(node.op, MatMul)
    if _scale_after_bias(node.op.epilogue) is not None and all(
        x.dtype == FLOAT for x in node.inputs
    ):
        return replace(node.op, epilogue=_AFFINE)
    return node.op, tuple((x.dtype, len(x.shape)) for x in node.inputs)


def _scale_after_bias(epilogue: Expression) -> float | None:
    """The number in (x + bias) * number, where both steps may be left out."""
    match epilogue:
        case Application("mul", (rest, Immediate() as number)) if rest in _BIASED:
            return float(number.array)
    return 1.0 if epilogue in _BIASED else None


def _with_bias_and_scale(node: Node) -> Node:
    assert isinstance(node.op, MatMul)
    x, matrix, *given = node.inputs
    row, number = node.output.shape[-1:], _scale_after_bias(node.op.epilogue)
    assert number is not None
    bias = deferred(Reshape(row), given[0]) if given else Value.of(Constant.full(row, 0, FLOAT))
    scale = Value.of(Constant.full(row, number, FLOAT))
    return replace(node, op=replace(node.op, epilogue=_AFFINE), inputs=(x, matrix, bias, scale))


def _merged(siblings: Sequence[Node]) -> list[Node] | None:
    alike = {(node.op, *(len(x.shape) for x in node.inputs)) for node in siblings}
    if isinstance(siblings[0].op, MatMul) and len(alike) > 1:
        siblings = list(map(_with_bias_and_scale, siblings))
    first = siblings[0]
    graph = Graph({})
    if isinstance(first.op, MatMul):
        _, matrices, *rows = zip(*(node.inputs for node in siblings), strict=True)
        matrix = deferred(Concat(0 if first.op.transpose_b else 1), *matrices)
        joined_rows = (deferred(Concat(len(each[0].shape) - 1), *each) for each in rows)
        y = graph.add(first.op, first.inputs[0], matrix, *joined_rows, name=first.name)
        axis = len(y.shape) - 1
    elif wide := joined(siblings):
        y, axis = graph.add(wide[0], *wide[1], name=first.name), 1
    else:
        return None
    start = 0
    for node in siblings:
        columns = range(start, start + node.output.shape[axis])
        part = Slice((*whole(y.shape[:axis]), columns, *whole(y.shape[axis + 1 :])))
        graph.nodes.append(Node(part, (y,), node.outputs, f"{node.name}/slice"))
        start = columns.stop
    return graph.nodes
