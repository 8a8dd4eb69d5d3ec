"""Turn ONNX nodes into steps. A node that cannot run becomes a step that says why."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from onnx import FunctionProto, GraphProto, ModelProto, NodeProto, TensorProto

from wgconv.errors import ModelError
from wgconv.execution.custom import CustomOperator, call_custom
from wgconv.execution.steps import EagerStep, HostStep, Step
from wgconv.frontends.loops import Subgraph
from wgconv.frontends.onnx.definitions import DeclaredTypes, check_opset, standard_function
from wgconv.frontends.onnx.nodes import Scope, ScopedNode, attribute_value, opsets_of
from wgconv.frontends.onnx.padded_calls import MOST_CAPACITY, call_padded
from wgconv.frontends.onnx.table import Operator, find_operator
from wgconv.frontends.onnx.tensors import read_tensor
from wgconv.frontends.wiring import needed_in_order
from wgconv.ir import Array, Constant, Value
from wgconv.ir.types import element_type

MAX_DEPTH = 32
MAX_NODES = 500_000
"""With functions expanded. A few functions that call each other can ask for any number."""

_LONGEST_LITERAL = 8
"""Exporters repeat axes and sizes in every layer, so short constants are compared by content."""

Expansion = Callable[["NodeReader", ScopedNode], list[Step]]

EXPANSIONS: dict[str, Expansion] = {}
"""The standard operators that take more than one row of the table. They may raise ValueError."""


def expansion(name: str) -> Callable[[Expansion], Expansion]:
    return lambda function: EXPANSIONS.setdefault(name, function)


class NodeReader:
    """Reads one model's nodes. `path` is None if the model has no file."""

    def __init__(
        self,
        model: ModelProto,
        path: Path | None,
        custom: Mapping[str, CustomOperator],
        seed: int | None = None,
    ) -> None:
        self.path, self.types = path, DeclaredTypes(model)
        self.stored: dict[str, Callable[[], Array]] = {}
        """Initializers and Constant nodes, which are read only if they are needed."""

        self.generator = np.random.default_rng(seed)
        """For the random operators that have no seed of their own."""

        self._custom = custom
        self._functions = {(f.domain, f.name, f.overload): f for f in model.functions}
        self._numbers = itertools.count()
        self._functions_of_nodes: dict[Hashable, Callable[..., Any]] = {}
        """Like nodes share their `apply`, so that tracing folds the same arithmetic once."""

    def read_graph(self, graph: GraphProto, scope: Scope) -> list[Step]:
        for tensor in graph.initializer:
            (name,) = scope.resolve([tensor.name])
            self.store(name, tensor)
        for name in scope.resolve(tensor.values.name for tensor in graph.sparse_initializer):
            self.stored[name] = _sparse
        return self._read_nodes(graph.node, scope)

    def read_subgraph(self, node: ScopedNode, attribute: str) -> Subgraph:
        if attribute not in node.attributes:
            raise ValueError(f"it lacks {attribute}")
        graph = node.attributes[attribute].g
        own = [value.name for value in (*graph.input, *graph.initializer)]
        own += [name for inner in graph.node for name in inner.output]
        prefix = self.fresh_name(attribute)
        names = {**node.scope.names, **{name: prefix + name for name in own}}
        scope = replace(node.scope, names=names, depth=node.scope.depth + 1)
        stored = {tensor.name for tensor in graph.initializer}
        inputs = scope.resolve(value.name for value in graph.input if value.name not in stored)
        outputs = scope.resolve(value.name for value in graph.output)

        steps = self.read_graph(graph, scope)
        given = {name for step in steps for name in step.outputs}
        read = {*outputs, *(name for step in steps for name in step.inputs)}
        steps, problems = needed_in_order(steps, read - given - {""}, outputs)
        if problems:
            raise ValueError(f"in its {attribute}, {problems[0]}")
        read = {*outputs, *(name for step in steps for name in step.inputs)}
        return Subgraph(inputs, (*steps,), outputs, (*sorted(read - given - {"", *inputs}),))

    def store(self, name: str, tensor: TensorProto) -> None:
        self.stored[name] = partial(read_tensor, tensor, self.path)
        self.types.declare(name, tensor.data_type, tensor.dims)

    def constants(self, names: Iterable[str]) -> tuple[dict[str, Value], list[str]]:
        """Those of the named values that are stored, and what is wrong with any of them."""
        values, problems = {}, []
        for name in filter(self.stored.__contains__, dict.fromkeys(names)):
            try:
                array = self.stored[name]()
                make = Constant.by_content if array.size <= _LONGEST_LITERAL else Constant.of
                values[name] = Value.of(make(array), element_type(array.dtype))
            except ModelError as error:
                problems.append(str(error))
            except ValueError as error:
                problems.append(f"the constant {name!r}: {error}")
        return values, problems

    def fresh_name(self, stem: str) -> str:
        return f"{stem}#{next(self._numbers)}/"

    def _read_nodes(self, nodes: Sequence[NodeProto], scope: Scope) -> list[Step]:
        steps = []
        for proto in nodes:
            if scope.depth > MAX_DEPTH or next(self._numbers) > MAX_NODES:
                raise ModelError(
                    f"its functions and subgraphs nest more than {MAX_DEPTH} deep, "
                    f"or come to more than {MAX_NODES:,} nodes"
                )
            node = ScopedNode(proto, scope)
            try:
                steps += self._read_node(node)
            except ValueError as error:
                steps.append(node.refusal(str(error)))
        return steps

    def _read_node(self, node: ScopedNode) -> list[Step]:
        full_name = f"{node.domain or 'ai.onnx'}.{node.type}"
        if custom := self._custom.get(full_name) or self._custom.get(node.type):
            attributes = {k: attribute_value(a, self.path) for k, a in node.attributes.items()}
            apply = partial(call_custom, partial(custom, **attributes), node.label, node.outputs)
            return [node.step(node.inputs, node.outputs, apply, EagerStep)]
        if function := self._functions.get((node.proto.domain, node.type, node.proto.overload)):
            return self._inline(node, function)
        check_opset(node)
        if not node.domain and node.type in EXPANSIONS:
            return EXPANSIONS[node.type](self, node)
        if row := find_operator(node.type, node.opset, node.domain):
            return self.bind(node, row)
        if function := standard_function(node, self.types):
            return self._inline(node, function)
        if node.domain == "com.microsoft.nchwc":
            raise ValueError(
                "its layout is one processor's: have onnxruntime save the model at the level "
                "ORT_ENABLE_EXTENDED"
            )
        raise ValueError(
            f"the operator{node.domain and ' of the domain '}{node.domain} is not supported"
        )

    def _inline(self, node: ScopedNode, function: FunctionProto) -> list[Step]:
        if len(node.inputs) > len(function.input) or len(node.outputs) > len(function.output):
            raise ValueError("it has more inputs or outputs than its function")
        scope = Scope(
            opsets={**node.scope.opsets, **opsets_of(function.opset_import)},
            names=dict(itertools.zip_longest(function.input, node.inputs, fillvalue="")),
            prefix=self.fresh_name(node.name),
            arguments={default.name: default for default in function.attribute_proto}
            | node.attributes,
            caller=node.scope.caller or node.label,
            depth=node.scope.depth + 1,
        )
        results = zip(scope.resolve(function.output), node.outputs, strict=False)
        renamings = [node.renaming([inner], [outer]) for inner, outer in results if inner and outer]
        return self._read_nodes(function.node, scope) + renamings

    def bind(self, node: ScopedNode, row: Operator) -> list[Step]:
        problems, attributes = row.misfits(node.inputs, node.attributes), dict[str, Any]()
        for name, attribute in node.attributes.items():
            try:
                attributes[name] = row.attribute(name, attribute_value(attribute, self.path))
            except (ValueError, ModelError) as error:
                problems.append(str(error))
        if "outputs" in row.parameters:
            attributes["outputs"] = len(node.outputs)
        if "types" in row.parameters:
            attributes["types"] = tuple(map(self.types.element_type, node.inputs))
        if row.check and (problem := row.check(attributes)):
            problems.append(problem)

        apply = partial(row.compute if row.on_host else row.call, attributes)
        settings = ((name, each.SerializeToString()) for name, each in node.attributes.items())
        key = row, attributes.get("outputs"), attributes.get("types"), *settings
        padded = partial(call_padded, node.type, row, attributes)
        given = node.outputs[: row.outputs]
        step = node.step(
            node.inputs,
            given,
            self._functions_of_nodes.setdefault(key, apply),
            HostStep if row.on_host else Step,
            deciders=row.deciders(node.inputs),
            problems=tuple(problems),
            apply_padded=None if node.domain else padded,
            most_capacity=MOST_CAPACITY.get(node.type, math.inf),
        )
        further = [
            replace(node.refusal(f"its output {position + 1} is not supported"), outputs=(name,))
            for position, name in enumerate(node.outputs)
            if position >= len(given)
        ]
        return [step, *further]


@expansion("Constant")
def constant(reader: NodeReader, node: ScopedNode) -> list[Step]:
    if len(node.attributes) != 1 or len(node.outputs) != 1:
        raise ValueError("it should have one attribute and one output")
    (attribute,), (name,) = node.attributes.values(), node.outputs
    if attribute.type == attribute.TENSOR:
        reader.store(name, attribute.t)
        return []
    array = np.asarray(attribute_value(attribute, reader.path))
    if array.dtype.kind not in "if":
        raise ValueError("only dense tensors of numbers are supported as constants")
    reader.stored[name] = partial(array.astype, np.float32 if array.dtype.kind == "f" else np.int64)
    return []


def _sparse() -> Array:
    raise ValueError("a sparse initializer is not supported")
