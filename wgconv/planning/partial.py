"""Rewrite a sum that is too long for the device as two shorter ones.

Tiling cuts an operator's output. Where a single output needs more than fits, as the mean of a huge
picture does, the axis that it sums over has to be cut instead.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from wgconv.ir.constants import Constant, Shape
from wgconv.ir.graph import Graph, Node, Value, subgraph
from wgconv.ir.op import Region
from wgconv.ops.activation import Activation
from wgconv.ops.binary import Binary
from wgconv.ops.conv import Conv, ConvTranspose
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Concat, Slice
from wgconv.ops.reduce import Reduce
from wgconv.planning.tile_graphs import weight_region, whole
from wgconv.rounding import ceil_div

_COMBINED_BY = {
    **dict.fromkeys(("sum", "mean", "l1", "sum_square"), "add"),
    **{"max": "max", "min": "min", "prod": "mul", "log_sum_exp": "logaddexp"},
}


def in_two_parts(node: Node) -> Graph | None:
    """A graph with the node's inputs and output, or None if the node is no such sum."""
    graph = Graph({})
    match node.op:
        case Conv(groups=1) | ConvTranspose(groups=1) as op if op.in_channels > 4:
            _convolution(graph, node, op)
        case Conv() | ConvTranspose() as op if op.groups > 1:
            _groups(graph, node, op)
        case MatMul() as op if node.shapes[0][-2 if op.transpose_a else -1] > 1:
            _product(graph, node, op)
        case Reduce() as op if op.kind in _COMBINED_BY and node.inputs[0].size > node.output.size:
            _reduction(graph, node, op)
        case _:
            return None
    nodes = [replace(part, name=node.name) for part in graph.nodes]
    return subgraph([*nodes[:-1], replace(nodes[-1], output=node.output)], [node.output])


def _convolution(graph: Graph, node: Node, op: Conv | ConvTranspose) -> None:
    """The first half of the input channels gives the second half its residual."""
    x, *residual = node.inputs
    axis = 1 if isinstance(op, Conv) else 0
    first, second = (
        replace(op, weight=weight_region(op.weight, _half(op.weight.shape, axis, i)))
        for i in (0, 1)
    )
    first = replace(first, bias=None, activation=Activation())
    partial = graph.add(first, _slice(graph, x, 1, 0), *residual)
    graph.add(second, _slice(graph, x, 1, 1), partial)


def _groups(graph: Graph, node: Node, op: Conv | ConvTranspose) -> None:
    """Groups are parted until each is a dense convolution, whose sum can be cut."""
    batch, channels, *space = whole(node.output.shape)
    middle = op.groups // 2 * (op.out_channels // op.groups)
    results = []
    for share in (channels[:middle], channels[middle:]):
        part = op.part(node.shapes, (batch, share, *space))
        reads = zip(node.inputs, part.inputs, strict=True)
        results.append(graph.add(part.op, *(_cropped(graph, *read) for read in reads)))
    graph.add(Concat(1), *results)


def _product(graph: Graph, node: Node, op: MatMul) -> None:
    a, b, *total = node.inputs
    a_axis, b_axis = len(a.shape) - 1 - op.transpose_a, len(b.shape) - 2 + op.transpose_b
    for i, part in enumerate((replace(op, activation=None), replace(op, beta=1.0))):
        total = [graph.add(part, _slice(graph, a, a_axis, i), _slice(graph, b, b_axis, i), *total)]


def _reduction(graph: Graph, node: Node, op: Reduce) -> None:
    (x,) = node.inputs
    axis = max(op.axes, key=lambda axis: x.shape[axis])
    results = []
    for i in (0, 1):
        part = _slice(graph, x, axis, i)
        result = graph.add(op, part)
        if op.kind == "mean":
            share = Constant((), np.array, (part.size / x.size,))
            result = graph.add(Binary("mul"), result, Value.constant(share))
        results.append(result)
    graph.add(Binary(_COMBINED_BY[op.kind]), *results)


def _slice(graph: Graph, value: Value, axis: int, half: int) -> Value:
    return _cropped(graph, value, _half(value.shape, axis, half))


def _cropped(graph: Graph, value: Value, region: Region) -> Value:
    if value.weight is not None:
        return Value.constant(weight_region(value.weight, region))
    return graph.add(Slice(region), value)


def _half(shape: Shape, axis: int, half: int) -> Region:
    """The first or the second half along an axis, cut between vec4s where it is long enough."""
    size = shape[axis]
    middle = 4 * (ceil_div(size, 4) // 2) if size > 4 else size // 2
    region = whole(shape)
    return (*region[:axis], range(middle, size) if half else range(middle), *region[axis + 1 :])
