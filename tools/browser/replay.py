"""Runs an export on native Dawn with the calls that the player makes, and with a browser's checks.

Validation, robustness and the zeroing of workgroup memory are all on. It takes the first plan, if
that is one step on whole tensors.
"""

import json
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import wgpudawn

from wgconv.rounding import ceil_div, round_up

USAGE = wgpudawn.BufferUsage
TENSOR = USAGE.STORAGE | USAGE.COPY_SRC | USAGE.COPY_DST
STAGING = USAGE.MAP_READ | USAGE.COPY_DST
# As in player/src/pacer.ts, gpu.ts and executor.ts.
RAMP = (0, 8, 32)
MOST_PIECES, PIECE_UNIT = 8, 1 << 20
PAGE_BYTES = 4096
GROUP_BYTES, GROUPS_ACROSS = 4096, 256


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


class Replay:
    """A function from an export's input arrays to a new array with its first output.

    With `halves` that is of float16, as when the player is given a new Float16Array to fill.
    """

    def __init__(
        self, path: Path, adapter, variant: str | None = None, halves: bool = False
    ) -> None:
        manifest = json.loads(path.read_bytes())
        self.variant = choose_variant(manifest, adapter, variant)
        self.device = adapter.request_device_sync(
            required_features=self.variant["features"], required_limits=_limits(self.variant)
        )
        program = json.loads(path.with_name(self.variant["file"]).read_bytes())
        sizes = {file["buffer"]: file["offset"] + file["size"] for file in manifest["weights"]}
        self._buffers = {
            name: self.device.create_buffer(size=size, usage=TENSOR)
            for name, size in (sizes | program["buffers"]).items()
        }
        for file in manifest["weights"]:
            data = path.with_name(file["file"]).read_bytes()
            self.device.queue.write_buffer(self._buffers[file["buffer"]], file["offset"], data)

        (self._step,) = program["plans"][0]
        if len(self._step["tiles"]) > 1:
            raise ValueError(f"{path} is planned in tiles")
        used = {one["kernel"] for one in program["setup"] + self._step["dispatches"]}
        self._pipelines = {kernel: self._pipeline(program["kernels"][kernel]) for kernel in used}
        self.device.queue.submit([self.record(list(map(self._prepare, program["setup"])))])
        self.commands = list(map(self._prepare, self._step["dispatches"]))
        self._ahead = self._record_ramp()
        self._rounding = self._pipeline(program["kernels"][program["halves"]]) if halves else None
        self._borrowed = {}

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        for operand in self._step["inputs"]:
            name, offset, _ = operand["range"]
            snapshot = inputs[operand["value"]].copy()
            self.device.queue.write_buffer(self._buffers[name], offset, snapshot)
        for recorded in self._ahead:
            self.device.queue.submit([recorded])
        self._ahead = self._record_ramp()
        return self._read(self._step["outputs"][0])

    def _record_ramp(self) -> list:
        parts = (self.commands[start:end] for start, end in pairwise((*RAMP, None)))
        return [self.record(part) for part in parts if part]

    def record(self, commands: list):
        encoder = self.device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        for pipeline, group, groups in commands:
            compute.set_pipeline(pipeline)
            compute.set_bind_group(0, group)
            compute.dispatch_workgroups(*groups)
        compute.end()
        return encoder.finish()

    def _read(self, operand: dict) -> np.ndarray:
        name, offset, size = operand["range"]
        source, dtype = self._buffers[name], operand["dtype"]
        if self._rounding:
            source, offset, dtype = self._rounded(source, offset, size), 0, "float16"
        result = np.empty(operand["shape"], dtype)
        data = result.reshape(-1).view(np.uint8)
        length = round_up(ceil_div(len(data), MOST_PIECES), PIECE_UNIT)
        pieces = []
        for start in range(0, len(data), length):
            piece = data[start : start + length]
            staging = self._borrow(start, round_up(len(piece), 4), STAGING)
            encoder = self.device.create_command_encoder()
            encoder.copy_buffer_to_buffer(source, offset + start, staging, 0, staging.size)
            self.device.queue.submit([encoder.finish()])
            pieces.append((piece, staging, staging.map_async("READ")))
        data[::PAGE_BYTES] = 0
        for piece, staging, mapped in pieces:
            mapped.sync_wait()
            piece[:] = np.frombuffer(staging.read_mapped(copy=False), np.uint8, len(piece))
            staging.unmap()
        return result

    def _rounded(self, source, offset: int, size: int):
        halves = self._borrow("halves", size // 2, TENSOR)
        resources = {0: {"buffer": source, "offset": offset, "size": size}, 1: {"buffer": halves}}
        count = ceil_div(size, GROUP_BYTES)
        groups = min(count, GROUPS_ACROSS), ceil_div(count, GROUPS_ACROSS)
        command = self._rounding, self._bind_group(self._rounding, resources), groups
        self.device.queue.submit([self.record([command])])
        return halves

    def _borrow(self, key: int | str, size: int, usage: int):
        """A buffer that later calls use again."""
        if key not in self._borrowed:
            self._borrowed[key] = self.device.create_buffer(size=size, usage=usage)
        return self._borrowed[key]

    def _pipeline(self, code: str):
        compute = {"module": self.device.create_shader_module(code=code), "entry_point": "main"}
        return self.device.create_compute_pipeline(layout="auto", compute=compute)

    def _prepare(self, dispatch: dict) -> tuple:
        resources = {
            binding: {"buffer": self._buffers[name], "offset": offset, "size": size}
            for binding, (name, offset, size) in dispatch["storage"]
        }
        for binding, words in dispatch["uniforms"]:
            block = self.device.create_buffer_with_data(data=np.uint32(words), usage=USAGE.UNIFORM)
            resources[binding] = {"buffer": block}
        pipeline = self._pipelines[dispatch["kernel"]]
        return pipeline, self._bind_group(pipeline, resources), dispatch["groups"]

    def _bind_group(self, pipeline, resources: dict):
        entries = [{"binding": binding, "resource": one} for binding, one in resources.items()]
        layout = pipeline.get_bind_group_layout(0)
        return self.device.create_bind_group(layout=layout, entries=entries)
