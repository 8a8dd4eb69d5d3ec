"""Merge operators into the kernel that computes their input, where nothing else reads that.

conv, batch norm, add, relu   becomes   conv with scaled weights, a residual and an activation
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np

from wgconv.ir.constants import Constant
from wgconv.ir.graph import Graph, Node, Value
from wgconv.ir.op import Op
from wgconv.ops.activation import Activation
from wgconv.ops.affine import Affine
from wgconv.ops.binary import Binary
from wgconv.ops.conv.operators import Convolution
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Reshape
from wgconv.ops.normalize import GroupNorm, LayerNorm
from wgconv.passes.simplify import per_channel

_ENDS_IN_ACTIVATION = (Convolution, Affine, Binary, MatMul, GroupNorm, LayerNorm)


def fuse(graph: Graph) -> Graph:
    readers = Counter(value for node in graph.nodes for value in node.inputs)
    readers.update(graph.outputs.values())
    nodes: dict[Value, Node] = {}

    def add(node: Node) -> None:
        # A merged node takes the place of the later of the two, where all its inputs exist.
        for value in reversed(node.inputs):
            source = nodes.get(value)
            if source is None or readers[value] > 1:
                continue
            if _commutes(source, node):
                between = Value(source.inputs[0].shape)
                add(replace(node, inputs=source.inputs, output=between))
                merged: Node | None = replace(source, inputs=(between,), output=node.output)
            else:
                merged = _merged(source, node)
            if merged:
                del nodes[value]
                node = merged
                break
        nodes[node.output] = node

    for node in graph.nodes:
        add(node)
    return replace(graph, nodes=list(nodes.values()))


def _commutes(first: Node, second: Node) -> bool:
    """A function of each channel can go before a reshape that keeps the channels.

    That brings it next to a 1D convolution, which is a 2D one between two reshapes.
    """
    return (
        isinstance(first.op, Reshape)
        and isinstance(second.op, Activation | Affine)
        and first.inputs[0].shape[:2] == first.output.shape[:2]
    )


def _merged(first: Node, second: Node) -> Node | None:
    """One node that does the work of two, of which the second reads the first."""
    op = first.op
    if not isinstance(op, _ENDS_IN_ACTIVATION) or _activated(op):
        return None
    if second.output.shape != first.output.shape:
        return None
    merged = replace(first, output=second.output)
    if isinstance(second.op, Activation):
        fits = second.op.slopes is None or isinstance(op, Convolution)
        return replace(merged, op=replace(op, activation=second.op)) if fits else None
    if _activated(second.op):
        return None
    if affine := _as_affine(second, first.output):
        if isinstance(op, Convolution) and len(first.inputs) == 1:
            return replace(merged, op=op.scaled(affine.scale, affine.shift))
        for x in first.inputs:
            if x.shape == first.output.shape and (earlier := _as_affine(first, x)):
                return replace(merged, op=_composed(earlier, affine), inputs=(x,))
    if second.op == Binary("add"):
        (other,) = (value for value in second.inputs if value is not first.output)
        merged = replace(merged, inputs=(*first.inputs, other))
        if isinstance(op, Convolution) and len(first.inputs) == 1:
            return merged if other.shape == first.output.shape else None
        if isinstance(op, MatMul) and len(first.inputs) == 2:
            return replace(merged, op=replace(op, beta=1.0))
    return None


def _activated(op: Op) -> bool:
    return isinstance(op, _ENDS_IN_ACTIVATION) and op.activation not in (None, Activation())


def _as_affine(node: Node, x: Value) -> Affine | None:
    """The node as a scale and a shift of each channel of `x`, if it is one."""
    if isinstance(node.op, Affine):
        return node.op
    if not isinstance(node.op, Binary):
        return None
    kind, x_is_first = node.op.kind, node.inputs[0] is x
    constant = per_channel(node.inputs[x_is_first], x.shape)
    if constant is None or not np.isfinite(constant.array()).all():
        return None
    one, zero = (Constant(constant.shape, make, (constant.shape,)) for make in (np.ones, np.zeros))
    match kind:
        case "add":
            return Affine(one, constant)
        case "mul":
            return Affine(constant, zero)
        case "sub" if x_is_first:
            return Affine(one, Constant(constant.shape, np.subtract, (zero, constant)))
        case "div" if x_is_first and constant.array().all():
            return Affine(Constant(constant.shape, np.divide, (one, constant)), zero)
    return None


def _composed(first: Affine, second: Affine) -> Affine:
    shape = first.scale.shape
    scaled_shift = Constant(shape, np.multiply, (first.shift, second.scale))
    return Affine(
        Constant(shape, np.multiply, (first.scale, second.scale)),
        Constant(shape, np.add, (scaled_shift, second.shift)),
    )
