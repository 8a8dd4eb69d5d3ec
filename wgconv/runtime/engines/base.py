"""`Engine`: the one interface through which the runtime reaches WebGPU.

Both engines implement webgpu.h, and their Python packages expose it through cffi. It is called
directly, because their Python API spends 10 us on a dispatch and wakes a thread for each read-back,
which is most of a small network's time. What the header leaves open is abstract here: finding
adapters, reporting errors, and waiting.
"""

from __future__ import annotations

import abc
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from wgconv.compiler import Binding, Capabilities
from wgconv.errors import DeviceError, OutOfMemoryError
from wgconv.runtime.engines import forks
from wgconv.runtime.engines.adapter import AdapterInfo
from wgconv.runtime.engines.commands import (
    BufferRange,
    Command,
    ComputePipeline,
    Handle,
    ImageResource,
    Recording,
    Resource,
    TexelOrigin,
    TextureDescriptor,
    Triple,
)
from wgconv.runtime.engines.encoding import copy_info, encode
from wgconv.runtime.support.checks import UnsupportedOnDeviceError

_STORAGE_ACCESS = {"read": "read-only", "write": "write-only", "read_write": "read-write"}
_COMPUTE_STAGE = 4
_ALL_LAYERS = 0xFFFFFFFF

interruptions: list[BaseException] = []
"""A Ctrl-C that lands in a callback cannot travel through native code, so it waits here."""


def keep_interruption(_kind: Any, error: BaseException, _traceback: Any) -> None:
    """The `onerror` of every callback."""
    interruptions.append(error)


