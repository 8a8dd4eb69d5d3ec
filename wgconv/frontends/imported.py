"""A model as its reader leaves it: steps that add to a graph once the input shapes are known."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from wgconv.builder.builder import Builder
from wgconv.errors import ModelError
from wgconv.execution.network import Port
from wgconv.ir import FLOAT, Array, Graph, Shape, UnsupportedError, Value
from wgconv.ir.types import element_type
from wgconv.text import printable

FAULTS = (ValueError, IndexError, ArithmeticError)
"""How a step ends when its parameters or its inputs' shapes make no sense."""


@dataclass(frozen=True)
class Step:
    """A node or a layer of the model file."""

    type: str
    name: str
    label: str
    """How messages refer to it."""

    inputs: tuple[str, ...]
    """Names of values. An optional input that is left out has the empty name."""

    outputs: tuple[str, ...]
    apply: Callable[..., Value | Sequence[Value]]
    """Takes the builder, then the inputs' values."""

    @property
    def summary(self) -> str:
        flow = f"{', '.join(filter(None, self.inputs))} -> {', '.join(filter(None, self.outputs))}"
        return printable(f"{self.type} {self.name}: {flow}")

    def run(self, builder: Builder, values: dict[str, Value]) -> None:
        builder.name = self.name
        result = self.apply(builder, *(values[name] if name else None for name in self.inputs))
        results = [result] if isinstance(result, Value) else result
        values.update(zip(self.outputs, results, strict=False))


@dataclass(frozen=True)
class Trial:
    """What came of building a graph that is not going to be run."""

    outputs: dict[str, Shape] = field(default_factory=dict)
    unsupported: list[str] = field(default_factory=list)
    misfits: list[str] = field(default_factory=list)
    """Faults that other input shapes might not have."""


@dataclass(frozen=True)
class ImportedModel:
    path: Path
    inputs: Sequence[Port]
    outputs: Sequence[Port]
    steps: Sequence[Step]
    constants: Mapping[str, Value] = field(default_factory=dict)

    def build(self, shapes: Mapping[str, Shape], on_host: Mapping[str, Array]) -> Graph:
        builder, values = self._start(shapes)
        values.update((name, Value.literal(array)) for name, array in on_host.items())
        for step in self.steps:
            try:
                step.run(builder, values)
            except UnsupportedError as error:
                raise ModelError(printable(f"{self.path}: {step.label}: {error}")) from None
            except FAULTS as error:
                given = ", ".join(f"{name} of shape {shape}" for name, shape in shapes.items())
                message = f"the model does not fit {given}: {step.label}: {error}"
                raise ValueError(printable(message)) from None
        builder.graph.outputs = {port.name: values[port.name] for port in self.outputs}
        return builder.graph

    def trial(self, shapes: Mapping[str, Shape]) -> Trial:
        """Build all that can be built from these inputs, going on past faults."""
        builder, values = self._start(shapes)
        trial = Trial()
        for step in self.steps:
            if all(name in values for name in step.inputs if name):
                try:
                    step.run(builder, values)
                except FAULTS as error:
                    kind = (
                        trial.unsupported if isinstance(error, UnsupportedError) else trial.misfits
                    )
                    kind.append(f"{step.label}: {error}")
        reached = (port.name for port in self.outputs if port.name in values)
        trial.outputs.update((name, values[name].shape) for name in reached)
        return trial

    def _start(self, shapes: Mapping[str, Shape]) -> tuple[Builder, dict[str, Value]]:
        dtypes = {port.name: element_type(port.dtype) for port in self.inputs}
        inputs = {name: Value(shape, dtypes.get(name, FLOAT)) for name, shape in shapes.items()}
        return Builder(Graph(inputs)), {**self.constants, **inputs}
