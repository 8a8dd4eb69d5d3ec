"""A large picture in strips, so that the host copies one while the device computes the next."""

from __future__ import annotations

import math
from dataclasses import replace

from wgconv.ir import Graph
from wgconv.ops.shapes import replaced
from wgconv.planning.compiled import CompiledGraph
from wgconv.planning.config import LoweringConfig
from wgconv.planning.tiling import Tiling, work
from wgconv.rounding import ceil_div

STRIPS = 3

# Rough rates, for a second: of one compute unit, and of one thread of a page.
_MULTIPLY_ADDS = 2e11
_COPIED_BYTES = 6e9
_STRIP_SECONDS = 2e-4
_LEAST_GAIN = 1.1


def in_strips(compiled: CompiledGraph, config: LoweringConfig, axis: int) -> CompiledGraph | None:
    """The graph with its one result cut along an axis, if that gains more than the halos cost."""
    if not compiled.is_plain_function or config.target.cpu:
        return None
    (result,) = compiled.graph.outputs.values()
    size = replaced(result.shape, axis, ceil_div(result.shape[axis], STRIPS))
    tiling = Tiling(compiled.graph, config, size, anchor=tuple(n // 2 for n in result.shape))
    computing = _multiply_adds(compiled.graph) / (_MULTIPLY_ADDS * config.target.compute_units)
    copying = result.size * result.dtype.itemsize / _COPIED_BYTES
    shorter, longer = sorted([computing * tiling.work / work(compiled.graph), copying])
    overlapped = longer + shorter / STRIPS + STRIPS * _STRIP_SECONDS
    if computing + copying < _LEAST_GAIN * overlapped:
        return None
    # The smallest goes first, since the host waits for it.
    strips = tiling.tile_groups(math.inf)
    return replace(compiled, steps=[*reversed(strips)]) if strips else None


def _multiply_adds(graph: Graph) -> int:
    return sum(node.op.multiply_adds(node.shapes) for node in graph.nodes)
