"""A model before its input shapes are known: steps between named values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from wgconv.errors import ModelError
from wgconv.execution.outlining import outline
from wgconv.execution.ports import Port
from wgconv.execution.steps import Step, Traced
from wgconv.execution.tracing import Segment, trace
from wgconv.ir import FLOAT, Array, Graph, Shape, UnsupportedError, Value
from wgconv.ir.types import element_type
from wgconv.text import printable


class DataDependentError(ValueError):
    """A program is no single graph, so it has to be run to learn its shapes."""


@dataclass(frozen=True)
class Program:
    """Steps in an order in which they can run."""

    name: str
    inputs: Sequence[Port]
    outputs: Sequence[Port]
    steps: Sequence[Step]
    constants: Mapping[str, Value] = field(default_factory=dict)

    def __call__(self, shapes: Mapping[str, Shape], on_host: Mapping[str, Array]) -> Graph:
        """The whole program as one graph. Raises DataDependentError if it takes several."""
        segment = self.first_segment(shapes, on_host)
        if segment.failures:
            raise self.error(*segment.failures[0], shapes)
        if segment.ready or segment.rest or not segment.padded.keys().isdisjoint(segment.items):
            first = segment.data_dependent[0]
            message = f"the shapes depend on the inputs' data, from {first.label} on"
            raise DataDependentError(printable(message))
        items = {**self.constants, **segment.items}
        outputs = {port.name: self._tensor(port.name, items[port.name]) for port in self.outputs}
        return Graph(segment.inputs, segment.nodes, outputs)

    def first_segment(self, shapes: Mapping[str, Shape], on_host: Mapping[str, Array]) -> Segment:
        dtypes = {port.name: element_type(port.dtype) for port in self.inputs}
        inputs = {name: Value(shape, dtypes.get(name, FLOAT)) for name, shape in shapes.items()}
        items = inputs | {name: Value.literal(array) for name, array in on_host.items()}
        outputs = [port.name for port in self.outputs]
        return trace(self._outlined, inputs, items, outputs, self.constants)

    @cached_property
    def _outlined(self) -> Sequence[Step]:
        return outline(self.steps, self.constants, {port.name for port in self.outputs})

    def error(self, step: Step, error: Exception, shapes: Mapping[str, Shape]) -> Exception:
        """What a caller is told when a step raises, with inputs of these shapes."""
        if isinstance(error, UnsupportedError):
            return ModelError(printable(f"{self.name}: {step.label}: {error}"))
        if isinstance(error, ValueError):
            given = ", ".join(f"{name} of shape {shape}" for name, shape in shapes.items())
            return ValueError(printable(f"the model does not fit {given}: {step.label}: {error}"))
        unforeseen = ModelError(printable(f"{self.name}: {step.label}: {describe_bug(error)}"))
        unforeseen.__cause__ = error
        return unforeseen

    def _tensor(self, name: str, item: Traced) -> Value:
        if not isinstance(item, Value):
            raise DataDependentError(printable(f"the output {name!r} is a sequence"))
        return item


def describe_bug(error: Exception) -> str:
    """Steps raise ValueError for what they foresee. Anything else is not the inputs' fault."""
    return f"the node is damaged, or this is a bug in wgconv ({type(error).__name__}: {error})"
