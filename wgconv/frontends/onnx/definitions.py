"""The functions by which the ONNX standard defines some operators, and the types that they need."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from onnx import (
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TypeProto,
    ValueInfoProto,
    checker,
    defs,
    helper,
)
from onnx import shape_inference as inference

from wgconv.frontends.onnx.nodes import Scope, ScopedNode

OLDEST_OPSET = 7
"""Before it, broadcasting followed other rules."""


class DeclaredTypes:
    """The ONNX types of a model's values. A graph here has only one type for all floats."""

    def __init__(self, model: ModelProto) -> None:
        self._model = model
        graph = model.graph
        self._types = {v.name: v.type for v in (*graph.value_info, *graph.output, *graph.input)}
        self._stored: dict[str, tuple[int, Sequence[int]]] = {}
        self._casts: dict[str, int] = {
            name: attribute.i
            for node in graph.node
            if node.op_type == "Cast"
            for name in node.output
            for attribute in node.attribute
            if attribute.name == "to"
        }

    def declare(self, name: str, code: int, shape: Sequence[int]) -> None:
        self._stored[name] = code, shape

    def element_type(self, name: str) -> int:
        """The code that the file states for a value, or 0."""
        declared = self._declared(name)
        return self._casts.get(name, 0 if declared is None else declared.tensor_type.elem_type)

    def inferred(self, name: str) -> TypeProto | None:
        return self._declared(name) or self._inferred.get(name)

    def in_scope(self, scope: Scope, name: str) -> TypeProto | None:
        """By the name that a graph or a subgraph uses. Inference skips the values in functions."""
        (resolved,) = scope.resolve([name])
        return self.inferred(resolved) or (None if scope.caller else self._inferred.get(name))

    def _declared(self, name: str) -> TypeProto | None:
        if name in self._stored:
            return helper.make_tensor_type_proto(*self._stored[name])
        return self._types.get(name)

    @cached_property
    def _inferred(self) -> dict[str, TypeProto]:
        """Without the names that two subgraphs use for values of different types."""
        try:
            graph = inference.infer_shapes(self._model).graph
        except (inference.InferenceError, checker.ValidationError, ValueError):
            return {}
        values = list(_typed_values(graph))
        types = {value.name: value.type for value in values}
        disputed = {value.name for value in values if value.type != types[value.name]}
        return {name: types[name] for name in types.keys() - disputed}


def _typed_values(graph: GraphProto) -> Iterator[ValueInfoProto]:
    yield from {v.name: v for v in (*graph.value_info, *graph.output, *graph.input)}.values()
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _typed_values(attribute.g)


def check_opset(node: ScopedNode) -> None:
    """An older opset will do for the operators that it defines as the oldest supported one does."""
    older = not node.domain and node.opset < OLDEST_OPSET and defs.has(node.type, OLDEST_OPSET)
    if older and node.opset < defs.get_schema(node.type, OLDEST_OPSET).since_version:
        raise ValueError(
            f"it uses opset {node.opset}, and the oldest supported is {OLDEST_OPSET}: "
            "onnx.version_converter can raise it"
        )


def standard_function(node: ScopedNode, types: DeclaredTypes) -> FunctionProto | None:
    """The definition of a node's operator in terms of others, with its default attributes."""
    opset = min(node.opset, defs.onnx_opset_version())
    if opset < 1 or not defs.has(node.type, opset, node.domain):
        return None
    schema: Any = defs.get_schema(node.type, opset, node.domain)
    if schema.has_function:
        text = schema.get_function_with_opset_version(min(schema.function_opset_versions))
    elif schema.has_context_dependent_function:
        text = _for_this_node(schema, node, types)
    else:
        return None
    function: FunctionProto = FunctionProto.FromString(text)
    defaults = (attribute.default_value for attribute in schema.attributes.values())
    function.attribute_proto.extend(default for default in defaults if default.name)
    return function


def _for_this_node(schema: Any, node: ScopedNode, types: DeclaredTypes) -> bytes:
    proto = NodeProto(op_type=node.type, domain=node.domain, input=node.inputs, output=node.outputs)
    for name, attribute in node.attributes.items():
        proto.attribute.append(attribute)
        proto.attribute[-1].name = name
    context = checker.C.CheckerContext()
    context.ir_version = checker.DEFAULT_CONTEXT.ir_version
    context.opset_imports = dict(node.scope.opsets)
    if not any(attribute.HasField("g") for attribute in proto.attribute):
        try:
            checker.check_node(proto, context)
        except checker.ValidationError as error:
            raise ValueError(str(error).partition("\n")[0]) from None

    inputs = [
        types.in_scope(node.scope, name) if resolved else TypeProto()
        for name, resolved in zip(node.proto.input, node.inputs, strict=True)
    ]
    serialized = [each.SerializeToString() for each in inputs if each is not None]
    if len(serialized) < len(inputs):
        raise ValueError("the file does not tell the types of its inputs")
    version = min(schema.context_dependent_function_opset_versions)
    text: bytes = schema.get_context_dependent_function_with_opset_version(
        version, proto.SerializeToString(), serialized
    )
    if not text:
        raise ValueError("the operator is not supported with these inputs and attributes")
    return text
