"""One variant of an export as JSON: the Program of static/wgconv.d.ts."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence

from wgconv.exporter.derivations import find_derivation
from wgconv.exporter.kernels import KernelTable
from wgconv.exporter.pictures import Json
from wgconv.exporter.steps import PlayedOperand, PlayedStep, played_steps
from wgconv.exporter.strips import in_strips
from wgconv.exporter.variants import BINDING_BYTES, BUFFER_BYTES, Variant, WrittenProgram
from wgconv.exporter.weights import WeightPacker, WeightRange, unshaped
from wgconv.ir import FLOAT, HALF, Graph
from wgconv.planning.compiled import CompiledGraph, compile_graph
from wgconv.planning.config import LoweringConfig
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
        self._variant, self._weights = variant, weights
        self._floats = HALF if half_weights else FLOAT
        self._kernels = KernelTable(variant.capabilities)
        self._pictures = [self._picture_kernel("picture_input", port) for port in inputs]
        self._pictures += [self._picture_kernel("picture_output", port) for port in outputs]
        self._halves = self._kernels.kernel("half_output", {}, {}).number
        self._input_count, self._picture = len(inputs), outputs[0]["picture"]
        self._buffers: dict[str, int] = {}
        self._derived: dict[StoredConstant, WeightRange] = {}
        self._setup: list[Json] = []
        self._plans: list[Json] = []

    def add_plan(self, graph: Graph, is_tile: bool) -> None:
        """A tile needs no strips, since it is read back while the next is computed."""
        config = LoweringConfig(self._variant.target, self._variant.half)
        compiled, strips = compile_graph(graph, config), None
        if self._picture and not is_tile:
            strips = in_strips(compiled, config, self._picture["axes"][0])
        plan = {"steps": self._steps(compiled), "strips": strips and self._steps(strips)}
        self._plans.append(plan)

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

    def _steps(self, compiled: CompiledGraph) -> list[Json]:
        return [self._step(one) for one in played_steps(compiled, self._input_count)]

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
        stored = unshaped(stored)
        if stored not in self._derived:
            derivation = find_derivation(stored, self._weights, self._floats, self._variant.target)
            if derivation is None:
                return self._weights.place(stored)
            source, schedule = derivation
            read, written = schedule.ends
            self._derived[stored] = self._reserve(f"derived{len(self._derived)}", written.nbytes)
            ends = {read: self._weights.place(source), written: self._derived[stored]}
            self._setup += self._dispatches(schedule, self._ranges(schedule, ends))
        return self._derived[stored]
