"""Everything about running a network at one input shape that can be decided without running it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from wgconv.errors import DeviceError
from wgconv.ir.constants import Array
from wgconv.ir.graph import Graph, Value, subgraph
from wgconv.ir.op import Layout
from wgconv.ops.convert import Convert
from wgconv.passes.fuse import fuse
from wgconv.passes.simplify import simplify
from wgconv.planning.config import LoweringConfig
from wgconv.planning.schedule import Schedule
from wgconv.planning.stages import Step, steps
from wgconv.planning.tiling import TileGroup


@dataclass(frozen=True)
class CompiledGraph:
    graph: Graph
    """The fused graph. Each output is a constant, or the result of a node and no other output."""

    steps: list[Step]
    """In the order in which they run. There are none if all outputs are constants."""

    @cached_property
    def batches(self) -> list[TileGroup]:
        return [step for step in self.steps if isinstance(step, TileGroup)]

    @property
    def schedules(self) -> list[Schedule]:
        return [batch.schedule for batch in self.batches]

    @cached_property
    def whole(self) -> bool:
        """Whether the only step is one tile, which takes and gives whole tensors."""
        return len(self.steps) == len(self.batches) == 1 and self.batches[0].whole


def prepare(graph: Graph, room: LoweringConfig) -> CompiledGraph:
    """Fuse a graph, and cut it into what fits in the room."""
    graph = optimized(graph)
    results = [value for value in graph.outputs.values() if value.weight is None]
    if not results:
        return CompiledGraph(graph, [])
    for value in results:
        host_array(value)  # An impossible result is refused before its tiles are planned.
    return CompiledGraph(graph, steps(subgraph(graph.nodes, results), room))


def host_array(value: Value) -> Array:
    try:
        return np.empty(value.shape, np.float32)
    except (MemoryError, ValueError):
        raise DeviceError(
            f"out of host memory for a result of shape {value.shape}: {4 * value.size} bytes"
        ) from None


def optimized(graph: Graph) -> Graph:
    # Fusion moves reshapes past other nodes, after which more of them cancel.
    graph = simplify(fuse(simplify(graph)))
    taken: set[Value] = set(graph.inputs.values())
    for name, value in graph.outputs.items():
        if value in taken and value.weight is None:
            graph.outputs[name] = graph.add(Convert(Layout.ROW_MAJOR), value, name=name)
        taken.add(value)
    return graph
