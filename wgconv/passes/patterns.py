"""A small pattern matcher, and the rewriting of a graph by rules that are made of patterns.

    @rule(Pattern("mul", "x", Pattern("sigmoid", "x")))
    def swish(graph: Rewriter, x: Value) -> Value:
        return graph.apply("swish", x)

A pattern names an element-wise function or a class of operator, and then its inputs. A string
matches any value, and the same one wherever it stands. A number matches a constant of that value.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from types import UnionType

from wgconv.ir import Graph, Node, Op, Shape, Value, ancestors
from wgconv.ops.elementwise import Elementwise
from wgconv.ops.elementwise.functions import FUNCTIONS
from wgconv.ops.movement import Reshape

Bindings = Mapping[str, Value | Node]
Kind = str | type[Op]


class Pattern:
    """A node and its inputs. With a `name`, the node is given to the rule too."""

    def __init__(self, kind: Kind, *inputs: Pattern | str | float, name: str = "") -> None:
        self.kind, self.inputs, self.name = kind, inputs, name
        self.commutes = isinstance(kind, str) and FUNCTIONS[kind].commutative

    def matches(
        self, value: Value, producers: Mapping[Value, Node], bound: Bindings
    ) -> list[Bindings]:
        """Each way in which the value is such a node's result, in accord with what is `bound`."""
        node = producers.get(value)
        if node is None or _kind(node) != self.kind or len(node.inputs) != len(self.inputs):
            return []
        if self.name:
            if bound.get(self.name, node) is not node:
                return []
            bound = {**bound, self.name: node}
        found = []
        for inputs in (node.inputs, node.inputs[::-1]) if self.commutes else (node.inputs,):
            ways = [bound]
            for pattern, given in zip(self.inputs, inputs, strict=True):
                earlier, ways = ways, []
                for way in earlier:
                    ways += _matches(pattern, given, producers, way)
            found += ways
        return found


def _kind(node: Node | None) -> Kind | None:
    if node is None:
        return None
    return node.op.function if type(node.op) is Elementwise else type(node.op)


@lru_cache(maxsize=4096)
def _admits(pattern: Pattern, input_kinds: tuple[Kind | None, ...]) -> bool:
    """Whether inputs from nodes of these kinds may match. Most matches fail on that."""
    wanted = [(at, p.kind) for at, p in enumerate(pattern.inputs) if isinstance(p, Pattern)]
    orders = (input_kinds, input_kinds[::-1]) if pattern.commutes else (input_kinds,)
    return len(input_kinds) == len(pattern.inputs) and any(
        all(kinds[at] == kind for at, kind in wanted) for kinds in orders
    )


def _matches(
    pattern: Pattern | str | float, value: Value, producers: Mapping[Value, Node], bound: Bindings
) -> list[Bindings]:
    if isinstance(pattern, Pattern):
        return pattern.matches(value, producers, bound)
    if isinstance(pattern, str):
        return [{**bound, pattern: value}] if bound.get(pattern, value) is value else []
    number = value.scalar
    return [bound] if number is not None and math.isclose(number, pattern, rel_tol=1e-7) else []


@dataclass(frozen=True)
class Rule:
    """A function of what a pattern binds. It gives the value to use instead, or None."""

    pattern: Pattern
    function: Callable[..., Value | None]


def rule(pattern: Pattern) -> Callable[[Callable[..., Value | None]], Rule]:
    return lambda function: Rule(pattern, function)


class Rewriter:
    """The graph that a rule adds to. New nodes take the name of the one that they replace."""

    root: Node
    """The node that the rules are being tried on."""

    def __init__(self, graph: Graph, rules: Iterable[Rule]) -> None:
        self.producers: dict[Value, Node] = {}
        self.result = Graph(graph.inputs)
        self._rules: defaultdict[Kind | None, list[Rule]] = defaultdict(list)
        for each in rules:
            self._rules[each.pattern.kind].append(each)

    def add(self, op: Op, *inputs: Value) -> Value:
        node = self.result.add_node(op, *inputs, name=self.root.name)
        self.producers[node.output] = node
        return node.output

    def apply(self, function: str, *inputs: Value) -> Value:
        return self.add(Elementwise.of(function, *(value.dtype for value in inputs)), *inputs)

    def reshape(self, x: Value, shape: Shape) -> Value:
        """A constant stays one."""
        if x.constant:
            return Value.of(x.constant.reshaped(shape), x.dtype)
        return x if x.shape == shape else self.add(Reshape(shape), x)

    def visit(self, node: Node) -> Value | None:
        """Add a node, and give what the first rule that applies puts in place of its result."""
        self.root = node
        self.result.nodes.append(node)
        for output in node.outputs:
            self.producers[output] = node
        if not (rules := self._rules.get(_kind(node))):
            return None
        input_kinds = tuple(map(_kind, map(self.producers.get, node.inputs)))
        for each in rules:
            if not _admits(each.pattern, input_kinds):
                continue
            for bound in each.pattern.matches(node.output, self.producers, {}):
                value = each.function(self, **bound)
                # A constant of one element may have added axes by broadcasting.
                if value is not None and value.type == node.output.type:
                    return value
        return None


def producer_of(graph: Rewriter, x: Value, past: type[Op] | UnionType = Reshape) -> Node | None:
    """The node that computes a value, but for reshapes or other operators."""
    return graph.producers.get(source_of(graph, x, past))


def source_of(graph: Rewriter, x: Value, past: type[Op] | UnionType) -> Value:
    """The earliest value from which such operators alone lead to `x`."""
    while (node := graph.producers.get(x)) and isinstance(node.op, past):
        x = node.inputs[0]
    return x


def rewrite(graph: Graph, rules: Iterable[Rule]) -> Graph:
    """Try the rules on each node in turn, and drop the nodes that nothing needs any more."""
    rewriter = Rewriter(graph, rules)
    replaced: dict[Value, Value] = {}
    for node in graph.nodes:
        if not replaced.keys().isdisjoint(node.inputs):
            node = node.reading([replaced.get(value, value) for value in node.inputs])
        if value := rewriter.visit(node):
            replaced[node.output] = value
    outputs = {name: replaced.get(value, value) for name, value in graph.outputs.items()}
    return Graph(graph.inputs, ancestors(rewriter.result.nodes, outputs.values()), outputs)
