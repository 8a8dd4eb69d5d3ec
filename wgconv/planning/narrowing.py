"""The values of an fp16 graph that must lie within float16's range."""

from __future__ import annotations

from collections.abc import Iterable

from wgconv.ir import FLOAT, Graph, Value
from wgconv.ops.elementwise import Elementwise
from wgconv.ops.epilogue import EpilogueOp
from wgconv.ops.strided import ViewOp


def narrowed_values(graph: Graph, passed_on: Iterable[str]) -> set[Value]:
    """Those that are stored as float16, or whose size may pass to one that is.

    The outputs that are `passed_on` to another graph may be narrowed there.
    """
    narrowed = {graph.outputs[name] for name in passed_on}
    read = narrowed | {value for node in graph.nodes for value in node.inputs}
    for node in reversed(graph.nodes):
        op, result = node.op, node.outputs[0]
        if node.float32 or op.is_view or isinstance(op, ViewOp):
            inputs = node.inputs if result in narrowed else ()
        elif isinstance(op, Elementwise):  # It writes the graph's outputs as float32.
            inputs = node.inputs if result.dtype == FLOAT and result in read else ()
        elif isinstance(op, EpilogueOp):
            inputs = node.inputs
        else:  # Masks and coordinates are read as they are, and only choose among other values.
            inputs = tuple(x for at, x in enumerate(node.inputs) if not op.converts_input(at))
        narrowed.update(inputs)
    return narrowed
