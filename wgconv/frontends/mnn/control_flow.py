"""MNN's If and While."""

from __future__ import annotations

from functools import partial

import numpy as np

from wgconv.builder import Builder
from wgconv.execution.steps import Branch, EagerStep, Step
from wgconv.frontends.loops import Subgraph, iterate, stack
from wgconv.frontends.mnn.fields import DamagedFileError
from wgconv.frontends.mnn.reader import FileGraph, GraphReader, expansion
from wgconv.frontends.mnn.recurrent_loops import recurrent_layer
from wgconv.frontends.mnn.static import strided_loop
from wgconv.frontends.mnn.table import FileNode, Format, TableRow
from wgconv.ir import INT32, Value

_LOOP_PARAMETERS = 92


@expansion(If=601)
def if_(reader: GraphReader, node: FileNode) -> list[Step]:
    """Each input has the names that it goes by in the branches, and each output one for each."""
    p = node.parameters
    aliases = zip(node.inputs, p.tables(2), strict=False)
    outer = {inner: name for name, each in aliases for inner in each.texts(0)}
    pairs = [each.texts(0) for each in p.tables(3)]
    if not node.inputs or any(len(pair) != 2 for pair in pairs):
        raise DamagedFileError("it needs a condition, and two sources for each output")

    def branch(which: int) -> tuple[Step, ...]:
        graph = reader.subgraph(p.text(which))
        wanted = [name.removeprefix(graph.prefix) for name in graph.inputs]
        results = [graph.prefix + pair[which] for pair in pairs] or graph.outputs
        if not (outer.keys() >= set(wanted) and set(results) <= set(graph.outputs)):
            raise DamagedFileError(f"its subgraph {graph.name!r} has other inputs or outputs")
        entry = reader.renaming(node, [outer[name] for name in wanted], graph.inputs)
        return entry, *reader.read(graph.nodes), reader.renaming(node, results, node.outputs)

    choices = [branch(1), branch(0)]
    inner, condition = choices[0] + choices[1], node.inputs[:1]
    return [
        node.step(
            node.inputs, node.outputs, choices.__getitem__, Branch, deciders=condition, inner=inner
        )
    ]


@expansion(While=600)
def while_(reader: GraphReader, node: FileNode) -> list[Step]:
    """As ONNX's Loop: from a count, a condition and carried values to those, and then stacks."""
    if node.parameters_code == _LOOP_PARAMETERS:
        tensors = [reader.facts.get(name) for name in (*node.inputs, *node.outputs)]
        if any(each and each.format is Format.NC4HW4 for each in tensors):
            raise ValueError("a compiled loop over packed tensors is not supported")
        return [reader.bind(node, TableRow(node.type, strided_loop))]
    if node.parameters.text(0):
        raise ValueError("TensorFlow's form, with a subgraph for its condition, is not supported")
    graph, carried = reader.subgraph(node.parameters.text(1)), len(node.inputs) - 2
    takes_all = len(graph.inputs) == len(node.inputs)
    if not takes_all or not 0 <= carried <= len(node.outputs) < len(graph.outputs):
        raise DamagedFileError("its body does not have its inputs and outputs")
    if row := recurrent_layer(graph, node):
        reader.renaming(node, [node.inputs[3]] * len(node.outputs), node.outputs)
        return [reader.bind(node, row)]
    return _loop_steps(reader, node, graph)


def _loop_steps(reader: GraphReader, node: FileNode, graph: FileGraph) -> list[Step]:
    # The converter carries all that the body reads from around it. Here that stays where it is.
    places = range(2, len(node.inputs))
    fixed = [at for at in places if graph.outputs[at - 1] == graph.inputs[at]]
    changing = [at for at in places if at not in fixed]
    captured = tuple(dict.fromkeys(node.inputs[at] for at in fixed))
    counters = [reader.fresh_name(node.name) for _ in range(2)]

    reader.renaming(node, node.inputs, graph.inputs)
    steps = (
        node.step(counters, graph.inputs[:2], _as_int32),
        reader.renaming(
            node, [node.inputs[at] for at in fixed], [graph.inputs[at] for at in fixed]
        ),
        *reader.read(graph.nodes),
    )
    reader.renaming(node, graph.outputs[1:], node.outputs)
    stacked = node.outputs[len(places) :]
    parts = graph.outputs[1 + len(places) :][: len(stacked)]
    body = Subgraph(
        (*counters, *(graph.inputs[at] for at in changing)),
        steps,
        (graph.outputs[0], *(graph.outputs[at - 1] for at in changing), *parts),
        captured,
    )
    sequences = [reader.fresh_name(node.name) for _ in stacked]
    inputs = (*node.inputs[:2], *(node.inputs[at] for at in changing), *captured)
    outputs = (*(node.outputs[at - 2] for at in changing), *sequences)
    apply = partial(iterate, body, (0, 0), node.label)
    results = [node.step(inputs, outputs, apply, EagerStep, inner=steps)]
    for at in fixed:
        results.append(reader.renaming(node, [node.inputs[at]], [node.outputs[at - 2]]))
    for sequence, name in zip(sequences, stacked, strict=True):
        empty = Value.literal(np.zeros(0, reader.facts[name].dtype))
        results.append(node.step([sequence], [name], partial(stack, empty, 0, False)))
    return results


def _as_int32(g: Builder, *values: Value) -> list[Value]:
    return [g.cast(x, INT32) for x in values]
