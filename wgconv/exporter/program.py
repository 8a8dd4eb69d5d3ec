"""One variant of an export as JSON: the Program of static/wgconv.d.ts."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from wgconv.exporter.kernels import KernelTable
from wgconv.exporter.steps import PlayedOperand, PlayedStep, played_steps
from wgconv.exporter.variants import BINDING_BYTES, BUFFER_BYTES, Variant, WrittenProgram
from wgconv.exporter.weights import BufferRange, WeightPacker
from wgconv.ir import FLOAT, HALF, Constant, Graph, Value
from wgconv.ops.matmul import MatMul
from wgconv.planning.compiled import compile_graph
from wgconv.planning.config import LoweringConfig
from wgconv.planning.lowering import lower
from wgconv.planning.schedule import Allocation, Schedule, StoredConstant

Json = dict[str, Any]


class ProgramWriter:
    """Plans graphs for one variant. They share their kernels, weights and working memory."""

    def __init__(
        self,
        variant: Variant,
        half: bool,
        weights: WeightPacker,
        inputs: Sequence[Json],
        outputs: Sequence[Json],
    ) -> None:
        self._variant, self._half, self._weights = variant, half, weights
        self._kernels = KernelTable(variant.capabilities)
        self._pictures = [self._picture_kernel("picture_input", port) for port in inputs]
        self._pictures += [self._picture_kernel("picture_output", port) for port in outputs]
        self._input_count = len(inputs)
        self._buffers: dict[str, int] = {}
        self._derived: dict[Constant, BufferRange] = {}
        self._setup: list[Json] = []
        self._plans: list[list[Json]] = []

    def add_plan(self, graph: Graph) -> None:
        compiled = compile_graph(graph, LoweringConfig(self._variant.target, self._half))
        self._plans.append([self._step(one) for one in played_steps(compiled, self._input_count)])

    def finish(self) -> WrittenProgram:
        program = {
            "kernels": self._kernels.texts,
            "buffers": self._buffers,
            "setup": self._setup,
            "plans": self._plans,
            "pictures": self._pictures,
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
        self, schedule: Schedule, ranges: Mapping[Allocation, BufferRange]
    ) -> list[Json]:
        dispatches = []
        for launch in schedule.launches:
            bound = [ranges[allocation] for allocation in launch.allocations]
            dispatches += self._kernels.dispatches(launch, bound)
        return dispatches

    def _ranges(
        self, schedule: Schedule, ends: Mapping[Allocation, BufferRange]
    ) -> dict[Allocation, BufferRange]:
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

    def _reserve(self, buffer: str, size: int) -> BufferRange:
        self._buffers[buffer] = max(self._buffers.get(buffer, 0), size)
        return BufferRange(buffer, 0, size)

    def _constant(self, stored: StoredConstant) -> BufferRange:
        constant = stored.constant
        while constant.make is np.reshape and isinstance(constant.arguments[0], Constant):
            constant = constant.arguments[0]
        if constant.make is not np.matmul or stored.dtype != FLOAT:
            return self._weights.place(stored)
        if constant not in self._derived:
            self._derived[constant] = self._multiply_at_load(*constant.arguments)
        return self._derived[constant]

    def _multiply_at_load(self, left: Any, right: Any) -> BufferRange:
        """Weights that are a product, as Winograd's are, are downloaded as its smaller factors."""
        dtype = HALF if self._half else FLOAT
        graph = Graph({"right": Value(right.shape)})
        graph.outputs["product"] = graph.add(MatMul(), Value.of(left), *graph.inputs.values())
        schedule = lower(graph, self._variant.target, half=False, stored=[dtype])
        source, result = schedule.ends
        ends = {
            source: self._weights.place(StoredConstant(right, dtype)),
            result: self._reserve(f"derived{len(self._derived)}", result.nbytes),
        }
        self._setup += self._dispatches(schedule, self._ranges(schedule, ends))
        return ends[result]