class Engine(abc.ABC):
    """One device of a WebGPU implementation."""

    name: ClassVar[str]
    ffi: ClassVar[Any]
    lib: ClassVar[Any]
    enums: ClassVar[Mapping[str, int]]
    """The header's constants, by names such as "TextureFormat.r32float"."""
    allows_aliasing: ClassVar[bool]
    """Whether the writable bindings of a dispatch may overlap."""

    def __init__(
        self,
        adapter: AdapterInfo,
        device: Handle,
        queue: Handle,
        features: frozenset[str],
        limits: Mapping[str, int],
    ) -> None:
        self.adapter = adapter
        self.features = features
        self.limits = limits
        self.failure: str | None = None
        """Why the device cannot be used any more."""
        self.can_record_ahead = False
        """Whether a recording that is never submitted can be freed."""
        self._device = device
        self._queue = queue

    # What each engine does in its own way.

    @classmethod
    @abc.abstractmethod
    def list_adapters(cls, opengl: bool) -> list[AdapterInfo]:
        """The adapters of OpenGL, or else those of Vulkan, Metal and D3D12."""

    @classmethod
    @abc.abstractmethod
    def open(cls, adapter: AdapterInfo) -> Engine:
        """A new device, with the adapter's best limits and the features that shaders can use."""

    @abc.abstractmethod
    def submit(self, recording: Recording) -> int:
        """Returns the number to wait for. No buffer in it may be mapped, and nothing destroyed."""

    @abc.abstractmethod
    def wait(self, submission: int) -> None:
        """Sleep until a submission is done."""

    @abc.abstractmethod
    def spin(self, seconds: float) -> bool:
        """Wait a little for all submissions without sleeping, and say whether they are done."""

    @abc.abstractmethod
    def trim(self) -> None:
        """Give unused memory back to the driver. All submissions are done."""

    @abc.abstractmethod
    def timestamp_seconds(self) -> float:
        """The length of one tick of the device's clock."""

    @abc.abstractmethod
    def _call(self, action: str, function: str, *arguments: Any) -> Any:
        """Call a function of the header, and raise what it reports as "cannot `action`"."""

    @abc.abstractmethod
    def _create_module(self, action: str, descriptor: Any, trusted: bool) -> Handle:
        """A shader module, which the caller releases."""

    @abc.abstractmethod
    def _map(self, buffer: Handle, mode: int, size: int) -> Any:
        """The address of an idle buffer's memory, or a null pointer."""

    def capabilities(self, trusted: bool) -> Capabilities:
        """What to translate a shader for. A trusted one needs no bounds checks."""
        return Capabilities.preset(self.name).narrowed(self.features, self.adapter.subgroup_sizes)

    # Faults.

    @property
    def lost(self) -> bool:
        return self.failure is not None

    def check(self) -> None:
        """Raise DeviceError if the device is known to be lost or destroyed."""
        if self.lost:
            forks.check()
            cause = self.failure or "it was destroyed"
            raise DeviceError(f"the device is lost: {cause}. Make a new wgconv.Device to go on")

    def _error(self, action: str, cause: str, out_of_memory: bool) -> DeviceError:
        self.check()
        if out_of_memory:
            return OutOfMemoryError(f"cannot {action}: the device is out of memory")
        return UnsupportedOnDeviceError(f"cannot {action}: {cause}")

    # Resources.

    def _create(self, action: str, kind: str, descriptor: Mapping[str, Any]) -> Handle:
        made = self._call(action, f"wgpuDeviceCreate{kind}", self._device, [descriptor])
        return self.ffi.gc(made, getattr(self.lib, f"wgpu{kind}Release"))

    def create_buffer(self, size: int, usage: int) -> Handle:
        """A buffer of zeros."""
        return self._create(f"allocate {size:,} bytes", "Buffer", {"size": size, "usage": usage})

    def create_texture(self, descriptor: TextureDescriptor) -> Handle:
        """A texture of zeros."""
        fields = {
            "usage": descriptor.usage,
            "dimension": self.enums[f"TextureDimension.{descriptor.dimension}"],
            "size": descriptor.extent,
            "format": self.enums[f"TextureFormat.{descriptor.format}"],
            "mipLevelCount": descriptor.levels,
            "sampleCount": 1,
        }
        return self._create("make the image", "Texture", fields)

    def create_view(self, texture: Handle, dimension: str, levels: range) -> ImageResource:
        fields = {
            "dimension": self.enums[f"TextureViewDimension.{dimension}"],
            "baseMipLevel": levels.start,
            "mipLevelCount": len(levels),
            "arrayLayerCount": _ALL_LAYERS,
        }
        view = self._call("bind the image", "wgpuTextureCreateView", texture, [fields])
        return ImageResource("textureView", self.ffi.gc(view, self.lib.wgpuTextureViewRelease))

    def create_sampler(self, filter: str, address: str, border: str) -> ImageResource:
        fields = {
            **dict.fromkeys(("magFilter", "minFilter"), self.enums[f"FilterMode.{filter}"]),
            "mipmapFilter": self.enums[f"MipmapFilterMode.{filter}"],
            "lodMaxClamp": 32.0,
            "maxAnisotropy": 1,
            **self._addressing(address, border),
        }
        return ImageResource("sampler", self._create("make a sampler", "Sampler", fields))

    def _addressing(self, address: str, border: str) -> dict[str, Any]:
        """The fields of a sampler that say what lies outside an image."""
        return {f"addressMode{axis}": self.enums[f"AddressMode.{address}"] for axis in "UVW"}

    def create_queries(self, count: int) -> Handle:
        fields = {"type": self.lib.WGPUQueryType_Timestamp, "count": count}
        return self._create("read the device's clock", "QuerySet", fields)

    # Pipelines.

    def create_pipeline(
        self,
        name: str,
        wgsl: str,
        entry_point: str,
        groups: Sequence[Sequence[Binding]],
        dynamic: Binding | None,
        trusted: bool,
    ) -> ComputePipeline:
        """Compile a shader. `dynamic` is the binding that takes an offset with each dispatch."""
        ffi, action = self.ffi, f"build a pipeline for {name}"
        code, entry = ffi.from_buffer(wgsl.encode()), ffi.from_buffer(entry_point.encode())
        source = ffi.new("WGPUShaderSourceWGSL *", {"code": [code, len(code)]})
        source.chain.sType = self.lib.WGPUSType_ShaderSourceWGSL
        descriptor = {"nextInChain": ffi.addressof(source, "chain")}
        module = self._create_module(f"compile {name}", [descriptor], trusted)
        module = ffi.gc(module, self.lib.wgpuShaderModuleRelease)

        layouts = []
        for group in groups:
            described = [self._layout_entry(binding, binding is dynamic) for binding in group]
            entries = ffi.new("WGPUBindGroupLayoutEntry[]", described)
            fields = {"entryCount": len(group), "entries": entries}
            layouts.append(self._create(action, "BindGroupLayout", fields))
        handles = ffi.new("WGPUBindGroupLayout[]", layouts)
        fields = {"bindGroupLayoutCount": len(layouts), "bindGroupLayouts": handles}
        fields = {
            "layout": self._create(action, "PipelineLayout", fields),
            "compute": {"module": module, "entryPoint": [entry, len(entry)]},
        }
        return ComputePipeline(self._create(action, "ComputePipeline", fields), layouts)

    def _layout_entry(self, binding: Binding, dynamic: bool) -> dict[str, Any]:
        enums = self.enums
        entry: dict[str, Any] = {"binding": binding.binding, "visibility": _COMPUTE_STAGE}
        match binding.kind:
            case "storage" | "uniform" | "push":
                kind = "uniform"
                if binding.kind == "storage":
                    kind = "read-only-storage" if binding.access == "read" else "storage"
                entry["buffer"] = {
                    "type": enums[f"BufferBindingType.{kind}"],
                    "minBindingSize": binding.min_size or 0,
                    "hasDynamicOffset": dynamic,
                }
            case "texture":
                entry["texture"] = {
                    "sampleType": enums[f"TextureSampleType.{binding.sample_type}"],
                    "viewDimension": enums[f"TextureViewDimension.{binding.dimension}"],
                }
            case "storage-texture":
                entry["storageTexture"] = {
                    "access": enums[f"StorageTextureAccess.{_STORAGE_ACCESS[binding.access]}"],
                    "format": enums[f"TextureFormat.{binding.format}"],
                    "viewDimension": enums[f"TextureViewDimension.{binding.dimension}"],
                }
            case "sampler":
                entry["sampler"] = {"type": enums[f"SamplerBindingType.{binding.sampler_type}"]}
        return entry

    def create_bind_group(
        self, layout: Handle, resources: Sequence[tuple[int, Resource]]
    ) -> Handle:
        entries = self.ffi.new("WGPUBindGroupEntry[]", len(resources))
        for entry, (binding, resource) in zip(entries, resources, strict=True):
            entry.binding = binding
            if isinstance(resource, BufferRange):
                entry.buffer, entry.offset, entry.size = resource
            else:
                setattr(entry, resource.field, resource.handle)
        fields = {"layout": layout, "entryCount": len(resources), "entries": entries}
        return self._create("bind the arguments", "BindGroup", fields)

    # Transfers.

    def write(self, buffer: Handle, offset: int, data: Any) -> None:
        """Write contiguous bytes ahead of the next submission."""
        memory = self.ffi.from_buffer(data)
        arguments = (self._queue, buffer, offset, memory, len(memory))
        self._call("upload", "wgpuQueueWriteBuffer", *arguments)

    def write_texture(self, target: TexelOrigin, extent: Triple, data: Any) -> None:
        """Write contiguous texels ahead of the next submission."""
        memory = self.ffi.from_buffer(data)
        _, height, depth = extent
        layout = {"bytesPerRow": len(memory) // (height * depth), "rowsPerImage": height}
        arguments = (self._queue, [copy_info(target)], memory, len(memory), [layout], [extent])
        self._call("write the image", "wgpuQueueWriteTexture", *arguments)

    def map(self, buffer: Handle, mode: int, size: int) -> Any:
        """The memory of a buffer whose last submission is done. It keeps the buffer alive."""
        address = self._map(buffer, mode, size)
        if not address:
            self.failure = self.failure or "its memory could not be read"
        self.check()
        return self.ffi.buffer(self.ffi.gc(address, lambda _, keep=buffer: None), size)

    def unmap(self, buffer: Handle) -> None:
        self._call("unmap a buffer", "wgpuBufferUnmap", buffer)

    # Recording.

    def record(self, commands: Sequence[Command]) -> Recording:
        return self._begin([commands], self.lib.wgpuCommandBufferRelease)()

    def record_ahead(self, commands: Sequence[Command]) -> Callable[[], Recording]:
        """Begin a recording that may never be submitted, on a device that `can_record_ahead`.

        Any thread may call the result, once. That is the part in which the engine checks the
        commands, and it does not hold the interpreter's lock.
        """
        return self._begin([commands], self.lib.wgpuCommandBufferRelease)

    def _begin(self, batches: Sequence[Sequence[Command]], release: Any) -> Callable[[], Recording]:
        """Encode each batch for a command buffer of its own, which `release` will free."""
        ffi, lib = self.ffi, self.lib
        encoders, cold = [], False
        for commands in batches:
            encoder = lib.wgpuDeviceCreateCommandEncoder(self._device, ffi.NULL)
            encoders.append(ffi.gc(encoder, lib.wgpuCommandEncoderRelease))
            cold |= encode(ffi, lib, encoder, commands)
        return functools.partial(self._finish, encoders, cold, release)

    def _finish(self, encoders: list[Handle], cold: bool, release: Any) -> Recording:
        ffi, buffers = self.ffi, []
        for encoder in encoders:
            buffer = self._call(
                "run the queued work", "wgpuCommandEncoderFinish", encoder, ffi.NULL
            )
            buffers.append(ffi.gc(buffer, release))
        return Recording(buffers, cold)
