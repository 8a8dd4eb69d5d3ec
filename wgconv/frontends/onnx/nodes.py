"""Turns an ONNX graph into steps, noting everything about it that cannot be run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from wgconv.builder.builder import Builder
from wgconv.builder.folding import constant_of
from wgconv.errors import ModelError
from wgconv.frontends.imported import Step
from wgconv.frontends.onnx.flow import Flow
from wgconv.frontends.onnx.schema import AttributeProto, GraphProto, NodeProto, TensorProto
from wgconv.frontends.onnx.table import Operator, find_operator
from wgconv.frontends.onnx.tensors import read_tensor
from wgconv.ir import Array, Constant, Value
from wgconv.ir.types import element_type

STANDARD_DOMAINS = ("", "ai.onnx")


@dataclass
class NodeReader:
    path: Path
    opsets: Mapping[str, int]
    flow: Flow
    problems: list[str] = field(default_factory=list)

    def read_graph(self, graph: GraphProto, outer: set[str]) -> Body:
        """The steps that the graph's outputs need, given the names that are defined around it."""
        stored = {tensor.name: tensor for tensor in graph.initializer}
        known = outer | stored.keys()
        body = Body([], {}, [output.name for output in graph.output])
        used = set(body.outputs)
        nodes = _needed(graph.node, used)
        for name in filter(used.__contains__, stored):
            self._store(body, name, stored[name], f"the initializer {name!r}")

        givers = Counter(name for node in graph.node for name in node.output if name in used)
        self.problems += [f"{n} nodes give {name!r}" for name, n in givers.items() if n > 1]
        sparse = {tensor.values.name for tensor in graph.sparse_initializer} & used
        self.problems += [f"the sparse initializer {n!r} is not supported" for n in sorted(sparse)]

        for node in self._in_order(nodes, known):
            if node.op_type == "Constant" and len(node.attribute) == 1:
                value = _value(node.attribute[0])
                self._store(body, node.output[0], value, _label(node))
            elif step := self._step(node, known, used):
                body.steps.append(step)
        self.problems += [f"nothing gives the output {n!r}" for n in body.outputs if n not in known]
        return body

    def _in_order(self, nodes: list[NodeProto], known: set[str]) -> Iterator[NodeProto]:
        """The file's order, but that a node waits for its inputs, as edited models need."""
        while nodes:
            waiting = []
            for node in nodes:
                if known.issuperset(_reads(node)):
                    yield node
                    known.update(node.output)
                else:
                    waiting.append(node)
            if len(waiting) == len(nodes):
                promised = {name for node in waiting for name in node.output}
                unmet = [(node, n) for node in waiting for n in _reads(node) if n not in known]
                node, name = next((pair for pair in unmet if pair[1] not in promised), unmet[0])
                self.problems.append(f"{_label(node)}: nothing before it gives its input {name!r}")
                known.add(name)
            nodes = waiting

    def _store(self, body: Body, name: str, stored: Any, label: str) -> None:
        try:
            array = self._array(stored)
            body.constants[name] = Value.of(Constant.of(array), element_type(array.dtype))
        except ModelError as error:
            self.problems.append(str(error))
        except ValueError as error:
            self.problems.append(f"{label}: {error}")

    def _array(self, stored: Any) -> Array:
        if isinstance(stored, TensorProto):
            return read_tensor(stored, self.path)
        array = np.asarray(stored)
        if array.dtype.kind not in "if":
            raise ValueError("only dense tensors of numbers are supported as constants")
        return array.astype(np.float32) if array.dtype.kind == "f" else array

    def _step(self, node: NodeProto, known: set[str], used: set[str]) -> Step | None:
        label = _label(node)
        name = node.name or node.output[0]
        if node.op_type == "If" and node.domain in STANDARD_DOMAINS:
            return self._branching(node, name, known)
        standard = node.domain in STANDARD_DOMAINS
        domain = "" if standard else node.domain
        row = find_operator(node.op_type, self.opsets.get(domain, 1), domain)
        if row is None:
            of_domain = "" if standard else f" of the domain {node.domain}"
            self.problems.append(f"{label}: the operator{of_domain} is not supported")
            self.flow.pass_through(node.input, node.output)
            return None

        faults = _misfit_arguments(node, row, used)
        attributes = {"outputs": len(node.output)} if "outputs" in row.parameters else {}
        for attribute in node.attribute:
            try:
                attributes[attribute.name] = row.attribute(attribute.name, self._plain(attribute))
            except (ValueError, ModelError) as error:
                faults.append(str(error))
        if row.check and (fault := row.check(attributes)):
            faults.append(fault)
        self.problems += [f"{label}: {fault}" for fault in faults]
        self.flow.follow(node, label, row, attributes)
        if faults:
            return None
        apply = partial(row.call, attributes)
        return Step(node.op_type, name, label, tuple(node.input), tuple(node.output), apply)

    def _plain(self, attribute: AttributeProto) -> Any:
        value = _value(attribute)
        return read_tensor(value, self.path) if isinstance(value, TensorProto) else value

    def _branching(self, node: NodeProto, name: str, known: set[str]) -> Step | None:
        """An If, whose condition follows from shapes: exporters wrap `squeeze` in one."""
        graphs = {attribute.name: attribute.g for attribute in node.attribute}
        counts = {len(graph.output) for graph in graphs.values()}
        complete = graphs.keys() == {"then_branch", "else_branch"} and any(node.input)
        if not complete or counts != {len(node.output)}:
            self.problems.append(f"{_label(node)}: it needs a condition and two like branches")
            return None
        problems_before = len(self.problems)
        bodies = [self.read_graph(graphs[key], known) for key in ("else_branch", "then_branch")]
        self.flow.need_on_host(node.input[0], _label(node), "condition")
        self.flow.pass_through([n for body in bodies for n in body.outputs], node.output)
        if len(self.problems) > problems_before:
            return None
        inputs = tuple(_reads(node))
        apply = partial(_run_branch, bodies, inputs)
        return Step("If", name, _label(node), inputs, tuple(node.output), apply)


