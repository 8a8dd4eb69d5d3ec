"""Which tensors of an ONNX graph depend on the values of its inputs.

Those live on the device, as floats. All the others are known on the host once the input shapes
are, and only they can serve as sizes, axes or weights. An input that is such a thing itself stays
on the host too, and its value becomes part of the plan's key.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from wgconv.frontends.onnx.schema import NodeProto, TensorProto
from wgconv.frontends.onnx.table import Operator
from wgconv.ir import Value

_READ_SHAPES_ONLY = ("Shape", "Size")
_INDEX_TYPES = (TensorProto.INT32, TensorProto.INT64)


@dataclass(frozen=True)
class _Use:
    label: str
    sources: frozenset[str]
    complaint: str


class Flow:
    def __init__(self, input_types: Mapping[str, int]) -> None:
        self._indices = {name for name, type in input_types.items() if type in _INDEX_TYPES}
        self._sources = {name: frozenset([name]) for name in input_types}
        """For each tensor, the inputs on whose values it depends."""

        self._computed_with: set[str] = set()
        self._host_uses: list[_Use] = []
        self._refusals: list[tuple[str, str]] = []

    def follow(
        self, node: NodeProto, label: str, row: Operator, attributes: Mapping[str, Any]
    ) -> None:
        if node.op_type in _READ_SHAPES_ONLY:
            return
        data, settings = [], []
        for position, name in enumerate(node.input):
            parameter = row.parameter_at(position)
            if name not in self._sources or parameter is None:
                continue
            if parameter.annotation is not Value:
                settings.append(name)
                self.need_on_host(name, label, None if row.host_only else parameter.name)
            elif not (node.op_type == "CastLike" and position == 1):
                data.append(name)
        if settings and not data and node.op_type == "Gather":
            # This is an embedding. As a constant of the plan, the host would compute on from it.
            self._refusals.append(
                (label, "looking up run-time indices in a table is not supported")
            )
        self.pass_through(data, node.output)

    def pass_through(self, inputs: Iterable[str], outputs: Iterable[str]) -> None:
        sources = frozenset[str]().union(*(self._sources.get(name, ()) for name in inputs))
        if sources:
            self._computed_with |= sources
            self._sources.update((name, sources) for name in outputs if name)

    def need_on_host(self, name: str, label: str, role: str | None) -> None:
        """Note a use as a parameter in some role, or as an operand of arithmetic on the host."""
        sources = self._sources.get(name, frozenset())
        if role is None:
            self._computed_with |= sources
            complaint = "the operator is supported on shapes and constants, not on run-time data"
        else:
            complaint = f"its input {role} ({name!r}) cannot be computed from run-time data"
        self._host_uses.append(_Use(label, sources, complaint))

    def host_inputs(self) -> set[str]:
        wanted = {name for use in self._host_uses for name in use.sources}
        return {name for name in wanted if name in self._indices or name not in self._computed_with}

    def problems(self) -> list[tuple[str, str]]:
        """The labels of nodes, each with what is wrong."""
        on_host = self.host_inputs()
        uses = self._host_uses
        unmet = [(use.label, use.complaint) for use in uses if not use.sources <= on_host]
        return unmet + self._refusals
