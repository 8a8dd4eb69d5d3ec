"""The default engine: wgpu-native, as wgpu-py ships it.

Every use of wgpu-py's private interfaces is here, and tests/runtime/engines/test_wgpu_native.py
fails when one has moved. wgpu-native aborts the process on an invalid submission.
"""

from __future__ import annotations

import dataclasses
import functools
import itertools
import re
import sys
import time
import weakref
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeAlias

import wgpu
from wgpu.backends.wgpu_native import _api, _helpers, _mappings, lib_version_info
from wgpu.backends.wgpu_native._ffi import ffi, lib

from wgconv.compiler import Capabilities
from wgconv.errors import DeviceError
from wgconv.runtime.engines import forks
from wgconv.runtime.engines.adapter import AdapterInfo, describe
from wgconv.runtime.engines.base import Engine, interruptions, keep_interruption
from wgconv.runtime.engines.commands import Command, Handle, Recording, TextureDescriptor
from wgconv.runtime.support.checks import UnsupportedOnDeviceError

GPUBuffer: TypeAlias = wgpu.GPUBuffer
GPUDevice: TypeAlias = wgpu.GPUDevice
GPUTexture: TypeAlias = wgpu.GPUTexture

# The same functions as `lib`, a microsecond slower, raising the errors that they report.
checked: Any = _api.libf

_FEATURES = frozenset(
    {
        "address-mode-clamp-to-border",
        "bgra8unorm-storage",
        "float32-filterable",
        "memory-decoration-coherent",
        "memory-decoration-volatile",
        "shader-f16",
        "shader-f64",
        "shader-float32-atomic",
        "shader-int64",
        "shader-int64-atomic-all-ops",
        "subgroup",
        "subgroup-barrier",
        "texture-adapter-specific-format-features",
        "texture-atomic",
        "texture-format16bit-norm",
        "timestamp-query",
        "timestamp-query-inside-passes",
    }
)
# wgpu offers some of WebGPU's features under names of its own.
_NATIVE_FEATURES = {
    "subgroups": "subgroup",
    "texture-formats-tier1": "texture-adapter-specific-format-features",
    "texture-formats-tier2": "texture-adapter-specific-format-features",
}
_BORDERS = {
    "transparent-black": lib.WGPUSamplerBorderColor_TransparentBlack,
    "opaque-black": lib.WGPUSamplerBorderColor_OpaqueBlack,
    "opaque-white": lib.WGPUSamplerBorderColor_OpaqueWhite,
}
_NO_CHECKS, _BOUNDS_CHECKS = 0, 1
# The one release whose command buffers `_submitted_flag` knows.
_KNOWN_LAYOUT = (29, 0, 1, 1)

_engines: weakref.WeakSet[WgpuEngine] = weakref.WeakSet()
_map_numbers = itertools.count(1)
_map_results: dict[int, int] = {}


def _on_map(status: int, _message: Any, number: Any, _unused: Any) -> None:
    _map_results[int(ffi.cast("size_t", number))] = status


_map_callback = ffi.callback("WGPUBufferMapCallback", _on_map, onerror=keep_interruption)