@dataclass(frozen=True)
class Body:
    steps: list[Step]
    constants: dict[str, Value]
    outputs: list[str]


def _run_branch(
    bodies: Sequence[Body], names: Sequence[str], g: Builder, *inputs: Value
) -> list[Value]:
    body = bodies[bool(constant_of(inputs[0]).array().item())]
    values = dict(zip(names, inputs, strict=True)) | body.constants
    for step in body.steps:
        step.run(g, values)
    return [values[name] for name in body.outputs]


def _value(attribute: AttributeProto) -> Any:
    """A number, a list of them, a text or a tensor; None for what no operator here takes."""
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
            return attribute.t
    return None


def _label(node: NodeProto) -> str:
    if node.name:
        return f"{node.op_type} node {node.name!r}"
    return f"{node.op_type} node giving {next(filter(None, node.output))!r}"


def _reads(node: NodeProto) -> list[str]:
    """The node's inputs, then what its subgraphs take from around them."""
    names = [name for name in node.input if name]
    for graph in (a.g for a in node.attribute if a.type == AttributeProto.GRAPH):
        own = {value.name for value in (*graph.input, *graph.initializer)}
        own.update(name for inner in graph.node for name in inner.output)
        wanted = [name for inner in graph.node for name in _reads(inner)]
        names += [n for n in (*wanted, *(output.name for output in graph.output)) if n not in own]
    return names


def _needed(nodes: Sequence[NodeProto], used: set[str]) -> list[NodeProto]:
    """The nodes that lead to the names in `used`, to which it adds all that they read."""
    producers: Mapping[str, int] = {n: i for i, node in enumerate(nodes) for n in node.output if n}
    needed: set[int] = set()
    pending = list(used)
    while pending:
        index = producers.get(pending.pop())
        if index is not None and index not in needed:
            needed.add(index)
            reads = _reads(nodes[index])
            used.update(reads)
            pending += reads
    return [nodes[index] for index in sorted(needed)]


def _misfit_arguments(node: NodeProto, row: Operator, used: set[str]) -> list[str]:
    faults = []
    given = {"outputs", *(attribute.name for attribute in node.attribute)}
    for position, name in enumerate(node.input):
        if name and (parameter := row.parameter_at(position)):
            given.add(parameter.name)
        elif name:
            faults.append(f"its input {position + 1}, {name!r}, is not supported")
    required = (name for name, p in row.parameters.items() if p.default is p.empty)
    faults += [f"it lacks {name}" for name in required if name not in given]
    extra = node.output[row.outputs :] if row.outputs else []
    return faults + [
        f"its further output {name!r} is not supported" for name in extra if name in used
    ]
