"""Networks made from another, such as one that also converts its ports on the device."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from wgconv.builder.builder import Builder
from wgconv.execution.network import Build, Network
from wgconv.execution.ports import Port
from wgconv.execution.program import Program
from wgconv.execution.steps import Step
from wgconv.ir import DType, Value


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


def without_declared_shapes(network: Network) -> Network:
    """A network that takes whatever shapes its layers fit."""
    inputs = [replace(port, shape=None) for port in network.inputs]
    return _like(network, inputs, network.outputs, network._build)


def _step(name: str, conversion: Conversion, source: str, result: str) -> Step:
    return Step(
        "Conversion", name, name.replace("_", " "), (source,), (result,), conversion.convert
    )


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
