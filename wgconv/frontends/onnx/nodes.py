"""An ONNX node, with its names and attributes resolved in the function or subgraph around it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from onnx import AttributeProto, NodeProto, OperatorSetIdProto

from wgconv.builder import Builder
from wgconv.execution.steps import Step, Traced
from wgconv.frontends.onnx.tensors import read_tensor


@dataclass(frozen=True)
class Scope:
    """What the names in a graph or a function mean. Each value's name in the steps is unique."""

    opsets: Mapping[str, int]
    names: Mapping[str, str] = field(default_factory=dict)
    prefix: str = ""
    """Goes before any name that is not among `names`."""

    arguments: Mapping[str, AttributeProto] = field(default_factory=dict)
    """The attributes of the function's call."""

    caller: str = ""
    """The label of that call."""

    depth: int = 0

    def resolve(self, names: Iterable[str]) -> tuple[str, ...]:
        return tuple(name and self.names.get(name, self.prefix + name) for name in names)


class ScopedNode:
    """A node where it stands: the same one in a function is another for each call."""

    def __init__(self, proto: NodeProto, scope: Scope) -> None:
        self.proto, self.scope = proto, scope
        self.type, self.domain = proto.op_type, _domain(proto.domain)
        self.opset = scope.opsets.get(self.domain, 1)
        self.inputs, self.outputs = scope.resolve(proto.input), scope.resolve(proto.output)
        self.name = proto.name or next(filter(None, proto.output), "")
        self.label = f"{self.type} node {'' if proto.name else 'giving '}{self.name!r}"
        self.label += scope.caller and f" in {scope.caller}"
        self.attributes: dict[str, AttributeProto] = {}
        for attribute in proto.attribute:
            if not attribute.ref_attr_name:
                self.attributes[attribute.name] = attribute
            elif attribute.ref_attr_name in scope.arguments:
                self.attributes[attribute.name] = scope.arguments[attribute.ref_attr_name]

    def step(
        self,
        inputs: Iterable[str],
        outputs: Iterable[str],
        apply: Callable[..., Any],
        kind: type[Step] = Step,
        **fields: Any,
    ) -> Step:
        """One of the steps that do its work."""
        return kind(self.type, self.name, self.label, (*inputs,), (*outputs,), apply, **fields)

    def renaming(self, inputs: Iterable[str], outputs: Iterable[str]) -> Step:
        return self.step(inputs, outputs, _same, apply_padded=_same)

    def refusal(self, *problems: str) -> Step:
        return self.step(self.inputs, self.outputs, _same, problems=problems)


def opsets_of(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    """The newest version of each domain."""
    entries = sorted(imports, key=lambda entry: entry.version)
    return {_domain(entry.domain): entry.version for entry in entries}


def attribute_value(attribute: AttributeProto, model: Path | None) -> Any:
    """A number, an array or a text; None for what no operator here takes."""
    match attribute.type:
        case AttributeProto.FLOAT:
            return attribute.f
        case AttributeProto.INT:
            return attribute.i
        case AttributeProto.FLOATS:
            return np.array(attribute.floats, np.float32)
        case AttributeProto.INTS:
            return np.array(attribute.ints, np.int64)
        case AttributeProto.STRING | AttributeProto.STRINGS:
            return b",".join(attribute.strings or [attribute.s]).decode(errors="replace")
        case AttributeProto.TENSOR:
            return read_tensor(attribute.t, model)
    return None


def _domain(name: str) -> str:
    return "" if name == "ai.onnx" else name


def _same(g: Builder, *items: Traced) -> list[Traced]:
    return list(items)
