"""A graph as text, for debugging and for the tests of passes.

%x: float32[1, 8]
%0: float32[1, 4] = MatMul(transpose_b=True, epilogue=relu(x0))(%x, float32[4, 8])
return y=%0
"""

from __future__ import annotations

import dataclasses

from wgconv.ir.constants import Constant
from wgconv.ir.graph import Graph
from wgconv.ir.op import Op
from wgconv.ir.values import Value


def format_graph(graph: Graph) -> str:
    labels = {value: f"%{name}" for name, value in graph.inputs.items()}
    results = (value for node in graph.nodes for value in node.outputs)
    labels |= {value: f"%{index}" for index, value in enumerate(results)}

    def use(value: Value) -> str:
        return labels.get(value) or str(value.type if value.scalar is None else value.scalar)

    def definition(value: Value) -> str:
        return f"{labels[value]}: {value.type}"

    lines = [definition(value) for value in graph.inputs.values()]
    for node in graph.nodes:
        defined, used = ", ".join(map(definition, node.outputs)), ", ".join(map(use, node.inputs))
        lines.append(f"{defined} = {format_op(node.op)}({used})")
    lines.append("return " + ", ".join(f"{name}={use(v)}" for name, v in graph.outputs.items()))
    return "\n".join(lines)


def format_op(op: Op) -> str:
    """An operator's class, with the fields that differ from their defaults."""
    assert dataclasses.is_dataclass(op)
    shown = [
        f"{field.name}={list(value.shape) if isinstance(value, Constant) else value}"
        for field in dataclasses.fields(op)
        if (value := getattr(op, field.name)) != field.default
    ]
    return f"{type(op).__name__}({', '.join(shown)})" if shown else type(op).__name__
