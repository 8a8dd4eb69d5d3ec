"""A network at one input shape: operators in the order of execution, and the values between."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from wgconv.ir.constants import Constant, Shape
from wgconv.ir.op import Op


@dataclass(frozen=True, eq=False)
class Value:
    """A float tensor: an input of the graph, a node's result, or a constant if it has `weight`."""

    shape: Shape
    weight: Constant | None = None

    @staticmethod
    def constant(weight: Constant) -> Value:
        return Value(weight.shape, weight)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True, eq=False)
class Node:
    op: Op
    inputs: tuple[Value, ...]
    output: Value
    name: str

    @property
    def shapes(self) -> list[Shape]:
        """The shapes of the inputs."""
        return [value.shape for value in self.inputs]


@dataclass
class Graph:
    inputs: dict[str, Value]
    nodes: list[Node] = field(default_factory=list)
    outputs: dict[str, Value] = field(default_factory=dict)

    def add(self, op: Op, *inputs: Value, name: str = "") -> Value:
        """Append a node and return its result."""
        output = Value(op.shape(*(value.shape for value in inputs)))
        self.nodes.append(Node(op, inputs, output, name or type(op).__name__))
        return output


def needed(nodes: list[Node], wanted: Iterable[Value], known: Collection[Value] = ()) -> list[Node]:
    """The nodes that it takes to compute some values, when others are known already."""
    live, kept = set(wanted), []
    for node in reversed(nodes):
        if node.output in live and node.output not in known:
            live.update(node.inputs)
            kept.append(node)
    return kept[::-1]


def subgraph(nodes: list[Node], outputs: Iterable[Value]) -> Graph:
    """A graph of these nodes, whose inputs are the values that they read and do not compute."""
    computed = {node.output for node in nodes}
    read = (value for node in nodes for value in node.inputs)
    inputs = dict.fromkeys(v for v in read if v.weight is None and v not in computed)
    return Graph(_numbered(inputs), nodes, _numbered(outputs))


def _numbered(values: Iterable[Value]) -> dict[str, Value]:
    return {str(index): value for index, value in enumerate(values)}
