"""ONNX If, Loop, Scan and SequenceMap."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from onnx import ValueInfoProto

from wgconv.builder import Builder, axis_of
from wgconv.execution.steps import Branch, EagerStep, Step
from wgconv.frontends.loops import Subgraph, iterate, map_over, stack
from wgconv.frontends.onnx.mask_pasting import pasting_step
from wgconv.frontends.onnx.nodes import ScopedNode
from wgconv.frontends.onnx.reader import NodeReader, expansion
from wgconv.frontends.onnx.tensors import NUMBER_TYPES, numpy_type
from wgconv.ir import FLOAT, INT64, Value


@expansion("If")
def if_(reader: NodeReader, node: ScopedNode) -> list[Step]:
    bodies = [reader.read_subgraph(node, name) for name in ("else_branch", "then_branch")]
    alike = all(len(body.outputs) == len(node.outputs) and not body.inputs for body in bodies)
    if not alike or len(node.inputs) != 1 or not node.inputs[0]:
        raise ValueError("it needs a condition and two like branches")
    choices = [(*body.steps, node.renaming(body.outputs, node.outputs)) for body in bodies]
    inputs = dict.fromkeys((*node.inputs, *bodies[0].captured, *bodies[1].captured))
    inner = bodies[0].steps + bodies[1].steps
    return [
        node.step(
            inputs, node.outputs, choices.__getitem__, Branch, deciders=node.inputs, inner=inner
        )
    ]


@expansion("Loop")
def loop(reader: NodeReader, node: ScopedNode) -> list[Step]:
    body, carried = reader.read_subgraph(node, "body"), len(node.inputs) - 2
    takes_all = carried >= 0 and len(body.inputs) == len(node.inputs) and all(node.inputs[2:])
    if not takes_all or not carried <= len(node.outputs) < len(body.outputs):
        raise ValueError("its body does not have its inputs and outputs")
    if step := pasting_step(reader, node, body):
        return [step]
    graph = node.attributes["body"].g
    # The count and the condition are scalars, or else vectors of one element.
    ranks = [min(len(value.type.tensor_type.shape.dim), 1) for value in graph.input[:2]]
    stacked = len(node.outputs) - carried
    declared = graph.output[1 + carried :]
    return _loop_steps(
        reader, node, node.inputs, body, ranks, declared, [0] * stacked, [0] * stacked
    )


@expansion("Scan")
def scan(reader: NodeReader, node: ScopedNode) -> list[Step]:
    """A loop whose body begins by picking its slice of each scanned input."""
    if node.opset < 9:
        raise ValueError("the operator is not supported in opset 8")
    body = reader.read_subgraph(node, "body")
    scanned = node.attributes["num_scan_inputs"].i if "num_scan_inputs" in node.attributes else 0
    carried = len(node.inputs) - scanned
    takes_all = scanned > 0 and len(body.inputs) == len(node.inputs) and all(node.inputs)
    if not takes_all or not 0 <= carried <= len(node.outputs) <= len(body.outputs):
        raise ValueError("its body does not have its inputs and outputs")

    def setting(name: str, count: int) -> list[int]:
        values = list(node.attributes[name].ints) if name in node.attributes else [0] * count
        if len(values) != count:
            raise ValueError(f"expected {count} {name}, got {values}")
        return values

    length, index, condition = (reader.fresh_name(node.name) for _ in range(3))
    sources, axes = node.inputs[carried:], setting("scan_input_axes", scanned)
    ends = zip(
        sources, body.inputs[carried:], axes, setting("scan_input_directions", scanned), strict=True
    )
    picks = [
        node.step([source, index], [part], partial(_pick, axis, backwards))
        for source, part, axis, backwards in ends
    ]
    body = replace(
        body,
        inputs=(index, condition, *body.inputs[:carried]),
        steps=(*picks, *body.steps),
        outputs=(condition, *body.outputs),
        captured=tuple(dict.fromkeys(body.captured + sources)),
    )
    stacked = len(node.outputs) - carried
    steps = _loop_steps(
        reader,
        node,
        (length, "", *node.inputs[:carried]),
        body,
        [0, 0],
        node.attributes["body"].g.output[carried:],
        setting("scan_output_axes", stacked),
        setting("scan_output_directions", stacked),
    )
    return [node.step(sources, [length], partial(_common_length, axes)), *steps]


@expansion("SequenceMap")
def sequence_map(reader: NodeReader, node: ScopedNode) -> list[Step]:
    body = reader.read_subgraph(node, "body")
    takes_all = len(body.inputs) == len(node.inputs) and all(node.inputs)
    if not takes_all or len(body.outputs) != len(node.outputs):
        raise ValueError("its body does not have its inputs and outputs")
    inputs, apply = node.inputs + body.captured, partial(map_over, body, node.label)
    return [node.step(inputs, node.outputs, apply, EagerStep, inner=body.steps)]


def _loop_steps(
    reader: NodeReader,
    node: ScopedNode,
    inputs: Sequence[str],
    body: Subgraph,
    ranks: Sequence[int],
    declared: Sequence[ValueInfoProto],
    axes: Sequence[int],
    directions: Sequence[int],
) -> list[Step]:
    """The loop, which collects its scan outputs in sequences, and the steps that stack those."""
    carried = len(inputs) - 2
    sequences = [reader.fresh_name(node.name) for _ in node.outputs[carried:]]
    outputs = (*node.outputs[:carried], *sequences)
    repeat = partial(iterate, body, ranks, node.label)
    steps = [node.step((*inputs, *body.captured), outputs, repeat, EagerStep, inner=body.steps)]
    for i, (sequence, output) in enumerate(zip(sequences, node.outputs[carried:], strict=True)):
        apply = partial(stack, _empty_stack(reader, node, declared[i]), axes[i], directions[i])
        steps.append(node.step([sequence], [output], apply))
    return steps


def _common_length(axes: Sequence[int], g: Builder, *sources: Value) -> Value:
    lengths = {x.shape[axis_of(x, axis)] for x, axis in zip(sources, axes, strict=True)}
    if len(lengths) != 1:
        raise ValueError(f"expected scanned axes of one length, got {sorted(lengths)}")
    return Value.literal(lengths.pop(), INT64)


def _pick(axis: int, backwards: int, g: Builder, source: Value, index: Value) -> Value:
    return g.gather(
        source, axis_of(source, axis), g.apply("sub", -1, index) if backwards else index
    )


def _empty_stack(reader: NodeReader, node: ScopedNode, declared: ValueInfoProto) -> Value:
    """What a loop that never runs gives. As in onnxruntime, a size that stays unknown is 0."""
    tensor = declared.type.tensor_type
    if not (tensor.HasField("shape") and all(d.dim_value > 0 for d in tensor.shape.dim)):
        tensor = (reader.types.in_scope(node.scope, declared.name) or declared.type).tensor_type
    dtype = numpy_type(tensor.elem_type) if tensor.elem_type in NUMBER_TYPES else FLOAT
    return Value.literal(np.zeros([0, *(max(d.dim_value, 0) for d in tensor.shape.dim)], dtype))
