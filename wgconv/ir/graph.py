"""A network at one input shape: operators in the order of execution, and the values between."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import starmap

from wgconv.ir.op import Op
from wgconv.ir.records import record
from wgconv.ir.types import Shape, TensorType
from wgconv.ir.values import Value


@record(eq=False)
class Node:
    """One application of an operator. Its name is that of the layer that it came from."""

    op: Op
    inputs: tuple[Value, ...]
    outputs: tuple[Value, ...]
    name: str

    float32: bool = False
    """Whether it reads and gives float32 in an fp16 network too: see precision.py."""

    @property
    def output(self) -> Value:
        """The result of a node that has only one."""
        (value,) = self.outputs
        return value

    @property
    def shapes(self) -> list[Shape]:
        """The shapes of the inputs."""
        return [value.shape for value in self.inputs]

    def reading(self, inputs: Iterable[Value]) -> Node:
        """The same node with other inputs."""
        inputs = tuple(inputs)
        if inputs == self.inputs:
            return self
        return Node(self.op, inputs, self.outputs, self.name, self.float32)


@dataclass
class Graph:
    """Nodes, each after those that it reads, between named inputs and outputs."""

    inputs: dict[str, Value]
    nodes: list[Node] = field(default_factory=list)
    outputs: dict[str, Value] = field(default_factory=dict)

    passed_on: frozenset[str] = frozenset()
    """The outputs that another graph reads."""

    _inferred: dict[Hashable, tuple[TensorType, ...]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )
    """Result types by operator and input types, which a network's layers repeat."""

    def add_node(self, op: Op, *inputs: Value, name: str = "", float32: bool = False) -> Node:
        key = op, *[(value.shape, value.dtype) for value in inputs]
        if (types := self._inferred.get(key)) is None:
            types = self._inferred[key] = op.infer(*[value.type for value in inputs])
        results = tuple(starmap(Value, types))
        node = Node(op, inputs, results, name or type(op).__name__, float32)
        self.nodes.append(node)
        return node

    def add(self, op: Op, *inputs: Value, name: str = "", float32: bool = False) -> Value:
        """Append a node of one result, and return that."""
        return self.add_node(op, *inputs, name=name, float32=float32).output

    def reader_counts(self) -> Counter[Value]:
        """How many nodes read each value. Being an output counts as one more."""
        counts = Counter([value for node in self.nodes for value in set(node.inputs)])
        counts.update(self.outputs.values())
        return counts


def ancestors(
    nodes: list[Node], wanted: Iterable[Value], known: Collection[Value] = ()
) -> list[Node]:
    """The nodes that it takes to compute some values, when others are known already."""
    live, kept = set(wanted), []
    for node in reversed(nodes):
        for value in node.outputs:
            if value in live and value not in known:
                live.update(node.inputs)
                kept.append(node)
                break
    return kept[::-1]


def subgraph(nodes: list[Node], outputs: Iterable[Value]) -> Graph:
    """A graph of these nodes, whose inputs are the values that they read and do not compute."""
    computed = {value for node in nodes for value in node.outputs}
    read = (value for node in nodes for value in node.inputs)
    inputs = dict.fromkeys(v for v in read if v.constant is None and v not in computed)
    return Graph(_numbered(inputs), nodes, _numbered(outputs))


def _numbered(values: Iterable[Value]) -> dict[str, Value]:
    return {str(index): value for index, value in enumerate(values)}
