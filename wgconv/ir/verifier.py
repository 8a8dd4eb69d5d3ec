"""The rules that a graph keeps. Tests check them after every pass."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from wgconv.ir.graph import Graph
from wgconv.ir.printer import format_graph
from wgconv.ir.types import ELEMENT_TYPES
from wgconv.ir.values import Value


def verify(graph: Graph) -> None:
    """Raise AssertionError if the graph is not well formed."""
    if violations := list(_violations(graph)):
        raise AssertionError("\n".join([*violations, format_graph(graph)]))


def _violations(graph: Graph) -> Iterator[str]:
    defined = set(graph.inputs.values())
    for node in graph.nodes:
        yield from _bad_uses(f"node {node.name!r}", node.inputs, defined)
        inferred = node.op.infer(*(value.type for value in node.inputs))
        if inferred != tuple(value.type for value in node.outputs):
            yield f"node {node.name!r} should give {', '.join(map(str, inferred))}"
        if any(value in defined or value.constant for value in node.outputs):
            yield f"node {node.name!r} gives a value that is defined already"
        defined.update(node.outputs)
    yield from _bad_uses("the graph's output", graph.outputs.values(), defined)


def _bad_uses(user: str, values: Iterable[Value], defined: set[Value]) -> Iterator[str]:
    for value in values:
        if value.dtype not in ELEMENT_TYPES:
            yield f"{user} reads a {value.type}, which is no element type"
        if value.constant is None and value not in defined:
            yield f"{user} reads a {value.type} that nothing before it gives"
        if value.constant is not None and value.constant.shape != value.shape:
            yield f"{user} reads a {value.type} whose constant has shape {value.constant.shape}"
