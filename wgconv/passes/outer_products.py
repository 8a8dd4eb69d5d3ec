"""Replace a product that sums nothing with a multiplication.

matmul(column, row)   becomes   mul(column, row)

That keeps a rotary embedding's angles in float32. It runs after attention is fused, whose last
product is such a one when there is a single key.
"""

from __future__ import annotations

from dataclasses import replace

from wgconv.ir import FLOAT, Graph, Node
from wgconv.ops.elementwise import Elementwise
from wgconv.ops.matmul import MatMul

_PRODUCT, _MULTIPLY = MatMul(), Elementwise.of("mul", FLOAT, FLOAT)


def multiply_outer_products(graph: Graph) -> Graph:
    nodes = [replace(node, op=_MULTIPLY) if _is_outer(node) else node for node in graph.nodes]
    return replace(graph, nodes=nodes)


def _is_outer(node: Node) -> bool:
    return node.op == _PRODUCT and node.inputs[0].shape[-1] == 1
