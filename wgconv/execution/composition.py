"""Networks that wrap another, so that what comes before and after it runs on the device too."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from wgconv.builder.builder import Builder
from wgconv.execution.network import Network
from wgconv.execution.ports import Port
from wgconv.ir import Array, Graph, Shape, Value
from wgconv.ir.types import element_type

Values = Mapping[str, Value]

Body = Callable[[Values], Values]
"""Adds the wrapped network to the graph: from its inputs to its outputs, by their names."""


def graph_of(network: Network, shapes: Mapping[str, Shape]) -> Graph:
    """A network's graph for inputs of these shapes, before any pass. It needs no device."""
    return network._graph(shapes, {})


def derive(
    network: Network,
    inputs: Sequence[Port],
    outputs: Sequence[Port],
    function: Callable[[Builder, Values, Body], Values],
) -> Network:
    """A network with the same options, whose graph `function` builds around that of `network`."""

    def build(shapes: Mapping[str, Shape], on_host: Mapping[str, Array]) -> Graph:
        graph = Graph({p.name: Value(shapes[p.name], element_type(p.dtype)) for p in inputs})

        def body(given: Values) -> Values:
            inner = graph_of(network, {name: value.shape for name, value in given.items()})
            return _inline(inner, given, graph)

        graph.outputs = dict(function(Builder(graph), graph.inputs, body))
        return graph

    return Network(
        inputs,
        outputs,
        network._layers,
        build,
        name=network._name,
        precision=network.precision,
        device=network._device,
        memory_budget=network._budget,
        autotune=network._autotune,
    )


def _inline(inner: Graph, given: Values, outer: Graph) -> Values:
    same = {value: given[name] for name, value in inner.inputs.items()}
    for declared, value in same.items():
        if value.dtype != declared.dtype:
            raise TypeError(f"expected {declared.type} for the wrapped network, got {value.type}")
    for node in inner.nodes:
        outer.nodes.append(replace(node, inputs=tuple(same.get(v, v) for v in node.inputs)))
    return {name: same.get(value, value) for name, value in inner.outputs.items()}
