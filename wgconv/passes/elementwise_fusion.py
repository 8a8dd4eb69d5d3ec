"""Merge element-wise nodes into the one that alone reads them, with numbers as immediates.

a = add(x, 3); b = clip(a, 0, 6); mul(x, b)   becomes   Elementwise(mul(x0, clip(add(x0, 3), 0, 6)))
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from wgconv.ir import Graph, Node, Value
from wgconv.ops.elementwise import Argument, Elementwise, Expression, Immediate
from wgconv.ops.elementwise.codegen import fits_one_kernel
from wgconv.ops.elementwise.expression import substitute
from wgconv.ops.elementwise.operator import MAX_INPUTS


def fuse_elementwise(graph: Graph) -> Graph:
    """Nodes of one size. A smaller one may still become the epilogue of the node before it."""
    return _fuse(graph, broadcasts=False)


def fuse_broadcasts(graph: Graph) -> Graph:
    """Smaller nodes too: repeating their arithmetic costs less than a dispatch."""
    return _fuse(graph, broadcasts=True)


def _fuse(graph: Graph, broadcasts: bool) -> Graph:
    # Nodes go by their place in the graph, and are visited from the last, so that all the readers
    # of a value have merged where they can before its producer is looked at.
    nodes = dict(enumerate(graph.nodes))
    readers: defaultdict[Value, set[int]] = defaultdict(set)
    for value in graph.outputs.values():
        readers[value].add(len(nodes))
    for place, node in reversed(list(nodes.items())):
        if isinstance(node.op, Elementwise):
            if _has_numbers_or_repeats(node):
                nodes[place] = _merged(node) or node
            later = nodes.get(min(readers[node.output])) if len(readers[node.output]) == 1 else None
            if (
                later
                and isinstance(later.op, Elementwise)
                and (broadcasts or later.output.size == node.output.size)
                and (merged := _merged(later, node))
            ):
                del nodes[place]
                (place,) = readers[node.output]
                nodes[place] = merged
        for value in node.inputs:
            readers[value].add(place)
    return replace(graph, nodes=list(nodes.values()))


def _has_numbers_or_repeats(node: Node) -> bool:
    return len({value for value in node.inputs if value.scalar is None}) < len(node.inputs)


def _merged(last: Node, first: Node | None = None) -> Node | None:
    """One node for `last` and the `first`, whose result it reads, if that fits in a kernel."""
    inputs: dict[Value, Argument] = {}

    def leaf(value: Value) -> Expression:
        if (number := value.scalar) is not None:
            return Immediate.of(number, value.dtype)
        return inputs.setdefault(value, Argument(len(inputs), value.dtype))

    def operand(value: Value) -> Expression:
        return _applied(first, leaf) if first and value is first.output else leaf(value)

    op = Elementwise(_applied(last, operand))
    if not 0 < len(inputs) <= MAX_INPUTS or not fits_one_kernel(op.expression):
        return None
    # A number may have had axes that no input has.
    if op.shape(*(value.shape for value in inputs)) != last.output.shape:
        return None
    return Node(op, tuple(inputs), last.outputs, (first or last).name)


def _applied(node: Node, operand: Callable[[Value], Expression]) -> Expression:
    assert isinstance(node.op, Elementwise)
    return substitute(node.op.expression, [operand(value) for value in node.inputs])
