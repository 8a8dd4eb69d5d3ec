"""Give each output a value of its own, so that each can be written to its own place.

return a=%x, b=%0, c=%0   becomes   return a=Convert(%x), b=%0, c=Convert(%0)
"""

from __future__ import annotations

from wgconv.ir import Graph, Layout
from wgconv.ops.convert import Convert


def copy_shared_outputs(graph: Graph) -> Graph:
    result = Graph(graph.inputs, list(graph.nodes), dict(graph.outputs))
    taken = set(graph.inputs.values())
    for name, value in graph.outputs.items():
        if value in taken and value.constant is None:
            result.outputs[name] = result.add(Convert(Layout.ROW_MAJOR), value, name=name)
        taken.add(value)
    return result
