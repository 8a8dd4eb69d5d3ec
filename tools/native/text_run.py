"""A job from `shader.wgsl` and the interface JSON, as a host in another language would run it.

`Kernel` compiles a variant of its own, with every constant folded. This runs the very text that
users are given, and passes the constants as overrides. It binds buffers only.
"""

import json
from typing import Any

import numpy as np
import wgpu

import wgconv
from tools.native.job import Array, Job

_USAGE = wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.UNIFORM | wgpu.BufferUsage.COPY_SRC
_SCALARS = {"f32": "<f4", "i32": "<i4", "u32": "<u4"}


class TextRun:
    """A job's pipeline and buffers, on plain wgpu-py."""

    def __init__(self, device: wgconv.Device, job: Job) -> None:
        self._device, self._job = device.wgpu, job
        options: dict[str, Any] = dict(
            job.options, include_dirs=job.include_dirs, local_size=job.local_size
        )
        given = job.constants | options.pop("constants", {})
        shader = wgconv.translate(job.source, **options)
        constants = json.loads(shader.interface.to_json())["constants"]
        ids = {each["source_name"]: each["id"] for each in constants if each["overridable"]}
        shader = shader.specialize(constants={n: v for n, v in given.items() if n not in ids})
        self._pipeline = self._device.create_compute_pipeline(
            layout="auto",
            compute={
                "module": self._device.create_shader_module(code=shader.wgsl),
                "constants": {ids[name]: float(given[name]) for name in given if name in ids},
            },
        )
        bindings = json.loads(shader.interface.to_json())["bindings"]
        sources = sorted({_source(each) for each in bindings if each["source"]})
        self._buffers = [self._upload(job.initial(index)) for index in range(len(sources))]
        self._groups: dict[int, list[dict[str, Any]]] = {}
        for binding in filter(lambda each: each["used"], bindings):
            if binding["kind"] == "push":
                buffer = self._upload(_push_block(binding, job.push))
            else:
                buffer = self._buffers[sources.index(_source(binding))]
            entry = {"binding": binding["binding"], "resource": {"buffer": buffer}}
            self._groups.setdefault(binding["group"], []).append(entry)

    def dispatch(self) -> None:
        """Run the shader once."""
        encoder = self._device.create_command_encoder()
        compute = encoder.begin_compute_pass()
        compute.set_pipeline(self._pipeline)
        for number, entries in self._groups.items():
            layout = self._pipeline.get_bind_group_layout(number)
            group = self._device.create_bind_group(layout=layout, entries=entries)
            compute.set_bind_group(number, group)
        compute.dispatch_workgroups(*self._job.groups)
        compute.end()
        self._device.queue.submit([encoder.finish()])

    def output(self, index: int) -> Array:
        """The present contents of one argument."""
        like = self._job.initial(index)
        data = self._device.queue.read_buffer(self._buffers[index])
        return np.frombuffer(data, like.dtype).reshape(like.shape)

    def _upload(self, data: Array) -> Any:
        return self._device.create_buffer_with_data(data=data, usage=_USAGE)


def _source(binding: dict[str, Any]) -> tuple[int, int]:
    return binding["source"]["set"], binding["source"]["binding"]


def _push_block(binding: dict[str, Any], values: dict[str, Any]) -> Array:
    block = np.zeros(-(-binding["min_size"] // 16) * 16, np.uint8)
    for member in binding["members"]:
        dtype = next(dtype for name, dtype in _SCALARS.items() if name in member["type"])
        shape, strides = member.get("shape", ()), member.get("strides", ())
        np.ndarray(shape, dtype, block, member["offset"], strides)[...] = values[member["name"]]
    return block
