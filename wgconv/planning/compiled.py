"""Everything about running a network at one input shape that can be decided without running it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wgconv.errors import DeviceError
from wgconv.ir import Array, Graph, Shape, Value, subgraph
from wgconv.ir.precision import wide_outputs, with_float32_marks
from wgconv.ir.values import Wideness
from wgconv.passes import optimize
from wgconv.planning.config import LoweringConfig
from wgconv.planning.narrowing import narrowed_values
from wgconv.planning.schedule import Schedule
from wgconv.planning.stages import Step, steps
from wgconv.planning.tiling import TileGroup


@dataclass(frozen=True)
class CompiledGraph:
    """An optimised graph, and the steps that compute it within the limits of a device."""

    source: Graph
    """What it was compiled from. Its inputs are those of `graph`."""

    graph: Graph
    """Each output is a constant, or the result of a node and no other output."""

    steps: list[Step]
    """In the order in which they run. There are none if all outputs are constants."""

    float32_inputs: frozenset[str]
    """The names of the inputs that may be of any size in fp16 too."""

    wide_outputs: dict[str, Wideness]
    """By name, those that a later graph should keep in float32 too."""

    layer_shapes: dict[str, Shape]
    """The shape of each layer's result, by its name."""

    def without_nodes(self) -> CompiledGraph:
        """What it takes to run it. Each object that is kept slows the garbage collector."""
        source, graph = (replace(each, nodes=[]) for each in (self.source, self.graph))
        return replace(self, source=source, graph=graph)

    @cached_property
    def tile_groups(self) -> list[TileGroup]:
        return [step for step in self.steps if isinstance(step, TileGroup)]

    @property
    def schedules(self) -> list[Schedule]:
        return [group.schedule for group in self.tile_groups]

    @cached_property
    def whole(self) -> bool:
        """Whether the only step is one tile, which takes and gives whole tensors."""
        return len(self.steps) == len(self.tile_groups) == 1 and self.tile_groups[0].whole

    @cached_property
    def is_plain_function(self) -> bool:
        """Whether it runs whole from one input to one output, with no failure to report."""
        if not self.whole:
            return False
        (group,) = self.tile_groups
        ends = (self.graph.inputs, self.graph.outputs, group.inputs, group.outputs)
        return all(len(each) == 1 for each in ends) and group.schedule.status is None


def compile_graph(source: Graph, config: LoweringConfig) -> CompiledGraph:
    """Optimise a graph, and cut it into what fits."""
    graph, narrowed = optimize(source), set()
    if config.half:
        graph = with_float32_marks(graph, source.passed_on)
        narrowed = narrowed_values(graph, source.passed_on)
    float32_inputs = frozenset(name for name, x in graph.inputs.items() if x not in narrowed)
    wide = wide_outputs(graph) if config.half else {}
    shapes = {node.name: node.outputs[0].shape for node in graph.nodes}
    results = [value for value in graph.outputs.values() if value.constant is None]
    for value in results:
        host_array(value)  # An impossible result is refused before its tiles are planned.
    planned = steps(subgraph(graph.nodes, results), config) if results else []
    return CompiledGraph(source, graph, planned, float32_inputs, wide, shapes)


def host_array(value: Value) -> Array:
    try:
        return np.empty(value.shape, value.dtype)
    except (MemoryError, ValueError):
        nbytes = value.size * value.dtype.itemsize
        raise DeviceError(
            f"out of host memory for a result of shape {value.shape}: {nbytes} bytes"
        ) from None