class WgpuEngine(Engine):
    """A device of wgpu-py, whose buffers and textures its owner's program can share."""

    name = "wgpu"
    ffi = ffi
    lib = lib
    enums = _mappings.enummap
    allows_aliasing = True

    def __init__(self, device: GPUDevice, adapter: AdapterInfo | None = None) -> None:
        if not isinstance(device, wgpu.GPUDevice):
            raise TypeError(f"gpu_device must be a wgpu.GPUDevice, got {type(device).__name__}")
        self.wrapper: Any = device
        super().__init__(
            adapter or _describe(device.adapter),
            device._internal,
            device._queue._internal,
            _with_standard_names(device.features),
            device.limits,
        )
        self._must_probe_layout = lib_version_info == _KNOWN_LAYOUT
        _engines.add(self)
        self.check()

    @classmethod
    def list_adapters(cls, opengl: bool) -> list[AdapterInfo]:
        forks.check()
        instance = _helpers._the_instance
        if opengl or instance is None:
            instance = _instance(opengl)
        count = lib.wgpuInstanceEnumerateAdapters(instance, ffi.NULL, ffi.NULL)
        handles = ffi.new("WGPUAdapter[]", count)
        lib.wgpuInstanceEnumerateAdapters(instance, ffi.NULL, handles)
        found = [_describe(_api.gpu._create_adapter(handle)) for handle in handles]
        if found and not opengl:
            # wgpu-py would make a second instance, which loads OpenGL and whose canvases our
            # devices could not draw on.
            _helpers._the_instance = instance
        return [one for one in found if one.backend.startswith("OpenGL") == opengl]

    @classmethod
    def open(cls, adapter: AdapterInfo) -> WgpuEngine:
        features = sorted(_FEATURES & adapter.features)
        try:
            device = adapter._native.request_device_sync(required_features=features)
        except RuntimeError as error:
            raise DeviceError(f"cannot open {adapter}: {error}") from None
        return cls(device, adapter)

    @property
    def lost(self) -> bool:
        return self.failure is not None or self.wrapper._poller is None

    def check(self) -> None:
        if self.failure is not None or self.wrapper._poller is None:  # `lost`, but sooner.
            super().check()

    def capabilities(self, trusted: bool) -> Capabilities:
        # wgpu turns on Vulkan's robustBufferAccess, which every Vulkan driver has.
        robust = not trusted and self.adapter.backend == "Vulkan"
        return dataclasses.replace(super().capabilities(trusted), robust_buffers=robust)

    def _call(self, action: str, function: str, *arguments: Any) -> Any:
        self.check()
        try:
            return getattr(checked, function)(*arguments)
        except wgpu.GPUError as error:
            cause = " ".join(re.sub(r"(?s)^.*?In wgpu\w+", "", error.message).split()).lstrip(", ")
            if re.search(r"device (is|was) lost", cause, re.IGNORECASE):
                self.failure = "the driver reset it, or it was destroyed"
            exhausted = isinstance(error, wgpu.GPUOutOfMemoryError) or "enough memory" in cause
            raise self._error(action, cause, exhausted) from None

    def _create_module(self, action: str, descriptor: Any, trusted: bool) -> Handle:
        # No module gets wgpu's loop counters. They end no endless loop in a lifetime, native Vulkan
        # has none, and they keep drivers from unrolling, at up to 18 times the run time.
        checks = _NO_CHECKS if trusted else _BOUNDS_CHECKS
        create = "wgpuDeviceCreateShaderModuleTrusted"
        return self._call(action, create, self._device, descriptor, checks)

    def _addressing(self, address: str, border: str) -> dict[str, Any]:
        if address != "clamp-to-border":
            return super()._addressing(address, border)
        modes = {f"addressMode{axis}": lib.WGPUNativeAddressMode_ClampToBorder for axis in "UVW"}
        return {**modes, "nextInChain": ffi.addressof(_border_extras(border), "chain")}

    def record_ahead(self, commands: Sequence[Command]) -> Callable[[], Recording]:
        return self._begin([commands], _release_unsubmitted)

    def submit(self, recording: Recording) -> int:
        self.check()
        (buffer,) = recording.buffers
        was_clear = self._must_probe_layout and _submitted_flag(buffer)[0] == 0
        recording.submitted = True  # Python looks for Ctrl-C after a call, so none comes between.
        number: int = lib.wgpuQueueSubmitForIndex(self._queue, 1, recording.buffers)
        if self._must_probe_layout:
            self._must_probe_layout = False
            self.can_record_ahead = was_clear and _submitted_flag(buffer)[0] == 1
        return number

    def wait(self, submission: int) -> None:
        self.check()
        lib.wgpuDevicePoll(self._device, True, [submission])

    def spin(self, seconds: float) -> bool:
        self.check()
        deadline = time.perf_counter() + seconds
        # The header declares 32 bits, but the library sets only the lowest byte.
        while not lib.wgpuDevicePoll(self._device, False, ffi.NULL) & 0xFF:
            if time.perf_counter() > deadline:
                return False
        return True

    def trim(self) -> None:
        """wgpu has freed what it can by the end of a wait."""

    def _map(self, buffer: Handle, mode: int, size: int) -> Any:
        number = next(_map_numbers)
        request = {
            "nextInChain": ffi.NULL,
            "mode": lib.WGPUCallbackMode_AllowProcessEvents,
            "callback": _map_callback,
            "userdata1": ffi.cast("void *", number),
        }
        self._call("map a buffer", "wgpuBufferMapAsync", buffer, mode, 0, size, request)
        while number not in _map_results:
            lib.wgpuDevicePoll(self._device, False, ffi.NULL)
            if interruptions:
                raise interruptions.pop()
        if _map_results.pop(number) != lib.WGPUMapAsyncStatus_Success:
            return ffi.NULL
        return lib.wgpuBufferGetMappedRange(buffer, 0, size)

    def timestamp_seconds(self) -> float:
        return float(lib.wgpuQueueGetTimestampPeriod(self._queue)) * 1e-9

    # Sharing with a wgpu-py program.

    def adopt_buffer(self, buffer: GPUBuffer) -> Handle:
        return self._adopt("buffer", buffer, wgpu.GPUBuffer)

    def adopt_texture(self, texture: GPUTexture) -> tuple[Handle, TextureDescriptor]:
        handle = self._adopt("texture", texture, wgpu.GPUTexture)
        if texture.sample_count != 1:
            raise ValueError("texture is multisampled")
        return handle, TextureDescriptor(
            texture.dimension, texture.size, texture.format, texture.mip_level_count, texture.usage
        )

    def _adopt(self, name: str, wrapper: Any, kind: type) -> Handle:
        if not isinstance(wrapper, kind):
            raise TypeError(f"{name} must be a wgpu.{kind.__name__}, got {type(wrapper).__name__}")
        adopted: Any = wrapper
        if adopted._device is not self.wrapper:
            raise ValueError(f"{name} belongs to another device; adopt that with Device.from_wgpu")
        return ffi.gc(adopted._internal, lambda _, keep=wrapper: None)

    def wrap_buffer(self, buffer: Handle, size: int, usage: int) -> GPUBuffer:
        """A wgpu-py object that shares the ownership of a buffer."""
        lib.wgpuBufferAddRef(buffer)
        return _api.GPUBuffer("", _plain(buffer), self.wrapper, size, int(usage), "unmapped")

    def wrap_texture(self, texture: Handle, descriptor: TextureDescriptor) -> GPUTexture:
        """A wgpu-py object that shares the ownership of a texture."""
        lib.wgpuTextureAddRef(texture)
        info = {
            "size": descriptor.extent,
            "mip_level_count": descriptor.levels,
            "sample_count": 1,
            "dimension": descriptor.dimension,
            "format": descriptor.format,
            "usage": int(descriptor.usage),
            "texture_binding_view_dimension": None,
        }
        return _api.GPUTexture("", _plain(texture), self.wrapper, info)


