"""Trace and simplify a repeated block once, and copy its nodes for each set of weights.

Its weights are placeholders meanwhile, which raise if they are read. So a graph that could be built
is right for any weights. If it could not, each block's steps are traced like any others.
"""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from wgconv.builder import Builder
from wgconv.execution.steps import Step
from wgconv.execution.tracing import trace
from wgconv.ir import Graph, Node, Value
from wgconv.ir.placeholders import Binder, PlaceholderReadError, has_placeholders
from wgconv.passes import optimize_part


@dataclass(frozen=True)
class _Body:
    """A block's graph, whose nodes are named by the numbers of their steps."""

    graph: Graph
    weighted_nodes: set[Node]
    weighted_values: set[Value]
    """Both hold placeholders: the first in their operators."""


class BlockFunction:
    """The steps that like blocks have in common, with the graph for the latest inputs."""

    def __init__(
        self,
        steps: Sequence[Step],
        inputs: Sequence[str],
        outputs: Sequence[str],
        constants: Mapping[str, Value],
    ) -> None:
        self._steps = [replace(step, name=str(number)) for number, step in enumerate(steps)]
        self._inputs, self._outputs, self._constants = inputs, outputs, constants
        self._latest: tuple[Hashable, _Body | None] = None, None
        self._reads_weights = False  # Then no other shape is tried.

    def inline(
        self, bind: Binder, names: Sequence[str], g: Builder, *inputs: Value
    ) -> list[Value] | None:
        """Add one block, whose steps have these names. None if that takes its own steps."""
        key, (latest, body) = tuple((x.shape, x.dtype, x.constant) for x in inputs), self._latest
        if key != latest:
            body = None if self._reads_weights else self._body(inputs)
            self._latest = key, body
        if body is None:
            return None

        own = dict(zip(body.graph.inputs.values(), inputs, strict=True))
        for value in body.weighted_values:
            own[value] = Value(value.shape, value.dtype, bind(value.constant))
        for node in body.graph.nodes:
            op = bind(node.op) if node in body.weighted_nodes else node.op
            read = tuple([own.get(x, x) for x in node.inputs])
            results = tuple([Value(y.shape, y.dtype) for y in node.outputs])
            own.update(zip(node.outputs, results, strict=True))
            g.graph.nodes.append(Node(op, read, results, names[int(node.name)]))
        return [own.get(y, y) for y in body.graph.outputs.values()]

    def _body(self, inputs: Sequence[Value]) -> _Body | None:
        """None if the steps fail, depend on data, or read the weights."""
        parameters = {name: replace(x) for name, x in zip(self._inputs, inputs, strict=True)}
        segment = trace(self._steps, parameters, parameters, self._outputs, self._constants)
        errors = {type(error) for _, error in segment.failures}
        segment.failures.clear()  # Their tracebacks would keep the network alive in a cycle.
        self._reads_weights = PlaceholderReadError in errors
        results = {name: x for name, x in segment.items.items() if isinstance(x, Value)}
        if errors or segment.data_dependent or results.keys() != set(self._outputs):
            return None
        outputs = {name: results[name] for name in self._outputs}
        graph = optimize_part(Graph(parameters, segment.nodes, outputs))
        values = {*graph.outputs.values(), *(x for node in graph.nodes for x in node.inputs)}
        return _Body(
            graph,
            {node for node in graph.nodes if has_placeholders(node.op)},
            {x for x in values if has_placeholders(x.constant)},
        )
