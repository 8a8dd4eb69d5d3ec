"""Runs an export on native Dawn with the calls that the player makes, and with a browser's checks.

Validation, robustness and the zeroing of workgroup memory are all on. It takes the first plan,
which must keep no value between its steps. It leaves out the player's error scopes and its pacing
of long work, and has none of the copies between a browser's processes.
"""

import json
import math
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import wgpudawn

from wgconv.rounding import ceil_div, round_up

USAGE = wgpudawn.BufferUsage
TENSOR = USAGE.STORAGE | USAGE.COPY_SRC | USAGE.COPY_DST
STAGING = USAGE.MAP_READ | USAGE.COPY_DST
# As in player/src/pacer.ts, executor.ts, memory.ts and transfers.ts.
RAMP = (0, 8, 32)
TILES_AHEAD = 2
PAGE_BYTES, LEAST_PREPARED_BYTES = 4096, 4 << 20
GROUP_BYTES, GROUPS_ACROSS = 4096, 256


@dataclass
class PreparedTile:
    source: dict
    output: dict
    source_runs: list[tuple[slice, slice]]
    output_runs: list[tuple[slice, slice]]
    commands: list
    ahead: list
    """The commands, recorded for the next run."""


def open_adapter():
    """A new one, since an adapter gives one device."""
    return wgpudawn.gpu.request_adapter_sync(power_preference="high-performance")


def choose_variant(manifest: dict, adapter, name: str | None) -> dict:
    """As the player does."""
    info = {
        "vendor": adapter.info["vendor"].lower(),
        "isFallbackAdapter": adapter.info["adapter_type"] == "CPU",
    }
    return next(
        variant
        for variant in manifest["variants"]
        if set(variant["features"]) <= adapter.features
        and all(adapter.limits[key] >= value for key, value in _limits(variant).items())
        and (variant["name"] == name if name else variant["adapter"].items() <= info.items())
    )


def _limits(variant: dict) -> dict[str, int]:
    return {re.sub("([A-Z])", r"-\1", key).lower(): n for key, n in variant["limits"].items()}


def runs(operand: dict, start: list[int]) -> Iterator[tuple[slice, slice]]:
    """Each run of elements in a tile, and its place in the whole value. As in boxes.ts."""
    shape, tile = operand["shape"], operand["tile"]
    cut = max((axis for axis, size in enumerate(tile) if size < shape[axis]), default=0)
    count = math.prod(tile[cut:])
    for number, outer in enumerate(np.ndindex(*tile[:cut])):
        at = np.ravel_multi_index(np.add(start, [*outer] + [0] * len(tile[cut:])), shape)
        yield slice(number * count, (number + 1) * count), slice(int(at), int(at) + count)


