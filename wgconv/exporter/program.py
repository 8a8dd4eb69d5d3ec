"""One variant of an export as JSON: the Program of static/wgconv.d.ts."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import cast

import numpy as np

from wgconv.exporter.kernels import KernelTable
from wgconv.exporter.pictures import Json
from wgconv.exporter.steps import PlayedOperand, PlayedStep, played_steps
from wgconv.exporter.variants import BINDING_BYTES, BUFFER_BYTES, Variant, WrittenProgram
from wgconv.exporter.weights import WeightPacker, WeightRange, unshaped
from wgconv.ir import FLOAT, HALF, Constant, Graph, Value
from wgconv.ops.matmul import MatMul
from wgconv.ops.movement import Reshape
from wgconv.planning.compiled import compile_graph
from wgconv.planning.config import LoweringConfig
from wgconv.planning.lowering import lower
from wgconv.planning.schedule import Allocation, Schedule, StoredConstant


class ProgramWriter:
    """Plans graphs for one variant. They share their kernels, weights and working memory."""

    def __init__(
        self,
        variant: Variant,
        half_weights: bool,
        weights: WeightPacker,
        inputs: Sequence[Json],
        outputs: Sequence[Json],
    ) -> None:
        self._variant, self._half_weights, self._weights = variant, half_weights, weights
        self._kernels = KernelTable(variant.capabilities)
        self._pictures = [self._picture_kernel("picture_input", port) for port in inputs]
        self._pictures += [self._picture_kernel("picture_output", port) for port in outputs]
        self._halves = self._kernels.kernel("half_output", {}, {}).number
        self._input_count = len(inputs)
        self._buffers: dict[str, int] = {}
        self._derived: dict[Constant, WeightRange] = {}
        self._setup: list[Json] = []
        self._plans: list[list[Json]] = []

    def add_plan(self, graph: Graph) -> None:
        compiled = compile_graph(graph, LoweringConfig(self._variant.target, self._variant.half))
        self._plans.append([self._step(one) for one in played_steps(compiled, self._input_count)])

    def finish(self) -> WrittenProgram:
        program = {
            "kernels": self._kernels.texts,
            "buffers": self._buffers,
            "setup": self._setup,
            "plans": self._plans,
            "pictures": self._pictures,
            "halves": self._halves,
        }
        needs = {
            "name": self._variant.name,
            "features": sorted(self._kernels.features),
            "limits": self._kernels.limits,
            "adapter": self._variant.adapter,
        }
        return needs, json.dumps(program, separators=(",", ":")).encode()

    def _picture_kernel(self, shader: str, port: Json) -> int | None:
        if not port["picture"]:
            return None
        is_bytes = port["dtype"] == "uint8"
        defines = {"ELEMENT": "uint8_t" if is_bytes else "float"}
        constants = {"BYTES": is_bytes} if shader == "picture_input" else {}
        return self._kernels.kernel(shader, defines, constants).number

    def _step(self, step: PlayedStep) -> Json:
        schedule = step.schedule
        ranges = self._ranges(schedule, {})

        def operand(played: PlayedOperand) -> Json:
            return {
                "value": played.number,
                "dtype": played.value.dtype.name,
                "shape": played.value.shape,
                "tile": played.tile,
                "range": ranges[played.allocation],
                "last": played.last,
            }

        return {
            "inputs": list(map(operand, step.inputs)),
            "outputs": list(map(operand, step.outputs)),
            "tiles": step.tiles,
            "dispatches": self._dispatches(schedule, ranges),
            "status": schedule.status and ranges[schedule.status],
            "failures": schedule.failures,
        }

    def _dispatches(
        self, schedule: Schedule, ranges: Mapping[Allocation, WeightRange]
    ) -> list[Json]:
        dispatches = []
        for launch in schedule.launches:
            bound = [ranges[allocation] for allocation in launch.allocations]
            dispatches += self._kernels.dispatches(launch, bound) * launch.repeats
        return dispatches

    def _ranges(
        self, schedule: Schedule, ends: Mapping[Allocation, WeightRange]
    ) -> dict[Allocation, WeightRange]:
        """Where each allocation lies. `ends` are the places of inputs and outputs, if given."""
        ranges = dict(ends)
        for index, sharers in enumerate(schedule.buffers(with_ends=not ends)):
            ranges |= {one: self._reserve(f"work{index}", one.nbytes) for one in sharers}
        for allocation in schedule.allocations:
            if allocation is schedule.status:
                ranges[allocation] = self._reserve("status", allocation.nbytes)
            elif allocation.constant:
                ranges[allocation] = self._constant(allocation.constant)
        for placed in ranges.values():
            if placed.size > BINDING_BYTES:
                self._kernels.need("maxStorageBufferBindingSize", placed.size)
            if placed.size > BUFFER_BYTES:
                self._kernels.need("maxBufferSize", placed.size + 256)
        return ranges

    def _reserve(self, buffer: str, size: int) -> WeightRange:
        self._buffers[buffer] = max(self._buffers.get(buffer, 0), size)
        return WeightRange(buffer, 0, size)

    def _constant(self, stored: StoredConstant) -> WeightRange:
        """Weights that follow from smaller ones are computed at load, and not downloaded."""
        constant = unshaped(stored.constant)
        halves = StoredConstant(constant, HALF)
        if stored.dtype != FLOAT or stored in self._weights:
            return self._weights.place(stored)
        if constant.make is np.matmul:  # Such are Winograd's.
            left, right = cast(tuple[Constant, Constant], constant.arguments)
            factor = StoredConstant(right, HALF if self._half_weights else FLOAT)
            return self._derive(constant, factor, lambda g, x: g.add(MatMul(), Value.of(left), x))
        if halves in self._weights:
            return self._derive(constant, halves, lambda g, x: g.add(Reshape((x.size,)), x))
        return self._weights.place(stored)

    def _derive(
        self, constant: Constant, source: StoredConstant, function: Callable[[Graph, Value], Value]
    ) -> WeightRange:
        if constant not in self._derived:
            graph = Graph({"source": Value(source.constant.shape)})
            graph.outputs["result"] = function(graph, graph.inputs["source"])
            schedule = lower(graph, self._variant.target, half=False, stored=[source.dtype])
            read, written = schedule.ends
            self._derived[constant] = self._reserve(f"derived{len(self._derived)}", written.nbytes)
            ends = {read: self._weights.place(source), written: self._derived[constant]}
            self._setup += self._dispatches(schedule, self._ranges(schedule, ends))
        return self._derived[constant]
