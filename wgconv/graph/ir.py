"""A network at one input shape: operators in the order of execution, and the values between."""

from __future__ import annotations

from dataclasses import dataclass, field

from wgconv.ops.base import Op
from wgconv.ops.weight import Shape, Weight


@dataclass(frozen=True, eq=False)
class Value:
    """A float tensor: an input of the graph, a node's result, or a constant if it has `weight`."""

    shape: Shape
    weight: Weight | None = None

    @staticmethod
    def constant(weight: Weight) -> Value:
        return Value(weight.shape, weight)


@dataclass(frozen=True, eq=False)
class Node:
    op: Op
    inputs: tuple[Value, ...]
    output: Value
    name: str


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
