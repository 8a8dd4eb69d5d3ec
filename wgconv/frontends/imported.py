"""A model as its reader leaves it: steps that add to a graph once the input shapes are known."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wgconv.execution.ports import Port
from wgconv.execution.program import Program, describe_bug
from wgconv.execution.steps import Step
from wgconv.frontends.files import Problem
from wgconv.ir import DType, Shape, UnsupportedError, Value

__all__ = ["ImportedModel", "Step", "Trial"]


@dataclass(frozen=True)
class Trial:
    """What came of building a graph that is not going to be run."""

    outputs: dict[str, Shape] = field(default_factory=dict)
    dtypes: dict[str, DType] = field(default_factory=dict)
    unsupported: list[Problem] = field(default_factory=list)
    misfits: list[Problem] = field(default_factory=list)
    """Faults that other input shapes might not have."""


@dataclass(frozen=True)
class ImportedModel:
    """What a reader makes of a file."""

    path: Path
    inputs: Sequence[Port]
    outputs: Sequence[Port]
    steps: Sequence[Step]
    constants: Mapping[str, Value] = field(default_factory=dict)
    metadata: Mapping[str, str] = field(default_factory=dict)
    """The pairs of texts that the model's author stored in it."""

    description: Mapping[str, Any] = field(default_factory=dict)
    """What the format itself records, such as the program that wrote the file."""

    problems: Sequence[str | Problem] = ()
    """Why it cannot be run, if it cannot."""

    @property
    def program(self) -> Program:
        return Program(str(self.path), self.inputs, self.outputs, tuple(self.steps), self.constants)

    def trial(self, shapes: Mapping[str, Shape]) -> Trial:
        """Build all that can be built from these inputs without data, going on past faults."""
        segment, trial = self.program.first_segment(shapes, {}), Trial()
        for step, error in segment.failures:
            kind = trial.unsupported if isinstance(error, UnsupportedError) else trial.misfits
            reason = str(error) if isinstance(error, ValueError) else describe_bug(error)
            kind.append(Problem(step.type, step.label, reason))
        for port in self.outputs:
            item = segment.items.get(port.name) or self.constants.get(port.name)
            if isinstance(item, Value):
                trial.outputs[port.name], trial.dtypes[port.name] = item.type
        return trial