def as_wgpu(engine: Engine) -> WgpuEngine:
    """For what shares objects with wgpu-py, which no other engine can."""
    if not isinstance(engine, WgpuEngine):
        raise UnsupportedOnDeviceError(
            f'wgpu-py\'s objects need a Device(engine="wgpu"), and this one is on {engine.name}'
        )
    return engine


def is_destroyed(wrapper: GPUBuffer | GPUTexture) -> bool:
    """For a texture, or a buffer that is not mapped. Only the error of some call will tell."""
    if wrapper._internal is None:  # The cycle collector has released it.
        return True
    try:
        if isinstance(wrapper, wgpu.GPUTexture):
            wrapper.create_view()
        else:
            checked.wgpuBufferUnmap(wrapper._internal)
    except wgpu.GPUError as error:
        return "has been destroyed" in error.message
    return False


def _describe(adapter: wgpu.GPUAdapter) -> AdapterInfo:
    return describe(adapter, WgpuEngine.name, _with_standard_names(adapter.features))


def _with_standard_names(features: Collection[str]) -> frozenset[str]:
    standard = (name for name, native in _NATIVE_FEATURES.items() if native in features)
    return frozenset({*features, *standard})


@functools.cache
def _instance(opengl: bool) -> Handle:
    extras = ffi.new("WGPUInstanceExtras *")
    extras.chain.sType = lib.WGPUSType_InstanceExtras
    extras.backends = _mappings.native_flags[f"InstanceBackend.{'GL' if opengl else 'Primary'}"]
    extras.flags = _mappings.native_flags["InstanceFlag.Default"]
    return lib.wgpuCreateInstance([{"nextInChain": ffi.addressof(extras, "chain")}])


@functools.cache
def _border_extras(border: str) -> Any:
    extras = ffi.new("WGPUSamplerDescriptorExtras *", {"samplerBorderColor": _BORDERS[border]})
    extras.chain.sType = lib.WGPUSType_SamplerDescriptorExtras
    return extras


def _plain(handle: Handle) -> Handle:
    """The same pointer, without its destructor."""
    return ffi.cast(ffi.typeof(handle), handle)


def _submitted_flag(command_buffer: Handle) -> Any:
    """wgpu-native 29.0.1.1 frees a command buffer, and all that it binds, only if this byte is set.

    No call but a submission sets it, and a run that was recorded ahead may never come. Its
    place is no part of the C API, so it is touched in that one release, and written only after a
    device's first submission was seen to set it. Other releases do not record ahead.
    """
    return ffi.cast("uint8_t *", command_buffer) + 16


def _release_unsubmitted(
    command_buffer: Handle, is_exiting: Callable[[], bool] = sys.is_finalizing
) -> None:
    if is_exiting():  # By then cffi's globals, and this module's, may be gone.
        return
    _submitted_flag(command_buffer)[0] = 1
    lib.wgpuCommandBufferRelease(command_buffer)


def _abandon() -> bool:
    """The driver's threads stayed with the parent, and releasing a device would wait for them."""
    for engine in _engines:
        engine.failure = "the process was forked"
        engine.wrapper._internal = engine.wrapper.queue._internal = None
    return _helpers._the_instance is not None


forks.on_fork(_abandon)
