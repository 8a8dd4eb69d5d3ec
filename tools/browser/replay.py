"""Runs an export on native Dawn with the calls that the player makes, and with a browser's checks.

Validation, robustness and the zeroing of workgroup memory are all on. It takes the first plan, if
that is one step on whole tensors.
"""

import json
import math
import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import wgpudawn

USAGE = wgpudawn.BufferUsage
TENSOR = USAGE.STORAGE | USAGE.COPY_SRC | USAGE.COPY_DST
# As in player/src/pacer.ts and executor.ts.
RAMP = (0, 8, 32)
PAGE_BYTES = 4096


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
    """A function from an export's input arrays to its output arrays."""

    def __init__(self, path: Path, adapter, variant: str | None = None) -> None:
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
        self._staging = [
            self.device.create_buffer(size=one["range"][2], usage=USAGE.MAP_READ | USAGE.COPY_DST)
            for one in self._step["outputs"]
        ]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        for operand in self._step["inputs"]:
            name, offset, _ = operand["range"]
            snapshot = inputs[operand["value"]].copy()
            self.device.queue.write_buffer(self._buffers[name], offset, snapshot)
        for recorded in self._ahead:
            self.device.queue.submit([recorded])
        self._ahead = self._record_ramp()
        return list(map(self._read, self._step["outputs"], self._staging))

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

    def _read(self, operand: dict, staging) -> np.ndarray:
        name, offset, size = operand["range"]
        encoder = self.device.create_command_encoder()
        encoder.copy_buffer_to_buffer(self._buffers[name], offset, staging, 0, size)
        self.device.queue.submit([encoder.finish()])
        result = np.empty(math.prod(operand["shape"]), operand["dtype"])
        result.view(np.uint8)[::PAGE_BYTES] = 0
        staging.map_sync("READ")
        result[:] = np.frombuffer(staging.read_mapped(copy=False), result.dtype, len(result))
        staging.unmap()
        return result.reshape(operand["shape"])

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
        entries = [{"binding": binding, "resource": one} for binding, one in resources.items()]
        group = self.device.create_bind_group(
            layout=pipeline.get_bind_group_layout(0), entries=entries
        )
        return pipeline, group, dispatch["groups"]