def touched(array: np.ndarray) -> np.ndarray:
    array.reshape(-1)[:: PAGE_BYTES // array.itemsize] = 0
    return array


class Replay:
    """The player's `run`, for an export with one input and one output."""

    def __init__(self, path: Path, adapter, variant: str | None = None) -> None:
        manifest = json.loads(path.read_bytes())
        self.variant = choose_variant(manifest, adapter, variant)
        self.device = adapter.request_device_sync(
            required_features=self.variant["features"], required_limits=_limits(self.variant)
        )
        self._program = json.loads(path.with_name(self.variant["file"]).read_bytes())
        sizes = {file["buffer"]: file["offset"] + file["size"] for file in manifest["weights"]}
        self._buffers = {
            name: self.device.create_buffer(size=size, usage=TENSOR)
            for name, size in (sizes | self._program["buffers"]).items()
        }
        for file in manifest["weights"]:
            data = path.with_name(file["file"]).read_bytes()
            self.device.queue.write_buffer(self._buffers[file["buffer"]], file["offset"], data)
        self._pipelines, self._borrowed = {}, {}
        self._worker, self._next_array = ThreadPoolExecutor(1), None
        self.device.queue.submit([self._record(map(self._prepare, self._program["setup"]))])

        plan = self._program["plans"][0]
        self.whole = self._tiles(plan["steps"])
        self.strips = plan["strips"] and self._tiles(plan["strips"])
        (output,) = manifest["outputs"]
        self.shape, self._dtype = output["shapes"][0], output["dtype"]

    def __call__(self, x: np.ndarray, to=None):
        """`to` is a buffer, or "float16" for a new array of that type and not the output's."""
        snapshot = x.flatten()
        if isinstance(to, wgpudawn.GPUBuffer):
            (tile,) = self.whole
            self._compute(tile, snapshot)
            self._copy(*self._binding(tile.output), to)
            return to
        result = self._new_array(to or self._dtype)
        reading = []
        for number, tile in enumerate(self.strips or self.whole):
            self._compute(tile, snapshot)
            reading.append(self._read(tile, number % (TILES_AHEAD + 1), result.reshape(-1)))
            if len(reading) > TILES_AHEAD:
                reading.pop(0)()
        for finish in reading:
            finish()
        return result

    def result_buffer(self, usage: int = TENSOR):
        size = math.prod(self.shape) * np.dtype(self._dtype).itemsize
        return self.device.create_buffer(size=round_up(size, 4), usage=usage)

    def first_element(self, x: np.ndarray, buffer) -> np.ndarray:
        """Run into a buffer, and wait for the result's first element."""
        staging = self._borrow(4, STAGING)
        self._copy(self(x, buffer), 0, staging)
        staging.map_sync("READ")
        element = np.frombuffer(staging.read_mapped(), self._dtype, 1)
        staging.unmap()
        return element

    def _new_array(self, dtype: str) -> np.ndarray:
        """A thread stands for the worker that prepares the next call's memory."""
        array, ordered = np.empty(self.shape, dtype), self._next_array
        if array.nbytes < LEAST_PREPARED_BYTES or (ordered and not ordered.done()):
            return array
        self._next_array = self._worker.submit(touched, array)
        fits = ordered and ordered.result().dtype == dtype
        return ordered.result() if fits else np.empty_like(array)

    def _tiles(self, steps: list[dict]) -> list[PreparedTile]:
        tiles = []
        for step in steps:
            (source,), (output,) = step["inputs"], step["outputs"]
            commands = list(map(self._prepare, step["dispatches"]))
            for first, second in step["tiles"]:
                copies = list(runs(source, first)), list(runs(output, second))
                tiles.append(PreparedTile(source, output, *copies, commands, self._ramp(commands)))
        return tiles

    def _compute(self, tile: PreparedTile, x: np.ndarray) -> None:
        buffer, offset = self._binding(tile.source)
        for in_tile, in_value in tile.source_runs:
            self.device.queue.write_buffer(buffer, offset + in_tile.start * x.itemsize, x[in_value])
        for recorded in tile.ahead:
            self.device.queue.submit([recorded])
        tile.ahead = self._ramp(tile.commands)

    def _read(self, tile: PreparedTile, turn: int, result: np.ndarray) -> Callable[[], None]:
        """Start to bring a tile to the host, and give the function that ends that."""
        source, offset = self._binding(tile.output)
        if result.dtype == np.float16:
            source, offset = self._rounded(source, offset, tile.output["range"][2]), 0
        size = round_up(math.prod(tile.output["tile"]) * result.itemsize, 4)
        staging = self._borrow(size, STAGING, turn)
        self._copy(source, offset, staging)
        mapped = staging.map_async("READ")
        for _, in_value in tile.output_runs:
            touched(result[in_value])

        def finish() -> None:
            mapped.sync_wait()
            data = np.frombuffer(staging.read_mapped(copy=False), result.dtype)
            for in_tile, in_value in tile.output_runs:
                result[in_value] = data[in_tile]
            staging.unmap()

        return finish

    def _rounded(self, source, offset: int, size: int):
        halves, pipeline = self._borrow(size // 2, TENSOR), self._pipeline(self._program["halves"])
        resources = {0: {"buffer": source, "offset": offset, "size": size}, 1: {"buffer": halves}}
        count = ceil_div(size, GROUP_BYTES)
        groups = min(count, GROUPS_ACROSS), ceil_div(count, GROUPS_ACROSS)
        command = pipeline, self._bind_group(pipeline, resources), groups
        self.device.queue.submit([self._record([command])])
        return halves

    def _copy(self, source, offset: int, target) -> None:
        encoder = self.device.create_command_encoder()
        encoder.copy_buffer_to_buffer(source, offset, target, 0, target.size)
        self.device.queue.submit([encoder.finish()])

    def _ramp(self, commands: list) -> list:
        parts = (commands[start:end] for start, end in pairwise((*RAMP, None)))
        return [self._record(part) for part in parts if part]

    def _record(self, commands: Iterable):
        encoder = self.device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        for pipeline, group, groups in commands:
            compute.set_pipeline(pipeline)
            compute.set_bind_group(0, group)
            compute.dispatch_workgroups(*groups)
        compute.end()
        return encoder.finish()

    def _binding(self, operand: dict) -> tuple:
        name, offset, _ = operand["range"]
        return self._buffers[name], offset

    def _borrow(self, size: int, usage: int, turn: int = 0):
        """A buffer that later calls use again."""
        if (size, usage, turn) not in self._borrowed:
            self._borrowed[size, usage, turn] = self.device.create_buffer(size=size, usage=usage)
        return self._borrowed[size, usage, turn]

    def _pipeline(self, kernel: int):
        if kernel not in self._pipelines:
            module = self.device.create_shader_module(code=self._program["kernels"][kernel])
            compute = {"module": module, "entry_point": "main"}
            pipeline = self.device.create_compute_pipeline(layout="auto", compute=compute)
            self._pipelines[kernel] = pipeline
        return self._pipelines[kernel]

    def _prepare(self, dispatch: dict) -> tuple:
        resources = {
            binding: {"buffer": self._buffers[name], "offset": offset, "size": size}
            for binding, (name, offset, size) in dispatch["storage"]
        }
        for binding, words in dispatch["uniforms"]:
            block = self.device.create_buffer_with_data(data=np.uint32(words), usage=USAGE.UNIFORM)
            resources[binding] = {"buffer": block}
        pipeline = self._pipeline(dispatch["kernel"])
        return pipeline, self._bind_group(pipeline, resources), dispatch["groups"]

    def _bind_group(self, pipeline, resources: dict):
        entries = [{"binding": binding, "resource": one} for binding, one in resources.items()]
        layout = pipeline.get_bind_group_layout(0)
        return self.device.create_bind_group(layout=layout, entries=entries)
