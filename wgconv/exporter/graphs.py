"""The graphs that are exported: one for each set of input shapes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any, NoReturn

from wgconv.errors import ModelError
from wgconv.execution.network import Network
from wgconv.execution.ports import Port, check_shape
from wgconv.execution.program import DataDependentError, Program
from wgconv.execution.steps import EagerStep, Step
from wgconv.frontends.loading import Model, ModelSource, load, read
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
    waiting = _waiting(program, shapes)
    first = next((step for step in program.steps if step in waiting), waiting[0])
    advice = _advice(program, shapes) if isinstance(network, Model) else ""
    message = f"{network._name} cannot be exported: {first.label} {_reason(first)}. {advice}"
    raise ModelError(printable(message.rstrip()))


def load_for_export(source: ModelSource, outputs: Sequence[str] | None, shapes: Any) -> Model:
    """`load`. If a file has nodes that cannot run, the error names the outputs before them."""
    try:
        return load(source, outputs=outputs)
    except ModelError as error:
        advice = ""
        if isinstance(source, str | os.PathLike):
            with suppress(ModelError, ValueError):
                program = read(Path(source), outputs).program
                advice = _advice(program, shape_sets(program.inputs, shapes)[0])
        raise ModelError(f"{error}\n  {printable(advice)}".rstrip()) from None


def _waiting(program: Program, shapes: Mapping[str, Shape]) -> list[Step]:
    return program.first_segment(shapes, {}).data_dependent


def _advice(program: Program, shapes: Mapping[str, Shape]) -> str:
    nodes = {step.label for step in _waiting(program, shapes)}
    cut = nodes and _last_outputs(program, shapes, nodes)
    return f"To cut that part off, give outputs={cut}, or --outputs for each" if cut else ""


def _reason(step: Step) -> str:
    if isinstance(step, EagerStep) and not step.deciders:
        return "needs the host between plans, as loops, random numbers and custom operators do"
    return "has sizes or a branch that depend on data"


def _last_outputs(program: Program, shapes: Mapping[str, Shape], nodes: set[str]) -> list[str]:
    """The computed tensors that these nodes read of the others, and the outputs of the others."""
    read = [name for step in program.steps if step.label in nodes for name in step.inputs]
    written = {name for step in program.steps if step.label not in nodes for name in step.outputs}
    wanted = dict.fromkeys([*read, *(port.name for port in program.outputs)])
    ports = [Port(name) for name in wanted if name in written]
    items = replace(program, outputs=ports).first_segment(shapes, {}).items
    tensors = {name: item for name, item in items.items() if isinstance(item, Value)}
    return [p.name for p in ports if p.name in tensors and tensors[p.name].constant is None]
