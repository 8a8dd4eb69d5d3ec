"""Networks that wrap another, so that what comes before and after it runs on the device too."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from wgconv.builder.builder import Builder
from wgconv.execution.network import Build, Network
from wgconv.execution.ports import Port
from wgconv.execution.program import Program
from wgconv.execution.steps import Step
from wgconv.ir import Array, DType, Graph, Shape, Value
from wgconv.ir.types import element_type

Values = Mapping[str, Value]

Body = Callable[[Values], Values]
"""Adds the wrapped network to the graph: from its inputs to its outputs, by their names."""


@dataclass(frozen=True)
class Conversion:
    """Nodes between one of a model's ports and a port of another type or shape."""

    name: str
    """What the other port holds, such as "pixels"."""

    dtype: DType
    convert: Callable[[Builder, Value], Value]


def with_conversions(
    network: Network,
    inputs: Mapping[str, Conversion],
    outputs: Mapping[str, Conversion] | None = None,
) -> Network:
    """A loaded model with conversions at some ports, by name. Given `outputs`, it has no others."""
    program = network._build
    assert isinstance(program, Program)
    input_ports, output_ports, before, after = [], [], [], []
    for port in program.inputs:
        if conversion := inputs.get(port.name):
            outer = Port(f"{port.name} as {conversion.name}", dtype=conversion.dtype)
            before.append(_step(f"from_{conversion.name}", conversion, outer.name, port.name))
        input_ports.append(outer if conversion else port)
    for name, conversion in (outputs or {}).items():
        output_ports.append(Port(f"{conversion.name} of {name}", dtype=conversion.dtype))
        after.append(_step(f"to_{conversion.name}", conversion, name, output_ports[-1].name))
    program = replace(
        program,
        inputs=input_ports,
        outputs=output_ports or program.outputs,
        steps=(*before, *program.steps, *after),
    )
    return _like(network, program.inputs, program.outputs, program)


def _step(name: str, conversion: Conversion, source: str, result: str) -> Step:
    return Step(
        "Conversion", name, name.replace("_", " "), (source,), (result,), conversion.convert
    )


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

    return _like(network, inputs, outputs, build)


def _like(
    network: Network, inputs: Sequence[Port], outputs: Sequence[Port], build: Build
) -> Network:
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
