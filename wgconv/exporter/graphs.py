"""The graphs that are exported: one for each set of input shapes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NoReturn

from wgconv.errors import ModelError
from wgconv.execution.network import Network
from wgconv.execution.ports import Port, check_shape
from wgconv.execution.program import DataDependentError, Program
from wgconv.execution.steps import Step
from wgconv.ir import Graph, Shape, Value
from wgconv.runtime import counts
from wgconv.text import printable

InputShapes = Mapping[str, Sequence[int]] | Sequence[int]
"""Shapes by the names of inputs, or one for every input whose shape is open."""


def shape_sets(ports: Sequence[Port], shapes: Any) -> list[dict[str, Shape]]:
    """For each plan, the shape of every input."""
    if isinstance(shapes, str) or not isinstance(shapes, Mapping | Sequence | None):
        raise TypeError(f"expected a shape, shapes by name, or a list of those, got {shapes!r}")
    if not shapes or isinstance(shapes, Mapping) or isinstance(shapes[0], Integral):
        shapes = [shapes or {}]
    sets = [_completed(ports, given) for given in shapes]
    return [one for index, one in enumerate(sets) if one not in sets[:index]]


def _completed(ports: Sequence[Port], given: InputShapes) -> dict[str, Shape]:
    names = [port.name for port in ports]
    if not isinstance(given, Mapping):
        given = dict.fromkeys([port.name for port in ports if _is_open(port)] or names, given)
    if unknown := [name for name in given if name not in names]:
        raise ValueError(f"expected shapes for the inputs {names}, got one for {unknown[0]!r}")
    shapes = {}
    for port in ports:
        shape = counts(given[port.name], "shape") if port.name in given else _declared(port)
        check_shape(port, shape)
        shapes[port.name] = shape
    return shapes


def _is_open(port: Port) -> bool:
    return port.shape is None or not all(isinstance(size, int) for size in port.shape)


def _declared(port: Port) -> Shape:
    """The shape that a model declares, with a batch of one if only that is open."""
    if port.shape is None or not all(isinstance(size, int) for size in port.shape[1:]):
        raise ValueError(printable(f"the input {port} has open sizes: give its shape (--shape)"))
    return tuple(size if isinstance(size, int) else 1 for size in port.shape)


def static_graph(network: Network, shapes: Mapping[str, Shape]) -> Graph:
    """The whole network as one graph, whatever shapes it declares. Raises ModelError if none is."""
    build = network._build
    if not isinstance(build, Program):
        return build(shapes, {})
    try:
        return build(shapes, {})
    except DataDependentError:
        _refuse(network, build, shapes)


def _refuse(network: Network, program: Program, shapes: Mapping[str, Shape]) -> NoReturn:
    segment = program.first_segment(shapes, {})
    waiting = {*segment.ready, *segment.rest}
    step = next((one for one in program.steps if one in waiting), None) or waiting.pop()
    message = f"{network._name} cannot be exported: {step.label} {_reason(step)}."
    computed = {value for node in segment.nodes for value in node.outputs}
    written = {name for one in program.steps for name in one.outputs}
    cut = [
        name
        for name, item in segment.items.items()
        if isinstance(item, Value) and item in computed and name in written
    ]
    if cut:
        options = " ".join(f"--outputs {name}" for name in cut)
        message += f" outputs={cut} ({options}) cuts that part off."
    raise ModelError(printable(message))


def _reason(step: Step) -> str:
    if step.deciders:
        return f"takes a size or a branch from the data in {step.deciders[0]!r}"
    return "runs outside the device's plan, or has sizes that depend on data"
